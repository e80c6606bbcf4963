//! Causes of `churn`, by what the fresh value is.

use std::sync::Arc;

use super::{
    Case,
    cause::{Fit, Grounds},
    checksum,
};
use crate::{
    core::{
        description::ValueClass,
        signal::{Detail, Difference},
    },
    model::{
        object::{Entry, Path},
        tool::{Conflict, Declared, Fix, Tool},
        words::{self, has_word},
        writer::Role,
    },
};

/// No nonce or digest is this long, so it is a record of something.
const RECORD_BYTES: usize = 200;
const OR_A_HEARTBEAT: &str =
    "If the field is meant as a sign of life, list it under heartbeats in loopwatch's config";
pub(super) const PIN_THE_ONE_IN_USE: &str = "if the value is a credential, pin the one in use, or its \
    clients are locked out; but never pin one that expires, such as a certificate or a copy of a \
    rotated token";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Restart,
    Clock,
    /// The time of the last try, with a count or beside a failing condition.
    Retries,
    /// What a controller notes about the object, on the object.
    Record,
    Random,
    Number,
}

impl Case<'_> {
    /// The field, if it lies outside the status and has such content.
    fn field_with(&self, wanted: &[Content]) -> Option<(&Path, Content)> {
        let field = self.field().filter(|field| !field.is_status())?;
        let is_own_note = field.starts_with(&["metadata", "annotations"])
            && !self.writers().any(|writer| writer.is(Role::GitOps) || writer.is(Role::Command));
        let content = match *self.detail() {
            _ if self.repeat.description.value == ValueClass::Restart => Content::Restart,
            Detail::Fresh { difference: Difference::Time, .. }
                if is_own_note && self.own_trouble().is_some() =>
            {
                Content::Retries
            }
            Detail::Fresh { difference: Difference::Time, .. } => Content::Clock,
            Detail::Fresh { difference: Difference::Version, .. } => return None,
            Detail::Fresh { difference: Difference::Number, is_dated: true, .. } if is_own_note => {
                Content::Retries
            }
            Detail::Fresh { bytes, .. }
                if is_own_note
                    && (bytes > RECORD_BYTES || has_word(field.own_key(), words::RECORD)) =>
            {
                Content::Record
            }
            Detail::Fresh { difference: Difference::Number, .. }
                if !self.object.id.kind.is_secret() =>
            {
                Content::Number
            }
            _ => Content::Random,
        };
        wanted.contains(&content).then_some((field, content))
    }

    /// Why the object is not ready, if one of the loop's writers is the one who says so.
    fn own_trouble(&self) -> Option<Arc<str>> {
        let conditions = Path::of(&["status", "conditions"]);
        let reports = |entry: &Entry<'_>| {
            self.managers.iter().any(|name| **name == *entry.manager)
                && entry.fields().claim(&conditions).is_some()
        };
        self.object.trouble().filter(|_| self.object.entries.iter().any(reports))
    }

    /// Whether the writer has no manifest to pin a value in.
    pub(super) fn is_a_programs_doing(&self) -> bool {
        self.writing_source().is_none() && self.writers().all(|writer| writer.is(Role::Controller))
    }

    fn may_be_a_credential(&self, field: &Path) -> bool {
        !field.names().any(|name| name == "metadata")
            && (self.object.id.kind.is_secret() || field.is_opaque() || field.is_private())
    }
}

pub(super) fn status_stamp(case: &Case<'_>) -> Option<Grounds> {
    let field = case.field().filter(|field| field.is_status())?;
    let who = case.who();
    let only_on_change = format!(
        "Make {who} update {field} only when the state changes, or reconcile only when metadata.generation does"
    );
    let (evidence, fix) = match case.detail() {
        Detail::Fresh { difference: Difference::Version, .. } => (
            "The field holds a resourceVersion. Each write makes a new one, so the status is never up to date.".into(),
            Fix::new(format!("Make {who} leave resourceVersions out of the status; metadata.generation tells whether a spec is new"), "anything that reads the field must use the generation instead"),
        ),
        Detail::Fresh { difference: Difference::Number, .. } => (
            format!("The number goes up by one with each write, and nothing else changes, so each seems to wake {who} for the next. If it counts retries, {who}'s log says what fails."),
            Fix::new(only_on_change, "retries then need a timer of their own"),
        ),
        _ => (
            format!("Nothing else changes, so each status write seems to wake {who} for the next."),
            Fix::new(
                format!("{only_on_change}. {OR_A_HEARTBEAT}"),
                "anything that reads the field as a sign of life sees it stand still",
            ),
        ),
    };
    Fit::Possible.because(evidence, fix)
}

pub(super) fn frequent_restart(case: &Case<'_>) -> Option<Grounds> {
    case.field_with(&[Content::Restart])?;
    let who = case.who();
    Fit::Possible.because(
        format!("{who} only stamps the pod template, which is how a restart is asked for, and does so more often than every ten minutes."),
        Fix::new(
            format!("Find what triggers {who}, such as a Secret that is renewed too often or a schedule, and slow that down"),
            "none if the restarts stay as frequent as the renewals; without them, pods keep what has expired",
        ),
    )
}

