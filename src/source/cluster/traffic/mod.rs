//! Scrapes the API servers' counters and, when asked to, samples their requests in flight.
//!
//! It sends one request at a time, and waits the longer the more a request costs the server.

mod connection;
mod counters;
mod in_flight;

use std::{mem, time::Duration};

use foldhash::HashMap;
use kube::Client;
use tokio::{
    sync::{mpsc, watch},
    time::{Instant, sleep_until, timeout_at},
};

use self::{
    connection::Connection,
    counters::{Counters, RateSum},
    in_flight::Tally,
};
use super::Cluster;
use crate::model::{
    failure::Failure,
    traffic::{Access, NoSamples, Period, Scraped},
    watch::News,
};

/// Larger metrics than this are scraped less often, in proportion, up to so many times.
const USUAL_BYTES: f64 = 3e6;
const MOST_STRETCH: f64 = 2.75;
/// The wait is at least this many times as long as the last scrape, or a dump's delay, took.
const SCRAPE_BACK_OFF: u32 = 10;
const DUMP_BACK_OFF: u32 = 5;
/// A path that is forbidden or absent is tried this often. Each 403 is a line in someone's log.
const RETRY: Duration = Duration::from_mins(5);
/// So many new connections in a row must lead to known servers for the search to end,
const TRIES: usize = 5;
/// and after that one is tried every so many scrapes.
const SEARCH_EVERY: u64 = 6;
/// Scrapes that take this long in all are not followed by any more for the search.
const LONGEST_SEARCH: Duration = Duration::from_secs(2);
const MAX_SERVERS: usize = 16;

/// How often to ask.
#[derive(Clone, Copy)]
pub(crate) struct Pace {
    pub(crate) scrape_every: Duration,
    /// For each server.
    pub(crate) dumps_per_second: f64,
}

pub(crate) struct Sampler {
    client: Client,
    pace: Pace,
    /// One for each server.
    connections: Vec<Connection>,
    /// The last scrape of each server.
    latest: HashMap<u64, (Instant, Counters)>,
    /// `None` before the first scrape.
    access: Option<Access>,
    scraped_at: Instant,
    scrapes: u64,
    wait: Duration,
    tries_left: usize,
    dump_tried_at: Option<Instant>,
    /// What a dump takes when the server has nothing else to do.
    fastest_dump: Duration,
}

/// Tries each path once.
pub(super) async fn check_paths(cluster: &Cluster) -> Access {
    let connection = Connection::new(&cluster.client);
    Access {
        counters: connection.scrape().await.map(drop),
        samples: connection.dump_into(&mut Tally::default()).await,
    }
}

impl Sampler {
    pub(crate) fn new(cluster: &Cluster, pace: Pace) -> Self {
        Self {
            client: cluster.client.clone(),
            pace,
            connections: Vec::new(),
            latest: HashMap::default(),
            access: None,
            scraped_at: Instant::now(),
            scrapes: 0,
            wait: Duration::ZERO,
            tries_left: TRIES,
            dump_tried_at: None,
            fastest_dump: Duration::MAX,
        }
    }

    /// Waits for the next scrape, which comes by `deadline`, and samples while that is `wanted`.
    pub(crate) async fn next(
        &mut self,
        wanted: &mut watch::Receiver<bool>,
        deadline: Option<Instant>,
    ) -> Scraped {
        let due = self.scraped_at + self.wait;
        let mut tally = Tally::default();
        let mut samples = self.access.as_ref().map_or(Ok(()), |it| it.samples.clone());
        if samples.is_ok() {
            samples = self.sample(&mut tally, wanted, deadline.map_or(due, |it| it.min(due))).await;
        }
        sleep_until(deadline.map_or(due, |it| it.min(due))).await;
        let servers = self.connections.len();
        let length = mem::replace(&mut self.scraped_at, Instant::now()).elapsed();
        let scraped = self.scrape(length, tally.dumps).await;
        if self.dump_tried_at.is_none_or(|at| samples.is_err() && at.elapsed() >= RETRY) {
            self.dump_tried_at = Some(Instant::now());
            samples = lasting(Connection::new(&self.client).dump_into(&mut Tally::default()).await);
        }
        let access = Access { counters: scraped.as_ref().map(drop).map_err(Clone::clone), samples };
        self.access = Some(access.clone());
        let dropped_rows = tally.dropped_rows;
        let sample = tally.into_sample(servers);
        let period = match scraped {
            Ok(period) => period.map(|period| Period { sample, ..period }),
            // Without counters a sample gives no rates, but still names.
            Err(_) => sample.map(|it| Period { length, sample: Some(it), ..Period::default() }),
        };
        Scraped { access, servers: self.connections.len(), period, dropped_rows }
    }

    /// Runs until the receiver of `news` is gone.
    pub(crate) async fn run(mut self, mut wanted: watch::Receiver<bool>, news: mpsc::Sender<News>) {
        while news.send(News::Traffic(self.next(&mut wanted, None).await.into())).await.is_ok() {}
    }

