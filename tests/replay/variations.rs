//! Every recording keeps its verdict when it is renamed, delayed, interrupted, fixed or seen twice.

use std::{fs, panic::catch_unwind};

use serde_json::{Map, Value};

use crate::{field, loopwatch, recordings, scene::assert_verdict_survives};

const TWINS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/twins");

fn twins() -> Map<String, Value> {
    serde_json::from_str(&fs::read_to_string(format!("{TWINS}/expected.json")).unwrap()).unwrap()
}

/// Each of these differs from a rightly judged stream only in a name, a delay or an ending.
#[test]
fn each_twin_gets_its_verdict() {
    assert_eq!(fs::read_dir(TWINS).unwrap().count(), twins().len() + 1);
    for (name, case) in twins() {
        let path = format!("{TWINS}/{name}.jsonl.gz");
        let run = loopwatch(&["replay", "-o", "json", &path], b"");
        // The fix lands at 09:05.
        let state = |finding: &Value| match finding["closed_at"].as_str() {
            None => "open",
            Some(at) if at <= "2026-12-01T09:10" => "closed",
            Some(_) => "closed late",
        };
        let states = Vec::from_iter(run.findings().iter().map(state));
        let expected = case["expect"].as_str().filter(|it| *it != "none");
        assert_eq!(states, expected.as_slice(), "{name}");
        let outputs = run.stdout + &loopwatch(&["replay", &path], b"").stdout;
        for text in case["never"].as_array().into_iter().flatten() {
            assert!(!outputs.contains(text.as_str().unwrap()), "{name} says {text}");
        }
    }
}

#[test]
fn the_recordings_and_twins_survive() {
    for name in recordings::cases().keys() {
        assert_verdict_survives(name, &recordings::text(name));
    }
    for name in twins().keys() {
        assert_verdict_survives(name, &recordings::unzipped(&format!("{TWINS}/{name}.jsonl.gz")));
    }
}

fn field_cases_survive(are_quiet: bool) {
    // A cloud's export wraps the events, and `exports` compares it with the bare log.
    let is_wrapped = |name: &str| name.contains("gke") && name.ends_with("-audit");
    let mut cases = field::cases();
    cases.retain(|name, case| case["finding"].is_null() == are_quiet && !is_wrapped(name));
    let fails = |name: &&String| {
        catch_unwind(|| assert_verdict_survives(name, &field::text(name))).is_err()
    };
    assert_eq!(Vec::from_iter(cases.keys().filter(fails)), [""; 0]);
}

#[test]
fn the_reported_loops_survive() {
    field_cases_survive(false);
}

#[test]
fn the_healthy_traffic_survives() {
    field_cases_survive(true);
}
