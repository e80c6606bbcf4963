//! Counts each client's reads in an audit log, slot by slot. Reads are too many to judge one by one.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use foldhash::HashMap;

use super::{Flow, median, ranked, repeated};
use crate::model::{
    limits::{self, Limit},
    route::{Address, Route},
    time::Time,
    traffic::{Call, Counter, Rates},
};

const SLOT: Duration = Duration::from_secs(20);
/// A flow's rates are the medians of so many slots, so that neither a burst nor a lull decides.
const SLOTS: usize = 5;
/// The same request again within this time is in the same round, as when a page fills several tables.
const ROUND: Duration = Duration::from_millis(500);
/// The different requests that one slot tells apart.
const MAX_REQUESTS: usize = 256;

/// An account, its program, its route, and its cluster if the log has several.
type ReaderId = (Arc<str>, Arc<str>, Route, Option<Arc<str>>);

fn id_of(call: &Call) -> ReaderId {
    (call.account.clone(), call.program.clone(), call.route.clone(), call.cluster.clone())
}

#[derive(Debug)]
struct Repeats {
    address: Address,
    requests: u32,
    rounds: u32,
    round_at: Time,
}

#[derive(Debug, Default)]
struct Reader {
    slot_from: Time,
    /// Counts, until the slot ends.
    answers: Rates,
    by_request: HashMap<u64, Repeats>,
    /// For each of the last slots, the flow's four rates.
    rates: VecDeque<[f64; 4]>,
    /// The start of the slots in which it may have looped, and the end of each of the latest.
    began_at: Time,
    seen_at: VecDeque<Time>,
}

#[derive(Debug, Default)]
pub(crate) struct Reads(HashMap<ReaderId, Reader>);

impl Reads {
    /// Returns the client's flow if this read is the first after a slot.
    pub(crate) fn count(&mut self, call: &Call) -> Result<Option<Flow>, Limit> {
        let id = id_of(call);
        if self.0.len() >= limits::BUSY_CLIENTS && !self.0.contains_key(&id) {
            return Err(Limit::Senders);
        }
        let reader = self.0.entry(id).or_default();
        let flow = match call.at.since(reader.slot_from) {
            length if length < SLOT => None,
            length if length < 2 * SLOT => Some(reader.end_slot(call, length)),
            _ => {
                *reader = Reader { slot_from: call.at, began_at: call.at, ..Reader::default() };
                None
            }
        };
        reader.add(call);
        Ok(flow)
    }

    /// The slots so far were healthy, so they do not count toward a loop's length.
    pub(crate) fn restart(&mut self, call: &Call) {
        if let Some(reader) = self.0.get_mut(&id_of(call)) {
            (reader.began_at, reader.seen_at) = (reader.slot_from, VecDeque::new());
        }
    }

    pub(crate) fn forget_idle(&mut self, now: Time) {
        // A live log comes in batches.
        self.0.retain(|_, reader| now.since(reader.slot_from) < SLOT * SLOTS as u32);
    }
}

impl Reader {
    fn add(&mut self, call: &Call) {
        match call.code {
            400.. => *self.answers.refused.entry(call.code).or_default() += 1.0,
            _ => self.answers.accepted += 1.0,
        }
        self.answers.bytes += call.bytes as f64;
        if let Some(repeats) = self.by_request.get_mut(&call.sameness) {
            repeats.requests += 1;
            if call.at.distance(repeats.round_at) >= ROUND {
                (repeats.rounds, repeats.round_at) = (repeats.rounds + 1, call.at);
            }
        } else if self.by_request.len() < MAX_REQUESTS {
            let (address, round_at) = (call.address.clone(), call.at);
            self.by_request
                .insert(call.sameness, Repeats { address, requests: 1, rounds: 1, round_at });
        }
    }

    fn end_slot(&mut self, next: &Call, length: Duration) -> Flow {
        let per_second = length.as_secs_f64().recip();
        let mut counted = Rates::default();
        counted.add(&std::mem::take(&mut self.answers), per_second);
        let all = Vec::from_iter(std::mem::take(&mut self.by_request).into_values());
        let often = repeated(all, |it| it.requests);
        let requests = often.iter().map(|it| f64::from(it.requests)).sum::<f64>();
        // The mean over the requests, so a busy address counts for more. One request is no repeat.
        let each = |of: fn(&Repeats) -> u32| {
            let repeats = often.iter().filter(|it| it.requests > 1);
            repeats.map(|it| f64::from(it.requests) * f64::from(of(it))).sum::<f64>() / requests
        };
        let counts = [requests, each(|it| it.requests), each(|it| it.rounds)];
        let [rate_repeated, rate_each, rounds_each] = counts.map(|count| count * per_second);
        self.rates.push_front([counted.total(), rate_repeated, rate_each, rounds_each]);
        self.rates.truncate(SLOTS);
        self.seen_at.push_back(next.at);
        self.seen_at.drain(..self.seen_at.len().saturating_sub(SLOTS + 1));
        self.slot_from = next.at;

        let [rate, rate_repeated, rate_each, rounds_each] =
            std::array::from_fn(|n| median(self.rates.iter().map(|rates| rates[n])));
        Flow {
            account: Some(next.account.clone()),
            manager: Some(next.program.clone()),
            route: next.route.clone(),
            rate,
            rate_repeated,
            rate_each,
            rounds_each,
            addresses: ranked(often.iter().map(|it| (&it.address, it.requests))),
            counter: Counter::Route(next.route.clone()),
            counted,
            seen_at: self.seen_at.iter().copied().collect(),
            began_at: self.began_at,
            lasted: next.at.since(self.began_at),
            sightings: None,
        }
    }
}
