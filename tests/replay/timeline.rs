//! Logs whose times are wrong give their loops, no others, and say what was done.

use std::{fs, ops::Range};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::{Run, loopwatch, recordings, scene::*};

const HOUR: i64 = 3_600;

fn events_in(log: &str) -> Vec<Value> {
    log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn replay(events: &[Value]) -> Run {
    loopwatch(&["replay", "-o", "json", "-"], lines(events).as_bytes())
}

fn add_to(time: &mut Value, seconds: i64) {
    let at: Timestamp = time.as_str().unwrap().parse().unwrap();
    *time = (at + SignedDuration::from_secs(seconds)).to_string().into();
}

/// With the time of these events off by so much.
fn moved(events: &[Value], range: Range<usize>, seconds: i64) -> Vec<Value> {
    let mut events = events.to_vec();
    for event in &mut events[range] {
        let key = if event.get("time").is_some() { "time" } else { "stageTimestamp" };
        add_to(&mut event[key], seconds);
    }
    events
}

fn untimed(events: &[Value]) -> Vec<Value> {
    events.iter().map(|event| json!({"type": event["type"], "object": event["object"]})).collect()
}

/// A fight with so many turns, a minute apart.
fn fight(turns: usize) -> Vec<Value> {
    let mut widget = Object::widget(json!({}));
    for (n, at) in beats(turns, 60.0) {
        widget.update(at, ["left", "right"][n % 2], replicas(n % 2));
    }
    events_in(&recording(&[&widget]))
}

/// It has one finding, of this period, and says this both in the report and on standard error.
#[track_caller]
fn assert_found(events: &[Value], period: u64, said: &str) -> Value {
    let run = replay(events);
    let [finding] = &run.findings()[..] else { panic!("{}", run.stdout) };
    assert_eq!(finding["period_seconds"], period);
    assert!(run.stderr.contains(said), "{}", run.stderr);
    assert!(run.report()["notes"].to_string().contains(said), "{}", run.stdout);
    finding.clone()
}

#[test]
fn a_stray_time_on_any_line_changes_no_finding() {
    let clean = fight(12);
    let opened_at = &replay(&clean).findings()[0]["opened_at"];
    for (line, by) in (1..12).flat_map(|line| [(line, HOUR), (line, -HOUR)]).chain([(0, HOUR)]) {
        let finding =
            assert_found(&moved(&clean, line..line + 1, by), 120, "away from those around it");
        assert_eq!(finding["opened_at"], *opened_at, "line {line}, by {by}");
    }
}

#[test]
fn a_run_of_wrong_times_is_taken_for_a_clock_that_was_set_twice() {
    for by in [400 * HOUR, -400 * HOUR] {
        assert_found(&moved(&fight(24), 3..7, by), 120, "The rest is shifted to follow on");
        assert_eq!(replay(&moved(&fight(7), 3..5, by)).findings(), [] as [Value; 0]);
    }
}

#[test]
fn a_step_back_and_files_in_the_wrong_order_keep_a_loop_that_neither_half_proves() {
    let clean = fight(16);
    assert_eq!(replay(&clean[..9]).findings(), [] as [Value; 0]);
    let (older, newer) = clean.split_at(9);
    for events in [moved(&clean, 9..17, -HOUR), [newer, older].concat()] {
        assert_found(&events, 120, "The rest is shifted to follow on");
    }
    assert_found(&untimed(&[newer, older].concat()), 120, "give each as a file of its own");
}

#[test]
fn writes_that_are_in_a_log_again_do_not_add_up_to_a_loop() {
    let mut recreated = Object::widget(json!({}));
    for (_, at) in beats(3, 60.0) {
        recreated.delete(at);
        recreated.create(at + 1.0, "operator");
    }
    let mut unstored =
        Vec::from_iter(beats(4, 60.0).map(|(_, at)| request(at, "a", "update", 7, 1)));
    unstored.iter_mut().for_each(|event| event["auditID"] = event["stageTimestamp"].clone());
    for events in [fight(7), events_in(&recording(&[&recreated])), unstored] {
        let run = replay(&[&events[..]; 4].concat());
        assert_eq!(run.findings(), [] as [Value; 0]);
        assert!(run.stderr.contains("time goes back by"), "{}", run.stderr);
    }
}

#[test]
fn an_objects_first_version_after_a_step_back_is_no_write_but_a_new_object_is() {
    let writes = |events: &[Value]| replay(events).report()["busiest_objects"][0]["writes"].take();
    assert_eq!([writes(&fight(16)), writes(&moved(&fight(16), 9..17, -HOUR))], [16, 15]);

    let evicted =
        events_in(&Children::every(20.0, 30).play(|pod, _, at| pod.fail(at + 5.0, "Evicted")));
    assert_found(&moved(&evicted, 12..evicted.len(), -HOUR), 20, "time goes back by 60m");
}

#[test]
fn a_jump_forward_is_noted_as_a_hole() {
    let run = replay(&moved(&fight(12), 6..13, 5 * HOUR));
    let said = "At line 7 of the input, nothing was logged for 5h";
    assert!(run.stdout.contains(said), "{}", run.stdout);
}

#[test]
fn a_long_hole_is_a_note_and_a_slow_loop_has_none() {
    let clean = Vec::from_iter(beats(7, 600.0).map(|(_, at)| request(at, "a", "update", 7, 1)));
    assert_eq!(replay(&clean).report()["notes"].as_array().unwrap().len(), 1);
    let run = replay(&moved(&clean, 4..7, 5 * HOUR));
    let said = "At line 5 of the input, nothing was logged for 5h before it.";
    assert!(run.findings().is_empty() && run.stdout.contains(said), "{}", run.stdout);
}

#[test]
fn the_backlog_of_a_paused_recorder_changes_no_finding() {
    let mut events = fight(12);
    (4..8).for_each(|line| events[line]["time"] = timestamp(8.0 * 60.0).into());
    assert_eq!(replay(&events).findings(), replay(&fight(12)).findings());
}

#[test]
fn an_audit_logs_strays_are_mended_but_its_servers_and_batches_keep_their_times() {
    let writes = |period| {
        let write = |(n, at)| request(at, ["left", "right"][n % 2], "update", n, n % 2);
        Vec::from_iter(beats(24, period).map(write))
    };
    let clean = writes(60.0);
    assert_found(&moved(&clean, 2..3, HOUR), 120, "away from those around it");
    let swapped = replay(&[&clean[20..], &clean[..20]].concat());
    assert!(swapped.report()["notes"].to_string().contains("run it again with --sort"));

    // A collector takes two minutes from each of two servers in turn. The loop talks to one.
    let two_minutes = |from: f64| {
        let looping = beats(4, 30.0).map(move |(_, at)| request(from + at, "a", "update", 7, 1));
        let others = beats(12, 10.0).map(move |(n, at)| {
            let mut refused = request(from + at, "b", "update", 7, 1);
            refused["objectRef"]["name"] = format!("other-{from}-{n}").into();
            refused["responseStatus"]["code"] = 409.into();
            refused
        });
        looping.chain(others)
    };
    let collected = Vec::from_iter(beats(10, 120.0).flat_map(|(_, from)| two_minutes(from)));
    assert_found(&collected, 30, "time goes back by");

    let resent = Vec::from_iter(beats(24, 10.0).map(|(_, at)| request(at, "a", "update", 7, 1)));
    let in_batches =
        Vec::from_iter(resent.chunks(4).flat_map(|four| [0, 2, 1, 3].map(|n| four[n].clone())));
    assert_found(&in_batches, 10, "time goes back by 10s");
}

#[test]
fn a_stamp_from_the_future_does_not_stop_the_time_of_events_that_have_none() {
    let mut events = untimed(&fight(14));
    let stamp = json!({"manager": "skewed", "time": timestamp(1e6), "fieldsV1": {"f:other": {}}});
    for event in &mut events[3..] {
        event["object"]["metadata"]["managedFields"].as_array_mut().unwrap().push(stamp.clone());
    }
    assert_found(&events, 120, "away from those around it");
}

#[test]
fn files_without_times_are_merged_by_their_managed_fields() {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["thing", "other"].map(|name| {
        let path = folder.path().join(name);
        fs::write(&path, lines(&untimed(&fight(14))).replace("thing", name)).unwrap();
        path.display().to_string()
    });
    assert_eq!(loopwatch(&["replay", "-o", "json", &paths[0], &paths[1]], b"").findings().len(), 2);
}

#[test]
fn sound_recordings_need_no_mending_with_or_without_their_times() {
    for name in recordings::cases().keys() {
        let run = replay(&untimed(&events_in(&recordings::text(name))));
        assert_eq!(run.stderr.lines().count(), 1, "{name}: {}", run.stderr);
        let timed = replay(&events_in(&recordings::text(name)));
        assert!(timed.stderr.is_empty(), "{name}");
    }
}

#[test]
fn every_form_of_the_report_says_what_was_done() {
    let input = lines(&moved(&fight(16), 9..17, -HOUR));
    for form in ["text", "json", "junit", "html"] {
        let report = loopwatch(&["replay", "-o", form, "-"], input.as_bytes()).stdout;
        assert!(report.contains("At line 10 of the input, time goes back by 59m."), "{form}");
    }
}

#[test]
fn a_recording_that_begins_after_an_audit_log_has_missed_nothing() {
    let logged = request(0.0, "a", "update", 7, 1);
    let listed =
        json!({"time": timestamp(60.0), "type": "ADDED", "object": logged["responseObject"]});
    let notes = replay(&[logged, listed]).report()["notes"].to_string();
    assert!(!notes.contains("list"), "{notes}");
}
