//! The syncs that never converge, and the other loops whose fix goes into a manifest.

use std::time::Duration;

use serde_json::{Value, json};

use super::{
    isolation::isolated,
    stage::{ArgoCd, STEADY},
};
use crate::{
    MIDDLE, NEWEST, config_map,
    fixes::{Watchdog, patched},
    support::{
        api::path_of,
        control_plane::ControlPlane,
        loops::{self, NAMESPACE},
        loopwatch::run_to_end,
        wait_until,
    },
};

pub(super) fn with_tolerance(plane: &ControlPlane, name: &str) -> Value {
    let mut hpa = loops::hpa(plane, name, name, &[loops::cpu_metric()]);
    hpa["spec"]["behavior"] = json!({"scaleUp": {"tolerance": "50m"}});
    hpa
}

pub(super) fn without_divisor(name: &str) -> Value {
    let mut manifest = loops::deployment(name, 0);
    manifest["spec"]["template"]["spec"]["containers"][0]["env"] =
        json!([{"name": "CORES", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}}]);
    manifest
}

pub(super) fn with_claims(name: &str) -> Value {
    let mut manifest = loops::deployment(name, 0);
    let spec =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    manifest["kind"] = "StatefulSet".into();
    manifest["spec"]["volumeClaimTemplates"] =
        json!([{"metadata": {"name": "data"}, "spec": spec}]);
    manifest
}

pub(super) fn job(name: &str) -> Value {
    let mut template = loops::deployment(name, 0)["spec"]["template"].take();
    template["spec"]["restartPolicy"] = "Never".into();
    json!({
        "apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name, "namespace": NAMESPACE},
        "spec": {"backoffLimit": 0, "template": template},
    })
}

/// Each scene is a manifest, whether it is applied server-side, and its finding's pattern, cause and field.
fn each_patch_ends_its_loop(plane: &ControlPlane, scenes: &[(Value, bool, [&str; 3])]) {
    let argo = ArgoCd::start(plane, STEADY, json!({}));
    let watchdog = Watchdog::start(plane, &[]);
    let names = Vec::from_iter(scenes.iter().map(|it| it.0["metadata"]["name"].as_str().unwrap()));
    for (name, (manifest, is_server_side, _)) in names.iter().zip(scenes) {
        let mut application = argo.application(name);
        application["spec"]["syncPolicy"]["syncOptions"] =
            json!([format!("ServerSideApply={is_server_side}")]);
        argo.deploy(&application, std::slice::from_ref(manifest));
    }
    let findings = Vec::from_iter(names.iter().map(|name| watchdog.finding_on(name)));
    assert_eq!(watchdog.open().len(), scenes.len(), "{:#?}", watchdog.open());

    let mut corrected = Vec::new();
    for ((name, finding), (manifest, _, [pattern, code, field])) in
        names.iter().zip(&findings).zip(scenes)
    {
        let cause = &finding["causes"][0];
        assert_eq!([&finding["pattern"], &cause["code"]], [pattern, code], "{finding:#}");
        assert_eq!(finding["object"]["kind"], manifest["kind"]);
        assert_eq!(finding["managers"], json!(["argocd-controller"]));
        assert!(finding["fields"].to_string().contains(field), "{finding:#}");
        assert_eq!(cause["patch"]["declared_in"]["name"], *name, "{finding:#}");
        corrected.push(patched(plane, manifest, &cause["patch"]));
        argo.commit(name, &corrected[corrected.len() - 1..]);
    }
    argo.expect_peace(&watchdog, &names);

    for (name, mut manifest) in names.iter().zip(corrected) {
        manifest["metadata"]["labels"] = json!({"commit": "later"});
        argo.wait_for_sync(name, &argo.commit(name, std::slice::from_ref(&manifest)));
        assert_eq!(
            plane.api.get(&path_of(&manifest)).unwrap()["metadata"]["labels"]["commit"],
            "later"
        );
    }
}

#[test]
fn on_a_current_server_nothing_is_stored_and_the_field_is_named() {
    isolated(NEWEST, |version| {
        let mut plane = ControlPlane::start(version);
        plane.start_only("job,ttl-after-finished,garbagecollector");
        let mut expiring = job("expiring");
        expiring["spec"]["ttlSecondsAfterFinished"] = 1.into();
        let done = json!({"phase": "Succeeded"});
        let _kubelet = loops::kubelet(&plane.api, "expiring", done, Duration::from_millis(300));
        let dropped = ["silent", "discarded-field", "scaleUp.tolerance"];
        let scenes = [
            (with_tolerance(&plane, "client-side"), false, dropped),
            (with_tolerance(&plane, "server-side"), true, dropped),
            (without_divisor("divided"), true, ["silent", "server-default", "divisor"]),
            (with_claims("claiming"), true, ["silent", "server-default", "volumeClaimTemplates"]),
            (expiring, false, ["recreate", "expiring-job", ""]),
        ];
        each_patch_ends_its_loop(&plane, &scenes);
    });
}

#[test]
fn on_an_old_server_each_sync_of_an_hpa_is_stored() {
    isolated(MIDDLE, |version| {
        let plane = ControlPlane::start(version);
        assert!(plane.minor < 27, "this test needs a server that stores HPAs as autoscaling/v1");
        let (cpu, queue) = (loops::cpu_metric(), loops::queue_metric("10"));
        let mut mistyped = queue.clone();
        mistyped["external"]["target"] = json!({"type": "AverageValue", "value": "10"});
        let scenes = [
            (
                loops::hpa(&plane, "order", "a", &[cpu.clone(), queue]),
                false,
                ["noop", "hpa-metric-order", ""],
            ),
            (
                loops::hpa(&plane, "type", "b", &[mistyped, cpu]),
                false,
                ["noop", "hpa-target-type", ""],
            ),
        ];
        each_patch_ends_its_loop(&plane, &scenes);
    });
}

#[test]
fn a_scan_between_two_self_heals_goes_by_the_applications_own_count() {
    isolated(NEWEST, |version| {
        let plane = ControlPlane::start(version);
        // The fifth self-heal comes after 15 seconds, and the seventh a minute after the sixth.
        let backoff = ["--self-heal-backoff-timeout-seconds=1", "--self-heal-backoff-factor=2"];
        let argo = ArgoCd::start(&plane, &backoff, json!({}));
        argo.deploy(
            &argo.application("shop"),
            &[with_tolerance(&plane, "web"), config_map("sound", json!({}))],
        );
        wait_until("six self-heals", || {
            let sync = &argo.stored("shop")["status"]["operationState"];
            sync["operation"]["sync"]["autoHealAttemptsCount"].as_u64() >= Some(6)
                && sync["phase"] == "Succeeded"
        });
        let config = crate::hurried(&plane);
        let scan = ["scan", "-A", "--for", "8s", "-o", "json", "--config", &config];
        let report: Value =
            serde_json::from_str(&run_to_end(&plane.file("admin.kubeconfig"), &scan).stdout)
                .unwrap();
        let [finding] = &report["findings"].as_array().unwrap()[..] else { panic!("{report:#}") };
        assert_eq!(finding["fields"], json!(["spec.behavior.scaleUp.tolerance"]));
        assert!(finding["repeats"].as_u64() >= Some(6), "{finding:#}");
    });
}
