//! The watchdog's side of the admission webhook and the live audit log.

use std::sync::Arc;

use super::Watchdog;
use crate::{
    core::coverage::Fed,
    model::{feed::Feed, observation::Observation, time::Time},
    output::coverage,
    source::{
        cluster::Probe,
        feed::{Delivery, FeedFlags, Tally},
        request::Seen,
    },
};

#[derive(Default)]
pub(super) struct Feeds {
    tally: Arc<Tally>,
    probe: Option<Probe>,
    seen: Seen,
}

impl Watchdog {
    /// Returns where the feeds count what they drop.
    pub(in crate::app) fn expect_feeds(&mut self, flags: &FeedFlags) -> Arc<Tally> {
        for feed in Feed::ALL {
            match flags.has(feed) {
                true => self.coverage.feeds.push(Fed::new(feed, self.clock.now())),
                false => self.observe(Observation::Unfed(feed)),
            }
        }
        self.feeds.probe.clone_from(&flags.admission_probe);
        self.feeds.tally.clone()
    }

    pub(in crate::app) fn take(&mut self, Delivery { feed, requests }: Delivery) {
        // The requests are dated by the wall clock, which may have been set since the start.
        let (now, wall) = (self.clock.now(), Time::from(jiff::Timestamp::now()));
        for mut record in requests {
            let about = &record.object;
            let kind = self.coverage.kind_of(&about.api_group, &about.resource, about.namespace());
            let Some(kind) = kind.cloned().filter(|_| !self.feeds.seen.is_copy(&record)) else {
                continue;
            };
            record.at = now.minus(wall.since(record.at));
            let read = record.with_request(&kind, true, |request| {
                if !self.feeds.probe.as_ref().is_some_and(|probe| probe.is(&request.object.id)) {
                    self.observe(Observation::Requested(request));
                }
            });
            read.unwrap_or_else(|_| self.coverage.unreadable(&kind));
        }
        // Before its kinds are known, what it sends is not examined.
        if self.coverage.watched().next().is_some() {
            self.observe(Observation::Heard(feed));
        }
    }

    pub(super) fn check_feeds(&mut self) {
        let (now, view, mut missed) = (self.clock.now(), self.driver.view(), Vec::new());
        for fed in &mut self.coverage.feeds {
            let (feed, losses) = (fed.feed, self.feeds.tally.of(fed.feed));
            missed.extend(fed.has_missed(&losses).then_some(feed));
            let notices = fed.update(view.hears(feed), losses, now);
            notices.iter().for_each(|notice| coverage::log_feed(feed, notice));
        }
        missed.into_iter().for_each(|feed| self.observe(Observation::Missed(feed)));
    }
}
