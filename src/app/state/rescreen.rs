//! Hides the values in a saved state that are not [harmless](is_harmless).
//!
//! Formats 1 and 2 were written by releases that showed a value by its name or its look. Such a
//! value must not go on reaching the log and the page for as long as its finding is kept.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::schema::{self, Fate, Finding, Record, Scope, Segment, Shown};
use crate::model::{
    harmless::{is_harmless, is_image, is_item_name, known_part},
    object::{Kind, Path},
    shown,
};

const JSON_TEXT: &str = r#""(?:[^"\\]|\\.)*""#;
const HIDDEN: &str = "(hidden)";
const QUOTES_ADAPTER: &str = "The controller reports: ";

pub(super) fn record(mut record: Record) -> Record {
    match &mut record {
        Record::Finding(saved) => finding(saved),
        Record::Signals(Scope::Object(id) | Scope::Family(id), signals) => {
            signals.turns.retain(|(path, _)| logins_in(path).is_empty());
            signals.fresh_values.retain(|(path, _)| logins_in(path).is_empty());
            signals.shuffles.retain(|(path, _)| logins_in(path).is_empty());
            signals.gains.retain(|(path, _)| logins_in(path).is_empty());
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
        Record::Candidate(candidate) => {
            drop(candidate.field.take_if(|path| !logins_in(path).is_empty()))
        }
        Record::Saved { .. } => {}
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
    let mut secrets = Vec::from_iter(finding.fields.iter().flat_map(logins_in));
    let of_reason = Field::of(kind, &parsed("status.conditions.reason"));
    for written in &mut finding.history.writes {
        if let Some(Fate::Failed(Some(reason))) = &mut written.fate
            && of_reason.hidden_bytes(&Value::from(&**reason).to_string()).is_some()
        {
            secrets.push(std::mem::replace(reason, HIDDEN.into()).to_string());
        }
    }
    for change in finding.history.writes.iter_mut().flat_map(|written| &mut written.changes) {
        let path = parsed(&change.field);
        change.field = hidden_in(&change.field, &logins_in(&path)).into();
        let field = Field::of(kind, &path);
        let values = change.values.iter_mut().flat_map(|(before, after)| [before, after]);
        values.for_each(|value| field.screen(value));
    }
    finding.story = hidden_in(&finding.story, &secrets);
    for segment in finding.fields.iter_mut().flatten() {
        if let Segment::Item { value: Value::String(name), .. } = segment {
            *name = hidden_in(name, &secrets);
        }
    }
    for cause in &mut finding.causes {
        for text in [&mut cause.evidence, &mut cause.fix.action, &mut cause.fix.risk] {
            *text = hidden_in(text, &secrets);
        }
        cause.fix.setting.take_if(|_| !secrets.is_empty());
        if let Some((own, quoted)) = cause.evidence.split_once(QUOTES_ADAPTER) {
            let known = known_part(quoted.trim_end_matches('.'));
            cause.evidence = format!("{own}{QUOTES_ADAPTER}{known}.");
        }
    }
    for workload in finding.identities.iter_mut().flat_map(|identity| &mut identity.workloads) {
        workload.images.retain(|image| is_image(image));
    }
}

fn hidden_in(text: &str, secrets: &[String]) -> String {
    secrets.iter().fold(text.into(), |text, secret| text.replace(secret, HIDDEN))
}

/// The names of its list items that no path may have.
fn logins_in(path: &schema::Path) -> Vec<String> {
    let login = |(at, segment): (usize, &Segment)| match segment {
        Segment::Item { value, .. } if !is_item_name(&keys_of(&path[..at]), value) => {
            value.as_str().map(Into::into)
        }
        _ => None,
    };
    path.iter().enumerate().filter_map(login).collect()
}

fn keys_of(path: &[Segment]) -> Path {
    let keys = path.iter().filter_map(|segment| match segment {
        Segment::Field(key) => Some(key.as_str()),
        _ => None,
    });
    Path::of(&Vec::from_iter(keys))
}

/// The keys and item names of a path as it is printed.
fn parsed(path: &str) -> schema::Path {
    static STEP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"\[({JSON_TEXT})\]|\[(?:\w+=)?([^\]]*)\]|([^.\[]+)"))
            .expect("the pattern is valid")
    });
    let segment = |step: Captures<'_>| match [1, 2, 3].map(|n| step.get(n).map(|it| it.as_str())) {
        [Some(quoted), ..] => serde_json::from_str(quoted).ok().map(Segment::Field),
        [_, Some(name), _] => Some(Segment::Item { key: String::new(), value: name.into() }),
        [.., key] => key.map(|key| Segment::Field(key.into())),
    };
    STEP.captures_iter(path).filter_map(segment).collect()
}

struct Field(Kind, Path);

impl Field {
    fn of(kind: &schema::Kind, path: &schema::Path) -> Self {
        Self(Kind { group: kind.group.clone(), name: kind.name.clone() }, keys_of(path))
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
