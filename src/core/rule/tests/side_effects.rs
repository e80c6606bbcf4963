//! For each side effect, a scene that has one, and a twin with a loop of its own.

use serde_json::json;

use crate::testing::scene::*;

fn child(api_version: &str, kind: &str, is_stranger: bool) -> Object {
    let owner = if is_stranger { "other" } else { "thing" };
    Object::new(api_version, kind, "part", "operator", owned_by("example.com/v1", "Widget", owner))
}

fn fight_over(object: &mut Object, n: usize, at: f64) {
    object.update(
        at,
        ["left", "right"][n % 2],
        json!({"spec": {"size": (["small", "large"][n % 2])}}),
    );
}

#[test]
fn a_stamp_for_each_turn_of_a_fight() {
    twins_beside_a_loop("same-loop", "widget/thing", "churn", |looping| {
        let mut widget = Object::widget(json!({}));
        for (n, at) in beats(120, 2.0) {
            // The twin's fight is far too slow to be behind the stamps.
            if !looping {
                fight_over(&mut widget, n, at);
            } else if n % 10 == 0 {
                fight_over(&mut widget, n / 10, at);
            }
            widget.update(at + 0.1, "operator", annotation("applied-at", timestamp(at)));
        }
        recording(&[&widget])
    });
}

#[test]
fn an_operator_passes_on_its_resources_size() {
    twins("follows-owner", "fight", |looping| {
        let (mut widget, mut part) =
            (Object::widget(replicas(2)), child("apps/v1", "Deployment", looping));
        for (n, at) in beats(30, 900.0) {
            widget.scale(at, HPA_CONTROLLER, [2, 10][n % 2]);
            part.update(
                at + 0.1,
                "operator",
                json!({"spec": {"template": {"spec": {"mode": (["few", "many"][n % 2])}}}}),
            );
        }
        recording(&[&widget, &part])
    });
}

#[test]
fn one_slow_writer_that_follows_an_owner_is_no_candidate() {
    let suspicious = [false, true].map(|is_stranger| {
        let (mut widget, mut part) =
            (Object::widget(replicas(2)), child("v1", "ConfigMap", is_stranger));
        for (n, at) in beats(30, 900.0) {
            widget.scale(at, HPA_CONTROLLER, [2, 10][n % 2]);
            part.update(at + 0.1, "operator", json!({"data": {"workers": (["2", "10"][n % 2])}}));
        }
        crate::testing::report_on(&recording(&[&widget, &part]), None)["suspicious"]
            .as_array()
            .unwrap()
            .len()
    });
    assert_eq!(suspicious, [0, 1]);
}

#[test]
fn an_owner_reports_on_its_looping_child() {
    twins_beside_a_loop("follows-child", "widget/thing", "fight", |looping| {
        let (mut widget, mut part) =
            (Object::widget(json!({})), child("apps/v1", "Deployment", looping));
        for (n, at) in beats(80, 2.0) {
            fight_over(&mut part, n, at);
            widget.update(
                at + 0.1,
                "operator",
                json!({"status": {"phase": (["Shrinking", "Growing"][n % 2])}}),
            );
        }
        recording(&[&widget, &part])
    });
}

#[test]
fn a_status_that_counts_members_at_work() {
    twins("follows-child", "fight", |looping| {
        let children = Children::every(2.0, 100);
        let mut objects = children.objects(|pod, _, at| pod.enter(at + 1.0, "Succeeded"));
        let mut owner = objects.pop().unwrap();
        for at in &children.times {
            [0, 1].into_iter().for_each(|idle| {
                owner.update(
                    at + 0.1 + f64::from(idle),
                    "operator",
                    json!({"status": {"idle": idle}}),
                )
            });
        }
        recording(&Vec::from_iter(objects.iter().filter(|_| !looping).chain([&owner])))
    });
}

