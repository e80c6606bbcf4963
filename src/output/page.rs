//! A report as one self-contained page, without any script. maud escapes all that it is given.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{
    impact::writer_name,
    report::{Card, Report, Why},
    terminal::{self, facts},
    wording,
};
use crate::core::incident::Entry;
use crate::model::{
    cause::Cause,
    finding::Mark,
    history::Labels,
    shown::Shown,
    text::{counted, printable},
    writer::Writer,
};

/// Even if text did become markup, it could neither run nor load anything.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
const REFRESH_SECONDS: u32 = 15;
const LANE_HEIGHT: usize = 34;
const COLOURS: usize = 4;
const MAX_VALUES: usize = 6;

pub(crate) fn render(report: &Report, is_live: bool) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                @if is_live { meta http-equiv="refresh" content=(REFRESH_SECONDS); }
                title { "loopwatch: " (report.headline().to_lowercase()) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                header {
                    h1 { "loopwatch" }
                    @for note in report.errors().chain(&report.notes) { p { (printable(note)) } }
                    @if is_live { p { a href="findings.json" { "The findings as JSON" } } }
                }
                main {
                    (listing(terminal::INCIDENTS, &terminal::incidents(&report.ranking)))
                    @for entry in report.cards() { (card(&entry)) }
                    @if !report.candidates.is_empty() {
                        section { h2 { "Suspicious, but not yet proven" } ul { @for candidate in &report.candidates { li { (printable(&wording::candidate(candidate))) } } } }
                    }
                    div.pair {
                        (ranking("Busiest writers", &report.busiest_writers))
                        (ranking("Busiest objects", &report.busiest_objects))
                    }
                    (listing("Silences", &terminal::silenced(report)))
                    @if let Some(why) = report.why.as_ref().filter(|why| !why.objects.is_empty()) { (reasons(why)) }
                }
            }
        }
    };
    page.into_string()
}

fn listing(heading: &str, rows: &[String]) -> Markup {
    html! { @if !rows.is_empty() { section { h2 { (heading) } (lines(rows)) } } }
}

fn lines(rows: &[String]) -> Markup {
    html! { div.lines { @for row in rows { (printable(row)) "\n" } } }
}

fn ranking(heading: &str, rows: &[(impl ToString, u64)]) -> Markup {
    html! {
        @if !rows.is_empty() {
            section {
                h2 { (heading) }
                table { @for (name, writes) in rows { tr { td.count { (writes) } td { (printable(&name.to_string())) } } } }
            }
        }
    }
}

fn reasons(why: &Why) -> Markup {
    html! {
        section.why {
            h2 { (why.heading()) }
            @for object in &why.objects {
                h3 { (printable(&wording::object(object))) " " small { (counted(object.writes as usize, "write")) } }
                @for field in why.verdicts_on(object) {
                    @let name = wording::verdict_name(field.verdict);
                    p {
                        b class=(name) { (name) ":" } " " (printable(&wording::reason(field)))
                        @if let Some(rule) = wording::rule(field.verdict) { " " code { (rule) } }
                    }
                }
            }
        }
    }
}

fn card(Card { example, storm }: &Card<'_>) -> Markup {
    let Entry { diagnosis, finding } = example;
    let marks = finding.as_ref().map_or(&[][..], |finding| &finding.marks);
    html! {
        article.closed[finding.as_ref().is_some_and(|finding| finding.closed.is_some())] {
            @if let Some((description, names)) = storm {
                details.storm { summary { "Storm: " (printable(description)) ". One of them follows." } p { (printable(&names.join(", "))) } }
            }
            h2 { span.pattern { (diagnosis.pattern.name()) } " " (printable(&diagnosis.object.to_string())) }
            p { (printable(&example.summary())) }
            (timeline(marks))
            @if let Some((field, finding)) = diagnosis.fields.first().zip(finding.as_ref()) { (values(&field.to_string(), marks, &finding.history.labels)) }
            dl { @for (label, text) in facts(example) { dt { (label) } dd { (printable(&text)) } } }
            @if let Some(history) = finding.as_ref().map(|it| &it.history).filter(|it| !it.writes.is_empty()) {
                details { summary { "Last writes" } (lines(&terminal::last_writes(history))) }
            }
            @for cause in &diagnosis.causes { (explanation(cause)) }
        }
    }
}

