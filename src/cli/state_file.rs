//! The file that `--state-file` names: a line with the format's version, then gzipped CBOR.

use std::{
    fs,
    io::{self, BufRead, Read, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use flate2::{Compression, bufread::GzDecoder, write::GzEncoder};

use crate::{
    core::engine::{Engine, Memory},
    model::time::Time,
};

const MAGIC: &str = "loopwatch-state ";
const VERSION: u32 = 1;
/// Several times what the limits let the state grow to.
const MAX_BYTES: u64 = 1 << 30;
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
/// The pause after a save is this many times as long as the save, which bounds its share of the CPU.
const REST: u32 = 100;

#[derive(Debug, thiserror::Error)]
#[error(
    "cannot write the state file {path}: {source}. Give --state-file a file in a writable folder"
)]
pub(super) struct Unwritable {
    path: PathBuf,
    source: io::Error,
}

pub(super) struct StateFile {
    path: PathBuf,
    /// The save that is under way, which gives the time that it took.
    saving: Option<JoinHandle<io::Result<Duration>>>,
    next_save: Instant,
    is_failing: bool,
}

impl StateFile {
    /// Loads the file into the engine, and returns the time at which it was saved.
    pub(super) fn open(
        path: PathBuf,
        engine: &mut Engine,
    ) -> Result<(Self, Option<Time>), Unwritable> {
        let unwritable = |source| Unwritable { path: path.clone(), source };
        if fs::metadata(&path).is_ok_and(|found| !found.is_file()) {
            return Err(unwritable(io::Error::other("it is not a regular file")));
        }
        let saved_at = match read(&path).and_then(|bytes| engine.recall(&bytes)) {
            Ok(saved_at) => Some(saved_at),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(problem) => {
                let mut names = (1..).map(|n| path.with_added_extension(format!("unusable-{n}")));
                let aside = names.find(|name| !name.exists()).unwrap_or_default();
                fs::rename(&path, &aside).map_err(unwritable)?;
                tracing::warn!(
                    "starting afresh, because the state file cannot be used: {problem}. It is now {}",
                    aside.display()
                );
                None
            }
        };
        let mut file =
            Self { path: path.clone(), saving: None, next_save: Instant::now(), is_failing: false };
        match write(&path, &engine.remember()) {
            // A wrong path should stop the start, not surface at the next restart. A full disk may pass.
            Err(error) if !is_lack_of_room(&error) => return Err(unwritable(error)),
            result => file.note(result),
        }
        Ok((file, saved_at))
    }

    /// Starts a save on another thread, unless it is too soon after the last. Returns whether it did.
    pub(super) fn save_when_due(&mut self, engine: &Engine) -> bool {
        if self.saving.as_ref().is_some_and(JoinHandle::is_finished) {
            self.finish_saving();
        }
        let is_due = self.saving.is_none() && Instant::now() >= self.next_save;
        if is_due {
            self.start_saving(engine);
        }
        is_due
    }

    pub(super) fn save_now(&mut self, engine: &Engine) {
        self.finish_saving();
        self.start_saving(engine);
        self.finish_saving();
    }

    fn start_saving(&mut self, engine: &Engine) {
        let (path, memory) = (self.path.clone(), engine.remember());
        self.saving = Some(thread::spawn(move || write(&path, &memory)));
    }

    fn finish_saving(&mut self) {
        if let Some(Ok(result)) = self.saving.take().map(JoinHandle::join) {
            self.note(result);
        }
    }

    fn note(&mut self, result: io::Result<Duration>) {
        if let Some(error) = result.as_ref().err().filter(|_| !self.is_failing) {
            tracing::warn!(
                "cannot save the state file {}: {error}. The last one stays; retrying",
                self.path.display()
            );
        }
        self.is_failing = result.is_err();
        self.next_save = Instant::now() + SHORTEST_INTERVAL.max(REST * result.unwrap_or_default());
    }
}

fn is_lack_of_room(error: &io::Error) -> bool {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge)
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = io::BufReader::new(fs::File::open(path)?);
    let mut header = Vec::new();
    file.by_ref().take(64).read_until(b'\n', &mut header)?;
    match String::from_utf8_lossy(&header)
        .strip_prefix(MAGIC)
        .and_then(|version| version.trim().parse::<u32>().ok())
    {
        Some(VERSION) => {}
        Some(version) => {
            return Err(io::Error::other(format!(
                "its format {version} is from a newer loopwatch"
            )));
        }
        None => return Err(io::Error::other("it is not a state file")),
    }
    let mut bytes = Vec::new();
    // gzip's checksum shows any damage.
    GzDecoder::new(file)
        .take(MAX_BYTES)
        .read_to_end(&mut bytes)
        .map_err(|_| io::Error::other("it is damaged"))?;
    Ok(bytes)
}

/// Replaces the file in one step, so that a kill at any moment leaves the old one or the new one.
/// Returns how long that took, without the wait for the disk.
fn write(path: &Path, memory: &Memory) -> io::Result<Duration> {
    let (began, draft) = (Instant::now(), path.with_added_extension("new"));
    let mut file =
        fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
    writeln!(file, "{MAGIC}{VERSION}")?;
    let mut compressor = io::BufWriter::new(GzEncoder::new(file, Compression::fast()));
    memory.write_to(&mut compressor)?;
    let (file, took) = (compressor.into_inner()?.finish()?, began.elapsed());
    file.sync_all()?;
    fs::rename(draft, path).map(|()| took)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::config::Config;

    /// Written by the first release from the sample recordings. It must open in every later one.
    const VERSION_1: &[u8] = include_bytes!("../../tests/state/version-1");

    fn open(content: &[u8]) -> (usize, Vec<String>) {
        let folder = tempfile::tempdir().unwrap();
        let (path, mut engine) = (folder.path().join("state"), Engine::new(Config::default()));
        fs::write(&path, content).unwrap();
        StateFile::open(path, &mut engine).unwrap();
        let mut files: Vec<_> = fs::read_dir(folder.path())
            .unwrap()
            .map(|file| file.unwrap().file_name().into_string().unwrap())
            .collect();
        files.sort();
        (engine.open_findings().count(), files)
    }

    #[test]
    fn a_file_of_the_first_version_opens_whole() {
        assert_eq!(open(VERSION_1), (21, vec!["state".into()]));
    }

    #[test]
    fn a_full_disk_does_not_stop_the_start_and_a_missing_folder_does() {
        let folder = tempfile::tempdir().unwrap();
        let (path, mut engine) = (folder.path().join("state"), Engine::new(Config::default()));
        fs::write(&path, VERSION_1).unwrap();
        std::os::unix::fs::symlink("/dev/full", path.with_added_extension("new")).unwrap();
        assert!(StateFile::open(path.clone(), &mut engine).unwrap().0.is_failing);
        assert_eq!((engine.open_findings().count(), &*fs::read(path).unwrap()), (21, VERSION_1));
        assert!(StateFile::open(folder.path().join("missing/state"), &mut engine).is_err());
    }

    #[test]
    fn a_damaged_or_newer_file_is_set_aside() {
        let (mut flipped, mut newer) = (VERSION_1.to_vec(), VERSION_1.to_vec());
        flipped[VERSION_1.len() / 2] ^= 1;
        newer[MAGIC.len()] = b'9';
        for content in [&flipped, &newer, &VERSION_1[..VERSION_1.len() - 3], b"", b"{}"] {
            assert_eq!(open(content), (0, vec!["state".into(), "state.unusable-1".into()]));
        }
    }
}
