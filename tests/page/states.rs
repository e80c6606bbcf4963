//! What is open, closed, silenced, healthy or out of date, and whether the page tells them apart.

use serde_json::json;

use crate::{
    incidents::storm,
    scene::{Object, annotation, recording},
    stage::{Report, fight_over},
    user::{each, users},
};

#[test]
fn a_silenced_loop_looks_neither_fixed_nor_healthy() {
    let mut muted = Object::named("v1", "ConfigMap", "muted");
    fight_over(&mut muted, ["left", "right"], 0.0, 10);
    muted.update(610.0, "kubectl-annotate", annotation("loopwatch/ignore", "true"));
    fight_over(&mut muted, ["left", "right"], 600.0, 10);
    let mut known =
        Object::new("v1", "ConfigMap", "known", "helm", annotation("loopwatch/ignore", "true"));
    fight_over(&mut known, ["one", "two"], 0.0, 20);
    let report = Report::replaying(&recording(&[&muted, &known]));
    each(&users(), |user| {
        user.open(&report);
        assert_eq!(
            user.text(".counts"),
            "No open incident · 1 silenced finding · 2 active silences"
        );
        assert_eq!(user.text(".title"), "silenced fight on ConfigMap shop/muted");
        assert_eq!(
            user.text(".ending"),
            "Not known to be fixed: an annotation silences it, so it may well go on."
        );
        user.check_legibility();
        user.activates(".counts a", "2 active silences");
        user.sees(".doubt h3", "ConfigMap shop/known");
        assert!(user.texts(".why").is_empty());
    });
}

#[test]
fn what_loops_or_is_its_side_effect_is_not_listed_as_healthy() {
    let report = Report::of_sample("recordings/replicas-gitops");
    each(&users(), |user| {
        user.open(format!("{report}#activity"));
        assert!(!user.text(".why").contains("replicas-gitops/search-"), "{}", user.text(".why"));
        user.sees(".count", "Deployment replicas-gitops/search open finding 48 writes");
        user.check_legibility();
        user.activates(".count a", "open finding");
        user.sees(".title", "fight on Deployment replicas-gitops/search");
    });
}

#[test]
fn a_closed_finding_shows_inside_its_open_incident_and_each_row_has_its_last_write() {
    let report = Report::replaying(&storm());
    each(&users(), |user| {
        user.open(&report);
        assert_eq!(user.text(".ended"), "No longer open: ConfigMap shop/map-000 (closed)");
        let last = "document.querySelectorAll('.incident .since time')[1].dateTime";
        assert!(user.text(".since").contains("last write "));
        assert_eq!(user.value_of(last), "2026-12-01T09:22:12.920Z");
        user.check_legibility();

        user.open(format!("{report}#?state=closed"));
        assert_eq!(user.texts("main h2"), ["Closed, the worst first"]);
        assert_eq!(
            user.text(".incident :is(.badge, .name)"),
            "closed | fight on ConfigMap shop/map-000"
        );
        user.activates("a.name", "");
        user.sees(".members summary", "closed fight on ConfigMap shop/map-000 last write ");
    });
}

#[test]
fn a_saved_report_says_that_it_is_a_snapshot_and_when_writes_were_missed() {
    let mut map = Object::named("v1", "ConfigMap", "db");
    map.update(10.0, "one", json!({"data": {"a": "1"}}));
    map.update(900.0, "one", json!({"data": {"a": "2"}}));
    // A watch that starts over adds what it has had, as it is now.
    let mut lines = Vec::from_iter(recording(&[&map]).lines().map(String::from));
    lines[2] = lines[2].replace("MODIFIED", "ADDED");
    let report = Report::replaying(&lines.join("\n"));
    each(&users(), |user| {
        user.open(&report);
        let snapshot = user.text(".snapshot");
        assert!(
            snapshot.starts_with("This is a snapshot of 2026-12-01 10:15:00 GMT+1 ("),
            "{snapshot}"
        );
        assert!(user.value_of("document.title").ends_with("loopwatch snapshot"));
        user.sees(".limits li", "Writes were missed");
        user.sees(".limits li", "That happened at 2026-12-01 10:15:00 GMT+1 (");
        user.sees(".scope", "What cannot be seen");
    });
}
