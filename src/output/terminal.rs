//! A report as text. The styles are stripped wherever the output is not a terminal.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use super::{
    report::{Card, Entry, Report, Why},
    wording::{self, why_closed},
};
use crate::model::{
    cause::Cause,
    text::{and_list, printable},
};

const LABEL_WIDTH: usize = 14;
const TITLE: Style = AnsiColor::Yellow.on_default().bold();
const HEADING: Style = Style::new().bold();
const LABEL: Style = Style::new().dimmed();

pub(crate) fn write(out: &mut impl Write, report: &Report) -> io::Result<()> {
    for Card { example, storm } in report.cards() {
        if let Some((description, names)) = storm {
            writeln!(out, "{TITLE}storm: {}{TITLE:#}", printable(&description))?;
            row(out, "Objects", &names.join(", "))?;
            write!(out, "\nFor example, ")?;
        }
        write_entry(out, example)?;
    }
    section(
        out,
        "Suspicious, but not yet proven",
        report.candidates.iter().map(wording::candidate),
    )?;
    section(
        out,
        "Busiest writers",
        report.busiest_writers.iter().map(|(name, writes)| format!("{writes:>7}  {name}")),
    )?;
    section(
        out,
        "Busiest objects",
        report.busiest_objects.iter().map(|(object, writes)| format!("{writes:>7}  {object}")),
    )?;
    if let Some(why) = &report.why {
        section(out, why.heading(), reasons(why).into_iter())?;
    }
    report.notes.iter().try_for_each(|note| writeln!(out, "{}", printable(note)))
}

fn reasons(why: &Why) -> Vec<String> {
    let mut lines = Vec::new();
    for object in &why.objects {
        lines.push(format!("{:>7}  {}", object.writes, wording::object(object)));
        lines.extend(why.verdicts_on(object).into_iter().map(|field| {
            let rule =
                wording::rule(field.verdict).map(|rule| format!(" ({rule})")).unwrap_or_default();
            format!(
                "{:9}{}: {}{rule}",
                "",
                wording::verdict_name(field.verdict),
                wording::reason(field)
            )
        }));
    }
    lines
}

fn section(
    out: &mut impl Write,
    heading: &str,
    lines: impl ExactSizeIterator<Item = String>,
) -> io::Result<()> {
    if lines.len() == 0 {
        return Ok(());
    }
    writeln!(out, "{HEADING}{heading}{HEADING:#}")?;
    lines.into_iter().try_for_each(|line| writeln!(out, "  {}", printable(&line)))?;
    writeln!(out)
}

fn write_entry(out: &mut impl Write, entry: &Entry) -> io::Result<()> {
    let diagnosis = &entry.diagnosis;
    writeln!(out, "{TITLE}{}{TITLE:#}", printable(&diagnosis.title()))?;
    row(out, "What", &entry.summary())?;
    facts(entry).iter().try_for_each(|(label, text)| row(out, label, text))?;
    diagnosis.causes.iter().try_for_each(|cause| write_cause(out, cause))?;
    writeln!(out)
}

/// The lesser facts about an entry, each with its label.
pub(super) fn facts(Entry { diagnosis, finding }: &Entry) -> Vec<(&'static str, String)> {
    let opened = finding.as_ref().map(|finding| {
        let closed = finding.closed.map(|(at, _)| format!(", closed {at}")).unwrap_or_default();
        format!("{}{closed}; {}", finding.opened_at, why_closed(finding))
    });
    let facts = [
        (
            "Fields",
            and_list(
                diagnosis
                    .fields
                    .iter()
                    .filter(|_| diagnosis.fields.len() > 1 || diagnosis.pattern.is_unstored())
                    .map(ToString::to_string),
            ),
        ),
        ("User", and_list(&diagnosis.users)),
        ("Declared in", and_list(diagnosis.sources.iter().map(ToString::to_string))),
        ("Opened", opened.unwrap_or_default()),
    ];
    facts.into_iter().filter(|(_, text)| !text.is_empty()).collect()
}

pub(super) fn write_cause(out: &mut impl Write, cause: &Cause) -> io::Result<()> {
    let fix = &cause.fix;
    row(out, cause.heading(), &format!("{}: {}", cause.code.name(), cause.evidence))?;
    row(out, "  Fix", &fix.instruction())?;
    fix.yaml().lines().try_for_each(|line| row(out, "", &format!("  {line}")))?;
    row(out, "  Risk", &format!("{}.", fix.risk))
}

pub(super) fn row(out: &mut impl Write, label: &str, text: &str) -> io::Result<()> {
    writeln!(out, "  {LABEL}{label:LABEL_WIDTH$}{LABEL:#}  {}", printable(text))
}
