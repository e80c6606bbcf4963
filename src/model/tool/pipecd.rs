//! How to make PipeCD leave a field alone. piped v1 accepts `ignoreFields`, and compares without it.

use super::{Fix, Patch, field::Field, patch::ListState};
use crate::model::object::{Document, Kind, ObjectId};

const ON_V1: &str = "on piped v1 only the annotation pipecd.dev/ignore-drift-detection: \"true\" \
                     ignores drift, and it hides all of this object's";

pub(super) fn release(field: &Field<'_>) -> Option<Fix> {
    let Some(entry) = ignored_field(field) else {
        return Some(
            field.edit_as_fix("", &format!("the other writer's value then applies; {ON_V1}")),
        );
    };
    let application =
        ObjectId::new(Kind::new("pipecd.dev", "KubernetesApp"), "", &field.source.name);
    let mut patch = Patch::of(application, None);
    patch.file = Some("app.pipecd.yaml".into());
    let list = ["spec", "driftDetection", "ignoreFields"];
    Some(Fix::patching(
        &format!("{}. Or else, on piped v0 only, ", field.edit()),
        patch.append(&list, ListState::Absent(1), entry.into()),
        format!("with the setting, each deployment still applies the field once; {ON_V1}"),
    ))
}

fn ignored_field(field: &Field<'_>) -> Option<String> {
    let Document { id, api_version, .. } = field.object;
    // PipeCD joins a path with dots, and has no way to write a key that has one.
    let steps = field.path.steps_in(&field.tree)?;
    let path = (!steps.iter().any(|step| step.contains('.'))).then(|| steps.join("."))?;
    let namespace = if id.namespace.is_empty() { "default" } else { &id.namespace };
    Some(format!("{api_version}:{}:{namespace}:{}#{path}", id.kind.name, id.name))
}
