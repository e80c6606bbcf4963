//! Parses the command line, runs the command, and sets the exit code.

mod commands;
mod report;

use std::{
    env,
    io::Write,
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::{
    app::config_file,
    model::config::Config,
    output::console::{print, print_stderr},
};

/// Finds Kubernetes controllers stuck in update loops, and says which object, which writer,
/// which field, why, and what to change.
#[derive(Parser)]
#[command(name = "loopwatch", version, max_term_width = 100)]
#[command(
    after_help = "A command that reports exits with 0 if it finds nothing wrong, 1 if it does, and 2 on an error."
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
    Run(commands::Run),
    /// Print the findings of a running watchdog in full, with their evidence and fixes
    Show(commands::Show),
    /// Watch a cluster for a while, or while a command runs, then report
    Scan(commands::Scan),
    /// Show which clients load the API server, and how much of that is wasted
    Top(commands::Top),
    /// Write the watch stream to standard output, without its secrets, for a bug report or a replay
    Record(commands::Record),
    /// Report the loops in recordings or audit logs, in their own time
    Replay(commands::Replay),
    /// Name the manifests that will loop, without a cluster
    Lint(commands::Lint),
    /// Show where manifests differ from what the cluster stores, and why that loops
    Explain(commands::Explain),
    /// Show HPAs with their readings and targets, and why each has the size it has
    Hpa(commands::Hpa),
    /// Show which resources this login can and cannot watch, as a role for `kubectl apply` that adds the rest
    Check(commands::Listing),
    /// List what annotations and the config silence, and until when
    Silences(commands::Listing),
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
    let name = if is_plugin { "kubectl loopwatch" } else { "loopwatch" };
    // A file is required, though the parser may hand it to `--why`.
    let replay_usage = format!("{name} replay [OPTIONS] <FILE>...");
    let matches = Cli::command()
        .bin_name(name)
        .mut_subcommand("replay", |replay| replay.override_usage(replay_usage))
        .get_matches();
    let Cli { command, config } =
        Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let exit =
        match (command, config.as_deref().map_or_else(|| Ok(Config::default()), config_file::load))
        {
            // `run` writes its errors to its log, in the log's format.
            (Command::Run(run), config) => run.execute(config),
            (_, Err(error)) => or_failed(Err(error)),
            (Command::Scan(scan), Ok(config)) => or_failed(scan.execute(config)),
            (Command::Replay(replay), Ok(config)) => or_failed(replay.execute(config)),
            (Command::Show(show), _) => or_failed(show.execute()),
            (Command::Top(top), _) => or_failed(top.execute()),
            (Command::Record(record), _) => or_failed(record.execute()),
            (Command::Lint(lint), Ok(config)) => or_failed(lint.execute(&config)),
            (Command::Explain(explain), Ok(config)) => or_failed(explain.execute(&config)),
            (Command::Check(listing), _) => or_failed(listing.check()),
            (Command::Silences(listing), Ok(config)) => or_failed(listing.silences(config)),
            (Command::Hpa(hpa), _) => or_failed(hpa.execute()),
            (Command::Completions { shell }, _) => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "loopwatch", &mut script);
                or_failed(print(|out| out.write_all(&script)).map(|()| Exit::Clean))
            }
        };
    ExitCode::from(exit as u8)
}

impl Exit {
    fn found_if(has_found: bool) -> Self {
        if has_found { Self::Found } else { Self::Clean }
    }
}

fn or_failed(result: Result<Exit, impl ToString>) -> Exit {
    result.unwrap_or_else(|error| {
        print_stderr("error", error);
        Exit::Failed
    })
}
