//! Builds the data that the page lists, counts and filters: everything but the findings' details.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::listing::Listed;
use crate::{
    core::incident::{Entry, Incident, Ranking, keys},
    model::{
        config::short_name,
        finding::Finding,
        harm::{Harm, Load},
        object::{Kind, ObjectId},
        time::Time,
        tool::noun_behind,
        verdict::{Candidate, FieldVerdict, ObjectVerdicts},
    },
    output::{
        clients,
        gaps::Gap,
        impact, json,
        report::{Origin, Report, Why},
        silences, wording,
    },
};

const MAX_SUSPICIOUS: usize = 1_000;

pub(super) fn of(report: &Report, listing: &[Listed<'_>]) -> Value {
    let ranking = &report.ranking;
    let errors = Vec::from_iter(report.errors().map(|error| Gap::fault(error.clone(), None)));
    let writers = report.busiest_writers.iter().map(|(name, writes)| json!([name, writes]));
    let objects = report.busiest_objects.iter().map(|(id, writes)| json!([id.to_string(), writes]));
    let Origin { cluster, version, watched, place } = &report.origin;
    let names = Vec::from_iter(watched.iter().map(|it| it.name()));
    let mut data = json!({
        "origin": {"cluster": cluster, "version": version, "watched": names, "place": place},
        "kindNames": kind_names(report),
        "blindSpots": report.blind_spots,
        "now": report.now.map(Time::millis),
        "basis": report.basis,
        "gaps": errors.iter().chain(&report.gaps).map(gap).collect::<Value>(),
        "notes": report.notes,
        "suspicious": report.candidates.iter().take(MAX_SUSPICIOUS).map(candidate).collect::<Value>(),
        "suspiciousLeftOut": report.candidates.len().saturating_sub(MAX_SUSPICIOUS),
        "clients": report.clients.iter().map(|it| json!(clients::cells(it))).collect::<Value>(),
        "busiestWriters": writers.collect::<Value>(),
        "busiestObjects": objects.collect::<Value>(),
        "why": report.why.as_ref().map(reasons),
        "silences": report.silences.iter().map(|it| json!(silences::cells(it))).collect::<Value>(),
    });
    // The incidents are assigned separately, as `json!` would copy them.
    let by_incident = listing.chunk_by(|a, b| a.incident == b.incident);
    data["incidents"] = by_incident.map(|findings| incident(findings, ranking)).collect();
    data
}

/// What kubectl takes for each kind that is listed, for the search.
fn kind_names(Report { ranking, candidates, origin, .. }: &Report) -> Value {
    let found = ranking.entries.iter().map(|it| &it.diagnosis.object);
    let kinds = found.chain(candidates.iter().map(|it| &it.object)).map(|id| &*id.kind);
    let names = |kind: &Kind| {
        let served = origin.watched.iter().filter(|it| *it.kind == *kind);
        let served = served.flat_map(|it| it.aliases.iter().chain([&it.plural])).cloned();
        let usual = [kind.name.to_lowercase(), kind.plural()];
        let names = usual.into_iter().chain(short_name(kind).map(Into::into)).chain(served);
        (format!("{}.{}", kind.name, kind.group), json!(BTreeSet::from_iter(names)))
    };
    BTreeSet::from_iter(kinds).into_iter().map(names).collect()
}

fn gap(Gap { sentence, since, last, resources, is_fault }: &Gap) -> Value {
    let [since, last] = [since, last].map(|time| time.map(Time::millis));
    json!({"text": sentence, "since": since, "last": last, "resources": resources, "isFault": is_fault})
}

fn incident(findings: &[Listed<'_>], ranking: &Ranking) -> Value {
    let incident @ Incident { id, harm, load, .. } = &ranking.incidents[findings[0].incident];
    let episode = last_episode(ranking.entries_of(incident));
    let span = episode.iter().map(|it| it.load).fold(Load::default(), Load::spanning).span;
    // An incident takes its id from its first finding, and after a restart or a merger that is another.
    let aliases = findings.iter().flat_map(|listed| keys(&listed.entry.diagnosis));
    let aliases = BTreeSet::from_iter(aliases.filter(|key| key != id));
    let mut value = json!({
        "id": id.to_string(),
        "aliases": aliases.iter().map(ToString::to_string).collect::<Value>(),
        "severity": ranking.severity(incident),
        "level": ranking.severities.level(*harm).name(),
        "isStorm": *harm == Harm::Storm,
        "openedAt": episode.first().map(|first| first.opened_at.millis()),
    });
    add_load(&mut value, Load { span, ..*load }, Finding::have_known_start(episode));
    value["findings"] = findings.iter().map(finding).collect();
    value
}

/// The findings since the incident last had none open, in the order in which they opened.
fn last_episode(entries: &[Entry]) -> Vec<&Finding> {
    let mut findings = Vec::from_iter(entries.iter().filter_map(|entry| entry.finding.as_ref()));
    findings.sort_by_key(|finding| finding.opened_at);
    let (mut start, mut open_until) = (0, Time::default());
    for (place, finding) in findings.iter().enumerate() {
        if finding.opened_at > open_until {
            start = place;
        }
        let Some((closed_at, _)) = finding.closed else { break };
        open_until = open_until.max(closed_at);
    }
    findings.split_off(start)
}

pub(super) fn add_load(value: &mut Value, load: Load, has_known_start: bool) {
    value["load"] = impact::rates(load).into();
    value["hasKnownStart"] = has_known_start.into();
    value["span"] = json!(load.span.map(|(first, last)| [first.millis(), last.millis()]));
}

fn finding(Listed { id, entry, .. }: &Listed<'_>) -> Value {
    let diagnosis = &entry.diagnosis;
    // As in the log, an account stands in for a manager that is not proven.
    let writers =
        if diagnosis.managers.is_empty() { &diagnosis.users } else { &diagnosis.managers };
    let mut value = subject(&diagnosis.object, diagnosis.pattern.name(), json!(writers));
    value["id"] = id.as_str().into();
    value["cause"] = diagnosis.cause_code().into();
    value["field"] = diagnosis.main_field().into();
    let fields = diagnosis.fields.iter().skip(1).map(ToString::to_string);
    let causes = diagnosis.causes.iter().skip(1).map(|cause| cause.code.name().into());
    let sources = diagnosis.sources.iter().map(ToString::to_string);
    let tools = diagnosis.managers.iter().filter_map(|name| noun_behind(name)).map(Into::into);
    let team = entry.finding.iter().filter_map(|it| it.team.as_deref()).map(Into::into);
    let further = Vec::from_iter(fields.chain(causes).chain(sources).chain(tools).chain(team));
    if !further.is_empty() {
        value["further"] = further.into();
    }
    if !diagnosis.suspects.is_empty() {
        value["suspects"] = json!(diagnosis.suspects);
    }
    if let Some((_, last)) = entry.finding.as_ref().and_then(|finding| finding.load.span) {
        value["lastAt"] = last.millis().into();
    }
    if let Some(finding @ Finding { closed: Some((at, _)), .. }) = &entry.finding {
        (value["closedAt"], value["state"]) = (at.millis().into(), wording::state(finding).into());
    }
    value
}

fn candidate(candidate: &Candidate) -> Value {
    let Candidate { object, pattern, managers, .. } = candidate;
    let mut value = subject(object, pattern.name(), json!(managers));
    value["text"] = wording::candidate(candidate).into();
    value
}

/// Builds the keys that the page's filters match.
fn subject(id: &ObjectId, pattern: &str, writers: Value) -> Value {
    let mut value = json::object(id);
    value["name"] = id.shown_name().into();
    (value["pattern"], value["writers"]) = (pattern.into(), writers);
    value
}

fn reasons(why: &Why) -> Value {
    let verdict = |field: &FieldVerdict| {
        json!({
            "name": wording::verdict_name(field.verdict),
            "reason": wording::reason(field),
            "rule": wording::rule(field.verdict),
        })
    };
    let object = |object: &ObjectVerdicts| {
        let verdicts = why.verdicts_on(object).into_iter().map(verdict).collect::<Value>();
        json!({"name": wording::object(object), "writes": object.writes, "verdicts": verdicts})
    };
    json!({"isNamed": why.is_named, "objects": why.objects.iter().map(object).collect::<Value>()})
}
