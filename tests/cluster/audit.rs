//! A real API server's audit log, from its file and from its webhook backend.

use std::{fs, time::Duration};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    NEWEST, config_map, hurried,
    support::{
        api::{Api, path_of},
        control_plane::ControlPlane,
        eventually, free_port,
        loops::{self, Actor, NAMESPACE},
        loopwatch::Loopwatch,
        wait_until,
        webhook::{self, CONDITION, Webhook},
    },
};

const PACE: Duration = Duration::from_millis(400);
const SECRET: &str = "hunter2";

struct Audited {
    plane: ControlPlane,
    /// loopwatch's flags for the file and for the backend.
    flags: [String; 2],
    folder: TempDir,
}

/// The file is rotated at each megabyte, and the backend is sent a batch every two seconds.
fn audited(level: &str, scheme: &str) -> Audited {
    let (folder, address) = (TempDir::new().unwrap(), format!("127.0.0.1:{}", free_port()));
    let at = folder.path().display().to_string();
    let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": level, "verbs": ["create", "update", "patch", "delete"]}]});
    let cluster = json!({"server": format!("{scheme}://{address}/"), "insecure-skip-tls-verify": scheme == "https"});
    let backend = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "a",
        "clusters": [{"name": "a", "cluster": cluster}], "contexts": [{"name": "a", "context": {"cluster": "a"}}],
    });
    fs::write(format!("{at}/policy.json"), policy.to_string()).unwrap();
    fs::write(format!("{at}/backend.json"), backend.to_string()).unwrap();
    let plane = ControlPlane::start_with(
        NEWEST,
        &format!(
            "--audit-policy-file={at}/policy.json --audit-log-path={at}/audit.log --audit-log-maxsize=1 \
             --audit-webhook-config-file={at}/backend.json --audit-webhook-batch-max-wait=2s \
             --audit-webhook-initial-backoff=100ms"
        ),
    );
    plane.api.create_namespace(NAMESPACE);
    let flags = [format!("--audit-log={at}/audit.log"), format!("--audit-listen={address}")];
    Audited { plane, flags, folder }
}

#[test]
fn a_write_that_every_source_shows_is_counted_once() {
    let Audited { plane, flags: [file, backend], folder } = audited("RequestResponse", "https");
    let webhook = Webhook::new(&plane);
    webhook.register(&plane, CONDITION);
    let loopwatch = Loopwatch::start(&plane, &webhook.flags(&[&file, &backend]));
    let api = &plane.api;
    let large = config_map("counter", json!({"n": "0", "padding": "x".repeat(20_000)}));
    let stale = api.create("setup", &large).unwrap();
    wait_until("both sources", || {
        api.patch("setup", &path_of(&large), &json!({})).unwrap();
        loopwatch.sum("loopwatch_source_up", &[]) == 2
    });

    for n in 1..=60 {
        for _ in 0..2 {
            api.patch("writer", &path_of(&large), &json!({"data": {"n": n.to_string()}})).unwrap();
        }
        api.update("writer", &stale).unwrap_err();
    }
    let counts = || {
        ["other", "unstored", "rejected"].map(|change| {
            loopwatch.sum("loopwatch_writes_total", &[("manager", "writer"), ("change", change)])
        })
    };
    wait_until("the writes", || counts().iter().all(|count| *count >= 60));
    // By then the backend's last batch has come too.
    std::thread::sleep(Duration::from_secs(5));
    assert_eq!(
        (counts(), loopwatch.sum("loopwatch_observations_dropped_total", &[])),
        ([60; 3], 0)
    );
    assert!(fs::read_dir(folder.path()).unwrap().count() > 4, "the log was rotated");
}

