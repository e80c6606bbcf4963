//! `flapping`: an autoscaler undoes each of its scale-downs at once.

use super::{
    table::{Context, Judgement, Rule, outlasts, repeats},
    thresholds::{CONTESTED_SCALE_DOWNS, FEW, FIRST_OF_FEW, UNDONE_PERCENT},
};
use crate::{
    core::signal::{Rescaling, ScaleDowns, Signals, Trace},
    model::{
        object::whole_number,
        pattern::Pattern,
        writer::{Role, Writer},
    },
};

const RULES: &[Rule<Case>] = &[
    Rule::one_off(|case, _| case.trace.beat.len() < FIRST_OF_FEW),
    Rule::Needs(|case, _| repeats(case.trace.beat.len(), case.needed, "undone scale-downs")),
    Rule::Needs(|case, cx| outlasts(&case.trace, cx.timing.burst)),
];

struct Case {
    trace: Trace,
    needed: usize,
}

fn is_scaler(writer: &Writer) -> bool {
    writer.autoscales() || (writer.used_scale_subresource() && !writer.is(Role::Command))
}

pub(super) fn judge(
    autoscalers: usize,
    signals: &mut Signals,
    cx: &Context<'_>,
) -> Option<Judgement> {
    let edit = cx.edits.iter().find(|edit| edit.path().is_replicas() && !edit.is_excused)?;
    let scale_downs = &mut signals.scale_downs;
    if !is_scaler(cx.writer) {
        *scale_downs = ScaleDowns::default();
        return None;
    }
    let [from, to] =
        [&edit.change.before, &edit.change.after].map(|size| whole_number(size).unwrap_or(0));
    let now = Rescaling { at: cx.at, writer: cx.writer.clone(), from, to };
    // KEDA and its HPA count as one.
    let down = scale_downs.undone_by(&now, UNDONE_PERCENT, cx.timing.prompt).filter(|down| {
        down.writer == now.writer || (down.writer.autoscales() && now.writer.autoscales())
    })?;
    // Two autoscalers write under one name, so their fight looks like this too.
    let (pattern, needed) = if autoscalers > 1 {
        (Pattern::Fight, CONTESTED_SCALE_DOWNS)
    } else {
        (Pattern::Flapping, FEW)
    };
    let case = Case { trace: scale_downs.measure(&down, &now, cx.lens(FEW)), needed };
    Some(cx.decide(RULES, &case, pattern).on(Some(edit.path()), case.trace))
}

#[cfg(test)]
mod tests {
    use crate::testing::scene::*;

    #[test]
    fn scale_downs_that_stand_for_a_while() {
        twins("autoscaling", "flapping", |looping| {
            let mut web = Object::deployment(replicas(10));
            for (_, at) in beats(15, 1800.0) {
                web.scale(at, HPA_CONTROLLER, 2);
                web.scale(at + if looping { 30.0 } else { 900.0 }, HPA_CONTROLLER, 10);
            }
            recording(&[&web])
        });
    }
}
