//! What the page says when it cannot see, and the runbook that it serves.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    stage::Cluster,
    support::wait_until,
    user::{User, each, users},
};

fn role_for(resources: &[&str]) -> Value {
    let rules = [json!({"apiGroups": [""], "resources": resources, "verbs": ["list", "watch"]})];
    json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "guest"}, "rules": rules})
}

fn blind_since(user: &User) -> Timestamp {
    user.value_of("document.querySelector('.blind time').dateTime").parse().unwrap()
}

#[test]
fn it_leads_with_what_it_cannot_see_and_since_when() {
    let (mut cluster, users) = (Cluster::start(), users());
    let api = cluster.plane.api.clone();
    api.apply("setup", &role_for(&["configmaps", "services"])).unwrap();
    let binding = ["create", "clusterrolebinding", "guest", "--clusterrole=guest", "--user=guest"];
    assert!(cluster.plane.kubectl().args(binding).output().unwrap().status.success());
    let _loopwatch =
        cluster.loopwatch(&cluster.plane.kubeconfig("guest", json!({"token": "guest"})), &[]);
    each(&users, |user| {
        user.open(cluster.page());
        user.sees(".limits", "This login may not watch");
        wait_until("the lists", || user.texts(".blind").is_empty());
        user.activates("summary", "Which resources");
        assert!(user.text(".names").contains("deployments.apps"));
        assert!(
            user.text("h1").contains("Kubernetes v1.34.3") && user.texts(".snapshot").is_empty()
        );
        user.sees(".scope", "2 resources in all namespaces of local.");
        user.sees(".scope li", "Secrets were not watched");
        user.activates("summary", "Their names");
        assert_eq!(user.text(".scope .names"), "configmaps, services");
        assert_eq!(user.texts(".limits .command + button"), ["Copy"]);
        assert_eq!(user.text(".counts"), "No open incident in what could be seen");
    });

    // A watch that is open outlives its permission, so this shows only after the outage.
    api.apply("setup", &role_for(&["configmaps"])).unwrap();
    let stopped_at = Timestamp::now();
    cluster.plane.kill_server();
    each(&users, |user| {
        user.sees(
            ".blind li",
            "Loops in configmaps and services cannot be seen now: the API server cannot be reached",
        );
        assert!(user.text("body").contains(" Incidents Activity Not everything can be seen"));
        assert!(
            user.text(".blind li").contains(" GMT+1 (")
                && !user.text(".blind").contains("os error")
        );
        assert_eq!(user.text(".counts"), "No open incident in what could be seen");
        assert!(user.value_of("document.title").contains("not everything can be seen"));
        let since = blind_since(user).as_millisecond();
        assert!(
            (stopped_at.as_millisecond() - 100..=Timestamp::now().as_millisecond())
                .contains(&since)
        );
    });

    let restarted_at = Timestamp::now();
    cluster.plane.start_server();
    each(&users, |user| {
        wait_until("only the forbidden kind to be left", || {
            let gaps = user.texts(".blind li");
            gaps.len() == 1
                && gaps[0]
                    .starts_with("Loops in services cannot be seen now: permission denied. Since")
        });
        assert!(blind_since(user) < restarted_at);
    });
}

#[test]
fn a_namespace_that_does_not_exist_is_named_and_the_runbook_is_served() {
    let cluster = Cluster::start();
    let loopwatch = cluster.loopwatch(&cluster.admin(), &["-n", "shpo", "--resources=configmaps"]);
    for route in ["/findings.json", "/page.json", "/docs/alerts.md"] {
        assert_eq!(loopwatch.get(route), None, "the metrics address must not serve the page");
    }
    each(&users(), |user| {
        user.open(cluster.page());
        user.sees(".blind", "There is no namespace shpo.");
        user.open(format!("{}docs/alerts.md#loopwatchstorm", cluster.page()));
        assert_eq!(user.text(":target"), "LoopwatchStorm");
        user.check_legibility();
        user.open(format!("{}docs/alerts.md", cluster.page()));
        user.activates("a", "Installing");
        user.sees(":target", "Prometheus and Grafana");
    });
}
