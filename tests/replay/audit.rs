//! Audit logs, in each form that people have them.

use std::{fs, io::Read};

use flate2::read::MultiGzDecoder;
use serde_json::{Value, json};

use crate::{findings_in, loopwatch, scene::*};

pub(crate) fn sample(level: &str) -> Vec<Value> {
    let file =
        fs::File::open(format!("{}/tests/audit/{level}.jsonl.gz", env!("CARGO_MANIFEST_DIR")));
    let mut text = String::new();
    MultiGzDecoder::new(file.unwrap()).read_to_string(&mut text).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Each finding as its pattern, object, managers, users and first cause.
fn verdicts(log: &str) -> Vec<String> {
    let verdict = |finding: &Value| {
        let (object, cause) = (&finding["object"], &finding["causes"][0]);
        let doubt = if cause["certain"] == true { "" } else { "?" };
        let parts = [
            &finding["pattern"],
            &object["kind"],
            &object["name"],
            &finding["managers"],
            &finding["users"],
            &cause["code"],
        ];
        parts.map(|part| part.to_string().replace(['"', '[', ']'], "")).join(" ") + doubt
    };
    let mut verdicts: Vec<_> = findings_in(log).iter().map(verdict).collect();
    verdicts.sort();
    verdicts
}

const BROKER: &str = "silent Deployment broker broker-operator admin quantity-form?";
const KEDA: &str = "silent HorizontalPodAutoscaler keda-hpa-api keda system:serviceaccount:keda:keda-operator hpa-metric-order";

#[test]
fn each_level_gives_the_two_loops_and_bodies_prove_the_cause() {
    assert_eq!(verdicts(&lines(&sample("requestresponse"))), [BROKER, KEDA]);
    let unproven = [BROKER.into(), format!("{KEDA}?")];
    let without_quantities =
        unproven.clone().map(|verdict: String| verdict.replace("quantity-form", "needless-write"));
    assert_eq!(verdicts(&lines(&sample("metadata"))), without_quantities);
    let mut requests_only = sample("requestresponse");
    requests_only.iter_mut().for_each(|event| event["responseObject"] = Value::Null);
    assert_eq!(verdicts(&lines(&requests_only)), unproven);
}

#[test]
fn dry_runs_server_errors_and_other_stages_are_no_loops() {
    let spoilers: [fn(&mut Value); 3] = [
        |event| event["requestURI"] = "/apis/x?dryRun=All".into(),
        |event| event["responseStatus"]["code"] = 503.into(),
        |event| event["stage"] = "RequestReceived".into(),
    ];
    for level in ["metadata", "requestresponse"] {
        for spoil in spoilers {
            let mut events = sample(level);
            events.iter_mut().for_each(spoil);
            assert_eq!(verdicts(&lines(&events)), [] as [&str; 0]);
        }
    }
}

#[test]
fn overlapping_files_in_any_order_give_the_same_report() {
    let (events, folder) = (sample("metadata"), tempfile::tempdir().unwrap());
    let files =
        [("new", &events[150..]), ("empty", &[]), ("old", &events[..250])].map(|(name, part)| {
            fs::write(folder.path().join(name), lines(part)).unwrap();
            folder.path().join(name).display().to_string()
        });
    let run = loopwatch(&["replay", "-o", "json", &files[0], &files[1], &files[2]], b"");
    assert_eq!(run.findings(), findings_in(&lines(&events)));
}

#[test]
fn a_fight_through_scale_is_named_without_any_managed_fields() {
    let cycle = |(n, at)| {
        [
            request(at, "argocd-controller", "patch", 2 * n, 2),
            request(at + 9.0, HPA_CONTROLLER, "update/scale", 2 * n + 1, 5),
        ]
    };
    assert_eq!(
        verdicts(&lines(&beats(8, 180.0).flat_map(cycle).collect::<Vec<_>>())),
        [
            "fight Deployment web argocd-controller,kube-controller-manager argocd-controller-account,kube-controller-manager-account replicas-in-manifest"
        ]
    );
}

#[test]
fn even_the_metadata_level_names_who_deletes() {
    let cycle = |(_, at)| {
        [request(at, "janitor", "delete", 0, 0), request(at + 1.0, "operator", "create", 0, 0)]
    };
    let mut events: Vec<_> = beats(6, 180.0).flat_map(cycle).collect();
    events.iter_mut().for_each(|event| event["responseObject"] = Value::Null);
    let finding = &findings_in(&lines(&events))[0];
    assert_eq!(
        finding["summary"],
        "janitor deletes it and operator creates it again, 6 times, about every 3m."
    );
}

#[test]
fn numbers_that_an_export_has_rewritten_are_read() {
    let clean = lines(&sample("metadata"));
    for code in [r#""code":200.0"#, r#""code":"200""#] {
        assert_eq!(findings_in(&clean.replace(r#""code":200"#, code)), findings_in(&clean));
    }
}

#[test]
fn an_apply_that_is_answered_with_201_is_a_creation() {
    let cycle = |(n, at)| {
        let mut apply = request(at + 1.0, "syncer", "patch", n, 1);
        apply["responseStatus"]["code"] = 201.into();
        [request(at, "janitor", "delete", n, 1), apply]
    };
    assert_eq!(
        verdicts(&log_of(beats(6, 180.0).flat_map(cycle))),
        [
            "recreate Deployment web janitor,syncer janitor-account,syncer-account repeated-deletion?"
        ]
    );
}

#[test]
fn a_log_of_refusals_alone_has_its_time() {
    let log = log_of(beats(41, 3.0).map(|(_, at)| refused(at, "operator", "update", 429, "")));
    let report = loopwatch(&["replay", "-o", "json", "-"], log.as_bytes()).report();
    assert_eq!(report["notes"][0], "No findings in 41 events over 2m.");
}

#[test]
fn two_accounts_behind_one_manager_are_two_writers() {
    let under = |account: &str, mut event: Value| {
        event["user"]["username"] = account.into();
        event
    };
    let fight = |second: &str| {
        let cycle = |(n, at)| {
            [
                under("east", request(at, "manager", "patch", 2 * n, 2)),
                under(second, request(at + 200.0, "manager", "patch", 2 * n + 1, 5)),
            ]
        };
        verdicts(&log_of(beats(8, 400.0).flat_map(cycle)))
    };
    assert_eq!(fight("west"), ["fight Deployment web manager east,west contested-field?"]);
    assert_eq!(fight("old:east"), ["fight Deployment web manager east,old:east two-instances"]);
    assert_eq!(fight("east"), [""; 0]);

    // Together they would be hot.
    let reports = |accounts: [&str; 2]| {
        let report =
            |(n, at): (usize, f64)| under(accounts[n % 2], request(at, "manager", "patch", 7, 1));
        verdicts(&log_of(beats(40, 4.0).map(report))).len()
    };
    assert_eq!([["east", "west"], ["east", "east"]].map(reports), [0, 1]);
}

#[test]
fn a_recording_and_the_log_of_its_writes_give_each_write_and_each_loop_once() {
    let mut web = Object::deployment(json!({}));
    let mut events = Vec::new();
    for (n, at) in beats(200, 1.0) {
        web.update(at + 0.01, "operator", json!({"status": {"checkedAt": timestamp(at)}}));
        // The passes within the same second store nothing.
        for (after, sent) in [(0.0, n - 1), (0.3, n), (0.6, n)] {
            let mut event = request(at + after, "operator", "update/status", 0, 0);
            (event["objectRef"]["resourceVersion"], event["responseObject"]) =
                (sent.to_string().into(), Value::Null);
            events.push(event);
        }
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, recording(&[&web])).unwrap();
    let args = ["replay", "-o", "json", "-", file.path().to_str().unwrap()];
    let report = loopwatch(&args, lines(&events).as_bytes()).report();
    let [finding] = &report["findings"].as_array().unwrap()[..] else { panic!("{report:#}") };
    let alone = &findings_in(&recording(&[&web]))[0];
    assert_eq!((&finding["pattern"], &finding["repeats"]), (&json!("churn"), &alone["repeats"]));
    // Only the next update would show that the last was not stored.
    assert_eq!(
        (&finding["users"], &report["busiest_writers"][0]["writes"]),
        (&json!(["operator-account"]), &json!(599))
    );
}
