//! For each rule about `reorder`, traffic that it clears, and a twin that loops.

use serde_json::json;

use crate::testing::scene::*;

const ORDERS: [[&str; 2]; 2] = [["a", "b"], ["b", "a"]];

#[test]
fn a_ranking_whose_numbers_move() {
    twins("news", "reorder", |looping| {
        steadily(
            Object::widget(json!({})),
            "operator",
            10.0,
            |n, _| json!({"status": {"top": ORDERS[n % 2], "score": if looping { 0 } else { n }}}),
        )
    });
}

#[test]
fn an_order_that_differs_from_release_to_release() {
    twins("irregular", "reorder", |looping| {
        let mut widget = Object::widget(json!({}));
        for (n, at) in times(12, looping).into_iter().enumerate() {
            widget.update(at, "operator", json!({"spec": {"peers": ORDERS[n % 2], "version": n}}));
        }
        recording(&[&widget])
    });
}
