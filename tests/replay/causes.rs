//! A finding names the source, the cause and a fix in that tool's terms.

use serde_json::{Value, json};

use crate::{findings_in, recordings, scene::*};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

fn codes(finding: &Value) -> Vec<(&str, bool)> {
    let causes = finding["causes"].as_array().unwrap();
    causes.iter().map(|cause| (cause["code"].as_str().unwrap(), cause["certain"] == true)).collect()
}

/// kubectl keeps applying `sent`, and the server keeps storing `stored`.
fn applied_again(kind: &str, name_in_manifest: &str, mut sent: Value, mut stored: Value) -> Value {
    sent["kind"] = kind.into();
    sent["metadata"] = json!({"name": name_in_manifest});
    stored["metadata"] = annotation(LAST_APPLIED, sent.to_string())["metadata"].take();
    let api_version = if kind == "Deployment" { "apps/v1" } else { "autoscaling/v2" };
    let mut object = Object::new(api_version, kind, "web", "kubectl-client-side-apply", stored);
    beats(6, 300.0).for_each(|(_, at)| object.update(at, "kubectl-client-side-apply", json!({})));
    expect(&[&object], "noop", &["kubectl-client-side-apply"])
}

#[test]
fn the_last_applied_manifest_proves_a_noops_cause() {
    let hpa = |kind: &str, value: &str| json!({"spec": {"metrics": [{"external": {"target": {"type": kind, "value": value}}}]}});
    let mut with_status = hpa("Value", "1");
    with_status["status"] = json!({"currentReplicas": 0});
    let cases = [
        (hpa("AverageValue", "1"), "hpa-target-type"),
        (hpa("Value", "1000m"), "quantity-form"),
        (with_status, "status-in-manifest"),
        (json!({"spec": {"behavior": {}}}), "empty-value"),
    ];
    for (sent, code) in cases {
        assert_eq!(
            codes(&applied_again("HorizontalPodAutoscaler", "web", sent, hpa("Value", "1"))),
            [(code, true)]
        );
    }
}

#[test]
fn a_copied_last_applied_annotation_proves_nothing() {
    let limits = |cpu| json!({"spec": {"limits": {"cpu": cpu}}});
    let finding = applied_again("Deployment", "another", limits("1000m"), limits("1"));
    assert_eq!(codes(&finding), [("quantity-form", false)]);
}

/// `manager` keeps resetting the replicas of a Deployment that has these marks.
fn replica_fight(manager: &str, marks: Value) -> Value {
    let mut web = Object::deployment(marks);
    for (_, at) in beats(6, 60.0) {
        web.update(at, manager, replicas(2));
        web.scale(at + 10.0, HPA_CONTROLLER, 5);
    }
    let mut found = findings(&[&web, &Object::hpa("web", "web")]);
    assert_eq!(codes(&found[0]), [("replicas-in-manifest", true)]);
    assert!(found[0]["causes"][0]["fix"].as_str().unwrap().contains("Risk: "));
    found.remove(0)
}

#[test]
fn each_tool_gets_its_own_setting() {
    let target = json!({"group": "apps", "kind": "Deployment", "namespace": "shop", "name": "web"});
    let flux_rule = json!([{"paths": ["/spec/replicas"], "target": target}]);
    let mut argo_rule = target.clone();
    argo_rule["jsonPointers"] = json!(["/spec/replicas"]);
    let cases = [
        (
            "kustomize-controller",
            json!({"labels": {"kustomize.toolkit.fluxcd.io/name": "app"}}),
            "flux",
            json!({"ignore": flux_rule}),
        ),
        (
            "helm-controller",
            json!({"labels": {"helm.toolkit.fluxcd.io/name": "app"}, "annotations": {"meta.helm.sh/release-name": "app"}}),
            "flux",
            json!({"driftDetection": {"ignore": flux_rule}}),
        ),
        (
            "argocd-controller",
            json!({"annotations": {"argocd.argoproj.io/tracking-id": "app:apps/Deployment:shop/web"}}),
            "argocd",
            json!({"ignoreDifferences": [argo_rule], "syncPolicy": {"syncOptions": ["RespectIgnoreDifferences=true"]}}),
        ),
        (
            "kubectl-client-side-apply",
            json!({"annotations": {"pipecd.dev/managed-by": "piped", "pipecd.dev/application": "app"}}),
            "pipecd",
            json!({"driftDetection": {"ignoreFields": ["apps/v1:Deployment:shop:web#spec.replicas"]}}),
        ),
        ("helm", json!({"annotations": {"meta.helm.sh/release-name": "app"}}), "helm", Value::Null),
    ];
    for (manager, metadata, tool, spec) in cases {
        let finding = replica_fight(manager, json!({"metadata": metadata}));
        assert_eq!(finding["sources"].as_array().unwrap().len(), 1, "{finding:#}");
        assert_eq!(
            (&finding["sources"][0]["tool"], &finding["sources"][0]["name"]),
            (&json!(tool), &json!("app"))
        );
        assert_eq!(finding["causes"][0]["setting"]["spec"], spec);
        assert!(finding["causes"][0]["fix"].as_str().unwrap().contains("one pod"));
    }
}

