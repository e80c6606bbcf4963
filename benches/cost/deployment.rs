//! The Deployment that every part uses: about 3.4 kB as the API server sends it.

use std::sync::LazyLock;

use serde_json::{Map, Value, json};

use crate::support::loops;

pub(crate) const CREATED_AT: &str = "2026-12-01T09:00:00Z";

pub(crate) fn manifest(number: usize) -> Value {
    named(&format!("service-{number}"))
}

fn named(name: &str) -> Value {
    let mut deployment = loops::deployment(name, 1);
    deployment["metadata"]["labels"] = json!({"app": name, "team": "payments", "tier": "backend"});
    let container = &mut deployment["spec"]["template"]["spec"]["containers"][0];
    container["env"] =
        (0..12).map(|i| json!({"name": format!("SETTING_{i}"), "value": "x".repeat(24)})).collect();
    container["resources"] =
        json!({"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}});
    deployment
}

/// One state of a Deployment, for the parts that run without an API server.
pub(crate) struct Stored<'a> {
    pub(crate) number: usize,
    pub(crate) version: usize,
    pub(crate) replicas: usize,
    /// The manager that set the replicas.
    pub(crate) scaled_by: &'a str,
    pub(crate) scaled_at: &'a str,
}

impl Stored<'_> {
    pub(crate) fn write_json(&self, out: &mut String) {
        static PIECES: LazyLock<Vec<String>> =
            LazyLock::new(|| template().split('$').map(Into::into).collect());
        for pair in PIECES.chunks(2) {
            out.push_str(&pair[0]);
            match pair.get(1).map(String::as_str) {
                Some("number") => out.push_str(&self.number.to_string()),
                Some("version") => out.push_str(&self.version.to_string()),
                Some("replicas") => out.push_str(&self.replicas.to_string()),
                Some("manager") => out.push_str(self.scaled_by),
                Some("time") => out.push_str(self.scaled_at),
                other => assert_eq!(other, None),
            }
        }
    }
}

/// The manifest with what a server adds to it, and `$holes$` for what varies.
fn template() -> String {
    let mut object = named("service-$number$");
    add(
        &mut object["spec"],
        json!({
            "progressDeadlineSeconds": 600, "revisionHistoryLimit": 10,
            "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "25%"}},
        }),
    );
    let pod = &mut object["spec"]["template"]["spec"];
    add(
        pod,
        json!({
            "dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler",
            "securityContext": {}, "terminationGracePeriodSeconds": 30,
        }),
    );
    add(
        &mut pod["containers"][0],
        json!({"imagePullPolicy": "IfNotPresent", "terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"}),
    );
    object["spec"].as_object_mut().unwrap().remove("replicas");
    let entry = |manager: &str, time: &str, owned: Value| json!({"manager": manager, "operation": "Update", "apiVersion": "apps/v1", "time": time, "fieldsType": "FieldsV1", "fieldsV1": fields_of(&owned)});
    let labels = &object["metadata"]["labels"];
    let entries = [
        entry("helm", CREATED_AT, json!({"metadata": {"labels": labels}, "spec": object["spec"]})),
        entry("$manager$", "$time$", json!({"spec": {"replicas": 1}})),
    ];
    add(
        &mut object["metadata"],
        json!({
            "uid": "8d1c2f0e-5b7a-4c39-9e64-$number$", "resourceVersion": "$version$",
            "generation": 1, "creationTimestamp": CREATED_AT, "managedFields": entries,
        }),
    );
    object["spec"]["replicas"] = "$replicas$".into();
    object["status"] = json!({});
    object.to_string().replace(r#""$replicas$""#, "$replicas$")
}

fn add(object: &mut Value, members: Value) {
    object.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
}

/// The `fieldsV1` of a manager that owns all of `value`.
fn fields_of(value: &Value) -> Map<String, Value> {
    match value {
        Value::Object(members) => members
            .iter()
            .map(|(key, value)| (format!("f:{key}"), fields_of(value).into()))
            .collect(),
        Value::Array(items) => items
            .iter()
            .map(|item| {
                let mut fields = fields_of(item);
                fields.insert(".".into(), json!({}));
                (format!("k:{}", json!({"name": item["name"]})), fields.into())
            })
            .collect(),
        _ => Map::new(),
    }
}
