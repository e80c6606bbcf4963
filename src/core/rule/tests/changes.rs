//! For each rule about single changes, traffic that it clears, and a twin that loops.

use serde_json::{Value, json};

use crate::testing::scene::*;

#[test]
fn a_leader_record_under_any_key() {
    twins("leader-lock", "churn", |looping| {
        let stamp = if looping { "seenTime" } else { "renewTime" };
        steadily(Object::named("v1", "ConfigMap", "lock"), "operator", 2.0, |_, at| {
            annotation(
                "example.com/lock",
                json!({"holderIdentity": "a", stamp: timestamp(at)}).to_string(),
            )
        })
    });
}

#[test]
fn a_kind_that_is_all_heartbeat() {
    for patch in [|at| json!({"spec": {"renewTime": timestamp(at)}}), |_| json!({})] {
        let pattern = if patch(0.0) == json!({}) { "noop" } else { "churn" };
        twins("heartbeat", pattern, |looping| {
            let group = if looping { "example.com/v1" } else { "coordination.k8s.io/v1" };
            steadily(Object::named(group, "Lease", "lock"), "operator", 2.0, |_, at| patch(at))
        });
    }
}

#[test]
fn the_last_applied_manifest_of_each_release() {
    twins("last-applied", "churn", |looping| {
        steadily(Object::widget(json!({})), "argocd-controller", 600.0, |n, _| {
            let mut patch =
                annotation("kubectl.kubernetes.io/last-applied-configuration", random_text(n));
            patch["spec"] = json!({"version": if looping { 1 } else { n }});
            patch
        })
    });
}

#[test]
fn what_kubernetes_reports_about_the_world() {
    type Patch = fn(usize) -> Value;
    let reports: [(_, _, _, Patch); 3] = [
        (
            "Pod",
            "kubelet",
            2.0,
            |n| json!({"status": {"conditions": [{"type": "Ready", "status": (["True", "False"][n % 2])}]}}),
        ),
        (
            "Endpoints",
            HPA_CONTROLLER,
            30.0,
            |n| json!({"subsets": [{(["addresses", "notReadyAddresses"][n % 2]): [{"ip": "192.0.2.1"}]}]}),
        ),
        (
            "Node",
            HPA_CONTROLLER,
            45.0,
            |n| json!({"spec": {"taints": (n % 2 == 1).then(|| json!([{"key": "node.kubernetes.io/not-ready"}]))}}),
        ),
    ];
    for (kind, reporter, period, patch) in reports {
        twins("kubernetes", "fight", |looping| {
            let manager = if looping { "agent" } else { reporter };
            steadily(Object::named("v1", kind, "flaky"), manager, period, |n, _| patch(n))
        });
    }
}

#[test]
fn the_addresses_of_the_api_servers_mirror_no_pods() {
    twins("kubernetes", "fight", |looping| {
        let namespace =
            json!({"metadata": {"namespace": if looping { "default" } else { "shop" }}});
        let endpoints = Object::new("v1", "Endpoints", "kubernetes", "kube-apiserver", namespace);
        steadily(
            endpoints,
            "kube-apiserver",
            5.0,
            |n, _| json!({"subsets": [{"addresses": [{"ip": format!("192.0.2.{}", n % 2)}]}]}),
        )
    });
}

#[test]
fn a_revision_that_kubernetes_counts() {
    twins("kubernetes", "churn", |looping| {
        let manager = if looping { "operator" } else { HPA_CONTROLLER };
        steadily(Object::deployment(json!({})), manager, 1.0, |n, _| {
            annotation("revision", n.to_string())
        })
    });
}
