//! The image in a pod, under a real kubelet. This needs a release build: `make test-release`.

mod cluster;
mod guest;
mod running;

use std::{collections::BTreeSet, time::Duration};

use jiff::Timestamp;
use serde_json::{Value, json};

use self::{cluster::Cluster, guest::NODE, running::Pod};
use crate::{
    admission::own_certificate,
    alerting::start_loops,
    files::text,
    image::Images,
    programs::{helm, kubectl, output_of},
    support::{eventually, free_port, loops::NAMESPACE, wait_until, webhook::apply_loop},
};

/// One test, since the steps share a guest that takes a while to boot.
#[test]
#[ignore = "needs a release build, QEMU and root; run `make test-release`"]
fn the_image_works_in_a_pod() {
    let images = Images::new();
    images.build_loopwatch();
    let cluster = Cluster::start(&images);
    let plane = &cluster.plane;
    // This refuses the pods of the looping Deployments, whose image does not exist.
    plane.api.create_namespace(NAMESPACE);
    kubectl(
        plane,
        &["label", "namespace", NAMESPACE, "pod-security.kubernetes.io/enforce=restricted"],
    );

    kubectl(plane, &["apply", "-k", "manifests"]);
    let pod = Pod::ready_in(&cluster, "loopwatch");
    it_watches_with_the_pods_token(&cluster, &pod);
    it_is_confined(&cluster, &pod);
    its_log_names_a_loop(&cluster, &pod);
    its_page_can_be_forwarded(&pod);
    it_passes_the_kubelets_probes(&cluster, &pod);
    it_stops_when_deleted(&cluster, &pod);

    the_charts_webhook_sees_unstored_writes(&cluster);
}

fn it_watches_with_the_pods_token(cluster: &Cluster, pod: &Pod) {
    // Only a token that the kubelet asked for is bound to the pod.
    let is_the_pods = |user: &Value| {
        user["username"] == "system:serviceaccount:loopwatch:loopwatch"
            && user["extra"]["authentication.kubernetes.io/pod-uid"][0] == pod.uid
    };
    let watches = cluster.watches();
    let watched: BTreeSet<_> = watches
        .iter()
        .filter(|watch| is_the_pods(&watch["user"]) && watch["responseStatus"]["code"] == 200)
        .map(|watch| text(&watch["objectRef"]["resource"]))
        .collect();
    for resource in ["deployments", "horizontalpodautoscalers", "nodes", "pods"] {
        assert!(watched.contains(resource), "no {resource} in {watched:?}");
    }
}

/// Asks the guest's kernel, and not the pod's spec.
fn it_is_confined(cluster: &Cluster, pod: &Pod) {
    let process = format!("/proc/{}", cluster.on_node("pidof loopwatch").trim());
    let container = pod.container_id();
    let cgroup = cluster.on_node(&format!("find /cgroup -name {container}"));
    let in_cgroup = |file| cluster.on_node(&format!("cat {}/{file}", cgroup.trim()));
    assert_eq!(format!("/proc/{}", in_cgroup("cgroup.procs").trim()), process);
    assert_eq!(in_cgroup("memory.max").trim(), (512 << 20).to_string());

    let status = cluster.on_node(&format!("cat {process}/status"));
    for line in [
        "Uid:\t65532\t65532\t65532\t65532",
        "Gid:\t65532\t65532\t65532\t65532",
        "CapEff:\t0000000000000000",
        "CapBnd:\t0000000000000000",
        "NoNewPrivs:\t1",
        "Seccomp:\t2",
    ] {
        assert!(status.lines().any(|found| found == line), "no {line:?} in\n{status}");
    }
    let root = cluster.on_node(&format!("awk '$2 == \"/\" {{ print $4 }}' {process}/mounts"));
    assert!(root.starts_with("ro,"), "the root file system is mounted {root}");
}

fn its_log_names_a_loop(cluster: &Cluster, pod: &Pod) {
    let _loops = start_loops(&cluster.plane);
    let line = pod.wait_for_line("WARN fight on Deployment shop/search");
    for fact in ["argocd-controller", "scaler", "spec.replicas"] {
        assert!(line.contains(fact), "{line}");
    }
}

fn its_page_can_be_forwarded(pod: &Pod) {
    let port = free_port();
    let _forward = pod.forward(port, 8081);
    let page = eventually("the page", || {
        let request = ureq::get(format!("http://127.0.0.1:{port}/")).config().proxy(None).build();
        request.call().ok()?.body_mut().read_to_string().ok()
    });
    assert!(page.contains("shop/search"), "{page}");
}

fn it_passes_the_kubelets_probes(cluster: &Cluster, pod: &Pod) {
    let count = |probe: &str, result: &str| -> u64 {
        let path = format!("/api/v1/nodes/{NODE}/proxy/metrics/probes");
        let metrics = cluster.plane.api.get(&path).unwrap();
        let series = format!(r#"pod_uid="{}",probe_type="{probe}",result="{result}"}} "#, pod.uid);
        let value = text(&metrics).lines().find_map(|line| line.split_once(&series));
        value.map_or(0, |(_, value)| value.parse().unwrap())
    };
    for probe in ["Liveness", "Readiness"] {
        wait_until(probe, || count(probe, "successful") >= 2);
    }
    pod.assert_ready_without_restart();
}

fn it_stops_when_deleted(cluster: &Cluster, pod: &Pod) {
    // The kubelet removes the log with the container.
    cluster.on_node(&format!("ln /log/pods/*_{}/loopwatch/0.log /log/kept", pod.uid));
    let began = Timestamp::now();
    let end = pod.delete();
    assert_eq!(end["exitCode"], 0, "{end}");
    let took = text(&end["finishedAt"]).parse::<Timestamp>().unwrap().duration_since(began);
    println!("the pod ended {}s after its deletion", took.as_secs());
    assert!(took.as_secs() < 15, "that is half of its grace period or more");
    let log = cluster.on_node("cat /log/kept");
    assert!(log.contains("INFO stopping on SIGTERM"), "{log}");
}

fn the_charts_webhook_sees_unstored_writes(cluster: &Cluster) {
    let plane = &cluster.plane;
    let (webhook, secret) = own_certificate();
    plane.api.create_namespace("hook");
    plane.api.create("setup", &secret).unwrap();
    let install = ["install", "hook", "--namespace=hook"];
    output_of(&mut helm(&plane.file(""), &install, &json!({"admissionWebhook": webhook})));
    let pod = Pod::ready_in(cluster, "hook");

    // No watch shows these writes.
    let _loop = apply_loop(plane, Duration::from_secs(1));
    let line = pod.wait_for_line("WARN silent on Deployment shop/broker");
    assert!(line.contains("Cause (quantity-form)"), "{line}");
    pod.assert_ready_without_restart();
}
