//! Describes a field that gets a value which it has not had before.

use super::{
    Context, Judgement,
    value::{class_of, is_noise, names_a_release, place_of},
};
use crate::{
    core::{
        description::{Beside, MANY, Place, Repetition, ValueClass},
        fact::Effect,
        signal::{Detail, Difference, Edit, FreshValues, Signals},
    },
    model::writer::Role,
};

/// A generated key or certificate comes in at most this many lengths.
const GENERATED_LENGTHS: usize = 3;

pub(super) fn judge(edit: &Edit, signals: &mut Signals, cx: &Context<'_>) -> Option<Judgement> {
    let field = edit.path();
    let gains = signals.gains.get(field).filter(|gains| gains.last_time() == Some(cx.at));
    let grows = gains.is_some_and(|gains| gains.events.len() >= MANY);
    if edit.effect != Effect::Replaced || edit.is_excused || grows {
        return None;
    }
    let mut it = cx.describe(Repetition::Fresh);
    (it.value, it.place) = (class_of(edit, true, cx), place_of(field, cx));
    if edit.change.after.is_number() && cx.edits.iter().any(|other| other.path().is_replicas()) {
        it.place = Place::Scale;
    }
    it.beside = match it.place {
        Place::Status if it.value == ValueClass::Counter && edit.is_reading() => Beside::Nothing,
        Place::Status if !cx.edits.iter().all(is_noise) => Beside::News,
        _ if cx.edits.iter().any(|edit| names_a_release(edit.path())) => Beside::NewRelease,
        _ => Beside::Nothing,
    };
    if let Some(cleared) = cx.judge_alone(it, Some(field)) {
        return Some(cleared);
    }
    let series = signals.fresh_values.of(field);
    // Every status has a stamp that moves on a timer, and those must not each fill a series.
    let is_slow = series.last_time().is_some_and(|last| cx.at.since(last) > 4 * cx.timing.hot);
    let may_loop = it.value == ValueClass::OwnVersion || !cx.client.busy_for.is_zero();
    if it.place == Place::Status && is_slow && !may_loop {
        series.clear();
    }
    let FreshValues { mut trace, writers, lengths } =
        FreshValues::measure(series, edit, cx.at, cx.writer, cx.limits(MANY));
    if it.place == Place::Elsewhere
        && cx.object.id.kind.is("", "ConfigMap")
        && lengths > GENERATED_LENGTHS
    {
        it.value = ValueClass::Window;
    }
    if it.writer == Role::GitOps && !writers.iter().all(|writer| writer.is(Role::GitOps)) {
        it.writer = Role::Controller;
    }
    // A time beside a resourceVersion only says when that was noted.
    if let Detail::Fresh { difference, .. } = &mut trace.detail
        && cx.edits.iter().any(|edit| edit.difference == Difference::Version)
    {
        *difference = Difference::Version;
    }
    Some(cx.judge(cx.measure(it, &trace, &trace.beat), Some(field), trace))
}
