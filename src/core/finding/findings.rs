//! All open findings: making room for one, finding it again, and closing it.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use foldhash::HashMap;

use super::open::{Open, RECENT_BEATS, SeenBy, first_write, period_of, writes_per_repeat};
use crate::{
    core::{describe::Repeat, signal::Beat, trail::Trail},
    model::{
        config::Timing,
        feed::Feed,
        finding::{Diagnosis, Ending, Finding, IncidentId},
        harm::Load,
        history::History,
        limits,
        object::{Kind, ObjectId},
        scope::Scope,
        time::Time,
    },
};

/// The workloads that one finding is known to restart.
const MAX_RESTARTS: usize = 8;

/// How many places the open findings take, in all and in each namespace.
#[derive(Debug, Default)]
struct Occupancy {
    total: usize,
    by_namespace: HashMap<Arc<str>, usize>,
}

fn places_for(finding: &Finding) -> usize {
    1 + finding.diagnosis.weight() / limits::FINDING_BYTES
}

impl Occupancy {
    fn add(&mut self, finding: &Finding) {
        let places = places_for(finding);
        self.total += places;
        *self.by_namespace.entry(finding.diagnosis.object.namespace.clone()).or_default() += places;
    }

    fn remove(&mut self, finding: &Finding) {
        let places = places_for(finding);
        self.total -= places;
        let namespace = &finding.diagnosis.object.namespace;
        match self.by_namespace.get_mut(namespace) {
            Some(taken) if *taken > places => *taken -= places,
            _ => drop(self.by_namespace.remove(namespace)),
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Findings {
    open: BTreeMap<Scope, Vec<Open>>,
    /// How many there have ever been, which numbers the next.
    opened: u64,
    occupancy: Occupancy,
    /// The scopes that were last refused a finding for lack of room, and when.
    pub(crate) crowded_out: HashMap<Scope, Time>,
    /// For each workload in some finding's `restarts`, that finding's scope.
    restarted_by: HashMap<ObjectId, Scope>,
    /// How often a scope has come to be crowded out.
    pub(crate) refusals: u64,
}

impl Findings {
    pub(crate) fn restored(open: Vec<Open>, opened: u64) -> Self {
        let mut findings = Self { opened, ..Self::default() };
        for open in open {
            findings.insert(open);
        }
        findings
    }

    pub(crate) fn to_save(&self) -> (Vec<Open>, u64) {
        (self.open.values().flatten().cloned().collect(), self.opened)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Finding> {
        self.open.values().flatten().map(|open| &open.finding)
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Finding> {
        self.open.values_mut().flatten().map(|open| &mut open.finding)
    }

    pub(crate) fn on(&self, object: &ObjectId) -> impl Iterator<Item = &Finding> + use<'_> {
        self.open.get(&Scope::of(object)).into_iter().flatten().map(|open| &open.finding)
    }

    pub(crate) fn of_kind(&self, kind: &Arc<Kind>) -> impl Iterator<Item = &Finding> + use<'_> {
        let (first, kind) = (Scope::Object(ObjectId::new(kind.clone(), "", "")), kind.clone());
        let scopes = self.open.range(first..).take_while(move |it| it.0.object().kind == kind);
        scopes.flat_map(|(_, open)| open).map(|open| &open.finding)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// Those whose loops a watch shows.
    pub(crate) fn watched(&self) -> impl Iterator<Item = &Diagnosis> {
        let all = self.open.values().flatten();
        all.filter(|open| open.feed.is_none()).map(|open| &*open.finding.diagnosis)
    }

    pub(crate) fn in_scope(&mut self, scope: &Scope) -> &mut [Open] {
        self.open.get_mut(scope).map_or(&mut [], Vec::as_mut_slice)
    }

    /// `None` if the finding has closed.
    pub(crate) fn get_mut(&mut self, object: &ObjectId, id: u64) -> Option<&mut Finding> {
        let in_scope = self.in_scope(&Scope::of(object)).iter_mut();
        in_scope.map(|open| &mut open.finding).find(|finding| finding.id == id)
    }

    pub(super) fn add_restart(
        &mut self,
        Finding { id, diagnosis, .. }: &Finding,
        workload: &ObjectId,
    ) {
        let Some(finding) = self.get_mut(&diagnosis.object, *id) else { return };
        if !finding.restarts.contains(workload) && finding.restarts.len() < MAX_RESTARTS {
            finding.restarts = finding.restarts.iter().chain([workload]).cloned().collect();
        }
        if finding.restarts.contains(workload) {
            self.restarted_by.insert(workload.clone(), Scope::of(&diagnosis.object));
        }
    }

    /// The finding on which a pod counts that is created under this object.
    pub(crate) fn maker_of_pods(&mut self, owner: &ObjectId) -> Option<&mut Open> {
        let makes_them = |finding: &Finding| {
            let diagnosis = &finding.diagnosis;
            (diagnosis.object == *owner && diagnosis.makes_pods())
                || finding.restarts.contains(owner)
        };
        let scope = match self.on(owner).any(makes_them) {
            true => Scope::of(owner),
            false => self.restarted_by.get(owner)?.clone(),
        };
        self.in_scope(&scope).iter_mut().find(|open| makes_them(&open.finding))
    }

    pub(crate) fn forget_closed(&mut self) {
        self.restarted_by.retain(|_, scope| self.open.contains_key(scope));
    }

    pub(crate) fn move_to(&mut self, incident: IncidentId, from: &[IncidentId]) {
        let all = self.open.values_mut().flatten();
        all.filter(|open| from.contains(&open.finding.incident))
            .for_each(|open| open.finding.incident = incident);
    }

    pub(crate) fn any_on(&self, object: &ObjectId) -> bool {
        self.on(object).next().is_some()
    }

    /// Notes a refusal if there is no room.
    pub(super) fn admit(&mut self, scope: &Scope, now: Time) -> bool {
        let has_room = self.has_room_for(scope.object());
        if has_room {
            self.crowded_out.remove(scope);
        } else if self.crowded_out.insert(scope.clone(), now).is_none() {
            self.refusals += 1;
        }
        has_room
    }

    /// A namespace with many findings stops at three quarters of the limit, to leave room for others.
    pub(crate) fn has_room_for(&self, id: &ObjectId) -> bool {
        let is_modest = self
            .occupancy
            .by_namespace
            .get(&id.namespace)
            .is_none_or(|count| *count < limits::FINDINGS_ASSURED);
        let limit = if is_modest { limits::FINDINGS } else { limits::FINDINGS / 4 * 3 };
        self.occupancy.total < limit && self.on(id).count() < limits::FINDINGS_PER_OBJECT
    }

    pub(crate) fn continues(&self, scope: &Scope, repeat: &Repeat) -> bool {
        self.open.get(scope).into_iter().flatten().any(|open| open.is_continued_by(repeat))
    }

    /// The open finding that the repeat belongs to.
    pub(super) fn continued_by(&mut self, scope: &Scope, repeat: &Repeat) -> Option<&mut Open> {
        self.in_scope(scope).iter_mut().find(|open| open.is_continued_by(repeat))
    }

    pub(crate) fn open(
        &mut self,
        diagnosis: Diagnosis,
        incident: IncidentId,
        Repeat { trace, beat, .. }: &Repeat,
        Trail { history, meter }: Trail,
        now: Time,
        feed: Option<Feed>,
    ) -> &mut Open {
        self.opened += 1;
        let beat: Beat = beat.latest(RECENT_BEATS).iter().copied().collect();
        let mut history = History { labels: trace.labels(), ..history };
        history.relabel();
        let (period, last_at) =
            (period_of(&beat, trace), trace.marks.last().map_or(now, |it| it.at));
        let load = match diagnosis.pattern.is_loop() {
            true => Load::assumed(
                first_write(trace, period),
                last_at,
                period / writes_per_repeat(trace),
            ),
            false => Load::default(),
        };
        let finding = Finding {
            left_lying: trace.spawn().map_or(0, |spawn| spawn.left_lying),
            repeats: trace.count,
            marks: trace.marks.clone(),
            history: history.into(),
            load,
            period,
            // A write in a backlog has its own time, and the rest of the backlog still counts.
            last_repeat_at: if diagnosis.pattern.is_loop() { beat.last() } else { now },
            ..Finding::new(self.opened, incident, diagnosis, now)
        };
        let mut open =
            Open { last_trace_count: trace.count, meter, ..Open::new(finding, beat, now, feed) };
        if let Some(volume) = &trace.volume {
            (open.finding.marks, open.finding.last_repeat_at) = ([].into(), now);
            open.take_volume(volume, now);
        }
        self.insert(open)
    }

    fn insert(&mut self, open: Open) -> &mut Open {
        self.occupancy.add(&open.finding);
        self.open.entry(Scope::of(&open.finding.diagnosis.object)).or_default().push_mut(open)
    }

    pub(crate) fn close_on(
        &mut self,
        scope: &Scope,
        now: Time,
        ending: Ending,
        ends: impl Fn(&Finding) -> bool,
    ) -> Vec<Finding> {
        let Some(in_scope) = self.open.get_mut(scope) else { return Vec::new() };
        let closed = in_scope
            .extract_if(.., |open| ends(&open.finding))
            .map(|open| Finding { closed: Some((now, ending)), ..open.finding })
            .inspect(|finding| self.occupancy.remove(finding))
            .collect();
        if in_scope.is_empty() {
            self.open.remove(scope);
        }
        closed
    }

    /// Closes the finding that the repeat would continue, if it names a writer that has stopped.
    /// The repeat then goes back no further than that writer's last write.
    pub(crate) fn close_outdated(
        &mut self,
        scope: &Scope,
        repeat: &mut Repeat,
        now: Time,
        timing: &Timing,
    ) -> Vec<Finding> {
        let is_its = |open: &&mut Open| open.is_continued_by(repeat) && open.is_led_by(repeat);
        let Some(open) = self.in_scope(scope).iter_mut().find(is_its) else { return Vec::new() };
        if !open.has_lost_a_writer(&repeat.trace, now, timing) {
            return Vec::new();
        }
        open.hand_over(&mut repeat.trace);
        let id = open.finding.id;
        self.close_on(scope, now, Ending::WriterLeft, |finding| finding.id == id)
    }

    pub(crate) fn close_all(
        &mut self,
        now: Time,
        ending: Ending,
        ends: impl Fn(&Finding) -> bool,
    ) -> Vec<Finding> {
        self.close_each(|open| ends(&open.finding).then_some((now, ending)))
    }

    pub(crate) fn close_fed_by(&mut self, feed: Feed, now: Time) -> Vec<Finding> {
        self.close_each(|open| (open.feed == Some(feed)).then_some((now, Ending::Unfed(feed))))
    }

    /// Closes the findings whose loops have stopped. `seen_until` gives the time up to which a
    /// repeat would have shown.
    pub(crate) fn close_stopped(
        &mut self,
        now: Time,
        timing: &Timing,
        seen_until: impl Fn(SeenBy<'_>) -> Option<Time>,
    ) -> Vec<Finding> {
        self.close_each(|open| {
            // In a storm, this spares reading the beat and the kind of thousands every second.
            if now.since(open.quiet_from()) < timing.close_after {
                return None;
            }
            let due = open.quiet_from().plus(open.quiet_time_to_close(timing));
            (Some(due) <= seen_until(open.seen_by())).then_some((due, Ending::Stopped))
        })
    }

    fn close_each(&mut self, end_of: impl Fn(&Open) -> Option<(Time, Ending)>) -> Vec<Finding> {
        let mut closed = Vec::new();
        self.open.retain(|_, in_scope| {
            for open in in_scope.extract_if(.., |open| end_of(open).is_some()) {
                self.occupancy.remove(&open.finding);
                closed.push(Finding { closed: end_of(&open), ..open.finding });
            }
            !in_scope.is_empty()
        });
        closed
    }

    /// The time before `now` in which repeats could go unseen does not count as quiet.
    pub(crate) fn discount(
        &mut self,
        unseen: Duration,
        now: Time,
        is_affected: impl Fn(SeenBy<'_>) -> bool,
    ) {
        let all = self.open.values_mut().flatten();
        for open in all.filter(|open| is_affected(open.seen_by())) {
            open.quiet_from = open.quiet_from().plus(unseen).min(now);
            open.proven_at = open.proven_at.plus(unseen).min(now);
            open.active_writers.discount(unseen, now);
        }
    }
}
