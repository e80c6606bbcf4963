//! `spawn`: a family keeps getting members under fresh names, and they come to nothing.

use std::{sync::Arc, time::Duration};

use super::{
    change,
    table::{Context, Judgement, ONE_OFF, Rule, Sequel, outlasts, repeats},
    thresholds::{FIRST_OF_MANY, GENERATIONS, MANY, REQUEUE, SERVED, SHORT_LIFE, UPHEAVAL},
};
use crate::{
    core::{
        fact::{End, Family, MemberEvent, Stage},
        signal::{Evidence, FamilyHistories, FamilyHistory, Trace, Waste, likeness},
    },
    model::{
        config::Config,
        object::{Document, Kind, ObjectId},
        pattern::Pattern,
        scope::Scope,
        time::Time,
        verdict::{Reason, Verdict},
        writer::{Role, Writer},
    },
};

const AT_WORK: Reason =
    Reason { rule: "members-work", says: "has members that run, complete or live long" };
const ASKED_FOR: &str = "has members that come and go as it is asked to";
const ON_DEMAND: &str = "gets and loses members as requests or a schedule have it";

/// A member that one of these clears has served.
const ENDS: &[Rule<Loss>] = &[
    Rule::Clears(AT_WORK, Sequel::StandsAside, |loss, cx| {
        let is_forced = loss.creator.is(Role::BuiltIn)
            && matches!(loss.end, End::Failed(Some(_)) | End::Deleted(Some(_)));
        loss.age.is_none_or(|age| age > cx.timing.prompt && !(is_forced && age <= SHORT_LIFE))
    }),
    // Kubernetes waits longer after each failure, and gives up at a limit.
    Rule::aside("batch", "runs its members to their end, and retries within limits", |loss, _| {
        let owner = &loss.family.owner.kind;
        loss.family.has_owner
            && (owner.is("batch", "CronJob")
                || (owner.is("batch", "Job") && !matches!(loss.end, End::Orphaned(_))))
    }),
    Rule::aside("asked-for", ASKED_FOR, |loss, cx| {
        matches!(loss.end, End::Deleted(_)) && cx.at.since(loss.asked_at) <= cx.timing.prompt
    }),
    // Kubernetes itself never discards a member that it still needs.
    Rule::aside(
        "short-task",
        "has members that are used for a moment, and then discarded",
        |loss, _| {
            matches!(loss.end, End::Deleted(_))
                && !loss.creator.is(Role::BuiltIn)
                && (loss.has_worked || !(loss.family.has_owner || loss.family.kind.is_pod()))
        },
    ),
];

const LOSSES: &[Rule<Losses>] = &[
    Rule::Clears(ONE_OFF, Sequel::StandsAside, |losses, _| losses.trace.beat.len() < FIRST_OF_MANY),
    // It makes a quarter more than it loses, so those stay.
    Rule::Clears(AT_WORK, Sequel::Restarts, |losses, _| {
        4 * losses.replacements > 5 * (losses.trace.count + 1)
    }),
    Rule::aside("separate-tasks", "has members that each have a task of their own", |losses, _| {
        !losses.is_replaced() && losses.alike < FIRST_OF_MANY
    }),
    Rule::healthy("on-demand", ON_DEMAND, |losses, cx| !losses.is_insistent(cx)),
    Rule::Needs(|losses, _| repeats(losses.trace.beat.len(), MANY, "rounds of lost members")),
    Rule::Needs(|Losses { latest, trace, .. }, cx| {
        outlasts(
            trace,
            (UPHEAVAL * cx.timing.burst).max(GENERATIONS * latest.age.unwrap_or_default()),
        )
    }),
];

const PILES: &[Rule<Pile>] = &[
    Rule::Clears(ONE_OFF, Sequel::StandsAside, |pile, _| pile.trace.beat.len() < FIRST_OF_MANY),
    Rule::aside("asked-for", ASKED_FOR, |pile, cx| {
        cx.writer.is(Role::Command) || pile.asked_for.is_some_and(|count| pile.trace.count <= count)
    }),
    Rule::healthy("on-demand", ON_DEMAND, |pile, cx| !pile.is_insistent(cx)),
    Rule::Needs(|pile, _| repeats(pile.trace.beat.len(), MANY, "rounds of unused members")),
    Rule::Needs(|pile, cx| outlasts(&pile.trace, cx.timing.status_burst)),
];

