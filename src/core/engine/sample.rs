//! The way of the server's counters and samples to flows: who is behind a counter that is high.

use std::{collections::BTreeMap, sync::Arc};

use super::{Engine, State, flow::Place};
use crate::{
    core::{
        describe::{self, Setting},
        traffic::{Busy, Flow, Waste, Wasted},
        verdicts::ending,
    },
    model::{
        feed::Feed,
        helm,
        object::{Document, ObjectId},
        route::{ApiVerb, Route},
        scope::Scope,
        traffic::{Counter, Estimate, Examined, Interest, Period, Sight},
        verdict::{Lack, Verdict},
        writer::{Role, Writer},
    },
};

/// With fewer sightings than this, a counter's verdicts may be luck.
const ENOUGH_SIGHTINGS: u32 = 20;
/// Waste that no named account explains needs a finding from this rate, and this share, on.
const LEAST_WASTE: f64 = 1.0;
const LEAST_SHARE: f64 = 0.3;
/// More possible clients than this are no lead.
const MAX_SUSPECTS: usize = 3;

/// One period, and what the user wants examined in it.
#[derive(Clone, Copy)]
struct Scrape<'a> {
    period: &'a Period,
    interest: &'a Interest,
}

impl<'a> Scrape<'a> {
    fn place(self, flow: &Flow) -> Option<Place<'a>> {
        let is_own = self.period.sample.as_ref().map(|it| &it.own_account) == flow.account.as_ref()
            && (flow.route.verb, &*flow.route.subresource) == (ApiVerb::Get, "status");
        let is_judged = (flow.route.is_content() || flow.route.is_discovery())
            && self.interest.namespaces.covers(&flow.address().namespace);
        let resource = self.interest.resources.get(&flow.route.resource);
        resource.filter(|_| is_judged && !is_own).map(|resource| Place { resource, cluster: None })
    }
}

impl Engine {
    pub(super) fn scraped(&mut self, period: &Period, interest: &Interest) {
        self.heard(Feed::Metrics);
        let (State { now, traffic, .. }, scrape) = (&mut self.state, Scrape { period, interest });
        traffic.estimator.add(*now, period, 3 * self.config.timing.scrape_every);
        traffic.attention.note(*now, period, |counter| match counter {
            Counter::Route(route) => {
                interest.resources.get(&route.resource).map(|it| it.sight != Sight::Forbidden)
            }
            Counter::Forbidden | Counter::Other => Some(true),
        });
        let flows_of = |(counter, since)| {
            let mut flows = traffic.estimator.flows(&counter, since);
            // Its share may be of earlier samples, so only the counter shows that it has stopped.
            flows.retain(|flow| 3.0 * traffic.estimator.latest(&counter) >= flow.rate);
            (counter, flows)
        };
        let all = BTreeMap::from_iter(traffic.attention.counters().into_iter().map(flows_of));
        for (counter, flows) in &all {
            let mut verdicts = self.judge_writes(flows, scrape);
            for flow in flows.iter().filter(|flow| flow.route.verb.is_read()) {
                verdicts.extend(self.judge_sampled_reads(flow, all.values().flatten(), scrape));
            }
            let sightings = flows.iter().filter_map(|flow| flow.sightings).sum::<u32>();
            let is_undecided = verdicts.iter().any(is_awaited) || sightings < ENOUGH_SIGHTINGS;
            if !self.needs_samples_of(counter) {
                self.state.traffic.attention.judged(counter, is_undecided);
            }
        }
        self.follow_releases(scrape);
        self.choose_polls(all.values().flatten(), scrape);
    }

    /// No counter tells one release's upgrades from other new Secrets, so only samples follow them.
    fn needs_samples_of(&self, counter: &Counter) -> bool {
        let State { now, findings, candidates, .. } = &self.state;
        let is_release = |id: &ObjectId| !helm::name_of(id).is_empty();
        *counter == Counter::Route(Route::new(ApiVerb::Create, "", "secrets", ""))
            && (self.estimated.iter().any(|id| is_release(id) && findings.any_on(id))
                || candidates.iter().any(|it| {
                    is_release(&it.object) && ending(it, *now, &self.config.timing).is_none()
                }))
    }

    fn was_just_seen(&self, flow: &Flow) -> bool {
        flow.seen_at.last() == Some(&self.state.now)
    }

