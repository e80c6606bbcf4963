//! `spawn`, beside the real Deployment, ReplicaSet and Job controllers. A script plays the kubelet.

use std::time::Duration;

use serde_json::json;

use crate::{
    NEWEST,
    findings::{open_findings, wait_for_event},
    hurried,
    support::{
        api::path_of,
        control_plane::ControlPlane,
        loops::{self, Actor, NAMESPACE},
        loopwatch::Loopwatch,
        wait_until,
    },
};

const PACE: Duration = Duration::from_millis(500);

fn stage() -> ControlPlane {
    let mut plane = ControlPlane::start(NEWEST);
    plane.api.create_namespace(NAMESPACE);
    plane.start_only("deployment,replicaset,job");
    plane
}

#[test]
fn evicted_and_orphaned_pods_are_one_finding_each_which_survives_a_restart() {
    let plane = stage();
    let (config, state) = (hurried(&plane), plane.file("state").display().to_string());
    let flags = ["--config", &config, "--state-file", &state, "--emit-events"];
    let mut loopwatch = Loopwatch::start(&plane, &flags);
    let api = plane.api.clone();
    api.create("helm", &loops::deployment("stripped", 1)).unwrap();
    let pods = format!("/api/v1/namespaces/{NAMESPACE}/pods");
    let stripper = Actor::every(PACE, move || {
        for pod in api.get(&format!("{pods}?labelSelector=app%3Dstripped")).unwrap()["items"]
            .as_array()
            .unwrap()
        {
            let path = format!("{pods}/{}", pod["metadata"]["name"].as_str().unwrap());
            api.patch("policy", &path, &json!({"metadata": {"labels": {"app": null}}})).unwrap();
        }
    });
    let actors = (stripper, loops::evictions(&plane.api, PACE));

    let expected = [
        "spawn stripped  orphaned-members",
        "spawn uploads kube-controller-manager,kubelet evicted-pods",
    ];
    wait_until("the findings", || open_findings(&loopwatch).len() >= expected.len());
    assert_eq!(open_findings(&loopwatch), expected);
    assert_eq!(loopwatch.log_lines("spawn on Deployment shop/stripped").len(), 1);
    assert!(
        loopwatch.story("spawn on Deployment shop/stripped").contains("stripping the label app")
    );
    wait_for_event(&plane, "uploads", "kubelet fails them (Evicted)");

    assert!(loopwatch.process.terminate().success());
    let loopwatch = Loopwatch::start(&plane, &flags);
    assert_eq!(
        (open_findings(&loopwatch), loopwatch.log_lines("still open: ").len()),
        (expected.map(Into::into).into(), 2)
    );
    drop(actors);
    wait_until("the findings to close", || open_findings(&loopwatch).is_empty());
}

#[test]
fn a_large_job_a_large_scale_up_and_many_rollouts_are_healthy() {
    let plane = stage();
    let loopwatch = Loopwatch::start(&plane, &["--config", &hurried(&plane)]);
    let api = &plane.api;
    let mut template = loops::deployment("batch", 1)["spec"]["template"].take();
    template["spec"]["restartPolicy"] = "Never".into();
    let job = json!({
        "apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "batch", "namespace": NAMESPACE},
        "spec": {"completions": 300, "parallelism": 15, "template": template},
    });
    let [job, wide, rolled] = [job, loops::deployment("wide", 1), loops::deployment("rolled", 3)]
        .map(|object| path_of(&api.create("helm", &object).unwrap()));
    let ready = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
    let _nodes = [
        loops::kubelet(api, "batch", json!({"phase": "Succeeded"}), PACE),
        loops::kubelet(api, "rolled", ready, PACE),
    ];

    let has =
        |path: &str, key: &str, wanted: usize| api.get(path).unwrap()["status"][key] == wanted;
    for step in 1..=15 {
        // These pods never find a node.
        api.patch("helm", &wide, &json!({"spec": {"replicas": 20 * step}})).unwrap();
        let container =
            json!({"name": "app", "image": format!("registry.example/app:{}", step + 1)});
        api.patch(
            "helm",
            &rolled,
            &json!({"spec": {"template": {"spec": {"containers": [container]}}}}),
        )
        .unwrap();
        wait_until("the rollout", || {
            has(&rolled, "observedGeneration", step + 1)
                && has(&rolled, "updatedReplicas", 3)
                && has(&rolled, "replicas", 3)
        });
    }
    wait_until("the Job and the scale-up", || {
        has(&job, "succeeded", 300) && has(&wide, "replicas", 300)
    });
    wait_until("their writes", || {
        loopwatch.sum("loopwatch_writes_total", &[("resource", "pods")]) > 1_200
    });
    assert_eq!(loopwatch.log_lines("WARN"), [""; 0]);
}
