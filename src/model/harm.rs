//! How much a loop hurts: the kind of harm, which gives its severity, and the load that it causes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::time::Time;

/// The names are the keys of `severity` in the config, and of `alerts.severity` in the chart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Harm {
    AutoscalerStuck,
    SlowLoop,
    Reads,
    HotLoop,
    RecreateOrGrowth,
    AutoscalerBlind,
    AutoscalerRunaway,
    ReplicaFight,
    PodRestarts,
    Spawn,
    Storm,
}

impl Harm {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::AutoscalerStuck => "autoscalerStuck",
            Self::SlowLoop => "slowLoop",
            Self::Reads => "reads",
            Self::HotLoop => "hotLoop",
            Self::RecreateOrGrowth => "recreateOrGrowth",
            Self::AutoscalerBlind => "autoscalerBlind",
            Self::AutoscalerRunaway => "autoscalerRunaway",
            Self::ReplicaFight => "replicaFight",
            Self::PodRestarts => "podRestarts",
            Self::Spawn => "spawn",
            Self::Storm => "storm",
        }
    }

    /// The value of `loopwatch_finding_harm`, by which the alert rules choose a severity.
    pub(crate) fn grade(self) -> u8 {
        match self {
            Self::AutoscalerStuck | Self::SlowLoop => 1,
            Self::Reads | Self::HotLoop => 2,
            Self::RecreateOrGrowth | Self::AutoscalerBlind => 3,
            Self::AutoscalerRunaway | Self::ReplicaFight => 4,
            Self::PodRestarts => 5,
            Self::Spawn | Self::Storm => 6,
        }
    }

    pub(crate) fn usual_severity(self) -> Severity {
        if self.grade() > 1 { Severity::Warning } else { Severity::Info }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub(crate) enum Severity {
    Info,
    Warning,
    Critical,
}

impl Severity {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Critical => "critical",
        }
    }
}

/// What a loop costs while it runs, measured over its latest repeats. Rates are per second.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Load {
    /// Its first and last write. The state of an HPA has none.
    pub(crate) span: Option<(Time, Time)>,
    pub(crate) writes: f64,
    /// Of the versions that were stored, as JSON, with those of `side_writes`.
    pub(crate) bytes: f64,
    /// Those that are created under its object.
    pub(crate) pods: f64,
    /// Of all writes seen.
    pub(crate) share: f64,
    /// The other writes that it sets off on its object, on what that owns, and in Events.
    #[serde(default)]
    pub(crate) side_writes: f64,
    #[serde(default)]
    pub(crate) reads: f64,
    /// Of the answers to those reads, as they are sent.
    #[serde(default)]
    pub(crate) read_bytes: f64,
    /// It has been, at some time.
    pub(crate) is_hot: bool,
}

impl Load {
    /// Until it has been measured, a loop's load is a write after each `gap`.
    pub(crate) fn assumed(first: Time, last: Time, gap: Duration) -> Self {
        let writes = if gap.is_zero() { 0.0 } else { gap.as_secs_f64().recip() };
        Self { span: Some((first, last)), writes, ..Self::default() }
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            span: self.spanning(other).span,
            writes: self.writes + other.writes,
            bytes: self.bytes + other.bytes,
            pods: self.pods + other.pods,
            side_writes: self.side_writes + other.side_writes,
            reads: self.reads + other.reads,
            read_bytes: self.read_bytes + other.read_bytes,
            share: (self.share + other.share).min(1.0),
            is_hot: self.is_hot || other.is_hot,
        }
    }

    /// The same rates, over the time of both.
    pub(crate) fn spanning(self, other: Self) -> Self {
        let spans = self.span.into_iter().chain(other.span);
        Self { span: spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))), ..self }
    }

    /// All that it costs the server, in requests a second. A large object counts for several.
    pub(crate) fn weight(self) -> f64 {
        const BYTES_OF_A_REQUEST: f64 = 10_000.0;
        let bytes = self.bytes + self.read_bytes;
        self.writes + self.side_writes + self.reads + bytes / BYTES_OF_A_REQUEST
    }

    pub(crate) fn writes_per_minute(self) -> f64 {
        self.writes * 60.0
    }

    pub(crate) fn bytes_per_day(self) -> f64 {
        self.bytes * 86_400.0
    }

    pub(crate) fn pods_per_hour(self) -> f64 {
        self.pods * 3_600.0
    }
}
