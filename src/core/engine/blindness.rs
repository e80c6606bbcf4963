//! What follows when writes may have gone unseen: they are counted, and the time proves nothing.

use std::{sync::Arc, time::Duration};

use super::Engine;
use crate::{
    core::{finding::SeenBy, signal::Outage, state::State},
    model::{
        object::{Document, Kind, ObjectId},
        scope::Scope,
        time::Time,
    },
};

/// A watch can have hung for this long before its failure shows.
const UNNOTICED_HANG: Duration = Duration::from_secs(70);

impl Engine {
    /// For an object that is listed, before the time up to `at` has passed.
    pub(super) fn look_for_missed_change(&mut self, object: &Document<'_>, at: Time) {
        // An audit log can show an object before a recording's first list does.
        if self.state.store.requests.of(&object.id).is_some_and(|known| !known.is_watched) {
            return;
        }
        let is_current = self.state.store.objects.is_current(object);
        if is_current.is_some() {
            self.state.has_relisted = true;
            if !self.is_live {
                self.sight.resume(at);
            }
            // In a recording, the list of a kind whose objects are all new looks like their creation.
            let outage =
                if self.is_live { Outage::Watch(object.id.kind.clone()) } else { Outage::Process };
            self.state.evidence.outages.ended(outage, at.max(self.state.now));
        }
        if is_current.unwrap_or_else(|| !self.sight.listed.contains_key(&object.id.kind)) {
            return;
        }
        self.state.count_missed(1, at.max(self.state.now));
        // A recording does not say when its watch broke, so it may have been right after the last event.
        if !self.is_live && at > self.state.now && !self.state.store.objects.is_blind(&object.id) {
            for scope in Vec::from_iter(self.state.ailing_hpas().cloned()) {
                self.discount_symptom(&scope, at.since(self.state.now), at);
            }
        }
    }

    /// An HPA may have recovered while it was not seen, so that time does not count toward a finding.
    pub(super) fn discount_symptom(&mut self, scope: &Scope, unseen: Duration, now: Time) {
        let is_proven =
            self.state.findings.on(scope.object()).any(|it| !it.diagnosis.pattern.is_loop());
        if let Some(sizing) = self.state.evidence.sizings.get_mut(scope).filter(|_| !is_proven) {
            Arc::make_mut(sizing).move_onsets(|since| since.plus(unseen).min(now));
        }
    }

    /// The watch of a kind has failed in the namespaces for which `is_affected`.
    pub(super) fn discount_hang(&mut self, kind: &Kind, is_affected: impl Fn(&str) -> bool) {
        let State { now, store, findings, .. } = &mut self.state;
        findings.discount(UNNOTICED_HANG, *now, |source| {
            matches!(source, SeenBy::Watch(watched, namespace) if *watched == *kind
                && is_affected(namespace)
                && store.objects.is_watched(kind, namespace))
        });
    }

    /// Forgets the objects that a finished list left out. Returns how many had been listed before.
    pub(super) fn sweep(&mut self, kind: &Arc<Kind>, forbidden_in: &[String]) -> u64 {
        let state = &mut self.state;
        let mut gone = state.store.objects.finish_list(kind, forbidden_in);
        let vanished = gone.len() as u64;
        // After a restart, there are findings about objects that were never listed.
        // A family without an owner goes by a prefix, which no list has.
        let diagnoses = state.findings.iter().map(|finding| &finding.diagnosis);
        let with_findings = diagnoses
            .filter(|found| found.members.as_ref() != Some(kind))
            .map(|found| &found.object);
        let restored = with_findings.chain(state.evidence.sizings.keys().map(Scope::object));
        let objects = &state.store.objects;
        let is_gone =
            |id: &&ObjectId| id.kind == *kind && !objects.contains(id) && !objects.is_blind(id);
        gone.extend(restored.filter(is_gone).cloned());
        gone.iter().for_each(|id| self.gone(id));
        vanished
    }
}
