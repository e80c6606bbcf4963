//! `reorder`: the same list items, or the same lines of a text, in ever another order.

use serde::{Deserialize, Serialize};

use super::{
    Pass, Repeat,
    history::PerField,
    regulars,
    rhythm::{self, FEW},
    substance::Substance,
};
use crate::{
    core::fact::Effect,
    model::{
        finding::Mark,
        pattern::Pattern,
        writer::{Role, Writer},
    },
};

/// A list's first change is not seen in detail, so the fifth shuffle is the fourth known one.
const NEEDED: usize = FEW - 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Shuffle {
    writer: Writer,
    /// The write carried no news besides.
    alone: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Reorder(PerField<Shuffle>);

impl Reorder {
    pub(super) fn weight(&self) -> usize {
        self.0.weight()
    }

    pub(super) fn observe(&mut self, pass: &Pass<'_>) -> Vec<Repeat> {
        let timing = pass.timing;
        let alone = pass
            .edits
            .iter()
            .all(|edit| edit.effect == Effect::Reordered || edit.substance == Substance::Time);
        let mut repeats = Vec::new();
        for edit in pass.edits.iter().filter(|e| e.effect == Effect::Reordered && !e.is_report) {
            let path = &edit.change.path;
            // A ranking changes places as its numbers move, and conditions as they come and go.
            if path.is_status() && !alone {
                continue;
            }
            let history = self.0.of(path);
            history.push(pass.at, Shuffle { writer: pass.writer.clone(), alone }, timing);
            let beats = history.times();
            let run = history.run(rhythm::start(&beats, NEEDED), timing);
            // A pass that happens to keep the order writes nothing, so pure shuffles need no beat.
            let regular = history.latest(NEEDED).all(|s| s.alone && !s.writer.is(Role::Command))
                || rhythm::is_within(&beats, NEEDED, timing.prompt)
                || rhythm::is_steady(&beats, if alone { NEEDED } else { FEW }, timing);
            repeats.push(Repeat {
                pattern: Pattern::Reorder,
                field: Some(path.clone()),
                marks: history.marks(|at, shuffle| [Mark::new(at, &shuffle.writer, None)]),
                count: run.events,
                sides: regulars(history.latest(NEEDED).map(|shuffle| &shuffle.writer)),
                proven: beats.len() >= NEEDED && regular && run.lasted > timing.burst,
                beats,
            });
        }
        repeats
    }
}
