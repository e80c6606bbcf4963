//! The way of an object that is listed, written or deleted into the store, and to its fact.

use super::{Engine, State};
use crate::{
    core::{
        describe,
        fact::{Circumstances, Deed, Extent, Fact},
        signal::Outage,
        store::Store,
    },
    model::{
        finding::{Ending, Finding},
        object::{Document, ObjectId, Path},
        request::Request,
        scope::Scope,
        time::Time,
        writer::Writer,
    },
};

impl Engine {
    pub(super) fn listed(&mut self, object: &Document<'_>) {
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
        self.follow_syncs(object, None, None);
    }

    pub(super) fn written(
        &mut self,
        object: &Document<'_>,
        circumstances: &Circumstances,
        request: Option<&Request<'_>>,
    ) {
        let is_worth_keeping =
            |writer: &Writer, path: &Path| describe::is_worth_keeping(writer, &object.id, path);
        let Store { objects, delivery, .. } = &mut self.state.store;
        let Some(mut fact) = objects.write(object, circumstances, is_worth_keeping) else { return };
        // Between two polls it may have changed and come back.
        if fact.extent() == Extent::None && self.state.traffic.polls.get(&object.id).is_some() {
            return;
        }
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
        } else {
            self.state.store.index.update_status(object);
        }
        if let (Deed::Changed(write), None) = (&fact.deed, request)
            && let Some(requests) = self.state.store.requests.of_mut(&object.id)
        {
            requests.watched(fact.at, write.versions.clone());
        }
        self.judge(fact, object, request);
    }

    pub(super) fn deleted(&mut self, object: &Document<'_>, writer: Writer, at: Time) {
        if self.state.store.objects.remove(&object.id) {
            self.judge(Fact::new(at, writer, Deed::Deleted), object, None);
            self.gone(&object.id);
            self.state.retire(object);
        }
    }

    pub(super) fn gone(&mut self, id: &ObjectId) {
        let (state, scope) = (&mut self.state, Scope::of(id));
        state.forget_object(&scope);
        // A client's requests need no object.
        let ends = |Finding { diagnosis, .. }: &Finding| {
            !diagnosis.pattern.outlives_object() && diagnosis.route.is_none()
        };
        let closed = state.findings.close_on(&scope, state.now, Ending::Deleted, ends);
        self.closed(closed);
    }

    /// Reads what an object says about itself and others.
    fn read_settings(&mut self, object: &Document<'_>) {
        self.state.store.index.update(object);
        self.state.store.teams.read(object, &self.config.team_from);
        self.read_silence(object);
    }
}
