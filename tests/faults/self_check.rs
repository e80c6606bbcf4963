//! loopwatch logs and counts its own pauses, and the limits that it reaches.

use std::{thread::sleep, time::Duration};

use serde_json::json;

use crate::{
    stage::{Cluster, Setup},
    support::{loops::NAMESPACE, wait_until},
};

pub(crate) fn a_pause_is_logged_and_counted(cluster: &Cluster) {
    let stage = Setup::new(cluster, "paused").with_finding();
    stage.loopwatch.process.while_frozen(|| sleep(Duration::from_secs(6)));
    wait_until("the pause to be logged", || stage.logged("loopwatch was paused for") == 1);
    wait_until("the pause to be counted", || stage.total("loopwatch_paused_seconds_total") >= 6);
    assert_eq!(stage.closings(), 0);
}

pub(crate) fn a_limit_is_logged_once_however_often_it_is_reached(cluster: &Cluster) {
    let mut stage = Setup::new(cluster, "limited").spawn();
    stage.loopwatch.wait_until_ready();
    for round in 0..4 {
        let labels = serde_json::Map::from_iter(
            (0..70).map(|n| (format!("k{n}"), json!(format!("v{round}")))),
        );
        let manifest = json!({
            "apiVersion": format!("{}/v1", stage.widgets.group), "kind": "Widget",
            "metadata": {"name": "wide", "namespace": NAMESPACE, "labels": labels},
        });
        stage.widgets.api.apply("helm", &manifest).unwrap();
        wait_until("the limit", || stage.total("loopwatch_limit_reached_total") == round);
        wait_until("the log", || {
            round == 0 || stage.logged("The limit on fields kept 1 write") == 1
        });
    }
    stage.open_finding();
    assert_eq!(stage.logged("The limit on"), 1);
}
