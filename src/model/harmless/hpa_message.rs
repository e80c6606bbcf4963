//! The part of the HPA controller's messages that may be shown.
//!
//! The controller wraps the errors of metrics adapters and webhooks, which can quote a connection
//! string. So its own words are kept, and of theirs only a few fixed phrases.

use std::sync::LazyLock;

use regex::Regex;

use super::pattern;
use crate::model::text::and_list;

const MAX_BYTES: usize = 2_000;

/// Each of these is followed by a colon and another error.
const WRAPPERS: &[&str] = &[
    "the HPA was unable to compute the replica count",
    "the HPA controller was unable to (get the target's current|update the target) scale",
    r"invalid metrics \([0-9]+ invalid out of [0-9]+\), first error is",
    "failed to compute desired number of replicas based on listed metrics for NAME",
    "failed to get (METRIC )?(utilization|usage|(resource|container|object|pods|external) metric( value)?)",
    "(failed|unable) to get (metrics for resource|metric|external metric) METRIC(SELECTOR)?",
    "New size: [0-9]+; reason: (REASON)?; error",
];
/// What follows one of these is not the controller's own.
const ENDINGS: &[&str] = &[
    "New size: [0-9]+; reason: ?(REASON)?",
    "unable to fetch metrics from (resource|custom|external) metrics API(: SERVER)?",
    "no metrics returned (from (resource|custom|external) metrics API|matched known pods)",
    r"did not receive metrics for (any ready pods|targeted pods \(pods might be unready\))",
    "no pods returned by selector while calculating replica count",
    "missing (pod-level )?request for NAME( in container NAME)?( (of|in) Pod NAME)?",
    "container NAME not present in metrics for pod NAME",
    "the HPA target's scale is missing a selector|selector is required",
    "couldn't convert selector into a corresponding internal selector object",
    r"pods by selector [\w./=,!-]+ are controlled by multiple HPAs: \[[\w./{} -]*\]",
    "scaling is disabled since the replica count of the target is zero",
    r#"NAME "NAME" (not found|is forbidden)"#,
    r#"no matches for kind "NAME" in (group|version) "(NAME)?""#,
    r#"Operation cannot be fulfilled on NAME "NAME""#,
    r#"admission webhook "NAME" denied the request"#,
    "SERVER",
];
const PARTS: &[(&str, &str)] = &[
    (
        "REASON",
        concat!(
            r"All metrics below target|Current number of replicas (above|below) Spec\.M(ax|in)Replicas|",
            r"(NAME (container )?resource( utilization \(percentage of request\))?|",
            r"NAME metric METRIC(\((nil|SELECTOR)\))?) +above target",
        ),
    ),
    (
        "SERVER",
        concat!(
            "the server (could not find the requested resource|is currently unable to handle the request)",
            r"( \(get METRIC\))?",
        ),
    ),
    (
        "SELECTOR",
        r"&LabelSelector\{MatchLabels:map\[string\]string\{(NAME: (NAME)?,)*\},MatchExpressions:\[\]LabelSelectorRequirement\{\},\}",
    ),
    ("METRIC", r"NAME([|@]NAME)*(:NAME)*"),
    ("NAME", r"[\w./*-]+"),
];

/// They have no place for a value, so they are harmless wherever they stand.
const PHRASES: &[&str] = &[
    "certificate has expired",
    "certificate signed by unknown authority",
    "connection refused",
    "connection reset",
    "context deadline exceeded",
    "exceeded quota",
    "forbidden",
    "i/o timeout",
    "no matches for kind",
    "no such host",
    "not found",
    "the object has been modified",
    "Unauthorized",
];

static OWN_WORDS: LazyLock<Regex> = LazyLock::new(|| {
    let source = format!("(?-u)^(({}): )*({})?", WRAPPERS.join("|"), ENDINGS.join("|"));
    pattern(&PARTS.iter().fold(source, |source, (name, part)| source.replace(name, part)))
});

/// The message itself, if all of it is known.
pub(crate) fn known_part(message: &str) -> String {
    let message = &message[..message.floor_char_boundary(MAX_BYTES)];
    let (known, rest) = message.split_at(OWN_WORDS.find(message).map_or(0, |found| found.end()));
    if rest.is_empty() {
        return known.into();
    }
    let gap = if known.is_empty() || known.ends_with(' ') { "" } else { " " };
    match and_list(PHRASES.iter().filter(|phrase| rest.contains(**phrase))).as_str() {
        "" => format!("{known}{gap}(hidden text)"),
        phrases => format!("{known}{gap}(hidden text that says: {phrases})"),
    }
}
