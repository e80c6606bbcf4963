//! `metadata.managedFields`: which manager owns which fields.

use std::borrow::Cow;

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    Path, Segment,
    members::{Member, Members, Text},
};
use crate::time::Time;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub(crate) enum Operation {
    Apply,
    #[default]
    #[serde(other)]
    Update,
}

#[derive(Debug)]
pub(crate) struct Entry<'a> {
    pub(crate) manager: Cow<'a, str>,
    pub(crate) operation: Operation,
    pub(crate) api_version: Cow<'a, str>,
    pub(crate) subresource: Cow<'a, str>,
    time: Option<jiff::Timestamp>,
    fields_v1: Option<&'a str>,
}

/// `None` if the member is there and has another shape.
fn read<'a, T: Deserialize<'a> + Default>(entry: &Members<'a>, key: &str) -> Option<T> {
    entry
        .get(key)
        .map_or_else(|| Some(T::default()), |member| serde_json::from_str(member.text).ok())
}

impl<'a> Entry<'a> {
    pub(super) fn all_of(managed_fields: Member<'a>) -> Option<Vec<Self>> {
        managed_fields
            .into_items()?
            .into_iter()
            .map(|item| Self::of(&item.into_members()?))
            .collect()
    }

    fn of(entry: &Members<'a>) -> Option<Self> {
        let text = |key| read(entry, key).map(|Text(text)| text);
        Some(Self {
            manager: text("manager")?,
            operation: read(entry, "operation")?,
            api_version: text("apiVersion")?,
            subresource: text("subresource")?,
            time: read(entry, "time")?,
            fields_v1: entry
                .get("fieldsV1")
                .map(|fields| fields.text)
                .filter(|text| *text != "null"),
        })
    }

    pub(crate) fn time(&self) -> Option<Time> {
        self.time.map(Time::from)
    }

    /// Whether a client wrote under this name. The server also makes up entries of its own.
    pub(crate) fn is_writer(&self) -> bool {
        !matches!(
            &*self.manager,
            "" | "before-first-apply" | "ancient-changes" | "kubectl-last-applied"
        )
    }

    pub(crate) fn fields_text(&self) -> &'a str {
        self.fields_v1.unwrap_or("{}")
    }

    pub(crate) fn fields(&self) -> FieldSet {
        FieldSet(serde_json::from_str(self.fields_text()).unwrap_or_default())
    }
}

/// How firmly an entry holds a field, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Claim {
    /// It owns something inside the field; others may own the rest.
    Partly,
    /// It owns a value that contains the field.
    Around,
    Exactly,
}

/// One entry's fields, in the FieldsV1 notation.
pub(crate) struct FieldSet(Value);

impl FieldSet {
    pub(crate) fn claim(&self, path: &Path) -> Option<Claim> {
        children(&self.0).next()?;
        claim(&self.0, path.segments())
    }

    /// Fields that the entry owns and `object` lacks. An applier that sent them sent them empty.
    pub(crate) fn missing_from(&self, object: &Value) -> Vec<Path> {
        let mut missing = Vec::new();
        collect_missing(&self.0, object, &Path::default(), &mut missing);
        missing
    }
}

fn children(node: &Value) -> impl Iterator<Item = (&String, &Value)> {
    node.as_object().into_iter().flatten().filter(|(name, _)| *name != ".")
}

fn item_keys(name: &str) -> Option<Map<String, Value>> {
    serde_json::from_str(name.strip_prefix("k:")?).ok()
}

fn claim<'a>(node: &Value, mut rest: impl Iterator<Item = &'a Segment> + Clone) -> Option<Claim> {
    let is_leaf = node.as_object()?.is_empty();
    let Some(segment) = rest.next() else {
        return Some(if is_leaf { Claim::Exactly } else { Claim::Partly });
    };
    if is_leaf {
        return Some(Claim::Around);
    }
    children(node)
        .filter(|(name, _)| may_name(name, segment))
        .filter_map(|(_, child)| claim(child, rest.clone()))
        .max()
}

