//! Describes a write that changes nothing, whether or not the server stores it.

use super::{COMPANION_REPEATS, Context, Judgement, SKEW};
use crate::{
    core::{
        description::{Beside, Description, FEW, Pace, Repetition, Sign},
        fact::{Attempt, Deed},
        signal::{Detail, Idling, Signals, Trace},
    },
    model::{
        request::{Target, Verb},
        writer::Role,
    },
};

fn describe(deed: &Deed, cx: &Context<'_>) -> Description {
    let is_unstored = matches!(deed, Deed::NotStored(_));
    cx.describe(if is_unstored { Repetition::Unstored } else { Repetition::Unchanged })
}

pub(super) fn judge_without_signals(deed: &Deed, cx: &Context<'_>) -> Option<Judgement> {
    cx.judge_alone(describe(deed, cx), None)
}

pub(super) fn judge(deed: &Deed, signals: &mut Signals, cx: &Context<'_>) -> Judgement {
    if let Some(cleared) = judge_without_signals(deed, cx) {
        return cleared;
    }
    let mut it = describe(deed, cx);
    let attempt = if let Deed::NotStored(attempt) = deed { Some(*attempt) } else { None };
    if let Some(Attempt { verb, target }) = attempt {
        let is_patch =
            verb == Verb::Patch || (verb == Verb::UpdateOrPatch && cx.writer.edits_by_patch());
        let stored = signals.among_unstored.beat_of(cx.writer);
        let also_stores = stored.len() >= COMPANION_REPEATS
            && cx.at.since(stored.last()) <= 2 * stored.period().max(cx.timing.hot);
        it = it
            .with(Sign::Routine, is_patch || target != Target::Object || it.writer == Role::GitOps)
            .with(Sign::Failing, target == Target::Status && cx.object.failure().is_some())
            .with(Sign::AlsoStores, also_stores || (cx.around.rewrites_owner)());
    }
    let revisions = signals.revisions.beat_of(cx.writer);
    let series = if attempt.is_some() { signals.unstored_of(cx.writer) } else { &mut signals.idle };
    // A tool that applies every object of a cluster on a timer must not fill a series for each.
    let is_slow = series.last_time().is_some_and(|last| cx.at.since(last) > cx.timing.prompt);
    if is_slow && it.has(Sign::Routine) && !it.has(Sign::Failing) {
        series.clear();
    }
    let Idling { trace, own } = Idling::measure(series, cx.at, cx.writer, cx.limits(FEW));
    it = cx.measure(it, &trace, &own);
    if own.follows(&revisions, FEW - 1, SKEW) {
        it.beside = Beside::News;
    }
    // Comparing takes two parses, so it is done only where it decides.
    let matters = attempt.is_some() && !it.has(Sign::Routine) && it.pace > Pace::Requeue;
    it = it.with(Sign::Differs, matters && (cx.around.body_differs)());
    cx.judge(it, None, Trace { detail: attempt.map_or(Detail::Plain, Detail::Unstored), ..trace })
}
