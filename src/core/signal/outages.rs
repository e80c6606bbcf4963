//! Remembers when writes may have been missed, so that such a gap is not taken for a loop's period.

use std::{collections::VecDeque, sync::Arc};

use foldhash::HashMap;

use crate::model::{object::Kind, time::Time};

const KEPT: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Outage {
    /// loopwatch was frozen, or not running.
    Process,
    Watch(Arc<Kind>),
    /// Of the audit log or the admission webhook.
    Feed,
}

/// When the latest ones ended.
#[derive(Debug, Default)]
pub(crate) struct Outages(HashMap<Outage, VecDeque<Time>>);

impl Outages {
    pub(crate) fn ended(&mut self, outage: Outage, at: Time) {
        let ends = self.0.entry(outage).or_default();
        if ends.front() != Some(&at) {
            ends.truncate(KEPT - 1);
            ends.push_front(at);
        }
    }

    /// The outages of one source, and of loopwatch itself.
    pub(crate) fn of(&self, source: impl FnOnce() -> Outage) -> Vec<Time> {
        if self.0.is_empty() {
            return Vec::new();
        }
        [Outage::Process, source()]
            .iter()
            .filter_map(|it| self.0.get(it))
            .flatten()
            .copied()
            .collect()
    }

    pub(crate) fn forget_before(&mut self, time: Time) {
        self.0.retain(|_, ends| ends.front() >= Some(&time));
    }
}
