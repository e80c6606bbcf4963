//! Traffic that repeats and is no loop.

use serde_json::{Value, json};

use crate::scene::*;

#[track_caller]
fn stays_quiet(
    mut object: Object,
    manager: &str,
    period: f64,
    patch: impl Fn(usize, f64) -> Value,
) {
    beats(150, period).for_each(|(n, at)| object.update(at, manager, patch(n, at)));
    expect_none(&[&object]);
}

fn named(api_version: &str, kind: &str, name: &str) -> Object {
    Object::new(api_version, kind, name, "helm", json!({}))
}

#[test]
fn leader_locks_and_leases() {
    let lease = named("coordination.k8s.io/v1", "Lease", "lock");
    stays_quiet(lease, "operator", 2.0, |_, at| json!({"spec": {"renewTime": timestamp(at)}}));
    stays_quiet(
        named("v1", "Endpoints", "pg"),
        "Patroni",
        2.0,
        |n, at| json!({"metadata": {"annotations": {"renewTime": timestamp(at), "optime": n.to_string()}}}),
    );
    stays_quiet(named("v1", "ConfigMap", "lock"), "operator", 2.0, |_, at| {
        annotation(
            "example.com/lock",
            json!({"holderIdentity": "a", "renewTime": timestamp(at)}).to_string(),
        )
    });
    let status = named("v1", "ConfigMap", "cluster-autoscaler-status");
    stays_quiet(
        status,
        "cluster-autoscaler",
        10.0,
        |n, _| json!({"data": {"status": random_text(n)}}),
    );
}

#[test]
fn the_time_of_the_last_check() {
    for period in [10.0, 60.0, 300.0] {
        stays_quiet(
            Object::widget(json!({})),
            "operator",
            period,
            |_, at| json!({"status": {"refreshTime": timestamp(at)}}),
        );
        stays_quiet(Object::widget(json!({})), "operator", period, |_, at| {
            annotation("checked", timestamp(at))
        });
    }
}

#[test]
fn numbers_and_progress_in_a_status() {
    let progress: [fn(usize, f64) -> Value; 6] = [
        |n, _| json!({"load": n % 2}),
        |n, _| json!({"ready": format!("{}/3", 2 + n % 2), "cpu": format!("{}m", 100 + n % 2)}),
        |n, at| json!({"done": n, "updated": timestamp(at), "phase": (["Copying", "Checking"][n % 2])}),
        |n, at| json!({"message": format!("copied {n} files at {}", timestamp(at))}),
        |n, _| json!({"current": random_text(n)}),
        |n, _| json!({"finished": (0..n).map(random_text).collect::<Value>()}),
    ];
    for status in progress {
        stays_quiet(
            Object::widget(json!({})),
            "operator",
            1.0,
            |n, at| json!({"status": status(n, at)}),
        );
    }
}

#[test]
fn a_state_that_cycles_once_per_reconcile() {
    stays_quiet(
        Object::widget(json!({})),
        "operator",
        15.0,
        |n, _| json!({"status": {"phase": (["Reconciling", "Ready"][n % 2]), "ready": n % 2 == 1}}),
    );
}

#[test]
fn what_kubernetes_reports_about_the_world() {
    stays_quiet(
        named("v1", "Pod", "crashing"),
        "kubelet",
        2.0,
        |n, _| json!({"status": {"conditions": [{"type": "Ready", "status": (["True", "False"][n % 2])}]}}),
    );
    stays_quiet(
        named("v1", "Endpoints", "web"),
        HPA_CONTROLLER,
        30.0,
        |n, _| json!({"subsets": [{(["addresses", "notReadyAddresses"][n % 2]): [{"ip": "192.0.2.1"}]}]}),
    );
    stays_quiet(
        named("v1", "Node", "flaky"),
        HPA_CONTROLLER,
        45.0,
        |n, _| json!({"spec": {"taints": (n % 2 == 1).then(|| json!([{"key": "node.kubernetes.io/not-ready"}]))}}),
    );
}

