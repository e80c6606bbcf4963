//! Measures each client's requests as a whole, where single ones are too many or cannot be seen.
//!
//! The server's counters and samples give an estimate, and an audit log's reads give a count. Both
//! end in a [`Flow`], which is described and judged like any other repeat.

mod attention;
mod changes;
mod estimate;
mod polls;
mod reads;
mod totals;
mod waste;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

pub(crate) use estimate::Estimator;
pub(crate) use polls::Busy;
pub(crate) use waste::{Waste, Wasted};

use self::{attention::Attention, changes::Changes, polls::Polls, reads::Reads, totals::Totals};
use crate::model::{
    route::{Address, Route},
    time::Time,
    traffic::{ClientRate, Counter, Rates},
};

/// A flow keeps this many of its addresses.
const MAX_ADDRESSES: usize = 8;
/// An address with this share of the requests stands for all of them.
const NEARLY_ALL: f64 = 0.8;

#[derive(Debug, Default)]
pub(crate) struct Traffic {
    pub(crate) estimator: Estimator,
    pub(crate) attention: Attention,
    pub(crate) polls: Polls,
    pub(crate) reads: Reads,
    pub(crate) changes: Changes,
    pub(crate) totals: Totals,
}

/// One client's requests of one verb to one resource. Rates are per second.
#[derive(Clone, Debug)]
pub(crate) struct Flow {
    /// `None` for the requests that no sample attributes.
    pub(crate) account: Option<Arc<str>>,
    /// Only an audit log has it.
    pub(crate) manager: Option<Arc<str>>,
    pub(crate) route: Route,
    pub(crate) rate: f64,
    /// The part of that which goes to `addresses`, and to others as busy.
    pub(crate) rate_repeated: f64,
    /// How often it comes back to the same address, at least.
    pub(crate) rate_each: f64,
    /// The same, with requests that come together counted as one. Samples do not tell.
    pub(crate) rounds_each: f64,
    /// The busiest first, each with its share.
    pub(crate) addresses: Vec<(Address, f64)>,
    /// The counter that its requests are in, and that counter's rates, with those of other clients.
    pub(crate) counter: Counter,
    pub(crate) counted: Rates,
    /// The end of each period in which it was seen, since it last stayed away.
    pub(crate) seen_at: Vec<Time>,
    pub(crate) began_at: Time,
    pub(crate) lasted: Duration,
    /// The requests that the samples caught, or `None` if all were counted.
    pub(crate) sightings: Option<u32>,
}

impl Flow {
    /// Its requests as a share of its counter's.
    pub(crate) fn share(&self) -> f64 {
        (self.rate / self.counted.total()).min(1.0)
    }

    /// The size of the answers. It is unknown where the server has not counted or logged it.
    pub(crate) fn bytes(&self) -> Option<f64> {
        (self.counted.bytes > 0.0).then(|| self.counted.bytes * self.share())
    }

    /// The one object that it is about. Otherwise its one namespace, or nothing.
    pub(crate) fn address(&self) -> Address {
        let Some((busiest, share)) = self.addresses.first() else { return Address::default() };
        let is_local = self.addresses.iter().all(|(it, _)| it.namespace == busiest.namespace);
        match *share >= NEARLY_ALL {
            _ if self.route.is_discovery() => Address::default(),
            true => busiest.clone(),
            false if is_local => Address { name: "".into(), ..busiest.clone() },
            false => Address::default(),
        }
    }

    /// Whether any of its requests may go there.
    pub(crate) fn touches(&self, address: &Address) -> bool {
        self.addresses.is_empty() || self.addresses.iter().any(|(it, _)| it.overlaps(address))
    }

    /// The flow of whichever of these it is. It is as well proven as the one that was seen longest.
    pub(crate) fn of_one_among(flows: &[&Self]) -> Option<Self> {
        let longest = flows.iter().max_by_key(|it| (it.lasted, it.seen_at.last()))?;
        let rate = flows.iter().map(|it| it.rate).sum::<f64>();
        let mut counts: BTreeMap<&Address, u32> = BTreeMap::new();
        for (address, share) in flows.iter().flat_map(|it| &it.addresses) {
            *counts.entry(address).or_default() += (100.0 * share) as u32;
        }
        Some(Self {
            account: None,
            rate,
            rate_each: longest.rate_each * rate / longest.rate,
            addresses: ranked(counts.into_iter()),
            ..Self::clone(longest)
        })
    }

    pub(crate) fn as_row(&self) -> ClientRate {
        ClientRate {
            account: self.account.clone(),
            route: self.route.clone(),
            per_second: (self.rate > 0.0).then_some(self.rate),
            bytes_per_second: self.bytes(),
            wasted: waste::share_of(self),
            busiest: self
                .addresses
                .first()
                .map(|it| it.0.clone())
                .filter(|_| !self.route.resource.plural.starts_with('/')),
            sightings: self.sightings,
        }
    }
}

/// If some addresses stand out, leaves out the others. A loop is no less one for the work beside it.
fn repeated<T>(mut all: Vec<T>, count: impl Fn(&T) -> u32) -> Vec<T> {
    const STANDS_OUT: u32 = 8;
    let most = all.iter().map(&count).max().unwrap_or(0);
    all.retain(|it| most < STANDS_OUT || 4 * count(it) >= most);
    all
}

/// The busiest addresses first, each with its share.
fn ranked<'a>(counts: impl Iterator<Item = (&'a Address, u32)>) -> Vec<(Address, f64)> {
    let mut counts = Vec::from_iter(counts);
    counts.sort_unstable_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(b.0)));
    let all = counts.iter().map(|(_, count)| f64::from(*count)).sum::<f64>();
    let share = |(address, count): (&Address, u32)| (address.clone(), f64::from(count) / all);
    counts.into_iter().take(MAX_ADDRESSES).map(share).collect()
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_unstable_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or_default()
}
