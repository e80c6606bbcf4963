//! Looks for loops in the writes to one object. Each pattern has a file of its own.

mod churn;
mod fight;
mod flapping;
mod growth;
mod heartbeat;
mod history;
mod noop;
mod recreate;
mod reorder;
mod rhythm;
mod substance;

use std::sync::Arc;

pub(crate) use rhythm::period;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::{history::History, substance::Substance};
use super::fact::{Change, Effect, Write};
use crate::model::{
    config::{Config, Timing},
    finding::Mark,
    limits,
    object::{Document, LAST_APPLIED, Path, Quantity},
    pattern::Pattern,
    shown::Shown,
    time::Time,
    writer::{Role, Writer},
};

/// One party to a loop, and the value that it last left.
#[derive(Clone, Debug)]
pub(crate) struct Side {
    pub(crate) writer: Writer,
    pub(crate) value: Option<Shown>,
}

/// A write that repeats a pattern.
#[derive(Debug)]
pub(crate) struct Repeat {
    pub(crate) pattern: Pattern,
    pub(crate) field: Option<Path>,
    /// The times of the latest repeats, this one last.
    pub(crate) beats: Vec<Time>,
    /// The latest writes of all sides.
    pub(crate) marks: Arc<[Mark]>,
    pub(crate) count: usize,
    pub(crate) sides: Vec<Side>,
    /// There is enough evidence to call it a loop.
    pub(crate) proven: bool,
}

impl Repeat {
    /// The proven writers, sorted.
    pub(crate) fn managers(&self) -> Vec<Arc<str>> {
        let mut names: Vec<_> =
            self.sides.iter().filter_map(|s| s.writer.name()).cloned().collect();
        names.sort();
        names.dedup();
        names
    }

    pub(crate) fn is_in_status(&self) -> bool {
        self.field.as_ref().is_some_and(Path::is_status)
    }
}

/// The writers that took part more than once. One that joined in just once is a bystander.
fn regulars<'a>(writers: impl Iterator<Item = &'a Writer> + Clone) -> Vec<Side> {
    let mut sides: Vec<Side> = Vec::new();
    for writer in writers.clone() {
        let is_regular = writers.clone().filter(|other| *other == writer).count() > 1;
        if is_regular && !sides.iter().any(|side| side.writer == *writer) {
            sides.push(Side { writer: writer.clone(), value: None });
        }
    }
    sides
}

/// A change that is no heartbeat, with what the patterns ask about it.
struct Edit<'a> {
    change: &'a Change,
    effect: Effect,
    substance: Substance,
    /// Its writer is known to repeat itself for good reason. It is a loop only if someone undoes it.
    is_report: bool,
}

impl Edit<'_> {
    /// Whether this is a count or a measure in a status: `3`, `"250m"`, `"2/3"`, `"40% done"`.
    /// Two addresses differ only in their digits too, but are none.
    fn is_reading(&self) -> bool {
        let is_measure = |value: &Value| {
            let is_phrase = |text: &str| text.contains([' ', '/', '%']) && !text.contains("//");
            Quantity::from_json(value).is_some() || value.as_str().is_some_and(is_phrase)
        };
        let Change { path, before, after, .. } = self.change;
        path.is_status()
            && self.substance == Substance::Number
            && (is_measure(before) || is_measure(after))
    }
}

/// A write as the patterns see it.
struct Pass<'a> {
    at: Time,
    writer: &'a Writer,
    edits: Vec<Edit<'a>>,
    /// More than one autoscaler targets the object.
    several_autoscalers: bool,
    timing: &'a Timing,
}

/// The evidence about one object. It exists only while something about the object repeats.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Activity {
    last_seen: Time,
    /// Writes that changed what the object asks for, as opposed to its metadata or status.
    revisions: History<Writer>,
    noop: noop::Noop,
    silent: noop::Noop,
    fight: fight::Fight,
    flapping: flapping::Flapping,
    reorder: reorder::Reorder,
    growth: growth::Growth,
    churn: churn::Churn,
    recreate: recreate::Recreate,
}

impl Activity {
    /// Whether the write could be part of a loop, and so is worth keeping evidence for.
    pub(crate) fn is_worth_tracking(write: &Write, object: &Document<'_>) -> bool {
        // A part's first change says too little, and most objects never have a second.
        let matters = |change: &Change| {
            change.effect != Effect::Unspecified
                && !write.writer.is_reporting(&object.id.kind, &change.path)
        };
        noop::is_needless(write) || write.changes.iter().any(matters)
    }

