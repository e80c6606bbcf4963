//! Rules that clear a change by what it is, whatever came before.

use std::{ops::Range, slice, sync::LazyLock};

use super::table::{Context, Judgement, Rule};
use crate::{
    core::{
        fact::{Change, Effect},
        signal::Edit,
    },
    model::{
        config::{Config, Matcher, Subject},
        limits,
        object::{LAST_APPLIED, ObjectId, Path},
        verdict::{Gap, Reason, Verdict},
        writer::{Role, Writer},
    },
};

static BUILT_IN: LazyLock<Config> = LazyLock::new(|| {
    Config::parse(include_str!("heartbeats.yaml")).expect("the built-in heartbeats are valid")
});

/// Kinds in which built-in components describe the world outside the status too.
const MIRRORS: &[(&str, &str)] = &[
    ("", "Endpoints"),
    ("", "Node"),
    ("", "PersistentVolume"),
    ("", "PersistentVolumeClaim"),
    ("", "Pod"),
    ("apps", "ControllerRevision"),
    ("apps", "ReplicaSet"),
    ("batch", "Job"),
    ("discovery.k8s.io", "EndpointSlice"),
];

const HEARTBEAT: &str = "is listed as a heartbeat";

/// These changes join no series, whoever makes them.
const SET_ASIDE: &[Rule<Change>] = &[
    Rule::aside("leader-lock", "is a leader election record", |change, _| {
        let is_record = |text: &str| text.starts_with('{') && text.contains("\"renewTime\"");
        change.path.is_metadata() && change.after.as_str().is_some_and(is_record)
    }),
    Rule::aside("heartbeat", HEARTBEAT, |change, cx| {
        is_heartbeat(Some(&change.path), cx, |rule| !rule.names_managers())
    }),
];

/// The same, in a write that has other changes.
const BESIDE_OTHERS: &[Rule<Change>] =
    &[Rule::aside("last-applied", "only mirrors the other changes", |change, _| {
        change.path.last_name() == LAST_APPLIED
    })];

const REPORT: Rule<Change> =
    Rule::aside("built-in-report", "is kept up to date by Kubernetes itself", |change, cx| {
        is_report(cx.writer, cx.object, &change.path)
    });

/// The writer repeats itself for good reason. It is a loop only if someone else undoes it.
const EXCUSES: &[Rule<Change>] = &[
    REPORT,
    Rule::aside("built-in-upkeep", "is changed by Kubernetes itself", |change, cx| {
        cx.writer.is(Role::BuiltIn) && !change.path.is_replicas() && !lists_api_servers(cx.object)
    }),
    Rule::aside("heartbeat", "is listed as a heartbeat of its writer", |change, cx| {
        is_heartbeat(Some(&change.path), cx, Matcher::names_managers)
    }),
];

/// For a fact that changes no field.
const WHOLE_OBJECT: &[Rule<()>] =
    &[Rule::aside("heartbeat", HEARTBEAT, |(), cx| is_heartbeat(None, cx, |_| true))];

/// No pods are behind these endpoints. Each API server writes its own idea of them.
fn lists_api_servers(object: &ObjectId) -> bool {
    (&*object.namespace, &*object.name) == ("default", "kubernetes") && object.kind.is_endpoints()
}

fn is_report(writer: &Writer, object: &ObjectId, path: &Path) -> bool {
    let kind = &object.kind;
    let is_mirror =
        MIRRORS.iter().any(|(group, name)| kind.is(group, name)) && !lists_api_servers(object);
    let is_built_in = match writer {
        Writer::Unknown => is_mirror || kind.is_core(),
        writer => writer.is(Role::BuiltIn) && !writer.used_scale_subresource(),
    };
    is_built_in && (is_mirror || path.is_status())
}

/// Most writes in a cluster are reports by Kubernetes itself, and no rule needs their details.
pub(crate) fn is_worth_keeping(writer: &Writer, object: &ObjectId, path: &Path) -> bool {
    !is_report(writer, object, path)
}

pub(super) fn heartbeats_of<'a>(object: &ObjectId, config: &'a Config) -> Vec<&'a Matcher> {
    BUILT_IN
        .heartbeats
        .iter()
        .chain(&config.heartbeats)
        .filter(|rule| rule.covers(object))
        .collect()
}

fn is_heartbeat(field: Option<&Path>, cx: &Context<'_>, applies: fn(&Matcher) -> bool) -> bool {
    let managers = cx.writer.name().map(slice::from_ref).unwrap_or_default();
    let subject = Subject { object: cx.object, managers, field, pattern: None };
    cx.heartbeats.iter().any(|rule| applies(rule) && rule.matches(subject))
}

fn cleared(rules: &[Rule<Change>], change: &Change, cx: &Context<'_>) -> Option<Judgement> {
    Some(Judgement::alone(Some(&change.path), Verdict::Healthy(cx.clears(rules, change)?)))
}

pub(super) fn clears_object(cx: &Context<'_>) -> Option<Reason> {
    cx.clears(WHOLE_OBJECT, &())
}

/// `None` unless each change is a report, or the first of its part: that says too little, and most
/// parts never have a second.
pub(super) fn outright(changes: &[Change], cx: &Context<'_>) -> Option<Vec<Judgement>> {
    let judge = |change: &Change| match change.effect {
        Effect::Unspecified => Some(uncompared(change, cx)),
        _ => cleared(&[REPORT], change, cx),
    };
    changes.iter().map(judge).collect()
}

