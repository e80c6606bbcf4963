//! Builds a finding's timeline for the page: its latest writes, each with its lane, value and changes.

use serde_json::{Value, json};

use crate::{
    model::{
        finding::{Finding, Mark},
        history::{Action, Fate, FieldChange, Labels, MAX_WRITES, Written},
        pattern::Pattern,
        shown::Shown,
        time::Time,
        writer::Writer,
    },
    output::impact,
};

/// A value of up to this many characters fits into its mark.
const TAG_LENGTH: usize = 3;

/// A write as the finding's history has it, or an earlier one of which only a mark is left.
struct Event<'a> {
    at: Time,
    writer: &'a Writer,
    action: Action,
    /// The value that the write left in the main field.
    value: Option<&'a Shown>,
    written: Option<&'a Written>,
}

pub(super) fn of(finding: &Finding) -> Value {
    let (field, labels) = (finding.diagnosis.main_field(), &finding.history.labels);
    let events = events(finding, &field);
    let befores = [None].into_iter().chain(events.iter().map(|event| event.value));
    let write = |(event, before): (&Event<'_>, Option<&Shown>)| {
        let mut write = json!({
            "at": event.at.millis(),
            "lane": lane(event.writer, &events),
            "action": event.action.name(),
            "value": event.value.map(|value| labels.describe(value)),
            "tag": event.value.and_then(|value| tag(value, labels)),
        });
        match event.written {
            Some(written) => add_changes(&mut write, written, labels),
            None => {
                let sides = [before, event.value].map(|it| it.map(|value| labels.describe(value)));
                let change = event.value.map(|_| json!({"field": field, "sides": sides}));
                write["changes"] = change.into_iter().collect();
                write["isPartial"] = true.into();
            }
        }
        write
    };
    events.iter().zip(befores).map(write).collect()
}

fn events<'a>(finding: &'a Finding, field: &str) -> Vec<Event<'a>> {
    let (pattern, writes) = (finding.diagnosis.pattern, &finding.history.writes);
    let value_of =
        |mark: &'a Mark| mark.value.as_ref().filter(|_| !pattern.is_about_whole_object());
    let recorded = writes.iter().enumerate().map(|(n, written)| {
        // Writes can share a millisecond, and then their marks are in the same order.
        let twins = writes[..n].iter().filter(|earlier| earlier.at == written.at).count();
        let mark = finding.marks.iter().filter(|mark| mark.at == written.at).nth(twins);
        let change = written.changes.iter().find(|change| *change.field == *field);
        let after = change.and_then(|change| change.values.as_ref()).map(|(_, after)| after);
        // A request can name the deleter after the watch has shown the deletion.
        let named =
            mark.filter(|_| pattern == Pattern::Recreate && written.writer == Writer::Unknown);
        Event {
            at: written.at,
            writer: named.map_or(&written.writer, |mark| &mark.writer),
            action: written.action,
            value: after.or(mark.and_then(value_of)),
            written: Some(written),
        }
    });
    // A family's marks are of rounds, and not of members.
    let is_earlier = |mark: &&Mark| {
        writes.first().is_none_or(|first| mark.at < first.at && first.member.is_none())
    };
    let earlier = Vec::from_iter(finding.marks.iter().filter(is_earlier));
    let excess = (earlier.len() + writes.len()).saturating_sub(MAX_WRITES);
    let marked = earlier.into_iter().skip(excess).map(|mark| Event {
        at: mark.at,
        writer: &mark.writer,
        action: action_of(mark, pattern),
        value: value_of(mark),
        written: None,
    });
    // Writes from long before, at another pace, are no part of this loop.
    let first_write = finding.load.span.map_or(Time::default(), |(first, _)| first);
    marked.chain(recorded).filter(|event| event.at >= first_write).collect()
}

fn action_of(mark: &Mark, pattern: Pattern) -> Action {
    match (pattern, &mark.value) {
        (Pattern::Recreate | Pattern::Spawn, Some(_)) => Action::Deleted,
        (Pattern::Recreate | Pattern::Spawn, None) => Action::Created,
        (Pattern::Silent, _) => Action::Unstored,
        (Pattern::Rejected, _) => Action::Rejected,
        _ => Action::Updated,
    }
}

/// Names a writer's lane. A client has one even if some writes lack its name; namesakes get one each.
fn lane(writer: &Writer, events: &[Event<'_>]) -> String {
    let writers = || events.iter().map(|event| event.writer);
    let named = writers().find(|other| other.name().is_some() && other.is_same_client(writer));
    let writer = if writer.name().is_some() { writer } else { named.unwrap_or(writer) };
    let name = impact::writer_name(writer);
    match writer.account().filter(|_| writers().any(|other| other.is_namesake_of(writer))) {
        Some(account) => format!("{name} ({account})"),
        None => name.into(),
    }
}

fn tag(value: &Shown, labels: &Labels) -> Option<String> {
    let tag = match value {
        Shown::Absent => "∅".into(),
        Shown::Plain(text) => Some(text.trim_matches('"')).filter(|it| !it.is_empty())?.into(),
        // A hidden value without a label cannot be told from another of its length.
        Shown::Hidden { .. } => labels.of(value).unwrap_or_default(),
    };
    (tag.chars().count() <= TAG_LENGTH).then_some(tag)
}

fn add_changes(write: &mut Value, written: &Written, labels: &Labels) {
    let change = |change: &FieldChange| {
        let sides = impact::sides(change, labels).map_or([None, None], |sides| sides.map(Some));
        json!({"field": change.field, "sides": sides, "isReordering": change.is_reordering})
    };
    write["changes"] = written.changes.iter().map(change).collect();
    write["changesLeftOut"] = written.changes_left_out.into();
    if let Some(member) = &written.member {
        write["member"] = json!(member);
    }
    if let Some(fate) = &written.fate {
        let (fate, reason) = match fate {
            Fate::Completed => ("completed", None),
            Fate::Failed(reason) => ("failed", reason.as_ref()),
            Fate::Orphaned => ("orphaned", None),
        };
        (write["action"], write["reason"]) = (fate.into(), json!(reason));
    }
}
