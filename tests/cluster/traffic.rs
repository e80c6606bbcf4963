//! Loops that store nothing, found from the API server's metrics under the installed role.

use std::{fs, path::Path, time::Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    MIDDLE, NEWEST,
    support::{
        api::Api,
        clients::{self, Client},
        control_plane::ControlPlane,
        eventually, free_port,
        loops::NAMESPACE,
        loopwatch::{Loopwatch, run_to_end},
        wait_until,
    },
};

const METRICS: &str = "/metrics";
const DUMP: &str = "/debug/api_priority_and_fairness/dump_requests";

struct Watchdog {
    loopwatch: Loopwatch,
    page: String,
}

impl Watchdog {
    /// It scrapes four times as often as by default, and waits a quarter as long.
    fn start(plane: &ControlPlane, kubeconfig: &Path, more: &[&str]) -> Self {
        let (config, page) = (plane.file("quick.yaml"), format!("127.0.0.1:{}", free_port()));
        fs::write(
            &config,
            "timing: {scrapeEvery: 5s, burst: 5s, statusBurst: 25s, closeAfter: 20s}",
        )
        .unwrap();
        let args = ["--config", config.to_str().unwrap(), "--ui-listen", &page];
        let mut loopwatch = Loopwatch::spawn(kubeconfig, &[&args, more].concat());
        loopwatch.wait_until_ready();
        Self { loopwatch, page }
    }

    fn report(&self) -> Value {
        let request = ureq::get(format!("http://{}/findings.json", self.page)).config().proxy(None);
        serde_json::from_reader(request.build().call().unwrap().body_mut().as_reader()).unwrap()
    }

    /// Closed ones too, once there are so many.
    fn findings(&self, count: usize) -> Vec<Value> {
        eventually("the findings", || {
            self.report()["findings"].as_array().filter(|all| all.len() >= count).cloned()
        })
    }

    fn logged(&self, text: &str) {
        wait_until(text, || !self.loopwatch.log_lines(text).is_empty());
    }
}

fn stage(version: &str) -> ControlPlane {
    let plane = ControlPlane::start(version);
    plane.api.create_namespace(NAMESPACE);
    plane
}

fn top(kubeconfig: &Path, length: &str) -> Value {
    let run = run_to_end(kubeconfig, &["top", "--for", length, "-o", "json"]);
    assert_eq!(run.code, 0, "{}", run.stderr);
    serde_json::from_str(&run.stdout).unwrap()
}

fn row_of<'a>(top: &'a Value, key: &str, value: &str) -> &'a Value {
    let mut rows = top["clients"].as_array().unwrap().iter();
    rows.find(|row| row[key] == value).unwrap_or_else(|| panic!("no {value} in {top:#}"))
}

fn gist(finding: &Value) -> String {
    let object = &finding["object"];
    let parts = [&finding["pattern"], &object["kind"], &object["name"], &finding["users"]];
    parts.map(Value::to_string).join(" ").replace('"', "").replace("system:serviceaccount:", "")
}

fn the_five_loops_are_named_and_nothing_else(plane: &ControlPlane, servers: usize) {
    clients::create_pods(&plane.api);
    let login = clients::install_manifests(plane);
    let watchdog = Watchdog::start(plane, &login, &[]);
    let (_healthy, loops) = (clients::healthy(plane), clients::five_loops(plane));

    let (before, began) = (loops.each_ref().map(Client::sent), Instant::now());
    let table = top(&login, "30s");
    assert_eq!(table["servers"], servers);
    for (client, before) in loops.iter().zip(before).skip(1) {
        let rate = f64::from(client.sent() - before) / began.elapsed().as_secs_f64();
        let row = row_of(&table, "account", &client.account());
        let ratio = row["requests_per_second"].as_f64().unwrap() / rate;
        assert!((0.5..2.0).contains(&ratio), "it sends {rate}: {row:#}");
        assert!(row["wasted_share"].as_f64().unwrap() > 0.8, "{row:#}");
        assert_eq!(row["workloads"][0]["name"], client.name);
    }

    let findings = watchdog.findings(5);
    let mut gists = Vec::from_iter(findings.iter().map(gist));
    gists.sort();
    let expected = [
        "churn Widget blue [shop:stamper]",
        "reads ConfigMap settings [shop:getter]",
        "reads Pod  [shop:lister]",
        "rejected Deployment stale [shop:retrier]",
        "silent ConfigMap same [shop:resender]",
    ];
    assert_eq!(gists, expected);
    for finding in &findings {
        assert_eq!((&finding["estimated"], &finding["suspects"]), (&json!(true), &json!([])));
    }
    let stamped = findings.iter().find(|it| it["pattern"] == "churn").unwrap();
    assert_eq!(stamped["managers"], json!(["widget-operator"]));
    assert_eq!(stamped["fields"], json!(["status.lastSync"]));
    let getter = [("account", &*loops[4].account())];
    assert!(watchdog.loopwatch.sum("loopwatch_client_requests_per_second", &getter) >= 10);

    drop(loops);
    wait_until("the findings to close", || {
        watchdog.loopwatch.series("loopwatch_finding", &[]).is_empty()
    });
    assert_eq!(watchdog.findings(5).len(), 5);
    wait_until("the sampling to end", || {
        watchdog.loopwatch.get("/metrics").unwrap().contains("loopwatch_sampling 0")
    });
}

#[test]
fn the_installed_role_is_enough_for_five_loops() {
    the_five_loops_are_named_and_nothing_else(&stage(NEWEST), 1);
}

#[test]
fn two_servers_behind_one_address_give_the_same() {
    let mut plane = stage(NEWEST);
    plane.add_server();
    the_five_loops_are_named_and_nothing_else(&plane, 2);
}

