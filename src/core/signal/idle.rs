//! The beat of writes that change nothing.

use super::{
    Signals, Trace,
    beat::Beat,
    regulars,
    series::{Series, SeriesLimits},
};
use crate::model::{finding::Mark, limits, time::Time, writer::Writer};

const MAX_OTHER_CLIENTS: usize = limits::CLIENTS - 1;

pub(crate) struct Idling {
    /// Of all writers together.
    pub(crate) trace: Trace,
    /// Of the latest writer alone: appliers that take turns each keep a beat of their own.
    pub(crate) own: Beat,
}

impl Series<Writer> {
    /// The times of the writes that may be this writer's.
    pub(crate) fn beat_of(&self, writer: &Writer) -> Beat {
        self.events.iter().filter(|(_, by)| writer.may_be(by)).map(|(at, _)| *at).collect()
    }
}

impl Signals {
    /// An unstored write wakes no one, so each client's are a loop of their own.
    pub(crate) fn unstored_of(&mut self, client: &Writer) -> &mut Series<Writer> {
        let is_its =
            |series: &Series<Writer>| series.events.iter().any(|(_, by)| by.is_same_client(client));
        if !is_its(&self.unstored) {
            let others = &mut self.others_unstored;
            let own = others.iter().position(is_its).map(|place| others.remove(place));
            let last = std::mem::replace(&mut self.unstored, own.unwrap_or_default());
            others.extend(Some(last).filter(|last| !last.events.is_empty()));
            others.drain(..others.len().saturating_sub(MAX_OTHER_CLIENTS));
        }
        &mut self.unstored
    }
}

impl Idling {
    pub(crate) fn measure(
        idle: &mut Series<Writer>,
        at: Time,
        writer: &Writer,
        limits: SeriesLimits,
    ) -> Self {
        idle.push(at, writer.clone(), limits);
        // Each API server sends its audit events in batches of its own.
        idle.events.make_contiguous().sort_by_key(|(at, _)| *at);
        let own = idle.beat_of(writer);
        let start = own.start(limits.count);
        let run = idle.run(start, limits);
        // One that has missed two of its turns may have been fixed.
        let goes_on = |writer: &&Writer| {
            let beat = idle.beat_of(writer);
            at.since(beat.last()) <= 2 * beat.period().max(limits.finest_pace)
        };
        let recent = idle
            .events
            .iter()
            .filter(|(at, _)| *at >= start)
            .map(|(_, writer)| writer)
            .filter(goes_on);
        let trace = Trace {
            beat: idle.beat(),
            count: run.events,
            began_at: run.began_at,
            lasted: run.lasted,
            marks: idle.marks(|at, writer| [Mark::new(at, writer, None)]),
            sides: regulars(recent),
            ..Trace::default()
        };
        Self { trace, own }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn each_writer_has_a_beat_of_its_own_and_one_that_came_once_is_no_side() {
        let mut idle = Series::default();
        let writes = [(0, "a"), (1, "b"), (30, "once"), (60, "a"), (61, "b"), (120, "a")];
        let [.., last] = writes
            .map(|(second, name)| Idling::measure(&mut idle, at(second), &by(name), limits(5)));
        assert_eq!(last.own.times(), [at(0), at(60), at(120)]);
        assert_eq!((last.trace.count, writers_of(&last.trace)), (6, vec!["a", "b"]));
    }
}
