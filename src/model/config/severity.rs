//! The severity that each kind of harm has, as the chart's alerts give it.

use std::{num::NonZeroUsize, sync::Arc};

use clap::ValueEnum;
use serde::Deserialize;

use crate::model::harm::{Harm, Severity};

/// An alert's label can be any word.
type Word = Option<Arc<str>>;

/// Those that differ from the usual.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Severities {
    pod_restarts: Word,
    replica_fight: Word,
    recreate_or_growth: Word,
    hot_loop: Word,
    slow_loop: Word,
    reads: Word,
    spawn: Word,
    storm: Word,
    autoscaler_runaway: Word,
    autoscaler_blind: Word,
    autoscaler_stuck: Word,
    /// From how many alike findings on they have the severity of a storm.
    pub(crate) storm_size: Option<NonZeroUsize>,
}

impl Severities {
    pub(crate) fn word(&self, harm: Harm) -> &str {
        let word = match harm {
            Harm::PodRestarts => &self.pod_restarts,
            Harm::ReplicaFight => &self.replica_fight,
            Harm::RecreateOrGrowth => &self.recreate_or_growth,
            Harm::HotLoop => &self.hot_loop,
            Harm::SlowLoop => &self.slow_loop,
            Harm::Reads => &self.reads,
            Harm::Spawn => &self.spawn,
            Harm::Storm => &self.storm,
            Harm::AutoscalerRunaway => &self.autoscaler_runaway,
            Harm::AutoscalerBlind => &self.autoscaler_blind,
            Harm::AutoscalerStuck => &self.autoscaler_stuck,
        };
        word.as_deref().unwrap_or(harm.usual_severity().name())
    }

    /// A word of the user's own, such as `page`, counts as the gravest.
    pub(crate) fn level(&self, harm: Harm) -> Severity {
        Severity::from_str(self.word(harm), true).unwrap_or(Severity::Critical)
    }
}
