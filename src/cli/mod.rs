//! The command line, which wires sources to the engine and the engine to outputs.

mod awaited;
mod explain;
mod hpa;
mod live;
mod player;
mod record;
mod replay;
mod run;
mod runtime;
mod scan;
mod state_file;
mod watchdog;

use std::{
    env,
    io::{self, BufWriter, StdoutLock, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anstream::AutoStream;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};

#[cfg(test)]
pub(crate) use self::player::Player;
use crate::{
    model::{config::Config, text::printable},
    output::{json, page, report::Report, terminal},
};

/// Finds Kubernetes controllers stuck in update loops, and says which object, which writer,
/// which field, why, and what to change.
#[derive(Parser)]
#[command(name = "loopwatch", version, max_term_width = 100)]
#[command(
    after_help = "scan, replay, explain and hpa exit with 0 if they find nothing, 1 if they find something, and 2 on an error."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// A YAML file that adjusts timing, adds heartbeats and ignores loops
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Watch a cluster until stopped, logging findings and serving Prometheus metrics
    Run(run::Run),
    /// Watch a cluster for a while, then report
    Scan(scan::Scan),
    /// Write the watch stream to standard output, without its secrets, for a bug report or a replay
    Record(record::Record),
    /// Report the loops in recordings or audit logs, in their own time
    Replay(replay::Replay),
    /// Show where manifests differ from what the cluster stores, and why that loops
    Explain(explain::Explain),
    /// Show HPAs with their readings and targets, and why each has the size it has
    Hpa(hpa::Explain),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// How a command ended.
#[derive(Clone, Copy)]
enum Exit {
    Clean = 0,
    Found = 1,
    Failed = 2,
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let is_plugin =
        env::args_os().next().is_some_and(|path| Path::new(&path).ends_with("kubectl-loopwatch"));
    let matches = Cli::command()
        .bin_name(if is_plugin { "kubectl loopwatch" } else { "loopwatch" })
        .get_matches();
    let Cli { command, config } =
        Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let exit =
        match (command, config.as_deref().map_or_else(|| Ok(Config::default()), Config::load)) {
            // Its errors go to its log, in the log's format.
            (Command::Run(run), config) => run.execute(config),
            (_, Err(error)) => or_failed(Err(error)),
            (Command::Scan(scan), Ok(config)) => or_failed(scan.execute(config)),
            (Command::Replay(replay), Ok(config)) => or_failed(replay.execute(config)),
            (Command::Record(record), _) => or_failed(record.execute()),
            (Command::Explain(explain), _) => or_failed(explain.execute()),
            (Command::Hpa(hpa), _) => or_failed(hpa.execute()),
            (Command::Completions { shell }, _) => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "loopwatch", &mut script);
                or_failed(print(|out| out.write_all(&script)).map(|()| Exit::Clean))
            }
        };
    ExitCode::from(exit as u8)
}

fn or_failed(result: Result<Exit, impl ToString>) -> Exit {
    result.unwrap_or_else(|error| {
        complain("error", error);
        Exit::Failed
    })
}

#[derive(Clone, Copy, Debug, clap::Args)]
struct ReportFormat {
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

impl ReportFormat {
    fn print(self, report: &Report) -> io::Result<Exit> {
        print(|out| match self.output {
            Format::Text => terminal::write(out, report),
            Format::Json => writeln!(out, "{}", json::to_text(&json::report(report))),
            Format::Html => writeln!(out, "{}", page::render(report, false)),
        })?;
        Ok(if report.is_clean() { Exit::Clean } else { Exit::Found })
    }
}

/// Writes to standard output, in colour only on a terminal. A reader such as `head` may leave
/// early, which is no error.
fn print(
    write: impl FnOnce(&mut BufWriter<AutoStream<StdoutLock<'static>>>) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::new(anstream::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// Writes one line to standard error. If even that fails, there is no one left to tell.
fn complain(severity: &str, message: impl ToString) {
    writeln!(io::stderr(), "{severity}: {}", printable(&message.to_string())).ok();
}
