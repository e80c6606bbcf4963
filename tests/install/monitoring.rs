//! A real Prometheus and Alertmanager on loopback, and a webhook that receives their alerts.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::{Arc, Mutex},
    thread,
};

use serde_json::{Value, json};

use crate::{
    files::items,
    programs::monitoring_program,
    support::{control_plane::ControlPlane, free_port, process::Process, wait_until},
};

/// Each has a receiver of its own.
const TEAMS: [&str; 3] = ["payments", "content", "platform"];

pub(crate) struct Monitoring {
    prometheus: String,
    delivered: Arc<Mutex<Vec<Value>>>,
    _servers: [Process; 2],
}

/// Answers each request with what `answer` makes of its body. Returns its address.
pub(crate) fn serve(answer: impl Fn(&[u8]) -> &'static str + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut request = BufReader::new(&client);
            let head = (&mut request).lines().map_while(Result::ok).take_while(|l| !l.is_empty());
            let lengths = head.filter_map(|l| l.strip_prefix("Content-Length: ")?.parse().ok());
            let mut body = vec![0; lengths.last().unwrap_or(0)];
            if request.read_exact(&mut body).is_ok() {
                let head = "HTTP/1.0 200 OK\r\nContent-Type: text/plain; version=0.0.4\r\n\r\n";
                write!(client, "{head}{}", answer(&body)).ok();
            }
        }
    });
    address
}

fn start_server(
    plane: &ControlPlane,
    name: &str,
    config: &Value,
    flags: &[&str],
) -> (Process, String) {
    let address = format!("127.0.0.1:{}", free_port());
    let file = plane.file(&format!("{name}.yaml"));
    fs::write(&file, config.to_string()).unwrap();
    let fixed = ["--web.listen-address", &address, "--config.file", file.to_str().unwrap()];
    let log = plane.file(&format!("{name}.log"));
    let mut server = Process::start(&monitoring_program(name), fixed.iter().chain(flags), log);
    wait_until(name, || {
        assert_eq!(server.exit_status(), None, "{name} ended");
        ureq::get(format!("http://{address}/-/ready")).config().proxy(None).build().call().is_ok()
    });
    (server, address)
}

impl Monitoring {
    /// Scrapes and evaluates every second.
    pub(crate) fn start(plane: &ControlPlane, rule_groups: &[Value], jobs: &[Value]) -> Self {
        let in_folder = |name| plane.file(name).display().to_string();
        let delivered = Arc::new(Mutex::new(Vec::new()));
        let inbox = delivered.clone();
        let webhook = serve(move |body| {
            let message: Value = serde_json::from_slice(body).unwrap();
            for mut alert in items(&message["alerts"]).to_vec() {
                alert["receiver"] = message["receiver"].clone();
                inbox.lock().unwrap().push(alert);
            }
            ""
        });
        let receiver = |name| json!({"name": name, "webhook_configs": [{"url": format!("http://{webhook}/")}]});
        let routes =
            TEAMS.map(|name| json!({"matchers": [format!("team={name}")], "receiver": name}));
        let routing = json!({
            "route": {"receiver": "default", "group_by": ["..."], "group_wait": "0s", "routes": routes},
            "receivers": Vec::from_iter(TEAMS.into_iter().chain(["default"]).map(receiver)),
        });
        // Without the empty address, it would listen for peers on every interface.
        let flags = ["--cluster.listen-address=", "--storage.path", &in_folder("notifications")];
        let (alertmanager, receiver) = start_server(plane, "alertmanager", &routing, &flags);

        fs::write(in_folder("rules.yaml"), json!({"groups": rule_groups}).to_string()).unwrap();
        let config = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [in_folder("rules.yaml")],
            "alerting": {"alertmanagers": [{"static_configs": [{"targets": [receiver]}]}]},
            "scrape_configs": jobs,
        });
        // An alert that fires before Alertmanager is discovered would wait a minute.
        let flags = ["--rules.alert.resend-delay=1s", "--storage.tsdb.path", &in_folder("series")];
        let (server, prometheus) = start_server(plane, "prometheus", &config, &flags);
        Self { prometheus, delivered, _servers: [server, alertmanager] }
    }

    /// The `data` of an answer from Prometheus's API.
    #[track_caller]
    pub(crate) fn ask(&self, endpoint: &str, parameters: &[(&str, &str)]) -> Value {
        let request = ureq::get(format!("http://{}/api/v1/{endpoint}", self.prometheus));
        let request = request.query_pairs(parameters.iter().copied()).config().proxy(None);
        let mut response = request.http_status_as_error(false).build().call().unwrap();
        let mut answer: Value = serde_json::from_reader(response.body_mut().as_reader()).unwrap();
        assert_eq!(answer["status"], "success", "{parameters:?}: {answer}");
        answer["data"].take()
    }

    #[track_caller]
    pub(crate) fn query(&self, expression: &str) -> Vec<Value> {
        items(&self.ask("query", &[("query", expression)])["result"]).to_vec()
    }

    /// The last alert that the webhook got with these labels, and its `receiver`.
    pub(crate) fn delivered(&self, labels: &[(&str, &str)]) -> Option<Value> {
        let matches = |alert: &&Value| labels.iter().all(|(k, v)| alert["labels"][k] == *v);
        self.delivered.lock().unwrap().iter().rfind(matches).cloned()
    }
}
