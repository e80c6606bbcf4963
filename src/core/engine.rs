//! Leads each observation along the way: store, fact, signal, description, rule, finding, incident.

mod blindness;
mod by_product;
mod family;
mod flow;
mod hpa;
mod incident;
mod judge;
mod object;
mod request;
mod resync;
mod sample;
mod sight;
mod silence;
#[cfg(test)]
mod tests;
mod time;
mod trail;

use std::{sync::Arc, time::Duration};

use self::sight::Sight;
use super::{
    fact::Extent,
    finding::{Closed, Lineage, SeenBy},
    incident::Alike,
    signal::Outage,
    state::{Memory, State},
    store::{Silences, Store},
    view::View,
};
use crate::model::{
    config::Config,
    event::Recorded,
    finding::{Ending, Finding},
    hpa::{Hpa, HpaEvent},
    identity::Inquiry,
    namespaces::Namespaces,
    object::ObjectId,
    observation::Observation,
    query::{Question, Wishes},
    scope::Scope,
    silence::Silenced,
    time::Time,
    writer::Writer,
};

const TICK: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(crate) enum Outcome {
    Counted {
        object: ObjectId,
        writer: Writer,
        extent: Extent,
    },
    /// With the findings that are like it, as they are now.
    Opened(Finding, Alike),
    Closed(Finding, Alike),
    /// The engine wants to know what lies around this HPA before it opens a finding.
    LookUp(Box<Hpa>),
    /// The engine wants to see this object, which a GitOps tool keeps applying.
    Fetch(ObjectId),
    /// The engine wants to know which workloads are behind a finding's writers.
    Inquiry(Box<Inquiry>),
    /// The finding has the answer to that.
    Identified(Finding),
    /// A silence has a flaw, or has ended.
    Warning(Silenced),
}

#[derive(Default)]
pub(crate) struct Engine {
    config: Config,
    /// Its caller sends ticks, and answers every [`Outcome::LookUp`] and [`Outcome::Inquiry`].
    is_live: bool,
    state: State,
    ticked_at: Time,
    tidied_at: Time,
    forgot_at: Time,
    sight: Sight,
    lineage: Lineage,
    /// The objects that have had an estimated finding, which a better one may replace.
    estimated: Vec<ObjectId>,
    outcomes: Vec<Outcome>,
}

impl Engine {
    pub(crate) fn new(config: Config, wishes: Wishes) -> Self {
        let store = Store { silences: Silences::of_rules(&config.ignore), ..Store::default() };
        Self { config, state: State { wishes, store, ..State::default() }, ..Self::default() }
    }

    pub(crate) fn live(self) -> Self {
        Self { is_live: true, ..self }
    }

    /// Its view has this many of the findings that closed last.
    pub(crate) fn keeping_closed(mut self, room: usize) -> Self {
        self.state.closed = Closed::with_room_for(room);
        self
    }

