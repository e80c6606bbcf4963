//! The chart's variants, and the plain manifests that are made from it.

use std::{fs, process::Command};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    NEWEST,
    alerting::start_loops,
    files::{self, items, of_kind, text},
    programs::{helm, install_operator_crds, kubectl, objects_in, output_of, run_deployment},
    support::{control_plane::ControlPlane, loops::NAMESPACE, process::provide, wait_until},
};

const TEMPLATE: [&str; 3] = ["template", "loopwatch", "--kube-version=1.34.0"];

pub(crate) fn render(values: &Value) -> Vec<Value> {
    let home = TempDir::new().unwrap();
    files::documents(&output_of(&mut helm(home.path(), &TEMPLATE, values)))
}

fn everything() -> Value {
    json!({
        "replicas": 2,
        "image": {"repository": "registry.example/loopwatch", "digest": format!("sha256:{}", "0".repeat(64))},
        "imagePullSecrets": [{"name": "registry"}],
        "logFormat": "json",
        "pageUrl": "https://loopwatch.example",
        "pageService": {"enabled": true, "annotations": {"example.com/a": "b"}},
        "extraArgs": ["--exclude-resources=pods"],
        "extraEnv": [{"name": "TZ", "value": "UTC"}],
        "config": {"timing": {"burst": "1m"}},
        "serviceAccount": {"name": "watcher", "annotations": {"example.com/a": "b"}},
        "rbac": {"extraResources": {"monitoring.coreos.com": ["servicemonitors", "prometheusrules"]}},
        "podLabels": {"team": "platform"},
        "podAnnotations": {"example.com/a": "b"},
        "priorityClassName": "system-cluster-critical",
        "tolerations": [{"operator": "Exists"}],
        "networkPolicy": {"enabled": true, "apiServer": [{"ipBlock": {"cidr": "192.0.2.0/28"}}], "pageReaders": [{"podSelector": {}}]},
        "serviceMonitor": {"enabled": true},
        "prometheusRule": {"enabled": true},
        "dashboard": {"enabled": true},
        "alerts": {"unstoredWrites": {"enabled": true}, "severity": {"hotLoop": "page"}},
    })
}

fn one_namespace() -> Value {
    json!({"watchNamespace": NAMESPACE, "emitEvents": true, "persistence": {"enabled": true}, "config": {"timing": {"burst": "2s"}}})
}

/// Installs a release named after its new namespace, where the restricted profile is enforced.
pub(crate) fn install(plane: &ControlPlane, namespace: &str, values: &Value) {
    plane.api.create_namespace(namespace);
    kubectl(
        plane,
        &["label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted"],
    );
    let args = ["install", namespace, "--namespace", namespace];
    output_of(&mut helm(&plane.file(""), &args, values));

    // Unlike helm, kubectl has the server refuse a field that it does not know.
    let rendered = plane.file("rendered.yaml");
    let args = ["template", namespace, "--validate", "--namespace", namespace];
    fs::write(&rendered, output_of(&mut helm(&plane.file(""), &args, values))).unwrap();
    kubectl(
        plane,
        &["apply", "--validate=strict", "--dry-run=server", "-f", rendered.to_str().unwrap()],
    );

    let template = &objects_in(plane, namespace, "deployments")[0]["spec"]["template"];
    let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "namespace": namespace}, "spec": template["spec"]});
    assert_eq!(pod["spec"]["containers"][0]["securityContext"]["readOnlyRootFilesystem"], true);
    assert_eq!(pod["spec"]["containers"][0]["securityContext"]["runAsGroup"], 65532);
    plane.api.create("test", &pod).unwrap();
    pod["metadata"]["name"] = "b".into();
    pod["spec"]["securityContext"] = Value::Null;
    assert!(plane.api.create("test", &pod).unwrap_err().to_string().contains("PodSecurity"));
}

#[test]
fn the_server_accepts_each_variant_and_loopwatch_runs_in_it() {
    let plane = ControlPlane::start(NEWEST);
    install(&plane, "plain", &json!({}));
    install_operator_crds(&plane);

    install(&plane, "everything", &everything());
    assert_eq!(objects_in(&plane, "everything", "poddisruptionbudgets,networkpolicies").len(), 2);
    let loopwatch = run_deployment(&plane, "everything");
    assert_eq!(loopwatch.sum("loopwatch_watch_up", &[("group", "monitoring.coreos.com")]), 2);
    assert_eq!(loopwatch.sum("loopwatch_watch_up", &[("resource", "pods")]), 0);

    install(&plane, NAMESPACE, &one_namespace());
    assert_eq!(objects_in(&plane, NAMESPACE, "persistentvolumeclaims").len(), 1);
    let may = |account: &str, request: &str| {
        let mut can_i = plane.kubectl();
        can_i.args([
            "auth",
            "can-i",
            &format!("--as=system:serviceaccount:{account}:{account}-loopwatch"),
        ]);
        can_i.args(request.split(' ')).output().unwrap().stdout.starts_with(b"yes")
    };
    for (account, request, expected) in [
        ("plain", "watch deployments -A", true),
        ("plain", "get deployments -A", true),
        ("plain", "get deployments --subresource=scale -A", true),
        ("plain", "list secrets -n shop", false),
        ("plain", "create events.events.k8s.io -n shop", false),
        ("shop", "watch deployments -n shop", true),
        ("shop", "watch deployments -n plain", false),
        ("shop", "watch nodes", false),
    ] {
        assert_eq!(may(account, request), expected, "{account}: {request}");
    }

    let _loopwatch = run_deployment(&plane, NAMESPACE);
    let _loops = start_loops(&plane);
    wait_until("the Event", || {
        kubectl(&plane, &["describe", "deployments", "-n", NAMESPACE]).contains("UpdateLoop")
    });
}

