//! What was wrong with a log's times.

use std::time::Duration;

/// No finding closes in less, by default.
const SHORTEST_HOLE: Duration = Duration::from_mins(2);
/// A hole is this many times as long as the log's usual gaps,
const UNUSUAL: u32 = 4;
/// and there are few like it.
const MOST_HOLES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TimeProblem {
    /// Far from the times around it. It was dated between them.
    Stray,
    /// A lasting one in a recording. The rest was shifted to follow on.
    StepBack,
    /// Requests in overlapping batches, or from several servers. They were left as they are.
    OutOfOrder,
    /// Nothing tells it from a quiet time, so it was left as it is.
    Hole,
}

/// The first of its kind, or the longest hole.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TimeNote {
    pub(crate) problem: TimeProblem,
    pub(crate) line: usize,
    pub(crate) by: Duration,
    /// Of its kind in all.
    pub(crate) count: usize,
}

#[derive(Default)]
pub(crate) struct TimeProblems {
    noted: Vec<TimeNote>,
    /// The longest first, each with the line after it.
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
