//! From a line in the log to the whole finding, and to a ticket.

use std::{
    io::{Read, Write},
    net::{SocketAddr, TcpStream},
    path::Path,
    time::Duration,
};

use serde_json::{Value, json};

use crate::{
    NEWEST, config_map, hurried,
    operator::{install, rule},
    support::{
        control_plane::ControlPlane,
        eventually,
        loops::{Actor, NAMESPACE},
        loopwatch::{Loopwatch, run_to_end},
    },
};

fn fight(plane: &ControlPlane) -> Actor {
    let (api, mut turns) =
        (plane.api.clone(), [("tuner", "a"), ("rival", "b")].into_iter().cycle());
    Actor::every(Duration::from_millis(200), move || {
        let (manager, mode) = turns.next().unwrap();
        api.apply(manager, &config_map("contested", json!({"mode": mode}))).unwrap();
    })
}

/// The answer to a request that comes from 127.0.0.`from`, and calls the server `host`.
fn asked(address: &str, from: u8, host: &str, path: &str) -> String {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    let stream = runtime.block_on(async {
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind(SocketAddr::from(([127, 0, 0, from], 0))).unwrap();
        socket.connect(address.parse().unwrap()).await.unwrap().into_std()
    });
    let (mut stream, mut answer): (TcpStream, _) = (stream.unwrap(), String::new());
    stream.set_nonblocking(false).unwrap();
    write!(stream, "GET {path} HTTP/1.0\r\nHost: {host}\r\n\r\n").unwrap();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

#[test]
fn a_short_line_leads_to_the_whole_finding_and_to_a_ticket_with_the_rollout_before_it() {
    let plane = ControlPlane::start(NEWEST);
    ["ops", NAMESPACE].iter().for_each(|name| plane.api.create_namespace(name));
    install(&plane, "tuner", json!([rule("", "configmaps")]));
    let config = hurried(&plane);
    let [text, json] = ["text", "json"]
        .map(|format| Loopwatch::start(&plane, &["--config", &config, "--log-format", format]));
    let container = json!({"name": "app", "image": "registry.example/tuner:2.0"});
    let upgrade = json!({"spec": {"template": {"spec": {"containers": [container]}}}});
    plane.api.patch("helm", "/apis/apps/v1/namespaces/ops/deployments/tuner", &upgrade).unwrap();
    // The loop must begin after the rollout by each watchdog's own clock.
    for loopwatch in [&text, &json] {
        eventually("the rollout", || {
            loopwatch.series("loopwatch_writes_total", &[("resource", "deployments")]).pop()
        });
    }
    let _fight = fight(&plane);

    let line = eventually("the finding", || text.log_lines(" WARN fight on ").pop());
    let start = " WARN fight on ConfigMap shop/contested: ";
    assert!(
        line.contains(start) && line.contains("keep overwriting data.mode") && line.len() <= 240,
        "{line}"
    );
    let story = text.story(start);
    assert!(
        story.contains("Fix Decide which writer owns data.mode") && story.contains("Risk "),
        "{story}"
    );

    let show = |args: &[&str]| {
        run_to_end(Path::new(""), &[&["show", "--from", &text.address], args].concat())
    };
    let ticket = eventually("the writer's image", || {
        Some(show(&["cm/contested", "-o", "markdown"]).stdout).filter(|it| it.contains("tuner:2.0"))
    });
    for part in [
        "- **Writer:** tuner is perhaps Deployment `ops/tuner` (`registry.example/tuner:2.0`).",
        "Deployment `ops/tuner`, which has the writer's name, rolled out ",
        "- **Seen:** since ",
        &format!("with Kubernetes `v{NEWEST}"),
    ] {
        assert!(ticket.contains(part) && !ticket.contains("not named"), "no {part:?} in\n{ticket}");
    }

    let metrics = asked(&text.address, 1, &text.address, "/metrics");
    let rollback = "roll it back, as a stopgap: kubectl rollout undo -n ops deployment/tuner\"";
    assert!(metrics.contains(rollback) && metrics.contains("fix=\"Decide which"), "{metrics}");

    let opened = eventually("the finding", || json.log_lines(r#""event":"opened""#).pop());
    let opened: Value = serde_json::from_str(&opened).unwrap();
    for (key, part) in [
        ("fix", "Decide which writer"),
        ("risk", " "),
        ("harm", "reads the field"),
        ("changed_before", "ops/tuner"),
    ] {
        assert!(opened[key].as_str().is_some_and(|it| it.contains(part)), "{key} in {opened}");
    }
    for id in ["id", "incident"].map(|key| opened[key].as_str().unwrap()) {
        assert!(show(&[id]).stdout.contains("fight on ConfigMap shop/contested"));
    }

    for (about, problem) in
        [("0000", "no such finding"), ("cm/other", "no such finding"), ("web", "give the id")]
    {
        let run = show(&[about]);
        assert!(run.code == 2 && run.stderr.contains(problem), "{}", run.stderr);
    }
    // An Istio sidecar passes requests on from 127.0.0.6.
    let own = &*text.address;
    assert!(
        asked(own, 6, own, "/metrics").contains("contested")
            && asked(own, 1, own, "/show").contains("contested")
    );
    for (from, host) in [(6, own), (1, "rebound.example:8080")] {
        let refused = asked(own, from, host, "/show");
        assert!(refused.contains(" 403 ") && !refused.contains("contested"), "{refused}");
    }

    let address = text.address.clone();
    drop(text);
    let run = run_to_end(Path::new(""), &["show", "--from", &address]);
    assert!(run.code == 2 && run.stderr.contains("no loopwatch answers at"), "{}", run.stderr);
}
