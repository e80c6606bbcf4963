//! `scan` as a gate: its command, its exit codes, its filters and its namespaces.

use std::{fs, time::Duration};

use serde_json::{Value, json};

use crate::{
    NEWEST, OLDEST,
    access::permit_guest_in,
    config_map, hurried,
    support::{
        api::path_of,
        control_plane::ControlPlane,
        eventually,
        loops::{Actor, NAMESPACE},
        loopwatch::{Finished, run_to_end},
        process::Process,
        wait_until,
    },
};

fn scan(plane: &ControlPlane, login: &str, flags: &str, command: &[&str]) -> Finished {
    let config = hurried(plane);
    let args = ["scan", "--config", &config].into_iter().chain(flags.split(' '));
    let args = args.chain(command.first().map(|_| "--")).chain(command.iter().copied());
    run_to_end(&plane.kubeconfig(login, json!({"token": login})), &Vec::from_iter(args))
}

fn names_in(run: &Finished) -> Vec<String> {
    let report: Value = serde_json::from_str(&run.stdout).expect(&run.stderr);
    let name = |it: &Value| {
        format!("{}/{}", it["object"]["namespace"], it["object"]["name"]).replace('"', "")
    };
    let mut names = Vec::from_iter(report["findings"].as_array().unwrap().iter().map(name));
    names.sort();
    names
}

