//! `-o markdown`, and the words of a finding that a ticket quotes.

use regex::Regex;
use serde_json::json;

use crate::{
    findings_in, loopwatch, recordings,
    scene::{Children, Object, beats, recording},
};

fn ticket(recording: &str, more: &[&str]) -> String {
    loopwatch(&[&["replay", "-o", "markdown", "-"], more].concat(), recording.as_bytes()).stdout
}

#[test]
fn a_ticket_has_the_versions_the_evidence_the_load_and_the_fix() {
    let server = json!({"server": {"minor_version": 31}});
    let text = recordings::text("replicas-gitops");
    let (first, rest) = text.split_once('\n').unwrap();
    let mut first: serde_json::Value = serde_json::from_str(first).unwrap();
    first["server"] = server["server"].clone();
    let ticket = ticket(&format!("{first}\n{rest}"), &[]);
    for part in [
        "# fight on Deployment `replicas-gitops/search`\n",
        "- **Harm:** Pods keep being removed and added",
        "- **Cluster:** not named, with Kubernetes 1.31\n",
        concat!("- **Found by:** loopwatch ", env!("CARGO_PKG_VERSION")),
        "- **Writer:** argocd-controller, whose image is not known. kube-controller-manager.\n",
        "- **Load:** 23 writes an hour (25% of all)",
        "argocd-controller        spec.replicas: 5 → 2\n```\n",
        "## Cause: replicas-in-manifest\n",
        "```yaml\nspec:\n  ignoreDifferences:\n",
        "- **Risk:** Git then sets this field only when",
        "```sh\nargocd app set --self-heal=false -- search\n```\n",
    ] {
        assert!(ticket.contains(part), "no {part:?} in\n{ticket}");
    }
}

#[test]
fn a_ticket_hides_values_even_when_a_report_shows_them_and_its_names_are_code() {
    let mut map = Object::named("v1", "ConfigMap", "db");
    for (n, at) in beats(16, 30.0) {
        let writer = ["@everyone", "[a](https://b.example)"][n % 2];
        map.update(at, writer, json!({"data": {"url": format!("hunter{}", n % 2)}}));
    }
    let recording = recording(&[&map]);
    let shown = loopwatch(&["replay", "--show-values", "-"], recording.as_bytes()).stdout;
    let ticket = ticket(&recording, &["--show-values"]);
    assert!(shown.contains("hunter") && !ticket.contains("hunter"), "{ticket}");
    assert!(ticket.contains("the same letter means the same value"));
    assert!(ticket.contains(" `@everyone` ") && ticket.contains("`[a](https://b.example`)"));
}

#[test]
fn the_nodes_reason_for_an_eviction_picks_one_remedy_and_its_message_is_not_shown() {
    for (message, reason, remedy) in [
        (
            "Container s3cret exceeded its local ephemeral storage limit \"1Gi\". ",
            "their own limit",
            "limits.ephemeral-storage",
        ),
        (
            "Pod ephemeral local storage usage exceeds the total limit of containers 1Gi. ",
            "their own limit",
            "limits.ephemeral-storage",
        ),
        (
            "Usage of EmptyDir volume \"s3cret\" exceeds the limit \"1Gi\". ",
            "an emptyDir volume",
            "sizeLimit",
        ),
        (
            "The node was low on resource: memory. Container s3cret was using 2Gi",
            "runs low on memory",
            "requests.memory",
        ),
        (
            "The node was low on resource: ephemeral-storage. ",
            "runs low on disk space",
            "requests.ephemeral-storage",
        ),
        (
            "Pod was rejected: The node had condition: [DiskPressure]. ",
            "already low on disk space",
            "toleration",
        ),
        ("s3cret", "in no form that is known", "Read the node's reason"),
    ] {
        let status =
            json!({"status": {"phase": "Failed", "reason": "Evicted", "message": message}});
        let evictions = Children::every(5.0, 30)
            .play(|pod, _, at| pod.update(at + 1.0, "kubelet", status.clone()));
        let finding = &findings_in(&evictions)[0];
        let [evidence, fix] = ["evidence", "fix"].map(|key| finding["causes"][0][key].to_string());
        assert!(evidence.contains(reason) && fix.contains(remedy), "{evidence} {fix}");
        assert!(!fix.contains("If ") && !finding.to_string().contains("s3cret"), "{finding}");
    }
}

#[test]
fn a_period_is_given_only_where_the_count_or_the_load_bears_it_out() {
    let pace = Regex::new(r"\d+ times(.*)\.$").unwrap();
    let pace_of = |gaps: &[f64]| {
        let (mut widget, mut now) = (Object::widget(json!({})), 0.0);
        for (n, gap) in gaps.iter().enumerate() {
            now += gap;
            widget.update(
                now,
                "operator",
                json!({"spec": {"token": crate::scene::random_text(n)}}),
            );
        }
        let finding = &findings_in(&recording(&[&widget]))[0];
        pace.captures(finding["summary"].as_str().unwrap()).unwrap()[1].to_owned()
    };
    assert_eq!(pace_of(&[2.0; 200]), ", about every 2s");
    assert_eq!(
        pace_of(&[[0.5; 600].as_slice(), &[3.0; 200]].concat()),
        " in 15m, lately about every 3s"
    );
    assert_eq!(pace_of(&[0.2, 0.2, 0.2, 0.2, 4.0].repeat(60)), " in 5m, at an uneven pace");
}
