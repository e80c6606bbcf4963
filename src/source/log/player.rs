//! Turns logged records into observations, and notes what the log could not tell.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use foldhash::HashSet;

use super::{
    Damage, Record,
    audit::{AuditRecord, KindNames},
    watch_event::{EventType, WatchEvent},
};
use crate::model::{
    object::{Document, Kind},
    observation::{Known, Observation, Verb},
    time::Time,
};

/// Copies of one request have one time, so they are played close together.
const REMEMBERED_REQUESTS: usize = 64;

const MOMENT: Duration = Duration::from_secs(3);

/// What has been played so far.
#[derive(Default)]
pub(crate) struct Played {
    pub(crate) events: usize,
    /// From the first time to the latest.
    pub(crate) span: Option<(Time, Time)>,
    pub(crate) watch_events: usize,
    pub(crate) untimed: usize,
    pub(crate) with_managed_fields: usize,
    pub(crate) without_bodies: usize,
    pub(crate) refused: usize,
}

impl Played {
    /// Whether an object arrived just as it was written, and not with the first events.
    fn is_fresh(&self, arrived_at: Option<Time>, written_at: Option<Time>) -> bool {
        let times = arrived_at.zip(written_at).zip(self.span);
        times.is_some_and(|((arrived_at, written_at), (first, _))| {
            arrived_at.distance(written_at) <= MOMENT && arrived_at.since(first) > MOMENT
        })
    }

    /// An observation without a time takes that of the one before.
    fn date(&mut self, at: Option<Time>) -> Time {
        if let Some(at) = at {
            self.span = Some(self.span.map_or((at, at), |(first, last)| (first, last.max(at))));
        }
        at.unwrap_or_default()
    }
}

#[derive(Default)]
pub(crate) struct Player {
    pub(crate) played: Played,
    kinds: KindNames,
    /// A watch begins by adding the objects that were there before it. These are past that.
    changing_kinds: HashSet<Arc<Kind>>,
    recent_requests: VecDeque<(String, Option<Time>)>,
}

impl Player {
    pub(crate) fn play(
        &mut self,
        record: Record,
        observe: impl FnMut(Time, Observation<'_>),
    ) -> Result<(), Damage> {
        match record {
            Record::Watch(event) => self.play_event(&event, observe)?,
            Record::Audit(record) => self.play_request(*record, observe)?,
            Record::Refused { at, id } => {
                self.played.refused += usize::from(!self.is_copy(&id, at))
            }
            Record::Other => {}
        }
        self.played.events += 1;
        Ok(())
    }

    fn play_event(
        &mut self,
        event: &WatchEvent,
        mut observe: impl FnMut(Time, Observation<'_>),
    ) -> Result<(), Damage> {
        let (object, played) = (Document::parse(event.object.get(), None)?, &mut self.played);
        played.watch_events += 1;
        played.untimed += usize::from(event.at.is_none());
        played.with_managed_fields += usize::from(!object.entries.is_empty());
        let written_at = object.entries.iter().filter_map(|entry| entry.time()).max();
        let at = played.date(event.at.or(written_at));
        if let Some(server) = event.server {
            observe(at, Observation::Server(server));
        }
        if event.kind != EventType::Added {
            self.changing_kinds.insert(object.id.kind.clone());
        }
        let observation = match event.kind {
            _ if &*object.id.kind.name == "Event" => Observation::HpaEvent(&object),
            EventType::Added
                if self.changing_kinds.contains(&object.id.kind)
                    || played.is_fresh(event.at, written_at) =>
            {
                Observation::Added(&object)
            }
            EventType::Added => Observation::Listed(&object),
            EventType::Modified => Observation::Written(&object),
            EventType::Deleted => Observation::Deleted(&object),
        };
        observe(at, observation);
        Ok(())
    }

    /// The same request can be in two overlapping files.
    fn is_copy(&mut self, id: &str, at: Option<Time>) -> bool {
        let request = (id.to_owned(), at);
        let is_copy = !id.is_empty() && self.recent_requests.contains(&request);
        if !is_copy {
            self.recent_requests.push_front(request);
            self.recent_requests.truncate(REMEMBERED_REQUESTS);
        }
        is_copy
    }

    fn play_request(
        &mut self,
        record: AuditRecord,
        mut observe: impl FnMut(Time, Observation<'_>),
    ) -> Result<(), Damage> {
        let at = record.at;
        if self.is_copy(&record.id, Some(at)) {
            return Ok(());
        }
        Ok(record.with_request(&mut self.kinds, |request| {
            self.played.without_bodies +=
                usize::from(request.known == Known::Name && request.verb != Verb::Delete);
            observe(self.played.date(Some(at)), Observation::Requested(request));
        })?)
    }
}
