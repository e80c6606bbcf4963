//! For each rule of `spawn`, a family that it clears, and a twin that loops.

use serde_json::json;

use crate::testing::scene::*;

fn replica_set(period: f64, count: usize) -> Children {
    Children::every(period, count).of_a("apps/v1", "ReplicaSet")
}

#[test]
fn pods_that_are_evicted_after_a_long_life() {
    twins("members-work", "spawn", |looping| {
        replica_set(10.0, 40)
            .play(|pod, _, at| pod.fail(at + if looping { 5.0 } else { 900.0 }, "Evicted"))
    });
}

#[test]
fn a_queue_whose_tasks_mostly_complete() {
    twins("members-work", "spawn", |looping| {
        Children::every(2.0, 100).play(|pod, n, at| {
            pod.enter(at + 1.0, if looping || n % 3 > 0 { "Failed" } else { "Succeeded" })
        })
    });
}

#[test]
fn a_slow_scale_up_whose_pods_start() {
    twins("members-work", "spawn", |looping| {
        Children::every(3.0, 60)
            .play(|pod, _, at| pod.enter(at + 1.0, if looping { "Pending" } else { "Running" }))
    });
}

#[test]
fn a_job_and_a_cron_job_whose_members_all_fail() {
    for (owner, member) in [("Job", ("v1", "Pod")), ("CronJob", ("batch/v1", "Job"))] {
        twins("task", "spawn", |looping| {
            let children =
                Children::every(60.0, 30).of_a(if looping { "apps/v1" } else { "batch/v1" }, owner);
            Children { member, ..children }.play(|member, _, at| member.fail(at + 5.0, "Evicted"))
        });
    }
}

#[test]
fn pods_that_follow_the_size_of_their_owner() {
    twins("asked-for", "spawn", |looping| {
        let children = replica_set(20.0, 30);
        let mut objects = children.objects(|pod, _, at| pod.delete(at + 10.0));
        for (n, at) in children.times.iter().enumerate().filter(|_| !looping) {
            objects.last_mut().unwrap().update(at + 9.0, HPA_CONTROLLER, replicas(n));
        }
        recording(&Vec::from_iter(&objects))
    });
}

#[test]
fn a_scale_up_whose_pods_find_no_node() {
    twins("asked-for", "spawn", |looping| {
        let owner_spec = json!({"workers": if looping { 3 } else { 300 }, "port": 8080});
        Children { owner_spec, ..Children::every(1.0, 300) }.play(|_, _, _| {})
    });
}

#[test]
fn runners_that_are_discarded_after_one_short_job() {
    twins("task", "spawn", |looping| {
        Children::every(2.0, 100).play(|pod, _, at| {
            pod.enter(at + 1.0, if looping { "Pending" } else { "Running" });
            pod.delete(at + 30.0);
        })
    });
}

#[test]
fn a_workflow_whose_many_steps_fail() {
    twins("news", "spawn", |looping| {
        Children { differ: !looping, ..Children::every(2.0, 100) }
            .play(|pod, _, at| pod.enter(at + 1.0, "Failed"))
    });
}

#[test]
fn a_scheduled_task_that_fails_each_time() {
    twins("on-demand", "spawn", |looping| {
        // The twin's next pod comes as soon as one has failed.
        Children::every(60.0, 30)
            .play(|pod, _, at| pod.enter(at + if looping { 59.0 } else { 10.0 }, "Failed"))
    });
}

#[test]
fn jobs_that_fail_on_a_schedule_and_not_after_a_requeue() {
    twins("on-demand", "spawn", |looping| {
        Children {
            member: ("batch/v1", "Job"),
            ..Children::every(if looping { 25.0 } else { 60.0 }, 30)
        }
        .play(|job, _, at| job.enter(at + 10.0, "Failed"))
    });
}

