//! Reported loops and the healthy traffic of popular software get their verdicts, and keep them
//! under other names and at another pace.

use std::{collections::BTreeSet, fs};

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use regex::{Captures, Regex};
use serde_json::{Map, Value};

use crate::{loopwatch, properties::KNOWN, recordings::unzipped, scene::*};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/field");

/// Keys whose meaning Kubernetes' API conventions fix, and the marks by which tools declare objects.
const MEANINGFUL: &str = r"^(conditions|type|status|phase|reason|message|lastTransitionTime|replicas|name|kind|metadata|spec|uid|namespace|triggers)$|kubernetes\.io/|fluxcd\.io/name|argocd\.argoproj\.io/";
/// Its cause is read from a ScaledObject, and the server keeps the key of its annotation.
const BY_KEDA: &str = "keda-metric-order";
/// The built-in heartbeats know Argo CD's Applications by their kind.
const ARGO_CD: &str = "argoproj.io/";
const AUDIT: &str = "-audit";

pub(crate) fn cases() -> Map<String, Value> {
    serde_json::from_str(&fs::read_to_string(format!("{FOLDER}/expected.json")).unwrap()).unwrap()
}

pub(crate) fn text(name: &str) -> String {
    let ending = if name.contains("gke") && name.ends_with(AUDIT) { "json" } else { "jsonl" };
    unzipped(&format!("{FOLDER}/{name}.{ending}.gz"))
}

/// A log that holds only reads gets a warning too.
fn findings_in(text: &str) -> Vec<Value> {
    loopwatch(&["replay", "-o", "json", "-"], text.as_bytes()).findings()
}

fn words(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().map(|word| word.as_str().unwrap()).collect()
}

/// `manager` gives the name that each of the expected managers has in the recording.
#[track_caller]
fn check(name: &str, expected: &Value, found: &[Value], manager: impl Fn(&str) -> String) {
    assert_eq!(found.is_empty(), expected.is_null(), "{name}: {found:#?}");
    let Some(first) = found.first() else { return };
    let renamed = |key: &str| Vec::from_iter(words(&expected[key]).into_iter().map(&manager));
    let may_name = [renamed("managers"), renamed("may_name")].concat();
    for finding in found {
        assert_eq!(finding["incident"], first["incident"], "{name}: {found:#?}");
        assert!(
            words(&finding["managers"]).iter().all(|name| may_name.contains(&name.to_string())),
            "{name}: {finding:#}"
        );
        assert!(
            !words(&expected["never"]).iter().any(|text| finding.to_string().contains(text)),
            "{name}: {finding:#}"
        );
    }
    let fits = |finding: &Value| {
        let has = |list: &str, key: &str, wanted: &Value| {
            wanted.is_null()
                || finding[list].as_array().unwrap().iter().any(|item| item[key] == *wanted)
        };
        expected["pattern"].as_array().unwrap().contains(&finding["pattern"])
            && words(&expected["name"])
                .iter()
                .any(|start| finding["object"]["name"].as_str().unwrap().starts_with(start))
            && renamed("managers").iter().all(|name| words(&finding["managers"]).contains(&&**name))
            && finding["fields"]
                .to_string()
                .contains(expected["field"].as_str().unwrap_or_default())
            && has("sources", "tool", &expected["tool"])
            && has("causes", "code", &expected["cause"])
            && words(&expected["says"]).iter().all(|text| finding.to_string().contains(text))
    };
    assert!(found.iter().any(fits), "{name}: {found:#?}");
}

#[test]
fn each_case_gets_its_verdict() {
    assert_eq!(fs::read_dir(FOLDER).unwrap().count(), cases().len() + 1);
    for (name, case) in cases() {
        check(&name, &case["finding"], &findings_in(&text(&name)), str::to_owned);
    }
}

fn disguised(word: &str, seed: usize) -> String {
    random_text(word.bytes().fold(seed, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into())))
}

fn manager(name: &str, seed: usize) -> String {
    if KNOWN.contains(&name) { name.into() } else { disguised(name, seed) }
}

fn keys_in<'a>(value: &'a Value, keys: &mut BTreeSet<&'a str>) {
    for (key, inner) in value.as_object().into_iter().flatten() {
        keys.insert(key);
        keys_in(inner, keys);
    }
    value.as_array().into_iter().flatten().for_each(|item| keys_in(item, keys));
}

