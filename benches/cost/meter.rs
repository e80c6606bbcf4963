//! Reads a running process's CPU time and memory from Linux's /proc.

use std::{fs, path::Path, thread::sleep, time::Duration};

use crate::support::{free_port, loopwatch::Loopwatch, process::Process, wait_until};

#[derive(Clone, Copy)]
pub(crate) struct Meter {
    pub(crate) pid: u32,
}

impl Meter {
    /// Starts a program, with its log in `dir`.
    pub(crate) fn start(program: &Path, args: &[&str], dir: &Path) -> (Process, Self) {
        let log = dir.join(program.file_name().unwrap()).with_extension("output");
        let process = Process::start(program, args, log);
        let pid = process.pid();
        (process, Self { pid })
    }

    /// Starts `loopwatch run` on Deployments, and waits until it has listed them.
    pub(crate) fn loopwatch(binary: &Path, kubeconfig: &Path, more: &[&str]) -> (Loopwatch, Self) {
        let address = format!("127.0.0.1:{}", free_port());
        let login = kubeconfig.to_str().unwrap();
        let args = ["run", "--resources=deployments", "--listen", &address, "--kubeconfig", login];
        let (process, meter) =
            Self::start(binary, &[&args, more].concat(), kubeconfig.parent().unwrap());
        let mut loopwatch = Loopwatch { process, address };
        loopwatch.wait_until_ready();
        (loopwatch, meter)
    }

    /// The same with the page, the state file, Events and both sources of requests.
    pub(crate) fn loopwatch_in_full(binary: &Path, kubeconfig: &Path) -> (Loopwatch, Self) {
        let dir = kubeconfig.parent().unwrap();
        fs::remove_file(dir.join("state")).ok();
        let serving = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
        fs::write(dir.join("feeds.crt"), serving.cert.pem()).unwrap();
        fs::write(dir.join("feeds.key"), serving.signing_key.serialize_pem()).unwrap();
        let files =
            [("state", "state"), ("tls-cert", "feeds.crt"), ("tls-private-key", "feeds.key")]
                .map(|(flag, file)| format!("--{flag}-file={}", dir.join(file).display()));
        let ports = ["ui", "admission", "audit"].map(|flag| format!("--{flag}-listen=127.0.0.1:0"));
        let flags = files.iter().chain(&ports).map(String::as_str).chain(["--emit-events"]);
        Self::loopwatch(binary, kubeconfig, &Vec::from_iter(flags))
    }

    /// User and system time of all threads. Linux counts it in hundredths of a second.
    pub(crate) fn cpu_seconds(self) -> f64 {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.pid)).unwrap();
        let user_and_system = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2);
        user_and_system.map(|ticks| ticks.parse::<f64>().unwrap() / 100.0).sum()
    }

    pub(crate) fn wait_until_idle(self) {
        wait_until("the process to be idle", || {
            let before = self.cpu_seconds();
            sleep(Duration::from_millis(500));
            self.cpu_seconds() == before
        });
    }

    pub(crate) fn peak_mebibytes(self) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid)).unwrap();
        let kibibytes = status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap();
        kibibytes.parse::<f64>().unwrap() / 1024.0
    }
}
