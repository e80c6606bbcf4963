//! Describes list items, or lines of a text, that change places.

use super::{Context, Judgement, value::place_of};
use crate::core::{
    description::{Beside, Repetition},
    fact::Effect,
    signal::{Difference, Edit, Shuffle, Shuffles, Signals},
};

pub(super) fn judge(edit: &Edit, signals: &mut Signals, cx: &Context<'_>) -> Option<Judgement> {
    if edit.is_excused {
        return None;
    }
    let is_no_news =
        |it: &Edit| it.effect == Effect::Reordered || it.difference == Difference::Time;
    let beside = |is_alone| if is_alone { Beside::Nothing } else { Beside::News };
    let (field, is_alone) = (edit.path(), cx.edits.iter().all(is_no_news));
    let mut it = cx.describe(Repetition::Shuffled);
    (it.place, it.beside) = (place_of(field, cx), beside(is_alone));
    if let Some(cleared) = cx.judge_alone(it, Some(field)) {
        return Some(cleared);
    }
    let (shuffle, limits) =
        (Shuffle { writer: cx.writer.clone(), is_alone }, cx.limits(it.repeat.proof()));
    let Shuffles { trace, latest } =
        Shuffles::measure(signals.shuffles.of(field), cx.at, shuffle, limits);
    it.beside = beside(latest.iter().all(|shuffle| shuffle.is_alone));
    Some(cx.judge(cx.measure(it, &trace, &trace.beat), Some(field), trace))
}
