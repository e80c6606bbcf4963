//! What a finding says of its writes: their diffs, their load, and how a report is narrowed.

use serde_json::{Value, json};

use crate::{findings_in, loopwatch, scene::*};

/// `left` and `right` take turns on `field`, each 30 seconds after the other.
fn fight(mut object: Object, patch: impl Fn(&str) -> Value) -> Object {
    for (n, at) in beats(14, 30.0) {
        let side = ["left", "right"][n % 2];
        object.update(at, side, patch(side));
    }
    object
}

fn over_data(kind: &str, name: &str, value: impl Fn(&str) -> String) -> Object {
    let labels = json!({"metadata": {"labels": {"app": name}}});
    fight(
        Object::new("v1", kind, name, "helm", labels),
        |side| json!({"data": {"url": value(side)}}),
    )
}

fn replay(flags: &str, objects: &[&Object]) -> crate::Run {
    loopwatch(
        &Vec::from_iter(["replay", "-"].into_iter().chain(flags.split_whitespace())),
        recording(objects).as_bytes(),
    )
}

#[test]
fn hidden_values_of_one_length_are_told_apart_alike_in_the_summary_and_the_diffs() {
    let map = over_data("ConfigMap", "a", |side| format!("{side:-<9}"));
    let finding = &findings_in(&recording(&[&map]))[0];
    let summary = finding["summary"].as_str().unwrap();
    let (first, second) =
        if summary.starts_with("left") { ("left", "right") } else { ("right", "left") };
    assert!(summary.starts_with(&format!(
        "{first} sets data.url to value A (9 bytes) and {second} to value B (9 bytes)"
    )));
    let writes = finding["last_writes"].as_array().unwrap();
    assert_eq!(writes.len(), 6);
    for write in writes {
        let (before, after) =
            if write["manager"] == first { ("value B", "value A") } else { ("value A", "value B") };
        let side = |label| json!({"label": label, "bytes": 9});
        let change = json!({"field": "data.url", "reordered": false, "before": side(before), "after": side(after)});
        assert_eq!(write["changes"], json!([change]));
    }
    assert!(
        replay("", &[&map]).stdout.contains("data.url: value A (9 bytes) → value B (9 bytes)\n")
    );
}

#[test]
fn show_values_shows_where_long_ones_differ_and_nothing_of_a_secret() {
    let long = |side: &str| {
        format!("{}\nmode={side}-7357\u{1b}\n{}", "é".repeat(3_000), "z".repeat(3_000))
    };
    let secret = fight(
        Object::named("v1", "Secret", "b"),
        |side| json!({"data": {"url": format!("{side}-9191")}, "metadata": {"annotations": {"copy": format!("{side}-9191")}}}),
    );
    for format in ["text", "json", "html", "junit"] {
        let objects = [&over_data("ConfigMap", "a", long), &secret];
        let shown = replay(&format!("--show-values -o {format}"), &objects).stdout;
        assert!(shown.contains("mode=left-7357") && shown.contains("mode=right-7357"), "{shown}");
        assert!(
            !shown.contains("-9191")
                && !shown.contains('\u{1b}')
                && !shown.contains(&"z".repeat(400))
        );
        assert!(!replay(&format!("-o {format}"), &objects).stdout.contains("-7357"));
    }
}

#[test]
fn the_load_is_that_of_the_loops_own_writes() {
    let mut widget = Object::widget(json!({"spec": {"bulk": "x".repeat(10_000)}}));
    for (n, at) in beats(600, 10.0) {
        match n % 30 {
            0 => widget.apply(at, "syncer", json!({})),
            _ => widget.update(at, "operator", json!({"status": {"lastChecked": timestamp(at)}})),
        }
    }
    let report = replay("-o json", &[&widget]).report();
    let [incident] = &report["incidents"].as_array().unwrap()[..] else { panic!("{report:#}") };
    for (key, value) in [
        ("severity", json!("info")),
        ("writes_per_minute", json!(0.2)),
        ("share_of_writes", json!(0.033)),
        ("first_write_at", json!(timestamp(300.0))),
        ("last_write_at", json!(timestamp(6_000.0))),
    ] {
        assert_eq!((&incident[key], &report["findings"][0][key]), (&value, &value), "{key}");
    }
    assert_eq!(incident["findings"], json!([report["findings"][0]["id"]]));
    assert!((10_000..11_000).contains(&(incident["bytes_per_day"].as_u64().unwrap() / 288)));
}

