//! Extends a scan of the default length until the fast-repeating (hot) candidates are judged.
//!
//! Some proofs take longer, such as that of a loop in a status. Stopping short of one would report
//! no finding on a loop that ran throughout.

use std::{collections::BTreeSet, time::Duration};

use crate::{
    core::{
        description::{FULL_WINDOW, rhythm::HOT_SLACK},
        view::View,
    },
    model::{
        object::ObjectId,
        time::Time,
        verdict::{Candidate, Lack},
    },
};

pub(super) const DEFAULT_LENGTH: Duration = Duration::from_mins(2);
/// A candidate that has missed this many hot beats has stopped.
const MISSED_BEATS: u32 = 4;

pub(super) struct Extension {
    undecided: BTreeSet<ObjectId>,
    ends_at: Time,
}

impl Extension {
    pub(super) fn start(view: View<'_>) -> Self {
        let timing = view.timing();
        let longest_proof =
            timing.status_burst + timing.hot.mul_f64(HOT_SLACK * FULL_WINDOW as f64);
        Self { undecided: hot_candidates(view), ends_at: view.now().plus(longest_proof) }
    }

    /// Returns how many objects are still undecided. New hot candidates do not extend the scan.
    pub(super) fn update(&mut self, view: View<'_>) -> usize {
        let still_hot = hot_candidates(view);
        self.undecided.retain(|object| still_hot.contains(object) && view.now() < self.ends_at);
        self.undecided.len()
    }
}

fn hot_candidates(view: View<'_>) -> BTreeSet<ObjectId> {
    let hot = view.timing().hot.mul_f64(HOT_SLACK);
    let needs_only_time = |candidate: &Candidate| {
        // A rate is only measured with each scrape.
        let scrapes = if candidate.pattern.is_unstored() { 2 } else { 0 };
        let longest_pause = (MISSED_BEATS * hot).max(scrapes * view.timing().scrape_every);
        matches!(candidate.lack, Lack::Time { .. } | Lack::Repeats { .. })
            && candidate.repeats > 0
            && candidate.period <= hot
            && view.now().since(candidate.last_at) <= longest_pause
    };
    view.candidates().into_iter().filter(needs_only_time).map(|it| it.object).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{
        app::watchdog::tests::Harness,
        testing::{
            fault_injection::time_of,
            scene::{Object, annotation, beats, random_text, recording, timestamp},
            seconds,
        },
    };

    type Patch = fn(usize, f64) -> Value;

    /// Returns a default scan's length in seconds and its findings, if the writer stops at `until`.
    fn scan(patch: Patch, period: f64, until: f64) -> (u64, usize) {
        let mut widget = Object::widget(json!({}));
        beats((until / period) as usize, period)
            .for_each(|(n, at)| widget.update(at, "operator", patch(n, at)));
        let lines = recording(&[&widget]);
        let events = Vec::from_iter(lines.lines().map(|it| serde_json::from_str(it).unwrap()));
        let (mut harness, start) = (Harness::start(&events), time_of(&events[0]));
        harness.list(&events[..1]);
        let (mut stats, mut extension) = (1, None);
        for length in DEFAULT_LENGTH.as_secs().. {
            let now = start.plus(seconds(length));
            let due = events.partition_point(|event| time_of(event) < now);
            harness.play(&events[std::mem::replace(&mut stats, due)..due]);
            harness.run_until(now);
            if extension
                .get_or_insert_with(|| Extension::start(harness.view()))
                .update(harness.view())
                == 0
            {
                return (length, harness.view().findings().count());
            }
        }
        unreachable!()
    }

    const STAMP: Patch = |_, at| json!({"status": {"checkedAt": timestamp(at)}});

    #[test]
    fn every_hot_loop_that_lasts_is_found() {
        let loops: [Patch; 6] = [
            STAMP,
            |n, _| json!({"status": {"phase": (["Ready", "Reconciling"][n % 2])}}),
            |n, _| json!({"status": {"conditions": vec![json!({"type": "Ready"}); n]}}),
            |n, _| annotation("nonce", random_text(n)),
            |n, _| json!({"spec": {"seen": Vec::from_iter((0..n).map(random_text))}}),
            |_, _| json!({}),
        ];
        for (n, patch) in loops.into_iter().enumerate() {
            // The phase takes two writes to come round.
            for period in [1.0, if n == 1 { 2.5 } else { 5.0 }] {
                let (length, findings) = scan(patch, period, 200.0);
                assert!(findings == 1 && length < 150, "loop {n} every {period}s: {length}s");
            }
        }
    }

    #[test]
    fn it_waits_for_nothing_that_is_slow_or_has_stopped() {
        assert_eq!(scan(STAMP, 30.0, 600.0), (120, 0));
        assert_eq!(scan(STAMP, 1.0, 60.0), (120, 0));
        assert_eq!(scan(STAMP, 1.0, 118.0).1, 0);
        assert!(scan(STAMP, 1.0, 118.0).0 < 145);
    }
}
