//! The times at which something repeated.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::time::Time;

/// The gaps that say what the period is.
const RECENT_GAPS: usize = 3;

/// Oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Beat(Vec<Time>);

impl FromIterator<Time> for Beat {
    fn from_iter<I: IntoIterator<Item = Time>>(times: I) -> Self {
        Self(times.into_iter().collect())
    }
}

impl Beat {
    pub(crate) fn times(&self) -> &[Time] {
        &self.0
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// The latest `count` times, or all there are.
    pub(crate) fn latest(&self, count: usize) -> &[Time] {
        &self.0[self.len().saturating_sub(count)..]
    }

    /// The first of the latest `count` times.
    pub(crate) fn start(&self, count: usize) -> Time {
        self.latest(count).first().copied().unwrap_or_default()
    }

    /// Adds a time, and keeps the latest `most`.
    pub(crate) fn push(&mut self, at: Time, most: usize) {
        self.0.drain(..(self.len() + 1).saturating_sub(most));
        self.0.push(at);
    }

    /// The gaps between the latest `count` times. `None` if there are fewer.
    pub(crate) fn gaps(&self, count: usize) -> Option<impl Iterator<Item = Duration> + Clone> {
        (self.len() >= count)
            .then(|| self.latest(count).windows(2).map(|pair| pair[1].since(pair[0])))
    }

    /// The shortest and the longest of those gaps.
    pub(crate) fn spread(&self, count: usize) -> Option<(Duration, Duration)> {
        let gaps = self.gaps(count)?;
        gaps.clone().min().zip(gaps.max())
    }

    /// The recent time between repeats. A median, so that it follows a writer that backs off.
    pub(crate) fn period(&self) -> Duration {
        let mut gaps =
            Vec::from_iter(self.gaps(self.len().min(RECENT_GAPS + 1)).into_iter().flatten());
        gaps.sort_unstable();
        gaps.get(gaps.len() / 2).copied().unwrap_or_default()
    }

    /// The latest time, and every second one before it.
    pub(crate) fn every_other(&self) -> Self {
        self.0.iter().rev().step_by(2).rev().copied().collect()
    }

    /// Whether each gap between the latest `count` times holds one of the leader's, which may be
    /// seen up to `skew` late.
    pub(crate) fn follows(&self, leader: &Self, count: usize, skew: Duration) -> bool {
        let latest = self.latest(count);
        let is_led =
            |gap: &[Time]| leader.0.iter().any(|at| (gap[0]..=gap[1].plus(skew)).contains(at));
        latest.len() > 1 && latest.windows(2).all(is_led)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    fn beat(seconds: &[i64]) -> Beat {
        seconds.iter().copied().map(at).collect()
    }

    #[test]
    fn the_period_follows_a_writer_that_backs_off_and_ignores_one_odd_gap() {
        assert_eq!(beat(&[0, 1, 2, 3, 11, 27, 59]).period(), seconds(16));
        assert_eq!(beat(&[0, 10, 20, 500, 510]).period(), seconds(10));
        assert_eq!(beat(&[7]).period(), Duration::ZERO);
    }

    #[test]
    fn the_spread_is_that_of_the_latest_gaps_and_needs_them_all() {
        let beat = beat(&[0, 100, 103, 110]);
        assert_eq!(beat.spread(3), Some((seconds(3), seconds(7))));
        assert_eq!(beat.spread(5), None);
    }

    #[test]
    fn a_follower_has_a_leader_in_every_gap() {
        let follower = beat(&[0, 10, 20, 30]);
        assert!(follower.follows(&beat(&[9, 19, 31]), 4, seconds(1)));
        assert!(!follower.follows(&beat(&[9, 19, 32]), 4, seconds(1)));
        assert!(!beat(&[10]).follows(&beat(&[9]), 4, seconds(1)));
    }
}
