//! The code, the manual, the rules and the dashboard must speak of the same metrics.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use crate::files::{self, text};

type Names = BTreeSet<String>;
/// The labels of each metric.
type Metrics = BTreeMap<String, Names>;

const MANUAL: &str = "docs/metrics.md";
/// What Prometheus adds to every series.
const TARGET_LABELS: [&str; 5] = ["cluster", "job", "instance", "namespace", "service"];

/// The first group of each match.
fn find(pattern: &str, text: &str) -> Names {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].into()).collect()
}

fn metrics_in_code() -> Metrics {
    let metric = r#"name: "(\w+)",\s+kind: MetricType::(\w+),\s+labels: &\[([^\]]*)\]"#;
    let (metric, source) =
        (Regex::new(metric).unwrap(), files::read("src/output/metrics/catalog.rs"));
    let entries = metric.captures_iter(&source).map(|found| {
        let suffix = if &found[2] == "Counter" { "_total" } else { "" };
        (format!("{}{suffix}", &found[1]), find(r"(\w+)", &found[3]))
    });
    entries.collect()
}

pub(crate) fn documented_metrics() -> Metrics {
    let (row, manual) =
        (Regex::new(r"(?m)^\| `(loopwatch_\w+)` \|([^|]*)\|").unwrap(), files::read(MANUAL));
    row.captures_iter(&manual).map(|row| (row[1].into(), find(r"(\w+)", &row[2]))).collect()
}

fn documented_values(label: &str) -> Names {
    let row = find(&format!(r"(?m)^\| `{label}` \|(.*)"), &files::read(MANUAL));
    find("`([^`]+)`", row.first().unwrap())
}

/// The metrics and labels that a query names, and that neither exist nor come from elsewhere.
fn unknown_in(query: &str, metrics: &Metrics) -> Names {
    let used = find(r"\b(loopwatch[_:][\w:]+)", query);
    let mut unknown: Names =
        used.iter().filter(|name| !metrics.contains_key(*name)).cloned().collect();
    let mut check = |labels: Names, of: &Names| {
        let has =
            |label: &String| of.iter().filter_map(|m| metrics.get(m)).any(|m| m.contains(label));
        unknown.extend(labels.into_iter().filter(|l| !has(l) && !TARGET_LABELS.contains(&&l[..])));
    };
    for selector in Regex::new(r"(loopwatch[_:][\w:]+)\{([^}]*)\}").unwrap().captures_iter(query) {
        check(find(r#"(\w+)[=!~]+""#, &selector[2]), &[selector[1].into()].into());
    }
    for grouping in find(r"\b(?:by|on|without|group_left) \(([^)]*)\)", query) {
        check(find(r"(\w+)", &grouping), &used);
    }
    for label in ["pattern", "change"] {
        let values = find(&format!(r#"{label}[=!~]+"([^"]*)""#), query);
        let values = values.iter().flat_map(|values| find(r"(\w+)", values));
        unknown.extend(values.filter(|value| !documented_values(label).contains(value)));
    }
    unknown
}

#[test]
fn the_manual_lists_the_metrics_and_patterns_of_the_code() {
    assert_eq!(documented_metrics(), metrics_in_code());
    let patterns = find(r#"Self::\w+ => "(\w+)""#, &files::read("src/model/pattern.rs"));
    assert_eq!(documented_values("pattern"), patterns);
}

#[test]
fn the_rules_and_the_dashboard_use_only_what_exists() {
    let mut metrics = metrics_in_code();
    for rule in files::rules().iter().filter(|rule| rule["record"].is_string()) {
        let labels = &metrics["loopwatch_finding"] | &metrics["loopwatch_finding_harm"];
        metrics.insert(text(&rule["record"]).into(), &labels | &metrics["loopwatch_finding_info"]);
    }
    let mut queries: Vec<String> = files::rules().iter().map(|r| text(&r["expr"]).into()).collect();
    queries.extend(files::dashboard_queries().into_iter().map(|(_, query)| query));
    queries.extend(files::dashboard_variables().into_iter().map(|(selector, _)| selector));
    queries.extend(find(
        "(?s)```promql\n(.*?)```",
        &(files::read("docs/alerts.md") + &files::read(MANUAL)),
    ));
    for query in &queries {
        assert_eq!(unknown_in(query, &metrics), Names::new(), "{query}");
    }
    let dashboard = files::dashboard().to_string();
    for name in metrics_in_code().keys() {
        assert!(dashboard.contains(name), "the dashboard does not show {name}");
    }
}

#[test]
fn a_wrong_metric_label_or_pattern_is_noticed() {
    let query = r#"sum by (writer) (loopwatch_finding{resource="a", pattern=~"noop|duel"}) + loopwatch_loops"#;
    let unknown = Vec::from_iter(unknown_in(query, &metrics_in_code()));
    assert_eq!(unknown, ["duel", "loopwatch_loops", "resource", "writer"]);
}

#[test]
fn each_alert_has_a_section_in_the_runbook_and_no_link_that_leads_nowhere() {
    let mut sections = find(r"(?m)^### (Loopwatch\w+)$", &files::read("docs/alerts.md"));
    for alert in files::alerts() {
        let name = text(&alert["alert"]);
        assert!(sections.remove(name), "docs/alerts.md has no section for {name}");
        assert!(!alert["annotations"].to_string().contains("://"), "{name}");
        assert!(text(&alert["annotations"]["description"]).contains("First step: "), "{name}");
    }
    assert_eq!(sections, Names::new());
}
