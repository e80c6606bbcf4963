//! Runs the engine on a live cluster. It turns watch events into observations, and sends the
//! outcomes to the log, to Events and to the state file.

mod feeds;
mod restart;
mod self_check;
#[cfg(test)]
pub(super) mod tests;
mod traffic;

use std::sync::Arc;

use self::{feeds::Feeds, self_check::SelfCheck};
use super::{
    driver::Driver,
    live::{Clock, LookUps},
    state::StateFile,
};
use crate::{
    core::{
        coverage::{Coverage, Unannounced},
        engine::Outcome,
        view::View,
    },
    model::{
        failure::Failure,
        namespaces::Namespaces,
        object::{Document, ObjectText},
        observation::Observation,
        silence::ANNOTATION,
        text::counted,
        watch::{Event, News, Resource},
    },
    output::{
        coverage::{self, NothingPermitted},
        events::EventQueue,
        finding_log::{FindingLog, Line},
        gaps::{self, Gap},
        incident_log::IncidentLog,
        metrics::Snapshot,
        report::{Draft, Origin},
        show_command::ShowCommand,
        silences::Warnings,
    },
};

/// A live report keeps this many closed findings.
pub(super) const MAX_CLOSED: usize = 1_000;

/// Where findings go as they open and close.
#[derive(Default)]
pub(super) struct Outputs {
    pub(super) finding_log: Option<FindingLog>,
    pub(super) event_queue: Option<EventQueue>,
    pub(super) show: ShowCommand,
}

pub(super) struct Watchdog {
    pub(super) coverage: Coverage,
    /// The kubeconfig's context and the server's version, once it has answered.
    pub(super) connected_to: Option<(Option<String>, String)>,
    driver: Driver,
    outputs: Outputs,
    look_ups: LookUps,
    pub(super) open_inquiries: usize,
    incident_log: IncidentLog,
    misses_hpa_events: bool,
    misses_namespaces: bool,
    clock: Clock,
    state_file: Option<StateFile>,
    has_unsaved_state: bool,
    /// The report's note about the restored state.
    resumption: Option<String>,
    unannounced: Unannounced,
    feeds: Feeds,
    self_check: SelfCheck,
    warnings: Warnings,
}

impl Watchdog {
    pub(super) fn new(
        driver: Driver,
        namespaces: Namespaces,
        outputs: Outputs,
        look_ups: LookUps,
    ) -> Self {
        Self {
            coverage: Coverage::new(namespaces),
            connected_to: None,
            driver,
            outputs,
            look_ups,
            open_inquiries: 0,
            incident_log: IncidentLog::default(),
            misses_hpa_events: false,
            misses_namespaces: false,
            clock: Clock::start(),
            state_file: None,
            has_unsaved_state: false,
            resumption: None,
            unannounced: Unannounced::default(),
            feeds: Feeds::default(),
            self_check: SelfCheck::default(),
            warnings: Warnings::default(),
        }
    }

    pub(super) fn hear(&mut self, mut news: News) {
        let now = self.clock.now();
        self.unannounced.hear(&mut news, now);
        coverage::log(&self.coverage.hear(&news, now), &self.coverage);
        match news {
            News::Server(server) => self.observe(Observation::Server(server)),
            News::Of(resource, event) => self.hear_of(&resource, event),
            News::OfHpaEvents(resource, event) => self.hear_of_hpa_events(&resource, event),
            News::LookedUp(hpa, around) => self.observe(Observation::LookedUp(&hpa, around)),
            News::Fetched(resource, raw) => {
                if let Some(object) = self.read(&resource, &raw) {
                    self.observe(Observation::Fetched(&object));
                }
            }
            News::OfNamespaces(resource, event) => self.hear_of_namespaces(&resource, event),
            News::Identified(inquiry) => {
                self.open_inquiries -= 1;
                self.observe(Observation::Identified(&inquiry));
            }
            News::Catalog(served) => {
                let kinds = Vec::from_iter(served.iter().map(|resource| resource.kind.clone()));
                self.observe(Observation::Catalog(&kinds));
            }
            News::Traffic(scraped) => self.hear_of_traffic(*scraped),
            News::Polled(resource, id, raw) => self.hear_of_poll(&resource, &id, raw),
            News::OfEvents(resource, event) => self.hear_of_events(&resource, event),
            News::Discovered
            | News::Presence(..)
            | News::Missing(_)
            | News::Excluded(_)
            | News::GroupDown(..) => {}
        }
    }

