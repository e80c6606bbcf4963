//! Keeps one resource watched, through any failure.

use std::{convert::Infallible, sync::Arc, time::Duration};

use futures::future::try_join_all;
use tokio::{
    sync::{Semaphore, mpsc},
    time::{Instant, sleep},
};

use super::{
    backoff::Backoff,
    changes::{Change, Changes},
    collection::Collection,
};
use crate::model::{
    object::ObjectText,
    watch::{Event, Failure, News, Resource},
};

const PAGE_SIZE: u32 = 500;
const PARALLEL_NAMESPACES: usize = 8;
/// What the engine is handed at once, so that it does not wake for each.
const HANDFUL: usize = 32;
/// A watch that ends sooner has failed. Reopening it at once could flood the server.
const SHORTEST_RUN: Duration = Duration::from_secs(1);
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
    /// Says which watch an event is from.
    pub(super) label: fn(Arc<Resource>, Event) -> News,
    pub(super) news: mpsc::Sender<News>,
    /// Takes the names of API groups whose resources may have changed.
    pub(super) stale_groups: mpsc::Sender<String>,
    /// Lets only a few kinds list at a time.
    pub(super) list_slots: Arc<Semaphore>,
}

/// What a watch carries from one attempt to the next.
struct Progress {
    page_size: u32,
    /// One for each collection, and none before a complete list.
    places: Vec<Place>,
    in_sync_since: Option<Instant>,
    has_synced: bool,
}

/// How far the changes of one collection have been told.
struct Place {
    version: Option<String>,
    unwatched_since: Option<Instant>,
}

impl Watch {
    /// Runs until its task is aborted.
    pub(super) async fn run(self) {
        let mut backoff = Backoff::new();
        let mut progress = Progress {
            page_size: PAGE_SIZE,
            places: Vec::new(),
            in_sync_since: None,
            has_synced: false,
        };
        loop {
            let Err(failure) = self.attempt(&mut progress).await;
            if failure == Failure::TooLarge && progress.places.is_empty() && progress.page_size > 1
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
            let gap =
                |place: &mut Place| place.unwatched_since.get_or_insert(Instant::now()).elapsed();
            let gap = progress.places.iter_mut().map(gap).max().unwrap_or_default();
            if !failure.is_passing() || gap + delay > LONGEST_RESUMED_GAP {
                progress.places.clear();
            }
            self.tell(Event::Failed(failure)).await;
            sleep(delay).await;
        }
    }

    async fn attempt(&self, progress: &mut Progress) -> Result<Infallible, Failure> {
        let mut list_slot = None;
        if progress.places.is_empty() {
            list_slot = self.list_slots.acquire().await.ok();
            self.tell(Event::Listing).await;
            let mut places = Vec::new();
            for some in self.collections.chunks(PARALLEL_NAMESPACES) {
                places.extend(try_join_all(some.iter().map(|it| self.list(it, progress))).await?);
            }
            progress.places = places;
        }
        // A list may be allowed and the watch refused.
        let strands = self.collections.iter().zip(&progress.places);
        let opened = try_join_all(strands.map(|(it, place)| self.open(it, place))).await?;
        drop(list_slot);
        (progress.in_sync_since, progress.has_synced) = (Some(Instant::now()), true);
        self.tell(Event::Synced).await;
        let strands = self.collections.iter().zip(&mut progress.places).zip(opened);
        let follow = |((collection, place), changes)| self.follow(collection, place, changes);
        try_join_all(strands.map(follow)).await?.pop().ok_or(Failure::NotFound)
    }

    async fn list(&self, collection: &Collection, progress: &Progress) -> Result<Place, Failure> {
        let mut token = None;
        loop {
            let page = collection.page(progress.page_size, token.clone()).await?;
            let (metadata, objects) = page.read()?;
            for object in objects {
                // It may have been defined during the gap.
                if progress.has_synced {
                    self.note_api_change(&object);
                }
                self.tell(Event::Listed(object)).await;
            }
            match metadata.continue_.filter(|next| !next.is_empty()) {
                None => {
                    let version = metadata.resource_version.filter(|version| !version.is_empty());
                    return Ok(Place { version, unwatched_since: Some(Instant::now()) });
                }
                // A server that hands out the same token again would be listed for ever.
                next if next == token => return Err(Failure::Garbled),
                next => token = next,
            }
        }
    }

    async fn open(&self, collection: &Collection, place: &Place) -> Result<Changes, Failure> {
        collection.watch(place.version.as_ref().ok_or(Failure::Garbled)?, self.lifetime).await
    }

    /// It is dropped when another namespace's fails, so `place` moves only with what has been told.
    async fn follow(
        &self,
        collection: &Collection,
        place: &mut Place,
        mut changes: Changes,
    ) -> Result<Infallible, Failure> {
        loop {
            let opened_at = Instant::now();
            place.unwatched_since = None;
            while let Some(mut batch) = changes.next().await? {
                while !batch.is_empty() {
                    let handful = batch.len().min(HANDFUL);
                    // The receiver goes away only at shutdown.
                    let room = self.news.reserve_many(handful).await.into_iter().flatten();
                    place.version = batch[handful - 1].version();
                    for (event, seat) in
                        batch.drain(..handful).filter_map(Change::into_event).zip(room)
                    {
                        if let Event::Written(object) | Event::Deleted(object) = &event {
                            self.note_api_change(object);
                        }
                        seat.send((self.label)(self.resource.clone(), event));
                    }
                }
            }
            place.unwatched_since = Some(Instant::now());
            if opened_at.elapsed() < SHORTEST_RUN {
                return Err(Failure::Connection("the watch ends as soon as it starts".into()));
            }
            // A server has only so many streams for one connection.
            drop(changes);
            changes = self.open(collection, place).await?;
        }
    }

    fn note_api_change(&self, object: &ObjectText) {
        let kind = &self.resource.kind;
        let defines_apis = kind.is("apiextensions.k8s.io", "CustomResourceDefinition")
            || kind.is("apiregistration.k8s.io", "APIService");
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
