//! Which requests were not stored, and the field and the cause of a `silent` loop.

use serde_json::{Value, json};

use crate::{findings_in, report_on, scene::*};

/// The first cause, with `?` unless it is certain, and the first field.
fn diagnosis(verb: &str, sent: Value, stored: Value) -> String {
    let event = |(_, at)| {
        let mut event = request(at, "operator", verb, 7, 1);
        event["responseObject"]
            .as_object_mut()
            .unwrap()
            .extend(stored.as_object().unwrap().clone());
        let entry =
            json!({"manager": "operator", "fieldsV1": {"f:spec": {"f:claims": {}, "f:mode": {}}}});
        event["responseObject"]["metadata"]["managedFields"] = json!([entry]);
        event["requestObject"] = sent.clone();
        event
    };
    let [finding] = &findings_in(&log_of(beats(70, 2.0).map(event)))[..] else {
        panic!("not one finding")
    };
    let [cause] = &finding["causes"].as_array().unwrap()[..] else { panic!("{finding:#}") };
    let doubt = if cause["certain"] == true { "" } else { "?" };
    assert!(!finding.to_string().contains("s3cret"));
    format!("{}{doubt} {}", cause["code"], finding["fields"][0]).replace('"', "")
}

#[test]
fn the_field_that_differs_is_named() {
    let spec = |spec: Value| json!({"spec": spec});
    let failing = |kind| json!({"status": {"conditions": [{"type": kind, "status": "False", "reason": "NoTarget", "message": "s3cret"}]}});
    for (verb, sent, stored, expected) in [
        (
            "update",
            spec(json!({"size": 1})),
            spec(json!({"size": 1, "mode": "s3cret"})),
            "server-default spec.mode",
        ),
        (
            "patch",
            spec(json!({"mode": null})),
            spec(json!({"mode": "a"})),
            "server-default spec.mode",
        ),
        (
            "patch",
            spec(json!({"claims": [{"name": "a"}]})),
            spec(json!({"claims": [{"name": "a", "mode": "b"}]})),
            "server-default spec.claims[name=a].mode",
        ),
        (
            "patch",
            spec(json!({"size": 1})),
            spec(json!({"size": 1, "mode": "a"})),
            "needless-write? null",
        ),
        (
            "patch",
            spec(json!({"size": 1, "token": "s3cret"})),
            spec(json!({"size": 1})),
            "discarded-field spec.token",
        ),
        (
            "patch",
            spec(json!({"limits": {"cpu": "1000m"}})),
            spec(json!({"limits": {"cpu": "1"}})),
            "quantity-form spec.limits.cpu",
        ),
        (
            "patch/status",
            json!({"status": {"a": 1, "b": 2}}),
            json!({"status": {"a": 1}}),
            "discarded-field status.b",
        ),
        (
            "patch",
            spec(json!({"ports": [{"port": 81, "protocol": "UDP"}]})),
            spec(json!({"ports": [{"port": 80}, {"port": 81, "protocol": "UDP"}]})),
            "needless-write? null",
        ),
        (
            "patch",
            spec(json!({"ports": [{"port": 80, "weight": 1}]})),
            spec(json!({"ports": [{"port": 80}]})),
            "discarded-field spec.ports[0].weight",
        ),
        ("patch/status", json!({}), failing("Ready"), "failing-condition? status.conditions"),
        ("patch/status", failing("Active"), failing("Active"), "needless-write? null"),
    ] {
        assert_eq!(diagnosis(verb, sent.clone(), stored), expected, "{verb} of {sent}");
    }
}

/// An apply that changes nothing every two seconds, each between two real writes of a busy writer.
/// `order` gives the log's order of the first of those, the apply and the second.
fn beside_a_busy_writer(verb: &str, order: [usize; 3]) -> Value {
    let (section, subresource) = if verb == "patch" { ("spec", "") } else { ("status", "status") };
    let round = |(n, at): (usize, f64)| {
        let sent = [("busy", verb, 2 * n), ("applier", "patch", 2 * n), ("busy", verb, 2 * n + 1)];
        [0, 1, 2].map(|place| {
            let (manager, verb, version) = sent[order[place]];
            let mut event = request(at + place as f64 / 100.0, manager, verb, version, 1);
            let answer = &mut event["responseObject"];
            answer[section]["item"] = version.into();
            answer["metadata"]["managedFields"] = json!([
                {"manager": "applier", "operation": "Apply", "time": timestamp(-60.0)},
                {"manager": "busy", "subresource": subresource, "time": timestamp(at)},
            ]);
            event
        })
    };
    report_on(&log_of(beats(20, 2.0).flat_map(round)), None)
}

#[test]
fn an_unstored_apply_is_the_appliers_in_whichever_order_it_is_logged() {
    for verb in ["patch/status", "patch"] {
        for order in [[0, 1, 2], [1, 0, 2], [0, 2, 1], [2, 1, 0], [2, 0, 1], [1, 2, 0]] {
            let report = beside_a_busy_writer(verb, order);
            let findings = report["findings"].as_array().unwrap().iter();
            let silent = findings.filter(|finding| finding["pattern"] == "silent");
            assert_eq!(
                Vec::from_iter(silent.map(|it| json!([it["managers"], it["repeats"]]))),
                [json!([["applier"], 20])],
                "{verb} in the order {order:?}"
            );
        }
    }
}

#[test]
fn a_patch_that_removes_what_came_with_a_status_is_stored() {
    let round = |(n, at): (usize, f64)| {
        [("controller", "patch/status"), ("pruner", "patch")].map(|(manager, verb)| {
            let turn = usize::from(manager == "pruner");
            let mut event = request(at + turn as f64, manager, verb, 2 * n + turn, 1);
            let metadata = &mut event["responseObject"]["metadata"];
            metadata["managedFields"] =
                json!([{"manager": "controller", "subresource": "status", "time": timestamp(at)}]);
            metadata["annotations"] = [json!({"revision": "1"}), json!({})][turn].clone();
            event
        })
    };
    let findings = findings_in(&log_of(beats(20, 4.0).flat_map(round)));
    assert_eq!(Vec::from_iter(findings.iter().map(|finding| &finding["pattern"])), ["fight"]);
}
