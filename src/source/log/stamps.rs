//! The times in managedFields as a second clock: for events that have no time, and to check the
//! times of those that have.

use std::{collections::VecDeque, time::Duration};

use foldhash::HashMap;

use super::{
    Record,
    watch_event::{EventType, WatchEvent},
};
use crate::model::{
    object::{Document, ObjectId},
    time::Time,
};

/// A stamp counts whole seconds, and a watch lags a little.
const PRECISION: Duration = Duration::from_secs(2);
const SHORTEST_JUMP: Duration = Duration::from_mins(1);
/// The clocks of a cluster's API servers differ by less.
const NOTABLE_DRIFT: Duration = Duration::from_secs(10);
/// The deleted objects that are known again when they come back.
const MAX_DELETED: usize = 1_000;

pub(super) enum Dating {
    At(Time),
    /// The object was last written then, which may be long before the event.
    NotBefore(Time),
    Unknown,
}

pub(super) fn newest_in(object: &Document<'_>) -> Option<Time> {
    object.entries.iter().filter_map(|entry| entry.time()).max()
}

pub(super) fn newest_stamp(record: &Record) -> Option<Time> {
    let Record::Watch(event) = record else { return None };
    newest_in(&Document::parse(event.object.get(), None).ok()?)
}

/// Whether an event has a time of its own, and the server has stamped the object at that time.
pub(super) fn is_confirmed(record: &Record) -> bool {
    let Record::Watch(WatchEvent { at: Some(at), .. }) = record else { return false };
    newest_stamp(record).is_some_and(|stamp| stamp.distance(*at) <= PRECISION)
}

/// Dates an event by the stamps that its object's last version did not have. An older stamp says
/// nothing, and one from the future would hide all that follow.
#[derive(Default)]
pub(super) struct Dater {
    pub(super) is_used: bool,
    /// `None` while the object is absent.
    stamps: HashMap<ObjectId, Option<Box<[Time]>>>,
    deleted: VecDeque<ObjectId>,
}

impl Dater {
    pub(super) fn date(&mut self, event: &WatchEvent) -> Dating {
        self.is_used = true;
        let Ok(object) = Document::parse(event.object.get(), None) else { return Dating::Unknown };
        let stamps: Box<[Time]> = object.entries.iter().filter_map(|it| it.time()).collect();
        let before = self.stamps.get(&object.id);
        let is_new = |stamp: &&Time| !matches!(before, Some(Some(old)) if old.contains(stamp));
        let dating = match (stamps.iter().filter(is_new).max(), before, event.kind) {
            (None, ..) => Dating::Unknown,
            (Some(at), Some(None), _) | (Some(at), Some(_), EventType::Modified) => Dating::At(*at),
            (Some(at), ..) => Dating::NotBefore(*at),
        };
        let exists = event.kind != EventType::Deleted;
        if !exists {
            self.deleted.push_back(object.id.clone());
            let excess = self.deleted.len().saturating_sub(MAX_DELETED);
            for id in self.deleted.drain(..excess) {
                if self.stamps.get(&id) == Some(&None) {
                    self.stamps.remove(&id);
                }
            }
        }
        self.stamps.insert(object.id.clone(), exists.then_some(stamps));
        dating
    }
}

/// How a log's times stand to the server's.
#[derive(Default)]
pub(super) struct ServerClock {
    newest_stamp: Option<Time>,
    /// By how many milliseconds the log was ahead at the last write that left a stamp.
    lead: Option<i64>,
}

impl ServerClock {
    /// `written_at` is given if the event has a time of its own and is no part of a list. Returns by
    /// how much the two clocks have parted, if that is notable.
    pub(super) fn compare(
        &mut self,
        object: &Document<'_>,
        written_at: Option<Time>,
    ) -> Option<Duration> {
        let stamp = newest_in(object).filter(|stamp| Some(*stamp) > self.newest_stamp)?;
        // The first one may be of any age.
        self.newest_stamp.replace(stamp)?;
        let lead = written_at?.millis().saturating_sub(stamp.millis());
        let drift = Duration::from_millis(self.lead.replace(lead)?.abs_diff(lead));
        (drift >= NOTABLE_DRIFT).then_some(drift)
    }

    fn agrees(&self) -> bool {
        self.lead.is_some_and(|lead| Duration::from_millis(lead.unsigned_abs()) <= PRECISION)
    }

    /// How much of the gap between `latest` and these records the server's clock has not seen pass.
    pub(super) fn jump<'a>(
        &self,
        latest: Time,
        records: impl Iterator<Item = (Option<Time>, &'a Record)>,
    ) -> Option<Duration> {
        let mut records = records.filter_map(|(at, record)| Some((at?, record))).peekable();
        let gap = records.peek()?.0.since(latest);
        if !self.agrees() || gap < SHORTEST_JUMP {
            return None;
        }
        let mut newest = latest;
        let mut writes = records.filter_map(|(at, record)| {
            newest = newest_stamp(record).filter(|stamp| *stamp > newest)?;
            Some((newest, at.since(newest)))
        });
        let (first, jump) =
            writes.next().filter(|(_, lag)| (SHORTEST_JUMP..=gap + PRECISION).contains(lag))?;
        let last = writes.try_fold(first, |_, (stamp, lag)| {
            (lag.abs_diff(jump) <= PRECISION).then_some(stamp)
        })?;
        // The lag of a backlog shrinks, and that of a fast clock grows. Here either would have shown.
        let would_drift = last.since(first).mul_f64(jump.div_duration_f64(gap));
        (would_drift > 2 * PRECISION).then_some(jump.min(gap))
    }
}