pub(super) fn retry_record(case: &Case<'_>) -> Option<Grounds> {
    case.field_with(&[Content::Retries])?;
    let who = case.who();
    let command = case.kubectl("describe", "");
    let seen = match case.own_trouble() {
        Some(reason) => format!("keeps dating a note of its own while it reports {reason}"),
        None => "keeps updating a count and a time in a note of its own".into(),
    };
    Fit::Possible.because(
        format!("{who} {seen}, as when it records the retries of something that fails."),
        Fix::new(
            format!("Read the error in `{command}` or in {who}'s log, and repair what fails. Give the retries a back-off or a limit"),
            "with a limit, the work stays undone until someone retries it",
        )
        .with_command(command),
    )
}

pub(super) fn own_record(case: &Case<'_>) -> Option<Grounds> {
    let who = case.who();
    if matches!(case.detail(), Detail::Fresh { difference: Difference::Version, .. })
        && !case.repeat.is_in_status()
    {
        return Fit::Possible.because(
            format!("{who} notes a resourceVersion here. Noting it is a write, which gives this object a new one for itself or another to note."),
            Fix::new(format!("Break the circle: make {who} compare content or metadata.generation, and see that no copy is its own source"), "none; do not fix or remove the note itself"),
        );
    }
    if case
        .field_with(&[Content::Number])
        .is_some_and(|(field, _)| field.is_copied_generation() && !field.is_metadata())
    {
        return Fit::Possible.because(
            format!("{who} notes a generation here. Noting it in a spec gives this object a new one, for itself or another to note."),
            Fix::new(format!("Break the circle: make {who} keep the number in the status"), "anything that reads the field must look there instead"),
        );
    }
    case.field_with(&[Content::Record])?;
    let command = case.kubectl("get", " --watch -o yaml");
    Fit::Possible.because(
        format!("This looks like {who}'s record of what it applied. It is new on every write, so {who} sees a difference that its write does not remove."),
        Fix::new(
            format!("Compare two versions of the record from `{command}`, decoded if need be. Make {who} ignore the field that differs, or keep it stable"),
            format!("none; do not fix or remove the record itself, as {who} needs it to see real changes"),
        )
        .with_command(command),
    )
}

pub(super) fn generated_value(case: &Case<'_>) -> Option<Grounds> {
    if case.field_with(&[Content::Random, Content::Number]).is_some() && case.is_about_a_checksum()
    {
        return checksum::changing_input(case);
    }
    let (field, content) = case.field_with(&[Content::Clock, Content::Random])?;
    let fix = if case.is_a_programs_doing() {
        keep(case, field, content)
    } else {
        pin(case, field, content)
    };
    let what = match content {
        Content::Clock => "Only a time in it is new on every write, so it comes from the clock.",
        _ => "The value is new on every write, as when a template uses a random value.",
    };
    Fit::Possible.because(format!("{what}{}", case.restart_note()), fix)
}

/// A program has no manifest to pin a value in, and what it issues or dates may have to move.
fn keep(case: &Case<'_>, field: &Path, content: Content) -> Fix {
    let who = case.who();
    if content == Content::Clock {
        let action =
            format!("Make {who} write {field} only when something else changes. {OR_A_HEARTBEAT}");
        return Fix::new(action, risk_of_a_fixed_value(case));
    }
    let risk = if case.may_be_a_credential(field) {
        "if the value is a credential, it must still be renewed before it expires"
    } else {
        risk_of_a_fixed_value(case)
    };
    Fix::new(
        format!(
            "Make {who} keep the stored {field} for as long as that is valid. Its log may say why it makes a new one"
        ),
        risk,
    )
}

fn pin(case: &Case<'_>, field: &Path, content: Content) -> Fix {
    let argo_cd = case.writing_source().filter(|source| source.tool == Tool::ARGO_CD);
    let conflict = Conflict { declared: Declared::Generated, ..Conflict::default() };
    let is_credential = content == Content::Random && case.may_be_a_credential(field);
    match argo_cd.and_then(|source| case.release_from(source, field, conflict)) {
        Some(fix) if is_credential => {
            return Fix {
                risk: format!("{PIN_THE_ONE_IN_USE}. With the setting, {}", fix.risk),
                ..fix
            };
        }
        Some(fix) => return fix,
        None => {}
    }
    let risk = if is_credential { PIN_THE_ONE_IN_USE } else { risk_of_a_fixed_value(case) };
    let manifest = case.manifest();
    Fix::new(
        format!(
            "Give {field} a fixed value in {manifest}, or keep the value that is already stored"
        ),
        risk,
    )
}

fn risk_of_a_fixed_value(case: &Case<'_>) -> &'static str {
    if case.is_in_pod_template() {
        "if it is there to restart the pods when their configuration changes, use a checksum of that instead"
    } else {
        "anything that waits for the field to change sees it stand still"
    }
}

pub(super) fn unexplained(case: &Case<'_>) -> Option<Grounds> {
    let command = case.kubectl("get", " --watch -o yaml");
    Fit::Fallback.because(
        format!("Only a number in it changes, and nothing shows what that stands for.{}", case.restart_note()),
        Fix::new(
            format!("Watch the values with `{command}`, and read {}'s log at those times. If they are meant to move this fast, list the field under heartbeats in loopwatch's config", case.who()),
            "a heartbeat hides the field even if it loops",
        )
        .with_command(command),
    )
}