    async fn sample(
        &mut self,
        tally: &mut Tally,
        wanted: &mut watch::Receiver<bool>,
        until: Instant,
    ) -> Result<(), NoSamples> {
        let any = [Connection::new(&self.client)];
        let connections = if self.connections.is_empty() { &any[..] } else { &self.connections };
        let mean_gap = 1.0 / (self.pace.dumps_per_second * connections.len() as f64);
        for connection in connections.iter().cycle() {
            let is_wanted = timeout_at(until, wanted.wait_for(|it| *it)).await;
            if !is_wanted.is_ok_and(|it| it.is_ok()) || Instant::now() >= until || tally.is_full() {
                break;
            }
            let began = Instant::now();
            if let Err(failure) = connection.dump_into(tally).await {
                self.dump_tried_at = Some(began);
                return lasting(Err(failure));
            }
            self.fastest_dump = self.fastest_dump.min(began.elapsed());
            let delay = began.elapsed().saturating_sub(self.fastest_dump);
            // Even gaps could keep missing a client that is on a timer.
            let gap = Duration::from_secs_f64(mean_gap * (0.25 + 1.5 * fastrand::f64()));
            sleep_until(until.min(Instant::now() + gap.max(DUMP_BACK_OFF * delay))).await;
        }
        Ok(())
    }

    /// Scrapes each known server, and looks for more.
    async fn scrape(&mut self, length: Duration, dumps: u32) -> Result<Option<Period>, Failure> {
        self.scrapes += 1;
        if self.connections.is_empty() || self.scrapes.is_multiple_of(SEARCH_EVERY) {
            self.tries_left = self.tries_left.max(1);
        }
        // Behind a proxy that spreads each request, the search would never end.
        let mut tries = if self.scrapes == 1 { MAX_SERVERS } else { 2 };
        let (mut known, mut sum) = (mem::take(&mut self.connections), RateSum::default());
        let (mut failure, mut slowest, mut own_requests) = (None, Duration::ZERO, dumps);
        let mut trouble = None;
        while let Some(mut connection) = known.pop().or_else(|| {
            let goes_on = self.tries_left > 0 && tries > 0 && self.connections.len() < MAX_SERVERS;
            (goes_on && (failure.is_none() || self.connections.is_empty())).then(|| {
                (self.tries_left, tries) = (self.tries_left - 1, tries - 1);
                Connection::new(&self.client)
            })
        }) {
            let began = Instant::now();
            let scraped = connection.scrape().await;
            (slowest, own_requests) = (slowest.max(began.elapsed()), own_requests + 1);
            tries = if self.scraped_at.elapsed() < LONGEST_SEARCH { tries } else { 0 };
            let counters = match scraped {
                Ok(counters) => counters,
                // Another connection would only ask a server in trouble once more.
                Err(
                    new @ (Failure::Throttled(_) | Failure::TimedOut(_) | Failure::Refused(500..)),
                ) => {
                    (trouble, tries) = (Some(new), 0);
                    continue;
                }
                Err(new) => {
                    (failure, self.tries_left) = (Some(new), TRIES);
                    // One failure of a new connection is enough for now.
                    tries = connection.server.map_or(0, |_| tries);
                    continue;
                }
            };
            let server = counters.server;
            let has_moved = connection.server.replace(server).is_some_and(|last| last != server);
            if has_moved || !self.latest.contains_key(&server) {
                self.tries_left = TRIES;
            }
            if self.connections.iter().all(|other| other.server != Some(server)) {
                if let Some((at, before)) = self.latest.get(&server) {
                    sum.add(before, &counters, began - *at);
                }
                self.latest.insert(server, (began, counters));
                self.connections.push(connection);
            }
        }
        self.latest.retain(|_, (at, _)| at.elapsed() < RETRY);
        // A server that is missing is looked for again in the next round.
        self.tries_left = if trouble.is_some() { TRIES } else { self.tries_left };
        let failure = trouble.clone().or(failure).filter(|_| self.connections.is_empty());
        let wait = self.wait_after(trouble.as_ref().or(failure.as_ref()));
        self.wait = wait.max(SCRAPE_BACK_OFF * slowest).min(RETRY);
        failure.map_or_else(|| Ok(sum.into_period(length, own_requests)), Err)
    }

    fn wait_after(&self, failure: Option<&Failure>) -> Duration {
        let usual = self.pace.scrape_every;
        match failure {
            Some(Failure::Throttled(asked)) => (2 * self.wait).max(usual).max(*asked),
            Some(failure) if failure.is_lasting() || matches!(failure, Failure::Refused(_)) => {
                (2 * self.wait).max(usual)
            }
            Some(_) => usual,
            None => {
                let bytes = self.latest.values().map(|(_, it)| it.bytes).max().unwrap_or(0);
                usual.mul_f64((bytes as f64 / USUAL_BYTES).clamp(1.0, MOST_STRETCH))
            }
        }
    }
}

/// A dump that fails for the moment only ends its sample early.
fn lasting(dumped: Result<(), NoSamples>) -> Result<(), NoSamples> {
    match dumped {
        Err(NoSamples::Failed(failure)) if !failure.is_lasting() => Ok(()),
        other => other,
    }
}

#[cfg(test)]
mod tests;
