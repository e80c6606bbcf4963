//! A loop's life: which verdicts open a finding, what keeps it open, and when it closes.

mod active_writers;
mod admission;
mod closed;
mod findings;
mod lineage;
mod load;
mod open;

pub(crate) use active_writers::ActiveWriters;
pub(crate) use admission::{Admission, Proof};
pub(crate) use closed::Closed;
pub(crate) use findings::Findings;
pub(crate) use lineage::Lineage;
pub(crate) use open::{Open, Sight};
