//! What a finding about a family needs to know of its topmost owner, which the write at hand is not.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::model::{
    object::{Document, ObjectId},
    tool::Source,
};

#[derive(Clone, Debug, Default)]
pub(crate) struct TopOwner {
    pub(crate) api_version: String,
    pub(crate) uid: String,
    pub(crate) sources: Vec<Source>,
}

#[derive(Debug, Default)]
pub(crate) struct TopOwners {
    /// Only of suspicious families. An owner reports on its members, so its next write is soon.
    wanted: HashMap<ObjectId, Option<TopOwner>>,
    /// Where each object that may be a topmost owner was declared when it was first seen.
    sources: HashMap<ObjectId, Arc<Source>>,
    shared_sources: HashSet<Arc<Source>>,
}

impl TopOwners {
    pub(crate) fn want(&mut self, id: &ObjectId) {
        self.wanted.entry(id.clone()).or_default();
    }

    pub(crate) fn offer(&mut self, object: &Document<'_>) {
        if let Some(owner @ None) = self.wanted.get_mut(&object.id) {
            *owner = Some(TopOwner {
                api_version: object.api_version.clone(),
                uid: object.uid.clone(),
                sources: Source::all_of(object, &[]),
            });
        }
    }

    pub(crate) fn meet(&mut self, object: &Document<'_>) {
        if object.section("spec").next().is_some()
            && object.controller().is_none()
            && let Some(source) = Source::first_of(object)
        {
            let source = self.shared_sources.get(&source).cloned().unwrap_or_else(|| source.into());
            self.shared_sources.insert(source.clone());
            self.sources.insert(object.id.clone(), source);
        }
    }

    /// As much as is known.
    pub(crate) fn get(&self, id: &ObjectId) -> TopOwner {
        let unseen = || TopOwner {
            sources: Vec::from_iter(self.sources.get(id).map(|source| Source::clone(source))),
            ..TopOwner::default()
        };
        self.wanted.get(id).cloned().flatten().unwrap_or_else(unseen)
    }

    pub(crate) fn remove(&mut self, id: &ObjectId) {
        self.wanted.remove(id);
        self.sources.remove(id);
    }

    pub(crate) fn keep(&mut self, is_needed: impl Fn(&ObjectId) -> bool) {
        self.wanted.retain(|id, _| is_needed(id));
        self.shared_sources.retain(|source| Arc::strong_count(source) > 1);
    }
}
