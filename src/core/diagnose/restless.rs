//! Causes of the loops that need no opponent in the object: `reorder`, `growth` and `recreate`.

use super::{
    Case,
    cause::{Fit, Grounds},
};
use crate::{
    core::description::Sign,
    model::{
        harmless::is_sync_option,
        tool::{Fix, Patch},
        writer::{Role, Writer},
    },
};

/// Argo CD's limit for an automated sync that sets none.
const RETRIES: u32 = 5;
const KEEP_CHILD: [(&str, &str); 2] = [
    ("argocd.argoproj.io/compare-options", "IgnoreExtraneous"),
    ("argocd.argoproj.io/sync-options", "Prune=false"),
];
pub(super) const JOB_STAYS: &str =
    "the finished Job stays, and has to be deleted before its template can change";

impl Case<'_> {
    /// Known only from an audit log.
    fn deleter(&self) -> Option<&Writer> {
        self.repeat.trace.sides.iter().find(|side| side.value.is_some()).map(|side| &side.writer)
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

pub(super) fn endless_append(case: &Case<'_>) -> Option<Grounds> {
    let field = case.field()?;
    let adds_copies = case.has(Sign::Copies);
    let who = case.who();
    let (what, fix) = if adds_copies {
        (
            "Each write adds what the stored value already has.",
            Fix::new(
                format!(
                    "Make {who} build {field} afresh or cap its length, then trim the stored value"
                ),
                "trimming loses the old entries",
            ),
        )
    } else {
        (
            "Each write adds to the stored value. It may yet level off, and then this finding closes.",
            Fix::new(
                format!(
                    "See what the new entries of {field} stand for. If that is gone, make {who} drop them or cap their number"
                ),
                "an entry that is still in use, such as an address that is handed out, must stay",
            ),
        )
    };
    Fit::certain_if(adds_copies).because(
        format!("{what} At the size limit, 256 KiB for annotations and about 1.5 MiB for an object, every write will fail."),
        fix,
    )
}

pub(super) fn pruned_child(case: &Case<'_>) -> Option<Grounds> {
    let pruner = case.context.index.pruner_of(case.object)?;
    let creator =
        case.names_where(|writer| !writer.is(Role::GitOps) && case.deleter() != Some(writer))?;
    // Each annotation is a list, whose other options must stay.
    let add = |patch: Patch, (key, option): (&str, &str)| {
        let own = case.object.annotation(key).unwrap_or_default();
        let own = Vec::from_iter(own.split(',').map(str::trim).filter(|it| !it.is_empty()));
        own.iter().all(|it| *it == KEEP_CHILD[0].1 || is_sync_option(it)).then_some(())?;
        let others = own.into_iter().filter(|it| it.split('=').next() != option.split('=').next());
        Some(patch.set(
            &["metadata", "annotations", key],
            Vec::from_iter(others.chain([option])).join(","),
        ))
    };
    let (stop, risk) = (
        format!("Stop {creator} from copying that mark to the objects it creates"),
        format!("{pruner} no longer cleans up this object"),
    );
    let fix = match KEEP_CHILD.into_iter().try_fold(Patch::of(case.object.id.clone(), None), add) {
        Some(patch) => Fix::patching(&format!("{stop}. Or else, "), patch, risk).risking(&format!(
            "the annotations last only as long as the object, unless {creator} sets them"
        )),
        None => Fix::new(stop, risk),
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
    (case.object.expires() && !case.object.is_hook()).then_some(())?;
    Fit::Possible.because(
        runs_again(&creator),
        Fix::new(
            format!(
                "Make the Job a hook, or remove spec.ttlSecondsAfterFinished from {}",
                case.manifest()
            ),
            JOB_STAYS,
        ),
    )
}

pub(super) fn runs_again(creator: &str) -> String {
    format!(
        "ttlSecondsAfterFinished deletes the finished Job, and {creator} creates what is missing, so it runs again."
    )
}

pub(super) fn retried_hook(case: &Case<'_>) -> Option<Grounds> {
    let is_the_tool = |writer: &Writer| writer.is(Role::GitOps);
    (case.object.is_hook() && case.deleter().is_none_or(is_the_tool)).then_some(())?;
    let (tool, command) = (case.names_where(is_the_tool)?, case.kubectl("describe", ""));
    let repair = format!("See in `{command}` and in its log why the hook fails, and repair that");
    let risk = "with a limit, a commit whose hook keeps failing stays undeployed";
    let source = case.writing_source();
    let settings = source.and_then(|it| case.context.index.settings_of(it, &case.object.id));
    let Some(application) = settings.filter(|it| it.retries_for_ever) else {
        return Fit::Possible.because(
            format!("{tool} deletes a hook and makes it again for each sync or upgrade, so something keeps starting those, such as the retries of a failed one."),
            Fix::new(format!("{repair}, or limit the retries. If it succeeds, find what starts the syncs"), risk).with_command(command),
        );
    };
    Fit::Certain.because(
        format!("The sync of {} fails, and is retried without a limit. Argo CD itself deletes the hook before each try.", application.source()),
        Fix::patching(
            &format!("{repair}. To limit the retries of later syncs, "),
            application.patch().set(&["spec", "syncPolicy", "retry", "limit"], RETRIES),
            format!("{risk}; the running sync keeps its old limit, and takes no new commit until it is terminated"),
        )
        .with_command(command),
    )
}

pub(super) fn repeated_deletion(case: &Case<'_>) -> Option<Grounds> {
    let risk = "whichever side gives way no longer does its job for this object";
    if let Some(deleter) = case.deleter().and_then(Writer::name) {
        let fix = Fix::new(
            match case.has(Sign::Replaceable) {
                true => format!(
                    "Read in {deleter}'s log why it deletes the object, and remove that reason or exempt the object"
                ),
                false => {
                    format!("Exempt the object from {deleter}'s clean-up, or stop creating it")
                }
            },
            risk,
        );
        return Fit::Fallback.because(
            format!("{deleter} deletes the object, and it is created again unchanged."),
            fix,
        );
    }
    // Kubernetes only puts back what is missing.
    let or_stop = match case.managers.is_empty() {
        true => String::new(),
        false => format!(" or stop {} from creating it", case.who()),
    };
    Fit::Fallback.because(
        "A deletion leaves no trace of its author. A forced replace of an immutable field, a stale \
         owner reference and a clean-up policy all look like this.",
        Fix::new(
            format!("Find the deleter in the audit log, then exempt the object there{or_stop}"),
            risk,
        ),
    )
}
