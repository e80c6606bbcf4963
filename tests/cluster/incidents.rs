//! Incidents are ranked by their harm, and their load is what was sent.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{
    NEWEST, config_map, hurried,
    support::{
        control_plane::ControlPlane,
        loops::{self, Actor, NAMESPACE},
        loopwatch::{Loopwatch, run_to_end},
        wait_until,
    },
};

#[test]
fn the_loop_that_makes_pods_ranks_above_the_busiest_in_metrics_and_in_a_report() {
    let mut plane = ControlPlane::start(NEWEST);
    plane.api.create_namespace(NAMESPACE);
    plane.start_controllers();
    let config = hurried(&plane);
    let loopwatch = Loopwatch::start(&plane, &["--config", &config]);
    let fight = |millis, sides: [&'static str; 2], objects: fn(usize) -> Vec<Value>| {
        let (api, mut turn) = (plane.api.clone(), 0);
        Actor::every(Duration::from_millis(millis), move || {
            turn = 1 - turn;
            objects(turn).iter().for_each(|object| drop(api.apply(sides[turn], object).unwrap()));
        })
    };
    let _fights = [
        fight(1_000, ["argocd-controller", "scaler"], |turn| {
            vec![loops::deployment("web", 1 + 2 * turn as u32)]
        }),
        fight(100, ["left", "right"], |turn| {
            let data = json!({"mode": turn.to_string(), "bulk": "x".repeat(10_000)});
            ["a", "b"].map(|name| config_map(name, data.clone())).into()
        }),
    ];
    let ranked = || {
        let series = loopwatch.series("loopwatch_incident_rank", &[("severity", "warning")]);
        Vec::from_iter(
            series
                .iter()
                .map(|it| (it.value, it.labels["kind"].clone(), it.labels["incident"].clone())),
        )
    };
    wait_until("three findings", || loopwatch.series("loopwatch_finding_harm", &[]).len() == 3);
    let [(1, first, pods), (2, second, maps)] = &ranked()[..] else { panic!("{:?}", ranked()) };
    assert_eq!([first, second], ["Deployment", "ConfigMap"]);
    let of = |metric, incident| loopwatch.sum(metric, &[("incident", incident)]);
    assert_eq!(
        [of("loopwatch_incident_objects", maps), of("loopwatch_finding_harm", pods)],
        [2, 4]
    );
    assert!(
        of("loopwatch_incident_stored_bytes_per_second", maps)
            > 10_000 * of("loopwatch_incident_writes_per_second", maps)
    );

    let args = ["scan", "-n", NAMESPACE, "--for", "16s", "-o", "json", "--config", &config];
    let report: Value =
        serde_json::from_str(&run_to_end(&plane.file("admin.kubeconfig"), &args).stdout).unwrap();
    let [first, second] = &report["incidents"].as_array().unwrap()[..] else {
        panic!("{report:#}")
    };
    assert_eq!(
        [&first["id"], &second["id"], &first["harm"], &second["harm"]],
        [pods, maps, "replicaFight", "hotLoop"]
    );
    let number = |incident: &Value, key: &str| incident[key].as_f64().unwrap();
    // Each round of two writes makes two pods, whatever the pace.
    let pods_for_each_write =
        number(first, "pods_per_hour") / 60.0 / number(first, "writes_per_minute");
    assert!(
        (0.5..=1.5).contains(&pods_for_each_write) && number(second, "pods_per_hour") == 0.0,
        "{report:#}"
    );
    assert!(number(second, "writes_per_minute") > number(first, "writes_per_minute"));
    assert!(number(second, "share_of_writes") > number(first, "share_of_writes"));
    assert!(first["first_write_at"].as_str() < first["last_write_at"].as_str());
}
