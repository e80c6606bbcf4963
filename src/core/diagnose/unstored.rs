//! The causes that a request shows: those of a `silent` loop, and a field that is never stored.

use serde_json::Value;

use super::{
    Case,
    cause::{Fit, Grounds},
    intent::Mismatch,
    unchanged::{SAME_OBJECT, listed},
};
use crate::{
    core::description::{Rhythm, Sign},
    model::{
        cause::{Cause, Code},
        limits,
        object::{Claim, Path, Segment},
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

impl Case<'_> {
    fn paths(&self, of: impl Fn(Mismatch) -> Option<Path>) -> Vec<Path> {
        let paths = self.mismatches().into_iter().flatten().filter_map(of);
        paths.take(limits::FIELDS).collect()
    }

    /// The fields that are left out on purpose and stored all the same, and how well that is known.
    fn defaults(&self) -> (Fit, Vec<Path>) {
        let is_whole = self.context.intent.is_some_and(|intent| !intent.is_verbatim);
        let claims = Vec::from_iter(self.own_entries().map(|entry| entry.fields()));
        let is_enclosed =
            |path: &Path| claims.iter().any(|fields| fields.claim(path) == Some(Claim::Around));
        let proven = self.paths(|mismatch| match mismatch {
            Mismatch::Restored(path) => Some(path),
            Mismatch::Unsent(path) if is_whole || is_enclosed(&path) => Some(path),
            _ => None,
        });
        // The server fills in the defaults before it logs an update, or shows it to a webhook.
        if !proven.is_empty() || !(is_whole || self.has_hidden_manifest()) {
            return (Fit::Certain, proven);
        }
        let mut likely = Vec::new();
        if !self.object.id.kind.is_custom() {
            enclosed_defaults(&Path::default(), &self.tree, &mut likely);
        }
        likely.retain(|path| self.own_entries().next().is_none() || is_enclosed(path));
        (Fit::Possible, likely)
    }

    fn discarded(&self) -> Vec<Path> {
        // A last-applied annotation can be older than someone else's change.
        let Some(intent) = self.context.intent else { return Vec::new() };
        // A patch may have only some items of a list, so one that differs may be at another place.
        let is_by_place =
            |path: &Path| path.segments().any(|step| matches!(step, Segment::Index(_)));
        let is_shifted =
            intent.is_verbatim
                && self.mismatches().into_iter().flatten().any(
                    |mismatch| matches!(mismatch, Mismatch::Differs(path) if is_by_place(&path)),
                );
        self.paths(|mismatch| match mismatch {
            Mismatch::Dropped(path) | Mismatch::Differs(path) => {
                Some(path).filter(|path| !(is_shifted && is_by_place(path)))
            }
            _ => None,
        })
    }
}

fn enclosed_defaults(path: &Path, value: &Value, found: &mut Vec<Path>) {
    match value {
        _ if found.len() >= limits::FIELDS || path.is_status() || path.is_metadata() => {}
        Value::Object(fields) => fields
            .iter()
            .for_each(|(name, value)| enclosed_defaults(&path.field(name), value, found)),
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                enclosed_defaults(&path.join(Segment::Index(index)), item, found);
            }
        }
        _ => {
            let is_it = |(holder, name, default): &(&str, &str, &str)| {
                value == default && path.last_name() == *name && path.names().any(|n| n == *holder)
            };
            found.extend(ENCLOSED_DEFAULTS.iter().any(is_it).then(|| path.clone()));
        }
    }
}

/// Those that the likeliest cause is about.
pub(super) fn fields(case: &Case<'_>, causes: &[Cause]) -> Vec<Path> {
    match causes.first().map(|cause| cause.code) {
        Some(Code::FailingCondition) => vec![Path::of(&["status", "conditions"])],
        Some(Code::ServerDefault) => case.defaults().1,
        Some(Code::DiscardedField) => case.discarded(),
        Some(Code::NeedlessWrite) | None => Vec::new(),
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
    let paths = case.discarded();
    let fields = listed(Some(&paths[..]).filter(|paths| !paths.is_empty())?);
    Fit::Certain.because(
        format!("What is sent for {fields} is not stored. The server drops a zero value and a field that the schema lacks, and a mutating webhook can replace one."),
        Fix::new(
            format!("Remove {fields} from {}, or send the stored value. If the value is wanted, update the CRD or the webhook", case.manifest()),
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
