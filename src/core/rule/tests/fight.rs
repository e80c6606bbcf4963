//! For each rule of `fight`, traffic that it clears, and a twin that loops.

use serde_json::{Value, json};

use crate::testing::scene::*;

fn operator(period: f64, patch: impl Fn(usize) -> Value) -> String {
    steadily(Object::widget(json!({})), "operator", period, |n, _| patch(n))
}

#[test]
fn numbers_in_a_status() {
    type Reading = fn(usize) -> Value;
    let readings: [Reading; 2] = [
        |size| json!({"load": size}),
        |size| json!({"ready": format!("{size}/9"), "cpu": format!("{size}00m")}),
    ];
    for reading in readings {
        twins("reading", "fight", |looping| {
            operator(if looping { 1.0 } else { 15.0 }, |n| json!({"status": reading(1 + n % 2)}))
        });
        twins("reading", "fight", |looping| {
            operator(
                1.0,
                |n| json!({"status": reading(if looping { 1 + n % 2 } else { [1, 2, 1, 2, 1, 2, 1, 2, 3, 4, 3, 2][n % 12] })}),
            )
        });
    }
}

#[test]
fn a_count_that_two_managers_move() {
    twins("reading", "fight", |looping| {
        let mut widget = Object::widget(json!({}));
        for (n, at) in beats(30, 40.0) {
            let free = if looping { 5 } else { 5 + n % 3 };
            widget.update(at, "releaser", json!({"status": {"free": free}}));
            widget.update(at + 10.0, "allocator", json!({"status": {"free": free - 4}}));
        }
        recording(&[&widget])
    });
}

#[test]
fn an_hpa_controller_under_another_name_beside_keda() {
    twins("autoscaling", "fight", |looping| {
        let mut web = Object::deployment(replicas(0));
        for at in irregular_times(12) {
            [(0.0, "keda", 1), (15.0, "sizer", 3), (100.0, "sizer", 1), (125.0, "keda", 0)]
                .into_iter()
                .for_each(|(after, scaler, size)| web.scale(at + after, scaler, size));
        }
        recording(&[&web, &Object::hpa("web", if looping { "other" } else { "web" })])
    });
}

#[test]
fn a_sum_of_the_pods_on_a_node_and_a_weight_that_climbs() {
    twins("following-load", "fight", |looping| {
        let key = if looping { "\"version\":\"v" } else { "\"cpu\":\"" };
        operator(30.0, |n| annotation("requests", format!("{{{key}{}00m\"}}", 1 + n % 2)))
    });
    twins("following-load", "fight", |looping| {
        operator(15.0, |n| annotation("weight", (n % if looping { 2 } else { 5 } * 10).to_string()))
    });
}

#[test]
fn endpoints_of_a_pod_that_is_ready_now_and_then() {
    twins("following-pods", "fight", |looping| {
        let mut slice = Object::named("discovery.k8s.io/v1", "EndpointSlice", "web");
        for at in times(20, looping) {
            for (after, ready) in [(0.0, false), (6.0, true)] {
                slice.update(
                    at / 40.0 + after,
                    "mesh",
                    json!({"endpoints": [{"conditions": {"ready": ready}}]}),
                );
            }
        }
        recording(&[&slice])
    });
}

#[test]
fn a_canary_that_is_scaled_up_and_away_with_each_release() {
    twins("autoscaling", "fight", |looping| {
        let mut canary = Object::deployment(replicas(0));
        for (_, at) in beats(20, 1200.0) {
            canary.update(at, "releaser", replicas(1));
            canary.scale(at + 15.0, HPA_CONTROLLER, 2);
            canary.update(at + 400.0, if looping { "janitor" } else { "releaser" }, replicas(0));
        }
        recording(&[&canary, &Object::hpa("web", "web")])
    });
}

#[test]
fn one_slow_writer_is_a_candidate_until_something_shows_a_rival() {
    type Patch = fn(&str) -> Value;
    let (note, spec): (Patch, Patch) =
        (|word| annotation("mode", word), |word| json!({"spec": {"mode": word}}));
    let cases: [(&str, Patch, f64, &str); 6] = [
        ("operator", note, 1.0, "suspicious"),
        ("operator", spec, 100.0, "suspicious"),
        ("operator", spec, 1.0, "findings"),
        ("kustomize-controller", note, 100.0, "findings"),
        (
            "operator",
            |word| json!({"spec": {"template": {"spec": {"containers": [], "mode": word}}}}),
            100.0,
            "findings",
        ),
        (
            "operator",
            |word| json!({"status": {"url": format!("https://{word}.example")}}),
            100.0,
            "findings",
        ),
    ];
    for (manager, patch, stay, list) in cases {
        let mut widget = Object::widget(json!({}));
        for (_, at) in beats(12, 300.0) {
            widget.update(at, manager, patch("busy"));
            widget.update(at + stay, manager, patch("idle"));
        }
        let report = crate::testing::report_on(&recording(&[&widget]), None);
        assert_eq!(report[list][0]["pattern"], "fight", "{report:#}");
    }
}

