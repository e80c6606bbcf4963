//! `noop`: writes that change only resourceVersion and managedFields.
//! `silent`: the same, where the server does not even store them.

use std::time::Duration;

use super::{
    table::{Context, Judgement, Rule, outlasts, repeats},
    thresholds::{COMPANION_REPEATS, FEW, REQUEUE},
};
use crate::{
    core::{
        fact::{Attempt, Deed},
        signal::{Beat, Idling, Nature, Signals, Trace},
    },
    model::{
        object::Document,
        pattern::Pattern,
        request::{Target, Verb},
        verdict::Verdict,
        writer::Role,
    },
};

/// Where HPAs are stored as autoscaling/v1, the HPA controller makes such a write to a healthy HPA
/// whenever an external reading stays the same.
const WRITERS: &[Rule<()>] =
    &[Rule::aside("built-in-noop", "is rewritten as it is by Kubernetes itself", |(), cx| {
        cx.writer.is(Role::BuiltIn)
    })];

const ROUTINE: &str = "is applied or reported again, which the server does not store";

const RULES: &[Rule<Case>] = &[
    Rule::healthy("beside-real-write", "gets an idle write beside each real one", |case, cx| {
        cx.pace(&case.idling.own).follows(&case.own_revisions)
    }),
    // A writer that has backed off still fails. Any other that has slowed down to this is cured.
    Rule::healthy("routine-request", ROUTINE, |case, cx| {
        case.reports_failure && case.is_routine(cx) && !case.backs_off(cx)
    }),
    Rule::aside("routine-request", ROUTINE, |case, cx| {
        !case.reports_failure && case.is_routine(cx)
    }),
    Rule::Needs(|case, _| repeats(case.idling.own.len(), FEW, "idle writes by one manager")),
    Rule::healthy(
        "irregular",
        "is rewritten as it is at irregular times, as by releases",
        |case, cx| {
            let pace = cx.pace(&case.idling.own);
            !pace.is_steady(FEW) && !pace.is_quick(FEW) && !case.backs_off(cx)
        },
    ),
    // Whatever is starting reports that it is not ready.
    Rule::Needs(|case, cx| {
        case.reports_failure.then(|| outlasts(&case.idling.trace, cx.timing.status_burst))?
    }),
    // The writes that it does store may turn out to be the loop, and one in a status takes its time.
    Rule::Needs(|case, cx| {
        let wait = if case.also_stores(cx) { cx.timing.status_burst } else { Duration::ZERO };
        outlasts(&case.idling.trace, cx.timing.burst + wait)
    }),
];

/// Why a writer may send an unchanged object in good health.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Habit {
    None,
    /// It applies or reports on a timer, as many tools are meant to.
    Routine,
    /// It may have sent a patch.
    Unknown,
}

impl Habit {
    fn of(Attempt { verb, target }: Attempt, cx: &Context<'_>) -> Self {
        match verb {
            _ if target != Target::Object || cx.writer.is(Role::GitOps) => Self::Routine,
            Verb::UpdateOrPatch if !cx.writer.edits_by_patch() => Self::Unknown,
            Verb::UpdateOrPatch | Verb::Patch => Self::Routine,
            _ => Self::None,
        }
    }
}

struct Case {
    idling: Idling,
    habit: Habit,
    /// It is a write to a status that says that its controller fails.
    reports_failure: bool,
    /// The writer's changes to what the object asks for, and those to anything.
    own_revisions: Beat,
    own_changes: Beat,
}

impl Case {
    fn is_routine(&self, cx: &Context<'_>) -> bool {
        let pace = cx.pace(&self.idling.own);
        match self.habit {
            Habit::None => false,
            Habit::Routine => pace.is_cool(FEW),
            Habit::Unknown => !pace.averages(pace.so_far(FEW), cx.timing.prompt / REQUEUE),
        }
    }

