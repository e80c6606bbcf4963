//! A client for kube's watcher that limits the time and size of each answer, and reports what the
//! watcher keeps to itself: it reconnects without a word, so a hung watch would look healthy.

use std::{convert::Infallible, io, pin::Pin, time::Duration};

use axum::body::Body;
use futures::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, TryStreamExt, io::copy_buf, stream};
use http::{Request, Response, Uri};
use http_body_util::BodyExt;
use kube::Client;
use tokio::{sync::mpsc, time::timeout};

use super::{raw::NO_VERSION, raw::RawObject};
use crate::model::{
    object::split_event,
    watch::{Event, Failure},
};

/// The API server gives up on a list after 60 seconds, and says so.
const PAGE_TIMEOUT: Duration = Duration::from_secs(65);
const OPENING_TIMEOUT: Duration = Duration::from_secs(20);
/// Well above the largest object that an API server accepts.
const MAX_EVENT_BYTES: u64 = 16 << 20;
const MAX_PAGE_BYTES: u64 = 32 << 20;

type Answer = Pin<Box<dyn AsyncBufRead + Send>>;

pub(super) enum Signal {
    PageRequested(Uri),
    WatchRequested,
    WatchOpened,
    Changed(Event),
    /// The server, or something on the way, closed it. Reopening shows whether that is a fault.
    WatchEnded,
    EventTooLarge,
}

#[derive(Clone)]
struct Guard {
    client: Client,
    signals: mpsc::UnboundedSender<Signal>,
}

pub(super) fn guarded(client: Client) -> (Client, mpsc::UnboundedReceiver<Signal>) {
    let (signals, receiver) = mpsc::unbounded_channel();
    let namespace = client.default_namespace().to_owned();
    let guard = Guard { client, signals };
    let service = tower::service_fn(move |request| guard.clone().answer(request));
    (Client::new(service, namespace), receiver)
}

impl Guard {
    async fn answer(self, request: Request<kube::client::Body>) -> Result<Response<Body>, Failure> {
        let query = request.uri().query().unwrap_or_default().as_bytes();
        let has = |key, value| form_urlencoded::parse(query).any(|(k, v)| k == key && v == value);
        let body = if has("resourceVersion", NO_VERSION) {
            Err(Failure::Garbled)
        } else if has("watch", "true") {
            self.watch(request).await
        } else {
            self.page(request).await
        };
        body.map(Response::new)
    }

    async fn page(self, request: Request<kube::client::Body>) -> Result<Body, Failure> {
        self.signal(Signal::PageRequested(request.uri().clone()));
        let mut bytes = Vec::new();
        let read = async {
            // `read_to_end` would zero the buffer's spare room again after every wait.
            let length =
                copy_buf(self.send(request).await?.take(MAX_PAGE_BYTES), &mut bytes).await?;
            if length == MAX_PAGE_BYTES { Err(Failure::TooLarge) } else { Ok(()) }
        };
        timeout(PAGE_TIMEOUT, read).await.map_err(|_| Failure::TimedOut(PAGE_TIMEOUT))??;
        Ok(text_of(bytes).into())
    }

    async fn watch(self, request: Request<kube::client::Body>) -> Result<Body, Failure> {
        self.signal(Signal::WatchRequested);
        let answer = timeout(OPENING_TIMEOUT, self.send(request)).await;
        let answer = answer.map_err(|_| Failure::TimedOut(OPENING_TIMEOUT))??;
        self.signal(Signal::WatchOpened);
        let lines = stream::unfold((self, answer), |(guard, mut answer)| async {
            let line = guard.next_line(&mut answer).await?;
            Some((Ok::<_, Infallible>(line), (guard, answer)))
        });
        Ok(Body::from_stream(lines))
    }

    async fn next_line(&self, answer: &mut Answer) -> Option<String> {
        let (mut answer, mut line) = (answer.take(MAX_EVENT_BYTES), Vec::new());
        if answer.read_until(b'\n', &mut line).await.is_ok() && line.ends_with(b"\n") {
            let line = text_of(line);
            return Some(self.take_change(&line).unwrap_or(line));
        }
        self.signal(if answer.limit() == 0 { Signal::EventTooLarge } else { Signal::WatchEnded });
        None
    }

    /// Sends a changed object past the watcher, which would scan it twice, and returns what the
    /// watcher gets in its place. Bookmarks, errors and damaged lines are the watcher's business.
    fn take_change(&self, line: &str) -> Option<String> {
        let (change, object) = split_event(line)?;
        let event = match change {
            r#""ADDED""# | r#""MODIFIED""# => Event::Written,
            r#""DELETED""# => Event::Deleted,
            _ => return None,
        };
        let object = RawObject::new(object.into());
        let placeholder = object.placeholder_event();
        self.signal(Signal::Changed(event(object.into_text())));
        Some(placeholder)
    }

    async fn send(&self, request: Request<kube::client::Body>) -> Result<Answer, Failure> {
        let response = self.client.send(request).await?;
        if !response.status().is_success() {
            return Err(Failure::of_response(&response));
        }
        let chunks = response.into_body().into_data_stream();
        Ok(Box::pin(chunks.map_err(io::Error::other).into_async_read()))
    }

    fn signal(&self, signal: Signal) {
        // A single request has nobody who listens.
        self.signals.send(signal).ok();
    }
}

/// A stray byte in one value must not cost the rest. The strict check is the much faster one.
fn text_of(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}
