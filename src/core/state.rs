//! Everything that the engine has learned, kept within its limits, and the part that is saved.

use std::{sync::Arc, time::Duration};

use foldhash::HashSet;

use super::{
    budget,
    describe::{self, Judgement},
    description::MANY,
    fact::{Deed, Fact, WriteCounts},
    finding::{Closed, Findings, Open},
    incident::Incidents,
    signal::{Evidence, Signals, Sizing},
    store::{Store, StoredHpa},
    traffic::Traffic,
    trail::Trails,
    verdicts::{Candidates, Notes, ending},
};
use crate::model::{
    config::Timing,
    feed::Feed,
    finding::{Diagnosis, Finding},
    limits::Limit,
    object::{Document, ObjectId, Path},
    query::{Question, Wishes},
    scope::Scope,
    time::Time,
    verdict::Candidate,
};

#[derive(Debug, Default)]
pub(super) struct State {
    pub(super) now: Time,
    pub(super) store: Store,
    pub(super) counts: WriteCounts,
    pub(super) evidence: Evidence,
    pub(super) candidates: Candidates,
    pub(super) notes: Notes,
    pub(super) traffic: Traffic,
    pub(super) trails: Trails,
    pub(super) findings: Findings,
    pub(super) closed: Closed,
    pub(super) incidents: Incidents,
    /// An object that their question names keeps its counts and verdicts, however quiet it is.
    pub(super) wishes: Wishes,
    /// The objects that have had the labels and the name which the wishes ask for. Only a report can ask.
    pub(super) selected: HashSet<ObjectId>,
    pub(super) limits_reached: [u64; Limit::ALL.len()],
    /// The object that last ran into each limit, where one is to blame.
    pub(super) last_beyond: [Option<ObjectId>; Limit::ALL.len()],
    /// The objects that a later list has found changed, new or gone.
    pub(super) missed_changes: u64,
    /// When lists first and last found such an object.
    pub(super) missed_between: Option<(Time, Time)>,
    /// A watch has started over with a list.
    pub(super) has_relisted: bool,
    pub(super) heard_at: [Option<Time>; Feed::ALL.len()],
}

/// What outlives a restart. The objects are left out, since a list brings them back, and no value
/// that may be secret is in it. It shares its bulk with the engine, so it is quick to take.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Memory {
    pub(crate) now: Time,
    pub(crate) signals: Vec<(Scope, Arc<Signals>)>,
    /// Of the HPAs that have a symptom.
    pub(crate) sizings: Vec<(Scope, Arc<Sizing>)>,
    pub(crate) candidates: Vec<Candidate>,
    pub(crate) findings: Vec<Open>,
    pub(crate) findings_opened: u64,
    /// Oldest first.
    pub(crate) closed: Vec<Finding>,
}

impl State {
    pub(super) fn memory(&self, timing: &Timing) -> Memory {
        let (findings, findings_opened) = self.findings.to_save();
        let ailing =
            self.evidence.sizings.iter().filter(|(_, sizing)| describe::symptom(sizing).is_some());
        Memory {
            now: self.now,
            signals: self
                .evidence
                .iter()
                .map(|(scope, signals)| (scope.clone(), signals.clone()))
                .collect(),
            sizings: ailing.map(|(scope, sizing)| (scope.clone(), sizing.clone())).collect(),
            candidates: self
                .candidates
                .iter()
                .filter(|candidate| ending(candidate, self.now, timing).is_none())
                .cloned()
                .collect(),
            findings,
            findings_opened,
            closed: self.closed.iter().cloned().collect(),
        }
    }

    pub(super) fn restore(&mut self, memory: Memory) {
        self.now = memory.now;
        self.evidence = Evidence::restored(memory.signals, memory.sizings);
        self.candidates = memory.candidates.into_iter().collect();
        self.findings = Findings::restored(memory.findings, memory.findings_opened);
        memory.closed.into_iter().for_each(|finding| self.closed.push(finding));
    }

