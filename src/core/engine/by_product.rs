//! The way of an Event, and of a sign of a Helm upgrade, to a finding about the object behind it.

use super::{Engine, State};
use crate::{
    core::{
        describe::{self, Judgement, ReleaseSeen},
        diagnose::{self, Context, Intent},
        fact::{Deed, Extent, Fact, Stage},
        finding::{FindingGate, Proof},
        store::TopOwner,
    },
    model::{
        event::Recorded,
        feed::Feed,
        helm::{self, Progress, Reported},
        object::{Document, ObjectId},
        request::{Known, Request, Target},
        scope::Scope,
        time::Time,
        tool::Reapplied,
        writer::{Role, Writer},
    },
};

impl Engine {
    pub(super) fn event_recorded(&mut self, event: &Document<'_>, writer: Writer, at: Time) {
        let State { store, evidence, .. } = &mut self.state;
        store.objects.meet_kind(&event.id.kind);
        // Most Events are Kubernetes' own, and its recorder limits how often it repeats one.
        let is_judged = !writer.is(Role::BuiltIn);
        let Some(recorded) = is_judged.then(|| Recorded::read(event, writer)).flatten() else {
            return;
        };
        let judged = describe::judge_event(&recorded, event, at, evidence, &self.config.timing);
        Reapplied::in_event(event, &recorded.about).into_iter().for_each(|it| self.reapplied(it));
        let (scope, fact) = (Scope::of(&recorded.about), Fact::new(at, recorded.by, Deed::Created));
        if !self.follow(&scope, &fact, event, Some(&Stage::Born)) {
            self.count_side_effect(&recorded.about, &fact, event);
        }
        match judged {
            Ok(Some(judgement)) => {
                let sources = self.state.store.top_owners.get(&recorded.about).sources;
                let known =
                    TopOwner { api_version: recorded.api_version, uid: recorded.uid, sources };
                self.conclude(&recorded.about, judgement, (event, None), (Some(known), None));
            }
            Ok(None) => {}
            Err(limit) => self.state.count_beyond(limit, &recorded.about),
        }
    }

    /// Looks at a write for what it says about Events and Helm releases.
    pub(super) fn judge_by_products(
        &mut self,
        fact: &Fact,
        object: &Document<'_>,
        request: Option<&Request<'_>>,
    ) {
        let (at, writer, releases) = (fact.at, &fact.writer, &mut self.state.store.releases);
        let is_stored = matches!(fact.deed, Deed::Created | Deed::Changed(_) | Deed::Accepted(_));
        if !is_stored || writer.is(Role::BuiltIn) {
            return;
        }
        if object.id.kind.is_event() {
            self.event_recorded(object, writer.clone(), at);
        } else if helm::revision_in(&object.id).is_some() {
            matches!(fact.deed, Deed::Created)
                .then(|| self.revision_stored(object, writer, at, None));
        } else if let Some(reported) = Reported::by(object) {
            releases.reported(reported.release.clone(), at);
            let last_effect = releases.last_effect(&reported.release, None);
            let (subject, progress, reported) = (&object.id, reported.progress, Some(&reported));
            self.upgraded(
                &ReleaseSeen { subject, reported, progress, last_effect, writer, at },
                object,
                None,
            );
        } else if let Some(request) = request.filter(|it| it.known == Known::Name) {
            // The log does not show whether the object is a part of a release.
            let is_lock = &*object.id.kind.name == "Lease";
            let account = writer.account().filter(|_| request.target == Target::Object && !is_lock);
            account.inspect(|account| releases.wrote(account, at));
        } else if fact.extent() == Extent::Other
            && let Some(release) = helm::release_of(object)
        {
            releases.active(&object.id.namespace, at);
            releases.changed(release, at);
        }
    }

    /// `record` is the Secret of one revision, of which only the name is read.
    pub(super) fn revision_stored(
        &mut self,
        record: &Document<'_>,
        writer: &Writer,
        at: Time,
        feed: Option<Feed>,
    ) {
        let Some((release, revision)) = helm::revision_in(&record.id) else { return };
        let releases = &mut self.state.store.releases;
        releases.active(&release.namespace, at);
        if !releases.has_reporter(&release) {
            let last_effect = releases.last_effect(&release, writer.account());
            let (subject, progress) = (&release, Progress::Revision(revision));
            let seen = ReleaseSeen { subject, reported: None, progress, last_effect, writer, at };
            self.upgraded(&seen, record, feed);
        }
    }

    fn upgraded(&mut self, seen: &ReleaseSeen<'_>, object: &Document<'_>, feed: Option<Feed>) {
        let (evidence, timing) = (&mut self.state.evidence, &self.config.timing);
        let Some(judgement) = describe::judge_upgrade(seen, object, evidence, timing) else {
            return;
        };
        let known = TopOwner { api_version: "v1".into(), ..TopOwner::default() };
        if seen.reported.is_none() {
            let fact = Fact::new(seen.at, seen.writer.clone(), Deed::Created);
            self.follow(&Scope::of(seen.subject), &fact, object, Some(&Stage::Born));
        }
        self.conclude(
            seen.subject,
            judgement,
            (object, None),
            (seen.reported.is_none().then_some(known), feed),
        );
    }

    /// `owner` is what is known of the subject, if `object` is not the subject but one of its members.
    pub(super) fn conclude(
        &mut self,
        subject: &ObjectId,
        judgement: Judgement,
        (object, intent): (&Document<'_>, Option<Intent<'_>>),
        (owner, feed): (Option<TopOwner>, Option<Feed>),
    ) -> Option<()> {
        let (scope, mut judgements) = (Scope::of(subject), [judgement]);
        let (now, silences) = (self.state.now, &self.state.store.silences);
        let silenced = silences.on(subject, now);
        self.state.select(subject, object);
        let gate = FindingGate { feed, ..self.finding_gate(None) };
        let proof = gate.review(&scope, &mut judgements, &silenced);
        self.state.remember(&scope, &judgements, &self.config.timing);
        self.measure(&scope, &judgements, now);
        let Proof { repeat, fields } = proof?;
        let context = Context { intent: intent.as_ref(), ..Context::of(&self.state.store.index) };
        let diagnosis = match owner {
            Some(known) => diagnose::diagnose_family(&repeat, object, subject, known, &context),
            None => diagnose::diagnose(&repeat, fields, object, &context),
        };
        self.open(diagnosis, &repeat, Some(object), feed);
        Some(())
    }
}
