//! The writes that each client keeps sending and the server keeps refusing.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Detail, Side, Trace, beat::Beat};
use crate::{
    core::fact::Attempt,
    model::{
        finding::Mark,
        limits,
        refusal::{Ground, Refusal},
        request::Verb,
        time::Time,
        writer::Writer,
    },
};

const MAX_STREAKS: usize = limits::CLIENTS;
const MAX_ROUNDS: usize = 16;
/// Retries within this time are one round, or a burst would hide the beat of the bursts.
const ROUND: Duration = Duration::from_millis(900);
/// An estimate of the bytes that a streak's names and words take.
const STREAK_OVERHEAD: usize = 1_500;

/// One client's refusals of one kind of write, on one ground.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Streak {
    pub(crate) writer: Writer,
    pub(crate) attempt: Attempt,
    /// The latest.
    pub(crate) refusal: Refusal,
    /// When each of the latest rounds began.
    pub(crate) rounds: Beat,
    pub(crate) began_at: Time,
    pub(crate) refusals: usize,
    /// The refusals of the latest round, and of the one before.
    pub(crate) round_sizes: (usize, usize),
    /// The two longest gaps between rounds, the longer first.
    pub(crate) longest_gaps: (Duration, Duration),
    /// The client's writes that went through meanwhile.
    pub(crate) successes: usize,
}

impl Streak {
    fn new(at: Time, writer: &Writer, attempt: Attempt, refusal: Refusal) -> Self {
        Self {
            writer: writer.clone(),
            attempt,
            refusal,
            rounds: Beat::from_iter([at]),
            began_at: at,
            refusals: 0,
            round_sizes: (0, 0),
            longest_gaps: Default::default(),
            successes: 0,
        }
    }

    pub(crate) fn last_at(&self) -> Time {
        self.rounds.last()
    }

    fn add(&mut self, at: Time) {
        let gap = at.since(self.last_at());
        if gap >= ROUND {
            let (longest, second) = self.longest_gaps;
            self.longest_gaps = (longest.max(gap), second.max(longest.min(gap)));
            self.round_sizes = (0, self.round_sizes.0);
            self.rounds.push(at, MAX_ROUNDS);
        }
        self.round_sizes.0 += 1;
        self.refusals += 1;
    }

    pub(crate) fn trace(&self) -> Trace {
        // One gap that is unlike all others lies between two bursts.
        let unexplained = self.longest_gaps.0.saturating_sub(2 * self.longest_gaps.1);
        Trace {
            beat: self.rounds.clone(),
            count: self.refusals,
            began_at: self.began_at,
            lasted: self.last_at().since(self.began_at).saturating_sub(unexplained),
            marks: self
                .rounds
                .times()
                .iter()
                .map(|at| Mark::new(*at, &self.writer, None))
                .collect(),
            sides: vec![Side { writer: self.writer.clone(), value: None }],
            detail: Detail::Refused {
                attempt: self.attempt,
                refusal: self.refusal.clone().into(),
                per_round: self.round_sizes.1.max(1),
            },
            volume: None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Refusals(pub(crate) Vec<Streak>);

impl Refusals {
    /// A streak that `is_over` gives way to a new one.
    pub(crate) fn add(
        &mut self,
        at: Time,
        writer: &Writer,
        attempt: Attempt,
        refusal: Refusal,
        is_over: impl Fn(&Streak) -> bool,
    ) -> &Streak {
        let is_its = |streak: &Streak| {
            streak.writer.is_same_client(writer)
                && (streak.attempt, streak.refusal.ground) == (attempt, refusal.ground)
        };
        let known = self.0.iter().position(is_its).map(|place| self.0.remove(place));
        let mut streak = match known.filter(|streak| !is_over(streak)) {
            Some(streak) => Streak { refusal, ..streak },
            None => Streak::new(at, writer, attempt, refusal),
        };
        streak.add(at);
        self.0.drain(..(self.0.len() + 1).saturating_sub(MAX_STREAKS));
        self.0.reserve_exact(1);
        self.0.push_mut(streak)
    }

    /// Notes a write that went through, and forgets the streaks that it `settles`.
    pub(crate) fn succeeded(
        &mut self,
        writer: &Writer,
        attempt: Attempt,
        settles: impl Fn(&Streak) -> bool,
    ) {
        self.0.retain_mut(|streak| {
            if !streak.writer.is_same_client(writer) {
                return true;
            }
            if attempt.verb == Verb::Delete && streak.refusal.ground != Ground::Stale {
                // It gets its way by replacing the object. The rounds stay, to explain that.
                (streak.refusals, streak.began_at) = (0, streak.last_at());
            }
            // A client may fall back on another verb, as from an update to a creation.
            let is_fallback = streak.refusal.may_pass()
                && streak.attempt.target == attempt.target
                && attempt.verb != Verb::Delete;
            let is_retry = streak.attempt == attempt || is_fallback;
            streak.successes += usize::from(is_retry);
            !(is_retry && settles(streak))
        });
    }

    pub(super) fn weight(&self) -> usize {
        let fields = self.0.iter().flat_map(|streak| &streak.refusal.fields);
        self.0.len() * STREAK_OVERHEAD + fields.map(|field| field.weight()).sum::<usize>()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{model::request::Target, testing::*};

    fn trace_of(millis: impl IntoIterator<Item = i64>) -> Trace {
        let (mut refusals, refusal) = (Refusals::default(), Refusal::of(409, &json!({}), ""));
        let attempt = Attempt { verb: Verb::Update, target: Target::Object };
        let add = |at| {
            refusals
                .add(Time::from_millis(at), &by("a"), attempt, refusal.clone(), |_| false)
                .trace()
        };
        millis.into_iter().map(add).fold(Trace::default(), |_, latest| latest)
    }

    #[test]
    fn a_burst_is_one_round_and_one_long_gap_does_not_count_as_lasting() {
        let bursts =
            |count: i64| (0..count).flat_map(|n| (0..50).map(move |k| n * 60_000 + k * 10));
        let trace = trace_of(bursts(4));
        assert_eq!((trace.count, trace.beat.len(), trace.lasted), (200, 4, seconds(180)));
        assert!(matches!(trace.detail, Detail::Refused { per_round: 50, .. }));
        assert_eq!(trace_of(bursts(2)).lasted, Duration::ZERO);
    }
}
