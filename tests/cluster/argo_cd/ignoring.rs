//! The fixes that go into an Application.

use std::time::Duration;

use serde_json::{Value, json};

use super::{
    injector,
    isolation::isolated,
    stage::{ArgoCd, STEADY},
};
use crate::{
    NEWEST, config_map,
    fixes::{Watchdog, apply_patch},
    support::{
        api::path_of,
        control_plane::ControlPlane,
        loops::{self, Actor, NAMESPACE},
        wait_until,
    },
};

const IMAGE: &str = "/spec/template/spec/containers/0/image";
const PROXY: &str = "/spec/template/spec/containers/0/env/0/value";
const PATH_TYPE: &str = "/spec/rules/0/http/paths/0/pathType";
const RESPECT: &str = "RespectIgnoreDifferences=true";

fn with(manifest: &Value, pointer: &str, value: &str) -> Value {
    let mut changed = manifest.clone();
    *changed.pointer_mut(pointer).unwrap() = value.into();
    changed
}

fn with_variable(name: &str) -> Value {
    let mut manifest = loops::deployment(name, 0);
    manifest["spec"]["template"]["spec"]["containers"][0]["env"] =
        json!([{"name": "PROXY", "value": "off"}]);
    manifest
}

fn ingress(name: &str) -> Value {
    let backend = json!({"service": {"name": "web", "port": {"number": 80}}});
    let paths = json!([{"path": "/", "pathType": "Prefix", "backend": backend}]);
    json!({
        "apiVersion": "networking.k8s.io/v1", "kind": "Ingress",
        "metadata": {"name": name, "namespace": NAMESPACE},
        "spec": {"rules": [{"host": "old.example.com", "http": {"paths": paths}}]},
    })
}

fn role(name: &str, mut content: Value) -> Value {
    (content["apiVersion"], content["kind"]) =
        ("rbac.authorization.k8s.io/v1".into(), "ClusterRole".into());
    content["metadata"]["name"] = name.into();
    content
}

