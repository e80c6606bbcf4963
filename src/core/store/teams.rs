//! The team of each object and namespace, from the labels or annotations that the config names.

use std::sync::Arc;

use foldhash::HashMap;

use super::Objects;
use crate::model::{
    limits,
    object::{Document, ObjectId},
    text::printable,
};

#[derive(Debug, Default)]
pub(crate) struct Teams(HashMap<ObjectId, Arc<str>>);

impl Teams {
    pub(crate) fn read(&mut self, object: &Document<'_>, keys: &[String]) {
        let values = keys.iter().flat_map(|key| [object.label(key), object.annotation(key)]);
        let team = values.flatten().find(|value| !value.trim().is_empty());
        // There are too many pods to keep one for each, and theirs is their owner's.
        match team.filter(|_| !object.id.kind.is_pod() || object.controller().is_none()) {
            Some(team) => {
                // It becomes a label of alerts, and in chat, <...> would be a link or a mention.
                let team = printable(limits::name(team.trim())).replace(['<', '>'], "_");
                self.0.insert(object.id.clone(), team.into());
            }
            None => self.remove(&object.id),
        }
    }

    pub(crate) fn remove(&mut self, id: &ObjectId) {
        if !self.0.is_empty() {
            self.0.remove(id);
        }
    }

    /// The object's own, or else that of its nearest owner, or else that of its namespace.
    pub(crate) fn of(&self, id: &ObjectId, objects: &Objects) -> Option<Arc<str>> {
        objects.with_owners(id).chain(id.home()).find_map(|id| self.0.get(&id).cloned())
    }
}
