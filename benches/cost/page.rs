//! How long Chromium takes to open a page of 10,000 findings, live and from a file.

use std::{fs, path::Path};

use tempfile::TempDir;

use crate::{
    browser::Browser,
    deployment::Stored,
    fights::{Fights, OBJECTS, Writers, milliseconds_for},
    replay::{Replay, time_at},
    report::{Goal, Report},
    support::free_port,
};

const OPENINGS: usize = 5;
const ROUNDS: usize = 12;

/// From the start of the navigation until a frame with the element has been drawn.
const TIME_TO_SHOW: &str = "new Promise(done => {
    const look = () => document.querySelector($0) ? setTimeout(() => done(performance.now())) : requestAnimationFrame(look);
    requestAnimationFrame(look);
})";

pub(crate) fn opening(binary: &Path, report: &mut Report) {
    let browser = Browser::start();
    for (writers, shape) in [(Writers::Shared, "one storm"), (Writers::Separate, "no storm")] {
        let folder = TempDir::with_prefix("loopwatch-").unwrap();
        let (file, html) = (folder.path().join("report.html"), replayed(binary, writers));
        fs::write(&file, &html).unwrap();
        println!("  {OBJECTS} findings in {shape}, as a file of {:.1} MB", html.len() as f64 / 1e6);
        measure(&browser, &format!("file://{}", file.display()), report);

        let address = format!("127.0.0.1:{}", free_port());
        let fights = Fights::start(binary, writers, false, &["--ui-listen", &address]);
        println!("  the same live");
        measure(&browser, &format!("http://{address}/"), report);
        // Without a browser, which would take the engine's core.
        let wait = fights.longest_wait_during(|| {
            for _ in 0..OPENINGS {
                milliseconds_for(&address, "/");
            }
        });
        println!("    engine held up for {wait:.0} ms, {:.0} MiB", fights.meter.peak_mebibytes());
    }
}

fn measure(browser: &Browser, page: &str, report: &mut Report) {
    let median_for = |address: &str, element: &str| {
        let mut times = [(); OPENINGS].map(|()| {
            browser.open("about:blank");
            browser.open(address);
            browser.evaluate(TIME_TO_SHOW, &[element]).as_f64().unwrap()
        });
        times.sort_by(f64::total_cmp);
        times[OPENINGS / 2]
    };
    report.figure("ms to open the overview", median_for(page, ".rows .name"), Goal::AtMost(1000.0));
    let counts = browser.evaluate("document.querySelector('.counts').innerText", &[]);
    assert!(counts.to_string().contains("10,000 findings on 10,000 objects"), "{counts}");

    // Its details do not come with the overview.
    let last = "JSON.parse(data.textContent).incidents.at(-1).findings.at(-1).id";
    let link = format!("{page}#finding/{}", browser.evaluate(last, &[]).as_str().unwrap());
    report.figure("ms to open the last finding", median_for(&link, ".diff"), Goal::AtMost(1000.0));
    browser.open("about:blank");
}

fn replayed(binary: &Path, writers: Writers) -> String {
    let mut replay = Replay::start(binary, &["-o", "html"]);
    for version in 0..ROUNDS * 2 * OBJECTS {
        let ((number, manager, replicas), mut object) = (writers.write(version), String::new());
        let scaled_at = &time_at(3 * version as i64);
        Stored { number, version, replicas, scaled_by: &manager, scaled_at }
            .write_json(&mut object);
        let change = if version < OBJECTS { "ADDED" } else { "MODIFIED" };
        replay.send(scaled_at, change, &object);
    }
    replay.output()
}
