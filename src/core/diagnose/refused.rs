//! Causes that the server states: that of a `rejected` loop, and of a `recreate` that follows a refusal.

use super::{Case, cause::Fit};
use crate::{
    core::{
        describe::{COMPANION_REPEATS, SKEW},
        signal::{Beat, Detail, Streak},
    },
    model::{
        cause::Cause,
        refusal::{Ground, Refusal},
        request::Verb,
        text::{and_list, shell_word},
        tool::Fix,
        writer::Role,
    },
};

/// After these refusals, a writer may replace the object to get its way.
pub(super) const LEAD_TO_A_RECREATE: [Ground; 3] =
    [Ground::Immutable, Ground::Invalid, Ground::Denied];

impl Case<'_> {
    pub(super) fn answer(&self) -> Option<&Refusal> {
        if let Detail::Refused { refusal, .. } = self.detail() { Some(refusal) } else { None }
    }

    /// The edit that one of the loop's writers is refused before each deletion, and how well that
    /// is known. A live audit log lags, so it may lack the last ones.
    fn refusal_before_deletions(&self) -> Option<(Fit, &Streak)> {
        let deletions = self.repeat.trace.marks.iter().filter(|mark| mark.value.is_some());
        let deletions = Vec::from_iter(deletions.map(|mark| mark.at));
        self.context.refusals.iter().find_map(|streak| {
            let is_blocked = streak.attempt.verb.edits()
                && LEAD_TO_A_RECREATE.contains(&streak.refusal.ground)
                && self.writers().any(|writer| writer.is_same_client(&streak.writer));
            // The first deletion after the last refusal is the last that can follow one.
            let known = 1 + deletions.partition_point(|at| at.plus(SKEW) < streak.last_at());
            let beat = Beat::from_iter(deletions.iter().take(known).copied());
            let follows = beat.follows(&streak.rounds, COMPANION_REPEATS + 1, SKEW);
            (is_blocked && follows).then(|| (Fit::certain_if(known >= deletions.len()), streak))
        })
    }
}

pub(super) fn cause(case: &Case<'_>) -> Option<(Fit, Cause)> {
    let (fit, verb, refusal, sequel) = match case.detail() {
        Detail::Refused { attempt, refusal, .. } => {
            // Without its message, a conflict or an invalid value may be of another kind.
            let is_told = !refusal.phrase.is_empty()
                || matches!(refusal.ground, Ground::Exists | Ground::Missing | Ground::TooLarge);
            let is_counted = case.repeat.trace.volume.is_some();
            (Fit::certain_if(is_told && !is_counted), attempt.verb, &**refusal, String::new())
        }
        _ => {
            let (fit, Streak { writer, attempt, refusal, .. }) = case.refusal_before_deletions()?;
            let sequel = format!(
                " Before each deletion, {}'s {} gets {refusal}, so the object is replaced, and the new one is refused in turn.",
                writer.name()?,
                attempt.verb.name()
            );
            (fit, attempt.verb, refusal, sequel)
        }
    };
    let (meaning, mut fix) = explain(case, verb, refusal);
    if !sequel.is_empty() {
        fix = Fix::new(
            format!(
                "Find what {} sends that the new object does not keep, such as a default or a webhook's change, and send the stored form",
                case.who()
            ),
            "a change that is really meant still replaces the object, once",
        );
    }
    let event = match &*refusal.event {
        "" => String::new(),
        id => format!(" The audit event {id} has the server's whole message."),
    };
    let is_about_a_field =
        matches!(refusal.ground, Ground::OwnedField | Ground::Immutable | Ground::Invalid);
    let unnamed = match is_about_a_field && refusal.fields.is_empty() && event.is_empty() {
        true => {
            format!(" Which field is not known here; the error in {}'s log names it.", case.who())
        }
        false => String::new(),
    };
    let evidence = format!("{meaning}{sequel}{event}{unnamed}");
    Some((fit, Cause { code: refusal.ground.cause(), certain: fit == Fit::Certain, evidence, fix }))
}

