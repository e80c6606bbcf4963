//! Which resources are being watched, and when that is worth telling.
//!
//! An outage hits every watch at once, so changes are gathered and told together.

mod feeds;
mod omissions;
mod requests;
mod traffic;
mod unannounced;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

pub(crate) use feeds::{Fed, FeedNotice};
pub(crate) use omissions::{Omission, Omissions, Omitted};
pub(crate) use traffic::TrafficCoverage;
pub(crate) use unannounced::Unannounced;

use crate::model::{
    failure::Failure,
    namespaces::Namespaces,
    object::Kind,
    time::Time,
    traffic::Access,
    watch::{Event, News, Resource},
};

/// How long a change waits for others. A CRD that is deleted fails first and is dropped within it.
const GATHER: Duration = Duration::from_secs(5);
/// How long start-up waits for a kind that neither lists nor fails.
const SLOW_START: Duration = Duration::from_secs(30);
const MAX_MISSED: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Health {
    Starting,
    Up,
    /// It should be watched and cannot be.
    Down(Failure),
    /// The account has never been allowed to watch it, which is no fault.
    NotPermitted,
    /// It is up in the other namespaces. It is a fault if the user named it, or it was up in one of these.
    ForbiddenIn {
        namespaces: Namespaces,
        is_fault: bool,
    },
}

impl Health {
    /// It lacks a permission, so waiting is not going to help.
    pub(crate) fn is_refused(&self) -> bool {
        matches!(
            self,
            Self::NotPermitted | Self::Down(Failure::Forbidden) | Self::ForbiddenIn { .. }
        )
    }

    /// Its writes are being seen, at least in one namespace.
    pub(crate) fn is_up(&self) -> bool {
        matches!(self, Self::Up | Self::ForbiddenIn { .. })
    }
}

pub(crate) struct Watched {
    pub(crate) resource: Arc<Resource>,
    pub(crate) health: Health,
    /// When it was last up, or else announced.
    pub(crate) unseen_since: Time,
    pub(crate) unreadable: u64,
    /// The user named it, or it has been up, if only before a restart.
    expected: bool,
    named: bool,
    /// Before a restart.
    was_watched_in: Vec<Arc<str>>,
    /// The namespaces in which it has never been up. `None` until it has been up in any.
    never_up_in: Option<Vec<String>>,
    was_refused: bool,
    /// What the log last said about it.
    told: Health,
}

/// Something that the log should say.
#[derive(Debug)]
pub(crate) enum Notice {
    /// The user named it.
    NotServed(String),
    NoNamespace(String),
    /// Every kind is forbidden in this namespace, and some are watched in another.
    NothingIn(String),
    NoLongerServed(Arc<Resource>),
    GroupDown(String, Failure),
    /// One attempt, of which an outage has many.
    WatchFailed(Arc<Resource>, Failure),
    Became(Health, Vec<Arc<Resource>>),
    /// With the number of API servers.
    Traffic(Access, usize),
    /// It may not be watched, and gets so many writes a second.
    Busy(Arc<Resource>, f64),
}

/// The login may watch none of these resources, which are all there are.
#[derive(Debug)]
pub(crate) struct AllForbidden(pub(crate) Vec<Arc<Resource>>);

#[derive(Default)]
pub(crate) struct Coverage {
    watched: BTreeMap<Arc<Kind>, Watched>,
    /// The kinds that came and went, and were forbidden all the while.
    missed: Vec<Watched>,
    /// Names that the user gave and the cluster does not serve.
    pub(crate) missing: Vec<String>,
    pub(crate) missing_since: Time,
    /// Those of them that it has not served since the start.
    pub(crate) never_served: Vec<String>,
    pub(crate) namespaces: Namespaces,
    /// The named namespaces that have never been found, each with the latest answer.
    pub(crate) unfound: BTreeMap<String, Failure>,
    /// The API groups that have not answered since the start, so that their kinds are unknown.
    pub(crate) silent_groups: BTreeSet<String>,
    /// Those that are turned on.
    pub(crate) feeds: Vec<Fed>,
    /// `None` until the first scrape, or if that is turned off.
    pub(crate) traffic: Option<TrafficCoverage>,
    served: Vec<Arc<Resource>>,
    pub(crate) omissions: Omissions,
    /// Of all kinds, including those that are no longer watched.
    pub(crate) unreadable_in_all: u64,
    /// The resources without a watch for which a write was refused, each with its plural.
    only_refused: Vec<(Arc<Kind>, String)>,
    /// `None` if nothing is wanted that is not watched.
    excluded: Option<Vec<Arc<Resource>>>,
    pub(crate) discovered_at: Option<Time>,
    started: bool,
    changed_at: Option<Time>,
}

