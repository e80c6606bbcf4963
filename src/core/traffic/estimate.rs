//! Divides each of the server's counters among the accounts that the samples show.
//!
//! A dump shows time, not requests: a list that takes ten times as long is in ten times as many. So
//! an account's weight is its rows divided by their typical age, and its rate is its share of all
//! weights, times the counter's rate.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    f64::consts::E,
    sync::Arc,
    time::Duration,
};

use super::{Flow, median, ranked, repeated};
use crate::model::{
    route::{Address, GroupResource, Route},
    time::Time,
    traffic::{ClientRate, Counter, Period, Rates, Sighting},
};

/// The sampled periods that are kept, and for how long.
const SAMPLES: usize = 15;
const OLDEST_SAMPLE: Duration = Duration::from_mins(30);
/// An account has stopped once so many sightings of it would have been expected, and none came.
const MISSED_SIGHTINGS: f64 = 10.0;
/// One period counts for no more than so many usual ones, or a burst would look like a lasting rate.
const BURST: f64 = 3.0;
/// Samples catch slow requests reliably, so their rate is at most this many times what they show.
const MOST_UNDERCOUNT: f64 = 4.0;
/// In seconds. A request that takes less can slip between two dumps more often than its share.
const QUICK: f64 = 0.005;
/// Fewer refusals by RBAC a second than this are the answers to access reviews.
const FORBIDDEN_NOISE: f64 = 0.5;

#[derive(Debug)]
struct Past {
    ended_at: Time,
    length: Duration,
    rates: BTreeMap<Counter, Rates>,
    /// Zero if it was not sampled.
    dumps: f64,
    sightings: BTreeMap<Counter, Vec<Sighting>>,
}

#[derive(Debug, Default)]
pub(crate) struct Estimator {
    /// Oldest first.
    periods: VecDeque<Past>,
    /// A rate is the mean over at least this long.
    window: Duration,
}

/// What the samples show of one account on one route.
#[derive(Default)]
struct Seen<'a> {
    /// For each period.
    sightings: Vec<Vec<&'a Sighting>>,
    rows: f64,
    log_ages: f64,
}

impl Seen<'_> {
    /// How long its requests take, in seconds. Ages are spread evenly up to that.
    fn duration(&self) -> f64 {
        E * (self.log_ages / self.rows).exp()
    }

    fn sum(&self, period: usize, of: fn(&Sighting) -> u32) -> f64 {
        self.sightings[period].iter().fold(0.0, |sum, it| sum + f64::from(of(it)))
    }

    fn weight(&self, period: usize) -> f64 {
        self.sum(period, |it| it.rows) / self.duration()
    }

    /// The periods in which it was seen since it last stayed away. Empty if it is away now.
    fn latest_run(&self) -> Vec<usize> {
        let all = 0..self.sightings.len();
        let seen = Vec::from_iter(all.clone().filter(|n| !self.sightings[*n].is_empty()));
        let usual = median(seen.iter().map(|n| self.sum(*n, |it| it.requests)));
        let mut next = all.end;
        let is_near = |n: &usize| {
            let absences = (std::mem::replace(&mut next, *n) - n - 1) as f64;
            absences < 2.0 || absences * usual < MISSED_SIGHTINGS
        };
        let mut run = Vec::from_iter(seen.into_iter().rev().take_while(is_near));
        run.reverse();
        run
    }
}

impl Estimator {
    pub(crate) fn add(&mut self, now: Time, period: &Period, window: Duration) {
        let Period { length, rates, sample, .. } = period;
        self.window = window;
        let mut sightings: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for sighting in sample.iter().flat_map(|sample| &sample.sightings) {
            sightings.entry(counter_of(&sighting.route, rates)).or_default().push(sighting.clone());
        }
        let dumps = sample.as_ref().map_or(0.0, |sample| sample.dumps);
        let (length, rates) = (*length, rates.clone());
        self.periods.push_back(Past { ended_at: now, length, rates, dumps, sightings });
        let mut sampled = self.periods.iter().filter(|past| past.dumps > 0.0).count();
        self.periods.retain(|past| {
            let (age, is_sampled) = (now.since(past.ended_at), past.dumps > 0.0);
            let is_needed = is_sampled && sampled <= SAMPLES && age <= OLDEST_SAMPLE;
            sampled -= usize::from(is_sampled);
            is_needed || age < self.window || age.is_zero()
        });
    }

