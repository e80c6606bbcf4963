//! Prints the result of `loopwatch check`: what is covered, and the RBAC rules for the rest.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    sync::Arc,
};

use serde_json::{Value, json};

use super::{
    clients,
    coverage::{is_local, rules_for},
    json::SCHEMA,
    terminal::{section, unstyled},
};
use crate::model::{
    failure::Failure,
    finding::digest,
    text::{counted, escaped_json, printable},
    watch::{AccessReport, Resource},
};

/// The manifests, and the chart with `rbac.aggregate`, grant every ClusterRole that has this label.
const AGGREGATION_LABEL: &str = "loopwatch/aggregate-to-loopwatch";
const RBAC: &str = "rbac.authorization.k8s.io";

fn with_outcome(access: &AccessReport, wanted: Result<(), Failure>) -> Vec<Arc<Resource>> {
    let tried = access.tried.iter().filter(|(_, outcome)| *outcome == wanted);
    tried.map(|(resource, _)| resource.clone()).collect()
}

/// Lists what fails for a reason other than permissions, each with that reason.
fn failing(access: &AccessReport) -> Vec<(String, String)> {
    let failed = access.tried.iter().filter_map(|(resource, outcome)| {
        let failure = outcome.as_ref().err().filter(|it| **it != Failure::Forbidden)?;
        Some((resource.name(), failure.to_string()))
    });
    let missing =
        access.missing.iter().map(|it| (it.clone(), "the cluster does not serve it".into()));
    let groups = access.groups_down.iter().map(|(it, why)| (format!("*.{it}"), why.to_string()));
    let namespaces = access.absent_namespaces.iter();
    let namespaces = namespaces.map(|it| (format!("namespace {it}"), "it does not exist".into()));
    failed.chain(missing).chain(groups).chain(namespaces).collect()
}

fn by_group(resources: &[Arc<Resource>]) -> impl ExactSizeIterator<Item = String> {
    let mut groups: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for resource in resources {
        groups.entry(&resource.kind.group).or_default().push(&resource.plural);
    }
    let line = |(group, plurals): (&str, Vec<&str>)| {
        format!("{}: {}", if group.is_empty() { "core" } else { group }, plurals.join(", "))
    };
    groups.into_iter().map(line)
}

/// A Role cannot grant the paths, so a check of some namespaces only says what they are for.
fn missing_rules(forbidden: &[Arc<Resource>], access: &AccessReport) -> Value {
    let (mut rules, paths) = (rules_for(forbidden), access.traffic.forbidden());
    if let Some(rules) = rules.as_array_mut().filter(|_| access.namespaces.is_all()) {
        rules.extend(
            (!paths.is_empty()).then(|| json!({"nonResourceURLs": paths, "verbs": ["get"]})),
        );
    }
    rules
}

fn traffic(access: &AccessReport) -> String {
    let all = "The API server's metrics and its requests in flight can be read, so fast loops of reads and of refused or unstored writes are found, with their accounts.";
    clients::lost(&access.traffic).unwrap_or_else(|| all.into())
}

