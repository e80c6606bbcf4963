//! What repeats, or ails, but has not gone on for long enough to be a finding.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{
    core::detect::{self, Repeat},
    model::{
        config::Timing,
        object::{ObjectId, Path},
        pattern::Pattern,
        text::and_list,
        writer::Role,
    },
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Hunch {
    pub(crate) object: ObjectId,
    pub(crate) pattern: Pattern,
    pub(crate) field: Option<Path>,
    pub(crate) managers: Vec<Arc<str>>,
    /// Zero for a state of an HPA.
    pub(crate) repeats: usize,
}

impl Hunch {
    /// Whether the repeat is more than healthy objects show all the time.
    pub(super) fn is_warranted(repeat: &Repeat, timing: &Timing) -> bool {
        let needed = match repeat.pattern {
            Pattern::Churn | Pattern::Growth => 3,
            Pattern::Noop | Pattern::Reorder => 1,
            _ => 2,
        };
        let is_harmful = repeat.field.as_ref().is_some_and(Path::restarts_pods)
            || repeat.sides.iter().any(|side| side.writer.is(Role::GitOps));
        let needs_heat = if repeat.is_in_status() {
            repeat.managers().len() < 2
        } else {
            repeat.pattern == Pattern::Churn && !is_harmful
        };
        repeat.count >= needed && (!needs_heat || detect::period(&repeat.beats) <= timing.hot)
    }

    pub(super) fn of(object: &ObjectId, repeat: &Repeat) -> Self {
        let mut managers = repeat.managers();
        if managers.is_empty() {
            managers.extend(repeat.marks.last().and_then(|mark| mark.writer.name()).cloned());
        }
        Self {
            object: object.clone(),
            pattern: repeat.pattern,
            field: repeat.field.clone(),
            managers,
            repeats: repeat.count,
        }
    }
}

impl fmt::Display for Hunch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.pattern.name(), self.object)?;
        if let Some(field) = &self.field {
            write!(f, ", in {field}")?;
        }
        if !self.managers.is_empty() {
            write!(f, ", by {}", and_list(&self.managers))?;
        }
        match self.repeats {
            0 => f.write_str("; `loopwatch hpa` says why"),
            1 => f.write_str(", once so far"),
            repeats => write!(f, ", {repeats} times so far"),
        }
    }
}