    /// The periods that the window reaches into.
    fn recent(&self) -> impl Iterator<Item = &Past> + Clone {
        let now = self.periods.back().map(|past| past.ended_at).unwrap_or_default();
        // Half a period, so that a scrape's jitter does not decide.
        let is_within = move |it: &&Past| {
            it.ended_at == now || now.since(it.ended_at) + it.length / 2 <= self.window
        };
        self.periods.iter().filter(is_within)
    }

    /// The flows of the accounts that were seen after `since` and have not stopped, and then one for
    /// the rest of the counter.
    pub(crate) fn flows(&self, counter: &Counter, since: Time) -> Vec<Flow> {
        let is_sampled = |past: &&Past| past.dumps > 0.0 && past.ended_at >= since;
        let periods = Vec::from_iter(self.periods.iter().filter(is_sampled));
        let mut all: BTreeMap<(&Arc<str>, &Route), Seen<'_>> = BTreeMap::new();
        for (n, past) in periods.iter().enumerate() {
            for sighting in past.sightings.get(counter).into_iter().flatten() {
                let seen = all.entry((&sighting.account, &sighting.route)).or_default();
                seen.sightings.resize(periods.len(), Vec::new());
                seen.sightings[n].push(sighting);
                seen.rows += f64::from(sighting.rows);
                seen.log_ages += sighting.log_ages;
            }
        }
        let weights = (0..periods.len()).map(|n| all.values().map(|seen| seen.weight(n)).sum());
        let weights = Vec::from_iter(weights);
        let flow = |seen| self.flow_of(seen, counter, &periods, &weights);
        let mut flows = Vec::from_iter(all.values().filter_map(flow));
        flows.extend(self.rest(counter, since, flows.iter().map(|flow| flow.rate).sum()));
        flows
    }

    /// `weights` are those of all accounts together, for each period.
    fn flow_of(
        &self,
        seen: &Seen<'_>,
        counter: &Counter,
        periods: &[&Past],
        weights: &[f64],
    ) -> Option<Flow> {
        let run = seen.latest_run();
        let first = *run.first()?;
        // An account that was seen a moment ago for the first time may just be rare.
        let span = first.min(periods.len().saturating_sub(self.recent().count()))..periods.len();
        let sum = |of: &dyn Fn(usize) -> f64| span.clone().map(of).sum::<f64>();
        let most = BURST * median(run.iter().map(|n| seen.weight(*n)));
        let share = sum(&|n| seen.weight(n).min(most)) / sum(&|n| weights[n]);
        let counted = mean(periods[span.clone()].iter().copied(), counter);
        let in_flight = sum(&|n| seen.sum(n, |it| it.rows)) / sum(&|n| periods[n].dumps);
        let at_most = MOST_UNDERCOUNT * in_flight / (seen.duration() - QUICK).max(0.0);
        let lately = mean(self.recent(), counter).total().max(self.latest(counter));
        let rate = (share * counted.total()).min(at_most).min(lately);

        let mut counts: BTreeMap<&Address, u32> = BTreeMap::new();
        let sightings = run.iter().flat_map(|n| &seen.sightings[*n]);
        sightings.for_each(|it| *counts.entry(&it.address).or_default() += it.requests);
        let all = counts.values().sum::<u32>();
        let often = repeated(Vec::from_iter(counts), |(_, count)| *count);
        let counts = often.iter().map(|(_, count)| *count);
        let rate_repeated = rate * f64::from(counts.clone().sum::<u32>()) / f64::from(all);
        let Sighting { account, route, .. } = seen.sightings[first][0];
        Some(Flow {
            account: Some(account.clone()),
            manager: None,
            route: route.clone(),
            rate,
            rate_repeated,
            rate_each: rate_repeated * chance_of_same(counts),
            rounds_each: 0.0,
            addresses: ranked(often.iter().copied()),
            counter: counter.clone(),
            counted,
            seen_at: run.iter().map(|n| periods[*n].ended_at).collect(),
            began_at: periods[first].ended_at.minus(periods[first].length),
            // It may have begun at the very end of its first period.
            lasted: periods[first + 1..].iter().map(|past| past.length).sum(),
            sightings: Some(all),
        })
    }

