//! Sets up the tokio runtime for a command's requests, watches and servers.

use std::{io, panic::AssertUnwindSafe, process};

use futures::FutureExt;
use tokio::runtime::Builder;

use crate::{model::failure::Failure, output::console::print_stderr};

pub(super) fn block_on<T>(work: impl Future<Output = T>) -> io::Result<T> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    Ok(result)
}

/// Spawns a task whose panic ends the process, which would otherwise look healthy and miss loops.
pub(super) fn spawn_essential(task: impl Future + Send + 'static) {
    tokio::spawn(async {
        if AssertUnwindSafe(task).catch_unwind().await.is_err() {
            print_stderr("error", Failure::Panicked);
            process::exit(2);
        }
    });
}
