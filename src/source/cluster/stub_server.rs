//! An API server for unit tests, which answers with what a closure gives.

use std::{convert::Infallible, sync::Arc, time::Duration};

use axum::body::Body;
use futures::{Stream, StreamExt, stream};
use http::{Request, Response, StatusCode};
use kube::Client;
use serde_json::json;
use tokio::time::sleep;

use super::collection::Collection;
use crate::model::{namespaces::Namespaces, object::Kind, watch::Resource};

pub(super) const LIFETIME: Duration = Duration::from_secs(50);

pub(super) fn pods() -> Arc<Resource> {
    Arc::new(Resource {
        kind: Kind::new("", "Pod"),
        plural: "pods".into(),
        api_version: "v1".into(),
        namespaced: true,
        aliases: Vec::new(),
        storage_hash: None,
    })
}

/// `answer` gets each request's path and query.
pub(super) fn collections(
    namespaces: &[&str],
    mut answer: impl FnMut(&str) -> Response<Body> + Send + 'static,
) -> Vec<Collection> {
    let server = tower::service_fn(move |request: Request<_>| {
        std::future::ready(Ok::<_, Infallible>(answer(&request.uri().to_string())))
    });
    let namespaces = Namespaces::of(&Vec::from_iter(namespaces.iter().map(|it| it.to_string())));
    Collection::all_of(&Client::new(server, ""), &pods(), &namespaces)
}

pub(super) fn page(names: &[String], token: &str) -> Response<Body> {
    let items = Vec::from_iter(names.iter().map(|name| json!({"metadata": {"name": name}})));
    let metadata = json!({"resourceVersion": "1", "continue": token});
    let page = json!({"apiVersion": "v1", "kind": "PodList", "metadata": metadata, "items": items});
    Response::new(page.to_string().into())
}

pub(super) fn event(change: &str, version: usize) -> String {
    let metadata = json!({"resourceVersion": version.to_string()});
    let object = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata});
    format!("{{\"type\":\"{change}\",\"object\":{object}}}\n")
}

pub(super) fn streamed(pieces: impl Stream<Item = Vec<u8>> + Send + 'static) -> Response<Body> {
    Response::new(Body::from_stream(pieces.map(Ok::<_, Infallible>)))
}

/// Makes a watch response that sends this text and ends on time.
pub(super) fn watch_of(text: String) -> Response<Body> {
    let end = stream::once(sleep(LIFETIME)).map(|()| Vec::new());
    streamed(stream::iter([text.into()]).chain(end))
}

pub(super) fn status(code: u16) -> Response<Body> {
    let mut response = Response::new(Body::empty());
    *response.status_mut() = StatusCode::from_u16(code).unwrap();
    response
}
