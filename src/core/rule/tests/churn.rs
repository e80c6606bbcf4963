//! For each rule of `churn`, traffic that it clears, and a twin that loops.

use serde_json::{Value, json};

use crate::testing::scene::*;

fn operator(period: f64, patch: impl Fn(usize, f64) -> Value) -> String {
    steadily(Object::widget(json!({})), "operator", period, patch)
}

#[test]
fn a_scaler_that_counts_its_patches() {
    twins("following-load", "churn", |looping| {
        let size = |n: usize| if looping { 1 } else { [1, 2, 3, 4, 3, 2][n % 6] };
        operator(4.0, |n, _| json!({"spec": {"replicas": size(n), "patch": n}}))
    });
}

#[test]
fn a_message_that_counts() {
    twins("reading", "churn", |looping| {
        operator(
            1.0,
            |n, at| json!({"status": {"message": format!("copied {} files at {}", if looping { 0 } else { n }, timestamp(at))}}),
        )
    });
}

#[test]
fn a_stamp_beside_progress() {
    twins("news", "churn", |looping| {
        operator(
            1.0,
            |n, at| json!({"status": {"done": if looping { 0 } else { n }, "updated": timestamp(at)}}),
        )
    });
}

#[test]
fn the_item_that_is_being_worked_on() {
    twins("news", "churn", |looping| {
        operator(
            1.0,
            |n, _| json!({(if looping { "spec" } else { "status" }): {"current": random_text(n)}}),
        )
    });
}

#[test]
fn releases_on_the_hour() {
    twins("release", "churn", |looping| {
        let key = if looping { "workingDir" } else { "image" };
        steadily(
            Object::deployment(json!({})),
            "argocd-controller",
            3600.0,
            |n, _| json!({"spec": {"template": {"spec": {"containers": [{"name": "app", key: format!("app:{n}")}]}}}}),
        )
    });
    twins("release", "churn", |looping| {
        let key = if looping { "nonce" } else { "tag" };
        steadily(
            Object::widget(json!({})),
            "kustomize-controller",
            600.0,
            |n, _| json!({"spec": {"values": {"image": {key: random_text(n)}}}}),
        )
    });
}

#[test]
fn the_time_of_the_last_check() {
    let places: [fn(String) -> Value; 2] =
        [|time| json!({"status": {"refreshTime": time}}), |time| annotation("checked", time)];
    for (period, place) in
        [10.0, 60.0, 300.0].into_iter().flat_map(|period| places.map(|place| (period, place)))
    {
        twins("last-check", "churn", |looping| {
            operator(if looping { 1.0 } else { period }, |_, at| place(timestamp(at)))
        });
    }
}

#[test]
fn the_id_of_the_last_request() {
    twins("last-check", "churn", |looping| {
        operator(
            if looping { 1.0 } else { 60.0 },
            |n, _| json!({"status": {"request": format!("id {n:016x}f")}}),
        )
    });
}

#[test]
fn slow_rotation() {
    for period in [60.0, 600.0] {
        twins("slow-rotation", "churn", |looping| {
            let (secret, period) =
                (Object::named("v1", "Secret", "token"), if looping { 30.0 } else { period });
            steadily(secret, "rotator", period, |n, _| json!({"data": {"token": random_text(n)}}))
        });
    }
}

#[test]
fn a_counter_that_is_slow_or_counts_more_than_its_writes() {
    for (period, step) in [(1.0, 1), (0.5, 7)] {
        twins("reading", "churn", |looping| {
            let (period, step) = if looping { (0.85, 1) } else { (period, step) };
            operator(
                period,
                |n, at| json!({"status": {"tries": 1_000 + n * step, "last": timestamp(at)}}),
            )
        });
    }
}

#[test]
fn a_fast_counter_on_its_way_to_a_total() {
    twins("reading", "churn", |looping| {
        operator(
            0.85,
            |n, _| json!({"status": {"items": {"done": 1_000 + n, "totalItems": if looping { 3 } else { 2_000 }}}}),
        )
    });
}

#[test]
fn the_objects_own_version_alone_loops_at_any_pace() {
    twins("last-check", "churn", |looping| {
        operator(
            30.0,
            |n, _| json!({"status": {"sourceResourceVersion": (if looping { n - 1 } else { n + 1_000 }).to_string()}}),
        )
    });
}

