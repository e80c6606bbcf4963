//! For each rule about writers that overwrite each other, traffic that it clears, and a twin that loops.

use serde_json::json;

use crate::testing::scene::*;

fn in_turn(section: &str, times: &[f64]) -> Object {
    let mut widget = Object::widget(json!({}));
    for (n, at) in times.iter().enumerate() {
        widget.update(*at, "left", json!({section: {"key": random_text(2 * n)}}));
        widget.update(at + 0.5, "right", json!({section: {"key": random_text(2 * n + 1)}}));
    }
    widget
}

#[test]
fn a_value_that_one_writer_sets_now_and_then_and_another_completes() {
    twins("irregular", "fight", |looping| recording(&[&in_turn("spec", &times(20, looping))]));
}

#[test]
fn a_message_that_two_controllers_report_in() {
    twins("news", "fight", |looping| {
        let times = Vec::from_iter(beats(80, if looping { 2.0 } else { 30.0 }).map(|(_, at)| at));
        recording(&[&in_turn("status", &times)])
    });
}

#[test]
fn both_writers_are_named_by_the_fifth_round_at_any_pace() {
    for period in [8.0, 100.0, 3600.0] {
        let times = Vec::from_iter(beats(6, period).map(|(_, at)| at));
        expect(&[&in_turn("spec", &times)], "fight", &["left", "right"]);
    }
}
