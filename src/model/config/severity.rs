//! The severity that each kind of harm has.

use std::{collections::BTreeMap, sync::Arc};

use clap::ValueEnum;
use serde::Deserialize;

use crate::model::harm::{Harm, Severity};

/// Those that differ from the usual. An alert's label can be any word.
#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Severities(BTreeMap<Harm, Arc<str>>);

impl Severities {
    pub(crate) fn word(&self, harm: Harm) -> &str {
        self.0.get(&harm).map_or(harm.usual_severity().name(), |word| word)
    }

    /// A word of the user's own, such as `page`, counts as the gravest.
    pub(crate) fn level(&self, harm: Harm) -> Severity {
        Severity::from_str(self.word(harm), true).unwrap_or(Severity::Critical)
    }
}
