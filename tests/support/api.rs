//! A blocking client that writes under any manager name.

use std::{path::Path, sync::Arc};

use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};

#[derive(Clone)]
pub(crate) struct Api {
    client: Client,
    runtime: Arc<Runtime>,
}

/// The path of the object that a manifest describes.
pub(crate) fn path_of(object: &Value) -> String {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let version = text(&object["apiVersion"]);
    let root = if version == "v1" { "api" } else { "apis" };
    let namespace =
        object["metadata"]["namespace"].as_str().map(|name| format!("/namespaces/{name}"));
    let plural = match text(&object["kind"]).to_lowercase() {
        kind if kind.ends_with("cy") => kind.replace("cy", "cies"),
        kind if kind.ends_with('s') => kind + "es",
        kind => kind + "s",
    };
    format!(
        "/{root}/{version}{}/{plural}/{}",
        namespace.unwrap_or_default(),
        text(&object["metadata"]["name"])
    )
}

impl Api {
    pub(crate) fn new(kubeconfig: &Path) -> Self {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let client = runtime.block_on(async {
            let file = Kubeconfig::read_from(kubeconfig).unwrap();
            let mut config =
                Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await.unwrap();
            (config.default_retry, config.proxy_url) = (false, None);
            Client::try_from(config).unwrap()
        });
        Self { client, runtime: Arc::new(runtime) }
    }

    pub(crate) fn send(
        &self,
        method: &str,
        path: &str,
        media_type: &str,
        body: &Value,
    ) -> kube::Result<Value> {
        let request =
            http::Request::builder().method(method).uri(path).header("content-type", media_type);
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let text = self.runtime.block_on(self.client.request_text(request.body(body).unwrap()))?;
        Ok(serde_json::from_str(&text).unwrap_or(Value::String(text)))
    }

    pub(crate) fn get(&self, path: &str) -> kube::Result<Value> {
        self.send("GET", path, "application/json", &Value::Null)
    }

    pub(crate) fn delete(&self, path: &str) -> kube::Result<Value> {
        self.send("DELETE", path, "application/json", &Value::Null)
    }

    pub(crate) fn create(&self, manager: &str, object: &Value) -> kube::Result<Value> {
        let path = path_of(object);
        let (collection, _) = path.rsplit_once('/').unwrap();
        self.send(
            "POST",
            &format!("{collection}?fieldManager={manager}"),
            "application/json",
            object,
        )
    }

    pub(crate) fn update(&self, manager: &str, object: &Value) -> kube::Result<Value> {
        self.send(
            "PUT",
            &format!("{}?fieldManager={manager}", path_of(object)),
            "application/json",
            object,
        )
    }

    pub(crate) fn apply(&self, manager: &str, object: &Value) -> kube::Result<Value> {
        let path = format!("{}?fieldManager={manager}&force=true", path_of(object));
        self.send("PATCH", &path, "application/apply-patch+yaml", object)
    }

    pub(crate) fn patch(&self, manager: &str, path: &str, patch: &Value) -> kube::Result<Value> {
        self.send(
            "PATCH",
            &format!("{path}?fieldManager={manager}"),
            "application/merge-patch+json",
            patch,
        )
    }

    pub(crate) fn create_namespace(&self, name: &str) {
        self.create(
            "setup",
            &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}),
        )
        .unwrap();
    }

    /// Installs a namespaced kind that accepts any content, and returns its CRD's path.
    pub(crate) fn install_crd(&self, group: &str, version: &str, kind: &str) -> String {
        self.install_crd_with(group, version, kind, &json!({"status": {}}))
    }

    pub(crate) fn install_crd_with(
        &self,
        group: &str,
        version: &str,
        kind: &str,
        subresources: &Value,
    ) -> String {
        let plural = kind.to_lowercase() + "s";
        let crd = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{group}")},
            "spec": {
                "group": group,
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": [{
                    "name": version, "served": true, "storage": true, "subresources": subresources,
                    "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
                }],
            },
        });
        self.create("setup", &crd).unwrap();
        super::wait_until("the CRD", || {
            self.get(&format!("/apis/{group}/{version}/{plural}")).is_ok()
        });
        path_of(&crd)
    }
}
