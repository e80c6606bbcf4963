//! The way of a GitOps tool's own report to a finding about a sync that never converges.

use serde_json::json;

use super::{Engine, Outcome, State};
use crate::{
    core::{
        describe,
        description::FEW,
        diagnose::Intent,
        fact::Fact,
        signal::{Resync, SeriesLimits},
    },
    model::{
        cause::Code,
        finding::{Ending, Finding},
        object::{Document, ObjectId},
        request::Request,
        scope::Scope,
        tool::Reapplied,
    },
};

impl Engine {
    /// Takes a version of any object, after the index has.
    pub(super) fn follow_syncs(
        &mut self,
        object: &Document<'_>,
        fact: Option<&Fact>,
        request: Option<&Request<'_>>,
    ) {
        let State { now, store, evidence, .. } = &mut self.state;
        evidence.resyncs.offer(object, fact, request.and_then(|it| it.body), *now);
        let is_application = &*object.id.kind.name == "Application";
        let Some(settings) =
            is_application.then(|| store.index.settings_with(&object.id)).flatten()
        else {
            return;
        };
        if !settings.self_heals {
            return evidence.resyncs.remove(&object.id);
        }
        let is_followed = evidence.resyncs.has(&object.id);
        let matters = |at| is_followed || now.since(at) <= self.config.timing.horizon();
        if let Some(report) = Reapplied::by_application(object, matters) {
            self.reapplied(report);
        }
    }

    pub(super) fn reapplied(&mut self, report: Reapplied) {
        let State { now, store, evidence, .. } = &mut self.state;
        let (by, limits) = (report.by.clone(), SeriesLimits::of(FEW, &self.config.timing));
        let inputs = store.index.settings_with(&by).map_or(0, |it| it.inputs);
        if let Err(limit) = evidence.resyncs.note(report, (*now, inputs), limits) {
            self.state.count_beyond(limit, &by);
        }
    }

    /// It waits for a tick, by which the watch has shown what a sync has stored.
    pub(super) fn judge_resyncs(&mut self) {
        for resync in self.state.evidence.resyncs.take_due(self.state.now, self.config.timing.burst)
        {
            self.ask_for_copies(&resync.last.by);
            self.judge_seen(&resync);
            self.judge_unseen(&resync);
        }
    }

    fn ask_for_copies(&mut self, by: &ObjectId) {
        let State { store, evidence, .. } = &mut self.state;
        for named in evidence.resyncs.lacking(by).into_iter().filter(|_| self.is_live) {
            let kinds = store.objects.kinds().filter(|kind| *kind.name == *named.kind);
            let ids = kinds.map(|kind| ObjectId::new(kind.clone(), &named.namespace, &named.name));
            self.outcomes.extend(ids.filter(|id| store.objects.contains(id)).map(Outcome::Fetch));
        }
    }

    fn judge_seen(&mut self, resync: &Resync) {
        for (drift, copy) in resync.drifts.iter().filter_map(|it| Some((it, it.copy.as_ref()?))) {
            let State { now, store, .. } = &self.state;
            let Some(object) = copy.document().filter(|_| !store.objects.is_blind(&copy.id)) else {
                continue;
            };
            let intent = copy
                .sent
                .as_ref()
                .and_then(|(body, attempt)| Intent::of_body(body, *attempt, true));
            let opened = describe::judge_resync(resync, drift, &object, *now, &self.config.timing)
                .and_then(|it| self.conclude(&copy.id, it, (&object, intent), (None, None)));
            if opened.is_some() && resync.drifts.iter().all(|it| it.copy.is_some()) {
                let is_rougher =
                    |it: &Finding| it.diagnosis.cause_code() == Code::NeverInSync.name();
                let State { now, findings, .. } = &mut self.state;
                let scope = Scope::of(&resync.last.by);
                let closed = findings.close_on(&scope, *now, Ending::Refined, is_rougher);
                self.closed(closed);
            }
        }
    }

    /// The objects are in another cluster, or of a kind that is not watched.
    fn judge_unseen(&mut self, resync: &Resync) -> Option<()> {
        let (State { now, store, .. }, by) = (&self.state, &resync.last.by);
        // Without it, nothing shows that Flux had no new commit.
        let settings = store.index.settings_with(by).filter(|_| !store.objects.is_blind(by))?;
        let unseen = resync.drifts.iter().filter(|it| it.copy.is_none());
        let drift = unseen.max_by_key(|it| it.series.events.len())?;
        let text = json!({"metadata": {"name": by.name, "uid": settings.uid}}).to_string();
        let object =
            Document::parse(&text, Some((&by.kind, &settings.api_version))).ok()?.with_id(by);
        let judgement = describe::judge_resync(resync, drift, &object, *now, &self.config.timing)?;
        self.conclude(by, judgement, (&object, None), (None, None))
    }
}