#[test]
fn a_generated_config_map_that_flux_points_the_pods_at() {
    twins("deliberate-restart", "churn", |looping| {
        steadily(
            Object::deployment(json!({})),
            "kustomize-controller",
            if looping { 60.0 } else { 3600.0 },
            |n, _| json!({"spec": {"template": {"spec": {"volumes": [{"name": "conf", "configMap": {"name": random_text(n)}}]}}}}),
        )
    });
}

#[test]
fn a_number_that_is_no_resource_version() {
    twins("reading", "churn", |looping| {
        // A scene's versions count its events.
        operator(
            2.0,
            |n, _| json!({"status": {"seen": (if looping { n - 1 } else { n + 1_000 }).to_string()}}),
        )
    });
}

#[test]
fn restarts_by_a_stamp_or_a_checksum() {
    type Value = fn(usize, f64) -> String;
    let (time, digest): (Value, Value) =
        (|_, at| timestamp(at), |n, _| format!("{:040x}", n * 0xabcd_ef12_3457));
    for (manager, key, value) in [
        ("helm", "restartedAt", time),
        ("helm", "checksum", digest),
        ("guest", "a", time),
        ("guest", "b", digest),
    ] {
        twins("deliberate-restart", "churn", |looping| {
            let web =
                Object::deployment(json!({"spec": {"template": {"spec": {"image": "app:1"}}}}));
            steadily(
                web,
                manager,
                if looping { 300.0 } else { 600.0 },
                |n, at| json!({"spec": {"template": annotation(key, value(n, at))}}),
            )
        });
    }
}

#[test]
fn a_window_that_slides_and_state_of_no_one_length() {
    twins("running-record", "churn", |looping| {
        let step = if looping { 2 } else { 1 };
        operator(
            10.0,
            |n, _| json!({"spec": {"recent": Vec::from_iter((step * n..step * n + 5).map(random_text))}}),
        )
    });
    twins("running-record", "churn", |looping| {
        steadily(
            Object::named("v1", "ConfigMap", "state"),
            "operator",
            10.0,
            |n, _| json!({"data": {"state": random_text(n).repeat(if looping { 2 } else { 2 + n % 5 })}}),
        )
    });
}

#[test]
fn endpoints_that_another_controller_keeps() {
    twins("following-pods", "churn", |looping| {
        let slice = Object::named(
            if looping { "example.com/v1" } else { "discovery.k8s.io/v1" },
            "EndpointSlice",
            "web",
        );
        steadily(
            slice,
            "mesh",
            1.0,
            |n, _| json!({"endpoints": [{"addresses": [format!("192.0.2.{}", 100 + n)]}]}),
        )
    });
}

#[test]
fn restarts_as_the_configuration_changes() {
    twins("irregular", "churn", |looping| {
        let mut web = Object::deployment(json!({}));
        for (n, at) in times(20, looping).into_iter().enumerate() {
            web.update(
                at,
                "operator",
                json!({"spec": {"template": annotation("config", random_text(n))}}),
            );
        }
        recording(&[&web])
    });
}

#[test]
fn a_quick_row_of_rollouts() {
    for (rule, manager, count) in [("burst", "pipeline", 30), ("release", "kubectl-set", 60)] {
        twins(rule, "churn", |looping| {
            let (manager, count) = if looping { ("pipeline", 60) } else { (manager, count) };
            let mut web = Object::deployment(json!({}));
            for (n, at) in beats(count, 3.0) {
                let template = json!({"spec": {"image": format!("app:{n}")}});
                web.update(at, manager, json!({"spec": {"template": template}}));
            }
            web.update(400.0, "helm", annotation("later", "yes"));
            recording(&[&web])
        });
    }
}

#[test]
fn a_version_that_comes_as_often_as_a_requeue() {
    twins("release", "churn", |looping| {
        let template = |n| annotation("example.com/version", random_text(n));
        let period = if looping { 30.0 } else { 300.0 };
        let patch = |n, _| json!({"spec": {"template": template(n)}});
        steadily(Object::deployment(json!({})), "operator", period, patch)
    });
}

#[test]
fn a_pass_that_writes_several_times_and_then_rests() {
    for (writes, rest) in [(6, 30.0), (3, 12.0)] {
        twins("last-check", "churn", |looping| {
            let mut widget = Object::widget(json!({}));
            let period = 1.5 * writes as f64 + if looping { 0.0 } else { rest };
            for (_, start) in beats(20, period) {
                for at in (0..writes).map(|n| start + 1.5 * n as f64) {
                    widget.update(at, "operator", annotation("checked", timestamp(at)));
                }
            }
            recording(&[&widget])
        });
    }
}
