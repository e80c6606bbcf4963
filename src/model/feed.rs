//! The sources that show requests, where a watch shows only what is stored.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A feed that has sent nothing for longer may be dead. An API server holds audit events back for
/// up to half of it.
pub(crate) const SILENCE: Duration = Duration::from_mins(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Feed {
    Admission,
    Audit,
    /// The API server's counters and its requests in flight.
    Metrics,
}

impl Feed {
    pub(crate) const ALL: [Self; 3] = [Self::Admission, Self::Audit, Self::Metrics];

    /// The `source` label.
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Admission => "admission",
            Self::Audit => "audit",
            Self::Metrics => "metrics",
        }
    }

    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Admission => "the admission webhook",
            Self::Audit => "the audit log",
            Self::Metrics => "the API server's metrics endpoint",
        }
    }
}

/// Why something that came through a feed was not examined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Loss {
    Overload,
    TooLarge,
    Unreadable,
    /// The webhook was sent a write that changes the object, or a dry run.
    Unfiltered,
    /// The TLS handshake failed.
    Handshake,
}

impl Loss {
    pub(crate) const ALL: [Self; 5] =
        [Self::Overload, Self::TooLarge, Self::Unreadable, Self::Unfiltered, Self::Handshake];

    /// The `reason` label.
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Overload => "overload",
            Self::TooLarge => "too-large",
            Self::Unreadable => "unreadable",
            Self::Unfiltered => "unfiltered",
            Self::Handshake => "handshake",
        }
    }
}

/// A count for each [`Loss`].
pub(crate) type Losses = [u64; Loss::ALL.len()];
