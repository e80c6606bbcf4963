//! `flapping`: an autoscaler undoes each of its scale-downs at once.

use serde::{Deserialize, Serialize};

use super::{
    Pass, Repeat, Side,
    history::History,
    rhythm::{self, FEW},
};
use crate::model::{
    finding::Mark,
    object::whole_number,
    pattern::Pattern,
    shown::Shown,
    time::Time,
    writer::{Role, Writer},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
struct ScaleDown {
    at: Time,
    writer: Writer,
    from: i64,
    to: i64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Flapping {
    /// The latest scale-down, while it may yet be undone.
    pending: Option<Box<ScaleDown>>,
    /// Scale-downs that were promptly undone, one after the other.
    undone: History<[Mark; 2]>,
}

impl Flapping {
    pub(super) fn weight(&self) -> usize {
        self.undone.weight()
    }

    pub(super) fn observe(&mut self, pass: &Pass<'_>) -> Option<Repeat> {
        let change =
            pass.edits.iter().find(|e| e.change.path.is_replicas() && !e.is_report)?.change;
        let (from, to) =
            (whole_number(&change.before).unwrap_or(0), whole_number(&change.after).unwrap_or(0));
        let writer = pass.writer;
        let own_scaler = writer.used_scale_subresource() && !writer.is(Role::Command);
        if !writer.autoscales() && !own_scaler {
            *self = Self::default();
            return None;
        }
        let stood = |down: &ScaleDown| pass.at.since(down.at) > pass.timing.prompt;
        if self.pending.take_if(|down| stood(down)).is_some() {
            self.undone.clear();
        }
        if to < from {
            let from = self.pending.as_ref().map_or(from, |down| down.from.max(from));
            self.pending =
                Some(Box::new(ScaleDown { at: pass.at, writer: writer.clone(), from, to }));
            return None;
        }

        // Undone means that at least half of the pods are back.
        let down = self
            .pending
            .take_if(|down| to.saturating_sub(down.to) >= down.from.saturating_sub(to))?;
        if down.writer != *writer && !(down.writer.autoscales() && writer.autoscales()) {
            return None;
        }
        let mark = |at, writer, size: i64| {
            Mark::new(at, writer, Some(Shown::of(&change.path, &size.into())))
        };
        let turns = [mark(down.at, &down.writer, down.to), mark(pass.at, writer, to)];
        self.undone.push(pass.at, turns.clone(), pass.timing);
        let beats = self.undone.times();
        let run = self.undone.run(rhythm::start(&beats, FEW), pass.timing);
        // Two autoscalers write under one name, so their fight looks like this too.
        let (pattern, needed) = if pass.several_autoscalers {
            (Pattern::Fight, FEW - 1)
        } else {
            (Pattern::Flapping, FEW)
        };
        Some(Repeat {
            pattern,
            field: Some(change.path.clone()),
            marks: self.undone.marks(|_, turns| turns.clone()),
            count: run.events,
            sides: turns.map(|Mark { writer, value, .. }| Side { writer, value }).into(),
            proven: beats.len() >= needed && run.lasted > pass.timing.burst,
            beats,
        })
    }
}
