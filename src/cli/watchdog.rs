//! Feeds a cluster's news to the engine, and its outcomes to the log, the metrics and the report.

use std::{cmp::Reverse, collections::VecDeque, path::PathBuf, sync::Arc};

use super::{
    awaited::Awaited,
    live::{Clock, LookUp},
    runtime::{batch_next_writes, hurry_with_answer},
    state_file::{StateFile, Unwritable},
};
use crate::{
    core::engine::{Engine, Outcome},
    model::{
        config::Config,
        finding::Finding,
        object::{Document, Kind},
        observation::Observation,
        text::counted,
        time::Time,
        watch::{Event, Failure, News, ObjectText, Resource},
    },
    output::{
        coverage::{Coverage, NothingPermitted},
        events::Announcer,
        journal::{Journal, Line},
        metrics::Snapshot,
        report::Report,
        server::Question,
        tally::Tally,
    },
};

const MAX_CLOSED: usize = 1_000;
const MAX_HUNCHES: usize = 20;
const MAX_BUSIEST: usize = 8;

/// Where findings go as they open and close.
pub(super) struct Outlets {
    pub(super) journal: Option<Journal>,
    pub(super) announcer: Option<Announcer>,
    /// Reports include the findings that closed most recently.
    pub(super) keeps_closed: bool,
}

pub(super) struct Watchdog {
    pub(super) coverage: Coverage,
    engine: Engine,
    tally: Tally,
    outlets: Outlets,
    closed: VecDeque<Finding>,
    look_up: LookUp,
    misses_hpa_events: bool,
    namespace: Option<String>,
    clock: Clock,
    state_file: Option<StateFile>,
    has_unsaved_state: bool,
    awaited: Awaited,
}

impl Watchdog {
    pub(super) fn new(
        config: Config,
        namespace: Option<String>,
        outlets: Outlets,
        look_up: LookUp,
    ) -> Self {
        Self {
            coverage: Coverage::new(namespace.clone()),
            engine: Engine::live(config),
            tally: Tally::default(),
            outlets,
            closed: VecDeque::new(),
            look_up,
            misses_hpa_events: false,
            namespace,
            clock: Clock::start(),
            state_file: None,
            has_unsaved_state: false,
            awaited: Awaited::default(),
        }
    }

    pub(super) fn keep_state_in(&mut self, path: PathBuf) -> Result<(), Unwritable> {
        let (state_file, saved_at) = StateFile::open(path, &mut self.engine)?;
        self.state_file = Some(state_file);
        if let Some(saved_at) = saved_at {
            self.resume(saved_at);
        }
        Ok(())
    }

    fn resume(&mut self, saved_at: Time) {
        self.clock = Clock::start_no_earlier_than(saved_at);
        let now = self.now();
        let unwanted = self.engine.drop_unwanted_findings(self.namespace.as_deref());
        let kinds =
            self.engine.open_findings().map(|finding| finding.diagnosis.object.kind.clone());
        self.awaited = Awaited::new(kinds, now, self.engine.timing());
        let open = counted(self.open_findings(), "open finding");
        let dropped = format!(", and without {unwanted} that the config or -n now leaves out");
        tracing::info!(
            "resuming from the state of {saved_at}, with {open}{}",
            if unwanted > 0 { &dropped } else { "" }
        );
        // The log of the process before is gone, or soon will be.
        for finding in self.engine.open_findings() {
            if let Some(journal) = &mut self.outlets.journal
                && let Some(Line::Opened(finding)) = journal.opened(finding.clone(), now)
            {
                Line::Reminder(finding).log();
            }
            if let Some(announcer) = &mut self.outlets.announcer {
                announcer.announce(finding, now);
            }
        }
    }

    pub(super) fn save_state(&mut self) {
        if let Some(state_file) = &mut self.state_file {
            state_file.save_now(&self.engine);
        }
    }

    /// To the engine, a kind that is gone is a list with nothing in it.
    fn drop_kind(&mut self, kind: &Arc<Kind>) {
        self.observe(Observation::Listing(kind));
        self.observe(Observation::Synced(kind));
        self.tally.forget_kind(kind);
    }

    fn now(&self) -> Time {
        self.clock.now()
    }

    pub(super) fn hear(&mut self, mut news: News) {
        self.awaited.hear(&mut news, self.clock.now());
        self.coverage.hear(&news, self.now());
        match news {
            News::Server(server) => self.observe(Observation::Server(server)),
            News::Of(resource, event) => self.hear_of(&resource, event),
            News::OfHpaEvents(resource, event) => self.hear_of_hpa_events(&resource, event),
            News::LookedUp(hpa, around) => self.observe(Observation::LookedUp(&hpa, around)),
            News::Discovered | News::Missing(_) | News::GroupDown(..) => {}
        }
    }

    fn hear_of_hpa_events(&mut self, resource: &Resource, event: Event) {
        match event {
            Event::Listed(raw) | Event::Written(raw) => {
                if let Some(event) = self.read(resource, &raw) {
                    self.observe(Observation::HpaEvent(&event));
                }
            }
            Event::Failed(Failure::Forbidden) if !self.misses_hpa_events => {
                self.misses_hpa_events = true;
                tracing::info!(
                    "without permission to list and watch events, findings about HPAs are less certain"
                );
            }
            _ => {}
        }
    }

