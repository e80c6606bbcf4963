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

/// A request about it that the server answers with this status and message.
pub(crate) fn refused(at: f64, manager: &str, verb: &str, code: u16, message: &str) -> Value {
    let mut event = request(at, manager, verb, 0, 0);
    let reason = if message.contains("already exists") { "AlreadyExists" } else { "" };
    event["responseStatus"] = json!({"code": code, "reason": reason, "message": message});
    event["responseObject"] = Value::Null;
    event
}

pub(crate) const CONFLICT: &str = "the object has been modified";
pub(crate) const IMMUTABLE: &str = "spec.selector: field is immutable";

/// The log of these events, in order of time.
pub(crate) fn log_of(events: impl IntoIterator<Item = Value>) -> String {
    let mut events = Vec::from_iter(events);
    events.sort_by_key(|event| {
        event["stageTimestamp"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap()
    });
    lines(&events)
}

/// The times at which a controller retries, from a gap of 5 ms that doubles up to 1,000 seconds.
pub(crate) fn retries(count: usize) -> impl Iterator<Item = f64> {
    (0..count as i32).scan(0.0, |at, n| {
        *at += (0.005 * 2_f64.powi(n)).min(1_000.0);
        Some(*at)
    })
}
