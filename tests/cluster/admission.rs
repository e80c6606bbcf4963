//! The admission webhook, called by a real API server.

use std::{fs, io::Write, net::TcpStream, thread, time::Duration};

use rcgen::{CertificateParams, Issuer, KeyPair};
use serde_json::{Value, json};

use crate::{
    NEWEST, config_map, hurried,
    support::{
        api::{Api, path_of},
        control_plane::ControlPlane,
        loops::{self, Actor, NAMESPACE},
        loopwatch::{Loopwatch, run_to_end},
        wait_until,
        webhook::{self, CONDITION, Webhook},
    },
};

const PACE: Duration = Duration::from_millis(700);
const OPERATOR: &str = "system:serviceaccount:ops:operator";
const DROPPED: &str = "loopwatch_observations_dropped_total";

fn stage() -> (ControlPlane, Webhook) {
    let plane = ControlPlane::start(NEWEST);
    plane.api.create_namespace(NAMESPACE);
    plane.api.create("setup", &config_map("idle", json!({"a": "1"}))).unwrap();
    let webhook = Webhook::new(&plane);
    webhook.register(&plane, CONDITION);
    (plane, webhook)
}

fn patch(plane: &ControlPlane, manager: &str, value: &str) {
    let path = path_of(&config_map("idle", Value::Null));
    plane.api.patch(manager, &path, &json!({"data": {"a": value}})).unwrap();
}

/// Sends unstored writes under this name until one has been counted.
fn wait_until_called(plane: &ControlPlane, loopwatch: &Loopwatch, manager: &str) {
    wait_until("the webhook to be called", || {
        patch(plane, manager, "1");
        loopwatch.sum("loopwatch_writes_total", &[("manager", manager), ("change", "unstored")]) > 0
    });
}

/// An operator sends the HPA `api` as it is stored, and gives no field manager.
fn resend_hpa(plane: &ControlPlane) -> Actor {
    let api = webhook::account(plane, OPERATOR);
    let stored =
        api.create("operator", &loops::hpa(plane, "api", "api", &[loops::cpu_metric()])).unwrap();
    Actor::every(PACE, move || drop(api.update("", &stored).unwrap()))
}

#[test]
fn unstored_loops_open_findings_and_real_writes_never_leave_the_server() {
    let (plane, webhook) = stage();
    let loopwatch = Loopwatch::start(&plane, &webhook.flags(&["--config", &hurried(&plane)]));
    wait_until_called(&plane, &loopwatch, "first");
    let _loops = (resend_hpa(&plane), webhook::apply_loop(&plane, PACE));
    (2..=101).for_each(|n| patch(&plane, "editor", &n.to_string()));

    let resent = loopwatch.story("silent on HorizontalPodAutoscaler shop/api");
    assert!(
        resent.contains(&format!("the account {OPERATOR} (perhaps as operator) keeps")),
        "{resent}"
    );
    let applied = loopwatch.story("silent on Deployment shop/broker");
    for fact in [
        "kubectl-client-side-apply keeps",
        "Cause quantity-form:",
        "sent as 1000m",
        "Account admin",
    ] {
        assert!(applied.contains(fact), "{applied}");
    }
    let finding = &loopwatch.series("loopwatch_finding", &[("name", "broker")])[0];
    assert_eq!(
        finding.labels["field"],
        "spec.template.spec.containers[name=app].resources.requests.cpu"
    );
    let edits = loopwatch.series("loopwatch_writes_total", &[("manager", "editor")]);
    assert_eq!(
        Vec::from_iter(edits.iter().map(|s| (&*s.labels["change"], s.value))),
        [("other", 100)]
    );
    assert_eq!((loopwatch.sum(DROPPED, &[]), loopwatch.sum("loopwatch_source_up", &[])), (0, 1));

    // As on a server that drops the condition.
    webhook.register(&plane, "true");
    let mut values = 200..;
    wait_until("a real write to be refused as evidence", || {
        patch(&plane, "editor", &values.next().unwrap().to_string());
        !loopwatch.log_lines("needs its matchConditions").is_empty()
    });
    assert_eq!(
        loopwatch.sum("loopwatch_writes_total", &[("manager", "editor"), ("change", "unstored")]),
        0
    );
}

