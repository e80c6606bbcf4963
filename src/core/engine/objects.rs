//! The objects that exist, by kind, each as an outline of its latest version.

use std::sync::Arc;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    core::fact::{Circumstances, Extent, Outline, Write},
    model::{
        object::{Document, Kind, ObjectId},
        time::Time,
    },
};

#[derive(Debug)]
struct Record {
    uid: u64,
    /// `None` when the object came without a resourceVersion.
    version: Option<u64>,
    /// The latest list did not leave it out.
    listed: bool,
    owner: Option<Box<ObjectId>>,
    outline: Outline,
}

impl Record {
    fn new(object: &Document<'_>, outline: Outline) -> Self {
        Self {
            uid: xxh3_64(object.uid.as_bytes()),
            version: version_of(object),
            listed: true,
            owner: object.controller().map(Box::new),
            outline,
        }
    }

    fn is_of(&self, object: &Document<'_>) -> bool {
        self.uid == xxh3_64(object.uid.as_bytes())
    }

    fn is_at(&self, object: &Document<'_>) -> bool {
        self.is_of(object) && self.version.is_some() && self.version == version_of(object)
    }
}

fn version_of(object: &Document<'_>) -> Option<u64> {
    (!object.resource_version.is_empty()).then(|| xxh3_64(object.resource_version.as_bytes()))
}

#[derive(Debug, Default)]
struct OfKind {
    records: HashMap<ObjectId, Record>,
    blind: bool,
}

#[derive(Debug, Default)]
pub(super) struct Objects {
    kinds: HashMap<Arc<Kind>, OfKind>,
    /// The text that has come to be kept since the evidence was last weighed.
    pub(super) unweighed_bytes: usize,
}

impl Objects {
    fn of(&mut self, kind: &Arc<Kind>) -> &mut OfKind {
        self.kinds.entry(kind.clone()).or_default()
    }

    fn get(&self, id: &ObjectId) -> Option<&Record> {
        self.kinds.get(&id.kind)?.records.get(id)
    }

    pub(super) fn knows(&self, object: &Document<'_>) -> bool {
        self.get(&object.id).is_some_and(|record| record.is_of(object))
    }

    pub(super) fn count(&self, kind: &Kind) -> usize {
        self.kinds.get(kind).map_or(0, |of_kind| of_kind.records.len())
    }

    /// Whether every write to this kind is being seen.
    pub(super) fn is_sighted(&self, kind: &Kind) -> bool {
        self.kinds.get(kind).is_some_and(|of_kind| !of_kind.blind)
    }

    /// The object's controlling owner, that one's owner, and so on.
    pub(super) fn owners(&self, id: &ObjectId) -> impl Iterator<Item = ObjectId> {
        // Owner references can form a circle.
        const MAX_DEPTH: usize = 4;
        let owner_of = |id: &ObjectId| {
            let owner = self.get(id)?.owner.as_deref()?;
            let cluster_scoped = ObjectId::cluster_scoped(owner.kind.clone(), &owner.name);
            Some(if self.get(&cluster_scoped).is_some() { cluster_scoped } else { owner.clone() })
        };
        std::iter::successors(owner_of(id), owner_of).take(MAX_DEPTH)
    }

    pub(super) fn go_blind(&mut self, kind: &Arc<Kind>) {
        self.of(kind).blind = true;
    }

    pub(super) fn begin_list(&mut self, kind: &Arc<Kind>) {
        self.go_blind(kind);
        self.of(kind).records.values_mut().for_each(|record| record.listed = false);
    }

    /// `suspected_at` is given for an object about which there is evidence.
    pub(super) fn list(&mut self, object: &Document<'_>, suspected_at: Option<Time>) {
        let records = &mut self.of(&object.id.kind).records;
        match records.get_mut(&object.id) {
            Some(record) if record.is_at(object) => record.listed = true,
            _ => {
                let outline = suspected_at
                    .map_or_else(|| Outline::of(object), |now| Outline::with_text(object, now));
                let gained = outline.kept_bytes();
                records.insert(object.id.clone(), Record::new(object, outline));
                self.unweighed_bytes += gained;
            }
        }
    }

    /// Returns the objects that vanished while the kind was blind.
    pub(super) fn finish_list(&mut self, kind: &Arc<Kind>) -> Vec<ObjectId> {
        let of_kind = self.of(kind);
        of_kind.blind = false;
        of_kind.records.extract_if(|_, record| !record.listed).map(|(id, _)| id).collect()
    }

    /// `None` when this version has been seen before.
    pub(super) fn write(
        &mut self,
        object: &Document<'_>,
        circumstances: &Circumstances,
    ) -> Option<Write> {
        let records = &mut self.of(&object.id.kind).records;
        match records.get_mut(&object.id) {
            Some(record) if record.is_at(object) => None,
            Some(record) if record.is_of(object) => {
                let before = record.outline.kept_bytes();
                let write = record.outline.advance(object, circumstances);
                record.version = version_of(object);
                if write.extent == Extent::Other && !circumstances.replicas_only {
                    record.owner = object.controller().map(Box::new);
                }
                self.unweighed_bytes += record.outline.kept_bytes().saturating_sub(before);
                Some(write)
            }
            _ => {
                let (outline, write) = Outline::created(object, circumstances);
                records.insert(object.id.clone(), Record::new(object, outline));
                Some(write)
            }
        }
    }

    /// Returns whether the object was known.
    pub(super) fn remove(&mut self, id: &ObjectId) -> bool {
        self.of(&id.kind).records.remove(id).is_some()
    }

    pub(super) fn contains(&self, id: &ObjectId) -> bool {
        self.get(id).is_some()
    }

    pub(super) fn kept_bytes(&self) -> impl Iterator<Item = (&ObjectId, usize)> {
        let records = self.kinds.values().flat_map(|of_kind| &of_kind.records);
        records
            .map(|(id, record)| (id, record.outline.kept_bytes()))
            .filter(|(_, bytes)| *bytes > 0)
    }

    pub(super) fn drop_text(&mut self, id: &ObjectId) {
        if let Some(record) = self.of(&id.kind).records.get_mut(id) {
            record.outline.retain_text(|_| false);
        }
    }

    /// Drops the kept text of each part, unless `is_needed` for its object and last change.
    pub(super) fn forget_text(&mut self, is_needed: impl Fn(&ObjectId, Time) -> bool) {
        for (id, record) in self.kinds.values_mut().flat_map(|of_kind| &mut of_kind.records) {
            record.outline.retain_text(|changed_at| is_needed(id, changed_at));
        }
    }
}
