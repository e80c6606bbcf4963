//! `loopwatch hpa -f`: the reasons that saved objects show.

use serde_json::{Value, json};

use crate::{
    loopwatch,
    scene::{conditions, cpu, hpa, timestamp},
};

fn queue(name: &str, key: &str, average: &str) -> Value {
    json!({"type": "External", "external": {"metric": {"name": name}, key: {"averageValue": average}}})
}

fn deployment(replicas: u32, running: u32, updated: u32) -> Value {
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "web", "namespace": "shop"},
        "spec": {"replicas": replicas, "selector": {"matchLabels": {"app": "web"}}},
        "status": {"replicas": running, "updatedReplicas": updated},
    })
}

fn rescale(at: f64, size: u32, why: &str, count: u32) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": format!("web.{at}"), "namespace": "shop"},
        "involvedObject": {"kind": "HorizontalPodAutoscaler", "name": "web"},
        "reason": "SuccessfulRescale",
        "message": format!("New size: {size}; reason: {why}"),
        "count": count,
        "lastTimestamp": timestamp(at),
    })
}

fn run(objects: &[Value], args: &[&str]) -> crate::Run {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    loopwatch(&[&["hpa", "-f", "-"], args].concat(), list.to_string().as_bytes())
}

fn explain(objects: &[Value]) -> Value {
    let run = run(objects, &["-o", "json"]);
    serde_json::from_str::<Value>(&run.stdout).expect(&run.stderr)["hpas"][0].take()
}

fn reasons(objects: &[Value]) -> String {
    let code = |reason: &Value| {
        format!(
            "{}{}",
            reason["code"].as_str().unwrap(),
            if reason["certain"] == true { "" } else { "?" }
        )
    };
    explain(objects)["reasons"].as_array().unwrap().iter().map(code).collect::<Vec<_>>().join(" ")
}

#[test]
fn an_hpa_that_follows_its_metric_has_no_reason() {
    for (percent, current, desired) in [(40, 5, 5), (37, 5, 5), (80, 5, 10), (16, 5, 2)] {
        let run =
            run(&[hpa(percent, current, desired), deployment(desired, current, current)], &[]);
        assert_eq!(run.code, 0, "{}", run.stdout);
    }
}

#[test]
fn states_of_rest_are_notes_and_no_reasons() {
    let (idle, mut fixed, mut asleep) = (hpa(1, 1, 1), hpa(1, 3, 3), hpa(0, 0, 0));
    (fixed["spec"]["minReplicas"], fixed["spec"]["maxReplicas"]) = (3.into(), 3.into());
    asleep["status"]["conditions"] =
        conditions("SucceededGetScale", "ScalingDisabled", "DesiredWithinRange");
    asleep["status"]["currentMetrics"] = Value::Null;
    let [mut under_keda, mut at_work] = [(); 2].map(|()| asleep.clone());
    under_keda["metadata"]["ownerReferences"] = json!([{"kind": "ScaledObject", "name": "web"}]);
    at_work["status"]["conditions"][1] =
        json!({"type": "ScaledToZero", "status": "True", "reason": "ScaledToZero"});
    for (hpa, note) in [
        (idle, "idle at its minimum"),
        (fixed, "min equals max"),
        (asleep, "disabled while its target is scaled to zero"),
        (under_keda, "scaled to zero"),
        (at_work, "scaled to zero"),
    ] {
        let explanation = explain(&[hpa]);
        assert_eq!((&explanation["note"], &explanation["reasons"]), (&json!(note), &json!([])));
    }
}

#[test]
fn readings_are_paired_by_identity_and_not_by_position() {
    let mut hpa = hpa(33, 3, 3);
    hpa["spec"]["metrics"] = json!([
        queue("a", "target", "600m"),
        queue("b", "target", "10k"),
        queue("c", "target", "1"),
        cpu("target", 40)
    ]);
    hpa["status"]["currentMetrics"] = json!([cpu("current", 33), {"type": ""}, queue("b", "current", "8823020m"), queue("a", "current", "39m")]);
    assert_eq!(
        explain(&[hpa])["targets"],
        json!(["39m/600m (avg)", "8823020m/10k (avg)", "<unknown>/1 (avg)", "cpu: 33%/40%"])
    );
}

