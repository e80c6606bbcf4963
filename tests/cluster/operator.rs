//! A real kopf operator as the writer: from the log's line to the diff, the workload and the fix.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};

use crate::{
    NEWEST, hurried,
    support::{
        api::path_of,
        control_plane::ControlPlane,
        eventually, free_port,
        loops::{self, NAMESPACE},
        loopwatch::{Loopwatch, run_to_end},
        process::{Process, provide},
        wait_until,
    },
};

const IMAGE: &str = "registry.example/widget-operator:1.4";
const LOGS: &str = "kubectl logs -n ops deployment/widget-operator --tail=100";
/// It is in both values that the operator writes.
const PLANTED: &str = "7357";

/// A Deployment in `ops` that runs as an account of its own name, with these rules.
pub(crate) fn install(plane: &ControlPlane, name: &str, rules: Value) {
    let rbac = |kind| json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": kind, "metadata": {"name": name}});
    let (mut role, mut binding) = (rbac("ClusterRole"), rbac("ClusterRoleBinding"));
    role["rules"] = rules;
    binding["roleRef"] = json!({"kind": "ClusterRole", "name": name});
    binding["subjects"] = json!([{"kind": "ServiceAccount", "namespace": "ops", "name": name}]);
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, "namespace": "ops"}});
    let mut deployment = loops::deployment(name, 1);
    deployment["metadata"]["namespace"] = "ops".into();
    let pod = &mut deployment["spec"]["template"]["spec"];
    pod["serviceAccountName"] = name.into();
    pod["containers"][0]["image"] = format!("registry.example/{name}:1.4").into();
    for object in [role, binding, account, deployment] {
        plane.api.create("helm", &object).unwrap();
    }
}

pub(crate) fn rule(group: &str, resource: &str) -> Value {
    json!({"apiGroups": [group], "resources": [resource], "verbs": ["*"]})
}

/// Installs the operator beside two bystanders that may write ConfigMaps too. Returns its kubeconfig.
fn set_stage(plane: &ControlPlane) -> PathBuf {
    ["ops", NAMESPACE].iter().for_each(|name| plane.api.create_namespace(name));
    plane.api.install_crd("example.com", "v1", "Widget");
    install(plane, "widget-operator", json!([rule("example.com", "*"), rule("", "configmaps")]));
    install(plane, "config-syncer", json!([rule("", "configmaps")]));
    install(plane, "backup", json!([rule("*", "*")]));
    let token = plane.kubectl().args(["create", "token", "widget-operator", "-n", "ops"]).output();
    let token = String::from_utf8(token.unwrap().stdout).unwrap();
    plane.kubeconfig("operator", json!({"token": token.trim()}))
}

/// The command that runs the operator, as its pod would.
fn kopf(kubeconfig: &std::path::Path) -> Vec<String> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/operator/widgets.py");
    let (kubeconfig, program) = (kubeconfig.display(), provide(&["python"]).join("kopf"));
    let words = [
        "env",
        &format!("KUBECONFIG={kubeconfig}"),
        "PYTHONDONTWRITEBYTECODE=1",
        program.to_str().unwrap(),
    ];
    words
        .into_iter()
        .chain(["run", "--standalone", "-n", NAMESPACE, script])
        .map(Into::into)
        .collect()
}

fn start(plane: &ControlPlane, kubeconfig: &std::path::Path) -> Process {
    let words = kopf(kubeconfig);
    Process::start(words[0].as_ref(), &words[1..], plane.file("kopf.log"))
}

fn widget(name: &str, bug: &str) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": name, "namespace": NAMESPACE}, "spec": {"bug": bug}})
}

fn finding_on<'a>(report: &'a Value, kind: &str) -> &'a Value {
    let mut findings = report["findings"].as_array().unwrap().iter();
    findings
        .find(|finding| finding["object"]["kind"] == kind)
        .unwrap_or_else(|| panic!("{report:#}"))
}