impl Coverage {
    pub(crate) fn new(namespaces: Namespaces) -> Self {
        let unasked = namespaces.named().iter().map(|name| (name.clone(), Failure::NotFound));
        Self { unfound: unasked.collect(), namespaces, ..Self::default() }
    }

    pub(crate) fn watched(&self) -> impl Iterator<Item = &Watched> {
        self.watched.values()
    }

    /// Those whose writes have been seen, though they may not be now.
    pub(crate) fn resources_seen(&self) -> usize {
        self.watched().filter(|watched| watched.never_up_in.is_some()).count()
    }

    fn resources_up(&self) -> usize {
        self.watched().filter(|watched| watched.health.is_up()).count()
    }

    /// Start-up is over and something is being watched.
    pub(crate) fn is_ready(&self) -> bool {
        self.started && self.resources_up() > 0
    }

    /// Start-up is over, and no kind is still being listed for the first time.
    pub(crate) fn is_settled(&self) -> bool {
        self.started && self.has_tried_all()
    }

    fn has_tried_all(&self) -> bool {
        self.watched().all(|watched| watched.health != Health::Starting)
    }

    /// The resources that ought to be seen now and are not. Those that the user named or that have
    /// been up ought to be, and with `wants_custom_kinds` those of every CRD.
    pub(crate) fn shortfall(&self, wants_custom_kinds: bool) -> impl Iterator<Item = &Watched> {
        self.watched().chain(&self.missed).filter(move |watched| {
            let is_wanted = wants_custom_kinds && watched.resource.kind.is_custom();
            match watched.health {
                // A CRD that is being removed fails before it is dropped.
                Health::Up | Health::Down(Failure::NotFound) => false,
                Health::ForbiddenIn { is_fault, .. } => is_fault || is_wanted,
                _ => watched.expected || is_wanted,
            }
        })
    }

    /// The named namespaces in which every kind is forbidden that is watched in the others.
    pub(crate) fn forbidden_namespaces(&self) -> impl Iterator<Item = &String> {
        self.namespaces.named().iter().filter(|name| {
            let mut up = self.watched().filter(|it| it.health.is_up() && it.resource.namespaced).peekable();
            up.peek().is_some()
                && up.all(|it| matches!(&it.health, Health::ForbiddenIn { namespaces, .. } if namespaces.covers(name)))
        })
    }

    /// Every watch has failed.
    pub(crate) fn is_blind(&self) -> bool {
        let has_failed = |health: &Health| matches!(health, Health::Down(_) | Health::NotPermitted);
        (self.watched().next().is_some() || !self.missing.is_empty())
            && self.watched().all(|watched| has_failed(&watched.health))
    }

    /// Returns what is to be told at once.
    pub(crate) fn hear(&mut self, news: &News, now: Time) -> Vec<Notice> {
        match news {
            News::Discovered => self.discovered_at = Some(now),
            News::Missing(names) => {
                let before = std::mem::replace(&mut self.missing, names.clone());
                if before.is_empty() {
                    self.missing_since = now;
                }
                if self.discovered_at.is_none() {
                    self.never_served.clone_from(names);
                }
                self.never_served.retain(|name| names.contains(name));
                let new = names.iter().filter(|name| !before.contains(name));
                return new.cloned().map(Notice::NotServed).collect();
            }
            News::Excluded(resources) => self.excluded = Some(resources.clone()),
            News::Presence(name, Ok(())) => drop(self.unfound.remove(name)),
            News::Presence(name, Err(failure)) => {
                self.unfound.entry(name.clone()).and_modify(|last| *last = failure.clone());
                let is_absent = *failure == Failure::NotFound && self.unfound.contains_key(name);
                return Vec::from_iter(is_absent.then(|| Notice::NoNamespace(name.clone())));
            }
            News::Traffic(scraped) => return self.hear_of_traffic(scraped, now),
            News::Catalog(served) => {
                self.silent_groups
                    .retain(|group| served.iter().all(|it| *it.kind.group != **group));
                self.served.clone_from(served);
            }
            News::GroupDown(group, failure) => {
                if self.watched().all(|watched| *watched.resource.kind.group != **group) {
                    self.silent_groups.insert(group.clone());
                }
                return vec![Notice::GroupDown(group.clone(), failure.clone())];
            }
            News::Of(resource, event) => return Vec::from_iter(self.hear_of(resource, event, now)),
            News::Server(_)
            | News::OfHpaEvents(..)
            | News::OfEvents(..)
            | News::Polled(..)
            | News::OfNamespaces(..)
            | News::LookedUp(..)
            | News::Fetched(..)
            | News::Identified(_) => {}
        }
        Vec::new()
    }

