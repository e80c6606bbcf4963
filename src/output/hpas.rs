//! Prints the result of `loopwatch hpa`: a table, one HPA in full, or JSON.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::{
    table::table,
    terminal::{row, write_cause, write_rows},
};
use crate::{
    core::hpa::{Explanation, Reason},
    model::{
        cause::Cause,
        hpa::Hpa,
        text::{and_list, printable},
        time::{Time, roughly},
    },
};

const MAX_EVENTS: usize = 10;

fn targets(hpa: &Hpa) -> Vec<String> {
    hpa.metrics.iter().map(ToString::to_string).collect()
}

fn in_brief(explanation: &Explanation) -> String {
    let brief = |Reason { code, grounds }: &Reason| {
        format!("{}{} ({})", code.name(), if grounds.certain { "" } else { "?" }, grounds.brief)
    };
    let briefs: Vec<_> =
        explanation.reasons.iter().map(brief).chain(explanation.note.map(Into::into)).collect();
    briefs.join(", ")
}

/// Writes the columns of `kubectl get hpa`, and the reasons.
pub(crate) fn write_table(
    out: &mut impl Write,
    explanations: &[Explanation],
    with_namespace: bool,
    now: Option<Time>,
) -> io::Result<()> {
    let header = [
        if with_namespace { "NAMESPACE" } else { "" },
        "NAME",
        "REFERENCE",
        "TARGETS",
        "MINPODS",
        "MAXPODS",
        "REPLICAS",
        "AGE",
        "REASON",
    ];
    let cells = |explanation: &Explanation| {
        let hpa = &explanation.hpa;
        [
            if with_namespace { hpa.id.namespace.to_string() } else { String::new() },
            hpa.id.name.to_string(),
            format!("{}/{}", hpa.target.kind, hpa.target.name),
            targets(hpa).join(", "),
            hpa.min.to_string(),
            hpa.max.to_string(),
            hpa.current.to_string(),
            now.zip(hpa.created_at)
                .map_or_else(|| "-".into(), |(now, created)| roughly(now.since(created))),
            in_brief(explanation),
        ]
    };
    table(header, explanations.iter().map(cells))
        .iter()
        .try_for_each(|line| writeln!(out, "{line}"))
}

pub(crate) fn write_in_full(out: &mut impl Write, explanation: &Explanation) -> io::Result<()> {
    let Explanation { hpa, working, reasons, note, events, unseen } = explanation;
    writeln!(
        out,
        "{}",
        printable(&format!("{} scales {}/{}", hpa.id, hpa.target.kind, hpa.target.name))
    )?;
    let going = if hpa.desired > 0 && hpa.desired != hpa.current {
        format!(", going to {}", hpa.desired)
    } else {
        String::new()
    };
    let note = note.map(|note| format!(": {note}")).unwrap_or_default();
    row(
        out,
        "Replicas",
        &format!("{}{going} (min {}, max {}){note}", hpa.current, hpa.min, hpa.max),
    )?;
    row(out, "Targets", &targets(hpa).join(", "))?;
    write_rows(out, "Arithmetic", working.lines.iter().cloned())?;
    for reason in reasons {
        write_cause(out, &Cause::from(reason))?;
    }
    if reasons.iter().filter(|reason| !reason.grounds.certain).count() > 1 {
        row(out, "Undecided", "The evidence fits more than one of the possible causes.")?;
    }
    if reasons.is_empty() && note.is_empty() {
        row(out, "Cause", "Nothing was found that keeps it from following its metrics.")?;
    }
    let recent = events.iter().skip(events.len().saturating_sub(MAX_EVENTS)).map(|event| {
        let times =
            if event.count > 1 { format!(" ({} times)", event.count) } else { String::new() };
        format!("{} {}: {}{times}", event.last_at, event.reason, event.message)
    });
    write_rows(out, "Events", recent)?;
    if !unseen.is_empty() {
        row(out, "Not seen", &format!("{}, which could show more.", and_list(unseen)))?;
    }
    Ok(())
}

pub(crate) fn to_json(explanations: &[Explanation]) -> Value {
    let entry = |Explanation { hpa, working, reasons, note, events, unseen }: &Explanation| {
        let events = events.iter().map(|event| {
            json!({"time": event.last_at.to_string(), "reason": event.reason, "message": event.message, "count": event.count})
        });
        json!({
            "namespace": hpa.id.namespace,
            "name": hpa.id.name,
            "reference": {"kind": hpa.target.kind, "name": hpa.target.name},
            "targets": targets(hpa),
            "min_replicas": hpa.min,
            "max_replicas": hpa.max,
            "replicas": hpa.current,
            "next_replicas": working.next_size,
            "arithmetic": working.lines,
            "reasons": reasons.iter().map(|reason| super::json::cause(&reason.into())).collect::<Value>(),
            "note": note,
            "events": events.collect::<Value>(),
            "not_seen": unseen,
        })
    };
    json!({"schema": super::json::SCHEMA, "hpas": explanations.iter().map(entry).collect::<Value>()})
}
