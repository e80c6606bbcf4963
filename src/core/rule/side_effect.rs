//! Rules that tell a loop of its own from the echo of another, on the object or on its relatives.

use std::rc::Rc;

use super::{
    rank,
    table::{Context, Repeat, Rule, Sequel},
    thresholds::{FASTER_ECHO, SLOWER_ECHO},
};
use crate::{
    core::signal::Beat,
    model::{
        config::Timing,
        finding::Finding,
        object::{ObjectId, Path},
        pattern::Pattern,
        time::Time,
        verdict::Reason,
        writer::{Role, Writer},
    },
};

pub(crate) const SAME_LOOP: Reason =
    Reason { rule: "same-loop", says: "moves with another loop on this object" };

const RULES: &[Rule<Case>] = &[
    Rule::Clears(SAME_LOOP, Sequel::Repeats, |Case { repeat, relatives }, _| {
        let is_minor = rank(repeat.pattern) > rank(Pattern::Flapping) || repeat.is_in_status();
        relatives.own.iter().any(|finding| {
            let pattern = finding.diagnosis.pattern;
            // `noop` and `silent` are equals.
            let is_no_better =
                pattern.is_loop() && rank(pattern).min(rank(Pattern::Noop)) <= rank(repeat.pattern);
            let is_same_write = relatives.write_continues_a_loop && is_minor;
            (is_no_better && (is_same_write || adds_no_writer(repeat, finding)))
                || (is_minor
                    && (is_no_better || repeat.is_in_status())
                    && keeps_step(&repeat.trace.beat, finding))
        })
    }),
    // A fight with a third party is the child's own, however busy the owner is.
    Rule::healthy(
        "follows-owner",
        "follows the changes to its owner",
        |Case { repeat, relatives }, cx| {
            let beat = &repeat.trace.beat;
            let leads = |owner: &Owner| {
                owner.findings.iter().any(|finding| {
                    finding.diagnosis.pattern.changes_content() && keeps_step(beat, finding)
                }) || cx.pace(beat).follows(&owner.revisions)
            };
            !(repeat.pattern == Pattern::Fight && repeat.managers().len() > 1)
                && relatives.owners.iter().any(leads)
        },
    ),
    Rule::healthy(
        "follows-child",
        "reports on a looping object that it owns",
        |Case { repeat, relatives }, _| {
            repeat.is_in_status()
                && relatives.below.iter().any(|finding| keeps_step(&repeat.trace.beat, finding))
        },
    ),
    Rule::healthy(
        "checksum",
        "is a checksum of a looping object with the same owner",
        |Case { repeat, relatives }, cx| {
            // With few items to shuffle, it also returns to earlier values.
            let has_one_writer = repeat.pattern == Pattern::Churn
                || (repeat.pattern == Pattern::Fight && repeat.managers().len() == 1);
            let writes = repeat.trace.marks.iter().map(|mark| mark.at).collect();
            let is_input = |finding: &Finding| {
                finding.diagnosis.object.kind != cx.object.kind
                    && finding.diagnosis.pattern.changes_content()
                    && keeps_step(&writes, finding)
            };
            has_one_writer
                && repeat.field.as_ref().is_some_and(Path::restarts_pods)
                && relatives.siblings.iter().any(is_input)
        },
    ),
];

/// The open findings around an object.
pub(crate) struct Relatives {
    pub(crate) own: Vec<Finding>,
    /// The write that is being judged has also repeated one of `own`.
    pub(crate) write_continues_a_loop: bool,
    pub(crate) owners: Vec<Owner>,
    /// On what it owns, directly or not.
    pub(crate) below: Vec<Finding>,
    /// On what its own owner controls.
    pub(crate) siblings: Vec<Finding>,
}

pub(crate) struct Owner {
    pub(crate) findings: Vec<Finding>,
    pub(crate) revisions: Beat,
}

struct Case {
    repeat: Repeat,
    relatives: Rc<Relatives>,
}

