//! Where findings go: the log, the metrics and the report.

pub(crate) mod coverage;
pub(crate) mod events;
pub(crate) mod hpas;
pub(crate) mod journal;
pub(crate) mod json;
pub(crate) mod logging;
pub(crate) mod metrics;
pub(crate) mod page;
pub(crate) mod redact;
pub(crate) mod report;
pub(crate) mod server;
mod sight;
pub(crate) mod tally;
pub(crate) mod terminal;

use std::sync::Arc;

use crate::model::{
    finding::Diagnosis,
    object::Kind,
    pattern::Pattern,
    text::{and_list, counted},
};

/// Findings that are alike but for their objects. From this many on they are a storm.
const STORM_SIZE: usize = 6;

/// What the findings of one incident have in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Likeness {
    pattern: Pattern,
    kind: Arc<Kind>,
    managers: Vec<Arc<str>>,
    cause: &'static str,
}

impl Likeness {
    fn of(diagnosis: &Diagnosis) -> Self {
        Self {
            pattern: diagnosis.pattern,
            kind: diagnosis.object.kind.clone(),
            managers: diagnosis.managers.clone(),
            cause: diagnosis.cause_code(),
        }
    }

    /// "noop on 300 HorizontalPodAutoscaler objects, written by keda, cause hpa-metric-order"
    fn describe(&self, count: usize) -> String {
        let writers = match &self.managers[..] {
            [] => String::new(),
            managers => format!(", written by {}", and_list(managers)),
        };
        let objects = counted(count, &format!("{} object", self.kind.name));
        format!("{} on {objects}{writers}, cause {}", self.pattern.name(), self.cause)
    }
}