#[test]
fn what_cannot_be_seen_or_run_ends_with_2_and_says_why() {
    let plane = ControlPlane::start(NEWEST);
    plane.api.create_namespace(NAMESPACE);
    plane.api.install_crd("example.com", "v1", "Widget");
    let rule = json!({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list", "watch"]});
    permit_guest_in(&plane, NAMESPACE, "some", json!([rule]));
    let mark = plane.file("ran");
    let touch = &["touch", mark.to_str().unwrap()][..];
    for (login, flags, command, code, complaint) in [
        ("admin", "-n shpo", &[][..], 2, "There is no namespace shpo."),
        ("admin", "-n shop,shpo", &[], 2, "There is no namespace shpo."),
        (
            "admin",
            "-n shop --resources cm,gadgets.example.com",
            &[],
            2,
            "does not serve gadgets.example.com",
        ),
        ("guest", "-n shop --resources cm,widgets", &[], 2, "may not watch widgets.example.com"),
        ("guest", "-n shop", &[], 0, ""),
        ("guest", "-n shop --name a-widget", &[], 2, "may not watch widgets.example.com"),
        ("admin", "-n shop --name a-widget", &[], 0, "warning: No object that was seen"),
        ("guest", "-n shop --resources cm,deploy", touch, 2, "The command was not started"),
        ("guest", "-n shop", touch, 2, r#""resources":["widgets"]"#),
        ("guest", "-n shop --exclude-resources widgets", &["true"], 0, ""),
        (
            "admin",
            "-n shop",
            &["sh", "-c", "exit 3"],
            2,
            "The command sh failed with exit status: 3",
        ),
        ("admin", "-n shop", &["/nonexistent"], 2, "could not be started"),
    ] {
        let run = scan(&plane, login, &format!("{flags} --for 0s -o junit"), command);
        assert!(
            run.code == code && run.stderr.contains(complaint),
            "{flags} {command:?}: {}",
            run.stderr
        );
        assert_eq!(run.stdout.contains("<error "), code == 2, "{}", run.stdout);
    }
    assert!(!mark.exists());

    // With a ClusterRole, that a watch is permitted no longer shows that its namespace exists.
    let grant = |args: &str| {
        assert!(plane.kubectl().args(args.split(' ')).output().unwrap().status.success())
    };
    grant("create clusterrole maps --verb=list,watch --resource=configmaps");
    grant("create clusterrolebinding maps --clusterrole=maps --user=guest");
    let doubtful = scan(&plane, "guest", "-n shpo --resources cm --for 0s", &[]);
    assert!(
        doubtful.code == 2 && doubtful.stderr.contains("Nothing was seen in namespace shpo"),
        "{}",
        doubtful.stderr
    );
}

#[test]
fn a_command_may_bring_its_own_namespace_and_kind() {
    let plane = ControlPlane::start(NEWEST);
    let (asked, done) = (plane.file("asked"), plane.file("done"));
    let suite =
        r#"echo "$KUBECONFIG" >"$0"; until [ -e "$1" ]; do sleep 0.1; done; echo from the suite"#;
    let api = plane.api.clone();
    let run = std::thread::scope(|scope| {
        scope.spawn(|| {
            wait_until("the command", || asked.exists());
            api.create_namespace(NAMESPACE);
            api.install_crd("example.com", "v1", "Widget");
            for n in 0..80 {
                let widget = json!({
                    "apiVersion": "example.com/v1", "kind": "Widget",
                    "metadata": {"name": "a", "namespace": NAMESPACE}, "spec": {"mode": n % 2},
                });
                api.apply(["left", "right"][n % 2], &widget).unwrap();
                std::thread::sleep(Duration::from_millis(100));
            }
            fs::write(&done, "").unwrap();
        });
        let other = plane.kubeconfig("other", json!({"token": "admin"})).display().to_string();
        let flags = format!(
            "-n shop --resources widgets.example.com --for 0s -o json --kubeconfig={other}"
        );
        scan(
            &plane,
            "guest",
            &flags,
            &["sh", "-c", suite, asked.to_str().unwrap(), done.to_str().unwrap()],
        )
    });
    assert_eq!((run.code, names_in(&run)), (1, vec!["shop/a".into()]), "{}", run.stderr);
    assert!(
        run.stderr.contains("from the suite") && !run.stderr.contains("error"),
        "{}",
        run.stderr
    );
    assert!(fs::read_to_string(asked).unwrap().ends_with("other.kubeconfig\n"));
}

#[test]
fn a_kind_that_came_and_went_unseen_fails_the_gate() {
    let plane = ControlPlane::start(NEWEST);
    plane.api.create_namespace(NAMESPACE);
    permit_guest_in(
        &plane,
        NAMESPACE,
        "some",
        json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]}]),
    );
    let (done, guest) = (plane.file("done"), plane.kubeconfig("guest", json!({"token": "guest"})));
    let suite = format!("echo running; until [ -e '{}' ]; do sleep 0.1; done", done.display());
    let args = [
        "scan",
        "-n",
        NAMESPACE,
        "--for",
        "3s",
        "--resources",
        "cm,widgets.example.com",
        "--kubeconfig",
        guest.to_str().unwrap(),
        "--",
        "sh",
        "-c",
        &suite,
    ];
    let mut gate =
        Process::start(env!("CARGO_BIN_EXE_loopwatch").as_ref(), args, plane.file("gate"));
    wait_until("the command", || gate.log().contains("running"));
    let crd = plane.api.install_crd("example.com", "v1", "Widget");
    wait_until("the refusal", || gate.log().contains("cannot watch widgets.example.com"));
    plane.api.delete(&crd).unwrap();
    wait_until("the kind to go", || gate.log().matches("does not serve widgets").count() == 2);
    fs::write(done, "").unwrap();
    assert_eq!(eventually("the end", || gate.exit_status()).code(), Some(2));
    assert!(
        gate.log().contains("error: This login may not watch widgets.example.com"),
        "{}",
        gate.log()
    );
}

#[test]
fn a_scan_that_is_stopped_or_loses_its_server_does_not_pass() {
    let mut plane = ControlPlane::start(NEWEST);
    let kubeconfig = plane.file("admin.kubeconfig");
    let gate = |name: &str, suite: &str| {
        let args = [
            "scan",
            "--for",
            "2s",
            "--kubeconfig",
            kubeconfig.to_str().unwrap(),
            "--",
            "sh",
            "-c",
            suite,
        ];
        let gate = Process::start(env!("CARGO_BIN_EXE_loopwatch").as_ref(), args, plane.file(name));
        wait_until("the command", || gate.log().contains("running"));
        gate
    };
    let mut stopped = gate(
        "stopped",
        "(trap 'echo cleaning up; exit' TERM; echo running; for _ in $(seq 1200); do sleep 0.1; done) & wait",
    );
    assert_eq!(stopped.terminate().code(), Some(2));
    assert!(stopped.log().contains("was stopped on SIGTERM"));
    wait_until("the command's child to stop", || stopped.log().contains("cleaning up"));

    let gone = plane.file("gone");
    let mut blind = gate(
        "blind",
        &format!("echo running; until [ -e '{}' ]; do sleep 0.1; done", gone.display()),
    );
    plane.kill_server();
    fs::write(gone, "").unwrap();
    assert_eq!(eventually("the end", || blind.exit_status()).code(), Some(2));
    assert!(blind.log().contains("error: Could not watch"), "{}", blind.log());
}

