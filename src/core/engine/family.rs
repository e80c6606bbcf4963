//! The way of a fact that concerns a family: its signal is the owner's, its finding the topmost's.

use super::{Engine, State};
use crate::{
    core::{
        describe::{self, Around, FamilyCounts},
        diagnose::{self, Context},
        fact::{Deed, Fact, Stage},
        finding::Proof,
        signal::Outage,
    },
    model::{
        finding::{Ending, Finding},
        limits::Limit,
        object::Document,
        pattern::Pattern,
        scope::Scope,
    },
};

impl Engine {
    /// Returns whether a finding has counted the write.
    pub(super) fn judge_family(&mut self, fact: &Fact, member: &Document<'_>) -> bool {
        let mut is_counted = false;
        self.judge_member(fact, member, &mut is_counted);
        is_counted
    }

    fn judge_member(
        &mut self,
        fact: &Fact,
        member: &Document<'_>,
        is_counted: &mut bool,
    ) -> Option<()> {
        let State { now, store, evidence, .. } = &mut self.state;
        store.top_owners.offer(member);
        if matches!(fact.deed, Deed::Created) {
            store.top_owners.meet(member);
            // A name that comes back is not fresh.
            let earlier = evidence.get(&Scope::of(&member.id));
            if earlier.is_some_and(|signals| signals.lives.deletion.is_some()) {
                return None;
            }
        }
        let event = store.members.take(fact, member, &store.objects)?;
        let (family, stage) = (event.family.clone(), event.stage.clone());
        let counts = FamilyCounts {
            asked_for: store.objects.largest_count(&family.owner),
            left_lying: store.members.lying_in(&family),
        };
        let is_crowded = stage == Stage::Born
            && evidence.get(&Scope::Family(family.owner.clone())).is_some_and(|signals| {
                describe::crowds_out_a_kind(
                    signals,
                    &family.kind,
                    now.minus(self.config.timing.horizon()),
                )
            });
        let outages = &evidence.outages.of(|| Outage::Watch(family.kind.clone()));
        let around = Around { outages, ..Around::NOTHING };
        let judgement =
            describe::judge_member(event, member, &counts, &around, evidence, &self.config);

        let owners = Vec::from_iter(store.objects.with_owners(&family.owner));
        let (owner, scope) = (owners.last()?, Scope::of(owners.last()?));
        *is_counted = self.follow(&scope, fact, member, Some(&stage));
        self.state.select(owner, member);
        if is_crowded {
            self.state.count_beyond(Limit::Kinds, &family.owner);
        }
        let (judgement, State { now, store, evidence, findings, .. }) =
            (judgement?, &mut self.state);
        // What a deleted owner leaves behind goes on for a moment.
        let deletion = evidence.get(&scope).and_then(|signals| signals.lives.deletion.as_ref());
        if deletion.is_some_and(|deletion| now.since(deletion.at) <= self.config.timing.prompt) {
            return None;
        }
        if judgement.verdict.pattern().is_some() {
            store.top_owners.want(owner);
            // A candidate lasts as long as its scope has signals.
            evidence.update(&scope, |signals| signals.last_seen = *now);
        }
        let is_silenced = owners
            .iter()
            .chain([&member.id])
            .any(|id| store.silences.on(id, *now).contains(&Pattern::Spawn));
        let silenced = Vec::from_iter(is_silenced.then_some(Pattern::Spawn));
        if is_silenced {
            let is_its = |found: &Finding| found.diagnosis.members.as_ref() == Some(&family.kind);
            let closed = findings.close_on(&scope, *now, Ending::Silenced, is_its);
            self.closed(closed);
        }
        let mut judgements = [judgement];
        let proof = self.finding_gate(None).review(&scope, &mut judgements, &silenced);
        self.state.remember(&scope, &judgements, &self.config.timing);
        self.measure(&scope, &judgements, fact.at);

        let (Proof { repeat, .. }, store) = (proof?, &self.state.store);
        let context =
            Context { requests: store.requests.of(&member.id), ..Context::of(&store.index) };
        let diagnosis = diagnose::diagnose_family(
            &repeat,
            member,
            owner,
            store.top_owners.get(owner),
            &context,
        );
        self.open(diagnosis, &repeat, Some(member), None);
        Some(())
    }
}
