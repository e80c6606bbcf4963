//! Makes the counters and samples that an API server would give for some clients, by seeded chance.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use fastrand::Rng;

use crate::model::{
    route::{Address, ApiVerb, Route},
    traffic::{Counter, Period, Rates, Sample, Sighting},
};

/// As the watchdog has them by default.
pub(crate) const PERIOD: Duration = Duration::from_secs(20);
const OBJECTS: f64 = 300.0;
const DUMPS: u32 = 320;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ends {
    Answered,
    /// With so many of the `OBJECTS`.
    Listed(u32),
    Stored,
    Unstored,
    Refused(u16),
    /// By RBAC, before a route counts it.
    Forbidden,
}

#[derive(Clone)]
pub(crate) struct Sender {
    pub(crate) account: Arc<str>,
    pub(crate) route: Route,
    pub(crate) per_second: f64,
    pub(crate) ends: Ends,
    /// How long a request takes, in seconds.
    pub(crate) takes: f64,
    /// It goes round so many objects, whose names start with this.
    pub(crate) objects: (u32, &'static str),
}

/// A client whose requests all go to the ConfigMap of its own name, or to all of them.
pub(crate) fn sender(name: &'static str, verb: ApiVerb, per_second: f64, ends: Ends) -> Sender {
    let (account, route) = (name.into(), Route::new(verb, "", "configmaps", ""));
    let objects = (1, if matches!(verb, ApiVerb::List | ApiVerb::Create) { "" } else { name });
    Sender { account, route, per_second, ends, takes: 0.004, objects }
}

impl Sender {
    fn sightings(&self, chance: &mut Rng) -> Vec<Sighting> {
        let mut by_object = BTreeMap::new();
        let in_flight = self.per_second * self.takes;
        let places = in_flight.ceil() as u32;
        for _ in 0..DUMPS * places {
            if chance.f64() < in_flight / f64::from(places) {
                let (rows, log_ages) = by_object.entry(chance.u32(..self.objects.0)).or_default();
                *rows += 1;
                *log_ages += (chance.f64() * self.takes).max(0.000_25).ln();
            }
        }
        let sighting = |(n, (rows, log_ages)): (u32, (u32, f64))| {
            let name = match self.objects {
                (1, name) => name.into(),
                (_, start) => format!("{start}-{n}"),
            };
            let (account, route) = (self.account.clone(), self.route.clone());
            let address = Address::new(&route, "shop", &name);
            let requests = rows.min((self.per_second * PERIOD.as_secs_f64()).ceil() as u32);
            Sighting { account, route, address, requests, rows, log_ages }
        };
        by_object.into_iter().map(sighting).collect()
    }
}

/// It has a sample if `chance` is given.
pub(crate) fn period(senders: &[Sender], chance: Option<&mut Rng>) -> Period {
    let mut rates: BTreeMap<_, Rates> = BTreeMap::new();
    for Sender { route, per_second, ends, .. } in senders {
        let sum = |wanted| {
            let same = |it: &&Sender| it.route.resource == route.resource && it.ends == wanted;
            senders.iter().filter(same).fold(0.0, |sum, it| sum + it.per_second)
        };
        let own = Counter::Route(route.clone());
        let counted = rates
            .entry(if *ends == Ends::Forbidden { Counter::Forbidden } else { own })
            .or_default();
        match ends {
            Ends::Refused(code) => *counted.refused.entry(*code).or_default() += per_second,
            Ends::Forbidden => *counted.refused.entry(403).or_default() += per_second,
            _ => counted.accepted += per_second,
        }
        if let Ends::Listed(count) = ends {
            *counted.listed.get_or_insert_default() += f64::from(*count) * per_second;
        }
        if *ends != Ends::Forbidden {
            (counted.changes, counted.unstored) = (sum(Ends::Stored), sum(Ends::Unstored));
            counted.etcd_updates = Some(counted.changes);
        }
    }
    let sample = chance.map(|chance| Sample {
        dumps: DUMPS.into(),
        sightings: senders.iter().flat_map(|it| it.sightings(chance)).collect(),
        own_account: "own".into(),
    });
    let objects = senders.iter().map(|it| (it.route.resource.clone(), OBJECTS)).collect();
    Period { length: PERIOD, rates, objects, sample }
}