/// What is known about a family beside its signal.
pub(crate) struct Household {
    /// The largest count in the owner's spec, if the owner is in sight.
    pub(crate) asked_for: Option<usize>,
    pub(crate) left_lying: usize,
}

/// One member that ended without completing.
struct Loss {
    family: Arc<Family>,
    end: End,
    age: Option<Duration>,
    has_worked: bool,
    creator: Writer,
    asked_at: Time,
}

struct Losses {
    latest: Loss,
    trace: Trace,
    replacements: usize,
    alike: usize,
    /// How long the member before the latest had been lost when the latest was made.
    wait: Option<Duration>,
    /// Something has written the status of one of them.
    is_noticed: bool,
}

impl Losses {
    /// Whether the creator is known to make a member for each one that it loses.
    fn is_replaced(&self) -> bool {
        let Loss { family, creator, end, .. } = &self.latest;
        family.has_owner && (creator.is(Role::BuiltIn) || matches!(end, End::Orphaned(_)))
    }

    /// Whether the pace shows that it keeps trying, as opposed to serving requests.
    fn is_insistent(&self, cx: &Context<'_>) -> bool {
        let (pace, Loss { family, end, has_worked, .. }) =
            (cx.pace(&self.trace.beat), &self.latest);
        let count = pace.so_far(MANY);
        let is_at_once =
            self.wait.is_some_and(|wait| wait <= cx.timing.hot) && pace.is_quick(count);
        let is_futile = match end {
            End::Failed(reason) => family.kind.is_pod() && reason.is_some() && !has_worked,
            End::Deleted(trouble) => (family.kind.is_pod() || trouble.is_some()) && !has_worked,
            End::Orphaned(_) => false,
        };
        // A pod that ran may have been claimed, preempted or drained, which happens at any time.
        let is_plain = self.is_replaced() && (matches!(end, End::Failed(_)) || !has_worked);
        let is_requeued = (matches!(end, End::Failed(_)) || self.is_noticed)
            && pace.is_within(count, cx.timing.prompt / REQUEUE);
        is_plain
            || pace.is_hot(count)
            || (matches!(end, End::Failed(_)) && family.has_owner && is_at_once)
            || ((self.is_replaced() || ((is_futile || is_requeued) && family.has_owner))
                && pace.is_steady(count))
    }
}

/// Members that are alike, and stay.
struct Pile {
    trace: Trace,
    has_owner: bool,
    is_noticed: bool,
    asked_for: Option<usize>,
}

impl Pile {
    fn is_insistent(&self, cx: &Context<'_>) -> bool {
        let pace = cx.pace(&self.trace.beat);
        let count = pace.so_far(MANY);
        // Kubernetes keeps no schedule but a CronJob's, and an owner that is in sight has not changed.
        let is_unasked = if self.has_owner { self.asked_for.is_some() } else { !self.is_noticed };
        if cx.writer.is(Role::BuiltIn) && is_unasked {
            return pace.is_steady(count) || pace.is_quick(count);
        }
        // What a schedule makes is steady too, but something acts on it, or it has no owner.
        let is_timed =
            !self.is_noticed && pace.is_steady(count) && (self.has_owner || pace.is_quick(count));
        is_timed || (pace.is_hot(count) && (self.has_owner || !self.is_noticed))
    }
}

/// Adds an event to its family's signal. The judgement is about the family's topmost owner.
pub(crate) fn judge_member(
    event: MemberEvent,
    member: &Document<'_>,
    household: &Household,
    evidence: &mut Evidence,
    now: Time,
    config: &Config,
) -> Option<Judgement> {
    let MemberEvent { family, writer, stage } = event;
    let scope = Scope::Family(family.owner.clone());
    let cx = Context { writer: &writer, ..Context::of(&member.id, now, &config.timing) };
    if stage == Stage::Born {
        let heartbeats = change::heartbeats_of(&member.id, config);
        change::clears_object(&Context { heartbeats: &heartbeats, ..cx }).is_none().then_some(())?;
    } else {
        evidence.get(&scope)?;
    }
    evidence.update(&scope, |signals| {
        signals.last_seen = now;
        if stage == Stage::Born {
            return born(&family, member, household, &mut signals.families, &cx);
        }
        let Stage::Ended { end, age, has_worked } = stage else {
            return progressed(&stage, &family, &mut signals.families, &cx);
        };
        let history = signals.families.get_mut(&family.kind)?;
        let loss = Loss {
            family,
            end,
            age,
            has_worked,
            creator: history.creator.clone(),
            asked_at: history.asked_at,
        };
        Some(ended(loss, household, history, &cx))
    })
}

