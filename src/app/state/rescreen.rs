//! Hides the values in a saved state that are not [harmless](is_harmless).
//!
//! Earlier releases showed a value by its name or its look. Such a value must not go on reaching the
//! log and the page for as long as its finding is kept.

use std::sync::{Arc, LazyLock};

use regex::{Captures, Regex};
use serde_json::Value;

use super::records::Record;
use crate::model::{
    finding::Finding,
    harmless::{is_harmless, is_image, is_item_name, known_part},
    history::Fate,
    object::{Kind, Path, Segment},
    shown::Shown,
};

const JSON_TEXT: &str = r#""(?:[^"\\]|\\.)*""#;
const HIDDEN: &str = "(hidden)";
const QUOTES_ADAPTER: &str = "The controller reports: ";

pub(super) fn evidence(mut record: Record) -> Record {
    match &mut record {
        Record::Signals(scope, signals) => {
            let (kind, signals) = (&scope.object().kind, Arc::make_mut(signals));
            signals.turns.0.retain(|(path, _)| logins_in(path).is_empty());
            signals.fresh_values.0.retain(|(path, _)| logins_in(path).is_empty());
            signals.shuffles.0.retain(|(path, _)| logins_in(path).is_empty());
            signals.gains.0.retain(|(path, _)| logins_in(path).is_empty());
            for (path, series) in &mut signals.turns.0 {
                series.events.iter_mut().for_each(|(_, it)| screen(kind, path, &mut it.shown));
            }
            for (path, series) in &mut signals.fresh_values.0 {
                series.events.iter_mut().for_each(|(_, it)| screen(kind, path, &mut it.shown));
            }
        }
        Record::Sizing(_, sizing) => {
            let events = Arc::make_mut(sizing).events.iter_mut();
            events.for_each(|event| event.message = known_part(&event.message));
        }
        Record::Candidate(candidate) => {
            drop(candidate.field.take_if(|path| !logins_in(path).is_empty()))
        }
        Record::Saved { .. } | Record::Finding(_) => {}
    }
    record
}

pub(super) fn finding(finding: &mut Finding) {
    static VALUE_IN_STORY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r" to ({JSON_TEXT}|-?[0-9][0-9.e]*)")).expect("the pattern is valid")
    });
    let kind = &finding.diagnosis.watched_kind().clone();
    let diagnosis = Arc::make_mut(&mut finding.diagnosis);
    if let Some(field) = diagnosis.fields.first() {
        let values = Arc::make_mut(&mut finding.marks).iter_mut().flat_map(|it| &mut it.value);
        values.for_each(|value| screen(kind, field, value));
        let screened = |found: &Captures<'_>| match hidden_bytes(kind, field, &found[1]) {
            Some(bytes) => format!(" to {}", Shown::sized(bytes)),
            None => found[0].into(),
        };
        diagnosis.story = VALUE_IN_STORY.replace_all(&diagnosis.story, screened).into();
    }
    let mut secrets = Vec::from_iter(diagnosis.fields.iter().flat_map(logins_in));
    let of_reason = Path::of(&["status", "conditions", "reason"]);
    for written in Arc::make_mut(&mut finding.history).writes.iter_mut().map(Arc::make_mut) {
        if let Some(Fate::Failed(Some(reason))) = &mut written.fate
            && !is_harmless(kind, &of_reason, &Value::from(&**reason))
        {
            secrets.push(std::mem::replace(reason, HIDDEN.into()).to_string());
        }
        for change in &mut written.changes {
            let path = parsed(&change.field);
            change.field = hidden_in(&change.field, &logins_in(&path)).into();
            let values = change.values.iter_mut().flat_map(|(before, after)| [before, after]);
            values.for_each(|value| screen(kind, &path, value));
        }
    }
    diagnosis.story = hidden_in(&diagnosis.story, &secrets);
    let hidden = |segment: &Segment| match segment {
        Segment::Item { key, value: Value::String(name) } => {
            Segment::Item { key: key.clone(), value: hidden_in(name, &secrets).into() }
        }
        other => other.clone(),
    };
    diagnosis.fields.iter_mut().for_each(|path| *path = path.segments().map(hidden).collect());
    for cause in &mut diagnosis.causes {
        for text in [&mut cause.evidence, &mut cause.fix.action, &mut cause.fix.risk] {
            *text = hidden_in(text, &secrets);
        }
        cause.fix.setting.take_if(|_| !secrets.is_empty());
        if let Some((own, quoted)) = cause.evidence.split_once(QUOTES_ADAPTER) {
            let known = known_part(quoted.trim_end_matches('.'));
            cause.evidence = format!("{own}{QUOTES_ADAPTER}{known}.");
        }
    }
    for workload in
        Arc::make_mut(&mut finding.identities).iter_mut().flat_map(|it| &mut it.workloads)
    {
        workload.images.retain(|image| is_image(image));
    }
}

fn hidden_in(text: &str, secrets: &[String]) -> String {
    secrets.iter().fold(text.into(), |text, secret| text.replace(secret, HIDDEN))
}

/// The names of the path's list items that no path may have.
fn logins_in(path: &Path) -> Vec<String> {
    let list = |at: usize| Path::from_iter(path.segments().take(at).cloned());
    let login = |(at, segment): (usize, &Segment)| match segment {
        Segment::Item { value, .. } if !is_item_name(&list(at), value) => {
            value.as_str().map(Into::into)
        }
        _ => None,
    };
    path.segments().enumerate().filter_map(login).collect()
}

/// The keys and item names of a path as it is printed.
fn parsed(path: &str) -> Path {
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

/// `None` if this JSON may be shown.
fn hidden_bytes(kind: &Kind, field: &Path, json: &str) -> Option<usize> {
    let value: Value = serde_json::from_str(json).unwrap_or_default();
    (!is_harmless(kind, field, &value)).then(|| value.as_str().unwrap_or(json).len())
}

fn screen(kind: &Kind, field: &Path, value: &mut Shown) {
    if let Shown::Plain(json) = value
        && let Some(bytes) = hidden_bytes(kind, field, json)
    {
        *value = Shown::sized(bytes);
    }
}
