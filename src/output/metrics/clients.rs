//! The series that show what `loopwatch top` does: the busiest clients, and what can be read.

use std::sync::Arc;

use super::{catalog::*, family::Family};
use crate::{
    core::{coverage::Coverage, view::View},
    model::traffic::{ClientRate, DUMP_PATH, METRICS_PATH},
};

const MAX_CLIENTS: usize = 50;
/// Requests a second. Quieter ones would come and go with each scrape, and leave many dead series.
const LEAST_RATE: f64 = 0.5;

/// Also returns how many clients are left out.
pub(super) fn families(engine: View<'_>, coverage: &Coverage) -> ([Family; 6], usize) {
    let mut clients = engine.clients();
    clients.retain(|it| it.per_second.is_some_and(|rate| rate >= LEAST_RATE));
    let left_out = clients.drain(MAX_CLIENTS.min(clients.len())..).len();
    let of_clients = |metric: &'static Metric, of: fn(&ClientRate) -> Option<f64>| {
        metric.with_measures(clients.iter().filter_map(|it| Some((labels(it), of(it)?))))
    };
    let traffic = || coverage.traffic.iter();
    let paths = traffic().flat_map(|it| {
        [(METRICS_PATH, it.access.counters.is_ok()), (DUMP_PATH, it.access.samples.is_ok())]
    });
    let is_sampling = |has_samples: bool| u64::from(has_samples && engine.wants_samples());
    let families = [
        of_clients(&CLIENT_REQUESTS, |it| it.per_second),
        of_clients(&CLIENT_WASTED, |it| it.wasted),
        of_clients(&CLIENT_BYTES, |it| it.bytes_per_second),
        API_PATH_UP.with(paths.map(|(path, is_up)| (vec![path.into()], is_up.into()))),
        API_SERVERS.with(traffic().map(|it| (Vec::new(), it.servers as u64))),
        SAMPLING.with(traffic().map(|it| (Vec::new(), is_sampling(it.access.samples.is_ok())))),
    ];
    (families, left_out)
}

fn labels(ClientRate { account, route, .. }: &ClientRate) -> Vec<Arc<str>> {
    let verb = if route.is_catch_all() { "" } else { route.verb.name() };
    let resource = route.resource.clone();
    let account = account.clone().unwrap_or_else(|| "(unknown)".into());
    vec![account, verb.into(), resource.group, resource.plural, route.subresource.clone()]
}
