//! For each rule about `growth`, traffic that it clears, and a twin that loops.

use serde_json::json;

use crate::testing::scene::*;

#[test]
fn a_list_of_finished_steps() {
    twins("news", "growth", |looping| {
        steadily(Object::widget(json!({})), "operator", 1.0, |n, _| {
            let steps = (0..n).map(|step| random_text(if looping { 0 } else { step }));
            json!({"status": {"finished": Vec::from_iter(steps)}})
        })
    });
}

#[test]
fn a_slow_log_of_runs() {
    for (is_dated, runs) in [(false, 100), (true, 150)] {
        twins("running-record", "growth", |looping| {
            let run = |n: usize| {
                format!(
                    "passed {}",
                    if is_dated || !looping { timestamp(n as f64) } else { "again".into() }
                )
            };
            let mut widget = Object::widget(json!({}));
            for (n, at) in beats(if looping { runs } else { 100 }, 60.0) {
                widget.update(
                    at,
                    "operator",
                    json!({"status": {"runs": Vec::from_iter((0..n).map(run))}}),
                );
            }
            recording(&[&widget])
        });
    }
}

#[test]
fn a_window_that_fills_and_then_slides() {
    for (size, period) in [(20, 20.0), (100, 60.0)] {
        twins("running-record", "growth", |looping| {
            let sample = |n: usize| {
                if size > 20 {
                    format!("{} {}", timestamp(n as f64), random_text(n))
                } else {
                    random_text(n)
                }
            };
            steadily(Object::widget(json!({})), "operator", period, |n, _| {
                let oldest = if looping { 0 } else { n.saturating_sub(size) };
                json!({"spec": {"samples": Vec::from_iter((oldest..n).map(sample))}})
            })
        });
    }
}

#[test]
fn a_window_whose_entries_are_dated_in_seconds() {
    twins("running-record", "growth", |looping| {
        let entry = |n: usize| format!("{} {}", random_text(n), 1_796_115_600 + 60 * n);
        steadily(Object::widget(json!({})), "notifier", 60.0, |n, _| {
            let oldest = if looping { 0 } else { n.saturating_sub(100) };
            json!({"spec": {"sent": Vec::from_iter((oldest..n).map(entry))}})
        })
    });
}

#[test]
fn entries_for_things_that_arrive_in_a_rush() {
    twins("burst", "growth", |looping| {
        let mut widget = Object::widget(json!({}));
        for (n, at) in irregular_times(if looping { 40 } else { 30 }).into_iter().enumerate() {
            let targets = Vec::from_iter((0..=n).map(random_text));
            widget.update(at / 500.0, "operator", json!({"spec": {"targets": targets}}));
        }
        widget.update(400.0, "helm", annotation("later", "yes"));
        recording(&[&widget])
    });
}

#[test]
fn endpoints_that_gain_pods() {
    twins("following-pods", "growth", |looping| {
        let slice = Object::named("discovery.k8s.io/v1", "EndpointSlice", "web");
        steadily(
            slice,
            "mesh",
            1.0,
            |n, _| json!({"endpoints": Vec::from_iter((0..n).map(|pod| json!({"hostname": random_text(if looping { 0 } else { pod })})))}),
        )
    });
}

#[test]
fn a_list_that_people_add_to() {
    twins("irregular", "growth", |looping| {
        let mut widget = Object::widget(json!({}));
        for (n, at) in times(40, looping).into_iter().enumerate() {
            widget.update(
                at,
                "portal",
                json!({"spec": {"members": Vec::from_iter((0..=n).map(random_text))}}),
            );
        }
        recording(&[&widget])
    });
}