    fn hear_of(&mut self, resource: &Arc<Resource>, event: Event) {
        let kind = &resource.kind;
        match event {
            Event::Announced { .. } => {}
            Event::Listing => self.observe(Observation::Listing(kind)),
            Event::Listed(raw) => {
                if let Some(object) = self.read(resource, &raw) {
                    self.observe(Observation::Listed(&object));
                }
            }
            Event::Written(raw) => {
                batch_next_writes();
                if let Some(object) = self.read(resource, &raw) {
                    self.observe(Observation::Written(&object));
                }
            }
            Event::Deleted(raw) => {
                if let Some(object) = self.read(resource, &raw) {
                    self.observe(Observation::Deleted(&object));
                    if !self.engine.has_finding_on(&object.id) {
                        self.tally.forget_object(&object.id);
                    }
                }
            }
            Event::Synced => self.observe(Observation::Synced(kind)),
            Event::Failed(_) => self.observe(Observation::Blind(kind)),
            Event::Dropped => self.drop_kind(kind),
        }
    }

    fn read<'a>(&mut self, resource: &Resource, raw: &'a ObjectText) -> Option<Document<'a>> {
        let parsed = Document::parse(&raw.0, Some((&resource.kind, &resource.api_version)));
        parsed
            .inspect_err(|problem| {
                tracing::debug!("skipping one of {}: {problem}", resource.name());
                self.coverage.unreadable(&resource.kind);
            })
            .ok()
    }

    fn observe(&mut self, observation: Observation<'_>) {
        let now = self.now();
        for outcome in self.engine.observe(now, observation) {
            self.has_unsaved_state = true;
            match outcome {
                Outcome::Written { object, writer, extent } => {
                    let name = writer.name().map_or("an unrecorded writer", |name| name);
                    tracing::debug!("write to {object} by {name}, change: {}", extent.label());
                    self.tally.count(object, &writer, extent, now);
                }
                Outcome::Opened(finding) => {
                    if let Some(announcer) = &mut self.outlets.announcer {
                        announcer.announce(&finding, now);
                    }
                    self.outlets
                        .journal
                        .iter_mut()
                        .flat_map(|journal| journal.opened(finding.clone(), now))
                        .for_each(|line| line.log());
                }
                Outcome::LookUp(hpa) => drop(self.look_up.send(hpa)),
                Outcome::Closed(finding) => {
                    self.outlets
                        .journal
                        .iter_mut()
                        .flat_map(|journal| journal.closed(finding.clone()))
                        .for_each(|line| line.log());
                    if self.outlets.keeps_closed {
                        self.closed.push_front(finding);
                        self.closed.truncate(MAX_CLOSED);
                    }
                }
            }
        }
    }

    pub(super) fn tick(&mut self) -> Result<(), NothingPermitted> {
        self.observe(Observation::Tick);
        let now = self.now();
        if let Some(journal) = &mut self.outlets.journal {
            journal.due(now, self.engine.open_findings()).iter().for_each(Line::log);
        }
        self.tally.trim(now, self.engine.open_findings().map(|finding| &finding.diagnosis.object));
        if let Some(announcer) = &mut self.outlets.announcer {
            announcer.renew(now, self.engine.open_findings());
        }
        if self.coverage.is_ready() {
            for kind in self.awaited.give_up(now) {
                self.observe(Observation::Unwatched(&kind));
            }
        }
        if let Some(state_file) = self.state_file.as_mut().filter(|_| self.has_unsaved_state) {
            self.has_unsaved_state = !state_file.save_when_due(&self.engine);
        }
        self.coverage.report(now)
    }

    pub(super) fn open_findings(&self) -> usize {
        self.engine.open_findings().count()
    }

    /// `when` completes the sentence that says what was watched.
    pub(super) fn report(&self, when: &str) -> Report {
        let mut report = Report::of(self.engine.open_findings().chain(&self.closed).cloned());
        let writers = self.tally.writes_by_manager();
        let writes = counted(writers.values().sum::<u64>() as usize, "write");
        let resources = counted(self.coverage.resources_up(), "resource");
        let scope = self
            .namespace
            .as_ref()
            .map_or_else(|| "all namespaces".into(), |name| format!("namespace {name}"));
        report
            .notes
            .push(format!("{} in {writes} to {resources} in {scope}, {when}.", report.headline()));
        report.notes.extend(self.coverage.gaps());
        report.busiest_writers = busiest(writers.into_iter());
        report.busiest_objects = busiest(self.tally.writes_by_object());
        report.hunches = self.engine.hunches();
        if report.hunches.len() > MAX_HUNCHES {
            report.notes.push(format!(
                "{} more objects are suspicious.",
                report.hunches.len() - MAX_HUNCHES
            ));
            report.hunches.truncate(MAX_HUNCHES);
        }
        report
    }

    /// Whoever asked may have hung up, so the answer can go unheard.
    pub(super) fn answer(&self, question: Question) {
        match question {
            Question::Metrics(reply) => {
                hurry_with_answer();
                reply
                    .send(Snapshot::take(&self.engine, &self.tally, &self.coverage, self.now()))
                    .ok();
            }
            Question::Report(reply) => {
                hurry_with_answer();
                reply.send(self.report(&format!("up to {}", self.now()))).ok();
            }
            Question::Ready(reply) => {
                reply.send(self.coverage.is_ready()).ok();
            }
        }
    }
}

fn busiest<T: Ord>(counts: impl Iterator<Item = (T, u64)>) -> Vec<(T, u64)> {
    let mut ranked: Vec<_> = counts.map(|(item, count)| (Reverse(count), item)).collect();
    ranked.sort_unstable();
    ranked.into_iter().take(MAX_BUSIEST).map(|(Reverse(count), item)| (item, count)).collect()
}