fn lane_name(writer: &Writer) -> String {
    printable(writer_name(writer))
}

/// The writers, in the order of their lanes.
fn lanes(marks: &[Mark]) -> Vec<String> {
    let mut lanes: Vec<_> = marks.iter().map(|mark| lane_name(&mark.writer)).collect();
    lanes.sort();
    lanes.dedup();
    lanes
}

/// A lane for each writer and a dot for each write. The line between them zigzags in a fight.
fn timeline(marks: &[Mark]) -> Markup {
    let [first, .., last] = marks else { return html! {} };
    let lanes = lanes(marks);
    let span = last.at.since(first.at).as_secs_f64().max(0.001);
    let lane_of =
        |mark: &Mark| lanes.iter().position(|lane| *lane == lane_name(&mark.writer)).unwrap_or(0);
    let middle = |lane: usize| lane * LANE_HEIGHT + LANE_HEIGHT / 2;
    let x =
        |mark: &Mark| format!("{:.2}%", 2.0 + 96.0 * mark.at.since(first.at).as_secs_f64() / span);
    html! {
        figure.timeline {
            div.names { @for (n, name) in lanes.iter().enumerate() { div class={ "lane c" (n % COLOURS) } title=(name) { (name) } } }
            svg height=(lanes.len() * LANE_HEIGHT) role="img" aria-label="The latest writes, with a lane for each writer" {
                @for lane in 0..lanes.len() { line.rail x1="0" x2="100%" y1=(middle(lane)) y2=(middle(lane)) {} }
                @for pair in marks.windows(2) {
                    line.turn x1=(x(&pair[0])) y1=(middle(lane_of(&pair[0]))) x2=(x(&pair[1])) y2=(middle(lane_of(&pair[1]))) {}
                }
                @for mark in marks {
                    circle class={ "c" (lane_of(mark) % COLOURS) } cx=(x(mark)) cy=(middle(lane_of(mark))) r="5" {
                        title { (mark.at.to_string()) @if let Some(value) = &mark.value { ": " (printable(&value.to_string())) } }
                    }
                }
            }
            figcaption { span { (first.at.to_string()) } span { (last.at.to_string()) } }
        }
    }
}

fn values(field: &str, marks: &[Mark], labels: &Labels) -> Markup {
    let lanes = lanes(marks);
    let latest = marks.iter().skip(marks.len().saturating_sub(MAX_VALUES));
    let values: Vec<(&Mark, &Shown)> =
        latest.filter_map(|mark| Some((mark, mark.value.as_ref()?))).collect();
    let colour = |mark: &Mark| {
        lanes.iter().position(|lane| *lane == lane_name(&mark.writer)).unwrap_or(0) % COLOURS
    };
    html! {
        p.values {
            code { (printable(field)) }
            @for (n, (mark, value)) in values.into_iter().enumerate() {
                (if n == 0 { " " } else { " → " })
                span class={ "value c" (colour(mark)) } { (printable(&labels.describe(value))) }
            }
        }
    }
}

fn explanation(cause: &Cause) -> Markup {
    let fix = &cause.fix;
    html! {
        dl.cause {
            dt { (cause.heading()) }
            dd { code { (cause.code.name()) } " " (printable(&cause.evidence)) }
            dt { "Fix" }
            dd {
                (printable(&fix.instruction()))
                @if fix.setting.is_some() { pre { @for line in fix.yaml().lines() { (printable(line)) "\n" } } }
            }
            dt { "Risk" }
            dd { (printable(&fix.risk)) "." }
        }
    }
}
