//! The page, live and as a file, in a real browser and with hostile names in its data.

use std::{fs, process::Command, time::Duration};

use regex::Regex;
use serde_json::{Value, json};

use crate::{
    NEWEST, hurried,
    support::{
        control_plane::ControlPlane,
        eventually, free_port,
        loops::Actor,
        loopwatch::{Loopwatch, run_to_end},
        process::provide,
    },
};

const MARKUP: &str = "<img src=x onerror=document.title='pwned'>";

/// The document as Chromium has built it.
fn rendered(url: &str) -> String {
    let profile = tempfile::tempdir().unwrap();
    let mut chromium = Command::new(provide(&["chromium"]).join("chromium"));
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--no-proxy-server",
        "--dump-dom",
    ]);
    chromium.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]);
    // It refuses to start as root with its sandbox on.
    chromium.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    let output = chromium
        .arg(format!("--user-data-dir={}", profile.path().display()))
        .arg(url)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_fight_zigzags_between_two_lanes_and_names_stay_text() {
    let plane = ControlPlane::start(NEWEST);
    let api = plane.api.clone();
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": MARKUP, "labels": {"team": "none"}}});
    let roles = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
    api.send("POST", roles, "application/json", &role).unwrap();
    let encoded = |text: &str| text.bytes().map(|byte| format!("%{byte:02X}")).collect::<String>();
    let (address, config) = (format!("127.0.0.1:{}", free_port()), hurried(&plane));
    let watch = ["--resources", "clusterroles", "--config", &config];
    let loopwatch = Loopwatch::start(&plane, &[&watch[..], &["--ui-listen", &address]].concat());
    let mut lock = role.clone();
    lock["metadata"]["name"] = format!("lock {MARKUP}").into();
    api.send("POST", roles, "application/json", &lock).unwrap();
    let _fight = Actor::every(Duration::from_millis(300), move || {
        for (manager, team) in
            [(format!("\">{MARKUP}"), "a"), ("</title></svg><script>alert(1)</script>".into(), "b")]
        {
            let patch = json!({"metadata": {"labels": {"team": team}}});
            api.patch(&encoded(&manager), &format!("{roles}/{}", encoded(MARKUP)), &patch).unwrap();
        }
        let record = json!({"renewTime": jiff::Timestamp::now().to_string()}).to_string();
        let renewal = json!({"metadata": {"annotations": {"lock": record}}});
        api.patch("elector", &format!("{roles}/{}", encoded(&format!("lock {MARKUP}"))), &renewal)
            .unwrap();
    });

    let scan = run_to_end(
        &plane.file("admin.kubeconfig"),
        &[&["scan", "--for", "10s", "-o", "html"], &watch[..]].concat(),
    );
    fs::write(plane.file("report.html"), scan.stdout).unwrap();
    let finding = eventually("the finding", || {
        let mut response = ureq::get(format!("http://{address}/findings.json"))
            .config()
            .proxy(None)
            .build()
            .call()
            .ok()?;
        serde_json::from_str::<Value>(&response.body_mut().read_to_string().ok()?).ok()?["findings"]
            .get(0)
            .cloned()
    });
    assert_eq!(finding["object"]["name"], MARKUP);
    assert_eq!(
        loopwatch.get("/findings.json"),
        None,
        "the metrics address must not serve the page"
    );

    for url in
        [format!("http://{address}/"), format!("file://{}", plane.file("report.html").display())]
    {
        let page = rendered(&url);
        let all = |pattern| {
            Vec::from_iter(
                Regex::new(pattern).unwrap().captures_iter(&page).map(|found| found[1].to_owned()),
            )
        };
        assert!(page.contains("<title>loopwatch: 1 finding</title>"), "{page}");
        assert!(
            page.contains("ClusterRole &lt;img src=x onerror=document.title='pwned'&gt;</h2>"),
            "{page}"
        );
        assert!(!page.contains("<img") && !page.contains("<script"), "{page}");
        assert_eq!(all(r#"<div class="lane (c\d)""#), ["c0", "c1"]);
        let heights = all(r#"<circle [^>]*cy="(\d+)""#);
        assert!(
            heights.len() >= 8 && heights.windows(2).all(|pair| pair[0] != pair[1]),
            "{heights:?}"
        );
        assert!(all(r#"<span class="value c\d">([^<]*)"#).concat().contains(r#""a""b""a""b""#));
        assert!(page.contains("contested-field") && page.contains("<dt>Fix</dt>"));
        assert_eq!(
            all("<h3>([^<]*)"),
            ["ClusterRole lock &lt;img src=x onerror=document.title='pwned'&gt; "]
        );
        assert!(
            page.contains("healthy:</b> metadata.annotations.lock is a leader election record"),
            "{page}"
        );
    }
}
