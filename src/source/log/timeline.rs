//! Mends the times of one log, by looking a few records ahead.
//!
//! The engine's time cannot run backwards. One record from the future would stop it, and so would
//! a step back, and whatever followed would seem to happen at once.

use std::{collections::VecDeque, iter::Fuse, time::Duration};

use super::{
    Damage, Log, Record, Skip, WATCH_LAG,
    flaws::{Flaw, Flaws},
    seam::Seams,
    stamps::{Dater, Dating, ServerClock, is_confirmed, newest_stamp},
};
use crate::model::{feed::SILENCE, object::Document, time::Time};

/// More strays in a row than this are taken for a clock that was set twice.
const LOOK_AHEAD: usize = 8;
/// Requests that overlap can be logged in either order, but not this far apart.
const SLACK: Duration = Duration::from_secs(5);

/// A record, and when to play it.
#[derive(Debug)]
pub(crate) struct Cue {
    pub(crate) line: usize,
    pub(super) record: Record,
    /// `None` for the time of the record before.
    pub(super) at: Option<Time>,
    /// An earlier time than the last is a flaw. That of an object which is only listed is not.
    is_firm: bool,
    /// Time went back just before it, so it may not be what happened next.
    pub(super) follows_seam: bool,
}

impl Cue {
    /// A request comes after what a watch shows of it, as in a live run.
    pub(crate) fn turn(&self) -> Option<Time> {
        self.at.map(|at| if self.is_request() { at.plus(WATCH_LAG) } else { at })
    }

    pub(crate) fn is_watch_event(&self) -> bool {
        matches!(self.record, Record::Watch(_))
    }

    pub(crate) fn is_of_other_log(&self) -> bool {
        matches!(self.record, Record::Skipped(Skip::OtherLog, _))
    }

    fn is_request(&self) -> bool {
        matches!(self.record, Record::Audit(_))
    }

    fn firm_time(&self) -> Option<Time> {
        self.at.filter(|_| self.is_firm)
    }

    /// API servers send their audit events in batches, which the engine takes out of order.
    fn slack(&self) -> Duration {
        if self.is_request() { SILENCE } else { SLACK }
    }

    fn move_by(&mut self, millis: i64) {
        self.at = self.at.map(|at| Time::from_millis(at.millis().saturating_add(millis)));
    }
}

pub(crate) struct Timeline {
    log: Fuse<Log>,
    ahead: VecDeque<Cue>,
    /// The milliseconds that are added to each time that the log gives.
    shift: i64,
    latest: Option<Time>,
    /// The record that had the latest time was a firm one.
    is_latest_firm: bool,
    /// It has shown to be of several API servers, so no time in it is a stray.
    is_mixed: bool,
    dater: Dater,
    server_clock: ServerClock,
    pub(super) seams: Seams,
    pub(crate) flaws: Flaws,
}

impl Timeline {
    pub(crate) fn of(log: Log) -> Self {
        Self {
            log: log.fuse(),
            ahead: VecDeque::new(),
            shift: 0,
            latest: None,
            is_latest_firm: false,
            is_mixed: false,
            dater: Dater::default(),
            server_clock: ServerClock::default(),
            seams: Seams::default(),
            flaws: Flaws::default(),
        }
    }

    /// Some of its events are dated by their managedFields, which `--sort` does not read.
    pub(crate) fn is_untimed(&self) -> bool {
        self.dater.is_used
    }

    /// For the event that is being played, once its object has been read.
    pub(super) fn check_drift(
        &mut self,
        line: usize,
        object: &Document<'_>,
        written_at: Option<Time>,
    ) {
        if let Some(drift) = self.server_clock.compare(object, written_at) {
            self.flaws.note(Flaw::Drift, line, drift);
        }
    }

    fn cue(&mut self, line: usize, record: Record) -> Cue {
        let dating = match &record {
            Record::Watch(event) => event.at.map_or_else(|| self.dater.date(event), Dating::At),
            Record::Audit(request) => Dating::At(request.at),
            Record::Skipped(..) | Record::Other => Dating::Unknown,
        };
        let (at, is_firm) = match dating {
            Dating::At(at) => (Some(at), true),
            Dating::NotBefore(at) => (Some(at), false),
            Dating::Unknown => (None, false),
        };
        let mut cue = Cue { line, record, at, is_firm, follows_seam: false };
        cue.move_by(self.shift);
        cue
    }

    fn shift_the_rest(&mut self, from: Time, to: Time) {
        let millis = to.millis().saturating_sub(from.millis());
        self.shift = self.shift.saturating_add(millis);
        self.ahead.iter_mut().for_each(|cue| cue.move_by(millis));
    }

