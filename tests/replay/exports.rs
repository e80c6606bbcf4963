//! Audit logs as the clouds export them. The forms follow their documentation.

use serde_json::{Value, json};

use crate::{audit::sample, findings_in, loopwatch, scene::*};

/// As Cloud Logging has it.
fn of_gke(event: &Value, cluster: &str) -> Value {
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
