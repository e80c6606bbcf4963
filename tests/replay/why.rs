//! `--why`: the verdicts on objects that have no finding.

use std::fs;

use serde_json::{Value, json};

use crate::{loopwatch, report_on, scene::*};

fn last_sync() -> String {
    steadily(
        Object::widget(json!({})),
        "operator",
        180.0,
        |_, at| json!({"status": {"lastSyncTime": timestamp(at)}}),
    )
}

fn fight(content: Value, turns: usize) -> Object {
    let mut web = Object::deployment(content);
    beats(turns, 60.0).for_each(|(n, at)| {
        web.update(at, ["left", "right"][n % 2], json!({"spec": {"mode": n % 2}}))
    });
    web
}

fn text(args: &[&str], recording: &str) -> String {
    let run = loopwatch(&[&["replay"], args].concat(), recording.as_bytes());
    assert_eq!(run.stderr, "");
    run.stdout
}

#[track_caller]
fn says(args: &[&str], recording: &str, expected: &str) {
    let text = text(args, recording);
    assert!(text.contains(expected), "{text}");
}

#[test]
fn a_healthy_object_has_its_rule_and_a_candidate_what_it_lacks() {
    says(
        &["-", "--why"],
        &last_sync(),
        "healthy: status.lastSyncTime holds the time of the last check, every 3m (last-check)\n",
    );
    says(
        &["-", "--why"],
        &recording(&[&fight(json!({}), 5)]),
        "candidate: 3 of 5 returns, toward fight in spec.mode\n",
    );
    let mut burst = Object::widget(json!({}));
    beats(13, 1.0)
        .for_each(|(n, at)| burst.update(at, "operator", json!({"spec": {"mode": n % 2}})));
    says(
        &["-", "--why"],
        &recording(&[&burst]),
        "candidate: has lasted 12s of 20s, toward fight in spec.mode\n",
    );
}

#[test]
fn reasons_are_given_when_asked_for_and_in_every_page() {
    for (format, expected) in [("text", false), ("json", false), ("html", true)] {
        assert_eq!(
            text(&["-o", format, "-"], &last_sync()).contains("last-check"),
            expected,
            "{format}"
        );
    }
}

#[test]
fn the_flag_may_stand_before_a_file_with_or_without_an_object() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("widget/thing");
    fs::create_dir(file.parent().unwrap()).unwrap();
    fs::write(&file, last_sync()).unwrap();
    let file = file.to_str().unwrap();
    for (args, heading) in [
        (&["--why", file][..], "Busiest objects without a finding"),
        (&["--why", "-"], "Busiest objects without a finding"),
        (&["--why", "widget/thing", file], "Verdicts"),
        (&[file, "--why=Widget shop/thing"], "Verdicts"),
    ] {
        says(args, &last_sync(), &format!("{heading}\n      150  Widget shop/thing\n"));
    }
}

#[test]
fn a_mistake_is_named() {
    for (args, expected) in [
        (&["replay", "--why"][..], "give a recording"),
        (&["replay", "--why", "lost/bug.jsonl"], "lost/bug.jsonl is no file"),
        (&["replay", "--why", "thing", "-"], "thing is neither a file nor an object"),
        (&["scan", "--why", "thing"], "KIND/NAME"),
    ] {
        let run = loopwatch(args, b"");
        assert!(run.code == 2 && run.stderr.contains(expected), "{args:?}: {}", run.stderr);
    }
    says(&["--why", "widget/thnig", "-"], &last_sync(), "No object widget/thnig was seen.");
}

#[test]
fn a_named_object_gets_a_verdict_whatever_became_of_it() {
    let verdicts = |recording: &str| {
        let report = report_on(recording, Some("deploy/web"));
        let verdicts = report["why"][0]["verdicts"].as_array().unwrap().iter();
        Vec::from_iter(verdicts.map(|verdict| {
            format!("{}: {}", verdict["verdict"], verdict["reason"]).replace('"', "")
        }))
    };
    let of = |object: &Object| verdicts(&recording(&[object]));
    assert_eq!(
        of(&fight(json!({}), 0)),
        [
            "unknown: no write to it was stored; an audit log would show any that are refused or not stored"
        ]
    );
    assert_eq!(of(&fight(json!({}), 12)), ["loop: fight in spec.mode, which has a finding"]);
    assert_eq!(
        of(&fight(annotation("loopwatch/ignore", "fight"), 12)),
        ["ignored: the annotation loopwatch/ignore silences fight in spec.mode"]
    );

    let mut settled = fight(json!({}), 12);
    settled.apply(3_000.0, "helm", json!({"spec": {"paused": true}}));
    assert!(
        of(&settled)[0].starts_with("healthy: spec.mode repeated for a while, and has stopped")
    );
    assert_eq!(report_on(&recording(&[&settled]), None)["suspicious"], json!([]));

    let mut bare =
        Vec::from_iter(beats(3, 60.0).map(|(n, at)| request(at, "operator", "patch", n, 1)));
    bare.iter_mut().for_each(|event| event["responseObject"] = Value::Null);
    assert!(
        verdicts(&lines(&bare))[0].starts_with("unknown: the audit log does not show what changed")
    );

    let mut wide = Object::deployment(json!({}));
    wide.update(
        1.0,
        "operator",
        json!({"spec": Value::from_iter((0..99).map(|key| (key.to_string(), 1)))}),
    );
    assert!(of(&wide)[0].starts_with("unknown: the limit on fields"));
}

