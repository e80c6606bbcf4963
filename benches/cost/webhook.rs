//! What the admission webhook adds to a write, while loopwatch is well, flooded, hung and stopped.

use std::{
    fs,
    path::Path,
    time::{Duration, Instant},
};

use serde_json::json;

use crate::{
    deployment::manifest,
    meter::Meter,
    report::{Goal, Report},
    support::{
        api::{Api, path_of},
        control_plane::ControlPlane,
        loops::NAMESPACE,
        process::Process,
        wait_until,
        webhook::{CONDITION, Webhook},
    },
};

const WRITES: usize = 1_000;
/// Each unstored write then takes a second.
const WRITES_WHILE_HUNG: usize = 30;
const FLOOD_CONNECTIONS: usize = 64;

/// The median and the 99th percentile in milliseconds, for stored and for unstored writes.
type Latencies = [[f64; 2]; 2];

/// Every write must succeed.
fn measure(api: &Api, state: &str, writes: usize) -> Latencies {
    let (path, mut times) = (path_of(&manifest(0)), [Vec::new(), Vec::new()]);
    for n in 0..writes {
        for times in &mut times {
            let began = Instant::now();
            api.patch("writer", &path, &json!({"spec": {"replicas": 2 + n}})).unwrap();
            times.push(began.elapsed());
        }
    }
    let latencies = times.map(|mut times: Vec<Duration>| {
        times.sort_unstable();
        [50, 99].map(|percent| times[writes * percent / 100].as_secs_f64() * 1e3)
    });
    let [[stored, stored_99], [unstored, unstored_99]] = latencies;
    println!(
        "  {state:<14} stored {stored:>6.1} ms, p99 {stored_99:>6.1}   unstored {unstored:>6.1} ms, p99 {unstored_99:>6.1}"
    );
    latencies
}

/// curl sends reviews of a Deployment as fast as they are answered.
fn flood(plane: &ControlPlane, webhook: &Webhook) -> Process {
    let object = manifest(1);
    let request = json!({
        "uid": "a", "resource": {"group": "apps", "version": "v1", "resource": "deployments"}, "operation": "UPDATE",
        "namespace": NAMESPACE, "name": object["metadata"]["name"], "userInfo": {"username": "flood"}, "object": object, "oldObject": object,
    });
    fs::write(plane.file("review.json"), json!({"request": request}).to_string()).unwrap();
    let args = format!(
        "--silent --insecure --parallel --parallel-immediate --parallel-max {FLOOD_CONNECTIONS} --data-binary @{} https://{}/observe?[1-99999999]",
        plane.file("review.json").display(),
        webhook.address,
    );
    Process::start(Path::new("curl"), args.split(' '), plane.file("flood.log"))
}

pub(crate) fn latency(binary: &Path, report: &mut Report) {
    let plane = ControlPlane::start("1.34.3");
    let (api, webhook) = (&plane.api, Webhook::new(&plane));
    api.create_namespace(NAMESPACE);
    api.create("helm", &manifest(0)).unwrap();
    let (mut loopwatch, meter) =
        Meter::loopwatch(binary, &plane.file("admin.kubeconfig"), &webhook.flags(&[]));
    measure(api, "warming up", WRITES / 4);
    let without = measure(api, "no webhook", WRITES);

    webhook.register(&plane, CONDITION);
    let counted = |manager| {
        loopwatch.sum("loopwatch_writes_total", &[("manager", manager), ("change", "unstored")])
    };
    wait_until("the webhook", || {
        api.patch("first", &path_of(&manifest(0)), &json!({})).is_ok() && counted("first") > 0
    });
    let well = measure(api, "answering", WRITES);
    wait_until("every unstored write to be counted", || counted("writer") == WRITES as u64);

    let (flooding, began) = (flood(&plane, &webhook), Instant::now());
    measure(api, "flooded", WRITES);
    drop(flooding);
    let (examined, dropped) =
        (counted("(unknown)"), loopwatch.sum("loopwatch_observations_dropped_total", &[]));
    let seconds = began.elapsed().as_secs_f64();
    println!(
        "  the flood: {:.0} reviews a second, of which {dropped} in all were dropped",
        (examined + dropped) as f64 / seconds
    );
    let memory = meter.peak_mebibytes();

    let hung = loopwatch.process.while_frozen(|| measure(api, "hung", WRITES_WHILE_HUNG));
    loopwatch.process.terminate();
    measure(api, "stopped", WRITES);

    report.figure("ms added to a stored write", well[0][0] - without[0][0], Goal::AtMost(2.0));
    report.figure("ms added to an unstored write", well[1][0] - without[1][0], Goal::AtMost(3.0));
    report.figure("ms for a stored write while hung", hung[0][0], Goal::AtMost(50.0));
    report.figure("peak MiB under the flood", memory, Goal::AtMost(150.0));
}
