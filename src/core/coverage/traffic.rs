//! What the API server's metrics and samples can show, and when that is worth telling.

use std::{mem::discriminant, sync::Arc};

use super::{Coverage, Health, Notice};
use crate::model::{
    object::Kind,
    route::GroupResource,
    time::Time,
    traffic::{Access, Counter, Examined, Interest, Period, Scraped, Sight},
    watch::Resource,
};

/// A kind that may not be watched is worth a word from so many stored writes a second on.
const BUSY: f64 = 0.5;

pub(crate) struct TrafficCoverage {
    pub(crate) access: Access,
    pub(crate) since: Time,
    pub(crate) servers: usize,
    /// The kinds that may not be watched and are written a lot, each with its writes a second.
    pub(crate) busy: Vec<(Arc<Resource>, f64)>,
    /// Those that the log has told of.
    told: Vec<Arc<Resource>>,
}

impl Coverage {
    pub(super) fn hear_of_traffic(&mut self, scraped: &Scraped, now: Time) -> Vec<Notice> {
        let Scraped { access, servers, period, .. } = scraped;
        let state =
            |it: &Access| (it.counters.as_ref().map_err(discriminant).copied(), it.samples.clone());
        let (last, mut notices) = (self.traffic.take(), Vec::new());
        let since =
            last.as_ref().filter(|it| state(&it.access) == state(access)).map(|it| it.since);
        if since.is_none() {
            notices.push(Notice::Traffic(access.clone(), *servers));
        }
        let busy = period.as_ref().map(|period| self.busy_in(period)).unwrap_or_default();
        let mut told = last.map(|it| it.told).unwrap_or_default();
        told.retain(|resource| self.watched.contains_key(&resource.kind));
        for (resource, rate) in &busy {
            if !told.contains(resource) {
                notices.push(Notice::Busy(told.push_mut(resource.clone()).clone(), *rate));
            }
        }
        let (access, since, servers) = (access.clone(), since.unwrap_or(now), *servers);
        self.traffic = Some(TrafficCoverage { access, since, servers, busy, told });
        notices
    }

    fn busy_in(&self, period: &Period) -> Vec<(Arc<Resource>, f64)> {
        let forbidden = self.watched().filter(|it| it.health == Health::NotPermitted);
        let rate = |resource: &Resource| {
            period.rates.iter().find_map(|(counter, rates)| match counter {
                Counter::Route(route) if resource.is(&route.resource) => Some(rates.changes),
                _ => None,
            })
        };
        let busy = forbidden.filter_map(|it| Some((it.resource.clone(), rate(&it.resource)?)));
        busy.filter(|(_, rate)| *rate >= BUSY && self.namespaces.is_all()).collect()
    }

    /// What is known of a resource, if the user wants its requests examined.
    pub(crate) fn examined(&self, resource: &GroupResource) -> Option<Examined> {
        let of = |it: &Resource, sight| Examined {
            kind: it.kind.clone(),
            api_version: it.api_version.clone(),
            sight,
        };
        let Some(served) = self.served.iter().find(|it| it.is(resource)) else {
            let kind = Kind::guess(&resource.group, &resource.plural, std::iter::empty());
            // The metrics APIs cannot be watched, so they have to be polled.
            let is_wanted = self.excluded.is_some() && !resource.is_metrics();
            return is_wanted.then(|| Examined {
                kind,
                api_version: "v1".into(),
                sight: Sight::Unserved,
            });
        };
        match self.watched.get(&served.kind).map(|it| &it.health) {
            Some(Health::Up) => Some(of(served, Sight::Watched)),
            Some(Health::NotPermitted) => Some(of(served, Sight::Forbidden)),
            Some(_) => Some(of(served, Sight::Unwatched)),
            None => {
                (!self.excluded.as_ref()?.contains(served)).then(|| of(served, Sight::Unwatched))
            }
        }
    }

    pub(crate) fn interest_in(&self, period: &Period) -> Interest {
        let counted = period.rates.keys().filter_map(|counter| match counter {
            Counter::Route(route) => Some(route),
            Counter::Forbidden | Counter::Other => None,
        });
        let sighted = period.sample.iter().flat_map(|it| &it.sightings).map(|it| &it.route);
        let mut interest = Interest {
            namespaces: self.namespaces.clone(),
            has_samples: self.traffic.as_ref().is_some_and(|it| it.access.samples.is_ok()),
            ..Interest::default()
        };
        for resource in counted.chain(sighted).map(|route| &route.resource) {
            if !interest.resources.contains_key(resource) {
                interest.resources.extend(self.examined(resource).map(|it| (resource.clone(), it)));
            }
        }
        interest
    }

    /// The resource through which an object of this kind is read.
    pub(crate) fn resource_of(&self, kind: &Kind) -> Option<&Arc<Resource>> {
        self.watched.get(kind).map(|it| &it.resource)
    }
}
