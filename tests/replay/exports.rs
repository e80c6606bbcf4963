//! Audit logs as the clouds export them. The forms follow their documentation.

use std::{fs, io::Read};

use flate2::{Compression, read::GzEncoder};
use serde_json::{Value, json};

use crate::{Run, audit::sample, findings_in, loopwatch, recordings::unzipped, scene::*};

/// The same 36 events in each wrapper.
fn path_of(name: &str) -> String {
    format!("{}/tests/audit/exports/{name}.gz", env!("CARGO_MANIFEST_DIR"))
}

fn file(name: &str) -> Vec<u8> {
    fs::read(path_of(name)).unwrap()
}

fn text(name: &str) -> String {
    unzipped(&path_of(name))
}

fn replay(export: impl AsRef<[u8]>) -> Run {
    loopwatch(&["replay", "-o", "json", "-"], export.as_ref())
}

/// It gives the one loop in those events, and skips none as damaged. Returns the report.
#[track_caller]
fn assert_whole(export: impl AsRef<[u8]>) -> Value {
    let run = replay(export);
    let (report, [found]) = (run.report(), &run.findings()[..]) else { panic!("{}", run.stdout) };
    let object = &found["object"];
    assert_eq!(
        json!([
            found["pattern"],
            object["kind"],
            object["namespace"],
            object["name"],
            found["managers"],
            found["repeats"],
            found["causes"][0]["code"]
        ]),
        json!(["silent", "ScaledObject", "broken", "web", ["keda"], 15, "failing-condition"])
    );
    assert_eq!(
        (&*run.stderr, &report["notes"][0]),
        ("", &json!("1 finding in 36 events over 3m."))
    );
    report
}

#[test]
fn each_wrapper_gives_the_loop_of_the_plain_log() {
    let aks = json!("00000000-0000-0000-0000-000000000001/demo-rg/demo");
    for (name, cluster) in [
        ("plain.jsonl", &Value::Null),
        ("aks-audit-query.json", &aks),
        ("aks-audit-rows.jsonl", &aks),
        ("aks-diagnostics-query.json", &aks),
        ("eks-firehose", &json!("111122223333/demo")),
        ("eks-insights.json", &Value::Null),
        ("eks-tail.txt", &Value::Null),
        ("eks-tail-short.txt", &Value::Null),
    ] {
        assert_eq!(
            &assert_whole(file(name))["findings"][0]["object"]["cluster"],
            cluster,
            "{name}"
        );
        assert_whole(format!("\u{feff}{}", text(name).replace('\n', "\r\n")));
    }
}

