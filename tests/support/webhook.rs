//! loopwatch's admission webhook on a local control plane, and clients that loop through it.

use std::{fs, time::Duration};

use serde_json::{Value, json};

use super::{
    api::Api,
    control_plane::ControlPlane,
    free_port,
    loops::{self, Actor},
};

pub(crate) const CONDITION: &str = "object == oldObject && !request.dryRun";

pub(crate) struct Webhook {
    pub(crate) address: String,
    flags: Vec<String>,
}

impl Webhook {
    /// It gets a copy of the API server's own certificate, in `tls.crt` and `tls.key`.
    pub(crate) fn new(plane: &ControlPlane) -> Self {
        let address = format!("127.0.0.1:{}", free_port());
        let [certificate, key] = ["crt", "key"].map(|ending| {
            let copy = plane.file(&format!("tls.{ending}"));
            fs::copy(plane.file(&format!("serving.{ending}")), &copy).unwrap();
            copy.display().to_string()
        });
        let flags = vec![
            format!("--admission-listen={address}"),
            format!("--tls-cert-file={certificate}"),
            format!("--tls-private-key-file={key}"),
        ];
        Self { address, flags }
    }

    /// loopwatch's flags, with `more`.
    pub(crate) fn flags<'a>(&'a self, more: &[&'a str]) -> Vec<&'a str> {
        self.flags.iter().map(String::as_str).chain(more.iter().copied()).collect()
    }

    /// The API server comes to trust what is in `tls.crt` now.
    pub(crate) fn register(&self, plane: &ControlPlane, condition: &str) {
        let authority = k8s_openapi::ByteString(fs::read(plane.file("tls.crt")).unwrap());
        let configuration = json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "ValidatingWebhookConfiguration",
            "metadata": {"name": "loopwatch"},
            "webhooks": [{
                "name": "unstored.loopwatch.example",
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
                "failurePolicy": "Ignore",
                "timeoutSeconds": 1,
                "clientConfig": {"url": format!("https://{}/observe", self.address), "caBundle": authority},
                "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": ["*/*"]}],
                "matchConditions": [{"name": "unstored", "expression": condition}],
            }],
        });
        plane.api.apply("setup", &configuration).unwrap();
    }
}

/// A client that may do anything, under this account.
pub(crate) fn account(plane: &ControlPlane, name: &str) -> Api {
    let user = json!({"token": "admin", "as": name, "as-groups": ["system:masters"]});
    Api::new(&plane.kubeconfig(&name.replace(':', "-"), user))
}

/// The Deployment `broker`, with a quantity that the server stores as `1`.
pub(crate) fn broker() -> Value {
    let mut manifest = loops::deployment("broker", 1);
    manifest["spec"]["template"]["spec"]["containers"][0]["resources"] =
        json!({"requests": {"cpu": "1000m"}});
    manifest
}

/// A script runs the real `kubectl apply` on it, and is told "configured" each time.
pub(crate) fn apply_loop(plane: &ControlPlane, pause: Duration) -> Actor {
    loops::kubectl_apply(plane, &broker(), pause)
}
