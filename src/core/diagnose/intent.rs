//! Compares what a writer sends with what the server stores.

use std::borrow::Cow;

use foldhash::HashMap;
use serde_json::Value;

use crate::core::fact::Attempt;
use crate::model::{
    cause::Code,
    harmless::item_of,
    object::{Document, Path, Quantity, Segment, tree_of},
    request::{Answer, Known, Request, Target, Verb},
};

/// Fields whose contents are quantities, which the server rewrites in a canonical form.
const QUANTITY_FIELDS: &[&str] =
    &["requests", "limits", "hard", "capacity", "overhead", "sizeLimit", "target"];

/// What a writer sends, from a manifest or from an audit log.
#[derive(Debug)]
pub(crate) struct Intent<'a> {
    sent: Cow<'a, Value>,
    /// It goes to the status, and the server overlooks the rest.
    is_to_status: bool,
    /// It is as the writer wrote it. The server logs an update with its quantities already rewritten.
    pub(super) is_verbatim: bool,
    pub(super) stored_is_known: bool,
    pub(super) file: Option<&'a str>,
    /// That of the file's CRD.
    schema: Option<&'a Value>,
}

impl<'a> Intent<'a> {
    pub(crate) fn of_request(request: &Request<'_>) -> Option<Self> {
        let body = request.body.filter(|_| !matches!(request.answer, Answer::Refused(_)))?;
        Self::of_body(body, Attempt::of(request), request.known == Known::Everything)
    }

    /// The server logs an update as it decoded it, and a patch as it was sent.
    pub(crate) fn of_body(body: &str, attempt: Attempt, stored_is_known: bool) -> Option<Self> {
        Some(Self {
            sent: Cow::Owned(Some(tree_of(body)).filter(Value::is_object)?),
            is_to_status: attempt.target == Target::Status,
            is_verbatim: attempt.verb == Verb::Patch,
            stored_is_known,
            file: None,
            schema: None,
        })
    }

    pub(crate) fn differs_from(&self, stored: &Document<'_>) -> bool {
        self.stored_is_known && !self.compare_with(&stored.tree()).is_empty()
    }

    pub(super) fn of_file(sent: &'a Value, file: &'a str, schema: Option<&'a Value>) -> Self {
        let sent = Cow::Borrowed(sent);
        Self {
            sent,
            is_to_status: false,
            is_verbatim: true,
            stored_is_known: true,
            file: Some(file),
            schema,
        }
    }

    pub(super) fn has_default_for(&self, path: &Path) -> bool {
        let descend = |schema: &'a Value, step: &Segment| match step {
            Segment::Field(name) => {
                schema["properties"].get(name).or(schema.get("additionalProperties"))
            }
            _ => schema.get("items"),
        };
        let field = self.schema.and_then(|schema| path.segments().try_fold(schema, descend));
        field.is_some_and(|field| field.get("default").is_some())
    }

    pub(super) fn sent(&self) -> &Value {
        &self.sent
    }

    pub(super) fn compare_with(&self, stored: &Value) -> Vec<Mismatch> {
        let mut mismatches = Vec::new();
        if !self.is_to_status {
            mismatches = compare(&self.sent, stored);
            // An update sends back the status that it read.
            mismatches.retain(|mismatch| self.is_verbatim || *mismatch != Mismatch::Status);
        } else if let Some(status) = self.sent.get("status") {
            walk(&Path::of(&["status"]), status, &stored["status"], &mut mismatches);
        }
        mismatches
    }

    /// What an old server would store, for when the log has no response.
    pub(super) fn guess_at_stored(&self) -> Option<Value> {
        (!self.stored_is_known).then(|| as_stored_in_v1(&self.sent))
    }
}

/// An HPA that is stored as autoscaling/v1 has its CPU metric last, and the type of each target
/// derived from the field that is set.
pub(super) fn as_stored_in_v1(hpa: &Value) -> Value {
    // The source of the metric, the field that decides, and the type with it and without it.
    const TYPES: [(&str, &str, &str, &str); 5] = [
        ("resource", "averageUtilization", "Utilization", "AverageValue"),
        ("containerResource", "averageUtilization", "Utilization", "AverageValue"),
        ("external", "value", "Value", "AverageValue"),
        ("object", "averageValue", "AverageValue", "Value"),
        ("pods", "averageValue", "AverageValue", "AverageValue"),
    ];
    let mut stored = hpa.clone();
    let Some(Value::Array(metrics)) = stored.pointer_mut("/spec/metrics") else { return stored };
    metrics.sort_by_key(is_cpu_utilization);
    for metric in metrics {
        for (source, field, with, without) in TYPES {
            let target = metric.get_mut(source).and_then(|it| it.get_mut("target"));
            if let Some(target) = target.filter(|it| it["type"].is_string()) {
                target["type"] = if target[field].is_null() { without } else { with }.into();
            }
        }
    }
    stored
}

