//! For each rule about `noop` and `silent`, traffic that it clears, and a twin that loops.

use serde_json::json;

use crate::testing::{report_on, scene::*};

#[test]
fn the_hpa_controllers_idle_status_writes() {
    twins("kubernetes", "noop", |looping| {
        let manager = if looping { "operator" } else { HPA_CONTROLLER };
        steadily(Object::hpa("web", "web"), manager, 15.0, |_, _| json!({"status": {}}))
    });
}

#[test]
fn an_idle_write_after_each_release() {
    twins("news", "noop", |looping| {
        let mut widget = Object::widget(json!({}));
        for (n, at) in beats(12, 600.0) {
            let releaser = if looping { "someone-else" } else { "deployer" };
            widget.update(at, releaser, json!({"spec": {"version": n}}));
            widget.update(at + 2.0, "deployer", json!({}));
        }
        recording(&[&widget])
    });
}

#[test]
fn a_periodic_apply_that_is_not_stored() {
    for period in [600.0, 30.0] {
        twins("routine-request", "silent", |looping| {
            let applies = beats(40, if looping { 2.0 } else { period });
            lines(&Vec::from_iter(
                applies.map(|(_, at)| request(at, "kustomize-controller", "patch", 7, 2)),
            ))
        });
    }
}

#[test]
fn a_failing_status_that_is_sent_again_on_a_timer_or_with_a_back_off() {
    twins("routine-request", "silent", |looping| {
        let gap = |n: usize| if looping { 10.0 * 2_f64.powi(n as i32) } else { 60.0 * n as f64 };
        log_of((0..8).map(|n| {
            let mut event = request(gap(n), "operator", "patch/status", 7, 2);
            event["responseObject"]["status"] =
                json!({"conditions": [{"type": "Ready", "status": "False"}]});
            event
        }))
    });
}

#[test]
fn a_status_that_fails_while_its_object_starts() {
    for (tries, findings) in [(14, 0), (17, 1)] {
        let log = log_of(retries(tries).map(|at| {
            let mut event = request(at, "operator", "update/status", 7, 2);
            event["responseObject"]["status"] =
                json!({"conditions": [{"type": "Ready", "status": "False"}]});
            event
        }));
        assert_eq!(report_on(&log, None)["findings"].as_array().unwrap().len(), findings);
    }
}

#[test]
fn removing_the_last_finalizer_is_no_idle_write() {
    for (finalizers, findings) in [(json!([]), 0), (json!(["example.com/hold"]), 1)] {
        let log = log_of(beats(20, 2.0).map(|(_, at)| {
            let mut event = request(at, "operator", "update", 7, 2);
            let metadata = &mut event["responseObject"]["metadata"];
            (metadata["deletionTimestamp"], metadata["finalizers"]) =
                (json!(timestamp(0.0)), finalizers.clone());
            event
        }));
        assert_eq!(report_on(&log, None)["findings"].as_array().unwrap().len(), findings);
    }
}

#[test]
fn an_unchanged_object_that_is_applied_with_each_release() {
    twins("irregular", "noop", |looping| {
        let mut hpa = Object::hpa("web", "web");
        times(30, looping).into_iter().for_each(|at| hpa.apply(at, "argocd-controller", json!({})));
        recording(&[&hpa])
    });
}
