//! Counts all of each client's requests in a log, for the list of the busiest clients.

use std::{
    hash::{BuildHasher, Hash},
    sync::Arc,
};

use foldhash::{HashMap, quality::FixedState};

use crate::{
    core::fact::Fate,
    model::{
        limits,
        object::Document,
        request::{Answer, Request},
        route::{Address, ApiVerb, Route},
        time::Time,
        traffic::{Call, ClientRate},
    },
};

#[derive(Debug)]
struct Total {
    account: Arc<str>,
    route: Route,
    requests: f64,
    /// Those of which the log tells whether they were wasted, and those that were.
    known: f64,
    wasted: f64,
    /// The address that leads, and by how much. One with half of the requests is sure to.
    busiest: (Address, u64),
}

#[derive(Debug, Default)]
pub(crate) struct Totals {
    by_client: HashMap<u64, Total>,
    span: Option<(Time, Time)>,
}

impl Totals {
    pub(crate) fn count_call(&mut self, Call { at, account, route, address, code, .. }: &Call) {
        let client = ((account, route), || (account.clone(), route.clone()));
        let is_wasted = (*code >= 400 || !route.verb.is_read()).then_some(*code >= 400);
        self.count(*at, client, (&address.namespace, &address.name), is_wasted);
    }

    pub(crate) fn count_write(&mut self, request: &Request<'_>, fate: &Fate) {
        let Request { at, user, verb, target, object: Document { id, .. }, answer, .. } = *request;
        let (verb, subresource) = (ApiVerb::from(verb), target.subresource());
        let client = || {
            (
                limits::name(user).into(),
                Route::new(verb, &id.kind.group, &id.kind.plural(), subresource),
            )
        };
        let is_wasted = match (answer, fate) {
            (Answer::Refused(_), _) | (_, Fate::NotStored(..)) => Some(true),
            (_, Fate::Unknown) if request.verb.edits() => None,
            _ => Some(false),
        };
        self.count(
            at,
            ((user, verb, subresource, &id.kind), client),
            (&id.namespace, &id.name),
            is_wasted,
        );
    }

    /// `key` stands for what `client` gives, which is too slow to make for each request.
    fn count(
        &mut self,
        at: Time,
        (key, client): (impl Hash, impl FnOnce() -> (Arc<str>, Route)),
        (namespace, name): (&Arc<str>, &Arc<str>),
        is_wasted: Option<bool>,
    ) {
        self.span = Some(self.span.map_or((at, at), |(first, last)| (first.min(at), last.max(at))));
        if self.by_client.len() >= 2 * limits::BUSY_CLIENTS {
            let mut counts = Vec::from_iter(self.by_client.values().map(|it| it.requests as u64));
            let median = *counts.select_nth_unstable(limits::BUSY_CLIENTS).1;
            self.by_client.retain(|_, total| total.requests as u64 > median);
        }
        let total =
            self.by_client.entry(FixedState::default().hash_one(key)).or_insert_with(|| {
                let (account, route) = client();
                Total {
                    account,
                    route,
                    requests: 0.0,
                    known: 0.0,
                    wasted: 0.0,
                    busiest: Default::default(),
                }
            });
        total.requests += 1.0;
        total.known += f64::from(is_wasted.is_some());
        total.wasted += f64::from(is_wasted == Some(true));
        match &mut total.busiest {
            (address, lead) if address.name == *name && address.namespace == *namespace => {
                *lead += 1
            }
            (_, lead @ 1..) => *lead -= 1,
            busiest => *busiest = (Address { namespace: namespace.clone(), name: name.clone() }, 1),
        }
    }

    /// The busiest first, with their mean rates over the whole log.
    pub(crate) fn rows(&self) -> Vec<ClientRate> {
        let seconds = self.span.map_or(0.0, |(first, last)| last.since(first).as_secs_f64());
        let row = |Total { account, route, requests, known, wasted, busiest }: &Total| ClientRate {
            account: Some(account.clone()),
            route: route.clone(),
            per_second: Some(requests / seconds.max(1.0)),
            bytes_per_second: None,
            wasted: (2.0 * known > *requests).then(|| wasted / known),
            busiest: (busiest.1 > 1 || *requests == 1.0).then(|| busiest.0.clone()),
            sightings: None,
        };
        ClientRate::ranked(self.by_client.values().map(row))
    }
}
