//! How to make PipeCD leave a field alone. piped v1 accepts `ignoreFields`, and compares without it.

use serde_json::json;

use super::{Fix, field::Field};
use crate::model::object::Document;

const ON_V1: &str = "on piped v1 only the annotation pipecd.dev/ignore-drift-detection: \"true\" \
                     ignores drift, and it hides all of this object's";

pub(super) fn release(field: &Field<'_>) -> Option<Fix> {
    let Some(entry) = ignored_field(field) else {
        return Some(Fix::new(
            field.edit(),
            format!("the other writer's value then applies; {ON_V1}"),
        ));
    };
    let fix = Fix::new(
        format!("{}. Or else, on piped v0 only, add to its app.pipecd.yaml", field.edit()),
        format!("with the setting, each deployment still applies the field once; {ON_V1}"),
    );
    Some(fix.with(json!({"spec": {"driftDetection": {"ignoreFields": [entry]}}})))
}

fn ignored_field(field: &Field<'_>) -> Option<String> {
    let Document { id, api_version, .. } = field.object;
    // PipeCD joins a path with dots, and has no way to write a key that has one.
    let steps = field.path.steps_in(&field.tree)?;
    let path = (!steps.iter().any(|step| step.contains('.'))).then(|| steps.join("."))?;
    let namespace = if id.namespace.is_empty() { "default" } else { &id.namespace };
    Some(format!("{api_version}:{}:{namespace}:{}#{path}", id.kind.name, id.name))
}