#[test]
fn the_severity_and_the_filters_decide_the_exit_code() {
    let map = over_data("ConfigMap", "a", str::to_owned);
    let mut web = Object::deployment(replicas(2));
    beats(14, 30.0).for_each(|(n, at)| {
        web.update(at, ["argocd-controller", "scaler"][n % 2], replicas(2 + n % 2))
    });
    for (flags, code, findings) in [
        ("", 1, 2),
        ("--fail-on warning", 1, 2),
        ("--fail-on critical", 0, 2),
        ("--fail-on Warning --manager left", 0, 1),
        ("--manager argocd-*,nobody", 1, 1),
        ("-l app", 1, 1),
        ("-l app --name web", 0, 0),
    ] {
        let run = replay(&format!("-o json {flags}"), &[&map, &web]);
        let report: Value = serde_json::from_str(&run.stdout).expect(&run.stderr);
        assert_eq!(
            (run.code, report["findings"].as_array().unwrap().len()),
            (code, findings),
            "{flags}"
        );
        assert_eq!(run.stdout.contains("The filters leave out"), findings < 2, "{flags}");
    }
    let junit = replay("-o junit --fail-on warning", &[&map, &web]).stdout;
    assert!(
        junit.contains(r#"tests="3" failures="1" errors="0""#)
            && junit.matches("<failure ").count() == 1
    );
}

#[test]
fn a_slow_loop_on_a_config_map_is_as_grave_as_the_restarts_that_its_checksum_causes() {
    for (mounted, severity, restarts, pods) in
        [("peers", "warning", 1, 60.0), ("other", "info", 0, 0.0)]
    {
        let volume = json!({"configMap": {"name": mounted}});
        let mut web =
            Object::deployment(json!({"spec": {"template": {"spec": {"volumes": [volume]}}}}));
        let (mut map, mut made) = (Object::named("v1", "ConfigMap", "peers"), Vec::new());
        for (n, at) in beats(40, 60.0) {
            map.update(at, "operator", json!({"data": {"peers": (["a,b", "b,a"][n % 2])}}));
            web.update(
                at + 1.0,
                "reloader",
                json!({"spec": {"template": annotation("sum", random_text(n))}}),
            );
            let mut pod = owned_by("apps/v1", "Deployment", "web");
            pod["status"] = json!({"phase": "Succeeded"});
            let mut pod =
                Object::made(at + 2.0, "v1", "Pod", &format!("web-{n}"), HPA_CONTROLLER, pod);
            pod.delete(at + 50.0);
            made.push(pod);
        }
        let findings =
            replay("-o json --name peers", &Vec::from_iter([&map, &web].into_iter().chain(&made)))
                .findings();
        let found = (&findings[0]["severity"], findings[0]["restarts"].as_array().unwrap().len());
        assert_eq!(
            (found, &findings[0]["pods_per_hour"]),
            ((&json!(severity), restarts), &json!(pods))
        );
    }
}

#[test]
fn a_fast_loop_that_is_read_in_batches_keeps_its_count_and_its_period() {
    for millis in [6, 14, 35] {
        let [exact, batched] = [1, 50].map(|batch| {
            let mut widget = Object::widget(json!({}));
            for n in 1..30_000 / millis {
                let (side, at) = (["left", "right"][n % 2], n * millis / batch * batch);
                widget.update(at as f64 / 1e3, side, json!({"spec": {"a": side, "b": side}}));
            }
            expect(&[&widget], "fight", &["left", "right"])
        });
        for figure in ["repeats", "period_seconds", "writes_per_minute"] {
            let ratio = batched[figure].as_f64().unwrap() / exact[figure].as_f64().unwrap();
            assert!((0.9..1.1).contains(&ratio), "{figure} at {millis} ms is off by {ratio}");
        }
    }
}

#[test]
fn a_loop_that_speeds_up_has_its_new_period() {
    let mut widget = Object::widget(json!({}));
    let times = beats(40, 5.0).map(|(_, at)| at).chain(beats(200, 0.02).map(|(_, at)| 201.0 + at));
    for (at, side) in times.zip(["left", "right"].into_iter().cycle()) {
        widget.update(at, side, json!({"spec": {"mode": side}}));
    }
    let period = expect(&[&widget], "fight", &["left", "right"])["period_seconds"].as_f64();
    assert!((0.036..0.044).contains(&period.unwrap()), "{period:?}");
}
