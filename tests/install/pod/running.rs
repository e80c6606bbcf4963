//! A pod of loopwatch, seen through the API server and kubectl.

use std::{ffi::OsStr, path::Path, thread, time::Duration};

use serde_json::{Value, json};

use super::cluster::{Cluster, is_ready};
use crate::{
    files::text,
    programs::{kubectl, objects_in},
    support::{control_plane::ControlPlane, eventually, process::Process, wait_until},
};

pub(super) struct Pod<'a> {
    plane: &'a ControlPlane,
    namespace: &'a str,
    name: String,
    pub(super) uid: String,
}

impl<'a> Pod<'a> {
    /// Waits for the namespace's only pod.
    pub(super) fn ready_in(cluster: &'a Cluster, namespace: &'a str) -> Self {
        let plane = &cluster.plane;
        let found = eventually("a pod", || objects_in(plane, namespace, "pods").pop());
        let [name, uid] = ["name", "uid"].map(|key| text(&found["metadata"][key]).to_owned());
        let pod = Self { plane, namespace, name, uid };
        wait_until("the pod to be ready", || is_ready(&pod.stored()));
        pod
    }

    fn path(&self) -> String {
        format!("/api/v1/namespaces/{}/pods/{}", self.namespace, self.name)
    }

    fn stored(&self) -> Value {
        self.plane.api.get(&self.path()).unwrap()
    }

    /// The status of its container.
    fn container(&self) -> Value {
        self.stored()["status"]["containerStatuses"][0].take()
    }

    pub(super) fn container_id(&self) -> String {
        text(&self.container()["containerID"]).trim_start_matches("containerd://").into()
    }

    #[track_caller]
    pub(super) fn assert_ready_without_restart(&self) {
        assert!(is_ready(&self.stored()));
        assert_eq!(self.container()["restartCount"], 0);
    }

    /// Waits until `kubectl logs` has such a line.
    #[track_caller]
    pub(super) fn wait_for_line(&self, containing: &str) -> String {
        eventually(containing, || {
            // Asking more often would take the guest's only CPU from loopwatch.
            thread::sleep(Duration::from_secs(2));
            let log = kubectl(self.plane, &["logs", "--namespace", self.namespace, &self.name]);
            log.lines().find(|line| line.contains(containing)).map(Into::into)
        })
    }

    /// Has its ReplicaSet delete it, so that no other starts. Returns how its container ended.
    pub(super) fn delete(&self) -> Value {
        // Otherwise the pod would go, and its last status with it.
        let keep = json!({"metadata": {"finalizers": ["example.com/keep"]}});
        self.plane.api.patch("test", &self.path(), &keep).unwrap();
        let scale = ["scale", "deployment", "--all", "--replicas=0", "--namespace", self.namespace];
        kubectl(self.plane, &scale);
        eventually("the container to end", || self.container()["state"].get("terminated").cloned())
    }

    /// Runs `kubectl port-forward`.
    pub(super) fn forward(&self, local_port: u16, port: u16) -> Process {
        let (kubectl, ports) = (self.plane.kubectl(), format!("{local_port}:{port}"));
        let forward = ["port-forward", "--namespace", self.namespace, &self.name, &ports];
        let args = kubectl.get_args().chain(forward.map(OsStr::new));
        Process::start(Path::new(kubectl.get_program()), args, self.plane.file("forward.log"))
    }
}

impl Drop for Pod<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            for verb in [&["describe", "pod"][..], &["logs"]] {
                let pod = ["--namespace", self.namespace, &self.name];
                self.plane.kubectl().args(verb).args(pod).status().ok();
            }
        }
    }
}
