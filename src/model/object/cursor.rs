//! A cursor that validates JSON and steps through it, without building a tree. serde_json
//! skips each value.

use std::{borrow::Cow, ops::Range};

use serde::{Deserialize, de::IgnoredAny};
use serde_json::Deserializer;

/// A string that is copied only if it has escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

pub(super) fn string_of(json: &str) -> Option<Cow<'_, str>> {
    match json.strip_prefix('"')?.strip_suffix('"')? {
        escaped if escaped.bytes().fold(false, |found, byte| found | (byte == b'\\')) => {
            serde_json::from_str(json).ok().map(|Text(text)| text)
        }
        plain => Some(plain.into()),
    }
}

pub(crate) struct Cursor<'a> {
    pub(super) text: &'a str,
    pub(super) at: usize,
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    pub(crate) fn is_done(&mut self) -> bool {
        self.peek().is_none()
    }

    /// Reads an object. `read` gets each key, and reads its value.
    pub(crate) fn members(
        &mut self,
        mut read: impl FnMut(&mut Self, &str) -> Option<()>,
    ) -> Option<()> {
        self.pairs(|value, key| read(value, &string_of(&value.text[key])?))
    }

    pub(super) fn pairs(
        &mut self,
        mut read: impl FnMut(&mut Self, Range<usize>) -> Option<()>,
    ) -> Option<()> {
        self.between([b'{', b'}'], |pair| {
            let key = pair.peek().filter(|first| *first == b'"').and(pair.value())?;
            let key = pair.at - key.len()..pair.at;
            pair.skip(b':').then(|| read(pair, key))?
        })
    }

    /// Reads a list. `read` reads each item.
    pub(super) fn items(&mut self, read: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.between([b'[', b']'], read)
    }

    fn between(
        &mut self,
        [opening, closing]: [u8; 2],
        mut read: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.skip(opening).then_some(())?;
        if self.skip(closing) {
            return Some(());
        }
        loop {
            read(self)?;
            if !self.skip(b',') {
                return self.skip(closing).then_some(());
            }
        }
    }

    /// Reads any value, and returns its text.
    pub(crate) fn value(&mut self) -> Option<&'a str> {
        self.peek()?;
        let rest = &self.text[self.at..];
        let mut values = Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        let length = values.byte_offset();
        self.at += length;
        Some(&rest[..length])
    }

    pub(crate) fn string(&mut self) -> Option<Cow<'a, str>> {
        string_of(self.value()?)
    }

    /// Goes to the next byte that is not white space.
    pub(super) fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    fn skip(&mut self, mark: u8) -> bool {
        let is_there = self.peek() == Some(mark);
        self.at += usize::from(is_there);
        is_there
    }
}
