//! `fight`: a field keeps being taken back to an earlier value, or to absent.

use std::time::Duration;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::{
    Edit, Pass, Repeat, Side,
    history::{History, PerField},
    rhythm::{self, FEW},
    substance::{Substance, fingerprint},
};
use crate::{
    core::fact::Effect,
    model::{
        config::Timing,
        finding::Mark,
        object::Path,
        pattern::Pattern,
        shown::Shown,
        time::Time,
        writer::{Role, Writer},
    },
};

/// Status fields that say how a reconcile is going, and so cycle with each one.
const STATE_WORDS: &[&str] = &[
    "activ",
    "condition",
    "health",
    "message",
    "phase",
    "progress",
    "ready",
    "reason",
    "stage",
    "state",
    "status",
    "step",
];

/// One value of a field, and who put it there.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Turn {
    writer: Writer,
    value: u32,
    shown: Shown,
    is_report: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Fight(PerField<Turn>);

impl Fight {
    pub(super) fn weight(&self) -> usize {
        self.0.weight()
    }

    pub(super) fn observe(&mut self, pass: &Pass<'_>) -> Vec<Repeat> {
        let mut repeats = Vec::new();
        for edit in pass.edits.iter().filter(|edit| is_turn(edit)) {
            let (path, after) = (&edit.change.path, &edit.change.after);
            let turn = Turn {
                writer: pass.writer.clone(),
                value: fingerprint(after),
                shown: Shown::of(path, after),
                is_report: edit.is_report,
            };
            let history = self.0.of(path);
            history.push(pass.at, turn, pass.timing);
            repeats.extend(judge(history, edit, pass));
        }
        repeats
    }
}

fn is_turn(edit: &Edit<'_>) -> bool {
    let change = edit.change;
    let only_restamped = edit.substance == Substance::Time
        && (change.path.is_status() || fingerprint(&change.before) == fingerprint(&change.after));
    // Text that looks like a reading may be a version or a network, which two managers can fight over.
    let is_count = edit.is_reading() && !change.before.is_string() && !change.after.is_string();
    edit.effect != Effect::Reordered && !is_count && !only_restamped
}

/// From one return of a value to the next: that value's turn, then the turns away from it.
struct Cycle<'a> {
    turns: &'a [&'a (Time, Turn)],
    ended: Time,
}

impl Cycle<'_> {
    fn turns(&self) -> impl Iterator<Item = &Turn> {
        self.turns.iter().map(|(_, turn)| turn)
    }

    /// How long each value stayed.
    fn stays(&self) -> impl Iterator<Item = (&Turn, Duration)> {
        let ends = self.turns.iter().skip(1).map(|(at, _)| *at).chain([self.ended]);
        self.turns.iter().zip(ends).map(|((at, turn), end)| (turn, end.since(*at)))
    }

    fn was_promptly_undone(&self, timing: &Timing) -> bool {
        let cleared = self.turns().any(|t| t.shown == Shown::Absent && t.writer == Writer::Unknown);
        if cleared && !self.turns().any(|turn| turn.writer.is(Role::GitOps)) {
            // A request is cleared promptly too. Only a field that is promptly put back is fought over.
            return self
                .stays()
                .any(|(turn, stay)| turn.shown == Shown::Absent && stay <= timing.prompt);
        }
        let left_at = self.turns.get(1).map_or(self.ended, |(at, _)| *at);
        left_at.since(self.turns[0].0).min(self.ended.since(left_at)) <= timing.prompt
    }
}

fn judge(history: &History<Turn>, edit: &Edit<'_>, pass: &Pass<'_>) -> Option<Repeat> {
    let (path, timing) = (&edit.change.path, pass.timing);
    let turns: Vec<_> = history.events().iter().collect();
    let (_, latest) = turns.last()?;
    // An autoscaler comes back to the same size all day. Only someone else's reset counts.
    let counts = |turn: &Turn| !(path.is_replicas() && turn.writer.autoscales());
    let returns: Vec<usize> = (0..turns.len())
        .filter(|&n| turns[n].1.value == latest.value && counts(&turns[n].1))
        .collect();
    if returns.len() < 2 || !counts(latest) {
        return None;
    }
    let beats: Vec<Time> = returns.iter().map(|&n| turns[n].0).collect();
    let cycles: Vec<_> = returns[returns.len().saturating_sub(FEW)..]
        .windows(2)
        .map(|pair| Cycle { turns: &turns[pair[0]..pair[1]], ended: turns[pair[1]].0 })
        .collect();
    let is_contested = |cycle: &Cycle<'_>| {
        let own_scaling =
            |turn: &Turn| turn.writer.used_scale_subresource() && turn.writer == latest.writer;
        cycle.turns.len() > 1
            && !cycle.turns().all(|turn| turn.is_report || !counts(turn))
            && !cycle.turns().all(|turn| turn.writer.is(Role::BuiltIn))
            && !cycle.turns().all(own_scaling)
    };
    if !cycles.last().is_some_and(is_contested) {
        return None;
    }

    let run = history.run(rhythm::start(&beats, FEW), timing);
    let own_turns = history.latest(run.events).filter(|turn| turn.writer == latest.writer);
    let own_values = own_turns.map(|turn| turn.value).collect::<HashSet<_>>().len();
    let case = Case { path, beats: &beats, cycles: &cycles, own_values, timing };
    let proven = cycles.iter().all(is_contested)
        && if path.is_status() && (!case.has_two_managers() || case.is_a_life_cycle()) {
            run.lasted > timing.status_burst
                && !pass.edits.iter().any(Edit::is_reading)
                && case.is_one_writers_status_loop(edit)
        } else {
            run.lasted > timing.burst && case.is_loop(latest)
        };
    let turns_per_cycle = case.turns().count().div_ceil(cycles.len());
    Some(Repeat {
        pattern: Pattern::Fight,
        field: Some(path.clone()),
        marks: history.marks(|at, turn| [Mark::new(at, &turn.writer, Some(turn.shown.clone()))]),
        count: beats.len().max(run.events / turns_per_cycle),
        sides: case.sides(),
        beats,
        proven,
    })
}

