//! `blind`, `runaway` and `stuck`: lasting states of an HPA, and what is by design.

use std::time::Duration;

use super::{
    table::{Context, Judgement, Rule},
    thresholds::{LONGEST_WINDOW, RUNAWAY_STEPS, SPARE_PERCENT, SPARE_PODS},
};
use crate::{
    core::signal::{Reading, Sizing, Trace},
    model::{
        config::Timing,
        hpa::{Hpa, Select},
        object::Path,
        pattern::Pattern,
        time::Time,
        verdict::{Lack, Reason, Verdict},
    },
};

/// An HPA that one of these clears is not oversized. Each speaks of its `status.desiredReplicas`.
const SIZES: &[Rule<Version>] = &[
    Rule::aside("fixed-size", "cannot move, as the minimum equals the maximum", |version, _| {
        version.is_fixed
    }),
    Rule::aside("over-target", "is called for by a metric over its target", |version, _| {
        version.reading.is_over_target
    }),
    Rule::aside(
        "no-reading",
        "has no readings to be compared with, as at zero pods",
        |version, _| version.reading.plain_size.is_none(),
    ),
    Rule::aside(
        "fits-metrics",
        "is about what the metrics call for",
        |Version { reading, is_at_maximum, .. }, _| {
            let spare = reading.size - reading.plain_size.unwrap_or(reading.size);
            let is_ample = spare >= SPARE_PODS && 100 * spare >= SPARE_PERCENT * reading.size;
            // At its maximum under target is what users ask about most, however small the excess.
            !(is_ample || (*is_at_maximum && spare > 0))
        },
    ),
    Rule::aside("no-scale-down", "may not fall, as scaling down is disabled", |version, _| {
        version.never_shrinks
    }),
    Rule::aside("held-back", "is held back by a stabilisation window or a policy", |version, _| {
        version.is_held_back && !version.is_at_maximum
    }),
];

/// A step up that one of these clears is no part of a runaway.
const STEPS: &[Rule<Version>] = &[
    Rule::aside("called-for", "last grew with a metric over its target", |version, _| {
        version.reading.is_over_target
    }),
    Rule::aside("raised-minimum", "last grew to reach its minimum", |version, _| {
        version.is_fixed || version.reading.size_before < version.min
    }),
];

const STATES: &[Rule<State>] = &[Rule::Needs(|&State { lasted, needed }, _| {
    (lasted < needed).then_some(Lack::Time { lasted, needed })
})];

struct Version {
    reading: Reading,
    min: i64,
    is_fixed: bool,
    is_at_maximum: bool,
    is_held_back: bool,
    never_shrinks: bool,
}

/// A rise in an HPA's size.
pub(crate) struct Step {
    pub(crate) cleared_by: Option<Reason>,
}

struct State {
    lasted: Duration,
    needed: Duration,
}

impl Version {
    fn of(hpa: &Hpa, reading: Reading) -> Self {
        Self {
            reading,
            min: hpa.min,
            is_fixed: hpa.min >= hpa.max,
            is_at_maximum: hpa.has_reason("ScalingLimited", true, "TooManyReplicas"),
            is_held_back: hpa.is_held_back(),
            never_shrinks: hpa.down.select == Select::Disabled,
        }
    }
}

/// Adds a version to the HPA's signal. If it has grown, returns that step.
pub(crate) fn follow_hpa(
    sizing: &mut Sizing,
    hpa: &Hpa,
    now: Time,
    timing: &Timing,
) -> Option<Step> {
    let cx = Context::of(&hpa.id, now, timing);
    let is_stale = !is_running_away(sizing) && now.since(sizing.climbed_at) > timing.horizon();
    let version = Version::of(hpa, sizing.advance(hpa, now));
    let is_oversized = cx.clears(SIZES, &version).is_none();
    sizing.hold(hpa.failure().is_some() && !version.is_fixed, is_oversized, now);
    if !version.reading.is_step_up() {
        return None;
    }
    if let Some(reason) = cx.clears(STEPS, &version) {
        return Some(Step { cleared_by: Some(reason) });
    }
    if is_stale {
        sizing.climb.clear();
    }
    sizing.step_up(&version.reading, now);
    Some(Step { cleared_by: None })
}

fn is_running_away(sizing: &Sizing) -> bool {
    let is_at_maximum = sizing.climb.last() == Some(&sizing.max);
    sizing.steps() + usize::from(is_at_maximum) >= RUNAWAY_STEPS
}

/// What is wrong now, however briefly.
pub(crate) fn symptom(sizing: &Sizing) -> Option<Pattern> {
    let blind = sizing.failing_since.map(|_| Pattern::Blind);
    let runaway = is_running_away(sizing).then_some(Pattern::Runaway);
    blind.or(runaway).or(sizing.oversized_since.map(|_| Pattern::Stuck))
}

/// `None` unless it has a symptom. For as long as it has, each moment is a repeat.
pub(crate) fn judge_hpa(
    sizing: &Sizing,
    hpa: &Hpa,
    now: Time,
    timing: &Timing,
) -> Option<Judgement> {
    let pattern = symptom(sizing)?;
    let (since, needed) = match pattern {
        Pattern::Blind => (sizing.failing_since?, timing.blind_after),
        Pattern::Stuck => (sizing.oversized_since?, timing.stuck_after + stabilisation_left(hpa)),
        _ => (now, Duration::ZERO),
    };
    let state = State { lasted: now.since(since), needed };
    Some(
        Context::of(&hpa.id, now, timing)
            .decide(STATES, &state, pattern)
            .on(None, Trace::default()),
    )
}

