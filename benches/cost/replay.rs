//! A `loopwatch replay` that reads events as they are made up.

use std::{
    io::{BufWriter, Write},
    path::Path,
    process::{Child, ChildStdin, Command, Stdio},
};

use jiff::Timestamp;

use crate::meter::Meter;

const START: Timestamp = Timestamp::constant(1_796_000_000, 0);

pub(crate) struct Replay {
    loopwatch: Child,
    recording: BufWriter<ChildStdin>,
    events: usize,
}

pub(crate) fn time_at(milliseconds: i64) -> String {
    Timestamp::from_millisecond(START.as_millisecond() + milliseconds).unwrap().to_string()
}

impl Replay {
    pub(crate) fn start(binary: &Path, more: &[&str]) -> Self {
        let mut command = Command::new(binary);
        command
            .args(["replay", "-"])
            .args(more)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut loopwatch = command.spawn().unwrap();
        let recording = BufWriter::with_capacity(1 << 16, loopwatch.stdin.take().unwrap());
        Self { loopwatch, recording, events: 0 }
    }

    pub(crate) fn send(&mut self, time: &str, change: &str, object: &str) {
        self.send_line(&format!(r#"{{"time":"{time}","type":"{change}","object":{object}}}"#));
    }

    pub(crate) fn send_line(&mut self, line: &str) {
        self.events += 1;
        writeln!(self.recording, "{line}").unwrap();
    }

    /// Waits until loopwatch has taken in what was sent.
    pub(crate) fn caught_up(&mut self) -> Meter {
        self.recording.flush().unwrap();
        let meter = Meter { pid: self.loopwatch.id() };
        meter.wait_until_idle();
        meter
    }

    pub(crate) fn output(self) -> String {
        drop(self.recording);
        String::from_utf8(self.loopwatch.wait_with_output().unwrap().stdout).unwrap()
    }

    /// Checks that every event was read, and returns the report's count of findings, in its words.
    pub(crate) fn finish(self) -> String {
        let (events, report) = (self.events, self.output());
        let counted = format!(" in {events} events");
        let headline = report.lines().rev().find_map(|line| line.split_once(&counted));
        let last = report.lines().last();
        headline.unwrap_or_else(|| panic!("{events} events gave: {last:?}")).0.into()
    }
}
