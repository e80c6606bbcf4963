//! Keeps one resource watched, through any failure.

use std::{convert::Infallible, sync::Arc, time::Duration};

use tokio::{
    sync::{Semaphore, mpsc},
    time::{Instant, sleep},
};

use super::{
    backoff::Backoff,
    collection::{Collection, Feed},
    raw::in_metadata,
};
use crate::model::watch::{Event, Failure, News, ObjectText, Resource};

const PAGE_SIZE: u32 = 500;
/// A watch that lasted this long was healthy, and its failure starts the backoff afresh.
const HEALTHY_RUN: Duration = Duration::from_secs(30);
/// Resuming spares a struggling server a list, but the missed writes then arrive all at once.
/// After a longer gap, that could make slow changes look like a loop.
const LONGEST_RESUMED_GAP: Duration = Duration::from_secs(20);

pub(super) struct Watch {
    pub(super) collection: Collection,
    pub(super) resource: Arc<Resource>,
    /// How often the watch is renewed, which shows that connection and permission still hold.
    pub(super) lifetime: Duration,
    /// Says which watch an event is from.
    pub(super) label: fn(Arc<Resource>, Event) -> News,
    pub(super) news: mpsc::Sender<News>,
    /// Takes the names of API groups whose resources may have changed.
    pub(super) stale_groups: mpsc::Sender<String>,
    /// Lets only a few kinds list at a time.
    pub(super) list_slots: Arc<Semaphore>,
}

/// What a watch carries from one attempt to the next.
#[derive(Default)]
struct Progress {
    in_sync_since: Option<Instant>,
    has_synced: bool,
}

impl Watch {
    /// Runs until its task is aborted.
    pub(super) async fn run(self) {
        let mut backoff = Backoff::new();
        let mut progress = Progress::default();
        let mut page_size = PAGE_SIZE;
        let mut feed = self.collection.feed(page_size, self.lifetime);
        loop {
            let Err(failure) = self.follow(&mut feed, &mut progress).await;
            let in_sync_since = progress.in_sync_since.take();
            if failure == Failure::TooLarge && in_sync_since.is_none() && page_size > 1 {
                page_size = page_size.div_ceil(5);
                feed = self.collection.feed(page_size, self.lifetime);
                continue;
            }
            if in_sync_since.is_some_and(|since| since.elapsed() >= HEALTHY_RUN) {
                backoff = Backoff::new();
            }
            if failure == Failure::NotFound {
                self.mark_stale(&self.resource.kind.group);
            }
            let delay = backoff.after(&failure);
            let is_gap_short = feed.gap().is_some_and(|gap| gap + delay <= LONGEST_RESUMED_GAP);
            if !(failure.is_passing() && is_gap_short) {
                feed = self.collection.feed(page_size, self.lifetime);
            }
            self.tell(Event::Failed(failure)).await;
            sleep(delay).await;
        }
    }

    async fn follow(
        &self,
        feed: &mut Feed,
        progress: &mut Progress,
    ) -> Result<Infallible, Failure> {
        let mut list_slot = None;
        loop {
            let event = feed.next().await?;
            match &event {
                Event::Listing => list_slot = self.list_slots.acquire().await.ok(),
                Event::Synced if progress.in_sync_since.is_some() => continue,
                Event::Synced => {
                    drop(list_slot.take());
                    *progress = Progress { in_sync_since: Some(Instant::now()), has_synced: true };
                }
                // It may have been defined during the gap.
                Event::Listed(object) if progress.has_synced => self.note_api_change(object),
                Event::Written(object) | Event::Deleted(object) => self.note_api_change(object),
                _ => {}
            }
            self.tell(event).await;
        }
    }

    fn note_api_change(&self, object: &ObjectText) {
        let kind = &self.resource.kind;
        let defines_apis = kind.is("apiextensions.k8s.io", "CustomResourceDefinition")
            || kind.is("apiregistration.k8s.io", "APIService");
        if defines_apis
            && let Some(name) = in_metadata(&object.0, "name")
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