fn consumer_of_a_secret(period: f64, restarter: &str, is_stranger: bool) -> String {
    let volume = json!({"secret": {"secretName": if is_stranger { "other" } else { "token" }}});
    let mut web =
        Object::deployment(json!({"spec": {"template": {"spec": {"volumes": [volume]}}}}));
    let mut secret = Object::named("v1", "Secret", "token");
    for (n, at) in beats(30, period) {
        secret.update(at, "rotator", json!({"data": {"token": random_text(n)}}));
        web.update(
            at + 1.0,
            restarter,
            json!({"spec": {"template": annotation("config", random_text(n + 99))}}),
        );
    }
    recording(&[&secret, &web])
}

#[test]
fn a_restart_for_each_renewal_of_a_mounted_secret() {
    twins("checksum", "churn", |looping| consumer_of_a_secret(1800.0, "operator", looping));
    twins_beside_a_loop("checksum", "deploy/web", "churn", |looping| {
        consumer_of_a_secret(10.0, "reloader", looping)
    });
}

#[test]
fn a_second_loop_by_the_same_writer_at_its_own_times() {
    for (period, offset) in [(300.0, 100.0), (40.0, 3.0), (1900.0, 0.0)] {
        twins_beside_a_loop("same-loop", "widget/thing", "reorder", |looping| {
            let (period, offset) = if looping { (period, offset) } else { (300.0, 1.0) };
            let turns = beats(100, 150.0).map(|(n, at)| {
                (
                    at,
                    ["operator", "rival"][n % 2],
                    json!({"spec": {"size": (["small", "large"][n % 2])}}),
                )
            });
            let shuffles = beats(7, period).map(|(n, at)| {
                (
                    1500.0 + at + offset,
                    "operator",
                    json!({"spec": {"peers": ([["a", "b"], ["b", "a"]][n % 2])}}),
                )
            });
            let mut writes = Vec::from_iter(turns.chain(shuffles));
            writes.sort_by(|a, b| a.0.total_cmp(&b.0));
            let mut widget = Object::widget(json!({}));
            writes
                .into_iter()
                .filter(|(at, ..)| looping || *at < 4000.0)
                .for_each(|(at, manager, patch)| widget.update(at, manager, patch));
            recording(&[&widget])
        });
    }
}

#[test]
fn the_checksum_of_a_shuffled_file() {
    twins_beside_a_loop("checksum", "deploy/part", "churn", |looping| {
        let (mut config, mut web) =
            (child("v1", "ConfigMap", looping), child("apps/v1", "Deployment", false));
        for (n, at) in beats(30, 10.0) {
            config.update(at, "operator", json!({"data": {"peers": (["a,b", "b,a"][n % 2])}}));
            web.update(
                at + 0.1,
                "operator",
                json!({"spec": {"template": annotation("checksum", random_text(n))}}),
            );
        }
        recording(&[&config, &web])
    });
}

#[test]
fn an_operator_that_flags_a_workload_and_deletes_its_pods_is_the_culprit() {
    for (flags, kind, manager) in [(true, "StatefulSet", &["operator"][..]), (false, "Pod", &[])] {
        let mut set = Object::named("apps/v1", "StatefulSet", "db");
        let owner = owned_by("apps/v1", "StatefulSet", "db");
        let mut pod = Object::new("v1", "Pod", "db-0", HPA_CONTROLLER, owner);
        for (_, at) in beats(14, 900.0) {
            pod.delete(at + 20.0);
            pod.create(at + 22.0, HPA_CONTROLLER);
            // Otherwise the flag has the same period, and nothing to do with the pod.
            let start = if flags { at } else { at + 400.0 };
            set.update(start, "operator", annotation("rolling", "yes"));
            set.update(start + 60.0, "operator", annotation("rolling", "no"));
        }
        let finding = expect(&[&set, &pod], if flags { "fight" } else { "recreate" }, manager);
        assert_eq!(
            (&finding["object"]["kind"], &finding["period_seconds"]),
            (&json!(kind), &json!(900))
        );
    }
}
