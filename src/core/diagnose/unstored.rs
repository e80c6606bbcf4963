//! The causes that a request shows: those of a `silent` loop, and a field that is never stored.

use serde_json::Value;

use super::{
    Case,
    cause::{Fit, Grounds},
    intent::{Intent, Mismatch},
    unchanged::{SAME_OBJECT, is_meant_to_be_stored, listed},
};
use crate::{
    core::description::{Rhythm, Sign},
    model::{
        cause::{Cause, Code},
        harmless::item_of,
        limits,
        object::{Claim, Operation, Path, Segment},
        tool::Fix,
    },
};

/// Defaults inside values that are only ever replaced as a whole, so that even a comparison which
/// overlooks absent fields sees a difference: what holds the field, its name and its value.
const ENCLOSED_DEFAULTS: &[(&str, &str, &str)] = &[
    ("volumeClaimTemplates", "volumeMode", "Filesystem"),
    ("ingress", "protocol", "TCP"),
    ("egress", "protocol", "TCP"),
    ("subsets", "protocol", "TCP"),
    ("rules", "scope", "*"),
    ("fieldRef", "apiVersion", "v1"),
];

/// The same for Argo CD, which fills in the others before it compares. These matter only to its
/// server-side apply.
const ARGO_CD_DEFAULTS: &[(&str, &str, &str)] = &[
    ("resourceFieldRef", "divisor", "0"),
    ("volumeClaimTemplates", "apiVersion", "v1"),
    ("volumeClaimTemplates", "kind", "PersistentVolumeClaim"),
];

impl Case<'_> {
    pub(super) fn is_known_default(&self, path: &Path, value: &Value) -> bool {
        let applies = || self.own_entries().any(|entry| entry.operation == Operation::Apply);
        let table = match self.is_by_argo_cd() {
            true if applies() => ARGO_CD_DEFAULTS,
            true => &[],
            false => ENCLOSED_DEFAULTS,
        };
        let is_listed = |(holder, name, default): &(&str, &str, &str)| {
            value == default && path.last_name() == *name && path.names().any(|it| it == *holder)
        };
        table.iter().any(is_listed)
            || self.context.intent.is_some_and(|it| it.has_default_for(path))
    }

    fn paths(&self, of: impl Fn(Mismatch) -> Option<Path>) -> Vec<Path> {
        let paths = self.mismatches().into_iter().flatten().filter_map(of);
        paths.take(limits::FIELDS).collect()
    }

    /// The fields that are left out on purpose and stored all the same, and how well that is known.
    pub(super) fn defaults(&self) -> (Fit, Vec<Path>) {
        let is_whole = self.context.intent.is_some_and(|intent| !intent.is_verbatim);
        let claims = Vec::from_iter(self.own_entries().map(|entry| entry.fields()));
        let is_enclosed =
            |path: &Path| claims.iter().any(|fields| fields.claim(path) == Some(Claim::Around));
        let matters = |path: &Path| {
            !self.is_by_argo_cd()
                || path.value_in(&self.tree).is_some_and(|it| self.is_known_default(path, it))
        };
        let proven = self.paths(|mismatch| match mismatch {
            Mismatch::Restored(path) => Some(path).filter(matters),
            Mismatch::Unsent(path) if is_whole || is_enclosed(&path) => Some(path).filter(matters),
            _ => None,
        });
        // The server fills in the defaults before it logs an update, or shows it to a webhook.
        if !proven.is_empty() || !(is_whole || self.has_hidden_manifest()) {
            return (Fit::Certain, proven);
        }
        let mut likely = Vec::new();
        if !self.object.id.kind.is_custom() {
            known_defaults(self, &Path::default(), &self.tree, &mut likely);
        }
        likely.retain(|path| self.own_entries().next().is_none() || is_enclosed(path));
        (Fit::Possible, likely)
    }

    /// The fields that are sent and not stored as they are, and how well that is known.
    pub(super) fn discarded(&self) -> (Fit, Vec<Path>) {
        // A last-applied annotation can be older than someone else's change, but not than a sync.
        let applied = self.is_resync().then(|| self.own_last_applied()).flatten();
        let Some(sent) = self.context.intent.map(Intent::sent).or(applied.as_ref()) else {
            // The entry does not say which of these were sent empty.
            let mut missing = self.applied_but_missing();
            missing.retain(|path| self.is_resync() && is_meant_to_be_stored(path));
            missing.truncate(limits::FIELDS);
            return (Fit::Possible, missing);
        };
        // A patch may have only some items of a list, so one that differs may be at another place.
        let is_by_place =
            |path: &Path| path.segments().any(|step| matches!(step, Segment::Index(_)));
        let is_shifted =
            self.context.intent.is_none_or(|intent| intent.is_verbatim)
                && self.mismatches().into_iter().flatten().any(
                    |mismatch| matches!(mismatch, Mismatch::Differs(path) if is_by_place(&path)),
                );
        let is_normalised = self.normalises_values();
        // A file may also have changes that wait to be applied.
        let is_file = self.file().is_some();
        let last = is_file.then(|| self.own_last_applied()).flatten().unwrap_or_default();
        let missing = if is_file { self.applied_but_missing() } else { Vec::new() };
        let is_own = |path: &Path| self.own_entries().any(|it| it.fields().claim(path).is_some());
        let was_applied = |path: &Path| match path.value_in(&self.tree) {
            Some(_) => path.value_in(&last) == path.value_in(sent) && is_own(path),
            None => path.value_in(&last).is_some() || missing.contains(path),
        };
        let counts = |path: &Path| {
            let waits = is_file && !was_applied(path);
            let moved = is_shifted && is_by_place(path);
            let is_harmless = is_normalised && path.value_in(sent).is_none_or(is_zero);
            !(waits || moved || is_harmless)
        };
        let paths = self.paths(|mismatch| match mismatch {
            Mismatch::Dropped(path) | Mismatch::Differs(path) => Some(path).filter(counts),
            _ => None,
        });
        (Fit::Certain, paths)
    }
}

