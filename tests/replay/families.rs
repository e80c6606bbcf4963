//! A `spawn` says who creates, who ends them and why, how many, and how many are left lying.

use serde_json::{Value, json};

use crate::{findings_in, scene::*};

fn replica_set(period: f64, count: usize) -> Children {
    Children::every(period, count).of_a("apps/v1", "ReplicaSet")
}

#[track_caller]
fn the_spawn(objects: &[Object], managers: &[&str], cause: &str) -> Value {
    let finding = expect(&Vec::from_iter(objects), "spawn", managers);
    assert_eq!(finding["causes"][0]["code"], cause, "{finding:#}");
    finding
}

fn evicted(children: &Children) -> Vec<Object> {
    children.objects(|pod, _, at| pod.fail(at + 0.1, "Evicted"))
}

/// Puts the children's owner under the Deployment `web`, which reports on it once.
fn under_a_deployment(mut objects: Vec<Object>, metadata: Value) -> Vec<Object> {
    objects.last_mut().unwrap().update(
        1.0,
        HPA_CONTROLLER,
        owned_by("apps/v1", "Deployment", "web"),
    );
    let mut web = Object::deployment(metadata);
    web.update(30.0, HPA_CONTROLLER, json!({"status": {"replicas": 1}}));
    objects.push(web);
    objects
}

#[test]
fn it_opens_by_the_twelfth_member_or_in_two_minutes_at_any_pace() {
    for period in [0.5_f64, 3.0, 12.0, 100.0, 660.0, 3600.0] {
        let count = (130.0 / period).max(13.0) as usize;
        let finding = the_spawn(
            &evicted(&replica_set(period, count)),
            &[HPA_CONTROLLER, "kubelet"],
            "evicted-pods",
        );
        assert!(seconds(&finding["opened_at"]) <= 10.0 + (12.0 * period).max(120.0), "{finding:#}");
        assert_eq!(
            (&finding["repeats"], &finding["members"]["left_lying"]),
            (&json!(count), &json!(count))
        );
    }
}

#[test]
fn the_finding_is_on_the_topmost_owner_and_says_where_that_is_declared() {
    let marks = json!({"metadata": {"labels": {"argocd.argoproj.io/instance": "shop"}}});
    let pods = replica_set(5.0, 30).objects(|pod, n, at| {
        pod.fail(at + 0.1, "OutOfcpu");
        if n < 10 {
            pod.delete(at + 50.0);
        }
    });
    let finding =
        the_spawn(&under_a_deployment(pods, marks), &[HPA_CONTROLLER, "kubelet"], "rejected-pods");
    assert_eq!(
        (&finding["object"]["kind"], &finding["sources"][0]["name"]),
        (&json!("Deployment"), &json!("shop"))
    );
    assert_eq!(
        finding["summary"],
        "kube-controller-manager keeps creating Pods for ReplicaSet thing, and kubelet fails them (OutOfcpu), 30 times, about every 5s; 20 are left over."
    );
}

#[test]
fn an_annotation_on_an_owner_silences_it() {
    let objects =
        under_a_deployment(evicted(&replica_set(5.0, 30)), annotation("loopwatch/ignore", "spawn"));
    assert_eq!(findings(&Vec::from_iter(&objects)), [] as [Value; 0]);
}

#[test]
fn orphans_name_the_label_and_its_writer_where_that_left_a_trace() {
    for (label, managers, certain) in [
        (Some(json!("other")), &["labeller"][..], true),
        (Some(Value::Null), &[], true),
        (None, &[], false),
    ] {
        let pods = replica_set(5.0, 30).objects(|pod, _, at| {
            label.iter().for_each(|value| {
                pod.update(at + 1.0, "labeller", json!({"metadata": {"labels": {"app": value}}}))
            });
            pod.update(at + 2.0, HPA_CONTROLLER, json!({"metadata": {"ownerReferences": null}}));
        });
        let finding = the_spawn(&pods, managers, "orphaned-members");
        assert_eq!(
            (&finding["causes"][0]["certain"], &finding["members"]["left_lying"]),
            (&json!(certain), &json!(30))
        );
        assert_eq!(finding["summary"].as_str().unwrap().contains("the label app"), certain);
    }
}

