//! For each rule about the size of an HPA, traffic that it clears, and a twin that loops.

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
    twins("over-target", "runaway", |looping| {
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
    excused("held-back", "stuck", hpa(0, 9, 9), |state| {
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
