//! Scrapes while every one of 10,000 Deployments is being fought over.

use std::{
    fs, io,
    path::Path,
    sync::LazyLock,
    thread::{self, sleep},
    time::{Duration, Instant},
};

use ureq::Agent;

use crate::{
    meter::Meter,
    report::{Goal, Report},
    stream_server::StreamServer,
    support::{loops::Actor, loopwatch::Loopwatch, wait_until},
};

const OBJECTS: usize = 10_000;
const LEAST_SCRAPES: usize = 20;
const SIDES: [(&str, usize); 2] = [("left", 2), ("right", 3)];
/// With the pause, about 2,000 writes a second.
const BATCH: usize = 20;
const PAUSE: Duration = Duration::from_millis(10);

pub(crate) fn in_a_storm(binary: &Path, report: &mut Report) {
    for saves_state in [false, true] {
        let (scrape, wait) = slowest_scrape_and_longest_wait(binary, saves_state);
        report.figure("ms for the slowest scrape", scrape, Goal::AtMost(200.0));
        report.figure("ms for which the engine was held up", wait, Goal::AtMost(50.0));
    }
}

fn slowest_scrape_and_longest_wait(binary: &Path, saves_state: bool) -> (f64, f64) {
    let mut server = StreamServer::start(OBJECTS);
    let config = server.kubeconfig.with_file_name("config.yaml");
    fs::write(&config, "timing: {burst: 2s, closeAfter: 1h}").unwrap();
    let state = config.with_file_name("state");
    let mut flags = vec!["--config", config.to_str().unwrap()];
    flags.extend(["--state-file", state.to_str().unwrap()].iter().filter(|_| saves_state));
    let (loopwatch, meter) = Meter::loopwatch(binary, &server.kubeconfig, &flags);
    let mut sent = 0;
    wait_until("a finding on each object", || {
        SIDES.iter().for_each(|(manager, replicas)| server.scale(0..OBJECTS, manager, *replicas));
        sent += (SIDES.len() * OBJECTS) as u64;
        loopwatch.sum("loopwatch_finding", &[]) == OBJECTS as u64
    });
    wait_until("the backlog to clear", || loopwatch.sum("loopwatch_writes_total", &[]) == sent);

    let mut written = 0;
    let _fight = Actor::every(PAUSE, move || {
        let (first, (manager, replicas)) = (written % OBJECTS, SIDES[written / OBJECTS % 2]);
        server.scale(first..first + BATCH, manager, replicas);
        written += BATCH;
    });
    let (mut scrapes, mut longest_stall) = (Vec::new(), 0.0_f64);
    thread::scope(|scope| {
        let scraper = scope.spawn(|| {
            // The state file is saved less often the larger it is. One save has to be in the run.
            let saved_at = || fs::metadata(&state).and_then(|file| file.modified()).ok();
            let before = saved_at();
            while scrapes.len() < LEAST_SCRAPES || (saves_state && saved_at() == before) {
                sleep(Duration::from_millis(200));
                scrapes.push(milliseconds_for(&loopwatch, "/metrics"));
            }
        });
        // The engine answers this probe between two writes, so it waits as long as they do.
        while !scraper.is_finished() {
            longest_stall = longest_stall.max(milliseconds_for(&loopwatch, "/livez"));
            sleep(Duration::from_millis(2));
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

fn milliseconds_for(loopwatch: &Loopwatch, route: &str) -> f64 {
    // It keeps its connections, as Prometheus does.
    static CLIENT: LazyLock<Agent> =
        LazyLock::new(|| Agent::config_builder().proxy(None).build().into());
    let began = Instant::now();
    let answer = CLIENT.get(format!("http://{}{route}", loopwatch.address)).call();
    // Decoding the text would take this unoptimised client longer than the scrape.
    io::copy(&mut answer.expect("loopwatch answers").into_body().into_reader(), &mut io::sink())
        .unwrap();
    began.elapsed().as_secs_f64() * 1e3
}
