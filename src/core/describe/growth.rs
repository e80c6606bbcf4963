//! Describes a list, a map or a text that a write makes larger.

use super::{Context, Judgement, value::place_of};
use crate::{
    core::{
        description::{MANY, Place, Repetition, Sign, ValueClass, rhythm},
        rule::ONE_OFF,
        signal::{Growth, Resize, Signals},
    },
    model::{pattern::Pattern, verdict::Verdict},
};

/// Growth by this many bytes at a time soon meets a size limit.
const LARGE_STEP: i64 = 16 << 10;

pub(super) fn judge(resize: &Resize, signals: &mut Signals, cx: &Context<'_>) -> Judgement {
    let field = &resize.path;
    let mut it = cx.describe(Repetition::Grows).with(Sign::Copies, resize.is_copy);
    it.place = place_of(field, cx);
    // In a status, a text that is longer or a key that appears is an ordinary change.
    if resize.gained <= 0 || (it.place == Place::Status && !resize.appends && !resize.is_copy) {
        return Judgement::restart(Pattern::Growth, Some(field), Verdict::Healthy(ONE_OFF));
    }
    if let Some(cleared) = cx.judge_alone(it, Some(field)) {
        return cleared;
    }
    let Growth { trace, adds_copies } =
        Growth::measure(signals.gains.of(field), resize, cx.at, cx.writer, cx.limits(MANY));
    // A log repeats its entries too, but conditions must never.
    if resize.may_be_a_sample && field.last_name() != "conditions" {
        it.value = ValueClass::Window;
    }
    let it = cx.measure(it, &trace, &trace.beat);
    let is_fast_timer = it.is_restless() && rhythm::is_even(&trace.beat.gaps(), cx.timing);
    let is_driven = is_fast_timer || resize.gained >= LARGE_STEP;
    cx.judge(
        it.with(Sign::Copies, adds_copies).with(Sign::TooFastForALog, is_driven),
        Some(field),
        trace,
    )
}
