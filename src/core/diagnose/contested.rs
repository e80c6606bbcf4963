//! Causes of a `fight` over any field but the replica count.

use super::{
    Case,
    cause::{Fit, Grounds},
};
use crate::model::{
    object::Path,
    shown::Shown,
    text::and_list,
    tool::Fix,
    writer::{Role, Writer},
};

/// Fields that are meant to be filled in after an object is applied.
const INJECTED_FIELDS: &[&str] = &["caBundle"];
/// Managers whose job is to fill in other writers' objects.
const INJECTORS: &[&str] =
    &["cert-manager-cainjector", "cainjector", "pilot-discovery", "admissionsenforcer"];

impl Case<'_> {
    /// The tool's own setting, or else the edit that takes the field out of the writer's hands.
    fn give_up(&self, field: &Path, risk: &str) -> Fix {
        self.release().unwrap_or_else(|| {
            let place = self.writing_source().or(self.sources.first());
            let place = place
                .map_or_else(|| "the manifest".into(), |source| format!("what {source} declares"));
            Fix::new(format!("Remove {field} from {place}"), risk)
        })
    }

    /// The writer that takes the field away.
    fn eraser(&self) -> Option<&Writer> {
        let side = self.repeat.trace.sides.iter().find(|side| side.value == Some(Shown::Absent))?;
        Some(&side.writer)
    }

    fn erased(&self, what: &str) -> Option<Grounds> {
        let eraser = self.eraser()?;
        let keeper = self.names_where(|writer| writer != eraser)?;
        let name = match (eraser.name(), &self.suspects[..]) {
            (Some(name), _) => name.to_string(),
            (None, [suspect]) => format!("the writer that removes it, probably {suspect},"),
            (None, _) => "the writer that removes it, which the audit log names,".into(),
        };
        let fix = self.release().filter(|_| eraser.is(Role::GitOps)).unwrap_or_else(|| {
            Fix::new(
                format!(
                    "Make {name} patch only its own {what}s, or have {keeper} skip this object"
                ),
                format!("whatever relies on {keeper}'s {what} stops working if you turn that off"),
            )
        });
        Fit::Certain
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
    fit.because(
        format!("{declarers} each declare this object in their own way."),
        Fix::new(
            "Declare it in only one of them, and turn off pruning for it in the other first",
            "a tool that prunes deletes the object when it leaves that tool's source",
        ),
    )
}

pub(super) fn aggregated_rules(case: &Case<'_>) -> Option<Grounds> {
    let field = case.field().filter(|field| field.starts_with(&["rules"]))?;
    case.tree.get("aggregationRule")?;
    Fit::Certain.because(
        "The control plane fills in the rules of a ClusterRole that has an aggregationRule.",
        case.give_up(
            field,
            "the role grants nothing for the moment until its rules are filled in again",
        ),
    )
}

pub(super) fn injected_field(case: &Case<'_>) -> Option<Grounds> {
    let field = case.field().filter(|field| !field.is_status())?;
    let is_injector =
        |writer: &Writer| writer.name().is_some_and(|name| INJECTORS.contains(&&**name));
    let known_field =
        INJECTED_FIELDS.contains(&field.last_name()) && case.writers().any(|w| w.is(Role::GitOps));
    let injector = case
        .names_where(is_injector)
        .or_else(|| case.names_where(|writer| known_field && writer.is(Role::Controller)))?;
    case.writers().find(|writer| !is_injector(writer))?;
    Fit::Certain.because(
        format!("{injector} fills in this field, and another writer keeps resetting it."),
        case.give_up(field, &format!("the field is empty until {injector} fills it in again")),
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
    let [manager] = &case.managers[..] else { return None };
    case.writers()
        .all(|writer| writer.is(Role::Controller) || writer.is(Role::Command))
        .then_some(())?;
    Fit::Possible.because(
        format!("Every value comes from {manager}, so two instances of it disagree, or one undoes its own work."),
        Fix::new(
            format!("Look for a second installation of {manager}, or replicas without leader election, and give each its own objects"),
            "objects that only the removed instance served go unmanaged",
        ),
    )
}

pub(super) fn contested_field(case: &Case<'_>) -> Option<Grounds> {
    let field = case.field()?;
    let fix = case.release().unwrap_or_else(|| {
        Fix::new(
            format!("Decide which writer owns {field}, and stop the other from setting it or give both the same value"),
            "the value of the writer that gives way no longer applies",
        )
    });
    Fit::Fallback.because("The writers want different values for this field.", fix)
}
