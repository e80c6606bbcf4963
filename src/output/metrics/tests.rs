//! Whatever objects are called, each series is printed once.

use std::collections::BTreeSet;

use super::*;
use crate::{
    core::engine::Engine,
    model::{
        finding::Diagnosis, object::Document, observation::Observation, pattern::Pattern,
        watch::News,
    },
    testing::{
        at, diagnosis, finding,
        scene::{Object, beats, recording},
    },
};

/// The metrics after a `noop` on an object of each name.
fn scrape(names: &[&str], coverage: &Coverage) -> String {
    let (mut engine, mut now) = (Engine::default(), at(0));
    let mut objects = Vec::from_iter(names.iter().map(|name| Object::named("v1", "Node", name)));
    for object in &mut objects {
        beats(8, 60.0).for_each(|(_, at)| object.update(at, "syncer", serde_json::json!({})));
    }
    for line in recording(&Vec::from_iter(&objects)).lines() {
        let event: serde_json::Value = serde_json::from_str(line).unwrap();
        let text = event["object"].to_string();
        now = Time::parse(event["time"].as_str().unwrap()).unwrap();
        engine.observe(now, Observation::Written(&Document::parse(&text, None).unwrap()));
    }
    Snapshot::take(engine.view(), coverage, 0, Default::default(), now).encode().unwrap()
}

/// The labels of each of its series.
#[track_caller]
fn series_of<'a>(metrics: &'a str, metric: &str) -> Vec<&'a str> {
    let all = metrics.lines().filter(|line| !line.starts_with('#'));
    let all = Vec::from_iter(all.map(|line| line.rsplit_once(' ').unwrap().0));
    assert_eq!(BTreeSet::from_iter(&all).len(), all.len(), "{metrics}");
    all.into_iter().filter_map(|series| series.strip_prefix(metric)?.strip_prefix('{')).collect()
}

#[test]
fn names_that_differ_only_beyond_the_cut_keep_a_series_each() {
    let longest = "é".repeat(256);
    let names = [&*longest, &format!("{longest}a"), &format!("{longest}b")];
    let metrics = scrape(&names, &Coverage::default());
    assert_eq!(series_of(&metrics, "loopwatch_finding_harm").len(), 3);
    assert_eq!(series_of(&metrics, "loopwatch_object_writes_total").len(), 6);
    let findings = series_of(&metrics, "loopwatch_finding");
    let shown = findings.iter().map(|labels| labels.split("name=\"").nth(1).unwrap());
    let shown = Vec::from_iter(shown.map(|rest| rest.split('"').next().unwrap()));
    assert_eq!((shown.len(), shown.contains(&&*longest)), (3, true));
    assert!(shown.iter().all(|name| name.len() <= 512 && name.starts_with(&longest[..490])));
}

#[test]
fn findings_that_share_a_series_give_their_latest_repeat_and_an_autoscalers_state_none() {
    let repeated = |id, pattern, second: i64| Finding {
        diagnosis: Diagnosis { pattern, ..diagnosis("a", "op") }.into(),
        last_repeat_at: Time::from_millis(second * 1_000),
        ..finding(id, "op")
    };
    let findings = vec![
        repeated(1, Pattern::Fight, 10),
        repeated(2, Pattern::Noop, 20),
        repeated(3, Pattern::Fight, 30),
        repeated(4, Pattern::Stuck, 40),
    ];
    let empty = Snapshot::take(
        Engine::default().view(),
        &Coverage::default(),
        0,
        Default::default(),
        at(0),
    );
    let metrics = Snapshot { findings, ..empty }.encode().unwrap();
    let lines = metrics.lines().filter(|line| line.starts_with(FINDING_LAST_REPEAT.name));
    let shown =
        lines.map(|line| (line.split('"').nth(1).unwrap(), line.rsplit(' ').next().unwrap()));
    assert_eq!(Vec::from_iter(shown), [("fight", "30"), ("noop", "20")]);
}

#[test]
fn two_spellings_of_one_resource_give_one_series() {
    let mut coverage = Coverage::default();
    coverage.hear(&News::Missing(vec!["widgets".into(), "widgets.".into()]), at(0));
    assert_eq!(series_of(&scrape(&[], &coverage), "loopwatch_watch_up").len(), 1);
}
