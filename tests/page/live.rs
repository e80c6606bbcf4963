//! The live page over time: refreshes, a fix, and restarts.

use std::collections::BTreeSet;

use crate::{
    stage::Cluster,
    support::wait_until,
    user::{LEFT, User, each, users},
};

const ONLY_MAPS: &[&str] = &["--resources=configmaps"];

fn top_of(user: &User, element: &str) -> i64 {
    user.value_of(&format!("Math.round({element}.getBoundingClientRect().top)")).parse().unwrap()
}

#[test]
fn place_selection_filters_and_open_sections_stay_through_refreshes() {
    let (cluster, users) = (Cluster::start(), users());
    let _loopwatch = cluster.loopwatch(&cluster.admin(), ONLY_MAPS);
    (1..=8).for_each(|n| cluster.start_fight(&format!("shop-map-{n}")));
    let second = "document.querySelectorAll('.member .summary')[1]";
    let snapshot = |user: &User| {
        let selected = user.value_of("getSelection()");
        let focused = user.value_of("document.activeElement.ariaLabel");
        let rows = user.texts("summary .name").into_iter().filter(|row| !row.contains("new"));
        let (open, diff) = (user.texts("[open] > summary .name"), user.texts(".diff")[1].clone());
        let chosen = diff.split('(').next().unwrap().to_owned();
        format!("{:?}", (selected, focused, Vec::from_iter(rows), open, chosen, user.address()))
    };
    each(&users, |user| {
        user.open(cluster.page());
        user.sees(".incident", "fight on 8 ConfigMap objects");
        user.activates("a.name", "");
        user.sees(".members h2", "8 open findings");
        user.types("/map");
        user.activates("details:not([open]) summary", "");
        user.tabs_to(".mark input", "");
        user.types(LEFT);
        // Its count of repeats changes with every refresh.
        user.value_of(&format!("{second}.scrollIntoView({{block: 'center'}})"));
        user.value_of(&format!("getSelection().selectAllChildren({second})"));
        user.value_of("window.isTheSameDocument = true");
    });
    let before = users.each_ref().map(|user| (snapshot(user), top_of(user, second)));
    assert!(before[0].0.contains("times, about every"), "{before:?}");

    // One more member, the end of those that are being read, and a notice that moves everything down.
    cluster.start_fight("shop-map-new");
    each(&users, |user| user.sees(".members h2", "9 open findings"));
    let read = users.iter().flat_map(|user| user.texts("[open] > summary .name"));
    let read = BTreeSet::from_iter(read.map(|name| name.split_once('/').unwrap().1.to_owned()));
    read.iter().for_each(|name| cluster.end_fight(name));
    each(&users, |user| user.sees(".members h2", &format!("{} closed findings", read.len())));
    let mut cluster = cluster;
    cluster.plane.kill_server();
    each(&users, |user| user.sees(".blind", "cannot be seen now"));
    for (user, (seen, top)) in users.iter().zip(before) {
        assert_eq!(snapshot(user), seen);
        let now = top_of(user, second);
        assert!((now - top).abs() <= 2, "from {top} to {now}");
        assert_eq!(
            user.value_of("window.isTheSameDocument && document.querySelector('[name=q]').value"),
            "map"
        );
    }

    each(&users, |user| {
        assert!(user.text("#held:not([hidden])").contains("out of date"));
        user.check_legibility();
        let held = user.value_of(&format!("{second}.innerText"));
        user.value_of("getSelection().removeAllRanges()");
        wait_until("the notice to go", || user.texts("#held:not([hidden])").is_empty());
        assert_ne!(user.value_of(&format!("{second}.innerText")), held);
        user.activates("button", "Paused: follow again");
        assert!(!user.text("main").contains("Paused"));
    });
}

