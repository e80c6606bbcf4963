//! Counts the valid records of an audit log that are not judged, such as dry runs.

use crate::model::route::ApiVerb;

/// Why a record is skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Skip {
    DryRun,
    /// A request to a subresource such as `eviction`, or to no object at all.
    Action,
    DeleteCollection,
    /// An accepted write whose entry names no object, such as an access review.
    Unnamed,
    /// An entry of a stage before the request's last.
    Stage,
    Copy,
    /// A line of one of the cluster's other logs in the same export.
    OtherLog,
}

impl Skip {
    pub(crate) const ALL: [Self; 7] = [
        Self::DryRun,
        Self::Action,
        Self::DeleteCollection,
        Self::Unnamed,
        Self::Stage,
        Self::Copy,
        Self::OtherLog,
    ];

    /// Returns the reason for a verb that does not write a single object. A read has none.
    pub(super) fn of_verb(verb: &str) -> Option<Self> {
        match verb {
            "deletecollection" => Some(Self::DeleteCollection),
            _ if ApiVerb::named(verb).is_some_and(ApiVerb::is_read) => None,
            _ => Some(Self::Action),
        }
    }
}

#[derive(Default)]
pub(crate) struct Skipped([usize; Skip::ALL.len()]);

impl Skipped {
    pub(super) fn add(&mut self, skip: Skip) {
        self.0[skip as usize] += 1;
    }

    /// Yields each reason that occurred, with its count.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Skip, usize)> {
        Skip::ALL.into_iter().zip(self.0).filter(|(_, count)| *count > 0)
    }
}
