//! What reading its metrics and its requests in flight costs an API server, and how soon it pays off.

use std::{
    path::Path,
    thread::sleep,
    time::{Duration, Instant},
};

use crate::{
    meter::Meter,
    report::{Goal, Report},
    support::{
        clients, control_plane::ControlPlane, free_port, loops::NAMESPACE, loopwatch::Loopwatch,
        wait_until,
    },
};

const QUIET: Duration = Duration::from_mins(3);
/// loopwatch samples for at least this long at a time.
const SAMPLED: Duration = Duration::from_secs(58);
const TIME_LIMIT: Duration = Duration::from_mins(6);

/// A server with 300 pods, and loopwatch under the account of the plain manifests.
fn stage(binary: &Path, flags: &[&str]) -> (Loopwatch, ControlPlane) {
    let plane = ControlPlane::start("1.34.3");
    plane.api.create_namespace(NAMESPACE);
    clients::create_pods(&plane.api);
    let (login, address) =
        (clients::install_manifests(&plane), format!("127.0.0.1:{}", free_port()));
    let args = ["run", "--listen", &address, "--kubeconfig", login.to_str().unwrap()];
    let (process, _) = Meter::start(binary, &[&args, flags].concat(), login.parent().unwrap());
    let mut loopwatch = Loopwatch { process, address };
    loopwatch.wait_until_ready();
    (loopwatch, plane)
}

/// How much more of a core, in percent, the first server takes than the second, and the first
/// loopwatch than the second.
fn added_cost(stages: &[(Loopwatch, ControlPlane); 2], length: Duration) -> [f64; 2] {
    let lead = || {
        let [with, without] = stages.each_ref().map(|(loopwatch, plane)| {
            [plane.server.as_ref().unwrap(), &loopwatch.process]
                .map(|it| Meter { pid: it.pid() }.cpu_seconds())
        });
        [0, 1].map(|n| with[n] - without[n])
    };
    let before = lead();
    sleep(length);
    let after = lead();
    [0, 1].map(|n| 100.0 * (after[n] - before[n]) / length.as_secs_f64())
}

pub(crate) fn cost(binary: &Path, report: &mut Report) {
    let stages = [stage(binary, &[]), stage(binary, &["--no-api-metrics"])];
    let is_sampling = || stages[0].0.get("/metrics").unwrap().contains("\nloopwatch_sampling 1");
    // Until the requests of the set-up are forgotten.
    sleep(Duration::from_secs(45));
    assert!(!is_sampling());
    let [quiet, own_quiet] = added_cost(&stages, QUIET);

    let getters = stages.each_ref().map(|(_, plane)| clients::getter(plane, 6.0));
    wait_until("the sampling", is_sampling);
    let [sampling, own_sampling] = added_cost(&stages, SAMPLED);
    assert!(is_sampling());
    drop((getters, stages));
    println!(
        "  loopwatch itself takes {own_quiet:.2}% of a core for it, and {own_sampling:.2}% while sampling"
    );
    report.figure("% of a quiet API server's core", quiet, Goal::AtMost(0.5));
    report.figure("% of its core while sampling", sampling, Goal::AtMost(3.0));

    let (loopwatch, plane) = stage(binary, &[]);
    let (_healthy, _loops, began) =
        (clients::healthy(&plane), clients::five_loops(&plane), Instant::now());
    let found = || loopwatch.series("loopwatch_finding", &[]).len();
    while found() < 5 && began.elapsed() < TIME_LIMIT {
        sleep(Duration::from_secs(1));
    }
    report.figure("seconds to name five loops", began.elapsed().as_secs_f64(), Goal::AtMost(240.0));
}
