//! Bounded memory of recent events, for one field or for many.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Trace, beat::Beat, regulars};
use crate::model::{
    config::Timing, finding::Mark, limits, object::Path, shown::Shown, time::Time, writer::Writer,
};

const MAX_EVENTS: usize = 32;
const MAX_MARKS: usize = 16;
/// Estimates of the bytes that an event and a field hold on the heap.
const EVENT_OVERHEAD: usize = 64;
const FIELD_OVERHEAD: usize = 100;

/// How much of a series is measured, and which gaps break it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SeriesLimits {
    /// How many of the latest events are looked at.
    pub(crate) count: usize,
    /// After a longer gap, a series starts over.
    pub(crate) horizon: Duration,
    /// Faster paces than this count as one.
    pub(crate) finest_pace: Duration,
    /// No finding closes after a shorter pause.
    pub(crate) close_after: Duration,
}

impl SeriesLimits {
    pub(crate) fn of(count: usize, timing: &Timing) -> Self {
        let Timing { hot, close_after, .. } = *timing;
        Self { count, horizon: timing.horizon(), finest_pace: hot, close_after }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Series<T> {
    pub(crate) events: VecDeque<(Time, T)>,
    /// A fast loop outruns `events`. This is where the dropped events of today's pace began.
    pub(crate) dropped_since: Time,
    pub(crate) dropped: usize,
    /// The pause before `dropped_since`.
    pub(crate) dropped_pause: Duration,
}

/// An unbroken series of events at about one pace.
pub(super) struct Run {
    pub(super) began_at: Time,
    pub(super) lasted: Duration,
    pub(super) events: usize,
}

impl<T> Default for Series<T> {
    fn default() -> Self {
        Self {
            events: VecDeque::new(),
            dropped_since: Time::default(),
            dropped: 0,
            dropped_pause: Duration::ZERO,
        }
    }
}

impl<T> Series<T> {
    pub(crate) fn push(&mut self, at: Time, event: T, limits: SeriesLimits) {
        if self.last_time().is_none_or(|last| at.since(last) > limits.horizon) {
            // Most series end after one event.
            *self =
                Self { events: VecDeque::with_capacity(1), dropped_since: at, ..Self::default() };
        }
        if self.events.len() >= MAX_EVENTS
            && let Some((oldest, _)) = self.events.pop_front()
        {
            let next = self.events[0].0;
            if next.since(oldest) <= self.pause_after(next, limits) {
                self.dropped += 1;
            } else {
                (self.dropped_since, self.dropped) = (next, 0);
                self.dropped_pause = next.since(oldest);
            }
        }
        self.events.push_back((at, event));
    }

    pub(crate) fn weight(&self) -> usize {
        self.events.capacity() * (size_of::<(Time, T)>() + EVENT_OVERHEAD)
    }

    pub(crate) fn clear(&mut self) {
        *self = Self::default();
    }

    /// The latest `count` events, or all there are, oldest first.
    pub(crate) fn latest(&self, count: usize) -> impl Iterator<Item = &T> + Clone {
        self.events.iter().skip(self.events.len().saturating_sub(count)).map(|(_, event)| event)
    }

    /// The latest writes, for a timeline. `mark` gives those of one event.
    pub(super) fn marks<M: IntoIterator<Item = Mark>>(
        &self,
        mark: impl Fn(Time, &T) -> M,
    ) -> Arc<[Mark]> {
        let latest = self.events.iter().skip(self.events.len().saturating_sub(MAX_MARKS));
        latest.flat_map(|(at, event)| mark(*at, event)).collect()
    }

    pub(crate) fn beat(&self) -> Beat {
        self.events.iter().map(|(at, _)| *at).collect()
    }

    /// For a series in which each event is one repeat by one writer, which left that value.
    pub(crate) fn trace(
        &self,
        limits: SeriesLimits,
        of: impl Fn(&T) -> (&Writer, Option<Shown>),
    ) -> Trace {
        let beat = self.beat();
        let run = self.run(beat.start(limits.count), limits);
        let mark = |at, event: &T| {
            let (writer, value) = of(event);
            [Mark::new(at, writer, value)]
        };
        Trace {
            beat,
            count: run.events,
            began_at: run.began_at,
            lasted: run.lasted,
            marks: self.marks(mark),
            sides: regulars(self.latest(limits.count).map(|event| of(event).0)),
            ..Trace::default()
        }
    }

    pub(crate) fn last_time(&self) -> Option<Time> {
        self.events.back().map(|(at, _)| *at)
    }

    /// The events from `start` on, and those before it that kept the same pace.
    pub(super) fn run(&self, start: Time, limits: SeriesLimits) -> Run {
        let pause = self.pause_after(start, limits);
        let times = Vec::from_iter(self.events.iter().map(|(at, _)| *at));
        let (began, events) =
            match times.windows(2).rposition(|pair| pair[1].since(pair[0]) > pause) {
                Some(before) => (times[before + 1], times.len() - before - 1),
                None => (self.dropped_since, times.len() + self.dropped),
            };
        let lasted = self.last_time().unwrap_or(began).since(began);
        let gaps = times.windows(2).map(|pair| pair[1].since(pair[0]));
        let (mut longest, mut second) = (Duration::ZERO, Duration::ZERO);
        for gap in gaps.rev().take_while(|gap| *gap <= pause) {
            (longest, second) = (longest.max(gap), second.max(longest.min(gap)));
        }
        if self.dropped_pause <= pause {
            second = second.max(self.dropped_pause);
        }
        // What had ended before one long pause adds nothing to what comes after it.
        if longest > limits.close_after.max(4 * second)
            && let Some(before) = times.windows(2).rposition(|it| it[1].since(it[0]) == longest)
        {
            let (began_at, last) = (times[before + 1], times[times.len() - 1]);
            return Run {
                began_at,
                lasted: last.since(began_at),
                events: times.len() - before - 1,
            };
        }
        // One gap that is unlike all others may be a watch that lagged, in the middle of a burst.
        let unexplained = longest.saturating_sub(2 * second);
        Run { began_at: began, lasted: lasted.saturating_sub(unexplained), events }
    }

    /// The gap that would break the pace kept since `start`.
    fn pause_after(&self, start: Time, limits: SeriesLimits) -> Duration {
        let pairs = self.events.iter().zip(self.events.iter().skip(1));
        let gaps = pairs.filter(|(a, _)| a.0 >= start).map(|(a, b)| b.0.since(a.0));
        2 * gaps.max().unwrap_or_default().max(limits.finest_pace)
    }
}

/// A series for each of the fields that changed most recently.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PerField<T>(pub(crate) Vec<(Path, Series<T>)>);

impl<T> Default for PerField<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> PerField<T> {
    pub(crate) fn of(&mut self, path: &Path) -> &mut Series<T> {
        let index = self.0.iter().position(|(known, _)| known == path).unwrap_or_else(|| {
            if self.0.len() == limits::FIELDS {
                // A busy status must not crowd out a slow loop outside it.
                let worth = |(known, series): &(Path, Series<T>)| {
                    (path.is_status() && !known.is_status(), series.last_time())
                };
                let stalest = (0..limits::FIELDS).min_by_key(|index| worth(&self.0[*index]));
                self.0.swap_remove(stalest.unwrap_or_default());
            }
            self.0.reserve_exact(1);
            self.0.push((path.clone(), Series::default()));
            self.0.len() - 1
        });
        &mut self.0[index].1
    }

    pub(crate) fn get(&self, path: &Path) -> Option<&Series<T>> {
        self.0.iter().find(|(known, _)| known == path).map(|(_, series)| series)
    }

    pub(crate) fn weight(&self) -> usize {
        self.0.iter().map(|(path, series)| FIELD_OVERHEAD + path.weight() + series.weight()).sum()
    }

    pub(crate) fn forget(&mut self, path: &Path) {
        self.0.retain(|(known, _)| known != path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    fn run_of(millis: impl Iterator<Item = i64>) -> Run {
        let mut series = Series::default();
        millis.for_each(|at| series.push(Time::from_millis(at), (), limits(5)));
        series.run(series.beat().start(5), limits(5))
    }

    #[test]
    fn a_fast_run_is_measured_beyond_what_is_kept() {
        let run = run_of((0..=3_000).map(|n| n * 10));
        assert_eq!((run.lasted, run.events), (Duration::from_secs(30), 3_001));
    }

    #[test]
    fn one_long_gap_does_not_lengthen_a_burst_but_bursts_that_come_back_add_up() {
        for size in [5, 100] {
            let lasted = |bursts: i64| {
                let writes =
                    (0..bursts).flat_map(|burst| (0..size).map(move |n| burst * 30_000 + n * 10));
                run_of(writes.chain([bursts * 30_000])).lasted.as_secs()
            };
            assert!(lasted(1) <= 1 && lasted(2) >= 30, "bursts of {size}");
        }
    }

    #[test]
    fn slow_events_before_a_burst_do_not_lengthen_it() {
        let run = run_of((0..50).map(|n| n * 60_000).chain((0..=100).map(|n| 3_000_000 + n * 100)));
        assert_eq!((run.lasted, run.events), (Duration::from_secs(10), 101));
    }
}
