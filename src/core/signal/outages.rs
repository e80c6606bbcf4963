//! Remembers when writes may have been missed, so that such a gap is not taken for a loop's period.

use std::{collections::VecDeque, ops::RangeInclusive, sync::Arc, time::Duration};

use foldhash::HashMap;

use crate::model::{object::Kind, time::Time};

const KEPT: usize = 4;
/// A list or a backlog takes a moment to arrive.
const SAME_OUTAGE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Outage {
    /// loopwatch was frozen, or not running.
    Process,
    Watch(Arc<Kind>),
    /// Of the audit log or the admission webhook.
    Feed,
}

/// The latest of each kind, newest first.
#[derive(Debug, Default)]
pub(crate) struct Outages(HashMap<Outage, VecDeque<RangeInclusive<Time>>>);

impl Outages {
    /// `span` is any part of the outage. Often only its end is known.
    pub(crate) fn note(&mut self, outage: Outage, span: RangeInclusive<Time>) {
        let spans = self.0.entry(outage).or_default();
        match spans.front_mut().filter(|last| span.end().since(*last.end()) <= SAME_OUTAGE) {
            Some(last) => *last = *span.start().min(last.start())..=*last.end(),
            None => {
                spans.truncate(KEPT - 1);
                spans.push_front(span);
            }
        }
    }

    pub(crate) fn ended(&mut self, outage: Outage, at: Time) {
        self.note(outage, at..=at);
    }

    /// The outages of one source, and of loopwatch itself.
    pub(crate) fn of(&self, source: impl FnOnce() -> Outage) -> Vec<RangeInclusive<Time>> {
        if self.0.is_empty() {
            return Vec::new();
        }
        [Outage::Process, source()]
            .iter()
            .filter_map(|it| self.0.get(it))
            .flatten()
            .cloned()
            .collect()
    }

    pub(crate) fn forget_before(&mut self, time: Time) {
        self.0.retain(|_, spans| spans.iter().any(|span| *span.end() >= time));
    }
}
