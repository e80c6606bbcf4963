//! Clients that hammer the API server, and healthy ones, each under an account of its own.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    thread::sleep,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::{
    api::{Api, path_of},
    control_plane::ControlPlane,
    loops::{Actor, NAMESPACE, deployment},
};

const PODS: usize = 300;

pub(crate) struct Client {
    pub(crate) name: &'static str,
    sent: Arc<AtomicU32>,
    _actor: Actor,
}

impl Client {
    /// It runs in a Deployment of its name, and may do anything.
    pub(crate) fn start(
        plane: &ControlPlane,
        name: &'static str,
        per_second: f64,
        mut send: impl FnMut(&Api, u32) + Send + 'static,
    ) -> Self {
        let (api, sent) = (Api::new(&admin_account(plane, name)), Arc::new(AtomicU32::new(0)));
        let (counter, mut due) = (Arc::clone(&sent), Instant::now());
        let pause = Duration::from_secs_f64(per_second.recip());
        let _actor = Actor::every(Duration::ZERO, move || {
            // In short steps, so that a slow client stops promptly.
            sleep(due.saturating_duration_since(Instant::now()).min(Duration::from_millis(200)));
            if Instant::now() >= due {
                due = (due + pause).max(Instant::now());
                send(&api, counter.fetch_add(1, Ordering::Relaxed));
            }
        });
        Self { name, sent, _actor }
    }

    pub(crate) fn account(&self) -> String {
        format!("system:serviceaccount:{NAMESPACE}:{}", self.name)
    }

    pub(crate) fn sent(&self) -> u32 {
        self.sent.load(Ordering::Relaxed)
    }
}

/// The kubeconfig of an account that exists.
pub(crate) fn log_in(plane: &ControlPlane, namespace: &str, name: &str) -> PathBuf {
    let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token");
    let answer = plane.api.send("POST", &path, "application/json", &json!({"spec": {}})).unwrap();
    plane.kubeconfig(name, json!({"token": answer["status"]["token"]}))
}

pub(crate) fn admin_account(plane: &ControlPlane, name: &str) -> PathBuf {
    let binding = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": name},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "namespace": NAMESPACE, "name": name}],
    });
    let mut workload = deployment(name, 1);
    workload["spec"]["template"]["spec"]["serviceAccountName"] = name.into();
    for object in [object("v1", "ServiceAccount", name), binding, workload] {
        plane.api.create("helm", &object).unwrap();
    }
    let kubeconfig = log_in(plane, NAMESPACE, name);
    super::wait_until("the binding", || Api::new(&kubeconfig).get("/api/v1/nodes").is_ok());
    kubeconfig
}

fn object(version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": version, "kind": kind, "metadata": {"name": name, "namespace": NAMESPACE}})
}

