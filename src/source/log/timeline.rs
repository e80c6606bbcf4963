//! Corrects wrong times in one log, such as a single stray time or a clock that was set back.
//!
//! The engine's time cannot run backwards. After one record from the future, or a step back, all
//! that follows would seem to happen at once.

use std::{collections::VecDeque, iter::Fuse, time::Duration};

use super::{
    Log, Record, RecordError, Skip, WATCH_LAG,
    clock_jump::ClockJumps,
    managed_fields_time::{EventTime, ManagedFieldsClock, is_confirmed, last_write_time_of},
    time_problems::{TimeProblem, TimeProblems},
};
use crate::model::{feed::SILENCE, time::Time};

/// How many records are searched for the next exact time. Not every record has one.
const LOOK_AHEAD: usize = 8;
/// Requests that overlap can be logged in either order, but not this far apart.
const SLACK: Duration = Duration::from_secs(5);

/// A record, and when to play it.
#[derive(Debug)]
pub(crate) struct TimedRecord {
    pub(crate) line: usize,
    pub(super) record: Record,
    /// The corrected time, or `None` to reuse that of the previous record.
    pub(super) at: Option<Time>,
    /// The time is the event's own, so it must be in order. A listed object's is only a lower bound.
    is_exact: bool,
    /// Time went back just before this record, so it may not continue the previous one.
    pub(super) follows_clock_jump: bool,
}

impl TimedRecord {
    /// Returns when to play the record. As in a live run, a request follows its watch event.
    pub(crate) fn play_time(&self) -> Option<Time> {
        self.at.map(|at| if self.is_request() { at.plus(WATCH_LAG) } else { at })
    }

    pub(crate) fn is_watch_event(&self) -> bool {
        matches!(self.record, Record::Watch(_))
    }

    pub(crate) fn is_of_other_log(&self) -> bool {
        matches!(self.record, Record::Skipped(Skip::OtherLog, _))
    }

    fn is_request(&self) -> bool {
        self.record.answered_at().is_some()
    }

    fn exact_time(&self) -> Option<Time> {
        self.at.filter(|_| self.is_exact)
    }

    /// How far out of order the record may be. The engine copes with batches of audit events.
    fn slack(&self) -> Duration {
        if self.is_request() { SILENCE } else { SLACK }
    }

    fn move_by(&mut self, millis: i64) {
        self.at = self.at.map(|at| Time::from_millis(at.millis().saturating_add(millis)));
    }
}

pub(crate) struct Timeline {
    log: Fuse<Log>,
    ahead: VecDeque<TimedRecord>,
    /// The milliseconds that are added to each time that the log gives.
    shift: i64,
    latest: Option<Time>,
    /// The record with the latest time had an exact one.
    is_latest_exact: bool,
    /// The log has turned out to mix several API servers, so no time in it counts as a stray.
    is_mixed: bool,
    managed_fields_clock: ManagedFieldsClock,
    pub(super) clock_jumps: ClockJumps,
    pub(crate) time_problems: TimeProblems,
}

impl Timeline {
    pub(crate) fn of(log: Log) -> Self {
        Self {
            log: log.fuse(),
            ahead: VecDeque::new(),
            shift: 0,
            latest: None,
            is_latest_exact: false,
            is_mixed: false,
            managed_fields_clock: ManagedFieldsClock::default(),
            clock_jumps: ClockJumps::default(),
            time_problems: TimeProblems::default(),
        }
    }

    /// Whether some events are dated by their managedFields, which `--sort` does not read.
    pub(crate) fn is_untimed(&self) -> bool {
        self.managed_fields_clock.is_used
    }

    fn timed(&mut self, line: usize, record: Record) -> TimedRecord {
        let event_time = match &record {
            Record::Watch(event) => {
                event.at.map_or_else(|| self.managed_fields_clock.date(event), EventTime::At)
            }
            _ => record.answered_at().map_or(EventTime::Unknown, EventTime::At),
        };
        let (at, is_exact) = match event_time {
            EventTime::At(at) => (Some(at), true),
            EventTime::NotBefore(at) => (Some(at), false),
            EventTime::Unknown => (None, false),
        };
        let mut timed = TimedRecord { line, record, at, is_exact, follows_clock_jump: false };
        timed.move_by(self.shift);
        timed
    }