    /// With the course of the HPA that it is about, or that alone scales the workload whose size loops.
    pub(super) fn charted(&self, finding: Finding) -> Finding {
        let diagnosis = finding.diagnosis.clone();
        let Diagnosis { object, pattern, fields, .. } = &*diagnosis;
        let is_sized = fields.iter().any(Path::is_replicas);
        let mut scalers = self.store.index.hpas_of(object).filter(|_| is_sized);
        let hpa = match (scalers.next(), scalers.next()) {
            _ if !pattern.is_loop() => Some(object),
            (Some(only), None) => Some(&only.id),
            _ => None,
        };
        let sizing = hpa.and_then(|hpa| self.evidence.sizings.get(&Scope::of(hpa)));
        Finding { course: sizing.map(|sizing| sizing.course.clone()), ..finding }
    }

    pub(super) fn hpa(&self, scope: &Scope) -> Option<(&StoredHpa, &Sizing)> {
        Some((self.store.hpas.get(scope.object())?, self.evidence.sizings.get(scope)?))
    }

    pub(super) fn ailing_hpas(&self) -> impl Iterator<Item = &Scope> {
        let sizings = self.evidence.sizings.iter();
        sizings.filter_map(|(scope, sizing)| describe::symptom(sizing).map(|_| scope))
    }

    pub(super) fn remember(&mut self, scope: &Scope, judgements: &[Judgement], timing: &Timing) {
        self.candidates.take(scope, judgements, self.now);
        if self.wishes.question.is_some() {
            self.notes.take(
                scope,
                judgements,
                names(&self.wishes, scope.object()),
                self.now,
                timing,
            );
        }
    }

    /// Reads go to more objects than could have notes, so only the one that is asked about gets them.
    pub(super) fn note_if_asked(&mut self, id: &ObjectId, judgement: Judgement, timing: &Timing) {
        if names(&self.wishes, id) {
            self.notes.take(&Scope::of(id), &[judgement], true, self.now, timing);
        }
    }

    /// `object` is the one of that `id`, or a member of its family.
    pub(super) fn select(&mut self, id: &ObjectId, object: &Document<'_>) {
        if self.wishes.filter.picks(id, object) {
            self.selected.insert(id.clone());
        }
    }

    /// Only what is about the name outlives an object.
    pub(super) fn forget_object(&mut self, scope: &Scope) {
        self.store.index.remove(scope.object());
        self.store.hpas.remove(scope.object());
        self.store.members.remove(scope.object());
        self.store.top_owners.remove(scope.object());
        self.store.silences.remove(scope.object());
        self.store.teams.remove(scope.object());
        self.store.edits.remove(scope.object());
        self.evidence.sizings.remove(scope);
        self.evidence.resyncs.remove(scope.object());
        self.evidence.remove(&Scope::Family(scope.object().clone()));
        self.findings.crowded_out.remove(scope);
        self.candidates.end(scope, |candidate| !candidate.pattern.outlives_object());
        self.notes.end(scope);
    }

    pub(super) fn count(&mut self, object: &ObjectId, fact: &Fact) {
        self.counts.count(object.clone(), &fact.writer, fact.extent(), fact.at);
        let is_stored = !matches!(fact.deed, Deed::NotStored(_) | Deed::Refused(..));
        self.traffic.changes.note(object, fact.writer.account(), is_stored, self.now);
    }

    pub(super) fn count_beyond(&mut self, limit: Limit, object: &ObjectId) {
        self.limits_reached[limit as usize] += 1;
        self.last_beyond[limit as usize] = Some(object.clone());
    }

    /// Lets go of the counts and verdicts of a deleted object.
    pub(super) fn retire(&mut self, object: &Document<'_>) {
        if self.findings.any_on(&object.id) {
            return;
        }
        if object.has_random_name() && !names(&self.wishes, &object.id) {
            self.counts.forget_object(&object.id);
            self.notes.forget(&Scope::of(&object.id));
        } else {
            self.counts.retire_object(&object.id);
        }
    }

