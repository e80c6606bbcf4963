//! The probes are answered, and SIGTERM is heeded, whatever else runs out.

use std::{fs, io::Write, net::TcpStream, path::Path};

use serde_json::json;

use crate::{
    NEWEST, config_map,
    support::{
        control_plane::ControlPlane, free_port, loops::NAMESPACE, loopwatch::Loopwatch,
        process::Process, wait_until, webhook::Webhook,
    },
};

const FILES: usize = 256;

/// Runs a command of loopwatch's after these lines of shell.
fn after(plane: &ControlPlane, setup: &str, args: &[&str]) -> Process {
    let script = format!(r#"cd "$0"; export KUBECONFIG=admin.kubeconfig; {setup}; exec "$@""#);
    let (folder, log) = (plane.file(""), plane.file(&format!("{}.log", free_port())));
    let launch = ["-c", &script, folder.to_str().unwrap(), env!("CARGO_BIN_EXE_loopwatch")];
    Process::start(Path::new("sh"), launch.iter().chain(args), log)
}

fn run_after(plane: &ControlPlane, setup: &str, flags: &[&str]) -> Loopwatch {
    let address = format!("127.0.0.1:{}", free_port());
    let process = after(plane, setup, &[&["run", "--listen", &address], flags].concat());
    let mut loopwatch = Loopwatch { process, address };
    loopwatch.wait_until_ready();
    loopwatch
}

fn expect_sight(plane: &ControlPlane, loopwatch: &Loopwatch, manager: &str) {
    plane.api.create(manager, &config_map(manager, json!({"key": "value"}))).unwrap();
    wait_until("the write", || {
        loopwatch.sum("loopwatch_writes_total", &[("manager", manager)]) == 1
    });
}

#[test]
fn more_watches_than_files_share_connections_or_else_say_what_they_lack() {
    // It closes connections at random, as EKS does.
    let plane = ControlPlane::start_with(NEWEST, "--goaway-chance=0.01");
    plane.api.create_namespace(NAMESPACE);
    // Each kind has a watch in each namespace, which is far cheaper to set up than as many CRDs.
    let mut flags = Vec::from_iter((1..FILES / 4).map(|n| format!("--namespace=team-{n}")));
    flags.extend([
        format!("--namespace={NAMESPACE}"),
        "--resources=configmaps,services,deployments,statefulsets,daemonsets,jobs".into(),
    ]);
    let flags = Vec::from_iter(flags.iter().map(String::as_str));

    let verbose = [&flags[..], &["--log-level=debug"]].concat();
    let sharing = run_after(&plane, &format!("ulimit -n {FILES}"), &verbose);
    wait_until("every kind", || sharing.sum("loopwatch_watch_up", &[]) == 6);
    expect_sight(&plane, &sharing, "shared");
    // A server that has just started may ask a watch to wait.
    let failures = sharing.log_lines("failed");
    assert!(failures.iter().all(|line| line.contains("status 429")), "{failures:?}");
    drop(sharing);

    let starved = run_after(&plane, &format!("ulimit -n {FILES}; export DISABLE_HTTP2=1"), &flags);
    wait_until("the advice", || !starved.log_lines("Raise `ulimit -n`").is_empty());
    assert!(starved.get("/livez").is_some() && starved.sum("loopwatch_watch_up", &[]) < 6);
    drop(starved);

    let scan = [&["scan", "--for=1s"], &flags[..], &["--", "sh", "-c", "echo limit $(ulimit -Sn)"]];
    let mut raised =
        after(&plane, &format!("ulimit -Sn {FILES}; export DISABLE_HTTP2=1"), &scan.concat());
    wait_until("the report", || raised.exit_status().is_some());
    let output = raised.log();
    assert!(
        output.contains("to 6 resources") && output.contains(&format!("limit {FILES}\n")),
        "{output}"
    );
}

#[test]
fn idle_and_half_sent_connections_on_every_port_keep_nobody_out() {
    let plane = ControlPlane::start(NEWEST);
    plane.api.create_namespace(NAMESPACE);
    let webhook = Webhook::new(&plane);
    let [page, audit] = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
    let flags = ["--resources=configmaps", "--ui-listen", &page, "--audit-listen", &audit];
    let mut loopwatch = run_after(&plane, &format!("ulimit -n {FILES}"), &webhook.flags(&flags));

    let mut stalled = Vec::new();
    for address in [&loopwatch.address, &page, &audit, &webhook.address] {
        for sent in ["", "GET /metrics HT", "GET / HTTP/1.1\r\n\r\n"].repeat(FILES / 4) {
            let stream = stalled.push_mut(TcpStream::connect(address).unwrap());
            // It may have had to give way already.
            stream.write_all(sent.as_bytes()).ok();
        }
        assert!(loopwatch.get("/livez").is_some(), "{address}");
    }
    expect_sight(&plane, &loopwatch, "meanwhile");
    loopwatch.address = page;
    assert!(loopwatch.get("/findings.json").is_some());
    assert!(loopwatch.process.terminate().success());
}

/// Leaves this file descriptor on a pipe that is full, and that nobody reads.
fn clog(descriptor: u8) -> String {
    format!(
        "mkfifo pipe-{descriptor}; exec {descriptor}<>pipe-{descriptor}; \
         dd if=/dev/zero of=pipe-{descriptor} bs=1k oflag=nonblock 2>/dev/null"
    )
}

#[test]
fn an_output_that_nobody_reads_holds_up_neither_the_probes_nor_the_exit() {
    let plane = ControlPlane::start(NEWEST);
    plane.api.create_namespace(NAMESPACE);
    let flags = ["--resources=configmaps", "--log-level=debug"];
    let mut loopwatch = run_after(&plane, &clog(2), &flags);
    expect_sight(&plane, &loopwatch, "unlogged");
    assert!(loopwatch.get("/livez").is_some());
    assert!(loopwatch.process.terminate().success());
    assert_eq!(loopwatch.process.log(), "");

    let mut recorder = after(&plane, &clog(1), &["record", "-A", "--resources=configmaps"]);
    let waits_in = format!("/proc/{}/wchan", recorder.pid());
    wait_until("its first line", || fs::read_to_string(&waits_in).unwrap().contains("pipe_write"));
    assert_eq!(recorder.terminate().code(), Some(2));
}
