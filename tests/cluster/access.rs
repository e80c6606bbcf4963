//! Logins, permissions, and what the user is told when they fail.

use std::{
    fs,
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};
use serde_json::{Value, json};

use crate::{
    NEWEST,
    resources::watch_up,
    support::{
        control_plane::{ControlPlane, ID_TOKEN},
        eventually, free_port,
        loops::NAMESPACE,
        loopwatch::Loopwatch,
        wait_until,
    },
};

/// Runs loopwatch to its end, which must be exit code 2 after one error.
#[track_caller]
fn error_of(kubeconfig: &Path, args: &[&str]) -> String {
    let mut loopwatch = Loopwatch::spawn(kubeconfig, args);
    assert_eq!(eventually("the exit", || loopwatch.process.exit_status()).code(), Some(2));
    let lines: Vec<_> =
        loopwatch.log_lines("").into_iter().filter(|line| !line.contains(" INFO ")).collect();
    assert_eq!(lines.len(), 1, "{lines:#?}");
    assert!(!lines[0].contains("s3cret"), "{}", lines[0]);
    lines[0].clone()
}

fn with_cluster_setting(plane: &ControlPlane, key: &str, value: String) -> PathBuf {
    let path = plane.kubeconfig(key, json!({"token": "admin"}));
    let mut kubeconfig: Value = serde_json::from_str(&fs::read_to_string(&path).unwrap()).unwrap();
    kubeconfig["clusters"][0]["cluster"][key] = value.into();
    fs::write(&path, kubeconfig.to_string()).unwrap();
    path
}

fn plugin(script: &str) -> Value {
    json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", script], "interactiveMode": "Never"}})
}

#[test]
fn each_failure_to_start_gets_one_message_that_says_what_to_do() {
    let plane = ControlPlane::start(NEWEST);
    let admin = plane.file("admin.kubeconfig");
    let broken = plane.file("broken.kubeconfig");
    fs::write(&broken, "users:\n- user: {token: s3cret}\n  name: [\n").unwrap();
    let closed_port = format!("https://127.0.0.1:{}", free_port());
    let cases: [(PathBuf, &[&str], &str); 10] = [
        (with_cluster_setting(&plane, "server", closed_port), &[], "Connection refused"),
        (
            plane.kubeconfig("wrong", json!({"token": "s3cret"})),
            &[],
            "rejected the login. Renew your credentials",
        ),
        (plane.kubeconfig("anonymous", json!({})), &[], "user has credentials"),
        (
            plane.kubeconfig("failing", plugin("echo s3cret; exit 3")),
            &[],
            "the credential plugin failed",
        ),
        (plane.kubeconfig("babbling", plugin("echo '[s3cret'")), &[], "no usable ExecCredential"),
        (
            plane.kubeconfig("guest", json!({"token": "guest"})),
            &[],
            r#"bind a ClusterRole with these rules"#,
        ),
        (broken, &[], "is not valid for a kubeconfig"),
        (
            admin.clone(),
            &["--context", "prod"],
            r#"no context "prod". Pass --context with one of the kubeconfig's contexts: local"#,
        ),
        (admin.clone(), &["--resources", "deploymnets"], r#"Did you mean "deployments"?"#),
        (admin, &["--resources", "hpa", "--exclude-resources", "hpa"], "nothing to watch"),
    ];
    for (kubeconfig, args, advice) in cases {
        let message = error_of(&kubeconfig, args);
        assert!(message.contains(advice), "{message}");
    }
}

#[test]
fn a_server_that_presents_an_authoritys_certificate_is_named_as_that() {
    let plane = ControlPlane::start(NEWEST);
    let mut params = CertificateParams::new(["127.0.0.1".into()]).unwrap();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let key = KeyPair::generate().unwrap();
    fs::write(plane.file("serving.key"), key.serialize_pem()).unwrap();
    fs::write(plane.file("serving.crt"), params.self_signed(&key).unwrap().pem()).unwrap();
    wait_until("the server to reload its certificate", || {
        plane.kubectl().arg("version").output().unwrap().status.success()
    });
    let message = error_of(&plane.file("admin.kubeconfig"), &[]);
    assert!(message.contains("one with basicConstraints=CA:FALSE"), "{message}");
}

/// An `http` or `socks5` proxy that tunnels only to `server`. Returns its URL and its count of tunnels.
fn proxy_to(scheme: &'static str, server: &str) -> (String, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("{scheme}://{}", listener.local_addr().unwrap());
    let (server, tunnels) =
        (server.trim_start_matches("https://").to_owned(), Arc::new(AtomicUsize::new(0)));
    let count = tunnels.clone();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            if scheme == "http" {
                BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            } else {
                // The choice of a login, and then the request for an IPv4 address.
                for (length, answer) in [(3, &[5, 0][..]), (10, &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])] {
                    io::Read::read_exact(&mut client, &mut vec![0; length]).unwrap();
                    client.write_all(answer).unwrap();
                }
            }
            count.fetch_add(1, Ordering::Relaxed);
            let upstream = TcpStream::connect(&server).unwrap();
            for (mut from, mut to) in
                [(client.try_clone().unwrap(), upstream.try_clone().unwrap()), (upstream, client)]
            {
                thread::spawn(move || io::copy(&mut from, &mut to));
            }
        }
    });
    (url, tunnels)
}

