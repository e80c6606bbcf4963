//! Sets up the log on standard error.

use std::io;

use clap::ValueEnum;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, fmt, prelude::*};

use crate::model::text::printable;

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Level {
    Error,
    Warn,
    Info,
    Debug,
    Trace,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Log")]
pub(crate) struct Logging {
    /// With json, a finding's details are fields of its line
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: Format,
    /// Findings open at warn and close at info; debug has a line for each write
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: Level,
}

/// For the commands whose result is on standard output.
pub(crate) fn warn_on_stderr() {
    Logging { log_format: Format::Text, log_level: Level::Warn }.start();
}

impl Logging {
    pub(crate) fn start(&self) {
        let level = match self.log_level {
            Level::Error => LevelFilter::ERROR,
            Level::Warn => LevelFilter::WARN,
            Level::Info => LevelFilter::INFO,
            Level::Debug => LevelFilter::DEBUG,
            Level::Trace => LevelFilter::TRACE,
        };
        // Libraries stay silent at every level: kube logs whole response bodies, Secrets included.
        let registry = tracing_subscriber::registry()
            .with(Targets::new().with_target(env!("CARGO_CRATE_NAME"), level));
        let layer =
            fmt::layer().with_writer(io::stderr).with_target(false).log_internal_errors(false);
        match self.log_format {
            Format::Json => registry.with(layer.json().flatten_event(true)).init(),
            Format::Text => {
                // The message says all that the fields do.
                let message_only = fmt::format::debug_fn(|out, field, value| match field.name() {
                    "message" => out.write_str(&printable(&format!("{value:?}"))),
                    _ => Ok(()),
                });
                registry.with(layer.fmt_fields(message_only)).init();
            }
        }
    }
}