#[test]
fn the_patch_ends_each_fight_and_a_later_commit_arrives() {
    isolated(NEWEST, |version| {
        let mut plane = ControlPlane::start(version);
        plane.start_only("horizontalpodautoscaling,clusterrole-aggregation");
        let (argo, api) = (ArgoCd::start(&plane, STEADY, json!({})), &plane.api.clone());
        let watchdog = Watchdog::start(&plane, &[]);

        let scaled = loops::deployment("scaled", 2);
        let mut autoscaler = loops::hpa(&plane, "scaled", "scaled", &[loops::cpu_metric()]);
        autoscaler["spec"]["minReplicas"] = 5.into();
        let mut application = argo.application("scaled");
        let own_rule = json!({"kind": "ConfigMap", "jsonPointers": ["/data/token"]});
        application["spec"]["ignoreDifferences"] = json!([own_rule]);
        application["spec"]["syncPolicy"]["syncOptions"] = json!(["ServerSideApply=true"]);
        argo.deploy(&application, &[scaled.clone(), autoscaler.clone()]);

        let (injected, routed) = (with_variable("injected"), ingress("routed"));
        argo.deploy(&argo.application("injected"), std::slice::from_ref(&injected));
        argo.deploy(&argo.application("routed"), std::slice::from_ref(&routed));
        let _injectors = [
            injector(api, &injected, PROXY, "on".into()),
            injector(api, &routed, PATH_TYPE, "Exact".into()),
        ];

        let rules = json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]);
        let labels = json!({"part": "of-it"});
        api.create("setup", &role("part", json!({"metadata": {"labels": labels}, "rules": rules})))
            .unwrap();
        let selectors = json!({"clusterRoleSelectors": [{"matchLabels": labels}]});
        let metadata = json!({"labels": {"team": "old"}});
        let aggregated = role(
            "aggregated",
            json!({"metadata": metadata, "aggregationRule": selectors, "rules": []}),
        );
        argo.deploy(&argo.application("aggregated"), std::slice::from_ref(&aggregated));

        let names = ["scaled", "injected", "routed", "aggregated"];
        let codes =
            ["replicas-in-manifest", "contested-field", "contested-field", "aggregated-rules"];
        let findings = names.map(|name| watchdog.finding_on(name));
        assert_eq!(watchdog.open().len(), 4, "{:#?}", watchdog.open());
        for ((name, code), finding) in names.iter().zip(codes).zip(&findings) {
            let cause = &finding["causes"][0];
            let target = json!({"group": "argoproj.io", "kind": "Application", "namespace": "argocd", "name": name});
            assert_eq!((&cause["code"], &cause["patch"]["target"]), (&json!(code), &target));
            apply_patch(&plane, &cause["patch"]).unwrap();
        }
        argo.expect_peace(&watchdog, &names);
        let spec = &argo.stored("scaled")["spec"];
        assert_eq!(spec["ignoreDifferences"][0], own_rule);
        assert_eq!(spec["syncPolicy"]["syncOptions"], json!(["ServerSideApply=true", RESPECT]));

        // The commit arrives, and the other writer's field is not touched.
        let resets = || {
            watchdog.process.sum(
                "loopwatch_writes_total",
                &[("manager", "injector"), ("resource", "deployments")],
            )
        };
        let before = resets();
        assert!(before > 0);
        let commits = [
            (with(&scaled, IMAGE, "registry.example/app:2"), IMAGE, "/spec/replicas", json!(5)),
            (with(&injected, IMAGE, "registry.example/app:2"), IMAGE, PROXY, json!("on")),
            (
                with(&routed, "/spec/rules/0/host", "new.example.com"),
                "/spec/rules/0/host",
                PATH_TYPE,
                json!("Exact"),
            ),
            (
                with(&aggregated, "/metadata/labels/team", "new"),
                "/metadata/labels/team",
                "/rules",
                rules,
            ),
        ];
        plane.stop_controllers();
        for (name, (manifest, changed, other, value)) in names.iter().zip(commits) {
            let beside = (*name == "scaled").then(|| autoscaler.clone());
            argo.wait_for_sync(
                name,
                &argo.commit(name, &Vec::from_iter([manifest.clone()].into_iter().chain(beside))),
            );
            let stored = || plane.api.get(&path_of(&manifest)).unwrap();
            assert_eq!(stored().pointer(changed), manifest.pointer(changed), "{name}");
            // With no controller left, only the Ingress's field comes back, which a sync resets once.
            wait_until(name, || stored().pointer(other) == Some(&value));
        }
        assert_eq!(resets(), before);
        argo.expect_peace(&watchdog, &names);
    });
}

