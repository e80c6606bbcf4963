//! What the tests look at: a report in a file, or a loopwatch with fights going on around it.

use std::{
    collections::BTreeSet,
    fmt, fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::Duration,
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    scene::{Object, beats},
    support::{
        control_plane::ControlPlane,
        free_port,
        loops::{Actor, NAMESPACE},
        loopwatch::{Loopwatch, run_to_end},
    },
};

/// It is shown as its address.
pub(crate) struct Report(TempDir);

impl Report {
    pub(crate) fn of(html: &str) -> Self {
        let report = Self(TempDir::new().unwrap());
        fs::write(report.0.path().join("report.html"), html).unwrap();
        report
    }

    /// Of a recording or an audit log.
    pub(crate) fn replaying(log: &str) -> Self {
        Self::of(&replay(log.as_bytes(), &["-o", "html"]))
    }

    /// Of a file in `tests`.
    pub(crate) fn of_sample(name: &str) -> Self {
        let file = fs::read(format!("{}/tests/{name}.jsonl.gz", env!("CARGO_MANIFEST_DIR")));
        Self::of(&replay(&file.unwrap(), &["-o", "html"]))
    }
}

fn replay(log: &[u8], flags: &[&str]) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, log).unwrap();
    let run =
        run_to_end(Path::new(""), &[&["replay", file.path().to_str().unwrap()], flags].concat());
    assert!(run.code < 2, "{}", run.stderr);
    run.stdout
}

/// The report as JSON. `about` is the value of `--why`.
pub(crate) fn report_on(log: &str, about: Option<&str>) -> Value {
    let flags = Vec::from_iter(["-o", "json", "--why"].into_iter().chain(about));
    serde_json::from_str(&replay(log.as_bytes(), &flags)).unwrap()
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "file://{}/report.html", self.0.path().display())
    }
}

/// Each minute from `start` on, one writer sets a hidden value and another sets it back.
pub(crate) fn fight_over(object: &mut Object, writers: [&str; 2], start: f64, rounds: usize) {
    for (_, at) in beats(rounds, 60.0) {
        object.update(start + at, writers[0], json!({"data": {"url": "db://first"}}));
        object.update(start + at + 0.02, writers[1], json!({"data": {"url": "db://other"}}));
    }
}

/// A real API server with a namespace, on which ConfigMaps can be fought over.
pub(crate) struct Cluster {
    /// The names of those that are. The part before a dash names the writers, and so the incident.
    fought_over: Arc<Mutex<BTreeSet<String>>>,
    _fights: Actor,
    pub(crate) plane: ControlPlane,
    page_port: u16,
}

impl Cluster {
    pub(crate) fn start() -> Self {
        let plane = ControlPlane::start("1.34.3");
        plane.api.create_namespace(NAMESPACE);
        fs::write(plane.file("hurried.yaml"), "timing: {burst: 2s, closeAfter: 20s}").unwrap();
        let (api, fought_over) = (plane.api.clone(), Arc::<Mutex<BTreeSet<String>>>::default());
        let names = fought_over.clone();
        let fights = Actor::every(Duration::from_millis(500), move || {
            let names = names.lock().unwrap().clone();
            for name in names {
                let team = name.split('-').next().unwrap();
                for (side, url) in [("left", "db://first"), ("right", "db://other")] {
                    let metadata = json!({"name": name, "namespace": NAMESPACE});
                    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"url": url}});
                    // The server may have been stopped.
                    api.apply(&format!("{team}-{side}"), &map).ok();
                }
            }
        });
        Self { fought_over, _fights: fights, plane, page_port: free_port() }
    }

    pub(crate) fn start_fight(&self, name: &str) {
        self.fought_over.lock().unwrap().insert(name.into());
    }

    pub(crate) fn end_fight(&self, name: &str) {
        self.fought_over.lock().unwrap().remove(name);
    }

    pub(crate) fn page(&self) -> String {
        format!("http://127.0.0.1:{}/", self.page_port)
    }

    pub(crate) fn admin(&self) -> PathBuf {
        self.plane.file("admin.kubeconfig")
    }

    /// Each has the same page address and the same state file.
    pub(crate) fn loopwatch(&self, kubeconfig: &Path, more: &[&str]) -> Loopwatch {
        let flags = [
            format!("--ui-listen=127.0.0.1:{}", self.page_port),
            format!("--config={}", self.plane.file("hurried.yaml").display()),
            format!("--state-file={}", self.plane.file("state").display()),
        ];
        let flags = flags.iter().map(String::as_str).chain(more.iter().copied());
        let mut loopwatch = Loopwatch::spawn(kubeconfig, &Vec::from_iter(flags));
        loopwatch.wait_until_ready();
        loopwatch
    }
}
