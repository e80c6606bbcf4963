//! Runs helm, kubectl and promtool as a user would.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use k8s_openapi::api::core::v1::Secret;
use serde_json::{Value, json};

use crate::{
    files::{self, items, of_kind, text},
    support::{control_plane::ControlPlane, free_port, loopwatch::Loopwatch, process::provide},
};

/// Its standard output. It must succeed.
#[track_caller]
pub(crate) fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [out, errors] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success(), "{command:?}\n{out}{errors}");
    out.into()
}

pub(crate) fn monitoring_program(name: &str) -> PathBuf {
    provide(&["monitoring"]).join(name)
}

pub(crate) fn promtool(args: &[&str]) -> Command {
    let mut promtool = Command::new(monitoring_program("promtool"));
    promtool.args(args).current_dir(files::path(""));
    promtool
}

/// helm with the chart as its last argument. It reads no settings or kubeconfig but those in `home`.
pub(crate) fn helm(home: &Path, args: &[&str], values: &Value) -> Command {
    let values_file = home.join("values.json");
    fs::write(&values_file, values.to_string()).unwrap();
    let mut helm = Command::new(provide(&["helm"]).join("helm"));
    helm.env_clear().env("HOME", home).env("KUBECONFIG", home.join("admin.kubeconfig"));
    helm.args(args).arg(files::path("manifests/chart")).arg("--values").arg(values_file);
    helm
}

#[track_caller]
pub(crate) fn kubectl(plane: &ControlPlane, args: &[&str]) -> String {
    output_of(plane.kubectl().args(args).current_dir(files::path("")))
}

/// The API server takes any content for these, so `alerting` checks what is in them.
pub(crate) fn install_operator_crds(plane: &ControlPlane) {
    for kind in ["ServiceMonitor", "PrometheusRule"] {
        plane.api.install_crd("monitoring.coreos.com", "v1", kind);
    }
}

pub(crate) fn objects_in(plane: &ControlPlane, namespace: &str, kinds: &str) -> Vec<Value> {
    let list = kubectl(plane, &["get", kinds, "--namespace", namespace, "--output=json"]);
    items(&serde_json::from_str::<Value>(&list).unwrap()["items"]).to_vec()
}

/// Does the kubelet's part: runs the namespace's Deployment with its arguments, its files and its
/// account's token. Only the addresses differ.
pub(crate) fn run_deployment(plane: &ControlPlane, namespace: &str) -> Loopwatch {
    let objects = objects_in(plane, namespace, "deployments,configmaps");
    let pod = &of_kind(&objects, "Deployment")["spec"]["template"]["spec"];
    let container = &pod["containers"][0];
    let mut args: Vec<String> = items(&container["args"]).iter().map(|a| text(a).into()).collect();
    assert_eq!(args.drain(..2).collect::<Vec<_>>(), ["run", "--listen=:8080"]);
    assert_eq!(container["ports"][0]["containerPort"], 8080);
    let variable = &container["env"][0];
    assert_eq!(variable["valueFrom"]["fieldRef"]["fieldPath"], "metadata.namespace");
    let reference = format!("$({})", text(&variable["name"]));
    args.iter_mut().for_each(|arg| *arg = arg.replace(&reference, namespace));

    for (volume, mount) in items(&pod["volumes"]).iter().zip(items(&container["volumeMounts"])) {
        assert_eq!(volume["name"], mount["name"]);
        let folder = plane.file(&format!("{namespace}-{}-{}", text(&volume["name"]), free_port()));
        fs::create_dir_all(&folder).unwrap();
        if let Some(name) = volume["configMap"]["name"].as_str() {
            let map = plane.api.get(&format!("/api/v1/namespaces/{namespace}/configmaps/{name}"));
            for (file, content) in map.unwrap()["data"].as_object().unwrap() {
                fs::write(folder.join(file), text(content)).unwrap();
            }
        }
        if let Some(name) = volume["secret"]["secretName"].as_str() {
            let secret = plane.api.get(&format!("/api/v1/namespaces/{namespace}/secrets/{name}"));
            let secret: Secret = serde_json::from_value(secret.unwrap()).unwrap();
            for (file, content) in secret.data.unwrap() {
                fs::write(folder.join(file), content.0).unwrap();
            }
        }
        args.iter_mut().for_each(|arg| {
            *arg = arg.replace(text(&mount["mountPath"]), folder.to_str().unwrap())
        });
    }
    let has_service = items(&container["ports"]).iter().any(|port| port["name"] == "page");
    let listen = if has_service { "--ui-listen=:8081" } else { "--ui-listen=127.0.0.1:8081" };
    let page = args
        .iter_mut()
        .find(|arg| *arg == listen)
        .expect("without a Service, the page is on loopback");
    *page = format!("--ui-listen=127.0.0.1:{}", free_port());
    if let Some(webhook) = args.iter_mut().find(|arg| *arg == "--admission-listen=:8443") {
        assert_eq!(
            container["ports"][1],
            json!({"name": "admission", "containerPort": 8443, "protocol": "TCP"})
        );
        *webhook = format!("--admission-listen=127.0.0.1:{}", free_port());
    }

    let account = text(&pod["serviceAccountName"]);
    let token = kubectl(plane, &["create", "token", account, "--namespace", namespace]);
    let kubeconfig = plane.kubeconfig(namespace, json!({"token": token.trim()}));
    let mut loopwatch =
        Loopwatch::spawn(&kubeconfig, &args.iter().map(String::as_str).collect::<Vec<_>>());
    loopwatch.wait_until_ready();
    for probe in ["livenessProbe", "readinessProbe"] {
        let request = &container[probe]["httpGet"];
        assert_eq!(request["port"], container["ports"][0]["name"]);
        assert!(loopwatch.get(text(&request["path"])).is_some(), "{probe}");
    }
    loopwatch
}
