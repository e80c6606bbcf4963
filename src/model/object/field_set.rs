//! The fields that one entry of managedFields owns.

use foldhash::HashMap;
use serde_json::{Map, Value};

use super::{Path, Segment};

/// How firmly an entry holds a field, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Claim {
    /// It owns something inside the field; others may own the rest.
    Partly,
    /// It owns a value that contains the field.
    Around,
    Exactly,
}

pub(crate) struct FieldSet {
    /// It owns the value here as a whole.
    is_leaf: bool,
    children: Vec<(Name, Self)>,
}

enum Name {
    Field(String),
    /// The list item whose fields have these values.
    Item(Map<String, Value>),
    Member(String),
}

impl Name {
    /// `None` for `.`, which stands for the parent itself, and for notations that are not known.
    fn parse(text: &str) -> Option<Self> {
        match text.split_once(':')? {
            ("f", field) => Some(Self::Field(field.into())),
            ("k", keys) => serde_json::from_str(keys).ok().map(Self::Item),
            ("v", member) => serde_json::from_str(member).ok().map(Self::Member),
            _ => None,
        }
    }

    /// The server may key a list by other fields than the path does; then any item may be the one.
    fn may_be(&self, segment: &Segment) -> bool {
        match (self, segment) {
            (Self::Field(name), Segment::Field(wanted))
            | (Self::Member(name), Segment::Member(wanted)) => name == wanted,
            (Self::Item(keys), Segment::Item { key, value }) => {
                keys.get(key).is_none_or(|found| found == value)
            }
            (Self::Item(_), Segment::Index(_)) => true,
            _ => false,
        }
    }
}

impl FieldSet {
    /// Reads the FieldsV1 notation.
    pub(super) fn of(notation: Value) -> Self {
        let Value::Object(members) = notation else {
            return Self { is_leaf: false, children: Vec::new() };
        };
        let child = |(name, child): (String, Value)| Some((Name::parse(&name)?, Self::of(child)));
        Self {
            is_leaf: members.is_empty(),
            children: members.into_iter().filter_map(child).collect(),
        }
    }

    pub(crate) fn claim(&self, path: &Path) -> Option<Claim> {
        self.children.first()?;
        self.claim_on(path.segments())
    }

    fn claim_on<'a>(&self, mut rest: impl Iterator<Item = &'a Segment> + Clone) -> Option<Claim> {
        match (rest.next(), self.is_leaf) {
            (None, true) => Some(Claim::Exactly),
            (None, false) => Some(Claim::Partly),
            (Some(_), true) => Some(Claim::Around),
            (Some(segment), false) => {
                let named = self.children.iter().filter(|(name, _)| name.may_be(segment));
                named.filter_map(|(_, child)| child.claim_on(rest.clone())).max()
            }
        }
    }

    /// Fields that the entry owns and `object` lacks. An applier that sent them sent them empty.
    pub(crate) fn missing_from(&self, object: &Value) -> Vec<Path> {
        let mut missing = Vec::new();
        self.collect_missing(object, &Path::default(), &mut missing);
        missing
    }

    fn collect_missing(&self, object: &Value, path: &Path, missing: &mut Vec<Path>) {
        let mut items = HashMap::default();
        for (name, child) in &self.children {
            match name {
                Name::Field(field) => match &object[field] {
                    Value::Null => missing.push(path.field(field)),
                    value => child.collect_missing(value, &path.field(field), missing),
                },
                Name::Item(keys) => drop(items.insert(keys, child)),
                Name::Member(_) => {}
            }
        }
        // All items of a list are keyed by the same fields.
        let Some((Name::Item(first), _)) = self.children.first() else { return };
        for (index, item) in object.as_array().into_iter().flatten().enumerate() {
            let value_of = |key: &String| Some((key.clone(), item.get(key)?.clone()));
            let keys: Map<_, _> = first.keys().map_while(value_of).collect();
            if let Some(child) = items.remove(&keys) {
                let segment = keys.get("name").map_or(Segment::Index(index), |name| {
                    Segment::Item { key: "name".into(), value: name.clone() }
                });
                child.collect_missing(item, &path.join(segment), missing);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn fields() -> FieldSet {
        FieldSet::of(json!({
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
        assert_eq!(FieldSet::of(json!({})).claim(&Path::of(&["spec"])), None);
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
