//! `reorder`: the same list items, or the same lines of a text, in ever another order.

use super::{
    table::{Context, Judgement, Rule, outlasts, repeats},
    thresholds::{FEW, SHUFFLES},
};
use crate::{
    core::{
        fact::Effect,
        signal::{Difference, Edit, Shuffle, Shuffles, Signals},
    },
    model::{pattern::Pattern, writer::Role},
};

const CHANGES: &[Rule<Edit>] =
    &[Rule::aside("ranking", "changes its order as the status around it moves", |edit, cx| {
        edit.path().is_status() && !only_shuffles(cx)
    })];

const RULES: &[Rule<Shuffles>] = &[
    Rule::Needs(|shuffles, _| repeats(shuffles.trace.beat.len(), SHUFFLES, "shuffles")),
    Rule::healthy(
        "irregular",
        "changes its order at irregular times, by hand or with other changes",
        |shuffles, cx| {
            // A pass that happens to keep the order writes nothing, so pure shuffles need no beat.
            let is_pure = |shuffle: &Shuffle| shuffle.is_alone && !shuffle.writer.is(Role::Command);
            let pace = cx.pace(&shuffles.trace.beat);
            !shuffles.latest.iter().all(is_pure)
                && !pace.is_quick(SHUFFLES)
                && !pace.is_steady(if only_shuffles(cx) { SHUFFLES } else { FEW })
        },
    ),
    Rule::Needs(|shuffles, cx| outlasts(&shuffles.trace, cx.timing.burst)),
];

/// Whether the write carries no news.
fn only_shuffles(cx: &Context<'_>) -> bool {
    cx.edits
        .iter()
        .all(|edit| edit.effect == Effect::Reordered || edit.difference == Difference::Time)
}

pub(super) fn judge(edit: &Edit, signals: &mut Signals, cx: &Context<'_>) -> Option<Judgement> {
    if edit.effect != Effect::Reordered || edit.is_excused {
        return None;
    }
    if let Some(cleared) = cx.screen(CHANGES, edit, Pattern::Reorder, edit.path()) {
        return Some(cleared);
    }
    let shuffle = Shuffle { writer: cx.writer.clone(), is_alone: only_shuffles(cx) };
    let shuffles =
        Shuffles::measure(signals.shuffles.of(edit.path()), cx.at, shuffle, cx.lens(SHUFFLES));
    Some(cx.decide(RULES, &shuffles, Pattern::Reorder).on(Some(edit.path()), shuffles.trace))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::testing::scene::*;

    const ORDERS: [[&str; 2]; 2] = [["a", "b"], ["b", "a"]];

    #[test]
    fn a_ranking_whose_numbers_move() {
        twins("ranking", "reorder", |looping| {
            steadily(
                Object::widget(json!({})),
                "operator",
                10.0,
                |n, _| json!({"status": {"top": ORDERS[n % 2], "score": if looping { 0 } else { n }}}),
            )
        });
    }

    #[test]
    fn an_order_that_differs_from_release_to_release() {
        twins("irregular", "reorder", |looping| {
            let mut widget = Object::widget(json!({}));
            for (n, at) in times(12, looping).into_iter().enumerate() {
                widget.update(
                    at,
                    "operator",
                    json!({"spec": {"peers": ORDERS[n % 2], "version": n}}),
                );
            }
            recording(&[&widget])
        });
    }
}
