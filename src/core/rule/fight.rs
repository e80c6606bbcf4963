//! `fight`: a field keeps being taken back to an earlier value, or to absent.

use super::{
    churn::READING,
    pace::Pace,
    table::{Context, Judgement, ONE_OFF, Rule, Sequel, outlasts, repeats},
    thresholds::{FEW, FIXED_SIZES, STATUS_RETURNS},
};
use crate::{
    core::signal::{Cycle, Edit, Returns, Signals, Turn},
    model::{
        object::Path,
        pattern::Pattern,
        writer::{Role, Writer},
    },
};

const CHANGES: &[Rule<Edit>] = &[
    // Text that looks like a reading may be a version or a network, which two managers can fight over.
    Rule::aside("reading", READING, |edit, _| {
        edit.is_reading() && !edit.change.before.is_string() && !edit.change.after.is_string()
    }),
];

/// These turns are no returns, but someone else's can undo them.
const TURNS: &[Rule<Edit>] =
    &[Rule::aside("autoscaling", "is set by an autoscaler", |edit, cx| {
        is_autoscaling(edit.path(), cx.writer)
    })];

const RULES: &[Rule<Case>] = &[
    Rule::aside("own-scaler", "is scaled by one writer alone", |case, cx| {
        case.returns.cycles.last().is_some_and(|cycle| is_own_scaling(cycle, cx))
    }),
    Rule::Clears(ONE_OFF, Sequel::StandsAside, |case, cx| case.contested_cycles(cx) == 0),
    Rule::healthy(
        "progress",
        "goes back and forth while the numbers beside it move",
        |case, cx| case.parties == Parties::Reporters && cx.edits.iter().any(Edit::is_reading),
    ),
    Rule::healthy("hand-over", "is a state that controllers hand on to each other", |case, cx| {
        case.is_cool_state(cx) && case.returns.has_two_managers()
    }),
    Rule::healthy(
        "reconcile-cycle",
        "is a state that cycles with each reconcile",
        Case::is_cool_state,
    ),
    // One that is taken from its owner is promptly put back.
    Rule::healthy("held-finalizer", "is a finalizer that is held for a task", |case, cx| {
        let mut stays = case.returns.cycles.iter().flat_map(|cycle| &cycle.0);
        case.field.starts_with(&["metadata", "finalizers"])
            && !case.returns.has_two_managers()
            && !case.involves(Role::GitOps)
            && stays.any(|(turn, stay)| turn.is_removal() && *stay > cx.timing.prompt)
    }),
    Rule::healthy("following-load", "moves between many sizes, as load does", |case, cx| {
        case.is_patched_scaling(cx) && case.returns.own_values > FIXED_SIZES
    }),
    Rule::healthy("schedule", "is scaled back and forth, and each size stays", |case, cx| {
        let pace = case.pace(cx);
        let is_slow_patching = case.is_patched_scaling(cx) && !pace.is_quick(pace.so_far(FEW));
        (case.parties == Parties::Scaler || is_slow_patching) && !case.is_promptly_undone(cx)
    }),
    Rule::healthy("scripted-request", "is a request that a command files", |case, cx| {
        case.parties == Parties::People
            && case.returns.comes_and_goes()
            && case.involves(Role::Command)
            && case.pace(cx).is_cool(FEW)
    }),
    Rule::Needs(|case, cx| {
        let needed = if case.parties == Parties::Reporters { STATUS_RETURNS } else { FEW };
        repeats(case.contested_returns(cx), needed, "returns")
    }),
    Rule::healthy("rollback", "is rolled back from a new value each time", |case, cx| {
        let needs_recurrence = match case.parties {
            Parties::Reporters | Parties::OneWriter => true,
            Parties::People => !case.pace(cx).is_hot(FEW),
            Parties::Scaler | Parties::Several => false,
        };
        needs_recurrence && !case.returns.values_recur()
    }),
    Rule::healthy("cleared-request", "is a request that a controller clears", |case, cx| {
        !case.is_regular(cx) && case.returns.cycles.iter().all(is_cleared_request)
    }),
    Rule::healthy("irregular", "returns to a value at irregular times", |case, cx| {
        !case.is_regular(cx)
    }),
    Rule::Needs(|case, cx| {
        let timing = cx.timing;
        let burst =
            if case.parties == Parties::Reporters { timing.status_burst } else { timing.burst };
        outlasts(&case.returns.trace, burst)
    }),
];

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

/// Who takes the turns. Each has its own ways of going back and forth in good health.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Parties {
    /// In a status: one manager, or several that hand a state on.
    Reporters,
    /// The value came back through `/scale`.
    Scaler,
    /// Commands, and writers that left no trace.
    People,
    OneWriter,
    Several,
}

struct Case {
    returns: Returns,
    field: Path,
    parties: Parties,
    is_boolean: bool,
}

impl Parties {
    fn of(returns: &Returns, field: &Path, latest: &Writer) -> Self {
        // Controllers that hand work on to each other add and clear a state, or pass through several.
        let is_a_life_cycle = || {
            names_a_state(field)
                && (returns.comes_and_goes()
                    || returns.cycles.iter().all(|cycle| cycle.0.len() > 2))
        };
        let all_by =
            |test: &dyn Fn(&Writer) -> bool| returns.turns().all(|turn| test(&turn.writer));
        if field.is_status() && (!returns.has_two_managers() || is_a_life_cycle()) {
            Self::Reporters
        } else if latest.used_scale_subresource() {
            Self::Scaler
        } else if all_by(&|writer| writer.is(Role::Command) || *writer == Writer::Unknown) {
            Self::People
        } else if all_by(&|writer| writer == latest) {
            Self::OneWriter
        } else {
            Self::Several
        }
    }
}

