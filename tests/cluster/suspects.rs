//! When a request proves a workload, when permissions make it a suspect, and when they make none.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{
    NEWEST,
    access::permit_guest,
    config_map, hurried,
    operator::{install, rule},
    support::{
        api::path_of,
        control_plane::ControlPlane,
        eventually,
        loops::{Actor, NAMESPACE},
        loopwatch::{Loopwatch, run_to_end},
        webhook::{CONDITION, Webhook, account},
    },
};

#[test]
fn a_suspect_is_named_only_where_permissions_single_out_a_few() {
    let plane = ControlPlane::start(NEWEST);
    ["ops", NAMESPACE].iter().for_each(|name| plane.api.create_namespace(name));
    let (api, mut turns) =
        (plane.api.clone(), [("manager", "a"), ("rival", "b")].into_iter().cycle());
    let _fight = Actor::every(Duration::from_millis(100), move || {
        let (manager, mode) = turns.next().unwrap();
        api.apply(manager, &config_map("contested", json!({"mode": mode}))).unwrap();
    });
    let config = hurried(&plane);
    let suspects = |login: &str| {
        let args = [
            "scan",
            "-n",
            NAMESPACE,
            "--resources",
            "cm",
            "--for",
            "4s",
            "-o",
            "json",
            "--config",
            &config,
        ];
        let run = run_to_end(&plane.kubeconfig(login, json!({"token": login})), &args);
        let report: Value = serde_json::from_str(&run.stdout).expect(&run.stderr);
        let [writer, ..] = &report["findings"][0]["writers"].as_array().expect(&run.stdout)[..]
        else {
            panic!("{report:#}")
        };
        assert_eq!((&writer["managers"], &writer["certain"]), (&json!(["manager"]), &json!(false)));
        let names =
            writer["workloads"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap());
        format!("{}: {}", Vec::from_iter(names).join(" "), writer["evidence"].as_str().unwrap())
    };
    let expect = |login, start: &str| {
        let found = suspects(login);
        assert!(
            found.starts_with(start) && found.ends_with("audit log would settle it."),
            "{found}"
        );
    };

    // These write under their own names.
    install(&plane, "kustomize-controller", json!([rule("*", "*")]));
    install(&plane, "rival", json!([rule("", "configmaps")]));
    expect("admin", ": No workload was found that may write configmaps");
    install(&plane, "backup", json!([rule("*", "*")]));
    expect("admin", "backup: Its account may write configmaps, though 2 other");
    install(&plane, "a", json!([rule("", "configmaps")]));
    expect("admin", "a backup: Each one's account may write configmaps");
    ["b", "c"].iter().for_each(|name| install(&plane, name, json!([rule("", "configmaps")])));
    expect("admin", ": 4 workloads may write configmaps, too many");

    permit_guest(&plane, "reader", json!([rule("", "configmaps")]));
    let blind = suspects("guest");
    assert!(
        blind.starts_with(": ") && blind.contains("could not list clusterrolebindings"),
        "{blind}"
    );
    assert!(!blind.contains("outside the cluster"), "{blind}");
}

#[test]
fn the_webhook_proves_the_workload_behind_an_account() {
    let plane = ControlPlane::start(NEWEST);
    ["ops", NAMESPACE].iter().for_each(|name| plane.api.create_namespace(name));
    ["resender", "bystander"]
        .iter()
        .for_each(|name| install(&plane, name, json!([rule("", "configmaps")])));
    let (webhook, config) = (Webhook::new(&plane), hurried(&plane));
    let loopwatch = Loopwatch::start(&plane, &webhook.flags(&["--config", &config]));
    webhook.register(&plane, CONDITION);
    let api = account(&plane, "system:serviceaccount:ops:resender");
    let map = api.create("manager", &config_map("same", json!({"mode": "a"}))).unwrap();
    let _resender = Actor::every(Duration::from_millis(200), move || {
        api.send("PUT", &path_of(&map), "application/json", &map).unwrap();
    });
    let who =
        eventually("the workload", || loopwatch.log_lines("who writes ConfigMap shop/same").pop());
    let proof = "the account system:serviceaccount:ops:resender is Deployment ops/resender (registry.example/resender:1.4).";
    assert!(who.contains(proof), "{who}");
}
