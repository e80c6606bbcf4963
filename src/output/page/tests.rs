//! Tests the data that the script gets. `tests/page` tests how it is shown.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use proptest::prelude::*;
use regex::Regex;
use serde_json::{Value, json};

use super::*;
use crate::{
    model::{
        config::Severities,
        finding::{Ending, Finding},
        text::printable,
    },
    testing::{
        at, diagnosis, finding, replayed,
        scene::{Object, beats, log_of, recording, replicas, request},
        seeded,
    },
};

fn data_of(report: &Report, wanted: &[&str]) -> Value {
    serde_json::from_str(&refresh(report, wanted)).unwrap()
}

fn ranked(findings: impl IntoIterator<Item = Finding>) -> Report {
    Report::of(findings, &Severities::default())
}

fn column<'a>(rows: &'a Value, key: &str) -> Vec<&'a Value> {
    rows.as_array().unwrap().iter().map(|row| &row[key]).collect()
}

fn ids_in(data: &Value) -> Vec<&str> {
    let findings = column(&data["incidents"], "findings").into_iter();
    findings.flat_map(|it| column(it, "id")).map(|id| id.as_str().unwrap()).collect()
}

/// Returns the `seen` details of the recording's only finding.
fn seen_in(recording: &str) -> Value {
    let data = data_of(&replayed(recording, None), &[]);
    let [id] = ids_in(&data)[..] else { panic!("{data:#}") };
    data["details"][id]["seen"].clone()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_arrives_printable_and_cannot_end_its_element(
        text in r#"(?s)(</script>|<!--|["\\/\n\t\x00\x08\u{202e}\u{2028}]|.){0,12}"#
    ) {
        let encoded = encoding::json(&json!([text]));
        prop_assert!(!encoded.contains('<'));
        prop_assert_eq!(serde_json::from_str::<Value>(&encoded).unwrap(), json!([printable(&text)]));
    }
}

#[test]
fn the_script_has_every_module_and_nothing_that_would_end_it() {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/output/page/script"));
    let modules = files.unwrap().map(|file| file.unwrap().path());
    let mut count = 0;
    for module in modules.filter(|path| path.extension().is_some_and(|it| it == "js")) {
        let text = fs::read_to_string(&module).unwrap();
        assert!(assets::SCRIPT.contains(text.lines().next().unwrap()), "{module:?} is missing");
        count += 1;
    }
    assert!(
        count > 10 && !Regex::new("(?im)</script|<!--|^import ").unwrap().is_match(&assets::SCRIPT)
    );
}

#[test]
fn each_findings_details_are_at_hand_or_in_its_part_or_come_on_request() {
    let report = ranked((0..250).map(|id| finding(id, "keda")));
    let (data, html) = (data_of(&report, &[]), file(&report));
    let unpacked = |part: regex::Captures<'_>| {
        let bytes = BASE64_STANDARD.decode(&part[1]).unwrap();
        serde_json::from_reader::<_, Value>(GzDecoder::new(&bytes[..])).unwrap()
    };
    let part = Regex::new(r#"<script class="part"[^>]*>([^<]*)"#).unwrap();
    let further = part.captures_iter(&html).map(unpacked);
    let parts = Vec::from_iter([data["details"].clone()].into_iter().chain(further));
    let sizes = parts.iter().map(|part| part.as_object().unwrap().len());
    assert_eq!(Vec::from_iter(sizes), [100, 100, 50]);
    let ids = ids_in(&data);
    assert!(ids.iter().enumerate().all(|(n, id)| parts[n / DETAILS_PER_PART][id].is_object()));

    let asked = data_of(&report, &[ids[249], "unknown"]);
    assert_eq!(asked["details"].as_object().unwrap().len(), 101);
    assert_eq!(asked["details"][ids[249]], parts[2][ids[249]]);
}

