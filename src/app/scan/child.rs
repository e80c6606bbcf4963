//! Starts and stops the command of `loopwatch scan -- COMMAND`.

use std::{
    ffi::OsString,
    io::{self, IsTerminal},
    path::PathBuf,
    process::Stdio,
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::{process, time::timeout};

use crate::source::file_limit::under_original_limit;

/// The command gets this long to clean up after SIGTERM.
const GRACE: Duration = Duration::from_secs(10);

pub(crate) struct Command {
    /// The program and its arguments. There is always a program.
    pub(crate) words: Vec<OsString>,
    /// The report is for a program to read, so nothing else may go to standard output.
    pub(crate) keeps_off_stdout: bool,
}

pub(super) struct Child {
    process: process::Child,
    name: String,
    leads_a_group: bool,
}

impl Command {
    /// Starts the command, with `kubeconfig` so that it finds the watched cluster. An error is a
    /// sentence.
    pub(super) fn start(&self, kubeconfig: Option<&PathBuf>) -> Result<Child, String> {
        let (program, arguments) = self.words.split_first().ok_or("There is no command.")?;
        let name = program.to_string_lossy().into_owned();
        // In its own process group it could not read a terminal, where Ctrl-C reaches it anyway.
        let leads_a_group = !io::stdin().is_terminal();
        let mut command = process::Command::new(program);
        if leads_a_group {
            command.process_group(0);
        }
        command
            .args(arguments)
            .envs(kubeconfig.and_then(|path| Some(("KUBECONFIG", std::path::absolute(path).ok()?))))
            .stdout(if self.keeps_off_stdout { io::stderr().into() } else { Stdio::inherit() })
            .kill_on_drop(true);
        match under_original_limit(|| command.spawn()) {
            Ok(process) => Ok(Child { process, name, leads_a_group }),
            Err(error) => Err(format!("The command {name} could not be started: {error}.")),
        }
    }
}

impl Child {
    /// Returns `None` while the command runs. An error omits the arguments, which may be secret.
    pub(super) fn outcome(&mut self) -> Option<Result<(), String>> {
        Some(match self.process.try_wait().transpose()? {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => Err(format!("The command {} failed with {status}.", self.name)),
            Err(error) => {
                Err(format!("The command {} could not be waited for: {error}.", self.name))
            }
        })
    }

    /// Stops the command, and returns a sentence for the report.
    pub(super) async fn stop(mut self, signal: &str) -> String {
        if let Some(pid) = self.process.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            let send = if self.leads_a_group { kill_process_group } else { kill_process };
            // The command may have ended just now.
            send(pid, Signal::TERM).ok();
            if timeout(GRACE, self.process.wait()).await.is_err() {
                send(pid, Signal::KILL).ok();
            }
        }
        format!("The command {} was stopped on {signal}.", self.name)
    }
}
