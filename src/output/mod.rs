//! Formats the core's results as the log, the metrics, the report and the page.

pub(crate) mod annotations;
pub(crate) mod check;
pub(crate) mod clients;
pub(crate) mod console;
pub(crate) mod coverage;
pub(crate) mod events;
pub(crate) mod finding_log;
pub(crate) mod gaps;
pub(crate) mod hpas;
mod impact;
pub(crate) mod incident_log;
pub(crate) mod json;
pub(crate) mod junit;
mod log_queue;
pub(crate) mod logging;
pub(crate) mod manual;
pub(crate) mod metrics;
pub(crate) mod omissions;
pub(crate) mod page;
pub(crate) mod redact;
pub(crate) mod report;
pub(crate) mod silences;
mod table;
pub(crate) mod terminal;
pub(crate) mod top;
mod wording;
