//! How to make Argo CD leave a field alone.
//!
//! `ignoreDifferences` ends the loop, but each sync still sets the field. `RespectIgnoreDifferences`
//! prevents that: a sync then copies the live values into the manifest with a strategic merge patch.
//! Such a patch replaces a list without a merge key as a whole, and so undoes every commit to it.

use serde_json::{Value, json};

use super::{
    Fix,
    field::{Declared, Field},
};
use crate::model::object::{Kind, Path, Segment};

const POD_SPECS: &[&[&str]] = &[
    &["spec", "jobTemplate", "spec", "template", "spec"],
    &["spec", "template", "spec"],
    &["template", "spec"],
    &["spec"],
];
/// Maps whose values are always strings.
const STRING_MAPS: &[&str] = &["annotations", "labels", "nodeSelector"];

pub(super) fn release(field: &Field<'_>) -> Option<Fix> {
    let Field { source, path, .. } = field;
    let mut rule = field.target(str::to_owned);
    if path.segments().all(|segment| matches!(segment, Segment::Field(_))) {
        rule["jsonPointers"] = json!([path.pointer_in(&Value::Null)?]);
    } else {
        rule["jqPathExpressions"] = json!([path.jq()]);
    }
    let mut spec = json!({"ignoreDifferences": [rule]});

    let declared = field.conflict.declared;
    let frozen = frozen_by_respect(&field.object.id.kind, path, field.stored(), declared);
    let is_whole_list = frozen.is_some() && field.stored().is_some_and(Value::is_array);
    let place = if declared == Declared::Generated || is_whole_list {
        format!("{}. Or else, in the application", field.edit())
    } else {
        format!("In {source}")
    };
    let fix = match frozen {
        None => {
            spec["syncPolicy"] = json!({"syncOptions": ["RespectIgnoreDifferences=true"]});
            Fix::new(
                format!("{place}, add"),
                "Git then sets this field only when the object is created; the sync option holds \
                 for all of the application's ignoreDifferences, and an entry inside a list without \
                 a merge key, such as tolerations, then stops every commit to that list",
            )
        }
        Some(list) => {
            let what = if is_whole_list { "list" } else { "field" };
            let by_position = path.segments().any(|segment| matches!(segment, Segment::Index(_)));
            let position =
                if by_position { "; the entry goes by position in the list" } else { "" };
            Fix::new(
                format!("{place}, unless its syncOptions respect ignored differences, add"),
                format!(
                    "a commit that changes only this {what} is not noticed, and the application \
                     says Synced; any other sync resets the {what} once{position}; if syncs respect \
                     ignored differences, no later commit to {list} arrives"
                ),
            )
        }
    };
    Some(fix.with(json!({"spec": spec})))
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

/// Whether the list is known to have a merge key.
fn merges(kind: &Kind, list: &Path) -> bool {
    // Argo CD has the merge keys only of the kinds that client-go knows.
    if kind.is_custom() || matches!(&*kind.group, "apiextensions.k8s.io" | "apiregistration.k8s.io")
    {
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
