//! Serves a list and a watch of Deployments over plain HTTP, faster than an API server can.

use std::{
    collections::HashMap,
    fs,
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    path::PathBuf,
    sync::{
        Arc, Mutex,
        mpsc::{self, Receiver, RecvTimeoutError, SyncSender},
    },
    thread,
    time::Duration,
};

use jiff::Timestamp;
use serde_json::json;
use tempfile::TempDir;

use crate::deployment::{CREATED_AT, Stored};

const BOOKMARK_INTERVAL: Duration = Duration::from_secs(10);
const EVENTS_PER_SEND: usize = 16;

pub(crate) struct StreamServer {
    pub(crate) kubeconfig: PathBuf,
    events: SyncSender<String>,
    version: usize,
    _dir: TempDir,
}

impl StreamServer {
    pub(crate) fn start(objects: usize) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let dir = TempDir::with_prefix("loopwatch-").unwrap();
        let kubeconfig = dir.path().join("kubeconfig");
        let settings = json!({
            "current-context": "local",
            "contexts": [{"name": "local", "context": {"cluster": "local"}}],
            "clusters": [{"name": "local", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}}],
        });
        fs::write(&kubeconfig, settings.to_string()).unwrap();
        let (events, queued) = mpsc::sync_channel(16);
        let queued = Arc::new(Mutex::new(queued));
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let queued = queued.clone();
                thread::spawn(move || answer(client, objects, &queued));
            }
        });
        Self { kubeconfig, events, version: 1, _dir: dir }
    }

    /// Sets the replicas of these Deployments. It waits while the client is behind.
    pub(crate) fn scale(
        &mut self,
        numbers: std::ops::Range<usize>,
        manager: &str,
        replicas: usize,
    ) {
        for first in numbers.clone().step_by(EVENTS_PER_SEND) {
            let (mut lines, scaled_at) = (String::new(), &format!("{:.0}", Timestamp::now()));
            for number in (first..numbers.end).take(EVENTS_PER_SEND) {
                self.version += 1;
                lines.push_str(r#"{"type":"MODIFIED","object":"#);
                Stored { number, version: self.version, replicas, scaled_by: manager, scaled_at }
                    .write_json(&mut lines);
                lines.push_str("}\n");
            }
            self.events.send(lines).unwrap();
        }
    }
}

fn answer(
    mut client: TcpStream,
    objects: usize,
    queued: &Mutex<Receiver<String>>,
) -> io::Result<()> {
    let head = BufReader::new(&client).lines().map_while(Result::ok);
    let head = String::from_iter(head.take_while(|line| !line.is_empty()));
    let target = head.split(' ').nth(1).unwrap_or_default();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let query: HashMap<_, _> = form_urlencoded::parse(query.as_bytes()).collect();
    let number = |name| query.get(name).and_then(|text| text.parse().ok());
    client.write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n")?;
    let body = match path {
        "/apis/apps/v1/deployments" if query.contains_key("watch") => {
            return stream(client, &queued.lock().unwrap());
        }
        "/apis/apps/v1/deployments" => {
            page(number("continue").unwrap_or(0), number("limit").unwrap_or(objects), objects)
        }
        "/version" => json!({"gitVersion": "v1.34.3"}).to_string(),
        "/apis" => json!({"groups": [{"name": "apps", "versions": [{"groupVersion": "apps/v1"}]}]})
            .to_string(),
        "/apis/apps/v1" => json!({"resources": [{"name": "deployments", "kind": "Deployment", "namespaced": true, "verbs": ["list", "watch"]}]})
            .to_string(),
        _ => "{}".into(),
    };
    client.write_all(body.as_bytes())
}

fn page(first: usize, limit: usize, objects: usize) -> String {
    let end = objects.min(first + limit);
    let next = if end < objects { end.to_string() } else { String::new() };
    let mut page =
        format!(r#"{{"metadata":{{"resourceVersion":"1","continue":"{next}"}},"items":["#);
    for number in first..end {
        Stored { number, version: 1, replicas: 1, scaled_by: "kubectl", scaled_at: CREATED_AT }
            .write_json(&mut page);
        page.push(',');
    }
    format!("{}]}}", page.trim_end_matches(','))
}

fn stream(mut client: TcpStream, queued: &Receiver<String>) -> io::Result<()> {
    loop {
        match queued.recv_timeout(BOOKMARK_INTERVAL) {
            Ok(lines) => client.write_all(lines.as_bytes())?,
            Err(RecvTimeoutError::Timeout) => writeln!(
                client,
                r#"{{"type":"BOOKMARK","object":{{"apiVersion":"apps/v1","kind":"Deployment","metadata":{{"resourceVersion":"1"}}}}}}"#
            )?,
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
    }
}