/// Its conditions say when a window is over. Without them, wait it out.
fn stabilisation_left(hpa: &Hpa) -> Duration {
    match (hpa.has_conditions(), hpa.is_held_back()) {
        (false, _) => Duration::from_secs(hpa.down.window_seconds.unsigned_abs()),
        // Proposals that waver above the maximum are reported as stabilising for ever.
        (true, true) => LONGEST_WINDOW,
        (true, false) => Duration::ZERO,
    }
}

/// The verdict on an HPA's size, with a symptom or without.
pub(crate) fn explain_size(
    sizing: &Sizing,
    hpa: &Hpa,
    now: Time,
    timing: &Timing,
) -> Option<Judgement> {
    judge_hpa(sizing, hpa, now, timing).or_else(|| {
        let reason = Context::of(&hpa.id, now, timing)
            .clears(SIZES, &Version::of(hpa, sizing.read(hpa, now)))?;
        Some(Judgement::alone(
            Some(&Path::of(&["status", "desiredReplicas"])),
            Verdict::Healthy(reason),
        ))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::testing::scene::*;

    /// An HPA that stays in a state for an hour. Its twin does not get the `excuse`.
    #[track_caller]
    fn excused(rule: &str, pattern: &str, state: Value, excuse: impl Fn(&mut Value)) {
        twins(rule, pattern, |looping| {
            let mut state = state.clone();
            if !looping {
                excuse(&mut state);
            }
            recording(&[&lifetime([state])])
        });
    }

    #[test]
    fn a_fixed_size_needs_no_metric() {
        excused("fixed-size", "blind", failing(), |state| {
            (state["spec"]["minReplicas"], state["spec"]["maxReplicas"]) = (3.into(), 3.into());
        });
    }

    #[test]
    fn an_hpa_that_is_swamped_at_its_maximum() {
        twins("over-target", "stuck", |looping| {
            let state = hpa(if looping { 10 } else { 90 }, 4, 4);
            let mut state =
                with_conditions(state, "ReadyForNewScale", "ValidMetricFound", "TooManyReplicas");
            state["spec"]["maxReplicas"] = 4.into();
            recording(&[&lifetime([state])])
        });
    }

    #[test]
    fn growth_that_the_metric_calls_for() {
        twins("called-for", "runaway", |looping| {
            let steps = [(2, 4), (4, 8), (8, 16), (16, 32), (32, 32)];
            let percent = |from, to| if looping { 20 } else { 40 * to / from };
            recording(&[&lifetime(steps.map(|(from, to)| hpa(percent(from, to), from, to)))])
        });
    }

    #[test]
    fn a_minimum_that_is_raised_step_by_step() {
        twins("raised-minimum", "runaway", |looping| {
            let raised = |size: u32| {
                let mut state = hpa(5, size / 2, size);
                state["spec"]["minReplicas"] = (if looping { 1 } else { size }).into();
                state
            };
            recording(&[&lifetime([2, 4, 8, 16, 32].map(raised))])
        });
    }

    #[test]
    fn an_hpa_that_is_scaled_to_zero() {
        twins("no-reading", "blind", |looping| {
            let active = if looping { "FailedGetResourceMetric" } else { "ScalingDisabled" };
            let mut state =
                with_conditions(hpa(0, 0, 0), "SucceededGetScale", active, "DesiredWithinRange");
            state["status"]["currentMetrics"] = Value::Null;
            recording(&[&lifetime([state])])
        });
    }

    #[test]
    fn an_hpa_at_rest() {
        excused("fits-metrics", "stuck", hpa(0, 3, 3), |state| *state = hpa(33, 3, 3));
        excused("fits-metrics", "stuck", hpa(0, 3, 3), |state| *state = hpa(0, 1, 1));
    }

    #[test]
    fn an_hpa_that_may_not_shrink() {
        excused("no-scale-down", "stuck", hpa(0, 9, 9), |state| {
            state["spec"]["behavior"] = json!({"scaleDown": {"selectPolicy": "Disabled"}});
        });
    }

    #[test]
    fn an_hpa_that_may_not_shrink_yet() {
        for (able, limited) in
            [("ScaleDownStabilized", "DesiredWithinRange"), ("ReadyForNewScale", "ScaleDownLimit")]
        {
            excused("held-back", "stuck", hpa(0, 9, 9), |state| {
                state["status"]["conditions"] = conditions(able, "ValidMetricFound", limited);
            });
        }
    }

    #[test]
    fn a_failure_that_passes() {
        let mut midway = Object::hpa("web", "web");
        let state = json!({"spec": failing()["spec"], "status": failing()["status"]});
        beats(10, 15.0).for_each(|(_, at)| midway.update(at, HPA_CONTROLLER, state.clone()));
        let report = crate::testing::report_on(&recording(&[&midway]), None);
        assert_eq!(report["why"][0]["verdicts"][0]["reason"], "has lasted 2m of 3m, toward blind");
        twins("fits-metrics", "blind", |looping| {
            let failures = vec![failing(); if looping { 20 } else { 10 }];
            recording(&[&lifetime([failures, vec![hpa(40, 3, 3)]].concat())])
        });
    }
}
