//! Questions about the times at which something repeated. Each looks at the latest `count` beats.

use std::time::Duration;

use crate::model::{config::Timing, time::Time};

/// The beats that prove a pattern which real work hardly ever shows.
pub(super) const FEW: usize = 5;
/// The beats that prove a pattern which a row of real changes resembles.
pub(super) const MANY: usize = 11;

fn gaps(beats: &[Time], count: usize) -> Option<Vec<Duration>> {
    let latest = beats.get(beats.len().checked_sub(count)?..)?;
    Some(latest.windows(2).map(|pair| pair[1].since(pair[0])).collect())
}

/// The first of the latest `count` beats.
pub(super) fn start(beats: &[Time], count: usize) -> Time {
    beats.get(beats.len().saturating_sub(count)).copied().unwrap_or_default()
}

/// The recent time between beats. A median, so that it follows a writer that backs off.
pub(crate) fn period(beats: &[Time]) -> Duration {
    let mut gaps = gaps(beats, beats.len().min(4)).unwrap_or_default();
    gaps.sort_unstable();
    gaps.get(gaps.len() / 2).copied().unwrap_or_default()
}

pub(super) fn is_steady(beats: &[Time], count: usize, timing: &Timing) -> bool {
    // Two instances with one period and an offset make every other beat steady.
    let alternate: Vec<Time> = beats.iter().rev().step_by(2).rev().copied().collect();
    is_even(beats, count, timing)
        || is_even(&alternate, count, timing)
        || follows_timer(beats, count)
}

fn is_even(beats: &[Time], count: usize, timing: &Timing) -> bool {
    let fits = |count: usize, tolerance: f64| {
        let gaps = gaps(beats, count).unwrap_or_default();
        gaps.iter().min().zip(gaps.iter().max()).is_some_and(|(shortest, longest)| {
            *longest <= timing.horizon()
                && *longest - *shortest <= (*longest + *shortest).mul_f64(tolerance)
        })
    };
    // Sooner or later, a few irregular beats in a row look even by chance. After irregular ones,
    // it takes more of them, or the precision of a timer.
    let looked_at = if count < MANY { beats.len().clamp(count, count + 4) } else { count };
    fits(looked_at, timing.steady_within) || fits(count, timing.steady_within / 4.0)
}

/// A timer that commits or events cut short now and then: most gaps are close to the longest.
fn follows_timer(beats: &[Time], count: usize) -> bool {
    let gaps = gaps(beats, count.max(MANY) + 2).unwrap_or_default();
    let full = gaps.iter().max().map(|longest| longest.mul_f64(0.88));
    full.is_some_and(|full| 2 * gaps.iter().filter(|gap| **gap >= full).count() > gaps.len())
}

pub(super) fn is_within(beats: &[Time], count: usize, limit: Duration) -> bool {
    gaps(beats, count).is_some_and(|gaps| gaps.iter().all(|gap| *gap <= limit))
}

/// Hot on average: a writer that wakes itself is fast, but not regular.
pub(super) fn is_hot(beats: &[Time], count: usize, timing: &Timing) -> bool {
    let allowed = timing.hot.mul_f64(1.1 * (count - 1) as f64);
    gaps(beats, count).is_some_and(|gaps| gaps.iter().sum::<Duration>() <= allowed)
}

/// Whether each of the latest gaps between `beats` holds one of `causes`.
pub(super) fn interleaves(causes: &[Time], beats: &[Time]) -> bool {
    // Watches of different kinds can deliver an effect just before its cause.
    const SKEW: Duration = Duration::from_secs(1);
    let latest = &beats[beats.len().saturating_sub(FEW - 1)..];
    let has_cause =
        |gap: &[Time]| causes.iter().any(|at| (gap[0]..=gap[1].plus(SKEW)).contains(at));
    latest.len() > 1 && latest.windows(2).all(has_cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steady(gaps: &[i64]) -> bool {
        let sums =
            (0..=gaps.len()).map(|n| Time::from_millis(gaps[..n].iter().sum::<i64>() * 1000));
        is_steady(&sums.collect::<Vec<_>>(), FEW, &Timing::default())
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
