//! Formats a report on manifests for a pull request: as GitHub's workflow commands, or as SARIF.

use std::{collections::BTreeMap, path::Path};

use serde_json::{Value, json};

use super::report::Report;
use crate::{
    core::incident::Entry,
    model::{cause::Cause, harm::Severity, manifest::Location, text::printable},
};

/// One for each cause, in the order of the files.
struct Annotation<'a> {
    location: &'a Location,
    cause: &'a Cause,
    /// Both formats have these two words.
    level: &'static str,
    message: String,
}

fn annotations(report: &Report, least: Severity) -> Vec<Annotation<'_>> {
    let mut all = Vec::new();
    for (entry @ Entry { diagnosis, location, .. }, fails) in report.ranking.reaching(least) {
        for (location, cause) in
            location.iter().flat_map(|at| diagnosis.causes.iter().map(move |it| (at, it)))
        {
            let fix = &cause.fix;
            let head = [
                format!("{}: {}", diagnosis.title(), entry.summary()),
                format!("{}: {}", cause.heading(), cause.evidence),
                format!("Fix: {}", fix.instruction()),
            ];
            let yaml = fix.yaml();
            let lines = head.into_iter().chain(yaml.lines().map(|line| format!("  {line}")));
            let lines = lines.chain([format!("Risk: {}.", fix.risk)]).map(|line| printable(&line));
            let level = if fails { "error" } else { "warning" };
            all.push(Annotation {
                location,
                cause,
                level,
                message: Vec::from_iter(lines).join("\n"),
            });
        }
    }
    all.sort_by_key(|it| it.location);
    all
}

/// Every line is a command, so that no text of a manifest can start one.
pub(crate) fn github(report: &Report, least: Severity) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(&printable(text)).replace(':', "%3A").replace(',', "%2C");
    let command = |Annotation { location: Location { file, line }, cause, level, message }| {
        let (file, title) = (property(file), cause.code.name());
        format!("::{level} file={file},line={line},title=loopwatch {title}::{}\n", data(&message))
    };
    let notes = report
        .all_notes()
        .into_iter()
        .map(|note| format!("::notice::{}\n", data(&printable(&note))));
    annotations(report, least).into_iter().map(command).chain(notes).collect()
}

pub(crate) fn sarif(report: &Report, least: Severity) -> Value {
    // SARIF reads braces as placeholders, and Markdown's form of a link as a link.
    let text = |text: &str| json!({"text": text.replace('{', "{{").replace('}', "}}").replace("](", "] (")});
    let all = annotations(report, least);
    let codes =
        BTreeMap::from_iter(all.iter().map(|it| (it.cause.code.name(), it.cause.code.meaning())));
    let rules =
        codes.iter().map(|(id, meaning)| json!({"id": id, "shortDescription": text(meaning)}));
    let result = |Annotation { location, cause, level, message }: &Annotation<'_>| {
        let place = json!({"artifactLocation": {"uri": uri(&location.file)}, "region": {"startLine": location.line}});
        json!({"ruleId": cause.code.name(), "level": level, "message": text(message), "locations": [{"physicalLocation": place}]})
    };
    let note = |note: String| json!({"level": "note", "message": text(&note)});
    json!({
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "loopwatch", "version": env!("CARGO_PKG_VERSION"), "rules": Value::from_iter(rules)}},
            "invocations": [{
                "executionSuccessful": report.unseen.is_empty(),
                "toolExecutionNotifications": Value::from_iter(report.all_notes().into_iter().map(note)),
            }],
            "results": Value::from_iter(all.iter().map(result)),
        }],
    })
}

fn uri(file: &str) -> String {
    let encoded = |step: &str| {
        String::from_iter(form_urlencoded::byte_serialize(step.as_bytes())).replace('+', "%20")
    };
    let scheme = if Path::new(file).is_absolute() { "file://" } else { "" };
    format!("{scheme}{}", Vec::from_iter(file.split('/').map(encoded)).join("/"))
}