    pub(crate) fn written<'a>(
        &mut self,
        write: &'a Write,
        object: &Document<'_>,
        autoscalers: usize,
        config: &Config,
    ) -> Vec<Repeat> {
        let heartbeats = heartbeat::Filter::new(config, &object.id, &write.writer);
        let is_needless = noop::is_needless(write);
        if is_needless && heartbeats.covers_object() {
            return Vec::new();
        }
        self.last_seen = write.at;
        let within_limits = write.changes.iter().filter(|c| c.path.bytes() <= limits::PATH_BYTES);
        let mut changes: Vec<_> = within_limits.filter(|c| !heartbeats.covers(c)).collect();
        if changes.len() > 1 {
            // It only mirrors the other changes.
            changes.retain(|change| change.path.last_name() != LAST_APPLIED);
        }
        if changes.iter().any(|change| !change.path.is_status() && !change.path.is_metadata()) {
            self.revisions.push(write.at, write.writer.clone(), &config.timing);
        }
        changes.retain(|change| change.effect != Effect::Unspecified);
        changes.sort_by_key(|change| change.path.is_status());
        let edit = |change: &'a Change| Edit {
            change,
            effect: substance::effect(change),
            substance: Substance::of(change, write.at),
            is_report: write.writer.is_reporting(&object.id.kind, &change.path)
                || (write.writer.is(Role::BuiltIn) && !change.path.is_replicas())
                || heartbeats.excuses(change),
        };
        let pass = Pass {
            at: write.at,
            writer: &write.writer,
            edits: changes.into_iter().take(limits::FIELDS).map(edit).collect(),
            several_autoscalers: autoscalers > 1,
            timing: &config.timing,
        };

        if is_needless {
            return vec![self.noop.observe(write, &self.revisions, false, &config.timing)];
        }
        let mut repeats = self.fight.observe(&pass);
        repeats.extend(self.flapping.observe(&pass));
        repeats.extend(self.reorder.observe(&pass));
        repeats.extend(self.growth.observe(&pass));
        repeats.extend(self.churn.observe(&pass));
        repeats
    }

    /// Takes a write that was accepted and not stored. One that `is_routine` is a loop only when hot.
    pub(crate) fn not_stored(
        &mut self,
        write: &Write,
        object: &Document<'_>,
        is_routine: bool,
        config: &Config,
    ) -> Option<Repeat> {
        if !noop::is_needless(write)
            || heartbeat::Filter::new(config, &object.id, &write.writer).covers_object()
        {
            return None;
        }
        self.last_seen = write.at;
        let repeat = self.silent.observe(write, &self.revisions, is_routine, &config.timing);
        Some(Repeat { pattern: Pattern::Silent, ..repeat })
    }

    pub(crate) fn created(
        &mut self,
        write: &Write,
        object: &Document<'_>,
        config: &Config,
    ) -> Option<Repeat> {
        if heartbeat::Filter::new(config, &object.id, &write.writer).covers_object() {
            return None;
        }
        self.last_seen = write.at;
        self.revisions.push(write.at, write.writer.clone(), &config.timing);
        self.recreate.created(write, object, &config.timing)
    }

    /// Only the evidence about the name outlives the object.
    pub(crate) fn deleted(&mut self, at: Time, by: Writer) {
        let Self { revisions, recreate, .. } = std::mem::take(self);
        *self = Self { last_seen: at, revisions, recreate, ..Self::default() };
        self.recreate.deleted(at, by);
    }

    /// An estimate of the memory that it takes.
    pub(crate) fn weight(&self) -> usize {
        let patterns = [
            self.noop.weight(),
            self.silent.weight(),
            self.fight.weight(),
            self.flapping.weight(),
            self.reorder.weight(),
            self.growth.weight(),
            self.churn.weight(),
            self.recreate.weight(),
        ];
        size_of::<Self>() + self.revisions.weight() + patterns.iter().sum::<usize>()
    }

    pub(crate) fn last_seen(&self) -> Time {
        self.last_seen
    }

    /// Whether the object was revised between each two of `beats`, and so may be driving them.
    pub(crate) fn drives(&self, beats: &[Time]) -> bool {
        rhythm::interleaves(&self.revisions.times(), beats)
    }
}