/// The latest cycles of one field.
struct Case<'a> {
    path: &'a Path,
    beats: &'a [Time],
    cycles: &'a [Cycle<'a>],
    /// How many values the latest writer has set in this run, which goes further back than the cycles.
    own_values: usize,
    timing: &'a Timing,
}

impl Case<'_> {
    fn turns(&self) -> impl Iterator<Item = &Turn> {
        self.cycles.iter().flat_map(Cycle::turns)
    }

    fn has_two_managers(&self) -> bool {
        self.cycles.iter().all(|cycle| {
            let mut names = cycle.turns().filter_map(|turn| turn.writer.name());
            names.next().is_some_and(|first| names.any(|name| name != first))
        })
    }

    /// Whether the same few values go round, as opposed to new ones that are each rolled back.
    fn values_recur(&self) -> bool {
        self.turns().all(|turn| self.turns().filter(|other| other.value == turn.value).count() > 1)
    }

    fn is_loop(&self, latest: &Turn) -> bool {
        let timing = self.timing;
        let steady = rhythm::is_steady(self.beats, FEW, timing);
        let hot = rhythm::is_hot(self.beats, FEW, timing);
        let prompt = rhythm::is_within(self.beats, FEW, timing.horizon())
            && self.cycles.iter().all(|cycle| cycle.was_promptly_undone(timing));
        let one_writer = self.turns().all(|turn| turn.writer == latest.writer);
        if self.is_a_lock() {
            false
        } else if latest.writer.used_scale_subresource() {
            // Scaling on a schedule is steady too.
            prompt
        } else if self
            .turns()
            .all(|turn| turn.writer.is(Role::Command) || turn.writer == Writer::Unknown)
        {
            // Someone who tries a setting undoes it promptly too, and a script may file a request on a timer.
            hot || (steady
                && self.values_recur()
                && !(self.comes_and_goes()
                    && self.turns().any(|turn| turn.writer.is(Role::Command))))
        } else if one_writer {
            // One writer also switches things on for a moment, and scales on a schedule.
            let scales = self.path.last_name().to_lowercase().contains("replica")
                && !latest.writer.is(Role::GitOps);
            let restless = rhythm::is_within(self.beats, FEW, timing.prompt);
            let follows_load = scales && self.own_values > 2;
            (restless || (steady && (prompt || !scales))) && self.values_recur() && !follows_load
        } else {
            steady || prompt
        }
    }

    /// A finalizer that its owner holds for a task. One that is taken from it is promptly put back.
    fn is_a_lock(&self) -> bool {
        let stays_away = |(turn, stay): (&Turn, Duration)| {
            turn.shown == Shown::Absent && stay > self.timing.prompt
        };
        self.path.starts_with(&["metadata", "finalizers"])
            && !self.has_two_managers()
            && !self.turns().any(|turn| turn.writer.is(Role::GitOps))
            && self.cycles.iter().flat_map(Cycle::stays).any(stays_away)
    }

    fn names_a_state(&self) -> bool {
        let mut names = self.path.names().skip(1).map(str::to_lowercase);
        names.any(|name| STATE_WORDS.iter().any(|word| name.contains(word)))
    }

    fn comes_and_goes(&self) -> bool {
        self.turns().any(|turn| turn.shown == Shown::Absent)
    }

    /// Controllers that hand work on to each other add and clear a state, or pass through several.
    fn is_a_life_cycle(&self) -> bool {
        self.names_a_state()
            && (self.comes_and_goes() || self.cycles.iter().all(|cycle| cycle.turns.len() > 2))
    }

    fn is_one_writers_status_loop(&self, edit: &Edit<'_>) -> bool {
        let is_address = self.path.starts_with(&["status", "loadBalancer"]);
        let follows_reconciles = self.names_a_state()
            || edit.change.after.is_boolean()
            || (self.comes_and_goes() && !is_address);
        let steady = !follows_reconciles && rhythm::is_steady(self.beats, FEW + 1, self.timing);
        self.values_recur() && (steady || rhythm::is_hot(self.beats, FEW + 1, self.timing))
    }

    /// The turns of the last cycle. Someone who joined in only once is a bystander.
    fn sides(&self) -> Vec<Side> {
        let takes_part = |writer: &Writer| {
            let joined =
                self.cycles.iter().filter(|c| c.turns().any(|turn| turn.writer == *writer));
            2 * joined.count() >= self.cycles.len()
        };
        let mut sides: Vec<Side> = Vec::new();
        for (position, turn) in self.cycles.iter().rev().take(2).flat_map(|c| c.turns().enumerate())
        {
            // The same manager may stand on both sides.
            let others =
                if position == 0 { &sides[..] } else { sides.get(1..).unwrap_or_default() };
            if takes_part(&turn.writer) && !others.iter().any(|side| side.writer == turn.writer) {
                sides.push(Side { writer: turn.writer.clone(), value: Some(turn.shown.clone()) });
            }
        }
        sides
    }
}
