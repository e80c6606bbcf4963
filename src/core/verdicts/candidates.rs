//! What repeats and is not yet proven. It lasts as long as its signals, and is saved with them.

use std::{cmp::Reverse, time::Duration};

use foldhash::HashMap;

use crate::{
    core::{
        describe::Judgement,
        rule::{BURST, STOPPED},
    },
    model::{
        config::Timing,
        scope::Scope,
        time::Time,
        verdict::{Candidate, Lack, Reason, Verdict},
        writer::Writer,
    },
};

const PER_SCOPE: usize = 12;

#[derive(Debug, Default)]
pub(crate) struct Candidates(HashMap<Scope, Vec<Candidate>>);

/// Whether the next repeat after this pause would begin a new series.
pub(super) fn has_stopped(pause: Duration, timing: &Timing) -> bool {
    pause > timing.horizon()
}

/// Why it is no longer a candidate, if it has gone without a repeat for too long.
pub(crate) fn ending(candidate: &Candidate, now: Time, timing: &Timing) -> Option<Reason> {
    let Candidate { lack, period, last_at, .. } = *candidate;
    let pause = now.since(last_at);
    let burst = match lack {
        Lack::Time { needed, .. } => Some(needed),
        _ => (!period.is_zero() && period <= timing.hot).then_some(timing.prompt),
    };
    if burst.is_some_and(|burst| pause > burst.max(timing.close_after)) {
        return Some(BURST);
    }
    // A finding would have closed by now.
    let is_overdue = !period.is_zero() && pause > timing.quiet_time_to_close(period);
    (is_overdue || has_stopped(pause, timing)).then_some(STOPPED)
}

/// The nearer to its proof and the more specific the pattern, the higher.
fn promise(candidate: &Candidate) -> impl Ord + use<> {
    let percent = match candidate.lack {
        Lack::Repeats { seen, needed, .. } => (100 * seen / needed) as u128,
        Lack::Time { lasted, needed } => 100 * lasted.as_millis() / needed.as_millis().max(1),
        Lack::Room | Lack::LookUp => 100,
        Lack::NextRepeat | Lack::Rival | Lack::Account => 50,
    };
    (percent, candidate.repeats, Reverse(candidate.pattern.rank()))
}

impl FromIterator<Candidate> for Candidates {
    fn from_iter<I: IntoIterator<Item = Candidate>>(all: I) -> Self {
        let mut candidates = Self::default();
        all.into_iter().for_each(|candidate| candidates.add(candidate));
        candidates
    }
}

impl Candidates {
    /// Each judgement on a series replaces the one before.
    pub(crate) fn take(&mut self, scope: &Scope, judgements: &[Judgement], now: Time) {
        self.end(scope, |known| {
            judgements.iter().any(|judgement| {
                judgement.series == Some(known.pattern) && judgement.field == known.field
            })
        });
        for judgement in judgements {
            if let (Verdict::Candidate(_, lack), Some(repeat)) =
                (judgement.verdict, &judgement.repeat)
            {
                self.add(repeat.as_candidate(scope, lack, now));
            }
        }
    }

    fn add(&mut self, candidate: Candidate) {
        let in_scope = self.0.entry(Scope::of(&candidate.object)).or_default();
        if in_scope.len() < PER_SCOPE {
            in_scope.reserve_exact(1);
            in_scope.push(candidate);
            return;
        }
        // A slow one that is nearly proven is the stalest of all.
        let best = (0..in_scope.len()).max_by_key(|n| promise(&in_scope[*n]));
        let stalest =
            (0..in_scope.len()).filter(|n| Some(*n) != best).min_by_key(|n| in_scope[*n].last_at);
        if let Some(n) = stalest.filter(|n| in_scope[*n].last_at < candidate.last_at) {
            in_scope[n] = candidate;
        }
    }

    pub(crate) fn end(&mut self, scope: &Scope, ends: impl Fn(&Candidate) -> bool) {
        if let Some(in_scope) = self.0.get_mut(scope) {
            in_scope.retain(|candidate| !ends(candidate));
            if in_scope.is_empty() {
                self.0.remove(scope);
            }
        }
    }

    pub(crate) fn keep(&mut self, is_needed: impl Fn(&Scope) -> bool) {
        self.0.retain(|scope, _| is_needed(scope));
    }

    /// With those that have ended.
    pub(crate) fn of(&self, scope: &Scope) -> &[Candidate] {
        self.0.get(scope).map_or(&[], Vec::as_slice)
    }

    /// Whether the writer may still turn out to be in a loop that changes the object.
    pub(crate) fn has_writer(
        &self,
        scope: &Scope,
        writer: &Writer,
        now: Time,
        timing: &Timing,
    ) -> bool {
        self.of(scope).iter().any(|it| {
            it.pattern.changes_content()
                && writer.name().is_none_or(|name| it.managers.contains(name))
                && ending(it, now, timing).is_none()
        })
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Candidate> {
        self.0.values().flatten()
    }

    /// The most promising of each scope, among those that `count`.
    pub(crate) fn best(
        &self,
        counts: impl Fn(&Candidate) -> bool,
    ) -> impl Iterator<Item = &Candidate> {
        self.0.values().filter_map(move |in_scope| {
            in_scope
                .iter()
                .filter(|candidate| counts(candidate))
                .min_by_key(|candidate| Reverse(promise(candidate)))
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::testing::{report_on, scene::*};

    fn almost_a_fight() -> Object {
        let mut widget = Object::widget(json!({}));
        beats(7, 60.0).for_each(|(n, at)| {
            widget.update(at, ["left", "right"][n % 2], json!({"spec": {"mode": n % 2}}))
        });
        widget
    }

    fn suspicious(object: &Object) -> Vec<Value> {
        let report = report_on(&recording(&[object]), None);
        report["suspicious"]
            .as_array()
            .unwrap()
            .iter()
            .map(|candidate| json!([candidate["pattern"], candidate["repeats"]]))
            .collect()
    }

    #[test]
    fn a_candidate_outlasts_lesser_ones_that_come_and_go_beside_it() {
        let mut widget = almost_a_fight();
        widget.apply(421.0, "syncer", json!({}));
        assert_eq!(suspicious(&widget), [json!(["fight", 4])]);
        for at in [430.0, 431.0, 432.0, 433.0, 434.0, 435.0, 500.0] {
            widget.update(at, "operator", json!({"status": Value::from_iter((0..20).map(|key| (key.to_string(), timestamp(at))))}));
        }
        assert_eq!(suspicious(&widget), [json!(["fight", 4])]);
    }

    #[test]
    fn only_a_recreation_stays_a_candidate_once_the_object_is_gone() {
        let mut widget = almost_a_fight();
        widget.delete(430.0);
        assert_eq!(suspicious(&widget), [] as [Value; 0]);
        for at in [440.0, 500.0] {
            widget.create(at, "operator");
            widget.delete(at + 50.0);
        }
        assert_eq!(suspicious(&widget), [json!(["recreate", 2])]);
    }
}
