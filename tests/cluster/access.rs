//! Logins, permissions, and what the user is told when they fail.

use std::{
    fs,
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    path::{Path, PathBuf},
    process::Command,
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
        loopwatch::{Loopwatch, run_to_end},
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
    with_cluster(plane, key, json!({key: value}))
}

fn with_cluster(plane: &ControlPlane, name: &str, settings: Value) -> PathBuf {
    let path = plane.kubeconfig(name, json!({"token": "admin"}));
    let mut kubeconfig: Value = serde_json::from_str(&fs::read_to_string(&path).unwrap()).unwrap();
    for (key, value) in settings.as_object().unwrap() {
        kubeconfig["clusters"][0]["cluster"][key] = value.clone();
    }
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
    let absent =
        json!({"exec": {"command": "no-such-plugin", "installHint": "Install it\nwith brew."}});
    let cases: [(PathBuf, &[&str], &str); 15] = [
        (plane.kubeconfig("torn", json!({"token": "s3cret\nrest"})), &[], "has a line break"),
        (plane.kubeconfig("empty", plugin("echo 'status: {}'")), &[], "no usable ExecCredential"),
        (
            plane.kubeconfig("absent", absent),
            &[],
            "plugin no-such-plugin is not installed. Install it with brew.",
        ),
        (
            with_cluster(&plane, "bare", json!({"server": "127.0.0.1:6443"})),
            &[],
            "Write it as https://HOST:PORT",
        ),
        (
            with_cluster_setting(&plane, "proxy-url", "ftp://me:s3cret@127.0.0.1".into()),
            &[],
            "proxy-url is not the URL of",
        ),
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

/// An `http` or `socks5` proxy that wants a login, and tunnels only to `server`. Returns its URL and
/// its count of tunnels.
fn proxy_to(scheme: &'static str, server: &str) -> (String, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("{scheme}://me:a%40b@{}", listener.local_addr().unwrap());
    let (server, tunnels) =
        (server.trim_start_matches("https://").to_owned(), Arc::new(AtomicUsize::new(0)));
    let count = tunnels.clone();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            if scheme == "http" {
                let head = BufReader::new(&client).lines().map_while(Result::ok);
                let head = Vec::from_iter(head.take_while(|line| !line.is_empty()));
                assert!(head.iter().any(|line| line.ends_with("Basic bWU6YUBi")), "{head:?}");
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            } else {
                let mut exchange = |length, answer: &[u8]| {
                    let mut request = vec![0; length];
                    io::Read::read_exact(&mut client, &mut request).unwrap();
                    client.write_all(answer).unwrap();
                    request
                };
                // The choice of a login, the login, and the request for an IPv4 address.
                exchange(3, &[5, 2]);
                assert_eq!(exchange(8, &[1, 0]), b"\x01\x02me\x03a@b");
                exchange(10, &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]);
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
    fs::write(plane.file("token"), "admin").unwrap();
    let mut with_blanks = plugin(&format!("echo '{credential}'"));
    for key in ["token", "tokenFile", "client-certificate-data", "client-key-data"] {
        with_blanks[key] = "".into();
    }
    for kubeconfig in [
        plane.kubeconfig("blanks", with_blanks),
        plane.kubeconfig("block", json!({"token": "admin\n"})),
        plane.kubeconfig("both", json!({"token": "stale", "tokenFile": plane.file("token")})),
        plane.kubeconfig("no-file", json!({"token": "admin", "tokenFile": plane.file("none")})),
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

/// Runs `loopwatch check` with input on a pipe, and expects it to pass.
#[track_caller]
fn check(kubeconfig: &Path, variables: &[(&str, &str)]) {
    let (input, mut writer) = io::pipe().unwrap();
    writeln!(writer, "meant for loopwatch").unwrap();
    drop(writer);
    let mut command = Command::new(env!("CARGO_BIN_EXE_loopwatch"));
    command.args(["check", "--resources=hpa", "--kubeconfig"]).arg(kubeconfig).stdin(input);
    let output = command.env_clear().envs(variables.iter().copied()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn the_proxy_variables_mean_what_they_mean_to_kubectl() {
    let plane = ControlPlane::start(NEWEST);
    let (proxy, tunnels) = proxy_to("http", &plane.url);
    let variables =
        [("HTTPS_PROXY", proxy.trim_start_matches("http://")), ("NO_PROXY", "a.test,,")];
    check(&plane.file("admin.kubeconfig"), &variables);
    check(&plane.file("admin.kubeconfig"), &[("HTTPS_PROXY", "not a URL")]);
    assert_eq!(tunnels.load(Ordering::Relaxed), 0);

    // Only the proxy is told this name, and it leads to the server whatever it is told.
    let remote = json!({"server": "https://api.invalid", "tls-server-name": "localhost"});
    check(&with_cluster(&plane, "remote", remote), &variables);
    assert!(tunnels.load(Ordering::Relaxed) > 0);
}

#[test]
fn a_plugin_runs_once_for_a_login_and_gets_no_piped_input() {
    let plane = ControlPlane::start(NEWEST);
    let runs = plane.file("runs");
    let script = format!(
        r#"read -r input; echo "$input$MARK$KUBERNETES_EXEC_INFO" >>{}; echo '{{"status": {{"token": "admin"}}}}'"#,
        runs.display()
    );
    let mut user = plugin(&script);
    user["exec"]["command"] = "/bin/sh".into();
    user["exec"]["interactiveMode"] = "IfAvailable".into();
    user["exec"]["provideClusterInfo"] = true.into();
    user["exec"]["env"] = json!([{"name": "MARK", "value": "run "}]);
    check(&plane.kubeconfig("counted", user), &[]);

    let runs = fs::read_to_string(runs).unwrap();
    let request: Value =
        serde_json::from_str(runs.strip_prefix("run ").expect(&runs)).expect(&runs);
    assert_eq!(request["spec"]["interactive"], false);
    assert_eq!(request["spec"]["cluster"]["server"], plane.url);
    assert_eq!(request["spec"]["cluster"].get("proxy-url"), None);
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

#[test]
fn a_kind_that_is_forbidden_in_one_namespace_is_watched_in_the_others() {
    let plane = ControlPlane::start(NEWEST);
    let rules =
        json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list", "watch"]}]);
    let write = |namespace: &str, value: &str| {
        let metadata = json!({"name": "settings", "namespace": namespace});
        let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"a": value}});
        plane.api.apply("deployer", &object).unwrap();
    };
    ["closed", "open"].into_iter().for_each(|name| plane.api.create_namespace(name));
    permit_guest_in(&plane, "open", "maps", rules.clone());
    let guest = plane.kubeconfig("guest", json!({"token": "guest"}));
    let mut loopwatch = Loopwatch::spawn(&guest, &["-n", "closed,open"]);
    loopwatch.wait_until_ready();
    let forbidden = || loopwatch.sum("loopwatch_watch_forbidden", &[("resource", "configmaps")]);
    let writes = || loopwatch.sum("loopwatch_writes_total", &[("manager", "deployer")]);

    ["closed", "open"].into_iter().for_each(|namespace| write(namespace, "1"));
    wait_until("the write in the open namespace", || writes() == 1);
    assert_eq!((watch_up(&loopwatch, "configmaps"), forbidden()), (vec![1], 1));
    let told = "INFO watching configmaps, except in namespace closed";
    assert_eq!(loopwatch.log_lines(told).len(), 1);
    assert_eq!(loopwatch.log_lines("WARN nothing may be watched in namespace closed").len(), 1);
    let scan = run_to_end(&guest, &["scan", "-n", "closed,open", "--for", "0s"]);
    assert_eq!(scan.code, 2);
    assert!(scan.stderr.contains("may watch nothing in namespace closed"), "{}", scan.stderr);
    let check = run_to_end(&guest, &["check", "-n", "closed,open"]).stdout;
    assert!(check.contains("Not permitted in namespace closed\n#   core: configmaps\n"), "{check}");
    let named = Loopwatch::spawn(&guest, &["-n", "closed,open", "--resources", "cm"]);
    let warning = "WARN cannot watch configmaps in namespace closed: permission denied";
    wait_until("the warning", || named.log_lines(warning).len() == 1);
    assert_eq!(watch_up(&named, "configmaps"), [0]);

    permit_guest_in(&plane, "closed", "maps", rules);
    wait_until("the role to take effect", || forbidden() == 0);
    write("closed", "2");
    wait_until("the write in the other namespace", || writes() == 2);
}