    fn hear_of_hpa_events(&mut self, resource: &Resource, event: Event) {
        match event {
            Event::Listed(raw) | Event::Written(raw) => {
                if let Some(event) = self.read(resource, &raw) {
                    self.observe(Observation::HpaEvent(&event));
                }
            }
            event if event.tells_of_refusal() && !self.misses_hpa_events => {
                self.misses_hpa_events = true;
                tracing::info!(
                    "without permission to list and watch events, floods of Events are not seen, and findings about HPAs are less certain"
                );
            }
            _ => {}
        }
    }

    fn hear_of_namespaces(&mut self, resource: &Resource, event: Event) {
        match event {
            Event::Listed(raw) | Event::Written(raw) => {
                if let Some(namespace) = self.read(resource, &raw) {
                    self.observe(Observation::Namespace(&namespace));
                }
            }
            Event::Deleted(raw) => {
                if let Some(namespace) = self.read(resource, &raw) {
                    self.observe(Observation::NamespaceGone(&namespace.id));
                }
            }
            Event::Failed(Failure::Forbidden) if !self.misses_namespaces => {
                self.misses_namespaces = true;
                tracing::info!(
                    "without permission to read namespaces, {ANNOTATION} on one has no effect"
                );
            }
            _ => {}
        }
    }

    fn hear_of(&mut self, resource: &Arc<Resource>, event: Event) {
        let kind = &resource.kind;
        match event {
            Event::Announced { .. } => self.observe(Observation::Served(resource)),
            Event::Listing => self.observe(Observation::Listing(kind)),
            Event::Listed(raw) => {
                if let Some(object) = self.read(resource, &raw) {
                    self.observe(Observation::Listed(&object));
                }
            }
            Event::Written(raw) => {
                if let Some(object) = self.read(resource, &raw) {
                    self.observe(Observation::Written(&object));
                }
            }
            Event::Deleted(raw) => {
                if let Some(object) = self.read(resource, &raw) {
                    self.observe(Observation::Deleted(&object));
                }
            }
            Event::Synced { forbidden_in } => {
                self.observe(Observation::Synced(kind, &forbidden_in))
            }
            Event::Failed(_) => self.observe(Observation::Blind(kind)),
            Event::Dropped => self.observe(Observation::Dropped(kind)),
        }
    }