#[test]
fn a_patch_heeds_what_the_application_has_and_says_where_that_is_declared() {
    isolated(NEWEST, |version| {
        let plane = ControlPlane::start(version);
        let (argo, api) = (ArgoCd::start(&plane, STEADY, json!({})), &plane.api);
        let watchdog = Watchdog::start(&plane, &[]);

        let mut respecting = argo.application("respecting");
        respecting["spec"]["syncPolicy"]["syncOptions"] = json!([RESPECT]);
        argo.deploy(&respecting, &[ingress("respecting")]);
        let (route, pods) = (ingress("route"), with_variable("pods"));
        argo.deploy(&argo.application("both"), &[route.clone(), pods.clone()]);
        let child = argo.application("child");
        argo.commit("child", &[with_variable("nested")]);
        argo.deploy(&argo.application("parent"), std::slice::from_ref(&child));
        let _injectors = [
            injector(api, &ingress("respecting"), PATH_TYPE, "Exact".into()),
            injector(api, &route, PATH_TYPE, "Exact".into()),
            injector(api, &pods, PROXY, "on".into()),
            injector(api, &with_variable("nested"), PROXY, "on".into()),
        ];
        let [frozen, of_route, of_pods, nested] = ["respecting", "route", "pods", "nested"]
            .map(|name| watchdog.finding_on(name)["causes"][0].take());

        // To ignore the field there would stop every commit to the rules.
        assert!(
            frozen["patch"].is_null() && frozen["fix"].as_str().unwrap().starts_with("Declare "),
            "{frozen:#}"
        );
        argo.commit("respecting", &[with(&ingress("respecting"), PATH_TYPE, "Exact")]);

        // So would these two patches together. The second fails, and a new finding has a safe one.
        apply_patch(&plane, &of_route["patch"]).unwrap();
        apply_patch(&plane, &of_pods["patch"]).unwrap_err();
        let safe = Watchdog::start(&plane, &[]).finding_on("pods")["causes"][0].take();
        apply_patch(&plane, &safe["patch"]).unwrap();
        assert_eq!(argo.stored("both")["spec"]["syncPolicy"].get("syncOptions"), None);

        assert_eq!(nested["patch"]["declared_in"]["name"], "parent");
        assert!(
            nested["fix"]
                .as_str()
                .unwrap()
                .contains(r#"which Argo CD application "parent" declares"#)
        );
        argo.commit("parent", &[crate::fixes::patched(&plane, &child, &nested["patch"])]);
        argo.expect_peace(&watchdog, &["respecting", "both", "child", "parent"]);

        let moved = with(&route, "/spec/rules/0/host", "new.example.com");
        argo.wait_for_sync("both", &argo.commit("both", &[moved, pods]));
        assert_eq!(
            api.get(&path_of(&route)).unwrap()["spec"]["rules"][0]["host"],
            "new.example.com"
        );
    });
}

#[test]
fn a_random_value_is_ignored_and_a_pruned_child_is_left_alone() {
    isolated(NEWEST, |version| {
        let mut plane = ControlPlane::start(version);
        // Argo CD prunes in the foreground.
        plane.start_only("garbagecollector");
        let by_label = json!({"application.resourceTrackingMethod": "label"});
        let (argo, api) = (ArgoCd::start(&plane, STEADY, by_label), plane.api.clone());
        let watchdog = Watchdog::start(&plane, &[]);

        let mut rolled = loops::deployment("rolled", 0);
        rolled["spec"]["template"]["metadata"]["annotations"] =
            json!({"rollme": "{{ randAlphaNum 12 }}"});
        let chart = |manifest: &Value| {
            let about = "{apiVersion: v2, name: rolled, version: 1.0.0}";
            argo.commit_files(
                "rolled",
                &[("Chart.yaml", about), ("templates/all.yaml", &format!("---\n{manifest}"))],
            )
        };
        chart(&rolled);
        api.create("setup", &argo.application("rolled")).unwrap();
        let path = path_of(&argo.application("rolled"));
        let refresher = api.clone();
        let _refreshes = Actor::every(Duration::from_secs(2), move || {
            let hard = json!({"metadata": {"annotations": {"argocd.argoproj.io/refresh": "hard"}}});
            refresher.patch("argocd-server", &path, &hard).unwrap();
        });

        argo.deploy(&argo.application("db"), &[config_map("declared", json!({"v": "1"}))]);
        let mut child = config_map("child", json!({"a": "b"}));
        child["metadata"]["labels"] = json!({"app.kubernetes.io/instance": "db"});
        let operator = |child: Value| {
            let api = api.clone();
            // It fails while the child exists.
            Actor::every(Duration::from_millis(500), move || {
                drop(api.create("db-operator", &child))
            })
        };
        let careless = operator(child.clone());

        let [random, pruned] =
            ["rolled", "child"].map(|name| watchdog.finding_on(name)["causes"][0].take());
        assert_eq!([&random["code"], &pruned["code"]], ["generated-value", "pruned-child"]);
        apply_patch(&plane, &random["patch"]).unwrap();
        drop(careless);
        let _careful = operator(crate::fixes::patched(&plane, &child, &pruned["patch"]));
        argo.expect_peace(&watchdog, &["rolled", "db"]);

        let uid = || api.get(&path_of(&child)).unwrap()["metadata"]["uid"].take();
        let before = uid();
        argo.wait_for_sync("db", &argo.commit("db", &[config_map("declared", json!({"v": "2"}))]));
        argo.wait_for_sync("rolled", &chart(&with(&rolled, IMAGE, "registry.example/app:2")));
        assert_eq!(
            api.get(&path_of(&rolled)).unwrap().pointer(IMAGE).unwrap(),
            "registry.example/app:2"
        );
        assert_eq!(uid(), before);
    });
}