#[test]
fn the_hpa_controllers_idle_status_writes() {
    stays_quiet(Object::hpa("web", "web"), HPA_CONTROLLER, 15.0, |_, _| json!({"status": {}}));
}

#[test]
fn the_cluster_autoscalers_taint() {
    stays_quiet(named("v1", "Node", "spare"), "cluster-autoscaler", 40.0, |n, _| {
        let taint =
            json!([{"key": "DeletionCandidateOfClusterAutoscaler", "value": n.to_string()}]);
        json!({"spec": {"taints": (n % 2 == 1).then_some(taint)}})
    });
}

#[test]
fn canary_weights() {
    stays_quiet(
        named("networking.istio.io/v1", "VirtualService", "web"),
        "flagger",
        30.0,
        |n, _| json!({"spec": {"http": [{"route": [{"weight": n % 5 * 10}]}]}}),
    );
}

#[test]
fn a_request_that_a_controller_clears() {
    let mut widget = Object::widget(json!({}));
    for at in irregular_times(20) {
        widget.update(at, "portal", annotation("example.com/sync-now", "yes"));
        widget.update(at + 1.0, "operator", annotation("example.com/sync-now", Value::Null));
    }
    expect_none(&[&widget]);
}

#[test]
fn a_burst_while_something_starts() {
    let mut widget = Object::widget(json!({}));
    beats(95, 0.2).for_each(|(n, at)| {
        widget.update(at, ["left", "right"][n % 2], json!({"spec": {"mode": n % 2}}))
    });
    beats(115, 1.0).for_each(|(n, at)| {
        widget.update(20.0 + at, "left", json!({"status": {"node": (["a", "b"][n % 2])}}))
    });
    expect_none(&[&widget]);
}

#[test]
fn scaling_on_a_schedule() {
    for scaler in [HPA_CONTROLLER, "keda", "kubectl", "nightly-scaler"] {
        let mut web = Object::deployment(replicas(2));
        beats(30, 900.0).for_each(|(n, at)| web.scale(at, scaler, [2, 10][n % 2]));
        expect_none(&[&web]);
    }
}

#[test]
fn an_operator_passes_on_its_resources_size() {
    let mut widget = Object::widget(replicas(2));
    let mut child = Object::deployment(owned_by("example.com/v1", "Widget", "thing"));
    for (n, at) in beats(30, 900.0) {
        widget.scale(at, HPA_CONTROLLER, [2, 10][n % 2]);
        child.update(at + 0.1, "operator", replicas([2, 10][n % 2]));
    }
    expect_none(&[&widget, &child]);
}

#[test]
fn releases_on_the_hour_and_rollbacks() {
    let image = |tag: usize| json!({"spec": {"template": {"spec": {"containers": [{"name": "app", "image": format!("app:{tag}")}]}}}});
    stays_quiet(Object::deployment(json!({})), "argocd-controller", 3600.0, |n, _| image(n));
    stays_quiet(
        Object::widget(json!({})),
        "kustomize-controller",
        600.0,
        |n, _| json!({"spec": {"values": {"image": {"tag": random_text(n)}}}}),
    );
    let mut web = Object::deployment(image(0));
    for (n, at) in irregular_times(10).into_iter().enumerate() {
        web.update(at, "helm", image(n + 1));
        web.update(at + 60.0, "helm", image(0));
    }
    expect_none(&[&web]);
}

#[test]
fn an_unchanged_object_that_is_applied_with_each_release() {
    let mut hpa = Object::hpa("web", "web");
    irregular_times(30).into_iter().for_each(|at| hpa.apply(at, "argocd-controller", json!({})));
    expect_none(&[&hpa]);
}

#[test]
fn slow_rotation() {
    for period in [60.0, 600.0] {
        stays_quiet(
            named("v1", "Secret", "token"),
            "rotator",
            period,
            |n, _| json!({"data": {"token": random_text(n)}}),
        );
    }
}

