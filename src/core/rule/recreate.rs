//! `recreate`: the same thing is deleted and created again under one name.

use super::{
    pace::Pace,
    table::{Context, Judgement, Rule, outlasts, repeats},
    thresholds::{FEW, FIRST_OF_FEW, MANY},
};
use crate::{
    core::signal::{Recreation, Signals, content_of},
    model::{
        object::Document,
        pattern::Pattern,
        tool::Source,
        writer::{Role, Writer},
    },
};

const RULES: &[Rule<Case>] = &[
    Rule::healthy("new-spec", "is replaced under its name by something else", |case, _| {
        case.recreation.has_new_content
    }),
    Rule::one_off(|case, _| case.recreation.trace.beat.len() < FIRST_OF_FEW),
    // These do not name what they follow as their owner.
    Rule::healthy("follows-workload", "comes and goes with a Service or a pod", |case, cx| {
        let kind = &cx.object.kind;
        case.maker == Maker::Kubernetes
            && (kind.is("", "Endpoints") || kind.is("storage.k8s.io", "VolumeAttachment"))
    }),
    // A drain, a schedule or a backup leaves it away. What is lost is put back at once.
    Rule::healthy("stays-away", "stays away for a while after each deletion", |case, cx| {
        // A GitOps tool puts back what is missing at its next sync, however late that is.
        let is_temporary = case.recreation.is_mostly_absent && !cx.writer.is(Role::GitOps);
        let is_unhurried =
            matches!(case.maker, Maker::Kubernetes | Maker::Owner) || cx.writer.is(Role::Command);
        (is_temporary || is_unhurried) && !case.is_put_back(cx)
    }),
    // Whoever only wants it to exist brings it back when it expires or is pruned, and loops.
    Rule::healthy("rerun", "completes, and is then replaced for the next run", |case, cx| {
        let pace = case.pace(cx);
        case.maker == Maker::Other
            && case.was_done
            && !(case.expires || case.is_prunable || cx.writer.is(Role::GitOps))
            && !pace.is_quick(pace.so_far(FEW))
    }),
    Rule::healthy(
        "scratch-namespace",
        "is a namespace that is built anew for each run",
        |case, cx| {
            let pace = case.pace(cx);
            cx.object.kind.is_namespace()
                && !cx.writer.is(Role::GitOps)
                && !pace.is_quick(pace.so_far(FEW))
        },
    ),
    // Each release replaces these at once, and a few releases can look steady.
    Rule::Needs(|case, cx| {
        let pace = case.pace(cx);
        let is_slow_release = case.maker == Maker::Release
            && !case.is_scripted(cx)
            && !pace.is_quick(pace.so_far(FEW));
        let needed = if is_slow_release && pace.is_steady(pace.so_far(FEW)) { MANY } else { FEW };
        repeats(pace.beat.len(), needed, "creations")
    }),
    Rule::healthy("hook", "is replaced with each release", |case, cx| {
        let pace = case.pace(cx);
        match case.maker {
            Maker::Release => case.is_scripted(cx) || !(pace.is_steady(MANY) || pace.is_quick(FEW)),
            // Unless it deleted itself.
            Maker::Other => {
                cx.object.kind.is("batch", "Job") && !case.expires && !case.is_regular(cx)
            }
            Maker::Owner => cx.object.kind.is("batch", "Job") && !case.is_regular(cx),
            Maker::Kubernetes => false,
        }
    }),
    Rule::healthy("irregular", "is deleted and created again at irregular times", |case, cx| {
        match case.maker {
            Maker::Kubernetes => !case.is_regular(cx),
            Maker::Other => !case.is_regular(cx) && !case.is_put_back(cx),
            Maker::Release | Maker::Owner => false,
        }
    }),
    Rule::Needs(|case, cx| outlasts(&case.recreation.trace, cx.timing.burst)),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Maker {
    /// A built-in controller, or anything that makes a pod.
    Kubernetes,
    /// A command, or a tool that runs a hook.
    Release,
    /// The controller of its owner, which has had time to use it.
    Owner,
    Other,
}

struct Case {
    recreation: Recreation,
    maker: Maker,
    expires: bool,
    is_prunable: bool,
    was_done: bool,
}

impl Case {
    fn pace<'a>(&'a self, cx: &Context<'a>) -> Pace<'a> {
        cx.pace(&self.recreation.trace.beat)
    }

    fn is_regular(&self, cx: &Context<'_>) -> bool {
        self.pace(cx).is_steady(FEW) || self.pace(cx).is_quick(FEW)
    }

    /// A script on a timer replaces what it made.
    fn is_scripted(&self, cx: &Context<'_>) -> bool {
        cx.writer.is(Role::Command) && self.pace(cx).is_deliberate()
    }

    fn is_put_back(&self, cx: &Context<'_>) -> bool {
        self.recreation.longest_absence <= cx.timing.prompt
    }
}

/// It has nothing but a name, so its creator leaves no trace.
fn is_default_account(object: &Document<'_>, writer: &Writer) -> bool {
    object.id.kind.is("", "ServiceAccount")
        && &*object.id.name == "default"
        && *writer == Writer::Unknown
}

fn is_hook(object: &Document<'_>) -> bool {
    ["helm.sh/hook", "argocd.argoproj.io/hook"].iter().any(|key| object.annotation(key).is_some())
}

pub(super) fn judge(
    object: &Document<'_>,
    signals: &mut Signals,
    cx: &Context<'_>,
) -> Option<Judgement> {
    let kind = &object.id.kind;
    let is_prunable = cx.writer.is(Role::Controller) && Source::pruner_of(object).is_some();
    // An operator makes up new credentials when its Secret is pruned.
    let unasked: &[_] =
        if is_prunable && kind.is_secret() { &["status", "data"] } else { &["status"] };
    let recreation =
        signals.lives.created(cx.at, cx.writer, content_of(object, unasked), cx.lens(FEW))?;
    let maker =
        if kind.is_pod() || cx.writer.is(Role::BuiltIn) || is_default_account(object, cx.writer) {
            Maker::Kubernetes
        } else if is_hook(object) || cx.writer.is(Role::Command) {
            Maker::Release
        } else if object.controller().is_some()
            && !is_prunable
            && recreation.lived > Some(cx.timing.hot)
        {
            Maker::Owner
        } else {
            Maker::Other
        };
    let case = Case {
        recreation,
        maker,
        expires: object.expires(),
        is_prunable,
        was_done: signals.lives.was_done,
    };
    Some(cx.decide(RULES, &case, Pattern::Recreate).on(None, case.recreation.trace))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::testing::scene::*;

    /// At each of these times it is created again, after it was away for so long.
    fn recreated(mut object: Object, manager: &str, times: &[f64], away: f64) -> String {
        for at in times {
            object.delete(at - away);
            object.create(*at, manager);
        }
        recording(&[&object])
    }

    #[test]
    fn a_pod_that_is_replaced_under_its_name() {
        twins("new-spec", "recreate", |looping| {
            let mut pod = Object::named("v1", "Pod", "db-0");
            for (n, at) in beats(10, 300.0) {
                pod.delete(at);
                pod.redefine(json!({"spec": {"containers": [{"image": format!("db:{}", if looping { 0 } else { n })}]}}));
                pod.create(at + 1.0, HPA_CONTROLLER);
            }
            recording(&[&pod])
        });
    }

    #[test]
    fn endpoints_that_go_with_their_service() {
        twins("follows-workload", "recreate", |looping| {
            let object =
                Object::named("v1", if looping { "ServiceAccount" } else { "Endpoints" }, "web");
            recreated(object, HPA_CONTROLLER, &times(10, true), 1.0)
        });
    }

    #[test]
    fn a_child_that_its_owner_makes_for_each_backup() {
        twins("stays-away", "recreate", |looping| {
            let owner = owned_by("example.com/v1", "Widget", "thing");
            let claim = Object::new("v1", "PersistentVolumeClaim", "copy", "operator", owner);
            let hours = Vec::from_iter(beats(12, 3600.0).map(|(_, at)| at));
            recreated(claim, "operator", &hours, if looping { 1.0 } else { 3500.0 })
        });
    }

    #[test]
    fn an_object_that_is_absent_for_most_of_each_cycle() {
        twins("stays-away", "recreate", |looping| {
            let object = Object::named("v1", "ConfigMap", "fixture");
            recreated(object, "tester", &times(12, true), if looping { 200.0 } else { 400.0 })
        });
    }

    #[test]
    fn a_namespace_that_each_run_builds_anew() {
        twins("scratch-namespace", "recreate", |looping| {
            let object =
                Object::named("v1", if looping { "ConfigMap" } else { "Namespace" }, "e2e");
            recreated(object, "tester", &times(12, true), 5.0)
        });
    }

    #[test]
    fn a_job_that_is_replaced_with_each_release() {
        for content in [json!({}), annotation("helm.sh/hook", "pre-upgrade")] {
            twins("hook", "recreate", |looping| {
                let job = Object::new("batch/v1", "Job", "migrate", "helm", content.clone());
                recreated(job, "argocd-controller", &times(14, looping), 1.0)
            });
        }
    }

    #[test]
    fn a_task_that_a_scheduler_submits_under_one_name() {
        for (manager, state) in [("scheduler", "RUNNING"), ("argocd-controller", "COMPLETED")] {
            twins("rerun", "recreate", |looping| {
                let (manager, state) =
                    if looping { (manager, state) } else { ("scheduler", "COMPLETED") };
                let task = Object::widget(json!({"status": {"taskState": {"state": state}}}));
                recreated(task, manager, &times(12, true), 1.0)
            });
        }
    }

    #[test]
    fn a_config_map_that_a_script_replaces() {
        twins("hook", "recreate", |looping| {
            let manager = if looping { "operator" } else { "kubectl-create" };
            recreated(Object::named("v1", "ConfigMap", "list"), manager, &times(14, true), 1.0)
        });
    }

    #[test]
    fn a_pod_that_is_drained_now_and_then() {
        twins("irregular", "recreate", |looping| {
            recreated(Object::named("v1", "Pod", "db-0"), HPA_CONTROLLER, &times(10, looping), 1.0)
        });
    }
}
