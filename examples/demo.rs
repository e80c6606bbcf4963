//! `make demo`: enacts seven loops on local control planes, and shows loopwatch naming them.

#[expect(dead_code, reason = "the tests use more of it than the demo does")]
#[path = "../tests/support/mod.rs"]
mod support;

use std::{
    fs,
    process::ExitCode,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::sleep,
    time::{Duration, Instant},
};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use support::{
    api::path_of,
    clients::{self, Client},
    control_plane::ControlPlane,
    loops::{self, Actor},
    loopwatch::{Loopwatch, run_to_end},
    webhook::{self, Webhook},
};

/// The newest server that stores the first five loops.
const OLDER: &str = "1.25.3";
const CURRENT: &str = "1.34.3";
const PACE: Duration = Duration::from_secs(3);
const TIME_LIMIT: Duration = Duration::from_mins(1);

const PROGRAMME: &str = "\
Scripted clients now act under the real tools' names, much faster than the tools do:
  1. Flux applies the unchanged HPA worker.
  2. KEDA sends cpu before memory for keda-hpa-api, an order that the server does not keep.
  3. PipeCD runs kubectl apply on the HPA web, which is never in sync.
  4. Argo CD resets the replicas of search, and the real HPA controller scales it back.
  5. A node evicts each pod of uploads, and the real ReplicaSet controller makes another.
  6. On Kubernetes 1.34, a script applies broker with cpu: 1000m. Nothing is stored, and the admission webhook sees it.
  7. There, the client getter also reads the ConfigMap settings 30 times a second. The API server's metrics show that.
Beside them, checkout is rolled out and its HPA reports a new reading every second. That is healthy.
loopwatch runs with its default settings, so it waits 20 seconds before it calls anything a loop, and 40 for the pods.
Only for the reads is it hurried: it reads the metrics every 5 seconds and not 20, and waits 20 seconds and not 120.
";
const HURRIED: &str = "timing: {scrapeEvery: 5s, statusBurst: 20s}";

/// `None` if `KUBEBUILDER_ASSETS` names a server that has no match conditions.
fn unstored_loops() -> Option<((Actor, Client), Loopwatch, ControlPlane)> {
    let plane = Some(ControlPlane::start(CURRENT)).filter(|plane| plane.minor >= 28)?;
    plane.api.create_namespace(loops::NAMESPACE);
    let webhook = Webhook::new(&plane);
    let config = plane.file("hurried.yaml");
    fs::write(&config, HURRIED).unwrap();
    let loopwatch = Loopwatch::start(&plane, &webhook.flags(&["--config", config.to_str()?]));
    webhook.register(&plane, webhook::CONDITION);
    Some(((webhook::apply_loop(&plane, PACE), clients::getter(&plane, 30.0)), loopwatch, plane))
}

/// The tests run the real Argo CD, which would need a network namespace here.
fn argo_cd(plane: &ControlPlane) -> Actor {
    let ([mut manifest, autoscaler], api) = (loops::pinned_under_an_hpa(plane), plane.api.clone());
    manifest["metadata"]["annotations"]["argocd.argoproj.io/tracking-id"] =
        "search:apps/Deployment:shop/search".into();
    api.apply("argocd-controller", &manifest).unwrap();
    api.create("argocd-controller", &autoscaler).unwrap();
    Actor::every(PACE, move || {
        if api.get(&path_of(&manifest)).unwrap()["spec"]["replicas"] != 2 {
            api.apply("argocd-controller", &manifest).unwrap();
        }
    })
}

fn main() -> ExitCode {
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, interrupted.clone()).unwrap();
    }
    let interrupted = || interrupted.load(Ordering::Relaxed);

    println!("Starting two control planes on loopback, and a loopwatch for each...");
    let mut plane = ControlPlane::start(OLDER);
    loops::set_stage(&mut plane);
    let loopwatch = Loopwatch::start(&plane, &[]);
    let unstored = unstored_loops();
    let watchdogs =
        Vec::from_iter([&loopwatch].into_iter().chain(unstored.as_ref().map(|all| &all.1)));
    println!("{PROGRAMME}");
    let mut expected = 7;
    if plane.minor >= 27 {
        println!(
            "Kubernetes 1.{} does not store the writes of 1 to 3, so they will not show.\n",
            plane.minor
        );
        expected -= 3;
    }
    if unstored.is_none() {
        println!("Kubernetes 1.{} is too old for 6 and 7, so they will not show.\n", plane.minor);
        expected -= 2;
    }

    let _actors =
        (loops::enact_all(&plane, PACE), argo_cd(&plane), loops::evictions(&plane.api, PACE / 2));
    let began = Instant::now();
    let mut shown = [0; 2];
    let mut found = 0;
    while found < expected && began.elapsed() < TIME_LIMIT {
        if interrupted() {
            println!("\nStopping.");
            return ExitCode::from(130);
        }
        sleep(Duration::from_millis(200));
        found =
            watchdogs.iter().map(|watchdog| watchdog.series("loopwatch_finding", &[]).len()).sum();
        for (watchdog, shown) in watchdogs.iter().zip(&mut shown) {
            for line in watchdog.log_lines("").iter().skip(*shown) {
                println!("{line}\n");
                *shown += 1;
            }
        }
    }

    let seconds = began.elapsed().as_secs();
    for watchdog in &watchdogs {
        println!("$ curl -s http://{}/metrics | grep '^loopwatch_finding{{'", watchdog.address);
        let metrics = watchdog.get("/metrics").unwrap();
        let findings = metrics.lines().filter(|line| line.starts_with("loopwatch_finding{"));
        findings.for_each(|line| println!("{line}"));
    }
    let show = ["show", "--from", &watchdogs[0].address, "deploy/search"];
    println!("\n$ loopwatch {}", show.join(" "));
    print!("{}", run_to_end(&plane.file("admin.kubeconfig"), &show).stdout);
    if let Some((clients, watchdog, plane)) = unstored {
        // Its hurried samples would lead the table.
        drop(watchdog);
        println!("\n$ loopwatch top --for 5s");
        print!("{}", run_to_end(&plane.file("admin.kubeconfig"), &["top", "--for", "5s"]).stdout);
        // Before their server.
        drop(clients);
    }
    println!("\n$ loopwatch lint --kubernetes-version 1.25 -f examples/manifests");
    let lint = ["lint", "--kubernetes-version", "1.25", "-f", loops::MANIFESTS];
    let linted = run_to_end(&plane.file("none"), &lint).stdout;
    print!("{}", linted.replace(concat!(env!("CARGO_MANIFEST_DIR"), "/"), ""));
    let healthy = [("name", "checkout")];
    let false_alarms = loopwatch.sum("loopwatch_finding", &healthy);
    println!(
        "\nloopwatch named {found} of {expected} loops in {seconds} seconds, and had {false_alarms} findings on the {} writes to checkout.",
        loopwatch.sum("loopwatch_object_writes_total", &healthy),
    );
    if found == expected && false_alarms == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
