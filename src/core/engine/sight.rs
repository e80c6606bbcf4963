//! Since when writes have been seen, which says whether a loop's first write was.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;

use crate::{
    core::traffic::Traffic,
    model::{
        feed::Feed,
        finding::Finding,
        object::{Document, Kind},
        pattern::Pattern,
        time::Time,
    },
};

/// A loop's first writes only show what the next ones are compared with.
const UNCOUNTED_PERIODS: u32 = 3;
const SLACK: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Sight {
    /// When the process began, or last woke from a pause.
    began: Option<Time>,
    /// When each kind's last list was done.
    pub(super) listed: HashMap<Arc<Kind>, Time>,
    /// When each feed's last silence ended.
    pub(super) feeds: [Time; Feed::ALL.len()],
}

impl Sight {
    pub(super) fn begin(&mut self, now: Time) {
        // A recording's first line, about the server, has no time.
        self.began = self.began.or(Some(now).filter(|now| *now != Time::default()));
    }

    /// Writes of any kind may have been missed up to now.
    pub(super) fn resume(&mut self, now: Time) {
        self.began = Some(now);
    }

    /// Whether a quiet time was seen before the loop's first write, or the object's creation was.
    pub(super) fn covers_start_of(
        &self,
        finding: &Finding,
        written: Option<&Document<'_>>,
        feed: Option<Feed>,
        traffic: &Traffic,
    ) -> bool {
        let diagnosis = &finding.diagnosis;
        let first = finding.load.span.and_then(|(first, _)| match finding.estimate {
            // Samples begin only once a rate is high, and may miss a client for long.
            Some(_) => traffic.attention.rise_before(diagnosis.route.as_ref()?, first),
            None => Some(first),
        });
        let Some(first) = first else { return false };
        let resumed = match feed {
            Some(feed) => Some(self.feeds[feed as usize]),
            None => self.listed.get(diagnosis.watched_kind()).copied(),
        };
        let own = written.filter(|it| it.id == diagnosis.object);
        let created = own.filter(|_| diagnosis.pattern != Pattern::Recreate);
        let created = created.and_then(Document::created_at);
        self.began.max(resumed).is_some_and(|from| {
            first.since(from) > UNCOUNTED_PERIODS * finding.period + SLACK
                || created.is_some_and(|at| at.plus(SLACK) >= from)
        })
    }
}
