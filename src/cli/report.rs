//! Defines the flags that choose a report's format and contents.

use std::io;

use clap::{
    ValueEnum,
    builder::{PossibleValuesParser, TypedValueParser},
};
use kube::core::Selector;
use wildmatch::WildMatch;

use super::Exit;
use crate::{
    model::{
        harm::Severity,
        query::{Filter, ObjectQuery, Question, Wishes},
        selector::typed_selector,
    },
    output::{
        console::{print, print_stderr},
        format::Format,
        report::Report,
    },
};

#[derive(Clone, Copy, Debug, clap::Args)]
pub(super) struct ReportFormat {
    /// The form of the report; markdown is for a ticket, and html is one self-contained page
    #[arg(short, long, value_name = "FORMAT", default_value = "text", value_parser = without_lines())]
    output: Format,
    #[command(flatten)]
    threshold: Threshold,
}

#[derive(Clone, Copy, Debug, clap::Args)]
struct Threshold {
    /// Exit with 1 only for an incident of this severity or a graver one
    #[arg(long, value_name = "SEVERITY", default_value = "info", ignore_case = true)]
    fail_on: Severity,
}

fn without_lines() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(["text", "json", "markdown", "html", "junit"])
        .try_map(|name| Format::from_str(&name, false))
}

/// For a report on manifests, whose findings have a file and a line.
#[derive(Clone, Copy, Debug, clap::Args)]
pub(super) struct ManifestFormat {
    /// The form of the report; github and sarif annotate a pull request
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    threshold: Threshold,
}

impl ManifestFormat {
    pub(super) fn print(self, report: &Report) -> Result<Exit, Unprintable> {
        ReportFormat { output: self.output, threshold: self.threshold }.print(report)
    }
}

/// For a report on writes, as opposed to manifests.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "What to report")]
pub(super) struct Contents {
    /// Show the values in the last writes, except those of Secrets. Other objects can hold secrets too
    #[arg(long)]
    show_values: bool,
    /// Only objects with these labels, such as app=web,tier!=db
    #[arg(short = 'l', long, value_name = "SELECTOR", value_parser = typed_selector)]
    selector: Option<Selector>,
    /// Only objects with one of these names; * and ? are wildcards
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = object_name)]
    name: Vec<WildMatch>,
    /// Only loops that one of these managers or accounts takes part in, or is suspected to
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = glob)]
    manager: Vec<WildMatch>,
}

fn glob(text: &str) -> Result<WildMatch, &'static str> {
    Some(text.trim())
        .filter(|it| !it.is_empty())
        .map(WildMatch::new)
        .ok_or("a name in the list is empty")
}

fn object_name(text: &str) -> Result<WildMatch, &'static str> {
    let problem = "give the name alone; -n takes the namespace, and --resources the kind";
    if text.contains('/') { Err(problem) } else { glob(text) }
}

impl Contents {
    /// The page always says why its busiest objects have no finding.
    pub(super) fn wishes(self, why: Option<Option<ObjectQuery>>, format: ReportFormat) -> Wishes {
        let question = match why {
            Some(Some(query)) => Some(Question::About(query)),
            why => (why.is_some() || format.output == Format::Html).then_some(Question::Busiest),
        };
        let filter = Filter { labels: self.selector, names: self.name, managers: self.manager };
        Wishes { question, shows_values: self.show_values, filter }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot write the report: {0}")]
pub(super) struct Unprintable(#[from] io::Error);

impl ReportFormat {
    pub(super) fn is_text(self) -> bool {
        self.output == Format::Text
    }

    /// Prints the report and picks the exit code: a failed command wins, then a finding, then a gap.
    pub(super) fn print(self, report: &Report) -> Result<Exit, Unprintable> {
        let fail_on = self.threshold.fail_on;
        print(|out| self.output.write(out, report, fail_on))?;
        report.warnings.iter().for_each(|warning| print_stderr("warning", warning));
        report.errors().for_each(|error| print_stderr("error", error));
        let has_found = report.reaches(fail_on);
        let has_failed = report.failure.is_some() || !(has_found || report.unseen.is_empty());
        Ok(if has_failed { Exit::Failed } else { Exit::found_if(has_found) })
    }
}
