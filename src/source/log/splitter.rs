//! Splits a stream into records of JSON text, one at a time.
//!
//! Records may be JSON objects, one to a line or indented, with or without a time before each; the
//! items of a JSON list, bare or under a key such as `events`; the rows of a Logs Insights query; or
//! YAML documents. Damage costs only the record that it is in.

use std::{
    io::{BufRead, Read},
    sync::LazyLock,
};

use regex::bytes::Regex;

use super::{MAX_RECORD_BYTES, RecordError, cloudwatch};

/// An envelope's list begins within this many bytes.
const MAX_ENVELOPE_BYTES: usize = 1 << 10;

/// The start of an object that only wraps a list of records, without its white space.
static ENVELOPE: LazyLock<Regex> = LazyLock::new(|| {
    let of_a_cloud = r#"^\{("next\w+":"[^"]*",)*"(events|entries|records)":\[$"#;
    let of_events = r#"("(EventList|audit\.k8s\.io/\w+)",.*|^\{("metadata":\{\},)?)"items":\[$"#;
    let of_a_query =
        r#"^\{("(queryLanguage|status)":"\w*",|"statistics":\{[^}]*\},)*"results":\[$"#;
    Regex::new(&format!("(?-u){of_a_cloud}|{of_events}|{of_a_query}"))
        .expect("the pattern is valid")
});

pub(super) struct RawRecord {
    pub(super) line: usize,
    /// The text is empty for a line of another log in the same export.
    pub(super) text: Result<Vec<u8>, RecordError>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Undecided,
    Json,
    JsonList,
    /// The rows of a query, each of which is a list itself.
    Rows,
    Yaml,
    Ended,
}

pub(super) struct Splitter<R> {
    input: R,
    form: Form,
    line: usize,
    at_line_start: bool,
    has_times: bool,
    /// What came before a query's rows, and how many of them have been read.
    query: (Vec<u8>, usize),
}

/// Where a scan is within one JSON record.
#[derive(Default)]
struct Nesting {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

enum Stop {
    Complete,
    Broken,
    Envelope,
}

impl<R: BufRead> Splitter<R> {
    pub(super) fn new(input: R) -> Self {
        let query = Default::default();
        Self { input, form: Form::Undecided, line: 1, at_line_start: true, has_times: false, query }
    }

    /// Whether the records are in a list, or each has a time before it.
    pub(super) fn is_wrapped(&self) -> bool {
        self.form == Form::JsonList || self.has_times
    }

    /// The fast path: takes the next line as a whole record if `parse` accepts it.
    pub(super) fn whole_line<T>(
        &mut self,
        parse: impl Fn(&[u8]) -> Option<T>,
    ) -> Option<(usize, T)> {
        let buffer = self.input.fill_buf().ok().filter(|_| self.form == Form::Json)?;
        let start = buffer.iter().position(|byte| *byte != b'\r' && *byte != b'\n')?;
        let end = start + memchr::memchr(b'\n', &buffer[start..])?;
        let record = parse(&buffer[start..end])?;
        self.line += buffer[..start].iter().filter(|byte| **byte == b'\n').count();
        self.input.consume(end);
        Some((self.line, record))
    }

    fn read(&mut self) -> Result<Option<RawRecord>, RecordError> {
        while let Some(&first) = self.input.fill_buf()?.first() {
            let line = self.line;
            let text = match (self.form, first) {
                (Form::Yaml, _) => self.yaml_document(Vec::new())?,
                (Form::Rows, b'[' | b'{') => {
                    self.query.1 += 1;
                    self.json_value(Vec::new())?
                }
                (Form::Rows, b']') => self.end_of_query()?.map(Err),
                (form, b'{') => self.json_value(Vec::new())?.filter(|text| {
                    // An EventList's metadata can come after its items.
                    form != Form::JsonList || !text.as_ref().is_ok_and(|text| text == b"{}")
                }),
                (Form::Undecided | Form::Json, b'[') if self.at_line_start => {
                    self.form = Form::JsonList;
                    None
                }
                // Between the items of a list there is only punctuation, and its envelope's other keys.
                (form, _)
                    if form == Form::JsonList || first.is_ascii_whitespace() || first == b',' =>
                {
                    self.input.consume(1);
                    self.at_line_start = first == b'\n';
                    self.line += usize::from(self.at_line_start);
                    None
                }
                _ => match self.read_line()? {
                    text if self.form == Form::Undecided && begins_yaml(&text) => {
                        self.form = Form::Yaml;
                        self.yaml_document(text)?
                    }
                    text if text.starts_with(b"#") => None,
                    text => match cloudwatch::after_time(&text) {
                        Some(rest) => {
                            self.has_times = true;
                            cloudwatch::message(rest).map(|text| Ok(text.into()))
                        }
                        None => Some(Err(RecordError::NotJson)),
                    },
                },
            };
            if let Some(text) = text {
                return Ok(Some(RawRecord { line, text }));
            }
        }
        match std::mem::replace(&mut self.form, Form::Ended) {
            Form::Rows => Err(RecordError::CutOff),
            _ => Ok(None),
        }
    }