impl Case {
    fn pace<'a>(&'a self, cx: &Context<'a>) -> Pace<'a> {
        cx.pace(&self.returns.trace.beat)
    }

    fn involves(&self, role: Role) -> bool {
        self.returns.turns().any(|turn| turn.writer.is(role))
    }

    /// How many of the latest cycles have a turn that nothing excuses.
    fn contested_cycles(&self, cx: &Context<'_>) -> usize {
        let is_contested = |cycle: &&Cycle| {
            cycle.0.len() > 1
                && !cycle
                    .turns()
                    .all(|turn| turn.is_excused || is_autoscaling(&self.field, &turn.writer))
                && !is_own_scaling(cycle, cx)
        };
        self.returns.cycles.iter().rev().take_while(is_contested).count()
    }

    fn contested_returns(&self, cx: &Context<'_>) -> usize {
        match self.contested_cycles(cx) {
            all if all == self.returns.cycles.len() => self.returns.trace.beat.len(),
            some => some + 1,
        }
    }

    fn is_promptly_undone(&self, cx: &Context<'_>) -> bool {
        self.returns.cycles.iter().all(|cycle| match is_cleared_request(cycle) {
            // A request is cleared promptly too. Only a field that is promptly put back is fought over.
            true => {
                cycle.0.iter().any(|(turn, stay)| turn.is_removal() && *stay <= cx.timing.prompt)
            }
            false => cycle.undo_delay() <= cx.timing.prompt,
        })
    }

    /// Whether it keeps a beat or is promptly undone, as far as that tells for these parties.
    fn is_regular(&self, cx: &Context<'_>) -> bool {
        let pace = self.pace(cx);
        let is_prompt = || pace.is_within(FEW, cx.timing.horizon()) && self.is_promptly_undone(cx);
        match self.parties {
            Parties::Reporters => pace.is_steady(STATUS_RETURNS) || pace.is_hot(STATUS_RETURNS),
            // A schedule is steady too.
            Parties::Scaler => is_prompt(),
            // Someone who tries a setting undoes it promptly too.
            Parties::People => pace.is_steady(FEW) || pace.is_hot(FEW),
            // One writer also switches things on for a moment.
            Parties::OneWriter => {
                pace.is_quick(FEW)
                    || (pace.is_steady(FEW) && (!self.is_patched_scaling(cx) || is_prompt()))
            }
            Parties::Several => pace.is_steady(FEW) || is_prompt(),
        }
    }

    fn is_patched_scaling(&self, cx: &Context<'_>) -> bool {
        self.parties == Parties::OneWriter
            && self.field.last_name().to_lowercase().contains("replica")
            && !cx.writer.is(Role::GitOps)
    }

    /// Whether it is a state that follows reconciles, and those are not hot.
    fn is_cool_state(&self, cx: &Context<'_>) -> bool {
        let is_address = self.field.starts_with(&["status", "loadBalancer"]);
        self.parties == Parties::Reporters
            && (names_a_state(&self.field)
                || self.is_boolean
                || (self.returns.comes_and_goes() && !is_address))
            && self.pace(cx).is_cool(STATUS_RETURNS)
    }
}

fn names_a_state(field: &Path) -> bool {
    let mut names = field.names().skip(1).map(str::to_lowercase);
    names.any(|name| STATE_WORDS.iter().any(|word| name.contains(word)))
}

/// An autoscaler comes back to the same size all day. Only someone else's reset counts.
fn is_autoscaling(field: &Path, writer: &Writer) -> bool {
    field.is_replicas() && writer.autoscales()
}

fn is_own_scaling(cycle: &Cycle, cx: &Context<'_>) -> bool {
    cx.writer.used_scale_subresource() && cycle.turns().all(|turn| turn.writer == *cx.writer)
}

fn is_cleared_request(cycle: &Cycle) -> bool {
    cycle.turns().any(|turn| turn.is_removal() && turn.writer == Writer::Unknown)
        && !cycle.turns().any(|turn| turn.writer.is(Role::GitOps))
}

pub(super) fn judge(edit: &Edit, signals: &mut Signals, cx: &Context<'_>) -> Option<Judgement> {
    let field = edit.is_turn().then_some(edit.path())?;
    if let Some(cleared) = cx.screen(CHANGES, edit, Pattern::Fight, field) {
        return Some(cleared);
    }
    let series = signals.turns.of(field);
    series.push(cx.at, Turn::of(edit, cx.writer), cx.lens(FEW));
    if let Some(cleared) = cx.screen(TURNS, edit, Pattern::Fight, field) {
        return Some(cleared);
    }
    let returns =
        Returns::measure(series, cx.lens(FEW), |turn| !is_autoscaling(field, &turn.writer))?;
    let parties = Parties::of(&returns, field, cx.writer);
    let case =
        Case { returns, field: field.clone(), parties, is_boolean: edit.change.after.is_boolean() };
    Some(cx.decide(RULES, &case, Pattern::Fight).on(Some(field), case.returns.trace))
}

#[cfg(test)]
mod tests;
