//! Whether the loops on two objects drive each other.

use std::time::Duration;

use crate::core::description::rhythm;
use crate::model::{
    config::Timing,
    finding::{Diagnosis, Finding, Mark},
    object::ObjectId,
};

/// Objects wake each other if they have taken this many turns.
const TURNS: usize = 8;
/// Loops whose periods differ by more than this factor are not in step.
const IN_STEP: f64 = 2.5;

/// A loop whose finding is about to open.
pub(crate) struct Newcomer<'a> {
    pub(crate) diagnosis: &'a Diagnosis,
    pub(crate) marks: &'a [Mark],
    pub(crate) period: Duration,
    /// A resourceVersion or a generation.
    pub(crate) copies_a_version: bool,
    /// Whether its object is tied to another by an owner, a name or a reference.
    pub(crate) is_kin: &'a dyn Fn(&ObjectId) -> bool,
}

impl Newcomer<'_> {
    /// Two timers of one period keep step as well, so it always takes a second sign.
    pub(crate) fn drives(&self, other: &Finding, timing: &Timing) -> bool {
        let Diagnosis { object, managers, .. } = &*other.diagnosis;
        // A `spawn` is about other objects than the one that it names.
        let is_other_family = other.diagnosis.members != self.diagnosis.members;
        let shares_a_writer = managers.iter().any(|name| self.diagnosis.managers.contains(name));
        let wakes = |rounds: Vec<Duration>| {
            shares_a_writer
                || self.copies_a_version
                || !rhythm::is_even(&rounds, timing)
                || (self.is_kin)(object)
        };
        // One writer's pass touches all its objects together, whether or not one leads to the next.
        let answers = || {
            (*managers != self.diagnosis.managers || is_other_family)
                && [&other.diagnosis.pattern, &self.diagnosis.pattern]
                    .iter()
                    .all(|pattern| pattern.changes_content())
                && self.comes_with(other, timing)
                && (self.is_kin)(object)
        };
        (*object != self.diagnosis.object || is_other_family)
            && (rounds_in_turn(self.marks, &other.marks, timing).is_some_and(wakes) || answers())
    }

    /// Whether each of its latest writes came at about the time of one of the other's. The very
    /// latest may be ahead of its own.
    fn comes_with(&self, other: &Finding, timing: &Timing) -> bool {
        let is_in_step =
            self.period.max(other.period) <= self.period.min(other.period).mul_f64(IN_STEP);
        let (Some(first), Some(last)) = (other.marks.first(), other.marks.last()) else {
            return false;
        };
        let ours = Vec::from_iter(
            self.marks.iter().filter(|mark| (first.at..=last.at).contains(&mark.at)),
        );
        is_in_step
            && 2 * ours.len() >= TURNS
            && ours.iter().all(|mark| {
                other.marks.iter().any(|theirs| theirs.at.distance(mark.at) <= timing.hot)
            })
    }
}

/// If the writes to two objects take strict turns, each soon after the other's, how long each round took.
fn rounds_in_turn(ours: &[Mark], theirs: &[Mark], timing: &Timing) -> Option<Vec<Duration>> {
    let start = ours.first()?.at.max(theirs.first()?.at);
    let sides = [(ours, true), (theirs, false)];
    let mut writes = Vec::from_iter(
        sides.iter().flat_map(|(marks, side)| marks.iter().map(|mark| (mark.at, *side))),
    );
    writes.retain(|(at, _)| *at >= start);
    writes.sort_unstable();
    let turns = Vec::from_iter(writes.chunk_by(|a, b| a.1 == b.1));
    // The first and the last may be cut off. Each side makes the same number of writes in each of the others.
    let whole =
        turns.get(1..turns.len().checked_sub(1)?).filter(|whole| whole.len() + 2 >= TURNS)?;
    let is_strict = whole.windows(3).all(|three| three[0].len() == three[2].len());
    let is_prompt = writes.windows(2).all(|pair| pair[1].0.since(pair[0].0) <= timing.hot);
    (is_strict && is_prompt)
        .then(|| whole.windows(3).map(|three| three[2][0].0.since(three[0][0].0)).collect())
}
