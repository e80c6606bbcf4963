//! `scan`, `record`, `explain` and audit logs, on a real server.

use std::{fs, path::Path, time::Duration};

use serde_json::{Value, json};

use crate::{
    MIDDLE, NEWEST,
    argo_cd::{ArgoCd, isolated},
    config_map, hurried,
    support::{
        api::path_of,
        control_plane::ControlPlane,
        loops::{self, Actor, NAMESPACE},
        loopwatch::{Finished, Loopwatch, run_to_end},
        process::Process,
        wait_until,
    },
};

/// Each finding as its pattern, name, managers and causes.
fn verdicts(run: &Finished) -> Vec<String> {
    let report: Value = serde_json::from_str(&run.stdout).expect(&run.stderr);
    let verdict = |finding: &Value| {
        let causes: Value = finding["causes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|cause| cause["code"].clone())
            .collect();
        let parts =
            [&finding["pattern"], &finding["object"]["name"], &finding["managers"], &causes];
        parts.map(|part| part.to_string().replace(['"', '[', ']'], "")).join(" ")
    };
    report["findings"].as_array().unwrap().iter().map(verdict).collect()
}

#[test]
fn a_scan_and_a_replayed_recording_give_the_same_findings_and_no_secret() {
    isolated(MIDDLE, scan_and_replay);
}

fn scan_and_replay(version: &str) {
    let mut plane = ControlPlane::start(version);
    loops::set_stage(&mut plane);
    let (api, admin, config) = (plane.api.clone(), plane.file("admin.kubeconfig"), hurried(&plane));
    let mut secretive = loops::deployment("secretive", 0);
    secretive["spec"]["template"]["spec"]["containers"][0]["env"] =
        json!([{"name": "TOKEN", "value": "hunter2"}]);
    secretive["spec"]["template"]["spec"]["containers"][0]["args"] = json!(["--pin=hunter2"]);
    secretive["metadata"]["annotations"] =
        json!({"kubectl.kubernetes.io/last-applied-configuration": secretive.to_string()});
    api.create("helm", &secretive).unwrap();
    let slow =
        path_of(&api.create("helm", &config_map("slow", json!({"url": "hunter2"}))).unwrap());
    let watch = |name: &str, args: &[&str]| {
        let scope = ["-n", NAMESPACE, "--config", &config, "--kubeconfig", admin.to_str().unwrap()];
        Process::start(
            env!("CARGO_BIN_EXE_loopwatch").as_ref(),
            [args, &scope].concat(),
            plane.file(name),
        )
    };
    let mut commands = [
        watch("recording", &["record"]),
        watch("scan.json", &["scan", "--for", "1h", "-o", "json"]),
        watch("scan.txt", &["scan", "--for", "1h", "--why"]),
    ];
    // The watchdog starts last, and shows when the others have had enough to see.
    let watchdog = Loopwatch::start(&plane, &["--config", &config]);
    let _loops =
        (ArgoCd::pinning_replicas(&plane), loops::enact_all(&plane, Duration::from_millis(1_500)));
    let expected = if plane.minor < 27 { 4 } else { 1 };
    wait_until("the findings", || watchdog.sum("loopwatch_finding", &[]) == expected);
    for side in ["left", "right"].repeat(3) {
        api.patch(side, &slow, &json!({"data": {"url": format!("hunter2-{side}")}})).unwrap();
    }
    let applies = || watchdog.sum("loopwatch_writes_total", &[("manager", "argocd-controller")]);
    let enough = applies() + 3;
    wait_until("a few more repeats", || applies() >= enough);

    let [recorded, scanned, text] = commands.each_mut().map(|command| Finished {
        code: command.terminate().code().unwrap(),
        stdout: command.log(),
        stderr: String::new(),
    });
    let mut found = verdicts(&scanned);
    assert_eq!((scanned.code, found.len() as u64), (1, expected), "{found:#?}");
    assert!(found[0].starts_with("fight search"), "the worst comes first: {found:#?}");
    for part in [
        "not yet proven\n  fight on ConfigMap shop/slow, in data.url, by left and right, 3 times so far\n\n",
        "Busiest writers",
        "ConfigMap shop/slow\n           candidate: 3 of 5 returns, toward fight in data.url\n",
        "(kubernetes)",
        "less often than every",
    ] {
        assert!(text.stdout.contains(part), "{}", text.stdout);
    }
    assert!(!text.stdout.contains('\u{1b}'), "colour or progress went to a file");

    assert!(
        recorded.code == 0
            && recorded.stdout.contains("secretive")
            && !recorded.stdout.contains("hunter2")
    );
    let file = plane.file("recording").display().to_string();
    let mut replayed =
        verdicts(&run_to_end(&admin, &["replay", "-o", "json", "--config", &config, &file]));
    replayed.sort();
    found.sort();
    assert_eq!(replayed, found);
}

#[test]
fn explain_names_each_difference_that_loops_and_passes_a_clean_manifest() {
    let plane = ControlPlane::start(MIDDLE);
    assert!(plane.minor < 27, "this test needs a server that stores HPAs as autoscaling/v1");
    plane.api.create_namespace(NAMESPACE);
    let (cpu, queue) = (loops::cpu_metric(), loops::queue_metric("10"));
    let hpa = |name: &str, metrics: &[&Value]| {
        loops::hpa(&plane, name, name, &Vec::from_iter(metrics.iter().copied().cloned()))
    };
    let (mut mistyped, mut with_status) = (queue.clone(), hpa("d-status", &[&cpu]));
    mistyped["external"]["target"] = json!({"type": "AverageValue", "value": "10"});
    with_status["status"] = json!({"currentReplicas": 0, "desiredReplicas": 0});
    let mut clean = loops::deployment("clean", 2);
    clean["spec"]["template"]["spec"]["containers"][0]["resources"] = json!({"limits": {"cpu": 1}});
    let manifests = [
        hpa("a-type", &[&mistyped, &cpu]),
        hpa("b-order", &[&cpu, &queue]),
        hpa("c-quantity", &[&loops::queue_metric("1000m"), &cpu]),
        with_status,
        hpa("e-drift", &[&queue]),
        hpa("pinned", &[&queue, &cpu]),
        loops::deployment("pinned", 2),
        clean,
    ];
    let folder = plane.file("manifests");
    fs::create_dir_all(folder.join("templates")).unwrap();
    fs::write(folder.join("templates/raw.yaml"), "a: {{ .Values.a }\n").unwrap();
    for (n, manifest) in manifests.iter().enumerate() {
        plane.api.apply("kustomize-controller", manifest).unwrap();
        fs::write(folder.join(format!("{n}.yaml")), serde_saphyr::to_string(manifest).unwrap())
            .unwrap();
    }
    let explain = |path: &Path, format| {
        run_to_end(
            &plane.file("admin.kubeconfig"),
            &["explain", "-o", format, "-f", path.to_str().unwrap()],
        )
    };
    let versions = || {
        manifests.each_ref().map(|manifest| {
            plane.api.get(&path_of(manifest)).unwrap()["metadata"]["resourceVersion"].take()
        })
    };
    let before = versions();

    let all = explain(&folder, "json");
    assert_eq!(
        verdicts(&all),
        [
            "fight pinned  replicas-in-manifest",
            "noop a-type  hpa-target-type",
            "noop b-order  hpa-metric-order",
            "noop c-quantity  quantity-form",
            "noop d-status  status-in-manifest",
            "noop e-drift  hpa-dry-run-drift",
        ]
    );
    let (quoted, mut pinned) = (plane.file("quoted.json"), loops::deployment("pinned", 2));
    pinned["spec"]["replicas"] = "2".into();
    fs::write(&quoted, pinned.to_string()).unwrap();
    assert_eq!(verdicts(&explain(&quoted, "json")), ["fight pinned  replicas-in-manifest"]);
    assert!(
        all.code == 1 && all.stderr.contains("raw.yaml:1") && !all.stdout.contains("repeats"),
        "{}",
        all.stderr
    );
    assert_eq!([5, 7].map(|n| explain(&folder.join(format!("{n}.yaml")), "text").code), [0, 0]);
    assert_eq!(versions(), before);

    let (mixed, mut nameless) = (plane.file("mixed.json"), loops::deployment("a", 1));
    nameless["metadata"] = json!({"generateName": "a-"});
    let documents =
        [&manifests[7], &nameless, &json!({"replicaCount": 2}), &loops::deployment("new", 1)];
    fs::write(&mixed, documents.map(Value::to_string).join("\n")).unwrap();
    let skipping = explain(&mixed, "json");
    for reason in
        ["document 2, a Deployment, is not compared", "document 3 is not", "Deployment new is not"]
    {
        assert!(
            skipping.stderr.contains(reason) && skipping.stdout.contains(reason),
            "{}",
            skipping.stderr
        );
    }

    // With its corrected fragment in place, each manifest is clean.
    for (n, manifest) in manifests.iter().enumerate().take(3) {
        let file = folder.join(format!("{n}.yaml"));
        let report: Value = serde_json::from_str(&explain(&file, "json").stdout).unwrap();
        let mut corrected = manifest.clone();
        corrected["spec"]["metrics"] =
            report["findings"][0]["causes"][0]["setting"]["spec"]["metrics"].clone();
        assert_eq!(corrected["spec"]["metrics"].as_array().unwrap().len(), 2);
        fs::write(&file, corrected.to_string()).unwrap();
        assert_eq!(explain(&file, "text").code, 0);
    }
}

#[test]
fn a_fresh_audit_log_shows_the_loops_that_no_watch_can() {
    let folder = tempfile::tempdir().unwrap();
    let (policy, log) = (folder.path().join("policy.json"), folder.path().join("audit.log"));
    let rule = |level, namespace| json!({"level": level, "namespaces": [namespace]});
    let rules = [rule("RequestResponse", NAMESPACE), rule("Metadata", "brief")];
    fs::write(
        &policy,
        json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules}).to_string(),
    )
    .unwrap();
    let plane = ControlPlane::start_with(
        NEWEST,
        &format!("--audit-policy-file={} --audit-log-path={}", policy.display(), log.display()),
    );
    let api = plane.api.clone();
    let mut objects = Vec::new();
    for namespace in [NAMESPACE, "brief"] {
        api.create_namespace(namespace);
        let metrics = [loops::queue_metric("10"), loops::cpu_metric()];
        let cast = [
            loops::hpa(&plane, "api", "api", &metrics),
            loops::deployment("broker", 1),
            config_map("busy", json!({"n": "0"})),
        ];
        objects.push(cast.map(|mut object| {
            object["metadata"]["namespace"] = namespace.into();
            api.create("helm", &object).unwrap()
        }));
    }
    let _writers = Actor::every(Duration::from_millis(300), move || {
        for [hpa, broker, busy] in &objects {
            api.update("keda", hpa).unwrap();
            api.update("broker-operator", broker).unwrap();
            let dry_run = format!("{}?dryRun=All&fieldManager=differ", path_of(busy));
            api.send("PUT", &dry_run, "application/json", busy).unwrap();
            let mut stale = busy.clone();
            stale["metadata"]["resourceVersion"] = "1".into();
            api.update("loser", &stale).unwrap_err();
        }
    });

    let replay = || {
        verdicts(&run_to_end(
            &plane.file("none"),
            &["replay", "-o", "json", "--config", &hurried(&plane), log.to_str().unwrap()],
        ))
    };
    wait_until("a log that is long enough", || {
        fs::read_to_string(&log).unwrap().matches("fieldManager=loser").count() > 80
    });
    let mut found: Vec<_> =
        replay().iter().map(|verdict| verdict.rsplit_once(' ').unwrap().0.to_owned()).collect();
    found.sort();
    assert_eq!(
        found,
        [
            "rejected busy loser",
            "rejected busy loser",
            "silent api keda",
            "silent api keda",
            "silent broker broker-operator",
            "silent broker broker-operator"
        ]
    );
}
