//! One version of an object, split into parts that are still JSON text.
//!
//! Most of an object does not change in a write, so nothing is parsed into a tree until it does.

use std::{borrow::Cow, sync::Arc};

use memchr::memmem;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    Entry, Kind, ObjectId, ObjectText, Path,
    members::{Member, Split},
};
use crate::model::{limits, time::Time};

pub(crate) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
pub(crate) const HOOKS: [&str; 2] = ["helm.sh/hook", "argocd.argoproj.io/hook"];
/// With more, their list would no longer be one of the allocator's small, quick blocks.
const USUAL_PARTS: usize = 14;

/// Why an object cannot be used. It never quotes the object, which may hold secrets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Unreadable {
    #[error("the object is not a JSON object")]
    NotAnObject,
    #[error("the object has no apiVersion and kind")]
    NoKind,
    #[error("the object has no metadata.name")]
    NoName,
}

/// A label, an annotation, or a field one level below the top, such as `spec.replicas`.
#[derive(Debug)]
pub(crate) struct Part<'a> {
    parent: Parent<'a>,
    key: Cow<'a, str>,
    pub(crate) text: &'a str,
}

#[derive(Clone, Debug, PartialEq, Hash)]
enum Parent<'a> {
    Root,
    Section(Cow<'a, str>),
    Labels,
    Annotations,
}

impl Part<'_> {
    pub(crate) fn path(&self) -> Path {
        self.with_names(Path::of)
    }

    /// The names along its path.
    pub(crate) fn with_names<T>(&self, read: impl FnOnce(&[&str]) -> T) -> T {
        match &self.parent {
            Parent::Root => read(&[&self.key]),
            Parent::Section(section) => read(&[section, &self.key]),
            Parent::Labels => read(&["metadata", "labels", &self.key]),
            Parent::Annotations => read(&["metadata", "annotations", &self.key]),
        }
    }

    /// Stands for the path in a hash.
    pub(crate) fn place(&self) -> [&str; 2] {
        let parent = match &self.parent {
            Parent::Root => "",
            Parent::Section(section) => section,
            Parent::Labels => ".labels",
            Parent::Annotations => ".annotations",
        };
        [parent, &self.key]
    }
}

#[derive(Debug)]
pub(crate) struct Document<'a> {
    pub(crate) id: ObjectId,
    pub(crate) api_version: String,
    pub(crate) uid: String,
    pub(crate) resource_version: String,
    pub(crate) entries: Vec<Entry<'a>>,
    /// Everything but identity and the server's own bookkeeping.
    pub(crate) parts: Vec<Part<'a>>,
    /// It has more parts than are looked at.
    pub(crate) is_oversized: bool,
    pub(crate) has_too_many_managers: bool,
    /// As a tree it would take too much memory, so no part of it is parsed.
    is_too_intricate: bool,
    text: &'a str,
    /// As JSON.
    created_at: &'a str,
}

