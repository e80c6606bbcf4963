//! Turns a log's records into observations, and counts what the log lacks for the report.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use foldhash::HashSet;

use super::{
    Record, RecordError, Skip, Skipped, TimedRecord, Timeline,
    clock_jump::ClockJumps,
    kinds::KindNames,
    managed_fields_time::last_write_time,
    watch_event::{EventType, WatchEvent},
};
use crate::{
    model::{
        object::{Document, Kind},
        observation::Observation,
        request::{Answer, Known, Verb},
        time::Time,
        traffic::{Call, Examined, Sight},
    },
    source::{
        call::CallRecord,
        request::{RecentAuditIds, RequestRecord},
    },
};

const MOMENT: Duration = Duration::from_secs(3);

/// Totals over the records played so far.
#[derive(Default)]
pub(crate) struct ReplayStats {
    pub(crate) events: usize,
    /// The earliest and latest times of the records that were judged.
    pub(crate) span: Option<(Time, Time)>,
    /// The earliest and latest times of the skipped requests.
    skipped_span: Option<(Time, Time)>,
    pub(crate) skipped: Skipped,
    pub(crate) watch_events: usize,
    /// The requests that were judged.
    pub(crate) writes: usize,
    pub(crate) reads: usize,
    pub(crate) untimed: usize,
    pub(crate) with_managed_fields: usize,
    /// The accepted writes that have no response body and are in no recording.
    pub(crate) without_bodies: usize,
    /// The updates among `without_bodies` that also lack a resourceVersion.
    pub(crate) without_versions: usize,
    pub(crate) refused: usize,
    /// One of the logs may leave out status writes.
    pub(crate) has_gaps: bool,
    pub(crate) clusters: BTreeSet<Arc<str>>,
    /// The cluster that a recording is assumed to come from.
    pub(crate) recorded_cluster: Option<Arc<str>>,
}

impl ReplayStats {
    /// Whether an object arrived just as it was written, and not with the initial list. `at` is the
    /// time at which it is played.
    fn is_fresh(&self, event: &WatchEvent, object: &Document<'_>, at: Time) -> bool {
        is_recent(event, object, at) && self.span.is_some_and(|(first, _)| at.since(first) > MOMENT)
    }

    /// An observation without a time takes that of the one before.
    fn date(&mut self, at: Option<Time>) -> Time {
        widen(&mut self.span, at);
        at.unwrap_or_default()
    }

    fn skip(&mut self, skip: Skip, at: Option<Time>) {
        self.skipped.add(skip);
        widen(&mut self.skipped_span, at);
    }

    /// Returns the time from the first record to the latest, skipped ones included.
    pub(crate) fn duration(&self) -> Duration {
        let mut span = self.span;
        if let Some((first, last)) = self.skipped_span {
            widen(&mut span, Some(first));
            widen(&mut span, Some(last));
        }
        span.map(|(first, last)| last.since(first)).unwrap_or_default()
    }
}

fn is_recent(event: &WatchEvent, object: &Document<'_>, at: Time) -> bool {
    event.at.zip(last_write_time(object)).is_some_and(|(arrived_at, written_at)| {
        written_at.distance(arrived_at).min(written_at.distance(at)) <= MOMENT
    })
}

fn widen(span: &mut Option<(Time, Time)>, at: Option<Time>) {
    if let Some(at) = at {
        *span = Some(span.map_or((at, at), |(first, last)| (first.min(at), last.max(at))));
    }
}

#[derive(Default)]
pub(crate) struct Player {
    pub(crate) stats: ReplayStats,
    kinds: KindNames,
    /// The kinds whose initial list is over. A watch begins with an ADDED for each existing object.
    changing_kinds: HashSet<Arc<Kind>>,
    /// The kinds that a recording has, each with a namespace in which it has them.
    recorded: HashSet<(Arc<Kind>, Arc<str>)>,
    last_recorded_at: Time,
    /// No input has another watch event.
    pub(crate) is_recording_over: bool,
    seen: RecentAuditIds,
    /// Apart, as reads are so many that they would push the writes out.
    seen_calls: RecentAuditIds,
}

