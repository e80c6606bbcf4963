//! Reads the request counters in an API server's `/metrics`, and turns two scrapes into rates.

use std::{
    collections::BTreeMap,
    io::{BufRead, Read},
    sync::Arc,
    time::Duration,
};

use foldhash::HashMap;
use prometheus_parse::{Labels, Sample, Scrape, Value};

use crate::model::{
    failure::Failure,
    object::Kind,
    route::{ApiVerb, GroupResource, Route},
    traffic::{Counter, Period, Rates},
};

/// A large cluster's metrics take a tenth of this.
pub(super) const MAX_BYTES: u64 = 256 << 20;

const REQUESTS: &str = "apiserver_request_total";
const SIZES: &str = "apiserver_response_sizes_sum";
const ETCD: &str = "etcd_request_duration_seconds_count";
const AUTHORIZATIONS: &str = "authorization_attempts_total";
const DISPATCHED: &str = "apiserver_flowcontrol_dispatched_requests_total";
const STARTED: &str = "process_start_time_seconds";
const LISTED: [&str; 2] = [
    "apiserver_storage_list_returned_objects_total",
    "apiserver_cache_list_returned_objects_total",
];
/// Each is what some versions call it.
const OBJECTS: [&str; 3] =
    ["apiserver_resource_objects", "apiserver_storage_objects", "etcd_object_counts"];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Series {
    Accepted(Route),
    DryRuns(Route),
    Refused(Route, u16),
    Bytes(Route),
    EtcdUpdates(Stored),
    /// The objects in the answers to lists, by plural. Not every version gives their group.
    Listed(Arc<str>),
    Forbidden,
    /// Every request that has passed authentication, whatever it is for.
    Dispatched,
}

/// How etcd's counters name a resource.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Stored {
    Resource(GroupResource),
    /// Before 1.26 they have the Go type, such as `*apps.Deployment`. This is its plural.
    BuiltIn(String),
    /// All custom kinds then share one type.
    AnyCustom,
}

/// One scrape of one server.
#[derive(Debug, Default)]
pub(super) struct Counters {
    /// When the process started, which tells servers apart and shows a restart.
    pub(super) server: u64,
    /// The size of the text, which tells how much work it was for the server.
    pub(super) bytes: u64,
    totals: HashMap<Series, f64>,
    objects: BTreeMap<GroupResource, f64>,
}

impl Counters {
    pub(super) fn read(text: impl BufRead) -> Result<Self, Failure> {
        let mut text = text.take(MAX_BYTES);
        // Nine lines in ten are histogram buckets, which are not worth parsing.
        let wanted = [REQUESTS, SIZES, ETCD, AUTHORIZATIONS, DISPATCHED, STARTED];
        let wanted = [&wanted[..], &LISTED, &OBJECTS].concat();
        let is_wanted = |line: &String| wanted.iter().any(|it| line.starts_with(it));
        let lines = text.by_ref().lines().filter(|line| line.as_ref().map_or(true, is_wanted));
        let samples = Scrape::parse(lines).map_err(|_| Failure::Garbled)?.samples;
        if text.limit() == 0 {
            return Err(Failure::TooLarge);
        }
        let mut counters = Self { bytes: MAX_BYTES - text.limit(), ..Self::default() };
        samples.iter().for_each(|sample| _ = counters.add(sample));
        // A proxy may answer with its own metrics.
        let is_api_server = samples.iter().any(|sample| sample.metric == REQUESTS);
        if is_api_server && counters.server != 0 { Ok(counters) } else { Err(Failure::Garbled) }
    }

    fn add(&mut self, Sample { metric, labels, value, .. }: &Sample) -> Option<()> {
        let Value::Untyped(mut value) = *value else { return None };
        let label = |name| labels.get(name).unwrap_or_default();
        let series = match &**metric {
            _ if !(0.0..1e19).contains(&value) => return None,
            // The server works it out anew for each scrape, in whole clock ticks.
            STARTED => {
                self.server = (value * 100.0).round() as u64;
                return Some(());
            }
            REQUESTS => match (route_of(labels)?, label("code").parse().ok()?) {
                (route, _) if !label("dry_run").is_empty() => Series::DryRuns(route),
                (route, code @ 400..) => Series::Refused(route, code),
                (route, _) => Series::Accepted(route),
            },
            SIZES => Series::Bytes(route_of(labels)?),
            ETCD => {
                // Any operation shows that the resource is counted, so no update means none.
                value = if label("operation") == "update" { value } else { 0.0 };
                Series::EtcdUpdates(stored_as(labels)?)
            }
            AUTHORIZATIONS if matches!(label("result"), "no-opinion" | "denied") => {
                Series::Forbidden
            }
            DISPATCHED => Series::Dispatched,
            name if LISTED.contains(&name) => Series::Listed(listed_as(labels)?),
            name if OBJECTS.contains(&name) => {
                return self.objects.insert(resource_of(labels, "resource")?, value).map(drop);
            }
            _ => return None,
        };
        *self.totals.entry(series).or_default() += value;
        Some(())
    }
}

/// `None` for discovery, of which the server counts only some.
fn route_of(labels: &Labels) -> Option<Route> {
    let label = |name| labels.get(name).unwrap_or_default();
    let verb = ApiVerb::named(label("verb"))?;
    match label("resource") {
        "" => Some(Route::of_path(label("subresource")).0).filter(|route| !route.is_discovery()),
        plural => Some(Route::new(verb, label("group"), plural, label("subresource"))),
    }
}

