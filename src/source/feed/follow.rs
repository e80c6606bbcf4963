//! Follows an audit log that an API server is writing, through rotation and truncation.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    os::unix::fs::{FileExt, MetadataExt},
    path::PathBuf,
    sync::atomic::Ordering,
    thread,
    time::Duration,
};

use super::{FeedSink, body_queue::Batch};
use crate::{
    model::feed::{Feed, Loss},
    source::log::{self, MAX_RECORD_BYTES, Record},
};

const POLL: Duration = Duration::from_millis(200);
/// This many polls may fail in a row, as the file is missing for a moment during a rotation.
const TOLERATED_FAILURES: u64 = 25;
/// A file's first bytes include an audit ID, so they identify its content.
const FINGERPRINT_BYTES: usize = 256;

#[derive(Debug, thiserror::Error)]
#[error(
    "cannot follow {0}: {1}. --audit-log takes the file that the API server's --audit-log-path names"
)]
pub(crate) struct FollowError(PathBuf, io::Error);

pub(crate) struct Follower {
    path: PathBuf,
    file: BufReader<File>,
    /// The file's first bytes when it was last read.
    fingerprint: Vec<u8>,
    /// The part of the current line read so far, or `None` while a line is being skipped.
    line: Option<Vec<u8>>,
}

fn fingerprint_of(file: &File) -> io::Result<Vec<u8>> {
    let mut fingerprint = vec![0; FINGERPRINT_BYTES];
    let length = file.read_at(&mut fingerprint, 0)?;
    fingerprint.truncate(length);
    Ok(fingerprint)
}

impl Follower {
    /// Opens the file at its end. Earlier events are for `replay` to read.
    pub(crate) fn open(path: PathBuf) -> Result<Self, FollowError> {
        let open = || {
            // Opening a pipe would wait for its writer.
            if !fs::metadata(&path)?.is_file() {
                return Err(io::Error::other("it is not a regular file"));
            }
            let mut file = File::open(&path)?;
            let mut last = [b'\n'];
            if let Some(before_end) = file.seek(SeekFrom::End(0))?.checked_sub(1) {
                file.read_at(&mut last, before_end)?;
            }
            let line = (last == [b'\n']).then(Vec::new);
            Ok(Self {
                path: path.clone(),
                fingerprint: fingerprint_of(&file)?,
                file: BufReader::new(file),
                line,
            })
        };
        open().map_err(|error| FollowError(path.clone(), error))
    }

    pub(super) fn follow(mut self, sink: &FeedSink) {
        let (mut batch, mut failures) = (Batch::new(Feed::Audit, sink), 0_u64);
        loop {
            let polled = self.poll(&mut |line| {
                let request = line.and_then(|line| match log::parse(line) {
                    Ok(Record::Watch(_)) | Err(_) => Err(Loss::Unreadable),
                    Ok(record) => Ok(record),
                });
                batch.add(request, line.map_or(0, <[u8]>::len));
            });
            batch.deliver();
            let (path, failing_files) = (self.path.display(), &sink.loss_counters.failing_files);
            match &polled {
                Err(error) if failures == TOLERATED_FAILURES => {
                    failing_files.fetch_add(1, Ordering::Relaxed);
                    tracing::warn!("cannot read the audit log {path}: {error}. Retrying");
                }
                Ok(()) if failures > TOLERATED_FAILURES => {
                    failing_files.fetch_sub(1, Ordering::Relaxed);
                    tracing::info!("reading the audit log {path} again");
                }
                _ => {}
            }
            failures = if polled.is_ok() { 0 } else { failures + 1 };
            thread::sleep(POLL);
        }
    }

    /// Gives `take` each line that has been completed since the last time.
    fn poll(&mut self, take: &mut impl FnMut(Result<&[u8], Loss>)) -> io::Result<()> {
        let (open, fingerprint) =
            (self.file.get_ref().metadata()?, fingerprint_of(self.file.get_ref())?);
        // A truncated file may have grown past our offset again.
        if open.len() < self.file.stream_position()? || !fingerprint.starts_with(&self.fingerprint)
        {
            self.file.rewind()?;
            self.line = Some(Vec::new());
        }
        self.fingerprint = fingerprint;
        // The server has left the old file for good only once it has written to the new one.
        let is_next = |named: &fs::Metadata| {
            (named.dev(), named.ino()) != (open.dev(), open.ino()) && named.len() > 0
        };
        let next = fs::metadata(&self.path)
            .and_then(|named| is_next(&named).then(|| File::open(&self.path)).transpose());
        self.read_to_end(take)?;
        if let Some(next) = next? {
            if self.line.as_ref().is_some_and(|line| !line.is_empty()) {
                take(Err(Loss::Unreadable));
            }
            (self.file, self.fingerprint, self.line) =
                (BufReader::new(next), Vec::new(), Some(Vec::new()));
            return self.poll(take);
        }
        Ok(())
    }

    fn read_to_end(&mut self, take: &mut impl FnMut(Result<&[u8], Loss>)) -> io::Result<()> {
        let mut more = Vec::new();
        while self.file.by_ref().take(1 << 20).read_until(b'\n', &mut more)? > 0 {
            if self.line.take_if(|line| line.len() + more.len() > MAX_RECORD_BYTES).is_some() {
                take(Err(Loss::TooLarge));
            }
            self.line.iter_mut().for_each(|line| line.extend(&more));
            if more.ends_with(b"\n") {
                let line = self.line.replace(Vec::new());
                line.filter(|line| !line.trim_ascii().is_empty()).inspect(|line| take(Ok(line)));
            }
            more.clear();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn each_new_line_is_read_once_through_rotation_and_truncation() {
        let folder = tempfile::tempdir().unwrap();
        let [path, rotated] = ["audit.log", "audit-1.log"].map(|name| folder.path().join(name));
        let append = |path: &PathBuf, text: &str| {
            File::options()
                .create(true)
                .append(true)
                .open(path)
                .unwrap()
                .write_all(text.as_bytes())
                .unwrap();
        };
        append(&path, "history\nhalf of a li");
        let mut follower = Follower::open(path.clone()).unwrap();
        let mut lines = || {
            let mut lines = Vec::new();
            let mut take = |line: Result<&[u8], Loss>| {
                lines.push(line.map_or_else(
                    |loss| loss.label().into(),
                    |line| String::from_utf8_lossy(line).trim().to_owned(),
                ))
            };
            let failure = follower.poll(&mut take).err();
            lines.extend(failure.map(|error| format!("{:?}", error.kind())));
            lines.join(" ")
        };
        append(&path, "ne\none\r\n\ntw");
        assert_eq!(lines(), "one");
        fs::rename(&path, &rotated).unwrap();
        append(&rotated, "o\n");
        assert_eq!(lines(), "two NotFound");
        append(&path, "");
        assert_eq!(lines(), "");
        append(&rotated, "three\ncut");
        append(&path, "four\n");
        assert_eq!(lines(), "three unreadable four");
        fs::write(&path, "longer-than-before\n").unwrap();
        assert_eq!(lines(), "longer-than-before");
        append(&path, &("x".repeat(MAX_RECORD_BYTES) + "\nfive\n"));
        assert_eq!(lines(), "too-large five");
    }
}
