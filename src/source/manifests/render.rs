//! Runs the command of `loopwatch lint -- COMMAND`.

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    process::{Command, ExitStatus, Stdio},
    thread::sleep,
    time::Duration,
};

use super::{Input, SavedError, saved};

/// So that a template which uses the time gets another.
const PAUSE: Duration = Duration::from_millis(1_050);

/// These errors leave out the arguments, which may be secret.
#[derive(Debug, thiserror::Error)]
pub(crate) enum RenderError {
    #[error("cannot run {0}: {1}")]
    Start(String, io::Error),
    #[error("{0} failed with {1}")]
    Failed(String, ExitStatus),
    #[error(transparent)]
    Output(#[from] SavedError),
}

pub(crate) fn render_twice(
    program: &OsString,
    arguments: &[OsString],
    namespace: &str,
) -> Result<[Input; 2], RenderError> {
    let mut first = render(program, arguments, namespace)?;
    let folders = arguments.iter().map(PathBuf::from).chain([PathBuf::from(".")]);
    first.charts = folders.filter(|it| it.join("Chart.yaml").is_file()).collect();
    sleep(PAUSE);
    Ok([first, render(program, arguments, namespace)?])
}

fn render(
    program: &OsString,
    arguments: &[OsString],
    namespace: &str,
) -> Result<Input, RenderError> {
    let name = Path::new(program).file_name().unwrap_or(program).to_string_lossy().into_owned();
    let cannot = |error| RenderError::Start(name.clone(), error);
    let mut command = Command::new(program);
    let mut child = command
        .args(arguments)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()
        .map_err(cannot)?;
    let label = format!("(output of {name})");
    let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe.into());
    let text = saved::text_of(Path::new(&label), output);
    if text.is_err() {
        // It may have ended just now.
        child.kill().ok();
    }
    let (status, text) = (child.wait().map_err(cannot)?, text?);
    if !status.success() {
        return Err(RenderError::Failed(name, status));
    }
    Ok(Input::of_text(&label, text, namespace)?)
}
