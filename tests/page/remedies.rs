//! What the page tells its reader to do, and whether its parts agree.

use std::fs;

use serde_json::json;

use crate::{
    scene::{self, Children, Object},
    stage::Report,
    user::{each, users},
};

#[test]
fn the_risk_is_in_sight_from_each_button_that_copies_a_change() {
    let report = Report::of_sample("recordings/replicas-gitops");
    each(&users(), |user| {
        user.open(&report);
        for (part, button) in [("cause", "Copy fix"), ("stopgap", "Copy stopgap")] {
            user.tabs_to("button", button);
            // At the least, a reader has scrolled just far enough to reach the button.
            user.value_of("document.activeElement.scrollIntoView({block: 'end'})");
            let risk = format!("document.querySelector('.{part} .risk').getBoundingClientRect()");
            assert_eq!(
                user.value_of(&format!("{risk}.top >= 0 && {risk}.bottom <= innerHeight")),
                "true"
            );
        }
    });
}

#[test]
fn no_sample_has_a_backtick_and_its_ticket_can_be_copied() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/");
    let names = ["recordings", "field"].into_iter().flat_map(|set| {
        let files = fs::read_dir(format!("{folder}{set}")).unwrap();
        let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
        names.filter_map(move |name| Some(format!("{set}/{}", name.strip_suffix(".jsonl.gz")?)))
    });
    let [user, ..] = users();
    for name in names.filter(|name| !name.contains("/quiet-")) {
        let report = Report::of_sample(&name);
        user.open(&report);
        assert!(!user.text("body").contains('`'), "{name}: {}", user.text("body"));
    }
    let report = Report::of_sample("recordings/replicas-gitops");
    user.open(&report);
    user.activates("button", "Copy as ticket");
    user.sees("[role=status]", "Copied");
    let ticket = user.value_of("navigator.clipboard.readText()");
    assert!(ticket.starts_with("# fight on Deployment `replicas-gitops/search`\n"), "{ticket}");
    assert!(ticket.contains("- **Load:** ") && ticket.contains("ignoreDifferences"), "{ticket}");
}

#[test]
fn evicted_pods_have_the_nodes_reason_one_remedy_and_a_command_to_copy() {
    let message = "The node was low on resource: memory. ";
    let status = json!({"status": {"phase": "Failed", "reason": "Evicted", "message": message}});
    let evictions =
        Children::every(5.0, 30).play(|pod, _, at| pod.update(at + 1.0, "kubelet", status.clone()));
    let report = Report::replaying(&evictions);
    each(&users(), |user| {
        user.open(&report);
        let cause = user.text(".cause");
        assert!(cause.contains("because the node runs low on memory"), "{cause}");
        assert!(
            cause.contains("Fix Raise the containers' requests.memory") && !cause.contains("If ")
        );
        user.activates(".command + button", "Copy");
        user.sees("[role=status]", "Copied");
        let copied = user.value_of("navigator.clipboard.readText()");
        assert!(copied.starts_with("kubectl describe -n shop -- pod/thing-"), "{copied}");
    });
}

#[test]
fn a_name_in_backticks_is_no_command() {
    let name = "`kubectl delete namespace shop`";
    let widget = Object::named("example.com/v1", "Widget", "a");
    let level = |n: usize, _| json!({"spec": {"level": 3 * n}});
    let report = Report::replaying(&scene::steadily(widget, name, 2.0, level));
    each(&users(), |user| {
        user.open(&report);
        assert!(user.text(".cause").contains(name));
        assert_eq!(
            user.texts(".command"),
            ["kubectl get -n shop --watch -o yaml -- widget.v1.example.com/a"]
        );
    });
}

#[test]
fn a_refused_write_has_its_field_in_the_summary_the_fix_and_the_write() {
    let report = Report::of_sample("field/kopf-selector-refused-audit");
    each(&users(), |user| {
        user.open(&report);
        user.sees(".summary", "(field is immutable) for spec.selector");
        user.sees(".cause", "Keep the stored value of spec.selector");
        user.sees(".diff", "rejected for spec.selector");
    });
}

#[test]
fn the_count_the_pace_and_the_load_of_a_card_agree() {
    let [bursts, evictions] =
        ["field/pool-oscillates", "field/evicted-pods"].map(Report::of_sample);
    each(&users(), |user| {
        user.open(&bursts);
        user.sees(".summary", "163 times in 2m, at an uneven pace");
        user.sees(".load", "73 new pods a minute 149 writes a minute");
        user.open(&evictions);
        user.sees(".summary", "about every 2s");
        user.sees(
            ".load",
            "36 new pods a minute 71 writes a minute (33% of all) 142 more writes a minute",
        );
    });
}

#[test]
fn a_flapping_hpas_metric_is_high_while_it_is_small() {
    let report = Report::of_sample("recordings/hpa-flapping");
    // For each stretch of the metric, its height and that of the replicas in its middle.
    let pairs = r"(() => {
        const stretches = (name) => [...document.querySelector(`.plot.${name} path`).getAttribute('d')
            .matchAll(/[ML]([\d.]+),([\d.]+)H([\d.]+)/g)].map((it) => it.slice(1).map(Number));
        const sizeAt = (x) => stretches('replicas').find(([from, , to]) => from <= x && x < to)[1];
        const drawn = stretches('metric').filter(([from, , to]) => to > from);
        return [...new Set(drawn.map(([from, y, to]) =>
            `${y < 50 ? 'high' : 'low'} at ${sizeAt((from + to) / 2) === 0 ? 8 : 4}`))].sort();
    })()";
    each(&users(), |user| {
        user.open(&report);
        assert_eq!(user.value_of(pairs), "high at 4,low at 8");
    });
}

#[test]
fn no_line_of_a_fix_wraps_on_a_phone() {
    let report = Report::of_sample("recordings/replicas-gitops");
    let rows = r"(() => {
        const fix = document.querySelector('.cause .snippet'), range = document.createRange();
        range.selectNodeContents(fix);
        const tops = new Set([...range.getClientRects()].map((it) => it.top));
        return tops.size - fix.textContent.split('\n').length;
    })()";
    let [_, phone, ..] = users();
    phone.open(&report);
    phone.value_of("document.querySelector('.cause .snippet').style.width = '8rem'");
    assert_eq!(phone.value_of(rows), "0");
}
