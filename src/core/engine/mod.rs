//! The synchronous core: observations go in, counted writes and findings come out.
//!
//! It does no I/O and reads no clock, so a live cluster, a replay and a test run the same code.

mod autoscalers;
mod budget;
mod findings;
mod hunch;
mod objects;
mod recall;
mod requests;
mod review;
mod rivals;
mod side_effects;
#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use self::{
    autoscalers::Autoscalers,
    findings::{Findings, Open},
    objects::Objects,
    requests::Audited,
    rivals::Rivals,
    side_effects::Families,
};
pub(crate) use self::{hunch::Hunch, recall::Memory};
use super::{
    detect::Activity,
    diagnose::Intent,
    fact::{Circumstances, Extent, Write},
    index::Index,
};
use crate::model::{
    config::{Config, Timing},
    finding::{Ending, Finding},
    hpa::Hpa,
    limits::Limit,
    object::{Document, Kind, ObjectId},
    observation::Observation,
    pattern::Pattern,
    time::Time,
    writer::Writer,
};

const CLOSING_INTERVAL: Duration = Duration::from_secs(1);
/// A live engine that hears nothing for this long, not even a tick, was frozen or not running.
const STALL: Duration = Duration::from_secs(3);
/// A watch can have hung for this long before its failure shows.
const UNNOTICED_HANG: Duration = Duration::from_secs(70);
const FORGETTING_INTERVAL: Duration = Duration::from_mins(10);

#[derive(Debug)]
pub(crate) enum Outcome {
    Written {
        object: ObjectId,
        writer: Writer,
        extent: Extent,
    },
    Opened(Finding),
    Closed(Finding),
    /// The engine wants to know what lies around this HPA before it opens a finding.
    LookUp(Box<Hpa>),
}

pub(crate) struct Engine {
    config: Config,
    is_live: bool,
    state: State,
}

/// Everything that the engine has learned.
#[derive(Debug, Default)]
struct State {
    now: Time,
    closed_at: Time,
    forgot_at: Time,
    objects: Objects,
    index: Index,
    evidence: HashMap<ObjectId, Arc<Evidence>>,
    audited: HashMap<ObjectId, Audited>,
    autoscalers: Autoscalers,
    findings: Findings,
    families: Families,
    /// The objects that were last refused a finding for lack of room, and when.
    crowded_out: HashMap<ObjectId, Time>,
    limits_reached: [u64; Limit::ALL.len()],
    /// What the evidence has gained since it was last weighed.
    unweighed_bytes: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Evidence {
    activity: Activity,
    rivals: Rivals,
    hunch: Option<Box<Hunch>>,
}

/// What an audit log knows about a write, and a watch does not.
#[derive(Default)]
struct Provenance<'a> {
    writer: Option<Writer>,
    replicas_only: bool,
    intent: Option<&'a Intent<'a>>,
}

impl Engine {
    pub(crate) fn new(config: Config) -> Self {
        Self { config, is_live: false, state: State::default() }
    }

    /// An engine whose caller sends ticks, and answers every [`Outcome::LookUp`].
    pub(crate) fn live(config: Config) -> Self {
        Self { is_live: true, ..Self::new(config) }
    }

    /// Time never runs backwards: an earlier `at` counts as the latest time seen.
    pub(crate) fn observe(&mut self, at: Time, observation: Observation<'_>) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        self.pass_time(at, matches!(observation, Observation::Tick), &mut outcomes);
        let state = &mut self.state;
        match observation {
            Observation::Server(server) => state.index.server = server,
            Observation::Listing(kind) => state.objects.begin_list(kind),
            Observation::Blind(kind) => {
                if state.objects.is_sighted(kind) {
                    state.findings.discount(UNNOTICED_HANG, state.now, |other| *other == **kind);
                }
                state.objects.go_blind(kind);
            }
            Observation::Listed(object) => self.listed(object, &mut outcomes),
            Observation::Synced(kind) => self.sweep(kind, &mut outcomes),
            Observation::Unwatched(kind) => {
                let is_of_kind = |finding: &Finding| finding.diagnosis.object.kind == *kind;
                let closed = state.findings.close_all(state.now, Ending::Unwatched, is_of_kind);
                outcomes.extend(closed.into_iter().map(Outcome::Closed));
                self.sweep(kind, &mut outcomes);
            }
            Observation::Written(object) => {
                self.written(object, &Provenance::default(), &mut outcomes)
            }
            Observation::Deleted(object) => self.deleted(object, Writer::Unknown, &mut outcomes),
            Observation::Requested(request) => self.requested(request, &mut outcomes),
            Observation::HpaEvent(event) => state.autoscalers.note(event),
            Observation::LookedUp(id, around) => self.looked_up(id, *around, &mut outcomes),
            Observation::Tick => {}
        }
        outcomes
    }

