//! The way of a fact into the trail of each loop that it is a part of.

use super::{Engine, State};
use crate::{
    core::{
        describe::Judgement,
        fact::{Deed, Fact, Stage},
        trail::Step,
    },
    model::{
        object::{Document, ObjectId},
        scope::Scope,
        time::Time,
    },
};

impl Engine {
    /// Comes before the fact is judged, which uses it up. `scope` is the object's or, with the `stage`
    /// that it has reached as a member, its family's owner's. Returns whether a finding has counted it.
    pub(super) fn follow(
        &mut self,
        scope: &Scope,
        fact: &Fact,
        object: &Document<'_>,
        stage: Option<&Stage>,
    ) -> bool {
        let State { candidates, trails, findings, wishes, .. } = &mut self.state;
        let (candidates, open) = (candidates.of(scope), findings.in_scope(scope));
        if candidates.is_empty() && open.is_empty() {
            return false;
        }
        let found = open.iter().flat_map(|open| &open.finding.diagnosis.fields);
        let foremost = found.chain(candidates.iter().flat_map(|candidate| &candidate.field));
        let step = Step::new(fact, object, foremost.cloned().collect());
        let step = if let Some(stage) = stage { step.of_member(stage.fate()) } else { step };
        let step = step.revealing(wishes.shows_values);
        trails.follow(scope, candidates, &step);
        open.iter_mut().fold(false, |is_counted, open| open.follow(&step, is_counted) | is_counted)
    }

    /// A write that is no part of a loop may be the effect of one on its object, or on an owner of that.
    pub(super) fn count_side_effect(&mut self, id: &ObjectId, fact: &Fact, object: &Document<'_>) {
        let State { store, findings, .. } = &mut self.state;
        if findings.is_empty() {
            return;
        }
        for id in store.objects.with_owners(id) {
            let mut open = findings.in_scope(&Scope::Object(id)).iter_mut();
            if let Some(open) = open.find(|it| it.is_rewriting()) {
                let bytes = Step::new(fact, object, Vec::new()).stored_bytes();
                return open.meter.count_other(bytes, fact.at);
            }
        }
    }

    /// Comes after, when it is known which loops the fact has repeated.
    pub(super) fn measure(&mut self, scope: &Scope, judgements: &[Judgement], at: Time) {
        let State { counts, traffic, trails, findings, .. } = &mut self.state;
        for repeat in judgements.iter().filter_map(|judgement| judgement.repeat.as_ref()) {
            if let Some(meter) = trails.meter_of(scope, repeat.pattern, repeat.field.as_ref()) {
                meter.read(repeat.trace.count, at, counts.total());
            }
        }
        for open in findings.in_scope(scope) {
            open.polled_rate =
                traffic.polls.get(scope.object()).map(|it| it.rate).filter(|_| open.is_rewriting());
            open.measure(at, counts.total(), &self.config.timing);
        }
    }

    /// A new pod counts toward the loops on it and on its owners.
    pub(super) fn count_pod(&mut self, fact: &Fact, object: &Document<'_>) {
        if !matches!(fact.deed, Deed::Created) || !object.id.kind.is_pod() {
            return;
        }
        let State { store, trails, findings, .. } = &mut self.state;
        let prefix = object.name_prefix().filter(|_| object.owner().is_none());
        let family = prefix.map(|prefix| object.id.neighbour(object.id.kind.clone(), &prefix));
        let mut is_counted = false;
        for id in store.objects.with_owners(&object.id).chain(family) {
            trails.count_pod(&Scope::of(&id));
            if let Some(open) = findings.maker_of_pods(&id).filter(|_| !is_counted) {
                open.meter.count_pod();
                is_counted = true;
            }
        }
    }
}
