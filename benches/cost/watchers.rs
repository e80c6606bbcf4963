//! loopwatch beside curl, a client-go informer and kubectl, all watching one real API server.

use std::{path::Path, thread, time::Instant};

use serde_json::json;

use crate::{
    deployment::manifest,
    meter::Meter,
    report::{Goal, Report, median},
    support::{
        api::{Api, path_of},
        control_plane::ControlPlane,
        loops::NAMESPACE,
        process::{Process, provide},
        wait_until,
    },
};

const VERSION: &str = "1.34.3";
const OBJECTS: usize = 10_000;
const RUNS: usize = 5;
const WRITERS: usize = 4;
const WATCHERS: [&str; 4] = ["curl", "client-go informer", "kubectl", "loopwatch"];

#[derive(Clone, Copy)]
struct Cost {
    microseconds: f64,
    mebibytes: f64,
}

pub(crate) fn compare(binary: &Path, report: &mut Report) {
    let plane = ControlPlane::start(VERSION);
    plane.api.create_namespace(NAMESPACE);
    for_each_object(|number| drop(plane.api.create("helm", &manifest(number)).unwrap()));
    let runs: [_; RUNS] = std::array::from_fn(|run| watch_one_write_each(binary, &plane, run));

    let bytes = plane.api.get(&path_of(&manifest(OBJECTS - 1))).unwrap().to_string().len();
    println!("  {OBJECTS} Deployments of {bytes} bytes on Kubernetes 1.{}", plane.minor);
    for (i, name) in WATCHERS.iter().enumerate() {
        let microseconds = median(runs.map(|run| run[i].microseconds));
        let mebibytes = median(runs.map(|run| run[i].mebibytes));
        println!(
            "  {name:<20}{microseconds:>6.0} µs of CPU a write{mebibytes:>6.1} MiB at the peak"
        );
    }
    let against =
        |other: usize, of: fn(Cost) -> f64| median(runs.map(|run| of(run[3]) / of(run[other])));
    report.figure("CPU against the informer", against(1, |it| it.microseconds), Goal::AtMost(0.25));
    report.figure("memory against the informer", against(1, |it| it.mebibytes), Goal::AtMost(0.08));
}

/// Starts the watchers afresh.
fn watch_one_write_each(binary: &Path, plane: &ControlPlane, run: usize) -> [Cost; 4] {
    let api = &plane.api;
    let open_watches = || server_metric(api, "apiserver_longrunning_requests");
    wait_until("the last run's watches to end", || open_watches() == 0);
    let [curl, informer, kubectl] = start_others(plane);
    let (loopwatch, meter) = Meter::loopwatch_in_full(binary, &plane.file("admin.kubeconfig"));
    let meters = [curl.1, informer.1, kubectl.1, meter];
    wait_until("every watch to be open", || open_watches() == WATCHERS.len());
    meters.iter().for_each(|meter| meter.wait_until_idle());

    let events = || server_metric(api, "apiserver_watch_events_total");
    let (before, events_before, began) = (meters.map(Meter::cpu_seconds), events(), Instant::now());
    let (manager, patch) = (format!("release-{run}"), json!({"spec": {"replicas": 2 + run}}));
    for_each_object(|n| drop(api.patch(&manager, &path_of(&manifest(n)), &patch).unwrap()));
    let rate = OBJECTS as f64 / began.elapsed().as_secs_f64();
    wait_until("every write to reach every watcher", || {
        events() - events_before >= WATCHERS.len() * OBJECTS
    });
    meters.iter().for_each(|meter| meter.wait_until_idle());
    let costs: [Cost; 4] = std::array::from_fn(|i| Cost {
        microseconds: (meters[i].cpu_seconds() - before[i]) * 1e6 / OBJECTS as f64,
        mebibytes: meters[i].peak_mebibytes(),
    });
    assert_eq!(loopwatch.sum("loopwatch_writes_total", &[("manager", &manager)]), OBJECTS as u64);
    assert_eq!(kubectl.0.log().matches("deployment.apps/").count(), OBJECTS);
    println!("  {rate:.0} writes a second: {:.0?} µs", costs.map(|cost| cost.microseconds));
    costs
}

fn for_each_object(act: impl Fn(usize) + Sync) {
    thread::scope(|scope| {
        for first in 0..WRITERS {
            let share = (first..OBJECTS).step_by(WRITERS);
            scope.spawn(|| share.for_each(&act));
        }
    });
}

fn start_others(plane: &ControlPlane) -> [(Process, Meter); 3] {
    let (bin, dir) = (provide(&["control-plane", VERSION]), plane.file(""));
    let file = |name| plane.file(name).display().to_string();
    let login = format!("--kubeconfig={}", file("admin.kubeconfig"));
    let list = plane.api.get("/apis/apps/v1/deployments?limit=1").unwrap();
    let version = list["metadata"]["resourceVersion"].as_str().unwrap();
    let url = format!("{}/apis/apps/v1/deployments?watch=1&resourceVersion={version}", plane.url);
    let (authority, cache) = (file("serving.crt"), file("cache"));
    [
        Meter::start(
            Path::new("curl"),
            &["-sS", "-o", "/dev/null", "--cacert", &authority, "--oauth2-bearer", "admin", &url],
            &dir,
        ),
        // This controller keeps an informer on Deployments and does nothing with their events.
        Meter::start(
            &bin.join("kube-controller-manager"),
            &[&login, "--controllers=disruption", "--leader-elect=false", "--secure-port=0"],
            &dir,
        ),
        Meter::start(
            &bin.join("kubectl"),
            &[&login, "--cache-dir", &cache, "get", "deploy", "-A", "--watch-only", "-o", "name"],
            &dir,
        ),
    ]
}

/// The sum of one of the API server's own metrics, for Deployments.
fn server_metric(api: &Api, metric: &str) -> usize {
    let text = api.get("/metrics").unwrap();
    let series = text.as_str().unwrap().lines().filter(|line| line.starts_with(metric));
    let series = series.filter(|line| line.contains(r#"resource="deployments""#));
    series.map(|line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap()).sum()
}
