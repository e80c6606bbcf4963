//! Causes of a `fight` over any field but the replica count.

use std::sync::Arc;

use super::{
    Case,
    cause::{Fit, Grounds},
};
use crate::{
    core::{
        description::{Repetition, Rhythm, Sign},
        signal::Side,
    },
    model::{
        object::Path,
        shown::Shown,
        text::and_list,
        tool::{Conflict, Declared, Fix, Patch, says_little},
        writer::{CONTROLLER_MANAGER, Role, Writer},
    },
};

/// Fields that are meant to be filled in after an object is applied.
const INJECTED_FIELDS: &[&str] = &["caBundle"];
/// AKS adds expressions to each webhook's namespaceSelector under this name.
const AKS_ENFORCER: &str = "admissionsenforcer";
/// Managers whose job is to fill in other writers' objects.
const INJECTORS: &[&str] =
    &["cert-manager-cainjector", "cainjector", "pilot-discovery", AKS_ENFORCER];

pub(super) const AGGREGATED: &str =
    "The control plane fills in the rules of a ClusterRole that has an aggregationRule.";
pub(super) const WITHOUT_RULES: &str =
    "the role grants nothing for the moment until its rules are filled in again";

pub(super) fn is_injected(field: &Path) -> bool {
    INJECTED_FIELDS.contains(&field.last_name())
}

impl Case<'_> {
    /// What makes the writing tool leave the field to the other writer, if anything does.
    pub(super) fn release(&self, field: &Path) -> Option<Fix> {
        let source = self.writing_source()?;
        let is_tool = |name: &str| source.writes_as(name, self.object);
        let is_with_kubectl = self.writers().any(|writer| {
            !writer.used_scale_subresource()
                && writer.name().is_some_and(|name| name.starts_with("kubectl") && !is_tool(name))
        });
        let removes = self.eraser().and_then(Writer::name).is_some_and(|name| is_tool(name));
        let declared = match (removes, self.is_left_to_others(field)) {
            (true, is_left) if is_with_kubectl || !is_left => Declared::Nothing,
            (_, true) => Declared::Placeholder,
            // Without the manifest's checksum, a new configuration would restart no pod.
            _ if self.is_about_a_checksum() => return None,
            _ => Declared::Value,
        };
        self.release_from(source, field, Conflict { declared, is_with_kubectl })
    }

    pub(super) fn is_left_to_others(&self, field: &Path) -> bool {
        is_injected(field)
            || (field.starts_with(&["rules"]) && self.tree.get("aggregationRule").is_some())
    }

    /// Where the object comes from before anything is filled in, to follow "in" or "to".
    fn declaration(&self) -> String {
        if let Some(file) = self.file() {
            return file.into();
        }
        let place = self.writing_source().or(self.sources.first());
        match (place, self.eraser().and_then(Writer::name)) {
            (Some(source), _) => format!("what {source} declares"),
            (None, Some(eraser)) => format!("what {eraser} sends"),
            (None, None) => "the manifest".into(),
        }
    }

    /// The tool's own setting, or else the edit that takes the field out of the writer's hands.
    fn give_up(&self, field: &Path, risk: &str) -> Fix {
        self.release(field).unwrap_or_else(|| {
            let place = self.declaration();
            if self.is_left_to_others(field) && self.eraser().is_none() {
                return Fix::new(format!("Remove {field} from {place}"), risk);
            }
            // The field may hold entries of the declarer's own, which must stay.
            Fix::new(
                format!("Add what is filled into {field} to {place}, or have its writer keep it"),
                "the two must be kept alike from then on",
            )
        })
    }

    /// The writer that takes the field away.
    fn eraser(&self) -> Option<&Writer> {
        let side = self.repeat.trace.sides.iter().find(|side| side.value == Some(Shown::Absent))?;
        Some(&side.writer)
    }

    /// The one name under which all values are set, if it is no GitOps tool's.
    fn sole_manager(&self) -> Option<&str> {
        let [manager] = &self.managers[..] else { return None };
        let may_be_it = |side: &Side| match &side.writer {
            Writer::Unknown => side.value == Some(Shown::Absent) && self.suspects.is_empty(),
            writer => writer.name().is_some() && !writer.is(Role::GitOps),
        };
        let trace = &self.repeat.trace;
        (trace.sides.iter().all(may_be_it) && !trace.has_two_programs_under_one_name())
            .then_some(manager)
    }

    /// Whether the accounts behind one manager name run the same program. Many programs share a
    /// name, so the accounts must be named alike, or each be named after it.
    fn is_one_program_twice(&self) -> bool {
        let names = || self.writers().filter_map(|writer| writer.account()?.rsplit(':').next());
        let is_named_after =
            |manager: &Arc<str>| !says_little(manager) && names().all(|it| it.contains(&**manager));
        super::distinct(names().collect()).len() == 1 || self.managers.iter().any(is_named_after)
    }

    fn erased(&self, what: &str) -> Option<Grounds> {
        let eraser = self.eraser()?;
        let keeper = self.names_where(|writer| writer != eraser)?;
        let name = match (eraser.name(), &self.suspects[..]) {
            (Some(name), _) => name.to_string(),
            (None, [suspect]) => format!("the writer that removes it, probably {suspect},"),
            (None, _) => "the writer that removes it, which the audit log names,".into(),
        };
        let fix =
            self.release(self.field()?).filter(|_| eraser.is(Role::GitOps)).unwrap_or_else(|| {
                Fix::new(
                    format!(
                        "Make {name} patch only its own {what}s, or have {keeper} skip this object"
                    ),
                    format!(
                        "whatever relies on {keeper}'s {what} stops working if you turn that off"
                    ),
                )
            });
        // A removal without a trace may be the keeper's own.
        Fit::certain_if(eraser.name().is_some() || !self.suspects.is_empty())
            .because(format!("One writer drops the {what} that {keeper} keeps putting back."), fix)
    }
}

