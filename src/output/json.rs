//! Formats a report as JSON. Programs read it, so keys are only ever added.

use serde_json::{Value, json};

use super::{
    clients,
    impact::{self, rounded},
    report::Report,
    wording,
};
use crate::core::incident::{Entry, Incident, Ranking};
use crate::model::{
    cause::Cause,
    harm::Load,
    history::{FieldChange, Labels, Written},
    identity::{Identity, Workload},
    manifest::Location,
    object::ObjectId,
    pattern::Pattern,
    prior_change::PriorChange,
    route::Route,
    shown::Shown,
    silence::{Silenced, Silencer},
    text::escaped_json,
    tool::{Patch, Source, Stopgap},
    traffic::Estimate,
    verdict::{Candidate, FieldVerdict, ObjectVerdicts},
};

pub(super) const SCHEMA: u32 = 1;

/// Indents the JSON, and escapes every character that could act on a terminal.
pub(crate) fn to_text(value: &Value) -> String {
    escaped_json(&format!("{value:#}"))
}

pub(crate) fn report(report: &Report) -> Value {
    let writers = report
        .busiest_writers
        .iter()
        .map(|(manager, writes)| json!({"manager": manager, "writes": writes}));
    let objects = report
        .busiest_objects
        .iter()
        .map(|(id, writes)| json!({"object": object(id), "writes": writes}));
    let (ranking, ids) = (&report.ranking, report.ids());
    let mut value = json!({
        "schema": SCHEMA,
        "incidents": ranking.incidents.iter().map(|it| incident(it, ranking, &ids)).collect::<Value>(),
        "findings": ranking.entries.iter().zip(&ids).map(|(it, id)| entry(it, id, ranking)).collect::<Value>(),
        "errors": Vec::from_iter(report.errors()),
        "suspicious": report.foremost_candidates().map(candidate).collect::<Value>(),
        "busiest_writers": writers.collect::<Value>(),
        "busiest_objects": objects.collect::<Value>(),
        "clients": report.clients.iter().map(clients::to_json).collect::<Value>(),
        "silences": silences(&report.silences),
        "notes": report.all_notes(),
    });
    if !report.skipped.is_empty() {
        value["skipped"] = json!(report.skipped);
    }
    if let Some(why) = &report.why {
        value["why"] = why.objects.iter().map(verdicts).collect();
    }
    value
}

pub(super) fn object(id: &ObjectId) -> Value {
    let mut value = json!({"group": id.kind.group, "kind": id.kind.name, "namespace": id.namespace, "name": id.name});
    if let Some(cluster) = &id.cluster {
        value["cluster"] = json!(cluster);
    }
    value
}

fn incident(incident: &Incident, ranking: &Ranking, ids: &[String]) -> Value {
    let mut value = json!({
        "id": incident.id.to_string(),
        "severity": ranking.severity(incident),
        "harm": incident.harm.name(),
        "summary": impact::subject(ranking, incident),
        "open": incident.is_open,
        "objects": incident.objects,
        "managers": ranking.managers(incident),
        "findings": ids[incident.entries.clone()],
        "disturbs_pods": incident.disturbs_pods,
    });
    add_load(&mut value, incident.load);
    value["start_is_known"] = ranking.has_known_start(incident).into();
    value
}

fn add_load(value: &mut Value, load: Load) {
    value["pods_per_hour"] = rounded(load.pods_per_hour()).into();
    value["writes_per_minute"] = rounded(load.writes_per_minute()).into();
    value["side_writes_per_minute"] = rounded(60.0 * load.side_writes).into();
    value["reads_per_minute"] = rounded(60.0 * load.reads).into();
    value["read_bytes_per_day"] = ((86_400.0 * load.read_bytes).round() as u64).into();
    value["bytes_per_day"] = (load.bytes_per_day().round() as u64).into();
    value["share_of_writes"] = rounded(load.share).into();
    value["first_write_at"] = load.span.map(|(first, _)| first.to_string()).into();
    value["last_write_at"] = load.span.map(|(_, last)| last.to_string()).into();
}

fn entry(entry: &Entry, id: &str, ranking: &Ranking) -> Value {
    let diagnosis = &entry.diagnosis;
    let mut value = json!({
        "id": id,
        "incident": entry.incident().to_string(),
        "pattern": diagnosis.pattern.name(),
        "object": object(&diagnosis.object),
        "severity": ranking.severities.word(entry.harm()),
        "summary": entry.summary(),
        "managers": diagnosis.managers,
        "suspects": diagnosis.suspects,
        "users": diagnosis.users,
        "sources": diagnosis.sources.iter().map(source).collect::<Value>(),
        "fields": diagnosis.fields.iter().map(ToString::to_string).collect::<Value>(),
        "causes": diagnosis.causes.iter().map(cause).collect::<Value>(),
        "stopgap": diagnosis.stopgap.as_ref().map(stopgap),
    });
    if let Some(Location { file, line }) = &entry.location {
        value["location"] = json!({"file": file, "line": line});
    }
    if let Some(Route { verb, resource, subresource }) = &diagnosis.route {
        value["object"]["resource"] = json!(resource.plural);
        value["requests"] =
            json!({"verb": verb.name(), "resource": resource.plural, "subresource": subresource});
    }
    if let Some(finding) = &entry.finding {
        value["estimated"] = finding.estimate.is_some().into();
        value["basis"] = finding.estimate.map(Estimate::sentence).into();
        value["repeats"] = finding.repeats.into();
        if let Some(kind) = &diagnosis.members {
            value["members"] =
                json!({"group": kind.group, "kind": kind.name, "left_lying": finding.left_lying});
        }
        // Whole seconds, unless the loop is so fast that they would say nothing.
        value["period_seconds"] = match finding.period.as_secs_f64() {
            seconds if seconds > 0.0 && seconds < 1.0 => seconds.into(),
            seconds => (seconds.round() as u64).into(),
        };
        value["opened_at"] = finding.opened_at.to_string().into();
        value["closed_at"] = finding.closed.map(|(at, _)| at.to_string()).into();
        value["state"] = wording::state(finding).into();
        value["team"] = json!(finding.team);
        add_load(&mut value, finding.load);
        value["start_is_known"] = finding.has_known_start.into();
        value["changed_before"] = finding.changes_before.iter().map(prior_change).collect();
        let (writes, labels) = (finding.history.last_writes(), &finding.history.labels);
        value["last_writes"] = writes.iter().map(|it| written(it, labels)).collect();
        value["restarts"] = finding.restarts.iter().map(object).collect();
        value["writers"] = finding.identities.iter().map(identity).collect();
    }
    value
}

