//! Entries of an audit log.

use serde_json::{Value, json};

use super::timestamp;

pub(crate) fn lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

/// A request about the Deployment `web`, after which it is stored in this version with this size.
pub(crate) fn request(at: f64, manager: &str, verb: &str, version: usize, size: usize) -> Value {
    let (verb, subresource) = verb.split_once('/').unwrap_or((verb, ""));
    let metadata = json!({"name": "web", "namespace": "shop", "uid": "1", "resourceVersion": version.to_string()});
    let mut response = json!({"kind": "Scale", "metadata": metadata, "spec": {"replicas": size}});
    if subresource != "scale" {
        (response["kind"], response["spec"]["paused"]) = ("Deployment".into(), false.into());
    }
    json!({
        "stage": "ResponseComplete", "verb": verb, "user": {"username": format!("{manager}-account")}, "userAgent": format!("{manager}/v1"),
        "objectRef": {"apiGroup": "apps", "apiVersion": "v1", "resource": "deployments", "subresource": subresource, "namespace": "shop", "name": "web"},
        "responseStatus": {"code": 200}, "responseObject": response, "stageTimestamp": timestamp(at),
    })
}