    /// The exact times of the records after the next one.
    fn later_times(&self) -> impl Iterator<Item = Time> {
        self.ahead.iter().skip(1).filter_map(TimedRecord::exact_time)
    }

    /// Corrects the next record's time if it is out of order.
    fn correct_next(&mut self) -> Option<()> {
        let next = self.ahead.front()?;
        let (at, line, slack) = (next.at?, next.line, next.slack());
        let Some(latest) = self.latest else { return self.correct_first(at, slack) };
        let back = latest.since(at);
        if at.distance(latest) <= slack || (at < latest && !next.is_exact) || self.is_mixed {
            if back > SLACK && next.is_exact {
                self.time_problems.note(TimeProblem::OutOfOrder, line, back);
            }
        } else if let Some(corrected) = self.time_for_stray(next, latest) {
            self.time_problems.note(TimeProblem::Stray, line, at.distance(corrected));
            self.ahead[0].at = Some(corrected);
        } else if at < latest && next.is_request() {
            // The request is likely another API server's. A shift would spoil its correct times.
            self.is_mixed = true;
            self.time_problems.note(TimeProblem::OutOfOrder, line, back);
        } else if at < latest {
            self.time_problems.note(TimeProblem::StepBack, line, back);
            let millis = latest.millis().saturating_sub(at.millis());
            self.shift = self.shift.saturating_add(millis);
            self.ahead.iter_mut().for_each(|timed| timed.move_by(millis));
            self.ahead[0].follows_clock_jump = true;
        }
        Some(())
    }

    /// The very first time is a stray if the two after it agree against it.
    fn correct_first(&mut self, at: Time, slack: Duration) -> Option<()> {
        let (second, third) = (self.later_times().next()?, self.later_times().nth(1)?);
        if at.since(second.max(third)) > slack && second.since(third) <= slack {
            self.time_problems.note(TimeProblem::Stray, self.ahead[0].line, at.since(second));
            self.ahead[0].at = Some(second);
        }
        Some(())
    }

    /// A record is a stray if its two neighbours are in order and it does not lie between them.
    /// A stray gets its managedFields time if that lies between them, or else their midpoint.
    fn time_for_stray(&self, timed: &TimedRecord, before: Time) -> Option<Time> {
        let (at, slack, after) = (timed.at?, timed.slack(), self.later_times().next()?);
        // If the managedFields confirm a time that looks too late, the next one is too early.
        let is_late = at.since(after) > slack && !is_confirmed(&timed.record);
        let is_stray = before.since(after) <= slack && (is_late || before.since(at) > slack);
        // managedFields times are cut to whole seconds.
        let fits = |time: &Time| (before.minus(Duration::from_secs(1))..=after).contains(time);
        let midpoint = before.plus(after.since(before) / 2);
        is_stray
            .then(|| last_write_time_of(&timed.record).filter(fits).unwrap_or(midpoint).max(before))
    }
}

impl Iterator for Timeline {
    /// An error comes with its line. Errors and skipped records bypass the look-ahead.
    type Item = Result<TimedRecord, (usize, RecordError)>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ahead.len() <= LOOK_AHEAD
            && let Some((line, record)) = self.log.next()
        {
            match record.map(|record| self.timed(line, record)) {
                Ok(timed) if timed.is_watch_event() || timed.is_request() => {
                    self.ahead.push_back(timed)
                }
                other => return Some(other.map_err(|error| (line, error))),
            }
        }
        self.correct_next();
        let timed = self.ahead.pop_front()?;
        if let Some(at) = timed.at.filter(|at| Some(*at) >= self.latest) {
            if let Some(latest) = self.latest.filter(|_| self.is_latest_exact && timed.is_exact) {
                self.time_problems.measure_gap(timed.line, at.since(latest));
            }
            (self.latest, self.is_latest_exact) = (Some(at), timed.is_exact);
        }
        Some(Ok(timed))
    }
}
