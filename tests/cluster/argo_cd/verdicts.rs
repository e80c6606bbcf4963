//! `explain` flags a manifest exactly if Argo CD calls it OutOfSync right after applying it.

use std::{collections::BTreeSet, fs};

use serde_json::{Value, json};

use super::{
    isolation::isolated,
    manifests::{with_claims, with_tolerance, without_divisor},
    stage::ArgoCd,
};
use crate::{
    MIDDLE, NEWEST, config_map,
    support::{
        api::path_of,
        control_plane::ControlPlane,
        loops::{self, NAMESPACE},
        loopwatch::run_to_end,
        wait_until,
    },
};

const MODES: [&str; 3] = ["client", "server", "diff"];

/// It has a default in its spec, and one in the items of a list.
fn crd(kind: &str) -> Value {
    let object = |properties: Value| json!({"type": "object", "properties": properties});
    let weight = json!({"type": "integer", "default": 1});
    let rule = object(json!({"path": {"type": "string"}, "weight": weight}));
    let spec = object(json!({"weight": weight, "rules": {"type": "array", "items": rule}}));
    let schema = json!({"openAPIV3Schema": object(json!({"spec": spec}))});
    let plural = kind.to_lowercase() + "s";
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.example.com")},
        "spec": {
            "group": "example.com",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

fn forms(plane: &ControlPlane, mode: &str) -> Vec<Value> {
    let name = |form: &str| format!("{form}-{mode}");
    let changed = |mut manifest: Value, pointer: &str, key: &str, value: Value| {
        manifest.pointer_mut(pointer).unwrap()[key] = value;
        manifest
    };
    let in_pod = |form, key, value| {
        changed(loops::deployment(&name(form), 1), "/spec/template/spec", key, value)
    };
    let in_container = |form, key, value| {
        changed(loops::deployment(&name(form), 1), "/spec/template/spec/containers/0", key, value)
    };
    let hpa = |form, metrics: &[Value]| loops::hpa(plane, &name(form), &name(form), metrics);
    let (cpu, queue) = (loops::cpu_metric(), loops::queue_metric("10"));
    let mistyped = changed(
        queue.clone(),
        "/external",
        "target",
        json!({"type": "AverageValue", "value": "10"}),
    );
    let other = |api_version: &str, kind: &str, form: &str, mut content: Value| {
        (content["apiVersion"], content["kind"]) = (api_version.into(), kind.into());
        content["metadata"]["name"] = name(form).into();
        content
    };
    let selectors = json!({"clusterRoleSelectors": [{"matchLabels": {"rbac.authorization.k8s.io/aggregate-to-view": "true"}}]});
    let webhook = |form, bundle: &str| {
        let client =
            json!({"caBundle": bundle, "service": {"namespace": NAMESPACE, "name": "policy"}});
        let webhook = json!({"name": "policy.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None", "clientConfig": client});
        let metadata = json!({"annotations": {"cert-manager.io/inject-ca-from": "shop/ca"}});
        other(
            "admissionregistration.k8s.io/v1",
            "ValidatingWebhookConfiguration",
            form,
            json!({"metadata": metadata, "webhooks": [webhook]}),
        )
    };
    let route = |form, spec: Value| {
        let content = json!({"metadata": {"namespace": NAMESPACE}, "spec": spec});
        other("example.com/v1", "Route", form, content)
    };
    let mut forms = vec![
        in_container("milli", "resources", json!({"limits": {"cpu": "1000m", "memory": "1024Mi"}})),
        in_container("half", "resources", json!({"requests": {"cpu": 0.5}})),
        in_container("list", "env", json!([])),
        in_container("text", "workingDir", json!("")),
        in_container("defaulted", "imagePullPolicy", json!("")),
        in_container(
            "field",
            "env",
            json!([{"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]),
        ),
        in_pod("map", "nodeSelector", json!({})),
        in_pod("false", "hostNetwork", json!(false)),
        changed(loops::deployment(&name("status"), 1), "", "status", json!({"replicas": 1})),
        other(
            "v1",
            "Secret",
            "string-data",
            json!({"metadata": {"namespace": NAMESPACE}, "stringData": {"a": "b"}}),
        ),
        config_map(&name("plain"), json!({"a": "b"})),
        hpa("no-metrics", &[]),
        hpa("hpa-milli", &[loops::queue_metric("1000m"), cpu.clone()]),
        hpa("order", &[cpu.clone(), queue]),
        hpa("type", &[mistyped, cpu]),
        without_divisor(&name("divisor")),
        with_claims(&name("claims")),
        other(
            "rbac.authorization.k8s.io/v1",
            "ClusterRole",
            "rules",
            json!({"aggregationRule": selectors, "rules": []}),
        ),
        changed(crd(&format!("Spelt{mode}")), "/spec", "preserveUnknownFields", json!(false)),
        crd(&format!("Plain{mode}")),
        route("outer-default", json!({"rules": [{"path": "/", "weight": 1}]})),
        route("inner-default", json!({"rules": [{"path": "/"}]})),
        webhook("empty-bundle", ""),
        webhook("placeholder", "Cg=="),
    ];
    // An older server's schema lacks the field, so the sync would fail.
    forms.extend((plane.minor >= 33).then(|| with_tolerance(plane, &name("tolerance"))));
    forms
}

fn explained(plane: &ControlPlane, manifests: &[Value]) -> (i32, BTreeSet<String>) {
    let file = plane.file("manifests.json");
    fs::write(&file, Value::from(manifests).to_string()).unwrap();
    let run = run_to_end(
        &plane.file("admin.kubeconfig"),
        &["explain", "-o", "json", "-f", file.to_str().unwrap()],
    );
    let report: Value = serde_json::from_str(&run.stdout).expect(&run.stderr);
    let findings = report["findings"].as_array().unwrap().iter();
    (run.code, findings.map(|it| it["object"]["name"].as_str().unwrap().into()).collect())
}

fn explain_agrees_with_argo_cd(version: &str) {
    let mut plane = ControlPlane::start(version);
    plane.start_only("clusterrole-aggregation");
    plane.api.create("setup", &crd("Route")).unwrap();
    wait_until("the schema", || {
        plane
            .api
            .get("/openapi/v2")
            .is_ok_and(|it| it["definitions"]["com.example.v1.Route"].is_object())
    });
    let argo = ArgoCd::start(&plane, &[], json!({}));
    for mode in MODES {
        let (mut application, manifests) = (argo.application(mode), forms(&plane, mode));
        application["spec"]["syncPolicy"] = json!({"automated": {}, "syncOptions": [format!("ServerSideApply={}", mode != "client")]});
        application["metadata"]["annotations"] = json!({"argocd.argoproj.io/compare-options": format!("ServerSideDiff={}", mode == "diff")});
        argo.wait_for_sync(mode, &argo.deploy(&application, &manifests));
        for manifest in &manifests {
            let mut stored = plane.api.get(&path_of(manifest)).unwrap();
            if manifest["webhooks"].is_array() {
                stored["webhooks"][0]["clientConfig"]["caBundle"] = "YWJj".into();
                plane.api.update("cert-manager-cainjector", &stored).unwrap();
            } else if manifest["rules"].is_array() {
                wait_until("the rules", || {
                    plane.api.get(&path_of(manifest)).unwrap()["rules"][0].is_object()
                });
            }
        }

        let out_of_sync = || {
            argo.verdict(mode);
            let resources = argo.stored(mode)["status"]["resources"].take();
            let differing =
                resources.as_array().unwrap().iter().filter(|it| it["status"] != "Synced");
            BTreeSet::from_iter(differing.map(|it| it["name"].as_str().unwrap().to_owned()))
        };
        // Argo CD's cache gets these two last.
        wait_until("the verdicts", || {
            ["rules", "placeholder"]
                .iter()
                .all(|it| out_of_sync().contains(&format!("{it}-{mode}")))
        });
        let verdicts = out_of_sync();
        assert_eq!(verdicts.contains(&format!("inner-default-{mode}")), mode == "server");
        assert_eq!(verdicts.contains(&format!("spelt{mode}s.example.com")), mode != "diff");
        assert_eq!(explained(&plane, &manifests), (1, verdicts), "{mode}");
    }

    // A new HPA over replicas that Git pins is a fight, unless the application ignores them.
    let pinned = loops::deployment("pinned", 2);
    let autoscaler = loops::hpa(&plane, "new", "pinned", &[loops::cpu_metric()]);
    argo.wait_for_sync(
        "pinned",
        &argo.deploy(&argo.application("pinned"), std::slice::from_ref(&pinned)),
    );
    let both = [pinned, autoscaler];
    for manifests in [&both[..], &both[1..]] {
        assert_eq!(explained(&plane, manifests), (1, ["pinned".into()].into()));
    }
    let rule = json!({"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]});
    let path = path_of(&argo.application("pinned"));
    plane.api.patch("setup", &path, &json!({"spec": {"ignoreDifferences": [rule]}})).unwrap();
    assert_eq!(explained(&plane, &both), (0, [].into()));
}

#[test]
fn on_a_current_server() {
    isolated(NEWEST, explain_agrees_with_argo_cd);
}

#[test]
fn on_an_old_server() {
    isolated(MIDDLE, explain_agrees_with_argo_cd);
}
