//! The JSON form of a report. Programs read it, so keys are only ever added.

use serde_json::{Value, json};

use super::{
    report::{Entry, Report},
    wording,
};
use crate::model::{
    cause::Cause,
    object::ObjectId,
    pattern::Pattern,
    text::is_unprintable,
    tool::Source,
    verdict::{Candidate, FieldVerdict, ObjectVerdicts},
};

pub(super) const SCHEMA: u32 = 1;

/// Indented, and with every character that could act on a terminal escaped.
pub(crate) fn to_text(value: &Value) -> String {
    let escape = |c: char| {
        if c != '\n' && is_unprintable(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() }
    };
    let text = format!("{value:#}");
    if text.chars().any(|c| c != '\n' && is_unprintable(c)) {
        text.chars().map(escape).collect()
    } else {
        text
    }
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
    let mut value = json!({
        "schema": SCHEMA,
        "findings": report.entries.iter().zip(report.ids()).map(entry).collect::<Value>(),
        "suspicious": report.candidates.iter().map(candidate).collect::<Value>(),
        "busiest_writers": writers.collect::<Value>(),
        "busiest_objects": objects.collect::<Value>(),
        "notes": report.notes,
    });
    if let Some(why) = &report.why {
        value["why"] = why.objects.iter().map(verdicts).collect();
    }
    value
}

fn object(id: &ObjectId) -> Value {
    let mut value = json!({"group": id.kind.group, "kind": id.kind.name, "namespace": id.namespace, "name": id.name});
    if let Some(cluster) = &id.cluster {
        value["cluster"] = json!(cluster);
    }
    value
}

fn entry((entry, id): (&Entry, String)) -> Value {
    let diagnosis = &entry.diagnosis;
    let mut value = json!({
        "id": id,
        "incident": entry.incident().to_string(),
        "pattern": diagnosis.pattern.name(),
        "object": object(&diagnosis.object),
        "summary": entry.summary(),
        "managers": diagnosis.managers,
        "suspects": diagnosis.suspects,
        "users": diagnosis.users,
        "sources": diagnosis.sources.iter().map(source).collect::<Value>(),
        "fields": diagnosis.fields.iter().map(ToString::to_string).collect::<Value>(),
        "causes": diagnosis.causes.iter().map(cause).collect::<Value>(),
    });
    if let Some(finding) = &entry.finding {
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
    }
    value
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
    json!({"tool": source.tool.id(), "kind": source.tool.noun(), "namespace": source.namespace, "name": source.name})
}

pub(super) fn cause(cause: &Cause) -> Value {
    json!({
        "code": cause.code.name(),
        "certain": cause.certain,
        "evidence": cause.evidence,
        "fix": cause.fix.to_string(),
        "setting": cause.fix.setting,
    })
}
