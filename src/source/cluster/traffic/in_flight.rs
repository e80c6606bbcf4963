//! Reads dumps of the requests that an API server is working on, and sums them up into a sample.
//!
//! A dump looks like CSV, but nothing in it is quoted, so a CSV reader would be no help.

use std::{hash::BuildHasher, sync::Arc};

use foldhash::{HashMap, HashSet, quality::FixedState};
use jiff::Timestamp;

use crate::model::{
    failure::Failure,
    limits,
    route::{Address, ApiVerb, Route},
    traffic::{DUMP_PATH, NoSamples, Sample, Sighting},
};

const COLUMNS: [&str; 8] =
    ["ArriveTime", "UserName", "Verb", "APIPath", "Namespace", "Name", "Resource", "SubResource"];
/// In seconds. The dump itself takes about this long, so a smaller age says nothing.
const LEAST_AGE: f64 = 0.000_25;
/// A sample ends at so many accounts and addresses, or requests. Going on with only the known ones
/// would give them the others' share.
const MAX_SIGHTINGS: usize = 2_000;
const MAX_REQUESTS: usize = 100_000;

struct Row<'a> {
    arrived: Timestamp,
    account: &'a str,
    path: &'a str,
    route: Route,
    address: Address,
}

impl<'a> Row<'a> {
    fn of(cells: [&'a str; COLUMNS.len()]) -> Option<Self> {
        let [arrived, account, verb, path, namespace, name, plural, subresource] =
            cells.map(limits::name);
        let group = path.strip_prefix("/apis/").and_then(|rest| rest.split('/').next());
        let (route, address) = if plural.is_empty() {
            Route::of_path(path)
        } else {
            let route = Route::new(ApiVerb::named(verb)?, group.unwrap_or(""), plural, subresource);
            let address = Address::new(&route, namespace, name);
            (route, address)
        };
        Some(Self { arrived: arrived.parse().ok()?, account, path, route, address })
    }
}

/// Returns each row, or `None` for one that cannot be read, as when a name holds the separator.
fn rows(dump: &str) -> Result<Vec<Option<Row<'_>>>, Failure> {
    let mut lines = dump.lines().map(|line| Vec::from_iter(line.split(", ").map(str::trim)));
    let header = lines.next().unwrap_or_default();
    let place = |name| header.iter().position(|it| it.trim_end_matches(',') == name);
    let places = COLUMNS.map(place);
    if places.contains(&None) {
        return Err(Failure::Garbled);
    }
    let row = |cells: Vec<_>| {
        (cells.len() == header.len()).then_some(())?;
        Row::of(places.map(|place| cells[place.unwrap_or_default()]))
    };
    Ok(lines.map(row).collect())
}

#[derive(Default)]
pub(super) struct Tally {
    pub(super) dumps: u32,
    pub(super) dropped_rows: u64,
    sightings: HashMap<(Arc<str>, Route, Address), Sighting>,
    /// Hashes of the requests that have been seen.
    requests: HashSet<u64>,
    own_account: Arc<str>,
}

impl Tally {
    pub(super) fn is_full(&self) -> bool {
        self.sightings.len() >= MAX_SIGHTINGS || self.requests.len() >= MAX_REQUESTS
    }

    pub(super) fn add(&mut self, dump: &str) -> Result<(), NoSamples> {
        let mut rows = rows(dump)?;
        // The request for the dump is in it too, and gives the server's clock.
        let dumps = rows.iter().enumerate().filter_map(|(place, row)| Some((place, row.as_ref()?)));
        let dumps = Vec::from_iter(dumps.filter(|(_, row)| row.path == DUMP_PATH));
        // Someone else may be sampling as well.
        if let [(_, only)] = dumps[..] {
            self.own_account = only.account.into();
        }
        let own = dumps.iter().max_by_key(|(_, it)| (it.account == &*self.own_account, it.arrived));
        let own = own.map(|it| it.0).and_then(|place| rows.swap_remove(place));
        let own = own.ok_or(NoSamples::OnlyQueued)?;
        self.dumps += 1;
        for row in rows {
            let added = row.and_then(|row| self.add_row(row, own.arrived));
            self.dropped_rows += u64::from(added.is_none());
        }
        Ok(())
    }

    fn add_row(&mut self, row: Row<'_>, now: Timestamp) -> Option<()> {
        let Row { arrived, account, path, route, address } = row;
        let key = (Arc::from(account), route, address);
        (self.sightings.len() < 2 * MAX_SIGHTINGS).then_some(())?;
        let sighting = self.sightings.entry(key).or_insert_with_key(|key| {
            let (account, route, address) = key.clone();
            Sighting { account, route, address, requests: 0, rows: 0, log_ages: 0.0 }
        });
        let is_new = self.requests.insert(FixedState::default().hash_one((arrived, account, path)));
        sighting.requests += u32::from(is_new);
        sighting.rows += 1;
        sighting.log_ages += now.duration_since(arrived).as_secs_f64().max(LEAST_AGE).ln();
        Some(())
    }

    /// The dumps came from so many servers in turn.
    pub(super) fn into_sample(self, servers: usize) -> Option<Sample> {
        (self.dumps > 0).then(|| Sample {
            dumps: f64::from(self.dumps) / servers.max(1) as f64,
            sightings: self.sightings.into_values().collect(),
            own_account: self.own_account,
        })
    }
}

#[cfg(test)]
mod tests;