fn explain(case: &Case<'_>, verb: Verb, refusal: &Refusal) -> (String, Fix) {
    let who = case.who();
    // Kubernetes only stamps these out, so it is not what needs changing.
    let is_from_template = verb == Verb::Create
        && ["Pod", "Job", "ReplicaSet", "PersistentVolumeClaim"]
            .contains(&&*case.object.id.kind.name)
        && case.writers().all(|writer| writer.is(Role::BuiltIn));
    let manifest =
        if is_from_template { "the template of its workload".into() } else { case.manifest() };
    let fields = match &refusal.fields[..] {
        [] => "the object".into(),
        fields => and_list(fields.iter().map(ToString::to_string)),
    };
    let it = |otherwise| if refusal.fields.is_empty() { otherwise } else { &*fields };
    let takes_effect = "the write then takes effect, so check that it is wanted";
    let command = command(case, refusal.ground);
    let see = command.as_deref().unwrap_or_default();
    let (meaning, action, risk) = match refusal.ground {
        Ground::Stale if case.writers().all(|writer| writer.is(Role::BuiltIn)) => (
            format!("{who} sends a resourceVersion that is no longer the current one, far more often than its writes go through."),
            "Look for whatever else keeps writing the object, and slow that down. If nothing does, report it to Kubernetes with the server's version".into(),
            "none from the conflicts themselves, which only waste requests and delay the write",
        ),
        Ground::Stale => (
            format!("{who} sends a resourceVersion that is no longer the current one, far more often than its writes go through."),
            format!("Make {who} read the object again before each retry, and back off; or have it patch only its own fields"),
            "a patch without a resourceVersion overwrites a change to the same field that was made meanwhile",
        ),
        Ground::OwnedField => (
            format!("The apply would change what another manager owns in {fields}."),
            format!("Leave {} out of {manifest}, or have {who} force the apply", it("that")),
            "forcing starts a fight if the other manager still writes; removing replicas can drop a workload to one pod",
        ),
        Ground::Exists => (
            format!("The object exists, and {who} does not find it when it looks."),
            format!("Make {who} see the object, such as through the label by which it filters its cache, or have it update what exists"),
            "it then takes over the object, which may be someone else's",
        ),
        Ground::Missing if verb == Verb::Delete => (
            format!("The object is already gone, and {who} keeps deleting it."),
            format!("Make {who} take a 404 as done, and look in its cache before it deletes"),
            "none, the object stays gone",
        ),
        Ground::Missing => (
            "The object, or something that it needs, does not exist.".into(),
            format!("Create what is missing, or remove whatever makes {who} expect it"),
            takes_effect,
        ),
        Ground::Immutable => (
            format!("The write changes something in {fields} that is fixed at creation."),
            format!("Keep the stored value of {} in {manifest}. If the change is meant, delete the object once and let it be created again", it("that field")),
            "deleting a workload stops its pods, unless you pass --cascade=orphan, and deleting a claim can lose its data",
        ),
        Ground::Invalid => (
            format!("The server does not accept what is sent for {fields}."),
            format!("Correct {} in {manifest}", it("it")),
            takes_effect,
        ),
        Ground::Quota => (
            "A ResourceQuota of the namespace does not allow it.".into(),
            format!("See `{see}`. Raise the quota, free some of it, or set lower requests and limits"),
            "a higher quota lets the whole namespace use more",
        ),
        Ground::Denied => (
            "An admission policy does not allow it.".into(),
            format!("Make {manifest} meet the policy, or exempt the object from it"),
            "an exemption gives up what the policy protects",
        ),
        Ground::WebhookDown => (
            "A webhook that must see the write does not answer.".into(),
            format!("Repair the webhook's service. If it was uninstalled, delete its entry, which `{see}` shows"),
            "without the entry, writes are no longer checked or changed by it",
        ),
        Ground::Permission => (
            "The account lacks a permission that the write needs.".into(),
            format!(
                "If {who} is meant to {} this object, bind a role that allows it; `{see}` shows what it has. Otherwise turn that off in {who}",
                verb.name(),
            ),
            "the account can then do the same to every object that the rule covers",
        ),
        Ground::Terminating => (
            "The namespace is being deleted, and takes no new objects.".into(),
            format!("Remove whatever makes {who} create it. The namespace's conditions say what holds up its deletion"),
            "removing a finalizer by hand skips the clean-up that it stands for",
        ),
        Ground::TooLarge => (
            "The object, or its annotations, would be over the size limit.".into(),
            format!("Make {manifest} smaller. If the last-applied annotation is what is too large, use server-side apply"),
            "server-side apply reports conflicts that a client-side one overwrites",
        ),
        Ground::Unavailable | Ground::Other => (
            "The server's message is missing from the log, or has no part that is known to be safe to show.".into(),
            format!("Read it in the audit log or in {who}'s log, and correct what it names"),
            takes_effect,
        ),
    };
    (meaning, Fix { command, ..Fix::new(action, risk) })
}

/// Shows what stands in the write's way.
fn command(case: &Case<'_>, ground: Ground) -> Option<String> {
    let namespace = case.namespace_flag();
    let account = case.writers().find_map(|writer| writer.account());
    Some(match ground {
        Ground::Quota => format!("kubectl describe resourcequota{namespace}"),
        Ground::WebhookDown => {
            "kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations".into()
        }
        Ground::Permission => {
            let account = shell_word(account.map_or("ACCOUNT", |account| account));
            format!("kubectl auth can-i --list{namespace} --as={account}")
        }
        _ => return None,
    })
}
