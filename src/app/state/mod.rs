//! The file that `--state-file` names: a line with the format's version, then gzipped CBOR.

mod lock;
mod records;
mod redate;
mod rescreen;
#[cfg(test)]
mod tests;
mod version_1;

use std::{
    fs,
    io::{self, BufRead, Read, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use flate2::{Compression, bufread::GzDecoder, write::GzEncoder};

use self::records::LeftOut;
pub(super) use self::redate::no_later_than;
use crate::{
    core::{state::Memory, view::View},
    model::{text::printable, time::Time},
};

const MAGIC: &str = "loopwatch-state ";
const VERSION: u32 = 2;
/// Several times what the limits let the state grow to.
const MAX_BYTES: u64 = 1 << 30;
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
/// The pause after a save is this many times as long as the save, which bounds its share of the CPU.
const REST: u32 = 100;
/// For a process that is still making its last save.
const HANDOVER: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub(crate) enum StateError {
    #[error(
        "cannot write the state file {path}: {source}. Give --state-file a file in a writable folder"
    )]
    Unwritable { path: PathBuf, source: io::Error },
    #[error(
        "another loopwatch is using the state file {0}. Stop it, or give each its own --state-file"
    )]
    InUse(PathBuf),
}

pub(crate) struct StateFile {
    path: PathBuf,
    /// The save that is under way, which gives the time that it took.
    saving: Option<JoinHandle<io::Result<Duration>>>,
    next_save: Instant,
    is_failing: bool,
    pub(crate) failures: u64,
    _lock: Option<fs::File>,
}

impl StateFile {
    /// Also returns what the file held. One of an earlier format is saved in today's at once.
    pub(crate) fn open(path: PathBuf) -> Result<(Self, Option<Memory>), StateError> {
        let unwritable = |source| StateError::Unwritable { path: path.clone(), source };
        if fs::metadata(&path).is_ok_and(|found| !found.is_file()) {
            return Err(unwritable(io::Error::other("it is not a regular file")));
        }
        let _lock = lock::take(&path, HANDOVER)?;
        let memory = match read(&path) {
            Ok((memory, left_out)) => {
                if !left_out.is_empty() {
                    let backup = set_aside(&path, "backup").map_err(unwritable)?;
                    tracing::warn!(
                        "resuming without {}: this loopwatch does not know their pattern, cause or form, so a newer release may have written them. The whole state file is kept as {}",
                        printable(&left_out.to_string()),
                        backup.display()
                    );
                }
                // A process that ended before it had seen anything leaves a file without a time.
                Some(memory).filter(|memory| memory.now != Time::default())
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(problem) => {
                let aside = set_aside(&path, "unusable").map_err(unwritable)?;
                tracing::warn!(
                    "starting afresh, because the state file cannot be used: {problem}. It is now {}",
                    aside.display()
                );
                None
            }
        };
        let mut file = Self {
            path: path.clone(),
            saving: None,
            next_save: Instant::now(),
            is_failing: false,
            failures: 0,
            _lock,
        };
        match write(&path, memory.as_ref().unwrap_or(&Memory::default())) {
            // A wrong path should stop the start, not surface at the next restart. A full disk may pass.
            Err(error) if !is_lack_of_room(&error) => return Err(unwritable(error)),
            result => file.note(result),
        }
        Ok((file, memory))
    }

    /// Starts a save on another thread if there is news or the last one failed, unless it is too
    /// soon after that. Returns whether it did.
    pub(crate) fn save_when_due(&mut self, engine: View<'_>, has_news: bool) -> bool {
        if self.saving.as_ref().is_some_and(JoinHandle::is_finished) {
            self.finish_saving();
        }
        let is_due = (has_news || self.is_failing)
            && self.saving.is_none()
            && Instant::now() >= self.next_save;
        if is_due {
            self.start_saving(engine);
        }
        is_due
    }

    pub(crate) fn save_now(&mut self, engine: View<'_>) {
        self.finish_saving();
        self.start_saving(engine);
        self.finish_saving();
    }

    fn start_saving(&mut self, engine: View<'_>) {
        let (path, memory) = (self.path.clone(), engine.memory());
        self.saving = Some(thread::spawn(move || write(&path, &memory)));
    }

    fn finish_saving(&mut self) {
        if let Some(ended) = self.saving.take().map(JoinHandle::join) {
            self.note(ended.unwrap_or_else(|_| Err(io::Error::other("an internal error"))));
        }
    }

    fn note(&mut self, result: io::Result<Duration>) {
        let path = self.path.display();
        match (&result, self.is_failing) {
            (Err(error), false) => tracing::warn!(
                "cannot save the state file {path}: {error}. The last one stays; retrying"
            ),
            (Ok(_), true) => tracing::info!("the state file {path} is being saved again"),
            _ => {}
        }
        self.failures += u64::from(result.is_err());
        self.is_failing = result.is_err();
        self.next_save = Instant::now() + SHORTEST_INTERVAL.max(REST * result.unwrap_or_default());
    }
}

fn is_lack_of_room(error: &io::Error) -> bool {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge)
}

/// Renames the file, which takes no room on a full disk. Returns its new name, `PATH.LABEL-N`.
fn set_aside(path: &Path, label: &str) -> io::Result<PathBuf> {
    let mut names = (1..).map(|n| path.with_added_extension(format!("{label}-{n}")));
    let aside = names.find(|name| !name.exists()).unwrap_or_default();
    fs::rename(path, &aside).map(|()| aside)
}

fn read(path: &Path) -> io::Result<(Memory, LeftOut)> {
    let mut file = io::BufReader::new(fs::File::open(path)?);
    let mut header = Vec::new();
    file.by_ref().take(64).read_until(b'\n', &mut header)?;
    let version = String::from_utf8_lossy(&header)
        .strip_prefix(MAGIC)
        .and_then(|version| version.trim().parse::<u32>().ok());
    let decode = match version {
        Some(1) => version_1::decode,
        Some(VERSION) => records::decode,
        Some(version @ VERSION..) => {
            return Err(io::Error::other(format!(
                "its format {version} is from a newer loopwatch"
            )));
        }
        _ => return Err(io::Error::other("it is not a state file")),
    };
    let mut bytes = Vec::new();
    // gzip's checksum shows any damage.
    GzDecoder::new(file)
        .take(MAX_BYTES)
        .read_to_end(&mut bytes)
        .map_err(|_| io::Error::other("it is damaged"))?;
    decode(&bytes).ok_or_else(|| io::Error::other("its content is not loopwatch's state"))
}

fn encode(memory: &Memory, mut out: impl Write) -> io::Result<()> {
    records::of(memory).try_for_each(|record| ciborium::into_writer(&record, &mut out)).map_err(
        |error| match error {
            ciborium::ser::Error::Io(error) => error,
            other => io::Error::other(other),
        },
    )
}

/// Replaces the file in one step, so that a kill at any moment leaves the old one or the new one.
/// Returns how long that took, without the wait for the disk.
fn write(path: &Path, memory: &Memory) -> io::Result<Duration> {
    let (began, draft) = (Instant::now(), path.with_added_extension("new"));
    let mut file =
        fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
    writeln!(file, "{MAGIC}{VERSION}")?;
    let mut compressor = io::BufWriter::new(GzEncoder::new(file, Compression::fast()));
    encode(memory, &mut compressor)?;
    let (file, took) = (compressor.into_inner()?.finish()?, began.elapsed());
    file.sync_all()?;
    fs::rename(draft, path).map(|()| took)
}
