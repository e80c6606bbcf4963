//! The latest writes of a loop, each with what it changed.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{shown::Shown, text::counted, time::Time, writer::Writer};

/// A report in text or JSON gives this many, and they are always kept.
const LAST_WRITES: usize = 6;
/// Earlier ones are kept for a timeline. A family needs several for each member.
pub(crate) const MAX_WRITES: usize = 16;
const MAX_WRITES_OF_MEMBERS: usize = 32;
/// But only while all of them take no more than this.
const MAX_BYTES: usize = 6 << 10;
/// The first values keep their labels for good, since the finding's summary uses them.
const LASTING_LABELS: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct History {
    /// Oldest first.
    pub(crate) writes: Vec<Arc<Written>>,
    pub(crate) labels: Labels,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Written {
    pub(crate) at: Time,
    pub(crate) writer: Writer,
    pub(crate) action: Action,
    /// In a `spawn`, the name of the member that was written.
    pub(crate) member: Option<Arc<str>>,
    /// How the write ended that member, short of deleting it.
    pub(crate) fate: Option<Fate>,
    /// The loop's own fields come first.
    pub(crate) changes: Vec<FieldChange>,
    pub(crate) changes_left_out: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Action {
    Created,
    Updated,
    Deleted,
    Unstored,
    Rejected,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Fate {
    Completed,
    /// With the reason in its status.
    Failed(Option<Arc<str>>),
    Orphaned,
}

impl Action {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Created => "created",
            Self::Updated => "updated",
            Self::Deleted => "deleted",
            Self::Unstored => "unstored",
            Self::Rejected => "rejected",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FieldChange {
    pub(crate) field: Arc<str>,
    /// Before and after. `None` if the earlier text was not kept.
    pub(crate) values: Option<(Shown, Shown)>,
    pub(crate) is_reordering: bool,
    /// The same two as text, only with `--show-values`. It is never saved.
    #[serde(skip)]
    pub(crate) revealed: Option<Box<[String; 2]>>,
}

impl FieldChange {
    /// An estimate of the memory that it takes.
    pub(crate) fn weight(&self) -> usize {
        let text = |value: &Shown| if let Shown::Plain(text) = value { text.len() } else { 0 };
        let texts = self.values.as_ref().map_or(0, |(before, after)| text(before) + text(after));
        size_of::<Self>() + self.field.len() + texts
    }
}

impl History {
    /// Whether its last writes have a label in place of a value.
    pub(crate) fn hides_values(&self) -> bool {
        let changes = self.last_writes().iter().flat_map(|it| &it.changes);
        let values = changes.filter(|it| it.revealed.is_none()).flat_map(|it| &it.values);
        values.flat_map(|(before, after)| [before, after]).any(|it| it.hidden_bytes().is_some())
    }

    pub(crate) fn push(&mut self, written: Arc<Written>) {
        let weight = |it: &Written| it.changes.iter().map(FieldChange::weight).sum::<usize>();
        let most = if written.member.is_some() { MAX_WRITES_OF_MEMBERS } else { MAX_WRITES };
        let mut bytes = weight(&written);
        let fitting = self.writes.iter().rev().take_while(|earlier| {
            bytes += weight(earlier);
            bytes <= MAX_BYTES
        });
        let kept = fitting.count().clamp(LAST_WRITES - 1, most - 1);
        self.writes.drain(..self.writes.len().saturating_sub(kept));
        self.writes.reserve_exact(1);
        self.writes.push(written);
    }

    pub(crate) fn last_writes(&self) -> &[Arc<Written>] {
        &self.writes[self.writes.len().saturating_sub(LAST_WRITES)..]
    }

    /// Gives each hidden value in its writes a label, and lets go of those that are not in them.
    pub(crate) fn relabel(&mut self) {
        let changes = self.writes.iter().flat_map(|written| &written.changes);
        let values = changes.filter_map(|change| change.values.as_ref());
        let values = values.flat_map(|(before, after)| [before, after]);
        self.labels.known.retain(|(print, number)| {
            *number < LASTING_LABELS || values.clone().any(|value| value.print() == Some(*print))
        });
        self.labels.learn(values);
    }
}

/// Numbers hidden values as they first appear. A number is never used again for another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Labels {
    pub(crate) known: Vec<(u32, usize)>,
    pub(crate) given: usize,
}

impl Labels {
    pub(crate) fn learn<'a>(&mut self, values: impl Iterator<Item = &'a Shown>) {
        for print in values.filter_map(Shown::print) {
            if self.known.iter().all(|(known, _)| *known != print) {
                self.known.push((print, self.given));
                self.given += 1;
            }
        }
    }

    /// A to Z, then AA.
    pub(crate) fn of(&self, value: &Shown) -> Option<String> {
        let (_, number) = self.known.iter().find(|(print, _)| Some(*print) == value.print())?;
        let places = std::iter::successors(Some(*number), |rest| (rest / 26).checked_sub(1));
        let letters = Vec::from_iter(places.map(|rest| char::from(b'A' + (rest % 26) as u8)));
        Some(letters.into_iter().rev().collect())
    }

    /// "value A (61 bytes)", or the value itself if it may be shown.
    pub(crate) fn describe(&self, value: &Shown) -> String {
        match self.of(value).zip(value.hidden_bytes()) {
            Some((label, bytes)) => format!("value {label} ({})", counted(bytes, "byte")),
            None => value.to_string(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{at, by};

    fn setting(field: &str, value: Shown) -> Arc<Written> {
        let values = Some((Shown::Absent, value));
        let change =
            FieldChange { field: field.into(), values, is_reordering: false, revealed: None };
        Arc::new(Written {
            at: at(0),
            writer: by("a"),
            action: Action::Updated,
            member: None,
            fate: None,
            changes: vec![change],
            changes_left_out: 0,
        })
    }

    /// The label of each value at the time that it is written.
    fn labels_of(prints: impl IntoIterator<Item = u32>) -> (Vec<String>, History) {
        let mut history = History::default();
        let label = |print| {
            let value = Shown::sized(9).with_print(|| print);
            history.push(setting("a", value.clone()));
            history.relabel();
            history.labels.of(&value).unwrap()
        };
        (prints.into_iter().map(label).collect(), history)
    }

    #[test]
    fn the_larger_the_writes_the_fewer_are_kept_but_always_the_last_six() {
        let kept = [10, 500, 5_000].map(|bytes| {
            let mut history = History::default();
            (0..40).for_each(|_| history.push(setting(&"a".repeat(bytes), Shown::Absent)));
            (history.writes.len(), history.last_writes().len())
        });
        assert_eq!(kept, [(16, 6), (10, 6), (6, 6)]);
    }

    #[test]
    fn a_value_that_returns_has_its_label_however_long_it_was_away() {
        let (labels, history) = labels_of([7, 9, 7].into_iter().chain(100..1_000).chain([9]));
        assert_eq!(labels[..4], ["A", "B", "A", "C"]);
        assert_eq!([&labels[26], &labels[27], &labels[703], &labels[903]], ["Z", "AA", "AAA", "B"]);
        assert!(history.labels.known.len() <= LASTING_LABELS + MAX_WRITES);
    }
}
