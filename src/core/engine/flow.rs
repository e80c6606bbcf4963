//! The way of a client's flow of requests to its verdict, and to a finding.

use std::{sync::Arc, time::Duration};

use super::{Engine, State};
use crate::{
    core::{
        describe::{self, Judgement, Setting},
        diagnose::{self, Context},
        finding::{FindingGate, Proof},
        traffic::Flow,
        verdicts::ending,
    },
    model::{
        feed::Feed,
        finding::{Diagnosis, Finding},
        object::{Document, ObjectId, ObjectText},
        route::{Address, ApiVerb},
        scope::Scope,
        traffic::{Call, Examined, Sight},
        verdict::{Lack, Verdict},
        writer::{Role, Writer},
    },
};

/// loopwatch's own polls are limited, and end with the loop that they follow.
const OWN_NAME: &str = "loopwatch";
/// `helm --wait` begins to poll within this time of its last write.
const HELM_PAUSE: Duration = Duration::from_mins(1);

/// What is known of the resource that a flow goes to.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub(super) resource: &'a Examined,
    pub(super) cluster: Option<&'a Arc<str>>,
}

impl Place<'_> {
    pub(super) fn id(self, Address { namespace, name }: Address) -> ObjectId {
        ObjectId {
            kind: self.resource.kind.clone(),
            namespace,
            name,
            cluster: self.cluster.cloned(),
        }
    }

    /// Calls `judge` with an object of which only the address is known.
    pub(super) fn with_object<T>(
        self,
        address: &Address,
        judge: impl FnOnce(&Document<'_>) -> T,
    ) -> Option<T> {
        let text = ObjectText::named(&address.namespace, &address.name)?;
        let Examined { kind, api_version, .. } = self.resource;
        let mut object = Document::of(&text, Some((kind, api_version))).ok()?;
        object.id.cluster = self.cluster.cloned();
        Some(judge(&object))
    }
}

impl Engine {
    /// A request from an audit log that is no write to judge.
    pub(super) fn called(&mut self, call: &Call, resource: &Examined) {
        let Call { account, route, address, at, .. } = call;
        let (place, traffic) =
            (Place { resource, cluster: call.cluster.as_ref() }, &mut self.state.traffic);
        if !self.is_live {
            traffic.totals.count_call(call);
        }
        let role = Role::of_account(account);
        if route.verb == ApiVerb::Create {
            let (name, account) = (call.program.clone(), Some(account.clone()));
            let writer = Writer::Proven { name, role, through_scale: false, account };
            let stored =
                |it: &Document<'_>| self.revision_stored(it, &writer, *at, Some(Feed::Audit));
            (call.code < 400).then(|| place.with_object(address, stored));
        } else if route.verb.is_read()
            && (route.is_content() || route.is_discovery())
            && role != Role::BuiltIn
            && &*call.program != OWN_NAME
        {
            match traffic.reads.count(call) {
                Ok(Some(flow)) => {
                    if let Some(Verdict::Healthy(_)) = self.judge_reads(&flow, place, 0.0, true) {
                        self.state.traffic.reads.restart(call);
                    }
                }
                Ok(None) => {}
                Err(limit) => self.state.count_beyond(limit, &place.id(address.clone())),
            }
        }
    }

    /// `own_writes` is how often samples show its account writing the same resource.
    pub(super) fn judge_reads(
        &mut self,
        flow: &Flow,
        place: Place<'_>,
        own_writes: f64,
        may_open: bool,
    ) -> Option<Verdict> {
        let address = self.address_of(flow, place);
        place.with_object(&address, |object| {
            // Most flows are plainly healthy, and need no look around them.
            let plain = describe::judge_reads(flow, &Setting::default(), object, &self.config);
            if let Verdict::Healthy(_) = plain.verdict {
                return self.conclude_flow(plain, object, may_open);
            }
            let mut setting = self.setting_of(flow, place);
            setting.own_writes = setting.own_writes.max(own_writes);
            let judgement = describe::judge_reads(flow, &setting, object, &self.config);
            if let Verdict::Healthy(_) = judgement.verdict {
                self.count_side_reads(flow, &object.id);
            }
            self.conclude_flow(judgement, object, may_open)
        })
    }

