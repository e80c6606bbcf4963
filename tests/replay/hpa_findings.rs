//! `runaway`, `stuck` and `blind` open on lasting trouble.

use serde_json::{Value, json};

use crate::scene::*;

#[test]
fn growth_under_target_is_one_runaway_though_it_then_stays_large() {
    let steps = [(2, 2), (2, 4), (4, 8), (8, 16), (16, 32), (32, 32)];
    let finding = expect(&[&lifetime(steps.map(|(from, to)| hpa(20, from, to)))], "runaway", &[]);
    assert_eq!(finding["summary"], "it keeps growing (2, 4, 8, 16 pods) with cpu at 20%/40%.");
    assert_eq!(finding["closed_at"], Value::Null);
}

#[test]
fn an_oversized_hpa_is_stuck_five_minutes_after_stabilisation_and_closes_when_it_shrinks() {
    let waiting = with_conditions(
        hpa(0, 4, 4),
        "ScaleDownStabilized",
        "ValidMetricFound",
        "DesiredWithinRange",
    );
    let versions = [vec![waiting; 40], vec![hpa(0, 4, 4); 40], vec![hpa(0, 4, 1), hpa(0, 1, 1)]];
    let finding = expect(&[&lifetime(versions.concat())], "stuck", &[]);
    assert_eq!(seconds(&finding["opened_at"]), 41.0 * 15.0 + 300.0);
    assert_eq!(seconds(&finding["closed_at"]), 81.0 * 15.0 + 120.0);
}

#[test]
fn a_failure_is_blindness_only_after_minutes() {
    let finding = expect(&[&lifetime(vec![failing(); 20])], "blind", &[]);
    assert_eq!(
        (seconds(&finding["opened_at"]), &finding["causes"][0]["code"]),
        (195.0, &json!("metric-unavailable"))
    );
}

#[test]
fn an_hpa_that_stays_blind_after_a_fix_gets_its_new_cause() {
    let mut no_target = hpa(40, 3, 3);
    let message = r#"deployments/scale.apps "web" not found"#;
    no_target["status"]["conditions"] = json!([
        {"type": "AbleToScale", "status": "False", "reason": "FailedGetScale", "message": message}
    ]);
    for (versions, cause) in [
        (vec![no_target.clone(); 20], "missing-target"),
        ([vec![no_target; 20], vec![failing(); 4]].concat(), "metric-unavailable"),
    ] {
        let finding = expect(&[&lifetime(versions)], "blind", &[]);
        assert_eq!(
            (&finding["causes"][0]["code"], &finding["closed_at"]),
            (&json!(cause), &Value::Null)
        );
        let summary =
            "it has been unable to compute how many pods to run since 2026-12-01T09:00:15Z.";
        assert_eq!(finding["summary"], summary);
    }
}

#[test]
fn the_annotation_silences_an_hpa() {
    let mut object = lifetime([failing()]);
    object.update(4_000.0, "kubectl-annotate", annotation("loopwatch/ignore", "blind"));
    object.update(5_000.0, HPA_CONTROLLER, json!({"status": {}}));
    assert_eq!(seconds(&expect(&[&object], "blind", &[])["closed_at"]), 4_000.0);
}

#[test]
fn flapping_gets_the_readings_and_a_behavior_to_paste() {
    let cause = &crate::findings_in(&crate::recordings::text("hpa-flapping"))[0]["causes"][0];
    assert!(cause["evidence"].as_str().unwrap().contains("It last grew with cpu at "), "{cause:#}");
    assert_eq!(
        cause["setting"]["spec"]["behavior"]["scaleDown"]["stabilizationWindowSeconds"],
        840
    );
}
