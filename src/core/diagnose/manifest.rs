//! Says which differences between a manifest and its stored object make a tool loop or stay out of
//! sync. It stages the loop that would follow, and diagnoses it with the usual rules.

use serde_json::{Value, json};

use super::{
    Case, Context, Intent, cause,
    intent::{self, Mismatch},
};
use crate::{
    core::{
        describe::Repeat,
        signal::{Side, Trace},
        store::Index,
    },
    model::{
        cause::{Cause, Code},
        finding::Diagnosis,
        object::{Document, Entry, Path, Segment, whole_number},
        pattern::Pattern,
        tool::Source,
        writer::{Role, Writer},
    },
};

/// `origin` names the manifest's file.
pub(crate) fn compare_manifest(
    manifest: &Value,
    origin: &str,
    object: &Document<'_>,
    index: &Index,
) -> Vec<Diagnosis> {
    let intent = Intent::of_file(manifest, origin);
    let context = Context { intent: Some(&intent), ..Context::of(index) };
    let source = Source::all_of(object, &[]).into_iter().next();
    let name = source.as_ref().and_then(Source::manager).unwrap_or("the applier");
    let applier = Writer::named(name, Role::GitOps);
    let mismatches = intent::compare(manifest, &object.tree());

    let staged = |pattern, field: Option<Path>, opponent: Option<Writer>| {
        let sides = [applier.clone()]
            .into_iter()
            .chain(opponent)
            .map(|writer| Side { writer, value: None });
        Repeat::unmeasured(pattern, field, Trace { sides: sides.collect(), ..Trace::default() })
    };
    let conclude = |repeat: Repeat, story: String, causes: fn(&Case<'_>) -> Vec<Cause>| {
        let case = Case::new(&repeat, object, &context);
        let mut causes = causes(&case);
        causes.iter_mut().for_each(|cause| add_fragment(cause, &mismatches, &case));
        let fields = repeat.field.clone().map_or_else(
            || mismatches.iter().filter_map(Mismatch::rewritten_field).collect(),
            |field| vec![field],
        );
        // No write has been seen, so no writer is proven.
        let suspects = case
            .managers
            .iter()
            .filter(|manager| object.entries.iter().any(|e| *e.manager == ***manager))
            .cloned()
            .collect();
        let diagnosis =
            Diagnosis { managers: Vec::new(), suspects, ..case.conclude(story, causes, fields) };
        (!diagnosis.causes.is_empty()).then_some(diagnosis)
    };

    let unchanged = conclude(
        staged(Pattern::Noop, None, None),
        format!("the server does not store {origin} as it is written"),
        cause::of_manifest,
    );
    let fights = contested(manifest, &mismatches, object, index).into_iter().filter_map(
        |(field, opponent)| {
            let other = opponent.name().map_or("an autoscaler", |name| name);
            let story = format!("{origin} sets {field}, and so does {other}");
            conclude(staged(Pattern::Fight, Some(field), Some(opponent)), story, cause::find)
        },
    );
    fights.chain(unchanged).collect()
}

/// The fields that the manifest would keep taking from another writer.
fn contested(
    manifest: &Value,
    mismatches: &[Mismatch],
    object: &Document<'_>,
    index: &Index,
) -> Vec<(Path, Writer)> {
    let mut contested = Vec::new();
    if whole_number(&manifest["spec"]["replicas"]).is_some()
        && index.hpas_of(&object.id).next().is_some()
    {
        contested.push((Path::of(&["spec", "replicas"]), Writer::PresumedAutoscaler));
    }
    if manifest.get("aggregationRule").is_some() && manifest["rules"].is_array() {
        let aggregator = Writer::named("clusterrole-aggregation-controller", Role::BuiltIn);
        contested.push((Path::of(&["rules"]), aggregator));
    }
    // Any other difference is a change that waits to be applied, unless a controller made it.
    let largest = object
        .entries
        .iter()
        .filter(|entry| entry.subresource.is_empty())
        .max_by_key(|entry| entry.fields_text().len());
    let is_controller = |entry: &&Entry<'_>| {
        entry.is_writer()
            && Role::of(&entry.manager, object) == Role::Controller
            && largest.is_some_and(|main| main.manager != entry.manager)
    };
    for mismatch in mismatches {
        if let Mismatch::Differs(path) = mismatch
            && !contested.iter().any(|(known, _)| path.is_within(known))
            && let Some(owner) = object
                .entries
                .iter()
                .filter(is_controller)
                .find(|entry| entry.fields().claim(path).is_some())
        {
            contested.push((path.clone(), Writer::proven(owner, object)));
        }
    }
    contested
}

/// Gives the fix the corrected part of the manifest, in which null stands for what is to go.
fn add_fragment(cause: &mut Cause, mismatches: &[Mismatch], case: &Case<'_>) {
    let code = cause.code;
    // Another kind's metrics can hold credentials.
    let is_hpa = case.object.id.kind.is_hpa();
    let mut fragment = json!({});
    let mut put = |path: &Path, value: Value| *place_of(&mut fragment, path) = value;
    for mismatch in mismatches {
        match (code, mismatch) {
            (Code::QuantityForm, Mismatch::QuantityForm { path, stored, .. })
                if !(is_hpa && path.starts_with(&["spec", "metrics"])) =>
            {
                put(path, stored.as_str().into());
            }
            // The list is replaced as a whole.
            (Code::HpaMetricOrder, Mismatch::MetricOrder)
            | (Code::HpaTargetType, Mismatch::TargetType { .. })
            | (Code::QuantityForm, Mismatch::QuantityForm { .. })
                if is_hpa =>
            {
                put(&Path::of(&["spec", "metrics"]), case.tree["spec"]["metrics"].clone())
            }
            (Code::EmptyValue, Mismatch::EmptyValue(path)) => put(path, Value::Null),
            (Code::StatusInManifest, Mismatch::Status) => put(&Path::of(&["status"]), Value::Null),
            _ => {}
        }
    }
    if let Some(field) = case.field().filter(|_| code != Code::DeclaredTwice) {
        put(field, Value::Null);
    }
    if cause.fix.setting.is_none() && fragment != json!({}) {
        cause.fix.setting = Some(fragment);
    }
}

/// Makes the maps and list items that lead to `path`.
fn place_of<'a>(fragment: &'a mut Value, path: &Path) -> &'a mut Value {
    path.segments().fold(fragment, |node, segment| {
        let (item, known) = match segment {
            Segment::Field(name) if node.is_object() || node.is_null() => return &mut node[name],
            Segment::Item { key, value } => (
                json!({key: value}),
                node.as_array().and_then(|items| items.iter().position(|item| item[key] == *value)),
            ),
            _ => (json!({}), None),
        };
        let mut items = node.as_array_mut().map(std::mem::take).unwrap_or_default();
        let index = known.unwrap_or(items.len());
        items.extend(known.is_none().then_some(item));
        *node = items.into();
        &mut node[index]
    })
}
