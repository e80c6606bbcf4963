//! A loop's life: which verdicts open a finding, what keeps it open, and when it closes.

mod admission;
mod attendance;
mod closed;
mod findings;
mod lineage;
mod open;
mod toll;

pub(crate) use admission::{Admission, Proof};
pub(crate) use attendance::Attendance;
pub(crate) use closed::Closed;
pub(crate) use findings::Findings;
pub(crate) use lineage::Lineage;
pub(crate) use open::{Open, Sight};
