//! Which of a field's verdicts stands, and how it reads later.

use serde_json::{Value, json};

use crate::testing::{report_on, scene::*};

fn reasons(object: &Object, about: Option<&str>) -> Vec<String> {
    let report = report_on(&recording(&[object]), about);
    let verdicts = report["why"][0]["verdicts"].as_array().unwrap().iter();
    verdicts
        .map(|verdict| format!("{}: {}", verdict["verdict"], verdict["reason"]).replace('"', ""))
        .collect()
}

fn named(object: &Object) -> Vec<String> {
    reasons(object, Some("widget/thing"))
}

fn fight(content: Value, turns: usize, period: f64) -> Object {
    let mut widget = Object::widget(content);
    beats(turns, period).for_each(|(n, at)| {
        widget.update(at, ["left", "right"][n % 2], json!({"spec": {"mode": n % 2}}))
    });
    widget
}

#[test]
fn writes_that_are_too_far_apart_to_compare_are_not_called_healthy() {
    let unknown = "was not compared with the time before, which is too long ago or no longer kept";
    assert_eq!(named(&fight(json!({}), 40, 7200.0)), [format!("unknown: spec.mode {unknown}")]);
    let mut daily = Object::widget(json!({}));
    for (_, at) in beats(5, 86_400.0) {
        daily.delete(at);
        daily.create(at + 43_200.0, "scanner");
    }
    assert_eq!(named(&daily), [format!("unknown: it {unknown}")]);
    let once = fight(json!({"spec": {"mode": 7}}), 1, 60.0);
    assert_eq!(named(&once), ["healthy: spec.mode changes without repeating itself, in 1 write"]);
}

#[test]
fn a_slow_field_is_not_lost_among_many_busy_ones() {
    let mut widget = Object::widget(json!({}));
    for (n, at) in beats(60, 600.0) {
        widget.update(
            at,
            "operator",
            json!({"status": Value::from_iter((0..20).map(|key| (format!("c{key}"), n)))}),
        );
        if n % 12 == 0 {
            widget.update(at + 1.0, "left", json!({"spec": {"mode": n / 12 % 2}}));
        }
    }
    assert!(reasons(&widget, None)[0].starts_with("unknown: spec.mode was not compared"));
}

#[test]
fn an_object_that_is_replaced_once_is_healthy() {
    let mut widget = Object::widget(json!({}));
    widget.update(5.0, "editor", json!({"spec": {"a": 1}}));
    widget.update(6.0, "editor", json!({"spec": {"a": 2}}));
    widget.delete(20.0);
    widget.create(21.0, "operator");
    assert!(
        named(&widget).contains(&"healthy: it changes without repeating itself, in 1 write".into())
    );
}

#[test]
fn an_annotation_silences_a_candidate_at_once() {
    let mut widget = fight(json!({}), 7, 60.0);
    widget.update(430.0, "kubectl-annotate", annotation("loopwatch/ignore", "true"));
    assert_eq!(
        named(&widget)[0],
        "ignored: the annotation loopwatch/ignore silences fight in spec.mode"
    );
    assert_eq!(report_on(&recording(&[&widget]), None)["suspicious"], json!([]));
}

#[test]
fn a_reset_stays_a_candidate_through_the_autoscalers_healthy_turns() {
    let mut widget = Object::widget(replicas(5));
    for (_, at) in beats(3, 600.0) {
        widget.apply(at, "argocd-controller", replicas(2));
        (1..=6).for_each(|step| widget.scale(at + 15.0 * step as f64, HPA_CONTROLLER, 2 + step));
    }
    assert_eq!(named(&widget), ["candidate: 2 of 5 returns, toward fight in spec.replicas"]);
}

#[test]
fn a_stamp_that_has_cooled_is_a_last_check_again() {
    let mut widget = Object::widget(json!({}));
    let slow = beats(5, 180.0).map(|(n, at)| (n, 140.0 + at));
    beats(140, 1.0).chain(slow).for_each(|(_, at)| {
        widget.update(at, "operator", json!({"status": {"stamp": timestamp(at)}}))
    });
    assert_eq!(
        named(&widget),
        ["healthy: status.stamp holds the time of the last check, every 3m"]
    );
}

#[test]
fn a_field_that_has_gone_quiet_says_since_when() {
    let mut widget = Object::widget(json!({}));
    beats(8, 2.0).for_each(|(n, at)| widget.update(at, "operator", json!({"status": {"done": n}})));
    widget.update(3.0 * 86_400.0, "editor", annotation("later", "yes"));
    assert_eq!(
        named(&widget)[0],
        "healthy: status.done is a count or a measure, in 8 writes up to 3d ago"
    );
}

#[test]
fn with_more_fields_than_room_the_counts_stay_true_and_a_candidate_gets_in() {
    let mut widget = Object::widget(json!({}));
    for (n, at) in beats(20, 10.0) {
        let counters = Value::from_iter((0..20).map(|key| (format!("c{}-{key}", n % 2), n)));
        widget.update(at, "operator", json!({"status": counters}));
    }
    beats(5, 10.0).for_each(|(n, at)| {
        widget.update(200.0 + at, ["left", "right"][n % 2], json!({"spec": {"mode": n % 2}}))
    });
    let report = report_on(&recording(&[&widget]), None);
    let verdicts = report["why"][0]["verdicts"].as_array().unwrap();
    assert_eq!(
        (verdicts.len(), &verdicts[0]["reason"]),
        (12, &json!("3 of 5 returns, toward fight in spec.mode"))
    );
    assert!(
        verdicts[1..]
            .iter()
            .all(|verdict| verdict["reason"].as_str().unwrap().ends_with("every 20s")),
        "{verdicts:#?}"
    );
    assert_eq!(named(&widget).len(), 41);
}

#[test]
fn a_silenced_candidate_is_ignored_for_as_long_as_the_annotation_is_there() {
    let mut widget = fight(annotation("loopwatch/ignore", "true"), 5, 60.0);
    assert_eq!(
        reasons(&widget, None),
        ["ignored: the annotation loopwatch/ignore silences fight in spec.mode"]
    );
    widget.update(310.0, "kubectl-annotate", annotation("loopwatch/ignore", "false"));
    assert_eq!(
        reasons(&widget, None)[0],
        "candidate: is judged again at its next repeat, toward fight in spec.mode"
    );
}