#[test]
fn gkes_dry_runs_are_no_writes() {
    let report = replay(file("gke-dry-runs.jsonl")).report();
    assert_eq!((&report["findings"], &report["skipped"]), (&json!([]), &json!({"dry_runs": 36})));
    assert_eq!(report["notes"][1], "In its 3m, the log holds no write that loopwatch judges.");
    for label in ["", r#","command.gke.io/dryRun":"""#] {
        assert_whole(
            text("gke-dry-runs.jsonl").replace(r#","command.gke.io/dryRun":"All""#, label),
        );
    }
}

#[test]
fn firehoses_object_may_be_compressed_twice_and_have_several_clusters() {
    let mut twice = Vec::new();
    GzEncoder::new(&file("eks-firehose")[..], Compression::fast()).read_to_end(&mut twice).unwrap();
    assert_eq!(assert_whole(twice)["skipped"], json!({"other_logs": 2}));

    let both = text("eks-firehose") + &text("eks-firehose").replace("/eks/demo/", "/eks/other/");
    let found = findings_in(&both);
    let mut found = Vec::from_iter(
        found.iter().map(|it| format!("{} {}", it["object"]["cluster"], it["repeats"])),
    );
    found.sort();
    assert_eq!(found, [r#""111122223333/demo" 15"#, r#""111122223333/other" 15"#]);
}

#[test]
fn the_other_streams_of_a_tail_are_counted() {
    let other = r#"2026-12-26T07:50:00.000000+00:00 kube-scheduler-1 {"msg": "started"}"#;
    for (name, line) in
        [("eks-tail.txt", other), ("eks-tail-short.txt", "2026-12-26T07:50:00 I1226 up")]
    {
        let report = assert_whole(format!("{line}\n{}{line}\n", text(name)));
        assert_eq!(report["skipped"], json!({"other_logs": 2}));
    }
}

#[test]
fn a_query_that_left_out_events_or_columns_says_so() {
    let insights = text("eks-insights.json");
    let cut = insights[..insights.rfind("        [").unwrap()].to_owned();
    for (export, problem) in [
        (
            insights.replace(r#"Matched": 36.0"#, r#"Matched": 900.0"#),
            "matched 900 events and gave only 36",
        ),
        (insights.replace(r#""Complete""#, r#""Running""#), "had not completed"),
    ] {
        let run = replay(export);
        assert!(
            run.stderr.contains(problem) && run.report()["notes"][1].to_string().contains(problem)
        );
    }
    assert!(replay(cut).stderr.contains("cut off"));
    for (name, column) in
        [("eks-insights.json", "@message"), ("aks-audit-query.json", "RequestUri")]
    {
        let run = replay(text(name).replace(column, "other"));
        assert!(
            run.code == 2 && run.stderr.contains(&format!("has no {column}")),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn a_body_that_aks_has_left_out_counts_as_none() {
    let without_answers = |name: &str, key: &str, stand_in: &str| {
        let edit = |line: &str| {
            let mut row: Value = serde_json::from_str(line).unwrap();
            row[key] = stand_in.into();
            row
        };
        replay(lines(&Vec::from_iter(text(name).lines().map(edit)))).report()["notes"].take()
    };
    let expected = without_answers("plain.jsonl", "responseObject", "skipped-too-big-size-object");
    assert!(expected[1].as_str().unwrap().contains("writes had no response body"), "{expected}");
    for stand_in in ["skipped-too-big-size-object", "None", ""] {
        assert_eq!(without_answers("aks-audit-rows.jsonl", "ResponseObject", stand_in), expected);
    }
}

/// As Cloud Logging has it.
pub(crate) fn of_gke(event: &Value, cluster: &str) -> Value {
    let text = |pointer: &str| {
        event.pointer(pointer).and_then(Value::as_str).filter(|text| !text.is_empty())
    };
    let [version, namespace, resource, name] = ["apiVersion", "namespace", "resource", "name"]
        .map(|key| text(&format!("/objectRef/{key}")).unwrap());
    let group = text("/objectRef/apiGroup").unwrap_or("core");
    let status = match event["responseStatus"]["code"].as_u64() {
        Some(422) => json!({"code": 3, "message": event["responseStatus"]["message"]}),
        _ => json!({}),
    };
    json!({
        "insertId": event["auditID"],
        "operation": {"first": true, "last": true, "producer": "k8s.io"},
        "protoPayload": {
            "authenticationInfo": {"principalEmail": event["user"]["username"]},
            "methodName": format!("io.k8s.{group}.{version}.{resource}.{}", text("/verb").unwrap()),
            "request": event["requestObject"],
            "requestMetadata": {"callerSuppliedUserAgent": event["userAgent"]},
            "resourceName": format!("{group}/{version}/namespaces/{namespace}/{resource}/{name}"),
            "response": event["responseObject"],
            "serviceName": "k8s.io",
            "status": status,
        },
        "resource": {"labels": {"cluster_name": cluster}},
        "timestamp": event["stageTimestamp"],
    })
}

#[test]
fn each_form_gives_the_findings_of_the_plain_log_in_any_order() {
    let events = sample("requestresponse");
    let expected = findings_in(&lines(&events));
    assert_eq!(expected.len(), 2);
    let in_order = |events: &[Value]| {
        let other = json!({"timestamp": 9, "message": "I1225 started"});
        let wrapped = |wrap: &dyn Fn(&Value) -> Value| Vec::from_iter(events.iter().map(wrap));
        let of_aws = |event: &Value| json!({"timestamp": 1, "message": event.to_string(), "ingestionTime": 2});
        let of_aks = |event: &Value| json!({"category": "kube-audit", "properties": {"log": event.to_string(), "stream": "stdout"}});
        let list = |items: &[Value]| {
            format!(
                r#"{{"kind":"EventList","apiVersion":"audit.k8s.io/v1","metadata":{{}},"items":{}}}"#,
                json!(items)
            )
        };
        let filtered = wrapped(
            &|event| json!({"logStreamName": "kube-apiserver-audit-1", "timestamp": 1, "message": event.to_string()}),
        );
        [
            format!(
                "{:#}",
                json!({"events": ([vec![other], wrapped(&of_aws)].concat()), "nextForwardToken": "f/1"})
            ),
            format!(
                "{:#}",
                json!({"events": filtered, "searchedLogStreams": [{"logStreamName": "a"}]})
            ),
            events
                .iter()
                .map(|event| {
                    format!(
                        "2026-12-01T09:00:00.000Z {event}\n2026-12-01T09:00:00.000Z I1225 started\n"
                    )
                })
                .collect(),
            lines(&wrapped(&of_aks)),
            json!({"records": wrapped(&of_aks)}).to_string(),
            events.chunks(100).map(list).collect::<Vec<_>>().join("\n"),
            format!(
                "{:#}",
                json!({"apiVersion": "audit.k8s.io/v1", "items": events, "kind": "EventList", "metadata": {}})
            ),
            format!("{:#}", json!(wrapped(&|event| of_gke(event, "")))),
            lines(&wrapped(&|event| of_gke(event, ""))),
        ]
    };
    let [backwards, by_server] =
        [events.iter().rev().cloned().collect(), [&events[200..], &events[..200]].concat()];
    for (form, export) in [&events, &backwards, &by_server]
        .into_iter()
        .flat_map(|events| in_order(events))
        .enumerate()
    {
        assert_eq!(findings_in(&export), expected, "form {form}");
    }
}

#[test]
fn one_clusters_loop_is_found_among_the_same_names_in_others() {
    let cycle = |(n, at): (usize, f64)| {
        let mut release = request(at + 2.0, "deployer", "update", 900 + n, n);
        release["responseObject"]["metadata"]["uid"] = "2".into();
        [of_gke(&request(at, "operator", "update", 7, 1), "looping"), of_gke(&release, "busy")]
    };
    let found = findings_in(&lines(&Vec::from_iter(beats(12, 30.0).flat_map(cycle))));
    assert_eq!(
        Vec::from_iter(found.iter().map(|finding| &finding["object"]["cluster"])),
        ["looping"]
    );

    let of_aks = |(n, at): (usize, f64)| {
        let id = format!(
            "/SUBSCRIPTIONS/S/RESOURCEGROUPS/G/PROVIDERS/MICROSOFT.CONTAINERSERVICE/MANAGEDCLUSTERS/C{n}"
        );
        [request(at, "deployer", "delete", 1, 1), request(at + 1.0, "deployer", "create", 2, 1)]
            .map(|event| json!({"resourceId": id, "properties": {"log": event.to_string().replacen('{', r#"{"apiVersion":"audit.k8s.io/v1","#, 1)}}))
    };
    let export = lines(&Vec::from_iter(beats(7, 20.0).flat_map(of_aks)));
    let report = loopwatch(&["replay", "-o", "json", "-"], export.as_bytes()).report();
    assert_eq!(
        (&report["findings"], &report["notes"][1]),
        (&json!([]), &json!("The log is of 7 clusters, whose objects are judged apart."))
    );
}

#[test]
fn gkes_log_shows_refusals_and_applies_that_create_and_says_what_it_cannot_show() {
    let report = |events: Vec<Value>| {
        let export = json!(Vec::from_iter(events.iter().map(|event| of_gke(event, "a"))));
        loopwatch(&["replay", "-o", "json", "-"], export.to_string().as_bytes()).report()
    };
    let refusals = report(
        beats(20, 10.0).map(|(_, at)| refused(at, "operator", "update", 422, IMMUTABLE)).collect(),
    );
    assert_eq!(refusals["findings"][0]["causes"][0]["code"], "immutable-field");
    let cycle = |(n, at)| {
        [request(at, "janitor", "delete", n, 1), request(at + 1.0, "syncer", "patch", n + 1, 1)]
    };
    assert_eq!(
        report(beats(6, 180.0).flat_map(cycle).collect())["findings"][0]["pattern"],
        "recreate"
    );

    let notes = report(sample("metadata"))["notes"].to_string();
    assert!(
        notes.contains("Google logs no resourceVersion")
            && !notes.contains("updates that were not stored"),
        "{notes}"
    );
}

#[test]
fn a_status_that_moved_unlogged_is_not_the_patchs_work() {
    let apply = |(n, at): (usize, f64)| {
        let mut event = request(at, "syncer", "patch", n, 1);
        let entry = json!({"manager": "reporter", "subresource": "status", "time": timestamp(at.floor() - 1.0)});
        event["responseObject"]["metadata"]["managedFields"] = json!([entry]);
        event["responseObject"]["status"] = json!({"address": (["192.0.2.1", "192.0.2.2"][n % 2])});
        event
    };
    assert_eq!(findings_in(&log_of(beats(40, 30.0).map(apply))), [] as [Value; 0]);
}
