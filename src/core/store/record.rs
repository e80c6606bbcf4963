//! What is kept of every object, in a few hundred bytes.

use std::{hash::Hash, num::NonZeroU64, sync::Arc};

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    core::fact::Outline,
    model::object::{Document, Kind, ObjectId},
};

#[derive(Debug)]
pub(super) struct Record {
    uid: u64,
    /// `None` when the object came without a resourceVersion.
    pub(super) version: Option<NonZeroU64>,
    /// The latest list did not leave it out.
    pub(super) listed: bool,
    pub(super) largest_count: u32,
    pub(super) owner: Option<Arc<ObjectId>>,
    pub(super) outline: Outline,
}

impl Record {
    pub(super) fn new(object: &Document<'_>, outline: Outline, names: &mut Names) -> Self {
        Self {
            uid: xxh3_64(object.uid.as_bytes()),
            version: version_of(object),
            listed: true,
            largest_count: object.largest_count(),
            owner: names.controller_of(object),
            outline,
        }
    }

    pub(super) fn is_of(&self, object: &Document<'_>) -> bool {
        self.uid == xxh3_64(object.uid.as_bytes())
    }

    pub(super) fn is_at(&self, object: &Document<'_>) -> bool {
        self.is_of(object) && self.version.is_some() && self.version == version_of(object)
    }
}

pub(super) fn version_of(object: &Document<'_>) -> Option<NonZeroU64> {
    let text = Some(&object.resource_version).filter(|text| !text.is_empty())?;
    text.parse().ok().or_else(|| NonZeroU64::new(xxh3_64(text.as_bytes())))
}

/// What many objects have in common, held once.
#[derive(Debug, Default)]
pub(super) struct Names {
    kinds: HashSet<Arc<Kind>>,
    namespaces: HashSet<Arc<str>>,
    owners: HashSet<Arc<ObjectId>>,
}

fn shared<T: Eq + Hash + ?Sized>(known: &mut HashSet<Arc<T>>, new: &Arc<T>) -> Arc<T> {
    known.get(new).cloned().unwrap_or_else(|| {
        known.insert(new.clone());
        new.clone()
    })
}

impl Names {
    pub(super) fn sharing(&mut self, id: &ObjectId) -> ObjectId {
        let kind = shared(&mut self.kinds, &id.kind);
        ObjectId { kind, namespace: shared(&mut self.namespaces, &id.namespace), ..id.clone() }
    }

    pub(super) fn controller_of(&mut self, object: &Document<'_>) -> Option<Arc<ObjectId>> {
        let owner = self.sharing(&object.controller()?).into();
        Some(shared(&mut self.owners, &owner))
    }

    pub(super) fn forget_unused(&mut self) {
        self.owners.retain(|owner| Arc::strong_count(owner) > 1);
        self.namespaces.retain(|namespace| Arc::strong_count(namespace) > 1);
        self.kinds.retain(|kind| Arc::strong_count(kind) > 1);
    }
}
