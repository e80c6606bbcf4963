//! Causes of a `spawn`. The object at hand is the family's latest member.

use super::{
    Case, Context,
    cause::{Fit, Grounds},
    diagnose,
};
use crate::{
    core::{describe::Repeat, description::FEW, fact::End, signal::Spawn, store::TopOwner},
    model::{
        eviction::Eviction,
        finding::Diagnosis,
        object::{Document, ObjectId, Path},
        text::and_list,
        tool::Fix,
    },
};

const NEW_PODS: &str = "a change to the template replaces every pod";

/// `owner` is the topmost owner, and `known` what has been seen of it.
pub(crate) fn diagnose_family(
    repeat: &Repeat,
    member: &Document<'_>,
    owner: &ObjectId,
    known: TopOwner,
    context: &Context<'_>,
) -> Diagnosis {
    let TopOwner { api_version, uid, sources } = known;
    Diagnosis {
        object: owner.clone(),
        members: Some(member.id.kind.clone()),
        api_version,
        uid,
        sources,
        // Whoever else has written to this one member has no part in it.
        suspects: Vec::new(),
        ..diagnose(repeat, Vec::new(), member, context)
    }
}

impl Case<'_> {
    pub(super) fn spawn(&self) -> Option<&Spawn> {
        self.repeat.trace.spawn()
    }

    fn end(&self) -> Option<&End> {
        self.spawn()?.end.as_ref()
    }

    pub(super) fn creator(&self) -> &str {
        let creator = self.repeat.trace.sides.iter().find(|side| side.value.is_none());
        creator.and_then(|side| side.writer.name()).map_or("an unrecorded writer", |name| name)
    }

    pub(super) fn ender(&self) -> Option<String> {
        let enders = self.repeat.trace.sides.iter().filter(|side| side.value.is_some());
        Some(and_list(enders.filter_map(|side| side.writer.name())))
            .filter(|names| !names.is_empty())
    }

    /// The reason for which the node failed a pod.
    fn refusal(&self) -> Option<&str> {
        let End::Failed(Some(reason)) = self.end()? else { return None };
        self.object.id.kind.is_pod().then_some(reason)
    }

    /// The latest member speaks for the others only if they ended as it did.
    fn fit(&self) -> Fit {
        Fit::certain_if(self.spawn().is_some_and(|spawn| spawn.same_ends >= FEW))
    }

    /// Whether the template names the node, so that the scheduler has no say.
    fn is_pinned(&self) -> bool {
        let node = Path::of(&["spec", "nodeName"]);
        self.object
            .entries
            .iter()
            .any(|entry| entry.manager == self.creator() && entry.fields().claim(&node).is_some())
    }

    fn placement(&self, otherwise: &str) -> Fix {
        match self.is_pinned() {
            true => self.then_clear(
                "The pods are created with spec.nodeName, so each lands on the same node. Use a node selector or an affinity instead",
                "the pod stays Pending until a node has room",
            ),
            false => self.then_clear(otherwise, NEW_PODS),
        }
    }

    /// Adds the step that deletes the failed pods, if there are many.
    fn then_clear(&self, action: &str, risk: &str) -> Fix {
        if self.spawn().is_none_or(|spawn| spawn.left_lying < FEW) {
            return Fix::new(action, risk);
        }
        let command = format!(
            "kubectl delete pods{} --field-selector=status.phase=Failed",
            self.namespace_flag()
        );
        Fix::new(
            format!("{action}. Then `{command}` clears the failed ones away"),
            format!(
                "{risk}, and that command deletes every failed pod in the namespace, with its logs"
            ),
        )
        .with_command(command)
    }
}

pub(super) fn evicted_pods(case: &Case<'_>) -> Option<Grounds> {
    case.refusal().filter(|reason| *reason == "Evicted")?;
    let (creator, describe) = (case.creator(), case.kubectl("describe", ""));
    let Some(eviction) = Eviction::of(case.object) else {
        return case.fit().because(
            format!("The pods are evicted soon after they are made, and {creator} makes others. The node's reason is in no form that is known to be safe to show; `{describe}` has it."),
            case.placement("Read the node's reason in the pod's message, and give the pods what it says ran short"),
        );
    };
    case.fit().because(
        format!("The node evicts the pods because {}, and {creator} makes others. `{describe}` has the node's whole message.", eviction.reason()),
        match eviction {
            // On another node, they would go over their own limit all the same.
            Eviction::StorageLimit | Eviction::EmptyDirLimit => case.then_clear(&eviction.remedy(), NEW_PODS),
            Eviction::Shortage(_) | Eviction::Pressure(_) => case.placement(&eviction.remedy()),
        },
    )
}