#[test]
fn scratch_objects_that_nothing_works_on() {
    twins("on-demand", "spawn", |looping| {
        Children { member: ("example.com/v1", "Claim"), ..Children::every(12.0, 30) }.play(
            |claim, _, at| {
                if looping {
                    claim.enter(at + 0.5, "Launching");
                }
                claim.delete(at + 2.0);
            },
        )
    });
}

#[test]
fn snapshots_that_a_schedule_keeps() {
    twins("on-demand", "spawn", |looping| {
        Children { member: ("example.com/v1", "Snapshot"), ..Children::every(600.0, 30) }.play(
            |snapshot, _, at| {
                if !looping {
                    snapshot.update(
                        at + 5.0,
                        "snapshotter",
                        json!({"status": {"readyToUse": true}}),
                    );
                }
            },
        )
    });
}

#[test]
fn members_that_each_have_their_own_content_are_no_pile() {
    let found = [true, false].map(|differ| {
        let children =
            Children { member: ("v1", "ConfigMap"), differ, ..Children::every(1.0, 200) };
        findings(&Vec::from_iter(&children.objects(|_, _, _| {}))).len()
    });
    assert_eq!(found, [0, 1]);
}

#[test]
fn pods_whose_replacements_stay() {
    twins("members-work", "spawn", |looping| {
        replica_set(5.0, 80).play(|pod, n, at| {
            if looping || n % 2 == 0 {
                pod.delete(at + 4.0);
            }
        })
    });
}

#[test]
fn many_pods_that_are_each_lost_once() {
    twins("members-work", "spawn", |looping| {
        replica_set(1.0, if looping { 200 } else { 130 }).play(|pod, n, at| {
            match looping || n < 60 {
                true => pod.fail(at + 70.0, "Evicted"),
                false => pod.enter(at + 80.0, "Succeeded"),
            }
        })
    });
}

#[test]
fn warm_pods_that_requests_claim() {
    twins("on-demand", "spawn", |looping| {
        let times = times(40, looping).into_iter().map(|at| 10.0 + at / 40.0).collect();
        Children { times, ..replica_set(1.0, 0) }.play(|pod, _, at| {
            pod.enter(at + 1.0, "Running");
            pod.update(
                at + 3.0,
                "router",
                json!({"metadata": {"labels": {"app": "taken"}, "ownerReferences": null}}),
            );
        })
    });
}

#[test]
fn machines_that_take_a_while_to_be_ready_or_that_a_nested_count_asks_for() {
    let machines = Children { member: ("example.com/v1", "Machine"), ..Children::every(3.0, 60) };
    twins("members-work", "spawn", |looping| {
        machines
            .play(|machine, _, at| machine.enter(at + if looping { 1.0 } else { 40.0 }, "Ready"))
    });
    twins("asked-for", "spawn", |looping| {
        let owner_spec =
            json!({"pool": {(if looping { "gracePeriod" } else { "maxReplicas" }): 100}});
        Children { owner_spec, ..machines.clone() }.play(|_, _, _| {})
    });
}

#[test]
fn a_pile_that_a_command_makes() {
    twins("asked-for", "spawn", |looping| {
        let creator = if looping { "kubelet" } else { "kubectl-create" };
        Children { member: ("v1", "Secret"), creator, ..Children::every(60.0, 20) }
            .play(|_, _, _| {})
    });
}

#[test]
fn requests_of_nodes_that_join_are_a_pile_only_if_no_one_answers() {
    let found = [true, false].map(|are_approved| {
        let requests = Children {
            owner: None,
            member: ("v1", "Request"),
            creator: "kubelet",
            ..Children::every(60.0, 20)
        };
        let approve = |request: &mut Object, _, at: f64| {
            if are_approved {
                request.update(
                    at + 1.0,
                    HPA_CONTROLLER,
                    json!({"status": {"certificate": "signed"}}),
                );
            }
        };
        findings(&Vec::from_iter(&requests.objects(approve))).len()
    });
    assert_eq!(found, [0, 1]);
}