#[test]
fn an_older_server_accepts_the_chart() {
    let plane = ControlPlane::start("1.25.3");
    install_operator_crds(&plane);
    install(&plane, "everything", &everything());
    let loopwatch = run_deployment(&plane, "everything");
    assert_eq!(loopwatch.sum("loopwatch_watch_forbidden", &[]), 0);
}

#[test]
fn helm_lint_passes() {
    let home = TempDir::new().unwrap();
    for values in
        [json!({}), everything(), one_namespace(), json!({"admissionWebhook": {"enabled": true}})]
    {
        output_of(&mut helm(home.path(), &["lint", "--strict", "--kube-version=1.34.0"], &values));
    }
}

#[test]
fn a_mistake_in_the_values_is_refused() {
    let home = TempDir::new().unwrap();
    let rules = json!({"enabled": true});
    for (values, complaint) in [
        (json!({"replicaCount": 2}), "replicaCount"),
        (json!({"replicas": 2, "persistence": {"enabled": true}}), "cannot share a state file"),
        (json!({"rbac": {"extraResources": {"": ["*"]}}}), "would include Secrets"),
        (json!({"rbac": {"extraResources": {"*": ["*"]}}}), "does not match"),
        (json!({"config": {"severity": {"spawn": "page"}}}), "Set alerts.severity"),
        (json!({"serviceAccount": {"create": false}}), "set serviceAccount.name"),
        (
            json!({"prometheusRule": rules, "alerts": {"disabled": ["Loop"]}}),
            "there is no alert Loop",
        ),
        (
            json!({"prometheusRule": rules, "watchNamespace": "shop", "alerts": {"unstoredWrites": rules}}),
            "cannot work with watchNamespace",
        ),
        (json!({"pageUrl": "loopwatch.example"}), "pageUrl"),
        (json!({"pageUrl": "https://loopwatch.example/#incident"}), "pageUrl"),
        (json!({"page": false, "pageService": rules}), "needs page: true"),
        (json!({"admissionWebhook": rules, "replicas": 2}), "needs replicas: 1"),
        (
            json!({"admissionWebhook": {"enabled": true, "existingSecret": "a"}}),
            "needs admissionWebhook.caBundle",
        ),
        (
            json!({"admissionWebhook": {"enabled": true, "excludeNamespaces": ["default"]}}),
            "the webhook's probe",
        ),
    ] {
        let output = helm(home.path(), &TEMPLATE, &values).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && message.contains(complaint), "{values}: {message}");
    }
}

#[test]
fn the_account_only_reads_and_has_no_secrets_and_a_wildcard_only_for_statuses() {
    let objects = files::documents(&files::read("manifests/base/loopwatch.yaml"));
    let rules = &of_kind(&objects, "ClusterRole")["rules"];
    let wide = Vec::from_iter(items(rules).iter().filter(|rule| rule.to_string().contains('*')));
    assert_eq!(wide, [&json!({"apiGroups": ["*"], "resources": ["*/status"], "verbs": ["get"]})]);
    assert!(!rules.to_string().contains("secrets"));
    let mut verbs: Vec<_> =
        items(rules).iter().flat_map(|rule| items(&rule["verbs"])).map(text).collect();
    verbs.sort_unstable();
    verbs.dedup();
    assert_eq!(verbs, ["get", "list", "watch"]);
}

#[test]
fn the_plain_manifests_are_what_the_chart_gives() {
    // The script would install it too, but not in turn with the other tests.
    provide(&["helm"]);
    let fresh = TempDir::new().unwrap();
    output_of(Command::new(files::path("scripts/render-manifests")).arg(fresh.path()));
    let folders = fs::read_dir(fresh.path()).unwrap().flatten();
    let made: Vec<_> = folders.flat_map(|f| fs::read_dir(f.path()).unwrap().flatten()).collect();
    assert!(!made.is_empty());
    for file in made.iter().map(fs::DirEntry::path) {
        let name = format!("manifests/{}", file.strip_prefix(fresh.path()).unwrap().display());
        let is_current = files::read(&name) == fs::read_to_string(file).unwrap();
        assert!(is_current, "{name} is out of date; run `make manifests`");
    }
}

#[test]
fn the_chart_names_this_version_and_carries_the_dashboard() {
    assert_eq!(files::yaml("manifests/chart/Chart.yaml")["appVersion"], env!("CARGO_PKG_VERSION"));
    let objects = render(&json!({"dashboard": {"enabled": true}}));
    let map = of_kind(&objects, "ConfigMap");
    assert_eq!(map["metadata"]["labels"]["grafana_dashboard"], "1");
    let carried: Value = serde_json::from_str(text(&map["data"]["loopwatch.json"])).unwrap();
    assert_eq!(carried, files::dashboard());
}
