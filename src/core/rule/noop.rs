//! `noop`: writes that change only resourceVersion and managedFields.
//! `silent`: the same, where the server does not even store them.

use super::{
    table::{Context, Judgement, Rule, outlasts, repeats},
    thresholds::FEW,
};
use crate::{
    core::{
        fact::Deed,
        signal::{Idling, Signals},
    },
    model::{observation::Verb, pattern::Pattern, verdict::Verdict, writer::Role},
};

/// Where HPAs are stored as autoscaling/v1, the HPA controller makes such a write to a healthy HPA
/// whenever an external reading stays the same.
const WRITERS: &[Rule<()>] =
    &[Rule::aside("built-in-noop", "is rewritten as it is by Kubernetes itself", |(), cx| {
        cx.writer.is(Role::BuiltIn)
    })];

const RULES: &[Rule<Case>] = &[
    Rule::healthy("beside-real-write", "gets an idle write beside each real one", |case, cx| {
        cx.pace(&case.idling.own).follows(&case.idling.own_revisions)
    }),
    Rule::healthy(
        "routine-request",
        "is applied or reported again, which the server does not store",
        |case, cx| case.is_routine && cx.pace(&case.idling.own).is_cool(FEW),
    ),
    Rule::Needs(|case, _| repeats(case.idling.own.len(), FEW, "idle writes by one manager")),
    Rule::healthy(
        "irregular",
        "is rewritten as it is at irregular times, as by releases",
        |case, cx| {
            let pace = cx.pace(&case.idling.own);
            !case.is_routine && !pace.is_steady(FEW) && !pace.is_quick(FEW)
        },
    ),
    Rule::Needs(|case, cx| outlasts(&case.idling.trace, cx.timing.burst)),
];

struct Case {
    idling: Idling,
    /// Applying or reporting again on a timer is how many tools are meant to work.
    is_routine: bool,
}

pub(super) fn outright(cx: &Context<'_>) -> Option<Judgement> {
    Some(Judgement::alone(None, Verdict::Healthy(cx.clears(WRITERS, &())?)))
}

pub(super) fn judge(deed: &Deed, signals: &mut Signals, cx: &Context<'_>) -> Judgement {
    outright(cx).unwrap_or_else(|| {
        let (pattern, series, is_routine) = match *deed {
            Deed::NotStored { verb, to_subresource } => {
                let is_routine =
                    verb == Verb::Patch || to_subresource || cx.writer.is(Role::GitOps);
                (Pattern::Silent, &mut signals.unstored, is_routine)
            }
            _ => (Pattern::Noop, &mut signals.idle, false),
        };
        let idling = Idling::measure(series, &signals.revisions, cx.at, cx.writer, cx.lens(FEW));
        let case = Case { idling, is_routine };
        cx.decide(RULES, &case, pattern).on(None, case.idling.trace)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::testing::scene::*;

    #[test]
    fn the_hpa_controllers_idle_status_writes() {
        twins("built-in-noop", "noop", |looping| {
            let manager = if looping { "operator" } else { HPA_CONTROLLER };
            steadily(Object::hpa("web", "web"), manager, 15.0, |_, _| json!({"status": {}}))
        });
    }

    #[test]
    fn an_idle_write_after_each_release() {
        twins("beside-real-write", "noop", |looping| {
            let mut widget = Object::widget(json!({}));
            for (n, at) in beats(12, 600.0) {
                let releaser = if looping { "someone-else" } else { "deployer" };
                widget.update(at, releaser, json!({"spec": {"version": n}}));
                widget.update(at + 2.0, "deployer", json!({}));
            }
            recording(&[&widget])
        });
    }

    #[test]
    fn a_periodic_apply_that_is_not_stored() {
        for period in [600.0, 30.0] {
            twins("routine-request", "silent", |looping| {
                let applies = beats(40, if looping { 2.0 } else { period });
                lines(&Vec::from_iter(
                    applies.map(|(_, at)| request(at, "kustomize-controller", "patch", 7, 2)),
                ))
            });
        }
    }

    #[test]
    fn an_unchanged_object_that_is_applied_with_each_release() {
        twins("irregular", "noop", |looping| {
            let mut hpa = Object::hpa("web", "web");
            times(30, looping)
                .into_iter()
                .for_each(|at| hpa.apply(at, "argocd-controller", json!({})));
            recording(&[&hpa])
        });
    }
}
