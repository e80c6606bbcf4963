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
            json!({"replicas": null}),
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

fn fix(finding: &Value) -> &str {
    finding["causes"][0]["fix"].as_str().unwrap()
}

#[test]
fn churn_gets_its_cause_from_what_the_value_is() {
    type Patch = fn(usize, f64) -> Value;
    let cases: [(Patch, &str, bool); 9] = [
        (|_, at| annotation("checked", timestamp(at)), "generated-value", false),
        (|n, _| annotation("nonce", random_text(n)), "generated-value", false),
        (|n, _| json!({"data": {"password": random_text(n)}}), "generated-value", true),
        (|_, at| json!({"data": {"rendered": timestamp(at)}}), "generated-value", false),
        (
            |n, at| annotation("note", format!("try {n} at {}", timestamp(at))),
            "retry-record",
            false,
        ),
        (|n, _| annotation("note", random_text(n).repeat(40)), "own-record", false),
        (|n, _| json!({"data": {"counter": (n + 500).to_string()}}), "unexplained", false),
        (|n, _| json!({"spec": {"level": 3 * n}}), "unexplained", false),
        (
            |_, at| json!({"spec": {"template": {"spec": {"containers": []}, "metadata": {"annotations": {"restartedAt": timestamp(at)}}}}}),
            "frequent-restart",
            false,
        ),
    ];
    for (patch, code, is_credential) in cases {
        let finding = &findings_in(&steadily(Object::widget(json!({})), "operator", 2.0, patch))[0];
        assert_eq!(
            (codes(finding), fix(finding).contains("credential")),
            (vec![(code, false)], is_credential),
            "{finding:#}"
        );
        assert!(!fix(finding).contains("a fixed value"), "an operator has no manifest");
    }
}

#[test]
fn only_a_declared_value_is_to_be_pinned_and_not_if_it_expires() {
    let secret = Object::named("v1", "Secret", "login");
    let text =
        steadily(secret, "helm-controller", 600.0, |n, _| json!({"data": {"key": random_text(n)}}));
    let found = findings_in(&text);
    let fix = fix(&found[0]);
    assert!(fix.contains("a fixed value") && fix.contains("never pin one that expires"), "{fix}");
}

#[test]
fn a_dated_note_is_a_retry_record_if_its_writer_reports_a_failure() {
    for (reporter, code) in [("provider", "retry-record"), ("other", "generated-value")] {
        let mut bucket = Object::widget(json!({}));
        let failing = json!({"type": "Synced", "status": "False", "reason": "ReconcileError"});
        bucket.update(0.5, reporter, json!({"status": {"conditions": [failing]}}));
        let finding = &findings_in(&steadily(bucket, "provider", 3.0, |_, at| {
            annotation("tried", timestamp(at))
        }))[0];
        assert_eq!(codes(finding), [(code, false)]);
        assert_eq!(finding.to_string().contains("ReconcileError"), reporter == "provider");
    }
}

#[test]
fn a_value_that_stays_for_a_moment_is_one_writers_own_doing() {
    for (stay, expected) in [
        (0.2, &[("self-undo", false)][..]),
        (15.0, &[("two-instances", false), ("self-undo", false)]),
    ] {
        let mut widget = Object::widget(json!({}));
        for (_, at) in beats(8, 30.0) {
            widget.update(at, "operator", json!({"spec": {"mode": "a"}}));
            widget.update(at + stay, "operator", json!({"spec": {"mode": "b"}}));
        }
        assert_eq!(codes(&expect(&[&widget], "fight", &["operator"])), expected);
    }
}

#[test]
fn quantity_form_needs_a_quantity_of_the_writers_own_that_has_another_spelling() {
    for (cpu, owner, code) in [
        ("1", "operator", "quantity-form"),
        ("100m", "operator", "needless-write"),
        ("1", "helm", "needless-write"),
    ] {
        let mut web = Object::new(
            "apps/v1",
            "Deployment",
            "web",
            owner,
            json!({"spec": {"limits": {"cpu": cpu}}}),
        );
        beats(6, 60.0).for_each(|(_, at)| web.update(at, "operator", json!({})));
        assert_eq!(codes(&expect(&[&web], "noop", &["operator"])), [(code, false)]);
    }
}

#[test]
fn growth_is_certain_only_if_it_adds_copies() {
    for are_copies in [true, false] {
        let entry = |n| random_text(if are_copies { 0 } else { n });
        let scene = steadily(
            Object::widget(json!({})),
            "operator",
            1.0,
            |n, _| json!({"spec": {"list": Vec::from_iter((0..n).map(entry))}}),
        );
        assert_eq!(codes(&findings_in(&scene)[0]), [("endless-append", are_copies)]);
    }
}

#[test]
fn only_argo_cd_prunes_by_a_copied_mark_and_only_what_has_no_owner() {
    let owner = json!([{"apiVersion": "example.com/v1", "kind": "Widget", "name": "thing"}]);
    for (label, owners, code, suspects) in [
        ("argocd.argoproj.io/instance", Value::Null, "pruned-child", 1),
        ("argocd.argoproj.io/instance", owner, "repeated-deletion", 0),
        ("kustomize.toolkit.fluxcd.io/name", Value::Null, "repeated-deletion", 0),
    ] {
        let mut child = Object::new(
            "v1",
            "ConfigMap",
            "child",
            "operator",
            json!({"metadata": {"labels": {label: "shop"}, "ownerReferences": owners}}),
        );
        for (_, at) in beats(6, 180.0) {
            child.delete(at);
            child.create(at + 1.0, "operator");
        }
        let finding = expect(&[&child], "recreate", &["operator"]);
        assert_eq!(
            (codes(&finding)[0].0, finding["suspects"].as_array().unwrap().len()),
            (code, suspects)
        );
    }
}

#[test]
fn argo_cd_must_not_respect_ignored_differences_inside_a_custom_resources_list() {
    for (version, kind, may_respect) in [
        ("argoproj.io/v1alpha1", "Rollout", false),
        ("gateway.networking.k8s.io/v1", "HTTPRoute", false),
        ("apps/v1", "Deployment", true),
    ] {
        let marks = json!({"metadata": {"labels": {"app.kubernetes.io/instance": "shop"}}});
        let mut object = Object::new(version, kind, "web", "argocd-controller", marks);
        for (n, at) in beats(14, 30.0) {
            object.update(
                at,
                ["argocd-controller", "sizer"][n % 2],
                json!({"spec": {"containers": [{"name": "app", "cpu": n % 2}]}}),
            );
        }
        let finding = expect(&[&object], "fight", &["argocd-controller", "sizer"]);
        assert!(fix(&finding).contains("jqPathExpressions"), "{finding:#}");
        assert_eq!(fix(&finding).contains("RespectIgnoreDifferences"), may_respect);
    }
}

#[test]
fn the_flux_release_fits_the_api_version_and_pipecds_id_is_called_one() {
    let text = recordings::text("flux-hpa-noop");
    assert!(fix(&findings_in(&text)[0]).contains("kustomize-controller to 0.19"));
    assert!(fix(&findings_in(&text.replace("v2beta2", "v2"))[0]).contains("Flux to 0.39"));
    assert!(
        fix(&findings_in(&recordings::text("pipecd-hpa-order"))[0])
            .contains("the PipeCD application with ID")
    );
}
