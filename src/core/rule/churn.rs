//! `churn`: a field keeps getting a fresh value that carries no news.

use super::{
    table::{Context, Judgement, ONE_OFF, Rule, Sequel, outlasts, repeats},
    thresholds::{COOLED, FIRST_OF_MANY, MANY, ROTATION},
};
use crate::{
    core::{
        fact::Effect,
        signal::{Beat, Difference, Edit, FreshValues, Signals},
    },
    model::{object::Path, pattern::Pattern, writer::Role},
};

const CHANGES: &[Rule<Edit>] = &[
    Rule::Clears(ONE_OFF, Sequel::Restarts, |edit, _| edit.path().is_replicas()),
    Rule::restart("scale-counter", "is a number that moves with the replica count", |edit, cx| {
        edit.change.after.is_number() && cx.edits.iter().any(|other| other.path().is_replicas())
    }),
    Rule::restart("reading", READING, |edit, cx| {
        edit.is_reading() && is_beside_status_news(edit, cx)
    }),
    Rule::restart("dated-news", "says when the news beside it came", |edit, cx| {
        is_noise(edit) && is_beside_status_news(edit, cx)
    }),
    Rule::restart("status-news", "reports something new each time", is_beside_status_news),
];

const RULES: &[Rule<Case>] = &[
    Rule::aside("release", "changes with each release", |case, cx| {
        cx.edits.iter().any(|edit| names_a_release(edit.path()))
            && !cx.pace(case.beat()).is_hot(MANY)
    }),
    Rule::healthy("last-check", "holds the time of the last check", |case, cx| {
        case.difference == Difference::Time && case.is_harmless(cx)
    }),
    Rule::healthy("last-attempt", "names the latest attempt", |case, cx| {
        case.field.is_status() && case.is_harmless(cx)
    }),
    Rule::one_off(|case, _| case.beat().len() < FIRST_OF_MANY),
    Rule::healthy(
        "slow-rotation",
        "gets a new value slowly, and restarts nothing",
        Case::is_harmless,
    ),
    Rule::Needs(|case, _| repeats(case.beat().len(), MANY, "fresh values")),
    Rule::healthy("irregular", "gets a new value at irregular times", |case, cx| {
        let pace = cx.pace(case.beat());
        !(pace.is_hot(MANY) || pace.is_steady(MANY) || pace.is_quick(MANY))
    }),
    Rule::Needs(|case, cx| outlasts(&case.values.trace, cx.timing.burst_in(&case.field))),
];

pub(super) const READING: &str = "is a count or a measure";

struct Case {
    values: FreshValues,
    field: Path,
    difference: Difference,
}

impl Case {
    fn beat(&self) -> &Beat {
        &self.values.trace.beat
    }

    /// A stamp in a status does harm only when it is hot.
    fn is_harmless(&self, cx: &Context<'_>) -> bool {
        let pace = cx.pace(self.beat());
        let at_every_sync = self.values.writers.iter().all(|writer| writer.is(Role::GitOps));
        // Rotation is slow, and a clock or a counter is meant to move.
        let is_too_fast = matches!(self.difference, Difference::Token | Difference::News)
            && pace.is_within(pace.so_far(MANY), cx.timing.prompt / ROTATION)
            && pace.is_steady(pace.so_far(MANY));
        pace.is_cool(MANY)
            && (self.field.is_status()
                || !(self.field.restarts_pods() || at_every_sync || is_too_fast))
    }
}

fn is_noise(edit: &Edit) -> bool {
    matches!(edit.difference, Difference::Time | Difference::Token)
}

fn is_beside_status_news(edit: &Edit, cx: &Context<'_>) -> bool {
    edit.path().is_status() && !cx.edits.iter().all(is_noise) && !is_restamped_condition(edit, cx)
}

/// A condition that claims a transition and makes none, in a write that shows no progress either.
fn is_restamped_condition(edit: &Edit, cx: &Context<'_>) -> bool {
    edit.path().last_name() == "lastTransitionTime" && {
        let status = edit.path().parent().field("status");
        !cx.edits.iter().any(|other| *other.path() == status || other.is_reading())
    }
}

/// A new image, tag or version is news, however regular the releases are.
fn names_a_release(field: &Path) -> bool {
    matches!(
        field.last_name().rsplit('/').next(),
        Some("image" | "tag" | "digest" | "version" | "chart")
    )
}

