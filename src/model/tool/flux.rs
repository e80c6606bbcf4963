//! How to make Flux leave a field alone.
//!
//! kustomize-controller carries an ignored field's live value into its apply by replacing the
//! manifest's, so a rule must name a path that the manifest has. It also takes over what managers
//! named `kubectl…` own, and then applies without it. No ignore rule prevents that.

use serde_json::{Value, json};

use super::{
    Fix,
    field::{Declared, Field},
};
use crate::model::object::Path;

const OWN_MANAGER: &str = "have kubectl write with --field-manager=flux-client-side-apply";
const KEEP_ALIKE: &str = "a declared value must be kept like the other writer's from then on";

pub(super) fn release_from_kustomization(field: &Field<'_>) -> Option<Fix> {
    let (edit, is_with_kubectl) = (field.edit(), field.conflict.is_with_kubectl);
    if field.conflict.declared != Declared::Nothing {
        let needs_flag = is_with_kubectl && field.can_be_left_out();
        let edit = if needs_flag { format!("{edit}, and {OWN_MANAGER}") } else { edit };
        return Some(or_ignore(field, edit, field.path, "Git no longer corrects this field"));
    }
    Some(match (field.atomic_parent(), is_with_kubectl) {
        (None, true) => Fix::new(
            format!("{edit}, or {OWN_MANAGER}. Or else add to the manifest"),
            "with the annotation, Flux keeps every field that kubectl adds to this object",
        )
        .with(json!({"metadata": {"annotations": {"kustomize.toolkit.fluxcd.io/ssa": "Merge"}}})),
        // Flux takes the parent from kubectl even if the manifest lacks it.
        (Some(parent), true) => Fix::new(
            format!(
                "{edit}. Only if the manifest has no {parent} at all is it enough to {OWN_MANAGER}"
            ),
            KEEP_ALIKE,
        ),
        (Some(parent), false) => {
            let risk =
                format!("{KEEP_ALIKE}; with the rule, Git no longer changes any of {parent}");
            or_ignore(field, edit, &parent, &risk)
        }
        (None, false) => Fix::new(
            format!(
                "{edit}. Or, if the manifest has the field with an empty value, leave that out"
            ),
            KEEP_ALIKE,
        ),
    })
}

fn or_ignore(field: &Field<'_>, edit: String, ignored: &Path, risk: &str) -> Fix {
    let Some(rule) = rule(field, ignored) else { return Fix::new(edit, risk) };
    let action = format!(
        "{edit}. Or else, with kustomize-controller 1.9 or later, add to the Kustomization"
    );
    Fix::new(action, risk).with(json!({"spec": {"ignore": [rule]}}))
}

pub(super) fn release_from_helm_release(field: &Field<'_>) -> Option<Fix> {
    let risk = "drift in this field goes uncorrected, and each upgrade may still set it once";
    let fix = Fix::new(format!("In {}, add", field.source), risk);
    Some(fix.with(json!({"spec": {"driftDetection": {"ignore": [rule(field, field.path)?]}}})))
}

/// Flux reads a target's values as regular expressions.
fn rule(field: &Field<'_>, ignored: &Path) -> Option<Value> {
    let target = field.target(|text| regex::escape(text).replace(r"\-", "-"));
    Some(json!({"paths": [ignored.pointer_in(&field.tree)?], "target": target}))
}