pub(super) fn declared_twice(case: &Case<'_>) -> Option<Grounds> {
    let all_gitops = case.writers().all(|writer| writer.is(Role::GitOps));
    let (fit, declarers) = if case.context.declarers.len() > 1 {
        (Fit::Certain, and_list(case.context.declarers.iter().map(ToString::to_string)))
    } else if all_gitops && case.managers.len() > 1 {
        (Fit::Certain, case.who())
    } else if all_gitops && !case.repeat.is_in_status() {
        (Fit::Possible, format!("Two declarations applied by {}", case.who()))
    } else {
        return None;
    };
    fit.because(format!("{declarers} each declare this object in their own way."), declare_once())
}

pub(super) fn declare_once() -> Fix {
    Fix::new(
        "Declare it in only one of them, and turn off pruning for it in the other first",
        "a tool that prunes deletes the object when it leaves that tool's source",
    )
}

pub(super) fn aggregated_rules(case: &Case<'_>) -> Option<Grounds> {
    case.field().filter(|field| field.starts_with(&["rules"]))?;
    case.tree.get("aggregationRule")?;
    Fit::Certain.because(AGGREGATED, case.give_up(&Path::of(&["rules"]), WITHOUT_RULES))
}

pub(super) fn injected_field(case: &Case<'_>) -> Option<Grounds> {
    let field = case.field().filter(|field| !field.is_status())?;
    let is_injector =
        |writer: &Writer| writer.name().is_some_and(|name| INJECTORS.contains(&&**name));
    let known_field = is_injected(field) && case.writers().any(|w| w.is(Role::GitOps));
    let injector = case
        .names_where(is_injector)
        .or_else(|| case.names_where(|writer| known_field && writer.is(Role::Controller)))?;
    case.writers().find(|writer| !is_injector(writer))?;
    let fix = if injector == AKS_ENFORCER {
        satisfy_aks(case, field)
    } else {
        case.give_up(field, &format!("the field is empty until {injector} fills it in again"))
    };
    Fit::Certain.because(
        format!("{injector} fills in this field, and another writer keeps resetting it."),
        fix,
    )
}

fn satisfy_aks(case: &Case<'_>, field: &Path) -> Fix {
    let patch = Patch::of(case.object.id.clone(), case.sources.first().cloned());
    Fix::patching(
        &format!(
            "Add what {AKS_ENFORCER} puts into {field} to {}. Or else, to turn the enforcer off, ",
            case.declaration()
        ),
        patch.set(&["metadata", "annotations", "admissions.enforcer/disabled"], "true"),
        "with the annotation, the webhook also sees kube-system and AKS's own namespaces, and can block them when it fails",
    )
}

pub(super) fn erased_annotation(case: &Case<'_>) -> Option<Grounds> {
    match case.field()? {
        field if field.starts_with(&["metadata", "annotations"]) => case.erased("annotation"),
        field if field.starts_with(&["metadata", "labels"]) => case.erased("label"),
        _ => None,
    }
}

pub(super) fn erased_finalizer(case: &Case<'_>) -> Option<Grounds> {
    case.field().filter(|field| field.starts_with(&["metadata", "finalizers"]))?;
    case.erased("finalizer")
}