pub(super) fn judge(edit: &Edit, signals: &mut Signals, cx: &Context<'_>) -> Option<Judgement> {
    let field = edit.path();
    if edit.effect != Effect::Replaced || edit.is_excused {
        return None;
    }
    if let Some(cleared) = cx.screen(CHANGES, edit, Pattern::Churn, field) {
        return Some(cleared);
    }
    let series = signals.fresh_values.of(field);
    if field.is_status()
        && series.last_time().is_some_and(|last| cx.at.since(last) > COOLED * cx.timing.hot)
    {
        series.clear();
    }
    let values = FreshValues::measure(series, edit, cx.at, cx.writer, cx.lens(MANY));
    let case = Case { values, field: field.clone(), difference: edit.difference };
    let mut judgement = cx.decide(RULES, &case, Pattern::Churn).on(Some(field), case.values.trace);
    // The first value of a series repeats nothing.
    judgement.repeat.take_if(|repeat| repeat.trace.beat.len() == 1);
    Some(judgement)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::testing::scene::*;

    fn operator(period: f64, patch: impl Fn(usize, f64) -> Value) -> String {
        steadily(Object::widget(json!({})), "operator", period, patch)
    }

    #[test]
    fn a_scaler_that_counts_its_patches() {
        twins("scale-counter", "churn", |looping| {
            let size = |n: usize| if looping { 1 } else { [1, 2, 3, 4, 3, 2][n % 6] };
            operator(4.0, |n, _| json!({"spec": {"replicas": size(n), "patch": n}}))
        });
    }

    #[test]
    fn a_message_that_counts() {
        twins("reading", "churn", |looping| {
            operator(
                1.0,
                |n, at| json!({"status": {"message": format!("copied {} files at {}", if looping { 0 } else { n }, timestamp(at))}}),
            )
        });
    }

    #[test]
    fn a_stamp_beside_progress() {
        twins("dated-news", "churn", |looping| {
            operator(
                1.0,
                |n, at| json!({"status": {"done": if looping { 0 } else { n }, "updated": timestamp(at)}}),
            )
        });
    }

    #[test]
    fn the_item_that_is_being_worked_on() {
        twins("status-news", "churn", |looping| {
            operator(
                1.0,
                |n, _| json!({(if looping { "spec" } else { "status" }): {"current": random_text(n)}}),
            )
        });
    }

    #[test]
    fn releases_on_the_hour() {
        twins("release", "churn", |looping| {
            let key = if looping { "workingDir" } else { "image" };
            steadily(
                Object::deployment(json!({})),
                "argocd-controller",
                3600.0,
                |n, _| json!({"spec": {"template": {"spec": {"containers": [{"name": "app", key: format!("app:{n}")}]}}}}),
            )
        });
        twins("release", "churn", |looping| {
            let key = if looping { "nonce" } else { "tag" };
            steadily(
                Object::widget(json!({})),
                "kustomize-controller",
                600.0,
                |n, _| json!({"spec": {"values": {"image": {key: random_text(n)}}}}),
            )
        });
    }

    #[test]
    fn the_time_of_the_last_check() {
        let places: [fn(String) -> Value; 2] =
            [|time| json!({"status": {"refreshTime": time}}), |time| annotation("checked", time)];
        for (period, place) in
            [10.0, 60.0, 300.0].into_iter().flat_map(|period| places.map(|place| (period, place)))
        {
            twins("last-check", "churn", |looping| {
                operator(if looping { 1.0 } else { period }, |_, at| place(timestamp(at)))
            });
        }
    }

    #[test]
    fn the_id_of_the_last_request() {
        twins("last-attempt", "churn", |looping| {
            operator(
                if looping { 1.0 } else { 60.0 },
                |n, _| json!({"status": {"request": format!("id {n:016x}f")}}),
            )
        });
    }

    #[test]
    fn slow_rotation() {
        for period in [60.0, 600.0] {
            twins("slow-rotation", "churn", |looping| {
                let (secret, period) =
                    (Object::named("v1", "Secret", "token"), if looping { 30.0 } else { period });
                steadily(
                    secret,
                    "rotator",
                    period,
                    |n, _| json!({"data": {"token": random_text(n)}}),
                )
            });
        }
    }

    #[test]
    fn restarts_as_the_configuration_changes() {
        twins("irregular", "churn", |looping| {
            let mut web = Object::deployment(json!({}));
            for (n, at) in times(20, looping).into_iter().enumerate() {
                web.update(
                    at,
                    "operator",
                    json!({"spec": {"template": annotation("checksum", random_text(n))}}),
                );
            }
            recording(&[&web])
        });
    }
}
