//! Finding one's way among many findings: the overview, its filters, storms and links.

use serde_json::json;

use crate::{
    scene::{Object, beats, recording, replicas},
    stage::{Report, fight_over, report_on},
    user::{DOWN, each, users},
};

/// 27 slow fights, each between writers of its own, in three namespaces. Then a `noop`, a fight that
/// has stopped, and a fight over replicas.
pub(crate) fn thirty_findings() -> Report {
    let mut objects = Vec::from_iter((0..27).map(|n| {
        let home = json!({"metadata": {"namespace": format!("team-{}", n % 3)}});
        let mut map = Object::new("v1", "ConfigMap", &format!("map-{n}"), "helm", home);
        fight_over(&mut map, [&format!("left-{n}"), &format!("right-{n}")], 0.0, 20);
        map
    }));
    let mut idle = Object::named("v1", "Service", "idle");
    beats(20, 60.0).for_each(|(_, at)| idle.apply(at, "syncer", json!({})));
    let mut fixed = Object::named("v1", "ConfigMap", "fixed");
    fight_over(&mut fixed, ["old", "new"], 0.0, 8);
    let mut web = Object::deployment(replicas(2));
    for (_, at) in beats(6, 200.0) {
        web.apply(at, "argocd-controller", replicas(2));
        web.scale(at + 12.0, "scaler", 5);
    }
    objects.extend([idle, fixed, web]);
    Report::replaying(&recording(&Vec::from_iter(&objects)))
}

#[test]
fn the_overview_has_the_worst_first_and_can_be_searched_and_filtered() {
    let report = thirty_findings();
    each(&users(), |user| {
        let names = || user.texts(".incident .name");
        user.open(&report);
        assert_eq!(
            user.text(".counts"),
            "29 open incidents · 29 findings on 29 objects · 1 closed finding"
        );
        assert_eq!(names().len(), 30);
        assert_eq!(
            [&names()[0], &names()[28], &names()[29]],
            [
                "fight on Deployment shop/web",
                "noop on Service shop/idle",
                "fight on ConfigMap shop/fixed"
            ]
        );
        assert_eq!(user.texts(".incident .badge")[..2], ["warning", "info"]);
        user.check_legibility();

        user.types("/MAP-1 right");
        assert_eq!(names().len(), 11);
        user.tabs_to("[name=namespace]", "");
        user.types("team-1");
        assert_eq!(names().len(), 5);
        user.tabs_to("[name=writer]", "");
        user.types("left-13");
        assert_eq!(names(), ["fight on ConfigMap team-1/map-13"]);
        user.reload();
        assert_eq!(names(), ["fight on ConfigMap team-1/map-13"]);

        user.tabs_to("[name=pattern]", "");
        user.types("noop");
        user.activates("button", "Clear the filters");
        assert_eq!(names().len(), 30);
        user.tabs_to("[name=state]", "");
        user.types(DOWN);
        assert_eq!(names(), ["fight on ConfigMap shop/fixed"]);
        assert!(user.text(".since").contains(" · closed "));
        user.open(format!("{report}#?pattern=noop&state=open"));
        assert_eq!(names(), ["noop on Service shop/idle"]);
    });
}

#[test]
fn the_search_reaches_every_field_and_every_suspect_and_no_selection_holds_it_back() {
    let mut objects = Vec::from_iter((0..60).map(|n| {
        let mut map = Object::named("v1", "ConfigMap", &format!("suspect-{n}"));
        fight_over(&mut map, ["left", "right"], 300.0, 3);
        map
    }));
    let mut web = Object::named("v1", "ConfigMap", "web");
    for (n, at) in beats(16, 30.0) {
        web.update(at, ["one", "two"][n % 2], json!({"data": {"colour": n % 2, "shape": n % 2}}));
    }
    let mut idle = Object::named("v1", "Service", "idle");
    beats(8, 60.0).for_each(|(_, at)| idle.apply(at, "syncer", json!({})));
    objects.extend([web, idle]);
    let report = Report::replaying(&recording(&Vec::from_iter(&objects)));
    each(&users(), |user| {
        for field in ["colour", "shape"] {
            user.open(format!("{report}#?q={field}"));
            assert_eq!(user.texts(".incident .name"), ["fight on ConfigMap shop/web"]);
        }
        user.open(format!("{report}#?q=suspect-59"));
        assert!(user.text(".counts").ends_with("60 suspicious"));
        assert_eq!(user.texts(".suspicious li").len(), 1);

        user.open(&report);
        assert_eq!(user.texts(".suspicious li").len(), 50);
        user.tabs_to("[name=pattern]", "");
        user.value_of("getSelection().selectAllChildren(document.querySelector('.open'))");
        user.types("noop");
        assert_eq!(user.texts(".incident .name"), ["noop on Service shop/idle"]);
    });
}