#[test]
fn a_dead_webhook_is_blindness_and_only_a_probe_shows_that_a_loop_has_stopped() {
    let (plane, webhook) = stage();
    let flags = ["--config", &hurried(&plane), "--admission-probe=shop/idle"];
    let loopwatch = Loopwatch::start(&plane, &webhook.flags(&flags));
    let resending = resend_hpa(&plane);
    wait_until("the finding", || loopwatch.sum("loopwatch_finding", &[]) == 1);

    webhook.register(&plane, "false");
    wait_until("the silence", || loopwatch.sum("loopwatch_source_up", &[]) == 0);
    assert_eq!(loopwatch.sum("loopwatch_finding", &[]), 1, "after six times closeAfter");
    assert_eq!(loopwatch.log_lines("Nothing has come from the admission webhook").len(), 1);

    drop(resending);
    webhook.register(&plane, CONDITION);
    wait_until("the finding to close", || !loopwatch.log_lines("closed silent").is_empty());
    assert_eq!(loopwatch.sum("loopwatch_writes_total", &[("resource", "configmaps")]), 0);
}

#[test]
fn every_write_succeeds_while_loopwatch_is_flooded_hung_or_stopped() {
    let (plane, webhook) = stage();
    let mut loopwatch = Loopwatch::start(&plane, &webhook.flags(&[]));
    wait_until_called(&plane, &loopwatch, "first");
    let write =
        || ["2", "2", "1", "1"].into_iter().for_each(|value| patch(&plane, "writer", value));

    // Whatever the body, the answer allows the write.
    let large = json!({"request": {"uid": "u-1", "version": "x".repeat(9 << 20)}});
    for (body, uid, loss) in [(large, "u-1", "too-large"), (json!([]), "", "unreadable")] {
        let answer = call(&plane, &webhook, &body).unwrap();
        assert_eq!(answer["response"], json!({"uid": uid, "allowed": true}));
        wait_until(loss, || loopwatch.sum(DROPPED, &[("reason", loss)]) == 1);
    }
    let object = json!({"metadata": {"name": "x".repeat(600), "resourceVersion": "7"}});
    let resource = json!({"version": "v1", "resource": "configmaps"});
    let request =
        json!({"resource": resource, "operation": "UPDATE", "object": object, "oldObject": object});
    call(&plane, &webhook, &json!({"request": request})).unwrap();
    wait_until("a long name", || loopwatch.sum(DROPPED, &[("reason", "unreadable")]) == 2);
    let flood = Vec::from_iter((0..300).map(|_| TcpStream::connect(&webhook.address).unwrap()));
    flood.iter().for_each(|mut stream| drop(stream.write_all(b"\x16\x03")));
    write();
    wait_until("the drops to be counted", || loopwatch.sum(DROPPED, &[("reason", "overload")]) > 0);
    drop(flood);
    wait_until_called(&plane, &loopwatch, "after-the-flood");

    loopwatch.process.while_frozen(write);
    wait_until_called(&plane, &loopwatch, "after-the-hang");
    assert!(loopwatch.process.terminate().success());
    write();
}

/// The answer to a caller that trusts `tls.crt` and has no certificate, unless the call fails.
fn call(plane: &ControlPlane, webhook: &Webhook, body: &Value) -> Option<Value> {
    let cluster = json!({"server": format!("https://{}", webhook.address), "certificate-authority": plane.file("tls.crt")});
    let kubeconfig = json!({
        "current-context": "a", "clusters": [{"name": "a", "cluster": cluster}],
        "contexts": [{"name": "a", "context": {"cluster": "a"}}],
    });
    fs::write(plane.file("caller.kubeconfig"), kubeconfig.to_string()).unwrap();
    Api::new(&plane.file("caller.kubeconfig"))
        .send("POST", "/observe", "application/json", body)
        .ok()
}

