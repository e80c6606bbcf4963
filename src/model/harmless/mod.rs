//! Decides which values of an object may leave loopwatch, in a finding or in a recording.
//!
//! A secret can stand under any name and look like anything, so a value is harmless only on proof:
//!
//! - its field is one of the [`known_fields`], and it has that field's form; or
//! - it comes from a closed set that has no room for a secret: booleans, dates, small amounts and
//!   [`states`].

mod hpa_message;
mod known_fields;
mod states;
#[cfg(test)]
mod tests;

use std::{borrow::Cow, sync::LazyLock};

pub(crate) use hpa_message::known_part;
use regex::Regex;
use serde_json::Value;
pub(crate) use states::is_state;

use super::{
    limits,
    noise::{is_timestamp, pattern},
    object::{Kind, Path, Quantity, Segment},
};

/// Outside a status, only these are read as amounts.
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

/// A PIN has four digits or more, and no unit.
static SMALL_AMOUNT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(-?[0-9]{1,3}|[0-9]\.[0-9]{1,2}|[0-9]{1,4}(\.[0-9])?([mkMGT]|[KMGT]i))$")
});

/// Only a boolean, a number or a text can be.
pub(crate) fn is_harmless(kind: &Kind, path: &Path, value: &Value) -> bool {
    let text = match value {
        Value::String(text) => Cow::from(text),
        Value::Bool(_) | Value::Number(_) => Cow::from(value.to_string()),
        _ => return false,
    };
    if known_fields::form_of(kind, path).is_some_and(|form| form.fits(value, &text)) {
        return true;
    }
    // Where users put their secrets, even a short one stays hidden.
    if path.is_opaque() || path.is_private() {
        return false;
    }
    let (name, is_status) = (path.last_name(), path.is_status());
    value.is_boolean()
        || is_date(&text)
        || ((is_status || AMOUNTS.contains(&name)) && SMALL_AMOUNT.is_match(&text))
        || (is_status && states::is_state(&text))
        || (name == "image" && !path.is_metadata() && is_full_image(&text))
}

/// Whether an item of `list` may go by this name. Like the keys of a map, such names stand in the
/// path of a field that loops, so this only keeps out what is plainly no name.
pub(crate) fn is_item_name(list: &Path, name: &Value) -> bool {
    let is_port = name.as_u64().is_some_and(|number| number <= u16::MAX.into());
    // A binding's users can be called `oidc:me@example.com`, or by a URL.
    let is_subject = list.names().eq(["subjects"]);
    is_port || name.as_str().is_some_and(|text| is_subject || !may_hold_a_login(text))
}

/// An item of `list` by its name, or else by its position.
pub(crate) fn item_of(list: &Path, index: usize, item: &Value) -> Segment {
    match &item["name"] {
        name if name.is_string() && is_item_name(list, name) && !list.is_opaque() => {
            Segment::Item { key: "name".into(), value: name.clone() }
        }
        _ => Segment::Index(index),
    }
}

/// As a URL, `user:password@host` or `password=…` does.
fn may_hold_a_login(text: &str) -> bool {
    text.contains("://")
        || text.contains('=')
        || text.rsplit_once('@').is_some_and(|(user, _)| user.contains(':'))
}

/// What a known field holds if all is well. A server takes more in most, such as a login for an image.
#[derive(Clone, Copy)]
enum Form {
    /// It is what a finding is about, and the server takes nearly any text for it.
    Any,
    Name,
    /// Names, with commas or spaces between.
    Names,
    /// Adapters have `|`, `@` and `:` in theirs.
    MetricName,
    Amount,
    Image,
    HpaMessage,
    SyncOption,
}

impl Form {
    fn fits(self, value: &Value, text: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Name => value.is_string() && is_name(text),
            Self::Names => value.is_string() && text.split([',', ' ']).all(is_name),
            Self::MetricName => value.is_string() && !text.contains(' ') && !may_hold_a_login(text),
            Self::Amount => Quantity::from_json(value).is_some(),
            Self::Image => value.is_string() && is_image(text),
            Self::HpaMessage => known_part(text) == text,
            Self::SyncOption => is_sync_option(text),
        }
    }
}

/// One of Argo CD's, such as `ServerSideApply=true`.
pub(crate) fn is_sync_option(text: &str) -> bool {
    const VALUES: [&str; 6] = ["true", "false", "confirm", "foreground", "background", "orphan"];
    text.split_once('=').is_some_and(|(option, value)| is_name(option) && VALUES.contains(&value))
}

/// As for objects, labels, ports and paths. It has no room for a URL or a setting.
fn is_name(text: &str) -> bool {
    let fits = |c: char| c.is_ascii_alphanumeric() || "-._/:*".contains(c);
    limits::name(text) == text && text.chars().all(fits) && !text.contains("//")
}

fn is_date(text: &str) -> bool {
    text.as_bytes().get(4) == Some(&b'-') && is_timestamp(text)
}

/// By the grammar of image references, in which only a digest may follow an `@`.
pub(crate) fn is_image(text: &str) -> bool {
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"^([a-zA-Z0-9.-]+(:[0-9]+)?/)?[a-z0-9][a-z0-9._-]*(/[a-z0-9][a-z0-9._-]*)*",
            r"(:[a-zA-Z0-9_][a-zA-Z0-9_.-]*)?(@sha(256|512):[0-9a-f]+)?$",
        ))
    });
    REFERENCE.is_match(text)
}

/// `hunter2` and `admin:hunter2` are valid references too. Where the field is not known, it takes a
/// repository with its tag or digest, or a name with a version.
fn is_full_image(text: &str) -> bool {
    static FULL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"/[^/]+:[^/]+$|:(latest|v?[0-9]{1,2}(\.[0-9]{1,3}){0,2}(-[a-z]{1,10}[0-9.]{0,4})?)$",
        )
    });
    is_image(text) && FULL.is_match(text)
}