type Members<'a, 's> = Vec<(Cow<'a, str>, Member<'a, 's>)>;

fn find<'a, 's>(members: &Members<'a, 's>, key: &str) -> Option<Member<'a, 's>> {
    members.iter().find(|(known, _)| known == key).map(|(_, member)| *member)
}

fn string<'a>(members: &Members<'a, '_>, key: &str) -> Option<Cow<'a, str>> {
    find(members, key)?.string()
}

/// Goes by the marks that make a parser allocate. Those inside a string can only raise the estimate.
fn is_too_intricate(text: &str) -> bool {
    const BYTES_FOR_EACH: [(&str, usize); 3] = [("{\"", 640), ("[", 160), (",", 64)];
    const MOST_FOR_A_BYTE: usize = 160;
    let bytes =
        |(mark, each): (&str, usize)| memmem::find_iter(text.as_bytes(), mark).count() * each;
    text.len() > limits::TREE_BYTES / MOST_FOR_A_BYTE
        && BYTES_FOR_EACH.map(bytes).iter().sum::<usize>() > limits::TREE_BYTES
}

/// Null if the JSON is too intricate or nested too deeply to parse.
pub(crate) fn tree_of(text: &str) -> Value {
    if is_too_intricate(text) {
        Value::Null
    } else {
        serde_json::from_str(text).unwrap_or_default()
    }
}

impl<'a> Document<'a> {
    /// `listed_as` gives the kind and API version, which the items of a list leave out.
    pub(crate) fn parse(
        text: &'a str,
        listed_as: Option<(&Arc<Kind>, &str)>,
    ) -> Result<Self, Unreadable> {
        Self::of_members(Split::of(text).ok_or(Unreadable::NotAnObject)?.root(text), listed_as)
    }

    /// The same without another scan.
    pub(crate) fn of(
        object: &'a ObjectText,
        listed_as: Option<(&Arc<Kind>, &str)>,
    ) -> Result<Self, Unreadable> {
        Self::of_members(object.root(), listed_as)
    }

    fn of_members(
        root: Member<'a, '_>,
        listed_as: Option<(&Arc<Kind>, &str)>,
    ) -> Result<Self, Unreadable> {
        let top = root.sorted_members().ok_or(Unreadable::NotAnObject)?;
        let (kind, api_version) = match listed_as {
            Some((kind, api_version)) => (kind.clone(), api_version.to_owned()),
            None => {
                let stated = string(&top, "apiVersion").zip(string(&top, "kind"));
                let (version, kind) = stated.ok_or(Unreadable::NoKind)?;
                (Kind::from_api_version(&version, &kind), version.into())
            }
        };
        let metadata = find(&top, "metadata").and_then(Member::sorted_members);
        let metadata = metadata.ok_or(Unreadable::NoName)?;
        let name = string(&metadata, "name").ok_or(Unreadable::NoName)?;
        let [namespace, uid, resource_version] = ["namespace", "uid", "resourceVersion"]
            .map(|key| string(&metadata, key).unwrap_or_default());
        let mut document = Self {
            id: ObjectId::new(kind, &namespace, &name),
            api_version,
            uid: uid.into(),
            resource_version: resource_version.into(),
            entries: Vec::new(),
            parts: Vec::with_capacity(USUAL_PARTS),
            is_oversized: false,
            has_too_many_managers: false,
            is_too_intricate: is_too_intricate(root.text()),
            created_at: "",
            text: root.text(),
        };
        for (key, value) in metadata {
            match &*key {
                "name" | "namespace" | "uid" | "resourceVersion" => {}
                "generation" | "selfLink" => {}
                "creationTimestamp" => document.created_at = value.text(),
                // Damaged managedFields count as cleared: the object is still of use.
                "managedFields" => document.entries = Entry::all_of(value).unwrap_or_default(),
                "labels" => document.add_all(&Parent::Labels, value.sorted_members()),
                "annotations" => document.add_all(&Parent::Annotations, value.sorted_members()),
                _ => document.add(Parent::Section("metadata".into()), key, value.text()),
            }
        }
        for (key, value) in top {
            if matches!(&*key, "apiVersion" | "kind" | "metadata") {
                continue;
            }
            let is_modest = |section: &Members<'_, '_>| {
                section.len() <= limits::KEYS && key.len() <= limits::PATH_BYTES
            };
            match value.sorted_members().filter(is_modest) {
                None => document.add(Parent::Root, key, value.text()),
                section => document.add_all(&Parent::Section(key), section),
            }
        }
        document.is_oversized = document.parts.len() > 2 * limits::KEYS;
        document.parts.truncate(2 * limits::KEYS);
        document.has_too_many_managers = document.entries.len() > limits::MANAGERS;
        if document.has_too_many_managers || document.is_too_intricate {
            // Leaving out only some would shift the blame to the rest.
            document.entries.clear();
        }
        Ok(document)
    }

    /// For a text that lacks its namespace or its cluster.
    pub(crate) fn with_id(self, id: &ObjectId) -> Self {
        Self { id: id.clone(), ..self }
    }

    fn add(&mut self, parent: Parent<'a>, key: Cow<'a, str>, text: &'a str) {
        if text != "null" {
            self.parts.push(Part { parent, key, text });
        }
    }

    fn add_all(&mut self, parent: &Parent<'a>, members: Option<Members<'a, '_>>) {
        for (key, value) in members.into_iter().flatten() {
            self.add(parent.clone(), key, value.text());
        }
    }

    fn read<T: DeserializeOwned>(&self, parent: &Parent<'_>, key: &str) -> Option<T> {
        let part = self.parts.iter().find(|part| part.key == key && part.parent == *parent)?;
        self.parsed(part.text)
    }

    fn parsed<T: DeserializeOwned>(&self, text: &str) -> Option<T> {
        serde_json::from_str(Some(text).filter(|_| !self.is_too_intricate)?).ok()
    }

    /// A field of a top-level section, if it is there and has the expected shape.
    pub(crate) fn get<T: DeserializeOwned>(&self, section: &str, key: &str) -> Option<T> {
        self.read(&Parent::Section(section.into()), key)
    }

    pub(crate) fn created_at(&self) -> Option<Time> {
        Time::parse(self.created_at.trim_matches('"'))
    }

    pub(crate) fn label(&self, key: &str) -> Option<String> {
        self.read(&Parent::Labels, key)
    }

    /// Each key, with its value as JSON.
    pub(crate) fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        self.parts
            .iter()
            .filter(|part| part.parent == Parent::Labels)
            .map(|part| (&*part.key, part.text))
    }

    pub(crate) fn annotation(&self, key: &str) -> Option<String> {
        self.read(&Parent::Annotations, key)
    }

    /// Whether it is a Job that Kubernetes deletes once it has finished.
    pub(crate) fn expires(&self) -> bool {
        self.id.kind.is("batch", "Job")
            && self.get::<Value>("spec", "ttlSecondsAfterFinished").is_some()
    }

    /// Whether Helm or Argo CD runs it as a step of a release, and does not keep it in sync.
    pub(crate) fn is_hook(&self) -> bool {
        HOOKS.iter().any(|key| self.annotation(key).is_some())
    }

    /// What kubectl last applied. Operators copy annotations, so it must name this very object.
    pub(crate) fn last_applied(&self) -> Option<Value> {
        let manifest: Value = serde_json::from_str(&self.annotation(LAST_APPLIED)?).ok()?;
        let namespace = manifest["metadata"]["namespace"].as_str().unwrap_or_default();
        let names_this = manifest["kind"] == *self.id.kind.name
            && manifest["metadata"]["name"] == *self.id.name
            && (namespace.is_empty() || namespace == &*self.id.namespace);
        names_this.then_some(manifest)
    }

    /// Whether the part may be parsed and kept, to be compared with its next version.
    pub(crate) fn is_comparable(&self, part: &Part<'_>) -> bool {
        !self.is_too_intricate && part.text.len() <= limits::PART_BYTES
    }

    /// The length of its JSON, however that is indented.
    pub(crate) fn bytes(&self) -> usize {
        // What a server sends has no white space after its first key, nor anywhere else.
        if self.text.starts_with("{\"")
            && !self.text.split(':').nth(1).is_some_and(|it| it.starts_with(' '))
        {
            return self.text.len();
        }
        let (mut is_quoted, mut is_escaped) = (false, false);
        let counts = |byte: &u8| {
            is_quoted ^= *byte == b'"' && !is_escaped;
            is_escaped = *byte == b'\\' && !is_escaped;
            is_quoted || !byte.is_ascii_whitespace()
        };
        self.text.bytes().filter(counts).count()
    }

    /// Its JSON, which lacks the kind if it comes from a list.
    pub(crate) fn text(&self) -> &'a str {
        self.text
    }

    pub(crate) fn tree(&self) -> Value {
        tree_of(self.text)
    }
}
