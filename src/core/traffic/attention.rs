//! Decides when samples are worth their cost: while a counter is suspicious and not yet explained.

use std::{collections::BTreeMap, ops::RangeInclusive};

use crate::model::{
    route::{ApiVerb, Route},
    time::Time,
    traffic::{Counter, Period, Rates},
};

/// Requests a second. client-go's default limit is five, which a loop may share with other work.
const GETS: f64 = 4.0;
const LISTS: f64 = 2.0;
const WASTED_WRITES: f64 = 1.0;
/// Stored writes to a kind that cannot be watched.
const UNWATCHED_WRITES: f64 = 0.5;
/// Helm makes a Secret for each upgrade.
const NEW_SECRETS: f64 = 0.2;
/// A check takes so many periods, at least and at most, and is repeated after so many.
const SHORTEST_CHECK: u32 = 3;
const LONGEST_CHECK: u32 = 15;
const REST: u32 = 15;
/// A counter that moves by this factor is checked again at once.
const JUMP: f64 = 1.5;
/// Below this level, a counter has no room for a loop.
const CALM: f64 = 0.25;
/// Samples that catch a client within so many periods of a counter's rise show that it made the rise.
const CAUGHT_WITHIN: u32 = 4;

#[derive(Debug)]
struct Suspicion {
    /// The end of the first period in which it was high.
    since: Time,
    level: f64,
    /// The periods of the current check.
    sampled: u32,
    /// Its level at the end of the last check, and the periods since.
    checked: Option<(f64, u32)>,
}

#[derive(Debug, Default)]
pub(crate) struct Attention {
    suspicions: BTreeMap<Counter, Suspicion>,
    /// For each counter that is not calm, the time in which a client that made it rise is first seen.
    rises: BTreeMap<Counter, RangeInclusive<Time>>,
}

/// How high a counter is. From 1 on it is suspicious.
fn level(counter: &Counter, rates: &Rates, is_watched: bool) -> f64 {
    let route = match counter {
        Counter::Route(route) if route.is_content() => route,
        Counter::Route(_) => return 0.0,
        Counter::Forbidden => return rates.total() / LISTS,
        Counter::Other => return rates.total() / GETS,
    };
    let refused = rates.all_refused() / WASTED_WRITES;
    match route.verb {
        ApiVerb::Get => rates.total() / GETS,
        ApiVerb::List | ApiVerb::Watch => rates.total() / LISTS,
        ApiVerb::Update | ApiVerb::Patch => {
            let stored = rates.changes.min(rates.accepted);
            let unseen = if is_watched { 0.0 } else { stored / UNWATCHED_WRITES };
            refused + rates.unstored.min(rates.accepted) / WASTED_WRITES + unseen
        }
        ApiVerb::Create if route.resource.is("", "secrets") => {
            refused + rates.accepted / NEW_SECRETS
        }
        ApiVerb::Create | ApiVerb::Delete => refused,
    }
}

impl Attention {
    /// Notes which counters are high. `is_watched` says whether a counter's stored writes need no
    /// samples, and gives `None` for one that is of no interest.
    pub(crate) fn note(
        &mut self,
        now: Time,
        period: &Period,
        is_watched: impl Fn(&Counter) -> Option<bool>,
    ) {
        let Self { suspicions: mut known, mut rises } = std::mem::take(self);
        let began = now.minus(period.length);
        for (counter, rates) in &period.rates {
            let level = is_watched(counter).map_or(0.0, |it| level(counter, rates, it));
            if level >= CALM {
                let rise = began..=began.plus(CAUGHT_WITHIN * period.length);
                self.rises.insert(counter.clone(), rises.remove(counter).unwrap_or(rise));
            }
            let mut suspicion = match known.remove(counter) {
                Some(suspicion) if level >= 0.5 => Suspicion { level, ..suspicion },
                None if level >= 1.0 => Suspicion { since: now, level, sampled: 0, checked: None },
                _ => continue,
            };
            suspicion.checked = suspicion.checked.and_then(|(then, rested)| {
                // Another loopwatch's samples are counted as `Other`. Two must not keep each other going.
                let is_steady =
                    (then / JUMP..=then * JUMP).contains(&level) || *counter == Counter::Other;
                (is_steady && rested + 1 < REST).then_some((then, rested + 1))
            });
            suspicion.sampled += u32::from(suspicion.checked.is_none() && period.sample.is_some());
            self.suspicions.insert(counter.clone(), suspicion);
        }
    }

    /// Each suspicious counter, and since when it has been.
    pub(crate) fn counters(&self) -> Vec<(Counter, Time)> {
        self.suspicions
            .iter()
            .map(|(counter, suspicion)| (counter.clone(), suspicion.since))
            .collect()
    }

    /// When the route's rate rose, if that was just before a client was first seen on it.
    pub(crate) fn rise_before(&self, route: &Route, first_seen: Time) -> Option<Time> {
        let rise = self.rises.get(&Counter::Route(route.clone()))?;
        rise.contains(&first_seen).then(|| *rise.start())
    }

    /// Ends the check of a counter that has been sampled for long enough.
    pub(crate) fn judged(&mut self, counter: &Counter, is_undecided: bool) {
        let enough = if is_undecided { LONGEST_CHECK } else { SHORTEST_CHECK };
        if let Some(suspicion) = self.suspicions.get_mut(counter).filter(|it| it.sampled >= enough)
        {
            (suspicion.sampled, suspicion.checked) = (0, Some((suspicion.level, 0)));
        }
    }

    pub(crate) fn wants_samples(&self) -> bool {
        self.suspicions.values().any(|suspicion| suspicion.checked.is_none())
    }
}