/// Runs `kubectl apply -k manifests`, and returns the kubeconfig of the account that it makes.
pub(crate) fn install_manifests(plane: &ControlPlane) -> PathBuf {
    let manifests = concat!(env!("CARGO_MANIFEST_DIR"), "/manifests");
    let output = plane.kubectl().args(["apply", "-k", manifests]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    log_in(plane, "loopwatch", "loopwatch")
}

pub(crate) fn create_pods(api: &Api) {
    for n in 0..PODS {
        let mut pod = object("v1", "Pod", &format!("web-{n}"));
        pod["spec"] = json!({"containers": [{"name": "app", "image": "registry.example/app:1"}]});
        api.create("helm", &pod).unwrap();
    }
}

/// Stamps the status of a new kind's object four times a second.
pub(crate) fn stamper(plane: &ControlPlane) -> Client {
    plane.api.install_crd("example.com", "v1", "Widget");
    let mut widget = object("example.com/v1", "Widget", "blue");
    // The server keeps no managedFields for an object that was created without any field.
    widget["spec"] = json!({"size": 1});
    let widget = plane.api.create("helm", &widget).unwrap();
    Client::start(plane, "stamper", 4.0, move |api, _| {
        let status =
            json!({"status": {"phase": "Ready", "lastSync": jiff::Timestamp::now().to_string()}});
        api.patch("widget-operator", &format!("{}/status", path_of(&widget)), &status).unwrap();
    })
}

/// Sends an unchanged ConfigMap ten times a second.
pub(crate) fn resender(plane: &ControlPlane) -> Client {
    let stored = plane.api.create("resender", &object("v1", "ConfigMap", "same")).unwrap();
    Client::start(plane, "resender", 10.0, move |api, _| {
        assert_eq!(api.update("resender", &stored).unwrap(), stored);
    })
}

/// Sends an old version of a Deployment ten times a second, and gets 409 each time.
pub(crate) fn retrier(plane: &ControlPlane) -> Client {
    let stale = plane.api.create("helm", &deployment("stale", 1)).unwrap();
    plane.api.patch("helm", &path_of(&stale), &json!({"spec": {"replicas": 2}})).unwrap();
    Client::start(plane, "retrier", 10.0, move |api, _| {
        api.update("retrier", &stale).unwrap_err();
    })
}

/// Lists the namespace's pods five times a second.
pub(crate) fn lister(plane: &ControlPlane) -> Client {
    let pods = format!("/api/v1/namespaces/{NAMESPACE}/pods");
    Client::start(plane, "lister", 5.0, move |api, _| drop(api.get(&pods).unwrap()))
}

/// Gets one ConfigMap again and again.
pub(crate) fn getter(plane: &ControlPlane, per_second: f64) -> Client {
    let settings =
        path_of(&plane.api.create("helm", &object("v1", "ConfigMap", "settings")).unwrap());
    Client::start(plane, "getter", per_second, move |api, _| drop(api.get(&settings).unwrap()))
}

pub(crate) fn five_loops(plane: &ControlPlane) -> [Client; 5] {
    [stamper(plane), resender(plane), retrier(plane), lister(plane), getter(plane, 30.0)]
}

/// An informer, a leader election, an applier on a timer and a person with kubectl. Each shares a
/// resource with a loop, if it can.
pub(crate) fn healthy(plane: &ControlPlane) -> [Client; 4] {
    let pods = format!("/api/v1/namespaces/{NAMESPACE}/pods");
    let mut version = None;
    let informer = Client::start(plane, "informer", 1.0, move |api, _| {
        let version = version
            .get_or_insert_with(|| api.get(&pods).unwrap()["metadata"]["resourceVersion"].take());
        let version = version.as_str().unwrap();
        api.get(&format!("{pods}?watch=true&resourceVersion={version}&timeoutSeconds=5")).unwrap();
    });

    let lease =
        plane.api.create("helm", &object("coordination.k8s.io/v1", "Lease", "leader")).unwrap();
    let leader = Client::start(plane, "leader", 0.5, move |api, _| {
        let mut lease = api.get(&path_of(&lease)).unwrap();
        lease["spec"] =
            json!({"holderIdentity": "a", "renewTime": format!("{:.6}", jiff::Timestamp::now())});
        api.update("leader", &lease).unwrap();
    });

    let applier = Client::start(plane, "applier", 1.0 / 60.0, |api, _| {
        for n in 0..20 {
            api.apply("applier", &object("v1", "ConfigMap", &format!("app-{n}"))).unwrap();
        }
    });

    let mut commands =
        ["pods", "configmaps", "deployments,services", "configmap/settings"].map(|what| {
            let mut kubectl = plane.kubectl();
            kubectl.args(["get", what, "--namespace", NAMESPACE, "--ignore-not-found"]);
            kubectl.arg(format!("--as=system:serviceaccount:{NAMESPACE}:person"));
            kubectl
        });
    let person = Client::start(plane, "person", 0.2, move |_, n| {
        assert!(commands[n as usize % commands.len()].output().unwrap().status.success());
    });
    [informer, leader, applier, person]
}
