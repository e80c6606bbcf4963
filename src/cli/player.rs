//! Plays logged records to the engine, and notes what the log could not tell.

use std::collections::VecDeque;

use crate::{
    core::engine::{Engine, Outcome},
    model::{
        config::Config,
        finding::Finding,
        object::Document,
        observation::{Known, Observation, Verb},
        text::counted,
        time::{Time, roughly},
    },
    output::report::Report,
    source::log::{AuditRecord, Damage, EventType, KindNames, Record, WatchEvent},
};

/// Copies of one request have one time, so they are played close together.
const REMEMBERED_REQUESTS: usize = 64;

pub(crate) struct Player {
    playback: Playback,
    kinds: KindNames,
    recent_requests: VecDeque<String>,
    events: usize,
    watch_events: usize,
    untimed: usize,
    with_managed_fields: usize,
    without_bodies: usize,
}

struct Playback {
    engine: Engine,
    closed: Vec<Finding>,
    span: Option<(Time, Time)>,
}

impl Playback {
    /// An observation without a time takes that of the one before.
    fn observe(&mut self, at: Option<Time>, observation: Observation<'_>) {
        if let Some(at) = at {
            self.span = Some(self.span.map_or((at, at), |(first, last)| (first, last.max(at))));
        }
        for outcome in self.engine.observe(at.unwrap_or_default(), observation) {
            if let Outcome::Closed(finding) = outcome {
                self.closed.push(finding);
            }
        }
    }
}

impl Player {
    pub(crate) fn new(config: Config) -> Self {
        Self {
            playback: Playback { engine: Engine::new(config), closed: Vec::new(), span: None },
            kinds: KindNames::default(),
            recent_requests: VecDeque::new(),
            events: 0,
            watch_events: 0,
            untimed: 0,
            with_managed_fields: 0,
            without_bodies: 0,
        }
    }

    pub(crate) fn play(&mut self, record: Record) -> Result<(), Damage> {
        match record {
            Record::Watch(event) => self.play_event(&event)?,
            Record::Audit(record) => self.play_request(*record)?,
            Record::Other => {}
        }
        self.events += 1;
        Ok(())
    }

    fn play_event(&mut self, event: &WatchEvent) -> Result<(), Damage> {
        let object = Document::parse(event.object.get(), None)?;
        self.watch_events += 1;
        self.untimed += usize::from(event.at.is_none());
        self.with_managed_fields += usize::from(!object.entries.is_empty());
        let at = event.at.or_else(|| object.entries.iter().filter_map(|entry| entry.time()).max());
        if let Some(server) = event.server {
            self.playback.observe(at, Observation::Server(server));
        }
        let observation = match event.kind {
            _ if &*object.id.kind.name == "Event" => Observation::HpaEvent(&object),
            // A watch that starts over adds every object again.
            EventType::Added if self.playback.engine.knows(&object) => Observation::Listed(&object),
            EventType::Added | EventType::Modified => Observation::Written(&object),
            EventType::Deleted => Observation::Deleted(&object),
        };
        self.playback.observe(at, observation);
        Ok(())
    }

    fn play_request(&mut self, record: AuditRecord) -> Result<(), Damage> {
        let (at, id) = (record.at, format!("{}{:#}", record.id, record.at));
        if !record.id.is_empty() && self.recent_requests.contains(&id) {
            return Ok(());
        }
        self.recent_requests.push_front(id);
        self.recent_requests.truncate(REMEMBERED_REQUESTS);
        Ok(record.with_request(&mut self.kinds, |request| {
            self.without_bodies +=
                usize::from(request.known == Known::Name && request.verb != Verb::Delete);
            self.playback.observe(Some(at), Observation::Requested(request));
        })?)
    }

    /// The report, and warnings about what the log lacks. `None` if nothing in it had a time.
    pub(crate) fn finish(mut self) -> Option<(Report, Vec<&'static str>)> {
        let (first, last) = self.playback.span.or((self.untimed == 0).then(Default::default))?;
        // An HPA's state is judged as time passes, so the last event needs a moment too.
        self.playback.observe(Some(last), Observation::Tick);
        let Playback { engine, closed, .. } = self.playback;
        let mut report = Report::of(closed.into_iter().chain(engine.open_findings().cloned()));
        let lasted = roughly(last.since(first));
        report.notes.push(format!(
            "{} in {} over {lasted}.",
            report.headline(),
            counted(self.events, "event")
        ));
        if self.without_bodies > 0 {
            report.notes.push(format!(
                "{} had no response body. Of those, only updates that were not stored, and objects that are \
                 deleted and created again, can show. The audit level RequestResponse shows the rest, and causes.",
                counted(self.without_bodies, "write"),
            ));
        }
        let gaps = [
            (
                self.untimed > 0,
                "events have no times, so they are dated by their managedFields, to the second. \
                                Removals and writes to /scale get the time of the write before",
            ),
            (
                self.watch_events > 0 && self.with_managed_fields == 0,
                "the objects have no managedFields, so no writer can be named. Give kubectl --show-managed-fields",
            ),
        ];
        Some((
            report,
            gaps.into_iter().filter_map(|(applies, gap)| applies.then_some(gap)).collect(),
        ))
    }
}
