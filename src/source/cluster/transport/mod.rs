//! Manages the connections to the API server. kube's client speaks only HTTP/1.1, which needs a
//! connection for each watch, so this module combines kube's authentication with HTTP/2.

mod dialer;
mod multiplex;
mod socket;

use std::{
    env,
    sync::{Arc, OnceLock},
};

use axum::body::Body as Answer;
use http::{Request, Response, uri::Scheme};
use hyper_util::{
    client::{legacy, proxy::matcher::Intercept},
    rt::{TokioExecutor, TokioTimer},
};
use kube::{
    Client, Config,
    client::{Body, ConfigExt},
};
use tower::{BoxError, ServiceBuilder};

use self::{
    dialer::{Dialer, Route},
    multiplex::Multiplexer,
    socket::Purpose,
};

/// Marks a request as a watch, whose response stays open.
#[derive(Clone)]
pub(super) struct IsWatch;

/// Requests with the same one of these share a connection that no other request uses. Behind a load
/// balancer, they reach the same API server.
#[derive(Clone, Default)]
pub(super) struct OwnConnection(Arc<OnceLock<legacy::Client<Dialer, Body>>>);

struct Transport {
    route: Route,
    requests: legacy::Client<Dialer, Body>,
    shared_watches: Option<Multiplexer>,
    /// The fallback for a server or a proxy that does not speak HTTP/2.
    single_watches: legacy::Client<Dialer, Body>,
}

/// Builds the client. This call may read files, and so block.
pub(super) fn client(config: Config, proxy: Option<Intercept>) -> kube::Result<Client> {
    let (login, route) = (config.auth_layer()?, Route::of(&config, proxy)?);
    // kubectl has the same switch.
    let may_share = config.cluster_url.scheme() == Some(&Scheme::HTTPS)
        && env::var_os("DISABLE_HTTP2").is_none_or(|value| value.is_empty());
    let transport = Arc::new(Transport {
        requests: pool(&route, Purpose::Requests),
        shared_watches: may_share.then(|| Multiplexer::new(route.dialer(Purpose::Watches, true))),
        single_watches: pool(&route, Purpose::Watches),
        route,
    });
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(login)
        .layer(config.extra_headers_layer()?)
        .service_fn(move |request| transport.clone().send(request));
    Ok(Client::new(service, config.default_namespace))
}

fn pool(route: &Route, purpose: Purpose) -> legacy::Client<Dialer, Body> {
    let mut builder = legacy::Client::builder(TokioExecutor::new());
    builder.pool_timer(TokioTimer::new()).build(route.dialer(purpose, false))
}

impl Transport {
    async fn send(self: Arc<Self>, request: Request<Body>) -> Result<Response<Answer>, BoxError> {
        if let Some(OwnConnection(own)) = request.extensions().get().cloned() {
            let own = own.get_or_init(|| pool(&self.route, Purpose::Requests));
            return Ok(own.request(request).await?.map(Answer::new));
        }
        if request.extensions().get::<IsWatch>().is_none() {
            return Ok(self.requests.request(request).await?.map(Answer::new));
        }
        let (head, body) = request.into_parts();
        if let Some(shared) = &self.shared_watches
            && let Some(response) = shared.send(Request::from_parts(head.clone(), ())).await?
        {
            return Ok(response);
        }
        let request = Request::from_parts(head, body);
        Ok(self.single_watches.request(request).await?.map(Answer::new))
    }
}