#[test]
fn a_renewed_certificate_is_served_and_a_broken_one_is_not() {
    let (plane, webhook) = stage();
    let loopwatch = Loopwatch::start(&plane, &webhook.flags(&[]));
    wait_until_called(&plane, &loopwatch, "first");
    let renewed = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    fs::write(plane.file("tls.key"), renewed.signing_key.serialize_pem()).unwrap();
    wait_until("the warning", || !loopwatch.log_lines("keeping the last certificate").is_empty());
    assert!(call(&plane, &webhook, &json!({})).is_some());

    fs::write(plane.file("tls.crt"), renewed.cert.pem()).unwrap();
    wait_until("the new certificate", || call(&plane, &webhook, &json!({})).is_some());
    webhook.register(&plane, CONDITION);
    thread::sleep(Duration::from_secs(1));
    wait_until_called(&plane, &loopwatch, "renewed");
}

#[test]
fn with_a_client_authority_only_the_api_server_is_heard() {
    let folder = tempfile::tempdir().unwrap();
    let save = |name: &str, text: String| {
        fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name).display().to_string()
    };
    let [authority_key, key] = [(); 2].map(|()| KeyPair::generate().unwrap());
    let mut authority = CertificateParams::default();
    authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    authority.distinguished_name.push(rcgen::DnType::CommonName, "authority");
    let authority_file = save("ca.crt", authority.self_signed(&authority_key).unwrap().pem());
    let client =
        CertificateParams::default().signed_by(&key, &Issuer::new(authority, authority_key));
    let login = json!({"client-certificate": save("client.crt", client.unwrap().pem()), "client-key": save("client.key", key.serialize_pem())});
    let kubeconfig =
        json!({"apiVersion": "v1", "kind": "Config", "users": [{"name": "*", "user": login}]});
    let settings = json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "WebhookAdmissionConfiguration", "kubeConfigFile": save("kubeconfig", kubeconfig.to_string())});
    let plugins = json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration", "plugins": [{"name": "ValidatingAdmissionWebhook", "configuration": settings}]});
    let flag =
        format!("--admission-control-config-file={}", save("admission.json", plugins.to_string()));

    let plane = ControlPlane::start_with(NEWEST, &flag);
    plane.api.create_namespace(NAMESPACE);
    plane.api.create("setup", &config_map("idle", json!({"a": "1"}))).unwrap();
    let webhook = Webhook::new(&plane);
    webhook.register(&plane, CONDITION);
    let loopwatch =
        Loopwatch::start(&plane, &webhook.flags(&["--client-ca-file", &authority_file]));
    wait_until_called(&plane, &loopwatch, "first");
    assert_eq!(call(&plane, &webhook, &json!({})), None);
    wait_until("the refusal", || loopwatch.sum(DROPPED, &[("reason", "handshake")]) == 1);
}

#[test]
fn a_wrong_flag_or_file_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let [certificate, key, other_key] = ["tls.crt", "tls.key", "other.key"]
        .map(|name| folder.path().join(name).display().to_string());
    let [own, other] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["localhost".into()]).unwrap());
    fs::write(&certificate, own.cert.pem()).unwrap();
    fs::write(&key, own.signing_key.serialize_pem()).unwrap();
    fs::write(&other_key, other.signing_key.serialize_pem()).unwrap();
    let with = |certificate, key| {
        format!(
            "--admission-listen=127.0.0.1:0 --tls-cert-file={certificate} --tls-private-key-file={key}"
        )
    };
    for (flags, complaint) in [
        ("--admission-listen=127.0.0.1:0".into(), "--tls-cert-file"),
        (with(&key, &key), "holds no certificate in PEM"),
        (with(&certificate, &other_key), "Give the key of that certificate"),
        (with(&certificate, &key) + " --admission-probe=../x", "NAMESPACE/NAME"),
        (format!("--audit-log={}", folder.path().display()), "not a regular file"),
    ] {
        let args =
            Vec::from_iter(["run", "--listen=127.0.0.1:0"].into_iter().chain(flags.split(' ')));
        let run = run_to_end(&folder.path().join("no-kubeconfig"), &args);
        assert!(run.code == 2 && run.stderr.contains(complaint), "{flags}: {}", run.stderr);
    }
}
