//! Formats a report as text. Styles are stripped if the output is not a terminal.

use std::io::{self, Write};

use anstream::StripStream;
use anstyle::{AnsiColor, Style};

use super::{
    clients, impact,
    report::{Card, Report, Why},
    silences,
    table::table,
    wording,
};
use crate::{
    core::incident::{Entry, Incident, Ranking},
    model::{
        cause::Cause,
        finding::Finding,
        history::History,
        text::{counted, printable},
        tool::Stopgap,
    },
};

const LABEL_WIDTH: usize = 14;
/// The text lists this many incidents or silences. JSON has all of them.
const MAX_LISTED: usize = 20;
const TITLE: Style = AnsiColor::Yellow.on_default().bold();
const HEADING: Style = Style::new().bold();
const LABEL: Style = Style::new().dimmed();

pub(crate) fn write(out: &mut impl Write, report: &Report) -> io::Result<()> {
    write_up_to(out, report, usize::MAX)
}

/// Returns the report without styles, and with at most `most` findings and storms.
pub(super) fn abridged(report: &Report, most: usize) -> String {
    unstyled(|out| write_up_to(out, report, most))
}

pub(super) fn unstyled(write: impl FnOnce(&mut StripStream<Vec<u8>>) -> io::Result<()>) -> String {
    let mut text = StripStream::new(Vec::new());
    // Writing to memory cannot fail.
    write(&mut text).ok();
    String::from_utf8_lossy(&text.into_inner()).into_owned()
}

fn write_up_to(out: &mut impl Write, report: &Report, most: usize) -> io::Result<()> {
    // Manifests have no load to sum up.
    if report.ranking.entries.iter().all(|entry| entry.location.is_none()) {
        section(out, "Incidents, the worst first", incidents(&report.ranking).into_iter())?;
    }
    let mut cards = report.cards();
    let more = cards.drain(most.min(cards.len())..).len();
    for Card { example, storm } in cards {
        if let Some((description, names)) = storm {
            writeln!(out, "{TITLE}storm: {}{TITLE:#}", printable(&description))?;
            row(out, "Objects", &names.join(", "))?;
            write!(out, "\nFor example, ")?;
        }
        write_entry(out, example)?;
    }
    if more > 0 {
        writeln!(out, "And {more} more, which are shown only where scripts may run.\n")?;
    }
    section(
        out,
        "Suspicious, but not yet proven",
        report.foremost_candidates().map(wording::candidate),
    )?;
    section(out, "Busiest clients", clients::lines(&report.clients, None).into_iter())?;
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
    section(out, "Silences", silenced(report).into_iter())?;
    report.all_notes().iter().try_for_each(|note| writeln!(out, "{}", printable(note)))
}

fn incidents(ranking: &Ranking) -> Vec<String> {
    let listed = || ranking.incidents.iter().take(MAX_LISTED);
    let width = listed().map(|it| ranking.severity(it).chars().count()).max().unwrap_or(0);
    let mut lines = Vec::new();
    for (incident, place) in listed().zip(1..) {
        let Incident { id, load, is_open, .. } = incident;
        let (severity, subject) = (ranking.severity(incident), impact::subject(ranking, incident));
        let closed = ranking.entries_of(incident)[0].finding.as_ref().filter(|_| !is_open);
        let closed = closed.map(|it| format!(", {}", wording::state(it))).unwrap_or_default();
        lines.push(format!("{place:>2}. {severity:width$}  {subject}{closed}"));
        let (pattern, is_known) =
            (ranking.lead(incident).pattern, ranking.has_known_start(incident));
        let span = wording::span(*load, is_known, pattern).map(|span| span + ", ");
        let details = [impact::load(*load), format!("{}incident {id}", span.unwrap_or_default())];
        let details = details.iter().filter(|line| !line.is_empty());
        lines.extend(details.map(|line| format!("    {:width$}  {line}", "")));
    }
    let more = ranking.incidents.len().saturating_sub(MAX_LISTED);
    lines.extend((more > 0).then(|| format!("and {}", counted(more, "more incident"))));
    lines
}

fn silenced(Report { silences: all, .. }: &Report) -> Vec<String> {
    if all.is_empty() {
        return Vec::new();
    }
    let mut lines = table(silences::COLUMNS, all.iter().take(MAX_LISTED).map(silences::cells));
    let more = all.len().saturating_sub(MAX_LISTED);
    lines.extend((more > 0).then(|| format!("and {more} more, which `loopwatch silences` lists")));
    lines
}

/// Lists each write with its time of day and its writer, and a line for each field.
pub(super) fn last_writes(history: &History) -> Vec<String> {
    let (writes, labels) = (history.last_writes(), &history.labels);
    let names = writes.iter().map(|written| printable(impact::writer_name(&written.writer)));
    let width = names.clone().map(|name| name.chars().count()).max().unwrap_or(0);
    let mut lines = Vec::new();
    for (written, name) in writes.iter().zip(names) {
        let mut lead = format!("{}  {name:width$}", written.at.of_day());
        for effect in impact::effects(written, labels) {
            lines.push(format!("{lead}  {effect}"));
            lead = " ".repeat(lead.chars().count());
        }
    }
    lines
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

pub(super) fn section(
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

pub(super) fn write_entry(out: &mut impl Write, entry: &Entry) -> io::Result<()> {
    let diagnosis = &entry.diagnosis;
    writeln!(out, "{TITLE}{}{TITLE:#}", printable(&diagnosis.title()))?;
    row(out, "What", &entry.summary())?;
    wording::facts(entry).iter().try_for_each(|(label, text)| row(out, label, text))?;
    entry.finding.iter().try_for_each(|finding| write_finding(out, finding))?;
    diagnosis.causes.iter().try_for_each(|cause| write_cause(out, cause))?;
    if let Some(Stopgap { action, command, undo, risk }) = &diagnosis.stopgap {
        row(out, "Stopgap", &format!("{action}:"))?;
        row(out, "", &format!("  {command}"))?;
        row(out, "  Risk", &format!("{risk}."))?;
        row(out, "  Undo", undo)?;
    }
    writeln!(out)
}

fn write_finding(out: &mut impl Write, finding: &Finding) -> io::Result<()> {
    row(out, "Opened", &wording::life(finding))?;
    for identity in finding.identities.iter() {
        row(out, "Writer", &wording::who(identity))?;
        identity.workloads.iter().try_for_each(|it| row(out, "  Logs", &it.logs_command()))?;
    }
    let legend = finding.history.hides_values().then(|| wording::HIDDEN_VALUES.into());
    write_rows(out, "Last writes", last_writes(&finding.history).into_iter().chain(legend))
}

pub(super) fn write_cause(out: &mut impl Write, cause: &Cause) -> io::Result<()> {
    let fix = &cause.fix;
    row(out, cause.heading(), &format!("{}: {}", cause.code.name(), cause.evidence))?;
    row(out, "  Fix", &fix.instruction())?;
    fix.yaml().lines().try_for_each(|line| row(out, "", &format!("  {line}")))?;
    row(out, "  Risk", &format!("{}.", fix.risk))
}

pub(super) fn write_rows(
    out: &mut impl Write,
    label: &str,
    lines: impl Iterator<Item = String>,
) -> io::Result<()> {
    lines.enumerate().try_for_each(|(n, line)| row(out, if n == 0 { label } else { "" }, &line))
}

pub(super) fn row(out: &mut impl Write, label: &str, text: &str) -> io::Result<()> {
    writeln!(out, "  {LABEL}{label:LABEL_WIDTH$}{LABEL:#}  {}", printable(text))
}
