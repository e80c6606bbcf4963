//! The way of an HPA's status to its verdict, and after a look-up to a finding.

use super::{Engine, Outcome, State};
use crate::{
    core::{
        describe::{self, Step},
        diagnose,
        finding::Proof,
        store::StoredHpa,
    },
    model::{
        finding::{Ending, Finding},
        hpa::Surroundings,
        object::Document,
        pattern::Pattern,
        scope::Scope,
        verdict::{Lack, Verdict},
    },
};

impl Engine {
    pub(super) fn follow_hpa(&mut self, object: &Document<'_>) {
        let State { now, store, evidence, .. } = &mut self.state;
        if let Some(StoredHpa { hpa, uid, last_step, .. }) = store.hpas.update(object)
            && let Some(Step { cleared_by }) =
                describe::follow_hpa(evidence.sizing_of(hpa, uid), hpa, *now, &self.config.timing)
        {
            *last_step = cleared_by;
        }
    }

    /// `around` is what a look-up has found.
    pub(super) fn judge_hpa(&mut self, scope: &Scope, around: Option<Surroundings>) -> Option<()> {
        let (id, now) = (scope.object(), self.state.now);
        let (stored, sizing) = self.state.hpa(scope)?;
        let mut judgements = [describe::judge_hpa(sizing, &stored.hpa, now, &self.config.timing)?];
        if judgements[0].verdict == Verdict::Loop(Pattern::Blind) && stored.fails_anew {
            self.close_outdated(scope);
        }
        let silenced = self.state.store.silences.on(id, now);
        let proof = self.finding_gate(None).review(scope, &mut judgements, &silenced);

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

    /// An HPA can stay blind for another cause once the first is mended, and then needs another fix.
    fn close_outdated(&mut self, scope: &Scope) -> Option<()> {
        self.state.store.hpas.get_mut(scope.object())?.fails_anew = false;
        self.state.findings.on(scope.object()).next()?;
        let ((stored, sizing), State { now, store, .. }) = (self.state.hpa(scope)?, &self.state);
        let around = Surroundings::default();
        let new =
            diagnose::diagnose_hpa(Pattern::Blind, stored, sizing, around, &store.index, *now);
        let is_outdated = |Finding { diagnosis: old, .. }: &Finding| {
            old.pattern == Pattern::Blind && old.cause_code() != new.cause_code()
        };
        let outdated =
            self.state.findings.close_on(scope, self.state.now, Ending::Refined, is_outdated);
        self.closed(outdated);
        Some(())
    }
}
