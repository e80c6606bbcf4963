//! The objects that exist, by kind, each as an outline of its latest version.

use std::sync::Arc;

use foldhash::HashMap;

use super::record::{Names, Record, version_of};
use crate::{
    core::fact::{Circumstances, Deed, Extent, Fact, Outline},
    model::{
        dense_map::DenseMap,
        object::{Document, Kind, ObjectId, Path},
        time::Time,
        writer::Writer,
    },
};

#[derive(Debug, Default)]
struct OfKind {
    records: DenseMap<ObjectId, Record>,
    blind: bool,
    /// The namespaces to which it stays blind while the others are watched.
    forbidden_in: Vec<String>,
}

impl OfKind {
    fn is_blind(&self, namespace: &str) -> bool {
        self.blind || self.forbidden_in.iter().any(|name| name == namespace)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Objects {
    kinds: HashMap<Arc<Kind>, OfKind>,
    names: Names,
    /// The text that has come to be kept since the evidence was last weighed.
    pub(crate) unweighed_bytes: usize,
}

impl Objects {
    fn of(&mut self, kind: &Arc<Kind>) -> &mut OfKind {
        self.kinds.entry(kind.clone()).or_default()
    }

    fn get(&self, id: &ObjectId) -> Option<&Record> {
        self.kinds.get(&id.kind)?.records.get(id)
    }

    pub(crate) fn knows(&self, object: &Document<'_>) -> bool {
        self.get(&object.id).is_some_and(|record| record.is_of(object))
    }

    /// Whether this is the version that is known. `None` if nothing is known by its name.
    pub(crate) fn is_current(&self, object: &Document<'_>) -> Option<bool> {
        self.get(&object.id).map(|record| record.is_at(object))
    }

    pub(crate) fn kinds(&self) -> impl Iterator<Item = &Arc<Kind>> {
        self.kinds.keys()
    }

    /// In one namespace, or with an empty one in all.
    pub(crate) fn count(&self, kind: &Kind, namespace: &str) -> usize {
        self.kinds.get(kind).map_or(0, |OfKind { records, .. }| match namespace {
            "" => records.len(),
            _ => records.keys().filter(|id| &*id.namespace == namespace).count(),
        })
    }

    /// Whether every write to this kind is being seen in a namespace.
    pub(crate) fn is_watched(&self, kind: &Kind, namespace: &str) -> bool {
        self.kinds.get(kind).is_some_and(|of_kind| !of_kind.is_blind(namespace))
    }

    pub(crate) fn is_blind(&self, id: &ObjectId) -> bool {
        self.kinds.get(&id.kind).is_some_and(|of_kind| of_kind.is_blind(&id.namespace))
    }

    /// The object's controlling owner, that one's owner, and so on.
    pub(crate) fn owners(&self, id: &ObjectId) -> impl Iterator<Item = ObjectId> {
        // Owner references can form a circle.
        const MAX_DEPTH: usize = 4;
        let owner_of = |id: &ObjectId| Some(self.resolve(self.get(id)?.owner.as_deref()?));
        std::iter::successors(owner_of(id), owner_of).take(MAX_DEPTH)
    }

    /// The object, and then its owners.
    pub(crate) fn with_owners(&self, id: &ObjectId) -> impl Iterator<Item = ObjectId> {
        [id.clone()].into_iter().chain(self.owners(id))
    }

    /// Whether one is named after the other, or one owns the other, or they have an owner in common.
    pub(crate) fn are_kin(&self, a: &ObjectId, b: &ObjectId) -> bool {
        let top = |id: &ObjectId| self.owners(id).last().unwrap_or_else(|| id.clone());
        let extends = |a: &str, b: &str| {
            a.strip_prefix(b).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
        };
        extends(&a.name, &b.name) || extends(&b.name, &a.name) || top(a) == top(b)
    }

    /// An owner reference does not say whether the owner has a namespace.
    pub(super) fn resolve(&self, owner: &ObjectId) -> ObjectId {
        let cluster_scoped = owner.without_namespace();
        if self.contains(&cluster_scoped) { cluster_scoped } else { owner.clone() }
    }

    /// The most objects that its spec may be asking for.
    pub(crate) fn largest_count(&self, id: &ObjectId) -> Option<usize> {
        self.get(id).map(|record| record.largest_count as usize)
    }

    /// For a kind whose writes are seen, though its objects are not kept.
    pub(crate) fn meet_kind(&mut self, kind: &Arc<Kind>) {
        self.of(kind);
    }

    pub(crate) fn go_blind(&mut self, kind: &Arc<Kind>) {
        self.of(kind).blind = true;
    }

    pub(crate) fn begin_list(&mut self, kind: &Arc<Kind>) {
        self.go_blind(kind);
        self.of(kind).records.values_mut().for_each(|record| record.listed = false);
    }

    /// `keep_text_from` is given for an object about which there is evidence.
    pub(crate) fn list(&mut self, object: &Document<'_>, keep_text_from: Option<Time>) {
        let records = &mut self.kinds.entry(object.id.kind.clone()).or_default().records;
        match records.get_mut(&object.id) {
            Some(record) if record.is_at(object) => record.listed = true,
            _ => {
                let outline = keep_text_from
                    .map_or_else(|| Outline::of(object), |now| Outline::with_text(object, now));
                let gained = outline.kept_bytes();
                let record = Record::new(object, outline, &mut self.names);
                records.insert(self.names.sharing(&object.id), record);
                self.unweighed_bytes += gained;
            }
        }
    }

    /// Returns the objects that vanished while the kind was blind.
    pub(crate) fn finish_list(
        &mut self,
        kind: &Arc<Kind>,
        forbidden_in: &[String],
    ) -> Vec<ObjectId> {
        let of_kind = self.of(kind);
        (of_kind.blind, of_kind.forbidden_in) = (false, forbidden_in.into());
        let is_gone = |id: &ObjectId, record: &mut Record| {
            !record.listed && forbidden_in.iter().all(|name| **name != *id.namespace)
        };
        of_kind.records.extract_if(.., is_gone).map(|(id, _)| id).collect()
    }

    /// `None` when this version has been seen before.
    pub(crate) fn write(
        &mut self,
        object: &Document<'_>,
        circumstances: &Circumstances,
        is_worth_keeping: impl Fn(&Writer, &Path) -> bool,
    ) -> Option<Fact> {
        let records = &mut self.kinds.entry(object.id.kind.clone()).or_default().records;
        match records.get_mut(&object.id) {
            Some(record) if record.is_at(object) => None,
            Some(record) if record.is_of(object) => {
                let before = record.outline.kept_bytes();
                let mut fact = record.outline.advance(object, circumstances, is_worth_keeping);
                if let (Deed::Changed(write), Some(last), Ok(new)) =
                    (&mut fact.deed, record.version, object.resource_version.parse())
                {
                    write.versions = last.get()..new;
                }
                record.version = version_of(object);
                if fact.extent() == Extent::Other && !circumstances.replicas_only {
                    record.owner = self.names.controller_of(object);
                    record.largest_count = object.largest_count();
                }
                self.unweighed_bytes += record.outline.kept_bytes().saturating_sub(before);
                Some(fact)
            }
            _ => {
                let (outline, fact) = Outline::created(object, circumstances);
                let record = Record::new(object, outline, &mut self.names);
                records.insert(self.names.sharing(&object.id), record);
                Some(fact)
            }
        }
    }

    /// Returns whether the object was known.
    pub(crate) fn remove(&mut self, id: &ObjectId) -> bool {
        self.of(&id.kind).records.swap_remove(id).is_some()
    }

    pub(crate) fn contains(&self, id: &ObjectId) -> bool {
        self.get(id).is_some()
    }

    /// The same name, without a copy of its own if the object is known.
    pub(crate) fn shared_id<'a>(&'a self, id: &'a ObjectId) -> &'a ObjectId {
        let known = self.kinds.get(&id.kind).and_then(|of_kind| of_kind.records.get_key_value(id));
        known.map_or(id, |(known, _)| known)
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = &ObjectId> {
        self.kinds.values().flat_map(|of_kind| of_kind.records.keys())
    }

    pub(crate) fn kept_bytes(&self) -> impl Iterator<Item = (&ObjectId, usize)> {
        let records = self.kinds.values().flat_map(|of_kind| &of_kind.records);
        records
            .map(|(id, record)| (id, record.outline.kept_bytes()))
            .filter(|(_, bytes)| *bytes > 0)
    }

    pub(crate) fn drop_text(&mut self, id: &ObjectId) {
        if let Some(record) = self.of(&id.kind).records.get_mut(id) {
            record.outline.retain_text(|_| false);
        }
    }

    /// Drops the kept text of each part, unless `is_needed` for its object and last change.
    pub(crate) fn forget_text(&mut self, is_needed: impl Fn(&ObjectId, Time) -> bool) {
        for (id, record) in self.kinds.values_mut().flat_map(|of_kind| &mut of_kind.records) {
            record.outline.retain_text(|changed_at| is_needed(id, changed_at));
        }
        self.names.forget_unused();
    }
}
