//! The words in which rules speak of a beat: steady, hot, quick. Each looks at the latest `count`
//! repeats, and is false if there are fewer.

use std::time::Duration;

use super::thresholds::{
    DELIBERATE, DOUBLING, EXTRA_GAPS, FOLLOWED_REPEATS, FULL_GAP, HOT_SLACK, MANY, SKEW,
    TIMER_PRECISION, TIMER_REPEATS,
};
use crate::{core::signal::Beat, model::config::Timing};

#[derive(Clone, Copy)]
pub(super) struct Pace<'a> {
    pub(super) beat: &'a Beat,
    pub(super) timing: &'a Timing,
}

/// Whether it makes sense to give the beat a period.
pub(crate) fn is_even(beat: &Beat, count: usize, timing: &Timing) -> bool {
    Pace { beat, timing }.is_even(count)
}

impl Pace<'_> {
    pub(super) fn is_steady(self, count: usize) -> bool {
        // Two instances with one period and an offset make every other repeat steady.
        self.is_even(count)
            || Pace { beat: &self.beat.every_other(), ..self }.is_even(count)
            || self.follows_a_timer()
    }

    pub(super) fn is_even(self, count: usize) -> bool {
        let fits = |count: usize, tolerance: f64| {
            self.beat.spread(count).is_some_and(|(shortest, longest)| {
                longest <= self.timing.horizon()
                    && longest - shortest <= (longest + shortest).mul_f64(tolerance)
            })
        };
        let looked_at =
            if count < MANY { self.beat.len().clamp(count, count + EXTRA_GAPS) } else { count };
        let tolerance = self.timing.steady_within;
        fits(looked_at, tolerance) || fits(count, tolerance / TIMER_PRECISION)
    }

    fn follows_a_timer(self) -> bool {
        let gaps = self.beat.gaps(TIMER_REPEATS).into_iter().flatten();
        let full = gaps.clone().max().map(|longest| longest.mul_f64(FULL_GAP));
        full.is_some_and(|full| 2 * gaps.clone().filter(|gap| *gap >= full).count() > gaps.count())
    }

    pub(super) fn is_within(self, count: usize, limit: Duration) -> bool {
        self.beat.spread(count).is_some_and(|(_, longest)| longest <= limit)
    }

    pub(super) fn is_quick(self, count: usize) -> bool {
        self.is_within(count, self.timing.prompt)
    }

    pub(super) fn is_hot(self, count: usize) -> bool {
        self.averages(count, self.timing.hot.mul_f64(HOT_SLACK))
    }

    /// Whether the gaps are at most this long on average.
    pub(super) fn averages(self, count: usize, gap: Duration) -> bool {
        let allowed = gap.mul_f64((count - 1) as f64);
        self.beat.gaps(count).is_some_and(|gaps| gaps.sum::<Duration>() <= allowed)
    }

    /// Whether each gap is about twice the one before, as between the retries of something that fails.
    pub(super) fn backs_off(self, count: usize) -> bool {
        let gaps = Vec::from_iter(self.beat.gaps(count).into_iter().flatten());
        let doubles = |pair: &[Duration]| DOUBLING.contains(&pair[1].div_duration_f64(pair[0]));
        gaps.len() > 1 && gaps.windows(2).all(doubles)
    }

    /// Not hot, going by as many of `count` repeats as there are.
    pub(super) fn is_cool(self, count: usize) -> bool {
        !self.is_hot(self.so_far(count))
    }

    /// As many of `count` repeats as there are, but enough for a gap.
    pub(super) fn so_far(self, count: usize) -> usize {
        self.beat.len().clamp(2, count)
    }

    /// Whether the recent gaps are as long as those between restarts on purpose.
    pub(super) fn is_deliberate(self) -> bool {
        self.beat.period() >= DELIBERATE
    }

    pub(super) fn follows(self, leader: &Beat) -> bool {
        self.beat.follows(leader, FOLLOWED_REPEATS, SKEW)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{core::rule::thresholds::FEW, model::time::Time};

    fn steady(gaps: &[i64]) -> bool {
        let sums =
            (0..=gaps.len()).map(|n| Time::from_millis(gaps[..n].iter().sum::<i64>() * 1000));
        Pace { beat: &sums.collect(), timing: &Timing::default() }.is_steady(FEW)
    }

    #[test]
    fn steady_is_within_a_quarter_of_the_period() {
        assert!(steady(&[450, 750, 600, 600]));
        assert!(!steady(&[440, 760, 600, 600]));
        assert!(!steady(&[600, 600, 600]), "too few beats");
    }

    #[test]
    fn after_irregular_beats_only_a_timer_is_steady_at_once() {
        assert!(!steady(&[2000, 200, 450, 750, 600, 600]));
        assert!(steady(&[2000, 200, 590, 610, 600, 600]));
        assert!(steady(&[2000, 200, 450, 750, 600, 600, 500, 700, 650, 550]));
    }

    #[test]
    fn two_offset_instances_are_steady() {
        assert!(steady(&[100, 500, 100, 500, 100, 500, 100, 500]));
    }

    #[test]
    fn a_timer_that_is_often_cut_short_is_steady() {
        assert!(steady(&[600, 90, 610, 590, 300, 600, 20, 605, 600, 150, 595, 600]));
        assert!(!steady(&[600, 90, 410, 190, 300, 900, 20, 605, 330, 150, 795, 500]));
    }
}