    /// Reads the summary after a query's rows, which says whether any were left out.
    fn end_of_query(&mut self) -> Result<Option<RecordError>, RecordError> {
        let (head, rows) = std::mem::take(&mut self.query);
        self.form = Form::Json;
        let summary = self.json_value(head)?;
        Ok(summary.and_then(|text| text.and_then(|it| cloudwatch::check_query(&it, rows)).err()))
    }

    fn read_line(&mut self) -> Result<Vec<u8>, RecordError> {
        let mut text = Vec::new();
        self.input.by_ref().take(MAX_RECORD_BYTES as u64 + 1).read_until(b'\n', &mut text)?;
        (self.line, self.at_line_start) = (self.line + 1, true);
        if text.len() > MAX_RECORD_BYTES { Err(RecordError::TooLong) } else { Ok(text) }
    }

    fn yaml_document(
        &mut self,
        mut text: Vec<u8>,
    ) -> Result<Option<Result<Vec<u8>, RecordError>>, RecordError> {
        loop {
            let line = self.read_line()?;
            if line.is_empty() || line.starts_with(b"---") {
                break;
            }
            text.extend(line);
            if text.len() > MAX_RECORD_BYTES {
                return Err(RecordError::TooLong);
            }
        }
        Ok(match serde_saphyr::from_slice_with_options(&text, crate::source::yaml_options()) {
            Ok(serde_json::Value::Null) => None,
            Ok(document) => Some(Ok(document.to_string().into())),
            Err(_) => Some(Err(RecordError::NotYaml)),
        })
    }

    /// Reads a JSON value, of which `text` has been read already.
    fn json_value(
        &mut self,
        mut text: Vec<u8>,
    ) -> Result<Option<Result<Vec<u8>, RecordError>>, RecordError> {
        if self.form == Form::Undecided {
            self.form = Form::Json;
        }
        // The head of a query ends within its object and its list.
        let mut nesting =
            Nesting { depth: if text.is_empty() { 0 } else { 2 }, ..Nesting::default() };
        loop {
            let buffer = self.input.fill_buf()?;
            if buffer.is_empty() {
                return Ok(Some(Err(RecordError::CutOff)));
            }
            let (taken, stop) = nesting.scan(buffer, &text, &mut self.line);
            text.extend_from_slice(&buffer[..taken]);
            self.input.consume(taken);
            self.at_line_start = text.ends_with(b"\n");
            match stop {
                _ if text.len() > MAX_RECORD_BYTES => return Err(RecordError::TooLong),
                Some(Stop::Complete) => return Ok(Some(Ok(text))),
                Some(Stop::Broken) => return Ok(Some(Err(RecordError::CutOff))),
                Some(Stop::Envelope) if memchr::memmem::find(&text, b"\"results\"").is_some() => {
                    (self.form, self.query) = (Form::Rows, (text, 0));
                    return Ok(None);
                }
                Some(Stop::Envelope) => {
                    self.form = Form::JsonList;
                    return Ok(None);
                }
                None => {}
            }
        }
    }
}

fn begins_yaml(line: &[u8]) -> bool {
    ["---", "apiVersion:", "kind:", "object:", "time:", "type:"]
        .iter()
        .any(|start| line.starts_with(start.as_bytes()))
}

impl Nesting {
    /// Returns how many bytes belong to the record that began with `earlier`, and why it ends there.
    fn scan(&mut self, bytes: &[u8], earlier: &[u8], line: &mut usize) -> (usize, Option<Stop>) {
        let mut at = 0;
        while at < bytes.len() {
            if self.in_string && !self.escaped {
                match memchr::memchr3(b'"', b'\\', b'\n', &bytes[at..]) {
                    Some(plain) => at += plain,
                    None => break,
                }
            }
            let (byte, escaped) = (bytes[at], std::mem::take(&mut self.escaped));
            let previous = at.checked_sub(1).map_or(earlier.last(), |before| bytes.get(before));
            at += 1;
            match byte {
                b'\n' => {
                    *line += 1;
                    if self.in_string {
                        return (at, Some(Stop::Broken));
                    }
                }
                _ if escaped => {}
                b'\\' => self.escaped = self.in_string,
                b'"' => self.in_string = !self.in_string,
                // Nothing inside a record starts at the margin, so this is the next one.
                b'{' if self.depth > 0 && previous == Some(&b'\n') => {
                    return (at - 1, Some(Stop::Broken));
                }
                b'[' if self.depth == 1 && is_envelope(earlier, &bytes[..at]) => {
                    return (at, Some(Stop::Envelope));
                }
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' if self.depth <= 1 => return (at, Some(Stop::Complete)),
                b'}' | b']' => self.depth -= 1,
                _ => {}
            }
        }
        (bytes.len(), None)
    }
}

fn is_envelope(earlier: &[u8], rest: &[u8]) -> bool {
    let head = earlier.iter().chain(rest).copied().filter(|byte| !byte.is_ascii_whitespace());
    earlier.len() + rest.len() <= MAX_ENVELOPE_BYTES && ENVELOPE.is_match(&Vec::from_iter(head))
}

impl<R: BufRead> Iterator for Splitter<R> {
    type Item = RawRecord;

