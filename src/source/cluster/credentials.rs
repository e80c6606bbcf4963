//! A client whose login outlasts its credentials.
//!
//! kube reads a certificate once, trusts a plugin's token until its stated expiry, and reads a
//! token file late and untrimmed. This one gets them afresh when they are due or rejected.

use std::{
    fs,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use http::{HeaderValue, Request, Response, StatusCode, header::AUTHORIZATION};
use jiff::Timestamp;
use kube::{
    Client, Config,
    client::{AuthError, Body},
};
use tokio::{
    sync::Mutex as AsyncMutex,
    task::{JoinHandle, spawn_blocking},
    time::Instant,
};

use super::transport;

/// A plugin is not run more often than this, however many requests are rejected.
const SHORTEST_LOGIN: Duration = Duration::from_secs(10);

pub(super) async fn client(mut config: Config) -> kube::Result<Client> {
    let auth = &mut config.auth_info;
    let token_file = auth.token_file.take_if(|_| auth.token.is_none());
    let token_file = token_file.map(|path| TokenFile::open(path.into())).transpose()?;
    if token_file.is_some() {
        auth.exec = None;
    }
    let namespace = config.default_namespace.clone();
    let client = finish(&mut log_in(&config)).await?;
    let session = Mutex::new(Session { client, number: 0 });
    let renewal = AsyncMutex::new(Renewal { began: Instant::now(), task: None });
    let credentials = Arc::new(Credentials { config, token_file, session, renewal });
    let service = tower::service_fn(move |request| credentials.clone().send(request));
    Ok(Client::new(service, namespace))
}

/// A plugin may take long, and must not hold up the probes.
fn log_in(config: &Config) -> JoinHandle<kube::Result<Client>> {
    let config = config.clone();
    spawn_blocking(|| transport::client(config))
}

async fn finish(login: &mut JoinHandle<kube::Result<Client>>) -> kube::Result<Client> {
    login.await.map_err(|error| kube::Error::Service(error.into()))?
}

struct Credentials {
    config: Config,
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
    /// It outlives a request that gives up, so that a plugin that hangs is not started again.
    task: Option<JoinHandle<kube::Result<Client>>>,
}

impl Credentials {
    async fn send(self: Arc<Self>, mut request: Request<Body>) -> kube::Result<Response<Body>> {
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
            return renewed.client.send(request).await;
        }
        Ok(response)
    }

    fn session(&self) -> Session {
        self.session.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// `None` while it is too early to log in again.
    async fn successor_of(&self, spent: &Session) -> kube::Result<Option<Session>> {
        let mut renewal = self.renewal.lock().await;
        let current = self.session();
        if current.number != spent.number {
            return Ok(Some(current));
        }
        if renewal.task.is_none() && renewal.began.elapsed() >= SHORTEST_LOGIN {
            *renewal = Renewal { began: Instant::now(), task: Some(log_in(&self.config)) };
        }
        let Some(task) = &mut renewal.task else { return Ok(None) };
        let client = finish(task).await;
        renewal.task = None;
        let session = Session { client: client?, number: spent.number + 1 };
        *self.session.lock().unwrap_or_else(PoisonError::into_inner) = session.clone();
        Ok(Some(session))
    }
}

/// Read for each request, of which there are few.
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
        let mut header = HeaderValue::try_from(format!("Bearer {}", text.trim()))
            .map_err(AuthError::InvalidBearerToken)?;
        header.set_sensitive(true);
        Ok(header)
    }
}
