//! The verdicts of `loopwatch replay`, on recordings and on scripted scenes, and of `lint`. No server is needed.

mod audit;
mod beginnings;
mod causes;
mod copying;
mod exports;
mod families;
mod field;
mod fixes;
mod healthy;
mod hpa_files;
mod hpa_findings;
mod impact;
mod incidents;
mod input;
mod limits;
mod lint;
mod one_finding;
mod patterns;
mod privacy;
mod properties;
mod recordings;
mod resyncs;
#[expect(dead_code, reason = "the unit tests use the rest")]
#[path = "../../src/testing/scene/mod.rs"]
mod scene;
mod settings;
mod silences;
mod skipped;
mod tickets;
mod timeline;
mod unstored;
mod variations;
mod why;
mod writers;

use std::{
    io::Write,
    process::{Command, Stdio},
    thread,
};

use serde_json::Value;

struct Run {
    code: i32,
    stdout: String,
    stderr: String,
}

fn loopwatch(args: &[&str], stdin: &[u8]) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_loopwatch"));
    command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let output = thread::scope(|scope| {
        // It may refuse its input without reading all of it.
        scope.spawn(move || input.write_all(stdin).ok());
        child.wait_with_output().unwrap()
    });
    Run {
        code: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

impl Run {
    #[track_caller]
    fn report(&self) -> Value {
        let report: Value = serde_json::from_str(&self.stdout).expect(&self.stderr);
        assert_eq!(report["schema"], 1);
        assert_eq!(self.code, i32::from(!report["findings"].as_array().unwrap().is_empty()));
        report
    }

    #[track_caller]
    fn findings(&self) -> Vec<Value> {
        self.report()["findings"].as_array().unwrap().clone()
    }
}

/// `about` is the value of `--why`.
fn report_on(recording: &str, about: Option<&str>) -> Value {
    let args = Vec::from_iter(["replay", "-o", "json", "-", "--why"].into_iter().chain(about));
    let run = loopwatch(&args, recording.as_bytes());
    assert_eq!(run.stderr, "");
    run.report()
}

fn findings_in(recording: &str) -> Vec<Value> {
    let run = loopwatch(&["replay", "-o", "json", "-"], recording.as_bytes());
    assert_eq!(run.stderr, "");
    run.findings()
}
