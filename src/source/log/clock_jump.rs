//! Handles a clock that jumps back in a recording, as after an NTP step or where files were joined.

use std::{ops::RangeInclusive, time::Duration};

use foldhash::HashSet;

use super::watch_event::EventType;
use crate::model::{
    object::{Document, ObjectId},
    time::Time,
};

#[derive(Default)]
pub(super) struct ClockJumps {
    last: Option<ClockJump>,
    /// The range of the resourceVersions written so far.
    versions: Option<RangeInclusive<u64>>,
}

struct ClockJump {
    at: Time,
    /// The existing objects that have been seen since the jump.
    seen: HashSet<ObjectId>,
    /// The range of resourceVersions before the jump, until one of them appears again.
    earlier_versions: Option<RangeInclusive<u64>>,
}

impl ClockJumps {
    pub(super) fn begin(&mut self, at: Time) {
        self.last = Some(ClockJump {
            at,
            seen: HashSet::default(),
            earlier_versions: self.versions.clone(),
        });
    }

    pub(super) fn is_within(&self, span: Duration, at: Time) -> bool {
        self.last.as_ref().is_some_and(|clock_jump| at.since(clock_jump.at) <= span)
    }

    /// Notes an event, and returns whether it is the object's first since the last jump.
    pub(super) fn is_first_since_jump(&mut self, object: &Document<'_>, event: EventType) -> bool {
        let Some(clock_jump) = &mut self.last else { return false };
        match event {
            EventType::Deleted => !clock_jump.seen.remove(&object.id),
            _ => clock_jump.seen.insert(object.id.clone()),
        }
    }

    /// Whether the log starts here to repeat earlier writes, as overlapping files do. Setting a
    /// clock does not bring a resourceVersion back.
    pub(super) fn begins_to_repeat(&mut self, object: &Document<'_>, event: EventType) -> bool {
        let version = object.resource_version.parse().ok().filter(|_| event != EventType::Added);
        let Some(version) = version else { return false };
        let (lowest, highest) =
            self.versions.take().map_or((version, version), RangeInclusive::into_inner);
        self.versions = Some(version.min(lowest)..=version.max(highest));
        let Some(clock_jump) = &mut self.last else { return false };
        clock_jump.earlier_versions.take_if(|earlier| earlier.contains(&version)).is_some()
    }
}
