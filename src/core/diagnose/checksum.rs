//! A checksum of a Secret or a ConfigMap in a pod template. It is the sign of a loop in that
//! object, which may not be watched, so to ignore or pin it would only hide the loop.

use serde_json::Value;

use super::{
    Case,
    cause::{Fit, Grounds},
    fresh::PIN_THE_ONE_IN_USE,
};
use crate::model::{
    limits,
    object::Path,
    tool::Fix,
    words::{self, has_word},
};

/// Of MD5, SHA-1, SHA-256 cut to fit a label, SHA-256 and SHA-512, in hexadecimal.
const CHECKSUM_LENGTHS: &[usize] = &[32, 40, 63, 64, 128];
const MAX_NAMED: usize = 3;

/// The annotation's, label's or variable's name, if the field is one for pods.
fn key_of(field: &Path) -> Option<&str> {
    match Vec::from_iter(field.names())[..] {
        // A custom kind may have `podAnnotations`, which its operator puts into the template.
        ["spec", .., map, key] if has_word(map, &["annotations", "labels"]) => Some(key),
        ["spec", .., "env", "value"] => Some(field.own_key()),
        _ => None,
    }
}

pub(super) fn is_named_a_checksum(field: &Path) -> bool {
    key_of(field).is_some_and(|key| has_word(key, words::CHECKSUM))
}

impl Case<'_> {
    pub(super) fn is_about_a_checksum(&self) -> bool {
        let is_of_pods = |it: &&Path| !it.is_in_template() || self.object.has_pod_template();
        let Some(field) = self.field().filter(is_of_pods) else { return false };
        let is_hexadecimal = |text: &str| {
            CHECKSUM_LENGTHS.contains(&text.len()) && text.bytes().all(|c| c.is_ascii_hexdigit())
        };
        let has_the_form = key_of(field).is_some()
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
        let words = key_of(field).unwrap_or_default().to_lowercase().replace(['-', '_'], "");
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
