//! The flags that shape a report.

use std::io::{self, Write};

use clap::ValueEnum;

use super::Exit;
use crate::{
    model::query::{ObjectQuery, Question},
    output::{console::print, json, page, report::Report, terminal},
};

#[derive(Clone, Copy, Debug, clap::Args)]
pub(super) struct ReportFormat {
    /// The form of the report; html is one self-contained page
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Format {
    Text,
    Json,
    Html,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot write the report: {0}")]
pub(super) struct Unprintable(#[from] io::Error);

impl ReportFormat {
    /// The page always says why its busiest objects have no finding.
    pub(super) fn question(self, why: Option<Option<ObjectQuery>>) -> Option<Question> {
        match (why, self.output) {
            (Some(Some(query)), _) => Some(Question::About(query)),
            (Some(None), _) | (None, Format::Html) => Some(Question::Busiest),
            (None, Format::Text | Format::Json) => None,
        }
    }

    pub(super) fn print(self, report: &Report) -> Result<Exit, Unprintable> {
        print(|out| match self.output {
            Format::Text => terminal::write(out, report),
            Format::Json => writeln!(out, "{}", json::to_text(&json::report(report))),
            Format::Html => writeln!(out, "{}", page::render(report, false)),
        })?;
        Ok(Exit::found_if(!report.is_clean()))
    }
}