pub(super) fn rejected_pods(case: &Case<'_>) -> Option<Grounds> {
    let reason = case.refusal().filter(|reason| {
        *reason != "Evicted" && case.spawn().is_some_and(|spawn| !spawn.has_worked)
    })?;
    case.fit().because(
        format!("The node fails the pods with {reason}, and {} makes others. `{}` has the node's message.", case.creator(), case.kubectl("describe", "")),
        case.placement("Give the node what the message asks for, or keep the pods off such nodes with a selector, or take that setting out of the template"),
    )
}

pub(super) fn failed_members(case: &Case<'_>) -> Option<Grounds> {
    matches!(case.end()?, End::Failed(_)).then_some(())?;
    Fit::Fallback.because(
        format!(
            "Each one fails soon after it is made, and {} makes another. `{}` or its log says why.",
            case.creator(),
            case.kubectl("describe", "")
        ),
        Fix::new(
            format!(
                "Repair what fails, and give {} a back-off or a limit on its retries",
                case.creator()
            ),
            "with a limit, the work stays undone until someone retries it",
        ),
    )
}

pub(super) fn orphaned_members(case: &Case<'_>) -> Option<Grounds> {
    let End::Orphaned(label) = case.end()? else { return None };
    let risk =
        "the orphans go on running, and may be serving; delete them once the owner's own are ready";
    let Some(label) = label else {
        let command = case.kubectl("get", " --show-labels");
        return Fit::Possible.because(
            "Each loses its owner reference, though no label of its changed after its creation. A mutating webhook that changes a selected label has this effect.",
            Fix::new(format!("Compare the labels in `{command}` with the owner's selector, and exempt them from the webhook that changes one"), risk).with_command(command),
        );
    };
    let who = case
        .ender()
        .unwrap_or_else(|| "the writer that does so, which the audit log names,".into());
    case.fit().because(
        format!(
            "Each loses its label {label} and then its owner, so {} makes another.",
            case.creator()
        ),
        Fix::new(format!("Make {who} leave the label {label} alone"), risk),
    )
}

pub(super) fn deleted_members(case: &Case<'_>) -> Option<Grounds> {
    let End::Deleted(reason) = case.end()? else { return None };
    let creator = case.creator();
    let risk = "whichever side gives way no longer does its job for these objects";
    let advise = |action: String| {
        case.fit().because(
            format!("Each is deleted soon after it is made, and {creator} makes another."),
            Fix::new(action, risk),
        )
    };
    match (reason.as_deref(), case.ender()) {
        (Some("PreemptionByScheduler"), _) => advise("Make room for both workloads, or review their priority classes".into()),
        (Some("DeletionByTaintManager"), _) => case.fit().because(
            format!("Each lands on a node with a NoExecute taint and is deleted, and {creator} makes another."),
            case.placement("Keep the pods off that node: a toleration with tolerationSeconds lets them onto it for that long. Only if they are meant to run there, take that limit away"),
        ),
        (Some("EvictionByEvictionAPI"), _) => advise("Find what evicts them in the audit log, such as a descheduler or a VPA, and make its policy agree with how they are created and placed".into()),
        (_, Some(ender)) => advise(format!("Exempt them from {ender}'s clean-up, or make {creator} create only as many as it keeps")),
        (Some(reason), None) if !case.object.id.kind.is_pod() => Fit::Possible.because(
            format!("Each reports {reason} and is deleted, and {creator} makes another. Its conditions, its Events or {creator}'s log say more."),
            Fix::new(format!("Remove the cause of {reason}, or change what the owner asks for"), "that of the change"),
        ),
        (_, None) if case.repeat.managers().is_empty() && case.object.id.kind.is_pod() => Fit::Fallback.because(
            format!("Each is deleted soon after it is made, and {creator} only replaces it. A deletion leaves no trace of its author. The audit log settles it."),
            Fix::new("Find what deletes them in the audit log, such as an operator that restarts them, and exempt them from it", risk),
        ),
        (_, None) => Fit::Fallback.because(
            format!("Each is deleted soon after it is made, though its owner's spec stands still. A deletion leaves no trace of its author: it may be {creator} itself, as when a pool counts pending members as surplus. The audit log settles it."),
            Fix::new(format!("If {creator} deletes them, make it count what is still starting. Otherwise exempt them from the deleter"), risk),
        ),
    }
}

pub(super) fn unused_members(case: &Case<'_>) -> Option<Grounds> {
    case.spawn()?.end.is_none().then_some(())?;
    let creator = case.creator();
    Fit::Possible.because(
        format!("The new ones are alike and all stay, and no count was found in an owner that asks for so many, as when {creator} does not recognise what it made before. Its log settles it."),
        Fix::new(
            format!("Find out why {creator} is not content with the last one: a webhook may change it, or another writer may undo its effect. Then delete the surplus"),
            "one of them may be in use, most likely the newest",
        ),
    )
}