    fn rest(&self, counter: &Counter, since: Time, attributed: f64) -> Option<Flow> {
        let Past { ended_at: now, length, .. } = *self.periods.back()?;
        let counted = mean(self.recent(), counter);
        let ends = (0..SAMPLES as u32).rev().map(|ago| now.minus(length * ago));
        let route = match counter {
            Counter::Route(route) => route.clone(),
            Counter::Forbidden => Route::catch_all("refused by RBAC"),
            Counter::Other => Route::catch_all("other"),
        };
        (counted.total() > 0.0).then(|| Flow {
            account: None,
            manager: None,
            route,
            rate: (counted.total() - attributed).max(0.0),
            rate_repeated: 0.0,
            rate_each: 0.0,
            rounds_each: 0.0,
            addresses: Vec::new(),
            counter: counter.clone(),
            counted,
            seen_at: ends.filter(|end| *end >= since).collect(),
            began_at: since,
            lasted: now.since(since),
            sightings: Some(0),
        })
    }

    /// The counter's rate in the last period.
    pub(crate) fn latest(&self, counter: &Counter) -> f64 {
        self.periods.back().and_then(|past| past.rates.get(counter)).map_or(0.0, Rates::total)
    }

    /// Every client, the busiest first.
    pub(crate) fn rows(&self) -> Vec<ClientRate> {
        let counters =
            self.recent().flat_map(|past| past.rates.keys().chain(past.sightings.keys()));
        let counters = BTreeSet::from_iter(counters);
        let flows = counters.into_iter().flat_map(|counter| {
            let mut flows = self.flows(counter, Time::default());
            // One sighting does not make an account the sender of all that no sample shows.
            let by_luck = flows.extract_if(.., |it| it.sightings == Some(1) && it.rate > 0.0);
            let unclaimed = by_luck.fold(0.0, |sum, it| sum + it.rate);
            flows.iter_mut().filter(|it| it.account.is_none()).for_each(|it| it.rate += unclaimed);
            flows
        });
        // What is left of a counter that its accounts nearly explain is an error of the estimate.
        let is_noise = |flow: &Flow| flow.account.is_none() && flow.share() < 0.2;
        ClientRate::ranked(flows.filter(|it| !is_noise(it)).map(|it| it.as_row()))
    }

    /// The resources of the sightings that no route's counter has.
    pub(crate) fn uncounted_resources(&self) -> BTreeSet<&GroupResource> {
        let counters = self.periods.iter().flat_map(|past| &past.sightings);
        let uncounted = counters.filter(|(counter, _)| !matches!(counter, Counter::Route(_)));
        uncounted.flat_map(|(_, sightings)| sightings).map(|it| &it.route.resource).collect()
    }
}

/// A request that its own route has not counted never got that far.
fn counter_of(route: &Route, rates: &BTreeMap<Counter, Rates>) -> Counter {
    let own = Counter::Route(route.clone());
    let forbidden = rates.get(&Counter::Forbidden).map_or(0.0, Rates::total);
    // An aggregated API counts its requests itself, and a watch is counted when it ends.
    let is_uncounted = route.resource.is_metrics() || !route.is_content();
    match rates.contains_key(&own) {
        true => own,
        false if forbidden >= FORBIDDEN_NOISE && !is_uncounted => Counter::Forbidden,
        false => Counter::Other,
    }
}

fn mean<'a>(periods: impl Iterator<Item = &'a Past> + Clone, counter: &Counter) -> Rates {
    let all: Duration = periods.clone().map(|past| past.length).sum();
    let mut mean = Rates::default();
    for past in periods {
        if let Some(rates) = past.rates.get(counter) {
            mean.add(rates, past.length.div_duration_f64(all));
        }
    }
    mean
}

/// The chance that two of these requests go to the same address. Few sightings can meet by luck, so
/// two standard deviations are taken off, unless all are of one address.
fn chance_of_same(counts: impl Iterator<Item = u32> + Clone) -> f64 {
    let pairs = |count: u32| f64::from(count) * (f64::from(count) - 1.0) / 2.0;
    let (same, all) = (counts.clone().map(pairs).sum::<f64>(), pairs(counts.sum()));
    let luck = if same == all && all >= 10.0 { 0.0 } else { 2.0 * same.sqrt() };
    (same - luck).max(0.0) / all.max(1.0)
}

#[cfg(test)]
mod tests;