#[test]
fn a_window_or_a_policy_that_holds_it_back_is_stabilizing() {
    for (able, limited) in
        [("ScaleDownStabilized", "DesiredWithinRange"), ("ReadyForNewScale", "ScaleDownLimit")]
    {
        let mut hpa = hpa(10, 8, 8);
        hpa["status"]["conditions"] = conditions(able, "ValidMetricFound", limited);
        assert_eq!(reasons(&[hpa]), "stabilizing");
    }
}

#[test]
fn doubling_without_behavior_is_a_remembered_spike() {
    let objects = [
        hpa(10, 8, 16),
        deployment(16, 8, 8),
        rescale(85.0, 8, "", 1),
        rescale(100.0, 16, "All metrics below target", 1),
    ];
    assert_eq!(reasons(&objects[..]), "remembered-spike?");
    assert_eq!(
        explain(&objects)["reasons"][0]["setting"],
        json!({"spec": {"behavior": {"scaleUp": {"stabilizationWindowSeconds": 0}}}})
    );
}

#[test]
fn growth_that_matches_a_rollouts_surge_is_named() {
    let mut hpa = hpa(0, 4, 8);
    hpa["spec"]["metrics"] = json!([queue("a", "target", "10")]);
    hpa["spec"]["behavior"] = json!({});
    hpa["status"]["currentMetrics"] = json!([queue("a", "current", "10")]);
    assert_eq!(reasons(&[hpa, deployment(4, 8, 4)]), "rollout-surge");
}

#[test]
fn doubling_during_a_rollout_fits_two_causes_and_says_so() {
    let objects = [
        hpa(40, 8, 16),
        deployment(16, 32, 16),
        rescale(85.0, 8, "", 1),
        rescale(100.0, 16, "", 1),
    ];
    assert_eq!(reasons(&objects), "remembered-spike? rollout-surge?");
    assert!(run(&objects, &[]).stdout.contains("The evidence fits more than one"));
}

#[test]
fn a_manager_that_took_the_replicas_back_is_named() {
    let owned = |at: f64| {
        let mut deployment = deployment(2, 2, 2);
        deployment["metadata"]["labels"] = json!({"argocd.argoproj.io/instance": "web"});
        deployment["metadata"]["managedFields"] = json!([{"manager": "argocd-controller", "operation": "Apply", "time": timestamp(at), "fieldsV1": {"f:spec": {"f:replicas": {}}}}]);
        deployment
    };
    let reason = &explain(&[hpa(40, 5, 5), owned(110.0)])["reasons"][0];
    assert_eq!(
        (&reason["code"], &reason["certain"]),
        (&json!("replicas-in-manifest"), &json!(true))
    );
    assert!(reason["fix"].as_str().unwrap().contains("RespectIgnoreDifferences=true"));
    assert_eq!(reasons(&[hpa(40, 5, 5), owned(50.0)]), "");
    assert_eq!(
        reasons(&[hpa(40, 5, 5), rescale(100.0, 5, "cpu resource above target", 7)]),
        "replicas-in-manifest?"
    );
}

#[test]
fn the_hpa_alone_lists_the_causes_that_its_pods_would_settle() {
    assert_eq!(reasons(&[hpa(0, 4, 4)]), "selector-overlap? missing-samples?");
}

#[test]
fn the_table_has_kubectls_columns_and_keeps_hostile_text_as_text() {
    let mut other = hpa(40, 2, 2);
    other["metadata"]["name"] = "api".into();
    other["spec"]["scaleTargetRef"]["name"] = "a\u{1b}[2J".into();
    assert_eq!(
        run(&[hpa(33, 3, 3), other], &["-n", "shop"]).stdout,
        "NAME   REFERENCE               TARGETS        MINPODS   MAXPODS   REPLICAS   AGE   REASON\n\
         api    Deployment/a\\u{1b}[2J   cpu: 40%/40%   1         200       2          -\n\
         web    Deployment/web          cpu: 33%/40%   1         200       3          -     rounding (shrinks at 26%)\n"
    );
}

