//! A fix ends the loop in the tool that it names, and keeps no later change from arriving.

use serde_json::{Value, json};

use crate::{findings_in, scene::*};

const ARGO_CD: &str = "argocd-controller";
const FLUX: &str = "kustomize-controller";
const RESPECT: &str = "RespectIgnoreDifferences=true";

fn declared_by(tool: &str, api_version: &str, kind: &str, mut content: Value) -> Object {
    content["metadata"]["labels"] = match tool {
        ARGO_CD => json!({"argocd.argoproj.io/instance": "shop"}),
        FLUX => json!({"kustomize.toolkit.fluxcd.io/name": "shop"}),
        "helm-controller" => json!({"helm.toolkit.fluxcd.io/name": "shop"}),
        _ => json!({}),
    };
    if tool == "piped" {
        content["metadata"]["annotations"] =
            json!({"pipecd.dev/managed-by": "piped", "pipecd.dev/application": "shop"});
    }
    Object::new(api_version, kind, "web", tool, content)
}

/// Their CRD, as kustomize-controller 1.9 has it.
fn kustomizations_that_ignore() -> Object {
    let schema = json!({"properties": {"spec": {"properties": {"ignore": {"type": "array"}}}}});
    let content = json!({"spec": {"versions": [{"schema": {"openAPIV3Schema": schema}}]}});
    let name = "kustomizations.kustomize.toolkit.fluxcd.io";
    Object::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, "flux", content)
}

/// The first cause of a fight between `tool` and `rival`, which send `declared` and `wanted`. The
/// finding can open on either one's write, so it is given for both.
fn fight(
    (api_version, kind): (&str, &str),
    (tool, declared): (&str, Value),
    (rival, wanted): (&str, Value),
) -> [Value; 2] {
    [0, 1].map(|first| {
        let start = if first == 0 { &wanted } else { &declared };
        let mut object = declared_by(tool, api_version, kind, start.clone());
        for (n, at) in beats(24, 30.0) {
            match (n + first) % 2 {
                1 => object.apply(at, tool, declared.clone()),
                _ => object.update(at, rival, wanted.clone()),
            }
        }
        let found = findings(&[&object, &kustomizations_that_ignore()]);
        assert_eq!((found.len(), &found[0]["pattern"]), (1, &json!("fight")), "{found:#?}");
        found[0]["causes"][0].clone()
    })
}

const DEPLOYMENT: (&str, &str) = ("apps/v1", "Deployment");
const WEBHOOKS: (&str, &str) =
    ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration");

fn pod(spec: Value) -> Value {
    json!({"spec": {"template": {"spec": spec}}})
}

fn container(key: &str, value: Value) -> Value {
    pod(json!({"containers": [{"name": "app", key: value}]}))
}

fn text(cause: &Value) -> &str {
    cause["fix"].as_str().unwrap()
}

#[track_caller]
fn says(cause: &Value, parts: &[&str]) {
    assert!(parts.iter().all(|part| text(cause).contains(part)), "{parts:?}: {cause:#}");
}

type Content = fn(&str) -> Value;

