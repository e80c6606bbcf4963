//! Many Deployments from the stream server, each written once, as fast as loopwatch takes them.

use std::path::Path;

use crate::{
    deployment::{CREATED_AT, Stored},
    meter::Meter,
    report::{Goal, Report, median},
    stream_server::StreamServer,
    support::wait_until,
};

/// Two runs of the same thing differ by about this factor.
const NOISE: f64 = 1.2;

struct Cost {
    listing_seconds: f64,
    writing_seconds: f64,
    mebibytes: f64,
}

fn list_and_write(binary: &Path, objects: usize) -> Cost {
    let mut server = StreamServer::start(objects);
    let (loopwatch, meter) = Meter::loopwatch_in_full(binary, &server.kubeconfig);
    wait_until("the list", || loopwatch.sum("loopwatch_watch_up", &[]) == 1);
    assert_eq!(loopwatch.sum("loopwatch_objects", &[]), objects as u64);
    let listing_seconds = meter.cpu_seconds();

    server.scale(0..objects, "release", 2);
    wait_until("every write to be attributed", || {
        loopwatch.sum("loopwatch_writes_total", &[("manager", "release")]) == objects as u64
    });
    let writing_seconds = meter.cpu_seconds() - listing_seconds;
    let mebibytes = meter.peak_mebibytes();
    let mut sample = String::new();
    Stored {
        number: objects,
        version: 1,
        replicas: 2,
        scaled_by: "release",
        scaled_at: CREATED_AT,
    }
    .write_json(&mut sample);
    println!(
        "  {objects} objects of {} bytes: {listing_seconds:.2} s of CPU to list, \
         {writing_seconds:.2} s for the writes, {mebibytes:.0} MiB",
        sample.len()
    );
    Cost { listing_seconds, writing_seconds, mebibytes }
}

pub(crate) fn throughput(binary: &Path, report: &mut Report) {
    const WRITES: usize = 100_000;
    let seconds = median([(); 5].map(|()| list_and_write(binary, WRITES).writing_seconds));
    report.figure("writes per second of CPU", WRITES as f64 / seconds, Goal::AtLeast(60_000.0));
}

pub(crate) fn scale(binary: &Path, report: &mut Report) {
    let [small, large] = [100_000, 1_000_000].map(|objects| list_and_write(binary, objects));
    let seconds = |cost: &Cost| cost.listing_seconds + cost.writing_seconds;
    report.figure("MiB for 1,000,000 objects", large.mebibytes, Goal::AtMost(500.0));
    report.figure("memory against 100,000", large.mebibytes / small.mebibytes, Goal::AtMost(10.0));
    let growth = seconds(&large) / seconds(&small);
    report.figure("CPU against 100,000", growth, Goal::AtMost(10.0 * NOISE));
}
