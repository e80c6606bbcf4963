//! Describes one change by itself: a heartbeat, a lock, or a report by Kubernetes.

use std::{slice, sync::LazyLock};

use super::{Context, Judgement, value::place_of};
use crate::{
    core::{
        description::{Beside, Description, Repetition, Sign, ValueClass},
        fact::{self, Change, Write},
        rule::{self, Effect, ONE_OFF},
        signal::Edit,
    },
    model::{
        config::{Config, Matcher, Subject},
        limits,
        object::{LAST_APPLIED, ObjectId, Path},
        verdict::{Gap, Verdict},
        writer::{Role, Writer},
    },
};

static BUILT_IN: LazyLock<Config> = LazyLock::new(|| {
    Config::parse(include_str!("heartbeats.yaml")).expect("the built-in heartbeats are valid")
});

/// What Kubernetes writes to any field of these kinds counts as a status.
const KEPT_BY_KUBERNETES: &[(&str, &str)] = &[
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

/// No pods are behind these endpoints. Each API server writes its own idea of them.
fn lists_api_servers(object: &ObjectId) -> bool {
    (&*object.namespace, &*object.name) == ("default", "kubernetes") && object.kind.is_endpoints()
}

fn is_report(writer: &Writer, object: &ObjectId, path: &Path) -> bool {
    let kind = &object.kind;
    let is_mirror = KEPT_BY_KUBERNETES.iter().any(|(group, name)| kind.is(group, name))
        && !lists_api_servers(object);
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
    BUILT_IN.heartbeats.iter().chain(&config.heartbeats).filter(|it| it.covers(object)).collect()
}

/// The heartbeat that matches. One that holds for any writer comes first.
fn heartbeat<'a>(field: Option<&Path>, cx: &Context<'a>) -> Option<&'a Matcher> {
    let managers = cx.writer.name().map(slice::from_ref).unwrap_or_default();
    let subject = Subject { object: &cx.object.id, managers, field, pattern: None };
    cx.heartbeats
        .iter()
        .copied()
        .filter(|it| it.matches(subject))
        .min_by_key(|it| it.names_managers())
}

fn report(cx: &Context<'_>) -> Description {
    let mut it = cx.describe(Repetition::Change);
    it.writer = Role::BuiltIn;
    it
}

fn describe(change: &Change, has_others: bool, cx: &Context<'_>) -> Description {
    let (path, heartbeat) = (&change.path, heartbeat(Some(&change.path), cx));
    let is_lock = |text: &str| text.starts_with('{') && text.contains("\"renewTime\"");
    let mut it = cx.describe(Repetition::Change);
    if is_report(cx.writer, &cx.object.id, path) {
        it = report(cx);
    } else {
        it.place = place_of(path, cx);
        it.writer = if lists_api_servers(&cx.object.id) { Role::Controller } else { it.writer };
    }
    it.value = match () {
        _ if path.is_metadata() && change.after.as_str().is_some_and(is_lock) => ValueClass::Lock,
        _ if heartbeat.is_some() => ValueClass::Heartbeat,
        _ if path.last_name() == LAST_APPLIED => ValueClass::LastApplied,
        _ => ValueClass::Other,
    };
    it.beside = if has_others { Beside::News } else { Beside::Nothing };
    it.with(Sign::OfThisWriter, heartbeat.is_some_and(Matcher::names_managers))
}

/// The verdict on a fact that changes no field, if the whole object is a heartbeat.
pub(super) fn of_whole_object(cx: &Context<'_>) -> Option<Judgement> {
    let mut it = cx.describe(Repetition::Change);
    it.value = heartbeat(None, cx).map(|_| ValueClass::Heartbeat)?;
    cx.judge_alone(it, None)
}

/// `None` unless each change is a report, or the first of its part. A first change says too little,
/// and most parts never have a second.
pub(super) fn judge_without_signals(
    changes: &[Change],
    cx: &Context<'_>,
) -> Option<Vec<Judgement>> {
    let judge = |change: &Change| match change.effect {
        fact::Effect::Unspecified => Some(uncompared(change, cx)),
        _ => as_report(change, cx),
    };
    changes.iter().map(judge).collect()
}

fn as_report(change: &Change, cx: &Context<'_>) -> Option<Judgement> {
    is_report(cx.writer, &cx.object.id, &change.path)
        .then(|| cx.judge_alone(report(cx), Some(&change.path)))?
}

fn uncompared(change: &Change, cx: &Context<'_>) -> Judgement {
    let unknown = || Judgement::alone(Some(&change.path), Verdict::Unknown(Gap::NothingEarlier));
    as_report(change, cx).unwrap_or_else(unknown)
}

/// Judges each change by itself, and returns those that go on to a series. If there are too many,
/// the status comes last.
pub(super) fn edits(write: Write, cx: &Context<'_>, judgements: &mut Vec<Judgement>) -> Vec<Edit> {
    let Write { mut changes, versions, .. } = write;
    changes.retain(|change| change.path.bytes() <= limits::PATH_BYTES);
    changes.sort_by_key(|change| change.path.is_status());
    let has_others = changes.len() > 1;
    let edit = |change: Change| {
        let (verdict, effect) = rule::judge(&describe(&change, has_others, cx), cx.timing);
        let is_cleared = verdict != Verdict::Healthy(ONE_OFF);
        let is_ignored = is_cleared && effect == Effect::Ignored;
        if change.effect == fact::Effect::Unspecified && !is_ignored {
            judgements.push(uncompared(&change, cx));
            return None;
        }
        judgements.extend(is_cleared.then(|| Judgement::alone(Some(&change.path), verdict)));
        (!is_ignored).then(|| Edit::of(&cx.object.id.kind, change, cx.at, &versions, is_cleared))
    };
    changes.into_iter().filter_map(edit).take(limits::FIELDS).collect()
}
