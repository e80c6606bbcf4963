//! `growth`: every write makes a list, a map or a text larger.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Edit, Pass, Repeat,
    history::PerField,
    regulars,
    rhythm::{self, MANY},
    substance::fingerprint,
};
use crate::{
    core::fact::{Change, Effect},
    model::{
        finding::Mark, noise::without_times, object::Path, pattern::Pattern, shown::Shown,
        writer::Writer,
    },
};

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Gain {
    writer: Writer,
    /// The new size, where the value is known as a whole.
    bytes: Option<usize>,
    /// What was added was already there.
    is_copy: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Growth(PerField<Gain>);

/// What one write did to one list, map or text.
struct Resize {
    path: Path,
    gained: i64,
    sizes: Option<(usize, usize)>,
    is_copy: bool,
}

impl Growth {
    pub(super) fn weight(&self) -> usize {
        self.0.weight()
    }

    pub(super) fn observe(&mut self, pass: &Pass<'_>) -> Vec<Repeat> {
        let timing = pass.timing;
        let mut repeats = Vec::new();
        for Resize { path, gained, sizes, is_copy } in resizes(pass) {
            // New entries in a status are progress. Only the same entry once more is not.
            if gained <= 0 || (path.is_status() && !is_copy) {
                self.0.forget(&path);
                continue;
            }
            let history = self.0.of(&path);
            // A write that was set aside as a heartbeat may have made it smaller in between.
            if history
                .latest(1)
                .any(|last| last.bytes.zip(sizes).is_some_and(|(last, (before, _))| before < last))
            {
                history.clear();
            }
            history.push(
                pass.at,
                Gain { writer: pass.writer.clone(), bytes: sizes.map(|(_, after)| after), is_copy },
                timing,
            );
            let beats = history.times();
            let run = history.run(rhythm::start(&beats, MANY), timing);
            let hot = rhythm::is_hot(&beats, MANY, timing);
            let steady = rhythm::is_steady(&beats, MANY, timing);
            let copies = history.latest(MANY).all(|gain| gain.is_copy)
                && rhythm::is_within(&beats, MANY, timing.prompt);
            let proven = if path.is_status() {
                // A slow log of runs repeats its entries too, but conditions must never.
                let is_log = path.last_name() != "conditions"
                    && pass.edits.iter().any(|edit| has_times(edit.change));
                (hot || (!is_log && (steady || copies))) && run.lasted > timing.status_burst
            } else {
                (hot || steady || copies) && run.lasted > timing.burst
            };
            repeats.push(Repeat {
                pattern: Pattern::Growth,
                field: Some(path),
                marks: history.marks(|at, gain| {
                    [Mark::new(at, &gain.writer, gain.bytes.map(|bytes| Shown::Hidden { bytes }))]
                }),
                count: run.events,
                sides: regulars(history.latest(MANY).map(|gain| &gain.writer)),
                beats,
                proven,
            });
        }
        repeats
    }
}

fn size(value: &Value) -> usize {
    match value {
        Value::Null => 0,
        Value::String(text) => text.len() + 1,
        other => other.to_string().len(),
    }
}

fn has_times(change: &Change) -> bool {
    let text = change.after.to_string();
    without_times(&text) != text
}

fn resizes(pass: &Pass<'_>) -> Vec<Resize> {
    let mut resizes: Vec<Resize> = Vec::new();
    for &Edit { change, is_report, .. } in &pass.edits {
        let (before, after) = (size(&change.before), size(&change.after));
        // What a report adds is healthy, but what it takes away is gone all the same.
        if is_report && after >= before {
            continue;
        }
        let (path, sizes) = match change.effect {
            Effect::Added | Effect::Removed => (change.path.parent(), None),
            Effect::Replaced if !change.after.is_number() => {
                (change.path.clone(), Some((before, after)))
            }
            _ => continue,
        };
        let gained = after as i64 - before as i64;
        match resizes.iter_mut().find(|known| known.path == path) {
            Some(known) => known.gained += gained,
            None => resizes.push(Resize {
                path,
                gained,
                sizes,
                is_copy: gained > 0 && appends_a_copy(change),
            }),
        }
    }
    resizes
}

fn appends_a_copy(change: &Change) -> bool {
    match (&change.before, &change.after) {
        (Value::Array(before), Value::Array(after)) => {
            // There is one condition of each type, whatever its message.
            let is_conditions = change.path.last_name() == "conditions";
            let identity =
                |item: &Value| fingerprint(if is_conditions { &item["type"] } else { item });
            let distinct =
                |items: &[Value]| items.iter().map(identity).collect::<HashSet<_>>().len();
            after.len() > before.len() && distinct(after) == distinct(before)
        }
        (Value::String(before), Value::String(after)) => {
            let (before, after) = (without_times(before), without_times(after));
            let added = after.strip_prefix(&*before).or_else(|| after.strip_suffix(&*before));
            // A progress bar gains one mark at a time.
            added.is_some_and(|added| added.len() > 2 && before.contains(added))
        }
        _ => false,
    }
}
