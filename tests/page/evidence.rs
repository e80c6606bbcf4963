//! What the page shows of one finding: its times, its writes, its charts and its fix.

use serde_json::json;

use crate::{
    scene::{self, Children, IMMUTABLE, Object, beats, log_of, recording, refused, request},
    stage::{Report, fight_over},
    user::{LEFT, each, users},
};

#[test]
fn hidden_values_of_one_length_are_told_apart_and_each_write_has_its_diff() {
    let mut map = Object::named("v1", "ConfigMap", "db");
    fight_over(&mut map, ["left", "right"], 0.0, 12);
    map.update(
        780.0,
        "left",
        json!({"data": {"url": "db://first"}, "metadata": {"labels": {"tier": "1"}}}),
    );
    let report = Report::replaying(&recording(&[&map]));
    each(&users(), |user| {
        user.open(&report);
        assert_eq!(user.texts(".lane"), ["left", "right"]);
        assert_eq!(user.texts(".marks .mark").concat(), "BABABABABABABABA");
        assert_eq!(user.texts(".legend li"), ["A value A (10 bytes)", "B value B (10 bytes)"]);
        assert_eq!(user.texts(".diff code"), ["data.url", "metadata.labels.tier"]);

        user.tabs_to(".mark input", "");
        user.types(LEFT);
        assert!(user.text(".diff p").starts_with("right: updated, 2026-12-01 10:12:00.020 GMT+1"));
        assert_eq!(
            [user.text("del"), user.text("ins")],
            ["value A (10 bytes)", "value B (10 bytes)"]
        );
        user.clicks(".marks .mark:nth-of-type(2) input");
        assert!(user.text(".diff p").starts_with("left: updated, 2026-12-01 10:06:00.000"));
        assert!(!user.value_of("document.documentElement.outerHTML").contains("db://"));
        assert_eq!(user.texts(".hidden").len(), 1);
        assert!(user.text(".summary + .hidden").contains("the same letter means the same value"));
    });
}

#[test]
fn values_that_never_return_never_share_a_letter() {
    let report = Report::of_sample("recordings/password-per-sync");
    each(&users(), |user| {
        user.open(&report);
        let marks = user.texts(".marks .mark");
        assert!(marks[..2] == ["", ""] && marks.concat().starts_with("BCD"), "{marks:?}");
        assert_eq!(user.texts(".legend li"), [""; 0]);
    });
}

#[test]
fn a_letter_is_in_the_legend_though_its_other_marks_do_not_fit() {
    let mut web = Object::deployment(scene::replicas(1));
    for (n, at) in beats(40, 10.0) {
        let size = if [25, 33].contains(&n) { 3_000 } else { [1_000, 2_000][n % 2] };
        web.update(at, "scaler", scene::replicas(size));
    }
    let report = Report::replaying(&recording(&[&web]));
    each(&users(), |user| {
        user.open(&report);
        assert_eq!(user.texts(".legend li"), ["a 1000", "b 2000", "c 3000"]);
    });
}

#[test]
fn each_time_is_named_with_its_zone_and_age_and_the_fix_can_be_copied() {
    let report = Report::of_sample("recordings/replicas-gitops");
    each(&users(), |user| {
        // The browser's clock stands at 09:32:45 UTC.
        let clock = json!({"source": "Date.now = () => 1796117565000"});
        user.browser.devtools("Page.addScriptToEvaluateOnNewDocument", clock);
        user.open(&report);
        let times = [
            "Since 2026-12-01 10:00:14 GMT+1 (33m ago)",
            "Opened 2026-12-01 10:05:06 GMT+1 (28m ago)",
            "Last write 2026-12-01 10:20:45 GMT+1 (12m ago)",
        ];
        assert_eq!(user.texts(".milestones dl > div"), times);
        assert_eq!(user.texts(".lane"), ["argocd-controller", "kube-controller-manager"]);
        assert_eq!(user.texts(".marks .mark").concat(), "252525252525252");
        assert!(user.text(".load").contains("23 writes an hour (25% of all)"));

        user.activates("button", "Copy fix");
        user.sees("[role=status]", "Copied");
        let copied = user.value_of("navigator.clipboard.readText()");
        let (risk, setting) = copied.split_once('\n').unwrap();
        assert!(risk.starts_with("# Risk: Git then sets this field only"), "{copied}");
        assert!(setting.starts_with("spec:\n  ignoreDifferences:\n  - group: apps\n"), "{copied}");
        assert!(copied.ends_with("    - RespectIgnoreDifferences=true\n"), "{copied}");
    });
}

