//! The thread that runs a command's requests, watches and servers.

use std::{
    cell::Cell,
    io, thread,
    time::{Duration, Instant},
};

use tokio::runtime::Builder;

const BATCHING_PAUSE: Duration = Duration::from_millis(15);
const LONG_ANSWER: Duration = Duration::from_millis(150);

thread_local! {
    static EXPECTS_WRITES: Cell<bool> = const { Cell::new(false) };
    static ANSWER_BEGAN: Cell<Option<Instant>> = const { Cell::new(None) };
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

/// A long answer goes out in many pieces, each of which would wait for a pause.
pub(super) fn hurry_with_answer() {
    ANSWER_BEGAN.set(Some(Instant::now()));
}

fn pause() {
    if EXPECTS_WRITES.take() && ANSWER_BEGAN.get().is_none_or(|at| at.elapsed() > LONG_ANSWER) {
        thread::sleep(BATCHING_PAUSE);
    }
}
