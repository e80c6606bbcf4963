//! A client that never rests or is hot over all its objects, and healthy twins at the same rate.

use serde_json::{Value, json};

use crate::testing::{report_on, scene::*};

fn patterns_in(recording: &str) -> Vec<String> {
    let findings = report_on(recording, None)["findings"].take();
    let patterns = findings.as_array().unwrap().iter().map(|it| it["pattern"].as_str().unwrap());
    patterns.map(Into::into).collect()
}

/// Each object is stamped once in each period, at the share of it that its number gives.
fn stamped(objects: usize, period: f64, key: &str, phase: impl Fn(usize) -> f64) -> Vec<String> {
    let object = |n: usize| {
        let mut object = Object::named("example.com/v1", "Widget", &n.to_string());
        for (_, start) in beats(16.max((170.0 / period) as usize), period) {
            let at = start + period * phase(n);
            object.update(at, "worker", json!({"status": {key: timestamp(at)}}));
        }
        object
    };
    patterns_in(&recording(&Vec::from_iter(&Vec::from_iter((0..objects).map(object)))))
}

#[test]
fn a_worker_that_goes_round_without_a_pause_is_found_at_any_period() {
    for (objects, key) in [(35, "checkedAt"), (115, "checkedAt"), (50, "lastTransitionTime")] {
        let in_turn = |n| n as f64 / objects as f64;
        assert_eq!(stamped(objects, objects as f64 / 5.0, key, in_turn), vec!["churn"; objects]);
    }
    assert_eq!(stamped(18, 27.0, "checkedAt", |n| n as f64 / 18.0), ["churn"; 18]);
}

/// One worker takes a fifth of a second for each pass, and queues the object again after `requeue`.
fn worked_on(objects: usize, until: f64, requeue: impl Fn(usize, f64) -> f64) -> Vec<Value> {
    let named = |n: usize| (0.0, Object::named("example.com/v1", "Widget", &n.to_string()));
    let (mut queue, mut at) = (Vec::from_iter((0..objects).map(named)), 0.0);
    while at < until {
        let due = |n: &usize| (queue[*n].0 * 1e3) as u64;
        let n = (0..objects).min_by_key(due).unwrap();
        at = f64::max(at, queue[n].0) + 0.2;
        queue[n].1.update(at, "worker", json!({"status": {"checkedAt": timestamp(at)}}));
        queue[n].0 = at + requeue(n, at);
    }
    let recording = recording(&Vec::from_iter(queue.iter().map(|(_, object)| object)));
    serde_json::from_value(report_on(&recording, None)["findings"].take()).unwrap()
}

#[test]
fn a_worker_that_pauses_in_each_round_is_healthy_however_long_it_works() {
    for (objects, requeue) in [(140, 31.0), (200, 47.0)] {
        assert_eq!(worked_on(objects, 14.0 * requeue, |_, _| requeue).len(), 0, "{objects}");
    }
}

#[test]
fn a_workers_findings_close_when_a_fix_leaves_it_nearly_as_busy() {
    let findings = worked_on(140, 750.0, |_, at| if at < 400.0 { 0.0 } else { 31.0 });
    assert_eq!(findings.len(), 140);
    assert!(findings.iter().all(|it| it["closed_at"].is_string()));
}

#[test]
fn objects_on_a_timer_stay_healthy_beside_a_loop_of_their_worker() {
    for looping in [1, 35] {
        let findings = worked_on(looping + 3, 450.0, |n, _| if n < looping { 0.0 } else { 27.0 });
        assert_eq!(findings.len(), looping);
    }
}

#[test]
fn as_many_timers_are_healthy_however_they_are_spread() {
    let at_random = |n| f64::from(xxhash_rust::xxh3::xxh3_64(&[n as u8]) as u16) / 65_536.0;
    assert_eq!(stamped(70, 13.0, "checkedAt", at_random), [""; 0]);
    assert_eq!(stamped(70, 13.0, "checkedAt", |n| n as f64 / 300.0), [""; 0]);
    assert_eq!(stamped(70, 15.0, "checkedAt", |n| n as f64 / 70.0), [""; 0]);
}

#[test]
fn a_pass_that_starts_as_the_last_one_ends() {
    type Status = fn(bool) -> Value;
    let statuses: [Status; 2] = [
        |is_busy| json!({"phase": if is_busy { "Running" } else { "Successful" }}),
        |is_busy| json!({"conditions": [{"type": "Ready", "status": if is_busy { "Unknown" } else { "True" }}]}),
    ];
    for (status, period) in statuses.into_iter().zip([23.0, 80.0]) {
        twins("reconcile-cycle", "fight", |looping| {
            let mut widget = Object::widget(json!({}));
            for (_, at) in beats(20, period) {
                widget.update(at, "operator", json!({"status": status(true)}));
                let run = if looping { period - 1.0 } else { 1.0 };
                widget.update(at + run, "operator", json!({"status": status(false)}));
            }
            recording(&[&widget])
        });
    }
}

#[test]
fn deleting_what_is_gone_adds_up_over_a_clients_objects() {
    for (objects, period, findings) in [(1, 8.0, 0), (3, 8.0, 3), (12, 30.0, 0)] {
        let pass = |(_, at): (usize, f64)| {
            (0..objects).map(move |n| {
                let mut event = refused(at, "operator", "delete", 404, "");
                event["objectRef"]["name"] = n.to_string().into();
                event
            })
        };
        assert_eq!(patterns_in(&log_of(beats(30, period).flat_map(pass))).len(), findings);
    }
}

fn refused_creation(at: f64, resource: &str, owner: &str, code: u16, message: &str) -> Value {
    let mut event = refused(at, "operator", "create", code, message);
    event["objectRef"] = json!({"resource": resource, "namespace": "shop", "name": "web"});
    event["requestObject"] = owned_by("v1", owner, "other");
    event
}

#[test]
fn standbys_that_share_an_account() {
    twins("leader-lock", "rejected", |looping| {
        let owner = if looping { "Service" } else { "Pod" };
        log_of(
            beats(60, 3.0)
                .map(|(_, at)| refused_creation(at, "configmaps", owner, 409, "already exists")),
        )
    });
}

#[test]
fn a_pod_that_waits_for_a_quota() {
    let refusal = |resource, at| refused_creation(at, resource, "Task", 403, "exceeded quota: a");
    twins("quota-wait", "rejected", |looping| {
        let resource = if looping { "services" } else { "pods" };
        log_of(beats(20, 60.0).map(|(_, at)| refusal(resource, at)))
    });
    assert_eq!(patterns_in(&log_of(retries(18).map(|at| refusal("pods", at)))), ["rejected"]);
}

#[test]
fn a_slow_update_that_is_not_stored_and_differs_from_nothing() {
    twins("routine-request", "silent", |looping| {
        log_of(beats(20, 300.0).map(|(_, at)| {
            let mut event = request(at, "operator", "update", 7, 2);
            event["requestObject"] = event["responseObject"].clone();
            event["requestObject"]["spec"]["paused"] = looping.into();
            event
        }))
    });
}
