//! Collects the problems with a log's times, for the warnings and the report.

use std::time::Duration;

/// A shorter gap does not matter, as by default no finding closes in less.
const SHORTEST_HOLE: Duration = Duration::from_mins(2);
/// A hole is at least this many times as long as the log's usual gaps.
const UNUSUAL: u32 = 4;
/// More long gaps than this are the log's normal rhythm.
const MOST_HOLES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TimeProblem {
    /// One time was far from its neighbours, and was moved between them.
    Stray,
    /// A recording's time went back for good, and the rest was shifted to follow on.
    StepBack,
    /// Requests came in overlapping batches or from several servers, and kept their times.
    OutOfOrder,
    /// A long gap was left as it is, because it looks the same as a quiet time.
    Hole,
}

/// A problem's first occurrence, or the longest hole.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TimeNote {
    pub(crate) problem: TimeProblem,
    pub(crate) line: usize,
    pub(crate) by: Duration,
    /// How often the problem occurred in all.
    pub(crate) count: usize,
}

#[derive(Default)]
pub(crate) struct TimeProblems {
    noted: Vec<TimeNote>,
    /// The longest gaps in descending order, each with the line after it.
    longest_gaps: [(Duration, usize); MOST_HOLES + 1],
}

impl TimeProblems {
    pub(super) fn note(&mut self, problem: TimeProblem, line: usize, by: Duration) {
        match self.noted.iter_mut().find(|noted| noted.problem == problem) {
            Some(noted) => noted.count += 1,
            None => self.noted.push(TimeNote { problem, line, by, count: 1 }),
        }
    }

    pub(super) fn measure_gap(&mut self, line: usize, gap: Duration) {
        if gap > self.longest_gaps[MOST_HOLES].0 {
            self.longest_gaps[MOST_HOLES] = (gap, line);
            self.longest_gaps.sort_by_key(|(gap, _)| std::cmp::Reverse(*gap));
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = TimeNote> {
        let gaps = self.longest_gaps.map(|(gap, _)| gap);
        let is_last_hole = |pair: &[Duration]| {
            pair[0] >= SHORTEST_HOLE
                && !pair[1].is_zero()
                && pair[0] >= pair[1].saturating_mul(UNUSUAL)
        };
        let (by, line) = self.longest_gaps[0];
        let hole = gaps.windows(2).rposition(is_last_hole);
        let hole =
            hole.map(|last| TimeNote { problem: TimeProblem::Hole, line, by, count: last + 1 });
        self.noted.iter().copied().chain(hole)
    }
}
