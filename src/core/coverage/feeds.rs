//! Whether each live feed works and what it has dropped, and when that is worth telling.

use std::time::Duration;

use crate::model::{
    feed::{Feed, Loss, Losses, SILENCE},
    time::Time,
};

/// Losses come in floods, and a feed without a probe can be heard only now and then.
const REMINDER: Duration = Duration::from_mins(10);

#[derive(Debug)]
pub(crate) struct Fed {
    pub(crate) feed: Feed,
    pub(crate) is_up: bool,
    pub(crate) losses: Losses,
    /// While it is not up: when it was last heard, or else the start.
    pub(crate) silent_since: Time,
    started_at: Time,
    /// What the log last said about it, and when it last said that it was silent.
    told_up: Option<bool>,
    told_silent_at: Option<Time>,
    /// For each loss, the count that the log has told of, and when.
    told_losses: [(u64, Option<Time>); Loss::ALL.len()],
}

#[derive(Debug, PartialEq)]
pub(crate) enum FeedNotice {
    Heard,
    Silent,
    Lost(Loss, u64),
}

impl Fed {
    pub(crate) fn new(feed: Feed, now: Time) -> Self {
        let (losses, told_losses) = Default::default();
        Self {
            feed,
            is_up: false,
            losses,
            silent_since: now,
            started_at: now,
            told_up: None,
            told_silent_at: None,
            told_losses,
        }
    }

    /// Whether these totals mean that repeats of a loop may have been lost since the last update.
    pub(crate) fn has_missed(&self, losses: &Losses) -> bool {
        let has_grown = |loss: Loss| losses[loss as usize] > self.losses[loss as usize];
        // An audit log's events are dropped by the batch.
        has_grown(Loss::Overload) || (self.feed == Feed::Audit && has_grown(Loss::TooLarge))
    }

    pub(crate) fn update(&mut self, is_up: bool, losses: Losses, now: Time) -> Vec<FeedNotice> {
        if self.is_up && !is_up {
            self.silent_since = now.minus(SILENCE);
        }
        (self.is_up, self.losses) = (is_up, losses);
        let is_due = |told_at: Option<Time>| told_at.is_none_or(|at| now.since(at) >= REMINDER);
        let may_tell =
            is_up || (now.since(self.started_at) > SILENCE && is_due(self.told_silent_at));
        let mut notices = Vec::new();
        if may_tell && self.told_up.replace(is_up) != Some(is_up) {
            notices.push(if is_up { FeedNotice::Heard } else { FeedNotice::Silent });
            self.told_silent_at = if is_up { self.told_silent_at } else { Some(now) };
        }
        for ((loss, total), (told, told_at)) in
            Loss::ALL.into_iter().zip(losses).zip(&mut self.told_losses)
        {
            if total > *told && is_due(*told_at) {
                notices.push(FeedNotice::Lost(loss, total - *told));
                (*told, *told_at) = (total, Some(now));
            }
        }
        notices
    }
}

#[cfg(test)]
mod tests {
    use super::{FeedNotice::*, *};
    use crate::testing::at;

    #[test]
    fn silence_and_losses_are_told_once_and_then_seldom() {
        let mut fed = Fed::new(Feed::Admission, at(0));
        let steps = [
            (30, false, 0),
            (61, false, 0),
            (70, true, 2),
            (140, false, 9),
            (150, true, 9),
            (700, false, 9),
        ];
        let told =
            steps.map(|(second, is_up, lost)| fed.update(is_up, [lost, 0, 0, 0, 0], at(second)));
        let overload = |count| Lost(Loss::Overload, count);
        assert_eq!(
            told,
            [
                vec![],
                vec![Silent],
                vec![Heard, overload(2)],
                vec![],
                vec![],
                vec![Silent, overload(7)]
            ]
        );
    }
}
