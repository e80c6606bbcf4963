//! Hides the values in a saved state that are not [harmless](is_harmless).
//!
//! Formats 1 and 2 were written by releases that showed a value by its name or its look. Such a
//! value must not go on reaching the log and the page for as long as its finding is kept.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::schema::{self, Finding, Record, Scope, Segment, Shown};
use crate::model::{
    harmless::{is_harmless, is_image, known_part},
    object::{Kind, Path},
    shown,
};

const JSON_TEXT: &str = r#""(?:[^"\\]|\\.)*""#;
const QUOTES_ADAPTER: &str = "The controller reports: ";

pub(super) fn record(mut record: Record) -> Record {
    match &mut record {
        Record::Finding(saved) => finding(saved),
        Record::Signals(Scope::Object(id) | Scope::Family(id), signals) => {
            for (path, series) in &mut signals.turns {
                let field = Field::of(&id.kind, path);
                series.events.iter_mut().for_each(|(_, turn)| field.screen(&mut turn.shown));
            }
            for (path, series) in &mut signals.fresh_values {
                let field = Field::of(&id.kind, path);
                series.events.iter_mut().for_each(|(_, fresh)| field.screen(&mut fresh.shown));
            }
        }
        Record::Sizing(_, sizing) => {
            sizing.events.iter_mut().for_each(|event| event.message = known_part(&event.message));
        }
        Record::Saved { .. } | Record::Candidate(_) => {}
    }
    record
}

pub(super) fn finding(finding: &mut Finding) {
    static VALUE_IN_STORY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r" to ({JSON_TEXT}|-?[0-9][0-9.e]*)")).expect("the pattern is valid")
    });
    if std::mem::replace(&mut finding.is_screened, true) {
        return;
    }
    let kind = finding.members.as_ref().unwrap_or(&finding.object.kind);
    if let Some(field) = finding.fields.first().map(|path| Field::of(kind, path)) {
        finding.marks.iter_mut().flat_map(|mark| &mut mark.value).for_each(|it| field.screen(it));
        let screened = |found: &Captures<'_>| match field.hidden_bytes(&found[1]) {
            Some(bytes) => format!(" to {}", shown::Shown::sized(bytes)),
            None => found[0].into(),
        };
        finding.story = VALUE_IN_STORY.replace_all(&finding.story, screened).into();
    }
    for change in finding.history.writes.iter_mut().flat_map(|written| &mut written.changes) {
        let field = Field::of(kind, &parsed(&change.field));
        let values = change.values.iter_mut().flat_map(|(before, after)| [before, after]);
        values.for_each(|value| field.screen(value));
    }
    for cause in &mut finding.causes {
        if let Some((own, quoted)) = cause.evidence.split_once(QUOTES_ADAPTER) {
            let known = known_part(quoted.trim_end_matches('.'));
            cause.evidence = format!("{own}{QUOTES_ADAPTER}{known}.");
        }
    }
    for workload in finding.identities.iter_mut().flat_map(|identity| &mut identity.workloads) {
        workload.images.retain(|image| is_image(image));
    }
}

/// The keys of a path as it is printed. Only those decide what may be shown.
fn parsed(path: &str) -> schema::Path {
    static STEP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"\[({JSON_TEXT})\]|\[[^\]]*\]|([^.\[]+)"))
            .expect("the pattern is valid")
    });
    let key = |step: Captures<'_>| match step.get(1) {
        Some(quoted) => serde_json::from_str(quoted.as_str()).ok(),
        None => step.get(2).map(|plain| plain.as_str().into()),
    };
    STEP.captures_iter(path).filter_map(key).map(Segment::Field).collect()
}

struct Field(Kind, Path);

impl Field {
    fn of(kind: &schema::Kind, path: &schema::Path) -> Self {
        let keys = path.iter().filter_map(|segment| match segment {
            Segment::Field(key) => Some(key.as_str()),
            _ => None,
        });
        let kind = Kind { group: kind.group.clone(), name: kind.name.clone() };
        Self(kind, Path::of(&Vec::from_iter(keys)))
    }

    /// `None` if this JSON may be shown.
    fn hidden_bytes(&self, json: &str) -> Option<usize> {
        let value: Value = serde_json::from_str(json).unwrap_or_default();
        (!is_harmless(&self.0, &self.1, &value)).then(|| value.as_str().unwrap_or(json).len())
    }

    fn screen(&self, value: &mut Shown) {
        if let Shown::Plain(json) = value
            && let Some(bytes) = self.hidden_bytes(json)
        {
            *value = Shown::Hidden { bytes, print: None };
        }
    }
}
