//! A field's value as an output may have it: itself if it is [harmless](super::harmless), or else
//! its size.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    harmless::is_harmless,
    object::{Kind, Path},
};

const MAX_LENGTH: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Shown {
    Absent,
    Plain(Arc<str>),
    /// `print` tells equal values from others. It reaches an output only as a label.
    Hidden {
        bytes: usize,
        print: Option<u32>,
    },
}

impl Shown {
    pub(crate) fn of(kind: &Kind, path: &Path, value: &Value) -> Self {
        let bytes = match value {
            Value::Null => return Self::Absent,
            Value::String(text) => text.len(),
            other => other.to_string().len(),
        };
        if bytes <= MAX_LENGTH && is_harmless(kind, path, value) {
            Self::Plain(value.to_string().into())
        } else {
            Self::sized(bytes)
        }
    }

    pub(crate) fn sized(bytes: usize) -> Self {
        Self::Hidden { bytes, print: None }
    }

    pub(crate) fn with_print(self, print: impl FnOnce() -> u32) -> Self {
        self.hidden_bytes().map_or(self, |bytes| Self::Hidden { bytes, print: Some(print()) })
    }

    pub(crate) fn print(&self) -> Option<u32> {
        if let Self::Hidden { print, .. } = self { *print } else { None }
    }

    pub(crate) fn hidden_bytes(&self) -> Option<usize> {
        if let Self::Hidden { bytes, .. } = self { Some(*bytes) } else { None }
    }
}

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => f.write_str("nothing"),
            Self::Plain(text) => f.write_str(text),
            Self::Hidden { bytes, .. } => write!(f, "a {bytes}-byte value"),
        }
    }
}