#[derive(Debug, PartialEq)]
pub(super) enum Mismatch {
    /// The CPU utilization metric is sent before another metric and stored last.
    MetricOrder,
    TargetType {
        path: Path,
        sent: String,
        stored: String,
    },
    QuantityForm {
        path: Path,
        sent: String,
        stored: String,
    },
    EmptyValue(Path),
    Status,
    StringData,
    /// Another value is stored.
    Differs(Path),
    /// It is sent and not stored.
    Dropped(Path),
    /// It is stored and not sent, as a default is, and most of what a patch leaves alone.
    Unsent(Path),
    /// It is sent as null, which removes it, and is stored all the same.
    Restored(Path),
}

impl Mismatch {
    /// Of those in which the server rewrites a field.
    pub(super) fn cause(&self) -> Option<Code> {
        match self {
            Self::MetricOrder => Some(Code::HpaMetricOrder),
            Self::TargetType { .. } => Some(Code::HpaTargetType),
            Self::QuantityForm { .. } => Some(Code::QuantityForm),
            Self::EmptyValue(_) => Some(Code::EmptyValue),
            Self::Status => Some(Code::StatusInManifest),
            _ => None,
        }
    }

    pub(super) fn rewritten_field(&self) -> Option<Path> {
        match self {
            Self::MetricOrder => Some(Path::of(&["spec", "metrics"])),
            Self::TargetType { path, .. }
            | Self::QuantityForm { path, .. }
            | Self::EmptyValue(path) => Some(path.clone()),
            Self::Status => Some(Path::of(&["status"])),
            _ => None,
        }
    }
}

pub(super) fn compare(sent: &Value, stored: &Value) -> Vec<Mismatch> {
    let mut found = Vec::new();
    let mut sent = sent.clone();
    let Some(top) = sent.as_object_mut() else { return found };
    if top.remove("status").is_some_and(|status| !is_hollow(&status)) {
        found.push(Mismatch::Status);
    }
    if top.remove("stringData").is_some() {
        found.push(Mismatch::StringData);
    }
    // Sent and stored metrics are brought into one order, so that the rest can be compared.
    if let Some(Value::Array(metrics)) = sent.pointer_mut("/spec/metrics")
        && has_cpu_last(stored)
        && metrics.iter().rev().skip(1).any(is_cpu_utilization)
    {
        metrics.sort_by_key(is_cpu_utilization);
        found.push(Mismatch::MetricOrder);
    }
    walk(&Path::default(), &sent, stored, &mut found);
    found
}