#[test]
fn what_is_being_read_stays_when_its_incident_grows_or_another_has_its_labels() {
    let (cluster, users) = (Cluster::start(), users());
    let _loopwatch = cluster.loopwatch(&cluster.admin(), ONLY_MAPS);
    cluster.start_fight("shop-first");
    // Half come from the overview, and half from an alert.
    let (browsing, alerted) = users.split_at(2);
    each(browsing, |user| {
        user.open(cluster.page());
        user.sees(".incident", "shop-first");
        user.activates("a.name", "");
    });
    each(alerted, |user| user.open(format!("{}#find/pattern=fight", cluster.page())));
    each(&users, |user| {
        user.sees(".title", "fight on ConfigMap shop/shop-first");
        user.tabs_to("button", "Copy link");
    });
    for (name, counts) in [("other-map", "2 open incidents"), ("shop-second", "3 findings")] {
        cluster.start_fight(name);
        each(&users, |user| {
            user.sees(".counts", counts);
            assert!(user.text(".title").ends_with("fight on ConfigMap shop/shop-first"));
            assert_eq!(user.text("button:focus"), "Copy link");
        });
    }
    each(&users, |user| {
        assert!(user.address().contains("#finding/"));
        user.activates(".attribution a", "and 1 more object");
        user.sees(".members h2", "2 open findings on 2 objects");
    });
}

#[test]
fn a_link_outlives_a_reload_a_restart_and_the_fix() {
    let (cluster, users) = (Cluster::start(), users());
    let mut loopwatch = cluster.loopwatch(&cluster.admin(), ONLY_MAPS);
    ["db-settings", "web-settings"].into_iter().for_each(|name| cluster.start_fight(name));
    let sender = &users[0];
    // Over plain HTTP, a browser has no `navigator.clipboard`.
    sender.open(cluster.page().replace("127.0.0.1", "insecure.test"));
    sender.sees(".counts", "2 open incidents · 2 findings on 2 objects");
    sender.activates("a.name", "db-settings");
    sender.activates("button", "Copy link");
    sender.sees("button:focus", "Copied");
    sender.open(cluster.page());
    let link =
        sender.value_of("navigator.clipboard.readText()").replace("insecure.test", "127.0.0.1");
    assert!(link.starts_with(&format!("{}#finding/", cluster.page())), "{link}");

    let opened =
        |user: &User| user.value_of("document.querySelectorAll('.milestones time')[1].dateTime");
    each(&users, |user| {
        user.open(&link);
        user.reload();
        user.sees(".title", "fight on ConfigMap shop/db-settings");
        let repeats = user.text(".summary");
        wait_until("a refresh", || user.text(".summary") != repeats);
    });
    let opened_at = opened(sender);

    loopwatch.process.terminate();
    each(&users, |user| {
        user.sees(
            ".blind",
            "It cannot be reached. If you use kubectl port-forward, start that again.",
        );
        assert!(!user.text(".blind").contains("fetch"));
    });
    let mut loopwatch = cluster.loopwatch(&cluster.admin(), ONLY_MAPS);
    each(&users, |user| wait_until("loopwatch to answer", || user.texts(".blind").is_empty()));

    cluster.end_fight("db-settings");
    let is_closed = |user: &User| {
        user.sees(".title", "closed fight on ConfigMap shop/db-settings");
        assert_eq!(user.texts(".milestones dt")[1..], ["Opened", "Last write", "Closed"]);
        assert!(user.text(".ending").starts_with("Closed: no repeat for"));
        assert_eq!(
            user.text(".counts"),
            "1 open incident · 1 finding on 1 object · 1 closed finding"
        );
        assert_eq!(opened(user), opened_at);
    };
    each(&users, is_closed);
    loopwatch.process.terminate();
    let _loopwatch = cluster.loopwatch(&cluster.admin(), ONLY_MAPS);
    each(&users, |user| {
        user.open(&link);
        is_closed(user);
        user.activates("nav a", "Incidents");
        user.sees(".past .name", "db-settings");
        assert_eq!(user.texts("main h2"), ["Open, the worst first", "Closed, the latest first"]);
        assert_eq!(user.value_of("document.title"), "1 open incident · local · loopwatch");
    });

    cluster.start_fight("db-settings");
    each(&users, |user| {
        user.open(&link);
        user.sees(".facts", "Open before");
        assert_eq!(user.text(".counts"), "2 open incidents · 2 findings on 2 objects");
    });
}
