//! A fix as data: the object to change, where that is kept, and the edits.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Source, table};
use crate::model::{
    object::{ObjectId, Path, Segment},
    text::and_list,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Patch {
    /// Its namespace is empty if that is not known.
    pub(crate) target: ObjectId,
    /// The file that has its manifest.
    pub(crate) file: Option<String>,
    /// What declares the target, and would undo a change that is made only in the cluster.
    pub(crate) declared_in: Option<Source>,
    edits: Vec<Edit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Edit {
    /// Null removes the field. `pointers` has the JSON pointer of each step of the path.
    Set {
        path: Path,
        pointers: Vec<String>,
        value: Value,
    },
    Append {
        list: Path,
        state: ListState,
        item: Value,
    },
    /// The item at that position, whose `type` is checked, becomes the last.
    MoveLast {
        list: Path,
        index: usize,
        r#type: String,
    },
}

/// What a target has of a list, which decides how a JSON patch can add to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum ListState {
    /// Only so many steps of its path exist.
    Absent(usize),
    Length(usize),
}

impl ListState {
    pub(super) fn of(list: &[&str], object: &Value) -> Self {
        let nodes = list.iter().scan(object, |node, name| {
            *node = &node[name];
            (!node.is_null()).then_some(*node)
        });
        let nodes = Vec::from_iter(nodes);
        match nodes.get(list.len() - 1).and_then(|it| it.as_array()) {
            Some(items) => Self::Length(items.len()),
            None => Self::Absent(nodes.len().min(list.len() - 1)),
        }
    }
}

impl Patch {
    pub(crate) fn of(target: ObjectId, declared_in: Option<Source>) -> Self {
        Self { target, file: None, declared_in, edits: Vec::new() }
    }

    /// `manifest` gives the positions in lists. `None` if it lacks an item on the way.
    pub(crate) fn set_in(mut self, manifest: &Value, path: &Path, value: Value) -> Option<Self> {
        let step = |length| Path::from_iter(path.segments().take(length).cloned());
        let pointers = (1..=path.segments().len()).map(|length| step(length).pointer_in(manifest));
        let pointers = pointers.collect::<Option<_>>()?;
        self.edits.push(Edit::Set { path: path.clone(), pointers, value });
        Some(self)
    }

    pub(crate) fn set(mut self, fields: &[&str], value: impl Into<Value>) -> Self {
        let pointers = Vec::from_iter((1..=fields.len()).map(|end| pointer(&fields[..end])));
        self.edits.push(Edit::Set { path: Path::of(fields), pointers, value: value.into() });
        self
    }

    pub(crate) fn remove(self, fields: &[&str]) -> Self {
        self.set(fields, Value::Null)
    }

    pub(super) fn append(mut self, list: &[&str], state: ListState, item: Value) -> Self {
        self.edits.push(Edit::Append { list: Path::of(list), state, item });
        self
    }

    pub(crate) fn move_last(mut self, list: &[&str], index: usize, r#type: &str) -> Self {
        self.edits.push(Edit::MoveLast { list: Path::of(list), index, r#type: r#type.into() });
        self
    }

    /// Whether a merge patch can say it. That would replace a list as a whole.
    pub(crate) fn is_merge(&self) -> bool {
        self.edits.iter().all(|edit| matches!(edit, Edit::Set { path, .. } if path.is_plain()))
    }

    /// For `kubectl patch`.
    pub(crate) fn body(&self) -> Value {
        if self.is_merge() {
            return self.fragment();
        }
        self.edits.iter().flat_map(Edit::operations).collect()
    }

    /// The part of a manifest that changes. A list has only its new items, and null marks a removal.
    pub(super) fn fragment(&self) -> Value {
        fragment_of(self.edits.iter())
    }

    /// The same without the removals. Pasted into a manifest, a null would clear its field with each apply.
    pub(super) fn additions(&self) -> Value {
        fragment_of(
            self.edits.iter().filter(|it| !matches!(it, Edit::Set { value: Value::Null, .. })),
        )
    }

    /// The target, to follow "in" or "from".
    pub(crate) fn place(&self) -> String {
        let noun = table::noun_of(&self.target.kind).unwrap_or(&self.target.kind.name);
        let object = format!("{noun} \"{}\"", self.target.name);
        match (&self.file, &self.declared_in) {
            (Some(file), _) => format!("{object} in {file}"),
            (None, Some(source)) => format!("the manifest of {object}, which {source} declares"),
            (None, None) => object,
        }
    }

    /// A sentence without its full stop, which the fragment may follow.
    pub(super) fn instruction(&self) -> String {
        let removed = Vec::from_iter(self.edits.iter().filter_map(|edit| match edit {
            Edit::Set { path, value: Value::Null, .. } => Some(path.to_string()),
            _ => None,
        }));
        let (place, is_all_removed) = (self.place(), removed.len() == self.edits.len());
        let has_items = |edit: &Edit| matches!(edit, Edit::Append { state: ListState::Length(length), .. } if *length > 0);
        match and_list(removed) {
            removed if is_all_removed => format!("remove {removed} from {place}"),
            removed if !removed.is_empty() => format!("in {place}, remove {removed} and set"),
            _ if self.edits.iter().any(has_items) => {
                format!("in {place}, keep what is there and add")
            }
            _ if self.edits.iter().any(|it| matches!(it, Edit::Append { .. })) => {
                format!("in {place}, add")
            }
            _ => format!("in {place}, set"),
        }
    }
}

impl Edit {
    /// Each has a test, so that it fails and changes nothing on a target that is not as it was seen.
    fn operations(&self) -> Vec<Value> {
        let operation =
            |op, path: &str, value: &Value| json!({"op": op, "path": path, "value": value});
        match self {
            Self::Set { path, pointers, value } => {
                let is_the_item = |(segment, at): (&Segment, &String)| match segment {
                    Segment::Item { key, value } => {
                        Some(operation("test", &format!("{at}{}", pointer(&[key])), value))
                    }
                    _ => None,
                };
                let change = pointers.last().map(|at| match value {
                    Value::Null => json!({"op": "remove", "path": at}),
                    value => operation("add", at, value),
                });
                path.segments().zip(pointers).filter_map(is_the_item).chain(change).collect()
            }
            // The new item is at that position only if the list has kept its length.
            Self::Append { list, state: ListState::Length(length), item } => {
                let list = pointer(&Vec::from_iter(list.names()));
                vec![
                    operation("add", &format!("{list}/-"), item),
                    operation("test", &format!("{list}/{length}"), item),
                ]
            }
            Self::MoveLast { list, index, r#type } => {
                let list = pointer(&Vec::from_iter(list.names()));
                vec![
                    operation("test", &format!("{list}/{index}/type"), &r#type.as_str().into()),
                    json!({"op": "move", "from": format!("{list}/{index}"), "path": format!("{list}/-")}),
                ]
            }
            // Kubernetes and Kustomize take an absent field for null.
            Self::Append { list, state: ListState::Absent(existing), item } => {
                let names = Vec::from_iter(list.names());
                let (new, inside) = names.split_at((existing + 1).min(names.len()));
                let value = inside.iter().rfold(json!([item]), |value, name| json!({*name: value}));
                let new = pointer(new);
                vec![operation("test", &new, &Value::Null), operation("add", &new, &value)]
            }
        }
    }
}

fn pointer(fields: &[&str]) -> String {
    Path::of(fields).pointer_in(&Value::Null).unwrap_or_default()
}

fn fragment_of<'a>(edits: impl Iterator<Item = &'a Edit>) -> Value {
    let mut fragment = json!({});
    for edit in edits {
        match edit {
            Edit::Set { path, value, .. } => *place_of(&mut fragment, path) = value.clone(),
            Edit::Append { list, item, .. } => *place_of(&mut fragment, list) = json!([item]),
            Edit::MoveLast { .. } => {}
        }
    }
    fragment
}

/// Makes the maps and list items that lead to `path`.
fn place_of<'a>(fragment: &'a mut Value, path: &Path) -> &'a mut Value {
    path.segments().fold(fragment, |node, segment| {
        if let Segment::Field(name) = segment
            && (node.is_object() || node.is_null())
        {
            return &mut node[name];
        }
        let mut items = node.as_array_mut().map(std::mem::take).unwrap_or_default();
        let (index, new) = match segment {
            Segment::Item { key, value } => {
                (items.iter().position(|item| item[key] == *value), json!({key: value}))
            }
            Segment::Index(index) => (Some(*index), json!({})),
            _ => (None, json!({})),
        };
        let index = index.unwrap_or(items.len());
        items.resize(items.len().max(index + 1), new);
        *node = items.into();
        &mut node[index]
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::object::Kind;

    fn patch() -> Patch {
        Patch::of(ObjectId::new(Kind::new("", "Widget"), "shop", "a"), None)
    }

    #[test]
    fn plain_fields_make_a_merge_patch_that_is_its_own_fragment() {
        let patch = patch().remove(&["spec", "idle"]).set(&["spec", "min"], 2);
        assert_eq!(patch.body(), json!({"spec": {"idle": null, "min": 2}}));
        assert_eq!(patch.body(), patch.fragment());
        assert_eq!(patch.instruction(), "in Widget \"a\", remove spec.idle and set");
    }

    #[test]
    fn an_item_is_added_to_what_is_there_and_only_if_that_is_unchanged() {
        let list = ["spec", "policy", "options"];
        let body =
            |object| patch().append(&list, ListState::of(&list, &object), "new".into()).body();
        assert_eq!(
            body(json!({"spec": {"policy": {"options": ["old"]}}})),
            json!([
                {"op": "add", "path": "/spec/policy/options/-", "value": "new"},
                {"op": "test", "path": "/spec/policy/options/1", "value": "new"},
            ])
        );
        assert_eq!(
            body(json!({"spec": {"policy": null}})),
            json!([
                {"op": "test", "path": "/spec/policy", "value": null},
                {"op": "add", "path": "/spec/policy", "value": {"options": ["new"]}},
            ])
        );
    }

    #[test]
    fn a_field_in_a_list_is_found_by_its_position_and_checked_by_its_name() {
        let item = Segment::Item { key: "name".into(), value: "b".into() };
        let path = Path::of(&["hooks"]).join(item).field("ca");
        let manifest = json!({"hooks": [{"name": "a"}, {"name": "b", "ca": ""}]});
        let removal = patch().set_in(&manifest, &path, Value::Null).unwrap();
        assert_eq!(
            removal.body(),
            json!([
                {"op": "test", "path": "/hooks/1/name", "value": "b"},
                {"op": "remove", "path": "/hooks/1/ca"},
            ])
        );
        assert_eq!(removal.fragment(), json!({"hooks": [{"name": "b", "ca": null}]}));
        assert_eq!(patch().set_in(&Value::Null, &path, Value::Null), None);
    }
}
