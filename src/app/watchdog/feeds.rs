//! Passes requests from the admission webhook and the live audit log to the engine.

use std::sync::Arc;

use super::Watchdog;
use crate::{
    core::coverage::Fed,
    model::{
        feed::{Feed, Loss},
        object::Kind,
        observation::Observation,
        traffic::Call,
    },
    output::coverage,
    source::{
        call::CallRecord,
        cluster::Probe,
        feed::{Delivery, FeedFlags, LossCounters},
        log::guess_kind,
        request::{RecentAuditIds, RequestRecord},
    },
};

/// Names are limited because they are stored, and a caller other than an API server can send any.
const LONGEST_NAME: usize = 512;

fn is_too_long(names: &[&str]) -> bool {
    names.iter().any(|name| name.len() > LONGEST_NAME)
}

#[derive(Default)]
pub(super) struct Feeds {
    pub(super) loss_counters: Arc<LossCounters>,
    probe: Option<Probe>,
    seen: RecentAuditIds,
    seen_reads: RecentAuditIds,
}

impl Watchdog {
    /// Registers the enabled feeds, and returns the counters for the messages that they drop.
    pub(in crate::app) fn expect_feeds(&mut self, flags: &FeedFlags) -> Arc<LossCounters> {
        for feed in [Feed::Admission, Feed::Audit] {
            match flags.has(feed) {
                true => self.coverage.feeds.push(Fed::new(feed, self.clock.now())),
                false => self.observe(Observation::Unfed(feed)),
            }
        }
        self.feeds.probe.clone_from(&flags.admission_probe);
        self.feeds.loss_counters.clone()
    }

    pub(in crate::app) fn take(&mut self, Delivery { feed, requests, reads }: Delivery) {
        // The requests are dated by the wall clock, which may have been set since the start.
        let (now, wall) = (self.clock.now(), self.clock.wall());
        let on_own_clock = |at| now.minus(wall.since(at));
        for CallRecord { id, call } in reads {
            if !self.feeds.seen_reads.has_seen(&id, call.at, None) {
                self.take_call(&Call { at: on_own_clock(call.at), cluster: None, ..call });
            }
        }
        for mut record in requests {
            let kind = self.kind_of(feed, &record);
            // The name of a new Secret can show a Helm upgrade.
            if kind.is_none() && record.object.resource == "secrets" {
                self.take_call(&Call { at: on_own_clock(record.at), ..record.as_call() });
            }
            let Some(kind) = kind.filter(|_| !self.feeds.seen.is_copy(&record)) else { continue };
            record.at = on_own_clock(record.at);
            let read = record.with_request(&kind, true, |request| {
                let object = request.object;
                if is_too_long(&[
                    &object.id.name,
                    &object.id.namespace,
                    &object.uid,
                    &object.api_version,
                ]) {
                    self.feeds.loss_counters.count(feed, Loss::Unreadable);
                } else if !self.feeds.probe.as_ref().is_some_and(|probe| probe.is(&object.id)) {
                    self.observe(Observation::Requested(request));
                }
            });
            read.unwrap_or_else(|_| self.coverage.unreadable(&kind));
        }
        // A feed does not count as up before discovery, as its requests are not examined yet.
        if self.coverage.watched().next().is_some() && self.feeds.loss_counters.is_whole(feed) {
            self.observe(Observation::Heard(feed));
        }
    }

    fn take_call(&mut self, call: &Call) {
        let resource = self.coverage.examined(&call.route.resource);
        if let Some(resource) =
            resource.filter(|_| self.coverage.namespaces.covers(&call.address.namespace))
        {
            self.observe(Observation::Called(call, &resource));
        }
    }

    /// Returns the request's kind, or `None` if the request is not to be examined.
    fn kind_of(&mut self, feed: Feed, record: &RequestRecord) -> Option<Arc<Kind>> {
        let about = &record.object;
        let (group, plural, namespace) = (&*about.api_group, &*about.resource, about.namespace());
        let watched = self.coverage.kind_of(group, plural, namespace).cloned();
        if watched.is_some()
            || !record.is_refused()
            || !self.coverage.wants_refusals(group, plural, namespace)
        {
            return watched;
        }
        let kind = match is_too_long(&[group, plural]) {
            true => Err(Loss::Unreadable),
            false => self
                .coverage
                .refused_kind(group, plural, || guess_kind(record))
                .ok_or(Loss::Overload),
        };
        kind.inspect_err(|loss| self.feeds.loss_counters.count(feed, *loss)).ok()
    }

    pub(super) fn check_feeds(&mut self) {
        let (now, view, mut missed) = (self.clock.now(), self.driver.view(), Vec::new());
        for fed in &mut self.coverage.feeds {
            let (feed, losses) = (fed.feed, self.feeds.loss_counters.of(fed.feed));
            missed.extend(fed.has_missed(&losses).then_some(feed));
            let notices = fed.update(view.hears(feed), losses, now);
            notices.iter().for_each(|notice| coverage::log_feed(feed, notice));
        }
        missed.into_iter().for_each(|feed| self.observe(Observation::Missed(feed)));
    }
}
