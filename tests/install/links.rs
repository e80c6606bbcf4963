//! The ways from an alert or the dashboard to the page, and who may reach it.

use serde_json::{Value, json};

use crate::{
    chart::render,
    files::{self, items, of_kind, text},
    rules::{assert_passes, rules_for},
};

const PAGE: &str = "https://tools.example/loopwatch";

fn annotations_of(alert: &str, rules: &Value) -> Value {
    let rule = files::rules_in(rules).into_iter().find(|rule| rule["alert"] == alert);
    rule.unwrap()["annotations"].take()
}

#[test]
fn a_runbook_link_is_absolute_or_the_users_own() {
    let served = format!("{PAGE}/docs/alerts.md");
    let own = json!({"runbookUrl": "https://wiki.example/a"});
    for (values, runbook) in [
        (json!({"pageUrl": PAGE}), Some(&*served)),
        (json!({"pageUrl": format!("{PAGE}/")}), Some(&served)),
        (json!({"pageUrl": PAGE, "alerts": {"runbookUrl": "docs/alerts.md"}}), Some(&served)),
        (json!({"pageUrl": PAGE, "alerts": own}), Some("https://wiki.example/a")),
        (json!({"alerts": {"runbookUrl": "/wiki/alerts"}}), Some("/wiki/alerts")),
        (json!({}), None),
    ] {
        let annotations = annotations_of("LoopwatchLoop", &rules_for(values.clone()));
        let expected = json!(runbook.map(|it| format!("{it}#loopwatchloop")));
        assert_eq!(annotations["runbook_url"], expected, "{values}");
    }
}

#[test]
fn each_alert_about_findings_links_to_the_page_once_it_has_an_address() {
    let has_link = |alert: &Value| alert["annotations"]["incident_url"].is_string();
    assert!(!files::alerts().iter().any(has_link));
    let rules = files::rules_in(&rules_for(json!({"pageUrl": PAGE})));
    let linked = rules.iter().filter(|alert| has_link(alert)).map(|alert| text(&alert["alert"]));
    assert_eq!(
        Vec::from_iter(linked).join(" ").replace("Loopwatch", ""),
        "Loop Spawn Reads Storm AutoscalerRunaway AutoscalerStuck AutoscalerBlind MetricsOutage"
    );
}

#[test]
fn a_name_stays_one_value_in_an_alerts_link() {
    let mut rules = rules_for(json!({"pageUrl": PAGE}));
    let groups = rules["groups"].as_array_mut().unwrap().iter_mut();
    for rule in groups.flat_map(|group| group["rules"].as_array_mut().unwrap()) {
        if let Some(annotations) = rule.get_mut("annotations").and_then(Value::as_object_mut) {
            annotations.retain(|name, _| name == "incident_url");
        }
    }
    let (group, name) = ("rbac.authorization.k8s.io", "a b&kind=Pod#<?>");
    let labels = format!(r#"group="{group}", kind="ClusterRole", name="{name}", pattern="fight""#);
    let input = [
        format!("loopwatch_finding{{{labels}}}"),
        format!(r#"loopwatch_finding_harm{{{labels}, incident="a"}}"#),
    ]
    .map(|series| json!({"series": series, "values": "1+0x5"}));
    let link = format!(
        "{PAGE}/#find/group={group}&kind=ClusterRole&namespace=&name=a+b%26kind%3DPod%23%3C%3F%3E&pattern=fight"
    );
    let alert = json!({
        "exp_labels": {"group": group, "kind": "ClusterRole", "name": name, "pattern": "fight", "severity": "info"},
        "exp_annotations": {"incident_url": link},
    });
    let case = json!({"alertname": "LoopwatchLoop", "eval_time": "5m", "exp_alerts": [alert]});
    let test = json!({"interval": "1m", "input_series": input, "alert_rule_test": [case]});
    assert_passes(&test, &rules);
}

#[test]
fn each_table_of_objects_links_its_rows_by_columns_that_it_has() {
    let objects = render(&json!({"pageUrl": PAGE, "dashboard": {"enabled": true}}));
    let dashboard = text(&of_kind(&objects, "ConfigMap")["data"]["loopwatch.json"]);
    let dashboard: Value = serde_json::from_str(dashboard).unwrap();
    assert_eq!(dashboard["links"][0]["url"], format!("{PAGE}/"));
    let mut linked = 0;
    for panel in items(&dashboard["panels"]) {
        let steps = items(&panel["transformations"]);
        let Some(columns) = steps.iter().find_map(|step| step["options"].get("renameByName"))
        else {
            continue;
        };
        let link = items(&panel["fieldConfig"]["overrides"]).iter().find(|it| {
            it["properties"][0]["id"] == "links" && it["matcher"]["options"] == columns["name"]
        });
        let is_of_findings = columns.get("name").is_some() && columns.get("pattern").is_some();
        assert_eq!(link.is_some(), is_of_findings, "{}", panel["title"]);
        let Some(link) = link else { continue };
        let address = text(&link["properties"][0]["value"][0]["url"]);
        for pair in address.strip_prefix(&format!("{PAGE}/#find/")).unwrap().split('&') {
            let (label, value) = pair.split_once('=').unwrap();
            assert_eq!(value, format!("${{__data.fields.{label}:percentencode}}"));
            assert!(columns.get(label).is_some(), "{} has no {label}", panel["title"]);
        }
        linked += 1;
    }
    assert_eq!(linked, 5);
}

#[test]
fn the_page_leaves_the_pod_only_with_its_service_and_reaches_only_its_readers() {
    let readers = json!([{"podSelector": {"matchLabels": {"app": "login"}}}]);
    for (enabled, flag) in [(false, "--ui-listen=127.0.0.1:8081"), (true, "--ui-listen=:8081")] {
        let policy = json!({"enabled": true, "pageReaders": readers});
        let objects =
            render(&json!({"pageService": {"enabled": enabled}, "networkPolicy": policy}));
        let container =
            &of_kind(&objects, "Deployment")["spec"]["template"]["spec"]["containers"][0];
        assert!(items(&container["args"]).contains(&flag.into()));
        let port = json!({"name": "page", "containerPort": 8081});
        let is_served = objects.iter().any(|it| it["spec"]["ports"][0]["targetPort"] == "page");
        assert_eq!([items(&container["ports"]).contains(&port), is_served], [enabled; 2]);
        let ingress = items(&of_kind(&objects, "NetworkPolicy")["spec"]["ingress"]);
        let rule = ingress.iter().find(|rule| rule["ports"][0]["port"] == "page");
        assert_eq!(rule.map(|rule| &rule["from"]), enabled.then_some(&readers));
    }
}
