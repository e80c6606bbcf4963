//! Floods of Events, and Helm releases that are upgraded again and again.

use serde_json::{Value, json};

use crate::testing::{report_on, scene::*};

fn events(period: f64, kind: &str, message: impl Fn(usize) -> String) -> String {
    events_from(1, period, kind, message)
}

fn events_from(nodes: usize, period: f64, kind: &str, message: impl Fn(usize) -> String) -> String {
    let event = |(n, at): (usize, f64)| {
        let about =
            json!({"apiVersion": "v1", "kind": "Service", "namespace": "shop", "name": "db"});
        let content = json!({"involvedObject": about, "reason": "SyncFailed", "type": kind, "message": message(n), "source": {"host": (n % nodes).to_string()}});
        Object::made(at, "v1", "Event", &format!("db.{n:x}"), "operator", content)
    };
    let all = beats(150, period).map(event).chain([Object::named("v1", "Service", "db")]);
    recording(&Vec::from_iter(&Vec::from_iter(all)))
}

fn findings_in(recording: &str) -> Vec<Value> {
    serde_json::from_value(report_on(recording, None)["findings"].take()).unwrap()
}

#[test]
fn an_event_may_repeat_on_a_timer() {
    let [slow, fast] = [30.0, 2.0].map(|period| events(period, "Warning", |_| "it failed".into()));
    assert_eq!(findings_in(&slow), [Value::Null; 0]);
    assert_eq!(rules_in(&report_on(&slow, Some("service/db"))), ["event-series"]);
    assert_eq!(findings_in(&fast)[0]["pattern"], "spawn");
    assert_verdict_survives("a flood of Events", &fast);
}

#[test]
fn a_new_number_is_progress_except_in_an_error_and_no_message_is_shown() {
    let numbered =
        |kind| findings_in(&events(2.0, kind, |n| format!("hunter2: port {}", 4000 + n)));
    assert_eq!(numbered("Normal"), [Value::Null; 0]);
    let [flood] = &numbered("Warning")[..] else { panic!("not one finding") };
    assert_eq!(
        (&flood["object"]["name"], &flood["causes"][0]["code"]),
        (&json!("db"), &json!("event-flood"))
    );
    assert!(!flood.to_string().contains("hunter2"));
}

#[test]
fn events_from_many_nodes_or_about_many_pods_are_no_repeats() {
    let in_sync = events_from(20, 2.0, "Normal", |_| "it is in sync".into());
    let violations = events(2.0, "Warning", |n| format!("Pod build-{} has no limits", 1000 + n));
    assert_eq!([in_sync, violations].map(|it| findings_in(&it).len()), [0, 0]);
}

/// An audit log at the level Metadata, in which each upgrade may patch a Deployment.
fn logged_upgrades(has_effect: bool) -> Vec<Value> {
    let upgrade = |(n, at): (usize, f64)| {
        let [mut secret, mut patch] =
            ["create", "patch"].map(|verb| request(at, "operator", verb, n, 1));
        let name = format!("sh.helm.release.v1.shop.v{n}");
        secret["objectRef"] = json!({"resource": "secrets", "namespace": "releases", "name": name});
        (secret["responseObject"], patch["responseObject"]) = (Value::Null, Value::Null);
        [secret].into_iter().chain(has_effect.then_some(patch))
    };
    findings_in(&log_of(beats(20, 600.0).flat_map(upgrade)))
}

#[test]
fn an_upgrade_that_changes_an_object_in_any_namespace_is_a_release() {
    assert_eq!([true, false].map(|has_effect| logged_upgrades(has_effect).len()), [0, 1]);
}

/// Flux upgrades a release every five minutes.
fn helm_release(values: impl Fn(usize) -> usize) -> Vec<Value> {
    let mut release = Object::named("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop");
    for (n, at) in beats(20, 300.0) {
        let history = json!([{"name": "shop", "version": n}]);
        let status =
            json!({"history": history, "lastAttemptedConfigDigest": random_text(values(n))});
        release.update(at, "helm-controller", json!({"status": status}));
    }
    findings_in(&recording(&[&release]))
}

#[test]
fn a_helm_release_shows_its_upgrades_without_any_secret() {
    assert_eq!(helm_release(|n| n), [Value::Null; 0]);
    let [finding] = &helm_release(|_| 0)[..] else { panic!("not one finding") };
    let cause = &finding["causes"][0];
    assert_eq!((&cause["code"], &cause["certain"]), (&json!("repeated-upgrade"), &json!(true)));
    assert_eq!(finding["managers"], json!(["helm-controller"]));
}
