//! The heartbeats of known software. Each has a twin under another name, which loops.
//!
//! The tests of the rules that know no names stand beside them, in `src/core/rule`.

use serde_json::json;

use crate::scene::*;

#[test]
fn patronis_lock() {
    twins("heartbeat", "churn", |looping| {
        let keys = if looping { ["seenTime", "position"] } else { ["renewTime", "optime"] };
        steadily(
            Object::named("v1", "Endpoints", "pg"),
            "Patroni",
            2.0,
            |n, at| json!({"metadata": {"annotations": {keys[0]: timestamp(at), keys[1]: n.to_string()}}}),
        )
    });
}

#[test]
fn the_cluster_autoscalers_status() {
    twins("heartbeat", "churn", |looping| {
        let name = if looping { "settings" } else { "cluster-autoscaler-status" };
        steadily(
            Object::named("v1", "ConfigMap", name),
            "cluster-autoscaler",
            10.0,
            |n, _| json!({"data": {"status": random_text(n)}}),
        )
    });
}

#[test]
fn the_cluster_autoscalers_taint() {
    twins("heartbeat", "fight", |looping| {
        let key =
            if looping { "example.com/spare" } else { "DeletionCandidateOfClusterAutoscaler" };
        steadily(Object::named("v1", "Node", "spare"), "cluster-autoscaler", 40.0, |n, at| {
            let taint = json!([{"key": key, "value": timestamp(at)}]);
            json!({"spec": {"taints": (n % 2 == 1).then_some(taint)}})
        })
    });
}

#[test]
fn canary_weights() {
    twins("heartbeat", "fight", |looping| {
        let route = Object::named("networking.istio.io/v1", "VirtualService", "web");
        steadily(
            route,
            if looping { "operator" } else { "flagger" },
            30.0,
            |n, _| json!({"spec": {"http": [{"route": [{"weight": n % 5 * 10}]}]}}),
        )
    });
}

#[test]
fn a_canary_that_is_scaled_up_and_away_with_each_release() {
    twins("heartbeat", "fight", |looping| {
        let (mut canary, manager) =
            (Object::deployment(replicas(0)), if looping { "operator" } else { "flagger" });
        for (_, at) in beats(20, 1200.0) {
            canary.update(at, manager, replicas(1));
            canary.scale(at + 15.0, HPA_CONTROLLER, 2);
            canary.update(at + 400.0, manager, replicas(0));
        }
        recording(&[&canary, &Object::hpa("web", "web")])
    });
}

#[test]
fn a_gpu_nodes_handshake() {
    twins("heartbeat", "fight", |looping| {
        let key = if looping { "example.com/handshake" } else { "hami.io/node-handshake-mlu" };
        let mut node = Object::named("v1", "Node", "gpu");
        for (n, at) in beats(40, 15.0) {
            let (manager, word) = [("plugin", "Reported"), ("scheduler", "Requesting")][n % 2];
            node.update(at, manager, annotation(key, format!("{word} {}", timestamp(at))));
        }
        recording(&[&node])
    });
}
