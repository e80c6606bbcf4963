//! The differences between two JSON values.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use crate::model::{
    harmless::is_item_name,
    limits,
    object::{Path, Segment},
    shuffle::is_shuffle,
};

/// Fields that tell the items of a list apart, in order of preference.
/// Their values end up in paths, so only names belong here.
const ITEM_KEYS: &[&str] =
    &["name", "type", "containerName", "mountPath", "containerPort", "port", "topologyKey"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    Added,
    Removed,
    Replaced,
    /// The same items, or the same lines of a text, in another order.
    Reordered,
    /// Something in here changed, but the earlier text was not kept.
    Unspecified,
}

/// One changed field. An absent value is null.
#[derive(Debug, PartialEq)]
pub(crate) struct Change {
    pub(crate) path: Path,
    pub(crate) effect: Effect,
    pub(crate) before: Value,
    pub(crate) after: Value,
}

impl Change {
    pub(super) fn unspecified(path: Path) -> Self {
        Self { path, effect: Effect::Unspecified, before: Value::Null, after: Value::Null }
    }
}

pub(super) fn diff(path: &Path, before: &Value, after: &Value, changes: &mut Vec<Change>) {
    if changes.len() >= limits::CHANGES || before == after {
        return;
    }
    let effect = match (before, after) {
        _ if path.segments().len() >= limits::PATH_SEGMENTS => Some(effect_on_whole(before, after)),
        (Value::Object(old), Value::Object(new)) => {
            for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
                if before[key] != after[key] {
                    diff(&path.field(key), &before[key], &after[key], changes);
                }
            }
            None
        }
        (Value::Array(old), Value::Array(new)) => diff_lists(path, old, new, changes),
        (Value::Null, Value::Array(new)) if !new.is_empty() => {
            diff_lists(path, &[], new, changes).and(Some(Effect::Added))
        }
        (Value::Array(old), Value::Null) if !old.is_empty() => {
            diff_lists(path, old, &[], changes).and(Some(Effect::Removed))
        }
        _ => Some(effect_on_whole(before, after)),
    };
    changes.extend(effect.map(|effect| Change {
        path: path.clone(),
        effect,
        before: before.clone(),
        after: after.clone(),
    }));
}

fn effect_on_whole(before: &Value, after: &Value) -> Effect {
    match (before, after) {
        (Value::Null, _) => Effect::Added,
        (_, Value::Null) => Effect::Removed,
        (Value::String(old), Value::String(new)) if is_shuffle(old, new) => Effect::Reordered,
        _ => Effect::Replaced,
    }
}

/// Adds the changes to single items, and returns what happened to the list as a whole.
fn diff_lists(
    path: &Path,
    old: &[Value],
    new: &[Value],
    changes: &mut Vec<Change>,
) -> Option<Effect> {
    if let Some(key) = item_key(path, old, new) {
        return diff_items(path, key, old, new, changes);
    }
    if old.len() != new.len() {
        return Some(Effect::Replaced);
    }
    // Such as the arguments of a command, one of which is a list itself.
    let is_shuffled_inside = |(old, new): (&Value, &Value)| {
        old == new || old.as_str().zip(new.as_str()).is_some_and(|(old, new)| is_shuffle(old, new))
    };
    if old.iter().zip(new).all(is_shuffled_inside) || same_items(old, new) {
        return Some(Effect::Reordered);
    }
    if !old.iter().chain(new).all(Value::is_object) {
        return Some(Effect::Replaced);
    }
    for (index, (before, after)) in old.iter().zip(new).enumerate() {
        diff(&path.join(Segment::Index(index)), before, after, changes);
    }
    None
}

#[derive(Clone, Copy)]
enum ItemKey {
    Field(&'static str),
    Itself,
}

impl ItemKey {
    fn of(self, item: &Value) -> &Value {
        match self {
            Self::Field(key) => &item[key],
            Self::Itself => item,
        }
    }

    fn segment(self, item: &Value) -> Segment {
        match self {
            Self::Field(key) => Segment::Item { key: key.into(), value: item[key].clone() },
            Self::Itself => Segment::Member(item.as_str().unwrap_or_default().to_owned()),
        }
    }

