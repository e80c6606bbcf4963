//! Dates events that have no time, as from `kubectl get -w`, by the times in their managedFields.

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

/// managedFields times are cut to whole seconds, and a watch lags a little.
const PRECISION: Duration = Duration::from_secs(2);
/// This many deleted objects are remembered, to recognise them when they are recreated.
const MAX_DELETED: usize = 1_000;

pub(super) enum EventTime {
    At(Time),
    /// The object was last written then, which may be long before the event.
    NotBefore(Time),
    Unknown,
}

pub(super) fn last_write_time(object: &Document<'_>) -> Option<Time> {
    object.entries.iter().filter_map(|entry| entry.time()).max()
}

pub(super) fn last_write_time_of(record: &Record) -> Option<Time> {
    let Record::Watch(event) = record else { return None };
    last_write_time(&Document::parse(event.object.get(), None).ok()?)
}

/// Whether an event has a time of its own that matches the newest time in its managedFields.
pub(super) fn is_confirmed(record: &Record) -> bool {
    let Record::Watch(WatchEvent { at: Some(at), .. }) = record else { return false };
    last_write_time_of(record).is_some_and(|time| time.distance(*at) <= PRECISION)
}

/// Dates an event by the managedFields times that its object's previous version did not have. An
/// old time says nothing, and one from the future would hide all later ones.
#[derive(Default)]
pub(super) struct ManagedFieldsClock {
    pub(super) is_used: bool,
    /// Each object's managedFields times, or `None` while it is deleted.
    times: HashMap<ObjectId, Option<Box<[Time]>>>,
    deleted: VecDeque<ObjectId>,
}

impl ManagedFieldsClock {
    pub(super) fn date(&mut self, event: &WatchEvent) -> EventTime {
        self.is_used = true;
        let Ok(object) = Document::parse(event.object.get(), None) else {
            return EventTime::Unknown;
        };
        let times: Box<[Time]> = object.entries.iter().filter_map(|it| it.time()).collect();
        let before = self.times.get(&object.id);
        let is_new = |time: &&Time| !matches!(before, Some(Some(old)) if old.contains(time));
        let event_time = match (times.iter().filter(is_new).max(), before, event.kind) {
            (None, ..) => EventTime::Unknown,
            (Some(at), Some(None), _) | (Some(at), Some(_), EventType::Modified) => {
                EventTime::At(*at)
            }
            (Some(at), ..) => EventTime::NotBefore(*at),
        };
        let exists = event.kind != EventType::Deleted;
        if !exists {
            self.deleted.push_back(object.id.clone());
            let excess = self.deleted.len().saturating_sub(MAX_DELETED);
            for id in self.deleted.drain(..excess) {
                if self.times.get(&id) == Some(&None) {
                    self.times.remove(&id);
                }
            }
        }
        self.times.insert(object.id.clone(), exists.then_some(times));
        event_time
    }
}