fn uncompared(change: &Change, cx: &Context<'_>) -> Judgement {
    let unknown = || Judgement::alone(Some(&change.path), Verdict::Unknown(Gap::NothingEarlier));
    cleared(&[REPORT], change, cx).unwrap_or_else(unknown)
}

/// Returns the changes that are left.
pub(super) fn set_aside(
    mut changes: Vec<Change>,
    cx: &Context<'_>,
    judgements: &mut Vec<Judgement>,
) -> Vec<Change> {
    let mut sift = |changes: &mut Vec<Change>, rules| {
        changes.retain(|change| {
            cleared(rules, change, cx).map(|aside| judgements.push(aside)).is_none()
        });
    };
    changes.retain(|change| change.path.bytes() <= limits::PATH_BYTES);
    sift(&mut changes, SET_ASIDE);
    if changes.len() > 1 {
        sift(&mut changes, BESIDE_OTHERS);
    }
    changes
}

/// The changes that are known in detail. If there are too many, the status comes last.
pub(super) fn measure(
    mut changes: Vec<Change>,
    versions: &Range<u64>,
    cx: &Context<'_>,
    judgements: &mut Vec<Judgement>,
) -> Vec<Edit> {
    let unspecified = changes.extract_if(.., |change| change.effect == Effect::Unspecified);
    judgements.extend(unspecified.map(|change| uncompared(&change, cx)));
    changes.sort_by_key(|change| change.path.is_status());
    let edit = |change| {
        let is_excused =
            cleared(EXCUSES, &change, cx).map(|excuse| judgements.push(excuse)).is_some();
        Edit::of(&cx.object.kind, change, cx.at, versions, is_excused)
    };
    changes.into_iter().take(limits::FIELDS).map(edit).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::testing::scene::*;

    #[test]
    fn a_leader_record_under_any_key() {
        twins("leader-lock", "churn", |looping| {
            let stamp = if looping { "seenTime" } else { "renewTime" };
            steadily(Object::named("v1", "ConfigMap", "lock"), "operator", 2.0, |_, at| {
                annotation(
                    "example.com/lock",
                    json!({"holderIdentity": "a", stamp: timestamp(at)}).to_string(),
                )
            })
        });
    }

    #[test]
    fn a_kind_that_is_all_heartbeat() {
        for patch in [|at| json!({"spec": {"renewTime": timestamp(at)}}), |_| json!({})] {
            let pattern = if patch(0.0) == json!({}) { "noop" } else { "churn" };
            twins("heartbeat", pattern, |looping| {
                let group = if looping { "example.com/v1" } else { "coordination.k8s.io/v1" };
                steadily(Object::named(group, "Lease", "lock"), "operator", 2.0, |_, at| patch(at))
            });
        }
    }

    #[test]
    fn the_last_applied_manifest_of_each_release() {
        twins("last-applied", "churn", |looping| {
            steadily(Object::widget(json!({})), "argocd-controller", 600.0, |n, _| {
                let mut patch =
                    annotation("kubectl.kubernetes.io/last-applied-configuration", random_text(n));
                patch["spec"] = json!({"version": if looping { 1 } else { n }});
                patch
            })
        });
    }

    #[test]
    fn what_kubernetes_reports_about_the_world() {
        type Patch = fn(usize) -> Value;
        let reports: [(_, _, _, Patch); 3] = [
            (
                "Pod",
                "kubelet",
                2.0,
                |n| json!({"status": {"conditions": [{"type": "Ready", "status": (["True", "False"][n % 2])}]}}),
            ),
            (
                "Endpoints",
                HPA_CONTROLLER,
                30.0,
                |n| json!({"subsets": [{(["addresses", "notReadyAddresses"][n % 2]): [{"ip": "192.0.2.1"}]}]}),
            ),
            (
                "Node",
                HPA_CONTROLLER,
                45.0,
                |n| json!({"spec": {"taints": (n % 2 == 1).then(|| json!([{"key": "node.kubernetes.io/not-ready"}]))}}),
            ),
        ];
        for (kind, reporter, period, patch) in reports {
            twins("built-in-report", "fight", |looping| {
                let manager = if looping { "agent" } else { reporter };
                steadily(Object::named("v1", kind, "flaky"), manager, period, |n, _| patch(n))
            });
        }
    }

    #[test]
    fn the_addresses_of_the_api_servers_mirror_no_pods() {
        twins("built-in-report", "fight", |looping| {
            let namespace =
                json!({"metadata": {"namespace": if looping { "default" } else { "shop" }}});
            let endpoints =
                Object::new("v1", "Endpoints", "kubernetes", "kube-apiserver", namespace);
            steadily(
                endpoints,
                "kube-apiserver",
                5.0,
                |n, _| json!({"subsets": [{"addresses": [{"ip": format!("192.0.2.{}", n % 2)}]}]}),
            )
        });
    }

    #[test]
    fn a_revision_that_kubernetes_counts() {
        twins("built-in-upkeep", "churn", |looping| {
            let manager = if looping { "operator" } else { HPA_CONTROLLER };
            steadily(Object::deployment(json!({})), manager, 1.0, |n, _| {
                annotation("revision", n.to_string())
            })
        });
    }
}