fn prior_change(PriorChange { at, object: id, story, .. }: &PriorChange) -> Value {
    json!({"at": at.to_string(), "object": object(id), "summary": format!("{story}.")})
}

fn written(written: &Written, labels: &Labels) -> Value {
    json!({
        "at": format!("{:#}", written.at),
        "manager": written.writer.name(),
        "user": written.writer.account(),
        "action": written.action.name(),
        "member": written.member,
        "changes": written.changes.iter().map(|it| change(it, labels)).collect::<Value>(),
        "changes_left_out": written.changes_left_out,
    })
}

fn change(
    FieldChange { field, values, is_reordering, revealed }: &FieldChange,
    labels: &Labels,
) -> Value {
    // A shortened value is not valid JSON, and stays a string.
    let parsed = |text: &str| serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
    let side = |value: &Shown, place: usize| match value {
        Shown::Absent => Value::Null,
        Shown::Plain(text) => json!({"value": parsed(text)}),
        Shown::Hidden { bytes, .. } => {
            let label = labels.of(value).map(|label| format!("value {label}"));
            let mut side = json!({"label": label, "bytes": bytes});
            if let Some(texts) = revealed {
                side["value"] = parsed(&texts[place]);
            }
            side
        }
    };
    let mut value = json!({"field": field, "reordered": is_reordering});
    if let Some((before, after)) = values {
        (value["before"], value["after"]) = (side(before, 0), side(after, 1));
    }
    value
}

pub(super) fn workload(workload @ Workload { kind, namespace, name, images }: &Workload) -> Value {
    let logs = workload.logs_command();
    json!({"kind": kind, "namespace": namespace, "name": name, "images": images, "logs": logs})
}

fn identity(identity: &Identity) -> Value {
    json!({
        "managers": identity.managers,
        "user": identity.account,
        "workloads": identity.workloads.iter().map(workload).collect::<Value>(),
        "certain": identity.is_certain(),
        "evidence": identity.evidence,
    })
}

fn candidate(candidate: &Candidate) -> Value {
    json!({
        "pattern": candidate.pattern.name(),
        "object": object(&candidate.object),
        "managers": candidate.managers,
        "fields": candidate.field.iter().map(ToString::to_string).collect::<Value>(),
        "repeats": candidate.repeats,
    })
}

fn verdicts(of: &ObjectVerdicts) -> Value {
    let verdict = |field: &FieldVerdict| {
        json!({
            "verdict": wording::verdict_name(field.verdict),
            "rule": wording::rule(field.verdict),
            "pattern": field.verdict.pattern().map(Pattern::name),
            "field": field.field,
            "reason": wording::reason(field),
        })
    };
    json!({"object": object(&of.object), "writes": of.writes, "deleted": of.is_deleted, "verdicts": of.verdicts.iter().map(verdict).collect::<Value>()})
}

fn source(source: &Source) -> Value {
    json!({"tool": source.tool.id, "kind": source.tool.noun, "namespace": source.namespace, "name": source.name})
}

pub(super) fn cause(cause: &Cause) -> Value {
    json!({
        "code": cause.code.name(),
        "certain": cause.certain,
        "evidence": cause.evidence,
        "fix": cause.fix.to_string(),
        "setting": cause.fix.setting,
        "patch": cause.fix.patch.as_deref().map(patch),
    })
}

fn patch(patch: &Patch) -> Value {
    json!({
        "target": object(&patch.target),
        "type": if patch.is_merge() { "merge" } else { "json" },
        "body": patch.body(),
        "file": patch.file,
        "declared_in": patch.declared_in.as_ref().map(source),
    })
}

pub(super) fn stopgap(Stopgap { action, command, undo, risk }: &Stopgap) -> Value {
    json!({"action": format!("{action}."), "command": command, "undo": undo, "risk": format!("{risk}.")})
}

/// Builds the JSON of `loopwatch silences`.
pub(crate) fn silences_in(report: &Report) -> Value {
    let notes = Vec::from_iter(report.gaps.iter().map(|gap| &gap.sentence));
    json!({"schema": SCHEMA, "silences": silences(&report.silences), "notes": notes})
}

fn silences(silences: &[Silenced]) -> Value {
    let entry = |Silenced { by, silence, force }: &Silenced| {
        let mut value = match by {
            Silencer::Rule { number, keys, reason } => {
                json!({"source": "config", "rule": number, "matches": keys, "reason": reason})
            }
            Silencer::Annotation(id) => json!({"source": "annotation", "object": object(id)}),
        };
        value["patterns"] = silence.patterns.iter().map(|pattern| pattern.name()).collect();
        value["state"] = force.name().into();
        value["until"] = silence.until.map(|end| end.to_string()).into();
        value["problem"] = silence.flaw.as_ref().map(ToString::to_string).into();
        value
    };
    silences.iter().map(entry).collect()
}
