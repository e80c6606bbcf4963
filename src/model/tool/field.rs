//! A field that a tool should leave alone, with what decides how it can be told to.

use std::iter::successors;

use serde_json::Value;

use super::{Fix, Patch, Setup, Source, patch::ListState, settings::rule_list_of};
use crate::model::object::{Claim, Document, Entry, ObjectId, Path};

/// What the tool's manifest has in the field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Declared {
    #[default]
    Value,
    /// A value that is new each time the manifest is rendered.
    Generated,
    /// Something empty or stale, in a field that another writer is meant to fill in.
    Placeholder,
    /// The tool removes what another writer adds.
    Nothing,
}

/// What a loop has shown about the field.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Conflict {
    pub(crate) declared: Declared,
    /// The other writer is kubectl, and not through a subresource.
    pub(crate) is_with_kubectl: bool,
}

pub(super) struct Field<'a> {
    pub(super) source: &'a Source,
    pub(super) object: &'a Document<'a>,
    /// The same object.
    pub(super) tree: Value,
    pub(super) path: &'a Path,
    pub(super) conflict: Conflict,
    pub(super) setup: Setup<'a>,
}

impl Field<'_> {
    pub(super) fn stored(&self) -> Option<&Value> {
        self.path.value_in(&self.tree)
    }

    /// The selector, list or other value around the field that an apply replaces as a whole.
    pub(super) fn atomic_parent(&self) -> Option<Path> {
        let owned = Vec::from_iter(self.object.entries.iter().map(Entry::fields));
        // An owner of an empty map looks the same, but then others can own something inside it.
        let is_atomic = |parent: &Path| {
            let claims = Vec::from_iter(owned.iter().filter_map(|fields| fields.claim(parent)));
            claims.contains(&Claim::Exactly)
                && !claims.contains(&Claim::Partly)
                && !matches!(parent.last_name(), "annotations" | "labels")
        };
        let parent = |path: &Path| (path.segments().len() > 1).then(|| path.parent());
        successors(parent(self.path), parent).find(is_atomic)
    }

    /// Whether the manifest can do without the field, and leave the rest as it is. A list has
    /// entries of the manifest's own, and an atomic parent would take the field away again.
    pub(super) fn can_be_left_out(&self) -> bool {
        match self.conflict.declared {
            Declared::Placeholder => true,
            Declared::Value => {
                !self.stored().is_some_and(Value::is_array) && self.atomic_parent().is_none()
            }
            Declared::Generated | Declared::Nothing => false,
        }
    }

    /// The change to the manifest that ends the loop without a setting, as a sentence.
    pub(super) fn edit(&self) -> String {
        let Self { path, source, .. } = self;
        match self.conflict.declared {
            Declared::Generated => format!("Give {path} a fixed value in the manifest of {source}"),
            Declared::Placeholder => format!("Leave {path} out of the manifest of {source}"),
            _ if self.can_be_left_out() => format!("Remove {path} from the manifest of {source}"),
            _ => format!("Declare {path} in the manifest of {source} as the other writer sets it"),
        }
    }

    /// The same as a fix. `also` follows the sentence.
    pub(super) fn edit_as_fix(&self, also: &str, risk: &str) -> Fix {
        let patch = Patch::of(self.object.id.clone(), Some(self.source.clone()));
        let manifest = self.object.last_applied().unwrap_or_default();
        let removal = patch.set_in(&manifest, self.path, Value::Null);
        Fix::new(format!("{}{also}", self.edit()), risk)
            .with(removal.filter(|_| self.can_be_left_out()))
    }

    /// Adds an ignore rule to the application, the Kustomization or the HelmRelease. If that has
    /// not been seen, it is taken to have no rules, and the patch fails if it has.
    pub(super) fn adding(&self, rule: Value) -> Option<Patch> {
        let (source, list) = (self.source, rule_list_of(&self.source.tool));
        let namespace = source.namespace.as_deref().unwrap_or_default();
        let unseen = ObjectId::new(source.tool.kind()?, namespace, &source.name);
        let (patch, state) = match self.setup.settings {
            Some(it) => (it.patch(), it.rule_list),
            None => (Patch::of(unseen, None), ListState::Absent(list.len() - 1)),
        };
        Some(patch.append(list, state, rule))
    }

    /// Names the object in an ignore rule.
    pub(super) fn target(&self, quote: fn(&str) -> String) -> Value {
        let id = &self.object.id;
        let keys = [
            ("group", &*id.kind.group),
            ("kind", &id.kind.name),
            ("namespace", &id.namespace),
            ("name", &id.name),
        ];
        keys.into_iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(key, value)| (key, quote(value)))
            .collect()
    }
}
