//! Opens a connection as the kubeconfig says: through its proxy, and with its certificates.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use futures::FutureExt;
use http::{HeaderValue, Uri};
use hyper_rustls::{
    FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder, MaybeHttpsStream,
};
use hyper_util::{
    client::legacy::connect::proxy::{SocksV5, Tunnel},
    rt::TokioIo,
};
use kube::{Config, client::ConfigExt};
use percent_encoding::percent_decode_str;
use tokio::time::timeout;
use tokio_rustls::rustls::{ClientConfig, pki_types::ServerName};
use tower::{BoxError, ServiceExt, service_fn, util::BoxCloneSyncService};

use super::socket::{Purpose, Socket};
use crate::model::watch::Failure;

const TIMEOUT: Duration = Duration::from_secs(30);

/// The outer TLS is the API server's, and the inner one a proxy's.
pub(super) type Wire = MaybeHttpsStream<MaybeHttpsStream<TokioIo<Socket>>>;
pub(super) type Dialer = BoxCloneSyncService<Uri, Wire, BoxError>;

#[derive(Clone)]
pub(super) struct Route {
    proxy: Option<Proxy>,
    tls: ClientConfig,
    server_name: Option<ServerName<'static>>,
}

#[derive(Clone)]
enum Proxy {
    Socks(Uri),
    Tunnel(Uri),
}

impl Route {
    pub(super) fn of(config: &Config) -> kube::Result<Self> {
        let proxy = config.proxy_url.clone().map(|url| match url.scheme_str() {
            Some("socks5" | "socks5h") => Ok(Proxy::Socks(url)),
            Some("http" | "https") => Ok(Proxy::Tunnel(url)),
            _ => Err(kube::Error::ProxyProtocolUnsupported { proxy_url: url.into() }),
        });
        let server_name = config.tls_server_name.clone().map(ServerName::try_from).transpose();
        Ok(Self {
            proxy: proxy.transpose()?,
            tls: config.rustls_client_config()?,
            server_name: server_name.map_err(|error| kube::Error::Service(error.into()))?,
        })
    }

    pub(super) fn dialer(&self, purpose: Purpose, offers_http2: bool) -> Dialer {
        let tcp = BoxCloneSyncService::new(service_fn(move |host| Socket::connect(host, purpose)));
        let to_server: BoxCloneSyncService<Uri, _, BoxError> = match &self.proxy {
            None => BoxCloneSyncService::new(tcp.map_response(MaybeHttpsStream::Http)),
            Some(Proxy::Socks(url)) => {
                let socks = SocksV5::new(url.clone(), tcp).map_response(MaybeHttpsStream::Http);
                BoxCloneSyncService::new(socks.map_err(BoxError::from))
            }
            Some(Proxy::Tunnel(url)) => {
                let tunnel = Tunnel::new(url.clone(), self.secured(tcp, false));
                let tunnel = basic_auth(url).into_iter().fold(tunnel, Tunnel::with_auth);
                BoxCloneSyncService::new(tunnel.map_err(BoxError::from))
            }
        };
        Dialer::new(self.secured(to_server, offers_http2).map_future(|dialing| {
            timeout(TIMEOUT, dialing).map(|wire| wire.map_err(|_| Failure::TimedOut(TIMEOUT))?)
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

fn basic_auth(proxy: &Uri) -> Option<HeaderValue> {
    let (login, _) = proxy.authority()?.as_str().rsplit_once('@')?;
    let login = BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(login)));
    format!("Basic {login}").try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proxys_password_is_sent_without_its_escapes() {
        let sent = |url: &str| basic_auth(&url.parse().unwrap());
        let expected = format!("Basic {}", BASE64_STANDARD.encode("me:a@b+c"));
        assert_eq!(sent("http://me:a%40b+c@localhost:3128").unwrap(), expected);
        assert_eq!(sent("http://localhost:3128"), None);
    }
}
