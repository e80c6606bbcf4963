//! What a recording's events mean after its time went back, when they may not follow from those before.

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
    /// The resourceVersions of the writes so far.
    versions: Option<RangeInclusive<u64>>,
}

struct ClockJump {
    at: Time,
    /// The objects that have had a version since, and exist.
    seen: HashSet<ObjectId>,
    /// Those before it, until one of them has come again.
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

    /// Whether this is the object's first version since a seam.
    pub(super) fn is_first_since_jump(&mut self, object: &Document<'_>, event: EventType) -> bool {
        let Some(clock_jump) = &mut self.last else { return false };
        match event {
            EventType::Deleted => !clock_jump.seen.remove(&object.id),
            _ => clock_jump.seen.insert(object.id.clone()),
        }
    }

    /// Whether the log begins here to go over writes that it has had before. A clock that is set
    /// does not bring a resourceVersion back.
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
