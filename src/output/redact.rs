//! Makes an object fit for a bug report: every value that is not [harmless](is_harmless) is replaced.
//!
//! A replacement keeps what the patterns look at: which values are equal, their length, the order
//! of their lines, and whether two differ only in times, numbers or random tokens. It is keyed
//! with a secret that is new for each recording and never written.

use std::{
    hash::{BuildHasher, RandomState},
    sync::Arc,
};

use foldhash::HashMap;
use serde_json::{Map, Value};

use crate::model::{
    eviction::known_phrase,
    harmless::is_harmless,
    noise::{Noise, is_epoch_near, split_noise},
    object::{Kind, LAST_APPLIED, Path, Segment},
    shuffle::BREAKS,
    time::Time,
};

const LETTERS: &[u8] = b"ghijklmnopqrstuvwxyzGHIJKLMNOPQRSTUVWXYZ";
/// A replacement with fewer random characters than this could match another by chance.
const SAFE_LENGTH: usize = 12;
const MAX_ATTEMPTS: u32 = 500;
const LEAST_COUNTER: u64 = 1_000;

#[derive(Default)]
pub(crate) struct Redactor {
    key: RandomState,
    /// The kind of the object being redacted.
    kind: Arc<Kind>,
    /// For each short replacement in use, the value that it stands for. Both are hashes.
    taken: HashMap<u64, u64>,
    /// The replacement of each whole number.
    numbers: HashMap<u64, u64>,
}

impl Redactor {
    pub(crate) fn redact(&mut self, object: &mut Value, now: Time) {
        let text = |key: &str| object[key].as_str().unwrap_or_default();
        self.kind = Kind::from_api_version(text("apiVersion"), text("kind"));
        self.value(&Path::default(), object, now);
    }

    fn value(&mut self, path: &Path, value: &mut Value, now: Time) {
        if is_harmless(&self.kind, path, value) || is_epoch_near(value, now) {
            return;
        }
        match value {
            Value::Object(fields)
                if path.starts_with(&["metadata", "managedFields", "fieldsV1"]) =>
            {
                self.field_set(path, fields, now)
            }
            Value::Object(fields) => fields
                .iter_mut()
                .for_each(|(name, value)| self.value(&path.field(name), value, now)),
            Value::Array(items) => items
                .iter_mut()
                .for_each(|item| self.value(&path.join(Segment::Index(0)), item, now)),
            Value::String(text)
                if self.kind.is_pod()
                    && path.starts_with(&["status", "message"])
                    && let Some(phrase) = known_phrase(text) =>
            {
                *text = phrase.into()
            }
            Value::String(text) => {
                *text = self
                    .embedded(path, text, now)
                    .unwrap_or_else(|| self.text(text, path.is_status()))
            }
            Value::Number(number) if let Some(whole) = number.as_u64() => {
                *number = self.whole_number(whole).into()
            }
            Value::Number(number) => {
                *number = self.text(&number.to_string(), false).parse().unwrap_or(0.into())
            }
            Value::Bool(_) | Value::Null => {}
        }
    }

    /// Replaces a number so that a counter still goes up by one, and its loop shows in a replay.
    fn whole_number(&mut self, number: u64) -> u64 {
        // Small numbers are neighbours by chance, and their few replacements are all taken.
        let before = number.checked_sub(1).filter(|_| number >= LEAST_COUNTER);
        let next = before.and_then(|before| self.numbers.get(&before)?.checked_add(1));
        let replaced =
            next.unwrap_or_else(|| self.text(&number.to_string(), false).parse().unwrap_or(0));
        *self.numbers.entry(number).or_insert(replaced)
    }

    /// managedFields name list items by their keys, and set members by their values.
    fn field_set(&mut self, path: &Path, fields: &mut Map<String, Value>, now: Time) {
        for (mut name, mut child) in std::mem::take(fields) {
            let (prefix, rest) = name.split_at_checked(2).unwrap_or_default();
            let child_path = if prefix == "f:" { path.field(rest) } else { path.clone() };
            if let ("k:" | "v:", Ok(mut key)) = (prefix, serde_json::from_str::<Value>(rest)) {
                let list: Vec<_> = path.names().skip(3).collect();
                self.value(&Path::of(&list).join(Segment::Index(0)), &mut key, now);
                name = format!("{prefix}{key}");
            }
            self.value(&child_path, &mut child, now);
            fields.insert(name, child);
        }
    }

