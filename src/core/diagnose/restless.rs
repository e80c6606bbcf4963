//! Causes of the loops that need no opponent in the object: `reorder`, `churn`, `growth`, `recreate`.

use serde_json::json;

use super::{
    Case,
    cause::{Fit, Grounds},
};
use crate::model::{
    tool::{Fix, Tool},
    writer::{Role, Writer},
};

impl Case<'_> {
    /// Known only from an audit log.
    fn deleter(&self) -> Option<&Writer> {
        self.repeat.trace.sides.iter().find(|side| side.value.is_some()).map(|side| &side.writer)
    }

    fn restart_note(&self) -> &'static str {
        let restarts = self.field().is_some_and(|field| field.restarts_pods());
        if restarts { " Each change restarts the pods." } else { "" }
    }
}

pub(super) fn unstable_order(case: &Case<'_>) -> Option<Grounds> {
    let field = case.field()?;
    let why = if case.managers.len() > 1 {
        "The writers each put the same items in their own order."
    } else {
        "The items stay the same and only their order changes, as when code iterates over a hash map."
    };
    Fit::Certain.because(
        format!("{why}{}", case.restart_note()),
        Fix::new(
            format!("Sort {field} in {}; in a Helm template, pipe keys through sortAlpha", case.manifest()),
            "where order matters, as in variables that refer to each other, sorting changes the result",
        ),
    )
}

pub(super) fn status_stamp(case: &Case<'_>) -> Option<Grounds> {
    let field = case.field().filter(|field| field.is_status())?;
    let who = case.who();
    Fit::Possible.because(
        format!("Nothing else changes, so each status write seems to wake {who} for the next."),
        Fix::new(
            format!(
                "Make {who} update {field} only when the state changes, or reconcile only when \
                 metadata.generation does. If the field is meant as a sign of life, add it to loopwatch's heartbeats"
            ),
            "anything that reads the field as a sign of life sees it stand still",
        ),
    )
}

pub(super) fn generated_value(case: &Case<'_>) -> Option<Grounds> {
    let field = case.field().filter(|field| !field.is_status())?;
    let fix = match case
        .release()
        .filter(|_| case.writing_source().is_some_and(|s| s.tool == Tool::ArgoCd))
    {
        Some(fix) => {
            Fix { action: format!("Give {field} a fixed value, or else: {}", fix.action), ..fix }
        }
        None => Fix::new(
            format!(
                "Give {field} a fixed value in {}, or keep the value that is already stored",
                case.manifest()
            ),
            "if the value is a credential, pin the one in use, or its clients are locked out",
        ),
    };
    Fit::Possible.because(
        format!(
            "The value is new on every write, as when a template uses a random value or the clock.{}",
            case.restart_note(),
        ),
        fix,
    )
}

pub(super) fn endless_append(case: &Case<'_>) -> Option<Grounds> {
    let field = case.field()?;
    Fit::Certain.because(
        "Each write adds to the stored value. At the size limit, 256 KiB for annotations and about \
         1.5 MiB for an object, every write will fail.",
        Fix::new(
            format!(
                "Make {} build {field} afresh or cap its length, then trim the stored value",
                case.who()
            ),
            "trimming loses the old entries",
        ),
    )
}

pub(super) fn pruned_child(case: &Case<'_>) -> Option<Grounds> {
    let pruner = case.sources.iter().find(|source| source.is_gitops())?;
    let creator =
        case.names_where(|writer| !writer.is(Role::GitOps) && case.deleter() != Some(writer))?;
    let action = format!("Stop {creator} from copying that mark to the objects it creates");
    let risk = format!("{pruner} no longer cleans up this object");
    let fix = match pruner.tool {
        Tool::ArgoCd => Fix::new(format!("{action}, or have it add"), risk).with(
            json!({"metadata": {"annotations": {
                "argocd.argoproj.io/compare-options": "IgnoreExtraneous",
                "argocd.argoproj.io/sync-options": "Prune=false",
            }}}),
        ),
        _ => Fix::new(action, risk),
    };
    Fit::Possible.because(
        format!(
            "{creator} creates it with the mark of {pruner}, which prunes what it does not declare."
        ),
        fix,
    )
}

pub(super) fn expiring_job(case: &Case<'_>) -> Option<Grounds> {
    let creator = case.names_where(|writer| writer.is(Role::GitOps))?;
    case.object.expires().then_some(())?;
    Fit::Possible.because(
        format!("ttlSecondsAfterFinished deletes the finished Job, and {creator} creates what is missing, so it runs again."),
        Fix::new(
            format!("Remove spec.ttlSecondsAfterFinished from {}, or make the Job a hook", case.manifest()),
            "the finished Job stays, and has to be deleted before its template can change",
        ),
    )
}

pub(super) fn repeated_deletion(case: &Case<'_>) -> Option<Grounds> {
    let risk = "whichever side gives way no longer does its job for this object";
    if let Some(deleter) = case.deleter().and_then(Writer::name) {
        let fix = Fix::new(
            format!("Exempt the object from {deleter}'s clean-up, or stop creating it"),
            risk,
        );
        return Fit::Fallback.because(
            format!("{deleter} deletes the object, and it is created again unchanged."),
            fix,
        );
    }
    Fit::Fallback.because(
        "A deletion leaves no trace of its author. A forced replace of an immutable field, a stale \
         owner reference and a clean-up policy all look like this.",
        Fix::new(
            format!("Find the deleter in the audit log, then exempt the object there or stop {} from creating it", case.who()),
            risk,
        ),
    )
}
