//! What Helm has done lately, and which releases an operator's object reports on.

use std::sync::Arc;

use foldhash::HashMap;

use crate::model::{limits, object::ObjectId, time::Time};

#[derive(Debug, Default)]
pub(crate) struct Releases {
    /// When Helm last made a revision or changed an object, for each namespace.
    active_at: HashMap<Arc<str>, Time>,
    /// For each release, when one of its objects last changed.
    changed_at: HashMap<ObjectId, Time>,
    /// For each account, the same for a write whose object the log does not show.
    wrote_at: HashMap<Arc<str>, Time>,
    /// For each release, when an operator's object last reported on it.
    reported_at: HashMap<ObjectId, Time>,
}

fn note<K: Eq + std::hash::Hash>(times: &mut HashMap<K, Time>, key: K, at: Time) {
    if times.len() < limits::BUSY_CLIENTS || times.contains_key(&key) {
        times.insert(key, at);
    }
}

impl Releases {
    pub(crate) fn active(&mut self, namespace: &Arc<str>, at: Time) {
        note(&mut self.active_at, namespace.clone(), at);
    }

    pub(crate) fn changed(&mut self, release: ObjectId, at: Time) {
        note(&mut self.changed_at, release, at);
    }

    pub(crate) fn wrote(&mut self, account: &Arc<str>, at: Time) {
        note(&mut self.wrote_at, account.clone(), at);
    }

    pub(crate) fn reported(&mut self, release: ObjectId, at: Time) {
        note(&mut self.reported_at, release, at);
    }

    pub(crate) fn active_at(&self, namespace: &str) -> Option<Time> {
        self.active_at.get(namespace).copied()
    }

    pub(crate) fn has_reporter(&self, release: &ObjectId) -> bool {
        self.reported_at.contains_key(release)
    }

    /// When an upgrade of the release by this account last had an effect, as far as that shows.
    pub(crate) fn last_effect(
        &self,
        release: &ObjectId,
        account: Option<&Arc<str>>,
    ) -> Option<Time> {
        account.and_then(|it| self.wrote_at.get(it)).max(self.changed_at.get(release)).copied()
    }

    pub(crate) fn forget_before(&mut self, time: Time) {
        self.active_at.retain(|_, at| *at >= time);
        self.changed_at.retain(|_, at| *at >= time);
        self.wrote_at.retain(|_, at| *at >= time);
        self.reported_at.retain(|_, at| *at >= time);
    }
}
