//! What the API server says about its own requests: its counters say what is asked for and how it
//! ends, and samples of the requests in flight say who asks.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    failure::Failure,
    namespaces::Namespaces,
    object::Kind,
    route::{Address, GroupResource, Route},
    time::Time,
};

pub(crate) const METRICS_PATH: &str = "/metrics";
pub(crate) const DUMP_PATH: &str = "/debug/api_priority_and_fairness/dump_requests";

/// Requests a second, by how they end.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Rates {
    pub(crate) accepted: f64,
    pub(crate) dry_runs: f64,
    /// By status code.
    pub(crate) refused: BTreeMap<u16, f64>,
    /// Of the answers, as they are sent, which may be compressed.
    pub(crate) bytes: f64,
    /// The objects in the answers to lists, if the server counts them.
    pub(crate) listed: Option<f64>,
    /// These three are about the whole resource, whatever the verb. The updates that etcd got are
    /// unknown if the server does not count them.
    pub(crate) etcd_updates: Option<f64>,
    /// The accepted updates and patches beyond those.
    pub(crate) unstored: f64,
    /// The writes that may have changed something.
    pub(crate) changes: f64,
}

impl Rates {
    pub(crate) fn total(&self) -> f64 {
        self.accepted + self.dry_runs + self.all_refused()
    }

    pub(crate) fn all_refused(&self) -> f64 {
        self.refused.values().fold(0.0, |sum, rate| sum + rate)
    }

    /// Adds a share of the other's.
    pub(crate) fn add(&mut self, other: &Self, share: f64) {
        self.accepted += share * other.accepted;
        self.dry_runs += share * other.dry_runs;
        self.bytes += share * other.bytes;
        self.unstored += share * other.unstored;
        self.changes += share * other.changes;
        if let Some(updates) = other.etcd_updates {
            *self.etcd_updates.get_or_insert_default() += share * updates;
        }
        if let Some(listed) = other.listed {
            *self.listed.get_or_insert_default() += share * listed;
        }
        for (code, rate) in &other.refused {
            *self.refused.entry(*code).or_default() += share * rate;
        }
    }
}

/// What the server counts a request under.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Counter {
    Route(Route),
    /// RBAC refuses a request before its route is counted.
    Forbidden,
    /// Discovery, aggregated APIs, and resources that do not exist.
    Other,
}

/// The time between two scrapes, summed over all API servers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Period {
    pub(crate) length: Duration,
    /// Only those that have moved.
    pub(crate) rates: BTreeMap<Counter, Rates>,
    /// How many objects each resource has.
    pub(crate) objects: BTreeMap<GroupResource, f64>,
    pub(crate) sample: Option<Sample>,
}

/// The requests that were in flight at random moments of a period.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sample {
    /// How often each server was asked.
    pub(crate) dumps: f64,
    pub(crate) sightings: Vec<Sighting>,
    /// The account under which loopwatch itself runs.
    pub(crate) own_account: Arc<str>,
}

/// One account's requests to one address.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Sighting {
    pub(crate) account: Arc<str>,
    pub(crate) route: Route,
    pub(crate) address: Address,
    pub(crate) requests: u32,
    /// A slow request is in several dumps.
    pub(crate) rows: u32,
    /// The sum of the logarithms of the rows' ages, in seconds.
    pub(crate) log_ages: f64,
}

/// Whether the two paths answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Access {
    pub(crate) counters: Result<(), Failure>,
    pub(crate) samples: Result<(), NoSamples>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum NoSamples {
    #[error(transparent)]
    Failed(#[from] Failure),
    #[error("before Kubernetes 1.28 it lists only the requests that wait in a queue")]
    OnlyQueued,
}

impl Access {
    /// The paths that a role would have to add.
    pub(crate) fn forbidden(&self) -> Vec<&'static str> {
        let paths = [
            (METRICS_PATH, self.counters == Err(Failure::Forbidden)),
            (DUMP_PATH, self.samples == Err(Failure::Forbidden.into())),
        ];
        paths.into_iter().filter(|(_, is_forbidden)| *is_forbidden).map(|(path, _)| path).collect()
    }
}

