//! Starts and stops watches as resources come and go.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::Arc,
    time::Duration,
};

use futures::{StreamExt, stream};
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
    namespaces::NamedNamespace,
    object_reader::ABOUT_HPAS,
    selection::{Choice, UnknownResource},
    watch::Watch,
};
use crate::model::{
    failure::Failure,
    object::Kind,
    watch::{Event, News, Resource, Server},
};

const PARALLEL_LISTS: usize = 4;
const PARALLEL_CONFIRMATIONS: usize = 32;
const CONFIRMATION_TIMEOUT: Duration = Duration::from_secs(10);
/// Watches are renewed at different times within this range, so that they drift apart.
const LIFETIME_SECONDS: Range<u64> = 45..56;
/// Events have no watch cache, so renewing their watch is work for etcd.
const EVENTS_LIFETIME: Duration = Duration::from_secs(290);

/// How often the cluster is asked what it serves.
#[derive(Clone, Copy)]
pub(crate) struct DiscoveryIntervals {
    /// The interval of the one request that shows whether groups or versions have changed.
    poll: Duration,
    /// The interval for querying every group. Without a CRD watch, only that shows a group's new kinds.
    full_discovery: Duration,
    /// The wait after a CRD changes: discovery lags a little, and CRDs come in batches.
    settle: Duration,
}

impl DiscoveryIntervals {
    pub(crate) const NORMAL: Self = Self {
        poll: Duration::from_secs(15),
        full_discovery: Duration::from_mins(5),
        settle: Duration::from_secs(2),
    };
    /// Discovery is fast while `scan` runs a command, which may install the kind that it tests.
    pub(crate) const FAST: Self = Self {
        poll: Duration::from_secs(1),
        full_discovery: Duration::from_secs(10),
        settle: Duration::from_millis(500),
    };
}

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
    served: Vec<Arc<Resource>>,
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
            served: Vec::new(),
            watches: BTreeMap::new(),
            follows_hpa_events: false,
            list_slots: Arc::new(Semaphore::new(PARALLEL_LISTS)),
        })
    }

    /// Runs until the receiver of `news` is gone.
    pub(crate) async fn run(
        mut self,
        intervals: DiscoveryIntervals,
        news: mpsc::Sender<News>,
    ) -> Result<(), mpsc::error::SendError<News>> {
        let (mark_stale, mut stale_groups) = mpsc::channel(1024);
        self.sync_watches(&news, &mark_stale).await?;
        self.follow_namespaces(intervals, &news, &mark_stale).await;
        self.follow_events(&news, &mark_stale);
        news.send(News::Discovered).await?;
        let mut asked_all_at = Instant::now();
        let mut stale = BTreeSet::new();
        loop {
            if let Ok(first) = timeout(intervals.poll, stale_groups.recv()).await {
                sleep(intervals.settle).await;
                stale.extend(
                    first.into_iter().chain(std::iter::from_fn(|| stale_groups.try_recv().ok())),
                );
            }
            let awaited = self.missing.iter().filter_map(|name| name.split_once('.'));
            stale.extend(awaited.map(|(_, group)| group.to_owned()));
            let ask_all = asked_all_at.elapsed() >= intervals.full_discovery;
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
            self.sync_watches(&news, &mark_stale).await?;
        }
    }

    /// Makes the running watches match the catalog.
    async fn sync_watches(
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
        if served != self.served {
            self.served.clone_from(&served);
            news.send(News::Catalog(served.clone())).await?;
        }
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
                news.send(News::Of(
                    resource.clone(),
                    Event::Announced { named, was_watched_in: Vec::new() },
                ))
                .await?;
                let task = tokio::spawn(self.watch(&resource, news, mark_stale).run());
                self.watches.insert(resource.kind.clone(), (resource, task));
            }
        }
        if !self.follows_hpa_events
            && self.watches.keys().any(|kind| kind.is_hpa())
            && let Some(events) = served.iter().find(|resource| resource.kind.is("", "Event"))
        {
            let about_hpas =
                self.collections(events).into_iter().map(|it| it.with_fields(ABOUT_HPAS));
            let watch = Watch {
                collections: about_hpas.collect(),
                lifetime: EVENTS_LIFETIME,
                label: News::OfHpaEvents,
                ..self.watch(events, news, mark_stale)
            };
            tokio::spawn(watch.run());
            self.follows_hpa_events = true;
        }
        Ok(())
    }

    /// Follows new Events for floods, unless they are watched like any other kind, or not wanted.
    fn follow_events(&self, news: &mpsc::Sender<News>, mark_stale: &mpsc::Sender<String>) {
        let Some(events) = self.served.iter().find(|it| it.kind.is("", "Event")) else { return };
        let is_wanted =
            self.selection.excluded(&self.served).is_some_and(|it| !it.contains(events));
        if is_wanted && !self.watches.keys().any(|kind| kind.is_event()) {
            let watch = Watch {
                collections: self
                    .collections(events)
                    .into_iter()
                    .map(Collection::only_changes)
                    .collect(),
                lifetime: EVENTS_LIFETIME,
                label: News::OfEvents,
                ..self.watch(events, news, mark_stale)
            };
            tokio::spawn(watch.run());
        }
    }

    /// Follows Namespaces for their annotations, which apply even if they are not watched for loops.
    async fn follow_namespaces(
        &self,
        intervals: DiscoveryIntervals,
        news: &mpsc::Sender<News>,
        mark_stale: &mpsc::Sender<String>,
    ) {
        let served = self.catalog.resources();
        let Some(resource) = served.iter().find(|it| it.kind.is_namespace()) else { return };
        let namespaces = self.selection.namespaces();
        if namespaces.is_all() && !self.watches.contains_key(&resource.kind) {
            let watch = self.watch(resource, news, mark_stale);
            tokio::spawn(Watch { label: News::OfNamespaces, ..watch }.run());
        }
        for name in namespaces.named() {
            let (client, resource) = (self.cluster.client.clone(), resource.clone());
            let mut namespace = NamedNamespace::new(client, resource, name.clone(), news.clone());
            namespace.read().await;
            tokio::spawn(namespace.follow(intervals.poll));
        }
    }

    /// The watched resources that discovery no longer shows, although they may still exist.
    ///
    /// A starting server leaves out custom resources, and dropping a kind closes its findings. So a
    /// request for the resource itself must confirm that it is gone or forbidden.
    async fn wrongly_left_out(&self, served: &[Arc<Resource>]) -> Vec<Arc<Resource>> {
        let watched = self.watches.values().map(|(resource, _)| resource);
        let left_out = watched.filter(|resource| served.iter().all(|s| s.kind != resource.kind));
        let checks = left_out.map(|resource| async move {
            for collection in self.collections(resource) {
                let answer = timeout(CONFIRMATION_TIMEOUT, collection.probe()).await;
                if !matches!(answer, Ok(Err(Failure::NotFound | Failure::Forbidden))) {
                    return Some(resource.clone());
                }
            }
            None
        });
        let checks = stream::iter(Vec::from_iter(checks)).buffered(PARALLEL_CONFIRMATIONS);
        checks.collect::<Vec<_>>().await.into_iter().flatten().collect()
    }

    fn collections(&self, resource: &Resource) -> Vec<Collection> {
        Collection::all_of(&self.cluster.client, resource, &self.selection.namespaces())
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
            collections: self.collections(resource),
            resource: resource.clone(),
            lifetime: Duration::from_secs(seconds),
            label: News::Of,
            news: news.clone(),
            stale_groups: mark_stale.clone(),
            list_slots: self.list_slots.clone(),
        }
    }
}
