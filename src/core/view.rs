//! What can be asked of the engine, for metrics, reports and the state file.

use std::collections::BTreeSet;

use super::{
    fact::Load,
    finding::ignored_by,
    incident::Incidents,
    rule::{self, Judgement, Repeat},
    state::{Memory, State},
};
use crate::model::{
    config::{Config, Subject, Timing},
    finding::Finding,
    limits::Limit,
    object::{Kind, ObjectId},
    query::ObjectQuery,
    scope::Scope,
    verdict::{Candidate, FieldVerdict, Lack, ObjectVerdicts, Reason, Verdict},
};

const NO_WRITE: Reason = Reason { rule: "no-write", says: "has not been written" };
const NO_REPEAT: Reason =
    Reason { rule: rule::ONE_OFF.rule, says: "has had no write that repeats another" };

#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(super) state: &'a State,
    pub(super) config: &'a Config,
}

impl<'a> View<'a> {
    pub(crate) fn timing(self) -> &'a Timing {
        &self.config.timing
    }

    pub(crate) fn memory(self) -> Memory {
        self.state.memory(self.timing())
    }

    pub(crate) fn findings(self) -> impl Iterator<Item = &'a Finding> {
        self.state.findings.iter()
    }

    pub(crate) fn incidents(self) -> &'a Incidents {
        &self.state.incidents
    }

    pub(crate) fn load(self) -> &'a Load {
        &self.state.load
    }

    pub(crate) fn object_count(self, kind: &Kind) -> usize {
        self.state.store.objects.count(kind)
    }

    pub(crate) fn limits_reached(self) -> [(Limit, u64); Limit::ALL.len()] {
        Limit::ALL.map(|limit| match limit {
            Limit::Findings => (limit, self.state.findings.refusals),
            _ => (limit, self.state.limits_reached[limit as usize]),
        })
    }

    /// The objects that would have a finding if there were room.
    pub(crate) fn crowded_out(self) -> usize {
        self.state.findings.crowded_out.len()
    }

    /// What may turn out to be a finding, on objects that have none, the most repeated first.
    pub(crate) fn candidates(self) -> Vec<Candidate> {
        let State { now, store, verdicts, findings, .. } = self.state;
        let ailing = self.state.ailing_hpas().filter_map(|scope| match self.size_of(scope)? {
            Judgement { verdict: Verdict::Candidate(_, lack), repeat, .. } => {
                Some(repeat?.as_candidate(scope, lack, *now))
            }
            _ => None,
        });
        let is_news = |candidate: &Candidate| {
            let Candidate { object, managers, field, pattern, .. } = candidate;
            let subject =
                Subject { object, managers, field: field.as_ref(), pattern: Some(*pattern) };
            !store.objects.owners(object).chain([object.clone()]).any(|id| findings.any_on(&id))
                && !self.config.ignores(subject)
        };
        let repeating = verdicts.candidates(*now, self.timing()).cloned();
        let mut candidates = Vec::from_iter(repeating.chain(ailing).filter(is_news));
        candidates.sort_by(|a, b| b.repeats.cmp(&a.repeats).then_with(|| a.object.cmp(&b.object)));
        candidates
    }

    /// The user's question, and the objects that it names.
    pub(crate) fn asked_about(self) -> Option<(&'a ObjectQuery, BTreeSet<&'a ObjectId>)> {
        let query = self.state.asked_about.as_ref()?;
        let written = self.load().writes_by_object().map(|(object, _)| object);
        Some((
            query,
            self.state.store.objects.ids().chain(written).filter(|id| query.matches(id)).collect(),
        ))
    }

    pub(crate) fn verdicts_on(self, object: &ObjectId) -> ObjectVerdicts {
        let (scope, writes) = (Scope::of(object), self.load().writes_to(object));
        let open = self.state.findings.on(object).map(|finding| &finding.diagnosis);
        let open = open.map(|found| {
            FieldVerdict::uncounted(found.fields.first(), Verdict::Loop(found.pattern))
        });
        let size = self
            .size_of(&scope)
            .map(|size| FieldVerdict::uncounted(size.field.as_ref(), size.verdict));
        let mut verdicts = self.state.verdicts.on(
            &scope,
            open.chain(size).collect(),
            self.state.now,
            self.timing(),
        );
        if verdicts.is_empty() {
            let reason = if writes == 0 { NO_WRITE } else { NO_REPEAT };
            verdicts.push(FieldVerdict::uncounted(None, Verdict::Healthy(reason)));
        }
        ObjectVerdicts { object: object.clone(), writes, verdicts }
    }

    /// An HPA's state goes on between writes, so it is judged when it is asked for.
    fn size_of(self, scope: &Scope) -> Option<Judgement> {
        let (State { now, findings, .. }, object) = (self.state, scope.object());
        let (stored, sizing) = self.state.hpa(scope)?;
        let mut judgement = rule::explain_size(sizing, &stored.hpa, *now, self.timing())?;
        let Some(repeat @ Repeat { pattern, .. }) = &judgement.repeat else {
            return Some(judgement);
        };
        judgement.verdict =
            match (judgement.verdict, ignored_by(object, repeat, &stored.silenced, self.config)) {
                _ if findings.on(object).any(|finding| finding.diagnosis.pattern == *pattern) => {
                    Verdict::Loop(*pattern)
                }
                (_, Some(by)) => Verdict::Ignored(*pattern, by),
                (Verdict::Loop(_), _) if !findings.has_room_for(object) => {
                    Verdict::Candidate(*pattern, Lack::Room)
                }
                (Verdict::Loop(_), _) => Verdict::Candidate(*pattern, Lack::LookUp),
                (verdict, _) => verdict,
            };
        Some(judgement)
    }
}
