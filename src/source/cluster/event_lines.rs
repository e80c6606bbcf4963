//! Splits a watch response into whole lines, in the form that kube can parse.
//!
//! kube needs an event's `type` before its `object`, and a kind in a bookmark. An API server sends
//! that, but a proxy or an aggregated API may not.

use std::{borrow::Cow, mem};

use memchr::memchr_iter;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use crate::model::failure::Failure;

/// This limit is well above the largest object that an API server accepts.
pub(super) const MAX_EVENT_BYTES: usize = 16 << 20;
const USUAL_STARTS: [&str; 3] =
    [r#"{"type":"MODIFIED","#, r#"{"type":"ADDED","#, r#"{"type":"DELETED","#];

#[derive(Default)]
pub(super) struct EventLines {
    unfinished: Vec<u8>,
}

impl EventLines {
    /// Returns the lines that `data` completes, and how many of them the watcher must pass on.
    pub(super) fn push(&mut self, data: &[u8]) -> Result<(Vec<u8>, usize), Failure> {
        let (mut lines, mut events, mut start) = (Vec::with_capacity(data.len()), 0, 0);
        for end in memchr_iter(b'\n', data) {
            let mut line = Cow::from(&data[mem::replace(&mut start, end + 1)..end]);
            if !self.unfinished.is_empty() {
                line = [&mem::take(&mut self.unfinished), &*line].concat().into();
            }
            if !line.trim_ascii().is_empty() {
                let (line, is_bookmark) = readable(&line);
                lines.extend_from_slice(line.as_bytes());
                lines.push(b'\n');
                events += usize::from(!is_bookmark);
            }
        }
        self.unfinished.extend_from_slice(&data[start..]);
        if self.unfinished.len() > MAX_EVENT_BYTES && lines.is_empty() {
            return Err(Failure::TooLarge);
        }
        Ok((lines, events))
    }
}

/// Rewrites a line for kube, and says whether it is a bookmark. A non-event is left for kube to reject.
fn readable(line: &[u8]) -> (Cow<'_, str>, bool) {
    #[derive(Deserialize)]
    struct Event<'a> {
        r#type: String,
        #[serde(borrow)]
        object: &'a RawValue,
    }

    let line = lossy_text(line);
    if USUAL_STARTS.iter().any(|start| line.starts_with(start)) {
        return (line, false);
    }
    let Ok(Event { r#type, object }) = serde_json::from_str(&line) else { return (line, false) };
    let is_bookmark = r#type == "BOOKMARK";
    let mut object = object.to_string();
    if is_bookmark {
        let mut bookmark: Value = serde_json::from_str(&object).unwrap_or_default();
        let metadata = bookmark.get_mut("metadata").map(Value::take);
        object = json!({"apiVersion": "", "kind": "", "metadata": metadata}).to_string();
    }
    (format!(r#"{{"type":{},"object":{object}}}"#, json!(r#type)).into(), is_bookmark)
}

/// Decodes UTF-8 so that one bad byte loses nothing else. The strict check is tried first, for speed.
pub(super) fn lossy_text(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from)
}
