//! Fights whose writers only a real server's managedFields and real controllers can show.

use std::time::Duration;

use serde_json::json;

use crate::{
    NEWEST,
    findings::open_findings,
    hurried, on_each_version,
    support::{
        api::path_of,
        control_plane::ControlPlane,
        loops::{Actor, NAMESPACE},
        loopwatch::Loopwatch,
        wait_until,
    },
};

const PACE: Duration = Duration::from_millis(200);

on_each_version!(a_removal_inside_a_selector_names_its_writer);
fn a_removal_inside_a_selector_names_its_writer(version: &str) {
    let plane = ControlPlane::start(version);
    let webhook = json!({
        "name": "policy.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {"service": {"namespace": NAMESPACE, "name": "policy"}},
    });
    let configuration = json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "policy"}, "webhooks": [webhook],
    });
    let (api, path) = (plane.api.clone(), path_of(&configuration));
    api.create("operator", &configuration).unwrap();
    let loopwatch = Loopwatch::start(&plane, &["--config", &hurried(&plane)]);
    let _actor = Actor::every(PACE, move || {
        let exempting =
            json!({"matchExpressions": [{"key": "control-plane", "operator": "DoesNotExist"}]});
        for (manager, selector) in [("admissionsenforcer", exempting), ("operator", json!({}))] {
            let mut stored = api.get(&path).unwrap();
            stored["webhooks"][0]["namespaceSelector"] = selector;
            api.update(manager, &stored).unwrap();
        }
    });
    wait_until("the finding", || !open_findings(&loopwatch).is_empty());
    // On the oldest server the selector is not atomic, so the removal leaves no trace.
    let remover = if plane.minor < 20 { "" } else { ",operator" };
    assert_eq!(
        open_findings(&loopwatch),
        [format!("fight policy admissionsenforcer{remover} injected-field")]
    );
}

#[test]
fn a_writer_fights_the_endpoints_controllers() {
    let mut plane = ControlPlane::start(NEWEST);
    plane.start_only("endpoint,endpointslice");
    let api = plane.api.clone();
    api.create_namespace(NAMESPACE);
    let loopwatch = Loopwatch::start(&plane, &["--config", &hurried(&plane)]);
    let service = json!({
        "apiVersion": "v1", "kind": "Service", "metadata": {"name": "db", "namespace": NAMESPACE},
        "spec": {"selector": {"app": "db"}, "ports": [{"port": 5432}]},
    });
    api.create("helm", &service).unwrap();
    let slices = format!("/apis/discovery.k8s.io/v1/namespaces/{NAMESPACE}/endpointslices");
    let (mut round, service) = (0, path_of(&service));
    let _actor = Actor::every(PACE * 3, move || {
        // The controllers may not have made them yet.
        let subsets =
            json!({"subsets": [{"addresses": [{"ip": "192.0.2.7"}], "ports": [{"port": 5432}]}]});
        api.patch("failover", &service.replace("services", "endpoints"), &subsets).ok();
        for slice in api.get(&slices).unwrap()["items"].as_array().unwrap() {
            let path = format!("{slices}/{}", slice["metadata"]["name"].as_str().unwrap());
            api.patch("failover", &path, &json!({"endpoints": [{"addresses": ["192.0.2.7"]}]}))
                .ok();
        }
        // The controllers look again when the Service changes.
        round += 1;
        api.patch(
            "failover",
            &service,
            &json!({"metadata": {"annotations": {"round": round.to_string()}}}),
        )
        .unwrap();
    });
    for kind in ["Endpoints", "EndpointSlice"] {
        wait_until(kind, || {
            loopwatch.sum("loopwatch_finding", &[("pattern", "fight"), ("kind", kind)]) > 0
        });
    }
    for kind in ["Endpoints", "EndpointSlice"] {
        let line = loopwatch.story(&format!("fight on {kind} "));
        assert!(
            line.contains("failover sets")
                && line.contains("kube-controller-manager")
                && line.contains("the Service's selector"),
            "{line}"
        );
    }
}
