//! A running `loopwatch run`, seen from outside.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    process::Command,
};

use regex::Regex;

use super::{control_plane::ControlPlane, eventually, free_port, process::Process, wait_until};

pub(crate) struct Loopwatch {
    pub(crate) process: Process,
    pub(crate) address: String,
}

#[derive(Debug)]
pub(crate) struct Series {
    pub(crate) labels: BTreeMap<String, String>,
    /// Rounded down.
    pub(crate) value: u64,
}

/// Cargo puts tests and examples one folder below the binary.
fn binary() -> PathBuf {
    std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("loopwatch")
}

pub(crate) struct Finished {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// Runs one of the commands that end by themselves.
pub(crate) fn run_to_end(kubeconfig: &Path, args: &[&str]) -> Finished {
    let output = Command::new(binary())
        .args(args)
        .env("KUBECONFIG", kubeconfig)
        .env("NO_PROXY", "127.0.0.1")
        .output()
        .unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Finished { code: output.status.code().unwrap(), stdout, stderr }
}

impl Loopwatch {
    /// Starts it as the cluster's admin, and waits until it is ready.
    pub(crate) fn start(plane: &ControlPlane, args: &[&str]) -> Self {
        let mut loopwatch = Self::spawn(&plane.file("admin.kubeconfig"), args);
        loopwatch.wait_until_ready();
        loopwatch
    }

    /// Its log goes beside the kubeconfig.
    pub(crate) fn spawn(kubeconfig: &Path, args: &[&str]) -> Self {
        let port = free_port();
        let address = format!("127.0.0.1:{port}");
        let fixed = ["run", "--listen", &address, "--kubeconfig", kubeconfig.to_str().unwrap()];
        let log = kubeconfig.with_file_name(format!("loopwatch-{port}.log"));
        Self { process: Process::start(&binary(), fixed.iter().chain(args), log), address }
    }

    pub(crate) fn wait_until_ready(&mut self) {
        wait_until("loopwatch to be ready", || {
            assert_eq!(self.process.exit_status(), None, "loopwatch ended");
            self.get("/readyz").is_some()
        });
    }

    /// `None` unless the answer is 200.
    pub(crate) fn get(&self, path: &str) -> Option<String> {
        let request =
            ureq::get(format!("http://{}{path}", self.address)).config().proxy(None).build();
        request.call().ok()?.body_mut().read_to_string().ok()
    }

    /// The series of a metric that have all of these labels, with their values still escaped.
    pub(crate) fn series(&self, metric: &str, wanted: &[(&str, &str)]) -> Vec<Series> {
        let label = Regex::new(r#"(\w+)="((?:[^"\\]|\\.)*)""#).unwrap();
        let parse = |line: &str| {
            let (labels, value) =
                line.strip_prefix(metric)?.strip_prefix('{')?.rsplit_once("} ")?;
            let labels = label
                .captures_iter(labels)
                .map(|found| (found[1].into(), found[2].into()))
                .collect();
            Some(Series { labels, value: value.parse::<f64>().unwrap() as u64 })
        };
        let is_wanted =
            |series: &Series| wanted.iter().all(|(name, value)| series.labels[*name] == *value);
        self.get("/metrics")
            .expect("/metrics answers")
            .lines()
            .filter_map(parse)
            .filter(is_wanted)
            .collect()
    }

    pub(crate) fn sum(&self, metric: &str, wanted: &[(&str, &str)]) -> u64 {
        self.series(metric, wanted).iter().map(|series| series.value).sum()
    }

    /// Waits for a line with these words, and runs the command in it. The result has single spaces.
    #[track_caller]
    pub(crate) fn story(&self, words: &str) -> String {
        let line = eventually(words, || {
            self.log_lines(words).into_iter().find(|it| it.contains(" More: "))
        });
        let (_, command) = line.rsplit_once("loopwatch show ").unwrap();
        let run = run_to_end(
            Path::new(""),
            &Vec::from_iter(["show"].into_iter().chain(command.split(' '))),
        );
        assert_eq!(run.code, 0, "{}", run.stderr);
        Vec::from_iter(run.stdout.split_whitespace()).join(" ")
    }

    pub(crate) fn log_lines(&self, containing: &str) -> Vec<String> {
        self.process
            .log()
            .lines()
            .filter(|line| line.contains(containing))
            .map(Into::into)
            .collect()
    }
}
