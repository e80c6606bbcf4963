//! `growth`: every write makes a list, a map or a text larger.

use super::{
    table::{Context, Judgement, ONE_OFF, Rule, Sequel, outlasts, repeats},
    thresholds::{FIRST_OF_MANY, MANY},
};
use crate::{
    core::signal::{Edit, Growth, Resize, Signals},
    model::{object::Path, pattern::Pattern},
};

const CHANGES: &[Rule<Resize>] = &[
    Rule::Clears(ONE_OFF, Sequel::Restarts, |resize, _| resize.gained <= 0),
    // In a status, only the same entry once more is no progress.
    Rule::restart("new-entries", "gains entries that it did not have yet", |resize, _| {
        resize.path.is_status() && !resize.is_copy && resize.appends
    }),
    Rule::Clears(ONE_OFF, Sequel::Restarts, |resize, _| resize.path.is_status() && !resize.is_copy),
];

const RULES: &[Rule<Case>] = &[
    Rule::one_off(|case, _| case.growth.trace.beat.len() < FIRST_OF_MANY),
    // A log repeats its entries too, but conditions must never.
    Rule::healthy("run-log", "is a slow log of dated entries", |case, cx| {
        case.field.is_status()
            && case.field.last_name() != "conditions"
            && cx.pace(&case.growth.trace.beat).is_cool(MANY)
            && cx.edits.iter().any(Edit::holds_a_time)
    }),
    Rule::Needs(|case, _| repeats(case.growth.trace.beat.len(), MANY, "enlargements")),
    Rule::healthy("irregular", "grows at irregular times", |Case { growth, .. }, cx| {
        let pace = cx.pace(&growth.trace.beat);
        !(pace.is_hot(MANY) || pace.is_steady(MANY) || (growth.adds_copies && pace.is_quick(MANY)))
    }),
    Rule::Needs(|case, cx| outlasts(&case.growth.trace, cx.timing.burst_in(&case.field))),
];

struct Case {
    growth: Growth,
    field: Path,
}

pub(super) fn judge(resize: &Resize, signals: &mut Signals, cx: &Context<'_>) -> Judgement {
    let field = &resize.path;
    if let Some(cleared) = cx.screen(CHANGES, resize, Pattern::Growth, field) {
        return cleared;
    }
    let growth = Growth::measure(signals.gains.of(field), resize, cx.at, cx.writer, cx.lens(MANY));
    let case = Case { growth, field: field.clone() };
    cx.decide(RULES, &case, Pattern::Growth).on(Some(field), case.growth.trace)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::testing::scene::*;

    #[test]
    fn a_list_of_finished_steps() {
        twins("new-entries", "growth", |looping| {
            steadily(Object::widget(json!({})), "operator", 1.0, |n, _| {
                let steps = (0..n).map(|step| random_text(if looping { 0 } else { step }));
                json!({"status": {"finished": Vec::from_iter(steps)}})
            })
        });
    }

    #[test]
    fn a_slow_log_of_runs() {
        twins("run-log", "growth", |looping| {
            steadily(Object::widget(json!({})), "operator", 60.0, |n, _| {
                let run = |n: usize| {
                    format!("passed {}", if looping { "again".into() } else { timestamp(n as f64) })
                };
                json!({"status": {"runs": Vec::from_iter((0..n).map(run))}})
            })
        });
    }

    #[test]
    fn a_list_that_people_add_to() {
        twins("irregular", "growth", |looping| {
            let mut widget = Object::widget(json!({}));
            for (n, at) in times(20, looping).into_iter().enumerate() {
                widget.update(
                    at,
                    "portal",
                    json!({"spec": {"members": Vec::from_iter((0..=n).map(random_text))}}),
                );
            }
            recording(&[&widget])
        });
    }
}
