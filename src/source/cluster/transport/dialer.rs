//! Opens a connection as the kubeconfig says: through its proxy, and with its certificates.

use std::{sync::LazyLock, time::Duration};

use futures::FutureExt;
use http::Uri;
use hyper_rustls::{
    FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder, MaybeHttpsStream,
};
use hyper_util::{
    client::{
        legacy::connect::{
            HttpConnector,
            proxy::{SocksV5, Tunnel},
        },
        proxy::matcher::Intercept,
    },
    rt::TokioIo,
};
use kube::{Config, client::ConfigExt};
use tokio::{sync::Semaphore, time::timeout};
use tokio_rustls::rustls::{ClientConfig, pki_types::ServerName};
use tower::{BoxError, ServiceExt, service_fn, util::BoxCloneSyncService};

use super::socket::{Purpose, Socket};
use crate::{model::failure::Failure, source::file_limit::Share};

const TIMEOUT: Duration = Duration::from_secs(30);
const SOCKS_PORT: u16 = 1080;

/// The outer TLS is the API server's, and the inner one a proxy's.
pub(super) type TlsStream = MaybeHttpsStream<MaybeHttpsStream<TokioIo<Socket>>>;
pub(super) type Dialer = BoxCloneSyncService<Uri, TlsStream, BoxError>;

#[derive(Clone)]
pub(super) struct Route {
    proxy: Option<Intercept>,
    tls: ClientConfig,
    server_name: Option<ServerName<'static>>,
}

impl Route {
    pub(super) fn of(config: &Config, proxy: Option<Intercept>) -> kube::Result<Self> {
        let server_name = config.tls_server_name.clone().map(ServerName::try_from).transpose();
        Ok(Self {
            proxy,
            tls: config.rustls_client_config()?,
            server_name: server_name.map_err(|error| kube::Error::Service(error.into()))?,
        })
    }

    pub(super) fn dialer(&self, purpose: Purpose, offers_http2: bool) -> Dialer {
        let tcp = BoxCloneSyncService::new(service_fn(move |host| connect(host, purpose)));
        let to_server: BoxCloneSyncService<Uri, _, BoxError> = match &self.proxy {
            None => BoxCloneSyncService::new(tcp.map_response(MaybeHttpsStream::Http)),
            Some(proxy) if matches!(proxy.uri().scheme_str(), Some("socks5" | "socks5h")) => {
                let mut socks = SocksV5::new(with_socks_port(proxy.uri()), tcp);
                if let Some((user, password)) = proxy.raw_auth() {
                    socks = socks.with_auth(user.into(), password.into());
                }
                let socks = socks.map_response(MaybeHttpsStream::Http);
                BoxCloneSyncService::new(socks.map_err(BoxError::from))
            }
            Some(proxy) => {
                let tunnel = Tunnel::new(proxy.uri().clone(), self.secured(tcp, false));
                let tunnel =
                    proxy.basic_auth().cloned().into_iter().fold(tunnel, Tunnel::with_auth);
                BoxCloneSyncService::new(tunnel.map_err(BoxError::from))
            }
        };
        Dialer::new(self.secured(to_server, offers_http2).map_future(|dialing| {
            timeout(TIMEOUT, dialing)
                .map(|stream| stream.map_err(|_| Failure::TimedOut(TIMEOUT))?)
        }))
    }

    fn secured<C>(&self, inner: C, offers_http2: bool) -> HttpsConnector<C> {
        let mut builder =
            HttpsConnectorBuilder::new().with_tls_config(self.tls.clone()).https_or_http();
        if let Some(name) = &self.server_name {
            builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name.clone()));
        }
        match offers_http2 {
            true => builder.enable_all_versions().wrap_connector(inner),
            false => builder.enable_http1().wrap_connector(inner),
        }
    }
}

async fn connect(host: Uri, purpose: Purpose) -> Result<TokioIo<Socket>, BoxError> {
    static FILES: LazyLock<[Semaphore; 2]> = LazyLock::new(|| {
        [Share::Requests, Share::Watches].map(|share| Semaphore::new(share.connections()))
    });
    let files = &FILES[purpose as usize];
    let file = match purpose {
        Purpose::Requests => files.acquire().await?,
        // Waiting would not help, as watches never release their connections.
        Purpose::Watches => files.try_acquire().map_err(|_| Failure::OutOfFiles)?,
    };
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_nodelay(true);
    Ok(TokioIo::new(Socket::new(connector.oneshot(host).await?.into_inner(), purpose, file)))
}

/// Adds the default SOCKS port, as the connector would use port 80.
fn with_socks_port(proxy: &Uri) -> Uri {
    let (host, port) = (proxy.host().unwrap_or_default(), proxy.port_u16().unwrap_or(SOCKS_PORT));
    format!("socks5://{host}:{port}").parse().unwrap_or_else(|_| proxy.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_socks_proxy_has_a_default_port_of_its_own() {
        let address = |url: &str| with_socks_port(&url.parse().unwrap());
        assert_eq!(address("socks5://proxy.test"), "socks5://proxy.test:1080/");
        assert_eq!(address("socks5h://[::1]:80"), "socks5://[::1]:80/");
    }
}
