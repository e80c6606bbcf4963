//! The objects of one resource, as kube's watcher streams them.

use std::time::Duration;

use futures::{StreamExt, stream::BoxStream};
use http::Uri;
use kube::{
    Api, Client,
    api::{ApiResource, ListParams},
    runtime::watcher,
};
use tokio::{sync::mpsc, time::Instant};

use super::{
    guard::{Signal, guarded},
    raw::RawObject,
};
use crate::model::watch::{Event, Failure, Resource};

/// A watch that ends sooner has failed. Reopening it at once could flood the server.
const SHORTEST_RUN: Duration = Duration::from_secs(1);

pub(super) struct Collection {
    client: Client,
    resource: ApiResource,
    namespace: Option<String>,
    field_selector: Option<String>,
}

impl Collection {
    pub(super) fn new(client: Client, resource: &Resource, namespace: Option<&str>) -> Self {
        let namespace = namespace.filter(|_| resource.namespaced).map(Into::into);
        Self { client, resource: resource.api_resource(), namespace, field_selector: None }
    }

    pub(super) fn with_fields(self, selector: &str) -> Self {
        Self { field_selector: Some(selector.into()), ..self }
    }

    /// Finds out whether the resource can be listed.
    pub(super) async fn probe(&self) -> Result<(), Failure> {
        self.api().0.list(&ListParams::default().limit(1)).await?;
        Ok(())
    }

    /// Lists, then watches. The server is to end each watch after `lifetime`.
    pub(super) fn feed(&self, page_size: u32, lifetime: Duration) -> Feed {
        let (api, signals) = self.api();
        let config = watcher::Config {
            field_selector: self.field_selector.clone(),
            page_size: Some(page_size),
            timeout: lifetime.as_secs().try_into().ok(),
            ..watcher::Config::default()
        };
        Feed {
            events: watcher(api, config).boxed(),
            signals,
            held: None,
            last_page: None,
            opened_at: None,
            current_at: None,
        }
    }

    fn api(&self) -> (Api<RawObject>, mpsc::UnboundedReceiver<Signal>) {
        let (client, signals) = guarded(self.client.clone());
        let api = match &self.namespace {
            Some(namespace) => Api::namespaced_with(client, namespace, &self.resource),
            None => Api::all_with(client, &self.resource),
        };
        (api, signals)
    }
}

type Watched = watcher::Result<watcher::Event<RawObject>>;

pub(super) struct Feed {
    events: BoxStream<'static, Watched>,
    signals: mpsc::UnboundedReceiver<Signal>,
    /// Waits for the signals that were sent before it.
    held: Option<Watched>,
    last_page: Option<Uri>,
    /// Of the watch that is open now.
    opened_at: Option<Instant>,
    /// When the last list or healthy watch ended.
    current_at: Option<Instant>,
}

impl Feed {
    /// [`Event::Synced`] comes whenever a watch opens: a list may be allowed and the watch refused.
    pub(super) async fn next(&mut self) -> Result<Event, Failure> {
        loop {
            let event = if let Ok(signal) = self.signals.try_recv() {
                self.on_signal(signal)?
            } else if let Some(watched) = self.held.take() {
                self.on_watched(watched?)
            } else {
                tokio::select! {
                    biased;
                    Some(signal) = self.signals.recv() => self.on_signal(signal)?,
                    watched = self.events.next() => {
                        self.held = Some(watched.ok_or(Failure::Garbled)?);
                        None
                    }
                }
            };
            if let Some(event) = event {
                return Ok(event);
            }
        }
    }

    /// For how long changes have gone unseen. `None` if the feed cannot go on from where it is.
    pub(super) fn gap(&self) -> Option<Duration> {
        self.current_at.filter(|_| self.opened_at.is_none()).map(|at| at.elapsed())
    }

    fn on_signal(&mut self, signal: Signal) -> Result<Option<Event>, Failure> {
        match signal {
            Signal::PageRequested(page) => {
                // A server that hands out the same continue token again would be listed for ever.
                if self.last_page.replace(page.clone()) == Some(page) {
                    return Err(Failure::Garbled);
                }
            }
            // The watcher gives up on a watch that stays silent for longer than its lifetime.
            Signal::WatchRequested if self.opened_at.is_some() => return Err(Failure::Hung),
            Signal::WatchRequested => {}
            Signal::WatchOpened => {
                self.opened_at = Some(Instant::now());
                return Ok(Some(Event::Synced));
            }
            Signal::Changed(event) => return Ok(Some(event)),
            Signal::WatchEnded => {
                if self.opened_at.take().is_some_and(|at| at.elapsed() < SHORTEST_RUN) {
                    return Err(Failure::Connection("the watch ends as soon as it starts".into()));
                }
                self.current_at = Some(Instant::now());
            }
            Signal::EventTooLarge => return Err(Failure::TooLarge),
        }
        Ok(None)
    }

    fn on_watched(&mut self, event: watcher::Event<RawObject>) -> Option<Event> {
        match event {
            watcher::Event::Init => Some(Event::Listing),
            watcher::Event::InitApply(object) => Some(Event::Listed(object.into_text())),
            watcher::Event::InitDone => {
                self.current_at = Some(Instant::now());
                None
            }
            // These are placeholders for what came as `Signal::Changed`.
            watcher::Event::Apply(_) | watcher::Event::Delete(_) => None,
        }
    }
}