    fn read<'a>(&mut self, resource: &Resource, raw: &'a ObjectText) -> Option<Document<'a>> {
        let parsed = Document::of(raw, Some((&resource.kind, &resource.api_version)));
        parsed
            .inspect_err(|problem| {
                tracing::debug!("skipping one of {}: {problem}", resource.name());
                self.coverage.unreadable(&resource.kind);
            })
            .ok()
    }

    fn observe(&mut self, observation: Observation<'_>) {
        for outcome in self.driver.observe(self.clock.now(), observation) {
            self.has_unsaved_state = true;
            for line in self.pass_on(outcome) {
                line.log(self.driver.view().severities(), &self.outputs.show);
            }
        }
    }

    /// Returns the lines that the outcome gets in the log.
    fn pass_on(&mut self, outcome: Outcome) -> Vec<Line> {
        let Outputs { finding_log, event_queue, .. } = &mut self.outputs;
        if matches!(outcome, Outcome::Opened(..) | Outcome::Closed(..)) {
            self.incident_log.changed(self.clock.now());
        }
        match outcome {
            Outcome::Counted { object, writer, extent } => {
                let name =
                    writer.name().or(writer.account()).map_or("an unrecorded writer", |name| name);
                tracing::debug!("write to {object} by {name}, change: {}", extent.label());
                Vec::new()
            }
            Outcome::Opened(finding, alike) => {
                let now = self.clock.now();
                // An Event is about one object.
                let queue =
                    event_queue.iter_mut().filter(|_| !finding.diagnosis.object.name.is_empty());
                queue.for_each(|event_queue| event_queue.announce(&finding, now));
                finding_log
                    .as_mut()
                    .and_then(|finding_log| finding_log.opened(finding, &alike, now))
                    .into_iter()
                    .collect()
            }
            Outcome::Closed(finding, alike) => finding_log
                .as_mut()
                .map_or(Vec::new(), |finding_log| finding_log.closed(finding, alike)),
            Outcome::Warning(silenced) => {
                let warning = self.warnings.about(&silenced, self.clock.now());
                warning.inspect(|warning| tracing::warn!("{warning}"));
                Vec::new()
            }
            Outcome::LookUp(hpa) => {
                self.look_ups.hpas.send(hpa).ok();
                Vec::new()
            }
            Outcome::Fetch(id) => {
                self.look_ups.objects.send(id).ok();
                Vec::new()
            }
            Outcome::Inquiry(inquiry) => {
                self.open_inquiries += usize::from(self.look_ups.inquiries.send(inquiry).is_ok());
                Vec::new()
            }
            Outcome::Identified(finding) => Vec::from_iter(
                finding_log.as_ref().and_then(|finding_log| finding_log.identified(finding)),
            ),
        }
    }

    pub(super) fn tick(&mut self) -> Result<(), NothingPermitted> {
        self.check_feeds();
        self.observe(Observation::Tick);
        self.check_self();
        let now = self.clock.now();
        if self.coverage.is_ready() {
            for kind in self.unannounced.give_up(now) {
                self.observe(Observation::Unwatched(&kind));
            }
        }
        let view = self.driver.view();
        if let Some(finding_log) = &mut self.outputs.finding_log {
            self.incident_log.log_when_due(view, now, &self.outputs.show);
            let due = finding_log.due(now, view.storms(), view.findings());
            due.iter().for_each(|line| line.log(view.severities(), &self.outputs.show));
        }
        if let Some(event_queue) = &mut self.outputs.event_queue {
            event_queue.renew(now, view.findings());
        }
        coverage::log_due(&mut self.coverage, now)
    }

    pub(super) fn view(&self) -> View<'_> {
        self.driver.view()
    }

    pub(super) fn metrics(&self) -> Snapshot {
        let failed_saves = self.state_file.as_ref().map_or(0, |file| file.failures);
        let (show, now) = (self.outputs.show.clone(), self.clock.now());
        Snapshot::take(self.driver.view(), &self.coverage, failed_saves, show, now)
    }

    /// Drafts a report. `when` is the time that it covers, such as "over 2m".
    pub(super) fn report(&self, when: &str) -> Draft {
        let writes = counted(self.driver.view().counts().total() as usize, "write");
        let resources = match self.coverage.resources_seen() {
            0 => String::new(),
            seen => format!(" to {}", counted(seen, "resource")),
        };
        let basis = format!("{writes}{resources} {}, {when}", self.coverage.namespaces);
        let mut draft = self.driver.report(basis);
        (draft.rest.gaps, draft.rest.now) = (gaps::of(&self.coverage), Some(self.clock.now()));
        self.add_omissions_to(&mut draft.rest);
        self.describe(&mut draft.rest.origin);
        draft
    }

    fn describe(&self, origin: &mut Origin) {
        if let Some((context, version)) = self.connected_to.clone() {
            (origin.cluster, origin.version) = (origin.cluster.take().or(context), Some(version));
        }
        let watched = self.coverage.watched().filter(|it| it.health.is_up());
        origin.watched = watched.map(|it| it.resource.clone()).collect();
        origin.place = self.coverage.namespaces.to_string();
    }

    /// Drafts the live page's report. A missing namespace is a gap here, and an error in a scan.
    pub(super) fn live_report(&self) -> Draft {
        let mut draft = self.report(&format!("up to {}", self.clock.now()));
        let absent = self.empty_namespaces().filter(|(_, failure)| **failure == Failure::NotFound);
        let since = self.coverage.discovered_at;
        draft
            .rest
            .gaps
            .splice(..0, absent.map(|(name, _)| Gap::fault(gaps::no_namespace(name), since)));
        draft
    }

    /// Yields the named namespaces in which nothing was seen, each with the error from getting it.
    pub(super) fn empty_namespaces(&self) -> impl Iterator<Item = (&String, &Failure)> {
        self.coverage.unfound.iter().filter(|(name, _)| !self.view().has_seen_in(name))
    }
}