#[test]
fn a_loop_that_the_config_ignores_is_not_called_healthy() {
    let config = tempfile::NamedTempFile::new().unwrap();
    fs::write(&config, "ignore: [{manager: left}]").unwrap();
    let args = ["--config", config.path().to_str().unwrap(), "-", "--why"];
    says(
        &args,
        &recording(&[&fight(json!({}), 12)]),
        "ignored: the config's ignore list leaves out fight in spec.mode",
    );
}

#[test]
fn refused_writes_are_counted_once() {
    let mut events =
        Vec::from_iter(beats(9, 1.0).map(|(n, at)| request(at, "operator", "update", n, 1)));
    events[1..].iter_mut().for_each(|event| event["responseStatus"]["code"] = 422.into());
    (0..).zip(&mut events).for_each(|(n, event)| event["auditID"] = format!("id-{n}").into());
    let overlapping = tempfile::NamedTempFile::new().unwrap();
    fs::write(&overlapping, lines(&events[4..])).unwrap();
    says(
        &[overlapping.path().to_str().unwrap(), "-", "--why"],
        &lines(&events),
        "The server refused 8 writes.",
    );
}

#[test]
fn the_list_has_the_busiest_objects_that_have_no_finding_and_says_how_many_there_are() {
    let busy = |writes: usize| {
        let mut object = Object::named("example.com/v1", "Widget", &writes.to_string());
        beats(writes, 10.0)
            .for_each(|(n, at)| object.update(at, "operator", json!({"status": {"done": n}})));
        object
    };
    let objects = Vec::from_iter((1..=25).map(busy).chain([fight(json!({}), 40)]));
    let report = report_on(&recording(&Vec::from_iter(&objects)), None);
    let writes =
        report["why"].as_array().unwrap().iter().map(|object| object["writes"].as_u64().unwrap());
    assert_eq!(Vec::from_iter(writes), Vec::from_iter((6..=25).rev()));
    assert!(
        report["notes"][1].as_str().unwrap().starts_with("25 objects had writes and no finding")
    );
}

#[test]
fn a_replay_counts_writes_and_not_the_objects_that_it_begins_with() {
    let mut web = fight(json!({}), 4);
    web.delete(300.0);
    web.create(301.0, "left");
    let report = report_on(&recording(&[&web, &Object::widget(json!({}))]), None);
    let writers = [("left", 3), ("right", 2), ("(unknown)", 1)];
    assert_eq!(
        report["busiest_writers"],
        json!(writers.map(|(manager, writes)| json!({"manager": manager, "writes": writes})))
    );
    assert_eq!(
        (&report["busiest_objects"][0]["writes"], &report["busiest_objects"][1]),
        (&json!(6), &Value::Null)
    );
}

#[test]
fn a_creation_counts_though_nothing_of_its_kind_has_changed_yet() {
    let mut late = Object::named("example.com/v1", "Widget", "late");
    late.create(60.0, "operator");
    let created = recording(&[&late]).lines().last().unwrap().to_owned();
    let report = report_on(&(recording(&[&Object::widget(json!({}))]) + &created), None);
    assert_eq!(report["busiest_writers"], json!([{"manager": "operator", "writes": 1}]));
}

#[test]
fn a_deleted_object_is_marked_and_in_time_forgotten() {
    let (mut web, mut other) = (fight(json!({}), 2), Object::widget(json!({})));
    web.delete(200.0);
    says(
        &["-", "--why"],
        &recording(&[&web]),
        "without a finding\n        3  Deployment shop/web, deleted\n",
    );
    assert_eq!(report_on(&recording(&[&web]), None)["busiest_objects"], json!([]));
    other.update(9_000.0, "editor", json!({"spec": {"a": 1}}));
    assert!(!text(&["-", "--why"], &recording(&[&web, &other])).contains("shop/web"));
    says(
        &["-", "--why", "deploy/web"],
        &recording(&[&web, &other]),
        "3  Deployment shop/web, deleted",
    );
}

#[test]
fn an_object_without_a_stored_write_is_healthy_only_beside_an_audit_log() {
    let (quiet, args) = (Object::widget(json!({})), ["replay", "--why", "widget/thing", "-"]);
    let alone = loopwatch(&args, recording(&[&quiet]).as_bytes()).stdout;
    for line in
        ["unknown: no write to it was stored", "refuses or does not store", "Secrets were not"]
    {
        assert!(alone.contains(line), "{alone}");
    }
    let old_log = tempfile::NamedTempFile::new().unwrap();
    fs::write(&old_log, lines(&[request(-900.0, "helm", "patch", 2, 2)])).unwrap();
    let both = [&args[..], &[old_log.path().to_str().unwrap()]].concat();
    let beside_old_log = loopwatch(&both, recording(&[&quiet]).as_bytes()).stdout;
    assert!(beside_old_log.contains("refuses or does not store"), "{beside_old_log}");
    let with_log = recording(&[&quiet]) + &lines(&[request(1.0, "helm", "patch", 2, 2)]);
    let with_log = loopwatch(&args, with_log.as_bytes()).stdout;
    assert!(with_log.contains("(no-write)") && !with_log.contains("not seen"), "{with_log}");
}