#[test]
fn a_pod_or_a_hook_replaced_under_its_name() {
    let (mut pod, mut hook) = (named("v1", "Pod", "db-0"), named("batch/v1", "Job", "migrate"));
    for (n, at) in beats(10, 300.0) {
        pod.delete(at);
        pod.redefine(json!({"spec": {"containers": [{"image": format!("db:{n}")}]}}));
        pod.create(at + 1.0, HPA_CONTROLLER);
    }
    for at in irregular_times(10) {
        hook.delete(at);
        hook.create(at + 1.0, "argocd-controller");
    }
    expect_none(&[&pod, &hook]);
}

#[test]
fn controllers_that_hand_work_on_to_each_other() {
    let mut certificate = Object::widget(json!({}));
    for (_, at) in beats(20, 1800.0) {
        certificate.update(
            at,
            "trigger",
            json!({"status": {"conditions": [{"type": "Ready"}, {"type": "Issuing"}]}}),
        );
        certificate.update(
            at + 2.0,
            "issuer",
            json!({"status": {"conditions": [{"type": "Ready"}]}}),
        );
    }
    expect_none(&[&certificate]);
}

#[test]
fn a_canary_that_is_scaled_up_and_away_with_each_release() {
    let mut canary = Object::deployment(replicas(0));
    for (_, at) in beats(20, 1200.0) {
        canary.update(at, "flagger", replicas(1));
        canary.scale(at + 15.0, HPA_CONTROLLER, 2);
        canary.update(at + 400.0, "flagger", replicas(0));
    }
    expect_none(&[&canary, &Object::hpa("web", "web")]);
}

#[test]
fn one_writer_that_switches_something_on_for_a_moment() {
    let mut widget = Object::widget(json!({}));
    for at in irregular_times(20) {
        widget.update(at, "operator", json!({"spec": {"mode": "Serve"}}));
        widget.update(at + 60.0, "operator", json!({"spec": {"mode": "Proxy"}}));
    }
    expect_none(&[&widget]);
}

#[test]
fn a_schedule_that_patches_replicas_or_an_hpas_minimum() {
    stays_quiet(Object::deployment(json!({})), "scheduler", 1800.0, |n, _| replicas(2 * (n % 2)));
    stays_quiet(
        Object::hpa("web", "web"),
        "scheduler",
        1800.0,
        |n, _| json!({"spec": {"minReplicas": 2 + n % 2}}),
    );
}

#[test]
fn a_finalizer_that_is_held_for_a_task() {
    let mut claim = named("v1", "PersistentVolumeClaim", "data");
    for (_, at) in beats(12, 3600.0) {
        claim.update(
            at,
            "snapshotter",
            json!({"metadata": {"finalizers": ["example.com/source"]}}),
        );
        claim.update(at + 9.0, "snapshotter", json!({"metadata": {"finalizers": null}}));
    }
    expect_none(&[&claim]);
}

#[test]
fn a_scaler_that_follows_load_with_patches_and_counts_them() {
    let sizes = [1, 2, 3, 4, 3, 4, 3, 4, 3, 4, 3, 4, 3, 2];
    for period in [4.0, 30.0] {
        stays_quiet(
            Object::widget(json!({})),
            "listener",
            period,
            |n, _| json!({"spec": {"replicas": sizes[n % sizes.len()], "patch": n}}),
        );
    }
}

#[test]
fn a_child_that_its_owner_makes_for_each_backup() {
    let owner = owned_by("example.com/v1", "Widget", "thing");
    let mut claim = Object::new("v1", "PersistentVolumeClaim", "copy", "operator", owner);
    for (_, at) in beats(12, 3600.0) {
        claim.delete(at - 3500.0);
        claim.create(at, "operator");
    }
    expect_none(&[&claim]);
}

#[test]
fn a_gpu_nodes_handshake() {
    let mut node = named("v1", "Node", "gpu");
    for (n, at) in beats(40, 15.0) {
        let (manager, word) = [("plugin", "Reported"), ("scheduler", "Requesting")][n % 2];
        node.update(
            at,
            manager,
            annotation("hami.io/node-handshake-mlu", format!("{word} {}", timestamp(at))),
        );
    }
    expect_none(&[&node]);
}