    fn hear_of(&mut self, resource: &Arc<Resource>, event: &Event, now: Time) -> Option<Notice> {
        let kind = &resource.kind;
        match event {
            Event::Announced { named, was_watched_in } => {
                let (health, told) = (Health::Starting, Health::Starting);
                let new = Watched {
                    resource: resource.clone(),
                    health,
                    unseen_since: now,
                    unreadable: 0,
                    expected: *named || !was_watched_in.is_empty(),
                    was_watched_in: was_watched_in.clone(),
                    named: *named,
                    never_up_in: None,
                    was_refused: false,
                    told,
                };
                self.watched.entry(kind.clone()).or_insert(new);
                None
            }
            Event::Synced { forbidden_in } => {
                self.watched.get_mut(kind)?.synced(forbidden_in, now);
                self.changed_at.get_or_insert(now);
                None
            }
            Event::Failed(failure) => {
                let watched = self.watched.get_mut(kind)?;
                watched.was_refused |= *failure == Failure::Forbidden;
                if watched.health.is_up() {
                    watched.unseen_since = now;
                }
                watched.health = match failure {
                    Failure::Forbidden if !watched.expected => Health::NotPermitted,
                    // An outage says nothing new about a kind that is off limits.
                    _ if watched.health == Health::NotPermitted => Health::NotPermitted,
                    failure => Health::Down(failure.clone()),
                };
                self.changed_at.get_or_insert(now);
                Some(Notice::WatchFailed(resource.clone(), failure.clone()))
            }
            Event::Dropped => {
                let watched = self.watched.remove(kind)?;
                let notice = watched.expected.then(|| Notice::NoLongerServed(resource.clone()));
                if watched.never_up_in.is_none()
                    && watched.was_refused
                    && self.missed.len() < MAX_MISSED
                {
                    self.missed
                        .push(Watched { health: Health::Down(Failure::Forbidden), ..watched });
                }
                notice
            }
            Event::Listing | Event::Listed(_) | Event::Written(_) | Event::Deleted(_) => None,
        }
    }

    pub(crate) fn unreadable(&mut self, kind: &Kind) {
        self.unreadable_in_all += 1;
        if let Some(watched) = self.watched.get_mut(kind) {
            watched.unreadable += 1;
        }
    }

    /// What has changed since it was last told.
    pub(crate) fn due(&mut self, now: Time) -> Result<Vec<Notice>, AllForbidden> {
        let due = if self.started {
            self.changed_at.is_some_and(|at| now.since(at) >= GATHER)
        } else {
            self.discovered_at.is_some_and(|at| self.has_tried_all() || now.since(at) >= SLOW_START)
        };
        if !due {
            return Ok(Vec::new());
        }
        if !self.started
            && self.missing.is_empty()
            && self.watched().all(|w| w.health == Health::NotPermitted)
        {
            return Err(AllForbidden(
                self.watched().map(|watched| watched.resource.clone()).collect(),
            ));
        }
        let mut changed: Vec<(Health, Vec<_>)> = Vec::new();
        for Watched { health, resource, .. } in self.watched().filter(|watched| watched.is_news()) {
            match changed.iter_mut().find(|(known, _)| known == health) {
                Some((_, resources)) => resources.push(resource.clone()),
                None => changed.push((health.clone(), vec![resource.clone()])),
            }
        }
        self.watched.values_mut().for_each(|watched| watched.told = watched.health.clone());
        (self.started, self.changed_at) = (true, None);
        let closed = self.forbidden_namespaces().filter(|_| !changed.is_empty());
        let closed = Vec::from_iter(closed.cloned().map(Notice::NothingIn));
        let changed =
            changed.into_iter().map(|(health, resources)| Notice::Became(health, resources));
        Ok(changed.chain(closed).collect())
    }
}

impl Watched {
    fn synced(&mut self, forbidden_in: &[String], now: Time) {
        if self.health == Health::Up {
            self.unseen_since = now;
        }
        let never_up_in = self.never_up_in.get_or_insert_with(|| forbidden_in.into());
        never_up_in.retain(|name| {
            forbidden_in.contains(name) && self.was_watched_in.iter().all(|it| **it != **name)
        });
        let is_fault = self.named || never_up_in.len() < forbidden_in.len();
        self.expected = true;
        self.health = match forbidden_in {
            [] => Health::Up,
            names => Health::ForbiddenIn { namespaces: Namespaces::of(names), is_fault },
        };
    }

    fn is_news(&self) -> bool {
        match (&self.told, &self.health) {
            // One outage fails in many ways. Only a refusal asks for something else to be done.
            (Health::Down(told), Health::Down(failure)) => {
                told != failure && matches!(failure, Failure::Forbidden | Failure::Unauthorized)
            }
            (told, health) => told != health,
        }
    }
}
