//! Why the API server refused a write.
//!
//! Its message can quote any value of the object, so only known phrases are taken from it.

use std::{fmt, sync::LazyLock};

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    cause::Code,
    harmless::is_item_name,
    limits,
    object::{Path, Segment},
};

const MAX_FIELDS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Ground {
    /// The write was based on an older version.
    Stale,
    /// An apply would take fields from another manager.
    OwnedField,
    Exists,
    Missing,
    Immutable,
    Invalid,
    Quota,
    /// By a webhook, a policy or an admission plugin.
    Denied,
    WebhookDown,
    Permission,
    Terminating,
    TooLarge,
    /// The server is overloaded or failing, whatever the write.
    Unavailable,
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Refusal {
    pub(crate) code: u16,
    /// The server's one word for it, such as `Conflict`, or nothing.
    pub(crate) reason: String,
    pub(crate) ground: Ground,
    /// The harmless part of the server's message, or nothing.
    pub(crate) phrase: String,
    pub(crate) fields: Vec<Path>,
    /// The audit event that has the whole message, or nothing.
    pub(crate) event: String,
}

/// The status that goes with each phrase, or 0 for any. A webhook can say anything, so it comes first.
/// `NAME` stands for the name of an object.
const PHRASES: &[(u16, &str, Ground)] = &[
    (0, r#"admission webhook "NAME" denied the request"#, Ground::Denied),
    (0, r"ValidatingAdmissionPolicy 'NAME' (with binding 'NAME' )?denied request", Ground::Denied),
    (500, r#"failed calling webhook "NAME""#, Ground::WebhookDown),
    (500, r"request is too large|trying to send message larger than max", Ground::TooLarge),
    (500, r"resourceVersion should not be set on objects to be created", Ground::Invalid),
    (403, r#"violates PodSecurity "NAME""#, Ground::Denied),
    (403, r"(maximum|minimum) NAME usage per \w+ is [\w.]*\w", Ground::Denied),
    (
        403,
        r"exceeded quota: NAME(, (requested|used|limited): NAME=[\w.]+(,NAME=[\w.]+)*)*",
        Ground::Quota,
    ),
    (403, r"failed quota: NAME: must specify NAME", Ground::Quota),
    (403, r"namespace NAME because it is being terminated", Ground::Terminating),
    (403, r#"cannot \w+ resource "NAME" in API group "(NAME)?""#, Ground::Permission),
    (403, r"is attempting to grant RBAC permissions not currently held", Ground::Permission),
    (
        403,
        r#"serviceaccount "NAME" not found|no PriorityClass with name NAME was found"#,
        Ground::Missing,
    ),
    (404, r#"^NAME "NAME" not found"#, Ground::Missing),
    (409, r"the object has been modified|Precondition failed", Ground::Stale),
    (409, r#"conflicts? with "NAME""#, Ground::OwnedField),
    (
        422,
        r"((field|spec|Value) )?(is|are) immutable|[Ii]mmutable (field|after|once)",
        Ground::Immutable,
    ),
    (422, r"updates to \w+ spec for fields other than [\w', ]+ are forbidden", Ground::Immutable),
    (422, r"updates to \w+ are forbidden|pod updates may not \w+ \w+", Ground::Immutable),
    (422, r"may not (be changed|change once set)|cannot change roleRef", Ground::Immutable),
    (422, r"Too long: (may not be more than|must have at most) \d+ bytes", Ground::TooLarge),
    (422, r"must be specified for an update", Ground::Invalid),
    (422, r"(Required|Invalid|Unsupported|Duplicate) value|Too many|Forbidden", Ground::Invalid),
    (0, r#"unknown field "NAME"|field not declared in schema"#, Ground::Invalid),
];

static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let compile = |(_, phrase, _): &(u16, &str, Ground)| {
        Regex::new(&format!("(?-u){}", phrase.replace("NAME", r"[\w./:-]*\w")))
            .expect("the pattern is valid")
    };
    PHRASES.iter().map(compile).collect()
});

impl Refusal {
    /// `status` is a `Status` object. Below the level RequestResponse, older servers log only its reason.
    pub(crate) fn of(code: u16, status: &Value, event: &str) -> Self {
        let message = status["message"].as_str().unwrap_or_default();
        let word = |text: &str, marks: &str| {
            let is_word = text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c));
            if is_word && text.len() <= 64 { text.to_owned() } else { String::new() }
        };
        let reason = word(status["reason"].as_str().unwrap_or_default(), "");
        let said = PHRASES.iter().zip(PATTERNS.iter()).find_map(|((with, _, ground), pattern)| {
            let found = [0, code].contains(with).then(|| pattern.find(message))??;
            Some((*ground, limits::name(found.as_str())))
        });
        let (ground, phrase) = said.unwrap_or_else(|| (Ground::of(code, &reason), ""));
        let causes = status["details"]["causes"].as_array().into_iter().flatten();
        let mut fields = Vec::from_iter(
            causes.filter_map(|cause| path_of(cause["field"].as_str()?)).take(MAX_FIELDS),
        );
        fields.dedup();
        if fields.is_empty() && ground != Ground::Denied {
            fields.extend(field_in(message));
        }
        Self { code, reason, ground, phrase: phrase.into(), fields, event: word(event, "-_") }
    }

    /// Whether it is about the moment and not the content, so that another try may go through.
    pub(crate) fn may_pass(&self) -> bool {
        match self.ground {
            Ground::Stale
            | Ground::OwnedField
            | Ground::Exists
            | Ground::Missing
            | Ground::WebhookDown => true,
            // A JSON patch whose `test` fails is told nothing more.
            Ground::Invalid => self.phrase.is_empty() && self.fields.is_empty(),
            _ => false,
        }
    }
}

impl Ground {
    pub(crate) fn cause(self) -> Code {
        match self {
            Self::Stale => Code::StaleWrite,
            Self::OwnedField => Code::ApplyConflict,
            Self::Exists => Code::AlreadyExists,
            Self::Missing => Code::MissingObject,
            Self::Immutable => Code::ImmutableField,
            Self::Invalid => Code::InvalidObject,
            Self::Quota => Code::QuotaExceeded,
            Self::Denied => Code::AdmissionDenied,
            Self::WebhookDown => Code::WebhookUnavailable,
            Self::Permission => Code::MissingPermission,
            Self::Terminating => Code::NamespaceTerminating,
            Self::TooLarge => Code::ObjectTooLarge,
            Self::Unavailable | Self::Other => Code::Unexplained,
        }
    }

    fn of(code: u16, reason: &str) -> Self {
        match (code, reason) {
            (409, "AlreadyExists") => Self::Exists,
            (409, _) => Self::Stale,
            (404, _) => Self::Missing,
            (413, _) => Self::TooLarge,
            (422, _) => Self::Invalid,
            (429 | 500.., _) => Self::Unavailable,
            _ => Self::Other,
        }
    }
}

/// For a status without its causes. The field comes before any value that the message quotes.
fn field_in(message: &str) -> Option<Path> {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^[^"]*"[^"]*" is invalid: \[?([^\s:]+): "#).expect("the pattern is valid")
    });
    if message.starts_with("resourceVersion should not be set") {
        return Some(Path::of(&["metadata", "resourceVersion"]));
    }
    path_of(&FIELD.captures(message)?[1])
}

/// Reads the server's notation, such as `spec.containers[0].env` or `data[tls.key]`. An apply's
/// conflict has `.spec.containers[name="app"].image`.
fn path_of(field: &str) -> Option<Path> {
    static STEP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\[name="([^"]*)"\]|\[([^\]]*)\]|([^.\[]+)"#).expect("the pattern is valid")
    });
    let steps =
        STEP.captures_iter(limits::name(field)).take(limits::PATH_SEGMENTS).map_while(|step| {
            match [1, 2, 3].map(|group| step.get(group).map(|found| found.as_str())) {
                [Some(name), ..] => is_item_name(&Path::default(), &name.into())
                    .then(|| Segment::Item { key: "name".into(), value: name.into() }),
                // The other keys of a list's items may be anything.
                [_, Some(key), _] if key.contains('=') => None,
                [_, Some(key), _] => {
                    Some(key.parse().map_or(Segment::Field(key.into()), Segment::Index))
                }
                [.., name] => {
                    name.filter(|name| *name != "<nil>").map(|name| Segment::Field(name.into()))
                }
            }
        });
    Some(steps.collect()).filter(|path| *path != Path::default())
}

/// "422 Invalid (field is immutable)"
impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{} {}", self.code, self.reason).trim_end())?;
        if self.phrase.is_empty() { Ok(()) } else { write!(f, " ({})", self.phrase) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::{any_json, seeded};

    #[test]
    fn a_message_gives_the_ground_and_none_of_the_values_that_it_quotes() {
        let cases = [
            (
                422,
                r#"Secret "a" is invalid: type: Invalid value: "s3cret": field is immutable"#,
                Ground::Immutable,
                "field is immutable",
            ),
            (
                422,
                "Pod \"a\" is invalid: spec: Forbidden: pod updates may not change fields other than\n- Value: \"s3cret\"",
                Ground::Immutable,
                "pod updates may not change fields",
            ),
            (
                422,
                r#"Pod "a" is invalid: spec.env[0].name: Invalid value: "exceeded quota: s3cret": no"#,
                Ground::Invalid,
                "Invalid value",
            ),
            (
                400,
                r#"admission webhook "rules.example.com" denied the request: s3cret is immutable"#,
                Ground::Denied,
                r#"admission webhook "rules.example.com" denied the request"#,
            ),
            (
                500,
                r#"Internal error occurred: failed calling webhook "a.b": Post "https://u:s3cret@h""#,
                Ground::WebhookDown,
                r#"failed calling webhook "a.b""#,
            ),
            (
                403,
                r#"pods "a" is forbidden: exceeded quota: small, requested: limits.cpu=1,pods=1, used: pods=2, limited: pods=2"#,
                Ground::Quota,
                "exceeded quota: small, requested: limits.cpu=1,pods=1, used: pods=2, limited: pods=2",
            ),
            (
                403,
                r#"secrets "a" is forbidden: User "b" cannot patch resource "secrets" in API group "" in the namespace "c""#,
                Ground::Permission,
                r#"cannot patch resource "secrets" in API group """#,
            ),
            (
                409,
                r#"Apply failed with 1 conflict: conflict with "helm" using v1: .data.s3cret"#,
                Ground::OwnedField,
                r#"conflict with "helm""#,
            ),
            (
                422,
                r#"widgets "s3cret" is invalid: metadata.resourceVersion: Invalid value: 0: must be specified for an update"#,
                Ground::Invalid,
                "must be specified for an update",
            ),
            (
                422,
                r#"ConfigMap "immutable-s3cret" is invalid: data[a b]: Invalid value: "immutable": no"#,
                Ground::Invalid,
                "Invalid value",
            ),
            (409, "", Ground::Stale, ""),
            (403, "s3cret", Ground::Other, ""),
            (504, "s3cret", Ground::Unavailable, ""),
        ];
        for (code, message, ground, phrase) in cases {
            let refusal =
                Refusal::of(code, &json!({"message": message, "reason": "is s3cret"}), "");
            assert_eq!((refusal.ground, &*refusal.phrase, &*refusal.reason), (ground, phrase, ""));
        }
    }

    #[test]
    fn without_causes_the_field_is_read_from_the_start_of_the_message() {
        for (message, field) in [
            (r#"Job.batch "a" is invalid: spec.template: Invalid value: "x": no"#, "spec.template"),
            (
                r#"Pod "a" is invalid: [spec.containers[0].image: Required value, b: c]"#,
                "spec.containers[0].image",
            ),
            (r#"admission webhook "a" denied the request: "b" is invalid: s3cret: no"#, ""),
            (
                "resourceVersion should not be set on objects to be created",
                "metadata.resourceVersion",
            ),
        ] {
            let fields = Refusal::of(422, &json!({"message": message}), "").fields;
            assert_eq!(String::from_iter(fields.iter().map(Path::to_string)), field);
        }
    }

    #[test]
    fn the_servers_paths_are_read() {
        let cases = [
            ("spec.containers[0].env", Some("spec.containers[0].env")),
            ("data[tls.key]", Some(r#"data["tls.key"]"#)),
            (r#".spec.containers[name="app"].image"#, Some("spec.containers[name=app].image")),
            (r#".spec.args[="s3cret"]"#, Some("spec.args")),
            ("<nil>", None),
        ];
        for (field, expected) in cases {
            assert_eq!(path_of(field).map(|path| path.to_string()).as_deref(), expected);
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_status_gives_a_short_refusal(code: u16, details in any_json(), text in ".{0,400}") {
            let status = json!({"message": text, "reason": text, "details": {"causes": [details, {"field": text}]}});
            let refusal = Refusal::of(code, &status, &text);
            prop_assert!(refusal.to_string().len() < 400 && refusal.fields.len() <= 2);
        }
    }
}
