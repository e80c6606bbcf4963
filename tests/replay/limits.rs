//! Objects beyond the limits cost only themselves, and the report says what was left out.

use serde_json::{Map, Value, json};

use crate::{loopwatch, report_on, scene::*};

fn fight_beside(noise: impl Fn(usize) -> Value) {
    let (mut noisy, mut web) = (Object::widget(json!({})), Object::deployment(json!({})));
    for (n, at) in beats(12, 30.0) {
        noisy.change_without_trace(at, noise(n));
        web.update(at, ["left", "right"][n % 2], annotation("team", ["a", "b"][n % 2]));
    }
    let found = findings(&[&noisy, &web]);
    assert!(found.iter().any(|finding| finding["managers"] == json!(["left", "right"])));
    assert!(
        found.len() <= 9 && json!(found).to_string().len() < 100_000,
        "the report is not bounded"
    );
}

#[test]
fn thousands_of_contested_keys() {
    fight_beside(
        |n| json!({"spec": Map::from_iter((0..3_000).map(|key| (key.to_string(), json!((["a", "b"][n % 2])))))}),
    );
}

#[test]
fn a_huge_key_and_a_huge_owner() {
    fight_beside(|n| json!({"spec": {"k".repeat(200_000): (["a", "b"][n % 2])}}));
    fight_beside(|n| {
        let mut patch = owned_by("v1", "Pod", &"o".repeat(200_000));
        patch["spec"] = json!({"mode": (["a", "b"][n % 2])});
        patch
    });
}

/// The notes about a limit.
fn limits_in(recording: &str) -> Vec<String> {
    let notes: Vec<String> =
        serde_json::from_value(report_on(recording, None)["notes"].take()).unwrap();
    notes.into_iter().filter(|note| note.starts_with("The limit on")).collect()
}

#[test]
fn a_finding_that_has_no_room_is_named_in_every_form() {
    let fights = |count: usize| {
        let mut widget = Object::widget(json!({}));
        for (n, at) in beats(12, 60.0) {
            for fight in 0..count {
                let patch = json!({"spec": {fight.to_string(): (["a", "b"][n % 2])}});
                widget.update(at, &format!("{}-{fight}", ["left", "right"][n % 2]), patch);
            }
        }
        recording(&[&widget])
    };
    assert_eq!(limits_in(&fights(8)), [""; 0]);
    for form in ["text", "json", "junit", "html"] {
        let run = loopwatch(&["replay", "-o", form, "-"], fights(9).as_bytes());
        let said = "held back a finding on 1 object, as on Widget shop/thing.";
        assert!(run.code == 1 && run.stdout.contains(said) && run.stderr.contains(said), "{form}");
    }
}

#[test]
fn a_field_that_is_too_deep_to_search_is_named() {
    let mut widget = Object::widget(json!({"spec": {"deep": 0}}));
    beats(4, 60.0)
        .for_each(|(n, at)| widget.update(at, "a", json!({"spec": {"deep": format!("<{n}>")}})));
    let deep =
        recording(&[&widget]).replace("\"<", &"[".repeat(200)).replace(">\"", &"]".repeat(200));
    let said =
        "The limit on nesting kept 3 writes from being searched in full, as on Widget shop/thing.";
    assert_eq!(limits_in(&deep), [said]);
}

/// `taking_turns` gives a recording in which so many take turns, of which `most` can be followed.
#[track_caller]
fn assert_crowding_is_said(limit: &str, most: usize, taking_turns: impl Fn(usize) -> String) {
    assert_eq!(limits_in(&taking_turns(most)), [""; 0]);
    let said = limits_in(&taking_turns(most + 1));
    assert!(said.len() == 1 && said[0].starts_with(&format!("The limit on {limit} ")), "{said:?}");
}

#[test]
fn fields_clients_and_kinds_that_crowd_each_other_out_are_said_to() {
    assert_crowding_is_said("fields", 64, |fields| {
        let mut widget = Object::widget(json!({}));
        for (n, at) in beats(3 * fields, 1.0) {
            widget.update(
                at,
                "a",
                json!({"spec": {(n % fields).to_string(): (["a", "b"][n / fields % 2])}}),
            );
        }
        recording(&[&widget])
    });
    let requests: [fn(f64, &str) -> Value; 2] = [
        |at, client| request(at, client, "update", 7, 1),
        |at, client| refused(at, client, "update", 422, IMMUTABLE),
    ];
    for request in requests {
        assert_crowding_is_said("senders", 8, |clients| {
            log_of(beats(3 * clients, 1.0).map(|(n, at)| request(at, &format!("c{}", n % clients))))
        });
    }
    assert_crowding_is_said("kinds", 8, |kinds| {
        let member = |(n, at): (usize, f64)| {
            let mut content = owned_by("example.com/v1", "Widget", "thing");
            content["spec"] = json!({"task": "same"});
            Object::made(
                10.0 + at,
                "example.com/v1",
                &format!("K{}", n % kinds),
                &random_text(n),
                "a",
                content,
            )
        };
        let objects = beats(3 * kinds, 1.0).map(member).chain([Object::widget(json!({}))]);
        recording(&Vec::from_iter(&Vec::from_iter(objects)))
    });
}

#[test]
fn every_damaged_record_is_counted_also_where_the_log_is_sorted() {
    let input = recording(&[&Object::widget(json!({}))]) + &"junk\n".repeat(1_500);
    let report = crate::loopwatch(&["replay", "--sort", "-"], input.as_bytes()).stdout;
    assert!(report.contains("1500 of 1501 records could not be read"), "{report}");
}
