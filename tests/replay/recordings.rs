//! Every recording gets its verdict under default settings.

use std::{fs, io::Read};

use flate2::read::MultiGzDecoder;
use serde_json::{Map, Value};

use crate::{findings_in, loopwatch, report_on, scene::rules_in};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recordings");

pub(crate) fn path(name: &str) -> String {
    format!("{FOLDER}/{name}.jsonl.gz")
}

pub(crate) fn text(name: &str) -> String {
    unzipped(&path(name))
}

pub(crate) fn unzipped(path: &str) -> String {
    let mut text = String::new();
    MultiGzDecoder::new(fs::File::open(path).unwrap()).read_to_string(&mut text).unwrap();
    text
}

pub(crate) fn cases() -> Map<String, Value> {
    serde_json::from_str(&fs::read_to_string(format!("{FOLDER}/expected.json")).unwrap()).unwrap()
}

pub(crate) fn sorted(names: &Value) -> Vec<String> {
    let mut names: Vec<String> = serde_json::from_value(names.clone()).unwrap();
    names.sort();
    names
}

#[test]
fn each_recording_gets_its_verdict() {
    let files = fs::read_dir(FOLDER)
        .unwrap()
        .filter(|file| file.as_ref().unwrap().path().extension().unwrap() == "gz");
    assert_eq!(files.count(), cases().len());
    for (name, case) in cases() {
        let run = loopwatch(&["replay", "-o", "json", &path(&name)], b"");
        let (found, expected) = (run.findings(), &case["finding"]);
        assert_eq!(found.len(), usize::from(!expected.is_null()), "{name}: {found:#?}");
        let Some(finding) = found.first() else {
            let report = report_on(&text(&name), None);
            assert!(
                rules_in(&report).contains(&case["rule"].as_str().unwrap()),
                "{name}: {report:#}"
            );
            continue;
        };
        let any = |list: &str, test: &dyn Fn(&Value) -> bool| {
            finding[list].as_array().unwrap().iter().any(test)
        };
        assert!(
            expected["pattern"].as_array().unwrap().contains(&finding["pattern"]),
            "{name}: {finding:#}"
        );
        assert_eq!(finding["object"]["name"], expected["name"], "{name}");
        assert_eq!(sorted(&finding["managers"]), sorted(&expected["managers"]), "{name}");
        if let Some(field) = expected["field"].as_str() {
            assert!(finding["fields"][0].as_str().unwrap().contains(field), "{name}: {finding:#}");
        }
        if let Some(tool) = expected.get("tool") {
            assert!(any("sources", &|source| source["tool"] == *tool), "{name}: {finding:#}");
        }
        if let Some(code) = expected.get("cause") {
            assert_eq!(finding["causes"][0]["code"], *code, "{name}");
        }
        let outputs = run.stdout.clone() + &loopwatch(&["replay", &path(&name)], b"").stdout;
        for hidden in expected["hidden"].as_array().into_iter().flatten() {
            assert!(!outputs.contains(hidden.as_str().unwrap()), "{name} shows {hidden}");
        }
    }
}

#[test]
fn recordings_played_together_keep_their_verdicts() {
    let paths: Vec<_> = cases().keys().map(|name| path(name)).collect();
    let args: Vec<_> =
        ["replay", "-o", "json"].into_iter().chain(paths.iter().map(String::as_str)).collect();
    let names = loopwatch(&args, b"")
        .findings()
        .iter()
        .map(|finding| finding["object"]["name"].clone())
        .collect();
    let expected =
        cases().values().filter_map(|case| case["finding"].get("name").cloned()).collect();
    assert_eq!(sorted(&names), sorted(&expected));
}

#[test]
fn the_replica_fight_reads_as_documented() {
    let finding = &findings_in(&text("replicas-gitops"))[0];
    assert_eq!(
        finding["summary"],
        "argocd-controller sets spec.replicas to 2 and kube-controller-manager (HPA search) to 5, 8 times in 21m, lately about every 5m."
    );
    assert_eq!((&finding["period_seconds"], &finding["closed_at"]), (&313.into(), &Value::Null));
    let report = loopwatch(&["replay", &path("replicas-gitops")], b"").stdout;
    assert!(include_str!("../../README.md").contains(&report), "the README should show:\n{report}");
}
