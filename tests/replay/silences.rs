//! Silences end in a recording's own time, and those that cannot work get a warning.

use std::fs;

use serde_json::{Value, json};

use crate::{Run, loopwatch, scene::*};

/// A noop every ten minutes for a day, from 09:00 on 1 December.
fn replay(config: &str, silence: Option<&str>, on_namespace: bool) -> Run {
    let mark = |is_here: bool| {
        silence.filter(|_| is_here).map_or(json!({}), |it| annotation("loopwatch/ignore", it))
    };
    let mut home = mark(on_namespace);
    home["metadata"]["namespace"] = "".into();
    let (home, mut widget) =
        (Object::new("v1", "Namespace", "shop", "helm", home), Object::widget(mark(!on_namespace)));
    beats(144, 600.0).for_each(|(_, at)| widget.apply(at, "syncer", json!({})));
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, config).unwrap();
    let args = ["replay", "-o", "json", "--config", file.path().to_str().unwrap(), "-"];
    loopwatch(&args, recording(&[&home, &widget]).as_bytes())
}

fn openings(run: &Run) -> Vec<Value> {
    run.findings().iter().map(|finding| finding["opened_at"].clone()).collect()
}

#[test]
fn a_loop_opens_with_its_first_repeat_after_the_last_day() {
    for run in [
        replay("", Some("2026-12-01"), false),
        replay("", Some("noop, 2026-12-01"), true),
        replay(
            "ignore: [{kind: Widget., until: 2026-12-01, reason: until the upgrade}]",
            None,
            false,
        ),
    ] {
        assert_eq!(openings(&run), ["2026-12-02T00:00:00Z"]);
        assert_eq!(
            run.stderr.matches("ended at 2026-12-02T00:00:00Z").count(),
            1,
            "{}",
            run.stderr
        );
        assert_eq!(run.report()["silences"][0]["state"], "ended");
    }
    let lasting = replay("", Some("2026-12-02"), true);
    assert_eq!((lasting.code, &*lasting.stderr), (0, ""));
}

#[test]
fn what_cannot_work_silences_nothing_and_gets_one_warning() {
    for (config, silence, warning) in [
        ("", Some("7d"), "no start"),
        ("", Some("01/15/2027"), "no date"),
        (
            "ignore: [{kind: Widget, until: 1w}]",
            None,
            "rule 1 under ignore in the config silences nothing",
        ),
        ("ignore: [{pattern: noop, field: spec}]", None, "never matched by its field"),
        ("ignore: [{pattern: blind, manager: keda}]", None, "names no writer"),
        ("ignore: [{namespace: Shop}]", None, r#"no namespace can be called "Shop""#),
        ("ignore: [{name: thing.}]", None, "no name ends"),
    ] {
        let run = replay(config, silence, false);
        assert_eq!(openings(&run), [timestamp(3_000.0)], "{config}");
        assert!(run.stderr.lines().count() == 1 && run.stderr.contains(warning), "{}", run.stderr);
        assert_eq!(run.report()["silences"][0]["state"], "flawed");
    }
}
