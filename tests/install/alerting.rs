//! From `kubectl apply` to an alert at a webhook and data on the dashboard.

use std::{fs, time::Duration};

use regex::Regex;
use serde_json::{Value, json};

use crate::{
    NEWEST, agreement,
    files::{self, items, of_kind, text},
    monitoring::{Monitoring, serve},
    programs::{install_operator_crds, kubectl, objects_in, output_of, promtool, run_deployment},
    support::{
        api::path_of,
        control_plane::ControlPlane,
        eventually,
        loops::{self, Actor, NAMESPACE},
        loopwatch::Loopwatch,
        wait_until,
    },
};

/// A real finding about an autoscaler takes minutes to open, and the plain manifests have no webhook.
const OTHER_SERIES: &str = "loopwatch_finding{pattern=\"stuck\",group=\"autoscaling\",\
    kind=\"HorizontalPodAutoscaler\",namespace=\"shop\",name=\"web\",cause=\"missing-samples\"} 1\n\
    loopwatch_source_up{source=\"admission\"} 1\n\
    loopwatch_observations_dropped_total{source=\"admission\",reason=\"overload\"} 0\n";

#[test]
fn a_loop_reaches_the_webhook_and_the_dashboard() {
    let plane = ControlPlane::start(NEWEST);
    kubectl(&plane, &["apply", "-k", "manifests"]);
    // Their CRDs are also two kinds that the account may not watch.
    install_operator_crds(&plane);
    kubectl(&plane, &["apply", "-k", "manifests/monitoring"]);
    plane.api.create_namespace(NAMESPACE);
    let replicas = [(); 2].map(|()| run_deployment(&plane, "loopwatch"));
    let monitoring = start_monitoring(&plane, &replicas);
    let _loops = start_loops(&plane);
    let silence = "loopwatch/ignore=growth,2999-01-15";
    kubectl(&plane, &["annotate", "namespace", NAMESPACE, silence]);

    send_unchanged_updates(&plane, &monitoring);
    let alert = |labels: &[(&str, &str)]| {
        eventually(&format!("an alert with {labels:?}"), || monitoring.delivered(labels))
    };
    alert(&[("alertname", "LoopwatchUnstoredWrites"), ("resource", "configmaps")]);

    let forbidden = alert(&[("alertname", "LoopwatchDegraded"), ("reason", "forbidden")]);
    assert!(text(&forbidden["annotations"]["summary"]).contains("may not watch 2 of"));

    let fight = alert(&[("alertname", "LoopwatchLoop"), ("name", "search")]);
    let labels = json!({
        "alertname": "LoopwatchLoop", "severity": "warning", "cluster": "test", "pattern": "fight",
        "group": "apps", "kind": "Deployment", "namespace": NAMESPACE, "name": "search",
    });
    assert_eq!(fight["labels"], labels);
    let summary = text(&fight["annotations"]["summary"]);
    assert!(
        summary.starts_with("Deployment shop/search: ") && summary.contains("scaler"),
        "{summary}"
    );

    let on_node = alert(&[("alertname", "LoopwatchLoop"), ("kind", "Node")]);
    assert_eq!(on_node["labels"].get("namespace"), None);
    let summary = text(&on_node["annotations"]["summary"]);
    assert!(
        summary.contains(r#"_!here_{{1}}"\"#) && !on_node["annotations"].to_string().contains('<'),
        "{on_node}"
    );

    wait_until("both replicas to report both loops", || {
        monitoring.query(r#"loopwatch_finding{job="loopwatch"}"#).len() == 4
    });
    assert_eq!(
        monitoring.query(r#"ALERTS{alertname="LoopwatchLoop",alertstate="firing"}"#).len(),
        2
    );
    let loaded = files::rules_in(&monitoring.ask("rules", &[]));
    assert_eq!(loaded.len(), files::rules().len());
    assert!(loaded.iter().all(|rule| rule["health"] == "ok"), "{loaded:#?}");

    // A poll, for the panels about clients.
    let api = plane.api.clone();
    let _reader =
        Actor::every(Duration::from_millis(400), move || drop(api.get("/api/v1/nodes/a")));
    check_dashboard(&monitoring);
    check_exposition(&replicas[0]);

    // The same writers take on a second object, which joins the incident and its alert.
    let (api, mut turns) =
        (plane.api.clone(), [("argocd-controller", 2), ("scaler", 5)].into_iter().cycle());
    let _second = Actor::every(Duration::from_millis(500), move || {
        let (manager, replicas) = turns.next().unwrap();
        api.apply(manager, &loops::deployment("cart", replicas)).unwrap();
    });
    wait_until("the rules to see it", || {
        !monitoring.query(r#"loopwatch:loop:harm{name="cart"}"#).is_empty()
    });
    let paged = monitoring
        .query(r#"count_over_time(ALERTS{alertname="LoopwatchLoop",kind="Deployment"}[5m])"#);
    assert_eq!(Vec::from_iter(paged.iter().map(|it| text(&it["metric"]["name"]))), ["search"]);
    let ranked = r#"loopwatch_incident_rank{kind="Deployment"}
        and on (instance, incident) loopwatch_incident_objects == 2"#;
    wait_until("both replicas to rank it", || monitoring.query(ranked).len() == 2);
    assert!(monitoring.query(ranked).iter().all(|it| it["metric"]["name"] == "search"));
}

#[test]
fn promtool_accepts_the_metrics() {
    let plane = ControlPlane::start(NEWEST);
    let loopwatch = Loopwatch::start(&plane, &["--resources", "namespaces"]);
    plane.api.create_namespace(NAMESPACE);
    wait_until("a write", || loopwatch.sum("loopwatch_object_writes_total", &[]) > 0);
    let file = plane.file("metrics.txt");
    fs::write(&file, loopwatch.get("/metrics").unwrap()).unwrap();
    output_of(promtool(&["check", "metrics"]).stdin(fs::File::open(file).unwrap()));
}

/// Does the Prometheus operator's part, from the objects that the server holds.
pub(crate) fn start_monitoring(plane: &ControlPlane, replicas: &[Loopwatch]) -> Monitoring {
    let kinds = "services,deployments,servicemonitors,prometheusrules";
    let objects = objects_in(plane, "loopwatch", kinds);
    let [service, deployment, monitor, rule] =
        ["Service", "Deployment", "ServiceMonitor", "PrometheusRule"].map(|k| of_kind(&objects, k));
    let selects = |selector: &Value, object: &Value| {
        let mut wanted = selector.as_object().unwrap().iter();
        wanted.all(|(name, value)| object["metadata"]["labels"][name] == *value)
    };
    let stack = json!({"release": "kube-prometheus-stack"});
    assert!(selects(&stack, monitor) && selects(&stack, rule));
    assert!(selects(&monitor["spec"]["selector"]["matchLabels"], service));
    assert!(selects(&service["spec"]["selector"], &deployment["spec"]["template"]));
    let endpoint = &monitor["spec"]["endpoints"][0];
    assert_eq!(endpoint["port"], service["spec"]["ports"][0]["name"]);

    let cluster = json!({"cluster": "test"});
    let jobs = [
        json!({
            "job_name": service["metadata"]["labels"][text(&monitor["spec"]["jobLabel"])],
            "honor_labels": endpoint["honorLabels"] == true,
            "static_configs": [{
                "targets": replicas.iter().map(|replica| &replica.address).collect::<Vec<_>>(),
                "labels": {"cluster": "test", "namespace": "loopwatch", "service": service["metadata"]["name"]},
            }],
        }),
        json!({
            "job_name": "apiserver", "scheme": "https", "scrape_interval": "3s",
            "authorization": {"credentials": "admin"},
            "tls_config": {"ca_file": plane.file("serving.crt")},
            "static_configs": [{"targets": [plane.url.trim_start_matches("https://")], "labels": cluster}],
        }),
        json!({
            "job_name": "other-series",
            "static_configs": [{"targets": [serve(|_| OTHER_SERIES)], "labels": cluster}],
        }),
    ];

    let opt_in = files::yaml("manifests/prometheus/unstored-writes.yaml");
    let mut groups = [items(&rule["spec"]["groups"]), items(&opt_in["groups"])].concat();
    // The waits take minutes, and promtool's cases cover them.
    for rule in groups.iter_mut().flat_map(|group| group["rules"].as_array_mut().unwrap()) {
        rule.as_object_mut().unwrap().remove("for");
        rule["expr"] = text(&rule["expr"]).replace("offset 2m", "offset 5s").into();
    }
    Monitoring::start(plane, &groups, &jobs)
}

/// Two writers fight over a Deployment's size, and two over a Node's label.
pub(crate) fn start_loops(plane: &ControlPlane) -> Actor {
    let api = plane.api.clone();
    let node = |zone| json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a", "labels": {"zone": zone}}});
    // `<!here>{{1}}"\`, which must stay text all the way.
    let odd_manager = "%3C!here%3E%7B%7B1%7D%7D%22%5C";
    let turns = [
        [("argocd-controller", loops::deployment("search", 2)), ("tuner", node("east"))],
        [("scaler", loops::deployment("search", 5)), (odd_manager, node("west"))],
    ];
    let mut turns = turns.into_iter().cycle();
    Actor::every(Duration::from_millis(1100), move || {
        for (manager, object) in turns.next().unwrap() {
            api.apply(manager, &object).unwrap();
        }
    })
}

/// Sends more than the alert allows in its five minutes, and then one that is stored but wasted.
fn send_unchanged_updates(plane: &ControlPlane, monitoring: &Monitoring) {
    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "same", "namespace": NAMESPACE}, "data": {"a": "b"}});
    plane.api.create("operator", &map).unwrap();
    let send = || drop(plane.api.update("operator", &map).unwrap());
    send();
    wait_until("the first scrape", || {
        !monitoring.query(r#"apiserver_request_total{resource="configmaps",verb="PUT"}"#).is_empty()
    });
    (0..600).for_each(|_| send());
    // A second applier of the same values changes nothing but managedFields.
    plane.api.apply("bystander", &map).unwrap();
    assert_eq!(plane.api.get(&path_of(&map)).unwrap()["data"], map["data"]);
}

fn check_dashboard(monitoring: &Monitoring) {
    let fill = |query: &str, namespace| {
        let query = query.replace("$__rate_interval", "1m").replace("$cluster", "test");
        query.replace("$namespace", namespace)
    };
    for (title, query) in files::dashboard_queries() {
        // A panel that falls back on 0 must have data of its own. Nothing here is unreadable.
        let own = query.split(" or 0 * ").next().filter(|_| title != "Unreadable objects");
        for query in [&query[..]].into_iter().chain(own) {
            for namespace in [".*", NAMESPACE] {
                wait_until(&title, || !monitoring.query(&fill(query, namespace)).is_empty());
            }
        }
        if query.contains("$namespace") {
            let elsewhere = monitoring.query(&fill(&query, "elsewhere"));
            assert!(elsewhere.iter().all(|series| series["value"][1] == "0"), "{title}");
        }
        if title == "Open loops" {
            assert_eq!(monitoring.query(&fill(&query, ".*"))[0]["value"][1], "2");
        }
    }
    let variables = files::dashboard_variables();
    assert_eq!(variables.len(), 2);
    for ((selector, label), expected) in variables.iter().zip(["test", NAMESPACE]) {
        let values =
            monitoring.ask(&format!("label/{label}/values"), &[("match[]", &fill(selector, ""))]);
        assert!(items(&values).contains(&expected.into()), "{label}: {values}");
    }
}

fn check_exposition(loopwatch: &Loopwatch) {
    let exposition = loopwatch.get("/metrics").unwrap();
    let documented = agreement::documented_metrics();
    for found in Regex::new(r"(?m)^(\w+)\{").unwrap().captures_iter(&exposition) {
        assert!(documented.contains_key(&found[1]), "{} is not in the manual", &found[1]);
    }
    let forbidden = loopwatch.series("loopwatch_watch_forbidden", &[]);
    let groups: Vec<_> = forbidden.iter().map(|series| &series.labels["group"]).collect();
    assert_eq!(
        groups, ["monitoring.coreos.com"; 2],
        "every built-in kind is permitted: {forbidden:?}"
    );
}
