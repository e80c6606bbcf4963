//! A `loopwatch run` with a finding on each of 10,000 Deployments.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::LazyLock,
    thread::{self, sleep},
    time::{Duration, Instant},
};

use ureq::Agent;

use crate::{
    meter::Meter,
    stream_server::StreamServer,
    support::{loops::Actor, loopwatch::Loopwatch, wait_until},
};

pub(crate) const OBJECTS: usize = 10_000;
/// With the pause, about 2,000 writes a second.
const BATCH: usize = 20;
const PAUSE: Duration = Duration::from_millis(10);

#[derive(Clone, Copy)]
pub(crate) enum Writers {
    /// All findings are one storm.
    Shared,
    /// Each finding is an incident.
    Separate,
}

impl Writers {
    /// The Deployment, the manager and the replicas of the write with this number.
    pub(crate) fn write(self, number: usize) -> (usize, String, usize) {
        let (object, (side, replicas)) =
            (number % OBJECTS, [("left", 2), ("right", 3)][number / OBJECTS % 2]);
        match self {
            Self::Shared => (object, side.into(), replicas),
            Self::Separate => (object, format!("{side}-{object}"), replicas),
        }
    }

    fn send(self, server: &mut StreamServer, first: usize) {
        let at_once = if let Self::Shared = self { BATCH } else { 1 };
        for number in (first..first + BATCH).step_by(at_once) {
            let (object, manager, replicas) = self.write(number);
            server.scale(object..object + at_once, &manager, replicas);
        }
    }
}

pub(crate) struct Fights {
    pub(crate) loopwatch: Loopwatch,
    pub(crate) meter: Meter,
    pub(crate) state_file: PathBuf,
    _writers: Actor,
}

impl Fights {
    /// They go on until this is dropped.
    pub(crate) fn start(binary: &Path, writers: Writers, saves_state: bool, more: &[&str]) -> Self {
        let mut server = StreamServer::start(OBJECTS);
        let config = server.kubeconfig.with_file_name("config.yaml");
        fs::write(&config, "timing: {burst: 2s, closeAfter: 1h}").unwrap();
        let state_file = config.with_file_name("state");
        let mut flags = [&["--config", config.to_str().unwrap()], more].concat();
        flags.extend(["--state-file", state_file.to_str().unwrap()].iter().filter(|_| saves_state));
        let (loopwatch, meter) = Meter::loopwatch(binary, &server.kubeconfig, &flags);
        let mut sent = 0;
        wait_until("a finding on each object", || {
            (0..2 * OBJECTS).step_by(BATCH).for_each(|first| writers.send(&mut server, first));
            sent += 2 * OBJECTS;
            loopwatch.sum("loopwatch_finding", &[]) == OBJECTS as u64
        });
        let counted = || loopwatch.sum("loopwatch_writes_total", &[]);
        wait_until("the backlog to clear", || counted() == sent as u64);

        let _writers = Actor::every(PAUSE, move || {
            writers.send(&mut server, sent);
            sent += BATCH;
        });
        Self { loopwatch, meter, state_file, _writers }
    }

    /// In milliseconds. The engine answers this probe between two writes, so it waits as long as they do.
    pub(crate) fn longest_wait_during(&self, work: impl FnOnce() + Send) -> f64 {
        thread::scope(|scope| {
            let (worker, mut longest) = (scope.spawn(work), 0.0_f64);
            while !worker.is_finished() {
                longest = longest.max(milliseconds_for(&self.loopwatch.address, "/livez"));
                sleep(Duration::from_millis(2));
            }
            longest
        })
    }
}

pub(crate) fn milliseconds_for(address: &str, route: &str) -> f64 {
    // It keeps its connections, as Prometheus does.
    static CLIENT: LazyLock<Agent> =
        LazyLock::new(|| Agent::config_builder().proxy(None).build().into());
    let began = Instant::now();
    let answer = CLIENT.get(format!("http://{address}{route}")).call();
    // Decoding the text would take this unoptimised client longer than the scrape.
    io::copy(&mut answer.expect("loopwatch answers").into_body().into_reader(), &mut io::sink())
        .unwrap();
    began.elapsed().as_secs_f64() * 1e3
}
