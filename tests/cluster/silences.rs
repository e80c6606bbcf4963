//! Silences with an end, on objects, on namespaces and in the config.

use std::{fs, time::Duration};

use serde_json::{Value, json};

use crate::{
    NEWEST,
    access::permit_guest,
    config_map,
    support::{
        api::path_of,
        control_plane::ControlPlane,
        loops::{Actor, NAMESPACE},
        loopwatch::{Loopwatch, run_to_end},
        wait_until,
    },
};

const NAMES: [&str; 3] = ["dated", "ruled", "vague"];

fn open(loopwatch: &Loopwatch) -> Vec<String> {
    let series = loopwatch.series("loopwatch_finding", &[]);
    series.into_iter().map(|it| it.labels["name"].clone()).collect()
}

#[test]
fn a_silence_holds_until_its_end_and_one_that_cannot_work_is_told() {
    let plane = ControlPlane::start(NEWEST);
    plane.api.create_namespace(NAMESPACE);
    let rule =
        |resource, verbs| json!({"apiGroups": [""], "resources": [resource], "verbs": verbs});
    permit_guest(
        &plane,
        "some",
        json!([rule("configmaps", &["list", "watch"][..]), rule("namespaces", &["get"])]),
    );
    let annotate = |path: &str, value: &str| {
        let patch = json!({"metadata": {"annotations": {"loopwatch/ignore": value}}});
        plane.api.patch("kubectl-annotate", path, &patch).unwrap();
    };
    let [dated, _, vague] =
        NAMES.map(|name| path_of(&plane.api.create("left", &config_map(name, json!({}))).unwrap()));
    annotate(&dated, "2999-01-15");
    annotate(&vague, "7d");
    let config = plane.file("config.yaml").display().to_string();
    let rules = "timing: {burst: 2s}\nignore:\n- {name: ruled, until: 2999-01-15, reason: OPS-12}\n\
                 - {name: vague, until: 2020-01-15}\n- {kind: Deploymnet}\n";
    fs::write(&config, rules).unwrap();

    // Each comes by the namespace's annotation in another way.
    let admin = plane.file("admin.kubeconfig");
    let watchers = [
        (&admin, &[][..]),
        (&admin, &["--resources", "cm"]),
        (&plane.kubeconfig("guest", json!({"token": "guest"})), &["-n", NAMESPACE]),
    ]
    .map(|(login, flags)| Loopwatch::spawn(login, &[flags, &["--config", &config]].concat()));
    let mut watchers = watchers;
    watchers.iter_mut().for_each(Loopwatch::wait_until_ready);
    let (api, mut turns) = (plane.api.clone(), ["left", "right"].into_iter().cycle());
    let _fights = Actor::every(Duration::from_millis(200), move || {
        let side = turns.next().unwrap();
        NAMES.iter().for_each(|name| {
            drop(api.apply(side, &config_map(name, json!({"side": side}))).unwrap())
        });
    });
    let all_have = |names: &[&str]| {
        wait_until(&format!("findings on {names:?}"), || {
            watchers.iter().all(|it| open(it) == names)
        });
    };
    all_have(&["vague"]);
    for warning in [
        r#"WARN the annotation loopwatch/ignore on ConfigMap shop/vague silences nothing: "7d" has no start"#,
        "WARN rule 2 under ignore in the config ended at 2020-01-16T00:00:00Z",
        r#"WARN rule 3 under ignore in the config cannot work as it is written: the cluster has no kind "deploymnet""#,
    ] {
        assert!(watchers.iter().all(|it| it.log_lines(warning).len() == 1), "{warning}");
    }
    let count = |state| watchers[0].sum("loopwatch_silences", &[("state", state)]);
    assert_eq!(["active", "ended", "flawed"].map(count), [2, 1, 2]);
    assert_eq!(
        watchers[0].sum("loopwatch_silence_end_timestamp_seconds", &[("name", "dated")]),
        32_473_440_000
    );

    let listed = run_to_end(&admin, &["silences", "-n", NAMESPACE, "--config", &config]);
    let rows = Vec::from_iter(
        listed.stdout.lines().map(|row| Vec::from_iter(row.split_whitespace()).join(" ")),
    );
    assert_eq!((listed.code, rows.len()), (1, 6), "{}", listed.stdout);
    assert_eq!(
        rows[3..5],
        [
            "rule 1: name ruled all active 2999-01-16T00:00:00Z OPS-12",
            "ConfigMap shop/dated all active 2999-01-16T00:00:00Z"
        ]
    );
    let as_json: Value =
        serde_json::from_str(&run_to_end(&admin, &["silences", "-A", "-o", "json"]).stdout)
            .unwrap();
    assert_eq!(as_json["silences"][1]["until"], "2999-01-16T00:00:00Z");

    let home = format!("/api/v1/namespaces/{NAMESPACE}");
    annotate(&home, "fight,2999-01-15");
    all_have(&[]);
    let soon = (jiff::Timestamp::now() + Duration::from_secs(3)).to_string();
    [&home, &dated].iter().for_each(|path| annotate(path, &soon));
    all_have(&["dated", "vague"]);
    wait_until("the end to be told", || {
        watchers[0].log_lines("on Namespace shop ended at").len() == 1
    });
}
