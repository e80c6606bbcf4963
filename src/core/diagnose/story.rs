//! Says who does what, for the first line of a finding.

use std::sync::Arc;

use super::{Case, by_product, resync};
use crate::{
    core::{
        fact::{End, Family},
        signal::{Detail, Side, Spawn, Volume},
    },
    model::{
        pattern::Pattern,
        request::Target,
        route::Address,
        shown::Shown,
        text::and_list,
        tool,
        writer::{Role, Writer},
    },
};

const DISCOVERY: &str = "the API's discovery documents";

/// The writers, and the ending of a verb after them.
fn subject(case: &Case<'_>) -> (String, &'static str) {
    let names = super::distinct(case.writers().map(|writer| name(case, writer)).collect());
    match names.len() {
        0 => ("several writers".into(), ""),
        count => (and_list(names), if count == 1 { "s" } else { "" }),
    }
}

/// For the stories that list values, or are too long for a line.
pub(super) fn brief(case: &Case<'_>) -> Option<String> {
    let (who, s) = subject(case);
    if let Some(Volume { route, .. }) = case.repeat.trace.volume.as_deref() {
        let writer = case.writers().next()?;
        let (who, verb) = (writer.name().or(writer.account())?, route.verb.name());
        let what = if route.is_discovery() { DISCOVERY.into() } else { route.resource_name() };
        return Some(asking(case, who, verb, &what));
    }
    let field = case.field()?;
    matches!(case.repeat.pattern, Pattern::Fight | Pattern::Flapping).then(|| match s {
        "" => format!("{who} keep overwriting {field}"),
        _ => format!("{who} keeps changing {field} back and forth"),
    })
}

pub(super) fn tell(case: &Case<'_>) -> String {
    let field = case.field().map(ToString::to_string).unwrap_or_default();
    let (who, s) = subject(case);
    if let Some(volume) = &case.repeat.trace.volume {
        return requests(case, volume);
    } else if let Some(story) = by_product::story(case, &who).or_else(|| resync::story(case, &who))
    {
        return story;
    }
    match case.repeat.pattern {
        Pattern::Noop => format!("{who} keep{s} rewriting it without changing anything"),
        Pattern::Silent => {
            format!("{who} keep{s} sending what is already stored")
        }
        Pattern::Rejected => match case.detail() {
            Detail::Refused { attempt, refusal, .. } => {
                let what = match attempt.target {
                    Target::Object => "it".into(),
                    target => format!("its {}", target.subresource()),
                };
                let field = refusal.fields.first().map(|field| format!(" for {field}"));
                let (verb, field) = (attempt.verb.name(), field.unwrap_or_default());
                format!("{who} keeps trying to {verb} {what}, and gets {refusal}{field}")
            }
            _ => String::new(),
        },
        Pattern::Reorder => format!("{who} keep{s} shuffling {field}"),
        Pattern::Churn => format!("{who} keep{s} giving {field} a fresh value"),
        Pattern::Growth => format!("{who} keep{s} making {field} larger"),
        Pattern::Recreate if case.repeat.trace.sides.iter().any(|side| side.value.is_some()) => {
            let act =
                |side: &Side| if side.value.is_some() { "deletes it" } else { "creates it again" };
            and_list(
                case.repeat
                    .trace
                    .sides
                    .iter()
                    .map(|side| format!("{} {}", name(case, &side.writer), act(side))),
            )
        }
        Pattern::Recreate => format!("it is deleted and {who} create{s} it again"),
        Pattern::Spawn => case.spawn().map(|spawn| spawning(case, spawn)).unwrap_or_default(),
        _ => turns(case, &field),
    }
}

/// "the account system:serviceaccount:ops:agent keeps asking to list pods (shop/*), far faster than..."
fn requests(case: &Case<'_>, Volume { route, addresses, suspects, .. }: &Volume) -> String {
    const MAX_NAMED: usize = 3;
    let who = match case.writers().next() {
        Some(Writer::Proven { name, account: Some(account), .. }) => format!("{name} ({account})"),
        Some(writer) => name(case, writer),
        None if suspects.is_empty() => "an unknown client".into(),
        None => format!("a client (perhaps {})", suspects.join(" or ")),
    };
    let named = addresses.iter().filter(|it| **it != Address::default()).map(Address::to_string);
    let mut named = Vec::from_iter(named);
    named.splice(MAX_NAMED.min(named.len()).., (named.len() > MAX_NAMED).then(|| "others".into()));
    let what = match (route.resource_name(), and_list(named)) {
        _ if route.is_discovery() => DISCOVERY.into(),
        (resource, named) if named.is_empty() => resource,
        (resource, named) => format!("{resource} ({named})"),
    };
    asking(case, &who, route.verb.name(), &what)
}

