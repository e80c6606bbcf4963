//! Which resources' requests are examined.

use std::sync::Arc;

use super::{Coverage, Watched};
use crate::model::{object::Kind, watch::Resource};

/// A client can make up any resource.
const MAX_ONLY_REFUSED: usize = 200;

impl Coverage {
    /// Each kind whose writes are counted, with its plural.
    pub(crate) fn counted(&self) -> impl Iterator<Item = (&Arc<Kind>, &str)> {
        let watched = self.watched().map(|it| (&it.resource.kind, &*it.resource.plural));
        let others = self.only_refused.iter().map(|(kind, plural)| (kind, &**plural));
        // A CRD may have been installed since.
        let is_unwatched = |(kind, plural): &(&Arc<Kind>, &str)| {
            let is_it = |it: &Watched| {
                it.resource.plural == *plural && it.resource.kind.group == kind.group
            };
            !self.watched().any(is_it)
        };
        watched.chain(others.filter(is_unwatched))
    }

    /// The kind of what a request is about, if the user has chosen to look at it.
    pub(crate) fn kind_of(&self, group: &str, plural: &str, namespace: &str) -> Option<&Arc<Kind>> {
        let is_elsewhere = !self.namespaces.covers(namespace);
        let mut resources = self.watched().map(|watched| &watched.resource);
        let resource = resources.find(|it| it.plural == plural && *it.kind.group == *group)?;
        (!(is_elsewhere && resource.namespaced)).then_some(&resource.kind)
    }

    /// Whether to examine the refusals for a resource that has no watch, such as Leases or a CRD
    /// that is not installed.
    pub(crate) fn wants_refusals(&self, group: &str, plural: &str, namespace: &str) -> bool {
        let is_it = |it: &Arc<Resource>| it.plural == plural && *it.kind.group == *group;
        self.discovered_at.is_some()
            && self.namespaces.covers(namespace)
            && self.excluded.as_ref().is_some_and(|excluded| !excluded.iter().any(is_it))
    }

    /// The kind of such a resource, or `None` at the limit.
    pub(crate) fn refused_kind(
        &mut self,
        group: &str,
        plural: &str,
        guess: impl FnOnce() -> Arc<Kind>,
    ) -> Option<Arc<Kind>> {
        let is_it = |(kind, known): &&(Arc<Kind>, String)| known == plural && *kind.group == *group;
        if let Some((kind, _)) = self.only_refused.iter().find(is_it) {
            return Some(kind.clone());
        }
        let has_room = self.only_refused.len() < MAX_ONLY_REFUSED;
        has_room.then(|| self.only_refused.push_mut((guess(), plural.into())).0.clone())
    }
}