#[test]
fn marks_that_an_operator_copied_do_not_name_the_source() {
    let mut child = owned_by("example.com/v1", "Widget", "thing");
    child["metadata"]["labels"] = json!({"kustomize.toolkit.fluxcd.io/name": "apps"});
    let sources = &replica_fight("operator", child)["sources"];
    assert_eq!(
        *sources,
        json!([{"tool": "owner", "kind": "Widget", "namespace": null, "name": "thing"}])
    );

    let mut copy =
        annotation("argocd.argoproj.io/tracking-id", "app:example.com/Widget:shop/thing");
    copy["metadata"]["labels"] = json!({"app.kubernetes.io/instance": "app"});
    assert_eq!(replica_fight("operator", copy)["sources"], json!([]));
}

#[test]
fn two_hpas_on_one_workload() {
    let mut web = Object::deployment(replicas(3));
    beats(12, 7.5).for_each(|(n, at)| web.scale(at, HPA_CONTROLLER, [3, 6][n % 2]));
    let finding = expect(
        &[&web, &Object::hpa("cpu", "web"), &Object::hpa("queue", "web")],
        "fight",
        &[HPA_CONTROLLER],
    );
    assert_eq!(codes(&finding), [("several-autoscalers", true)]);
}

#[test]
fn an_erased_finalizer_names_its_owner_and_suspects_the_other_updater() {
    let mut widget =
        Object::new("example.com/v1", "Widget", "thing", "operator", json!({"spec": {"a": 1}}));
    for (_, at) in beats(6, 30.0) {
        widget.update(at, "guard", json!({"metadata": {"finalizers": ["example.com/guard"]}}));
        widget.update(at + 29.0, "operator", json!({"metadata": {"finalizers": null}}));
    }
    let finding = expect(&[&widget], "fight", &["guard"]);
    assert_eq!(
        (codes(&finding), &finding["suspects"]),
        (vec![("erased-finalizer", true)], &json!(["operator"]))
    );
    assert_eq!(finding["fields"], json!([r#"metadata.finalizers["example.com/guard"]"#]));
}

#[test]
fn the_recordings_get_their_causes() {
    for (name, code) in [
        ("aggregated-rules", "aggregated-rules"),
        ("annotation-erased", "erased-annotation"),
        ("annotation-grows", "endless-append"),
        ("ca-bundle-placeholder", "injected-field"),
        ("empty-map-noop", "empty-value"),
        ("env-shuffled", "unstable-order"),
        ("hpa-flapping", "early-scale-down"),
        ("ingress-two-publishers", "two-instances"),
        ("keda-against-hpa", "keda-idle-replicas"),
        ("pruned-and-recreated", "pruned-child"),
        ("status-timestamp", "status-stamp"),
        ("template-timestamp", "generated-value"),
    ] {
        assert_eq!(codes(&findings_in(&recordings::text(name))[0])[0].0, code, "{name}");
    }
}

#[test]
fn a_declared_job_that_deletes_itself_runs_again_and_again() {
    let spec = json!({"spec": {"ttlSecondsAfterFinished": 60}});
    let mut job = Object::new("batch/v1", "Job", "migrate", "argocd-controller", spec);
    for at in irregular_times(5) {
        job.delete(at);
        job.create(at + 3.0, "argocd-controller");
    }
    assert_eq!(
        codes(&expect(&[&job], "recreate", &["argocd-controller"])),
        [("expiring-job", false)]
    );
}

#[test]
fn a_pruned_secret_is_found_though_its_password_is_new_each_time() {
    let marked = json!({"metadata": {"labels": {"argocd.argoproj.io/instance": "shop"}}});
    let [mut pruned, mut rotated] = [("pruned", marked), ("rotated", json!({}))]
        .map(|(name, content)| Object::new("v1", "Secret", name, "operator", content));
    for (n, at) in beats(8, 180.0) {
        for secret in [&mut pruned, &mut rotated] {
            secret.delete(at);
            secret.redefine(json!({"data": {"password": random_text(n)}}));
            secret.create(at + 1.0, "operator");
        }
    }
    assert_eq!(
        codes(&expect(&[&pruned, &rotated], "recreate", &["operator"])),
        [("pruned-child", false)]
    );
}

#[test]
fn a_status_has_no_manifest_to_take_an_injected_field_out_of() {
    let mut route = Object::widget(json!({}));
    for (n, at) in beats(30, 1.0) {
        let manager = ["pilot-discovery", "gateway"][n % 2];
        route.update(at, manager, json!({"status": {"controller": manager}}));
    }
    let finding = expect(&[&route], "fight", &["gateway", "pilot-discovery"]);
    assert_eq!(codes(&finding), [("contested-field", false)]);
}
