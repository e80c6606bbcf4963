//! Chooses the objects whose status is polled, since their kind may not be watched.

use std::{collections::BTreeMap, sync::Arc};

use crate::model::object::ObjectId;

/// Each is read a little more than once a second.
const MAX_POLLED: usize = 8;

/// What the samples say of an object.
#[derive(Clone, Debug, Default)]
pub(crate) struct Busy {
    /// Stored writes a second, of which a poll sees only some.
    pub(crate) rate: f64,
    pub(crate) accounts: Vec<Arc<str>>,
}

#[derive(Debug, Default)]
pub(crate) struct Polls {
    polled: BTreeMap<ObjectId, Busy>,
    /// Those that could not be read. They are not tried again while they stay busy.
    failed: Vec<ObjectId>,
}

impl Polls {
    pub(crate) fn get(&self, id: &ObjectId) -> Option<&Busy> {
        self.polled.get(id)
    }

    pub(crate) fn objects(&self) -> impl Iterator<Item = &ObjectId> {
        self.polled.keys()
    }

    pub(crate) fn failed(&mut self, id: &ObjectId) {
        self.failed.extend(self.polled.remove_entry(id).map(|(id, _)| id));
    }

    /// Polls what is `suspected` of a loop, and then the busiest others while `is_sampling`.
    /// Returns those that are no longer polled.
    pub(crate) fn choose(
        &mut self,
        busy: BTreeMap<ObjectId, Busy>,
        suspected: Vec<ObjectId>,
        is_sampling: bool,
    ) -> Vec<ObjectId> {
        self.failed.retain(|id| is_sampling && busy.contains_key(id));
        let mut others = Vec::from_iter(busy.iter().filter(|_| is_sampling));
        others.sort_by(|a, b| b.1.rate.total_cmp(&a.1.rate));
        let mut before = std::mem::take(&mut self.polled);
        for id in suspected.iter().chain(others.into_iter().map(|(id, _)| id)) {
            if self.polled.len() < MAX_POLLED && !self.failed.contains(id) {
                before.remove(id);
                self.polled.insert(id.clone(), busy.get(id).cloned().unwrap_or_default());
            }
        }
        before.into_keys().collect()
    }
}
