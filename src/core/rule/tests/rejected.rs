use serde_json::{Value, json};

use crate::testing::{report_on, scene::*};

fn findings_in(events: impl IntoIterator<Item = Value>) -> Vec<Value> {
    report_on(&log_of(events), None)["findings"].as_array().unwrap().clone()
}

#[test]
fn a_server_that_sheds_load() {
    twins("retry", "rejected", |looping| {
        let code = if looping { 422 } else { 429 };
        log_of(beats(100, 2.0).map(|(_, at)| refused(at, "operator", "update", code, "")))
    });
}

#[test]
fn a_quota_that_the_server_is_too_busy_to_charge() {
    twins("retry", "rejected", |looping| {
        let verb = if looping { "update" } else { "create" };
        log_of(beats(100, 2.0).map(|(_, at)| refused(at, "operator", verb, 409, CONFLICT)))
    });
}

#[test]
fn conflicts_that_a_retry_settles() {
    twins("retry", "rejected", |looping| {
        let pass = |(n, at): (usize, f64)| {
            let conflicts = beats(if looping { 8 } else { 4 }, 0.01).map(move |(_, after)| {
                refused(at + after, "operator", "update/status", 409, CONFLICT)
            });
            let mut success = request(at + 0.5, "operator", "update/status", n, 1);
            success["responseObject"]["status"] = json!({"readyReplicas": n});
            conflicts.chain([success])
        };
        log_of(beats(30, 20.0).flat_map(pass))
    });
}

/// One that goes through, and of which the log has no more than that.
fn accepted(at: f64, verb: &str) -> Value {
    refused(at, "operator", verb, 200, "")
}