/// From 1.34 on the group has a label of its own. Before, `label` holds `deployments.apps`.
fn resource_of(labels: &Labels, label: &str) -> Option<GroupResource> {
    if let Some(group) = labels.get("group") {
        return Some(GroupResource::new(group, labels.get("resource")?));
    }
    let name = labels.get(label)?;
    let (plural, group) = name.split_once('.').unwrap_or((name, ""));
    Some(GroupResource::new(group, plural))
}

/// Before 1.34 the cache gives the resource's place in etcd, and some of those have old names.
fn listed_as(labels: &Labels) -> Option<Arc<str>> {
    let Some(place) = labels.get("resource_prefix") else {
        return Some(resource_of(labels, "resource")?.plural);
    };
    Some(Arc::from(match place {
        "/controllers" => "replicationcontrollers",
        "/ingress" => "ingresses",
        "/minions" => "nodes",
        "/services/specs" => "services",
        _ => place.rsplit('/').next()?,
    }))
}

fn stored_as(labels: &Labels) -> Option<Stored> {
    let go_type = labels.get("type").and_then(|name| name.strip_prefix('*')?.split_once('.'));
    Some(match go_type {
        Some(("unstructured", _)) => Stored::AnyCustom,
        Some((_, kind)) => Stored::BuiltIn(Kind::new("", kind).plural()),
        None => Stored::Resource(resource_of(labels, "type")?),
    })
}

/// The rates of all servers together.
#[derive(Default)]
pub(super) struct RateSum {
    rates: HashMap<Series, f64>,
    objects: BTreeMap<GroupResource, f64>,
}

impl RateSum {
    pub(super) fn add(&mut self, before: &Counters, after: &Counters, between: Duration) {
        for (series, total) in &after.totals {
            let gain = total - before.totals.get(series).unwrap_or(&0.0);
            *self.rates.entry(series.clone()).or_default() +=
                gain.max(0.0) / between.as_secs_f64().max(1e-3);
        }
        self.objects.extend(after.objects.clone());
    }

    /// `own_requests` are loopwatch's scrapes and dumps, which no route counts.
    pub(super) fn into_period(self, length: Duration, own_requests: u32) -> Option<Period> {
        (!self.rates.is_empty()).then_some(())?;
        let mut routes: BTreeMap<&Route, Rates> = BTreeMap::new();
        for (series, rate) in self.rates.iter().filter(|(_, rate)| **rate > 0.0) {
            match series {
                Series::Accepted(route) => routes.entry(route).or_default().accepted = *rate,
                Series::DryRuns(route) => routes.entry(route).or_default().dry_runs = *rate,
                Series::Bytes(route) => routes.entry(route).or_default().bytes = *rate,
                Series::Refused(route, code) => {
                    routes.entry(route).or_default().refused.insert(*code, *rate);
                }
                Series::EtcdUpdates(_)
                | Series::Listed(_)
                | Series::Forbidden
                | Series::Dispatched => {}
            }
        }
        for (route, rates) in routes.iter_mut().filter(|(route, _)| route.verb == ApiVerb::List) {
            rates.listed = self.rates.get(&Series::Listed(route.resource.plural.clone())).copied();
        }
        let mut routes = Vec::from_iter(routes);
        for of_resource in routes.chunk_by_mut(|(a, _), (b, _)| a.resource == b.resource) {
            self.add_storage(of_resource);
        }

        let rate = |series| self.rates.get(&series).copied().unwrap_or_default();
        let forbidden =
            Rates { refused: [(403, rate(Series::Forbidden))].into(), ..Rates::default() };
        let known = routes.iter().map(|(_, rates)| rates.total()).sum::<f64>()
            + forbidden.total()
            + f64::from(own_requests) / length.as_secs_f64();
        let other = Rates { accepted: rate(Series::Dispatched) - known, ..Rates::default() };
        let routes =
            routes.into_iter().map(|(route, rates)| (Counter::Route(route.clone()), rates));
        let all = routes.chain([(Counter::Forbidden, forbidden), (Counter::Other, other)]);
        let rates = all.filter(|(_, rates)| rates.total() > 0.0).collect();
        Some(Period { length, rates, objects: self.objects, sample: None })
    }

    /// Compares the writes to one resource, over all its routes, with those that reached etcd.
    fn add_storage(&self, routes: &mut [(&Route, Rates)]) {
        let resource = &routes[0].0.resource;
        let by_type = match Kind::new(&resource.group, "").is_custom() {
            true => Stored::AnyCustom,
            false => Stored::BuiltIn(resource.plural.to_string()),
        };
        // Two API groups serve the same Events, so neither's requests add up to their updates.
        let etcd_updates = [Stored::Resource(resource.clone()), by_type]
            .into_iter()
            .find_map(|name| self.rates.get(&Series::EtcdUpdates(name)).copied())
            .filter(|_| !resource.is_events());
        let accepted = |counts: fn(ApiVerb) -> bool| {
            let writes =
                routes.iter().filter(|(route, _)| route.is_content() && counts(route.verb));
            writes.fold(0.0, |sum, (_, rates)| sum + rates.accepted)
        };
        let unstored = etcd_updates.map_or(0.0, |it| (accepted(ApiVerb::edits) - it).max(0.0));
        let changes = accepted(|verb| !verb.is_read()) - unstored;
        for (_, rates) in routes {
            (rates.etcd_updates, rates.unstored, rates.changes) = (etcd_updates, unstored, changes);
        }
    }
}

#[cfg(test)]
mod tests;
