//! Writes to standard output and standard error for the interactive commands.

use std::io::{self, BufWriter, StdoutLock, Write};

use anstream::AutoStream;

use crate::model::text::printable;

/// Writes to standard output, in colour only on a terminal. A reader such as `head` may leave
/// early, which is no error.
pub(crate) fn print(
    write: impl FnOnce(&mut BufWriter<AutoStream<StdoutLock<'static>>>) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::new(anstream::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// Writes one line to standard error. If even that fails, there is no one left to tell.
pub(crate) fn print_stderr(severity: &str, message: impl ToString) {
    let line = format!("{severity}: {}", printable(&message.to_string()));
    // The test harness captures only this macro.
    if cfg!(test) { eprintln!("{line}") } else { _ = writeln!(io::stderr(), "{line}") }
}