    pub(crate) fn view(&self) -> View<'_> {
        View { state: &self.state, config: &self.config }
    }

    /// Takes over from an earlier process. Each kind counts as blind until it has been listed.
    /// Returns the findings as if they opened now, and how many today's settings leave out.
    pub(crate) fn restore(
        &mut self,
        memory: Memory,
        namespaces: &Namespaces,
    ) -> (Vec<Outcome>, usize) {
        let (state, config) = (&mut self.state, &self.config);
        state.restore(memory);
        let now = state.now;
        self.ticked_at = now;
        state.evidence.outages.ended(Outage::Process, now.plus(TICK));
        let is_unwanted = |finding: &Finding| {
            let namespace = &finding.diagnosis.object.namespace;
            let is_elsewhere = !namespace.is_empty() && !namespaces.covers(namespace);
            is_elsewhere || finding.diagnosis.is_ignored_by(config, now)
        };
        state.closed.retain(|finding| !is_unwanted(finding));
        let unwanted = state.findings.close_all(state.now, Ending::Silenced, is_unwanted).len();
        let estimated = state.findings.iter().filter(|it| it.estimate.is_some());
        self.estimated = estimated.map(|it| it.diagnosis.object.clone()).collect();
        let reopen =
            |finding: &Finding| Outcome::Opened(finding.clone(), state.incidents.add(finding));
        (state.findings.iter().map(reopen).collect(), unwanted)
    }

    /// Time never runs backwards: an earlier `at` counts as the latest time seen.
    pub(crate) fn observe(&mut self, at: Time, observation: Observation<'_>) -> Vec<Outcome> {
        if let Observation::Listed(object) | Observation::Added(object) = observation {
            self.look_for_missed_change(object, at);
        }
        self.pass_time(at, matches!(observation, Observation::Tick));
        let State { now, store, evidence, findings, wishes, .. } = &mut self.state;
        match observation {
            Observation::Server(server) => store.index.server = server,
            Observation::Served(resource) => {
                if let Some(Question::About(query)) = &mut wishes.question {
                    query.learn_names_of(resource);
                }
            }
            Observation::Catalog(served) => store.silences.check_kinds(&self.config.ignore, served),
            Observation::Namespace(namespace) => {
                store.teams.read(namespace, &self.config.team_from);
                self.read_silence(namespace);
            }
            Observation::NamespaceGone(id) => {
                store.teams.remove(id);
                store.silences.remove(id);
            }
            Observation::Listing(kind) => {
                store.objects.begin_list(kind);
                self.state.has_relisted |= self.sight.listed.contains_key(kind);
            }
            Observation::Listed(object) => self.listed(object),
            Observation::Synced(kind, forbidden_in) => {
                self.discount_hang(kind, |namespace| forbidden_in.iter().any(|it| it == namespace));
                if self.sight.listed.insert(kind.clone(), self.state.now).is_some() {
                    self.state.evidence.outages.ended(Outage::Watch(kind.clone()), self.state.now);
                }
                let vanished = self.sweep(kind, forbidden_in);
                self.state.count_missed(vanished, self.state.now);
            }
            Observation::Blind(kind) => {
                self.discount_hang(kind, |_| true);
                self.state.store.objects.go_blind(kind);
            }
            Observation::Dropped(kind) => {
                store.objects.begin_list(kind);
                self.sweep(kind, &[]);
                self.sight.listed.remove(kind);
                self.state.counts.forget_kind(kind);
            }
            Observation::Unwatched(kind) => {
                let closed = findings.close_all(*now, Ending::Unwatched, |finding| {
                    finding.diagnosis.watched_kind() == kind
                });
                self.closed(closed);
                self.sweep(kind, &[]);
            }
            Observation::WritesRepeat => self.state.forget_evidence(),
            Observation::FirstAfterClockJump(object) if store.objects.contains(&object.id) => {
                self.listed(object)
            }
            Observation::Added(object) if store.objects.knows(object) => self.listed(object),
            Observation::Added(object)
            | Observation::FirstAfterClockJump(object)
            | Observation::Written(object) => {
                let circumstances = store.circumstances(&object.id, *now);
                self.written(object, &circumstances, None);
            }
            Observation::Deleted(object) => {
                let longest = self.config.timing.horizon();
                let at = store.delivery.date(&object.id.kind, None, *now, longest);
                self.deleted(object, Writer::Unknown, at)
            }
            Observation::Requested(request) => self.requested(request),
            Observation::Called(call, resource) => self.called(call, resource),
            Observation::Scraped(period, interest) => self.scraped(period, interest),
            Observation::Polled(id, object) => self.polled(id, object),
            Observation::EventRecorded(event) => {
                let now = *now;
                self.event_recorded(event, Recorded::writer_of(event), now)
            }
            Observation::Heard(feed) => self.heard(feed),
            Observation::Missed(feed) => {
                evidence.outages.ended(Outage::Feed, *now);
                self.sight.feeds[feed as usize] = *now;
                findings
                    .discount(self.config.timing.horizon(), *now, |by| by == SeenBy::Feed(feed));
            }
            Observation::Unfed(feed) => {
                let closed = findings.close_fed_by(feed, *now);
                self.closed(closed);
            }
            Observation::HpaEvent(event) => {
                if let Some(event) = HpaEvent::read(&event.tree())
                    && let Some(sizing) = evidence.sizings.get_mut(&Scope::of(&event.hpa))
                {
                    Arc::make_mut(sizing).note(event);
                }
            }
            Observation::LookedUp(id, around) => {
                store.hpas.get_mut(id).into_iter().for_each(|stored| stored.awaits_look_up = false);
                self.judge_hpa(&Scope::of(id), Some(*around));
            }
            Observation::Fetched(object) => evidence.resyncs.offer(object, None, None, *now),
            Observation::Identified(inquiry) => self.identified(inquiry),
            Observation::Tick => {}
        }
        std::mem::take(&mut self.outcomes)
    }
}
