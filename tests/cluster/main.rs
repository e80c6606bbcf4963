//! `loopwatch run` against a real etcd, kube-apiserver and kube-controller-manager.

mod access;
mod admission;
mod argo_cd;
mod audit;
mod counting;
mod exhaustion;
mod families;
mod fights;
mod findings;
mod fixes;
mod gate;
mod handover;
mod hpa_arithmetic;
mod hpa_reasons;
mod hpa_stage;
mod hpa_targets;
mod incidents;
mod laptop;
mod operator;
mod resources;
mod restarts;
mod silences;
#[path = "../support/mod.rs"]
mod support;
mod suspects;
mod traffic;

use std::fs;

use serde_json::{Value, json};
use support::{control_plane::ControlPlane, loops::NAMESPACE};

/// Prefers autoscaling/v1, and records no subresources in managedFields.
const OLDEST: &str = "1.18.8";
/// The last that stores HPAs as autoscaling/v1.
const MIDDLE: &str = "1.25.3";
const NEWEST: &str = "1.34.3";

/// Makes a test of each server version from a function that takes the version.
macro_rules! on_each_version {
    ($test:ident) => {
        mod $test {
            #[test]
            fn oldest() {
                super::$test(crate::OLDEST);
            }

            #[test]
            fn middle() {
                super::$test(crate::MIDDLE);
            }

            #[test]
            fn newest() {
                super::$test(crate::NEWEST);
            }
        }
    };
}
use on_each_version;

/// A config file that opens and closes findings within seconds. The demo runs on the defaults.
fn hurried(plane: &ControlPlane) -> String {
    let path = plane.file("hurried.yaml");
    fs::write(&path, "timing: {burst: 2s, statusBurst: 4s, closeAfter: 10s}").unwrap();
    path.display().to_string()
}

fn config_map(name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": NAMESPACE}, "data": data})
}
