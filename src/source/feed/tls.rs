//! Loads the listeners' TLS certificate, and reloads it when it is renewed.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::Duration,
};

use tokio::sync::watch;
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        self, RootCertStore, ServerConfig,
        crypto::ring,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
        server::WebPkiClientVerifier,
    },
};

const POLL: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub(crate) enum TlsError {
    #[error("cannot read {0}: {1}")]
    Unreadable(PathBuf, io::Error),
    #[error("{0} holds no {1} in PEM")]
    NotPem(PathBuf, &'static str),
    #[error(
        "cannot use {0} with its key: {1}. Give the key of that certificate, without a passphrase"
    )]
    Unusable(PathBuf, rustls::Error),
    #[error("{0} holds no usable certificate of an authority")]
    NoAuthority(PathBuf),
}

struct Files {
    chain: PathBuf,
    key: PathBuf,
    client_authorities: Option<PathBuf>,
}

pub(crate) struct Tls {
    files: Files,
    /// The files' contents at the last attempt to load them.
    contents: Vec<Option<Vec<u8>>>,
    acceptor: TlsAcceptor,
}

fn read<T: PemObject>(path: &Path, what: &'static str) -> Result<Vec<T>, TlsError> {
    let mut text = Vec::new();
    let read = crate::source::open(path).and_then(|mut file| io::copy(&mut file, &mut text));
    read.map_err(|error| TlsError::Unreadable(path.into(), error))?;
    let items = T::pem_slice_iter(&text).collect::<Result<Vec<_>, _>>().ok();
    items.filter(|items| !items.is_empty()).ok_or_else(|| TlsError::NotPem(path.into(), what))
}

impl Files {
    fn contents(&self) -> Vec<Option<Vec<u8>>> {
        let paths = [&self.chain, &self.key].into_iter().chain(&self.client_authorities);
        paths.map(|path| fs::read(path).ok()).collect()
    }

    fn acceptor(&self) -> Result<TlsAcceptor, TlsError> {
        let chain: Vec<CertificateDer<'_>> = read(&self.chain, "certificate")?;
        let key: PrivateKeyDer<'_> = read(&self.key, "private key without a passphrase")?.remove(0);
        #[expect(deprecated, reason = "it is the provider that kube is built with")]
        let provider = Arc::new(ring::default_provider());
        let verifier = match &self.client_authorities {
            None => WebPkiClientVerifier::no_client_auth(),
            Some(path) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(read(path, "certificate")?);
                let verifier =
                    WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone())
                        .build();
                verifier.map_err(|_| TlsError::NoAuthority(path.clone()))?
            }
        };
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|config| {
                config.with_client_cert_verifier(verifier).with_single_cert(chain, key)
            });
        Ok(Arc::new(config.map_err(|error| TlsError::Unusable(self.chain.clone(), error))?).into())
    }
}

impl Tls {
    pub(super) fn load(
        chain: PathBuf,
        key: PathBuf,
        client_authorities: Option<PathBuf>,
    ) -> Result<Self, TlsError> {
        let files = Files { chain, key, client_authorities };
        Ok(Self { contents: files.contents(), acceptor: files.acceptor()?, files })
    }

    pub(super) fn keep_current(self) -> io::Result<watch::Receiver<TlsAcceptor>> {
        let Self { files, mut contents, acceptor } = self;
        let (renew, current) = watch::channel(acceptor);
        thread::Builder::new().name("certificate".into()).spawn(move || {
            loop {
                thread::sleep(POLL);
                if std::mem::replace(&mut contents, files.contents()) == contents {
                    continue;
                }
                match files.acceptor() {
                    Ok(acceptor) => {
                        renew.send_replace(acceptor);
                        tracing::info!("loaded the renewed certificate {}", files.chain.display());
                    }
                    Err(error) => tracing::warn!("keeping the last certificate: {error}"),
                }
            }
        })?;
        Ok(current)
    }
}
