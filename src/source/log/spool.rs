//! Puts a cloud's export in order of time. `gcloud logging read` prints the newest entry first.
//!
//! The records wait in a temporary file that has no name, each framed by its length on both sides.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    os::unix::fs::FileExt,
};

use super::splitter::Piece;
use crate::model::time::Time;

const WORD: u64 = 8;
/// The damaged records that are remembered to be reported.
const MAX_DAMAGED: usize = 1_000;

pub(super) struct Spool {
    file: File,
    /// The part of the file that is still to be read.
    unread: std::ops::Range<u64>,
    backwards: bool,
    damaged: Vec<Piece>,
}

impl Spool {
    pub(super) fn in_order(
        pieces: impl Iterator<Item = Piece>,
        time_of: fn(&[u8]) -> Option<Time>,
    ) -> io::Result<Self> {
        let mut out = BufWriter::new(tempfile::tempfile()?);
        let (mut first, mut last, mut damaged) = (None, None, Vec::new());
        for piece in pieces {
            let Ok(text) = &piece.text else {
                damaged.extend((damaged.len() < MAX_DAMAGED).then_some(piece));
                continue;
            };
            last = time_of(text).or(last);
            first = first.or(last);
            let length = (text.len() as u64).to_le_bytes();
            [&length, &(piece.line as u64).to_le_bytes(), &text[..], &length]
                .iter()
                .try_for_each(|part| out.write_all(part))?;
        }
        damaged.reverse();
        let file = out.into_inner()?;
        Ok(Self { unread: 0..file.metadata()?.len(), file, backwards: first > last, damaged })
    }

    fn word_at(&self, offset: u64) -> io::Result<u64> {
        let mut bytes = [0; WORD as usize];
        self.file.read_exact_at(&mut bytes, offset).map(|()| u64::from_le_bytes(bytes))
    }

    fn read(&mut self) -> io::Result<Piece> {
        let length =
            self.word_at(if self.backwards { self.unread.end - WORD } else { self.unread.start })?;
        let frame = length + 3 * WORD;
        let start = if self.backwards { self.unread.end - frame } else { self.unread.start };
        self.unread =
            if self.backwards { self.unread.start..start } else { start + frame..self.unread.end };
        let mut text = vec![0; length as usize];
        self.file.read_exact_at(&mut text, start + 2 * WORD)?;
        Ok(Piece { line: self.word_at(start + WORD)? as usize, text: Ok(text) })
    }
}

impl Iterator for Spool {
    type Item = Piece;

    fn next(&mut self) -> Option<Piece> {
        self.damaged.pop().or_else(|| {
            (!self.unread.is_empty()).then(|| {
                self.read().unwrap_or_else(|error| {
                    self.unread = 0..0;
                    Piece { line: 0, text: Err(error.into()) }
                })
            })
        })
    }
}
