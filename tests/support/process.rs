//! Child processes that cannot outlive the process that started them.

use std::{
    ffi::OsStr,
    fs::{self, File},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    sync::Mutex,
    thread,
};

use rustix::process::{Pid, Signal, kill_process};

/// Becomes the program, after leaving a guard that kills it once standard input closes. The pipe
/// closes however its other end dies, which no signal handler could promise.
const GUARDED: &str = r#"exec 3<&0; (read -r _ <&3; kill -KILL 0) & exec "$@" </dev/null 3<&-"#;

pub(crate) struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    pub(crate) fn start<A: AsRef<OsStr>>(
        program: &Path,
        args: impl IntoIterator<Item = A>,
        log: PathBuf,
    ) -> Self {
        let output = File::create(&log).unwrap();
        let child = Command::new("sh")
            .args(["-c", GUARDED, "sh"])
            .arg(program)
            .args(args)
            // Everything here talks to loopback only.
            .env("NO_PROXY", "127.0.0.1,localhost")
            .process_group(0)
            .stdin(Stdio::piped())
            .stderr(output.try_clone().unwrap())
            .stdout(output)
            .spawn()
            .unwrap();
        Self { child, log }
    }

    pub(crate) fn pid(&self) -> u32 {
        self.child.id()
    }

    /// loopwatch writes its log on a thread of its own, so a finding can be in the metrics before
    /// its line is in the file. That thread sleeps only once it has written everything.
    pub(crate) fn log(&self) -> String {
        super::wait_until("the log", || !self.is_logging());
        fs::read_to_string(&self.log).unwrap_or_default()
    }

    fn is_logging(&self) -> bool {
        let threads = fs::read_dir(format!("/proc/{}/task", self.pid())).into_iter().flatten();
        threads
            .filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("stat")).ok())
            .any(|stat| stat.contains(" (log) R ") || stat.contains(" (log) D "))
    }

    pub(crate) fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    /// It neither runs nor closes a connection meanwhile.
    pub(crate) fn while_frozen<T>(&self, act: impl FnOnce() -> T) -> T {
        let signal = |signal| kill_process(Pid::from_child(&self.child), signal).unwrap();
        signal(Signal::STOP);
        let result = act();
        signal(Signal::CONT);
        result
    }

    /// Sends SIGTERM and waits for the end.
    pub(crate) fn terminate(&mut self) -> ExitStatus {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
        super::eventually("the process to end", || self.exit_status())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Waiting closes standard input first.
        self.child.wait().ok();
        if thread::panicking() {
            let log = self.log();
            let tail: Vec<_> = log.lines().rev().take(12).collect();
            eprintln!("--- the end of {}", self.log.display());
            tail.iter().rev().for_each(|line| eprintln!("{line:.900}"));
        }
    }
}

/// The folder that `scripts/provide` gives for `what`.
pub(crate) fn provide(what: &[&str]) -> PathBuf {
    static ONE_INSTALL_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_INSTALL_AT_A_TIME.lock();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/provide");
    let output = Command::new(script).args(what).stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "scripts/provide {} failed", what.join(" "));
    String::from_utf8(output.stdout).unwrap().trim().into()
}