#[test]
fn an_apply_to_a_busy_object_is_counted_once_by_each_source() {
    const APPLIES: u64 = 40;
    let Audited { plane, flags: [_, backend], folder: _folder } =
        audited("RequestResponse", "http");
    let (api, webhook) = (&plane.api, Webhook::new(&plane));
    webhook.register(&plane, CONDITION);
    let manifest = loops::deployment("web", 1);
    let path = path_of(&api.apply("applier", &manifest).unwrap());
    let [hooked, logged] =
        [webhook.flags(&[]), vec![&*backend]].map(|flags| Loopwatch::start(&plane, &flags));
    let unstored = |loopwatch: &Loopwatch, manager| {
        loopwatch.sum("loopwatch_writes_total", &[("manager", manager), ("change", "unstored")])
    };
    let catch_up = |manager| {
        wait_until("both sources", || {
            api.patch(manager, &path, &json!({})).unwrap();
            unstored(&hooked, manager) > 0 && unstored(&logged, manager) > 0
        })
    };
    catch_up("first");

    let reporters = [1, 2, 3, 4].map(|reporter| {
        let api = webhook::account(&plane, &format!("reporter-{reporter}"));
        let (path, mut sizes) = (format!("{path}/status"), (reporter..).step_by(4));
        Actor::every(Duration::ZERO, move || {
            let status = json!({"status": {"replicas": sizes.next()}});
            api.patch("reporter", &path, &status).unwrap();
        })
    });
    for _ in 0..APPLIES {
        std::thread::sleep(Duration::from_millis(250));
        api.apply("applier", &manifest).unwrap();
    }
    drop(reporters);
    catch_up("last");

    assert_eq!(["applier", "reporter"].map(|manager| unstored(&logged, manager)), [APPLIES, 0]);
    // On a machine that stalls, two tries can be as far apart as two applies.
    let counted = unstored(&hooked, "applier");
    assert!(counted.abs_diff(APPLIES) <= APPLIES / 4, "{counted}");
    wait_until("the note on second tries", || !hooked.log_lines("second try").is_empty());
}

