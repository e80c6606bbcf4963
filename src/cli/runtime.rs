//! The thread that runs a command's requests, watches and servers.

use std::{cell::Cell, io, thread, time::Duration};

use tokio::runtime::Builder;

const BATCHING_PAUSE: Duration = Duration::from_millis(15);

thread_local! {
    static EXPECTS_WRITES: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn block_on<T>(work: impl Future<Output = T>) -> io::Result<T> {
    let runtime = Builder::new_current_thread().enable_all().on_thread_park(pause).build()?;
    let result = runtime.block_on(work);
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    Ok(result)
}

/// Makes the thread pause when it next runs out of work. Waking up costs more than a write does,
/// so the writes that arrive meanwhile had better share one wake-up.
pub(super) fn batch_next_writes() {
    EXPECTS_WRITES.set(true);
}

fn pause() {
    if EXPECTS_WRITES.take() {
        thread::sleep(BATCHING_PAUSE);
    }
}
