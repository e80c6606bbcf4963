//! What each test starts from: a kind of its own, and a loopwatch that watches it through a proxy.

use std::{
    fs,
    path::{Path, PathBuf},
    thread::sleep,
    time::Duration,
};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::{
    proxy::{Proxy, Request},
    support::{
        api::{Api, path_of},
        control_plane::ControlPlane,
        free_port,
        loops::{Actor, NAMESPACE},
        loopwatch::Loopwatch,
        process::Process,
        wait_until,
    },
};

/// The object that is fought over. It comes last in a list.
pub(crate) const CONTESTED: &str = "zz-contested";

pub(crate) struct Cluster {
    pub(crate) plane: ControlPlane,
    /// Signs client certificates that the server accepts.
    pub(crate) authority: CertifiedIssuer<'static, KeyPair>,
    _authority_file: NamedTempFile,
}

impl Cluster {
    pub(crate) fn start() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let file = NamedTempFile::new().unwrap();
        fs::write(&file, authority.pem()).unwrap();
        let flag = format!("--client-ca-file={}", file.path().display());
        let plane = ControlPlane::start_with("1.34.3", &flag);
        plane.api.create_namespace(NAMESPACE);
        Self { plane, authority, _authority_file: file }
    }
}

/// The settings for a [`Stage`], which a test may change first.
pub(crate) struct Setup<'a> {
    plane: &'a ControlPlane,
    pub(crate) widgets: Widgets,
    pub(crate) proxy: Proxy,
    pub(crate) server: String,
    /// The kubeconfig's `user`.
    pub(crate) user: Value,
    pub(crate) resources: String,
    pub(crate) close_after: Duration,
    pub(crate) environment: Vec<String>,
}

impl<'a> Setup<'a> {
    pub(crate) fn new(cluster: &'a Cluster, name: &str) -> Self {
        let (plane, proxy) = (&cluster.plane, Proxy::to(&cluster.plane));
        let widgets = Widgets { api: plane.api.clone(), group: format!("{name}.example.com") };
        widgets.install();
        Self {
            plane,
            server: proxy.url.clone(),
            user: json!({"token": "admin"}),
            resources: format!("widgets.{}", widgets.group),
            close_after: Duration::from_secs(10),
            environment: Vec::new(),
            widgets,
            proxy,
        }
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.plane.file(&format!("{}.{name}", self.widgets.group))
    }

    /// Starts loopwatch, and waits for nothing.
    pub(crate) fn spawn(self) -> Stage {
        let kubeconfig = self.plane.kubeconfig(&self.widgets.group, self.user.clone());
        let text = fs::read_to_string(&kubeconfig).unwrap().replace(&self.plane.url, &self.server);
        fs::write(&kubeconfig, text).unwrap();
        let config = self.file("yaml");
        let timing = format!("timing: {{burst: 2s, closeAfter: {}s}}", self.close_after.as_secs());
        fs::write(&config, timing).unwrap();

        let address = format!("127.0.0.1:{}", free_port());
        let command = [
            env!("CARGO_BIN_EXE_loopwatch"),
            "run",
            "--log-format=json",
            "--log-level=debug",
            &format!("--listen={address}"),
            &format!("--resources={}", self.resources),
            &format!("--kubeconfig={}", kubeconfig.display()),
            &format!("--config={}", config.display()),
        ];
        let args = self.environment.iter().map(String::as_str).chain(command);
        let process = Process::start(Path::new("env"), args, self.file("log"));
        let Self { widgets, proxy, close_after, .. } = self;
        Stage {
            fight: None,
            loopwatch: Loopwatch { process, address },
            widgets,
            proxy,
            close_after,
        }
    }

    /// Starts loopwatch and a fight, and waits for the finding.
    pub(crate) fn with_finding(self) -> Stage {
        let mut stage = self.spawn();
        stage.loopwatch.wait_until_ready();
        stage.open_finding();
        stage
    }
}

#[derive(Clone)]
pub(crate) struct Widgets {
    pub(crate) api: Api,
    pub(crate) group: String,
}

impl Widgets {
    pub(crate) fn install(&self) {
        self.api.install_crd(&self.group, "v1", "Widget");
    }

    pub(crate) fn write(&self, manager: &str, name: &str, value: &str) {
        self.api.apply(manager, &self.manifest(name, value)).unwrap();
    }

