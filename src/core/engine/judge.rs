//! The way of a fact to its verdicts, and from a verdict to a finding.

use super::{Engine, Outcome, State};
use crate::{
    core::{
        describe::{self, Around, COMPANION_REPEATS},
        diagnose::{self, Context, Intent},
        fact::{Deed, Fact},
        finding::{FindingGate, Proof},
        signal::Outage,
        store::{Scaler, silence_of},
    },
    model::{
        feed::Feed,
        object::Document,
        pattern::Pattern,
        request::{Known, Request},
        scope::Scope,
        verdict::{Gap, Verdict},
    },
};

impl Engine {
    pub(super) fn judge(
        &mut self,
        fact: Fact,
        object: &Document<'_>,
        request: Option<&Request<'_>>,
    ) {
        let feed = match fact.deed {
            Deed::NotStored(_) | Deed::Refused(..) => request.map(|request| request.feed),
            _ => self.state.traffic.polls.get(&object.id).map(|_| Feed::Metrics),
        };
        let at = fact.at;
        let scope = Scope::of(self.state.store.objects.shared_id(&object.id));
        self.state.select(&object.id, object);
        self.count_pod(&fact, object);
        let is_member = self.judge_family(&fact, object);
        if !(self.follow(&scope, &fact, object, None) || is_member) {
            self.count_side_effect(&object.id, &fact, object);
        }
        self.judge_by_products(&fact, object, request);
        self.follow_syncs(object, Some(&fact), request);
        let state = &mut self.state;
        state.count(scope.object(), &fact);
        state.store.edits.note(scope.object(), &fact, object);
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
        let gate = FindingGate { feed, ..self.finding_gate(Some(object)) };
        let proof = gate.review(&scope, &mut judgements, &silenced);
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

    pub(super) fn finding_gate<'a>(
        &'a mut self,
        written: Option<&'a Document<'a>>,
    ) -> FindingGate<'a> {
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
}