/// What the last four writes left in their first field.
fn last_values(finding: &Value, key: &str) -> Vec<String> {
    let writes = finding["last_writes"].as_array().unwrap().iter().rev().take(4);
    writes.map(|write| write["changes"][0]["after"][key].as_str().unwrap().into()).collect()
}

#[test]
fn an_engineer_gets_from_the_log_to_the_diff_the_workload_and_a_verified_fix() {
    let plane = ControlPlane::start(NEWEST);
    let (kubeconfig, config, state) = (set_stage(&plane), hurried(&plane), plane.file("state"));
    let page = format!("127.0.0.1:{}", free_port());
    let flags =
        ["--config", &config, "--ui-listen", &page, "--state-file", state.to_str().unwrap()];
    let mut loopwatch = Loopwatch::start(&plane, &flags);
    let widgets = [widget("db", "resets-child"), widget("cache", "starts-over")];
    widgets.iter().for_each(|widget| drop(plane.api.create("helm", widget).unwrap()));
    let _operator = start(&plane, &kubeconfig);

    let line = |part: &str| eventually(part, || loopwatch.log_lines(part).pop());
    let who = line(
        "who writes ConfigMap shop/db: OpenAPI-Generator is perhaps Deployment ops/widget-operator",
    );
    assert!(who.contains(IMAGE), "{who}");
    let who = loopwatch.story(
        "WARN fight on ConfigMap shop/db: OpenAPI-Generator keeps changing data.url back and forth",
    );
    for part in
        ["sets data.url to value A (61 bytes) and then to value B", " warning ", " a day to etcd"]
    {
        assert!(who.contains(part), "{who}");
    }
    assert!(
        who.contains(IMAGE) && who.contains(LOGS) && who.contains("owner's kind, Widget"),
        "{who}"
    );
    assert!(
        !who.contains("config-syncer") && who.contains("2 other service accounts may too"),
        "{who}"
    );
    line("who writes Widget shop/cache: kopf is perhaps Deployment ops/widget-operator");
    line("2 incidents open, the worst first: 1. ConfigMap shop/db: fight by OpenAPI-Generator.");

    let findings = |address: &str| {
        let request = ureq::get(format!("http://{address}/findings.json")).config().proxy(None);
        request.build().call().unwrap().body_mut().read_to_string().unwrap()
    };
    let shown = findings(&page);
    let report: Value = serde_json::from_str(&shown).unwrap();
    let labels = last_values(finding_on(&report, "ConfigMap"), "label");
    assert!(labels[0] != labels[1] && labels[..2] == labels[2..], "{labels:?}");
    let mut steps = last_values(finding_on(&report, "Widget"), "value");
    steps.sort();
    assert_eq!(steps, ["Completed", "Completed", "Pending", "Pending"]);

    let scan = |more: &[&str]| {
        let args = ["scan", "-n", NAMESPACE, "--config", &config, "--for", "8s", "--name", "db"];
        run_to_end(&plane.file("admin.kubeconfig"), &[&args, more].concat())
    };
    let revealed = scan(&["--show-values"]);
    assert_eq!(revealed.code, 1, "{}{}", revealed.stdout, revealed.stderr);
    for part in ["changeme-7357@localhost", "hunter2-73570@db.shop.svc", LOGS] {
        assert!(revealed.stdout.contains(part), "{}", revealed.stdout);
    }

    // A restart keeps the diffs and the workload, and no value.
    let metrics = loopwatch.get("/metrics").unwrap();
    assert!(loopwatch.process.terminate().success());
    let saved = fs::read(&state).unwrap();
    let gzipped = saved.splitn(2, |byte| *byte == b'\n').nth(1).unwrap();
    let mut saved = Vec::new();
    std::io::copy(&mut flate2::read::GzDecoder::new(gzipped), &mut saved).unwrap();
    for output in [&shown, &metrics, &loopwatch.process.log(), &*String::from_utf8_lossy(&saved)] {
        assert!(!output.contains(&format!("-{PLANTED}@")) && !output.contains("hunter2"));
    }
    let loopwatch = Loopwatch::start(&plane, &flags);
    let reminders = loopwatch.log_lines("still open: ");
    assert!(
        reminders.len() == 2 && reminders.iter().all(|line| loopwatch.story(line).contains(LOGS))
    );

    for widget in &widgets {
        plane.api.patch("helm", &path_of(widget), &json!({"spec": {"bug": "none"}})).unwrap();
    }
    wait_until("the findings to close", || loopwatch.sum("loopwatch_finding", &[]) == 0);
    assert_eq!(scan(&[]).code, 0);
}

