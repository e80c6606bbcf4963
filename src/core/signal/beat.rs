//! The times at which something repeated.

use std::{ops::RangeInclusive, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{core::description::rhythm, model::time::Time};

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

    pub(crate) fn last(&self) -> Time {
        self.start(1)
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

    pub(crate) fn gaps(&self) -> Vec<Duration> {
        self.0.windows(2).map(|pair| pair[1].since(pair[0])).collect()
    }

    pub(crate) fn period(&self) -> Duration {
        rhythm::period(&self.gaps())
    }

    /// The beat as if these outages had not happened. A gap that overlaps one is left out if it is
    /// longer than most, and than all that were fully seen. The earlier times move up.
    pub(crate) fn without(&self, outages: &[RangeInclusive<Time>]) -> Self {
        let is_seen = |pair: &&[Time]| {
            !outages.iter().any(|it| pair[0] < *it.end() && *it.start() <= pair[1])
        };
        let gap = |pair: &[Time]| pair[1].since(pair[0]);
        let mut gaps = self.gaps();
        gaps.sort_unstable();
        let usual = gaps.get(gaps.len().saturating_sub(1) / 2).copied().unwrap_or_default();
        let longest_seen = self.0.windows(2).filter(is_seen).map(gap).max();
        let longest = longest_seen.unwrap_or(Duration::MAX).max(usual);
        let mut times = Vec::from_iter(self.0.last().copied());
        for gap in self.0.windows(2).rev().map(gap).filter(|gap| *gap <= longest) {
            times.push(times[times.len() - 1].minus(gap));
        }
        times.into_iter().rev().collect()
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
    fn a_gap_is_left_out_only_if_an_outage_has_lengthened_it() {
        let gaps = |outage| beat(&[0, 10, 20, 90, 98]).without(&[at(outage)..=at(outage)]).gaps();
        assert_eq!(gaps(85), [10, 10, 8].map(seconds));
        assert_eq!(gaps(95), [10, 10, 70, 8].map(seconds));
        assert_eq!(beat(&[0, 600]).without(&[at(300)..=at(300)]), beat(&[0, 600]));
        let backlog = beat(&[0, 10, 20, 30, 30]);
        assert_eq!(backlog.without(&[at(0)..=at(30)]), backlog);
    }

    #[test]
    fn a_follower_has_a_leader_in_every_gap() {
        let follower = beat(&[0, 10, 20, 30]);
        assert!(follower.follows(&beat(&[9, 19, 31]), 4, seconds(1)));
        assert!(!follower.follows(&beat(&[9, 19, 32]), 4, seconds(1)));
        assert!(!beat(&[10]).follows(&beat(&[9]), 4, seconds(1)));
    }
}
