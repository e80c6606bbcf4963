//! A headless Chromium, driven through chromedriver. The benchmark uses it too.

use std::fmt;

use serde_json::{Value, json};
use tempfile::TempDir;
use ureq::Agent;

use crate::support::{
    free_port,
    process::{Process, provide},
    wait_until,
};

pub(crate) struct Browser {
    agent: Agent,
    /// The driver's address, and once there is one the session's.
    base: String,
    _driver: Process,
    _dir: TempDir,
}

impl Browser {
    pub(crate) fn start() -> Self {
        let (port, dir) = (free_port(), TempDir::with_prefix("loopwatch-").unwrap());
        let (program, log) = (provide(&["chromium"]).join("chromedriver"), dir.path().join("log"));
        let driver = Process::start(&program, [format!("--port={port}")], log);
        let agent: Agent =
            Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
        let base = format!("http://127.0.0.1:{port}");
        wait_until("chromedriver", || agent.get(format!("{base}/status")).call().is_ok());

        let profile = format!("--user-data-dir={}", dir.path().join("profile").display());
        let mut args = vec![
            &*profile,
            "--headless",
            "--lang=en-US",
            "--disable-gpu",
            "--disable-quic",
            "--no-proxy-server",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-smooth-scrolling",
            // A name that is not this machine's leads nowhere, but for one that stands for plain HTTP.
            "--host-resolver-rules=MAP insecure.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        // It refuses to start as root with its sandbox on.
        args.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let wishes =
            json!({"goog:chromeOptions": {"args": args}, "goog:loggingPrefs": {"browser": "ALL"}});
        let mut browser = Self { agent, base, _driver: driver, _dir: dir };
        let session = browser.command("session", json!({"capabilities": {"alwaysMatch": wishes}}));
        browser.base += &format!("/session/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    /// One of WebDriver's.
    #[track_caller]
    pub(crate) fn command(&self, path: &str, body: Value) -> Value {
        let request = self.agent.post(format!("{}/{path}", self.base));
        let mut response = request.content_type("application/json").send(body.to_string()).unwrap();
        let mut answer: Value = serde_json::from_reader(response.body_mut().as_reader()).unwrap();
        assert!(response.status().is_success(), "{path} {body}: {}", answer["value"]["message"]);
        answer["value"].take()
    }

    pub(crate) fn open(&self, url: impl fmt::Display) {
        self.command("url", json!({"url": url.to_string()}));
    }

    /// The value of an expression in the page, once it is settled. It can use `$0` and so on.
    #[track_caller]
    pub(crate) fn evaluate(&self, expression: &str, arguments: &[&str]) -> Value {
        let script = format!("const [$0, $1] = arguments; return {expression}");
        self.command("execute/sync", json!({"script": script, "args": arguments}))
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Chromium would write to its profile while that is being removed.
        self.agent.delete(&self.base).call().ok();
    }
}
