//! Injects clock jumps, restarts, pauses and dropped watches into every recording, live and in a
//! replay. They must invent no loop, and lose none without a note in the report.

use std::{collections::BTreeSet, fs, io::Read, ops::Range};

use flate2::read::MultiGzDecoder;
use serde_json::{Map, Value, json};

use super::watchdog::tests::Harness;
use crate::testing::{
    fault_injection::{self, Fault, first_list, recorded, time_of},
    report_on,
    scene::lines,
    scene::list_after,
};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recordings");
const SEEDS: Range<u64> = 0..4;

type Plan = [(Fault, Range<usize>)];

fn recordings() -> impl Iterator<Item = (String, Vec<Value>)> {
    let cases = fs::read_to_string(format!("{FOLDER}/expected.json")).unwrap();
    serde_json::from_str::<Map<_, _>>(&cases).unwrap().into_iter().map(|(name, _)| {
        let (file, mut text) = (fs::File::open(format!("{FOLDER}/{name}.jsonl.gz")), String::new());
        MultiGzDecoder::new(file.unwrap()).read_to_string(&mut text).unwrap();
        let mut events: Vec<Value> =
            text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        // A list leaves no trace in a recording unless something exists, as in any real namespace.
        let metadata =
            json!({"namespace": "shop", "name": "kube-root-ca.crt", "resourceVersion": "1"});
        let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
        events.insert(0, json!({"time": events[0]["time"], "type": "ADDED", "object": object}));
        (name, events)
    })
}

fn replayed(events: &[Value], plan: &Plan) -> Value {
    report_on(&recorded(events, plan), None)
}

fn watched(events: &[Value], plan: &Plan) -> Value {
    let (mut harness, mut done) = (Harness::start(events), first_list(events));
    harness.list(&events[..done]);
    for (fault, range) in plan {
        harness.play(&events[done..range.start]);
        let (affected, end) = (&events[range.clone()], time_of(&events[range.end - 1]));
        match *fault {
            Fault::Stray(by) | Fault::ClockSet(by) => {
                harness.set_clock(by);
                harness.play(affected);
                harness.set_clock(if *fault == Fault::Stray(by) { -by } else { 0 });
            }
            Fault::DroppedWatch => {
                harness.lose_watches();
                harness.run_until(end);
                harness.list(&list_after(&events[..range.end]));
            }
            Fault::Restart(by) => {
                harness.set_clock(by);
                harness.restart(end);
                harness.list(&list_after(&events[..range.end]));
            }
            Fault::Pause => {
                harness.skip_to(end);
                affected.iter().for_each(|event| harness.deliver(event));
            }
        }
        done = range.end;
    }
    harness.play(&events[done..]);
    let report = harness.report();
    let dates = items(&report["findings"]).flat_map(|it| [&it["opened_at"], &it["last_write_at"]]);
    assert!(
        dates.filter_map(Value::as_str).all(|date| *date <= *harness.own_time().to_string()),
        "{plan:?}"
    );
    report
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

/// Lists each loop as its pattern and object, and again with each writer that it blames.
fn loops_in(report: &Value) -> BTreeSet<String> {
    let claims = |finding: &Value| {
        let about = format!(
            "{} {} {}",
            finding["pattern"], finding["object"]["kind"], finding["object"]["name"]
        );
        let blamed = Vec::from_iter(items(&finding["managers"]).map(|by| format!("{about} {by}")));
        blamed.into_iter().chain([about])
    };
    items(&report["findings"]).flat_map(claims).collect()
}

/// Whether the report mentions this kind of fault.
fn admits(report: &Value, fault: Fault) -> bool {
    let says = |words: &str| report["notes"].to_string().contains(words);
    let doubts_a_time = says("At line");
    let has_relisted = says("Writes were missed") || says("had to list again");
    match fault {
        Fault::Stray(_) | Fault::ClockSet(_) => doubts_a_time,
        Fault::DroppedWatch => has_relisted,
        Fault::Restart(by) => says("It resumed") || has_relisted || (by != 0 && doubts_a_time),
        Fault::Pause => says("loopwatch was paused") || doubts_a_time,
    }
}

/// Whether any stretch between the faults is enough to prove a loop by itself.
fn leaves_a_proof(events: &[Value], plan: &Plan) -> bool {
    let starts = [first_list(events)].into_iter().chain(plan.iter().map(|(_, range)| range.end));
    let ends = plan.iter().map(|(_, range)| range.start).chain([events.len()]);
    starts.zip(ends).any(|(start, end)| {
        let stretch = lines(&list_after(&events[..start])) + &lines(&events[start..end]);
        !loops_in(&report_on(&stretch, None)).is_empty()
    })
}

/// Checks every recording. If all faults are `is_harmless`, every loop must still be found.
fn check(play: fn(&[Value], &Plan) -> Value, is_harmless: fn(&(Fault, Range<usize>)) -> bool) {
    let (mut wrongs, mut has_owed, mut has_lost) = (Vec::new(), false, false);
    for (name, events) in recordings() {
        let undisturbed = play(&events, &[]);
        let truth = loops_in(&undisturbed);
        assert_eq!(truth.is_empty(), name.starts_with("quiet"), "{name}");
        // An undisturbed report must admit nothing, or any loss would be excused.
        let excuses = [Fault::Restart(1), Fault::Pause].map(|it| admits(&undisturbed, it));
        assert!(truth.is_empty() || excuses == [false; 2], "{name}");
        for seed in SEEDS {
            let plan = fault_injection::plan(&name, seed, &events);
            let report = play(&events, &plan);
            let found = loops_in(&report);
            let is_lost = found.is_empty() && !truth.is_empty();
            has_lost |= is_lost;
            has_owed = has_owed || leaves_a_proof(&events, &plan);
            let wrong = if !found.is_subset(&truth) {
                "invents a loop"
            } else if is_lost && (plan.iter().all(is_harmless) || leaves_a_proof(&events, &plan)) {
                "loses a loop of which enough is left"
            } else if is_lost && !plan.iter().any(|(fault, _)| admits(&report, *fault)) {
                "loses a loop without saying so"
            } else {
                continue;
            };
            wrongs.push(format!("{name}, seed {seed}, {wrong}: {plan:?} gives {found:?}"));
        }
    }
    assert!(wrongs.is_empty(), "{}", wrongs.join("\n"));
    assert!(has_owed && has_lost, "the faults are too mild or too harsh to test anything");
}

#[test]
fn a_live_run_neither_invents_a_loop_nor_loses_one_silently() {
    check(watched, |(fault, missed)| match fault {
        Fault::Stray(_) | Fault::ClockSet(..0) => true,
        Fault::Restart(..=0) => missed.is_empty(),
        _ => false,
    });
}

#[test]
fn a_replay_neither_invents_a_loop_nor_loses_one_silently() {
    check(replayed, |(fault, missed)| match fault {
        Fault::Stray(by) => by.abs() > 86_400_000,
        Fault::Restart(0) => missed.is_empty(),
        _ => false,
    });
}
