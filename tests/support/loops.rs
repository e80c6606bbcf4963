//! Well-known loops, enacted by scripted clients under the real tools' manager names, beside
//! healthy traffic. The API server and its controllers are real.

use std::{
    fs,
    sync::mpsc::{self, RecvTimeoutError},
    thread::{self, JoinHandle},
    time::Duration,
};

use serde_json::{Value, json};

use super::{
    api::{Api, path_of},
    control_plane::ControlPlane,
    metrics_api::serve_metrics,
    wait_until,
};

pub(crate) const NAMESPACE: &str = "shop";

/// Does something again and again until it is dropped.
pub(crate) struct Actor {
    running: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl Actor {
    pub(crate) fn every(pause: Duration, mut act: impl FnMut() + Send + 'static) -> Self {
        let (stop, stopped) = mpsc::channel();
        let thread = thread::spawn(move || {
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                act();
            }
        });
        Self { running: Some((stop, thread)) }
    }
}

impl Drop for Actor {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            assert!(thread.join().is_ok() || thread::panicking(), "an actor failed");
        }
    }
}

pub(crate) fn deployment(name: &str, replicas: u32) -> Value {
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": NAMESPACE},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": {"app": name}},
            "template": {
                "metadata": {"labels": {"app": name}},
                "spec": {"containers": [{"name": "app", "image": "registry.example/app:1"}]},
            },
        },
    })
}