/// Takes one of the paths out of the installed role.
fn forbid(plane: &ControlPlane, login: &Path, path: &str) {
    let mut role =
        plane.api.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/loopwatch").unwrap();
    role["rules"].as_array_mut().unwrap().retain_mut(|rule| {
        let paths = rule.get_mut("nonResourceURLs").and_then(Value::as_array_mut);
        paths.is_none_or(|paths| {
            paths.retain(|it| it != path);
            !paths.is_empty()
        })
    });
    plane.api.update("admin", &role).unwrap();
    wait_until("the role", || Api::new(login).get(path).is_err());
}

/// The waste is reported without a name, and everything says why.
fn counters_alone_give_the_resource(plane: &ControlPlane, login: &Path, why: &str) {
    let watchdog = Watchdog::start(plane, login, &[]);
    let loops = [clients::resender(plane), clients::retrier(plane), clients::getter(plane, 30.0)];
    watchdog.logged(why);
    assert!(watchdog.report().to_string().contains(why));
    assert!(run_to_end(login, &["check"]).stdout.contains(why));

    let table = top(login, "5s");
    assert!(table["notes"].to_string().contains(why), "{table:#}");
    let gets = row_of(&table, "verb", "get");
    assert_eq!((&gets["account"], &gets["resource"]), (&Value::Null, &json!("configmaps")));

    let mut gists = Vec::from_iter(watchdog.findings(2).iter().map(gist));
    gists.sort();
    assert_eq!(gists, ["rejected Deployment  []", "silent ConfigMap  []"]);
    assert!(!watchdog.report().to_string().contains(&loops[0].account()));
}

#[test]
fn an_old_server_shows_no_requests_in_flight() {
    let plane = stage(MIDDLE);
    counters_alone_give_the_resource(
        &plane,
        &clients::install_manifests(&plane),
        "before Kubernetes 1.28",
    );
}

#[test]
fn the_requests_in_flight_may_be_forbidden() {
    let plane = stage(NEWEST);
    let login = clients::install_manifests(&plane);
    forbid(&plane, &login, DUMP);
    counters_alone_give_the_resource(&plane, &login, &format!("get on the nonResourceURL {DUMP}"));
}

#[test]
fn without_the_metrics_top_still_has_names_and_the_watches_work() {
    let plane = stage(NEWEST);
    let login = clients::install_manifests(&plane);
    forbid(&plane, &login, METRICS);
    let (watchdog, getter) = (Watchdog::start(&plane, &login, &[]), clients::getter(&plane, 30.0));
    let why = "get on the nonResourceURL /metrics";
    watchdog.logged(why);
    assert_eq!(watchdog.loopwatch.sum("loopwatch_api_path_up", &[("path", METRICS)]), 0);
    assert!(watchdog.loopwatch.sum("loopwatch_watch_up", &[]) > 20);
    let check = run_to_end(&login, &["check"]).stdout;
    assert!(check.contains(why) && check.contains(r#""nonResourceURLs":["/metrics"]"#), "{check}");

    let table = top(&login, "8s");
    assert!(table["notes"].to_string().contains(why), "{table:#}");
    assert_eq!(row_of(&table, "account", &getter.account())["requests_per_second"], Value::Null);

    forbid(&plane, &login, DUMP);
    let refused = run_to_end(&login, &["top"]);
    assert!(refused.code == 2 && refused.stderr.contains(why), "{}", refused.stderr);
}

#[test]
fn the_documented_audit_policy_turns_an_estimate_into_a_count() {
    let mut blocks = include_str!("../../docs/requests.md").split("```");
    let policy = blocks.find_map(|it| it.strip_prefix("yaml").filter(|it| it.contains("Policy\n")));
    let folder = TempDir::new().unwrap();
    let [policy_file, log] = ["policy.yaml", "audit.log"].map(|name| folder.path().join(name));
    fs::write(&policy_file, policy.unwrap()).unwrap();
    let flags =
        format!("--audit-policy-file={} --audit-log-path={}", policy_file.display(), log.display());
    let plane = ControlPlane::start_with(NEWEST, &flags);
    plane.api.create_namespace(NAMESPACE);
    let login = clients::install_manifests(&plane);
    let watchdog = Watchdog::start(&plane, &login, &["--audit-log", log.to_str().unwrap()]);

    let _loop = clients::getter(&plane, 30.0);
    let counted = eventually("the count", || {
        Some(watchdog.findings(1)).filter(|all| all.iter().any(|it| it["estimated"] == false))
    });
    assert_eq!(
        Vec::from_iter(counted.iter().map(gist)),
        ["reads ConfigMap settings [shop:getter]"]
    );
    assert!(!fs::read_to_string(log).unwrap().contains(&format!("{DUMP}?")));
}

#[test]
fn a_flood_of_events_is_found_under_the_installed_role() {
    let plane = stage(NEWEST);
    let watchdog = Watchdog::start(&plane, &clients::install_manifests(&plane), &[]);
    let _loop = Client::start(&plane, "recorder", 2.0, |api, n| {
        let event = json!({
            "apiVersion": "v1", "kind": "Event", "metadata": {"name": format!("db.{n:x}"), "namespace": NAMESPACE},
            "involvedObject": {"apiVersion": "example.com/v1", "kind": "Database", "namespace": NAMESPACE, "name": "db"},
            "type": "Warning", "reason": "SyncFailed", "message": "it failed",
        });
        api.create("db-operator", &event).unwrap();
    });
    let [flood] = &watchdog.findings(1)[..] else { panic!("more than one finding") };
    assert_eq!(
        (&*gist(flood), &flood["managers"]),
        ("spawn Database db []", &json!(["db-operator"]))
    );
}
