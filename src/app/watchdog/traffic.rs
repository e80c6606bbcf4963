//! Passes the API server's counters and samples to the engine, and its wishes back to their source.

use super::Watchdog;
use crate::{
    core::coverage::Omission,
    model::{
        feed::Feed,
        object::{ObjectId, ObjectText},
        observation::Observation,
        traffic::Scraped,
        watch::{Event, Resource},
    },
};

impl Watchdog {
    pub(in crate::app) fn go_without_metrics(&mut self) {
        self.observe(Observation::Unfed(Feed::Metrics));
    }

    pub(super) fn hear_of_traffic(
        &mut self,
        Scraped { access, period, dropped_rows, .. }: Scraped,
    ) {
        self.coverage.omissions.add(Omission::Rows, dropped_rows, self.clock.now());
        match (&access.counters, period) {
            (Ok(()), Some(period)) => {
                let mut interest = self.coverage.interest_in(&period);
                // An account on a route without a counter need not be in every sample.
                for resource in self.view().sampled_resources() {
                    let examined = self.coverage.examined(resource);
                    interest.resources.extend(examined.map(|it| (resource.clone(), it)));
                }
                self.observe(Observation::Scraped(&period, &interest));
            }
            (Err(failure), _) if failure.is_lasting() => self.go_without_metrics(),
            _ => {}
        }
        // A server that cannot answer a scrape is not asked for anything more.
        let works = access.counters.is_ok();
        self.look_ups.wants_samples.send_replace(works && self.driver.view().wants_samples());
        self.update_polls(works);
    }

    pub(super) fn hear_of_poll(
        &mut self,
        resource: &Resource,
        id: &ObjectId,
        raw: Option<ObjectText>,
    ) {
        let object = raw.as_ref().and_then(|raw| self.read(resource, raw));
        let object = object.filter(|object| object.id == *id);
        self.observe(Observation::Polled(id, object.as_ref()));
        if object.is_none() {
            self.update_polls(true);
        }
    }

    fn update_polls(&self, is_wanted: bool) {
        let with_resource =
            |id: &ObjectId| Some((self.coverage.resource_of(&id.kind)?.clone(), id.clone()));
        let polled = self.driver.view().polled().filter(|_| is_wanted).filter_map(with_resource);
        self.look_ups.polled.send_replace(polled.collect());
    }

    pub(super) fn hear_of_events(&mut self, resource: &Resource, event: Event) {
        match event {
            Event::Written(raw) => {
                if let Some(event) = self.read(resource, &raw) {
                    self.observe(Observation::EventRecorded(&event));
                }
            }
            Event::Synced { forbidden_in } => {
                self.observe(Observation::Synced(&resource.kind, &forbidden_in))
            }
            Event::Failed(_) => self.observe(Observation::Blind(&resource.kind)),
            _ => {}
        }
    }
}