#[test]
fn a_loop_that_came_back_is_one_finding_with_one_id() {
    let spell = |id, from, to: Option<i64>| Finding {
        id,
        opened_at: at(from),
        closed: to.map(|to| (at(to), Ending::Stopped)),
        ..finding(1, "keda")
    };
    let first = data_of(&ranked([spell(1, 10, None)]), &[]);
    let id = ids_in(&first)[0];
    for last_closing in [None, Some(60)] {
        let spells = [spell(1, 10, Some(20)), spell(2, 30, Some(40)), spell(3, 50, last_closing)];
        let data = data_of(&ranked(spells), &[]);
        assert_eq!(ids_in(&data), [id]);
        let seen = &data["details"][id]["seen"];
        assert_eq!(seen["openedAt"], 50_000);
        assert_eq!(seen["before"], json!([[30_000, 40_000], [10_000, 20_000]]));
    }
    // Two findings that are open at once stay separate.
    let data = data_of(&ranked([spell(1, 10, None), spell(2, 30, None)]), &[]);
    assert_eq!(ids_in(&data), [id, &format!("{id}-2")]);
}

#[test]
fn an_incident_answers_to_the_id_that_it_would_have_had_with_another_first_finding() {
    let fights = |order: [usize; 2]| {
        let maps = order.map(|n| {
            let mut map = Object::named("v1", "ConfigMap", &format!("map-{n}"));
            let start = if n == order[0] { 0.0 } else { 20.0 };
            for (_, at) in beats(8, 60.0) {
                map.update(start + at, ["amy", "zoe"][n], json!({"data": {"mode": "a"}}));
                map.update(start + at + 1.0, "max", json!({"data": {"mode": "b"}}));
            }
            map
        });
        data_of(&replayed(&recording(&[&maps[0], &maps[1]]), None), &[])["incidents"].take()
    };
    let [one, other] = [[0, 1], [1, 0]].map(fights);
    assert_eq!(one.as_array().unwrap().len(), 1);
    assert_ne!(one[0]["id"], other[0]["id"]);
    assert!(one[0]["aliases"].as_array().unwrap().contains(&other[0]["id"]));
}

#[test]
fn a_manifest_has_no_times_and_no_writes() {
    let data = data_of(&Report::of([diagnosis("a", "keda")], &Severities::default()), &[]);
    let (incident, details) = (&data["incidents"][0], &data["details"][ids_in(&data)[0]]);
    assert!(details["summary"].is_string() && details.get("seen").is_none());
    assert_eq!([&incident["openedAt"], &incident["span"]], [&Value::Null; 2]);
}

#[test]
fn the_timeline_and_the_first_write_leave_out_what_came_long_before() {
    let mut web = Object::deployment(replicas(2));
    web.scale(5.0, "by-hand", 3);
    for (_, at) in beats(5, 100.0) {
        web.scale(2_000.0 + at, "scaler", 5);
        web.apply(2_010.0 + at, "gitops", replicas(2));
    }
    let seen = seen_in(&recording(&[&web]));
    assert_eq!(json!(column(&seen["writes"], "tag")), json!(["5", "2"].repeat(5)));
    assert_eq!(json!(column(&seen["writes"], "lane")), json!(["scaler", "gitops"].repeat(5)));
    let times = column(&seen["writes"], "at");
    assert_eq!(seen["span"], json!([times[0], times[9]]));
}

#[test]
fn two_accounts_under_one_name_have_a_lane_each() {
    let write = |(n, at): (usize, f64)| {
        let mut event = request(at, "operator", "update", n, n % 2);
        event["user"]["username"] = ["east", "west"][n % 2].into();
        event
    };
    let seen = seen_in(&log_of(beats(40, 15.0).map(write)));
    assert_eq!(column(&seen["writes"], "lane")[..2], ["operator (west)", "operator (east)"]);
}

#[test]
fn what_went_along_with_a_closed_loop_is_suspicious_only_if_it_goes_on() {
    let suspects = |goes_on: bool| {
        let mut map = Object::named("v1", "ConfigMap", "fixed");
        let tier = |tier: &str| json!({"metadata": {"labels": {"tier": tier}}});
        for (_, at) in beats(8, 60.0) {
            map.update(at, "left", json!({"data": {"mode": "a"}}));
            map.update(at + 1.0, "right", json!({"data": {"mode": "b"}}));
        }
        for at in [100.0, 450.0].into_iter().chain(goes_on.then_some(800.0)) {
            map.update(at, "left", tier("a"));
            map.update(at + 1.0, "right", tier("b"));
        }
        let later = Object::made(850.0, "v1", "ConfigMap", "later", "helm", json!({}));
        let data = data_of(&replayed(&recording(&[&map, &later]), None), &[]);
        assert!(data["incidents"][0]["findings"][0]["closedAt"].is_number(), "{data:#}");
        data["suspicious"].as_array().unwrap().len()
    };
    assert_eq!([false, true].map(suspects), [0, 1]);
}

