//! The steps for the night, their undo, and the fixes that are no single patch.

use std::time::Duration;

use serde_json::{Value, json};

use super::{
    injector,
    isolation::isolated,
    manifests::job,
    stage::{ArgoCd, STEADY},
};
use crate::{
    NEWEST, config_map,
    fixes::{Watchdog, apply_patch, run},
    support::{
        api::path_of,
        control_plane::ControlPlane,
        loops::{self, NAMESPACE},
        wait_until,
    },
};

#[test]
fn self_heal_is_turned_off_and_on_again_where_the_object_is_seen_and_where_it_is_not() {
    isolated(NEWEST, |version| {
        let plane = ControlPlane::start(version);
        let (argo, api) = (ArgoCd::start(&plane, STEADY, json!({})), &plane.api);
        let watchdog = Watchdog::start(&plane, &[]);
        let seen = config_map("settings", json!({"mode": "a"}));
        // Secrets are not watched, so only the application shows this fight.
        let unseen = json!({
            "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login", "namespace": NAMESPACE},
            "data": {"password": "YQ=="},
        });
        argo.deploy(&argo.application("seen"), std::slice::from_ref(&seen));
        argo.deploy(&argo.application("unseen"), std::slice::from_ref(&unseen));
        let _injectors = [
            injector(api, &seen, "/data/mode", "b".into()),
            injector(api, &unseen, "/data/password", "Yg==".into()),
        ];

        let names = ["settings", "unseen"];
        let findings = names.map(|name| watchdog.finding_on(name));
        assert_eq!(findings[1]["causes"][0]["code"], "never-in-sync");
        assert!(
            findings[1]["summary"].as_str().unwrap().contains("Secret shop/login"),
            "{:#}",
            findings[1]
        );
        assert_eq!(watchdog.open().len(), 2, "{:#?}", watchdog.open());
        findings.iter().for_each(|it| run(&plane, &it["stopgap"]["command"]));
        watchdog.wait_until_quiet();
        assert_eq!(api.get(&path_of(&seen)).unwrap()["data"]["mode"], "b");

        let later = config_map("later", json!({}));
        argo.wait_for_sync("seen", &argo.commit("seen", &[seen.clone(), later.clone()]));
        api.get(&path_of(&later)).unwrap();
        findings.iter().for_each(|it| run(&plane, &it["stopgap"]["undo"]));
        names.iter().for_each(|name| drop(watchdog.finding_on(name)));
    });
}

#[test]
fn a_hook_that_is_retried_is_stopped_and_an_object_is_left_to_one_application() {
    isolated(NEWEST, |version| {
        let mut plane = ControlPlane::start(version);
        plane.start_only("job,garbagecollector");
        let (argo, api) = (ArgoCd::start(&plane, STEADY, json!({})), &plane.api);
        let watchdog = Watchdog::start(&plane, &[]);

        let mut hook = job("migrate");
        hook["metadata"]["annotations"] = json!({"argocd.argoproj.io/hook": "PreSync"});
        let failed = json!({"phase": "Failed"});
        let _kubelet = loops::kubelet(api, "migrate", failed, Duration::from_millis(300));
        let mut retrying = argo.application("retrying");
        retrying["spec"]["syncPolicy"]["retry"] =
            json!({"limit": -1, "backoff": {"duration": "1s", "factor": 1}});
        retrying["spec"]["syncPolicy"]["syncOptions"] = json!(["RespectIgnoreDifferences=true"]);
        let deployed = config_map("deployed", json!({}));
        argo.deploy(&retrying, &[hook, deployed.clone()]);

        let shared = |mode: &str| config_map("shared", json!({"mode": mode}));
        let own = |name: &str| config_map(name, json!({}));
        for name in ["left", "right"] {
            argo.deploy(&argo.application(name), &[shared(name), own(name)]);
        }

        let [retried, twice] = ["migrate", "shared"].map(|name| watchdog.finding_on(name));
        let code = |finding: &Value| finding["causes"][0]["code"].clone();
        assert_eq!([code(&retried), code(&twice)], ["retried-hook", "declared-twice"]);
        assert_eq!(retried["causes"][0]["certain"], true);
        apply_patch(&plane, &retried["causes"][0]["patch"]).unwrap();
        run(&plane, &retried["stopgap"]["command"]);
        let phase = || argo.stored("retrying")["status"]["operationState"]["phase"].take();
        wait_until("the sync to end", || phase() == "Failed");

        // As the fix says: pruning is turned off first.
        let uid = || api.get(&path_of(&shared(""))).unwrap()["metadata"]["uid"].take();
        let (before, mut kept) = (uid(), shared("left"));
        kept["metadata"]["annotations"] = json!({"argocd.argoproj.io/sync-options": "Prune=false"});
        argo.wait_for_sync("left", &argo.commit("left", &[kept, own("left")]));
        argo.commit("left", &[own("left")]);
        argo.expect_peace(&watchdog, &["left", "right"]);
        assert_eq!((uid(), phase()), (before, "Failed".into()));

        run(&plane, &retried["stopgap"]["undo"]);
        wait_until("the hook to fail again", || phase() == "Failed");
        let sync = argo.stored("retrying")["status"]["operationState"]["operation"]["sync"].take();
        assert_eq!(sync["syncOptions"], retrying["spec"]["syncPolicy"]["syncOptions"]);
        argo.wait_for_sync("retrying", &argo.commit("retrying", std::slice::from_ref(&deployed)));
        api.get(&path_of(&deployed)).unwrap();
        argo.wait_for_sync("right", &argo.commit("right", &[shared("later"), own("right")]));
        assert_eq!(api.get(&path_of(&shared(""))).unwrap()["data"]["mode"], "later");
    });
}
