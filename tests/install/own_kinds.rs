//! Each way of letting loopwatch see an operator's kinds, with `check` as the witness.

use std::fs;

use serde_json::{Value, json};

use crate::{
    NEWEST,
    chart::install,
    programs::{kubectl, run_deployment},
    support::{
        api::Api,
        clients::log_in,
        control_plane::ControlPlane,
        loopwatch::{Finished, run_to_end},
        wait_until,
    },
};

fn check(plane: &ControlPlane, account: &str, flags: &[&str]) -> Finished {
    let account = format!("system:serviceaccount:{account}");
    run_to_end(&plane.file("admin.kubeconfig"), &[&["check", "--as", &account], flags].concat())
}

fn forbidden(plane: &ControlPlane, account: &str) -> Value {
    let run = check(plane, account, &["-o", "json", "--resources", "*,secrets"]);
    serde_json::from_str::<Value>(&run.stdout).expect(&run.stderr)["forbidden"].take()
}

fn start() -> ControlPlane {
    let mut plane = ControlPlane::start(NEWEST);
    plane.start_only("clusterrole-aggregation");
    for (group, kind) in
        [("example.com", "Widget"), ("example.com", "Gadget"), ("viewed.example", "Thing")]
    {
        plane.api.install_crd(group, "v1", kind);
    }
    let labels = json!({"rbac.authorization.k8s.io/aggregate-to-view": "true"});
    let role = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole",
        "metadata": {"name": "things", "labels": labels},
        "rules": [{"apiGroups": ["viewed.example"], "resources": ["things"], "verbs": ["get", "list", "watch"]}],
    });
    plane.api.create("helm", &role).unwrap();
    plane
}

#[test]
fn the_default_role_reads_any_custom_resource_and_never_a_secret() {
    let plane = start();
    install(&plane, "wide", &json!({}));
    install(&plane, "narrow", &json!({"rbac": {"customResources": false}}));
    assert_eq!(forbidden(&plane, "wide:wide-loopwatch"), json!(["secrets"]));

    plane.api.install_crd("later.example", "v1", "Latecomer");
    for (version, kind) in [("later.example/v1", "Latecomer"), ("v1", "Secret")] {
        let metadata = json!({"name": "a", "namespace": "wide"});
        let object = json!({"apiVersion": version, "kind": kind, "metadata": metadata});
        plane.api.create("helm", &object).unwrap();
    }
    let [wide, narrow] =
        ["wide", "narrow"].map(|it| Api::new(&log_in(&plane, it, &format!("{it}-loopwatch"))));
    let status = "/apis/later.example/v1/namespaces/wide/latecomers/a/status";
    assert!(wide.get(status).is_ok() && narrow.get(status).is_err());
    for path in ["", "/a", "/a/status"] {
        assert!(wide.get(&format!("/api/v1/namespaces/wide/secrets{path}")).is_err(), "{path}");
    }
}

#[test]
fn the_chart_takes_whole_groups_and_the_view_role_and_secrets_stay_out() {
    let plane = start();
    install(
        &plane,
        "groups",
        &json!({"rbac": {"customResources": false, "extraResources": {"example.com": ["*"]}}}),
    );
    assert_eq!(
        forbidden(&plane, "groups:groups-loopwatch"),
        json!(["secrets", "things.viewed.example"])
    );
    let loopwatch = run_deployment(&plane, "groups");
    assert_eq!(loopwatch.sum("loopwatch_watch_up", &[("group", "example.com")]), 2);

    install(&plane, "viewer", &json!({"rbac": {"customResources": false, "view": true}}));
    let rest = json!(["secrets", "gadgets.example.com", "widgets.example.com"]);
    let sorted = |mut names: Value| {
        names.as_array_mut().unwrap()[1..].sort_by_key(Value::to_string);
        names
    };
    wait_until("the view role", || sorted(forbidden(&plane, "viewer:viewer-loopwatch")) == rest);
}

#[test]
fn kustomize_takes_them_too() {
    let plane = start();
    for folder in ["manifests", "manifests/own-kinds", "manifests/view"] {
        kubectl(&plane, &["apply", "-k", folder]);
    }
    wait_until("the roles", || forbidden(&plane, "loopwatch:loopwatch") == json!(["secrets"]));
}

#[test]
fn the_role_that_check_prints_is_the_one_step_that_covers_the_rest() {
    let (plane, account) = (start(), "plain:plain-loopwatch");
    install(&plane, "plain", &json!({"rbac": {"customResources": false}}));
    let before = check(&plane, account, &[]);
    let (found, remedy) = before.stdout.split_once("This permits the rest.").expect(&before.stderr);
    let (covered, uncovered) = found.split_once("Not permitted\n").unwrap();
    assert!(
        before.code == 1
            && covered.contains("apps: ")
            && uncovered.contains("viewed.example: things")
    );
    assert!(!remedy.contains("secrets"), "{remedy}");

    let role = plane.file("role.yaml");
    fs::write(&role, &before.stdout).unwrap();
    kubectl(&plane, &["apply", "-f", role.to_str().unwrap()]);
    wait_until("the role", || check(&plane, account, &[]).code == 0);

    let local = ["-n", "plain,default", "--resources", "cm"];
    fs::write(&role, check(&plane, "plain:new", &local).stdout).unwrap();
    assert_eq!(
        kubectl(&plane, &["apply", "-f", role.to_str().unwrap()]).matches("role.rbac").count(),
        2
    );
    wait_until("the Roles", || check(&plane, "plain:new", &local).code == 0);

    let elsewhere = check(&plane, account, &["-n", "shpo", "--resources", "cm,a.example.org"]);
    assert_eq!(elsewhere.code, 1);
    for line in
        ["a.example.org: the cluster does not serve it", "namespace shpo: it does not exist"]
    {
        assert!(elsewhere.stdout.contains(line), "{}", elsewhere.stdout);
    }
}