/// Returns the RBAC that allows the forbidden resources, as lines of YAML.
fn remedy(forbidden: &[Arc<Resource>], access: &AccessReport) -> Vec<String> {
    let rules = missing_rules(forbidden, access);
    let listed = Vec::from_iter(rules.as_array().into_iter().flatten().map(|it| format!("- {it}")));
    if listed.is_empty() {
        return Vec::new();
    }
    // The name has a hash, so that applying a later role does not overwrite an earlier one.
    let name = format!("loopwatch-{:08x}", digest([&*rules.to_string()]) as u32);
    let role = |namespace: Option<&String>| {
        let kind = if namespace.is_some() { "Role" } else { "ClusterRole" };
        let head = |kind: &str| {
            let place =
                namespace.map(|it| format!("\n  namespace: {}", json!(it))).unwrap_or_default();
            format!("---\napiVersion: {RBAC}/v1\nkind: {kind}\nmetadata:\n  name: {name}{place}\n")
        };
        let (label, binding) = match (&access.user, namespace) {
            (Some(user), _) => {
                let role = json!({"apiGroup": RBAC, "kind": kind, "name": name});
                let subjects = json!([{"apiGroup": RBAC, "kind": "User", "name": user}]);
                let head = head(&format!("{kind}Binding"));
                (String::new(), format!("{head}roleRef: {role}\nsubjects: {subjects}"))
            }
            (None, Some(_)) => (
                String::new(),
                "# Bind it to this login. With --as, check prints the binding too.".into(),
            ),
            (None, None) => {
                let why =
                    "# The manifests go by this label, and so does the chart with rbac.aggregate.";
                (
                    format!("  {why}\n  labels: {}\n", json!({AGGREGATION_LABEL: "true"})),
                    String::new(),
                )
            }
        };
        let text = format!("{}{label}rules:\n{}\n{binding}", head(kind), listed.join("\n"));
        Vec::from_iter(text.lines().map(escaped_json))
    };
    match is_local(forbidden, &access.namespaces) {
        true => access.namespaces.named().iter().flat_map(|it| role(Some(it))).collect(),
        false => role(None),
    }
}

/// All but the role is a comment, so the output can be piped to `kubectl apply -f -`.
pub(crate) fn write(out: &mut impl Write, access: &AccessReport) -> io::Result<()> {
    let remedy = remedy(&with_outcome(access, Err(Failure::Forbidden)), access);
    let mut summary = unstyled(|out| write_summary(out, access));
    if !remedy.is_empty() {
        summary += "This permits the rest. To apply it, pipe this output to: kubectl apply -f -";
    }
    let comments = summary.lines().map(|line| format!("# {line}").trim_end().to_owned());
    comments.chain(remedy).try_for_each(|line| writeln!(out, "{line}"))
}

fn write_summary(out: &mut impl Write, access: &AccessReport) -> io::Result<()> {
    let [covered, forbidden] = [Ok(()), Err(Failure::Forbidden)].map(|it| with_outcome(access, it));
    let failing = failing(access).into_iter().map(|(name, reason)| format!("{name}: {reason}"));
    section(out, "Covered", by_group(&covered))?;
    section(out, "Left out, by default or by a flag", by_group(&access.left_out))?;
    section(out, "Failing", failing)?;
    let mut by_heading: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for resource in &forbidden {
        let partly = access.partly_forbidden.iter().find(|(it, _)| it == resource);
        let place = partly.map(|(_, namespaces)| format!(" {namespaces}")).unwrap_or_default();
        by_heading.entry(format!("Not permitted{place}")).or_default().push(resource.clone());
    }
    for (heading, resources) in by_heading {
        section(out, &heading, by_group(&resources))?;
    }
    let all = counted(access.tried.len() + access.missing.len(), "resource");
    let more = match access.partly_forbidden.len() {
        0 => String::new(),
        count => format!(", and {count} more in some of them"),
    };
    writeln!(out, "This login can watch {} of {all} {}{more}.", covered.len(), access.namespaces)?;
    writeln!(out, "{}", printable(&traffic(access)))
}

pub(crate) fn to_json(access: &AccessReport) -> Value {
    let [covered, forbidden] = [Ok(()), Err(Failure::Forbidden)].map(|it| with_outcome(access, it));
    let names = |resources: &[Arc<Resource>]| Vec::from_iter(resources.iter().map(|it| it.name()));
    let failing =
        failing(access).into_iter().map(|(name, why)| json!({"name": name, "reason": why}));
    json!({
        "schema": SCHEMA,
        "covered": names(&covered),
        "left_out": names(&access.left_out),
        "failing": failing.collect::<Value>(),
        "forbidden": names(&forbidden),
        "traffic": {
            "metrics": access.traffic.counters.is_ok(),
            "samples": access.traffic.samples.is_ok(),
            "note": traffic(access),
        },
        "rules": missing_rules(&forbidden, access),
    })
}
