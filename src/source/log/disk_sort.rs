//! Sorts a log by time. `gcloud logging read` prints the newest entry first, and other exports and
//! joined logs have one API server's events after another's.
//!
//! The records are kept in an unnamed temporary file. Memory holds only their offsets.

use std::{
    cmp::Reverse,
    fs::File,
    io::{self, BufWriter, Write},
    os::unix::fs::FileExt,
};

use super::{RecordError, splitter::RawRecord};
use crate::model::time::Time;

/// At most this many damaged records are reported with their line.
const MAX_DAMAGED: usize = 1_000;

pub(super) struct DiskSort {
    file: File,
    /// The records' positions, with the next one to read last.
    places: Vec<Place>,
    damaged: Vec<RawRecord>,
    /// The number of damaged records beyond [`MAX_DAMAGED`].
    more_damaged: usize,
}

struct Place {
    at: Time,
    offset: u64,
    length: u32,
    line: u32,
}

impl DiskSort {
    pub(super) fn in_order(
        raw_records: impl Iterator<Item = RawRecord>,
        time_of: fn(&[u8]) -> Option<Time>,
    ) -> io::Result<Self> {
        let mut out = BufWriter::new(tempfile::tempfile()?);
        let (mut places, mut damaged, mut offset) = (Vec::new(), Vec::new(), 0);
        let (mut last, mut steps_forward, mut more_damaged) = (None, 0_i64, 0);
        for raw in raw_records {
            let Ok(text) = &raw.text else {
                match damaged.len() < MAX_DAMAGED {
                    true => damaged.push(raw),
                    false => more_damaged += 1,
                }
                continue;
            };
            let at = time_of(text).or(last);
            steps_forward += at.zip(last).map_or(0, |(at, last)| at.cmp(&last) as i64);
            last = at;
            let (length, line) = (text.len() as u32, raw.line.try_into().unwrap_or(u32::MAX));
            places.push(Place { at: last.unwrap_or_default(), offset, length, line });
            out.write_all(text)?;
            offset += u64::from(length);
        }
        // Records with equal times keep the direction that most of the log runs in.
        let direction = if steps_forward < 0 { 1 } else { -1 };
        places.sort_unstable_by_key(|place| {
            (Reverse(place.at), direction * i128::from(place.offset))
        });
        damaged.reverse();
        Ok(Self { file: out.into_inner()?, places, damaged, more_damaged })
    }
}

impl Iterator for DiskSort {
    type Item = RawRecord;

    fn next(&mut self) -> Option<RawRecord> {
        let unnamed = || {
            self.more_damaged = self.more_damaged.checked_sub(1)?;
            Some(RawRecord { line: 0, text: Err(RecordError::NotJson) })
        };
        self.damaged.pop().or_else(unnamed).or_else(|| {
            let Place { offset, length, line, .. } = self.places.pop()?;
            let mut text = vec![0; length as usize];
            let read =
                self.file.read_exact_at(&mut text, offset).inspect_err(|_| self.places.clear());
            Some(RawRecord { line: line as usize, text: read.map(|()| text).map_err(Into::into) })
        })
    }
}
