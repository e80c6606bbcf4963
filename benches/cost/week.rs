//! Replays a week in which two million names come and go.

use std::path::Path;

use crate::{
    replay::{Replay, time_at},
    report::{Goal, Report},
};

const DAYS: i64 = 7;
const NAMES_PER_DAY: i64 = 288_000;
const MILLISECONDS_APART: i64 = 86_400_000 / NAMES_PER_DAY;
/// Each object lives for ten minutes.
const ALIVE: i64 = 2_000;

pub(crate) fn replay(binary: &Path, report: &mut Report) {
    let mut replay = Replay::start(binary, &[]);
    let mut peaks = Vec::new();
    for number in 0..DAYS * NAMES_PER_DAY {
        let time = time_at(number * MILLISECONDS_APART);
        replay.send(&time, "ADDED", &object(number));
        if number >= ALIVE {
            replay.send(&time, "DELETED", &object(number - ALIVE));
        }
        if (number + 1) % NAMES_PER_DAY == 0 {
            peaks.push(replay.caught_up().peak_mebibytes());
        }
    }
    assert_eq!(replay.finish(), "No findings");
    println!("  {} names; peak MiB after each day: {peaks:.1?}", DAYS * NAMES_PER_DAY);
    report.figure("memory on day 7 against day 1", peaks[6] / peaks[0], Goal::AtMost(1.1));
}

/// Half are Pods with generated names. The rest are Jobs with chosen names, which loopwatch has to
/// remember for a while in case they come back. Namespaces and managers change as well.
fn object(number: i64) -> String {
    let (api_version, kind, generated) = match number % 2 {
        0 => ("v1", "Pod", r#""generateName":"run-","#),
        _ => ("batch/v1", "Job", ""),
    };
    let pipeline = number / 100;
    format!(
        r#"{{"apiVersion":"{api_version}","kind":"{kind}","metadata":{{{generated}"name":"run-{number}","namespace":"ci-{pipeline}","uid":"{number}","resourceVersion":"{number}","managedFields":[{{"manager":"runner-{pipeline}","operation":"Update","fieldsV1":{{"f:spec":{{"f:activeDeadlineSeconds":{{}}}}}}}}]}},"spec":{{"activeDeadlineSeconds":600}}}}"#
    )
}
