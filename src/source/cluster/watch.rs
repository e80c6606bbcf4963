//! Keeps one resource watched, through any failure, with a watcher for each of its collections.

#[cfg(test)]
mod tests;

use std::{
    collections::BTreeMap, convert::Infallible, future::pending, panic::AssertUnwindSafe,
    sync::Arc, time::Duration,
};

use futures::{FutureExt, StreamExt, future::try_join_all, stream::select_all};
use tokio::{
    sync::{Semaphore, mpsc},
    time::{Instant, sleep},
};

use super::{
    backoff::Backoff,
    collection::{Collection, Watcher},
};
use crate::model::{
    failure::Failure,
    object::ObjectText,
    watch::{Event, News, Resource},
};

const PAGE_SIZE: u32 = 500;
const PARALLEL_NAMESPACES: usize = 8;
/// The engine gets up to this many events at once, so that it does not wake for each.
const BATCH: usize = 32;
/// A watch that lasted this long was healthy, and its failure starts the backoff afresh.
const HEALTHY_RUN: Duration = Duration::from_secs(30);
/// Resuming spares a struggling server a list, but the missed writes then arrive all at once.
/// After a longer gap, that could make slow changes look like a loop.
const LONGEST_RESUMED_GAP: Duration = Duration::from_secs(20);

pub(super) struct Watch {
    pub(super) collections: Vec<Collection>,
    pub(super) resource: Arc<Resource>,
    /// How often the watch is renewed, which shows that connection and permission still hold.
    pub(super) lifetime: Duration,
    /// Wraps an event to say which watch it is from.
    pub(super) label: fn(Arc<Resource>, Event) -> News,
    pub(super) news: mpsc::Sender<News>,
    /// This channel takes the names of API groups whose resources may have changed.
    pub(super) stale_groups: mpsc::Sender<String>,
    /// The semaphore lets only a few kinds list at a time.
    pub(super) list_slots: Arc<Semaphore>,
}

/// The state that a watch keeps between attempts.
struct Progress {
    page_size: u32,
    /// The watchers by collection index, without forbidden ones. Empty until a list is complete.
    watchers: BTreeMap<usize, Watcher>,
    in_sync_since: Option<Instant>,
    has_synced: bool,
}

impl Watch {
    /// Runs until its task is aborted.
    pub(super) async fn run(self) {
        let mut backoff = Backoff::new();
        let mut progress = Progress {
            page_size: PAGE_SIZE,
            watchers: BTreeMap::new(),
            in_sync_since: None,
            has_synced: false,
        };
        loop {
            // A task that died would leave its kind looking healthy and quiet.
            let attempt = AssertUnwindSafe(self.attempt(&mut progress)).catch_unwind().await;
            let Err(failure) = attempt.unwrap_or(Err(Failure::Panicked));
            if failure == Failure::TooLarge
                && progress.watchers.is_empty()
                && progress.page_size > 1
            {
                progress.page_size = progress.page_size.div_ceil(5);
                continue;
            }
            if progress.in_sync_since.take().is_some_and(|since| since.elapsed() >= HEALTHY_RUN) {
                backoff = Backoff::new();
            }
            if failure == Failure::NotFound {
                self.mark_stale(&self.resource.kind.group);
            }
            let delay = backoff.after(&failure);
            let gap = progress.watchers.values().map(Watcher::gap).max().unwrap_or_default();
            if !failure.is_transient() || gap + delay > LONGEST_RESUMED_GAP {
                progress.watchers.clear();
            }
            self.tell(Event::Failed(failure)).await;
            sleep(delay).await;
        }
    }

    async fn attempt(&self, progress: &mut Progress) -> Result<Infallible, Failure> {
        loop {
            let mut list_slot = None;
            if progress.watchers.is_empty() {
                list_slot = self.list_slots.acquire().await.ok();
                progress.watchers = self.list_all(progress.page_size, progress.has_synced).await?;
            }
            let forbidden = self.open(&mut progress.watchers).await?;
            drop(list_slot);
            (progress.in_sync_since, progress.has_synced) = (Some(Instant::now()), true);
            let forbidden_in = forbidden.iter().filter_map(|it| it.namespace.clone()).collect();
            self.tell(Event::Synced { forbidden_in }).await;
            tokio::select! {
                (index, failure) = self.follow(&mut progress.watchers) => {
                    if failure != Failure::Forbidden || progress.watchers.len() == 1 {
                        return Err(failure);
                    }
                    progress.watchers.remove(&index);
                }
                () = until_permitted(&forbidden) => progress.watchers.clear(),
            }
        }
    }