pub(super) fn two_instances(case: &Case<'_>) -> Option<Grounds> {
    if case.repeat.trace.has_two_programs_under_one_name() && case.managers.len() == 1 {
        case.is_one_program_twice().then_some(())?;
        let accounts =
            and_list(super::distinct(case.writers().filter_map(Writer::account).collect()));
        return Fit::Certain.because(
            format!(
                "The accounts {accounts} both write as {}, and want different values.",
                case.who()
            ),
            Fix::new(
                "Remove one of the two installations, or give each its own objects or fields",
                "objects that only the removed one served go unmanaged",
            ),
        );
    }
    let manager = case.sole_manager().filter(|_| {
        !case.has(Sign::Interim)
            && !case.has(Sign::ReplacesPods)
            && case.eraser() != Some(&Writer::Unknown)
    })?;
    Fit::Possible.because(
        format!("Every value comes from {manager}, and each stays for a while, as when two instances of it disagree. The users in the audit log settle it."),
        Fix::new(
            format!("Look for a second installation of {manager}, or replicas without leader election, and give each its own objects"),
            "objects that only the removed instance served go unmanaged",
        ),
    )
}

pub(super) fn wakes_itself(case: &Case<'_>) -> Option<Grounds> {
    let never_rests =
        case.repeat.description.rhythm == Rhythm::NeverResting && case.repeat.is_in_status();
    let manager = case.sole_manager().filter(|_| never_rests)?;
    Fit::Possible.because(
        format!("{manager} begins each pass as soon as the last has ended, so its own status write seems to wake it."),
        Fix::new(
            format!("Make {manager} reconcile only when metadata.generation changes, and on a timer"),
            "a change to an annotation or a label then waits for the timer",
        ),
    )
}

pub(super) fn self_undo(case: &Case<'_>) -> Option<Grounds> {
    let (manager, field) = (case.sole_manager()?, case.field()?);
    if case.has(Sign::ReplacesPods) {
        return Fit::Possible.because(
            format!("{manager} sets the field, the pods are deleted and made again as they were, and {manager} resets it. It seems to find the pods out of date in each pass."),
            Fix::new(
                format!("Read in {manager}'s log what it finds different, such as a default or an empty value, and declare that as it is stored"),
                "that change replaces the pods once more",
            ),
        );
    }
    let evidence = if case.eraser() == Some(&Writer::Unknown) {
        format!(
            "The removal leaves no trace, and no other updater has left one on this object, so it may be {manager}'s own. The audit log settles it."
        )
    } else if case.has(Sign::Interim) {
        format!(
            "{manager} sets one value and replaces it a moment later, as when each pass resets the field and restores it. Only if {manager} runs twice is this a fight between instances."
        )
    } else {
        format!("If only one instance of {manager} runs, then its passes undo each other.")
    };
    Fit::Possible.because(
        evidence,
        Fix::new(
            format!("Make {manager} work out the final value of {field} first, and write only if that differs from the stored one"),
            "whatever waits for the value in between no longer sees it",
        ),
    )
}

pub(super) fn contested_field(case: &Case<'_>) -> Option<Grounds> {
    let field = case.field()?;
    let is_kubernetes = |writer: &Writer| writer.is(Role::BuiltIn);
    if let Some(other) = case.names_where(|writer| !is_kubernetes(writer))
        && case.object.id.kind.is_endpoints()
        && !field.is_metadata()
        && (case.writers().any(is_kubernetes)
            || case.suspects.iter().any(|name| **name == *CONTROLLER_MANAGER))
    {
        return Fit::Fallback.because(
            format!("Kubernetes fills in these endpoints itself, and {other} sets others."),
            Fix::new(
                format!("Stop {other} from writing them. Or remove the Service's selector, and have {other} keep an EndpointSlice with its own endpointslice.kubernetes.io/managed-by label"),
                "without a selector, the Service reaches only the addresses that are listed for it",
            ),
        );
    }
    let fix = case.release(field).unwrap_or_else(|| {
        Fix::new(
            format!("Decide which writer owns {field}, and stop the other from setting it or give both the same value"),
            "the value of the writer that gives way no longer applies",
        )
    });
    let is_untraced = case.eraser() == Some(&Writer::Unknown) && !field.is_status();
    if is_untraced && case.sole_manager().is_some() {
        return Fit::Possible.because(
            "The removal leaves no trace, as when another program replaces the object with its own version, which lacks the field. The audit log settles it.",
            fix,
        );
    }
    let evidence = match case.repeat.description.repeat {
        Repetition::Overwritten => {
            "Each writer replaces the other's value with a new one of its own."
        }
        _ if case.repeat.trace.has_two_programs_under_one_name() => {
            "Two accounts write under one name and want different values. They may run different programs, or one program twice."
        }
        _ => "The writers want different values for this field.",
    };
    Fit::Fallback.because(evidence, fix)
}
