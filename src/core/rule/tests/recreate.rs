//! For each rule about `recreate`, traffic that it clears, and a twin that loops.

use serde_json::json;

use crate::testing::scene::*;

/// At each of these times it is created again, after it was away for so long.
fn recreated(mut object: Object, manager: &str, times: &[f64], away: f64) -> String {
    for at in times {
        object.delete(at - away);
        object.create(*at, manager);
    }
    recording(&[&object])
}

#[test]
fn a_pod_that_is_replaced_under_its_name() {
    twins("news", "recreate", |looping| {
        let mut pod = Object::named("v1", "Pod", "db-0");
        for (n, at) in beats(10, 300.0) {
            pod.delete(at);
            pod.redefine(json!({"spec": {"containers": [{"image": format!("db:{}", if looping { 0 } else { n })}]}}));
            pod.create(at + 1.0, HPA_CONTROLLER);
        }
        recording(&[&pod])
    });
}

#[test]
fn endpoints_that_go_with_their_service() {
    twins("following-pods", "recreate", |looping| {
        let object =
            Object::named("v1", if looping { "ServiceAccount" } else { "Endpoints" }, "web");
        recreated(object, HPA_CONTROLLER, &times(10, true), 1.0)
    });
}

#[test]
fn a_child_that_its_owner_makes_for_each_backup() {
    twins("task", "recreate", |looping| {
        let owner = owned_by("example.com/v1", "Widget", "thing");
        let claim = Object::new("v1", "PersistentVolumeClaim", "copy", "operator", owner);
        let hours = Vec::from_iter(beats(12, 3600.0).map(|(_, at)| at));
        recreated(claim, "operator", &hours, if looping { 1.0 } else { 3500.0 })
    });
}

#[test]
fn an_object_that_is_absent_for_most_of_each_cycle() {
    twins("task", "recreate", |looping| {
        let object = Object::named("v1", "ConfigMap", "fixture");
        recreated(object, "tester", &times(12, true), if looping { 200.0 } else { 400.0 })
    });
}

#[test]
fn a_namespace_that_each_run_builds_anew() {
    twins("task", "recreate", |looping| {
        let object = Object::named("v1", if looping { "ConfigMap" } else { "Namespace" }, "e2e");
        recreated(object, "tester", &times(12, true), 5.0)
    });
}

#[test]
fn a_job_that_is_replaced_with_each_release() {
    for content in [json!({}), annotation("helm.sh/hook", "pre-upgrade")] {
        twins("task", "recreate", |looping| {
            let job = Object::new("batch/v1", "Job", "migrate", "helm", content.clone());
            recreated(job, "argocd-controller", &times(14, looping), 1.0)
        });
    }
}

#[test]
fn a_task_that_a_scheduler_submits_under_one_name() {
    for (manager, state) in [("scheduler", "RUNNING"), ("argocd-controller", "COMPLETED")] {
        twins("task", "recreate", |looping| {
            let (manager, state) =
                if looping { (manager, state) } else { ("scheduler", "COMPLETED") };
            let task = Object::widget(json!({"status": {"taskState": {"state": state}}}));
            recreated(task, manager, &times(12, true), 1.0)
        });
    }
}

#[test]
fn a_config_map_that_a_script_replaces() {
    twins("task", "recreate", |looping| {
        let manager = if looping { "operator" } else { "kubectl-create" };
        recreated(Object::named("v1", "ConfigMap", "list"), manager, &times(14, true), 1.0)
    });
}

#[test]
fn a_pod_that_is_drained_now_and_then() {
    twins("irregular", "recreate", |looping| {
        recreated(Object::named("v1", "Pod", "db-0"), HPA_CONTROLLER, &times(10, looping), 1.0)
    });
}

#[test]
fn kubernetes_is_not_blamed_for_replacing_a_pod_that_another_deletes() {
    let text = recreated(Object::named("v1", "Pod", "db-0"), HPA_CONTROLLER, &times(10, true), 1.0);
    let finding = &crate::testing::report_on(&text, None)["findings"][0];
    assert_eq!((&finding["pattern"], &finding["managers"]), (&json!("recreate"), &json!([])));
    assert!(!finding["causes"].to_string().contains(HPA_CONTROLLER), "{finding:#}");
}
