//! Keeps a second process away from a state file. Each save replaces the file itself, so the lock
//! is on one beside it. The system releases it however the process ends.

use std::{
    fs::{File, TryLockError},
    io,
    os::unix::fs::OpenOptionsExt,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use super::{StateError, is_lack_of_room};

const RETRY: Duration = Duration::from_millis(100);

/// Waits this long for a process that is ending. `None` if there can be no lock.
pub(super) fn take(state: &Path, patience: Duration) -> Result<Option<File>, StateError> {
    let (path, deadline) = (state.with_added_extension("lock"), Instant::now() + patience);
    let go_without = |error: io::Error| {
        tracing::warn!(
            "cannot lock {}: {error}. Make sure that no other loopwatch uses this state file",
            path.display()
        );
        Ok(None)
    };
    let file =
        match File::options().write(true).create(true).truncate(false).mode(0o600).open(&path) {
            Ok(file) => file,
            Err(error) if is_lack_of_room(&error) || path.exists() => return go_without(error),
            Err(source) => return Err(StateError::Unwritable { path: state.into(), source }),
        };
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => thread::sleep(RETRY),
            Err(TryLockError::WouldBlock) => return Err(StateError::InUse(state.into())),
            Err(TryLockError::Error(error)) => return go_without(error),
        }
    }
}