pub(super) fn metrics(hpa: &Value) -> &[Value] {
    hpa["spec"]["metrics"].as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn is_cpu_utilization(metric: &Value) -> bool {
    metric["resource"]["name"] == "cpu"
        && !metric["resource"]["target"]["averageUtilization"].is_null()
}

/// Whether the HPA has several metrics, in the order that autoscaling/v1 storage produces.
pub(super) fn has_cpu_last(hpa: &Value) -> bool {
    matches!(metrics(hpa), [_, .., last] if is_cpu_utilization(last))
}

pub(super) fn holds_quantities(path: &Path) -> bool {
    !path.is_opaque() && path.names().rev().take(2).any(|name| QUANTITY_FIELDS.contains(&name))
}

/// Such as the `status: {loadBalancer: {}}` that `kubectl create --dry-run` prints.
fn is_hollow(value: &Value) -> bool {
    value.is_null() || value.as_object().is_some_and(|fields| fields.values().all(is_hollow))
}

/// What the server keeps or an export leaves out, whatever the writer sends.
fn is_bookkeeping(path: &Path) -> bool {
    let is_own = ["labels", "annotations"].iter().any(|map| path.starts_with(&["metadata", map]));
    (path.is_metadata() && !is_own)
        || ["apiVersion", "kind"].iter().any(|name| path.starts_with(&[name]))
        || path.last_name() == "creationTimestamp"
}

fn is_empty(value: &Value) -> bool {
    value.as_object().is_some_and(|map| map.is_empty())
        || value.as_array().is_some_and(Vec::is_empty)
}

fn walk(path: &Path, sent: &Value, stored: &Value, found: &mut Vec<Mismatch>) {
    match (sent, stored) {
        (_, Value::Null) if is_empty(sent) => found.push(Mismatch::EmptyValue(path.clone())),
        (Value::Null, Value::Null) => {}
        (Value::Null, _) | (_, Value::Null)
            if is_bookkeeping(path) || is_hollow(stored) && is_hollow(sent) => {}
        (Value::Null, _) => found.push(Mismatch::Restored(path.clone())),
        (_, Value::Null) => found.push(Mismatch::Dropped(path.clone())),
        (Value::Object(fields), Value::Object(stored_fields)) => {
            // The keys with a dollar are a strategic patch's directives.
            let is_deletion = fields.get("$patch").is_some_and(|directive| directive == "delete");
            for (name, value) in
                fields.iter().filter(|(name, _)| !name.starts_with('$') && !is_deletion)
            {
                walk(&path.field(name), value, &stored[name], found);
            }
            let unsent = stored_fields
                .iter()
                .filter(|(name, value)| !fields.contains_key(*name) && !is_hollow(value));
            let unsent = unsent.map(|(name, _)| path.field(name));
            let is_asked_for =
                |field: &Path| !is_bookkeeping(field) && (path.is_status() || !field.is_status());
            found.extend(unsent.filter(is_asked_for).map(Mismatch::Unsent));
        }
        (Value::Array(items), Value::Array(stored_items)) => {
            let by_name: HashMap<_, _> =
                stored_items.iter().rev().map(|stored| (&stored["name"], stored)).collect();
            for (index, item) in items.iter().enumerate() {
                let segment = item_of(path, index, item);
                let twin = match &segment {
                    Segment::Item { value, .. } => by_name.get(value).copied(),
                    _ => stored_items.get(index),
                };
                if let Some(twin) = twin {
                    walk(&path.join(segment), item, twin, found);
                }
            }
        }
        _ => found.extend(compare_scalars(path, sent, stored)),
    }
}

fn compare_scalars(path: &Path, sent: &Value, stored: &Value) -> Option<Mismatch> {
    const TARGET_TYPES: [&str; 3] = ["Utilization", "Value", "AverageValue"];
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let same_amount =
        Quantity::from_json(sent).is_some_and(|q| Some(q) == Quantity::from_json(stored));
    let (path, sent, stored) = (path.clone(), text(sent), text(stored));
    if sent == stored || is_bookkeeping(&path) {
        None
    } else if path.starts_with(&["spec", "metrics"])
        && [&sent, &stored].iter().all(|t| TARGET_TYPES.contains(&t.as_str()))
    {
        Some(Mismatch::TargetType { path, sent, stored })
    } else if same_amount && holds_quantities(&path) {
        Some(Mismatch::QuantityForm { path, sent, stored })
    } else {
        Some(Mismatch::Differs(path))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::{any_json, seeded};

    #[test]
    fn a_reordered_metric_is_compared_with_its_twin() {
        let cpu = json!({"resource": {"name": "cpu", "target": {"averageUtilization": 50}}});
        let queue = |kind, value| json!({"external": {"target": {"type": kind, "value": value}}});
        let sent = json!({"spec": {"metrics": [cpu, queue("AverageValue", "1000m")]}});
        let stored = json!({"spec": {"metrics": [queue("Value", "1"), cpu]}});
        let target = Path::of(&["spec", "metrics"])
            .join(Segment::Index(0))
            .field("external")
            .field("target");
        assert_eq!(
            compare(&sent, &stored),
            [
                Mismatch::MetricOrder,
                Mismatch::TargetType {
                    path: target.field("type"),
                    sent: "AverageValue".into(),
                    stored: "Value".into()
                },
                Mismatch::QuantityForm {
                    path: target.field("value"),
                    sent: "1000m".into(),
                    stored: "1".into()
                },
            ]
        );
    }

    #[test]
    fn a_default_is_only_unsent_and_an_unquoted_number_is_no_mismatch() {
        let sent = json!({"spec": {"limits": {"cpu": 1}, "emptyDir": {}}, "status": {}});
        let stored = json!({"spec": {"limits": {"cpu": "1"}, "emptyDir": {}, "replicas": 1}});
        assert_eq!(compare(&sent, &stored), [Mismatch::Unsent(Path::of(&["spec", "replicas"]))]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn only_a_status_makes_an_object_differ_from_itself(object in any_json(), other in any_json()) {
            compare(&object, &other);
            let mut object = object;
            object.as_object_mut().map(|top| top.remove("status"));
            prop_assert_eq!(compare(&object, &object), []);
        }
    }
}
