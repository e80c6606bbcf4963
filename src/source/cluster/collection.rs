//! The objects of one resource, as kube's watcher streams them.

use std::time::Duration;

use futures::{StreamExt, future::select_all, stream::BoxStream};
use http::Uri;
use kube::{
    Api, Client,
    api::{ApiResource, ListParams, WatchParams},
    runtime::watcher,
};
use tokio::{sync::mpsc, time::Instant};

use super::{
    guard::{Signal, guarded},
    raw::RawObject,
};
use crate::model::{
    namespaces::Namespaces,
    watch::{Event, Failure, Resource},
};

/// A watch that ends sooner has failed. Reopening it at once could flood the server.
const SHORTEST_RUN: Duration = Duration::from_secs(1);

pub(super) struct Collection {
    client: Client,
    resource: ApiResource,
    /// Each gets a watch of its own, as a Role allows no other. `None` stands for all.
    namespaces: Vec<Option<String>>,
    field_selector: Option<String>,
}

impl Collection {
    pub(super) fn new(client: Client, resource: &Resource, namespaces: &Namespaces) -> Self {
        let namespaces = match resource.namespaced && !namespaces.is_all() {
            true => namespaces.named().iter().cloned().map(Some).collect(),
            false => vec![None],
        };
        Self { client, resource: resource.api_resource(), namespaces, field_selector: None }
    }

    pub(super) fn with_fields(self, selector: &str) -> Self {
        Self { field_selector: Some(selector.into()), ..self }
    }

    /// Finds out whether the resource can be listed and watched.
    pub(super) async fn probe(&self) -> Result<(), Failure> {
        for namespace in &self.namespaces {
            let (api, _) = self.api(namespace.as_deref());
            let page = api.list(&ListParams::default().limit(1)).await?;
            let version = page.metadata.resource_version.unwrap_or_default();
            drop(api.watch(&WatchParams::default(), &version).await?);
        }
        Ok(())
    }

    /// Lists, then watches. The server is to end each watch after `lifetime`.
    pub(super) fn feed(&self, page_size: u32, lifetime: Duration) -> Feed {
        let config = watcher::Config {
            field_selector: self.field_selector.clone(),
            page_size: Some(page_size),
            timeout: lifetime.as_secs().try_into().ok(),
            ..watcher::Config::default()
        };
        let strand = |namespace: &Option<String>| {
            let (api, signals) = self.api(namespace.as_deref());
            Strand {
                events: watcher(api, config.clone()).boxed(),
                signals,
                held: None,
                last_page: None,
                opened_at: None,
                current_at: None,
            }
        };
        Feed { strands: self.namespaces.iter().map(strand).collect(), has_begun: false, latest: 0 }
    }

    fn api(&self, namespace: Option<&str>) -> (Api<RawObject>, mpsc::UnboundedReceiver<Signal>) {
        let (client, signals) = guarded(self.client.clone());
        let api = match namespace {
            Some(namespace) => Api::namespaced_with(client, namespace, &self.resource),
            None => Api::all_with(client, &self.resource),
        };
        (api, signals)
    }
}

/// The watches of all namespaces, as if they were one.
pub(super) struct Feed {
    strands: Vec<Strand>,
    has_begun: bool,
    /// The strand that spoke last. It has the last turn, so that a busy one starves no other.
    latest: usize,
}

impl Feed {
    /// [`Event::Synced`] comes whenever a watch opens: a list may be allowed and the watch refused.
    pub(super) async fn next(&mut self) -> Result<Event, Failure> {
        if let [only] = &mut self.strands[..] {
            return only.next().await;
        }
        loop {
            self.strands.rotate_left(self.latest + 1);
            let turns = self.strands.iter_mut().map(|strand| Box::pin(strand.next()));
            let (event, place, others) = select_all(turns).await;
            drop(others);
            self.latest = place;
            match event? {
                Event::Listing if std::mem::replace(&mut self.has_begun, true) => {}
                Event::Synced if self.strands.iter().any(|it| it.opened_at.is_none()) => {}
                event => return Ok(event),
            }
        }
    }

    /// After a failure, for how long changes have gone unseen. `None` if the feed cannot go on from
    /// where it is.
    pub(super) fn gap(&self) -> Option<Duration> {
        let Strand { current_at, opened_at, .. } = &self.strands[self.latest];
        current_at.filter(|_| opened_at.is_none()).map(|at| at.elapsed())
    }
}

type Watched = watcher::Result<watcher::Event<RawObject>>;

/// The list and watch of one namespace, or of all.
struct Strand {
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

impl Strand {
    /// It loses nothing if it is dropped halfway.
    async fn next(&mut self) -> Result<Event, Failure> {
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
