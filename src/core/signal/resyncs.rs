//! The objects that a GitOps tool keeps applying, with a copy of each, since no write may come that
//! would show one. They are not saved: the tool's own count outlives a restart.

use std::{sync::Arc, time::Duration};

use foldhash::{HashMap, HashSet};

use super::{Series, SeriesLimits};
use crate::{
    core::fact::{Attempt, Deed, Extent, Fact},
    model::{
        limits::{self, Limit},
        object::{Document, ObjectId},
        time::Time,
        tool::{Named, Reapplied, Source},
        writer::{Role, Writer},
    },
};

#[derive(Debug, Default)]
pub(crate) struct Resyncs {
    by_source: HashMap<ObjectId, Resync>,
    /// Of all the objects, to pass over other writes quickly.
    names: HashSet<Arc<str>>,
    /// The memory that the objects take, as of the last tidying, and all that was added since.
    bytes: usize,
}

/// Those of one application, Kustomization or HelmRelease.
#[derive(Clone, Debug)]
pub(crate) struct Resync {
    /// Without its objects, which are in `drifts`.
    pub(crate) last: Reapplied,
    pub(crate) drifts: Vec<Drift>,
    heard_at: Time,
    inputs: u64,
    /// When it is to be judged next.
    due_at: Option<Time>,
}

#[derive(Clone, Debug)]
pub(crate) struct Drift {
    pub(crate) named: Named,
    /// The syncs since one was seen to change it.
    pub(crate) series: Series<Writer>,
    pub(crate) copy: Option<Copy>,
    /// The tool has called it in sync during the series.
    pub(crate) was_synced: bool,
    /// A sync has been seen to change it, since it was first named.
    pub(crate) was_stored: bool,
    pub(crate) is_asked_for: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Copy {
    pub(crate) id: ObjectId,
    api_version: String,
    text: Arc<str>,
    pub(crate) writer: Writer,
    /// The body of the tool's last unstored request.
    pub(crate) sent: Option<(Arc<str>, Attempt)>,
}

impl Copy {
    pub(crate) fn document(&self) -> Option<Document<'_>> {
        let document =
            Document::parse(&self.text, Some((&self.id.kind, &self.api_version))).ok()?;
        Some(document.with_id(&self.id))
    }
}

impl Drift {
    const OVERHEAD: usize = 2 << 10;

    fn start_over(&mut self) {
        self.series.clear();
        self.was_synced = false;
    }

    fn weight(&self) -> usize {
        let sent = |copy: &Copy| copy.sent.as_ref().map_or(0, |(body, _)| body.len());
        Self::OVERHEAD + self.copy.as_ref().map_or(0, |copy| copy.text.len() + sent(copy))
    }
}

/// Adds `more` to the bytes in use, if there is room.
fn reserve(bytes: &mut usize, more: usize) -> bool {
    let has_room = *bytes + more <= limits::RESYNC_BYTES;
    *bytes += if has_room { more } else { 0 };
    has_room
}

impl Resyncs {
    pub(crate) fn has(&self, source: &ObjectId) -> bool {
        self.by_source.contains_key(source)
    }

    pub(crate) fn remove(&mut self, source: &ObjectId) {
        self.by_source.remove(source);
    }

    /// The same sync may be reported many times. Other `inputs` explain why an object differed.
    pub(crate) fn note(
        &mut self,
        mut report: Reapplied,
        (now, inputs): (Time, u64),
        limits: SeriesLimits,
    ) -> Result<(), Limit> {
        let (objects, known) =
            (std::mem::take(&mut report.objects), self.by_source.remove(&report.by));
        if objects.is_empty() {
            return Ok(());
        }
        let is_new = known
            .as_ref()
            .is_none_or(|it| (it.last.at, it.last.count) != (report.at, report.count));
        // The first may be long past.
        let at = if known.is_some() { now } else { report.at.min(now) };
        let has_other_inputs = known.as_ref().is_some_and(|it| it.inputs != inputs);
        let due_at = if is_new { Some(now) } else { known.as_ref().and_then(|it| it.due_at) };
        let mut earlier = known.map(|it| it.drifts).unwrap_or_default();
        let tool = Writer::named(report.source.manager().unwrap_or_default(), Role::GitOps);
        let (mut drifts, mut result) = (Vec::new(), Ok(()));
        for named in objects {
            let mut drift = match earlier.iter().position(|it| it.named.is_same(&named)) {
                Some(place) => Drift { named, ..earlier.swap_remove(place) },
                None if reserve(&mut self.bytes, Drift::OVERHEAD)
                    && drifts.len() < limits::CHANGES =>
                {
                    self.names.insert(named.name.clone());
                    let (series, copy, was_synced, was_stored, is_asked_for) = Default::default();
                    Drift { named, series, copy, was_synced, was_stored, is_asked_for }
                }
                None => {
                    result = Err(Limit::Senders);
                    continue;
                }
            };
            // Where the object is seen, so is whether a sync has changed it.
            if drift.copy.as_ref().map_or(has_other_inputs, |_| drift.named.is_synced()) {
                drift.start_over();
            }
            if is_new {
                let writer = drift.copy.as_ref().map_or(&tool, |copy| &copy.writer);
                drift.series.push(at, writer.clone(), limits);
            }
            drift.was_synced |= drift.named.is_synced();
            drifts.push(drift);
        }
        let resync = Resync { last: report, drifts, heard_at: now, inputs, due_at };
        self.by_source.insert(resync.last.by.clone(), resync);
        result
    }

