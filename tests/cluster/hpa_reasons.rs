//! The real controller is led into each kind of trouble, and loopwatch names it.

use std::fs;

use serde_json::{Value, json};

use crate::{
    NEWEST,
    access::permit_guest,
    hpa_stage::*,
    support::{
        api::path_of,
        control_plane::ControlPlane,
        loops::{self, NAMESPACE},
        loopwatch::Loopwatch,
        metrics_api::serve_metrics,
        wait_until,
    },
};

/// Each HPA with its size and its reasons. A question mark follows one that is not certain.
fn verdicts(hpas: &[Value]) -> Vec<String> {
    let code = |reason: &Value| {
        format!(
            " {}{}",
            reason["code"].as_str().unwrap(),
            if reason["certain"] == true { "" } else { "?" }
        )
    };
    let verdict = |hpa: &Value| {
        let codes: String = hpa["reasons"].as_array().unwrap().iter().map(code).collect();
        format!("{} {}{codes}", hpa["name"].as_str().unwrap(), hpa["replicas"])
    };
    hpas.iter().map(verdict).collect()
}

/// Creates the workloads, waits for their pods, and returns the HPAs to create.
fn stage(plane: &ControlPlane) -> Vec<Value> {
    let api = &plane.api;
    let mut neighbour = workload("neighbour", 6, 32, 1);
    neighbour["spec"]["selector"]["matchLabels"]["app"] = "overlap".into();
    neighbour["spec"]["template"]["metadata"]["labels"]["app"] = "overlap".into();
    let mut sidecar = workload("sidecar", 2, 40, 1);
    sidecar["spec"]["template"]["spec"]["containers"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "proxy", "image": "proxy:1"}));
    let workloads = [
        workload("healthy", 3, 40, 1),
        workload("overlap", 2, 32, 1),
        neighbour,
        workload("finished", 4, 0, 1),
        workload("rounded", 3, 33, 1),
        workload("hungry", 3, 2, 40),
        workload("unread", 3, 2, 1),
        sidecar,
        workload("shared", 2, 40, 1),
        workload("swamped", 4, 90, 1),
        workload("waiting", 4, 5, 1),
    ];
    for workload in &workloads {
        api.create("helm", workload).unwrap();
    }
    for name in ["report-1", "report-2"] {
        let mut pod = pod_template("finished", 0, 0);
        pod["metadata"]["ownerReferences"] = json!([{"apiVersion": "batch/v1", "kind": "Job", "name": "report", "uid": "1", "controller": true}]);
        add_pod(api, name, pod, "Succeeded");
    }
    let is_ready = |workload: &Value| {
        api.get(&path_of(workload)).unwrap()["status"]["readyReplicas"]
            == workload["spec"]["replicas"]
    };
    wait_until("the pods", || workloads.iter().all(is_ready));

    let hpa = |name: &str, target: &str, max: u32, other_metric: Option<Value>| {
        let metrics: Vec<_> = [utilization("cpu", 40)].into_iter().chain(other_metric).collect();
        let mut hpa = loops::hpa(plane, name, target, &metrics);
        hpa["spec"]["maxReplicas"] = max.into();
        hpa
    };
    let mut waiting = hpa("waiting", "waiting", 10, None);
    waiting["spec"]["behavior"] = json!({"scaleDown": {"stabilizationWindowSeconds": 600}});
    vec![
        hpa("healthy", "healthy", 10, None),
        hpa("overlap", "overlap", 16, None),
        hpa("finished", "finished", 4, None),
        hpa("rounded", "rounded", 10, None),
        hpa("hungry", "hungry", 10, Some(utilization("memory", 40))),
        hpa(
            "unread",
            "unread",
            10,
            Some(external("broken", json!({"type": "Value", "value": "1"}))),
        ),
        hpa("sidecar", "sidecar", 10, None),
        hpa("shared-a", "shared", 10, None),
        hpa("shared-b", "shared", 10, None),
        hpa("lost", "nowhere", 10, None),
        hpa("swamped", "swamped", 4, None),
        waiting,
    ]
}

