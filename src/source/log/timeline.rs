//! Mends the times of one log, by looking a few records ahead.
//!
//! The engine's time cannot run backwards. One record from the future would stop it, and so would
//! a step back, and whatever followed would seem to happen at once.

use std::{collections::VecDeque, iter::Fuse, time::Duration};

use super::{
    Damage, Log, Record, Skip, WATCH_LAG,
    flaws::{Flaw, Flaws},
    seam::Seams,
    stamps::{Dater, Dating, is_confirmed, newest_stamp},
};
use crate::model::{feed::SILENCE, time::Time};

/// How many records are searched for the next exact time. Not every record has one.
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
            seams: Seams::default(),
            flaws: Flaws::default(),
        }
    }

    /// Some of its events are dated by their managedFields, which `--sort` does not read.
    pub(crate) fn is_untimed(&self) -> bool {
        self.dater.is_used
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

    /// The exact times of the records after the next one.
    fn later_times(&self) -> impl Iterator<Item = Time> {
        self.ahead.iter().skip(1).filter_map(Cue::firm_time)
    }

    /// Corrects the next record's time if it is out of order.
    fn mend_next(&mut self) -> Option<()> {
        let next = self.ahead.front()?;
        let (at, line, slack) = (next.at?, next.line, next.slack());
        let Some(latest) = self.latest else { return self.mend_first(at, slack) };
        let back = latest.since(at);
        if at.distance(latest) <= slack || (at < latest && !next.is_firm) || self.is_mixed {
            if back > SLACK && next.is_firm {
                self.flaws.note(Flaw::Disorder, line, back);
            }
        } else if let Some(corrected) = self.time_for_stray(next, latest) {
            self.flaws.note(Flaw::Stray, line, at.distance(corrected));
            self.ahead[0].at = Some(corrected);
        } else if at < latest && next.is_request() {
            // Most likely it is another API server's. Its times are right, and a shift would spoil them.
            self.is_mixed = true;
            self.flaws.note(Flaw::Disorder, line, back);
        } else if at < latest {
            self.flaws.note(Flaw::StepBack, line, back);
            let millis = latest.millis().saturating_sub(at.millis());
            self.shift = self.shift.saturating_add(millis);
            self.ahead.iter_mut().for_each(|cue| cue.move_by(millis));
            self.ahead[0].follows_seam = true;
        }
        Some(())
    }

    /// The very first time is a stray if the two after it agree against it.
    fn mend_first(&mut self, at: Time, slack: Duration) -> Option<()> {
        let (second, third) = (self.later_times().next()?, self.later_times().nth(1)?);
        if at.since(second.max(third)) > slack && second.since(third) <= slack {
            self.flaws.note(Flaw::Stray, self.ahead[0].line, at.since(second));
            self.ahead[0].at = Some(second);
        }
        Some(())
    }

    /// A record is a stray if its two neighbours are in order and it does not lie between them.
    /// It then gets its managedFields time if that does, and otherwise the midpoint.
    fn time_for_stray(&self, cue: &Cue, before: Time) -> Option<Time> {
        let (at, slack, after) = (cue.at?, cue.slack(), self.later_times().next()?);
        // If the managedFields confirm a time that looks too late, the next one is too early.
        let is_late = at.since(after) > slack && !is_confirmed(&cue.record);
        let is_stray = before.since(after) <= slack && (is_late || before.since(at) > slack);
        // managedFields times are cut to whole seconds.
        let fits = |time: &Time| (before.minus(Duration::from_secs(1))..=after).contains(time);
        let midpoint = before.plus(after.since(before) / 2);
        is_stray.then(|| newest_stamp(&cue.record).filter(fits).unwrap_or(midpoint).max(before))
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
