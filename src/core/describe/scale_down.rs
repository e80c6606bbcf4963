//! Describes a scale-down that an autoscaler undoes.

use super::{Context, Judgement};
use crate::{
    core::{
        description::{FEW, Place, Repetition, Writers},
        signal::{Rescaling, ScaleDowns, Signals},
    },
    model::{object::whole_number, writer::Role},
};

/// A scale-down is undone when this percentage of its pods is back.
const UNDONE_PERCENT: i128 = 50;

pub(super) fn judge(signals: &mut Signals, cx: &Context<'_>) -> Option<Judgement> {
    let edit = cx.edits.iter().find(|edit| edit.path().is_replicas() && !edit.is_excused)?;
    let (scale_downs, writer) = (&mut signals.scale_downs, cx.writer);
    if !writer.autoscales() && (!writer.used_scale_subresource() || writer.is(Role::Command)) {
        *scale_downs = ScaleDowns::default();
        return None;
    }
    let [from, to] =
        [&edit.change.before, &edit.change.after].map(|size| whole_number(size).unwrap_or(0));
    let now = Rescaling { at: cx.at, writer: writer.clone(), from, to };
    // KEDA and its HPA count as one.
    let down = scale_downs.undone_by(&now, UNDONE_PERCENT, cx.timing.prompt).filter(|down| {
        down.writer == now.writer || (down.writer.autoscales() && now.writer.autoscales())
    })?;
    let trace = scale_downs.measure(&down, &now, cx.limits(FEW));
    let mut it = cx.measure(cx.describe(Repetition::ScaledBack), &trace, &trace.beat);
    it.place = Place::Scale;
    // Two HPAs write under one name, so their fight looks like this too.
    it.writers = if cx.around.autoscalers > 1 { Writers::Several } else { Writers::One };
    Some(cx.judge(it, Some(edit.path()), trace))
}
