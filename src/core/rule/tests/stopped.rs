//! For each rule about repeats that stop, traffic that it clears, and a twin that loops.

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
fn a_burst_of_too_few_repeats() {
    twins("burst", "fight", |looping| turns(if looping { 12 } else { 6 }, 2.5, mode, 300.0));
}

#[test]
fn a_disagreement_that_is_settled() {
    twins("stopped", "fight", |looping| turns(if looping { 12 } else { 6 }, 60.0, mode, 1_000.0));
}

#[test]
fn a_burst_that_has_ended_is_not_proven_by_later_writes() {
    for later in [[45.0, 70.0], [900.0, 903.0]] {
        let mut widget = Object::widget(json!({}));
        for (n, at) in beats(18, 1.0).chain((19..).zip(later)) {
            widget.update(at, "operator", annotation("nonce", random_text(n)));
        }
        assert_eq!(findings(&[&widget]), [] as [Value; 0], "{later:?}");
    }
}

#[test]
fn a_hot_loop_stays_one_finding_through_a_piece_of_news_and_closes_when_it_slows_down() {
    for passes in [1, 4] {
        let mut widget = Object::widget(json!({}));
        let requeues =
            beats(40, 30.0).flat_map(|(_, at)| (0..passes).map(move |n| 600.0 + at + f64::from(n)));
        for at in beats(600, 1.0).map(|(_, at)| at).chain(requeues) {
            let release = if at < 300.0 { "old" } else { "new" };
            widget.update(
                at,
                "operator",
                json!({"status": {"at": timestamp(at), "running": release}}),
            );
        }
        let closed_at = seconds(&expect(&[&widget], "churn", &["operator"])["closed_at"]);
        assert!((720.0..=900.0).contains(&closed_at), "{passes} passes: {closed_at}");
    }
}
