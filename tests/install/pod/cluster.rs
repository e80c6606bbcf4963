//! A cluster of one node. The control plane is on loopback, where it is fast, and the node in a guest.

use std::{fs, path::Path};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::guest::{self, API_SERVER, BUSYBOX, NODE};
use crate::{
    NEWEST,
    files::items,
    image::Images,
    programs::kubectl,
    support::{
        control_plane::ControlPlane,
        free_port,
        process::{Process, provide},
        wait_until,
    },
};

const CONTROLLERS: &str = "deployment,replicaset,serviceaccount,root-ca-cert-publisher,\
    endpointslice,clusterrole-aggregation,nodelifecycle,garbagecollector";

pub(super) struct Cluster {
    _guest: Process,
    _scheduler: Process,
    _relay: Process,
    pub(super) plane: ControlPlane,
    dir: TempDir,
}

impl Cluster {
    /// The node has loopwatch's image from `images`.
    pub(super) fn start(images: &Images) -> Self {
        let (dir, proxy_port) = (TempDir::new().unwrap(), free_port());
        let (relay, egress_flags) = send_cluster_traffic_to(proxy_port, dir.path());
        let flags = format!("{egress_flags} {}", audit_watches(dir.path()));
        let mut plane = ControlPlane::start_with_every_plugin(NEWEST, &flags);
        let mut guest = guest::start(&plane, images, proxy_port);
        plane.start_only(CONTROLLERS);
        let scheduler = start_scheduler(&plane);
        publish_api_server(&plane);
        // Two waits, since each step can take a minute on a busy machine.
        let mut wait_for_node = |what, check: fn(&Value) -> bool| {
            wait_until(what, || {
                assert_eq!(guest.exit_status(), None, "the guest ended");
                plane.api.get(&format!("/api/v1/nodes/{NODE}")).is_ok_and(|node| check(&node))
            });
        };
        wait_for_node("the node to register", |_| true);
        wait_for_node("the node to be ready", is_ready);
        start_inspector(&plane);
        Self { _guest: guest, _scheduler: scheduler, _relay: relay, plane, dir }
    }

    /// The output of a busybox script that sees the node's processes, and has its `/cgroup` and `/log`.
    #[track_caller]
    pub(super) fn on_node(&self, script: &str) -> String {
        kubectl(&self.plane, &["exec", "inspector", "--", "/busybox", "sh", "-ec", script])
    }

    /// The audit event of each watch that the API server has answered.
    pub(super) fn watches(&self) -> Vec<Value> {
        let log = fs::read_to_string(self.dir.path().join("audit.log")).unwrap();
        // The last line may be half written.
        log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }
}

pub(super) fn is_ready(node_or_pod: &Value) -> bool {
    items(&node_or_pod["status"]["conditions"])
        .iter()
        .any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
}

/// The addresses of the node, its pods and Services exist only in the guest, so the API server must
/// not dial them itself. Without TLS it takes a proxy only on a Unix socket, hence the relay.
fn send_cluster_traffic_to(proxy_port: u16, dir: &Path) -> (Process, String) {
    let [socket, settings] = ["proxy.sock", "egress.json"].map(|name| dir.join(name));
    let ends =
        [format!("UNIX-LISTEN:{},fork", socket.display()), format!("TCP:127.0.0.1:{proxy_port}")];
    // It installs socat.
    provide(&["guest"]);
    let relay = Process::start(Path::new("socat"), ends, dir.join("relay.log"));
    let connection =
        json!({"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": socket}}});
    let selector = json!({
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": [{"name": "cluster", "connection": connection}],
    });
    fs::write(&settings, selector.to_string()).unwrap();
    // By default it would look up the node's name in this machine's DNS.
    let by_address = "--kubelet-preferred-address-types=InternalIP";
    (relay, format!("--egress-selector-config-file={} {by_address}", settings.display()))
}

fn audit_watches(dir: &Path) -> String {
    let policy = json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "rules": [{"level": "Metadata", "verbs": ["watch"], "omitStages": ["RequestReceived"]}],
    });
    fs::write(dir.join("audit.json"), policy.to_string()).unwrap();
    format!("--audit-policy-file={0}/audit.json --audit-log-path={0}/audit.log", dir.display())
}

fn start_scheduler(plane: &ControlPlane) -> Process {
    let kubeconfig = format!("--kubeconfig={}", plane.file("admin.kubeconfig").display());
    Process::start(
        &provide(&["control-plane", NEWEST]).join("kube-scheduler"),
        [&kubeconfig, "--leader-elect=false", "--secure-port=0"],
        plane.file("scheduler.log"),
    )
}

/// Leads the Service `kubernetes` to where the guest finds the server.
fn publish_api_server(plane: &ControlPlane) {
    let (address, port) = API_SERVER;
    let endpoints = json!({
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": {"name": "kubernetes", "namespace": "default", "labels": {"kubernetes.io/service-name": "kubernetes"}},
        "addressType": "IPv4",
        "endpoints": [{"addresses": [address]}],
        "ports": [{"name": "https", "port": port}],
    });
    plane.api.create("setup", &endpoints).unwrap();
}

fn start_inspector(plane: &ControlPlane) {
    let pod = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "inspector", "namespace": "default"},
        "spec": {
            "hostPID": true,
            "hostNetwork": true,
            "containers": [{
                "name": "shell",
                "image": BUSYBOX,
                "volumeMounts": [{"name": "cgroup", "mountPath": "/cgroup"}, {"name": "log", "mountPath": "/log"}],
            }],
            "volumes": [
                {"name": "cgroup", "hostPath": {"path": "/sys/fs/cgroup"}},
                {"name": "log", "hostPath": {"path": "/var/log"}},
            ],
        },
    });
    plane.api.create("setup", &pod).unwrap();
    let path = "/api/v1/namespaces/default/pods/inspector";
    wait_until("the inspector", || is_ready(&plane.api.get(path).unwrap()));
}
