//! Leads each observation along the way: store, fact, signal, description, rule, finding, incident.

mod blindness;
mod family;
mod incident;
mod request;
mod silence;
#[cfg(test)]
mod tests;
mod trail;

use std::{sync::Arc, time::Duration};

use foldhash::HashSet;

use super::{
    describe::{self, Around, COMPANION_REPEATS, Step},
    diagnose::{self, Context, Intent},
    fact::{Circumstances, Deed, Extent, Fact},
    finding::{Closed, FindingGate, Lineage, Proof, SeenBy},
    incident::Alike,
    signal::Outage,
    state::{Memory, State},
    store::{Scaler, Silences, Store, StoredHpa, silence_of},
    view::View,
};
use crate::model::{
    config::{Config, Subject},
    feed::{Feed, SILENCE},
    finding::{Diagnosis, Ending, Finding},
    hpa::{Hpa, HpaEvent, Surroundings},
    identity::Inquiry,
    namespaces::Namespaces,
    object::{Document, Kind, ObjectId, Path},
    observation::Observation,
    pattern::Pattern,
    query::{Question, Wishes},
    request::{Known, Request},
    scope::Scope,
    silence::Silenced,
    time::Time,
    verdict::{Gap, Lack, Verdict},
    writer::Writer,
};

const TICK: Duration = Duration::from_secs(1);
/// A live engine that hears nothing for this long, not even a tick, was frozen or not running.
const STALL: Duration = Duration::from_secs(3);
const FORGETTING_INTERVAL: Duration = Duration::from_mins(10);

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
    forgot_at: Time,
    /// Those whose first list is done.
    listed_kinds: HashSet<Arc<Kind>>,
    lineage: Lineage,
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
            let Diagnosis { object, managers, users, pattern, fields, .. } = &*finding.diagnosis;
            let managers = if managers.is_empty() { users } else { managers };
            let fields = if pattern.is_unstored() { &[][..] } else { fields };
            let ignores = |field| {
                config.ignores(Subject { object, managers, field, pattern: Some(*pattern) }, now)
            };
            let is_elsewhere =
                !object.namespace.is_empty() && !namespaces.covers(&object.namespace);
            is_elsewhere || (ignores(fields.first()) && fields.iter().map(Some).all(ignores))
        };
        state.closed.retain(|finding| !is_unwanted(finding));
        let unwanted = state.findings.close_all(state.now, Ending::Silenced, is_unwanted).len();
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
            Observation::Namespace(namespace) => self.read_silence(namespace),
            Observation::NamespaceGone(id) => drop(store.silences.remove(id)),
            Observation::Listing(kind) => {
                store.objects.begin_list(kind);
                self.state.has_relisted |= self.listed_kinds.contains(kind);
            }
            Observation::Listed(object) => self.listed(object),
            Observation::Synced(kind, forbidden_in) => {
                self.discount_hang(kind, |namespace| forbidden_in.iter().any(|it| it == namespace));
                if !self.listed_kinds.insert(kind.clone()) {
                    self.state.evidence.outages.ended(Outage::Watch(kind.clone()), self.state.now);
                }
                self.state.missed_changes += self.sweep(kind, forbidden_in);
            }
            Observation::Blind(kind) => {
                self.discount_hang(kind, |_| true);
                self.state.store.objects.go_blind(kind);
            }
            Observation::Dropped(kind) => {
                store.objects.begin_list(kind);
                self.sweep(kind, &[]);
                self.listed_kinds.remove(kind);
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
            Observation::Heard(feed) => self.heard(feed),
            Observation::Missed(feed) => {
                evidence.outages.ended(Outage::Feed, *now);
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
            Observation::Identified(Inquiry { object, finding, identities, .. }) => {
                let finding = findings.identify(object, *finding, identities);
                self.outcomes.extend(finding.cloned().map(Outcome::Identified));
            }
            Observation::Tick => {}
        }
        std::mem::take(&mut self.outcomes)
    }

    // From observations to facts.

    fn listed(&mut self, object: &Document<'_>) {
        let is_about_a_namesake = |finding: &Finding| {
            let uid = &finding.diagnosis.uid;
            !uid.is_empty() && !object.uid.is_empty() && *uid != object.uid
        };
        if self.state.findings.on(&object.id).any(is_about_a_namesake) {
            self.gone(&object.id);
        }
        let State { now, store, evidence, .. } = &mut self.state;
        store.objects.list(object, evidence.get(&Scope::of(&object.id)).map(|_| *now));
        store.members.list(object, &store.objects);
        store.top_owners.meet(object);
        self.state.select(&object.id, object);
        self.follow_hpa(object);
        self.read_settings(object);
    }

    fn written(
        &mut self,
        object: &Document<'_>,
        circumstances: &Circumstances,
        request: Option<&Request<'_>>,
    ) {
        let is_worth_keeping =
            |writer: &Writer, path: &Path| describe::is_worth_keeping(writer, &object.id, path);
        let Store { objects, delivery, .. } = &mut self.state.store;
        let Some(mut fact) = objects.write(object, circumstances, is_worth_keeping) else { return };
        if request.is_none() {
            let longest = self.config.timing.horizon();
            fact.at = delivery.date(&object.id.kind, fact.server_time, fact.at, longest);
            // The writes of a backlog that have no time of their own pile up at its end. In a
            // recording, a late creation may also come from a list, which has missed others.
            if fact.at < circumstances.now {
                let from = if let Deed::Created = fact.deed { fact.at } else { circumstances.now };
                let outage = Outage::Watch(object.id.kind.clone());
                self.state.evidence.outages.note(outage, from..=circumstances.now);
            }
        }
        self.follow_hpa(object);
        if fact.extent() == Extent::Other {
            self.read_settings(object);
        }
        if let (Deed::Changed(write), None) = (&fact.deed, request)
            && let Some(requests) = self.state.store.requests.of_mut(&object.id)
        {
            requests.watched(fact.at, write.versions.clone());
        }
        self.judge(fact, object, request);
    }

    fn deleted(&mut self, object: &Document<'_>, writer: Writer, at: Time) {
        if self.state.store.objects.remove(&object.id) {
            self.judge(Fact::new(at, writer, Deed::Deleted), object, None);
            self.gone(&object.id);
            self.state.retire(object);
        }
    }

    /// Reads what an object says about itself and others.
    fn read_settings(&mut self, object: &Document<'_>) {
        self.state.store.index.update(object);
        self.read_silence(object);
    }

    fn follow_hpa(&mut self, object: &Document<'_>) {
        let State { now, store, evidence, .. } = &mut self.state;
        if let Some(StoredHpa { hpa, uid, last_step, .. }) = store.hpas.update(object)
            && let Some(Step { cleared_by }) =
                describe::follow_hpa(evidence.sizing_of(hpa, uid), hpa, *now, &self.config.timing)
        {
            *last_step = cleared_by;
        }
    }

    // From facts to verdicts, and from verdicts to findings.

    fn judge(&mut self, fact: Fact, object: &Document<'_>, request: Option<&Request<'_>>) {
        let (at, feed) = (fact.at, request.map(|request| request.feed));
        let scope = Scope::of(self.state.store.objects.shared_id(&object.id));
        self.state.select(&object.id, object);
        self.count_pod(&fact, object);
        self.judge_family(&fact, object);
        self.follow(&scope, &fact, object, None);
        let state = &mut self.state;
        state.count(scope.object(), &fact);
        self.outcomes.push(Outcome::Counted {
            object: object.id.clone(),
            writer: fact.writer.clone(),
            extent: fact.extent(),
        });
        let source = || match fact.deed {
            Deed::NotStored(_) | Deed::Refused(..) => Outage::Feed,
            _ => Outage::Watch(object.id.kind.clone()),
        };
        let (index, writer) = (&state.store.index, fact.writer.clone());
        let around = Around {
            autoscalers: index.hpas_of(&object.id).count(),
            outages: &state.evidence.outages.of(source),
            rewrites_owner: &|| {
                let mut owners = state.store.objects.owners(&object.id);
                owners.any(|owner| {
                    state.candidates.has_writer(
                        &Scope::of(&owner),
                        &writer,
                        at,
                        &self.config.timing,
                    )
                })
            },
            is_late: request.is_none() && at < state.now,
            is_prunable: &|| index.pruner_of(object).is_some(),
            body_differs: &|| {
                request.and_then(Intent::of_request).is_some_and(|it| it.differs_from(object))
            },
        };
        let mut judgements =
            describe::judge(fact, object, &around, &mut state.evidence, &self.config);
        let Some(last) = judgements.last() else { return };
        if let Verdict::Unknown(Gap::Limit(limit)) = last.verdict {
            state.count_beyond(limit, &object.id);
        }

        for repeat in judgements.iter_mut().filter_map(|judgement| judgement.repeat.as_mut()) {
            let closed =
                self.state.findings.close_outdated(&scope, repeat, at, &self.config.timing);
            self.closed(closed);
        }
        let mut silenced = self.state.store.silences.on(&object.id, self.state.now);
        // A request may be about an object that the store does not have.
        if let Some(silence) = request.and_then(|_| silence_of(object)) {
            silenced.extend(silence.patterns_at(self.state.now));
        }
        let admission = FindingGate { feed, ..self.admission(Some(object)) };
        let proof = admission.review(&scope, &mut judgements, &silenced);
        self.state.remember(&scope, &judgements, &self.config.timing);
        self.measure(&scope, &judgements, at);
        let Some(Proof { repeat, fields }) = proof else { return };

        let State { store, evidence, .. } = &self.state;
        let began = repeat.trace.beat.start(COMPANION_REPEATS);
        let last_rise =
            |hpa: &Scaler| evidence.sizings.get(&Scope::of(&hpa.id))?.last_rise.as_deref();
        let signals = evidence.get(&scope);
        let mut declarers =
            signals.map(|signals| signals.declarers.since(began)).unwrap_or_default();
        if request.is_some_and(|request| request.known != Known::Everything) {
            declarers.extend(store.top_owners.get(&object.id).sources);
        }
        let kept =
            store.requests.last_sent(&object.id).filter(|_| repeat.pattern == Pattern::Churn);
        let kept = kept
            .filter(|sent| repeat.trace.sides.iter().any(|side| sent.writer.may_be(&side.writer)));
        let intent = request
            .and_then(Intent::of_request)
            .or_else(|| kept.and_then(|sent| Intent::of_body(&sent.body, sent.attempt, true)));
        let context = Context {
            index: &store.index,
            declarers: &declarers,
            last_rise: store.index.hpas_of(&object.id).find_map(last_rise),
            intent: intent.as_ref(),
            requests: store.requests.of(&object.id),
            refusals: signals.map_or(&[], |signals| &signals.refusals.0),
        };
        let diagnosis = diagnose::diagnose(&repeat, fields, object, &context);
        self.open(diagnosis, &repeat, Some(object), feed);
    }

    /// `around` is what a look-up has found.
    fn judge_hpa(&mut self, scope: &Scope, around: Option<Surroundings>) -> Option<()> {
        let (id, now) = (scope.object(), self.state.now);
        let (stored, sizing) = self.state.hpa(scope)?;
        let mut judgements = [describe::judge_hpa(sizing, &stored.hpa, now, &self.config.timing)?];
        let silenced = self.state.store.silences.on(id, now);
        let proof = self.admission(None).review(scope, &mut judgements, &silenced);

        let stored = self.state.store.hpas.get_mut(id)?;
        stored.verdict = Some(judgements[0].verdict);
        let Proof { repeat, .. } = proof?;
        // The status says why an HPA is blind, and thousands can go blind at once.
        let needs_look_up = around.is_none() && self.is_live && repeat.pattern != Pattern::Blind;
        if needs_look_up || stored.awaits_look_up {
            stored.verdict = Some(Verdict::Candidate(repeat.pattern, Lack::LookUp));
            if !std::mem::replace(&mut stored.awaits_look_up, true) {
                self.outcomes.push(Outcome::LookUp(Box::new(stored.hpa.clone())));
            }
            return None;
        }
        let ((stored, sizing), index) = (self.state.hpa(scope)?, &self.state.store.index);
        let around = around.unwrap_or_default();
        self.open(
            diagnose::diagnose_hpa(repeat.pattern, stored, sizing, around, index, now),
            &repeat,
            None,
            None,
        );
        Some(())
    }

    fn admission<'a>(&'a mut self, written: Option<&'a Document<'a>>) -> FindingGate<'a> {
        let State { now, store, evidence, findings, candidates, .. } = &mut self.state;
        let (lineage, config) = (&mut self.lineage, &self.config);
        FindingGate {
            findings,
            lineage,
            objects: &store.objects,
            caught_up_at: store.delivery.caught_up_at,
            candidates,
            evidence,
            config,
            now: *now,
            written,
            feed: None,
        }
    }

    // What time and absence bring.

    fn pass_time(&mut self, at: Time, is_tick: bool) {
        let now = at.max(self.state.now);
        self.state.now = now;
        if is_tick || now.since(self.ticked_at) >= TICK {
            let passed = now.since(std::mem::replace(&mut self.ticked_at, now));
            let was_stalled = self.is_live && passed >= STALL;
            if was_stalled {
                self.state.evidence.outages.ended(Outage::Process, now);
            }
            let mut ailing = Vec::from_iter(self.state.ailing_hpas().cloned());
            ailing.sort_unstable();
            for scope in ailing {
                // While its kind is blind, what is known of an HPA may be long out of date.
                let ObjectId { kind, namespace, .. } = scope.object();
                if was_stalled || !self.state.store.objects.is_watched(kind, namespace) {
                    self.discount_symptom(&scope, passed, now);
                } else {
                    self.judge_hpa(&scope, None);
                }
            }
            self.close_stopped(passed, was_stalled);
            self.outcomes
                .extend(self.state.store.silences.due(now).into_iter().map(Outcome::Warning));
        }
        self.state.keep_to_limits(self.is_live);
        if now.since(self.forgot_at) >= FORGETTING_INTERVAL {
            self.forgot_at = now;
            self.state.forget_older_than(self.config.timing.horizon());
        }
    }

    fn close_stopped(&mut self, passed: Duration, was_stalled: bool) {
        let State { now, findings, heard_at, store: Store { objects, .. }, .. } = &mut self.state;
        let is_blind = |source: SeenBy<'_>| matches!(source, SeenBy::Watch(kind, namespace) if !objects.is_watched(kind, namespace));
        findings.discount(passed, *now, |source| was_stalled || is_blind(source));
        let stopped = findings.close_stopped(*now, &self.config.timing, |source| match source {
            // Nothing tells a dead feed from a quiet one, but that it is heard again.
            SeenBy::Feed(feed) if self.is_live => heard_at[feed as usize],
            source => (!is_blind(source)).then_some(*now),
        });
        self.closed(stopped);
    }

    fn heard(&mut self, feed: Feed) {
        let State { now, findings, heard_at, evidence, .. } = &mut self.state;
        let silence = now.since(heard_at[feed as usize].replace(*now).unwrap_or_default());
        if silence > SILENCE {
            // The outage lies before the requests that arrive now, which have times of their own.
            evidence.outages.ended(Outage::Feed, now.minus(SILENCE));
            findings.discount(silence, *now, |source| source == SeenBy::Feed(feed));
        }
    }

    fn gone(&mut self, id: &ObjectId) {
        let (state, scope) = (&mut self.state, Scope::of(id));
        state.forget_object(&scope);
        let ends = |finding: &Finding| !finding.diagnosis.pattern.outlives_object();
        let closed = state.findings.close_on(&scope, state.now, Ending::Deleted, ends);
        self.closed(closed);
    }
}
