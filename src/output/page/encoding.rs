//! Writes the page's data so that it can stand inside a `script` element.

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, write::GzEncoder};
use serde::Serialize;
use serde_json::{
    Serializer, Value,
    ser::{CharEscape, Formatter},
};

use crate::model::text::{is_unprintable, printable};

/// Makes every string [`printable`], and leaves no `<` that could end the element.
struct ScriptSafe;

impl Formatter for ScriptSafe {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        if !text.contains(|c| c == '<' || is_unprintable(c)) {
            return out.write_all(text.as_bytes());
        }
        out.write_all(printable(text).replace('\\', r"\\").replace('<', r"\u003c").as_bytes())
    }

    fn write_char_escape<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        c: CharEscape,
    ) -> io::Result<()> {
        let control = match c {
            CharEscape::Quote => return out.write_all(br#"\""#),
            CharEscape::ReverseSolidus => return out.write_all(br"\\"),
            CharEscape::Solidus => return out.write_all(b"/"),
            CharEscape::Backspace => 0x08,
            CharEscape::FormFeed => 0x0c,
            CharEscape::LineFeed => b'\n',
            CharEscape::CarriageReturn => b'\r',
            CharEscape::Tab => b'\t',
            CharEscape::AsciiControl(byte) => byte,
        };
        self.write_string_fragment(out, &char::from(control).to_string())
    }
}

pub(super) fn json(value: &Value) -> String {
    let mut bytes = Vec::new();
    // Writing to memory cannot fail.
    value.serialize(&mut Serializer::with_formatter(&mut bytes, ScriptSafe)).ok();
    String::from_utf8(bytes).unwrap_or_default()
}

/// Returns the [`json`] text gzipped and in Base64.
pub(super) fn packed(value: &Value) -> String {
    let mut compressor = GzEncoder::new(Vec::new(), Compression::default());
    let bytes = compressor.write_all(json(value).as_bytes()).and_then(|()| compressor.finish());
    BASE64_STANDARD.encode(bytes.unwrap_or_default())
}
