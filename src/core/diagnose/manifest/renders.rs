//! Compares two renders of one chart.

use foldhash::HashMap;
use serde_json::Value;

use super::{Flaw, Setting};
use crate::{
    core::diagnose::{
        cause::Fit, checksum::is_named_a_checksum, fresh::PIN_THE_ONE_IN_USE, unchanged::listed,
    },
    model::{
        cause::Code, harmless::item_of, limits, manifest::Manifest, object::Path, pattern::Pattern,
        tool::Fix,
    },
};

pub(crate) fn compare_renders(
    first: &[Manifest],
    second: &[Manifest],
    setting: &Setting<'_>,
) -> Vec<Flaw> {
    let mut twins = HashMap::<_, Vec<&Manifest>>::default();
    second.iter().rev().for_each(|it| twins.entry(&it.id).or_default().push(it));
    let mut differing = Vec::new();
    for manifest in first.iter().filter(|it| it.is_kept_in_sync()) {
        let mut fields = Vec::new();
        match twins.get_mut(&manifest.id).and_then(Vec::pop) {
            Some(twin) => {
                differences(&Path::default(), &manifest.content, &twin.content, &mut fields)
            }
            None => fields.push(Path::of(&["metadata", "name"])),
        }
        fields.retain(|field| !setting.ignores(manifest, field));
        differing.push((manifest, fields));
    }
    // A checksum only follows what it is made from.
    let has_a_source = differing.iter().flat_map(|it| &it.1).any(|it| !is_named_a_checksum(it));
    let flaw = |(manifest, mut fields): (&Manifest, Vec<Path>)| {
        fields.retain(|it| !(has_a_source && is_named_a_checksum(it)));
        let named = listed(Some(&fields[..]).filter(|it| !it.is_empty())?);
        let action = match has_a_source {
            true => format!(
                "Give {named} a fixed value through the chart's values, or take it from a Secret that is created once. If only an order changes, pipe the keys through sortAlpha"
            ),
            false => "Leave the checksum as it is, and pin the value that it is made from".into(),
        };
        let grounds = Fit::Certain.because(
            "Argo CD renders a chart anew for each commit and each hard refresh, and without its function lookup. Helm does so for each upgrade.",
            Fix::new(action, PIN_THE_ONE_IN_USE),
        )?;
        let story = format!("two renders differ in {named}");
        Some(Flaw::new(manifest, (Pattern::Churn, fields), story, (Code::GeneratedValue, grounds)))
    };
    differing.into_iter().filter_map(flaw).collect()
}

fn differences(path: &Path, ours: &Value, theirs: &Value, found: &mut Vec<Path>) {
    let is_in_step = |a: &[Value], b: &[Value]| {
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.is_object() && a["name"] == b["name"])
    };
    match (ours, theirs) {
        _ if ours == theirs || found.len() >= limits::FIELDS => {}
        (Value::Object(a), Value::Object(b)) if a.keys().eq(b.keys()) => {
            a.iter()
                .for_each(|(name, value)| differences(&path.field(name), value, &b[name], found));
        }
        (Value::Array(a), Value::Array(b)) if is_in_step(a, b) => {
            for (index, (ours, theirs)) in a.iter().zip(b).enumerate() {
                differences(&path.join(item_of(path, index, ours)), ours, theirs, found);
            }
        }
        _ => found.push(path.clone()),
    }
}
