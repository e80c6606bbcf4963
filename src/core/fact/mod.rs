//! What happened: a stored write with its diff and writer, a request, a creation or a deletion.
//!
//! Every fact is counted, whatever it looks like.

mod attribution;
mod counts;
mod diff;
mod member;
mod outline;
mod request;

use std::ops::Range;

pub(crate) use attribution::Circumstances;
pub(crate) use counts::{Busiest, ObjectCount, WriteCounts};
pub(crate) use diff::{Change, Effect};
pub(crate) use member::{End, Family, MemberEvent, Stage};
pub(crate) use outline::Outline;
pub(crate) use request::{Attempt, Fate, Requests};

use crate::model::{limits::Limit, refusal::Refusal, request::Known, time::Time, writer::Writer};

#[derive(Debug)]
pub(crate) struct Fact {
    pub(crate) at: Time,
    pub(crate) writer: Writer,
    pub(crate) deed: Deed,
    /// The time that the write has left in managedFields, if it has left one.
    pub(crate) server_time: Option<Time>,
}

#[derive(Debug)]
pub(crate) enum Deed {
    Created,
    Changed(Write),
    Deleted,
    /// A request that was accepted and changed nothing, so that the server did not store it.
    NotStored(Attempt),
    Refused(Attempt, Box<Refusal>),
    /// A request that was accepted, with no two versions to compare.
    Accepted(Known),
}

/// The difference between two consecutive versions.
#[derive(Debug)]
pub(crate) struct Write {
    pub(crate) extent: Extent,
    pub(crate) changes: Vec<Change>,
    /// A limit that kept part of the write from being examined.
    pub(crate) beyond: Option<Limit>,
    /// From the object's last resourceVersion to its new one, if they are numbers.
    pub(crate) versions: Range<u64>,
}

impl Write {
    /// Whether it changed what the object asks for, as opposed to its metadata or status.
    pub(crate) fn revises(&self) -> bool {
        self.changes.iter().any(|change| !change.path.is_status() && !change.path.is_metadata())
    }
}

impl Fact {
    pub(crate) fn new(at: Time, writer: Writer, deed: Deed) -> Self {
        Self { at, writer, deed, server_time: None }
    }

    pub(crate) fn extent(&self) -> Extent {
        match &self.deed {
            Deed::Changed(write) => write.extent,
            Deed::NotStored(_) => Extent::Unstored,
            Deed::Refused(..) => Extent::Rejected,
            Deed::Created | Deed::Deleted | Deed::Accepted(_) => Extent::Other,
        }
    }
}

/// How far a write reached. It is the `change` label of `loopwatch_writes_total`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Extent {
    /// Only resourceVersion and managedFields moved.
    None,
    Status,
    Other,
    Unstored,
    Rejected,
}

impl Extent {
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Status => "status",
            Self::Other => "other",
            Self::Unstored => "unstored",
            Self::Rejected => "rejected",
        }
    }
}
