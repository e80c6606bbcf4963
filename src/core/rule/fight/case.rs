//! The words in which the rules of `fight` speak of a field's returns.

use super::super::{
    pace::Pace,
    table::Context,
    thresholds::{FEW, INTERIM, STATUS_RETURNS},
};
use crate::{
    core::signal::{Cycle, Edit, Returns},
    model::{
        object::{Path, Quantity},
        shown::Shown,
        writer::{API_SERVER, Role, Writer},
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

/// Who takes the turns. Each has its own ways of going back and forth in good health.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Parties {
    /// In a status: one manager, or several that hand a state on.
    Reporters,
    /// The value came back through `/scale`.
    Scaler,
    /// Commands, and writers that left no trace.
    People,
    OneWriter,
    Several,
}

pub(super) struct Case {
    pub(super) returns: Returns,
    pub(super) field: Path,
    pub(super) parties: Parties,
    pub(super) value: Content,
    /// The most values that a reading in this write, or just before it, has had lately.
    pub(super) widest_reading: usize,
    /// How many target the object.
    pub(super) autoscalers: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Content {
    Flag,
    /// A count or a measure in a status.
    Reading,
    /// A number elsewhere.
    Amount,
    Tally,
    /// One that replaces another.
    Address,
    Other,
}

impl Content {
    pub(super) fn of(edit: &Edit) -> Self {
        let after = &edit.change.after;
        if after.is_boolean() {
            Self::Flag
        } else if edit.is_reading() {
            Self::Reading
        } else if Quantity::from_json(after).is_some() {
            Self::Amount
        } else if edit.is_tally() {
            Self::Tally
        } else if edit.is_address() && !edit.only_resizes() {
            Self::Address
        } else {
            Self::Other
        }
    }
}

impl Parties {
    pub(super) fn of(returns: &Returns, field: &Path, latest: &Writer) -> Self {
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
        } else if all_by(&|writer| writer == latest) && !returns.trace.has_namesakes() {
            Self::OneWriter
        } else {
            Self::Several
        }
    }
}

impl Case {
    pub(super) fn pace<'a>(&'a self, cx: &Context<'a>) -> Pace<'a> {
        cx.pace(&self.returns.trace.beat)
    }

    pub(super) fn involves(&self, role: Role) -> bool {
        self.returns.turns().any(|turn| turn.writer.is(role))
    }

    /// How many of the latest cycles have a turn that nothing excuses.
    pub(super) fn contested_cycles(&self, cx: &Context<'_>) -> usize {
        let is_contested = |cycle: &&Cycle| {
            cycle.0.len() > 1
                && !cycle
                    .turns()
                    .all(|turn| turn.is_excused || is_autoscaling(&self.field, &turn.writer))
                && !is_own_scaling(cycle, cx)
        };
        self.returns.cycles.iter().rev().take_while(is_contested).count()
    }

    pub(super) fn contested_returns(&self, cx: &Context<'_>) -> usize {
        match self.contested_cycles(cx) {
            all if all == self.returns.cycles.len() => self.returns.trace.beat.len(),
            some => some + 1,
        }
    }

    pub(super) fn is_promptly_undone(&self, cx: &Context<'_>) -> bool {
        self.returns.cycles.iter().all(|cycle| match is_cleared_request(cycle) {
            // A request is cleared promptly too. Only a field that is promptly put back is fought over.
            true => {
                cycle.0.iter().any(|(turn, stay)| turn.is_removal() && *stay <= cx.timing.prompt)
            }
            false => cycle.undo_delay() <= cx.timing.prompt,
        })
    }

    /// Whether it keeps a beat or is promptly undone, as far as that tells for these parties.
    pub(super) fn is_regular(&self, cx: &Context<'_>) -> bool {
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
                // Two instances keep their timers, or answer each other at once.
                let is_mechanical = pace.is_steady(FEW)
                    || pace.is_hot(FEW)
                    || self.is_undone_at_once(cx)
                    || cx.writer.is(Role::GitOps);
                (pace.is_quick(FEW) && is_mechanical)
                    || (pace.is_steady(FEW) && (!self.is_patched_scaling(cx) || is_prompt()))
            }
            Parties::Several => pace.is_steady(FEW) || is_prompt(),
        }
    }

    /// Whether all that is known was written under one name, and that is no GitOps tool's. A removal
    /// leaves no trace, so it may be that writer's too.
    pub(super) fn has_one_name(&self) -> bool {
        let mut turns = self
            .returns
            .turns()
            .filter(|turn| !(turn.is_removal() && turn.writer == Writer::Unknown));
        let name = turns.next().and_then(|turn| turn.writer.name());
        name.is_some()
            && turns.all(|turn| turn.writer.name() == name)
            && !self.returns.trace.has_namesakes()
            && !self.involves(Role::GitOps)
    }

    /// Whether it is what nothing outside the object would explain.
    pub(super) fn shows_a_rival(&self, cx: &Context<'_>) -> bool {
        let Self { returns, field, value, .. } = self;
        if cx.object.kind.is_endpoints() && self.is_undone_at_once(cx) {
            return true;
        }
        if returns.turns().any(|turn| turn.writer == Writer::Unknown) {
            let mut stays = returns.cycles.iter().flat_map(|cycle| &cycle.0);
            return stays.all(|(turn, stay)| !turn.is_removal() || *stay <= cx.timing.prompt);
        }
        if field.is_status() {
            // Each instance publishes its own.
            return *value == Content::Address && !returns.comes_and_goes();
        }
        (field.restarts_pods() && *value != Content::Amount)
            || (!field.is_metadata() && self.is_undone_at_once(cx))
    }

    pub(super) fn is_undone_at_once(&self, cx: &Context<'_>) -> bool {
        self.returns.cycles.iter().all(|cycle| cycle.undo_delay() <= cx.timing.hot)
    }

    pub(super) fn has_an_interim_value(&self, cx: &Context<'_>) -> bool {
        let is_lopsided = |cycle: &Cycle| cycle.undo_delay() <= cycle.period() / INTERIM;
        self.is_undone_at_once(cx)
            && (self.returns.cycles.iter().all(is_lopsided)
                || (self.field.is_status() && names_a_state(&self.field)))
    }

    /// Whether a reading goes the same round on a hot beat, or a second manager keeps resetting it.
    pub(super) fn is_toggled(&self, cx: &Context<'_>) -> bool {
        let (pace, own_values) = (self.pace(cx), self.returns.own_values);
        if self.returns.has_two_managers() {
            // The API server charges a quota, and its controller gives back what is free again.
            let is_charged = self
                .returns
                .turns()
                .any(|turn| turn.writer.name().is_some_and(|name| **name == *API_SERVER));
            return own_values == 1
                && !is_charged
                && (pace.is_steady(pace.so_far(FEW)) || pace.is_quick(pace.so_far(FEW)));
        }
        // Requests that come at random are hot for a while by chance.
        let all = self.returns.trace.beat.len();
        own_values <= self.returns.round()
            && pace.is_hot(all)
            && pace.is_within(all, 2 * cx.timing.hot)
    }

    /// A platform may run the HPA controller under any name. If the object has one HPA, and only one
    /// scaler takes turns with an autoscaler such as KEDA, then that is the HPA.
    pub(super) fn is_an_hpa_and_its_waker(&self, _: &Context<'_>) -> bool {
        let writers = || self.returns.turns().map(|turn| &turn.writer);
        let mut others = writers().filter(|writer| !writer.is(Role::Autoscaler));
        self.autoscalers == 1
            && writers().all(Writer::used_scale_subresource)
            && self.involves(Role::Autoscaler)
            && others.next().is_some_and(|first| {
                first.is(Role::Controller) && others.all(|other| other == first)
            })
    }

    /// An HPA leaves a workload at zero alone, so whoever takes it there and back fights no one.
    pub(super) fn is_switched_off(&self, cx: &Context<'_>) -> bool {
        let is_a_pause = |cycle: &Cycle| {
            let own = || cycle.0.iter().filter(|(turn, _)| !turn.writer.autoscales());
            let off = own().find(|(turn, stay)| {
                turn.shown == Shown::Plain("0".into()) && *stay > cx.timing.prompt
            });
            off.is_some_and(|(off, _)| {
                own().count() == 2 && own().all(|(turn, _)| turn.writer == off.writer)
            })
        };
        self.field.is_replicas()
            && self.parties == Parties::Several
            && !self.involves(Role::GitOps)
            && self.returns.cycles.iter().all(is_a_pause)
    }

    pub(super) fn is_patched_scaling(&self, cx: &Context<'_>) -> bool {
        self.parties == Parties::OneWriter
            && self.field.last_name().to_lowercase().contains("replica")
            && !cx.writer.is(Role::GitOps)
    }

    /// Whether it is a state that follows reconciles, and those are not hot.
    pub(super) fn is_cool_state(&self, cx: &Context<'_>) -> bool {
        let is_address = self.field.starts_with(&["status", "loadBalancer"]);
        self.parties == Parties::Reporters
            && (names_a_state(&self.field)
                || self.value == Content::Flag
                || (self.returns.comes_and_goes() && !is_address))
            && self.pace(cx).is_cool(STATUS_RETURNS)
    }
}

fn names_a_state(field: &Path) -> bool {
    let mut names = field.names().skip(1).map(str::to_lowercase);
    names.any(|name| STATE_WORDS.iter().any(|word| name.contains(word)))
}

/// An autoscaler comes back to the same size all day. Only someone else's reset counts.
pub(super) fn is_autoscaling(field: &Path, writer: &Writer) -> bool {
    field.is_replicas() && writer.autoscales()
}

pub(super) fn is_own_scaling(cycle: &Cycle, cx: &Context<'_>) -> bool {
    cx.writer.used_scale_subresource() && cycle.turns().all(|turn| turn.writer == *cx.writer)
}

pub(super) fn is_cleared_request(cycle: &Cycle) -> bool {
    cycle.turns().any(|turn| turn.is_removal() && turn.writer == Writer::Unknown)
        && !cycle.turns().any(|turn| turn.writer.is(Role::GitOps))
}