    /// An annotation whose JSON loopwatch reads keeps its structure.
    fn embedded(&mut self, path: &Path, text: &str, now: Time) -> Option<String> {
        let of_hpa = path.last_name().strip_prefix("autoscaling.alpha.kubernetes.io/");
        let inner_path = match path.last_name() {
            _ if !path.starts_with(&["metadata", "annotations"]) => return None,
            LAST_APPLIED => Path::default(),
            _ if of_hpa == Some("conditions") => Path::of(&["status", "conditions"]),
            _ if of_hpa == Some("current-metrics") => Path::of(&["status", "currentMetrics"]),
            _ if let Some(field @ ("metrics" | "behavior")) = of_hpa => Path::of(&["spec", field]),
            _ if text.contains("\"renewTime\"") => Path::of(&["data"]),
            _ => return None,
        };
        let mut inner: Value = serde_json::from_str(text).ok()?;
        self.value(&inner_path, &mut inner, now);
        let inner = inner.to_string();
        Some(inner.clone() + &" ".repeat(text.len().saturating_sub(inner.len())))
    }

    fn text(&mut self, text: &str, is_status: bool) -> String {
        let line = |line: &str| {
            let content = line.trim_end_matches(BREAKS);
            self.line(content, is_status) + &line[content.len()..]
        };
        text.split_inclusive(BREAKS).map(line).collect()
    }

    fn line(&mut self, line: &str, is_status: bool) -> String {
        let pieces = split_noise(line);
        let wording: Vec<_> =
            pieces.iter().map(|(noise, text)| noise.map_or(*text, |_| "")).collect();
        let variables: Vec<_> = pieces
            .iter()
            .filter(|(noise, _)| matches!(noise, Some(Noise::Number | Noise::Token)))
            .collect();
        // The words depend on the wording alone, so lines that differ only in numbers still do.
        let words = self.distinct(self.key.hash_one(&wording), wording.concat().len(), LETTERS, 0);
        let length = variables.iter().map(|(_, text)| text.len()).sum();
        let shape: Vec<_> = variables.iter().map(|(_, text)| text.len()).collect();
        let digits = self.distinct(
            self.key.hash_one((&wording, &variables)),
            length,
            b"0123456789",
            self.key.hash_one((&wording, shape)),
        );
        let (mut words, mut digits) = (words.into_iter(), digits.into_iter());

        let mut replaced = Vec::with_capacity(line.len());
        for (noise, text) in pieces {
            replaced.extend(text.bytes().enumerate().map(|(n, byte)| {
                let stand_in = if noise.is_none() {
                    words.next()
                } else if noise == Some(Noise::Time) {
                    None
                } else {
                    digits.next()
                };
                match (noise, byte, stand_in) {
                    (Some(Noise::Token), b'-', _)
                    | (Some(Noise::Number), b'.', _)
                    | (_, _, None) => byte,
                    // These tell a reading such as "2/3" from a name.
                    (None, b' ' | b'/' | b'%', _) if is_status => byte,
                    // A number must stand apart from its words, and cannot begin with a zero.
                    (None, ..)
                        if (n == 0 || n + 1 == text.len())
                            && text.len() < line.len()
                            && !byte.is_ascii_alphanumeric() =>
                    {
                        if text == "-" {
                            b'-'
                        } else {
                            b'~'
                        }
                    }
                    (Some(Noise::Number), _, Some(b'0')) if n == 0 && text.len() > 1 => b'1',
                    (.., Some(stand_in)) => stand_in,
                }
            }));
        }
        String::from_utf8_lossy(&replaced).into_owned()
    }

    /// Draws random characters for `original` that no other original within `scope` gets.
    fn distinct(&mut self, original: u64, length: usize, alphabet: &[u8], scope: u64) -> Vec<u8> {
        let draw = |attempt: u32| -> Vec<u8> {
            let pick =
                |n: usize| self.key.hash_one((original, attempt, n)) as usize % alphabet.len();
            (0..length)
                .map(|n| alphabet[if n == 0 && length > 1 { pick(n).max(1) } else { pick(n) }])
                .collect()
        };
        if length == 0 || length >= SAFE_LENGTH {
            return draw(0);
        }
        let is_free = |drawn: &Vec<u8>| {
            *self.taken.entry(self.key.hash_one((scope, drawn))).or_insert(original) == original
        };
        (0..MAX_ATTEMPTS).map(draw).find(is_free).unwrap_or_else(|| draw(0))
    }
}