fn asking(case: &Case<'_>, who: &str, verb: &str, what: &str) -> String {
    match case.detail() {
        Detail::Refused { refusal, .. } => {
            format!("{who} keeps trying to {verb} {what}, and gets {refusal}")
        }
        Detail::Read(Some(code)) => format!("{who} keeps trying to {verb} {what}, and gets {code}"),
        Detail::Read(None) => {
            format!("{who} keeps asking to {verb} {what}, far faster than they change")
        }
        _ => format!("{who} keeps asking to {verb} {what} with what is already stored"),
    }
}

/// "kube-controller-manager keeps creating Pods for ReplicaSet web-7d9c, and kubelet fails them (Evicted)"
fn spawning(case: &Case<'_>, Spawn { family, end, .. }: &Spawn) -> String {
    let Family { owner, kind, has_owner } = &**family;
    let members = if kind.is_pod() { "Pods".into() } else { format!("{} objects", kind.name) };
    let place = if *has_owner {
        format!("for {} {}", owner.kind.name, owner.name)
    } else {
        format!("named {}*", owner.name)
    };
    let ender = case.ender();
    let by = |verb: &str, passive: &str| match &ender {
        Some(ender) => format!("{ender} {verb} them"),
        None => format!("they are {passive}"),
    };
    let aside = |reason: &Option<Arc<str>>| {
        reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default()
    };
    let fate = match end {
        Some(End::Failed(reason)) => {
            format!("{}{}", by("fails", "marked as failed"), aside(reason))
        }
        Some(End::Deleted(reason)) => {
            format!("{} before they are of use{}", by("deletes", "deleted"), aside(reason))
        }
        Some(End::Orphaned(Some(label))) => format!(
            "{} orphans them by changing or stripping the label {label}",
            ender.as_deref().unwrap_or("an unrecorded writer")
        ),
        Some(End::Orphaned(None)) => "they are orphaned".into(),
        None => "they pile up".into(),
    };
    format!("{} keeps creating {members} {place}, and {fate}", case.creator())
}

/// "argocd-controller sets spec.replicas to 2 and kube-controller-manager (HPA search) to 5"
fn turns(case: &Case<'_>, field: &str) -> String {
    let (mut previous, labels): (Option<&Side>, _) = (None, case.repeat.trace.labels());
    let clauses = case.repeat.trace.sides.iter().map(|side| {
        let target = if previous.is_none() { field } else { "it" };
        let who = match previous {
            Some(previous) if previous.writer.is_same_client(&side.writer) => "then".into(),
            _ => name(case, &side.writer),
        };
        let followed_a_value =
            previous.is_some_and(|previous| previous.value != Some(Shown::Absent));
        let lookalike = previous.is_some_and(|previous| previous.value == side.value);
        previous = Some(side);
        match &side.value {
            None | Some(Shown::Absent) => format!("{who} removes {target}"),
            Some(_) if lookalike => format!("{who} to another"),
            Some(value) if followed_a_value => format!("{who} to {}", labels.describe(value)),
            Some(value) => format!("{who} sets {target} to {}", labels.describe(value)),
        }
    });
    and_list(clauses)
}

fn name(case: &Case<'_>, writer: &Writer) -> String {
    let on_replicas = case.field().is_some_and(|field| field.is_replicas());
    let hpas = and_list(case.hpas().iter().map(|hpa| &hpa.id.name));
    match writer {
        Writer::Proven { name, role: Role::BuiltIn, .. } if on_replicas && !hpas.is_empty() => {
            format!("{name} (HPA {hpas})")
        }
        Writer::Proven { name, account: Some(account), .. }
            if case.repeat.trace.has_two_programs_under_one_name() =>
        {
            format!("{name} (account {account})")
        }
        Writer::Account { account, .. } if case.suspects.is_empty() => {
            format!("the account {account}")
        }
        Writer::Account { account, .. } => {
            format!("the account {account} (perhaps as {})", case.suspects.join(" or "))
        }
        Writer::Proven { name, .. } => {
            match tool::behind(name, case.object).and_then(|tool| tool.disguised_as(name)) {
                Some(product) => format!("{name} ({product})"),
                None => name.to_string(),
            }
        }
        Writer::PresumedAutoscaler => format!("an unrecorded writer (probably HPA {hpas})"),
        Writer::Unknown if case.suspects.is_empty() => "an unrecorded writer".into(),
        Writer::Unknown => format!("an unrecorded writer (perhaps {})", case.suspects.join(" or ")),
    }
}
