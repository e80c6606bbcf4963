//! A step in the life of an object that was made under a fresh name.

use std::{sync::Arc, time::Duration};

use crate::model::{
    history::Fate,
    object::{Kind, ObjectId},
    time::Time,
    writer::Writer,
};

/// The objects of one kind under one owner, or under one prefix of a name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Family {
    /// The owner, or else the kind and the prefix.
    pub(crate) owner: ObjectId,
    pub(crate) kind: Arc<Kind>,
    pub(crate) has_owner: bool,
}

#[derive(Debug)]
pub(crate) struct MemberEvent {
    pub(crate) family: Arc<Family>,
    pub(crate) writer: Writer,
    pub(crate) stage: Stage,
    pub(crate) at: Time,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Stage {
    Born,
    /// Its status was written, and does not say that it works.
    Noticed,
    /// After so long.
    Working(Duration),
    Done,
    /// `age` is unknown if it was there before the watch, or for too long.
    Ended {
        end: End,
        age: Option<Duration>,
        has_worked: bool,
    },
}

impl Stage {
    pub(crate) fn fate(&self) -> Option<Fate> {
        match self {
            Self::Done => Some(Fate::Completed),
            Self::Ended { end: End::Failed(reason), .. } => Some(Fate::Failed(reason.clone())),
            Self::Ended { end: End::Orphaned(_), .. } => Some(Fate::Orphaned),
            _ => None,
        }
    }
}

/// How a member ended without having completed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum End {
    /// With the reason in its status.
    Failed(Option<Arc<str>>),
    /// Its owner let go of it. With the label that had changed, if one had.
    Orphaned(Option<Arc<str>>),
    /// With the trouble that its conditions gave.
    Deleted(Option<Arc<str>>),
}
