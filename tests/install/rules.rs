//! The alert rules, under promtool. The cases are in `rules/`.

use std::fs;

use serde_json::{Value, json};

use crate::{
    chart::render,
    files::{self, RULE_FILES, items, of_kind, text},
    programs::{output_of, promtool},
};

fn case_files() -> Vec<String> {
    let files = fs::read_dir(files::path("tests/install/rules")).unwrap();
    files.map(|file| file.unwrap().path().display().to_string()).collect()
}

/// The rule file that the chart gives with these values.
pub(crate) fn rules_for(mut values: Value) -> Value {
    values["prometheusRule"] = json!({"enabled": true});
    of_kind(&render(&values), "PrometheusRule")["spec"].clone()
}

/// Runs one of promtool's tests on a rule file.
#[track_caller]
pub(crate) fn assert_passes(test: &Value, rules: &Value) {
    let folder = tempfile::tempdir().unwrap();
    let (file, cases) = (folder.path().join("rules.json"), folder.path().join("cases.json"));
    fs::write(&file, rules.to_string()).unwrap();
    let all =
        json!({"rule_files": [file], "evaluation_interval": test["interval"], "tests": [test]});
    fs::write(&cases, all.to_string()).unwrap();
    output_of(promtool(&["test", "rules"]).arg(cases));
}

#[test]
fn promtool_accepts_the_rules_and_the_scrape_job() {
    output_of(promtool(&["check", "rules"]).args(RULE_FILES));
    output_of(&mut promtool(&["check", "config", "manifests/prometheus/scrape.yaml"]));
}

#[test]
fn the_cases_pass() {
    output_of(promtool(&["test", "rules"]).args(case_files()));
}

#[test]
fn each_alert_has_a_firing_and_a_quiet_case() {
    let files: Vec<_> = case_files().iter().map(|name| files::yaml(name)).collect();
    let tests = files.iter().flat_map(|file| items(&file["tests"]));
    let cases: Vec<_> = tests.flat_map(|test| items(&test["alert_rule_test"])).collect();
    for alert in files::alerts() {
        let own = cases.iter().filter(|case| case["alertname"] == alert["alert"]);
        let (quiet, firing): (Vec<&Value>, Vec<_>) =
            own.partition(|case| items(&case["exp_alerts"]).is_empty());
        assert!(!quiet.is_empty() && !firing.is_empty(), "{}", alert["alert"]);
    }
}

#[test]
fn the_chart_changes_severities_labels_and_links() {
    let mut severity = files::yaml("manifests/chart/values.yaml")["alerts"]["severity"].take();
    for (name, value) in severity.as_object_mut().unwrap() {
        assert!(*value == "warning" || *value == "info", "{name}");
        *value = format!("own-{name}").into();
    }
    let alerts = json!({
        "severity": severity, "labels": {"tier": "platform"}, "runbookUrl": "https://wiki.example/a",
        "unstoredWrites": {"enabled": true},
    });
    let rules_with = |alerts: &Value| files::rules_in(&rules_for(json!({"alerts": alerts})));
    let rules = rules_with(&alerts);
    let mut severities = String::new();
    for alert in rules.iter().filter(|rule| rule["alert"].is_string()) {
        assert_eq!(alert["labels"]["tier"], "platform");
        assert!(text(&alert["annotations"]["runbook_url"]).starts_with("https://wiki.example/a#"));
        severities += text(&alert["labels"]["severity"]);
    }
    for wanted in severity.as_object().unwrap().values() {
        assert!(severities.contains(text(wanted)), "{wanted} is not used");
    }

    // loopwatch is given the severities of all harms, which are those that its own findings can have.
    let objects = render(&json!({"alerts": alerts}));
    let config = &files::documents(text(&of_kind(&objects, "ConfigMap")["data"]["config.yaml"]))[0];
    let harms = files::read("src/model/harm.rs");
    for (name, wanted) in severity.as_object().unwrap() {
        let is_a_harm = harms.contains(&format!("=> \"{name}\""));
        assert_eq!(config["severity"].get(name), is_a_harm.then_some(wanted), "{name}");
    }

    let rules = rules_with(&json!({"disabled": ["LoopwatchStorm"]}));
    assert!(rules.iter().all(|rule| rule["alert"] != "LoopwatchStorm"));
}

#[test]
fn an_incident_is_led_by_the_gravest_of_the_alerts_that_are_enabled() {
    let series = |name, pattern, harm| {
        let labels = format!(r#"name="{name}", pattern="{pattern}""#);
        [
            (format!("loopwatch_finding{{{labels}}}"), 1),
            (format!(r#"loopwatch_finding_harm{{{labels}, incident="a"}}"#), harm),
        ]
        .map(|(series, value)| json!({"series": series, "values": format!("{value}+0x5")}))
    };
    let input =
        [series("pods", "spawn", 6), series("template", "fight", 5), series("size", "fight", 4)]
            .concat();
    for (alerts, name, severity) in [
        (json!({}), "pods", "warning"),
        (json!({"disabled": ["LoopwatchSpawn"]}), "template", "warning"),
        (json!({"severity": {"replicaFight": "critical"}}), "size", "critical"),
    ] {
        let firing = json!({
            "expr": r#"count by (name, severity) (ALERTS{name!=""})"#, "eval_time": "5m",
            "exp_samples": [{"labels": format!(r#"{{name="{name}", severity="{severity}"}}"#), "value": 1}],
        });
        let test = json!({"interval": "1m", "input_series": input, "promql_expr_test": [firing]});
        assert_passes(&test, &rules_for(json!({"alerts": alerts})));
    }
}
