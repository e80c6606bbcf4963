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
    object::{Path, Quantity, Segment},
};

const MAX_LENGTH: usize = 200;
const MAX_WORDS: usize = 4;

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
    down error failed failure false follower healthy idle inactive init inprogress invalid leader new \
    notready off ok on paused pending primary progress progressing queued ready reconciling retry \
    running secondary stable standby stopped succeeded success suspended synced terminating timeout \
    true unavailable unhealthy unknown up updating valid waiting";
/// A key that ends like this holds a state, whatever the word.
const STATE_KEYS: &[&str] =
    &["state", "phase", "status", "stage", "step", "mode", "health", "result"];
const SECRET_KEYS: &[&str] =
    &["pass", "pw", "psk", "secret", "token", "key", "credential", "auth", "value"];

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
        || (path.is_status() && tells_a_state(name, text) && !path.segments().any(names_a_secret))
}

fn is_state(text: &str) -> bool {
    STATES.split(' ').any(|state| state.eq_ignore_ascii_case(text))
}

/// `Provisioning`, `WaitingForTLS` or `backing-off`. A passphrase is made of words too, so one of them
/// must be a state or a participle, or else the key must say that it holds a state.
fn tells_a_state(key: &str, text: &str) -> bool {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("[A-Z]?[a-z]+").expect("the pattern is valid"));
    let words = || WORD.find_iter(text).map(|word| word.as_str().to_lowercase());
    let is_participle =
        |word: &str| word.len() > 5 && (word.ends_with("ed") || word.ends_with("ing"));
    let is_state_key = STATE_KEYS.iter().any(|ending| key.to_lowercase().ends_with(ending));
    text.chars().all(|c| c.is_ascii_alphabetic() || matches!(c, '-' | '_' | ' '))
        && (1..=MAX_WORDS).contains(&words().count())
        && words().all(|word| word.len() > 1 && word.contains(['a', 'e', 'i', 'o', 'u', 'y']))
        && text.matches(' ').count() <= 1
        && (words().any(|word| is_state(&word) || is_participle(&word))
            || (is_state_key && text.starts_with(|c: char| c.is_ascii_uppercase())))
}

fn names_a_secret(segment: &Segment) -> bool {
    let name = match segment {
        Segment::Field(name) | Segment::Member(name) => name.to_lowercase(),
        Segment::Item { value, .. } => value.to_string().to_lowercase(),
        Segment::Index(_) => return false,
    };
    SECRET_KEYS.iter().any(|part| name.contains(part))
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
            for word in
                ["Pending", "COMPLETED", "WaitingForPods", "TLSReady", "In Progress", "backing-off"]
            {
                assert!(is_shown(path, word), "{word} in {path}");
            }
        }
        assert!(
            is_shown("status.data.tokenState", "Pending") && is_shown("status.syncPhase", "Blue")
        );
    }

    #[test]
    fn what_may_be_a_secret_is_hidden_in_a_status_too() {
        for (path, text) in [
            ("spec.step", "Pending"),
            ("status.adminPassword", "Swordfish"),
            ("status.auth.user", "CorrectHorse"),
            ("status.values.name", "Swordfish"),
            ("status.step", "swordfish"),
            ("status.login", "Swordfish"),
            ("status.phrase", "Purple-Monkey-Dishwasher"),
            ("status.outputs.value", "RunningHorse"),
            ("status.step", "Hunter2"),
            ("status.step", "QxTkzWpLm"),
            ("status.step", "Login as root failed"),
        ] {
            assert!(!is_shown(path, text), "{text} in {path}");
        }
        let item = Segment::Item { key: "name".into(), value: "DB_PASSWORD".into() };
        let path = Path::of(&["status", "outputs"]).join(item).field("text");
        assert_eq!(Shown::of(&path, &"RunningHorse".into()), Shown::sized(12));
    }
}