    fn judge_sampled_reads<'a>(
        &mut self,
        flow: &Flow,
        all: impl Iterator<Item = &'a Flow>,
        scrape: Scrape<'_>,
    ) -> Option<Verdict> {
        let place = scrape.place(flow)?;
        if flow.account.is_none() {
            // It can only be a candidate, which is worth listing where no sample will say more.
            let each = (flow.rate - flow.counted.changes).max(0.0);
            let flow = Flow { rate_repeated: each, rate_each: each, ..flow.clone() };
            return (!scrape.interest.has_samples)
                .then(|| self.judge_reads(&flow, place, 0.0, true))?;
        }
        let is_own_write = |it: &&Flow| {
            it.account == flow.account
                && it.route.resource == flow.route.resource
                && !it.route.verb.is_read()
        };
        let own_writes = all.filter(is_own_write).map(|it| it.rate).sum();
        let rate_each = flow.rate_each * self.part_listed(flow, place, scrape);
        let flow = Flow { rate_each, ..flow.clone() };
        self.judge_reads(&flow, place, own_writes, self.was_just_seen(&flow))
    }

    /// A sample shows no selector and no page. Lists that each return a part of their collection may
    /// well be for different parts.
    fn part_listed(&self, flow: &Flow, place: Place<'_>, scrape: Scrape<'_>) -> f64 {
        let busiest = flow.addresses.first().map(|it| &it.0).filter(|it| it.name.is_empty());
        let part = busiest.zip(flow.counted.listed).and_then(|(address, listed)| {
            let objects = self.objects_in(&address.namespace, flow, place, scrape)?;
            Some((listed / flow.counted.accepted + 1.0) / (objects + 1.0))
        });
        part.filter(|_| 2.0 * flow.counted.accepted > flow.counted.total()).unwrap_or(1.0).min(1.0)
    }

    /// Without a watch, only the server's count over all namespaces is known.
    fn objects_in(
        &self,
        namespace: &str,
        flow: &Flow,
        place: Place<'_>,
        scrape: Scrape<'_>,
    ) -> Option<f64> {
        let Examined { kind, sight, .. } = place.resource;
        let covers_it = scrape.interest.namespaces.is_all() || !namespace.is_empty();
        match *sight == Sight::Watched && covers_it {
            true => Some(self.state.store.objects.count(kind, namespace) as f64),
            false => scrape.period.objects.get(&flow.route.resource).copied(),
        }
    }

    /// Names each account that must have sent wasted writes, and reports the rest with its suspects.
    fn judge_writes(&mut self, flows: &[Flow], scrape: Scrape<'_>) -> Vec<Verdict> {
        let (mut verdicts, mut named) = (Vec::new(), Vec::new());
        let mut suspects: Vec<(Waste, &Flow)> = Vec::new();
        let forbidden = self.state.traffic.estimator.latest(&Counter::Forbidden);
        let accounts = Vec::from_iter(flows.iter().filter(|it| it.account.is_some()));
        for flow in accounts.iter().filter(|it| !it.route.verb.is_read()) {
            let Some(place) = scrape.place(flow) else { continue };
            let setting = self.setting_in(flow, place, scrape);
            let changes = (place.resource.sight == Sight::Watched).then_some(setting.changes);
            // What RBAC refuses is in the samples too, and not in the route's counter.
            let may_be_forbidden = matches!(flow.counter, Counter::Route(_))
                && 2.0 * forbidden >= flow.rate
                && flow.share() < 0.8;
            let wastes = flow.wastes(changes, setting.is_unserved);
            let is_proven = |it: &&Wasted| 2.0 * it.proven >= flow.rate && !may_be_forbidden;
            if let Some(wasted) = wastes.iter().find(is_proven) {
                named.push((wasted.waste, flow.rate));
                verdicts.extend(self.judge_waste(flow, *wasted, &setting, place));
                continue;
            }
            for wasted in wastes {
                let judge = |it: &Document<'_>| {
                    describe::judge_waste(flow, wasted, &setting, it, &self.config)
                };
                let judgement = place.with_object(&flow.address(), judge).flatten();
                if judgement.is_some_and(|it| it.verdict.pattern().is_some()) {
                    suspects.push((wasted.waste, flow));
                }
            }
        }

        let rest = flows.iter().find(|it| it.account.is_none() && !it.route.verb.is_read());
        let Some(rest) = rest else { return verdicts };
        for mut wasted in rest.wastes(None, false) {
            let of_named = named.iter().filter(|it| it.0 == wasted.waste).map(|it| it.1);
            let unexplained = wasted.counted - of_named.sum::<f64>();
            let suspects = suspects.iter().filter(|it| it.0 == wasted.waste).map(|it| it.1);
            let suspects = Vec::from_iter(suspects);
            let flow = Flow::of_one_among(&suspects).unwrap_or_else(|| rest.clone());
            let is_notable =
                unexplained.min(flow.rate) >= LEAST_WASTE.max(LEAST_SHARE * wasted.counted);
            let Some(place) = scrape.place(&flow).filter(|_| is_notable) else { continue };
            let mut setting = self.setting_in(&flow, place, scrape);
            if suspects.len() <= MAX_SUSPECTS {
                setting.suspects = suspects.iter().filter_map(|it| it.account.clone()).collect();
            }
            setting.may_be_named = scrape.interest.has_samples && suspects.is_empty();
            if place.resource.sight == Sight::Watched && !suspects.is_empty() {
                wasted.stored = wasted.stored.min(setting.changes);
            }
            verdicts.extend(self.judge_waste(
                &flow,
                Wasted { counted: unexplained, ..wasted },
                &setting,
                place,
            ));
        }
        verdicts
    }

    fn setting_in(&mut self, flow: &Flow, place: Place<'_>, scrape: Scrape<'_>) -> Setting {
        Setting {
            objects: self.objects_in("", flow, place, scrape),
            ..self.setting_of(flow, place)
        }
    }

    fn judge_waste(
        &mut self,
        flow: &Flow,
        wasted: Wasted,
        setting: &Setting,
        place: Place<'_>,
    ) -> Option<Verdict> {
        place.with_object(&self.address_of(flow, place), |object| {
            let judgement = describe::judge_waste(flow, wasted, setting, object, &self.config)?;
            Some(self.conclude_flow(judgement, object, self.was_just_seen(flow)))
        })?
    }

    /// The name of a Helm release's Secret has its revision, so a few sightings give the pace.
    fn follow_releases(&mut self, Scrape { period, interest }: Scrape<'_>) {
        let mut sightings = Vec::from_iter(period.sample.iter().flat_map(|it| &it.sightings));
        sightings.retain(|it| {
            it.route.verb == ApiVerb::Update && interest.namespaces.covers(&it.address.namespace)
        });
        // The latest revision comes first, and makes the others old.
        sightings.sort_by_key(|it| std::cmp::Reverse((it.address.name.len(), &it.address.name)));
        for sighting in sightings {
            let resource = interest.resources.get(&sighting.route.resource);
            let Some(resource) = resource.filter(|it| it.sight != Sight::Watched) else { continue };
            let (account, now) = (sighting.account.clone(), self.state.now);
            let writer = Writer::Account { role: Role::of_account(&account), account };
            Place { resource, cluster: None }.with_object(&sighting.address, |record| {
                self.revision_stored(record, &writer, now, Some(Feed::Metrics))
            });
        }
    }

    fn choose_polls<'a>(&mut self, flows: impl Iterator<Item = &'a Flow>, scrape: Scrape<'_>) {
        let mut busy: BTreeMap<ObjectId, Busy> = BTreeMap::new();
        for flow in flows.filter(|flow| flow.route.verb.edits()) {
            let place = scrape.place(flow).filter(|it| it.resource.sight == Sight::Forbidden);
            let Some((place, account)) = place.zip(flow.account.as_ref()) else { continue };
            let stored = flow.share() * flow.counted.changes.min(flow.counted.accepted);
            for (address, share) in flow.addresses.iter().filter(|_| stored > 0.0) {
                let object = busy.entry(place.id(address.clone())).or_default();
                object.rate += share * stored;
                if !object.accounts.contains(account) {
                    object.accounts.push(Arc::clone(account));
                }
            }
        }
        let State { now, store, traffic, findings, candidates, .. } = &mut self.state;
        let polled = findings.iter().filter(|it| it.estimate == Some(Estimate::Polled));
        let is_suspected = |id: &&ObjectId| {
            candidates.of(&Scope::of(id)).iter().any(|it| {
                let is_live = ending(it, *now, &self.config.timing).is_none();
                is_live
                    && it.pattern.changes_content()
                    && is_awaited(&Verdict::Candidate(it.pattern, it.lack))
            })
        };
        let suspected = polled
            .map(|it| &it.diagnosis.object)
            .chain(traffic.polls.objects().filter(is_suspected));
        let is_unwatched = |id: &&ObjectId| !store.objects.is_watched(&id.kind, &id.namespace);
        let suspected = suspected.filter(is_unwatched).cloned().collect();
        let dropped = traffic.polls.choose(busy, suspected, scrape.period.sample.is_some());
        dropped.iter().for_each(|id| self.stop_polling(id));
    }

    /// `None` if the object cannot be read.
    pub(super) fn polled(&mut self, id: &ObjectId, object: Option<&Document<'_>>) {
        let State { now, store, traffic, .. } = &mut self.state;
        match object {
            _ if traffic.polls.get(id).is_none() => {}
            Some(object) if store.objects.knows(object) => {
                let circumstances = store.circumstances(id, *now);
                self.written(object, &circumstances, None);
            }
            Some(object) => self.listed(object),
            None => {
                traffic.polls.failed(id);
                self.stop_polling(id);
            }
        }
    }

    fn stop_polling(&mut self, id: &ObjectId) {
        if !self.state.store.objects.is_watched(&id.kind, &id.namespace) {
            self.state.store.objects.remove(id);
            self.state.forget_object(&Scope::of(id));
        }
    }
}

/// Whether more of the same would prove it.
fn is_awaited(verdict: &Verdict) -> bool {
    matches!(
        verdict,
        Verdict::Candidate(_, Lack::Repeats { .. } | Lack::Time { .. } | Lack::NextRepeat)
    )
}

#[cfg(test)]
mod tests;
