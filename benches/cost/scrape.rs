//! Scrapes while every one of 10,000 Deployments is being fought over.

use std::{fs, path::Path, thread::sleep, time::Duration};

use crate::{
    fights::{Fights, OBJECTS, Writers, milliseconds_for},
    report::{Goal, Report},
};

const LEAST_SCRAPES: usize = 20;

pub(crate) fn in_a_storm(binary: &Path, report: &mut Report) {
    for saves_state in [false, true] {
        let (scrape, wait) = slowest_scrape_and_longest_wait(binary, saves_state);
        report.figure("ms for the slowest scrape", scrape, Goal::AtMost(200.0));
        report.figure("ms for which the engine was held up", wait, Goal::AtMost(50.0));
    }
}

fn slowest_scrape_and_longest_wait(binary: &Path, saves_state: bool) -> (f64, f64) {
    let fights @ Fights { loopwatch, meter, state_file, .. } =
        &Fights::start(binary, Writers::Shared, saves_state, &[]);
    let mut scrapes = Vec::new();
    let longest_stall = fights.longest_wait_during(|| {
        // The state file is saved less often the larger it is. One save has to be in the run.
        let saved_at = || fs::metadata(state_file).and_then(|file| file.modified()).ok();
        let before = saved_at();
        while scrapes.len() < LEAST_SCRAPES || (saves_state && saved_at() == before) {
            sleep(Duration::from_millis(200));
            scrapes.push(milliseconds_for(&loopwatch.address, "/metrics"));
        }
    });

    scrapes.sort_by(f64::total_cmp);
    assert_eq!(loopwatch.sum("loopwatch_finding", &[]), OBJECTS as u64);
    println!(
        "  {OBJECTS} findings{}: {} scrapes of {:.1} MB, {:.0} ms at the median, {:.0} MiB",
        if saves_state { " and a state file" } else { "" },
        scrapes.len(),
        loopwatch.get("/metrics").unwrap().len() as f64 / 1e6,
        scrapes[scrapes.len() / 2],
        meter.peak_mebibytes()
    );
    (scrapes[scrapes.len() - 1], longest_stall)
}