/// What the source has to tell after each scrape.
#[derive(Debug)]
pub(crate) struct Scraped {
    pub(crate) access: Access,
    /// How many API servers have answered.
    pub(crate) servers: usize,
    /// `None` until a server has answered twice.
    pub(crate) period: Option<Period>,
    /// The rows of the dumps that could not be read, or did not fit.
    pub(crate) dropped_rows: u64,
}

/// One client's requests of one verb to one resource, as `top` shows them.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ClientRate {
    /// `None` for the requests that no sample attributes.
    pub(crate) account: Option<Arc<str>>,
    pub(crate) route: Route,
    /// Unknown where no counter has them.
    pub(crate) per_second: Option<f64>,
    pub(crate) bytes_per_second: Option<f64>,
    /// The share that is refused, is not stored, or reads what has not changed.
    pub(crate) wasted: Option<f64>,
    pub(crate) busiest: Option<Address>,
    /// The requests that the samples caught, or `None` if all were counted.
    pub(crate) sightings: Option<u32>,
}

impl ClientRate {
    /// Slow requests without an account are mostly watches that are renewed.
    pub(crate) fn is_notable(&self) -> bool {
        self.account.is_some() || self.per_second >= Some(0.2)
    }

    /// Puts the busiest first.
    pub(crate) fn ranked(clients: impl Iterator<Item = Self>) -> Vec<Self> {
        let mut clients = Vec::from_iter(clients);
        // Floats that are not negative sort as their bits do.
        let load = |it: &Self| Reverse((it.per_second.map(f64::to_bits), it.sightings));
        clients
            .sort_by(|a, b| (load(a), &a.account, &a.route).cmp(&(load(b), &b.account, &b.route)));
        clients
    }
}

/// A request in an audit log that is not judged as a write: a read, a dry run or an action.
#[derive(Debug)]
pub(crate) struct Call {
    pub(crate) at: Time,
    pub(crate) account: Arc<str>,
    /// From its user agent.
    pub(crate) program: Arc<str>,
    pub(crate) route: Route,
    pub(crate) address: Address,
    /// The same for two requests from one host that ask for the same.
    pub(crate) sameness: u64,
    pub(crate) code: u16,
    /// Of the answer, if the log has it.
    pub(crate) bytes: usize,
    pub(crate) cluster: Option<Arc<str>>,
}

/// How much is seen of a resource's stored writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sight {
    Watched,
    /// It would be watched if that were permitted.
    Forbidden,
    Unwatched,
    /// The cluster does not list it among those that can be watched.
    Unserved,
}

/// A resource whose requests the user wants examined.
#[derive(Clone, Debug)]
pub(crate) struct Examined {
    pub(crate) kind: Arc<Kind>,
    pub(crate) api_version: String,
    pub(crate) sight: Sight,
}

/// What is to be examined in a period.
#[derive(Debug, Default)]
pub(crate) struct Interest {
    pub(crate) namespaces: Namespaces,
    pub(crate) resources: BTreeMap<GroupResource, Examined>,
    /// Samples can be taken.
    pub(crate) has_samples: bool,
}

/// How a finding is known, if not from each of its requests. The better comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Estimate {
    /// From polls of an object whose kind may not be watched.
    Polled,
    Sampled,
    /// The samples show several accounts that may be behind it.
    Ambiguous,
    /// From the counters alone.
    Counted,
}

impl Estimate {
    /// What it rests on, and what would show more.
    pub(crate) fn sentence(self) -> &'static str {
        match self {
            Self::Polled => {
                "The rate is estimated, and only some writes were seen, by polling the object. Permission to list and watch its kind would show each; `loopwatch check` gives the role."
            }
            Self::Sampled => {
                "The rate is estimated from the API server's counters and samples of its requests in flight. An audit log would show each request and its answer."
            }
            Self::Ambiguous => {
                "The rate is estimated from the API server's counters, which do not say how each client's requests end. An audit log would settle who it is."
            }
            Self::Counted => {
                "The rate is estimated from the API server's counters, which name neither the client nor the object. An audit log would show both."
            }
        }
    }
}
