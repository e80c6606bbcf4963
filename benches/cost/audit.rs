//! `loopwatch replay` of an audit log, beside jq reading one key of the same file.

use std::{
    fs::File,
    io::{BufWriter, Write},
    path::Path,
    process::Command,
    time::Instant,
};

use serde_json::json;
use tempfile::NamedTempFile;

use crate::{
    deployment::{CREATED_AT, Stored},
    replay::{Replay, time_at},
    report::{Goal, Report, median},
};

const OBJECTS: usize = 2_000;
const RUNS: usize = 3;

struct Policy {
    name: &'static str,
    events: usize,
    /// One event in this many is a write, and the others are reads.
    write_every: usize,
    has_bodies: bool,
}

const POLICIES: [Policy; 3] = [
    Policy { name: "metadata only", events: 200_000, write_every: 4, has_bodies: false },
    Policy {
        name: "reads, and writes with bodies",
        events: 80_000,
        write_every: 4,
        has_bodies: true,
    },
    Policy { name: "only writes with bodies", events: 25_000, write_every: 1, has_bodies: true },
];

impl Policy {
    fn event(&self, number: usize) -> String {
        let (write, is_write) =
            (number / self.write_every, number.is_multiple_of(self.write_every));
        let (object, round) = (write % OBJECTS, write / OBJECTS);
        let (name, time) = (format!("service-{object}"), time_at(number as i64 * 20));
        let version_of = |round| round * OBJECTS + object + 1;
        let mut text = json!({
            "kind": "Event", "apiVersion": "audit.k8s.io/v1", "stage": "ResponseComplete",
            "level": if is_write && self.has_bodies { "RequestResponse" } else { "Metadata" },
            "auditID": format!("ee9aba75-16f7-4da9-9e9b-{number:012}"),
            "requestURI": format!("/apis/apps/v1/namespaces/shop/deployments/{name}"),
            "verb": if is_write { "update" } else { "get" },
            "user": {
                "username": "system:serviceaccount:ci:release", "uid": "0d6f1c52-3c1b-4f0e-8a57-6b2a9e41d7c3",
                "groups": ["system:serviceaccounts", "system:serviceaccounts:ci", "system:authenticated"],
            },
            "sourceIPs": ["127.0.0.1"], "userAgent": "release/v1.4.0 (linux/amd64) kubernetes/$Format",
            "objectRef": {
                "resource": "deployments", "namespace": "shop", "name": name, "apiGroup": "apps",
                "apiVersion": "v1", "resourceVersion": version_of(round).to_string(),
            },
            "responseStatus": {"metadata": {}, "code": 200},
            "requestReceivedTimestamp": time, "stageTimestamp": time,
            "annotations": {
                "authorization.k8s.io/decision": "allow",
                "authorization.k8s.io/reason": "RBAC: allowed by ClusterRoleBinding \"release\" of ClusterRole \"edit\"",
            },
        })
        .to_string();
        if is_write && self.has_bodies {
            text.pop();
            for (key, version) in [("requestObject", round), ("responseObject", round + 1)] {
                text += &format!(r#","{key}":"#);
                let version = version_of(version);
                Stored {
                    number: object,
                    version,
                    replicas: round + 1,
                    scaled_by: "release",
                    scaled_at: CREATED_AT,
                }
                .write_json(&mut text);
            }
            text.push('}');
        }
        text
    }
}

/// How long it takes, and what it prints.
fn run(command: &mut Command) -> (f64, String) {
    let (out, began) = (NamedTempFile::new().unwrap(), Instant::now());
    let status = command.stdout(File::create(&out).unwrap()).status();
    let seconds = began.elapsed().as_secs_f64();
    status.unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
    (seconds, std::fs::read_to_string(out).unwrap())
}

pub(crate) fn replay(binary: &Path, report: &mut Report) {
    print!("  beside {}", run(Command::new("jq").arg("--version")).1);
    for policy in &POLICIES {
        let log = NamedTempFile::new().unwrap();
        let mut out = BufWriter::new(&log);
        (0..policy.events).for_each(|number| writeln!(out, "{}", policy.event(number)).unwrap());
        drop(out);
        let runs = [(); RUNS].map(|()| {
            let (jq, verbs) = run(Command::new("jq").args(["-c", ".verb"]).arg(log.path()));
            let (own, text) = run(Command::new(binary).arg("replay").arg(log.path()));
            assert_eq!(verbs.lines().count(), policy.events);
            assert!(text.contains(&format!(" in {} events", policy.events)), "{text}");
            (jq, own)
        });
        let megabytes = log.as_file().metadata().unwrap().len() as f64 / 1e6;
        let (jq, own) = (median(runs.map(|run| run.0)), median(runs.map(|run| run.1)));
        println!("  {megabytes:.0} MB: jq takes {jq:.2} s, and loopwatch {own:.2} s");
        report.figure(&format!("against jq: {}", policy.name), jq / own, Goal::AtLeast(5.0));
    }

    // By then, what it keeps of each object and of the latest audit IDs is full.
    const SETTLED: usize = 120_000;
    let mut replay = Replay::start(binary, &[]);
    let [early, late] = [0..SETTLED, SETTLED..3 * SETTLED].map(|numbers| {
        numbers.for_each(|number| replay.send_line(&POLICIES[2].event(number)));
        replay.caught_up().peak_mebibytes()
    });
    println!("  {late:.0} MiB at the end: {}", replay.finish());
    report.figure("memory for a log three times as long", late / early, Goal::AtMost(1.1));
}