    fn next(&mut self) -> Option<RawRecord> {
        if self.form == Form::Ended {
            return None;
        }
        self.read().unwrap_or_else(|error| {
            self.form = Form::Ended;
            Some(RawRecord { line: self.line, text: Err(error) })
        })
    }
}

#[cfg(test)]
mod tests {
    use std::io::BufReader;

    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::{any_json, seeded};

    /// A tiny buffer makes every record span several reads.
    fn split(text: &[u8]) -> Vec<Option<Value>> {
        let raw_records = Splitter::new(BufReader::with_capacity(7, text));
        raw_records.map(|raw| serde_json::from_slice(&raw.text.ok()?).ok()).collect()
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn every_layout_gives_the_same_records(values in prop::collection::vec(any_json(), 1..4)) {
            let records: Vec<_> = values.into_iter().map(|value| json!({"object": value})).collect();
            let layouts = [
                records.iter().map(|record| format!("{record}\r\n")).collect(),
                records.iter().map(|record| format!("{record:#}")).collect(),
                format!("{:#}", json!(records)),
                json!({"events": records, "nextToken": "x"}).to_string(),
                format!("{:#}", json!({"apiVersion": "audit.k8s.io/v1", "items": records, "metadata": {}})),
                json!({"items": records, "kind": "EventList"}).to_string(),
                format!(r#"{{"metadata": {{}}, "items": {}, "kind": "EventList"}}"#, json!(records)),
                records.iter().map(|record| format!("2026-12-01T09:00:00.000Z {record}\n")).collect(),
                records.iter().map(|record| format!("2026-12-01T09:00:00 {record}\n")).collect(),
                records.iter().map(|record| format!("2026-12-01T09:00:00+00:00 stream \n{record:#}\n")).collect(),
            ];
            for layout in layouts {
                prop_assert_eq!(split(layout.as_bytes()), Vec::from_iter(records.iter().cloned().map(Some)));
            }
        }

        #[test]
        fn each_row_of_each_query_is_a_record(values in prop::collection::vec(any_json(), 0..4)) {
            let rows = Vec::from_iter(values.into_iter().map(|value| json!([{"value": value}])));
            let statistics = json!({"recordsMatched": rows.len() as f64});
            let query = json!({"queryLanguage": "CWLI", "results": rows, "statistics": statistics, "status": "Complete"});
            let expected = Vec::from_iter(rows.iter().chain(&rows).cloned().map(Some));
            prop_assert_eq!(split(format!("{query:#}\n{query}").as_bytes()), expected);
        }

        #[test]
        fn a_line_that_is_cut_anywhere_costs_only_itself(value in any_json(), cut in any::<prop::sample::Index>()) {
            let record = json!({"object": value});
            let line = record.to_string();
            let text = [&line.as_bytes()[..1 + cut.index(line.len() - 1)], b"\n", line.as_bytes()].concat();
            prop_assert_eq!(split(&text), [None, Some(record)]);
        }
    }
}