#[cfg(test)]
mod tests {
    use std::{
        fs::File,
        io::{BufRead, BufReader},
    };

    use flate2::read::MultiGzDecoder;
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::scene::{Object, beats, recording};

    #[test]
    fn of_an_evicted_pods_message_only_the_nodes_reason_is_kept() {
        let status = json!({"message": "The node was low on resource: memory. s3cret"});
        let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "status": status});
        Redactor::default().redact(&mut pod, Time::default());
        assert_eq!(pod["status"]["message"], "low on resource: memory");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn length_equality_and_the_order_of_lines_are_kept(lines in prop::collection::vec("[a-zA-Z0-9é=]{2,20}|[0-9]{1,3}|[a-z]", 2..12)) {
            let mut redactor = Redactor::default();
            let whole = redactor.text(&lines.join("\n"), false);
            let apart: Vec<_> = lines.iter().map(|line| redactor.text(line, false)).collect();
            prop_assert_eq!(whole, apart.join("\n"));
            for (line, replaced) in lines.iter().zip(&apart) {
                prop_assert_eq!(line.len(), replaced.len());
                prop_assert!(line.len() < 6 || line != replaced);
                prop_assert_eq!(lines.iter().filter(|other| *other == line).count(), apart.iter().filter(|other| *other == replaced).count());
            }
        }
    }

    #[test]
    fn each_recording_has_its_own_key() {
        assert_ne!(
            Redactor::default().text("correct horse", false),
            Redactor::default().text("correct horse", false)
        );
    }

    #[test]
    fn a_loop_in_replaced_values_keeps_its_pattern() {
        type Patch = fn(usize, f64) -> Value;
        let loops: [(Patch, &str); 2] = [
            (|n, _| json!({"status": {"sync": {"attempts": 731_000 + n}}}), "churn"),
            (
                |n, _| {
                    let members =
                        [n % 2, (n + 1) % 2].map(|n| json!({"name": format!("db-{n}"), "on": n}));
                    json!({"status": {"members": members}})
                },
                "reorder",
            ),
        ];
        for (patch, pattern) in loops {
            let mut widget = Object::widget(json!({}));
            beats(260, 0.5).for_each(|(n, at)| widget.update(at, "operator", patch(n, at)));
            let mut redactor = Redactor::default();
            let report = report_on(recording(&[&widget]).as_bytes(), |object, now| {
                redactor.redact(object, now)
            });
            assert_eq!(report["findings"][0]["pattern"], pattern);
            assert!(!report.to_string().contains("db-"));
        }
    }

    /// Replays a recording after passing each line through `prepare`.
    fn report_on(recording: impl BufRead, mut prepare: impl FnMut(&mut Value, Time)) -> Value {
        let prepared = recording.lines().map(|line| {
            let mut event: Value = serde_json::from_str(&line.unwrap()).unwrap();
            let at = Time::parse(event["time"].as_str().unwrap()).unwrap();
            prepare(&mut event["object"], at);
            format!("{event}\n")
        });
        let mut report = crate::testing::report_on(&prepared.collect::<String>(), None);
        // A replacement has the length of its value, but not its escapes.
        for list in ["incidents", "findings"] {
            let entries = report[list].as_array_mut().unwrap();
            entries.iter_mut().for_each(|entry| entry["bytes_per_day"] = Value::Null);
        }
        report
    }

    #[test]
    fn each_sample_gives_the_same_report_once_redacted() {
        let samples =
            std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recordings")).unwrap();
        let files = samples
            .map(|entry| entry.unwrap().path())
            .filter(|path| path.extension().unwrap() == "gz");
        for file in files {
            let mut redactor = Redactor::default();
            let open = || BufReader::new(MultiGzDecoder::new(File::open(&file).unwrap()));
            let redacted = report_on(open(), |object, now| {
                redactor.redact(object, now);
                assert!(!object.to_string().contains("aHVudGVy"), "{object}");
            });
            assert_eq!(redacted, report_on(open(), |_, _| {}), "{}", file.display());
        }
    }
}
