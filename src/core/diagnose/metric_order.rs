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
    core::store::{ScaledObject, Trigger},
    model::tool::{Fix, Patch, Tool},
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

fn after_cpu(scaled_object: &ScaledObject) -> impl Iterator<Item = &Trigger> {
    scaled_object.triggers.iter().skip_while(|it| **it != Trigger::CpuUtilization).skip(1)
}

fn has_resource_after_cpu(scaled_object: &ScaledObject) -> bool {
    after_cpu(scaled_object).any(|trigger| *trigger != Trigger::Other)
}

fn behind_composite(source: &str) -> Option<Grounds> {
    Fit::Certain.because(
        "With scalingModifiers, KEDA sends its composite metric after the CPU metric in any order of the triggers, and the server stores the CPU metric last.",
        Fix::new(
            format!("Upgrade to Kubernetes 1.27 or later, or take the cpu trigger or the scalingModifiers out of {source}"),
            "without either, the workload scales differently; until the upgrade, the loop only wastes writes",
        ),
    )
}

/// `known` has a patch without edits for the ScaledObject.
fn cpu_trigger_last(source: &str, known: Option<(Patch, &ScaledObject)>) -> Fix {
    let place = known.as_ref().map_or_else(|| source.into(), |(patch, _)| patch.place());
    let patch = known.and_then(|(patch, scaled_object)| {
        let cpu = scaled_object.triggers.iter().position(|it| *it == Trigger::CpuUtilization)?;
        Some(patch.move_last(&["spec", "triggers"], cpu, "cpu"))
    });
    Fix::new(format!("List the cpu trigger last in {place}, {OR_UPGRADE}"), HARMLESS).with(patch)
}

/// For a ScaledObject's manifest, under KEDA 2.1 or later. `patch` is one for it without edits.
pub(super) fn of_triggers(scaled_object: &ScaledObject, patch: Patch) -> Option<Grounds> {
    scaled_object.triggers.contains(&Trigger::CpuUtilization).then_some(())?;
    if scaled_object.has_modifiers {
        return behind_composite(&patch.place());
    }
    has_resource_after_cpu(scaled_object).then_some(())?;
    Fit::Certain.because(SENT_EARLY, cpu_trigger_last("", Some((patch, scaled_object))))
}

fn by_keda(case: &Case<'_>, source: &str, is_sent_early: Option<bool>) -> Option<Grounds> {
    let (metrics, scaled_object) = (intent::metrics(&case.tree), case.scaled_object());
    let is_composite = |metric: &Value| metric["external"]["metric"]["name"] == COMPOSITE_METRIC;
    if is_sent_early == Some(false) {
        return None;
    } else if metrics.iter().any(is_composite) || scaled_object.is_some_and(|it| it.has_modifiers) {
        return behind_composite(source);
    }

    let id = case.object.controller();
    let patch = id.zip(scaled_object).map(|(id, it)| (Patch::of(id, it.declared_in.clone()), it));
    let fix = cpu_trigger_last(source, patch);
    if is_sent_early == Some(true) || scaled_object.is_some_and(has_resource_after_cpu) {
        return Fit::Certain.because(SENT_EARLY, fix);
    }
    let resources = metrics.iter().filter(|metric| metric["resource"].is_object()).count();
    if scaled_object.is_none() && (resources > 1 || case.is_bare()) {
        return unproven(case, fix);
    }
    // No KEDA that lacks the sorting writes autoscaling/v2.
    let sorts = case.own_entries().any(|entry| entry.api_version == "autoscaling/v2");
    (!sorts && scaled_object.is_none_or(|it| after_cpu(it).next().is_some())).then_some(())?;
    Fit::Possible.because(
        "Before 2.1, KEDA sends the metrics in the order of the triggers, and the server stores the CPU metric last. KEDA's version settles it.",
        Fix::new(format!("List the cpu trigger last in {source}, or upgrade KEDA to 2.1 or later"), HARMLESS),
    )
}