    /// Gives the next record a time that follows on.
    fn mend_next(&mut self) -> Option<()> {
        let next = self.ahead.front()?;
        let (at, line, slack) = (next.at?, next.line, next.slack());
        let Some(latest) = self.latest else { return self.mend_first(at, slack) };
        let back = latest.since(at);
        if at.distance(latest) <= slack || (at < latest && !next.is_firm) || self.is_mixed {
            if back > SLACK && next.is_firm {
                self.flaws.note(Flaw::Disorder, line, back);
            }
        } else if let Some((strays, room)) = self.excursion(at, latest, slack) {
            self.redate(strays, latest, room);
        } else if at < latest && next.is_request() {
            // Most likely it is another API server's. Its times are right, and a shift would spoil them.
            self.is_mixed = true;
            self.flaws.note(Flaw::Disorder, line, back);
        } else if at < latest {
            self.flaws.note(Flaw::StepBack, line, back);
            self.shift_the_rest(at, latest);
            self.ahead[0].follows_seam = true;
        } else if let Some(jump) =
            self.server_clock.jump(latest, self.ahead.iter().map(|cue| (cue.at, &cue.record)))
        {
            self.flaws.note(Flaw::Jump, line, jump);
            self.shift_the_rest(at, at.minus(jump));
        }
        Some(())
    }

    /// The very first time is a stray if the two after it agree against it.
    fn mend_first(&mut self, at: Time, slack: Duration) -> Option<()> {
        let mut later = self.ahead.iter().skip(1).filter_map(Cue::firm_time);
        let (second, third) = (later.next()?, later.next()?);
        if at.since(second.max(third)) > slack && second.since(third) <= slack {
            self.flaws.note(Flaw::Stray, self.ahead[0].line, at.since(second));
            self.ahead[0].at = Some(second);
        }
        Some(())
    }

    /// If time returns to where it was, after how many records, and the room that is left for them.
    /// They must fit in at their own pace: squeezed or spread out, they could look like a loop.
    fn excursion(&self, at: Time, latest: Time, slack: Duration) -> Option<(usize, Duration)> {
        let (mut first, mut last) = (at, at);
        for (place, cue) in self.ahead.iter().enumerate().skip(1) {
            let Some(next) = cue.firm_time() else { continue };
            let are_outside = first.since(next) > slack || latest.since(last) > slack;
            if are_outside && latest.since(next) <= slack {
                // Where records are far apart, the later one may as well be the one that is off.
                let is_right =
                    at > next && is_confirmed(&self.ahead[0].record) && !is_confirmed(&cue.record);
                let room = next.since(latest);
                return (last.since(first) <= room && !is_right).then_some((place, room));
            }
            (first, last) = (first.min(next), last.max(next));
        }
        None
    }

    /// Moves the next records to the middle of the room, or to the time that the server has noted.
    fn redate(&mut self, strays: usize, latest: Time, room: Duration) {
        let is_moved = |(place, cue): &(usize, &mut Cue)| *place == 0 || cue.is_firm;
        let moved = self.ahead.iter_mut().take(strays).enumerate().filter(is_moved);
        let mut moved = Vec::from_iter(moved.filter_map(|(_, cue)| Some((cue.at?, cue))));
        let times = || moved.iter().map(|(at, _)| *at);
        let Some((first, last)) = times().min().zip(times().max()) else { return };
        let spare = room.saturating_sub(last.since(first));
        // A stamp counts whole seconds.
        let fits = |stamp: &Time| {
            (latest.minus(Duration::from_secs(1))..=latest.plus(spare)).contains(stamp)
        };
        let stamp = newest_stamp(&moved[0].1.record).filter(fits);
        let start = stamp.map_or(latest.plus(spare / 2), |stamp| stamp.max(latest));
        for (at, cue) in &mut moved {
            self.flaws.note(Flaw::Stray, cue.line, first.distance(start));
            cue.at = Some(start.plus(at.since(first)));
        }
    }
}

impl Iterator for Timeline {
    /// Damage comes with its line, and like a record that is of no use, ahead of its turn.
    type Item = Result<Cue, (usize, Damage)>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ahead.len() <= LOOK_AHEAD
            && let Some((line, record)) = self.log.next()
        {
            match record.map(|record| self.cue(line, record)) {
                Ok(cue) if cue.is_watch_event() || cue.is_request() => self.ahead.push_back(cue),
                other => return Some(other.map_err(|damage| (line, damage))),
            }
        }
        self.mend_next();
        let cue = self.ahead.pop_front()?;
        if let Some(at) = cue.at.filter(|at| Some(*at) >= self.latest) {
            if let Some(latest) = self.latest.filter(|_| self.is_latest_firm && cue.is_firm) {
                self.flaws.measure_gap(cue.line, at.since(latest));
            }
            (self.latest, self.is_latest_firm) = (Some(at), cue.is_firm);
        }
        Some(Ok(cue))
    }
}
