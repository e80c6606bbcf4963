//! Finding an object by the names that people use, and by links as they arrive.

use serde_json::json;

use crate::{
    incidents::thirty_findings,
    scene::{Object, beats, recording, replicas},
    stage::{Report, fight_over, report_on},
    user::{each, users},
};

fn three_kinds() -> String {
    let mut web = Object::deployment(replicas(2));
    let mut hpa = Object::hpa("web", "other");
    for (n, at) in beats(20, 30.0) {
        web.apply(at, ["argocd-controller", "sizer"][n % 2], replicas(2 + n % 2));
        hpa.apply(at, "kustomize-controller", json!({}));
    }
    let marks =
        json!({"helm.toolkit.fluxcd.io/name": "db", "helm.toolkit.fluxcd.io/namespace": "shop"});
    let mut map =
        Object::new("v1", "ConfigMap", "web", "helm", json!({"metadata": {"labels": marks}}));
    fight_over(&mut map, ["left", "right"], 0.0, 10);
    recording(&[&web, &hpa, &map])
}

#[test]
fn kubectls_names_and_a_tools_name_find_their_objects() {
    let report = Report::replaying(&three_kinds());
    let [web, hpa, map] =
        ["fight on Deployment", "noop on HorizontalPodAutoscaler", "fight on ConfigMap"]
            .map(|start| format!("{start} shop/web"));
    each(&users(), |user| {
        for (typed, expected) in [
            ("hpa/web", vec![&*hpa]),
            ("deploy/web", vec![&web]),
            ("Deployments.apps/shop/web", vec![&web]),
            ("cm/we", vec![&map]),
            ("deploy/other", vec![]),
            ("flux", vec![&map, &hpa]),
            ("argo cd", vec![&web]),
        ] {
            user.open(&report);
            user.types(&format!("/{typed}"));
            let mut names = user.texts(".incident .name");
            names.sort();
            assert_eq!(names, expected, "{typed}");
        }
    });
}

#[test]
fn a_row_names_the_writer_that_its_findings_share_and_a_filtered_one_only_what_matches() {
    let maps = Vec::from_iter((0..5).map(|n| {
        let mut map = Object::named("v1", "ConfigMap", &format!("map-{n}"));
        fight_over(&mut map, ["common", &format!("own-{n}")], n as f64, 10);
        map
    }));
    let mut other = Object::named("v1", "Secret", "other");
    fight_over(&mut other, ["one", "two"], 0.0, 10);
    let report = Report::replaying(&recording(&Vec::from_iter(maps.iter().chain([&other]))));
    each(&users(), |user| {
        user.open(&report);
        user.sees(".attribution", "by common and 5 other writers");
        user.types("/map-3");
        assert_eq!(user.text(".incident .name"), "fight on ConfigMap shop/map-3");
        assert!(user.text(".attribution").starts_with("by common and own-3 · "));
        assert!(user.texts(".load").is_empty());
        user.sees(".matching", "Matches 1 of the incident's 5 findings");
    });
}

#[test]
fn the_filters_are_still_there_on_the_way_back() {
    let report = thirty_findings();
    each(&users(), |user| {
        user.open(format!("{report}#?q=map-1&namespace=team-1"));
        user.activates("a.name", "map-13");
        user.sees(".title", "map-13");
        user.reload();
        user.activates("nav a", "Activity");
        user.sees(".title", "Activity");
        user.activates("nav a", "Incidents");
        user.sees(".incident", "map-13");
        assert_eq!(user.texts(".incident").len(), 5);
        assert_eq!(user.value_of("document.querySelector('[name=q]').value"), "map-1");
    });
}

#[test]
fn a_link_works_with_the_punctuation_after_it_and_its_tab_names_the_finding() {
    let (report, json) = (Report::replaying(&three_kinds()), report_on(&three_kinds(), None));
    let id = json["findings"][0]["id"].as_str().unwrap();
    each(&users(), |user| {
        for link in [format!("finding/{id}"), "find/kind=Deployment&pattern=fight".into()] {
            for ending in [".", ").", ",", ">", "\"."] {
                user.open(format!("{report}#{link}{ending}"));
                let title = user.value_of("document.title");
                assert!(
                    title.starts_with("warning fight on Deployment shop/web "),
                    "{ending}: {title}"
                );
            }
        }
    });
}