    pub(crate) fn delete(&self, name: &str) {
        self.api.delete(&path_of(&self.manifest(name, ""))).unwrap();
    }

    fn manifest(&self, name: &str, value: &str) -> Value {
        json!({
            "apiVersion": format!("{}/v1", self.group), "kind": "Widget",
            "metadata": {"name": name, "namespace": NAMESPACE}, "spec": {"value": value},
        })
    }
}

pub(crate) struct Stage {
    fight: Option<Actor>,
    pub(crate) loopwatch: Loopwatch,
    pub(crate) widgets: Widgets,
    pub(crate) proxy: Proxy,
    close_after: Duration,
}

impl Stage {
    pub(crate) fn open_finding(&mut self) {
        let widgets = self.widgets.clone();
        self.fight = Some(Actor::every(Duration::from_millis(700), move || {
            ["left", "right"].iter().for_each(|side| widgets.write(side, CONTESTED, side));
        }));
        wait_until("the finding", || self.total("loopwatch_finding") == 1);
    }

    pub(crate) fn end_fight(&mut self) {
        self.fight = None;
    }

    pub(crate) fn total(&self, metric: &str) -> u64 {
        self.total_with(metric, "")
    }

    pub(crate) fn writes_by(&self, manager: &str) -> u64 {
        self.total_with("loopwatch_writes_total", &format!(r#"manager="{manager}""#))
    }

    /// Much cheaper than [`Loopwatch::sum`], which matters with so many tests polling.
    fn total_with(&self, metric: &str, label: &str) -> u64 {
        let metrics = self.loopwatch.get("/metrics").unwrap();
        let is_its = |line: &str| line.split(['{', ' ']).next() == Some(metric);
        let series = metrics.lines().filter(|line| is_its(line) && line.contains(label));
        series.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
    }

    pub(crate) fn logged(&self, text: &str) -> usize {
        self.loopwatch.log_lines(text).len()
    }

    pub(crate) fn closings(&self) -> usize {
        self.logged(r#""event":"closed""#)
    }

    pub(crate) fn watch_failures(&self) -> usize {
        self.logged("the watch of")
    }

    #[track_caller]
    pub(crate) fn wait_until_blind(&self) {
        wait_until("the watch to show as down", || self.total("loopwatch_watch_up") == 0);
    }

    /// Ends the fight, and stays blind for longer than its finding would otherwise stay open.
    #[track_caller]
    pub(crate) fn expect_blindness(&mut self, reason: &str) {
        self.wait_until_blind();
        self.end_fight();
        sleep(self.close_after + Duration::from_secs(2));
        self.assert_blind(reason);
    }

    #[track_caller]
    pub(crate) fn assert_blind(&self, reason: &str) {
        assert_eq!(self.total("loopwatch_watch_up"), 0);
        assert_eq!((self.total("loopwatch_finding"), self.closings()), (1, 0));
        assert!(self.loopwatch.get("/livez").is_some() && self.loopwatch.get("/readyz").is_none());
        assert!(self.logged(reason) > 0, "the log does not say: {reason}");
    }

    /// The watch comes back with the finding still open, and sees writes again.
    #[track_caller]
    pub(crate) fn expect_recovery(&self) {
        wait_until("the watch to recover", || self.total("loopwatch_watch_up") == 1);
        assert_eq!(self.closings(), 0);
        self.expect_sight();
    }

    /// Makes a write and waits for it, so that all earlier ones have been counted too.
    #[track_caller]
    pub(crate) fn expect_sight(&self) {
        let seen = self.writes_by("probe");
        self.widgets.write("probe", "probe", &seen.to_string());
        wait_until("a new write to be counted", || self.writes_by("probe") == seen + 1);
    }
}

/// A busy machine can only lengthen the pauses between attempts.
#[track_caller]
pub(crate) fn assert_backs_off(attempts: &[Request]) {
    let pauses: Vec<_> = attempts.windows(2).map(|pair| pair[1].at - pair[0].at).collect();
    let doubles = |(n, pause): (usize, &Duration)| *pause >= Duration::from_millis(500 << n);
    assert!(pauses.len() >= 3 && pauses.iter().take(5).enumerate().all(doubles), "{pauses:?}");
}