    async fn list_all(
        &self,
        page_size: u32,
        is_relist: bool,
    ) -> Result<BTreeMap<usize, Watcher>, Failure> {
        self.tell(Event::Listing).await;
        let list = async |(index, collection): &(usize, &Collection)| {
            let mut watcher = collection.watcher(page_size, self.lifetime);
            Ok::<_, Failure>(
                is_permitted(self.list(&mut watcher, is_relist).await)?
                    .then_some((*index, watcher)),
            )
        };
        let mut watchers = BTreeMap::new();
        for some in Vec::from_iter(self.collections.iter().enumerate()).chunks(PARALLEL_NAMESPACES)
        {
            watchers.extend(try_join_all(some.iter().map(list)).await?.into_iter().flatten());
        }
        Ok(watchers)
    }

    async fn list(&self, watcher: &mut Watcher, is_relist: bool) -> Result<(), Failure> {
        while let Some(object) = watcher.next_listed().await? {
            // A CRD or an APIService may have been created during the gap.
            if is_relist {
                self.note_api_change(&object);
            }
            self.tell(Event::Listed(object)).await;
        }
        Ok(())
    }

    /// Opens the watches, and returns the forbidden collections. Fails if all are forbidden.
    async fn open(
        &self,
        watchers: &mut BTreeMap<usize, Watcher>,
    ) -> Result<Vec<&Collection>, Failure> {
        let opening = watchers.values_mut().map(|watcher| watcher.open().map(is_permitted));
        let mut permitted = try_join_all(opening).await?.into_iter();
        watchers.retain(|_, _| permitted.next() == Some(true));
        if watchers.is_empty() {
            return Err(Failure::Forbidden);
        }
        let collections = self.collections.iter().enumerate();
        Ok(collections.filter(|(index, _)| !watchers.contains_key(index)).map(|it| it.1).collect())
    }

    /// Passes on the changes until one watcher fails, and says which.
    async fn follow(&self, watchers: &mut BTreeMap<usize, Watcher>) -> (usize, Failure) {
        let mut changes = select_all(watchers.iter_mut().map(|(index, watcher)| {
            watcher.changes().map(|change| change.map_err(|failure| (*index, failure)))
        }));
        loop {
            let (mut batch, mut next) = (Vec::new(), Some(changes.select_next_some().await));
            while let Some(Ok(event)) = next.take_if(|next| next.is_ok()) {
                batch.push(event);
                if batch.len() < BATCH {
                    next = changes.select_next_some().now_or_never();
                }
            }
            for event in batch {
                if let Event::Written(object) | Event::Deleted(object) = &event {
                    self.note_api_change(object);
                }
                self.tell(event).await;
            }
            if let Some(Err(failed)) = next {
                return failed;
            }
        }
    }

    fn note_api_change(&self, object: &ObjectText) {
        let kind = &self.resource.kind;
        let defines_apis = kind.is_crd() || kind.is("apiregistration.k8s.io", "APIService");
        if defines_apis
            && let Some(name) = object.in_metadata("name")
            // CRDs are named `plural.group`, and APIServices `version.group`.
            && let Some((_, group)) = name.split_once('.')
        {
            self.mark_stale(group);
        }
    }

    fn mark_stale(&self, group: &str) {
        // When the queue is full, the periodic discovery catches up.
        self.stale_groups.try_send(group.into()).ok();
    }

    async fn tell(&self, event: Event) {
        // The receiver goes away only at shutdown.
        self.news.send((self.label)(self.resource.clone(), event)).await.ok();
    }
}

/// Turns a 403 into `false`, so that one forbidden namespace does not stop the others.
fn is_permitted(outcome: Result<(), Failure>) -> Result<bool, Failure> {
    match outcome {
        Err(Failure::Forbidden) => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

/// Waits until one of these collections can be watched.
async fn until_permitted(forbidden: &[&Collection]) {
    if forbidden.is_empty() {
        return pending().await;
    }
    let mut backoff = Backoff::new();
    loop {
        sleep(backoff.after(&Failure::Forbidden)).await;
        for collection in forbidden {
            if collection.probe().await.is_ok() {
                return;
            }
        }
    }
}