#[test]
fn other_refusals_that_a_retry_or_a_fallback_settles() {
    for (verb, code, message, next) in [
        ("patch", 500, r#"failed calling webhook "a.b""#, "patch"),
        ("patch", 422, "the server rejected our request", "patch"),
        ("patch", 409, r#"conflict with "helm""#, "patch"),
        ("update", 409, CONFLICT, "patch"),
        ("create", 409, "already exists", "update"),
        ("patch", 404, "", "update"),
    ] {
        for (is_followed, expected) in [(true, 0), (false, 1)] {
            let pass = |(_, at): (usize, f64)| {
                let first = refused(at, "operator", verb, code, message);
                [first].into_iter().chain(is_followed.then(|| accepted(at + 0.1, next)))
            };
            let found = findings_in(beats(100, 2.0).flat_map(pass));
            assert_eq!(found.len(), expected, "{verb} {code} {message}");
        }
    }
}

#[test]
fn a_client_that_is_denied_now_and_then() {
    let denial =
        |at| refused(at, "operator", "patch", 400, r#"admission webhook "a.b" denied the request"#);
    let denials = || irregular_times(14).into_iter().map(denial);
    let successes = irregular_times(14).into_iter().map(|at| accepted(at + 30.0, "patch"));
    assert_eq!(
        (findings_in(denials()).len(), findings_in(denials().chain(successes)).len()),
        (1, 0)
    );
    twins("irregular", "rejected", |looping| {
        log_of(irregular_times(14).into_iter().map(|at| {
            let mut event = denial(at);
            (event["verb"], event["objectRef"]["name"]) =
                (json!("create"), json!(if looping { "web" } else { "" }));
            event
        }))
    });
}

#[test]
fn a_lock_may_be_contested_but_not_forbidden() {
    twins("heartbeat", "rejected", |looping| {
        log_of(beats(100, 2.0).map(|(_, at)| {
            let mut event = refused(at, "operator", "update", if looping { 403 } else { 409 }, "");
            event["objectRef"] =
                json!({"apiGroup": "coordination.k8s.io", "resource": "leases", "name": "lock"});
            event
        }))
    });
}

#[test]
fn two_accounts_of_one_manager_are_each_charged_with_their_own_requests() {
    for pattern in ["rejected", "silent"] {
        let send = |account: &str, at| {
            let mut event = match pattern {
                "rejected" => refused(at, "manager", "update", 422, IMMUTABLE),
                _ => request(at, "manager", "update", 7, 1),
            };
            event["user"]["username"] = account.into();
            event
        };
        let first = beats(60, 5.0).map(|(_, at)| send("first", at));
        let second = beats(100, 5.0).map(|(_, at)| send("second", at + 152.0));
        let mut found = Vec::from_iter(
            findings_in(first.chain(second).chain([request(-9.0, "helm", "create", 7, 1)]))
                .into_iter()
                .map(|finding| {
                    json!([
                        finding["pattern"],
                        finding["users"],
                        finding["repeats"],
                        finding["closed_at"].is_null()
                    ])
                }),
        );
        found.sort_by_key(Value::to_string);
        assert_eq!(
            found,
            [json!([pattern, ["first"], 60, false]), json!([pattern, ["second"], 100, true])]
        );
    }
}

#[test]
fn making_sure_that_an_object_is_there_or_gone() {
    for (verb, code, message) in [("create", 409, "already exists"), ("delete", 404, "")] {
        let tries = |times: Vec<f64>| {
            log_of(times.into_iter().map(|at| refused(at, "operator", verb, code, message)))
        };
        let every = |period| Vec::from_iter(beats(200, period).map(|(_, at)| at));
        twins("existence-check", "rejected", |looping| {
            tries(every(if looping { 1.0 } else { 30.0 }))
        });
        twins("existence-check", "rejected", |looping| {
            tries(if looping { retries(18).collect() } else { every(600.0) })
        });
    }
}

#[test]
fn a_pipeline_whose_apply_fails_with_each_release() {
    twins("irregular", "rejected", |looping| {
        let manager = if looping { "operator" } else { "kubectl" };
        log_of(
            irregular_times(14).into_iter().map(|at| refused(at, manager, "patch", 422, IMMUTABLE)),
        )
    });
}

#[test]
fn a_webhook_that_is_slow_to_start_is_a_burst_and_one_that_never_does_is_one_finding() {
    let tries = |count| {
        retries(count)
            .map(|at| refused(at, "operator", "patch", 500, r#"failed calling webhook "a.b""#))
    };
    assert_eq!(findings_in(tries(14)), [] as [Value; 0]);
    let [finding] = &findings_in(tries(25))[..] else { panic!("not one finding") };
    assert_eq!(
        (
            seconds(&finding["opened_at"]),
            &finding["repeats"],
            &finding["closed_at"],
            &finding["causes"][0]["code"]
        ),
        (163.0, &json!(25), &Value::Null, &json!("webhook-unavailable"))
    );
}

#[test]
fn an_accepted_edit_does_not_excuse_a_refused_one_and_a_creation_that_goes_through_does() {
    for (verb, expected) in [("patch", 1), ("create", 0)] {
        let pass = |(n, at): (usize, f64)| {
            [
                refused(at, "operator", verb, 403, "exceeded quota: small"),
                request(at + 1.0, "operator", verb, n, n),
            ]
        };
        let found = findings_in(beats(20, 30.0).flat_map(pass));
        assert_eq!(
            found.iter().filter(|finding| finding["pattern"] == "rejected").count(),
            expected,
            "{verb}"
        );
    }
}

#[test]
fn a_pod_that_kubernetes_may_not_create_is_fixed_in_its_workload() {
    for (manager, place) in
        [(HPA_CONTROLLER, "the template of its workload"), ("operator", "what operator sends")]
    {
        let found = findings_in(retries(17).map(|at| {
            let mut event =
                refused(at, manager, "create", 403, r#"violates PodSecurity "baseline""#);
            event["objectRef"] = json!({"resource": "pods", "namespace": "shop", "name": "web-0"});
            event
        }));
        assert!(found[0]["causes"][0]["fix"].as_str().unwrap().contains(place), "{}", found[0]);
    }
}

#[test]
fn each_client_has_a_finding_of_its_own_which_closes_and_takes_a_new_proof() {
    let both = |(_, at): (usize, f64)| {
        [
            refused(at, "left", "patch", 422, IMMUTABLE),
            refused(at + 0.1, "right", "patch", 422, IMMUTABLE),
        ]
    };
    let later = refused(900.0, "left", "patch", 422, IMMUTABLE);
    let found = findings_in(beats(30, 10.0).flat_map(both).chain([later]));
    let facts = |finding: &Value| {
        json!([finding["users"], finding["repeats"], seconds(&finding["closed_at"])])
    };
    assert_eq!(
        Vec::from_iter(found.iter().map(facts)),
        [json!([["left-account"], 30, 420.0]), json!([["right-account"], 30, 420.0])]
    );
}

#[test]
fn refusals_that_end_in_a_deletion_explain_a_recreate_and_are_no_finding_beside_it() {
    for (refused_client, cause) in
        [("operator", "immutable-field"), ("bystander", "repeated-deletion")]
    {
        let cycle = |(n, at): (usize, f64)| {
            let tries = beats(4, 1.0).map(move |(_, after)| {
                refused(at + after, refused_client, "update", 422, IMMUTABLE)
            });
            tries.chain([
                request(at + 5.0, "operator", "delete", n, 1),
                request(at + 6.0, "operator", "create", n, 1),
            ])
        };
        let found = findings_in(beats(8, 60.0).flat_map(cycle));
        assert_eq!(
            (&found[0]["pattern"], &found[0]["causes"][0]["code"]),
            (&json!("recreate"), &json!(cause))
        );
        assert_eq!(found.len(), if refused_client == "operator" { 1 } else { 2 });
    }
}