/// With other managers and accounts, and with each gap so many times as long.
fn varied_log(name: &str, seed: usize, stretch: f64) -> String {
    let text = text(name);
    let time = Regex::new(r#""(stageTimestamp|timestamp)": ?"([^"]+)""#).unwrap();
    let millis =
        |found: &Captures<'_>| found[2].parse::<jiff::Timestamp>().unwrap().as_millisecond();
    let start = time.captures_iter(&text).map(|found| millis(&found)).min().unwrap();
    let text = time.replace_all(&text, |found: &Captures<'_>| {
        format!(
            r#""{}":"{}""#,
            &found[1],
            timestamp((millis(found) - start) as f64 / 1e3 * stretch)
        )
    });
    let names = r#"("(?:userAgent|callerSuppliedUserAgent|manager)": ?"|fieldManager=|:operators:)([\w.-]+)"#;
    let rename = |found: &Captures<'_>| format!("{}{}", &found[1], manager(&found[2], seed));
    Regex::new(names).unwrap().replace_all(&text, rename).into()
}

/// With other managers, custom kinds and keys, and with each gap so many times as long.
fn varied(name: &str, seed: usize, stretch: f64) -> String {
    if name.ends_with(AUDIT) {
        return varied_log(name, seed, stretch);
    }
    let mut events =
        Vec::from_iter(text(name).lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    let millis = |event: &Value| {
        event["time"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_millisecond()
    };
    let start = millis(&events[0]);
    for event in &mut events {
        event["time"] = timestamp((millis(event) - start) as f64 / 1e3 * stretch).into();
        for entry in
            event["object"]["metadata"]["managedFields"].as_array_mut().into_iter().flatten()
        {
            entry["manager"] = manager(entry["manager"].as_str().unwrap(), seed).into();
            if let Some(time) = entry["time"].as_str() {
                let since_start = time.parse::<jiff::Timestamp>().unwrap().as_millisecond() - start;
                entry["time"] = timestamp((since_start as f64 / 1e3 * stretch).floor()).into();
            }
        }
    }

    let (mut chosen, mut fixed) = (BTreeSet::new(), BTreeSet::new());
    for object in events.iter().map(|event| &event["object"]) {
        let version = object["apiVersion"].as_str().unwrap();
        let is_custom = version.contains('.')
            && !version.contains(".k8s.io")
            && name != BY_KEDA
            // A tracking id names the kind.
            && !name.contains("argo-real")
            && !(version.starts_with(ARGO_CD) && object["kind"] == "Application");
        chosen.extend(object["kind"].as_str().filter(|_| is_custom));
        chosen.extend(version.split('/').next().filter(|_| is_custom));
        [&object["metadata"]["annotations"], &object["data"]]
            .into_iter()
            .for_each(|map| keys_in(map, &mut chosen));
        fixed.extend(object["metadata"].as_object().unwrap().keys().map(String::as_str));
        for section in [&object["spec"], &object["status"]] {
            keys_in(section, if is_custom { &mut chosen } else { &mut fixed });
        }
    }
    let meaningful = Regex::new(MEANINGFUL).unwrap();
    chosen.retain(|word| {
        !fixed.contains(word)
            && !meaningful.is_match(word)
            && !["time", "object", "manager", "operation", "apiVersion"].contains(word)
    });
    let rename = |found: &Captures<'_>| match (found.get(1), &found[2], found.get(3)) {
        (prefix, word, version) if chosen.contains(word) => {
            let (prefix, version) = (
                prefix.map_or("", |text| text.as_str()),
                version.map_or(String::new(), |text| format!(".example{}", text.as_str())),
            );
            format!("\"{prefix}{}{version}\"", disguised(word, seed))
        }
        _ => found[0].into(),
    };
    let quoted = Regex::new(r#""(f:)?([\w./-]+?)(/v\d\w*)?""#).unwrap();
    quoted.replace_all(&lines(&events), rename).into()
}

proptest! {
    #![proptest_config(Config { cases: 3, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 0, ..Config::default() })]

    /// A loop stays hot if it was, and healthy traffic stays cool.
    #[test]
    fn verdicts_survive_other_managers_kinds_keys_and_paces(seed: usize, slower in 1.0..1.6, any_pace in 0.6..3.0) {
        for (name, mut case) in cases() {
            let expected = &mut case["finding"];
            let stretch = if expected.is_null() { any_pace } else { slower };
            expected.as_object_mut().map(|finding| finding.remove("field"));
            // Accounts get other names too.
            let says = expected.get_mut("says").and_then(Value::as_array_mut);
            let is_account = |text: &Value| ["-operator", "-account"].iter().any(|it| text.to_string().contains(it));
            says.into_iter().for_each(|it| it.retain(|text| !is_account(text)));
            check(&name, expected, &findings_in(&varied(&name, seed, stretch)), |name| manager(name, seed));
        }
    }
}