/// The server may key a list by other fields than the path does; then any item may be the one.
fn may_name(name: &str, segment: &Segment) -> bool {
    match segment {
        Segment::Field(field) => name.strip_prefix("f:") == Some(field),
        Segment::Item { key, value } => {
            item_keys(name).is_some_and(|keys| keys.get(key).is_none_or(|found| found == value))
        }
        Segment::Member(member) => name
            .strip_prefix("v:")
            .is_some_and(|text| serde_json::from_str::<String>(text).is_ok_and(|v| v == *member)),
        Segment::Index(_) => name.starts_with("k:"),
    }
}

fn collect_missing(node: &Value, object: &Value, path: &Path, missing: &mut Vec<Path>) {
    if let Some(items) = object.as_array() {
        return collect_missing_in_items(node, items, path, missing);
    }
    for (name, child) in children(node) {
        if let Some(field) = name.strip_prefix("f:") {
            match &object[field] {
                Value::Null => missing.push(path.field(field)),
                value => collect_missing(child, value, &path.field(field), missing),
            }
        }
    }
}

fn collect_missing_in_items(node: &Value, items: &[Value], path: &Path, missing: &mut Vec<Path>) {
    let mut owned =
        children(node).filter_map(|(name, child)| Some((item_keys(name)?, child))).peekable();
    // All items of a list are keyed by the same fields.
    let Some(names) = owned.peek().map(|(keys, _)| Vec::from_iter(keys.keys().cloned())) else {
        return;
    };
    let mut owned: HashMap<_, _> = owned.collect();
    for (index, item) in items.iter().enumerate() {
        let keys: Map<_, _> =
            names.iter().map_while(|name| Some((name.clone(), item.get(name)?.clone()))).collect();
        if let Some(child) = owned.remove(&keys) {
            let segment = keys.get("name").map_or(Segment::Index(index), |name| Segment::Item {
                key: "name".into(),
                value: name.clone(),
            });
            collect_missing(child, item, &path.join(segment), missing);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn fields() -> FieldSet {
        FieldSet(json!({
            "f:metadata": {"f:finalizers": {".": {}, "v:\"a/b\"": {}}},
            "f:spec": {
                "f:selector": {},
                "f:containers": {"k:{\"name\":\"app\"}": {".": {}, "f:image": {}, "f:env": {}}},
                "x:future": {},
            },
        }))
    }

    #[test]
    fn claims_follow_items_members_and_atomic_values() {
        let container = |name: &str| {
            let item = Segment::Item { key: "name".into(), value: name.into() };
            Path::of(&["spec", "containers"]).join(item)
        };
        let finalizer =
            |name: &str| Path::of(&["metadata", "finalizers"]).join(Segment::Member(name.into()));
        let cases = [
            (container("app").field("image"), Some(Claim::Exactly)),
            (container("app"), Some(Claim::Partly)),
            (container("sidecar").field("image"), None),
            (Path::of(&["spec", "selector", "app"]), Some(Claim::Around)),
            (finalizer("a/b"), Some(Claim::Exactly)),
            (finalizer("c/d"), None),
        ];
        for (path, expected) in cases {
            assert_eq!(fields().claim(&path), expected, "{path}");
        }
    }

    #[test]
    fn an_empty_set_claims_nothing() {
        assert_eq!(FieldSet(json!({})).claim(&Path::of(&["spec"])), None);
    }

    #[test]
    fn owned_fields_that_are_not_stored_are_listed() {
        let object = json!({
            "metadata": {"finalizers": ["a/b"]},
            "spec": {"selector": {}, "containers": [{"name": "app", "image": "x"}]},
        });
        let missing = fields().missing_from(&object);
        assert_eq!(missing.len(), 1);
        assert_eq!(missing[0].to_string(), "spec.containers[name=app].env");
    }
}