pub(crate) fn cpu_metric() -> Value {
    json!({"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 50}}})
}

pub(crate) fn queue_metric(target: &str) -> Value {
    json!({"type": "External", "external": {"metric": {"name": "queue"}, "target": {"type": "AverageValue", "averageValue": target}}})
}

pub(crate) fn hpa(plane: &ControlPlane, name: &str, target: &str, metrics: &[Value]) -> Value {
    json!({
        "apiVersion": plane.hpa_version(),
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": name, "namespace": NAMESPACE},
        "spec": {
            "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": target},
            "minReplicas": 1,
            "maxReplicas": 10,
            "metrics": metrics,
        },
    })
}

/// Starts the controllers, with a healthy HPA `checkout` whose status changes all the time.
pub(crate) fn set_stage(plane: &mut ControlPlane) {
    let api = plane.api.clone();
    api.create_namespace(NAMESPACE);
    api.install_crd("keda.sh", "v1alpha1", "ScaledObject");
    serve_metrics(&api);
    plane.start_controllers();
    for name in ["checkout", "worker", "api", "web"] {
        api.create("helm", &deployment(name, 1)).unwrap();
    }
    let healthy =
        api.create("helm", &hpa(plane, "checkout", "checkout", &[queue_metric("10")])).unwrap();
    let has_reading = |hpa: Value| hpa["status"]["currentMetrics"][0]["external"].is_object();
    wait_until("the HPA controller", || api.get(&path_of(&healthy)).is_ok_and(has_reading));
}

/// Ships a new image of `checkout` a few times, as a team that is in a hurry would.
pub(crate) fn rollouts(api: &Api, pause: Duration) -> Actor {
    let (api, mut versions) = (api.clone(), [2, 3, 2, 4, 5].into_iter());
    Actor::every(pause, move || {
        if let Some(version) = versions.next() {
            let container =
                json!({"name": "app", "image": format!("registry.example/app:{version}")});
            let patch = json!({"spec": {"template": {"spec": {"containers": [container]}}}});
            api.patch("helm", &path_of(&deployment("checkout", 1)), &patch).unwrap();
        }
    })
}

pub(crate) const MANIFESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/manifests");

/// The one of `flux`, `keda` or `pipecd`.
pub(crate) fn manifest(tool: &str) -> Value {
    serde_saphyr::from_str(&fs::read_to_string(format!("{MANIFESTS}/{tool}.yaml")).unwrap())
        .unwrap()
}

/// Flux applies the unchanged HPA `worker`.
pub(crate) fn flux(plane: &ControlPlane, pause: Duration) -> Actor {
    let mut manifest = manifest("flux");
    manifest["apiVersion"] = plane.hpa_version().into();
    let api = plane.api.clone();
    Actor::every(pause, move || drop(api.apply("kustomize-controller", &manifest).unwrap()))
}

/// The HPA that KEDA derives from a new ScaledObject with a cpu, a memory and an external trigger.
/// KEDA sorts the metrics by type, so the external one comes first, and cpu stays before memory.
pub(crate) fn keda_hpa(plane: &ControlPlane, name: &str) -> Value {
    let mut scaled_object = manifest("keda");
    scaled_object["metadata"]["name"] = name.into();
    scaled_object["spec"]["scaleTargetRef"]["name"] = name.into();
    let uid = &plane.api.create("helm", &scaled_object).unwrap()["metadata"]["uid"];
    let mut memory = cpu_metric();
    memory["resource"]["name"] = "memory".into();
    let metrics = [queue_metric("10"), cpu_metric(), memory];
    let mut hpa = hpa(plane, &format!("keda-hpa-{name}"), name, &metrics);
    hpa["metadata"]["ownerReferences"] = json!([{"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "name": name, "uid": uid, "controller": true}]);
    plane.api.create("keda", &hpa).unwrap();
    hpa
}

/// KEDA updates each of these HPAs whenever its metrics differ from the ones it wants.
pub(crate) fn keda(api: &Api, hpas: Vec<Value>, pause: Duration) -> Actor {
    let api = api.clone();
    Actor::every(pause, move || {
        for wanted in &hpas {
            let mut stored = api.get(&path_of(wanted)).unwrap();
            if stored["spec"]["metrics"] != wanted["spec"]["metrics"] {
                stored["spec"] = wanted["spec"].clone();
                // The HPA controller may have written in between; then the next pass tries again.
                api.update("keda", &stored).ok();
            }
        }
    })
}

/// PipeCD runs the real `kubectl apply` on the HPA `web`.
pub(crate) fn pipecd(plane: &ControlPlane, pause: Duration) -> Actor {
    let mut manifest = manifest("pipecd");
    manifest["apiVersion"] = plane.hpa_version().into();
    kubectl_apply(plane, &manifest, pause)
}

pub(crate) fn kubectl_apply(plane: &ControlPlane, manifest: &Value, pause: Duration) -> Actor {
    let file = plane.file(&path_of(manifest).replace('/', "-"));
    fs::write(&file, manifest.to_string()).unwrap();
    let mut kubectl = plane.kubectl();
    kubectl.args(["apply", "--validate=false", "-f"]).arg(file);
    Actor::every(pause, move || {
        let output = kubectl.output().unwrap();
        // No exit code means that Ctrl-C ended it.
        assert!(
            output.status.code().is_none_or(|code| code == 0),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    })
}

/// The Deployment `search` with 2 replicas, and an HPA that scales it to 5.
pub(crate) fn pinned_under_an_hpa(plane: &ControlPlane) -> [Value; 2] {
    let mut autoscaler = hpa(plane, "search", "search", &[queue_metric("2")]);
    autoscaler["spec"]["minReplicas"] = 5.into();
    [deployment("search", 2), autoscaler]
}

/// Gives each pod of `app` that is still pending this status, as its node would.
pub(crate) fn kubelet(api: &Api, app: &str, status: Value, pause: Duration) -> Actor {
    let (api, pods) = (api.clone(), format!("/api/v1/namespaces/{NAMESPACE}/pods"));
    let pending = format!("{pods}?labelSelector=app%3D{app}&fieldSelector=status.phase%3DPending");
    Actor::every(pause, move || {
        for pod in api.get(&pending).unwrap()["items"].as_array().unwrap() {
            let path = format!("{pods}/{}/status", pod["metadata"]["name"].as_str().unwrap());
            // The pod may have been deleted since.
            api.patch("kubelet", &path, &json!({"status": status})).ok();
        }
    })
}

/// Every pod of the Deployment `uploads` is evicted, and its ReplicaSet makes another.
pub(crate) fn evictions(api: &Api, pause: Duration) -> Actor {
    api.create("helm", &deployment("uploads", 1)).unwrap();
    let message = "Container app exceeded its local ephemeral storage limit \"1Mi\". ";
    kubelet(
        api,
        "uploads",
        json!({"phase": "Failed", "reason": "Evicted", "message": message}),
        pause,
    )
}

/// The three loops over HPAs, and the rollouts. A server stores an unchanged write at most once a second.
pub(crate) fn enact_all(plane: &ControlPlane, pause: Duration) -> [Actor; 4] {
    [
        flux(plane, pause),
        keda(&plane.api, vec![keda_hpa(plane, "api")], pause),
        pipecd(plane, pause),
        rollouts(&plane.api, pause),
    ]
}
