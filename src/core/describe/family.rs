//! Describes a family whose members, made under fresh names, are lost or pile up.

use std::{sync::Arc, time::Duration};

use super::{Around, Context, Judgement, change};
use crate::{
    core::{
        description::{Beside, MANY, Repetition, Sign, Undone, ValueClass},
        fact::{End, Family, MemberEvent, Stage},
        signal::{Evidence, FamilyHistories, FamilyHistory, Spawn, likeness},
    },
    model::{
        config::Config,
        object::{Document, Kind, ObjectId},
        pattern::Pattern,
        scope::Scope,
        time::Time,
        writer::Role,
    },
};

/// A family's losses start over when a member serves, and more than this many of the last 32 have.
const SERVED: u32 = 2;
/// A pod that Kubernetes ends, and says why, has not served unless it lived for this long.
const SHORT_LIFE: Duration = Duration::from_mins(10);

/// What the store knows about a family.
pub(crate) struct FamilyCounts {
    /// The largest count in the owner's spec, if the owner is watched.
    pub(crate) asked_for: Option<usize>,
    pub(crate) left_lying: usize,
}

/// Adds the event to its family's signal. The judgement is about the family's topmost owner.
pub(crate) fn judge_member(
    MemberEvent { family, writer, stage, at }: MemberEvent,
    member: &Document<'_>,
    counts: &FamilyCounts,
    around: &Around<'_>,
    evidence: &mut Evidence,
    config: &Config,
) -> Option<Judgement> {
    let scope = Scope::Family(family.owner.clone());
    let cx = Context::new(member, &writer, at, around, &config.timing);
    if stage == Stage::Born {
        let heartbeats = &change::heartbeats_of(&member.id, config);
        change::of_whole_object(&Context { heartbeats, ..cx }).is_none().then_some(())?;
    } else {
        evidence.get(&scope)?;
    }
    evidence.update(&scope, |signals| {
        signals.last_seen = at;
        let families = &mut signals.families;
        match stage {
            Stage::Born => born(&family, counts, families, &cx),
            Stage::Ended { end, age, has_worked } => {
                let left_lying = counts.left_lying;
                let history = families.get_mut(&family.kind)?;
                let spawn = Spawn { family, end: Some(end), has_worked, same_ends: 0, left_lying };
                Some(ended(spawn, age, history, &cx))
            }
            stage => progressed(&stage, &family, families, &cx),
        }
    })
}

/// Notes a change of what an owner asks for.
pub(super) fn asked(owner: &ObjectId, evidence: &mut Evidence, now: Time) {
    let scope = Scope::Family(owner.clone());
    if evidence.get(&scope).is_some() {
        evidence.update(&scope, |signals| signals.families.asked(now));
    }
}

/// Whether a member of this kind that works is sure to be of use.
fn runs(kind: &Kind) -> bool {
    kind.is_pod_or_job()
}

fn born(
    family: &Arc<Family>,
    counts: &FamilyCounts,
    families: &mut FamilyHistories,
    cx: &Context<'_>,
) -> Option<Judgement> {
    let is_built_in = cx.writer.is(Role::BuiltIn);
    // Kubernetes makes no more pods or Jobs than it is asked for, and most creations are of those.
    if is_built_in && runs(&family.kind) {
        families.born(&family.kind, cx.at, cx.writer, 0);
        return None;
    }
    let history = families.born(&family.kind, cx.at, cx.writer, likeness(cx.object));
    let trace = history.pile(family, cx.limits(MANY));
    let has_status = history.noticed_at >= trace.beat.start(MANY);
    // Nothing has asked for them if their owner is watched and has not changed. Without an owner,
    // they are requests, which are sent again if nothing writes their status.
    let is_unasked = if family.has_owner { counts.asked_for.is_some() } else { !has_status };
    let it = cx
        .measure(cx.describe(Repetition::Piles), &trace, &trace.beat)
        .with(Sign::Owned, family.has_owner)
        .with(Sign::HasStatus, has_status)
        .with(Sign::Replaceable, is_built_in && is_unasked)
        .with(Sign::AskedFor, counts.asked_for.is_some_and(|count| trace.count <= count));
    Some(cx.judge(it, None, trace))
}