/// The rule by which the repeat is only the side effect of something else.
pub(crate) fn side_effect(
    object: &ObjectId,
    repeat: &Repeat,
    relatives: &Rc<Relatives>,
    now: Time,
    timing: &Timing,
) -> Option<Reason> {
    Context::of(object, now, timing)
        .clears(RULES, &Case { repeat: repeat.clone(), relatives: relatives.clone() })
}

/// Whether the repeats come about as often as the finding's loop, or once for each of its turns.
fn keeps_step(beat: &Beat, finding: &Finding) -> bool {
    let period = beat.period();
    period <= finding.period.mul_f64(SLOWER_ECHO) && finding.period <= period.mul_f64(FASTER_ECHO)
}

fn adds_no_writer(repeat: &Repeat, finding: &Finding) -> bool {
    let writers = repeat.trace.sides.iter().map(|side| &side.writer);
    let is_bystander =
        |writer: &&Writer| writer.is(Role::BuiltIn) && !writer.used_scale_subresource();
    writers
        .filter(|writer| !is_bystander(writer))
        .filter_map(Writer::name)
        .all(|name| finding.diagnosis.managers.contains(name))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::testing::scene::*;

    fn child(api_version: &str, kind: &str, is_stranger: bool) -> Object {
        let owner = if is_stranger { "other" } else { "thing" };
        Object::new(
            api_version,
            kind,
            "part",
            "operator",
            owned_by("example.com/v1", "Widget", owner),
        )
    }

    fn fight_over(object: &mut Object, n: usize, at: f64) {
        object.update(
            at,
            ["left", "right"][n % 2],
            json!({"spec": {"size": (["small", "large"][n % 2])}}),
        );
    }

    #[test]
    fn a_stamp_for_each_turn_of_a_fight() {
        twins_beside_a_loop("same-loop", "widget/thing", "churn", |looping| {
            let mut widget = Object::widget(json!({}));
            for (n, at) in beats(120, 2.0) {
                // The twin's fight is far too slow to be behind the stamps.
                if !looping {
                    fight_over(&mut widget, n, at);
                } else if n % 10 == 0 {
                    fight_over(&mut widget, n / 10, at);
                }
                widget.update(at + 0.1, "operator", annotation("applied-at", timestamp(at)));
            }
            recording(&[&widget])
        });
    }

    #[test]
    fn an_operator_passes_on_its_resources_size() {
        twins("follows-owner", "fight", |looping| {
            let (mut widget, mut part) =
                (Object::widget(replicas(2)), child("apps/v1", "Deployment", looping));
            for (n, at) in beats(30, 900.0) {
                widget.scale(at, HPA_CONTROLLER, [2, 10][n % 2]);
                part.update(at + 0.1, "operator", json!({"spec": {"workers": ([2, 10][n % 2])}}));
            }
            recording(&[&widget, &part])
        });
    }

    #[test]
    fn an_owner_reports_on_its_looping_child() {
        twins_beside_a_loop("follows-child", "widget/thing", "fight", |looping| {
            let (mut widget, mut part) =
                (Object::widget(json!({})), child("apps/v1", "Deployment", looping));
            for (n, at) in beats(80, 2.0) {
                fight_over(&mut part, n, at);
                widget.update(
                    at + 0.1,
                    "operator",
                    json!({"status": {"phase": (["Shrinking", "Growing"][n % 2])}}),
                );
            }
            recording(&[&widget, &part])
        });
    }

    #[test]
    fn the_checksum_of_a_shuffled_file() {
        twins_beside_a_loop("checksum", "deploy/part", "churn", |looping| {
            let (mut config, mut web) =
                (child("v1", "ConfigMap", looping), child("apps/v1", "Deployment", false));
            for (n, at) in beats(30, 10.0) {
                config.update(at, "operator", json!({"data": {"peers": (["a,b", "b,a"][n % 2])}}));
                web.update(
                    at + 0.1,
                    "operator",
                    json!({"spec": {"template": annotation("checksum", random_text(n))}}),
                );
            }
            recording(&[&config, &web])
        });
    }
}