#[test]
fn each_staged_reason_is_named_by_the_command_and_by_the_watchdog() {
    let mut plane = ControlPlane::start(NEWEST);
    let (api, admin) = (plane.api.clone(), plane.file("admin.kubeconfig"));
    api.create_namespace(NAMESPACE);
    serve_metrics(&api);
    plane.start_controllers();
    let _kubelet = kubelet(&api);
    let hpas = stage(&plane);
    let config = plane.file("config.yaml");
    fs::write(&config, "timing: {stuckAfter: 8s, blindAfter: 8s, closeAfter: 3s}").unwrap();
    let watchdog = Loopwatch::start(&plane, &["--config", config.to_str().unwrap()]);
    hpas.iter().for_each(|hpa| drop(api.create("helm", hpa).unwrap()));

    let findings = || {
        let series = watchdog.series("loopwatch_finding", &[]);
        Vec::from_iter(series.iter().map(|series| {
            ["name", "pattern", "cause"].map(|label| &*series.labels[label]).join(" ")
        }))
    };
    let is_settled = |hpa: &Value| {
        hpa["name"] != "overlap"
            || hpa["replicas"] == 16
                && hpa["arithmetic"][0].as_str().unwrap().starts_with("cpu: 22 pods")
    };
    wait_until("the findings", || findings().len() >= 7);
    wait_until("the overlap to peak", || explained(&admin, &["-A"]).iter().all(is_settled));
    assert_eq!(
        findings(),
        [
            "finished stuck missing-samples",
            "lost blind missing-target",
            "overlap runaway selector-overlap",
            "shared-a blind several-autoscalers",
            "shared-b blind several-autoscalers",
            "sidecar blind missing-request",
            "unread blind metric-unavailable",
        ]
    );
    assert!(watchdog.story("WARN runaway on").contains("(Deployment neighbour)"));
    assert!(
        watchdog.story("WARN stuck on").contains("report-1 (Job report) and report-2 (Job report)")
    );

    let live = explained(&admin, &["-n", NAMESPACE]);
    let expected = [
        "finished 4 missing-samples",
        "healthy 3",
        "hungry 3 other-metric",
        "lost 0 missing-target",
        "overlap 16 selector-overlap",
        "rounded 3 rounding",
        "shared-a 2 several-autoscalers",
        "shared-b 2 several-autoscalers",
        "sidecar 2 missing-request",
        "swamped 4 at-maximum",
        "unread 3 metric-unavailable",
        "waiting 4 stabilizing",
    ];
    assert_eq!(verdicts(&live), expected);
    crate::hpa_targets::assert_agrees_with_kubectl(&plane, &live);
    let (code, rounded) = loopwatch_hpa(&admin, &["rounded", "-n", NAMESPACE]);
    assert!(
        code == 1
            && rounded.contains(
                "3 pods at 33% of a 40% target: 3 × 33/40 rounds up to 3; it shrinks at 26%"
            ),
        "{rounded}"
    );
    assert!(
        loopwatch_hpa(&admin, &["overlap", "-n", NAMESPACE])
            .1
            .contains("SuccessfulRescale: New size: 16")
    );
    assert_eq!(loopwatch_hpa(&admin, &["healthy", "-n", NAMESPACE]).0, 0);

    let saved = plane.file("saved.yaml");
    let objects = plane
        .kubectl()
        .args(["get", "hpa,deploy,pods,events", "-n", NAMESPACE, "-o", "yaml"])
        .output();
    fs::write(&saved, objects.unwrap().stdout).unwrap();
    assert_eq!(
        verdicts(&explained(&plane.file("none"), &["-f", saved.to_str().unwrap()])),
        expected
    );

    let guest = plane.kubeconfig("guest", json!({"token": "guest"}));
    assert!(
        loopwatch_hpa(&guest, &[])
            .1
            .contains("may not list horizontalpodautoscalers in namespace default")
    );
    permit_guest(
        &plane,
        "hpas",
        json!([{"apiGroups": ["autoscaling"], "resources": ["horizontalpodautoscalers"], "verbs": ["list"]}]),
    );
    wait_until("the permission", || loopwatch_hpa(&guest, &["-n", NAMESPACE]).0 == 1);
    assert_eq!(
        verdicts(&explained(&guest, &["finished", "-n", NAMESPACE])),
        ["finished 4 selector-overlap? missing-samples?"]
    );

    for name in ["report-1", "report-2"] {
        api.delete(&format!("/api/v1/namespaces/{NAMESPACE}/pods/{name}")).unwrap();
    }
    wait_until("the finding to close", || !watchdog.log_lines("closed stuck on").is_empty());
}
