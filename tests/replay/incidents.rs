//! One loop is one incident, and ids do not depend on the run.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{loopwatch, scene::*};

fn distinct(found: &[Value], key: &str) -> usize {
    BTreeSet::from_iter(found.iter().map(|finding| finding[key].as_str().unwrap())).len()
}

fn rewritten(kind: &str, name: &str, manager: &str, starts: &[f64]) -> Object {
    let mut object = Object::named("example.com/v1", kind, name);
    for start in starts {
        beats(8, 10.0).for_each(|(_, at)| object.update(start + at, manager, json!({})));
    }
    object
}

#[test]
fn two_findings_with_one_writer_and_cause_share_an_incident_whatever_their_kinds() {
    let [a, b, other] = [("Widget", "operator"), ("Gadget", "operator"), ("Gizmo", "other")]
        .map(|(kind, manager)| rewritten(kind, "a", manager, &[0.0]));
    let found = findings(&[&a, &b, &other]);
    assert_eq!((found.len(), distinct(&found, "id"), distinct(&found, "incident")), (3, 3, 2));
    assert_eq!(distinct(&findings(&[&a, &b]), "incident"), 1);
}

#[test]
fn a_default_name_is_one_writer_only_in_one_namespace_or_on_one_makers_kinds() {
    for (manager, version, namespace, incidents) in [
        ("manager", "sites.example.org/v1", "web", 2),
        ("manager", "sites.example.org/v1", "shop", 1),
        ("manager", "sites.example.com/v1", "web", 1),
        ("site-operator", "sites.example.org/v1", "web", 1),
    ] {
        let mut site = Object::new(
            version,
            "Site",
            "b",
            "helm",
            json!({"metadata": {"namespace": namespace}}),
        );
        beats(8, 17.0).for_each(|(_, at)| site.update(at, manager, json!({})));
        let found = findings(&[&rewritten("Widget", "a", manager, &[0.0]), &site]);
        assert_eq!((found.len(), distinct(&found, "incident")), (2, incidents), "{found:#?}");
    }
}

#[test]
fn a_loop_has_its_id_in_any_run_and_one_that_comes_back_is_no_storm() {
    let once = expect(&[&rewritten("Widget", "a", "operator", &[77.0])], "noop", &["operator"]);
    let again =
        rewritten("Widget", "a", "operator", &Vec::from_iter(beats(8, 5_000.0).map(|(_, at)| at)));
    let found = findings(&[&again]);
    assert_eq!((found.len(), distinct(&found, "id"), distinct(&found, "incident")), (8, 8, 1));
    assert!(
        found
            .iter()
            .any(|finding| (&finding["id"], &finding["incident"])
                == (&once["id"], &once["incident"]))
    );
    // Programs store these.
    assert_eq!([&once["id"], &once["incident"]], ["30ee31bb10653c5e", "95a9b6e97fd348a9"]);
    assert!(!loopwatch(&["replay", "-"], recording(&[&again]).as_bytes()).stdout.contains("storm"));
}

/// Each object's controller notes when it last saw the other change.
fn waking_each_other(names: [&str; 2], times: &[f64]) -> Vec<Value> {
    let [mut cluster, mut pool] = [("Cluster", names[0]), ("Pool", names[1])]
        .map(|(kind, name)| Object::named("example.com/v1", kind, name));
    for at in times {
        cluster.update(*at, "cluster-operator", json!({"status": {"seen": timestamp(*at)}}));
        pool.update(at + 0.3, "pool-operator", annotation("seen", timestamp(*at)));
    }
    findings(&[&cluster, &pool])
}

#[test]
fn objects_that_wake_each_other_are_one_incident_and_two_timers_are_two() {
    let even = Vec::from_iter(beats(150, 1.0).map(|(_, at)| at));
    let uneven = Vec::from_iter(irregular_times(150).into_iter().map(|at| at / 700.0));
    for (names, times, incidents) in
        [(["a", "b"], &uneven, 1), (["a", "a"], &even, 1), (["a", "b"], &even, 2)]
    {
        let found = waking_each_other(names, times);
        assert_eq!((found.len(), distinct(&found, "incident")), (2, incidents), "{found:#?}");
    }
}

#[test]
fn specs_that_note_each_others_generation_are_one_incident() {
    for (key, incidents, cause) in
        [("peerGeneration", 1, "own-record"), ("level", 2, "unexplained")]
    {
        let [mut gate, mut route] = ["Gate", "Route"]
            .map(|kind| Object::named("example.com/v1", kind, &kind.to_lowercase()));
        for (n, at) in beats(40, 4.0) {
            gate.update(at, "gate-operator", json!({"spec": {key: n}}));
            route.update(at + 2.0, "route-operator", json!({"spec": {key: n + 1}}));
        }
        let found = findings(&[&gate, &route]);
        assert_eq!((found.len(), distinct(&found, "incident")), (2, incidents), "{found:#?}");
        assert_eq!(found[0]["causes"][0]["code"], cause);
    }
}

#[test]
fn a_slow_loop_joins_the_one_that_it_answers_and_their_incidents_merge() {
    let scene = |reference: &str| {
        let mut source = Object::named("v1", "ConfigMap", "source");
        let mut copy = Object::widget(json!({"spec": {"from": reference}}));
        for (n, at) in beats(30, 60.0) {
            source.apply(at, "argocd-controller", json!({"data": {"key": random_text(n)}}));
            copy.apply(at + 1.0, "kustomize-controller", json!({"spec": {"key": random_text(n)}}));
        }
        // Its findings open first, in the incident that the copy's would be in.
        let mut alike = Object::named("v1", "Secret", "alike");
        beats(90, 20.0).for_each(|(n, at)| {
            alike.apply(at + 10.0, "kustomize-controller", json!({"data": {"key": random_text(n)}}))
        });
        distinct(&findings(&[&source, &copy, &alike]), "incident")
    };
    assert_eq!([scene("source"), scene("elsewhere")], [1, 2]);
}

#[test]
fn a_pile_joins_the_fight_that_feeds_it() {
    let children = Children { member: ("v1", "Secret"), ..Children::every(20.0, 30) };
    let mut objects = children.objects(|_, _, _| {});
    for at in &children.times {
        objects[30].update(at - 1.0, "syncer", annotation("token", "none"));
        objects[30].update(at + 0.1, "operator", annotation("token", "made"));
    }
    let found = findings(&Vec::from_iter(&objects));
    assert_eq!((distinct(&found, "pattern"), distinct(&found, "incident")), (2, 1), "{found:#?}");
}

#[test]
fn unknown_or_generic_writers_in_two_namespaces_are_one_incident_only_in_the_very_same_loop() {
    let fight = |namespace: &str, key: &str, is_traced: bool| {
        let home = json!({"metadata": {"namespace": namespace}});
        let mut map = Object::new("v1", "ConfigMap", "a", "helm", home);
        if !is_traced {
            map.clear_managed_fields();
        }
        for (n, at) in beats(14, 30.0) {
            map.update(
                at,
                ["manager", namespace][n % 2],
                json!({"data": {key: (n % 2).to_string()}}),
            );
        }
        map
    };
    for (key, is_traced, incidents) in [("mode", true, 1), ("other", true, 2), ("mode", false, 2)] {
        let scene = recording(&[&fight("shop", "mode", is_traced), &fight("bank", key, is_traced)]);
        let report = crate::report_on(&scene, None);
        assert_eq!(report["incidents"].as_array().unwrap().len(), incidents, "{report:#}");
    }
}
