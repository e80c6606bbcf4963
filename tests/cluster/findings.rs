//! Loops on a real server become metrics and log lines, and healthy traffic does not.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{
    MIDDLE, NEWEST,
    argo_cd::{ArgoCd, isolated},
    config_map, hurried, on_each_version,
    support::{
        api::path_of,
        control_plane::ControlPlane,
        eventually,
        loops::{self, Actor, NAMESPACE},
        loopwatch::Loopwatch,
        wait_until,
    },
};

const PACE: Duration = Duration::from_millis(1_500);

pub(crate) fn open_findings(loopwatch: &Loopwatch) -> Vec<String> {
    let labels = ["pattern", "name", "managers", "cause"];
    let series = loopwatch.series("loopwatch_finding", &[]);
    let mut found: Vec<_> =
        series.iter().map(|series| labels.map(|label| &*series.labels[label]).join(" ")).collect();
    found.sort();
    found
}

/// Events are sent one after another, so one may come well after its finding.
pub(crate) fn wait_for_event(plane: &ControlPlane, deployment: &str, words: &str) {
    wait_until("the Event", || {
        let describe = ["describe", "-n", NAMESPACE, "deployment", deployment];
        let described = plane.kubectl().args(describe).output().unwrap().stdout;
        let described = String::from_utf8(described).unwrap();
        described.contains("UpdateLoop") && described.contains(words)
    });
}

on_each_version!(each_loop_is_one_finding_until_it_stops);
fn each_loop_is_one_finding_until_it_stops(version: &str) {
    isolated(version, loops_begin_and_stop);
}

fn loops_begin_and_stop(version: &str) {
    let mut plane = ControlPlane::start(version);
    loops::set_stage(&mut plane);
    let mut loopwatch = Loopwatch::start(&plane, &["--config", &hurried(&plane), "--emit-events"]);
    let actors = (ArgoCd::pinning_replicas(&plane), loops::enact_all(&plane, PACE));

    // Before 1.22 a write to /scale leaves no trace, so the HPA controller is only suspected.
    let scaler = if plane.minor < 22 { "" } else { ",kube-controller-manager" };
    let kubectl = if plane.minor < 19 { "kubectl" } else { "kubectl-client-side-apply" };
    let mut expected = vec![format!("fight search argocd-controller{scaler} replicas-in-manifest")];
    // Newer servers store none of the other three.
    if plane.minor < 27 {
        expected.extend([
            "noop keda-hpa-api keda hpa-metric-order".into(),
            format!("noop web {kubectl} hpa-metric-order"),
            "noop worker kustomize-controller hpa-dry-run-drift".into(),
        ]);
    }
    wait_until("the findings", || open_findings(&loopwatch).len() >= expected.len());
    let writes_to_healthy =
        || loopwatch.sum("loopwatch_object_writes_total", &[("name", "checkout")]);
    wait_until("plenty of healthy traffic", || writes_to_healthy() > 30);
    assert_eq!(open_findings(&loopwatch), expected);
    let warnings = loopwatch.log_lines(" WARN ");
    assert_eq!(warnings.len(), expected.len(), "{warnings:#?}");
    for line in &warnings {
        let story = loopwatch.story(line);
        assert!(line.len() <= 240 && story.contains(" Fix ") && story.contains(" Risk "), "{line}");
    }
    let fight = loopwatch.story("fight on Deployment shop/search: argocd-controller and ");
    assert!(
        fight.contains("HPA search) to 5") && fight.contains("RespectIgnoreDifferences=true"),
        "{fight}"
    );

    wait_for_event(&plane, "search", "fight on Deployment");

    drop(actors);
    wait_until("the findings to close", || open_findings(&loopwatch).is_empty());
    assert_eq!(loopwatch.log_lines(" INFO closed ").len(), expected.len());
    assert_eq!(loopwatch.log_lines(" WARN ").len(), expected.len());
    assert!(loopwatch.process.terminate().success());
    assert_eq!(loopwatch.log_lines("stopping on SIGTERM").len(), 1);
}

#[test]
fn a_finding_closes_when_the_fix_leaves_a_requeue() {
    let plane = ControlPlane::start(NEWEST);
    plane.api.create_namespace(NAMESPACE);
    let object = plane.api.create("helm", &config_map("synced", json!({}))).unwrap();
    let loopwatch = Loopwatch::start(&plane, &["--config", &hurried(&plane), "--resources", "cm"]);
    let stamp_every = |pause| {
        let (api, path) = (plane.api.clone(), path_of(&object));
        Actor::every(pause, move || {
            let annotations = json!({"synced-at": jiff::Timestamp::now().to_string()});
            api.patch("syncer", &path, &json!({"metadata": {"annotations": annotations}})).unwrap();
        })
    };
    let hot = stamp_every(Duration::from_millis(500));
    wait_until("the finding", || open_findings(&loopwatch).len() == 1);
    drop(hot);

    // Each of these writes comes before the finding would close.
    let _requeue = stamp_every(Duration::from_secs(8));
    wait_until("the finding to close", || open_findings(&loopwatch).is_empty());
    assert_eq!(loopwatch.log_lines(" INFO closed ").len(), 1);
}

