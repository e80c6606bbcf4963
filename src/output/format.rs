//! The forms of a report.

use std::io::{self, Write};

use clap::ValueEnum;

use super::{annotations, json, junit, markdown, page, report::Report, terminal};
use crate::model::harm::Severity;

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
    Markdown,
    Html,
    Junit,
    Github,
    Sarif,
}

impl Format {
    /// A finding below `fail_on` is no failure, in the forms that tell those apart.
    pub(crate) fn write(
        self,
        out: &mut impl Write,
        report: &Report,
        fail_on: Severity,
    ) -> io::Result<()> {
        match self {
            Self::Text => terminal::write(out, report),
            Self::Json => writeln!(out, "{}", json::to_text(&json::report(report))),
            Self::Markdown => write!(out, "{}", markdown::render(report)),
            Self::Html => writeln!(out, "{}", page::file(report)),
            Self::Junit => writeln!(out, "{}", junit::render(report, fail_on)),
            Self::Github => write!(out, "{}", annotations::github(report, fail_on)),
            Self::Sarif => {
                writeln!(out, "{}", json::to_text(&annotations::sarif(report, fail_on)))
            }
        }
    }
}