#[test]
fn it_logs_in_through_a_plugin_an_oidc_token_and_a_proxy() {
    let plane = ControlPlane::start(NEWEST);
    let credential = json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "admin"}});
    let oidc = json!({"auth-provider": {"name": "oidc", "config": {"id-token": ID_TOKEN}}});
    for kubeconfig in [
        plane.kubeconfig("plugin", plugin(&format!("echo '{credential}'"))),
        plane.kubeconfig("oidc", oidc),
        with_cluster_setting(&plane, "server", plane.url.replace("//", "//me:unused@")),
    ] {
        Loopwatch::spawn(&kubeconfig, &["--resources", "hpa"]).wait_until_ready();
    }
    for scheme in ["http", "socks5"] {
        let (proxy, tunnels) = proxy_to(scheme, &plane.url);
        let kubeconfig = with_cluster_setting(&plane, "proxy-url", proxy);
        Loopwatch::spawn(&kubeconfig, &["--resources", "hpa"]).wait_until_ready();
        // The watches have a connection of their own.
        assert!(tunnels.load(Ordering::Relaxed) > 1, "{scheme}");
    }
}

pub(crate) fn permit_guest(plane: &ControlPlane, name: &str, rules: Value) {
    permit_guest_in(plane, NAMESPACE, name, rules);
}

pub(crate) fn permit_guest_in(plane: &ControlPlane, namespace: &str, name: &str, rules: Value) {
    let object = |kind: &str| json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}});
    let (mut role, mut binding) = (object("Role"), object("RoleBinding"));
    role["rules"] = rules;
    binding["roleRef"] = json!({"kind": "Role", "name": name});
    binding["subjects"] = json!([{"kind": "User", "name": "guest"}]);
    plane.api.create("setup", &role).unwrap();
    plane.api.create("setup", &binding).unwrap();
}

#[test]
fn a_forbidden_kind_costs_only_that_kind_and_the_logged_rule_adds_it() {
    let plane = ControlPlane::start(NEWEST);
    plane.api.create_namespace(NAMESPACE);
    permit_guest(
        &plane,
        "some",
        json!([
            {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list", "watch"]},
            {"apiGroups": [""], "resources": ["services"], "verbs": ["list"]},
        ]),
    );
    let mut loopwatch = Loopwatch::spawn(
        &plane.kubeconfig("guest", json!({"token": "guest"})),
        &["-n", NAMESPACE, "--resources", "*,secrets"],
    );
    loopwatch.wait_until_ready();

    let up = ["configmaps", "secrets", "services", "deployments"]
        .map(|resource| watch_up(&loopwatch, resource));
    assert_eq!(up, [vec![1], vec![0], vec![], vec![]]);
    let forbidden =
        |resource| loopwatch.sum("loopwatch_watch_forbidden", &[("resource", resource)]);
    assert_eq!(["services", "deployments", "secrets"].map(forbidden), [1, 1, 0]);
    assert_eq!(loopwatch.log_lines("WARN cannot watch secrets: permission denied").len(), 1);
    let [advice] = &loopwatch.log_lines("INFO not permitted to watch")[..] else {
        panic!("expected one line")
    };

    permit_guest(
        &plane,
        "rest",
        serde_json::from_str(advice.split_once("account: ").unwrap().1).unwrap(),
    );
    wait_until("the rule to take effect", || loopwatch.sum("loopwatch_watch_forbidden", &[]) == 0);
    assert_eq!(watch_up(&loopwatch, "deployments"), [1]);
}
