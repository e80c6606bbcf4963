//! Rules that clear what has stopped before it was proven.

use std::time::Duration;

use super::table::{Context, Rule, Sequel};
use crate::model::{
    config::Timing,
    object::ObjectId,
    time::Time,
    verdict::{Lack, Reason, Verdict},
};

pub(crate) const STOPPED: Reason =
    Reason { rule: "stopped", says: "repeated for a while, and has stopped" };

const RULES: &[Rule<Lull>] = &[
    Rule::restart(
        "burst",
        "repeated in a short burst, as when something starts",
        |lull, cx| matches!(lull.verdict, Verdict::Candidate(_, Lack::Time { needed, .. }) if lull.lasted > needed.max(cx.timing.close_after)),
    ),
    Rule::Clears(STOPPED, Sequel::Restarts, |lull, cx| lull.lasted > cx.timing.horizon()),
];

/// The time since the last repeat, and the verdict on that one.
struct Lull {
    verdict: Verdict,
    lasted: Duration,
}

/// What has become of a verdict by `now`. That of a loop with a finding is the finding's business.
pub(crate) fn lapse(
    object: &ObjectId,
    verdict: Verdict,
    given_at: Time,
    now: Time,
    timing: &Timing,
) -> Verdict {
    if !matches!(verdict, Verdict::Candidate(..) | Verdict::Ignored(..)) {
        return verdict;
    }
    let lull = Lull { verdict, lasted: now.since(given_at) };
    Context::of(object, now, timing).clears(RULES, &lull).map_or(verdict, Verdict::Healthy)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::testing::scene::*;

    /// `count` turns, and at `until` some other write.
    fn turns(
        count: usize,
        period: f64,
        patch: impl Fn(usize) -> (&'static str, Value),
        until: f64,
    ) -> String {
        let mut widget = Object::widget(json!({}));
        for (n, at) in beats(count, period) {
            let (manager, patch) = patch(n);
            widget.update(at, manager, patch);
        }
        widget.update(until, "helm", annotation("later", "yes"));
        recording(&[&widget])
    }

    fn mode(n: usize) -> (&'static str, Value) {
        (["left", "right"][n % 2], json!({"spec": {"mode": n % 2}}))
    }

    #[test]
    fn a_burst_while_something_starts() {
        twins("burst", "fight", |looping| turns(if looping { 115 } else { 95 }, 0.2, mode, 300.0));
        twins("burst", "fight", |looping| {
            let node = |n: usize| ("left", json!({"status": {"node": (["a", "b"][n % 2])}}));
            turns(if looping { 135 } else { 115 }, 1.0, node, 300.0)
        });
    }

    #[test]
    fn a_disagreement_that_is_settled() {
        twins("stopped", "fight", |looping| {
            turns(if looping { 12 } else { 6 }, 60.0, mode, 5_400.0)
        });
    }
}