    /// Open findings stay.
    pub(super) fn forget_evidence(&mut self) {
        self.evidence.retain(|_, _| false);
        self.candidates.keep(|_| false);
        self.trails.keep(|_| false);
        let now = self.now;
        for sizing in
            self.evidence.sizings.values_mut().filter(|it| describe::symptom(it).is_some())
        {
            Arc::make_mut(sizing).move_onsets(|_| now);
        }
    }

    pub(super) fn keep_to_limits(&mut self, is_live: bool) {
        // In a replay, forgetting an object's requests would forget the object.
        if is_live && self.store.requests.keep_to_limit() {
            self.limits_reached[Limit::Senders as usize] += 1;
        }
        let Self { now, store, counts, evidence, candidates, notes, findings, wishes, .. } = self;
        let shed = budget::keep(evidence, &mut store.objects, findings);
        if shed > 0 {
            self.limits_reached[Limit::Memory as usize] += shed;
            candidates.keep(|scope| evidence.get(scope).is_some());
        }
        if counts.is_full() {
            counts.trim(*now, |id| findings.any_on(id) || names(wishes, id));
            notes.keep(|scope| counts.writes_to(scope.object()) > 0);
        }
    }

    /// A finding keeps its team while its object is not there to say, as after a restart.
    pub(super) fn update_teams(&mut self) {
        let Store { teams, objects, .. } = &self.store;
        for finding in self.findings.iter_mut() {
            let id = &finding.diagnosis.object;
            if finding.team.is_none() || objects.contains(id) {
                finding.team = teams.of(id, objects).or(finding.team.take());
            }
        }
    }

    pub(super) fn count_missed(&mut self, objects: u64, at: Time) {
        self.missed_changes += objects;
        if objects > 0 {
            self.missed_between = Some((self.missed_between.map_or(at, |(first, _)| first), at));
        }
    }

    /// Drops what is only kept while it repeats fast.
    pub(super) fn forget_idle(&mut self) {
        self.evidence.events.forget_idle(self.now);
        self.traffic.reads.forget_idle(self.now);
        self.traffic.changes.forget_idle(self.now);
    }

    pub(super) fn forget_older_than(&mut self, horizon: Duration) {
        self.incidents.forget_closed();
        self.findings.forget_closed();
        let Self { now, store, counts, evidence, candidates, notes, findings, wishes, .. } = self;
        findings.crowded_out.retain(|_, refused_at| now.since(*refused_at) <= horizon);
        // A loop that backs off beyond the horizon is still followed while its finding is open.
        let is_needed = |id: &ObjectId, at: Time| now.since(at) <= horizon || findings.any_on(id);
        evidence.retain(|scope, signals| is_needed(scope.object(), signals.last_seen));
        evidence.clients.forget_idle(*now);
        evidence.resyncs.forget_before(now.minus(horizon));
        store.releases.forget_before(now.minus(horizon));
        let slowest_proof = now.minus(horizon.saturating_mul(MANY as u32));
        evidence.outages.forget_before(slowest_proof);
        store.edits.forget_before(slowest_proof);
        store.forget_quiet(is_needed);
        store.members.forget_before(now.minus(horizon), &store.objects);
        store.top_owners.keep(|id| evidence.get(&Scope::of(id)).is_some());
        counts.forget_retired(|id, at| is_needed(id, at) || names(wishes, id));
        candidates.keep(|scope| evidence.get(scope).is_some());
        self.trails.keep(|scope| !candidates.of(scope).is_empty());
        notes.keep(|scope| counts.writes_to(scope.object()) > 0);
    }
}

fn names(wishes: &Wishes, object: &ObjectId) -> bool {
    wishes.question.as_ref().and_then(Question::query).is_some_and(|query| query.matches(object))
}