    pub(crate) fn timing(&self) -> &Timing {
        &self.config.timing
    }

    pub(crate) fn open_findings(&self) -> impl Iterator<Item = &Finding> {
        self.state.findings.iter()
    }

    pub(crate) fn has_finding_on(&self, id: &ObjectId) -> bool {
        !self.state.findings.on(id).is_empty()
    }

    pub(crate) fn object_count(&self, kind: &Kind) -> usize {
        self.state.objects.count(kind)
    }

    pub(crate) fn limits_reached(&self) -> [(Limit, u64); Limit::ALL.len()] {
        Limit::ALL.map(|limit| (limit, self.state.limits_reached[limit as usize]))
    }

    /// The objects that would have a finding if there were room.
    pub(crate) fn crowded_out(&self) -> usize {
        self.state.crowded_out.len()
    }

    pub(crate) fn knows(&self, object: &Document<'_>) -> bool {
        self.state.objects.knows(object)
    }

    fn pass_time(&mut self, at: Time, is_tick: bool, outcomes: &mut Vec<Outcome>) {
        let now = at.max(self.state.now);
        self.state.now = now;
        if is_tick || now.since(self.state.closed_at) >= CLOSING_INTERVAL {
            self.check_autoscalers(outcomes);
            self.close_stopped(outcomes);
        }
        let (state, timing) = (&mut self.state, &self.config.timing);
        state.keep_to_budget();
        if now.since(state.forgot_at) >= FORGETTING_INTERVAL {
            state.forgot_at = now;
            let is_recent = |at: Time| now.since(at) <= timing.horizon();
            // A loop that backs off beyond the horizon is still followed while its finding is open.
            let is_open = |id: &ObjectId| !state.findings.on(id).is_empty();
            state
                .evidence
                .retain(|id, evidence| is_recent(evidence.activity.last_seen()) || is_open(id));
            state.objects.forget_text(|id, changed_at| is_recent(changed_at) || is_open(id));
            state.crowded_out.retain(|_, refused_at| is_recent(*refused_at));
            // An audit log does not show every deletion, so its objects are dropped once they are quiet.
            for (id, _) in state.audited.extract_if(|id, audited| {
                !is_recent(audited.last_at)
                    && !is_open(id)
                    && !id.kind.is_hpa()
                    && !id.kind.is_scaled_object()
            }) {
                state.objects.remove(&id);
            }
        }
    }

    fn close_stopped(&mut self, outcomes: &mut Vec<Outcome>) {
        let State { now, closed_at, findings, objects, .. } = &mut self.state;
        let passed = now.since(std::mem::replace(closed_at, *now));
        let was_stalled = self.is_live && passed >= STALL;
        findings.discount(passed, *now, |kind| was_stalled || !objects.is_sighted(kind));
        let stopped =
            findings.close_stopped(*now, &self.config.timing, |kind| objects.is_sighted(kind));
        outcomes.extend(stopped.into_iter().map(Outcome::Closed));
    }

    /// Forgets the objects that a finished list left out.
    fn sweep(&mut self, kind: &Arc<Kind>, outcomes: &mut Vec<Outcome>) {
        let state = &mut self.state;
        let mut gone = state.objects.finish_list(kind);
        // After a restart, there are findings about objects that were never listed.
        let with_findings = state.findings.iter().map(|finding| &finding.diagnosis.object);
        let recalled = with_findings.chain(state.autoscalers.symptoms().map(|(id, _)| id));
        gone.extend(recalled.filter(|id| id.kind == *kind && !state.objects.contains(id)).cloned());
        for id in gone {
            self.forget(&id, outcomes);
        }
    }

