//! Versions of an HPA, as its controller writes them.

use serde_json::{Value, json};

use super::{HPA_CONTROLLER, Object, beats, timestamp};

pub(crate) fn cpu(key: &str, percent: u32) -> Value {
    json!({"type": "Resource", "resource": {"name": "cpu", key: {"averageUtilization": percent}}})
}

pub(crate) fn conditions(able: &str, active: &str, limited: &str) -> Value {
    let condition = |kind, holds: bool, reason| json!({"type": kind, "status": if holds { "True" } else { "False" }, "reason": reason});
    json!([
        condition("AbleToScale", !able.starts_with("Failed"), able),
        condition("ScalingActive", active == "ValidMetricFound", active),
        condition("ScalingLimited", limited != "DesiredWithinRange", limited),
    ])
}

/// An HPA with a CPU target of 40%, going from one size to another.
pub(crate) fn hpa(percent: u32, current: u32, desired: u32) -> Value {
    json!({
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": "web", "namespace": "shop"},
        "spec": {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "maxReplicas": 200, "metrics": [cpu("target", 40)]},
        "status": {
            "currentReplicas": current,
            "desiredReplicas": desired,
            "lastScaleTime": timestamp(100.0),
            "currentMetrics": [cpu("current", percent)],
            "conditions": conditions("ReadyForNewScale", "ValidMetricFound", "DesiredWithinRange"),
        },
    })
}

/// An HPA that goes through these versions, 15 seconds apart, and stays in the last for an hour.
pub(crate) fn lifetime(versions: impl IntoIterator<Item = Value>) -> Object {
    let mut object = Object::hpa("web", "web");
    let mut now = 0.0;
    for version in versions {
        now += 15.0;
        object.update(
            now,
            HPA_CONTROLLER,
            json!({"spec": version["spec"], "status": version["status"]}),
        );
    }
    beats(60, 60.0)
        .for_each(|(_, at)| object.update(now + at, HPA_CONTROLLER, json!({"status": {}})));
    object
}

pub(crate) fn with_conditions(mut hpa: Value, able: &str, active: &str, limited: &str) -> Value {
    hpa["status"]["conditions"] = conditions(able, active, limited);
    hpa
}

pub(crate) fn failing() -> Value {
    with_conditions(
        hpa(40, 3, 3),
        "SucceededGetScale",
        "FailedGetResourceMetric",
        "DesiredWithinRange",
    )
}
