//! The chart's admission webhook.

use regex::Regex;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    NEWEST,
    chart::{install, render},
    files::of_kind,
    programs::{helm, kubectl, run_deployment},
    support::{api::path_of, control_plane::ControlPlane, loopwatch::Loopwatch, wait_until},
};

const NAME: &str = "hook-loopwatch-admission";

/// For the release `hook` without cert-manager: the value of `admissionWebhook`, and the Secret that it names.
pub(crate) fn own_certificate() -> (Value, Value) {
    let signed = rcgen::generate_simple_self_signed([format!("{NAME}.hook.svc")]).unwrap();
    let secret = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "own", "namespace": "hook"},
        "stringData": {"tls.crt": signed.cert.pem(), "tls.key": signed.signing_key.serialize_pem()},
    });
    (json!({"enabled": true, "existingSecret": "own", "caBundle": signed.cert.pem()}), secret)
}

/// Does the network's part: leads the Service to loopback, where the webhook has another port.
fn route(plane: &ControlPlane, loopwatch: &Loopwatch) {
    let log = loopwatch.process.log();
    let port =
        &Regex::new(r"admission webhook on 127.0.0.1:(\d+)").unwrap().captures(&log).unwrap()[1];
    let service = json!({"spec": {"type": "ExternalName", "externalName": "localhost", "clusterIP": null, "clusterIPs": null}});
    plane
        .api
        .patch("network", &format!("/api/v1/namespaces/hook/services/{NAME}"), &service)
        .unwrap();
    let patch = format!(
        r#"[{{"op": "replace", "path": "/webhooks/0/clientConfig/service/port", "value": {port}}}]"#
    );
    kubectl(
        plane,
        &[
            "patch",
            "validatingwebhookconfiguration",
            &format!("{NAME}.hook"),
            "--type=json",
            "-p",
            &patch,
        ],
    );
}

#[test]
fn the_server_sends_it_unstored_writes_and_the_probe_and_nothing_else() {
    let plane = ControlPlane::start(NEWEST);
    let (webhook, secret) = own_certificate();
    install(
        &plane,
        "hook",
        &json!({"admissionWebhook": webhook, "extraArgs": ["--resources=*,secrets,leases"]}),
    );
    let object = |api_version, kind, name| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "hook"}});
    plane.api.create("setup", &secret).unwrap();
    plane.api.install_crd("example.com", "v1", "Widget");
    let loopwatch = run_deployment(&plane, "hook");
    route(&plane, &loopwatch);
    wait_until("the probe", || loopwatch.sum("loopwatch_source_up", &[]) == 1);

    let [lease, widget] = [("coordination.k8s.io/v1", "Lease"), ("example.com/v1", "Widget")].map(
        |(version, kind)| path_of(&plane.api.create("setup", &object(version, kind, "a")).unwrap()),
    );
    let deployment = path_of(&object("apps/v1", "Deployment", "hook-loopwatch"));
    // The account may not watch widgets, and is sent their requests all the same.
    for path in [
        format!(
            "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/{NAME}.hook"
        ),
        path_of(&secret),
        lease,
        format!("{deployment}/status"),
        format!("{deployment}/scale"),
        widget,
    ] {
        plane.api.patch("idler", &path, &json!({})).unwrap();
    }
    let unstored = |resource| {
        loopwatch.sum("loopwatch_writes_total", &[("resource", resource), ("change", "unstored")])
    };
    wait_until("the writes", || unstored("widgets") == 1);
    assert_eq!(["deployments", "secrets", "leases", "configmaps"].map(unstored), [2, 0, 0, 0]);
    // The server calls no webhook for admission configuration.
    assert_eq!(unstored("validatingwebhookconfigurations"), 0);
    assert_eq!(loopwatch.sum("loopwatch_observations_dropped_total", &[]), 0);
}