    fn listed(&mut self, object: &Document<'_>, outcomes: &mut Vec<Outcome>) {
        let is_about_a_namesake = |open: &Open| {
            let uid = &open.finding.diagnosis.uid;
            !uid.is_empty() && !object.uid.is_empty() && *uid != object.uid
        };
        if self.state.findings.on(&object.id).iter().any(is_about_a_namesake) {
            self.forget(&object.id, outcomes);
        }
        let suspected_at = self.state.evidence.contains_key(&object.id).then_some(self.state.now);
        self.state.objects.list(object, suspected_at);
        self.state.autoscalers.update(object, self.state.now, &self.config.timing);
        self.take_note(object, outcomes);
    }

    fn written(
        &mut self,
        object: &Document<'_>,
        provenance: &Provenance<'_>,
        outcomes: &mut Vec<Outcome>,
    ) {
        let state = &mut self.state;
        let autoscalers = state.index.hpas_of(&object.id).count();
        let circumstances = Circumstances {
            now: state.now,
            autoscaled: autoscalers > 0,
            tracks_subresources: state.index.server.tracks_subresources(),
            writer: provenance.writer.clone(),
            replicas_only: provenance.replicas_only,
        };
        let is_new = !state.objects.knows(object);
        let Some(write) = state.objects.write(object, &circumstances) else { return };
        outcomes.push(counted(&object.id, &write));
        write.beyond.iter().for_each(|limit| state.limits_reached[*limit as usize] += 1);
        state.autoscalers.update(object, state.now, &self.config.timing);
        if write.extent == Extent::Other {
            self.take_note(object, outcomes);
        }

        let is_tracked = self.state.evidence.contains_key(&object.id);
        if !is_tracked && (is_new || !Activity::is_worth_tracking(&write, object)) {
            return;
        }
        let repeats = self.state.add_evidence(&object.id, |evidence| {
            if is_new {
                return Vec::from_iter(evidence.activity.created(&write, object, &self.config));
            }
            evidence.rivals.note(object, &write);
            evidence.activity.written(&write, object, autoscalers, &self.config)
        });
        outcomes.extend(self.review(object, repeats, provenance.intent).map(Outcome::Opened));
    }

    fn deleted(&mut self, object: &Document<'_>, by: Writer, outcomes: &mut Vec<Outcome>) {
        let state = &mut self.state;
        if !state.objects.remove(&object.id) {
            return;
        }
        outcomes.push(Outcome::Written {
            object: object.id.clone(),
            writer: by.clone(),
            extent: Extent::Other,
        });
        // A random name does not come back, and most deletions are of those.
        if object.has_random_name() {
            state.evidence.remove(&object.id);
        } else {
            let now = state.now;
            state.add_evidence(&object.id, |evidence| evidence.activity.deleted(now, by));
        }
        self.forget(&object.id, outcomes);
    }

    /// Reads what an object says about itself and others.
    fn take_note(&mut self, object: &Document<'_>, outcomes: &mut Vec<Outcome>) {
        let state = &mut self.state;
        state.index.update(object);
        let silenced = |finding: &Finding| review::is_silenced(object, finding.diagnosis.pattern);
        let closed = state.findings.close_on(&object.id, state.now, Ending::Silenced, silenced);
        outcomes.extend(closed.into_iter().map(Outcome::Closed));
    }

    fn forget(&mut self, id: &ObjectId, outcomes: &mut Vec<Outcome>) {
        let state = &mut self.state;
        state.index.remove(id);
        state.crowded_out.remove(id);
        state.autoscalers.remove(id);
        let ends = |finding: &Finding| finding.diagnosis.pattern != Pattern::Recreate;
        outcomes.extend(
            state
                .findings
                .close_on(id, state.now, Ending::Deleted, ends)
                .into_iter()
                .map(Outcome::Closed),
        );
    }
}

fn counted(object: &ObjectId, write: &Write) -> Outcome {
    Outcome::Written { object: object.clone(), writer: write.writer.clone(), extent: write.extent }
}