    fn backs_off(&self, cx: &Context<'_>) -> bool {
        self.reports_failure && cx.pace(&self.idling.own).backs_off(FEW)
    }

    fn also_stores(&self, cx: &Context<'_>) -> bool {
        let changes = &self.own_changes;
        changes.len() >= COMPANION_REPEATS
            && cx.at.since(changes.start(1)) <= 2 * changes.period().max(cx.timing.hot)
    }
}

pub(super) fn outright(cx: &Context<'_>) -> Option<Judgement> {
    Some(Judgement::alone(None, Verdict::Healthy(cx.clears(WRITERS, &())?)))
}

pub(super) fn judge(
    deed: &Deed,
    object: &Document<'_>,
    signals: &mut Signals,
    cx: &Context<'_>,
) -> Judgement {
    if let Some(judgement) = outright(cx) {
        return judgement;
    }
    let attempt = if let Deed::NotStored(attempt) = deed { Some(*attempt) } else { None };
    let habit = attempt.map_or(Habit::None, |attempt| Habit::of(attempt, cx));
    let reports_failure = attempt.is_some_and(|attempt| attempt.target == Target::Status)
        && object.failure().is_some();
    let (pattern, series) = match attempt {
        Some(_) => (Pattern::Silent, signals.unstored_of(cx.writer)),
        None => (Pattern::Noop, &mut signals.idle),
    };
    // A tool that applies every object of a cluster on a timer must not fill a series for each.
    let is_past = series.last_time().is_some_and(|last| cx.at.since(last) > cx.timing.prompt);
    if habit != Habit::None && !reports_failure && is_past {
        series.clear();
    }
    let case = Case {
        idling: Idling::measure(series, cx.at, cx.writer, cx.lens(FEW)),
        habit,
        reports_failure,
        own_revisions: signals.revisions.beat_of(cx.writer),
        own_changes: attempt.map(|_| signals.among_unstored.beat_of(cx.writer)).unwrap_or_default(),
    };
    let backs_off = case.backs_off(cx);
    let nature = attempt.map_or(Nature::Plain, |attempt| Nature::Unstored { attempt, backs_off });
    cx.decide(RULES, &case, pattern).on(None, Trace { nature, ..case.idling.trace })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::testing::{report_on, scene::*};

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
    fn a_failing_status_that_is_sent_again_on_a_timer_or_with_a_back_off() {
        twins("routine-request", "silent", |looping| {
            let gap =
                |n: usize| if looping { 10.0 * 2_f64.powi(n as i32) } else { 60.0 * n as f64 };
            log_of((0..8).map(|n| {
                let mut event = request(gap(n), "operator", "patch/status", 7, 2);
                event["responseObject"]["status"] =
                    json!({"conditions": [{"type": "Ready", "status": "False"}]});
                event
            }))
        });
    }

    #[test]
    fn a_status_that_fails_while_its_object_starts() {
        for (tries, findings) in [(14, 0), (17, 1)] {
            let log = log_of(retries(tries).map(|at| {
                let mut event = request(at, "operator", "update/status", 7, 2);
                event["responseObject"]["status"] =
                    json!({"conditions": [{"type": "Ready", "status": "False"}]});
                event
            }));
            assert_eq!(report_on(&log, None)["findings"].as_array().unwrap().len(), findings);
        }
    }

    #[test]
    fn removing_the_last_finalizer_is_no_idle_write() {
        for (finalizers, findings) in [(json!([]), 0), (json!(["example.com/hold"]), 1)] {
            let log = log_of(beats(20, 2.0).map(|(_, at)| {
                let mut event = request(at, "operator", "update", 7, 2);
                let metadata = &mut event["responseObject"]["metadata"];
                (metadata["deletionTimestamp"], metadata["finalizers"]) =
                    (json!(timestamp(0.0)), finalizers.clone());
                event
            }));
            assert_eq!(report_on(&log, None)["findings"].as_array().unwrap().len(), findings);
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
