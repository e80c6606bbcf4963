//! Reads in an audit log, and healthy twins that differ in one respect.

use serde_json::{Value, json};

use crate::testing::{report_on, scene::*};

/// A read of the Deployment `web`, or with `list` of all in its namespace.
fn read(at: f64, manager: &str, verb: &str) -> Value {
    let mut event = request(at, manager, verb, 1, 1);
    event["requestURI"] = "/apis/apps/v1/namespaces/shop/deployments/web".into();
    event["responseObject"] = Value::Null;
    if verb == "list" {
        event["objectRef"].as_object_mut().unwrap().remove("name");
    }
    event
}

/// So many a second, for so many seconds.
fn steady(per_second: f64, length: f64, event: impl Fn(usize, f64) -> Value) -> Vec<Value> {
    beats((length * per_second) as usize, per_second.recip()).map(|(n, at)| event(n, at)).collect()
}

fn gets(per_second: f64) -> Vec<Value> {
    steady(per_second, 200.0, |_, at| read(at, "reader", "get"))
}

fn causes(events: Vec<Value>) -> Vec<Value> {
    let findings = report_on(&log_of(events), None)["findings"].take();
    let cause = |finding: &Value| {
        assert_eq!(finding["pattern"], "reads");
        finding["causes"][0]["code"].clone()
    };
    findings.as_array().unwrap().iter().map(cause).collect()
}

/// Only the second of the two scenes has a finding, with this cause.
#[track_caller]
fn only_the_twin_loops(cause: &str, scene: impl Fn(bool) -> Vec<Value>) {
    assert_eq!([false, true].map(|looping| causes(scene(looping))), [vec![], vec![json!(cause)]]);
}

fn assert_cleared_by(rule: &str, reads: Vec<Value>) {
    let log = log_of([vec![request(0.0, "helm", "create", 1, 1)], reads].concat());
    let report = report_on(&log, Some("deploy/web"));
    assert!(rules_in(&report).contains(&rule), "{:#}", report["why"]);
}

#[test]
fn a_poll_has_pauses() {
    assert_cleared_by("poll", gets(1.0));
    only_the_twin_loops("uncached-get", |looping| gets(if looping { 4.0 } else { 1.0 }));
    only_the_twin_loops("repeated-list", |looping| {
        steady(if looping { 1.5 } else { 0.2 }, 200.0, |_, at| read(at, "reader", "list"))
    });
}

#[test]
fn a_backup_reads_each_object_once() {
    only_the_twin_loops("uncached-get", |looping| {
        steady(12.0, 200.0, |n, at| {
            let (mut event, name) = (read(at, "backup", "get"), if looping { n % 20 } else { n });
            event["objectRef"]["name"] = name.to_string().into();
            event["requestURI"] =
                format!("/apis/apps/v1/namespaces/shop/deployments/{name}").into();
            event
        })
    });
}

#[test]
fn replicas_on_different_hosts_are_different_clients() {
    only_the_twin_loops("uncached-get", |looping| {
        steady(8.0, 200.0, |n, at| {
            let mut event = read(at, "agent", "get");
            event["sourceIPs"] = json!([format!("192.0.2.{}", if looping { 0 } else { n % 80 })]);
            event
        })
    });
}

#[test]
fn a_read_for_each_change_is_news() {
    only_the_twin_loops("uncached-get", |looping| {
        let edit = |n, at| request(at, HPA_CONTROLLER, "update/scale", n, n);
        [gets(3.0), steady(if looping { 0.05 } else { 3.0 }, 200.0, edit)].concat()
    });
}

#[test]
fn a_read_before_each_write_belongs_to_the_write() {
    let scene = |looping: bool| {
        let write = |n: usize, at| {
            let mut event = request(at, if looping { "other" } else { "reader" }, "create", 1, 1);
            let name = Value::from(random_text(n));
            event["responseObject"]["metadata"]["name"] = name.clone();
            event["responseObject"]["spec"]["task"] = name.clone();
            event["responseObject"]["status"] = json!({"phase": "Ready"});
            event["objectRef"]["name"] = name;
            event
        };
        [gets(3.0), steady(1.0, 200.0, write)].concat()
    };
    only_the_twin_loops("uncached-get", scene);
    assert_cleared_by("read-before-write", scene(false));
}

#[test]
fn kubernetes_itself_and_a_command_that_waits_are_healthy() {
    for (account, agent) in [("system:node:a", "kubelet"), ("ci", "Helm"), ("ci", "kubectl")] {
        only_the_twin_loops("uncached-get", |looping| {
            steady(5.0, 300.0, |_, at| {
                let mut event = read(at, if looping { "reader" } else { agent }, "get");
                event["user"]["username"] = if looping { "reader" } else { account }.into();
                event
            })
        });
    }
}

#[test]
fn an_expired_list_may_be_retried_with_a_back_off() {
    only_the_twin_loops("expired-list", |looping| {
        steady(if looping { 0.5 } else { 0.03 }, 600.0, |_, at| {
            let mut event = read(at, "reader", "list");
            event["responseStatus"]["code"] = 410.into();
            event
        })
    });
}

#[test]
fn the_answer_gives_the_cause_and_an_overloaded_server_gives_none() {
    for (code, expected) in
        [(403, &["missing-permission"][..]), (404, &["missing-object"]), (429, &[])]
    {
        let mut events = gets(5.0);
        events.iter_mut().for_each(|event| event["responseStatus"]["code"] = code.into());
        assert_eq!(causes(events), expected);
    }
}

#[test]
fn a_watch_that_ends_at_once_is_a_loop() {
    only_the_twin_loops("restarted-watch", |looping| {
        steady(if looping { 3.0 } else { 0.003 }, 900.0, |_, at| {
            let mut event = read(at, "reader", "list");
            event["verb"] = "watch".into();
            event
        })
    });
}

#[test]
fn a_runner_polls_each_of_its_pods() {
    only_the_twin_loops("uncached-get", |looping| {
        steady(14.0, 200.0, |n, at| {
            let (mut event, name) = (read(at, "runner", "get"), (n % 42).to_string());
            let resource = if looping { "services" } else { "pods" };
            event["objectRef"] = json!({"resource": resource, "namespace": "ci", "name": name});
            event["requestURI"] = format!("/api/v1/namespaces/ci/{resource}/{name}").into();
            event
        })
    });
}

#[test]
fn each_run_of_a_command_walks_through_discovery() {
    only_the_twin_loops("repeated-discovery", |looping| {
        steady(3.0, 1_000.0, |n, at| {
            let mut event = read(at, if looping { "operator" } else { "kubectl" }, "get");
            event.as_object_mut().unwrap().remove("objectRef");
            event["requestURI"] = format!("/apis/group-{}/v1", n % 15).into();
            event
        })
    });
}
