//! What can be asked of the engine, for metrics, reports and the state file.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    coverage::Omission,
    describe::{self, Judgement},
    fact::WriteCounts,
    incident::Storms,
    rule,
    state::{Memory, State},
    traffic::Traffic,
    verdicts::ending,
};
use crate::model::{
    config::{Config, Severities, Subject, Timing},
    feed::{Feed, SILENCE},
    finding::{Diagnosis, Finding},
    limits::Limit,
    object::{Kind, ObjectId},
    query::ObjectQuery,
    route::GroupResource,
    scope::Scope,
    silence::Silenced,
    time::Time,
    traffic::ClientRate,
    verdict::{Candidate, FieldVerdict, Gap, Lack, ObjectVerdicts, Reason, Verdict},
};

const NO_WRITE: Reason = Reason { rule: "no-write", says: "has not been written" };
/// For an object that was created or deleted, and no more.
const NO_REPEAT: Reason =
    Reason { rule: rule::ONE_OFF.rule, says: "has had no write that repeats another" };

#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(super) state: &'a State,
    pub(super) config: &'a Config,
}

impl<'a> View<'a> {
    pub(crate) fn now(self) -> Time {
        self.state.now
    }

    pub(crate) fn timing(self) -> &'a Timing {
        &self.config.timing
    }

    pub(crate) fn severities(self) -> &'a Severities {
        &self.config.severity
    }

    /// Whether the user's filter lets through what these writers do to this object.
    pub(crate) fn is_wanted<'w>(
        self,
        object: &ObjectId,
        writers: impl Iterator<Item = &'w Arc<str>>,
    ) -> bool {
        self.selects(object) && self.state.wishes.filter.has_writer(writers)
    }

    /// Whether the user's filter lets it through. Nothing is known of its objects' labels.
    pub(crate) fn has_client(self, client: &ClientRate) -> bool {
        let filter = &self.state.wishes.filter;
        !filter.is_by_object() && filter.has_writer(client.account.iter())
    }

    pub(crate) fn selects(self, object: &ObjectId) -> bool {
        !self.state.wishes.filter.is_by_object() || self.state.selected.contains(object)
    }

    /// Whether a filter by label or name has matched none of the objects that were seen.
    pub(crate) fn selects_nothing(self) -> bool {
        self.state.wishes.filter.is_by_object() && self.state.selected.is_empty()
    }

    /// Whether any object in the namespace has been seen.
    pub(crate) fn has_seen_in(self, namespace: &str) -> bool {
        let written = self.counts().writes_by_object().map(|(object, _)| object);
        self.state.store.objects.ids().chain(written).any(|id| *id.namespace == *namespace)
    }

    pub(crate) fn memory(self) -> Memory {
        self.state.memory(self.timing())
    }

    pub(crate) fn findings(self) -> impl Iterator<Item = &'a Finding> {
        self.state.findings.iter()
    }

    /// Those of the open findings whose loops a watch shows.
    pub(crate) fn watched_findings(self) -> impl Iterator<Item = &'a Diagnosis> {
        self.state.findings.watched()
    }

    /// The busiest first: as estimated lately, or else as counted over a whole log.
    pub(crate) fn clients(self) -> Vec<ClientRate> {
        let Traffic { estimator, totals, .. } = &self.state.traffic;
        let estimated = if self.hears(Feed::Metrics) { estimator.rows() } else { Vec::new() };
        estimated.into_iter().filter(ClientRate::is_notable).chain(totals.rows()).collect()
    }

    pub(crate) fn sampled_resources(self) -> BTreeSet<&'a GroupResource> {
        self.state.traffic.estimator.uncounted_resources()
    }

    pub(crate) fn wants_samples(self) -> bool {
        self.state.traffic.attention.wants_samples()
    }

    pub(crate) fn polled(self) -> impl Iterator<Item = &'a ObjectId> {
        self.state.traffic.polls.objects()
    }

    /// The closed findings that are kept, and the open ones, with all that a report shows of them.
    pub(crate) fn reported(self) -> impl Iterator<Item = Finding> {
        let open = self.findings().map(move |finding| self.state.charted(finding.clone()));
        self.state.closed.iter().cloned().chain(open)
    }

    pub(crate) fn closed_left_out(self) -> usize {
        self.state.closed.left_out
    }

    pub(crate) fn silences(self) -> Vec<Silenced> {
        self.state.store.silences.all(self.state.now)
    }

    pub(crate) fn storms(self) -> &'a Storms {
        &self.state.incidents.storms
    }

    pub(crate) fn counts(self) -> &'a WriteCounts {
        &self.state.counts
    }

    pub(crate) fn object_count(self, kind: &Kind) -> usize {
        self.state.store.objects.count(kind, "")
    }

    pub(crate) fn limits_reached(self) -> [(Limit, u64); Limit::ALL.len()] {
        Limit::ALL.map(|limit| match limit {
            Limit::Findings => (limit, self.state.findings.refusals),
            _ => (limit, self.state.limits_reached[limit as usize]),
        })
    }

    /// An object that has run into the limit, if one is to blame.
    pub(crate) fn example_beyond(self, limit: Limit) -> Option<&'a ObjectId> {
        match limit {
            Limit::Findings => self.state.findings.crowded_out.keys().map(Scope::object).min(),
            _ => self.state.last_beyond[limit as usize].as_ref(),
        }
    }

    /// The objects that a later list has found changed, new or gone.
    pub(crate) fn missed_changes(self) -> u64 {
        self.state.missed_changes
    }

    pub(crate) fn missed_between(self) -> Option<(Time, Time)> {
        self.state.missed_between
    }

    pub(crate) fn cluster_name(self) -> Option<&'a str> {
        self.config.cluster_name.as_deref()
    }

    pub(crate) fn minor_version(self) -> Option<u32> {
        self.state.store.index.server.minor_version
    }

    /// The object, and the owners of which its writes may be a side effect.
    pub(crate) fn with_owners(self, id: &ObjectId) -> impl Iterator<Item = ObjectId> {
        self.state.store.objects.with_owners(id)
    }

    pub(crate) fn has_relisted(self) -> bool {
        self.state.has_relisted
    }

    /// What the engine itself has left out, each with its total.
    pub(crate) fn omissions(self) -> impl Iterator<Item = (Omission, u64)> {
        let limits = self.limits_reached().map(|(limit, count)| (Omission::Limit(limit), count));
        let all = limits.into_iter().chain([(Omission::MissedChanges, self.missed_changes())]);
        let all = all.chain([(Omission::Retries, self.state.store.requests.retries)]);
        all.filter(|(_, total)| *total > 0)
    }

    /// Whether one reaches up to now. Without it, a refused write is never seen, and an unstored one
    /// only through the webhook.
    pub(crate) fn has_audit_log(self) -> bool {
        let audited_at = self.state.store.requests.audited_at;
        audited_at.is_some_and(|at| self.now().since(at) <= self.timing().close_after)
    }

    pub(crate) fn kinds_seen(self) -> impl Iterator<Item = &'a Arc<Kind>> {
        self.state.store.objects.kinds()
    }

    /// Whether a feed has been heard lately.
    pub(crate) fn hears(self, feed: Feed) -> bool {
        self.state.heard_at[feed as usize].is_some_and(|at| self.state.now.since(at) <= SILENCE)
    }

    /// The objects that would have a finding if there were room.
    pub(crate) fn crowded_out(self) -> usize {
        self.state.findings.crowded_out.len()
    }

    /// What may turn out to be a finding, on objects that have none, the most repeated first. What
    /// went along with a loop that has closed is none until it repeats again.
    pub(crate) fn candidates(self) -> Vec<Candidate> {
        let State { now, store, findings, closed, .. } = self.state;
        let ailing = self.state.ailing_hpas().filter_map(|scope| match self.judge_size(scope)? {
            Judgement { verdict: Verdict::Candidate(_, lack), repeat, .. } => {
                Some(repeat?.as_candidate(scope, lack, *now))
            }
            _ => None,
        });
        let is_news = |candidate: &Candidate| {
            let Candidate { object, managers, field, pattern, last_at, .. } = candidate;
            let is_covered =
                |id| findings.any_on(&id) || closed.last_on(&id).is_some_and(|at| at > *last_at);
            let subject =
                Subject { object, managers, field: field.as_ref(), pattern: Some(*pattern) };
            !store.objects.with_owners(object).any(is_covered)
                && !self.config.ignores(subject, *now)
                && self.is_wanted(object, managers.iter())
        };
        let counts = |candidate: &Candidate| {
            ending(candidate, *now, self.timing()).is_none() && is_news(candidate)
        };
        let mut candidates = Vec::from_iter(
            self.state.candidates.best(counts).cloned().chain(ailing.filter(is_news)),
        );
        candidates.sort_by(|a, b| b.repeats.cmp(&a.repeats).then_with(|| a.object.cmp(&b.object)));
        candidates
    }

    pub(crate) fn is_asked_why(self) -> bool {
        self.state.wishes.question.is_some()
    }

    /// The user's question, and the objects that it names.
    pub(crate) fn asked_about(self) -> Option<(&'a ObjectQuery, BTreeSet<&'a ObjectId>)> {
        let query = self.state.wishes.question.as_ref()?.query()?;
        let written = self.counts().writes_by_object().map(|(object, _)| object);
        Some((
            query,
            self.state.store.objects.ids().chain(written).filter(|id| query.matches(id)).collect(),
        ))
    }

    pub(crate) fn verdicts_on(self, object: &ObjectId) -> ObjectVerdicts {
        let State { now, store, candidates, notes, findings, .. } = self.state;
        let (scope, writes) = (Scope::of(object), self.counts().writes_to(object));
        let open = findings.on(object).map(|finding| &finding.diagnosis);
        let mut others = Vec::from_iter(open.map(|found| {
            FieldVerdict::uncounted(found.fields.first(), Verdict::Loop(found.pattern))
        }));
        if store.objects.is_blind(object) {
            others.push(FieldVerdict::uncounted(None, Verdict::Unknown(Gap::Blind)));
        } else if let Some(size) = self.judge_size(&scope) {
            others.push(FieldVerdict::uncounted(size.field.as_ref(), size.verdict));
        }
        let last_step = store.hpas.get(object).and_then(|stored| stored.last_step);
        others.extend(
            last_step.map(|reason| FieldVerdict::uncounted(None, Verdict::Healthy(reason))),
        );
        let mut verdicts = notes.on(&scope, candidates.of(&scope), others, *now, self.timing());
        if verdicts.is_empty() {
            let verdict = match writes {
                0 if self.has_audit_log() => Verdict::Healthy(NO_WRITE),
                0 => Verdict::Unknown(Gap::NoAuditLog),
                1 | 2 => Verdict::Healthy(NO_REPEAT),
                _ => Verdict::Unknown(Gap::NothingEarlier),
            };
            verdicts.push(FieldVerdict::uncounted(None, verdict));
        }
        ObjectVerdicts {
            object: object.clone(),
            writes,
            is_deleted: self.counts().is_retired(object),
            verdicts,
        }
    }

    /// An HPA's size is judged between writes too, so its verdict is not among the notes.
    fn judge_size(self, scope: &Scope) -> Option<Judgement> {
        let (stored, sizing) = self.state.hpa(scope)?;
        let mut judgement =
            describe::explain_size(sizing, &stored.hpa, self.state.now, self.timing())?;
        if let Some(pattern) = judgement.verdict.pattern() {
            // A symptom has its verdict from the next tick on.
            let last = stored.verdict.filter(|verdict| verdict.pattern() == Some(pattern));
            judgement.verdict = last.unwrap_or(Verdict::Candidate(pattern, Lack::NextRepeat));
        }
        Some(judgement)
    }
}
