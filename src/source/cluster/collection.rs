//! Lists and watches one resource, in one namespace or in all, through kube-runtime's watcher.

#[cfg(test)]
mod tests;

use std::{pin::Pin, sync::Arc, time::Duration};

use futures::{
    Stream, StreamExt,
    stream::{BoxStream, Peekable},
};
use kube::{
    Api, Client,
    api::{ApiResource, ListParams, WatchParams},
    runtime::watcher,
};

use super::{guard::Guard, raw_object::RawObject};
use crate::model::{
    failure::Failure,
    namespaces::Namespaces,
    object::ObjectText,
    watch::{Event, Resource},
};

const PROBE_SECONDS: u32 = 5;

#[derive(Clone)]
pub(super) struct Collection {
    client: Client,
    resource: ApiResource,
    pub(super) namespace: Option<String>,
    field_selector: Option<String>,
    only_changes: bool,
}

impl Collection {
    /// Makes one collection for each named namespace, as a Role allows no cluster-wide watch.
    pub(super) fn all_of(
        client: &Client,
        resource: &Resource,
        namespaces: &Namespaces,
    ) -> Vec<Self> {
        let within = |namespace: Option<&String>| Self {
            client: client.clone(),
            resource: api_resource(resource),
            namespace: namespace.cloned(),
            field_selector: None,
            only_changes: false,
        };
        match resource.namespaced && !namespaces.is_all() {
            true => namespaces.named().iter().map(|name| within(Some(name))).collect(),
            false => vec![within(None)],
        }
    }

    pub(super) fn with_fields(self, selector: &str) -> Self {
        Self { field_selector: Some(selector.into()), ..self }
    }

    /// Leaves out the objects that exist, and has only what is written from now on.
    pub(super) fn only_changes(self) -> Self {
        Self { only_changes: true, ..self }
    }

    /// Checks that the collection can be listed and watched.
    pub(super) async fn probe(&self) -> Result<(), Failure> {
        let api = self.api(&Guard::new(self.client.clone(), Duration::ZERO, false));
        let page = api.list(&ListParams::default().limit(1)).await?;
        let version = page.metadata.resource_version.unwrap_or_default();
        drop(api.watch(&WatchParams::default().timeout(PROBE_SECONDS), &version).await?);
        Ok(())
    }

    /// Starts a watcher that asks the server to end each watch after `lifetime`.
    pub(super) fn watcher(&self, page_size: u32, lifetime: Duration) -> Watcher {
        let guard = Guard::new(self.client.clone(), lifetime, self.only_changes);
        let config = watcher::Config {
            field_selector: self.field_selector.clone(),
            page_size: Some(if self.only_changes { 1 } else { page_size }),
            timeout: lifetime.as_secs().try_into().ok(),
            ..watcher::Config::default()
        };
        Watcher { events: watcher(self.api(&guard), config).boxed().peekable(), guard }
    }

    fn api(&self, guard: &Arc<Guard>) -> Api<RawObject> {
        match &self.namespace {
            Some(namespace) => Api::namespaced_with(guard.client(), namespace, &self.resource),
            None => Api::all_with(guard.client(), &self.resource),
        }
    }
}

fn api_resource(resource: &Resource) -> ApiResource {
    ApiResource {
        group: resource.kind.group.to_string(),
        version: resource.api_version.rsplit('/').next().unwrap_or_default().into(),
        api_version: resource.api_version.clone(),
        kind: resource.kind.name.to_string(),
        plural: resource.plural.clone(),
    }
}

/// A watcher lists once, and then watches. It can resume after a [transient](Failure::is_transient)
/// failure of the watch. Any other failure needs a new watcher.
pub(super) struct Watcher {
    events: Peekable<BoxStream<'static, watcher::Result<watcher::Event<RawObject>>>>,
    guard: Arc<Guard>,
}

impl Watcher {
    /// Returns the list's next object, or `None` once the list is complete.
    pub(super) async fn next_listed(&mut self) -> Result<Option<ObjectText>, Failure> {
        loop {
            match self.events.next().await.ok_or(Failure::Garbled)?? {
                watcher::Event::InitApply(RawObject { text, .. }) => {
                    return self.guard.listed(&text).map(|()| Some(text));
                }
                watcher::Event::InitDone => return Ok(None),
                _ => {}
            }
        }
    }

    /// Waits until the server has accepted the watch. A list may be allowed and the watch refused.
    pub(super) async fn open(&mut self) -> Result<(), Failure> {
        let failed = Pin::new(&mut self.events).next_if(Result::is_err);
        tokio::select! {
            biased;
            failed = failed => failed.transpose().map(drop).map_err(|error| failure(&self.guard, error)),
            () = self.guard.until_open() => Ok(()),
        }
    }

    /// Streams writes and deletions across renewals of the watch. Polling the stream after a
    /// failure retries at once.
    pub(super) fn changes(&mut self) -> impl Stream<Item = Result<Event, Failure>> + Unpin {
        let Self { events, guard } = self;
        events.map(|event| {
            let event = event.map_err(|error| failure(guard, error))?;
            guard.passed_on();
            match event {
                watcher::Event::Apply(object) => Ok(Event::Written(object.text)),
                watcher::Event::Delete(object) => Ok(Event::Deleted(object.text)),
                _ => Err(Failure::Expired),
            }
        })
    }

    /// Returns how long the watch has been closed.
    pub(super) fn gap(&self) -> Duration {
        self.guard.gap()
    }
}

fn failure(guard: &Guard, error: watcher::Error) -> Failure {
    if matches!(error, watcher::Error::WatchError(_)) {
        guard.close();
    }
    error.into()
}
