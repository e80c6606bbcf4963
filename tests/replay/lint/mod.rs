//! `loopwatch lint` names the manifests that will loop, at their line, and passes sound ones.

mod annotations;
mod checks;
mod input;

use std::{fs, process::Command};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Run, loopwatch, scene::*};

fn object(api_version: &str, kind: &str, name: &str, mut content: Value) -> Value {
    (content["apiVersion"], content["kind"]) = (api_version.into(), kind.into());
    content["metadata"]["name"] = name.into();
    content
}

fn web(count: usize) -> Value {
    object("apps/v1", "Deployment", "web", replicas(count))
}

fn hpa(name: &str, mut spec: Value) -> Value {
    spec["scaleTargetRef"] = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    spec["maxReplicas"] = 9.into();
    object("autoscaling/v2", "HorizontalPodAutoscaler", name, json!({"spec": spec}))
}

fn scaled_object(mut spec: Value) -> Value {
    spec["scaleTargetRef"] = json!({"name": "web"});
    object("keda.sh/v1alpha1", "ScaledObject", "web", json!({"spec": spec}))
}

fn application(name: &str, spec: Value) -> Value {
    object("argoproj.io/v1alpha1", "Application", name, json!({"spec": spec}))
}

fn annotated(mut manifest: Value, key: &str, value: &str) -> Value {
    manifest["metadata"]["annotations"][key] = value.into();
    manifest
}

fn in_namespace(mut manifest: Value, namespace: &str) -> Value {
    manifest["metadata"]["namespace"] = namespace.into();
    manifest
}

fn yaml(manifests: &[Value]) -> String {
    manifests.iter().map(|it| format!("---\n{}", serde_saphyr::to_string(it).unwrap())).collect()
}

/// Each finding's cause, and what stands on its line.
fn found(run: &Run, text_of: impl Fn(&str) -> String) -> Vec<String> {
    let describe = |finding: &Value| {
        let (file, line) = (&finding["location"]["file"], &finding["location"]["line"]);
        let text = text_of(file.as_str().unwrap());
        let line = text.lines().nth(line.as_u64().unwrap() as usize - 1).unwrap();
        format!(
            "{} at {}",
            finding["causes"][0]["code"].as_str().unwrap(),
            line.trim_start_matches([' ', '-'])
        )
    };
    let mut all = Vec::from_iter(run.findings().iter().map(describe));
    all.sort();
    all
}

fn linted(manifests: &[Value], flags: &[&str]) -> Vec<String> {
    let text = yaml(manifests);
    found(
        &loopwatch(&[&["lint", "-o", "json", "-f", "-"], flags].concat(), text.as_bytes()),
        |_| text.clone(),
    )
}

fn folder(files: &[(&str, String)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

const PINNED: &str = "replicas-in-manifest at replicas: 2";
const SOUND: [&str; 0] = [];

fn provide(tool: &str) -> String {
    let output = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/provide"))
        .arg(tool)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().into()
}
