//! A replay says which of a log's requests it has not judged.

use serde_json::{Value, json};

use crate::{exports::of_gke, loopwatch, report_on, scene::*};

fn read(at: f64) -> Value {
    request(at, "dashboard", "list", 7, 1)
}

fn with(mut event: Value, key: &str, value: Value) -> Value {
    event[key] = value;
    event
}

#[test]
fn each_reason_is_counted_in_every_report() {
    let write = |at, verb| request(at, "operator", verb, 7, 1);
    let mut review = with(write(8.0, "create"), "responseObject", Value::Null);
    review["objectRef"]["name"] = "".into();
    let named = with(write(9.0, "update"), "auditID", "1".into());
    let log = lines(&[
        read(0.0),
        request(1.0, "dashboard", "watch", 7, 1),
        with(read(2.0), "stage", "RequestReceived".into()),
        with(write(3.0, "patch"), "requestURI", "/apis/x?dryRun=All".into()),
        with(write(4.0, "delete"), "requestObject", json!({"dryRun": ["All"]})),
        write(5.0, "create/eviction"),
        write(6.0, "deletecollection"),
        json!({"timestamp": 7, "message": "I1201 started"}),
        review,
        named.clone(),
        named,
        read(600.0),
    ]);
    let note = "It skipped 2 dry runs, 1 action such as an eviction or a token request, \
        1 deletion of a whole collection, 1 write with no object's name in the log, \
        1 entry of another stage than ResponseComplete, 1 second copy of a request and 1 line of other logs.";
    for flags in [&[][..], &["--why"], &["--why", "deploy/web"], &["-o", "junit"]] {
        let run = loopwatch(&[&["replay", "-"], flags].concat(), log.as_bytes());
        assert_eq!((run.code, &*run.stderr), (0, ""));
        for sentence in ["No findings in 11 events over 10m.", note] {
            assert!(run.stdout.contains(sentence), "{}", run.stdout);
        }
    }
    assert_eq!(
        report_on(&log, None)["skipped"],
        json!({
            "dry_runs": 2, "actions": 1, "collection_deletions": 1, "unnamed": 1,
            "other_stages": 1, "copies": 1, "other_logs": 1,
        })
    );
    assert_eq!(report_on(&lines(&[write(0.0, "update")]), None).get("skipped"), None);
}

#[test]
fn a_log_of_reads_gets_a_warning_and_its_true_length() {
    let reads = Vec::from_iter(beats(61, 5.0).map(|(_, at)| read(at)));
    for log in [lines(&reads), lines(&Vec::from_iter(reads.iter().map(|it| of_gke(it, "a"))))] {
        let run = loopwatch(&["replay", "-o", "json", "-"], log.as_bytes());
        let notes = &run.report()["notes"];
        assert_eq!(notes[0], "No findings in 61 events over 5m.");
        let warning = notes[1].as_str().unwrap();
        assert!(warning.starts_with(
            "The log holds only reads over its 5m, so it rules out no loop of writes"
        ));
        assert!(run.stderr.contains(warning), "{}", run.stderr);
    }
}

#[test]
fn an_export_of_other_logs_alone_is_an_error() {
    for export in [
        r#"{"events": [{"timestamp": 1, "message": "I1201 started"}]}"#,
        "2026-12-01T09:00:00.000000+00:00 kube-scheduler-1 I1201 started\n",
    ] {
        let run = loopwatch(&["replay", "-"], export.as_bytes());
        assert!(run.code == 2 && run.stderr.contains("no audit events"), "{}", run.stderr);
    }
}