#[test]
fn pods_that_are_evicted_in_slow_batches_are_one_finding() {
    let times = beats(20, 300.0).flat_map(|(_, at)| [at; 8]).collect();
    let pods = Children { times, ..replica_set(1.0, 0) }.objects(|pod, _, at| {
        pod.enter(at + 5.0, "Running");
        let condition = json!({"type": "DisruptionTarget", "status": "True", "reason": "EvictionByEvictionAPI"});
        pod.update(at + 60.0, "kube-apiserver", json!({"status": {"conditions": [condition]}}));
        pod.change_without_trace(at + 60.1, json!({"metadata": {"deletionTimestamp": timestamp(at + 90.0)}}));
        pod.enter(at + 62.0, "Succeeded");
        pod.delete(at + 63.0);
    });
    let finding = the_spawn(&pods, &[], "deleted-members");
    assert_eq!(
        (&finding["repeats"], &finding["period_seconds"], &finding["closed_at"]),
        (&json!(160), &json!(300), &Value::Null)
    );
}

#[test]
fn a_pile_without_an_owner_goes_by_its_kind_and_prefix() {
    let secrets = Children { owner: None, member: ("v1", "Secret"), ..Children::every(2.0, 100) }
        .objects(|_, _, _| {});
    let finding = the_spawn(&secrets, &["operator"], "unused-members");
    assert_eq!(
        (&finding["object"]["kind"], &finding["object"]["name"]),
        (&json!("Secret"), &json!("thing-"))
    );
    assert_eq!(finding["members"]["left_lying"], 100);
}

#[test]
fn requests_that_are_each_answered_and_followed_by_the_next() {
    let requests = Children { member: ("example.com/v1", "Request"), ..Children::every(1.5, 120) }
        .objects(|request, _, at| {
            request.update(
                at + 0.5,
                "issuer",
                json!({"status": {"conditions": [{"type": "Ready", "status": "True"}]}}),
            );
        });
    the_spawn(&requests, &["operator"], "unused-members");
}

#[test]
fn replica_sets_pile_up_unless_rollouts_ask_for_them() {
    let children = Children {
        member: ("apps/v1", "ReplicaSet"),
        ..Children::every(2.0, 100).of_a("apps/v1", "Deployment")
    };
    let mut objects = children.objects(|_, _, _| {});
    the_spawn(&objects, &[HPA_CONTROLLER], "unused-members");
    for (n, at) in children.times.iter().enumerate() {
        objects.last_mut().unwrap().update(at - 0.1, "helm", json!({"spec": {"release": n % 3}}));
    }
    assert!(
        findings(&Vec::from_iter(&objects)).iter().all(|finding| finding["pattern"] != "spawn")
    );
}

#[test]
fn it_closes_though_the_owners_kind_is_not_watched() {
    let mut objects = evicted(&replica_set(5.0, 30));
    objects.pop();
    objects.push(Object::made(1_000.0, "v1", "Pod", "later", "helm", json!({})));
    assert_eq!(seconds(&findings_in(&recording(&Vec::from_iter(&objects)))[0]["closed_at"]), 280.0);
}

#[test]
fn it_closes_once_most_members_work_again() {
    let pods = replica_set(5.0, 400).objects(|pod, n, at| match n < 30 || n % 20 == 0 {
        true => pod.fail(at + 1.0, "Evicted"),
        false => pod.enter(at + 1.0, "Succeeded"),
    });
    assert!(
        seconds(&the_spawn(&pods, &[HPA_CONTROLLER, "kubelet"], "evicted-pods")["closed_at"])
            < 300.0
    );
}

#[test]
fn pods_that_are_evicted_minutes_after_they_start() {
    let pods = replica_set(300.0, 13).objects(|pod, _, at| {
        pod.enter(at + 5.0, "Running");
        pod.fail(at + 299.0, "Evicted");
    });
    the_spawn(&pods, &[HPA_CONTROLLER, "kubelet"], "evicted-pods");
}

