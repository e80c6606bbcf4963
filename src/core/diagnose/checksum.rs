//! A checksum of a Secret or a ConfigMap in a pod template. It is the sign of a loop in that
//! object, which may not be watched, so to ignore or pin it would only hide the loop.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{
    Case,
    cause::{Fit, Grounds},
    fresh::PIN_THE_ONE_IN_USE,
};
use crate::model::{
    limits,
    object::{Path, Segment},
    tool::Fix,
};

const CHECKSUM_WORDS: &[&str] = &["checksum", "digest", "hash", "md5", "sha", "sha1", "sha256"];
/// Of MD5, SHA-1, SHA-256 cut to fit a label, SHA-256 and SHA-512, in hexadecimal.
const CHECKSUM_LENGTHS: &[usize] = &[32, 40, 63, 64, 128];
const MAX_NAMED: usize = 3;

/// The words of the annotation's, label's or variable's name, if the field is one for pods.
fn words_of(field: &Path) -> Option<Vec<String>> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("[A-Z]?[a-z][a-z0-9]*|[A-Z][A-Z0-9]*").expect("the pattern is valid")
    });
    let is_of_pods =
        |map: &str| ["annotations", "labels"].iter().any(|it| map.to_lowercase().ends_with(it));
    let key = match (&Vec::from_iter(field.names())[..], field.segments().nth_back(1)) {
        // A custom kind may have `podAnnotations`, which its operator puts into the template.
        (["spec", .., map, key], _) if is_of_pods(map) => *key,
        (["spec", .., "env", "value"], Some(Segment::Item { value, .. })) => value.as_str()?,
        _ => return None,
    };
    Some(WORD.find_iter(key).map(|word| word.as_str().to_lowercase()).collect())
}

pub(super) fn is_named_a_checksum(field: &Path) -> bool {
    words_of(field).into_iter().flatten().any(|word| CHECKSUM_WORDS.contains(&&*word))
}

impl Case<'_> {
    pub(super) fn is_about_a_checksum(&self) -> bool {
        let Some(field) = self.field() else { return false };
        let is_hexadecimal = |text: &str| {
            CHECKSUM_LENGTHS.contains(&text.len()) && text.bytes().all(|c| c.is_ascii_hexdigit())
        };
        let has_the_form = words_of(field).is_some()
            && field.value_in(&self.tree).and_then(Value::as_str).is_some_and(is_hexadecimal);
        // A variable such as `GIT_SHA` is the checksum of other things too.
        let is_variable = field.parent().last_name() == "env";
        let is_named = is_named_a_checksum(field);
        (is_named && !is_variable)
            // A generator names a ConfigMap or a Secret after a checksum of its content.
            || field.names_pod_configuration()
            || ((is_named || has_the_form) && !self.object.inputs().is_empty())
    }

    /// What the checksum may be made from, to follow "in".
    fn checksummed(&self, field: &Path) -> String {
        let words = words_of(field).unwrap_or_default().concat();
        let kind =
            ["Secret", "ConfigMap"].into_iter().find(|it| words.contains(&it.to_lowercase()));
        // In a custom resource, what looks like a reference can hold anything. A generated name
        // is gone with the next write.
        let has_names = !self.object.id.kind.is_custom() && !field.names_pod_configuration();
        let mut inputs = if has_names { self.object.inputs() } else { Vec::new() };
        inputs.retain(|input| kind.is_none_or(|kind| *input.kind.name == *kind));
        inputs.sort();
        inputs.dedup();
        if inputs.is_empty() || inputs.len() > MAX_NAMED {
            return format!("the {} that it is made from", kind.unwrap_or("Secret or ConfigMap"));
        }
        let named = inputs
            .iter()
            .map(|input| format!("{} \"{}\"", input.kind.name, limits::name(&input.name)));
        format!("what it is made from, probably {}", Vec::from_iter(named).join(" or "))
    }
}

pub(super) fn changing_input(case: &Case<'_>) -> Option<Grounds> {
    let input = case.checksummed(case.field()?);
    let remedy = if case.is_a_programs_doing() {
        format!("Make {} keep that value, and hash the content in one order", case.who())
    } else {
        format!(
            "Pin that value in {}, or take it from a Secret that is created once",
            case.manifest()
        )
    };
    Fit::Possible.because(
        format!(
            "This looks like a checksum of the pods' configuration, which must then be new on every write, as when a template makes a random password.{}",
            case.restart_note()
        ),
        Fix::new(
            format!("Leave the checksum as it is, and find the value that keeps changing in {input}. {remedy}"),
            format!("{PIN_THE_ONE_IN_USE}. To ignore or pin the checksum only hides the loop: the value goes on changing, and the pods no longer restart for it"),
        ),
    )
}
