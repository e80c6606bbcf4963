//! The cause `hpa-metric-order`: a server that stores HPAs as autoscaling/v1 puts the CPU
//! utilization metric last, so a writer that sends it earlier always sees a difference.
//!
//! From 2.1 on, KEDA sorts its metrics by type, which puts the `Resource` ones last, in the order of
//! their triggers. With `scalingModifiers`, one composite metric follows those.

use serde_json::Value;

use super::{
    Case,
    cause::{Fit, Grounds},
    intent::{self, Mismatch},
};
use crate::{
    core::store::Trigger,
    model::tool::{Fix, Tool},
};

const SENT_EARLY: &str =
    "The CPU metric is sent before another metric, and the server stores it last.";
const OR_UPGRADE: &str = "or upgrade to Kubernetes 1.27 or later";
const HARMLESS: &str = "none, the order of metrics does not affect scaling";
/// KEDA's name for the metric that it computes from `scalingModifiers`.
const COMPOSITE_METRIC: &str = "composite-metric";

pub(super) fn metric_order(case: &Case<'_>) -> Option<Grounds> {
    if !case.may_be_stored_as_v1() || !(intent::has_cpu_last(&case.tree) || case.is_bare()) {
        return None;
    }
    let is_sent_early = case.mismatches().map(|found| found.contains(&Mismatch::MetricOrder));
    if let Some(source) = case.writing_source().filter(|source| source.tool == Tool::KEDA) {
        // KEDA copies the ScaledObject's last-applied annotation, so only a request shows its intent.
        let is_sent_early = is_sent_early.filter(|_| case.context.intent.is_some());
        return by_keda(case, &source.to_string(), is_sent_early);
    }
    let action = format!("List the CPU metric last in {}, {OR_UPGRADE}", case.manifest());
    match is_sent_early {
        Some(true) => Fit::Certain.because(SENT_EARLY, Fix::new(action, HARMLESS)),
        Some(false) => None,
        None => unproven(case, Fix::new(action, HARMLESS)),
    }
}

fn unproven(case: &Case<'_>, fix: Fix) -> Option<Grounds> {
    let check = case.how_to_check();
    Fit::Possible.because(
        format!("The server stores the CPU metric last, wherever it was sent; {check}."),
        fix,
    )
}

fn by_keda(case: &Case<'_>, source: &str, is_sent_early: Option<bool>) -> Option<Grounds> {
    let (metrics, scaled_object) = (intent::metrics(&case.tree), case.scaled_object());
    let is_composite = |metric: &Value| metric["external"]["metric"]["name"] == COMPOSITE_METRIC;
    if is_sent_early == Some(false) {
        return None;
    } else if metrics.iter().any(is_composite) || scaled_object.is_some_and(|it| it.has_modifiers) {
        return Fit::Certain.because(
            "With scalingModifiers, KEDA sends its composite metric after the CPU metric in any order of the triggers, and the server stores the CPU metric last.",
            Fix::new(
                format!("Upgrade to Kubernetes 1.27 or later, or take the cpu trigger or the scalingModifiers out of {source}"),
                "without either, the workload scales differently; until the upgrade, the loop only wastes writes",
            ),
        );
    }

    let fix = Fix::new(format!("List the cpu trigger last in {source}, {OR_UPGRADE}"), HARMLESS);
    let triggers = scaled_object.map(|it| &it.triggers[..]);
    let after_cpu = triggers.map(|triggers| {
        let from_cpu = triggers.iter().skip_while(|it| **it != Trigger::CpuUtilization);
        Vec::from_iter(from_cpu.skip(1).copied())
    });
    let is_resource = |trigger: &Trigger| *trigger != Trigger::Other;
    if is_sent_early == Some(true) || after_cpu.iter().flatten().any(is_resource) {
        return Fit::Certain.because(SENT_EARLY, fix);
    }
    let resources = metrics.iter().filter(|metric| metric["resource"].is_object()).count();
    if triggers.is_none() && (resources > 1 || case.is_bare()) {
        return unproven(case, fix);
    }
    // No KEDA that lacks the sorting writes autoscaling/v2.
    let sorts = case.own_entries().any(|entry| entry.api_version == "autoscaling/v2");
    (!sorts && after_cpu.is_none_or(|later| !later.is_empty())).then_some(())?;
    Fit::Possible.because(
        "Before 2.1, KEDA sends the metrics in the order of the triggers, and the server stores the CPU metric last. KEDA's version settles it.",
        Fix::new(format!("List the cpu trigger last in {source}, or upgrade KEDA to 2.1 or later"), HARMLESS),
    )
}