impl Player {
    pub(crate) fn play(
        &mut self,
        TimedRecord { record, at, follows_clock_jump, .. }: TimedRecord,
        timeline: &mut Timeline,
        observe: impl FnMut(Time, Observation<'_>),
    ) -> Result<(), RecordError> {
        if let Some(at) = at.filter(|_| follows_clock_jump) {
            timeline.clock_jumps.begin(at);
        }
        match record {
            Record::Watch(event) => {
                self.play_event(&event, at, &mut timeline.clock_jumps, observe)?
            }
            Record::Audit(record) => self.play_request(*record, at, observe)?,
            Record::Call(record, skip) => {
                let CallRecord { id, mut call } = *record;
                if self.seen_calls.has_seen(&id, call.at, call.cluster.as_deref()) {
                    self.stats.skip(Skip::Copy, None);
                } else {
                    call.at = at.unwrap_or(call.at);
                    self.claim(&mut call.cluster);
                    self.play_call(&call, skip, observe);
                }
            }
            Record::Skipped(Skip::OtherLog, _) => {
                self.stats.skipped.add(Skip::OtherLog);
                return Ok(());
            }
            Record::Skipped(skip, at) => self.stats.skip(skip, at),
            Record::Other => {}
        }
        self.stats.events += 1;
        Ok(())
    }

    fn play_event(
        &mut self,
        event: &WatchEvent,
        at: Option<Time>,
        clock_jumps: &mut ClockJumps,
        mut observe: impl FnMut(Time, Observation<'_>),
    ) -> Result<(), RecordError> {
        let (object, stats) = (Document::parse(event.object.get(), None)?, &mut self.stats);
        stats.watch_events += 1;
        stats.untimed += usize::from(event.at.is_none());
        stats.with_managed_fields += usize::from(!object.entries.is_empty());
        let at = stats.date(at);
        if let Some(server) = event.server {
            observe(at, Observation::Server(server));
        }
        if self.recorded.insert((object.id.kind.clone(), object.id.namespace.clone())) {
            self.kinds.learn(&object.id.kind);
        }
        self.last_recorded_at = self.last_recorded_at.max(at);
        if event.kind != EventType::Added {
            self.changing_kinds.insert(object.id.kind.clone());
        }
        if clock_jumps.begins_to_repeat(&object, event.kind) {
            observe(at, Observation::WritesRepeat);
        }
        let is_first_since_jump = clock_jumps.is_first_since_jump(&object, event.kind);
        if object.id.kind.is_event() && event.kind != EventType::Deleted {
            // The others are from a list.
            let is_new = event.kind == EventType::Modified || is_recent(event, &object, at);
            is_new.then(|| observe(at, Observation::EventRecorded(&object)));
        }
        let observation = match event.kind {
            _ if &*object.id.kind.name == "Event" => Observation::HpaEvent(&object),
            EventType::Modified if is_first_since_jump => Observation::FirstAfterClockJump(&object),
            // After a jump, a joined recording begins with its own list.
            EventType::Added if clock_jumps.is_within(MOMENT, at) => Observation::Listed(&object),
            EventType::Added
                if self.changing_kinds.contains(&object.id.kind)
                    || stats.is_fresh(event, &object, at) =>
            {
                Observation::Added(&object)
            }
            EventType::Added => Observation::Listed(&object),
            EventType::Modified => Observation::Written(&object),
            EventType::Deleted => Observation::Deleted(&object),
        };
        observe(at, observation);
        Ok(())
    }

    fn play_request(
        &mut self,
        mut record: RequestRecord,
        at: Option<Time>,
        mut observe: impl FnMut(Time, Observation<'_>),
    ) -> Result<(), RecordError> {
        if self.seen.is_copy(&record) {
            self.stats.skip(Skip::Copy, None);
            return Ok(());
        }
        record.at = at.unwrap_or(record.at);
        self.claim(&mut record.cluster);
        let (kind, stats) = (self.kinds.of(&record), &mut self.stats);
        stats.has_gaps |= record.has_gaps;
        let is_watched = record.cluster.is_none()
            && (!self.is_recording_over || record.at <= self.last_recorded_at.plus(MOMENT))
            && self.recorded.contains(&(kind.clone(), record.object.namespace().into()));
        let mut skip = Some(if record.is_dry_run() { Skip::DryRun } else { Skip::Unnamed });
        record.with_request(&kind, is_watched, |request| {
            skip = None;
            let is_refused = matches!(request.answer, Answer::Refused(_));
            let is_bare = request.known == Known::Name && request.verb != Verb::Delete;
            let is_unexamined = is_bare && !is_refused && !is_watched;
            stats.writes += 1;
            stats.refused += usize::from(is_refused);
            stats.without_bodies += usize::from(is_unexamined);
            stats.without_versions += usize::from(
                is_unexamined && request.verb == Verb::Update && request.sent_version.is_empty(),
            );
            observe(stats.date(Some(request.at)), Observation::Requested(request));
        })?;
        if skip.is_some() {
            self.play_call(&record.as_call(), skip, observe);
        }
        Ok(())
    }

    fn play_call(
        &mut self,
        call: &Call,
        skip: Option<Skip>,
        mut observe: impl FnMut(Time, Observation<'_>),
    ) {
        skip.into_iter().for_each(|skip| self.stats.skipped.add(skip));
        self.stats.reads += usize::from(skip.is_none());
        let kind = self.kinds.of_read(&call.route.resource);
        let resource = Examined { kind, api_version: "v1".into(), sight: Sight::Unwatched };
        observe(self.stats.date(Some(call.at)), Observation::Called(call, &resource));
    }

    /// Notes a request's cluster. That of the recording loses its name, so that their objects meet.
    fn claim(&mut self, cluster: &mut Option<Arc<str>>) {
        let stats = &mut self.stats;
        stats.clusters.extend(cluster.clone());
        if stats.watch_events > 0 && stats.recorded_cluster.is_none() {
            stats.recorded_cluster.clone_from(cluster);
        }
        cluster.take_if(|cluster| stats.recorded_cluster.as_ref() == Some(cluster));
    }
}