#[test]
fn a_gate_fails_the_operator_with_its_bug_and_passes_it_without() {
    let plane = ControlPlane::start(NEWEST);
    let (kubeconfig, config) = (set_stage(&plane), hurried(&plane));
    let gate = |bug: &str| {
        plane.api.apply("helm", &widget("db", bug)).unwrap();
        // The suite ends once the operator has reconciled for a while.
        let suite = r#""$@" >"$0" 2>&1 & until [ "$(grep -c succeeded "$0")" -gt 16 ]; do
            kill -0 $! || exit; sleep 0.2; done; kill -KILL $!; echo suite passed"#;
        let log = plane.file(&format!("{bug}.log")).display().to_string();
        fs::write(&log, "").unwrap();
        let args =
            ["scan", "-n", NAMESPACE, "--config", &config, "--for", "0s", "-o", "junit", "--"];
        let kopf = kopf(&kubeconfig);
        let words =
            args.into_iter().chain(["sh", "-c", suite, &log]).chain(kopf.iter().map(|it| &**it));
        run_to_end(&plane.file("admin.kubeconfig"), &Vec::from_iter(words))
    };
    for (bug, code, failures) in
        [("resets-child", 1, "1 fight on ConfigMap shop/db"), ("none", 0, "0")]
    {
        let run = gate(bug);
        assert!(
            run.code == code && run.stderr.contains("suite passed"),
            "{}{}",
            run.stdout,
            run.stderr
        );
        fs::write(plane.file("report.xml"), &run.stdout).unwrap();
        let read = "import sys, xml.etree.ElementTree as tree; suites = tree.parse(sys.argv[1]).getroot(); \
            print(suites.get('failures'), *[it.get('name') for it in suites.findall('*/testcase[failure]')])";
        let mut python = std::process::Command::new(provide(&["python"]).join("python"));
        let read = python.args(["-c", read]).arg(plane.file("report.xml")).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&read.stdout).trim(), failures, "{}", run.stdout);
        assert_eq!(run.stdout.contains(LOGS), code == 1);
    }
}

#[test]
fn an_audit_log_proves_the_workload() {
    let folder = tempfile::tempdir().unwrap();
    let (policy, log) = (folder.path().join("policy.json"), folder.path().join("audit.log"));
    let rules = json!([{"level": "Metadata", "namespaces": [NAMESPACE]}]);
    fs::write(
        &policy,
        json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules}).to_string(),
    )
    .unwrap();
    let flags =
        format!("--audit-policy-file={} --audit-log-path={}", policy.display(), log.display());
    let plane = ControlPlane::start_with(NEWEST, &flags);
    let kubeconfig = set_stage(&plane);
    let loopwatch = Loopwatch::start(
        &plane,
        &["--config", &hurried(&plane), "--audit-log", log.to_str().unwrap()],
    );
    plane.api.create("helm", &widget("db", "resets-child")).unwrap();
    let _operator = start(&plane, &kubeconfig);

    let who =
        eventually("the workload", || loopwatch.log_lines("who writes ConfigMap shop/db").pop());
    let proof = format!(
        "OpenAPI-Generator, with the account system:serviceaccount:ops:widget-operator, is Deployment ops/widget-operator ({IMAGE})."
    );
    assert!(who.contains(&proof), "{who}");
    assert!(loopwatch.story("fight on ConfigMap shop/db").contains(LOGS));
}
