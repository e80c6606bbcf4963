//! Turns two consecutive versions of an object into a [`Write`]: what changed, and who did it.

mod attribution;
mod diff;
mod outline;

pub(crate) use attribution::Circumstances;
pub(crate) use diff::{Change, Effect};
pub(crate) use outline::Outline;

use crate::model::{limits::Limit, time::Time, writer::Writer};

/// How far a write reached. It is the `change` label of `loopwatch_writes_total`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Extent {
    /// Only resourceVersion and managedFields moved.
    None,
    Status,
    Other,
}

impl Extent {
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Status => "status",
            Self::Other => "other",
        }
    }
}

#[derive(Debug)]
pub(crate) struct Write {
    pub(crate) at: Time,
    pub(crate) writer: Writer,
    pub(crate) extent: Extent,
    pub(crate) changes: Vec<Change>,
    /// A limit that kept part of the write from being examined.
    pub(crate) beyond: Option<Limit>,
}
