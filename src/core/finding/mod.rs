//! A loop's life: which verdicts open a finding, what keeps it open, and when it closes.

mod active_writers;
mod closed;
mod findings;
mod gate;
mod lineage;
mod load;
mod open;

pub(crate) use active_writers::ActiveWriters;
pub(crate) use closed::Closed;
pub(crate) use findings::Findings;
pub(crate) use gate::{FindingGate, Proof};
pub(crate) use lineage::Lineage;
pub(crate) use open::{Open, SeenBy};
