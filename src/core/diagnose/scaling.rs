//! Causes of loops over `spec.replicas`.

use serde_json::json;

use super::{
    Case,
    cause::{Fit, Grounds},
};
use crate::{
    core::store::Scaler,
    model::{
        hpa::with_behavior,
        object::Kind,
        pattern::Pattern,
        shown::Shown,
        text::and_list,
        tool::{Fix, Patch, Tool},
        writer::Writer,
    },
};

/// The HPA controller's default `stabilizationWindowSeconds` for scaling down, and its maximum.
const DEFAULT_WINDOW: u64 = 300;
const MAX_WINDOW: u64 = 3600;

pub(super) const DROP_TO_ONE: &str = "if you delete replicas from the manifest, the workload can drop \
                           to one pod until the autoscaler's next pass";

fn declares_replicas(writer: &Writer) -> bool {
    !writer.autoscales() && !writer.used_scale_subresource()
}

pub(super) fn replicas_in_manifest(case: &Case<'_>) -> Option<Grounds> {
    let field = case.field().filter(|field| field.is_replicas())?;
    let hpas = case.hpas();
    let scaler = match hpas.first() {
        Some(hpa) => hpa.describe(),
        None => case.names_where(|writer| !declares_replicas(writer))?,
    };
    let (fit, declarer) = if case.repeat.pattern == Pattern::Fight {
        case.writers().find(|writer| !declares_replicas(writer))?;
        (Fit::Certain, case.names_where(declares_replicas)?)
    } else {
        // Before 1.22 an update that resets the count can be as traceless as the autoscaler's.
        let declared =
            Shown::Plain(case.object.last_applied()?["spec"].get("replicas")?.to_string().into());
        let resets = case.repeat.trace.sides.first()?.value == Some(declared);
        (resets && case.managers.is_empty()).then_some(())?;
        (Fit::Possible, "the last applied manifest".into())
    };
    let fix = match case.release(field) {
        Some(fix) => fix.risking(DROP_TO_ONE),
        None if case.object.controller().is_some() => Fix::new(
            format!(
                "Turn off the replica count in {}, or point the autoscaler at that owner",
                case.sources.first()?
            ),
            "an operator may fall back to its default count",
        ),
        None => Fix::new(format!("Remove spec.replicas from what {declarer} applies"), DROP_TO_ONE),
    };
    Some(Grounds { fit, ..pinned_by(&declarer, &scaler, fix)? })
}

pub(super) fn pinned_by(declarer: &str, scaler: &str, fix: Fix) -> Option<Grounds> {
    Fit::Certain.because(
        format!(
            "The replica count is declared by {declarer}, though {scaler} scales this workload."
        ),
        fix,
    )
}

pub(super) fn several_autoscalers(case: &Case<'_>) -> Option<Grounds> {
    case.field().filter(|field| field.is_replicas())?;
    let hpas = case.hpas();
    let scalers = if hpas.len() > 1 {
        and_list(hpas.into_iter().map(Scaler::describe))
    } else {
        (case.managers.len() > 1 && !case.writers().any(declares_replicas)).then(|| case.who())?
    };
    scaled_by_all(&scalers)
}

pub(super) fn scaled_by_all(scalers: &str) -> Option<Grounds> {
    Fit::Certain.because(
        format!("{scalers} each scale this workload."),
        Fix::new(
            "Keep one autoscaler and give it all the metrics and limits",
            "the workload then follows whichever metric asks for the most pods",
        ),
    )
}

pub(super) fn keda_idle_replicas(case: &Case<'_>) -> Option<Grounds> {
    let owner = case.hpas().first()?.owner.as_ref()?;
    let scaled_object = case.context.index.scaled_object(owner)?;
    let idle = scaled_object.idle_replicas.filter(|idle| *idle > 0)?;
    (case.repeat.trace.sides.first()?.value == Some(Shown::Plain(idle.to_string().into())))
        .then_some(())?;
    idle_above_zero(Patch::of(owner.clone(), scaled_object.declared_in.clone()), idle)
}

/// `patch` is for the ScaledObject.
pub(super) fn idle_above_zero(patch: Patch, idle: i64) -> Option<Grounds> {
    Fit::Certain.because(
        format!("KEDA scales to its idleReplicaCount of {idle}, and its HPA back up to the minimum. Only 0 works as an idle count."),
        Fix::patching(
            "",
            patch.remove(&["spec", "idleReplicaCount"]).set(&["spec", "minReplicaCount"], idle),
            "an active workload may then run on that few pods too",
        ),
    )
}

pub(super) fn early_scale_down(case: &Case<'_>) -> Option<Grounds> {
    let evidence = "Each scale-down is undone at once, so the smaller size cannot carry the load.";
    let risk = "spare pods run for longer after the load falls";
    let Some(hpa) = case.hpas().first().copied() else {
        let action =
            format!("Make {} wait longer before it scales down, or raise its minimum", case.who());
        return Fit::Fallback.because(evidence, Fix::new(action, risk));
    };
    let evidence = match case.context.last_rise {
        Some(readings) => format!("{evidence} It last grew with {readings}."),
        None => evidence.into(),
    };
    let cycle = case.repeat.beat.period().as_secs();
    let window = (2 * cycle.max(hpa.scale_down_window.unwrap_or(DEFAULT_WINDOW)))
        .clamp(DEFAULT_WINDOW, MAX_WINDOW);
    let window = window.next_multiple_of(60);
    let mut behavior = json!({"scaleDown": {"stabilizationWindowSeconds": window}});
    if !hpa.limits_scale_down {
        behavior["scaleDown"]["policies"] =
            json!([{"type": "Percent", "value": 10, "periodSeconds": 60}]);
    }
    let to_zero = matches!(&case.repeat.trace.sides.first()?.value, Some(Shown::Plain(size)) if **size == *"0");
    let patch = match &hpa.source {
        Some(keda) if keda.tool == Tool::KEDA => {
            let id = hpa.id.neighbour(Kind::scaled_object(), &keda.name);
            let declared_in =
                case.context.index.scaled_object(&id).map(|it| it.declared_in.clone());
            Patch::of(id, declared_in.flatten())
        }
        source => Patch::of(hpa.id.clone(), source.clone()),
    };
    let patch = match to_zero && patch.target.kind.is_scaled_object() {
        true => patch.set(&["spec", "cooldownPeriod"], window),
        false => with_behavior(patch, behavior),
    };
    Fit::Fallback.because(evidence, Fix::patching("", patch, risk))
}