#[test]
fn what_is_suspicious_is_counted_in_full_though_each_output_names_only_some() {
    let maps = Vec::from_iter((0..1_003).map(|n| fight(&format!("m{n}"), ["x", "y"], &[(4, 16)])));
    let report = replayed(&recording(&Vec::from_iter(&maps)), None);
    let (page, json) = (data_of(&report, &[]), crate::output::json::report(&report));
    assert_eq!([&page, &json].map(|it| column(&it["suspicious"], "pattern").len()), [1_000, 20]);
    assert_eq!(page["suspiciousLeftOut"], 3);
    assert!(json["notes"].to_string().contains("983 more objects are suspicious."));
}

/// Makes a fight with a write every two seconds, during these ranges of seconds.
fn fight(name: &str, writers: [&str; 2], spells: &[(usize, usize)]) -> Object {
    let mut map = Object::named("v1", "ConfigMap", name);
    for at in spells.iter().flat_map(|(from, to)| (*from..*to).step_by(2)) {
        let turn = at / 2 % 2;
        map.update(at as f64, writers[turn], json!({"data": {"mode": turn}}));
    }
    map
}

fn incidents_among(objects: &[Object]) -> Value {
    data_of(&replayed(&recording(&Vec::from_iter(objects)), None), &[])["incidents"].take()
}

#[test]
fn a_merger_takes_the_closed_findings_along() {
    let scene = |end| {
        [
            fight("fixed", ["x", "y"], &[(4, 120)]),
            fight("going", ["x", "y"], &[(4, end)]),
            fight("other", ["p", "q"], &[(4, end)]),
            fight("bridge", ["p", "x"], &[(600, end)]),
        ]
    };
    let (before, after) = (incidents_among(&scene(500)), incidents_among(&scene(800)));
    assert_eq!([&before, &after].map(|it| column(it, "id").len()), [2, 1]);
    let names = [after[0]["aliases"].as_array().unwrap(), &[after[0]["id"].clone()][..]].concat();
    assert!(column(&before, "id").iter().all(|id| names.contains(id)));
}

#[test]
fn an_incident_dates_from_when_it_last_had_no_finding() {
    let began = |objects: &[Object]| {
        let incident = &incidents_among(objects)[0];
        let second = |time: &Value| time.as_i64().unwrap() / 1_000 % 3_600;
        let (first_write, opened) = (second(&incident["span"][0]), second(&incident["openedAt"]));
        assert!((first_write..first_write + 60).contains(&opened), "{first_write}, {opened}");
        first_write
    };
    let spells = |name, spells| fight(name, ["x", "y"], spells);
    assert_eq!(began(&[spells("back", &[(4, 300), (1_800, 1_860)])]), 1_800);
    assert_eq!(began(&[spells("past", &[(4, 300)]), spells("new", &[(1_800, 1_860)])]), 1_800);
    assert_eq!(began(&[spells("past", &[(4, 300)]), spells("on", &[(200, 1_860)])]), 4);
}

#[test]
fn skipped_records_and_disorder_are_faults_of_the_report() {
    let clean = recording(&[&fight("a", ["x", "y"], &[(4, 24)])]);
    let gaps = |input: String| data_of(&replayed(&input, None), &[])["gaps"].take();
    assert_eq!(gaps(clean.clone()), json!([]));
    let found = gaps(format!("{clean}{{broken\n{}", clean.split_once('\n').unwrap().1));
    assert_eq!(found[0]["text"], "1 of 22 records could not be read.");
    let step_back = "At line 13 of the input, time goes back by 18s. The rest is shifted";
    assert!(found[1]["text"].as_str().unwrap().starts_with(step_back), "{found}");
    assert_eq!(column(&found, "isFault"), [true; 2]);
}
