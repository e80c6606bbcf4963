//! When a loop began, and what changed just before.

use serde_json::{Value, json};

use crate::{
    findings_in, loopwatch,
    scene::{Object, beats, owned_by, recording, replicas},
};

const HOUR: f64 = 3_600.0;

fn fight_from(start: f64, object: &mut Object, writers: [&str; 2]) {
    for (_, at) in beats(10, 30.0) {
        object.apply(start + at, writers[0], replicas(2));
        object.apply(start + at + 1.0, writers[1], replicas(5));
    }
}

/// A Deployment over which two writers fight from an hour after the recording has begun.
fn late_fight(writers: [&str; 2]) -> Object {
    let mut web = Object::deployment(replicas(5));
    fight_from(HOUR, &mut web, writers);
    web
}

fn image(tag: usize) -> Value {
    json!({"spec": {"template": {"spec": {"containers": [{"name": "app", "image": format!("app:{tag}")}]}}}})
}

fn rolled_out(name: &str, at: f64) -> Object {
    let mut workload = Object::new("apps/v1", "Deployment", name, "helm", image(1));
    workload.update(at, "helm", image(2));
    workload
}

fn changed_before(objects: &[&Object]) -> Vec<String> {
    let [finding] = &findings_in(&recording(objects))[..] else { panic!("not one finding") };
    let changes = finding["changed_before"].as_array().unwrap().iter();
    changes.map(|it| it["summary"].as_str().unwrap().into()).collect()
}

#[test]
fn a_loop_that_was_there_from_the_start_is_at_least_that_old_and_has_no_change_before() {
    let mut old = Object::deployment(replicas(5));
    old.redefine(json!({"metadata": {"creationTimestamp": "2026-01-01T00:00:00Z"}}));
    fight_from(0.0, &mut old, ["sizer", "other"]);
    let from_the_start = recording(&[&old, &rolled_out("sizer", 10.0)]);
    let later = recording(&[&late_fight(["sizer", "other"])]);
    for (recording, is_known, words) in [
        (from_the_start, false, "  at least since 2026-12-01T09:00:31Z, last write "),
        (later, true, "  since 2026-12-01T10:00:31Z, last write "),
    ] {
        let finding = &findings_in(&recording)[0];
        assert_eq!(
            [&finding["start_is_known"], &finding["changed_before"]],
            [&json!(is_known), &json!([])]
        );
        let text = loopwatch(&["replay", "-"], recording.as_bytes()).stdout;
        assert!(text.contains(words), "{text}");
    }
}

#[test]
fn only_a_rollout_of_the_writers_own_workload_shortly_before_counts() {
    let web = late_fight(["sizer", "other"]);
    let told = "Deployment shop/ops-sizer, which has the writer's name, rolled out.";
    for (name, at, expected) in [
        ("ops-sizer", HOUR - 90.0, &[told][..]),
        ("ops-sizer", HOUR - 1_800.0, &[]),
        ("ops-sizer", HOUR + 60.0, &[]),
        ("resizer", HOUR - 90.0, &[]),
    ] {
        assert_eq!(changed_before(&[&web, &rolled_out(name, at)]), expected, "{name} at {at}");
    }
    let both = recording(&[&web, &rolled_out("sizer", HOUR - 90.0)]);
    let text = loopwatch(&["replay", "-"], both.as_bytes()).stdout;
    let told = "rolled out 2m before the loop began. If that brought the loop, roll it back.";
    assert!(text.contains(told), "{text}");
}

#[test]
fn an_edit_of_the_object_its_owner_or_its_autoscaler_counts_and_the_loops_own_writes_do_not() {
    let writers = ["kustomize-controller", "other"];
    assert_eq!(changed_before(&[&late_fight(writers)]), [""; 0]);

    let mut edited = Object::deployment(replicas(5));
    edited.apply(HOUR - 60.0, writers[0], json!({"spec": {"minReadySeconds": 3}}));
    fight_from(HOUR, &mut edited, writers);
    assert_eq!(
        changed_before(&[&edited]),
        ["kustomize-controller changed spec.minReadySeconds of Deployment shop/web."]
    );

    let mut upgraded = Object::deployment(image(1));
    upgraded.update(HOUR, "kubectl-set", image(2));
    for (n, at) in beats(20, 30.0) {
        upgraded.update(HOUR + at, writers[n % 2], image(3 + n % 2));
    }
    assert_eq!(
        changed_before(&[&upgraded]),
        ["kubectl-set changed the pod template of Deployment shop/web."]
    );

    let mut hpa = Object::hpa("web", "web");
    hpa.update(HOUR, "kubectl-edit", json!({"spec": {"minReplicas": 5}}));
    assert_eq!(
        changed_before(&[&late_fight(writers), &hpa]),
        ["kubectl-edit changed spec.minReplicas of HorizontalPodAutoscaler shop/web."]
    );

    let mut child = Object::deployment(owned_by("example.com/v1", "Widget", "thing"));
    fight_from(HOUR, &mut child, ["operator", "other"]);
    let mut owner = Object::widget(json!({"spec": {"size": 1}}));
    owner.update(HOUR, "helm", json!({"spec": {"size": 2}}));
    assert_eq!(changed_before(&[&child, &owner]), ["helm changed spec.size of Widget shop/thing."]);
}

#[test]
fn a_new_revision_counts_unless_they_keep_coming() {
    let marks = json!({"kustomize.toolkit.fluxcd.io/name": "apps", "kustomize.toolkit.fluxcd.io/namespace": "shop"});
    let mut web = Object::deployment(json!({"metadata": {"labels": marks}}));
    fight_from(HOUR, &mut web, ["kustomize-controller", "other"]);
    let revisions_at = |times: &[f64]| {
        let mut source = Object::named("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps");
        for at in times {
            let status = json!({"status": {"lastAttemptedRevision": format!("main@{at}")}});
            source.update(HOUR + at, "gotk-kustomize-controller", status);
        }
        changed_before(&[&web, &source])
    };
    assert_eq!(
        revisions_at(&[-3_000.0, 31.0]),
        ["Kustomization shop/apps took up a new revision."]
    );
    assert_eq!(revisions_at(&[-3_000.0]), [""; 0]);
    assert_eq!(revisions_at(&[-20.0, 70.0, 100.0]), [""; 0]);
}
