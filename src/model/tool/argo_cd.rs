//! How to make Argo CD leave a field alone.
//!
//! `ignoreDifferences` ends the loop, but each sync still sets the field. `RespectIgnoreDifferences`
//! prevents that: a sync then copies the live values into the manifest with a strategic merge patch.
//! Such a patch replaces a list without a merge key as a whole, and so undoes every commit to it.

use serde_json::{Value, json};

use super::{
    Fix, IgnoreRule, Setup, SyncSettings,
    field::{Declared, Field},
    patch::ListState,
    settings::{RESPECT, SYNC_OPTIONS},
};
use crate::model::object::{Kind, Path, Segment};

const ONLY_AT_CREATION: &str = "Git then sets this field only when the object is created";
const UNLESS_RESPECTED: &str = "unless its syncOptions respect ignored differences, ";
const POD_SPECS: &[&[&str]] = &[
    &["spec", "jobTemplate", "spec", "template", "spec"],
    &["spec", "template", "spec"],
    &["template", "spec"],
    &["spec"],
];
/// Maps whose values are always strings.
const STRING_MAPS: &[&str] = &["annotations", "labels", "nodeSelector"];

pub(super) fn release(field: &Field<'_>) -> Option<Fix> {
    let Field { path, setup: Setup { settings, .. }, .. } = field;
    let mut rule = field.target(str::to_owned);
    if path.is_plain() {
        rule["jsonPointers"] = json!([path.pointer_in(&Value::Null)?]);
    } else {
        rule["jqPathExpressions"] = json!([path.jq()]);
    }
    let patch = field.adding(rule)?;

    let declared = field.conflict.declared;
    let frozen = frozen_by_respect(&field.object.id.kind, path, field.stored(), declared);
    let is_whole_list = frozen.is_some() && field.stored().is_some_and(Value::is_array);
    let lead = match declared == Declared::Generated || is_whole_list {
        true => format!("{}. Or else, ", field.edit()),
        false => String::new(),
    };
    let respects = settings.and_then(SyncSettings::respects_rules);
    let what = if is_whole_list { "list" } else { "field" };
    let by_position = path.segments().any(|segment| matches!(segment, Segment::Index(_)));
    let position = if by_position { "; the entry goes by position in the list" } else { "" };
    let unrespected = format!(
        "a commit that changes only this {what} is not noticed, and the application says Synced; \
         any other sync resets the {what} once{position}"
    );
    Some(match frozen {
        Some(list) if respects == Some(true) => field.edit_as_fix(
            "",
            &format!(
                "the other writer's value then applies; do not ignore the field, since the \
                 application respects ignored differences, and no later commit to {list} would arrive"
            ),
        ),
        Some(list) => {
            let unless = if respects.is_none() { UNLESS_RESPECTED } else { "" };
            Fix::patching(&format!("{lead}{unless}"), patch, unrespected).risking(&format!(
                "if syncs respect ignored differences, no later commit to {list} arrives"
            ))
        }
        None if respects == Some(true) => Fix::patching(&lead, patch, ONLY_AT_CREATION),
        None if settings.is_some_and(|it| it.rules.iter().any(may_freeze_a_list)) => {
            Fix::patching(&lead, patch, unrespected).risking(
                "do not have syncs respect ignored differences, since another entry may then stop \
                 every commit to a list",
            )
        }
        None => {
            let options = settings.map_or(ListState::Absent(2), |it| it.option_list);
            let patch = patch.append(SYNC_OPTIONS, options, RESPECT.into());
            Fix::patching(&lead, patch, ONLY_AT_CREATION).risking(
                "the sync option holds for all of the application's ignoreDifferences, and an entry \
                 inside a list without a merge key, such as tolerations, then stops every commit to \
                 that list",
            )
        }
    })
}

/// The rule's objects are not at hand, so a list is told by its name.
fn may_freeze_a_list(rule: &IgnoreRule) -> bool {
    let freezes = |path: &Path| {
        let name = path.last_name();
        let is_list = name.is_empty()
            || (name.ends_with('s') && !name.ends_with("Seconds"))
            || matches!(name, "command" | "env" | "envFrom");
        let is_list =
            is_list && !is_never_a_list(&rule.kind(), path) && !STRING_MAPS.contains(&name);
        let stored = if is_list { json!([]) } else { json!(0) };
        frozen_by_respect(&rule.kind(), path, Some(&stored), Declared::Value).is_some()
    };
    !rule.managers.is_empty() || rule.paths.iter().any(freezes)
}

/// The list that no commit would reach if syncs respected an ignored `path`. That is the field
/// itself if it is a list, or if it is not `stored` and nothing rules that out.
pub(crate) fn frozen_by_respect(
    kind: &Kind,
    path: &Path,
    stored: Option<&Value>,
    declared: Declared,
) -> Option<Path> {
    let mut outer = Path::default();
    for segment in path.segments() {
        match segment {
            Segment::Field(_) => {}
            Segment::Item { .. } | Segment::Member(_) if merges(kind, &outer) => {}
            _ => return Some(outer),
        }
        outer = outer.join(segment.clone());
    }
    let may_be_list = stored.map_or_else(|| !is_never_a_list(kind, path), Value::is_array);
    (may_be_list && declared != Declared::Placeholder).then_some(outer)
}

fn is_never_a_list(kind: &Kind, path: &Path) -> bool {
    let holder = path.parent();
    path.is_replicas()
        || !matches!(path.segments().next_back(), Some(Segment::Field(_)))
        || STRING_MAPS.contains(&holder.last_name())
        || (!kind.is_custom() && matches!(holder.last_name(), "data" | "env"))
}

/// Argo CD has the merge keys and the types only of the kinds that client-go knows.
pub(crate) fn argo_cd_knows(kind: &Kind) -> bool {
    !kind.is_custom() && !matches!(&*kind.group, "apiextensions.k8s.io" | "apiregistration.k8s.io")
}

/// Whether the list is known to have a merge key.
fn merges(kind: &Kind, list: &Path) -> bool {
    if !argo_cd_knows(kind) {
        return false;
    }
    let names = Vec::from_iter(list.names());
    match names[..] {
        ["metadata", "finalizers"] | ["webhooks"] => true,
        ["spec", "ports"] => kind.is("", "Service"),
        _ => matches!(
            POD_SPECS.iter().find_map(|pod_spec| names.strip_prefix(*pod_spec)),
            Some(
                ["containers" | "initContainers" | "volumes"]
                    | ["containers" | "initContainers", "env" | "ports" | "volumeMounts"]
            )
        ),
    }
}