#[test]
fn a_credential_in_the_controllers_complaint_is_hidden() {
    let (mut hpa, mut event) = (hpa(0, 2, 2), rescale(1.0, 0, "", 1));
    let complaint =
        "unable to get metrics for resource cpu: dial guest:hunter2@mq:5672: connection refused";
    hpa["status"]["currentMetrics"] = Value::Null;
    hpa["status"]["conditions"] =
        conditions("SucceededGetScale", "FailedGetResourceMetric", "DesiredWithinRange");
    (hpa["status"]["conditions"][1]["message"], event["message"]) =
        (complaint.into(), complaint.into());
    let output = run(&[hpa, event], &[]).stdout;
    let shown = "for resource cpu: (hidden text that says: connection refused)";
    assert!(output.contains(shown) && !output.contains("hunter2"), "{output}");
}

#[test]
fn absurd_numbers_cause_no_crash() {
    for amount in ["0", "-1", "9E", "1n", "1e30"] {
        let mut hpa = hpa(0, u32::MAX, 1);
        hpa["spec"]["maxReplicas"] = i64::MAX.into();
        hpa["spec"]["metrics"] = json!([queue("a", "target", "1m"), queue("b", "target", amount)]);
        hpa["status"]["currentMetrics"] =
            json!([queue("a", "current", amount), queue("b", "current", "9E")]);
        assert!(explain(&[hpa])["targets"][0].as_str().unwrap().ends_with("/1m (avg)"));
    }
}

#[test]
fn a_file_that_cannot_be_used_gets_a_message_that_quotes_none_of_it() {
    let cases = [
        ("", "holds no Kubernetes object"),
        ("NAME REFERENCE\nweb Deployment/web\n", "holds no Kubernetes object"),
        ("kind: Secret\ndata: {a: hunter2\n", "neither YAML nor JSON"),
        ("kind: Pod\nkind: hunter2\n", "-:2: a key appears twice"),
        ("spec:\n\ta: hunter2\n", "not tabs"),
        ("```yaml\nkind: hunter2\n```\n", "-:1: remove the Markdown fences"),
        ("kind:\u{a0}hunter2\nspec: {}\n", "-:1: YAML takes plain spaces"),
        ("{\n  // hunter2\n  \"kind\": \"Pod\"\n}", "-:2: JSON has no comments"),
        ("kind: Pod\n", "hold no HPA"),
        ("kind: HorizontalPodAutoscaler\nmetadata: {name: a}\n", "cut off"),
    ];
    for (text, problem) in cases {
        let run = loopwatch(&["hpa", "-f", "-"], text.as_bytes());
        assert!(
            run.code == 2 && run.stderr.contains(problem) && !run.stderr.contains("hunter2"),
            "{text:?}: {}",
            run.stderr
        );
    }
    assert!(run(&[hpa(40, 2, 2)], &["wbe"]).stderr.contains(r#"Did you mean "web"?"#));
}

#[test]
fn an_ordinary_descent_gets_no_guess_about_pods() {
    let mut after_a_peak = hpa(10, 8, 8);
    after_a_peak["status"]["conditions"] =
        conditions("ScaleDownStabilized", "ValidMetricFound", "TooManyReplicas");
    assert_eq!((&*reasons(&[after_a_peak]), &*reasons(&[hpa(10, 8, 6)])), ("stabilizing", ""));
}

#[test]
fn a_target_that_cannot_be_scaled_is_not_blamed_on_a_metric() {
    for (able, active) in
        [("FailedUpdateScale", "ValidMetricFound"), ("SucceededGetScale", "InvalidSelector")]
    {
        let mut hpa = hpa(90, 2, 2);
        hpa["status"]["conditions"] = conditions(able, active, "DesiredWithinRange");
        assert_eq!(
            reasons(&[hpa]),
            if able == "FailedUpdateScale" { "scale-refused?" } else { "missing-target?" }
        );
    }
}

#[test]
fn a_conflict_is_no_reason_and_a_refusal_is_no_missing_target() {
    for (message, expected) in [
        (
            "Operation cannot be fulfilled on deployments.apps \"web\": the object has been modified",
            "",
        ),
        ("admission webhook \"freeze\" denied the request", "scale-refused"),
        ("deployments.apps \"web\" not found", "missing-target"),
    ] {
        let mut hpa = hpa(90, 2, 2);
        hpa["status"]["conditions"] =
            conditions("FailedUpdateScale", "ValidMetricFound", "DesiredWithinRange");
        hpa["status"]["conditions"][0]["message"] = message.into();
        assert_eq!(reasons(&[hpa, deployment(2, 2, 2)]), expected);
    }
}
