//! Remembers the verdicts, so that a report can list the candidates, and a user can ask why
//! something has no finding.

mod candidates;
mod notes;

pub(crate) use candidates::{Candidates, ending};
pub(crate) use notes::Notes;
