//! What the rules make of a field or an object, and why.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    limits::Limit,
    object::{ObjectId, Path},
    pattern::Pattern,
    time::Time,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Loop(Pattern),
    /// A loop or a candidate that the user does not want to hear of.
    Ignored(Pattern, IgnoredBy),
    Candidate(Pattern, Lack),
    Healthy(Reason),
    /// The writes were counted, and could not be examined.
    Unknown(Gap),
}

/// The rule that cleared something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Reason {
    pub(crate) rule: &'static str,
    /// A sentence without its subject, which is a field or the object.
    pub(crate) says: &'static str,
}

/// What keeps a candidate from being a finding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Lack {
    /// `of` names what is counted, such as "returns".
    Repeats {
        seen: usize,
        needed: usize,
        of: &'static str,
    },
    Time {
        lasted: Duration,
        needed: Duration,
    },
    /// One writer goes back and forth slowly, which may well follow something outside the object.
    Rival,
    /// Only a counter is high, which many healthy clients can add up to.
    Account,
    /// There are as many findings as there may be.
    Room,
    /// An HPA's pods are being read.
    LookUp,
    /// It is judged again at its next repeat: after a restart, an annotation, or a sample that missed it.
    #[default]
    NextRepeat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IgnoredBy {
    Config,
    Annotation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gap {
    Limit(Limit),
    /// An audit log has the request, and not the object.
    NoBody,
    /// There was no earlier value or life to compare with, or it was no longer kept.
    NothingEarlier,
    /// No write was stored, and one that is refused or not stored causes no watch event.
    NoAuditLog,
    /// The watch of its kind is down.
    Blind,
}

impl Verdict {
    pub(crate) fn pattern(self) -> Option<Pattern> {
        match self {
            Self::Loop(pattern) | Self::Ignored(pattern, _) | Self::Candidate(pattern, _) => {
                Some(pattern)
            }
            Self::Healthy(_) | Self::Unknown(_) => None,
        }
    }
}

/// Something that repeats, or ails, and is not yet proven.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Candidate {
    pub(crate) object: ObjectId,
    pub(crate) pattern: Pattern,
    pub(crate) field: Option<Path>,
    pub(crate) managers: Vec<Arc<str>>,
    /// Zero for a state of an HPA.
    pub(crate) repeats: usize,
    pub(crate) period: Duration,
    #[serde(skip)]
    pub(crate) lack: Lack,
    pub(crate) last_at: Time,
}

/// The verdict on one field, or on the object as a whole.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FieldVerdict {
    pub(crate) field: Option<String>,
    pub(crate) verdict: Verdict,
    /// The writes that changed the field.
    pub(crate) writes: u64,
    pub(crate) lately: Lately,
}

/// How a field has been written of late.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lately {
    Every(Duration),
    NowAndThen,
    NotFor(Duration),
}

impl FieldVerdict {
    /// Without a count of the writes behind it.
    pub(crate) fn uncounted(field: Option<&Path>, verdict: Verdict) -> Self {
        Self { field: field.map(Path::to_string), verdict, writes: 0, lately: Lately::NowAndThen }
    }
}

/// Why an object has a finding, or has none.
#[derive(Debug)]
pub(crate) struct ObjectVerdicts {
    pub(crate) object: ObjectId,
    pub(crate) writes: u64,
    pub(crate) is_deleted: bool,
    /// The gravest first, then the busiest. There is always one.
    pub(crate) verdicts: Vec<FieldVerdict>,
}