#[test]
fn a_cause_is_certain_only_if_the_pods_agree_and_a_pod_that_ran_was_not_refused() {
    let mixed = replica_set(5.0, 30)
        .objects(|pod, n, at| pod.fail(at + 1.0, ["OutOfcpu", "OutOfmemory"][n % 2]));
    assert_eq!(
        the_spawn(&mixed, &[HPA_CONTROLLER, "kubelet"], "rejected-pods")["causes"][0]["certain"],
        false
    );
    let late = replica_set(30.0, 30).objects(|pod, _, at| {
        pod.enter(at + 1.0, "Running");
        pod.fail(at + 29.0, "DeadlineExceeded");
    });
    the_spawn(&late, &[HPA_CONTROLLER, "kubelet"], "failed-members");
}

#[test]
fn the_last_writer_to_change_a_label_orphans_the_pod() {
    let pods = replica_set(5.0, 30).objects(|pod, _, at| {
        pod.update(at + 1.0, "bystander", json!({"metadata": {"labels": {"role": "primary"}}}));
        pod.update(at + 2.0, "culprit", json!({"metadata": {"labels": {"app": "other"}}}));
        pod.update(at + 2.1, HPA_CONTROLLER, json!({"metadata": {"ownerReferences": null}}));
    });
    the_spawn(&pods, &["culprit"], "orphaned-members");
}

#[test]
fn an_annotation_on_an_owner_in_between_closes_it() {
    let mut objects = under_a_deployment(evicted(&replica_set(5.0, 30)), json!({}));
    objects[30].update(101.0, "kubectl-annotate", annotation("loopwatch/ignore", "true"));
    assert_eq!(
        seconds(&the_spawn(&objects, &[HPA_CONTROLLER, "kubelet"], "evicted-pods")["closed_at"]),
        105.0
    );
}

#[test]
fn claims_that_cannot_be_met_are_deleted_and_say_why() {
    let claims = Children { member: ("example.com/v1", "Claim"), ..Children::every(45.0, 14) }
        .objects(|claim, _, at| {
            let condition = json!({"type": "Launched", "status": "False", "reason": "NoCapacity"});
            claim.update(at + 1.0, "operator", json!({"status": {"conditions": [condition]}}));
            claim.delete(at + 2.0);
        });
    assert!(
        the_spawn(&claims, &["operator"], "deleted-members")["summary"]
            .as_str()
            .unwrap()
            .contains("(NoCapacity)")
    );
}

#[test]
fn an_owner_that_is_never_written_gives_its_source_and_no_finding_once_it_is_deleted() {
    let mut objects = evicted(&replica_set(5.0, 30));
    objects.last_mut().unwrap().update(
        1.0,
        HPA_CONTROLLER,
        owned_by("apps/v1", "Deployment", "web"),
    );
    let mut web = Object::deployment(
        json!({"metadata": {"labels": {"argocd.argoproj.io/instance": "shop"}}, "spec": {"replicas": 1}}),
    );
    web.delete(150.0);
    objects.push(web);
    let finding = the_spawn(&objects, &[HPA_CONTROLLER, "kubelet"], "evicted-pods");
    assert_eq!(
        (&finding["sources"][0]["tool"], seconds(&finding["closed_at"])),
        (&json!("argocd"), 150.0)
    );
}

#[test]
fn kubernetes_is_not_suspected_of_deleting_the_pods_that_it_replaces() {
    let pods = replica_set(5.0, 30).objects(|pod, _, at| pod.delete(at + 2.0));
    let finding = the_spawn(&pods, &[], "deleted-members");
    let fix = finding["causes"][0]["fix"].as_str().unwrap();
    assert!(fix.starts_with("Find what deletes them"), "{fix}");
}

#[test]
fn pods_that_a_taint_deletes_are_first_to_be_kept_off_the_node() {
    let pods = replica_set(5.0, 30).objects(|pod, _, at| {
        let condition = json!({"type": "DisruptionTarget", "status": "True", "reason": "DeletionByTaintManager"});
        pod.update(at + 1.0, HPA_CONTROLLER, json!({"status": {"conditions": [condition]}}));
        pod.delete(at + 2.0);
    });
    let finding = the_spawn(&pods, &[HPA_CONTROLLER], "deleted-members");
    let fix = finding["causes"][0]["fix"].as_str().unwrap();
    assert!(fix.starts_with("Keep the pods off that node"), "{fix}");
}