#[test]
fn going_back_from_an_incident_leads_to_its_row() {
    let report = thirty_findings();
    each(&users(), |user| {
        user.open(&report);
        user.tabs_to("a.name", "shop/idle");
        let scrolled = user.value_of("scrollY");
        user.clicks("a.name:focus");
        user.sees(".title:focus", "noop on Service shop/idle");
        assert_eq!(user.value_of("scrollY"), "0");
        user.check_legibility();
        user.browser.command("back", json!({}));
        user.sees("a.name:focus", "shop/idle");
        assert!(scrolled != "0" && user.value_of("scrollY") == scrolled);
    });
}

/// 130 objects in one fight, of which the first has stopped and the second has stopped and come back.
pub(crate) fn storm() -> String {
    let maps = Vec::from_iter((0..130).map(|n| {
        let mut map = Object::named("v1", "ConfigMap", &format!("map-{n:03}"));
        let spells = match n {
            0 => vec![(0.0, 7)],
            1 => vec![(0.0, 7), (900.0, 7)],
            _ => vec![(n as f64 / 10.0, 22)],
        };
        spells
            .into_iter()
            .for_each(|(start, rounds)| fight_over(&mut map, ["left", "right"], start, rounds));
        map
    }));
    let mut other = Object::named("v1", "Secret", "other");
    fight_over(&mut other, ["one", "two"], 0.0, 22);
    recording(&Vec::from_iter(maps.iter().chain([&other])))
}

#[test]
fn a_storm_counts_each_object_once_and_gives_each_member_in_full() {
    let report = Report::replaying(&storm());
    each(&users(), |user| {
        user.open(&report);
        user.activates("a.name", "fight on 129 ConfigMap objects");
        user.sees(".members h2", "129 open findings on 129 objects · 1 closed finding on 1 object");
        assert!(user.text(".card .load").contains("% of all)"));
        assert_eq!((user.texts(".members summary").len(), user.texts(".timeline").len()), (50, 1));
        user.activates("button.more", "80 are left");
        assert_eq!(user.texts(".members summary").len(), 100);
        assert_eq!(user.text("summary:focus"), user.texts(".members summary")[50]);

        // Its details are in a packed part of the file.
        user.types("/map-129");
        user.activates("summary", "shop/map-129");
        user.sees(".member .diff", "right: updated, 2026-12-01 10:22:12.920 GMT+1");
        assert_eq!(user.texts(".member .lane"), ["left", "right"]);
        assert!(user.text(".member .cause").contains("Decide which writer owns data.url"));
        user.check_legibility();

        user.activates("a", "Link to this finding");
        user.sees(".title", "fight on ConfigMap shop/map-129");
        user.open(user.address());
        user.sees(".diff", "10:22:12.920");
        user.activates("a", "fight on 129 ConfigMap objects");
        user.sees(".members h2", "129 open findings");
    });
}

#[test]
fn the_link_of_an_alert_or_a_dashboard_row_leads_to_the_incident() {
    let report = Report::replaying(&storm());
    each(&users(), |user| {
        user.open(format!(
            "{report}#find/group=&kind=ConfigMap&namespace=shop&name=map-001&pattern=fight"
        ));
        assert_eq!(user.text(".title"), "warning fight on 129 ConfigMap objects");
        assert_eq!(
            user.text(".members li:first-child [open] > summary .name"),
            "fight on ConfigMap shop/map-001"
        );
        user.sees(".member .facts", "Open before 2026-12-01 10:05:00 GMT+1");
        user.check_legibility();

        user.open(format!(
            "{report}#find/group=&kind=ConfigMap&pattern=fight&managers=left%2Cright"
        ));
        assert_eq!(user.text(".title"), "warning fight on 129 ConfigMap objects");
        user.open(format!("{report}#find/kind=Secret&namespace=-&name=other"));
        assert_eq!(user.text(".title"), "info fight on Secret shop/other");
        user.open(format!("{report}#find/pattern=fight"));
        assert_eq!(user.texts(".incident").len(), 2);
        for unknown in
            ["find/name=gone", "find/nmae=other", "find/", "finding/0", "incident/constructor"]
        {
            user.open(format!("{report}#{unknown}"));
            assert!(user.text("main").contains("It is not in this report."));
        }
    });
}

#[test]
fn the_ids_in_json_are_links_even_those_of_a_loop_that_came_back() {
    let (report, json) = (Report::replaying(&storm()), report_on(&storm(), None));
    let findings = json["findings"].as_array().unwrap().iter();
    let twice = Vec::from_iter(findings.filter(|it| it["object"]["name"] == "map-001"));
    assert_eq!(twice.len(), 2);
    each(&users(), |user| {
        for finding in &twice {
            user.open(format!("{report}#finding/{}", finding["id"].as_str().unwrap()));
            assert_eq!(user.text(".title"), "warning fight on ConfigMap shop/map-001");
            user.open(format!("{report}#incident/{}", finding["incident"].as_str().unwrap()));
            assert_eq!(user.text(".title"), "warning fight on 129 ConfigMap objects");
            user.open(format!("{report}#?q={}", finding["id"].as_str().unwrap()));
            assert!(user.text(".matching").ends_with("findings: ConfigMap shop/map-001"));
        }
    });
}
