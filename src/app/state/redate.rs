//! Moves a saved state back in time, for a clock that is now behind the one that dated it.

use std::time::Duration;

use super::{
    form,
    schema::{Course, Finding, PerField, Record, Series, Signals, Sizing},
};
use crate::{core::state::Memory, model::time::Time};

/// The same state, as if it had been saved no later than `now`. All distances stay.
pub(crate) fn no_later_than(now: Time, memory: Memory) -> Memory {
    if memory.now <= now {
        return memory;
    }
    let (back, mut redated) = (Back(memory.now.since(now)), Memory::default());
    for mut record in form::records(&memory) {
        back.record(&mut record);
        // It fails only on names that this build does not have, and this build has written them.
        form::add_to(&mut redated, record);
    }
    redated
}

#[derive(Clone, Copy)]
struct Back(Duration);

impl Back {
    fn times<'a>(self, times: impl IntoIterator<Item = &'a mut i64>) {
        // Zero stands for never.
        for time in times.into_iter().filter(|time| **time != 0) {
            *time = Time::from_millis(*time).minus(self.0).millis();
        }
    }

    fn record(self, record: &mut Record) {
        match record {
            Record::Saved { at, closed, .. } => {
                self.times([at]);
                closed.iter_mut().for_each(|finding| self.finding(finding));
            }
            Record::Finding(finding) => self.finding(finding),
            Record::Signals(_, signals) => self.signals(signals),
            Record::Sizing(_, sizing) => self.sizing(sizing),
            Record::Candidate(candidate) => self.times([&mut candidate.last_at]),
        }
    }

    fn finding(self, finding: &mut Finding) {
        self.times([&mut finding.opened_at, &mut finding.last_repeat_at, &mut finding.quiet_from]);
        self.times(&mut finding.beat);
        self.times(finding.marks.iter_mut().map(|mark| &mut mark.at));
        self.times(finding.history.writes.iter_mut().map(|written| &mut written.at));
        self.times(finding.closed.as_mut().map(|(at, _)| at));
        if let Some((first, last)) = finding.load.as_mut().and_then(|load| load.span.as_mut()) {
            self.times([first, last]);
        }
        finding.course.iter_mut().for_each(|course| self.course(course));
    }

    /// The times of the HPA's last scaling and of its events are the server's, and stay.
    fn sizing(self, sizing: &mut Sizing) {
        self.times(sizing.failing_since.iter_mut().chain(&mut sizing.oversized_since));
        self.times([&mut sizing.climbed_at]);
        self.course(&mut sizing.course);
    }

    fn course(self, course: &mut Course) {
        self.times(course.points.iter_mut().map(|point| &mut point.at));
    }

    fn signals(self, signals: &mut Signals) {
        let Signals {
            last_seen,
            revisions,
            idle,
            unstored,
            turns,
            scale_downs,
            shuffles,
            gains,
            fresh_values,
            lives,
            declarers,
            families,
            others_unstored,
            among_unstored,
            refusals,
        } = signals;
        self.times([last_seen]);
        let by_writer = [revisions, idle, unstored, among_unstored].into_iter();
        by_writer.chain(others_unstored).for_each(|series| self.series(series));
        self.fields(turns);
        self.fields(shuffles);
        self.fields(gains);
        self.fields(fresh_values);
        self.times(declarers.iter_mut().map(|(_, at)| at));

        self.times(scale_downs.pending.as_mut().map(|rescaling| &mut rescaling.at));
        self.series(&mut scale_downs.undone);
        for (_, (down, up)) in &mut scale_downs.undone.events {
            self.times([&mut down.at, &mut up.at]);
        }
        self.series(&mut lives.creations);
        let deletions = lives.creations.events.iter_mut().map(|(_, it)| &mut it.deletion);
        self.times(deletions.chain(&mut lives.deletion).map(|mark| &mut mark.at));
        for history in families {
            self.times([&mut history.born_at, &mut history.noticed_at, &mut history.asked_at]);
            self.series(&mut history.births);
            self.series(&mut history.losses);
        }
        for streak in refusals {
            self.times(streak.rounds.iter_mut().chain([&mut streak.began_at]));
        }
    }

    fn fields<T>(self, fields: &mut PerField<T>) {
        fields.iter_mut().for_each(|(_, series)| self.series(series));
    }

    fn series<T>(self, series: &mut Series<T>) {
        self.times(series.events.iter_mut().map(|(at, _)| at).chain([&mut series.dropped_since]));
    }
}