#[test]
fn each_kind_of_refusal_is_named_with_its_account_and_without_its_values() {
    let Audited { plane, flags: [_, backend], folder: _folder } = audited("Metadata", "http");
    let loopwatch = Loopwatch::start(&plane, &[&backend, "--config", &hurried(&plane)]);
    let api = &plane.api;
    let stale = api.create("helm", &config_map("stale", json!({"a": "1"}))).unwrap();
    api.apply("helm", &config_map("owned", json!({"a": "1"}))).unwrap();
    api.patch("helm", &path_of(&stale), &json!({"data": {"a": "2"}})).unwrap();
    let web = path_of(&api.create("helm", &loops::deployment("web", 1)).unwrap());
    let quota = json!({
        "apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "small", "namespace": NAMESPACE},
        "spec": {"hard": {"pods": "0"}}, "status": {"hard": {"pods": "0"}, "used": {"pods": "0"}},
    });
    api.create("helm", &quota).unwrap();
    api.patch("helm", &format!("{}/status", path_of(&quota)), &quota).unwrap();

    let guest = Api::new(&plane.kubeconfig("guest", json!({"token": "guest"})));
    let operator = webhook::account(&plane, "system:serviceaccount:ops:operator");
    let _refused = Actor::every(PACE, move || {
        let labels = json!({"v": SECRET});
        let selector = json!({"spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}}});
        let pod = json!({"metadata": {"generateName": "task-"}, "spec": {"containers": [{"name": "a", "image": "a"}]}});
        let owned = config_map("owned", json!({"a": SECRET}));
        let apply = format!("{}?fieldManager=applier", path_of(&owned));
        let pods = format!("/api/v1/namespaces/{NAMESPACE}/pods?fieldManager=maker");
        operator.update("updater", &stale).unwrap_err();
        operator.patch("patcher", &web, &selector).unwrap_err();
        operator.send("POST", &pods, "application/json", &pod).unwrap_err();
        operator.send("PATCH", &apply, "application/apply-patch+yaml", &owned).unwrap_err();
        guest
            .patch("visitor", &path_of(&config_map("absent", Value::Null)), &json!({}))
            .unwrap_err();
    });
    for (object, facts) in [
        (
            "ConfigMap shop/stale",
            ["updater keeps", "409 Conflict", "Cause stale-write:", "ops:operator"],
        ),
        (
            "Deployment shop/web",
            ["patcher keeps", "422 Invalid", "Cause immutable-field:", "spec.selector"],
        ),
        (
            "Pod shop/task-:",
            ["maker keeps", "403 Forbidden", "Cause quota-exceeded:", "quota: small"],
        ),
        (
            "ConfigMap shop/owned",
            ["applier keeps", "with \"helm\"", "Cause apply-conflict:", "data.a"],
        ),
        (
            "ConfigMap shop/absent",
            ["visitor keeps", "403 Forbidden", "Cause missing-permission:", "--as=guest"],
        ),
    ] {
        let line = loopwatch.story(&format!("rejected on {object}"));
        assert!(facts.iter().all(|fact| line.contains(fact)), "{line}");
    }
    assert_eq!(loopwatch.sum("loopwatch_finding", &[]), 5);
    assert!(!(loopwatch.process.log() + &loopwatch.get("/metrics").unwrap()).contains(SECRET));
}

#[test]
fn the_log_adds_accounts_and_reasons_to_what_the_watch_finds() {
    let Audited { plane, flags: [file, _], folder: _folder } = audited("RequestResponse", "http");
    let loopwatch = Loopwatch::start(&plane, &[&file, "--config", &hurried(&plane)]);
    let [east, west] = ["east", "west"]
        .map(|side| webhook::account(&plane, &format!("system:serviceaccount:{side}:operator")));
    let contested = path_of(
        &east.create("manager", &config_map("contested", json!({"side": "none"}))).unwrap(),
    );
    let mut frozen = config_map("frozen", json!({"a": "1"}));
    frozen["immutable"] = true.into();
    east.create("manager", &frozen).unwrap();
    let _loops = Actor::every(3 * PACE, move || {
        east.patch("manager", &contested, &json!({"data": {"side": "east"}})).unwrap();
        west.patch("manager", &contested, &json!({"data": {"side": "west"}})).unwrap();
        east.patch("manager", &path_of(&frozen), &json!({"data": {"a": "2"}})).unwrap_err();
        east.delete(&format!("{}?fieldManager=manager", path_of(&frozen))).unwrap();
        east.create("manager", &frozen).unwrap();
    });

    let fight = loopwatch.story("fight on ConfigMap shop/contested");
    let accounts = ["east", "west"]
        .map(|side| format!("manager (account system:serviceaccount:{side}:operator)"));
    assert!(
        accounts.iter().all(|it| fight.contains(it)) && fight.contains("Cause two-instances:"),
        "{fight}"
    );
    let recreate = loopwatch.story("recreate on ConfigMap shop/frozen");
    assert!(
        recreate.contains("manager deletes it") && recreate.contains("ause immutable-field:"),
        "{recreate}"
    );
    assert_eq!(loopwatch.sum("loopwatch_finding", &[]), 2);
}

#[test]
fn refusals_count_without_a_watch_unless_their_resource_is_excluded() {
    let Audited { plane, flags: [file, _], folder: _folder } = audited("Metadata", "http");
    let loopwatch =
        Loopwatch::start(&plane, &[&file, "--exclude-resources=cm", "--config", &hurried(&plane)]);
    let guest = Api::new(&plane.kubeconfig("guest", json!({"token": "guest"})));
    let _refused = Actor::every(PACE, move || {
        for (api, plural) in [
            ("api/v1", "configmaps"),
            ("apis/coordination.k8s.io/v1", "leases"),
            ("apis/absent.example.com/v1", "widgets"),
        ] {
            let path = format!("/{api}/namespaces/{NAMESPACE}/{plural}/lock");
            guest.patch("visitor", &path, &json!({})).unwrap_err();
        }
    });
    for (kind, resource) in [("Lease", "leases"), ("Widget", "widgets")] {
        eventually(kind, || loopwatch.log_lines(&format!("rejected on {kind} shop/lock")).pop());
        assert!(loopwatch.sum("loopwatch_writes_total", &[("resource", resource)]) > 10);
    }
    assert_eq!(loopwatch.sum("loopwatch_finding", &[]), 2);
}

#[test]
fn one_lost_file_of_several_is_blindness() {
    let Audited { plane, flags: [file, _], folder } = audited("Metadata", "http");
    let other = folder.path().join("other.log");
    fs::write(&other, "").unwrap();
    let loopwatch = Loopwatch::start(&plane, &[&file, &format!("--audit-log={}", other.display())]);
    let is_up = || loopwatch.sum("loopwatch_source_up", &[]) == 1;
    // The API server's own Lease keeps its log going.
    wait_until("the source", is_up);
    fs::remove_file(&other).unwrap();
    eventually("a warning", || loopwatch.log_lines("cannot read the audit log").pop());
    std::thread::sleep(Duration::from_secs(50));
    wait_until("blindness", || !is_up());
    fs::write(&other, "").unwrap();
    wait_until("the source again", is_up);
}
