//! A finding keeps its fix while it is open, across restarts too. This takes back the saved fixes
//! that today's rules would not give, and that can do harm.

use super::checksum::is_named_a_checksum;
use crate::model::{
    cause::{Cause, Code},
    finding::Diagnosis,
    object::Path,
    text::shell_word,
    tool::{Declared, Fix, frozen_by_respect},
};

/// For a diagnosis of an earlier revision. The object is not at hand, so no new fix can be made.
pub(crate) fn withdraw_harmful_fixes(diagnosis: &mut Diagnosis) {
    let Diagnosis { object, fields, causes, .. } = diagnosis;
    let Some(field) = fields.first() else { return };
    let may_harm = |cause: &Cause| {
        let spec = &cause.fix.setting.as_ref().unwrap_or_default()["spec"];
        let declared = declared_in(field, cause.code);
        let freezes_list = spec["syncPolicy"].is_object()
            && frozen_by_respect(&object.kind, field, None, declared).is_some();
        let hides_checksum =
            is_named_a_checksum(field) && (cause.code == Code::GeneratedValue || spec.is_object());
        // Whether Flux's manifest has the ignored path was not saved.
        let may_fail_apply =
            spec["ignore"].is_array() && declared == Declared::Value && !field.is_replicas();
        freezes_list || hides_checksum || may_fail_apply
    };
    for cause in causes.iter_mut().filter(|cause| may_harm(cause)) {
        let scope = match &*object.namespace {
            "" => "-A".into(),
            namespace => format!("-n {}", shell_word(namespace)),
        };
        let command = format!("loopwatch scan {scope} --name={}", shell_word(&object.name));
        cause.fix = Fix::new(
            format!("An earlier version of loopwatch gave a fix here that can do harm. `{command}` gives a safe one; add --for if the loop is slow"),
            "if you applied the earlier fix, check that later changes to the object still arrive",
        )
        .with_command(command);
    }
}

fn declared_in(field: &Path, code: Code) -> Declared {
    match code {
        Code::AggregatedRules => Declared::Placeholder,
        _ if super::contested::is_injected(field) => Declared::Placeholder,
        _ => Declared::Value,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{
        model::object::{Kind, Segment},
        testing::diagnosis,
    };

    #[test]
    fn only_a_fix_that_can_do_harm_is_withdrawn() {
        let item = |list: &str| {
            let item = Segment::Item { key: "name".into(), value: "a".into() };
            Path::of(&["spec", "template", "spec", list]).join(item)
        };
        let note = |key| Path::of(&["spec", "template", "metadata", "annotations", key]);
        let replicas = Path::of(&["spec", "replicas"]);
        let respect = json!({"spec": {"ignoreDifferences": [], "syncPolicy": {}}});
        let flux = json!({"spec": {"ignore": []}});
        let cases = [
            (item("tolerations"), Code::ContestedField, &respect, true),
            (item("volumes"), Code::ContestedField, &respect, false),
            (Path::of(&["rules"]), Code::ContestedField, &respect, true),
            (Path::of(&["rules"]), Code::AggregatedRules, &respect, false),
            (replicas.clone(), Code::ReplicasInManifest, &respect, false),
            (note("checksum/secret"), Code::GeneratedValue, &respect, true),
            (note("checksum/secret"), Code::GeneratedValue, &Value::Null, true),
            (note("rollme"), Code::GeneratedValue, &respect, false),
            (Path::of(&["spec", "selector", "team"]), Code::ContestedField, &flux, true),
            (replicas, Code::ReplicasInManifest, &flux, false),
        ];
        for (field, code, setting, is_withdrawn) in cases {
            let setting = Some(setting.clone()).filter(Value::is_object);
            let fix = Fix { setting, ..Fix::new("Add", "none") };
            let mut saved = diagnosis("web", "tool");
            saved.object.kind = Kind::new("apps", "Deployment");
            saved.fields = vec![field.clone()];
            saved.causes =
                vec![Cause { code, certain: false, evidence: String::new(), fix: fix.clone() }];
            withdraw_harmful_fixes(&mut saved);
            let now = &saved.causes[0].fix;
            assert_eq!(*now != fix, is_withdrawn, "{field}");
            assert!(!is_withdrawn || (now.setting.is_none() && now.command.is_some()));
        }
    }
}