#[test]
fn a_storm_is_whole_in_the_metrics_and_brief_in_the_log() {
    let plane = ControlPlane::start(MIDDLE);
    assert!(plane.minor < 27, "this test needs a server that stores KEDA's writes");
    plane.api.create_namespace(NAMESPACE);
    plane.api.install_crd("keda.sh", "v1alpha1", "ScaledObject");
    let hpas = (0..300).map(|n| loops::keda_hpa(&plane, &format!("app-{n}"))).collect();
    let loopwatch = Loopwatch::start(&plane, &["--log-format", "json"]);
    let _keda = loops::keda(&plane.api, hpas, Duration::from_secs(1));

    let summary: Value = eventually("the summary", || {
        serde_json::from_str(loopwatch.log_lines(r#""count":300"#).first()?).ok()
    });
    assert_eq!(
        (&summary["managers"], &summary["cause"]),
        (&json!("keda"), &json!("hpa-metric-order"))
    );
    assert!(
        summary["message"]
            .as_str()
            .unwrap()
            .starts_with("storm: noop on 300 HorizontalPodAutoscaler objects")
    );
    assert_eq!(
        loopwatch.sum("loopwatch_finding", &[("managers", "keda"), ("cause", "hpa-metric-order")]),
        300
    );
    assert_eq!(
        loopwatch.series("loopwatch_object_writes_total", &[("manager", "keda")]).len(),
        300
    );
    assert!(loopwatch.log_lines("").len() < 30);
}

#[test]
fn planted_values_appear_in_no_output_at_any_log_level() {
    const PLANTED: &str = "hunter2";
    /// `hunter2` at the start of a base64 text.
    const ENCODED: &str = "aHVudGVyM";

    let plane = ControlPlane::start(NEWEST);
    let api = plane.api.clone();
    api.create_namespace(NAMESPACE);
    api.install_crd("helm.example.com", "v2", "HelmRelease");
    let objects = |side: &str| {
        let value = format!("{PLANTED}-{side}");
        let (mut secret, mut with_env, mut with_args) = (
            config_map("secret", Value::Null),
            loops::deployment("env", 1),
            loops::deployment("args", 1),
        );
        secret["kind"] = "Secret".into();
        secret["stringData"] = json!({"password": value});
        with_env["spec"]["template"]["spec"]["containers"][0]["env"] =
            json!([{"name": "TOKEN", "value": value}]);
        with_args["spec"]["template"]["spec"]["containers"][0]["args"] = json!([value]);
        let release = json!({
            "apiVersion": "helm.example.com/v2", "kind": "HelmRelease",
            "metadata": {"name": "values", "namespace": NAMESPACE}, "spec": {"values": {"image": value}},
        });
        [secret, config_map("config", json!({"url": value})), with_env, with_args, release]
    };
    objects("first").iter().for_each(|object| drop(api.create("helm", object).unwrap()));

    let config = hurried(&plane);
    let settings = [("warn", "text"), ("info", "json"), ("debug", "json"), ("trace", "text")];
    let watchers = settings.map(|(level, format)| {
        Loopwatch::start(
            &plane,
            &[
                "--resources",
                "*,secrets",
                "--config",
                &config,
                "--log-level",
                level,
                "--log-format",
                format,
            ],
        )
    });
    let _fight = Actor::every(Duration::from_millis(200), move || {
        for side in ["left", "right"] {
            objects(side)
                .iter()
                .for_each(|object| drop(api.patch(side, &path_of(object), object).unwrap()));
        }
    });
    for loopwatch in &watchers {
        wait_until("a finding on each object", || {
            loopwatch.sum("loopwatch_finding", &[("managers", "left,right")]) == 5
        });
        let served =
            ["/metrics", "/show", "/show?format=markdown"].map(|it| loopwatch.get(it).unwrap());
        let outputs = loopwatch.process.log() + &served.concat();
        assert!(outputs.contains("fight on Secret shop/secret"));
        assert!(!outputs.contains(PLANTED) && !outputs.contains(ENCODED));
    }
}

#[test]
fn two_appliers_of_empty_values_loop_on_a_current_server() {
    let plane = ControlPlane::start(NEWEST);
    let api = plane.api.clone();
    api.create_namespace(NAMESPACE);
    let loopwatch =
        Loopwatch::start(&plane, &["--config", &hurried(&plane), "--resources", "deploy"]);
    let mut whole = loops::deployment("paired", 1);
    let mut part = whole.clone();
    whole["spec"]["template"]["spec"]["nodeSelector"] = json!({});
    part["spec"] = json!({"template": {"spec": {"tolerations": []}}});
    let mut turns = [("team", whole), ("platform", part)].into_iter().cycle();
    let _appliers = Actor::every(Duration::from_millis(1_100), move || {
        let (manager, manifest) = turns.next().unwrap();
        api.apply(manager, &manifest).unwrap();
    });
    assert_eq!(
        eventually("the finding", || open_findings(&loopwatch).pop()),
        "noop paired platform,team empty-value"
    );
}
