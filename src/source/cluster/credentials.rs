//! Builds a Kubernetes client that renews its credentials.
//!
//! kube reads a certificate only once, and a token file late and untrimmed. This client reloads
//! them when they expire or are rejected.

use std::{
    fs,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use http::{HeaderValue, Request, Response, StatusCode, header::AUTHORIZATION};
use hyper_util::client::proxy::matcher::Intercept;
use jiff::Timestamp;
use kube::{
    Client, Config,
    client::{AuthError, Body},
};
use secrecy::ExposeSecret;
use tokio::{
    sync::Mutex as AsyncMutex,
    task::{JoinHandle, spawn_blocking},
    time::Instant,
};

use super::{plugin, transport};
use crate::model::failure::Failure;

/// A plugin is not run more often than this, however many requests are rejected.
const SHORTEST_LOGIN: Duration = Duration::from_secs(10);

pub(super) async fn client(
    mut config: Config,
    proxy: Option<Intercept>,
) -> Result<Client, Failure> {
    let auth = &mut config.auth_info;
    // kubectl treats an empty setting as unset.
    auth.token.take_if(|token| token.expose_secret().is_empty());
    auth.client_key_data.take_if(|key| key.expose_secret().is_empty());
    auth.username.take_if(|name| name.is_empty());
    auth.client_certificate_data.take_if(|data| data.is_empty());
    for file in [&mut auth.token_file, &mut auth.client_certificate, &mut auth.client_key] {
        // kube has prefixed an empty path with the kubeconfig's folder.
        file.take_if(|path| path.is_empty() || path.ends_with('/'));
    }
    // As in kubectl, a readable token file wins over a token in the kubeconfig.
    let token_file = match auth.token_file.take().map(|path| TokenFile::open(path.into())) {
        Some(Err(_)) if auth.token.is_some() => None,
        file => file.transpose()?,
    };
    if token_file.is_some() {
        (auth.token, auth.exec) = (None, None);
    }
    let namespace = config.default_namespace.clone();
    let client = finish(&mut log_in(&config, &proxy)).await?;
    let session = Mutex::new(Session { client, number: 0 });
    let renewal = AsyncMutex::new(Renewal { began: Instant::now(), task: None });
    let credentials = Arc::new(Credentials { config, proxy, token_file, session, renewal });
    let service = tower::service_fn(move |request| credentials.clone().send(request));
    Ok(Client::new(service, namespace))
}

/// Logs in on a blocking thread, so that a slow plugin does not hold up the probes.
fn log_in(config: &Config, proxy: &Option<Intercept>) -> JoinHandle<Result<Client, Failure>> {
    let (mut config, proxy) = (config.clone(), proxy.clone());
    spawn_blocking(|| {
        let expiry = plugin::log_in(&mut config.auth_info)?;
        if let Some(token) = &mut config.auth_info.token {
            // kube panics on a token that does not fit into a header.
            *token = token.expose_secret().trim().into();
            bearer(token.expose_secret()).map_err(kube::Error::Auth)?;
        }
        Ok(transport::client(config, proxy)?.with_valid_until(expiry))
    })
}

async fn finish(login: &mut JoinHandle<Result<Client, Failure>>) -> Result<Client, Failure> {
    login.await.map_err(|_| Failure::Panicked)?
}

struct Credentials {
    config: Config,
    proxy: Option<Intercept>,
    token_file: Option<TokenFile>,
    session: Mutex<Session>,
    renewal: AsyncMutex<Renewal>,
}

#[derive(Clone)]
struct Session {
    client: Client,
    number: u64,
}

struct Renewal {
    began: Instant,
    /// The task outlives a request that times out, so that a hung plugin is not started again.
    task: Option<JoinHandle<Result<Client, Failure>>>,
}

impl Credentials {
    async fn send(self: Arc<Self>, mut request: Request<Body>) -> Result<Response<Body>, Failure> {
        if let Some(file) = &self.token_file {
            request.headers_mut().insert(AUTHORIZATION, file.header());
        }
        let mut session = self.session();
        if session.client.valid_until().is_some_and(|expiry| expiry <= Timestamp::now()) {
            session = self.successor_of(&session).await?.unwrap_or(session);
        }
        let (head, body) = request.into_parts();
        let again = body.try_clone().map(|body| Request::from_parts(head.clone(), body));
        let response = session.client.send(Request::from_parts(head, body)).await?;
        if response.status() == StatusCode::UNAUTHORIZED
            && self.token_file.is_none()
            && let Some(renewed) = self.successor_of(&session).await?
            && let Some(request) = again
        {
            return Ok(renewed.client.send(request).await?);
        }
        Ok(response)
    }

    fn session(&self) -> Session {
        self.session.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Returns the session that replaces `spent`, or `None` if it is too early to log in again.
    async fn successor_of(&self, spent: &Session) -> Result<Option<Session>, Failure> {
        let mut renewal = self.renewal.lock().await;
        let current = self.session();
        if current.number != spent.number {
            return Ok(Some(current));
        }
        if renewal.task.is_none() && renewal.began.elapsed() >= SHORTEST_LOGIN {
            *renewal =
                Renewal { began: Instant::now(), task: Some(log_in(&self.config, &self.proxy)) };
        }
        let Some(task) = &mut renewal.task else { return Ok(None) };
        let client = finish(task).await;
        renewal.task = None;
        let session = Session { client: client?, number: spent.number + 1 };
        *self.session.lock().unwrap_or_else(PoisonError::into_inner) = session.clone();
        Ok(Some(session))
    }
}

/// A token file is read again for each request, which is cheap because requests are few.
struct TokenFile {
    path: PathBuf,
    last_good: Mutex<HeaderValue>,
}

impl TokenFile {
    fn open(path: PathBuf) -> kube::Result<Self> {
        let last_good = Mutex::new(Self::read(&path).map_err(kube::Error::Auth)?);
        Ok(Self { path, last_good })
    }

    fn header(&self) -> HeaderValue {
        let mut last_good = self.last_good.lock().unwrap_or_else(PoisonError::into_inner);
        // The file may be missing or empty for a moment while it is replaced.
        if let Ok(header) = Self::read(&self.path) {
            *last_good = header;
        }
        last_good.clone()
    }

    fn read(path: &PathBuf) -> Result<HeaderValue, AuthError> {
        let unreadable = |cause| AuthError::ReadTokenFile(cause, path.clone());
        let text = fs::read_to_string(path).map_err(unreadable)?;
        if text.trim().is_empty() {
            return Err(unreadable(std::io::Error::other("it is empty")));
        }
        bearer(text.trim())
    }
}

fn bearer(token: &str) -> Result<HeaderValue, AuthError> {
    let mut header =
        HeaderValue::try_from(format!("Bearer {token}")).map_err(AuthError::InvalidBearerToken)?;
    header.set_sensitive(true);
    Ok(header)
}
