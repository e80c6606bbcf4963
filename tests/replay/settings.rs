//! The config file and the silencing annotation.

use std::fs;

use serde_json::{Value, json};

use crate::{Run, loopwatch, scene::*};

fn with_config(config: impl AsRef<[u8]>, object: &Object) -> Run {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, config).unwrap();
    let args = ["replay", "-o", "json", "--config", file.path().to_str().unwrap(), "-"];
    loopwatch(&args, recording(&[object]).as_bytes())
}

fn fight(content: Value) -> Object {
    let mut widget = Object::widget(content);
    beats(14, 60.0).for_each(|(n, at)| {
        widget.update(at, ["left", "right"][n % 2], json!({"spec": {"mode": n % 2}}))
    });
    widget
}

#[test]
fn each_ignore_key_silences_only_what_it_names() {
    let keys = [
        ("kind", "Widget", "Pod"),
        ("namespace", "shop", "dev"),
        ("name", "thi*", "other"),
        ("manager", "left", "middle"),
        ("field", "spec.mode", "spec.size"),
        ("pattern", "fight", "noop"),
    ];
    for (key, hit, miss) in keys {
        let count = |value| {
            with_config(format!("ignore:\n  - {key}: {value}\n"), &fight(json!({})))
                .findings()
                .len()
        };
        assert_eq!((count(hit), count(miss)), (0, 1), "{key}");
    }
}

#[test]
fn an_ignored_loop_does_not_come_back_under_another_pattern() {
    let mut widget = Object::widget(json!({}));
    beats(40, 1.0)
        .for_each(|(n, at)| widget.update(at, "operator", annotation("log", "entry;".repeat(n))));
    expect(&[&widget], "growth", &["operator"]);
    assert_eq!(with_config("ignore: [{pattern: growth}]", &widget).findings(), [] as [Value; 0]);
}

#[test]
fn a_heartbeat_covers_its_field_and_no_other() {
    let config = "heartbeats:\n  - kind: Widget\n    field: status.lastSeen\n";
    for (field, expected) in [("lastSeen", 0), ("lastTried", 1)] {
        let mut widget = Object::widget(json!({}));
        beats(130, 1.0).for_each(|(_, at)| {
            widget.update(at, "operator", json!({"status": {field: timestamp(at)}}))
        });
        assert_eq!(with_config(config, &widget).findings().len(), expected, "{field}");
    }
}

#[test]
fn timing_reaches_slower_loops() {
    let mut widget = Object::widget(json!({}));
    beats(6, 6.0 * 3600.0).for_each(|(_, at)| widget.apply(at, "syncer", json!({})));
    assert_eq!(findings(&[&widget]), [] as [Value; 0]);
    assert_eq!(with_config("timing: {longestPeriod: 6h}", &widget).findings().len(), 1);
}

#[test]
fn the_annotation_silences_an_object_or_some_patterns() {
    for (value, expected) in [("true", 0), ("noop, fight", 0), ("noop", 1), ("false", 1)] {
        assert_eq!(
            findings(&[&fight(annotation("loopwatch/ignore", value))]).len(),
            expected,
            "{value}"
        );
    }
}

#[test]
fn the_annotation_closes_an_open_finding() {
    let mut widget = fight(json!({}));
    widget.update(850.0, "kubectl-annotate", annotation("loopwatch/ignore", "true"));
    assert_eq!(seconds(&expect(&[&widget], "fight", &["left", "right"])["closed_at"]), 850.0);
}

#[test]
fn a_config_saved_on_windows_is_read() {
    let text = "\u{feff}ignore:\r\n  - kind: Widget\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        assert_eq!(with_config(bytes, &fight(json!({}))).findings(), [] as [Value; 0]);
    }
}

#[test]
fn a_mistyped_key_or_a_huge_file_is_refused() {
    let run = with_config("ignore:\n  - kind: Widget\n    manger: left\n", &fight(json!({})));
    assert_eq!((run.code, &*run.stdout), (2, ""));
    assert!(
        run.stderr.contains(r#"line 3: unknown key "manger". Did you mean "manager"?"#),
        "{}",
        run.stderr
    );
    assert!(with_config("#".repeat(2 << 20), &fight(json!({}))).stderr.contains("limit of 1 MiB"));
}

#[test]
fn the_manuals_examples_are_valid() {
    let examples: Vec<_> =
        include_str!("../../docs/configuration.md").split("```yaml\n").skip(1).collect();
    assert!(!examples.is_empty());
    for example in examples {
        let run = with_config(example.split("```").next().unwrap(), &Object::widget(json!({})));
        assert_eq!((run.code, &*run.stderr), (0, ""));
    }
}

#[test]
fn an_ignored_loop_is_not_blamed_on_the_deployment_controller() {
    let mut web = Object::deployment(json!({}));
    for (n, at) in beats(40, 1.0) {
        web.update(
            at,
            "operator",
            json!({"spec": {"template": annotation("nonce", random_text(n))}}),
        );
        web.update(
            at + 0.1,
            HPA_CONTROLLER,
            annotation("deployment.kubernetes.io/revision", n.to_string()),
        );
    }
    assert_eq!(with_config("ignore: [{manager: operator}]", &web).findings(), [] as [Value; 0]);
}

#[test]
fn a_team_comes_from_the_first_key_that_is_there_and_stays_text() {
    for (metadata, team) in [
        (json!({"labels": {"owner": "b"}, "annotations": {"team": " a "}}), json!("a")),
        (json!({"labels": {"team": "", "owner": "b"}}), json!("b")),
        (json!({"annotations": {"team": "<!here>\nx"}}), json!("_!here_\\nx")),
        (json!({"labels": {"squad": "c"}}), Value::Null),
    ] {
        let object = fight(json!({"metadata": metadata}));
        assert_eq!(with_config("teamFrom: [team, owner]", &object).findings()[0]["team"], team);
    }
}