#[test]
fn a_phase_that_wavers_while_work_gets_done() {
    twins("news", "fight", |looping| {
        steadily(Object::widget(json!({})), "operator", 1.0, |n, at| {
            let done = if looping { 0 } else { n };
            json!({"status": {"done": done, "updated": timestamp(at), "phase": (["Copying", "Checking"][n % 2])}})
        })
    });
}

#[test]
fn an_autoscaler_that_comes_back_to_a_size() {
    for scaler in [HPA_CONTROLLER, "keda"] {
        twins("autoscaling", "fight", |looping| {
            let mut web = Object::deployment(replicas(2));
            for (_, at) in beats(15, 1800.0) {
                web.scale(at, scaler, 10);
                web.update(at + 900.0, if looping { "operator" } else { scaler }, replicas(2));
            }
            recording(&[&web])
        });
    }
}

#[test]
fn one_writer_that_scales_on_a_schedule() {
    for scaler in ["kubectl", "nightly-scaler"] {
        twins("autoscaling", "fight", |looping| {
            let mut web = Object::deployment(replicas(2));
            for (_, at) in beats(15, 1800.0) {
                web.scale(at, scaler, 10);
                match looping {
                    true => web.update(at + 900.0, "operator", replicas(2)),
                    false => web.scale(at + 900.0, scaler, 2),
                }
            }
            recording(&[&web])
        });
    }
}

#[test]
fn controllers_that_hand_work_on_to_each_other() {
    twins("reconcile-cycle", "fight", |looping| {
        let mut certificate = Object::widget(json!({}));
        let key = if looping { "backends" } else { "conditions" };
        for (_, at) in beats(20, 1800.0) {
            certificate.update(
                at,
                "trigger",
                json!({"status": {key: [{"type": "Ready"}, {"type": "Issuing"}]}}),
            );
            certificate.update(at + 2.0, "issuer", json!({"status": {key: [{"type": "Ready"}]}}));
        }
        recording(&[&certificate])
    });
}

#[test]
fn a_state_that_cycles_once_per_reconcile() {
    twins("reconcile-cycle", "fight", |looping| {
        operator(
            if looping { 1.0 } else { 15.0 },
            |n| json!({"status": {"phase": (["Reconciling", "Ready"][n % 2]), "ready": n % 2 == 1}}),
        )
    });
}

#[test]
fn a_finalizer_that_is_held_for_a_task() {
    twins("request", "fight", |looping| {
        let mut claim = Object::named("v1", "PersistentVolumeClaim", "data");
        for (_, at) in beats(12, 3600.0) {
            claim.update(
                at,
                "snapshotter",
                json!({"metadata": {"finalizers": ["example.com/source"]}}),
            );
            let held = if looping { 3591.0 } else { 9.0 };
            claim.update(at + held, "snapshotter", json!({"metadata": {"finalizers": null}}));
        }
        recording(&[&claim])
    });
}

#[test]
fn a_scaler_that_follows_load_with_patches() {
    let sizes = [1, 2, 3, 4, 3, 4, 3, 4, 3, 4, 3, 4, 3, 2];
    for period in [4.0, 30.0] {
        twins("following-load", "fight", |looping| {
            operator(period, |n| replicas(if looping { 3 + n % 2 } else { sizes[n % sizes.len()] }))
        });
    }
}

#[test]
fn a_schedule_that_patches_replicas_or_an_hpas_minimum() {
    for key in ["replicas", "minReplicas"] {
        twins("following-load", "fight", |looping| {
            let mut widget = Object::widget(json!({}));
            for (_, at) in beats(20, 3600.0) {
                widget.update(at, "scheduler", json!({"spec": {key: 0}}));
                widget.update(
                    at + if looping { 5.0 } else { 1800.0 },
                    "scheduler",
                    json!({"spec": {key: 2}}),
                );
            }
            recording(&[&widget])
        });
    }
}

#[test]
fn a_request_that_a_script_files_on_a_timer() {
    twins("request", "fight", |looping| {
        let mut widget = Object::widget(json!({}));
        for (_, at) in beats(12, 60.0) {
            let manager = if looping { "operator" } else { "kubectl-annotate" };
            widget.update(at, manager, annotation("example.com/sync-now", "yes"));
            widget.update(at + 1.0, "syncer", annotation("example.com/sync-now", Value::Null));
        }
        recording(&[&widget])
    });
}

#[test]
fn releases_that_are_each_rolled_back() {
    twins("rollback", "fight", |looping| {
        let image = |tag: usize| json!({"spec": {"template": {"spec": {"containers": [{"name": "app", "image": format!("app:{tag}")}]}}}});
        let mut web = Object::deployment(image(0));
        for (n, at) in beats(10, 1200.0) {
            web.update(at, "helm", image(if looping { 1 } else { n }));
            web.update(at + 60.0, "helm", image(0));
        }
        recording(&[&web])
    });
}