/// Whether a Go type reads it as it does an absent field.
fn is_zero(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().all(is_zero),
        Value::Array(items) => items.is_empty(),
        _ => value.is_null() || *value == false || *value == 0 || *value == "",
    }
}

fn known_defaults(case: &Case<'_>, path: &Path, value: &Value, found: &mut Vec<Path>) {
    match value {
        _ if found.len() >= limits::FIELDS || path.is_status() || path.is_metadata() => {}
        Value::Object(fields) => fields
            .iter()
            .for_each(|(name, value)| known_defaults(case, &path.field(name), value, found)),
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                known_defaults(case, &path.join(item_of(path, index, item)), item, found);
            }
        }
        _ => found.extend(case.is_known_default(path, value).then(|| path.clone())),
    }
}

/// Those that the likeliest cause is about.
pub(super) fn fields(case: &Case<'_>, causes: &[Cause]) -> Vec<Path> {
    match causes.first().map(|cause| cause.code) {
        Some(Code::FailingCondition) => vec![Path::of(&["status", "conditions"])],
        Some(Code::ServerDefault) => case.defaults().1,
        Some(Code::DiscardedField) => case.discarded().1,
        Some(Code::NeedlessWrite | Code::NeverInSync) | None => Vec::new(),
        Some(code) => case.paths(|mismatch| {
            (mismatch.cause() == Some(code)).then(|| mismatch.rewritten_field()).flatten()
        }),
    }
}

pub(super) fn failing_condition(case: &Case<'_>) -> Option<Grounds> {
    let failure = case.object.failure().filter(|_| case.has(Sign::Failing))?;
    let backs_off = case.repeat.description.rhythm == Rhythm::BackingOff;
    let who = case.who();
    let command = case.kubectl("describe", "");
    let pace = if backs_off { "It backs off, so these are" } else { "These may be" };
    Fit::certain_if(backs_off).because(
        format!("{who} sends the status with {failure} again and again. {pace} the retries of what fails."),
        Fix::new(
            format!("Read the condition's message in `{command}`, and repair what it names"),
            "the controller then goes ahead with what it could not do",
        )
        .with_command(command),
    )
}

pub(super) fn server_default(case: &Case<'_>) -> Option<Grounds> {
    let (fit, paths) = case.defaults();
    let fields = listed(Some(&paths[..]).filter(|paths| !paths.is_empty())?);
    let evidence = match fit {
        Fit::Certain => format!(
            "The writer leaves out {fields}, which the server fills in, so what it sends never equals what it reads."
        ),
        _ => format!(
            "The server fills in {fields} where it is left out, inside a value that is compared as a whole; {}.",
            case.how_to_check()
        ),
    };
    fit.because(
        evidence,
        Fix::new(format!("Spell out the stored {fields} in {}", case.manifest()), SAME_OBJECT),
    )
}

pub(super) fn discarded_field(case: &Case<'_>) -> Option<Grounds> {
    let (fit, paths) = case.discarded();
    let fields = listed(Some(&paths[..]).filter(|paths| !paths.is_empty())?);
    fit.because(
        format!("What is sent for {fields} is not stored. The server drops a zero value, and a field that the schema lacks or whose feature gate is off. A mutating webhook can replace one."),
        Fix::new(
            format!("If the value is wanted, update the CRD, the feature gate or the webhook. Or else send the stored value, or remove {fields} from {}", case.manifest()),
            "a value that is then stored takes effect for the first time",
        ),
    )
}

/// A writer that checks for a field which the server drops finds its work undone with each pass.
pub(super) fn dropped_beside_a_change(case: &Case<'_>) -> Option<Grounds> {
    case.context.intent.filter(|intent| intent.stored_is_known)?;
    let paths = case.paths(|it| if let Mismatch::Dropped(path) = it { Some(path) } else { None });
    let (fields, who) = (listed(Some(&paths[..]).filter(|paths| !paths.is_empty())?), case.who());
    Fit::Possible.because(
        format!("{who} also sends {fields}, which the server drops, as it does a field that the schema lacks. If {who} reads that back to see whether its work is done, it never is."),
        Fix::new(
            format!("Add {fields} to the CRD's schema, as by installing the CRD that comes with this version of {who}"),
            "the value is then stored, and takes effect for the first time",
        ),
    )
}
