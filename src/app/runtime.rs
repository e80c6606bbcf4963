//! The thread that runs a command's requests, watches and servers.

use std::io;

use tokio::runtime::Builder;

pub(super) fn block_on<T>(work: impl Future<Output = T>) -> io::Result<T> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    Ok(result)
}
