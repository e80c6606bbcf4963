//! Wraps the client of a kube-runtime watcher, to add timeouts and size limits.
//!
//! The watcher limits neither the time nor the size of a response, and it reconnects silently, so a
//! hung watch would look healthy. The guard turns each of these into a failure.

use std::{
    borrow::Cow,
    mem,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use axum::body::Body;
use futures::stream;
use http::{Request, Response};
use http_body_util::{BodyExt, Limited};
use kube::{Client, client::Body as KubeBody};
use serde_json::{Value, json};
use tokio::{
    sync::Notify,
    time::{Instant, timeout},
};

use super::{
    event_lines::{EventLines, lossy_text},
    paging::Paging,
    raw_object::NO_VERSION,
    transport::IsWatch,
};
use crate::model::{failure::Failure, object::ObjectText};

/// The API server gives up on a list after 60 seconds, and says so.
const PAGE_TIMEOUT: Duration = Duration::from_secs(65);
const OPENING_TIMEOUT: Duration = Duration::from_secs(20);
/// The watcher gives up on a silent watch this long after its lifetime.
const IDLE_MARGIN: Duration = Duration::from_secs(5);
/// A watch that ends sooner has failed. Reopening it at once could flood the server.
const SHORTEST_RUN: Duration = Duration::from_secs(1);
const MAX_PAGE_BYTES: usize = 32 << 20;

pub(super) struct Guard {
    client: Client,
    /// The server ends a watch before it has been silent for this long.
    idle_timeout: Duration,
    /// The watcher always lists first. To spare the server that, it gets an empty last page.
    skips_list: bool,
    state: Mutex<State>,
    opened: Notify,
}

struct State {
    paging: Paging,
    watch: Watch,
    /// Counts the events that the watcher has received and not yet passed on.
    pending_events: usize,
}

#[derive(Clone, Copy)]
enum Watch {
    Open { since: Instant },
    Closed { since: Instant },
}

impl Guard {
    pub(super) fn new(client: Client, lifetime: Duration, skips_list: bool) -> Arc<Self> {
        let watch = Watch::Closed { since: Instant::now() };
        let state = Mutex::new(State { paging: Paging::new(), watch, pending_events: 0 });
        Arc::new(Self {
            client,
            idle_timeout: lifetime + IDLE_MARGIN,
            skips_list,
            state,
            opened: Notify::new(),
        })
    }

    pub(super) fn client(self: &Arc<Self>) -> Client {
        let guard = self.clone();
        Client::new(tower::service_fn(move |request| guard.clone().answer(request)), "")
    }

    pub(super) fn listed(&self, object: &ObjectText) -> Result<(), Failure> {
        self.state().paging.listed(object)
    }

    pub(super) fn passed_on(&self) {
        let mut state = self.state();
        state.pending_events = state.pending_events.saturating_sub(1);
    }

    /// Marks the watch as closed. An ERROR event ends it, whether or not the server hangs up.
    pub(super) fn close(&self) {
        let mut state = self.state();
        (state.watch, state.pending_events) = (Watch::Closed { since: Instant::now() }, 0);
    }

    pub(super) async fn until_open(&self) {
        while matches!(self.state().watch, Watch::Closed { .. }) {
            self.opened.notified().await;
        }
    }

    /// Returns how long the watch has been closed.
    pub(super) fn gap(&self) -> Duration {
        match self.state().watch {
            Watch::Open { .. } => Duration::ZERO,
            Watch::Closed { since } => since.elapsed(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn answer(
        self: Arc<Self>,
        request: Request<KubeBody>,
    ) -> Result<Response<Body>, Failure> {
        let query = request.uri().query().unwrap_or_default();
        let has = |key, value| {
            form_urlencoded::parse(query.as_bytes()).any(|pair| pair.0 == key && pair.1 == value)
        };
        if has("resourceVersion", NO_VERSION) {
            Err(Failure::Garbled)
        } else if has("watch", "true") {
            self.watch(request).await.map(Response::new)
        } else {
            self.state().paging.requested(query)?;
            let page = timeout(PAGE_TIMEOUT, self.page(request)).await;
            page.map_err(|_| Failure::TimedOut(PAGE_TIMEOUT))?.map(Response::new)
        }
    }

    async fn page(&self, request: Request<KubeBody>) -> Result<Body, Failure> {
        let page = Limited::new(self.send(request).await?, MAX_PAGE_BYTES).collect().await;
        let page = page.map_err(Failure::of_body)?;
        self.state().watch = Watch::Closed { since: Instant::now() };
        let page = page.to_bytes();
        if self.skips_list {
            let page: Value = serde_json::from_slice(&page).map_err(|_| Failure::Garbled)?;
            let metadata = json!({"resourceVersion": page["metadata"]["resourceVersion"]});
            return Ok(json!({"metadata": metadata, "items": []}).to_string().into());
        }
        Ok(match lossy_text(&page) {
            Cow::Borrowed(_) => page.into(),
            Cow::Owned(mended) => mended.into(),
        })
    }

    async fn watch(self: Arc<Self>, mut request: Request<KubeBody>) -> Result<Body, Failure> {
        // The previous watch is still open, so the watcher has timed out on it.
        if matches!(self.state().watch, Watch::Open { .. }) {
            return Err(Failure::Hung);
        }
        request.extensions_mut().insert(IsWatch);
        let body = timeout(OPENING_TIMEOUT, self.send(request)).await;
        let body = body.map_err(|_| Failure::TimedOut(OPENING_TIMEOUT))??;
        self.state().watch = Watch::Open { since: Instant::now() };
        self.opened.notify_one();
        let answer =
            Answer { guard: self, body, lines: EventLines::default(), heard_at: Instant::now() };
        Ok(Body::from_stream(stream::try_unfold(answer, async |mut answer| {
            Ok::<_, Failure>(answer.next().await?.map(|lines| (lines, answer)))
        })))
    }

    /// Turns an error status into a failure here, as kube's errors drop the `Retry-After` header.
    async fn send(&self, request: Request<KubeBody>) -> Result<KubeBody, Failure> {
        let response = self.client.send(request).await?;
        if !response.status().is_success() {
            return Err(Failure::of_response(&response));
        }
        Ok(response.into_body())
    }

    /// Notes that the server or a proxy closed the watch. Reopening shows whether that is a fault.
    fn ended(&self) -> Result<(), Failure> {
        match mem::replace(&mut self.state().watch, Watch::Closed { since: Instant::now() }) {
            Watch::Open { since } if since.elapsed() < SHORTEST_RUN => {
                Err(Failure::Connection("the watch ends as soon as it starts".into()))
            }
            _ => Ok(()),
        }
    }
}

/// The response body of an open watch.
struct Answer {
    guard: Arc<Guard>,
    body: KubeBody,
    lines: EventLines,
    heard_at: Instant,
}

impl Answer {
    async fn next(&mut self) -> Result<Option<Vec<u8>>, Failure> {
        match *self.guard.state() {
            State { watch: Watch::Closed { .. }, .. } => return Ok(None),
            // kube silently skips a line whose JSON is cut off.
            State { pending_events: 1.., .. } => return Err(Failure::Garbled),
            _ => {}
        }
        loop {
            let frame = self.body.frame().await;
            // The process was frozen. In one burst, the backlog of slow changes could look like a loop.
            if mem::replace(&mut self.heard_at, Instant::now()).elapsed() > self.guard.idle_timeout
            {
                return Err(Failure::Expired);
            }
            let Some(data) = frame.and_then(|frame| frame.ok()?.into_data().ok()) else {
                return self.guard.ended().map(|()| None);
            };
            let (lines, events) = self.lines.push(&data)?;
            if !lines.is_empty() {
                self.guard.state().pending_events = events;
                return Ok(Some(lines));
            }
        }
    }
}
