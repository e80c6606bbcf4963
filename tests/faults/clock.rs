//! A wall clock that is set while loopwatch runs.

use std::fs;

use jiff::Timestamp;
use serde_json::Value;

use crate::{
    stage::{Cluster, Setup, Stage},
    support::{process::provide, wait_until},
};

/// By how many days the time in the latest log line is off.
fn days_off(stage: &Stage) -> Option<i64> {
    let line: Value = serde_json::from_str(stage.loopwatch.log_lines("").last()?).ok()?;
    let logged: Timestamp = line["timestamp"].as_str()?.parse().ok()?;
    Some((logged.duration_since(Timestamp::now()).as_secs_f64() / 86_400.0).round() as i64)
}

pub(crate) fn a_jump_neither_closes_a_finding_nor_holds_it_open(cluster: &Cluster) {
    let library = provide(&["faketime"]).join("../lib/faketime/libfaketimeMT.so.1");
    let mut setup = Setup::new(cluster, "clock");
    let (offset, draft) = (setup.file("offset"), setup.file("draft"));
    let set_clock = |days: i64| {
        fs::write(&draft, format!("{days:+}d\n")).unwrap();
        fs::rename(&draft, &offset).unwrap();
    };
    set_clock(0);
    setup.environment = vec![
        format!("LD_PRELOAD={}", library.display()),
        format!("FAKETIME_TIMESTAMP_FILE={}", offset.display()),
        "FAKETIME_NO_CACHE=1".into(),
        "DONT_FAKE_MONOTONIC=1".into(),
    ];
    let mut stage = setup.with_finding();

    for (days, side) in [(400, "ahead of"), (-400, "behind")] {
        set_clock(days);
        wait_until("the clock to jump", || days_off(&stage) == Some(days));
        let warning = format!("The system clock is 400d {side} loopwatch's own");
        wait_until("the jump to be logged", || stage.logged(&warning) == 1);
        let writes = stage.writes_by("left");
        wait_until("the fight to go on", || stage.writes_by("left") >= writes + 3);
        assert_eq!((stage.total("loopwatch_finding"), stage.closings()), (1, 0));
    }
    stage.end_fight();
    wait_until("the finding to close", || stage.closings() == 1);
    assert_eq!((stage.watch_failures(), stage.logged(r#""event":"reminder""#)), (0, 0));
}
