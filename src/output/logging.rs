//! Sets up the log on standard error.

use std::{
    io,
    sync::{Arc, OnceLock},
    time::Duration,
};

use clap::ValueEnum;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{
    filter::Targets,
    fmt::{self, writer::BoxMakeWriter},
    prelude::*,
};

use super::log_queue::LogQueue;
use crate::model::text::{counted, printable};

/// How long the last lines may hold up the exit.
const LONGEST_DRAIN: Duration = Duration::from_secs(2);

static QUEUE: OnceLock<Arc<LogQueue>> = OnceLock::new();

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

/// Logs only warnings, for the commands whose result goes to standard output.
pub(crate) fn warn_on_stderr() {
    Logging { log_format: Format::Text, log_level: Level::Warn }
        .start(BoxMakeWriter::new(io::stderr));
}

pub(crate) fn dropped_lines() -> u64 {
    QUEUE.get().map_or(0, |queue| queue.dropped())
}

impl Logging {
    /// Runs `work` with a log that never makes it wait.
    pub(crate) fn around<T>(&self, work: impl FnOnce() -> T) -> io::Result<T> {
        let queue = LogQueue::start(io::stderr(), |lost| {
            let lines = counted(lost as usize, "line");
            tracing::error!("dropped {lines} of this log, as its reader did not keep up");
        })?;
        self.start(BoxMakeWriter::new(QUEUE.get_or_init(|| queue.clone()).clone()));
        let result = work();
        queue.drain(LONGEST_DRAIN);
        Ok(result)
    }

    fn start(&self, out: BoxMakeWriter) {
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
        let layer = fmt::layer().with_writer(out).with_target(false).log_internal_errors(false);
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
