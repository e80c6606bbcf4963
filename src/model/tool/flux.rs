//! How to make Flux leave a field alone.
//!
//! kustomize-controller carries an ignored field's live value into its apply by replacing the
//! manifest's, so a rule must name a path that the manifest has. It also takes over what managers
//! named `kubectl…` own, and then applies without it. No ignore rule prevents that.

use serde_json::{Value, json};

use super::{
    Fix, Patch,
    field::{Declared, Field},
};
use crate::model::object::Path;

const OWN_MANAGER: &str = "have kubectl write with --field-manager=flux-client-side-apply";
const KEEP_ALIKE: &str = "a declared value must be kept like the other writer's from then on";

pub(super) fn release_from_kustomization(field: &Field<'_>) -> Option<Fix> {
    let (edit, is_with_kubectl) = (field.edit(), field.conflict.is_with_kubectl);
    if field.conflict.declared != Declared::Nothing {
        let needs_flag = is_with_kubectl && field.can_be_left_out();
        let also = if needs_flag { format!(", and {OWN_MANAGER}") } else { String::new() };
        return Some(or_ignore(field, &also, field.path, "Git no longer corrects this field"));
    }
    Some(match (field.atomic_parent(), is_with_kubectl) {
        (None, true) => Fix::patching(
            &format!("{edit}, or {OWN_MANAGER}. Or else, "),
            Patch::of(field.object.id.clone(), Some(field.source.clone()))
                .set(&["metadata", "annotations", "kustomize.toolkit.fluxcd.io/ssa"], "Merge"),
            "with the annotation, Flux keeps every field that kubectl adds to this object",
        ),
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
            or_ignore(field, "", &parent, &risk)
        }
        (None, false) => Fix::new(
            format!(
                "{edit}. Or, if the manifest has the field with an empty value, leave that out"
            ),
            KEEP_ALIKE,
        ),
    })
}

/// An older CRD would drop `spec.ignore` without a word, so the patch has it only on proof.
fn or_ignore(field: &Field<'_>, also: &str, ignored: &Path, risk: &str) -> Fix {
    let patch = rule(field, ignored).and_then(|rule| field.adding(rule));
    match (patch, ignored.pointer_in(&field.tree)) {
        (Some(patch), _) if field.setup.flux_can_ignore => {
            Fix::patching(&format!("{}{also}. Or else, ", field.edit()), patch, risk)
        }
        (_, Some(pointer)) => {
            let newer = format!("from kustomize-controller 1.9, spec.ignore can name {pointer}");
            field.edit_as_fix(&format!("{also} ({newer} instead)"), risk)
        }
        (_, None) => field.edit_as_fix(also, risk),
    }
}

pub(super) fn release_from_helm_release(field: &Field<'_>) -> Option<Fix> {
    let risk = "drift in this field goes uncorrected, and each upgrade may still set it once";
    Some(Fix::patching("", field.adding(rule(field, field.path)?)?, risk))
}

/// Flux reads a target's values as regular expressions.
fn rule(field: &Field<'_>, ignored: &Path) -> Option<Value> {
    let target = field.target(|text| regex::escape(text).replace(r"\-", "-"));
    Some(json!({"paths": [ignored.pointer_in(&field.tree)?], "target": target}))
}