    fn identifies(self, list: &Path, items: &[Value]) -> bool {
        let mut seen = HashSet::default();
        items.iter().map(|item| self.of(item)).all(|id| is_item_name(list, id) && seen.insert(id))
    }
}

fn item_key(path: &Path, old: &[Value], new: &[Value]) -> Option<ItemKey> {
    let fits = |key: &ItemKey| key.identifies(path, old) && key.identifies(path, new);
    match path.last_name() {
        _ if path.is_opaque() => None,
        // References are often to generated names, which would never repeat as paths.
        "secrets" | "imagePullSecrets" => None,
        "finalizers" if path.is_metadata() => Some(ItemKey::Itself).filter(fits),
        "taints" | "tolerations" => Some(ItemKey::Field("key")).filter(fits),
        _ => ITEM_KEYS.iter().copied().map(ItemKey::Field).find(fits),
    }
}

fn diff_items(
    path: &Path,
    key: ItemKey,
    old: &[Value],
    new: &[Value],
    changes: &mut Vec<Change>,
) -> Option<Effect> {
    let mut left: HashMap<&Value, &Value> = old.iter().map(|item| (key.of(item), item)).collect();
    let pairs: Vec<_> = new.iter().map(|item| (left.remove(key.of(item)), item)).collect();
    let added = pairs.iter().any(|(before, _)| before.is_none());
    // Items that are swapped for others would never repeat under their own paths.
    if added && !left.is_empty() {
        return Some(Effect::Replaced);
    }
    for (before, after) in pairs {
        diff(&path.join(key.segment(after)), before.unwrap_or(&Value::Null), after, changes);
    }
    for before in old.iter().filter(|item| left.contains_key(key.of(item))) {
        diff(&path.join(key.segment(before)), before, &Value::Null, changes);
    }
    let moved = old.iter().zip(new).any(|(before, after)| key.of(before) != key.of(after));
    (moved && old.len() == new.len()).then_some(Effect::Reordered)
}

fn same_items(old: &[Value], new: &[Value]) -> bool {
    let sorted = |items: &[Value]| {
        let mut texts = Vec::from_iter(items.iter().map(Value::to_string));
        texts.sort_unstable();
        texts
    };
    sorted(old) == sorted(new)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::{any_json, seeded};

    fn changes(before: &Value, after: &Value) -> Vec<Change> {
        let mut changes = Vec::new();
        diff(&Path::default(), before, after, &mut changes);
        changes
    }

    #[track_caller]
    fn check(before: Value, after: Value, expected: &[&str]) {
        let describe = |change: &Change| format!("{:?} {}", change.effect, change.path);
        assert_eq!(changes(&before, &after).iter().map(describe).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn list_items_are_matched_by_name() {
        check(
            json!({"env": [{"name": "A", "value": "1"}, {"name": "B"}]}),
            json!({"env": [{"name": "B"}, {"name": "A", "value": "2"}]}),
            &["Replaced env[name=A].value", "Reordered env"],
        );
        check(json!({}), json!({"env": [{"name": "A"}]}), &["Added env[name=A]"]);
        check(json!({"env": [{"name": "A"}]}), json!({"env": [{"name": "B"}]}), &["Replaced env"]);
    }

    #[test]
    fn finalizers_are_a_set() {
        check(
            json!({"metadata": {"finalizers": ["a/b", "c/d"]}}),
            json!({"metadata": {"finalizers": ["c/d"]}}),
            &[r#"Removed metadata.finalizers["a/b"]"#],
        );
    }

    #[test]
    fn shuffled_items_and_lines_are_a_reorder() {
        check(json!({"args": ["a", "b"]}), json!({"args": ["b", "a"]}), &["Reordered args"]);
        check(json!({"conf": "a\nb\n"}), json!({"conf": "b\na\n"}), &["Reordered conf"]);
        check(
            json!({"args": ["-v", "-f=a,b"]}),
            json!({"args": ["-v", "-f=b,a"]}),
            &["Reordered args"],
        );
        check(json!({"conf": "ab"}), json!({"conf": "ba"}), &["Replaced conf"]);
    }

    #[test]
    fn helm_values_never_reach_a_path() {
        check(
            json!({"values": {"users": [{"name": "secret", "on": true}]}}),
            json!({"values": {"users": [{"name": "secret", "on": false}]}}),
            &["Replaced values.users[0].on"],
        );
    }

    #[test]
    fn a_url_is_no_name_for_an_item() {
        let remotes = |on| json!({"remotes": [{"name": "https://me:s3cret@git.test", "on": on}]});
        check(remotes(true), remotes(false), &["Replaced remotes[0].on"]);
    }

    #[test]
    fn an_address_is_a_name_and_so_is_any_subject_of_a_binding() {
        for (list, name) in [("owners", "me@example.com"), ("subjects", "oidc:me@example.com")] {
            let expected = format!("Added {list}[name={name}]");
            check(json!({}), json!({list: [{"name": name}]}), &[&expected]);
        }
    }

    #[test]
    fn a_very_deep_field_changes_as_a_whole() {
        let deep = |leaf: u8| (0..100).fold(json!(leaf), |inner, _| json!({"a": inner}));
        let path = ["a"; limits::PATH_SEGMENTS].join(".");
        check(deep(0), deep(1), &[&format!("Replaced {path}")]);
    }

    #[test]
    fn only_so_many_changes_are_told_apart() {
        let wide = |value: u8| (0..5_000).map(|key| (key.to_string(), value)).collect();
        assert_eq!(changes(&wide(0), &wide(1)).len(), limits::CHANGES);
    }

    #[test]
    fn null_is_absent() {
        check(json!({"creationTimestamp": null}), json!({}), &[]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn both_directions_name_the_same_fields(a in any_json(), b in any_json()) {
            let paths = |from, to| {
                let mut paths: Vec<_> = changes(from, to).iter().map(|c| c.path.to_string()).collect();
                paths.sort();
                paths
            };
            prop_assert_eq!(paths(&a, &b), paths(&b, &a));
            prop_assert!(paths(&a, &a).is_empty());
        }
    }
}