#[test]
fn a_request_that_a_controller_clears() {
    twins("irregular", "fight", |looping| {
        let mut widget = Object::widget(json!({}));
        for at in irregular_times(20) {
            let (filed, cleared) = if looping { (at + 1.0, at) } else { (at, at + 1.0) };
            let mut writes =
                [(filed, "portal", Value::from("yes")), (cleared, "operator", Value::Null)];
            writes.sort_by(|a, b| a.0.total_cmp(&b.0));
            for (at, manager, value) in writes {
                widget.update(at, manager, annotation("example.com/sync-now", value));
            }
        }
        recording(&[&widget])
    });
}

#[test]
fn one_writer_that_switches_something_on_for_a_moment() {
    twins("irregular", "fight", |looping| {
        let mut widget = Object::widget(json!({}));
        for at in times(20, looping) {
            widget.update(at, "operator", json!({"spec": {"mode": "Serve"}}));
            widget.update(at + 3.0, "operator", json!({"spec": {"mode": "Proxy"}}));
        }
        recording(&[&widget])
    });
}

#[test]
fn a_pause_that_comes_with_each_release() {
    twins("release", "fight", |looping| {
        let mut web = Object::deployment(json!({}));
        for (n, at) in beats(12, 1800.0) {
            let image = format!("app:{}", if looping { 0 } else { n });
            web.update(at, "argocd-controller", json!({"spec": {"paused": true, "image": image}}));
            web.update(at + 60.0, "releaser", json!({"spec": {"paused": false}}));
        }
        recording(&[&web])
    });
}

#[test]
fn a_mark_that_a_worker_holds_during_each_task() {
    twins("irregular", "fight", |looping| {
        let mut pod = Object::named("v1", "Pod", "worker");
        for at in times(20, looping) {
            pod.update(at / 36.0, "worker", annotation("busy", "true"));
            pod.update(at / 36.0 + 6.0, "worker", annotation("busy", "false"));
        }
        recording(&[&pod])
    });
}

#[test]
fn a_queue_that_empties_while_the_work_in_hand_moves() {
    twins("news", "fight", |looping| {
        operator(
            1.0,
            |n| json!({"status": {"pending": n % 2, "admitted": if looping { 0 } else { 3 * (n / 2) }}}),
        )
    });
}

#[test]
fn a_quota_that_the_api_server_charges_and_a_controller_frees() {
    twins("reading", "fight", |looping| {
        let mut quota = Object::widget(json!({}));
        for (_, at) in beats(12, 60.0) {
            let charger = if looping { "agent" } else { "kube-apiserver" };
            quota.update(at, charger, json!({"status": {"used": 4}}));
            quota.update(at + 20.0, "quota-controller", json!({"status": {"used": 3}}));
        }
        recording(&[&quota])
    });
}

#[test]
fn addresses_that_one_writer_adds_to_and_takes_from_show_no_rival() {
    let found = [&[1, 2][..], &[2]].map(|other| {
        let ingress = Object::named("networking.k8s.io/v1", "Ingress", "shop");
        let text = steadily(ingress, "publisher", 600.0, |n, _| {
            let addresses =
                [&[1], other][n % 2].iter().map(|n| json!({"ip": format!("192.0.2.{n}")}));
            json!({"status": {"loadBalancer": {"ingress": Vec::from_iter(addresses)}}})
        });
        crate::testing::report_on(&text, None)["findings"].as_array().unwrap().len()
    });
    assert_eq!(found, [0, 1]);
}

#[test]
fn scale_downs_that_stand_for_a_while() {
    twins("autoscaling", "flapping", |looping| {
        let mut web = Object::deployment(replicas(10));
        for (_, at) in beats(15, 1800.0) {
            web.scale(at, HPA_CONTROLLER, 2);
            web.scale(at + if looping { 30.0 } else { 900.0 }, HPA_CONTROLLER, 10);
        }
        recording(&[&web])
    });
}

#[test]
fn values_that_never_return() {
    twins("following-load", "fight", |looping| {
        let mut widget = Object::widget(json!({}));
        for (n, at) in beats(12, 60.0) {
            let size = if looping { n % 2 } else { n };
            widget.update(at, ["left", "right"][n % 2], replicas(size));
        }
        recording(&[&widget])
    });
}

#[test]
fn a_period_that_is_the_work_queues_longest_back_off() {
    twins("irregular", "fight", |looping| {
        let mut widget = Object::widget(json!({}));
        for (n, at) in beats(14, 1_000.0) {
            let at =
                if looping { at } else { at + [0.0, 650.0, 600.0, 0.0, 100.0, 640.0, 20.0][n % 7] };
            widget.update(at, "one", json!({"spec": {"team": "a"}}));
            widget.update(at + 300.0, "other", json!({"spec": {"team": "b"}}));
        }
        recording(&[&widget])
    });
}
