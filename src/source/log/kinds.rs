//! Maps the resource names in an audit log to kinds, such as `configmaps` to `ConfigMap`.

use std::sync::Arc;

use foldhash::HashMap;

use crate::{
    model::{object::Kind, route::GroupResource},
    source::request::{ObjectRef, RequestRecord},
};

const MAX_GUESSED: usize = 4_096;

/// Caches the first kind found for each resource, so an object has one name at every audit level.
#[derive(Default)]
pub(super) struct KindNames {
    known: HashMap<GroupResource, Arc<Kind>>,
    /// A read does not state its kind, so a later write may know better.
    guessed: HashMap<GroupResource, Arc<Kind>>,
}

impl KindNames {
    /// Learns a kind from a recording, which overrides any guess.
    pub(super) fn learn(&mut self, kind: &Arc<Kind>) {
        for resource in [kind.plural(), kind.name.to_lowercase()] {
            self.known.insert(GroupResource::new(&kind.group, &resource), kind.clone());
        }
    }

    pub(super) fn of_read(&mut self, resource: &GroupResource) -> Arc<Kind> {
        let guess = |it: &GroupResource| Kind::guess(&it.group, &it.plural, std::iter::empty());
        // A client may ask for any resource.
        if self.guessed.len() >= MAX_GUESSED {
            self.guessed.clear();
        }
        let known = self.known.get(resource).cloned();
        known.unwrap_or_else(|| {
            self.guessed.entry(resource.clone()).or_insert_with_key(guess).clone()
        })
    }

    pub(super) fn of(&mut self, record: &RequestRecord) -> Arc<Kind> {
        let ObjectRef { api_group, resource, .. } = &record.object;
        let known = self.known.entry(GroupResource::new(api_group, resource));
        known.or_insert_with(|| guess_kind(record)).clone()
    }
}

pub(crate) fn guess_kind(record: &RequestRecord) -> Arc<Kind> {
    let ObjectRef { api_group, resource, .. } = &record.object;
    let stated = [&record.response, &record.body].map(|body| body.as_ref()?.string_at(&["kind"]));
    Kind::guess(api_group, resource, stated.iter().flatten().map(AsRef::as_ref))
}
