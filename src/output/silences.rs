//! Says what is silenced and until when, and warns of a silence that cannot work.

use std::{
    io::{self, Write},
    time::Duration,
};

use super::table::table;
use crate::model::{
    pattern::Pattern,
    silence::{ANNOTATION, Force, Silence, Silenced, Silencer},
    time::Time,
};

/// An operator can copy an annotation to thousands of objects.
const MAX_WARNINGS: usize = 20;
const WINDOW: Duration = Duration::from_hours(1);

#[derive(Default)]
pub(crate) struct Warnings {
    since: Time,
    count: usize,
}

impl Warnings {
    /// Returns the warning for a silence, or `None` if there have been too many lately.
    pub(crate) fn about(&mut self, silenced: &Silenced, now: Time) -> Option<String> {
        let Silenced { by, silence, force } = silenced;
        let subject = match by {
            Silencer::Rule { number, .. } => format!("rule {number} under ignore in the config"),
            Silencer::Annotation(id) => format!("the annotation {ANNOTATION} on {id}"),
        };
        let warning = match (&silence.flaw, force) {
            (Some(flaw), Force::Flawed) if silence.patterns.is_empty() => {
                format!("{subject} silences nothing: {flaw}")
            }
            (Some(flaw), Force::Flawed) => {
                format!("{subject} cannot work as it is written: {flaw}")
            }
            _ => format!("{subject} ended at {}, and silences nothing now", end(silence)),
        };
        if now.since(self.since) >= WINDOW {
            *self = Self { since: now, count: 0 };
        }
        self.count += 1;
        match self.count {
            ..MAX_WARNINGS => Some(warning),
            MAX_WARNINGS => {
                Some(warning + ". Any more of these are only listed by `loopwatch silences`")
            }
            _ => None,
        }
    }
}

/// Sorts flawed silences first, and the others by their end.
pub(crate) fn sorted(mut silences: Vec<Silenced>) -> Vec<Silenced> {
    let place = |it: &Silenced| (it.force, it.silence.until.is_none(), it.silence.until);
    silences.sort_unstable_by(|a, b| place(a).cmp(&place(b)).then_with(|| a.by.cmp(&b.by)));
    silences
}

fn end(silence: &Silence) -> String {
    silence.until.map_or_else(|| "-".into(), |end| end.to_string())
}

/// "all", "none" or "noop,churn"
pub(super) fn patterns(silence: &Silence) -> String {
    match silence.patterns.len() {
        0 => "none".into(),
        count if count == Pattern::ALL.len() => "all".into(),
        _ => Vec::from_iter(silence.patterns.iter().map(|pattern| pattern.name())).join(","),
    }
}

pub(super) const COLUMNS: [&str; 5] = ["SILENCED", "PATTERNS", "STATE", "UNTIL", "NOTE"];

pub(super) fn cells(Silenced { by, silence, force }: &Silenced) -> [String; 5] {
    let (what, reason) = match by {
        Silencer::Rule { number, keys, reason } if keys.is_empty() => {
            (format!("rule {number}"), reason.clone())
        }
        Silencer::Rule { number, keys, reason } => {
            (format!("rule {number}: {keys}"), reason.clone())
        }
        Silencer::Annotation(id) => (id.to_string(), None),
    };
    let note = silence.flaw.as_ref().map(ToString::to_string).or(reason).unwrap_or_default();
    [what, patterns(silence), force.name().into(), end(silence), note]
}

pub(crate) fn write_table(out: &mut impl Write, silences: &[Silenced]) -> io::Result<()> {
    if silences.is_empty() {
        return writeln!(out, "Nothing is silenced.");
    }
    table(COLUMNS, silences.iter().map(cells)).iter().try_for_each(|line| writeln!(out, "{line}"))
}