fn born(
    family: &Arc<Family>,
    member: &Document<'_>,
    household: &Household,
    families: &mut FamilyHistories,
    cx: &Context<'_>,
) -> Option<Judgement> {
    // Kubernetes makes no more pods or Jobs than it is asked for, and most creations are of those.
    if cx.writer.is(Role::BuiltIn) && runs(&family.kind) {
        families.born(&family.kind, cx.at, cx.writer, 0);
        return None;
    }
    let history = families.born(&family.kind, cx.at, cx.writer, likeness(member));
    let trace = history.pile(family, cx.lens(MANY));
    let is_noticed = history.noticed_at >= trace.beat.start(MANY);
    let pile =
        Pile { trace, has_owner: family.has_owner, is_noticed, asked_for: household.asked_for };
    Some(cx.decide(PILES, &pile, Pattern::Spawn).on(None, pile.trace))
}

/// Whether a member of this kind that works is sure to be of use.
fn runs(kind: &Kind) -> bool {
    kind.is_pod() || kind.is("batch", "Job")
}

fn progressed(
    stage: &Stage,
    family: &Family,
    families: &mut FamilyHistories,
    cx: &Context<'_>,
) -> Option<Judgement> {
    let history = families.get_mut(&family.kind)?;
    let judgement = match *stage {
        Stage::Done => {
            history.alive = history.alive.saturating_sub(1);
            served(AT_WORK, history)
        }
        // What is ready at once has only been answered. A pod that runs may yet be lost.
        Stage::Working(after) if runs(&family.kind) || after > cx.timing.hot => {
            cleared(AT_WORK, history.losses.events.is_empty())
        }
        // A pod that cannot be scheduled has its status written too.
        _ if family.kind.is_pod() => return None,
        _ => {
            history.noticed_at = cx.at;
            return None;
        }
    };
    // The owner's other objects may go with these members, one for each.
    families.forget_births();
    Some(judgement)
}

fn ended(
    loss: Loss,
    household: &Household,
    history: &mut FamilyHistory,
    cx: &Context<'_>,
) -> Judgement {
    history.births.clear();
    history.alive = history.alive.saturating_sub(1);
    if let Some(reason) = cx.clears(ENDS, &loss) {
        return served(reason, history);
    }
    let lost_at = history.losses.last_time().filter(|lost_at| *lost_at <= history.born_at);
    let wait = lost_at.map(|lost_at| history.born_at.since(lost_at));
    let Loss { ref family, ref end, has_worked, .. } = loss;
    let waste = Waste {
        family: family.clone(),
        end: Some(end.clone()),
        has_worked,
        same_ends: 0,
        left_lying: household.left_lying,
    };
    let trace = history.lose(cx.at, cx.writer, waste, cx.lens(MANY));
    let FamilyHistory { replacements, alike, noticed_at, .. } = *history;
    let is_noticed = noticed_at >= trace.beat.start(MANY);
    let losses = Losses { latest: loss, trace, replacements, alike, wait, is_noticed };
    let judgement = cx.decide(LOSSES, &losses, Pattern::Spawn).on(None, losses.trace);
    if judgement.restarts {
        history.losses.clear();
    }
    judgement
}

fn served(reason: Reason, history: &mut FamilyHistory) -> Judgement {
    let works = history.serve() > SERVED;
    if works {
        history.losses.clear();
    }
    cleared(reason, works)
}

fn cleared(reason: Reason, ends_suspicion: bool) -> Judgement {
    Judgement {
        series: ends_suspicion.then_some(Pattern::Spawn),
        ..Judgement::alone(None, Verdict::Healthy(reason))
    }
}

/// Notes a change of what an owner asks for.
pub(super) fn asked(owner: &ObjectId, evidence: &mut Evidence, now: Time) {
    let scope = Scope::Family(owner.clone());
    if evidence.get(&scope).is_some() {
        evidence.update(&scope, |signals| signals.families.asked(now));
    }
}

#[cfg(test)]
mod tests;
