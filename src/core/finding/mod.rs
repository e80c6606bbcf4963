//! A loop's life: which verdicts open a finding, what keeps it open, and when it closes.

mod admission;
mod families;
mod open;

pub(crate) use admission::{Admission, Proof};
pub(crate) use families::Families;
pub(crate) use open::{Findings, Open};