#[test]
fn namespaces_filters_and_severity_choose_what_fails() {
    let plane = ControlPlane::start(OLDEST);
    let rule = json!({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list", "watch"]});
    for namespace in ["a", "b", "c"] {
        plane.api.create_namespace(namespace);
        permit_guest_in(&plane, namespace, "some", json!([rule]));
    }
    let (api, mut turn) = (plane.api.clone(), 0);
    let _fights = Actor::every(Duration::from_millis(150), move || {
        turn += 1;
        for (namespace, name, rival) in
            [("a", "web", "left"), ("b", "db", "right"), ("c", "web", "left")]
        {
            let mut map = config_map(name, json!({"mode": (turn % 2).to_string()}));
            map["metadata"] =
                json!({"namespace": namespace, "name": name, "labels": {"app": name}});
            api.apply(["helm", rival][turn % 2], &map).unwrap();
        }
    });
    let cases = [
        ("-n a -n b", 1, &["a/web", "b/db"][..]),
        ("-n a,b,c -l app=web", 1, &["a/web", "c/web"]),
        ("-n a,b --name d*", 1, &["b/db"]),
        ("-n a,b --manager left --fail-on warning", 1, &["a/web"]),
        ("-n a --fail-on critical", 0, &["a/web"]),
        ("-n a -l app=wbe", 0, &[]),
    ];
    let (config, guest) = (hurried(&plane), plane.kubeconfig("guest", json!({"token": "guest"})));
    let scan = |flags: &str| {
        let args = ["scan", "--for", "6s", "-o", "json", "--resources", "cm", "--config", &config];
        run_to_end(&guest, &Vec::from_iter(args.into_iter().chain(flags.split(' '))))
    };
    std::thread::scope(|scope| {
        for (flags, code, names) in cases {
            scope.spawn(move || {
                let run = scan(flags);
                assert!(
                    run.code == code && names_in(&run) == names,
                    "{flags}: {}{}",
                    run.stdout,
                    run.stderr
                );
                assert_eq!(
                    run.stdout.contains("No object that was seen has the labels"),
                    names.is_empty()
                );
            });
        }
    });
}

#[test]
fn the_default_scan_finds_a_status_that_is_stamped_every_second() {
    let plane = ControlPlane::start(NEWEST);
    plane.api.create_namespace(NAMESPACE);
    plane.api.install_crd("example.com", "v1", "Widget");
    let metadata = json!({"name": "clock", "namespace": NAMESPACE});
    let mut widget =
        json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata});
    let (api, path) = (plane.api.clone(), path_of(&plane.api.create("helm", &widget).unwrap()));
    let _stamper = Actor::every(Duration::from_secs(1), move || {
        widget["status"] = json!({"checkedAt": jiff::Timestamp::now()});
        let status = format!("{path}/status?fieldManager=operator");
        api.send("PATCH", &status, "application/merge-patch+json", &widget).unwrap();
    });
    let run = run_to_end(&plane.file("admin.kubeconfig"), &["scan", "-n", NAMESPACE, "-o", "json"]);
    assert_eq!((run.code, names_in(&run)), (1, vec![format!("{NAMESPACE}/clock")]));
    for blind_spot in ["does not store, only fast loops show", "Secrets were not watched"] {
        assert_eq!(run.stdout.matches(blind_spot).count(), 1, "{}", run.stdout);
    }
}