fn progressed(
    stage: &Stage,
    family: &Family,
    families: &mut FamilyHistories,
    cx: &Context<'_>,
) -> Option<Judgement> {
    let history = families.get_mut(&family.kind)?;
    let at_work = || cx.judge_alone(cx.describe(Repetition::Ends).with(Sign::Finished, true), None);
    let judgement = match *stage {
        Stage::Done => {
            history.alive = history.alive.saturating_sub(1);
            served(at_work()?, history)
        }
        // What is ready at once has only been answered. A pod that runs may yet be lost.
        Stage::Working(after) if runs(&family.kind) || after > cx.timing.hot => {
            let series = history.losses.events.is_empty().then_some(Pattern::Spawn);
            Judgement { series, ..at_work()? }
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

/// `age` is unknown if the member was there before the watch.
fn ended(
    spawn: Spawn,
    age: Option<Duration>,
    history: &mut FamilyHistory,
    cx: &Context<'_>,
) -> Judgement {
    history.births.clear();
    history.alive = history.alive.saturating_sub(1);
    let Spawn { family, end, has_worked, .. } = spawn.clone();
    let (is_pod, owner) = (family.kind.is_pod(), &family.owner.kind);
    let is_built_in = history.creator.is(Role::BuiltIn);
    let is_orphaned = matches!(end, Some(End::Orphaned(_)));
    let has_reason = matches!(end, Some(End::Failed(Some(_)) | End::Deleted(Some(_))));
    let long_enough = if is_built_in && has_reason { SHORT_LIFE } else { cx.timing.prompt };

    let mut it = cx.describe(Repetition::Ends);
    it.writer = history.creator.role().unwrap_or(Role::Controller);
    if family.has_owner
        && (owner.is("batch", "CronJob") || (owner.is("batch", "Job") && !is_orphaned))
    {
        it.value = ValueClass::Task;
    }
    it = it
        .with(Sign::Failed, matches!(end, Some(End::Failed(_))))
        .with(Sign::Deleted, matches!(end, Some(End::Deleted(_))))
        .with(Sign::Finished, age.is_none_or(|age| age > long_enough))
        .with(Sign::AskedFor, cx.at.since(history.asked_at) <= cx.timing.prompt)
        .with(Sign::HasRun, has_worked)
        .with(Sign::Owned, family.has_owner)
        .with(Sign::Replaceable, is_pod);
    if let Some(cleared) = cx.judge_alone(it, None) {
        return served(cleared, history);
    }

    let lost_at = history.losses.last_time().filter(|lost_at| *lost_at <= history.born_at);
    let trace = history.lose(cx.at, cx.writer, spawn, cx.limits(MANY));
    it.repeat = Repetition::Lost;
    it.undone = lost_at.map_or(Undone::Late, |at| cx.undone_after(history.born_at.since(at)));
    it.beside = if history.alike < 3 { Beside::News } else { Beside::Nothing };
    it.lifetime = age.unwrap_or_default();
    let was_stopped = match end {
        Some(End::Failed(_)) => is_pod && has_reason,
        Some(End::Deleted(_)) => is_pod || has_reason,
        _ => false,
    };
    let it = cx
        .measure(it, &trace, &trace.beat)
        .with(Sign::Replaceable, family.has_owner && (is_built_in || is_orphaned))
        .with(Sign::NeverStarted, was_stopped && !has_worked)
        .with(Sign::HasStatus, history.noticed_at >= trace.beat.start(MANY))
        .with(Sign::OthersStay, 4 * history.replacements > 5 * (trace.count + 1));
    let judgement = cx.judge(it, None, trace);
    if judgement.restarts {
        history.losses.clear();
    }
    judgement
}

/// Notes a member that was of use. Enough of them end the suspicion.
fn served(cleared: Judgement, history: &mut FamilyHistory) -> Judgement {
    let works = history.serve() > SERVED;
    if works {
        history.losses.clear();
    }
    Judgement { series: works.then_some(Pattern::Spawn), ..cleared }
}
