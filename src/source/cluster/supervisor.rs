//! Starts and stops watches as resources come and go.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::Arc,
    time::Duration,
};

use futures::future::join_all;
use tokio::{
    sync::{Semaphore, mpsc},
    task::JoinHandle,
    time::{Instant, sleep, timeout},
};
use xxhash_rust::xxh3::xxh3_64;

use super::{
    Cluster, ConnectError, Selection,
    collection::Collection,
    connect,
    discovery::Catalog,
    selection::{Choice, UnknownResource},
    survey::ABOUT_HPAS,
    watch::Watch,
};
use crate::model::{
    object::Kind,
    watch::{Event, Failure, News, Resource, Server},
};

const PARALLEL_LISTS: usize = 4;
/// One request shows whether groups or versions have come or gone.
const POLL: Duration = Duration::from_secs(15);
/// Without permission to watch CRDs, only asking every group shows a new kind in a known one.
const FULL_DISCOVERY: Duration = Duration::from_mins(5);
/// Discovery lags a little behind a CRD, and CRDs come in batches.
const SETTLE: Duration = Duration::from_secs(2);
const CONFIRMATION_TIMEOUT: Duration = Duration::from_secs(10);
/// Watches are renewed at different times within this range, so that they drift apart.
const LIFETIME_SECONDS: Range<u64> = 45..56;
/// Events have no watch cache, so renewing their watch is work for etcd.
const EVENTS_LIFETIME: Duration = Duration::from_secs(290);

#[derive(Debug, thiserror::Error)]
pub(crate) enum StartError {
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error(transparent)]
    Resource(#[from] UnknownResource),
    #[error("--resources and --exclude-resources leave nothing to watch")]
    NothingSelected,
}

pub(crate) struct Supervisor {
    cluster: Cluster,
    selection: Selection,
    catalog: Catalog,
    groups_down: Vec<(String, Failure)>,
    missing: Vec<String>,
    watches: BTreeMap<Arc<Kind>, (Arc<Resource>, JoinHandle<()>)>,
    follows_hpa_events: bool,
    list_slots: Arc<Semaphore>,
}

impl Supervisor {
    pub(crate) async fn discover(
        cluster: Cluster,
        selection: Selection,
    ) -> Result<Self, StartError> {
        let mut catalog = Catalog::default();
        let groups_down = catalog.refresh(&cluster.client, |_| true).await;
        let groups_down =
            groups_down.map_err(|failure| connect::explain(&cluster.address, failure))?;
        let served = catalog.resources();
        selection.check(&served)?;
        if selection.choose(&served).is_empty() && selection.missing(&served).is_empty() {
            return Err(StartError::NothingSelected);
        }
        Ok(Self {
            cluster,
            selection,
            catalog,
            groups_down,
            missing: Vec::new(),
            watches: BTreeMap::new(),
            follows_hpa_events: false,
            list_slots: Arc::new(Semaphore::new(PARALLEL_LISTS)),
        })
    }

    /// Runs until the receiver of `news` is gone.
    pub(crate) async fn run(
        mut self,
        news: mpsc::Sender<News>,
    ) -> Result<(), mpsc::error::SendError<News>> {
        let (mark_stale, mut stale_groups) = mpsc::channel(1024);
        self.align(&news, &mark_stale).await?;
        news.send(News::Discovered).await?;
        let mut asked_all_at = Instant::now();
        let mut stale = BTreeSet::new();
        loop {
            if let Ok(first) = timeout(POLL, stale_groups.recv()).await {
                sleep(SETTLE).await;
                stale.extend(
                    first.into_iter().chain(std::iter::from_fn(|| stale_groups.try_recv().ok())),
                );
            }
            let ask_all = asked_all_at.elapsed() >= FULL_DISCOVERY;
            match self
                .catalog
                .refresh(&self.cluster.client, |group| ask_all || stale.contains(group))
                .await
            {
                Ok(groups_down) => self.groups_down = groups_down,
                // The watches report an outage; here it only delays discovery.
                Err(failure) => {
                    tracing::debug!("discovery failed: {failure}");
                    continue;
                }
            }
            stale.clear();
            if ask_all {
                asked_all_at = Instant::now();
            }
            self.align(&news, &mark_stale).await?;
        }
    }