#[test]
fn one_value_gives_a_harmless_webhook_with_a_certificate_and_each_render_is_the_same() {
    let values = json!({"admissionWebhook": {"enabled": true}});
    let objects = render(&values);
    assert_eq!(objects, render(&values));
    let configuration = of_kind(&objects, "ValidatingWebhookConfiguration");
    let webhook = &configuration["webhooks"][0];
    assert_eq!(
        json!([webhook["failurePolicy"], webhook["timeoutSeconds"], webhook["sideEffects"]]),
        json!(["Ignore", 1, "None"])
    );
    let certificate = of_kind(&objects, "Certificate");
    assert_eq!(
        configuration["metadata"]["annotations"]["cert-manager.io/inject-ca-from"],
        "default/loopwatch-admission"
    );
    assert_eq!(certificate["metadata"]["name"], "loopwatch-admission");
    assert_eq!(certificate["spec"]["dnsNames"], json!(["loopwatch-admission.default.svc"]));
    assert_eq!(
        certificate["spec"]["issuerRef"]["name"],
        of_kind(&objects, "Issuer")["metadata"]["name"]
    );
    let volumes = &of_kind(&objects, "Deployment")["spec"]["template"]["spec"]["volumes"];
    assert_eq!(volumes[1]["secret"]["secretName"], certificate["spec"]["secretName"]);
}

#[test]
fn its_groups_and_callers_can_be_narrowed() {
    let callers = json!([{"ipBlock": {"cidr": "192.0.2.0/28"}}]);
    let objects = render(&json!({
        "admissionWebhook": {"enabled": true, "apiGroups": ["apps"], "clientCaSecret": "callers"},
        "networkPolicy": {"enabled": true, "apiServer": callers},
    }));
    let webhook = &of_kind(&objects, "ValidatingWebhookConfiguration")["webhooks"][0];
    assert_eq!(webhook["rules"][0]["apiGroups"], json!(["", "apps"]));
    let ingress = &of_kind(&objects, "NetworkPolicy")["spec"]["ingress"][1];
    assert_eq!(
        (&ingress["from"], &ingress["ports"][0]["port"]),
        (&callers, &Value::from("admission"))
    );
    assert!(
        of_kind(&objects, "Deployment")
            .to_string()
            .contains("--client-ca-file=/run/loopwatch/callers/ca.crt")
    );
}

#[test]
fn aks_is_told_to_leave_the_configuration_alone_unless_the_user_says_otherwise() {
    const OPT_OUT: &str = "admissions.enforcer/disabled";
    let kept = json!({"enabled": true, "annotations": {OPT_OUT: "false"}});
    for (webhook, expected) in
        [(json!({"enabled": true}), "true"), (own_certificate().0, "true"), (kept, "false")]
    {
        let objects = render(&json!({"admissionWebhook": webhook}));
        let configuration = of_kind(&objects, "ValidatingWebhookConfiguration");
        assert_eq!(configuration["metadata"]["annotations"][OPT_OUT], expected);
    }
}

#[test]
fn listed_resources_replace_every_wildcard_and_keep_the_probe() {
    let plane = ControlPlane::start(NEWEST);
    let (mut webhook, _) = own_certificate();
    webhook["resources"] = json!({"apps": ["deployments"], "keda.sh": ["*", "scaledobjects"]});
    install(&plane, "hook", &json!({"admissionWebhook": webhook}));
    let path = format!(
        "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/{NAME}.hook"
    );
    let stored = plane.api.get(&path).unwrap();
    let rules = stored["webhooks"][0]["rules"].as_array().unwrap().iter();
    assert_eq!(
        Value::from_iter(rules.map(|rule| json!([rule["apiGroups"], rule["resources"]]))),
        json!([
            [[""], ["configmaps", "configmaps/status", "configmaps/scale"]],
            [["apps"], ["deployments", "deployments/status", "deployments/scale"]],
            [["keda.sh"], ["*", "*/status", "*/scale"]],
        ])
    );
}

#[test]
fn a_server_without_match_conditions_is_refused() {
    let (home, values) = (TempDir::new().unwrap(), json!({"admissionWebhook": {"enabled": true}}));
    for (version, is_refused) in [("v1.27.16-eks-1", true), ("v1.28.0-gke.1", false)] {
        let args = ["template", "loopwatch", "--kube-version", version];
        let output = helm(home.path(), &args, &values).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(
            (!output.status.success(), message.contains("needs Kubernetes 1.28")),
            (is_refused, is_refused)
        );
    }
}