#[test]
fn argo_cd_respects_an_ignored_field_only_if_every_list_on_its_path_merges() {
    let finalizers: Content = |side| match side {
        "a" => json!({"metadata": {"finalizers": ["x/own"]}}),
        _ => json!({"metadata": {"finalizers": ["x/own", "x/guard"]}}),
    };
    let ports: Content = |side| json!({"spec": {"ports": [{"name": "http", "appProtocol": side}]}});
    let env: Content = |side| container("env", json!([{"name": "MODE", "value": side}]));
    let cases: [((&str, &str), Content, Option<&str>); 15] = [
        (DEPLOYMENT, |side| container("workingDir", side.into()), None),
        (DEPLOYMENT, env, None),
        (
            DEPLOYMENT,
            |side| container("volumeMounts", json!([{"name": "v", "subPath": side}])),
            None,
        ),
        (
            DEPLOYMENT,
            |side| pod(json!({"volumes": [{"name": "v", "hostPath": {"path": side}}]})),
            None,
        ),
        (DEPLOYMENT, finalizers, None),
        (
            ("batch/v1", "CronJob"),
            |side| json!({"spec": {"jobTemplate": container("workingDir", side.into())}}),
            None,
        ),
        (("v1", "Service"), ports, None),
        (WEBHOOKS, |side| json!({"webhooks": [{"name": "w", "sideEffects": side}]}), None),
        (
            DEPLOYMENT,
            |side| pod(json!({"tolerations": [{"key": "spot", "value": side}]})),
            Some("spec.template.spec.tolerations"),
        ),
        (
            DEPLOYMENT,
            |side| container("envFrom", json!([{"prefix": side}])),
            Some("spec.template.spec.containers[name=app].envFrom"),
        ),
        (
            ("autoscaling/v2", "HorizontalPodAutoscaler"),
            |side| json!({"spec": {"metrics": [{"type": "Pods", "pods": {"metric": {"name": side}}}]}}),
            Some("spec.metrics"),
        ),
        (
            WEBHOOKS,
            |side| json!({"webhooks": [{"name": "w", "rules": [{"scope": side}]}]}),
            Some("webhooks[name=w].rules"),
        ),
        (("argoproj.io/v1alpha1", "Rollout"), env, Some("spec.template.spec.containers")),
        (("example.com/v1", "Service"), ports, Some("spec.ports")),
        (
            ("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
            finalizers,
            Some("metadata.finalizers"),
        ),
    ];
    for (kind, content, frozen) in cases {
        for cause in fight(kind, (ARGO_CD, content("a")), ("injector", content("b"))) {
            let spec = &cause["setting"]["spec"];
            assert!(spec["ignoreDifferences"].is_array(), "{cause:#}");
            match frozen {
                None => says(&cause, &[RESPECT, "holds for all of the application's"]),
                Some(list) => {
                    assert_eq!(spec.get("syncPolicy"), None, "{cause:#}");
                    says(
                        &cause,
                        &["resets the field once", &format!("no later commit to {list} arrives")],
                    );
                }
            }
        }
    }
}

#[test]
fn a_whole_list_is_to_be_declared_and_to_ignore_it_hides_its_commits() {
    let args = |args: Value| container("args", args);
    let wanted = ("injector", args(json!(["-v", "--mesh"])));
    for cause in fight(DEPLOYMENT, (ARGO_CD, args(json!(["-v"]))), wanted.clone()) {
        assert!(
            text(&cause).starts_with("Declare ") && !text(&cause).contains(RESPECT),
            "{cause:#}"
        );
        says(&cause, &["changes only this list is not noticed", "says Synced"]);
    }
    // Half the time there is no value to tell that it is a list.
    let without = pod(json!({"containers": [{"name": "app"}]}));
    for cause in fight(DEPLOYMENT, (ARGO_CD, without), wanted) {
        assert!(!text(&cause).contains(RESPECT), "{cause:#}");
    }
}

#[test]
fn an_aggregated_roles_rules_are_ignored_as_a_whole() {
    let role = |verb| json!({"aggregationRule": {"a": 1}, "rules": [{"verbs": [verb]}]});
    let (kind, aggregator) =
        (("rbac.authorization.k8s.io/v1", "ClusterRole"), "clusterrole-aggregation-controller");
    for cause in fight(kind, (ARGO_CD, role("get")), (aggregator, role("list"))) {
        says(&cause, &[r#""jsonPointers":["/rules"]"#, RESPECT]);
    }
    for cause in fight(kind, (FLUX, role("get")), (aggregator, role("list"))) {
        says(&cause, &["Leave rules out", r#""paths":["/rules"]"#]);
    }
}

fn digest(n: usize) -> String {
    let half = |seed| xxhash_rust::xxh3::xxh3_128_with_seed(&n.to_le_bytes(), seed);
    format!("{:032x}{:032x}", half(0), half(1))
}

/// The first cause where `tool` keeps changing a pod template that reads a Secret and a ConfigMap.
fn rolled(tool: &str, template: impl Fn(usize) -> Value) -> Value {
    let volumes = json!([{"name": "a", "secret": {"secretName": "login"}}, {"name": "b", "configMap": {"name": "settings"}}]);
    let web = declared_by(tool, "apps/v1", "Deployment", pod(json!({"volumes": volumes})));
    let scene = steadily(web, tool, 30.0, |n, _| json!({"spec": {"template": template(n)}}));
    findings_in(&scene)[0]["causes"][0].clone()
}

#[test]
fn a_changing_checksum_points_to_what_it_is_made_from_and_is_never_ignored_or_pinned() {
    let (secret, both) =
        (r#"probably Secret "login"."#, r#"ConfigMap "settings" or Secret "login""#);
    type Template = fn(usize) -> Value;
    let cases: [(Template, &str); 6] = [
        (|n| annotation("checksum/secret", digest(n)), secret),
        (|n| annotation("checksum/configmap", digest(n)), r#"probably ConfigMap "settings"."#),
        (|n| annotation("example.com/configHash", random_text(n)), both),
        (|n| annotation("example.com/inputs", digest(n)), both),
        (
            |n| json!({"spec": {"containers": [{"name": "app", "env": [{"name": "SECRET_SHA", "value": random_text(n)}]}]}}),
            secret,
        ),
        (
            |n| json!({"spec": {"containers": [{"name": "app", "envFrom": [{"secretRef": {"name": random_text(n)}}]}]}}),
            "Secret or ConfigMap that it is made from",
        ),
    ];
    for (template, input) in cases {
        for tool in [ARGO_CD, FLUX, "helm-controller"] {
            let cause = rolled(tool, template);
            assert_eq!(
                (&cause["code"], &cause["setting"]),
                (&json!("generated-value"), &Value::Null)
            );
            says(&cause, &["Leave the checksum as it is", input, "only hides the loop"]);
        }
    }
    // Neither a name nor a form makes these a checksum.
    for key in ["rollme", "shard", "hashicorp.com/nonce"] {
        says(&rolled(ARGO_CD, |n| annotation(key, random_text(n))), &["a fixed value", RESPECT]);
    }
}

#[test]
fn a_checksum_counts_in_a_custom_kind_and_a_generated_credential_gets_its_warning() {
    let cause = |mut object: Object, patch: fn(usize) -> Value| {
        beats(20, 20.0).for_each(|(n, at)| object.update(at, ARGO_CD, patch(n)));
        findings_in(&recording(&[&object]))[0]["causes"][0].clone()
    };
    let mark =
        || annotation("argocd.argoproj.io/tracking-id", "shop:example.com/Widget:shop/thing");
    let patches: [fn(usize) -> Value; 2] = [
        |n| json!({"spec": {"podAnnotations": {"checksum/secret": digest(n)}}}),
        |n| json!({"spec": {"podMetadata": {"annotations": {"checksum/secret": digest(n)}}}}),
    ];
    for patch in patches {
        let cause = cause(Object::widget(mark()), patch);
        says(&cause, &["Leave the checksum as it is"]);
        assert_eq!(cause["setting"], Value::Null);
    }
    let password = |n| json!({"spec": {"values": {"password": random_text(n)}}});
    says(&cause(Object::widget(mark()), password), &["never pin one that expires", RESPECT]);
}

#[test]
fn a_variable_is_no_checksum_of_the_configuration_in_a_pod_that_reads_none() {
    let mut web = Object::deployment(json!({}));
    for (n, at) in beats(20, 20.0) {
        let container = json!({"name": "app", "env": [{"name": "GIT_SHA", "value": digest(n)}]});
        web.update(
            at,
            ARGO_CD,
            json!({"spec": {"template": {"spec": {"containers": [container]}}}}),
        );
    }
    says(&findings_in(&recording(&[&web]))[0]["causes"][0], &["a fixed value"]);
}

#[test]
fn a_declared_checksum_is_not_ignored_in_a_fight_but_another_writers_is() {
    let checksum =
        |value: Value| json!({"spec": {"template": annotation("checksum/secret", value)}});
    let reloader = ("reloader", checksum(digest(1).into()));
    for cause in fight(DEPLOYMENT, (ARGO_CD, checksum(digest(2).into())), reloader.clone()) {
        assert_eq!(cause["setting"], Value::Null);
    }
    for cause in fight(DEPLOYMENT, (ARGO_CD, checksum(Value::Null)), reloader) {
        says(&cause, &["ignoreDifferences", RESPECT]);
    }
}

const OWN_MANAGER: &str = "--field-manager=flux-client-side-apply";

#[test]
fn flux_keeps_what_kubectl_adds_only_under_another_manager_name_or_with_merge() {
    let merge = json!({"metadata": {"annotations": {"kustomize.toolkit.fluxcd.io/ssa": "Merge"}}});
    let contents: [fn(Value) -> Value; 2] =
        [|value| annotation("note", value), |value| json!({"spec": {"strategy": {"type": value}}})];
    for content in contents {
        let added = ("kubectl-patch", content("x".into()));
        for cause in fight(DEPLOYMENT, (FLUX, content(Value::Null)), added.clone()) {
            assert_eq!(cause["setting"], merge);
            assert!(text(&cause).contains(OWN_MANAGER) && !text(&cause).contains("Remove"));
        }
        for cause in fight(DEPLOYMENT, (FLUX, content("y".into())), added) {
            says(&cause, &["Remove ", OWN_MANAGER, r#"{"spec":{"ignore":"#]);
        }
        for cause in
            fight(DEPLOYMENT, (FLUX, content(Value::Null)), ("operator", content("x".into())))
        {
            assert!(
                text(&cause).starts_with("Declare ") && cause["setting"].is_null(),
                "{cause:#}"
            );
        }
    }
}

#[test]
fn flux_does_not_take_over_what_kubectl_scales() {
    let mut web = declared_by(FLUX, "apps/v1", "Deployment", replicas(2));
    for (_, at) in beats(8, 60.0) {
        web.scale(at, "kubectl", 5);
        web.apply(at + 10.0, FLUX, replicas(2));
    }
    let cause = &findings(&[&web])[0]["causes"][0];
    assert!(text(cause).starts_with("Remove spec.replicas") && !text(cause).contains(OWN_MANAGER));
}

#[test]
fn inside_an_atomic_parent_flux_ignores_only_a_path_that_its_manifest_has() {
    let tolerations = |entries: Value| pod(json!({"tolerations": entries}));
    let own = (FLUX, tolerations(json!([{"key": "own", "value": "a"}])));
    let added = tolerations(json!([{"key": "own", "value": "a"}, {"key": "spot"}]));
    let changed = tolerations(json!([{"key": "own", "value": "b"}]));
    for (rival, ignored) in [
        (("injector", added.clone()), json!(["/spec/template/spec/tolerations"])),
        (("injector", changed), json!(["/spec/template/spec/tolerations/0/value"])),
        (("kubectl-edit", added), Value::Null),
    ] {
        for cause in fight(DEPLOYMENT, own.clone(), rival) {
            assert!(text(&cause).starts_with("Declare "), "{cause:#}");
            assert_eq!(cause["setting"]["spec"]["ignore"][0]["paths"], ignored);
        }
    }
}

#[test]
fn pipecds_setting_comes_second_and_is_for_v0_only() {
    let mode = |mode| json!({"spec": {"mode": mode}});
    for cause in fight(DEPLOYMENT, ("piped", mode("a")), ("operator", mode("b"))) {
        assert!(text(&cause).starts_with("Remove spec.mode from the manifest"), "{cause:#}");
        says(&cause, &["piped v0 only", "ignoreFields", "pipecd.dev/ignore-drift-detection"]);
    }
}

#[test]
fn a_fight_with_the_aks_enforcer_offers_its_opt_out_with_the_risk() {
    let selector = |keys: &[&str]| {
        let expressions = Value::from_iter(keys.iter().map(|key| json!({"key": key})));
        json!({"webhooks": [{"name": "w", "namespaceSelector": {"matchExpressions": expressions}}]})
    };
    for tool in [ARGO_CD, FLUX, "operator"] {
        let enforcer = ("admissionsenforcer", selector(&["own", "control-plane"]));
        for cause in fight(WEBHOOKS, (tool, selector(&["own"])), enforcer) {
            assert_eq!(cause["setting"], annotation("admissions.enforcer/disabled", "true"));
            says(&cause, &["Add what admissionsenforcer puts into", "also sees kube-system"]);
        }
    }
}

/// The first cause where KEDA keeps rewriting an HPA that has `other` and then the CPU metric.
fn rewritten_by_keda(scaled_object: Option<Value>, other: &Value, version: &str) -> Value {
    let cpu = json!({"resource": {"name": "cpu", "target": {"averageUtilization": 50}}});
    let mut content = owned_by("keda.sh/v1alpha1", "ScaledObject", "api");
    content["spec"] = json!({"metrics": [other, cpu]});
    let mut hpa = Object::new(version, "HorizontalPodAutoscaler", "keda-hpa-api", "keda", content);
    beats(12, 15.0).for_each(|(_, at)| hpa.update(at, "keda", json!({})));
    let owner = scaled_object.map(|spec| {
        Object::new("keda.sh/v1alpha1", "ScaledObject", "api", "helm", json!({"spec": spec}))
    });
    let scene = recording(&Vec::from_iter(owner.iter().chain([&hpa])));
    let scene = scene
        .replace(r#""manager":"keda""#, &format!(r#""apiVersion":"{version}","manager":"keda""#));
    findings_in(&scene)[0]["causes"][0].clone()
}

#[test]
fn kedas_order_is_by_type_and_its_composite_metric_comes_last() {
    let [cpu, memory, queue] = ["cpu", "memory", "prometheus"].map(|it| json!({"type": it}));
    let of_container = json!({"type": "memory", "metadata": {"containerName": "app"}});
    let listing = |triggers: [&Value; 2]| Some(json!({"triggers": triggers}));
    let modified = |triggers: [&Value; 2]| {
        Some(json!({"triggers": triggers, "advanced": {"scalingModifiers": {"target": "2"}}}))
    };
    let [external, composite] = ["s0-queue", "composite-metric"]
        .map(|name| json!({"external": {"metric": {"name": name}}}));
    let (resource, container) =
        (json!({"resource": {"name": "memory"}}), json!({"containerResource": {"name": "memory"}}));
    let (reorder, upgrade) = ("List the cpu trigger last", "Upgrade to Kubernetes 1.27");
    let cases = [
        (listing([&cpu, &memory]), &resource, "v2", Some((true, reorder))),
        (listing([&memory, &cpu]), &resource, "v2", None),
        (listing([&cpu, &queue]), &external, "v2", None),
        (listing([&cpu, &of_container]), &container, "v2", None),
        (listing([&cpu, &queue]), &external, "v2beta2", Some((false, "upgrade KEDA to 2.1"))),
        (listing([&queue, &cpu]), &external, "v2beta2", None),
        (modified([&cpu, &queue]), &external, "v2", Some((true, upgrade))),
        (modified([&queue, &cpu]), &external, "v2", Some((true, upgrade))),
        (None, &composite, "v2", Some((true, upgrade))),
        (None, &resource, "v2", Some((false, reorder))),
        (None, &external, "v2", None),
    ];
    for (scaled_object, other, version, expected) in cases {
        let cause =
            rewritten_by_keda(scaled_object.clone(), other, &format!("autoscaling/{version}"));
        assert_eq!(
            cause["code"] == "hpa-metric-order",
            expected.is_some(),
            "{scaled_object:?}: {cause:#}"
        );
        if let Some((certain, advice)) = expected {
            assert_eq!(cause["certain"], certain, "{scaled_object:?}");
            says(&cause, &[advice]);
            assert!(advice != upgrade || !text(&cause).contains(reorder));
        }
    }
}

#[test]
fn a_patch_keeps_the_options_that_a_child_has() {
    let mut content = annotation("argocd.argoproj.io/sync-options", "Delete=false, Prune=confirm");
    content["metadata"]["labels"] = json!({"argocd.argoproj.io/instance": "shop"});
    let mut child = Object::new("v1", "ConfigMap", "child", "operator", content);
    for (_, at) in beats(12, 20.0) {
        child.delete(at);
        child.create(at + 1.0, "operator");
    }
    let patch = &findings_in(&recording(&[&child]))[0]["causes"][0]["patch"];
    let options = &patch["body"]["metadata"]["annotations"]["argocd.argoproj.io/sync-options"];
    assert_eq!((&patch["type"], options), (&json!("merge"), &json!("Delete=false,Prune=false")));
}
