//! Formats a report as JUnit XML, which CI systems show as tests. maud escapes all text.

use maud::{Markup, PreEscaped, html};

use super::{report::Report, terminal};
use crate::{
    core::incident::Entry,
    model::{harm::Severity, text::printable},
};

/// A finding below `least` is a test that passes, with its text as output.
pub(crate) fn render(report: &Report, least: Severity) -> String {
    let cases = Vec::from_iter(report.ranking.reaching(least));
    let failures = cases.iter().filter(|(_, fails)| *fails).count();
    let errors = usize::from(!report.unseen.is_empty()) + usize::from(report.failure.is_some());
    let tests = 1 + usize::from(report.failure.is_some()) + cases.len();
    let suites = html! {
        (PreEscaped("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"))
        testsuites name="loopwatch" tests=(tests) failures=(failures) errors=(errors) {
            testsuite name="loopwatch" tests=(tests) failures=(failures) errors=(errors) {
                @for (entry, fails) in cases { "\n" (case(entry, fails)) }
                @if let Some(failure) = &report.failure {
                    "\n" testcase classname="loopwatch" name="the command succeeds" { error message=(line(failure)) {} }
                }
                "\n"
                testcase classname="loopwatch" name="everything is seen" {
                    @if !report.unseen.is_empty() { error message=(line(&report.unseen.join(" "))) {} }
                    system-out { (line(&report.all_notes().join(" "))) }
                }
                "\n"
            }
        }
    };
    suites.into_string()
}

fn case(entry: &Entry, fails: bool) -> Markup {
    let text = terminal::unstyled(|out| terminal::write_entry(out, entry));
    let text = Vec::from_iter(text.trim_end().lines().map(line)).join("\n");
    let pattern = entry.diagnosis.pattern.name();
    html! {
        testcase classname={ "loopwatch." (pattern) } name=(line(&entry.diagnosis.title())) {
            @if fails { failure type=(pattern) message=(line(&entry.summary())) { (text) } }
            @else { system-out { (text) } }
        }
    }
}

/// Makes text printable, and also replaces U+FFFE and U+FFFF, which XML cannot hold.
fn line(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