    /// Takes a version of any object. `fact` is the write behind it, and `body` that of its request.
    pub(crate) fn offer(
        &mut self,
        object: &Document<'_>,
        fact: Option<&Fact>,
        body: Option<&str>,
        now: Time,
    ) {
        let by_a_tool = fact.is_some_and(|fact| fact.writer.is(Role::GitOps));
        if self.by_source.is_empty() || !(by_a_tool || self.names.contains(&object.id.name)) {
            return;
        }
        let is_stored = fact.is_some_and(|fact| match (&fact.deed, fact.extent()) {
            (Deed::Created | Deed::Deleted, _) => true,
            // A removal leaves no trace of its author.
            (_, Extent::Other) => by_a_tool || fact.writer == Writer::Unknown,
            (_, extent) => extent == Extent::None && by_a_tool,
        });
        for source in Source::marked_on(object) {
            // Marks get copied to objects that the tool has never written.
            let Some(entry) =
                object.entries.iter().find(|it| source.writes_as(&it.manager, object))
            else {
                continue;
            };
            let is_its = |id: &ObjectId| source.is(id) && id.cluster == object.id.cluster;
            let Some((_, resync)) = self.by_source.iter_mut().find(|(id, _)| is_its(id)) else {
                continue;
            };
            for drift in &mut resync.drifts {
                let is_it = drift.named.is(&object.id);
                // An object that is not seen may only be applied along with this one.
                if is_stored && (is_it || (by_a_tool && drift.copy.is_none())) {
                    drift.start_over();
                    drift.was_stored = true;
                }
                let growth = (object.text().len() + body.map_or(0, str::len) + Drift::OVERHEAD)
                    .saturating_sub(drift.weight());
                if is_it && reserve(&mut self.bytes, growth) {
                    resync.due_at = drift.copy.is_none().then_some(now).or(resync.due_at);
                    let (writer, sent) = match (fact.filter(|_| by_a_tool), drift.copy.take()) {
                        (Some(Fact { writer, deed: Deed::NotStored(attempt), .. }), _) => {
                            (writer.clone(), body.map(|body| (body.into(), *attempt)))
                        }
                        (_, Some(Copy { writer, sent, .. })) => {
                            (writer, sent.filter(|_| !is_stored))
                        }
                        (_, None) => (Writer::proven(entry, object), None),
                    };
                    let (id, api_version) = (object.id.clone(), object.api_version.clone());
                    drift.copy =
                        Some(Copy { id, api_version, text: object.text().into(), writer, sent });
                }
            }
        }
    }

    pub(crate) fn next_due(&self) -> Option<Time> {
        self.by_source.values().filter_map(|it| it.due_at).min()
    }

    /// Those to judge now. Each is due once more when its last sync has had `settling` to take effect.
    pub(crate) fn take_due(&mut self, now: Time, settling: Duration) -> Vec<Resync> {
        let due = self.by_source.values_mut().filter(|it| it.due_at.is_some_and(|at| at <= now));
        let take = |resync: &mut Resync| {
            resync.due_at =
                Some(resync.last.at.min(resync.heard_at).plus(settling)).filter(|at| *at > now);
            resync.clone()
        };
        let mut due = Vec::from_iter(due.map(take));
        due.sort_by(|a, b| a.last.by.cmp(&b.last.by));
        due
    }

    /// The objects of which a copy would help, each only once.
    pub(crate) fn lacking(&mut self, source: &ObjectId) -> Vec<Named> {
        let Some(Resync { last, drifts, .. }) = self.by_source.get_mut(source) else {
            return Vec::new();
        };
        let repeats = |it: &Drift| last.count.max(it.series.events.len()) > 1;
        let lacking =
            drifts.iter_mut().filter(|it| it.copy.is_none() && !it.is_asked_for && repeats(it));
        let ask = |drift: &mut Drift| {
            drift.is_asked_for = true;
            drift.named.clone()
        };
        lacking.take(limits::CLIENTS).map(ask).collect()
    }

    pub(crate) fn forget_before(&mut self, time: Time) {
        let last_round =
            |it: &Resync| it.drifts.iter().filter_map(|it| it.series.last_time()).max();
        self.by_source
            .retain(|_, it| last_round(it).unwrap_or(it.last.at.min(it.heard_at)) >= time);
        let drifts = || self.by_source.values().flat_map(|it| &it.drifts);
        self.names = drifts().map(|it| it.named.name.clone()).collect();
        self.bytes = drifts().map(Drift::weight).sum();
    }
}