    /// A flow's busiest object can change, and its finding stays where it opened.
    pub(super) fn address_of(&self, flow: &Flow, place: Place<'_>) -> Address {
        let is_its = |Diagnosis { route, users, object, .. }: &&Diagnosis| {
            route.as_ref() == Some(&flow.route)
                && users.first() == flow.account.as_ref()
                && object.cluster.as_ref() == place.cluster
                && flow.touches(&object.address())
        };
        let mut open = self.state.findings.of_kind(&place.resource.kind).map(|it| &*it.diagnosis);
        open.find(is_its).map_or_else(|| flow.address(), |it| it.object.address())
    }

    pub(super) fn setting_of(&mut self, flow: &Flow, place: Place<'_>) -> Setting {
        let has_stored_loop = !flow.route.verb.is_read() && self.has_stored_loop(flow, place);
        let State { now, store, traffic, .. } = &mut self.state;
        let (Examined { kind, sight, .. }, account) = (place.resource, flow.account.as_deref());
        let seen = traffic.changes.of_addresses(kind, &flow.addresses, *now);
        let helm_at = store.releases.active_at(&flow.address().namespace);
        Setting {
            changes: if *sight == Sight::Watched { seen } else { seen.max(flow.counted.changes) },
            own_writes: account.map_or(0.0, |it| traffic.changes.of_account(kind, it, *now)),
            replicas: flow.sightings.and(account).map_or(1, |it| store.index.daemons_of(it)),
            is_unserved: *sight == Sight::Unserved,
            follows_helm: helm_at.is_some_and(|at| at.plus(HELM_PAUSE) >= flow.began_at),
            has_stored_loop,
            ..Setting::default()
        }
    }

    fn has_stored_loop(&self, flow: &Flow, place: Place<'_>) -> bool {
        let State { now, findings, candidates, .. } = &self.state;
        let mut found = findings.of_kind(&place.resource.kind).map(|it| &it.diagnosis);
        let scopes = flow.addresses.iter().map(|(it, _)| Scope::Object(place.id(it.clone())));
        found.any(|it| it.pattern.changes_content() && flow.touches(&it.object.address()))
            || scopes.flat_map(|scope| candidates.of(&scope)).any(|it| {
                it.pattern.changes_content() && ending(it, *now, &self.config.timing).is_none()
            })
    }

    /// `may_open` is false for a flow that was not seen just now, which only keeps a finding open.
    pub(super) fn conclude_flow(
        &mut self,
        judgement: Judgement,
        object: &Document<'_>,
        may_open: bool,
    ) -> Verdict {
        let (scope, verdict) = (Scope::of(&object.id), judgement.verdict);
        let repeat = judgement.repeat.as_ref().filter(|_| verdict.pattern().is_some());
        let Some((repeat, volume)) = repeat.and_then(|it| Some((it, it.trace.volume.clone()?)))
        else {
            self.state.note_if_asked(&object.id, judgement, &self.config.timing);
            return verdict;
        };
        let account = repeat.trace.sides.first().and_then(|side| side.writer.account());
        let knows_more = |other: &Finding| {
            other.estimate < volume.estimate
                && other.diagnosis.is_part_of(repeat.pattern, &object.id, account)
        };
        if self.state.findings.of_kind(&object.id.kind).any(knows_more) {
            return Verdict::Loop(repeat.pattern);
        }
        if !may_open && !self.state.findings.continues(&scope, repeat) {
            return Verdict::Candidate(repeat.pattern, Lack::NextRepeat);
        }
        let feed = Some(if volume.estimate.is_some() { Feed::Metrics } else { Feed::Audit });
        let (silenced, mut judgements) =
            (self.state.store.silences.on(&object.id, self.state.now), [judgement]);
        self.state.select(&object.id, object);
        let gate = FindingGate { feed, ..self.finding_gate(None) };
        let proof = gate.review(&scope, &mut judgements, &silenced);
        self.state.candidates.take(&scope, &judgements, self.state.now);
        if let Some(Proof { repeat, .. }) = proof {
            let store = &self.state.store;
            let declarers = store.top_owners.get(&object.id).sources;
            let context = Context { declarers: &declarers, ..Context::of(&store.index) };
            self.open(
                diagnose::diagnose(&repeat, Vec::new(), object, &context),
                &repeat,
                Some(object),
                feed,
            );
        }
        judgements[0].verdict
    }

    /// The reads of an object that loops are a part of that loop's load.
    fn count_side_reads(&mut self, flow: &Flow, id: &ObjectId) {
        let mut open = self.state.findings.in_scope(&Scope::of(id)).iter_mut();
        if let Some(open) = open.find(|it| it.is_rewriting()) {
            (open.finding.load.reads, open.finding.load.read_bytes) =
                (flow.rate, flow.bytes().unwrap_or(0.0));
        }
    }
}
