//! Reasons that explain a size which is as it should be. They never raise an alert.

use std::{cmp::Ordering, time::Duration};

use serde_json::json;

use super::reason::{Case, Grounds};
use crate::model::{
    hpa::{Select, with_behavior},
    text::counted,
    time::roughly,
    tool::Fix,
};

/// A metric is far under its target at this share of it.
const FAR_UNDER: f64 = 0.5;

pub(super) fn at_maximum(case: &Case<'_>) -> Option<Grounds> {
    let hpa = case.hpa;
    let leader =
        case.working.leader().filter(|leader| leader.is_over && leader.plain_size > hpa.max)?;
    (hpa.desired >= hpa.max && hpa.failure().is_none()).then_some(())?;
    let fix = if hpa.min == hpa.max {
        Fix::new("Nothing is wrong: minReplicas equals maxReplicas, so the size is fixed", "none")
    } else {
        let key = if hpa.scaled_object.is_some() { "maxReplicaCount" } else { "maxReplicas" };
        Fix::patching(
            "If the load is real, ",
            hpa.patch().set(&["spec", key], leader.plain_size),
            "the cluster, and whatever these pods call, must carry the extra pods",
        )
    };
    Some(Grounds {
        certain: true,
        brief: format!("the load asks for {}", leader.plain_size),
        evidence: format!(
            "{} asks for {} pods, and the maximum is {}.",
            leader.metric.in_words(),
            leader.plain_size,
            hpa.max
        ),
        fix,
    })
}

pub(super) fn stabilizing(case: &Case<'_>) -> Option<Grounds> {
    let hpa = case.hpa;
    let wanted = hpa.within_limits(
        case.working.asked.filter(|_| hpa.is_held_back() && hpa.failure().is_none())?,
    );
    let (rules, direction, risk) = match wanted.cmp(&hpa.desired) {
        Ordering::Equal => return None,
        Ordering::Less => {
            (&hpa.down, "scaleDown", "it may shrink in a quiet moment and have to grow again")
        }
        Ordering::Greater => (&hpa.up, "scaleUp", "a brief spike adds more pods"),
    };
    let window = Duration::from_secs(rules.window_seconds.unsigned_abs());
    let (brief, why, change) = if rules.select == Select::Disabled {
        (
            format!("{direction} is disabled"),
            format!("behavior.{direction} is disabled"),
            json!({"selectPolicy": "Max"}),
        )
    } else if hpa
        .condition("AbleToScale", true)
        .is_some_and(|able| able.reason.ends_with("Stabilized"))
    {
        let until = case
            .now
            .map(|now| format!(", so until {} at the latest", now.plus(window)))
            .unwrap_or_default();
        let why =
            format!("it waits until every reading of the last {} agrees{until}", roughly(window));
        (
            format!("waits up to {} to go to {wanted}", roughly(window)),
            why,
            json!({"stabilizationWindowSeconds": rules.window_seconds / 2}),
        )
    } else {
        let percent = if wanted > hpa.desired { 200 } else { 100 };
        let policy =
            json!({"policies": [{"type": "Percent", "value": percent, "periodSeconds": 15}]});
        (format!("goes to {wanted} in steps"), "a scaling policy limits each step".into(), policy)
    };
    Some(Grounds {
        certain: true,
        brief,
        evidence: format!("The metrics ask for {wanted} and it holds at {}: {why}.", hpa.desired),
        fix: Fix::patching(
            "None is needed. For a quicker response, ",
            with_behavior(hpa.patch(), json!({direction: change})),
            risk,
        ),
    })
}

pub(super) fn other_metric(case: &Case<'_>) -> Option<Grounds> {
    let hpa = case.hpa;
    let leader = case
        .working
        .leader()
        .filter(|leader| leader.plain_size >= hpa.current && hpa.current > hpa.min)?;
    let mut others = case.working.proposals.iter().filter(|other| other.plain_size < hpa.current);
    let idle = others.find(|other| other.metric.ratio().is_some_and(|ratio| ratio <= FAR_UNDER))?;
    let holder = leader.metric.title();
    let memory = if leader.metric.name == "memory" {
        " A pod's memory use rarely falls as pods are added."
    } else {
        ""
    };
    Some(Grounds {
        certain: true,
        brief: format!("{holder} holds the size"),
        evidence: format!(
            "{} would allow {}, but {} asks for {}, and the largest counts.{memory}",
            idle.metric.in_words(),
            hpa.within_limits(idle.size),
            leader.metric.in_words(),
            leader.size,
        ),
        fix: Fix::new(
            format!(
                "If {holder} should not decide the size, raise its target or remove it from {}",
                hpa.place()
            ),
            format!("fewer pods then share the {holder} load"),
        ),
    })
}

pub(super) fn rounding(case: &Case<'_>) -> Option<Grounds> {
    let hpa = case.hpa;
    let leader = case
        .working
        .leader()
        .filter(|leader| leader.is_under && leader.plain_size == hpa.current)?;
    let shrinks_at = leader
        .shrinks_at
        .as_ref()
        .filter(|_| leader.ready == hpa.current && hpa.failure().is_none())?;
    Some(Grounds {
        certain: true,
        brief: format!("shrinks at {shrinks_at}"),
        evidence: format!(
            "{} is under its target, but {} would be over it. It shrinks at {shrinks_at}.",
            leader.metric.in_words(),
            counted(hpa.current as usize - 1, "pod"),
        ),
        fix: Fix::new(
            "None is needed. For it to shrink sooner, raise the target, or use more and smaller pods",
            "a higher target leaves less headroom",
        ),
    })
}
