//! The only way for a field's value to reach an output.
//!
//! Secrets hide in many places, so a value is shown only where it is known to be harmless.

use std::{
    fmt,
    net::IpAddr,
    sync::{Arc, LazyLock},
};

use regex::Regex;
use serde_json::Value;

use super::{
    noise::is_timestamp,
    object::{Path, Quantity},
};

const MAX_LENGTH: usize = 200;

const AMOUNTS: &[&str] = &[
    "averageUtilization",
    "averageValue",
    "cpu",
    "ephemeral-storage",
    "maxReplicas",
    "memory",
    "minReplicas",
    "parallelism",
    "port",
    "replicas",
    "storage",
    "weight",
];
const NAMES: &[&str] = &[
    "failurePolicy",
    "image",
    "imagePullPolicy",
    "ingressClassName",
    "priorityClassName",
    "serviceAccountName",
    "storageClassName",
];
const STATUS_NAMES: &[&str] = &["hostname", "ip", "phase", "reason", "status"];

/// These are no secret under any key of a status, however they are capitalised.
const STATES: &str = "active available bound busy complete completed creating degraded deleting done \
    down error failed failure false healthy idle inactive inprogress new notready off ok on paused \
    pending progressing queued ready reconciling running stopped succeeded success suspended synced \
    terminating true unhealthy unknown up updating waiting";
const SECRET_KEYS: &[&str] = &["pass", "pwd", "secret", "token", "key", "credential", "auth"];

#[derive(Clone, Debug, PartialEq, Eq)]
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
    pub(crate) fn of(path: &Path, value: &Value) -> Self {
        let text = match value {
            Value::Null => return Self::Absent,
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        let is_scalar = !value.is_object() && !value.is_array();
        if is_scalar && text.len() <= MAX_LENGTH && is_harmless(path, value, &text) {
            Self::Plain(value.to_string().into())
        } else {
            Self::sized(text.len())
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

fn is_harmless(path: &Path, value: &Value, text: &str) -> bool {
    let name = path.last_name();
    if path.starts_with(&["metadata", "labels"]) || (path.is_status() && is_state(text)) {
        return true;
    }
    if path.is_opaque() || path.is_private() {
        return false;
    }
    value.is_boolean()
        || (value.is_number() && path.is_status())
        || is_timestamp(text)
        || (AMOUNTS.contains(&name) && Quantity::from_json(value).is_some())
        || (NAMES.contains(&name) && !path.is_metadata())
        || (STATUS_NAMES.contains(&name) && path.is_status() && is_one_word(text))
        || (path.is_status() && is_wording(text) && !path.names().any(names_a_secret))
}

fn is_state(text: &str) -> bool {
    STATES.split(' ').any(|state| state.eq_ignore_ascii_case(text))
}

/// `Provisioning`, `WaitingForPods` or `backing-off`. A password or a token has digits or no syllables.
fn is_wording(text: &str) -> bool {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| {
        let word = "(?:[A-Z][b-df-hj-np-tv-z]{0,2}[aeiouy]|[AEIOU][a-z])[a-z]{0,14}";
        let participle = "[a-z]{3,14}(?:ed|ing)(?:[-_][a-z]{2,14}){0,2}";
        let pattern = format!("^(?:{word}(?:[-_ ]?{word}){{0,4}}|{participle})$");
        Regex::new(&pattern).expect("the pattern is valid")
    });
    let is_consonant = |letter: &u8| letter.is_ascii_lowercase() && !b"aeiouy".contains(letter);
    WORDS.is_match(text) && !text.as_bytes().windows(4).any(|run| run.iter().all(is_consonant))
}

fn names_a_secret(key: &str) -> bool {
    let key = key.to_lowercase();
    SECRET_KEYS.iter().any(|part| key.contains(part))
}

/// Some controllers put a whole error message where a reason belongs.
fn is_one_word(text: &str) -> bool {
    text.parse::<IpAddr>().is_ok()
        || text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '-'))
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

#[cfg(test)]
mod tests {
    use super::*;

    fn is_shown(path: &str, text: &str) -> bool {
        let path = Path::of(&Vec::from_iter(path.split('.')));
        matches!(Shown::of(&path, &text.into()), Shown::Plain(_))
    }

    #[test]
    fn a_word_in_a_status_is_shown_under_any_key() {
        for path in ["status.step", "status.reconcile.outcome"] {
            for word in ["Pending", "COMPLETED", "WaitingForPods", "In Progress", "backing-off"] {
                assert!(is_shown(path, word), "{word} in {path}");
            }
        }
        assert!(is_shown("status.data.tokenState", "Pending"));
    }

    #[test]
    fn what_may_be_a_secret_is_hidden_in_a_status_too() {
        for (path, text) in [
            ("spec.step", "Pending"),
            ("status.adminPassword", "Swordfish"),
            ("status.auth.user", "CorrectHorse"),
            ("status.values.name", "Swordfish"),
            ("status.step", "swordfish"),
            ("status.step", "Hunter2"),
            ("status.step", "QxTkzWpLm"),
            ("status.step", "Login as root failed"),
        ] {
            assert!(!is_shown(path, text), "{text} in {path}");
        }
    }
}