#[test]
fn only_a_file_or_one_command_can_be_copied() {
    let evictions = Report::of_sample("field/evicted-pods");
    let widget = Object::named("example.com/v1", "Widget", "a; echo $HOME");
    let level = |n: usize, _| json!({"spec": {"level": 3 * n}});
    let hostile = Report::replaying(&scene::steadily(widget, "`echo b`", 2.0, level));
    let in_words = Report::of_sample("recordings/env-shuffled");
    each(&users(), |user| {
        let copied_from = |report: &Report| {
            user.open(report);
            assert_eq!(user.texts(".cause .buttons button"), ["Copy command"]);
            user.activates(".cause button", "Copy command");
            user.sees("[role=status]", "Copied");
            user.check_legibility();
            user.value_of("navigator.clipboard.readText()")
        };
        assert_eq!(
            copied_from(&evictions),
            "kubectl delete pods -n evict --field-selector=status.phase=Failed"
        );
        assert_eq!(
            copied_from(&hostile),
            "kubectl get -n shop --watch -o yaml -- 'widget.v1.example.com/a; echo $HOME'"
        );
        user.open(&in_words);
        assert!(user.text(".cause").contains("Sort ") && user.texts(".cause button").is_empty());
    });
}

#[test]
fn a_family_has_its_births_and_ends() {
    let report = Report::replaying(&Children::every(20.0, 30).play(|pod, n, at| {
        if n < 29 {
            pod.fail(at + 5.0, "Evicted");
        }
    }));
    each(&users(), |user| {
        user.open(&report);
        let lives = user.texts(".family li .faint");
        assert_eq!(lives[..7], ["failed (Evicted) after 5s"; 7]);
        assert_eq!(lives[7..], ["has not ended"]);
        assert_eq!(user.texts(".life.born.ended").len(), 7);
        assert_eq!(user.texts(".lane"), ["kubelet", "operator"]);
        assert!(user.texts(".marks .mark").concat().ends_with("+!+!+!+!+"));
        assert_eq!(user.texts(".legend li"), ["+ created", "! failed"]);
    });
}

#[test]
fn unstored_and_rejected_requests_have_marks_of_their_own() {
    let pass = |(_, at)| {
        [refused(at, "a", "patch", 422, IMMUTABLE), request(at + 1.0, "b", "update", 7, 1)]
    };
    let report = Report::replaying(&log_of(beats(20, 15.0).flat_map(pass)));
    each(&users(), |user| {
        let shape = "['rotate', 'borderStyle'].map(it => getComputedStyle(document.querySelector('.marks .mark'), '::before')[it])";
        for (pattern, legend, expected) in [
            ("rejected", "! rejected", "45deg,solid"),
            ("silent", "= accepted, but not stored", "none,dashed"),
        ] {
            user.open(format!("{report}#find/pattern={pattern}"));
            assert_eq!([user.text(".legend"), user.value_of(shape)], [legend, expected]);
            // One lane cannot hold all of them on a phone.
            let expected = if user.value_of("innerWidth") == "390" { 12 } else { 16 };
            assert_eq!(user.texts(".marks .mark").len(), expected);
            assert_eq!(user.text("figcaption"), format!("The last {expected} writes"));
            user.check_legibility();
        }
    });
}

#[test]
fn an_hpa_has_its_replicas_against_its_metric() {
    let sizes = [(2, 2), (2, 4), (4, 8), (8, 16), (16, 32), (32, 64)];
    let runaway = scene::lifetime(sizes.map(|(from, to)| scene::hpa(20, from, to)));
    let blind = scene::lifetime([scene::hpa(60, 3, 3), scene::failing()]);
    let [runaway, blind] = [runaway, blind].map(|hpa| Report::replaying(&recording(&[&hpa])));
    let flapping = Report::of_sample("recordings/hpa-flapping");
    each(&users(), |user| {
        let plots = || {
            user.value_of(
                "[...document.querySelectorAll('.plot svg')].map(it => it.ariaLabel).join('; ')",
            )
        };
        user.open(&runaway);
        assert_eq!(plots(), "replicas: 2, 4, 8, 16, 32, 64; metric: 50");
        assert!(user.text(".course").contains("cpu at 20%/40%"));
        user.check_legibility();
        user.open(&blind);
        assert_eq!(plots(), "replicas: 3; metric: 150, none");
        user.open(&flapping);
        assert!(
            plots().starts_with("replicas: 8, 4, 8, 4") && plots().contains("metric: 196, 44, 196")
        );
    });
}

#[test]
fn why_busy_objects_are_healthy_is_one_step_away() {
    let report = Report::of_sample("recordings/quiet-leader-annotation");
    each(&users(), |user| {
        user.open(&report);
        assert_eq!(user.text(".counts"), "No open incident");
        user.activates("nav a", "Activity");
        user.sees(".why li", "is a leader election record");
        assert!(user.text(".why li p").starts_with("healthy: "));
    });
}

#[test]
fn a_loop_of_reads_has_its_cost_and_its_client_is_listed() {
    let report = Report::of_sample("field/discovery-every-tick-audit");
    each(&users(), |user| {
        user.open(&report);
        user.sees("main", "reads a minute");
        user.sees("main", "cache discovery");
        user.sees(".milestones", "Last read");
        user.check_legibility();
        user.activates("nav a", "Activity");
        user.sees(".clients li", "grafana-operator");
        user.check_legibility();
    });
}