    /// Makes the running watches match the catalog.
    async fn align(
        &mut self,
        news: &mpsc::Sender<News>,
        mark_stale: &mpsc::Sender<String>,
    ) -> Result<(), mpsc::error::SendError<News>> {
        let server = Server {
            minor_version: self.cluster.minor_version(),
            stores_hpas_as_v1: self.catalog.stores_hpas_as_v1(),
        };
        news.send(News::Server(server)).await?;
        for (group, failure) in std::mem::take(&mut self.groups_down) {
            news.send(News::GroupDown(group, failure)).await?;
        }

        let mut served = self.catalog.resources();
        served.extend(self.wrongly_left_out(&served).await);
        let chosen = self.selection.choose(&served);
        let is_chosen = |resource: &Resource| {
            chosen.iter().any(|c| {
                c.resource.kind == resource.kind && c.resource.api_version == resource.api_version
            })
        };
        let outdated: Vec<_> =
            self.watches.extract_if(.., |_, (resource, _)| !is_chosen(resource)).collect();
        for (kind, (resource, task)) in outdated {
            task.abort();
            // A kind that moves to another API version keeps its findings.
            if !chosen.iter().any(|choice| choice.resource.kind == kind) {
                news.send(News::Of(resource, Event::Dropped)).await?;
            }
        }

        let missing = self.selection.missing(&served);
        if missing != self.missing {
            self.missing.clone_from(&missing);
            news.send(News::Missing(missing)).await?;
        }
        if let Some(excluded) = self.selection.excluded(&served) {
            news.send(News::Excluded(excluded)).await?;
        }
        for Choice { resource, named } in chosen {
            if !self.watches.contains_key(&resource.kind) {
                news.send(News::Of(resource.clone(), Event::Announced { expected: named })).await?;
                let task = tokio::spawn(self.watch(&resource, news, mark_stale).run());
                self.watches.insert(resource.kind.clone(), (resource, task));
            }
        }
        if !self.follows_hpa_events
            && self.watches.keys().any(|kind| kind.is_hpa())
            && let Some(events) = served.iter().find(|resource| resource.kind.is("", "Event"))
        {
            let watch = Watch {
                collection: self.collection(events).with_fields(ABOUT_HPAS),
                lifetime: EVENTS_LIFETIME,
                label: News::OfHpaEvents,
                ..self.watch(events, news, mark_stale)
            };
            tokio::spawn(watch.run());
            self.follows_hpa_events = true;
        }
        Ok(())
    }

    /// The watched resources that discovery no longer shows, although they may still exist.
    ///
    /// A server that is starting leaves out custom resources, and dropping a kind closes its
    /// findings. So the resource itself has to confirm that it is gone, or off limits.
    async fn wrongly_left_out(&self, served: &[Arc<Resource>]) -> Vec<Arc<Resource>> {
        let watched = self.watches.values().map(|(resource, _)| resource);
        let left_out = watched.filter(|resource| served.iter().all(|s| s.kind != resource.kind));
        let checks = left_out.map(|resource| async move {
            let collection = self.collection(resource);
            let answer = timeout(CONFIRMATION_TIMEOUT, collection.probe()).await;
            let is_gone = matches!(answer, Ok(Err(Failure::NotFound | Failure::Forbidden)));
            (!is_gone).then(|| resource.clone())
        });
        join_all(checks).await.into_iter().flatten().collect()
    }

    fn collection(&self, resource: &Resource) -> Collection {
        Collection::new(self.cluster.client.clone(), resource, self.selection.namespace.as_deref())
    }

    fn watch(
        &self,
        resource: &Arc<Resource>,
        news: &mpsc::Sender<News>,
        mark_stale: &mpsc::Sender<String>,
    ) -> Watch {
        let Range { start, end } = LIFETIME_SECONDS;
        let seconds = start + xxh3_64(resource.name().as_bytes()) % (end - start);
        Watch {
            collection: self.collection(resource),
            resource: resource.clone(),
            lifetime: Duration::from_secs(seconds),
            label: News::Of,
            news: news.clone(),
            stale_groups: mark_stale.clone(),
            list_slots: self.list_slots.clone(),
        }
    }
}
