use proptest::prelude::*;

use super::*;
use crate::testing::{seconds, seeded};

fn requests(verb: &str, resource: &str, code: u16, count: u32) -> String {
    let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    let (resource, group) = resource.split_once('.').unwrap_or((resource, ""));
    format!(
        r#"{REQUESTS}{{code="{code}",component="apiserver",dry_run="",group="{group}",resource="{resource}",scope="resource",subresource="{subresource}",verb="{verb}",version="v1"}} {count}"#
    )
}

fn scrape(lines: &[String]) -> Counters {
    let start = [format!("{STARTED} 1.79911560012e+09"), requests("GET", "nodes", 200, 1)];
    Counters::read([&start, lines].concat().join("\n").as_bytes()).unwrap()
}

/// The rates if all of this was counted in ten seconds.
fn rates(lines: &[String]) -> BTreeMap<Counter, Rates> {
    let mut sum = RateSum::default();
    sum.add(&scrape(&[]), &scrape(lines), seconds(10));
    sum.into_period(seconds(10), 0).unwrap().rates
}

fn route(verb: ApiVerb, group: &str, plural: &str) -> Counter {
    Counter::Route(Route::new(verb, group, plural, ""))
}

#[test]
fn unstored_writes_are_those_that_etcd_did_not_get_whatever_it_calls_them() {
    for (resource, labels) in [
        ("deployments.apps", r#"type="*apps.Deployment""#),
        ("deployments.apps", r#"type="deployments.apps""#),
        ("deployments.apps", r#"group="apps",resource="deployments""#),
        ("widgets.example.com", r#"type="*unstructured.Unstructured""#),
    ] {
        let rates = rates(&[
            requests("PUT", resource, 200, 100),
            requests("APPLY", &format!("{resource}/status"), 200, 20),
            requests("PUT", resource, 409, 50),
            requests("PUT", resource, 200, 70).replace(r#"dry_run="""#, r#"dry_run="All""#),
            format!(r#"{ETCD}{{operation="update",{labels}}} 30"#),
            format!(r#"{ETCD}{{operation="get",{labels}}} 500"#),
        ]);
        let (plural, group) = resource.split_once('.').unwrap();
        let expected = Rates {
            accepted: 10.0,
            dry_runs: 7.0,
            refused: [(409, 5.0)].into(),
            bytes: 0.0,
            listed: None,
            etcd_updates: Some(3.0),
            unstored: 9.0,
            changes: 3.0,
        };
        assert_eq!(rates[&route(ApiVerb::Update, group, plural)], expected, "{labels}");
    }
}

#[test]
fn a_resource_that_etcd_does_not_count_has_no_unstored_writes() {
    let rates = rates(&[requests("PUT", "widgets.example.com", 200, 100)]);
    assert_eq!(rates[&route(ApiVerb::Update, "example.com", "widgets")].unstored, 0.0);
}

#[test]
fn listed_objects_come_from_etcd_and_from_the_cache() {
    let (old, new) =
        ([r#"resource="nodes""#, r#"resource_prefix="/minions""#], r#"group="",resource="nodes""#);
    for labels in [old, [new; 2]] {
        let lines = [0, 1].map(|n| format!("{}{{{}}} 400", LISTED[n], labels[n]));
        let rates = rates(&[&lines[..], &[requests("LIST", "nodes", 200, 10)]].concat());
        assert_eq!(rates[&route(ApiVerb::List, "", "nodes")].listed, Some(80.0));
    }
}

#[test]
fn what_no_route_counts_is_forbidden_or_other() {
    let rates = rates(&[
        requests("LIST", "pods", 200, 100),
        format!(r#"{AUTHORIZATIONS}{{result="no-opinion"}} 30"#),
        format!(r#"{AUTHORIZATIONS}{{result="allowed"}} 170"#),
        format!(r#"{DISPATCHED}{{flow_schema="a",priority_level="b"}} 200"#),
    ]);
    assert_eq!([Counter::Forbidden, Counter::Other].map(|it| rates[&it].total()), [3.0, 7.0]);
}

#[test]
fn servers_add_up_and_a_counter_that_falls_adds_nothing() {
    let (mut sum, lists) = (RateSum::default(), |n| scrape(&[requests("LIST", "pods", 200, n)]));
    for (before, after, between) in [(100, 200, 10), (0, 100, 20), (900, 5, 10)] {
        sum.add(&lists(before), &lists(after), seconds(between));
    }
    let rates = sum.into_period(seconds(10), 0).unwrap().rates;
    assert_eq!(rates[&route(ApiVerb::List, "", "pods")].total(), 15.0);
}

#[test]
fn another_programs_answer_is_refused() {
    for text in ["", "<html>Sign in</html>", "process_start_time_seconds 5\nproxy_requests_total 9"]
    {
        assert_eq!(Counters::read(text.as_bytes()).err(), Some(Failure::Garbled), "{text}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_damaged_line_spoils_no_other(cut in 0..150_usize, tail in r#"[{}",=\\ a-z0-9.+-]{0,8}| NaN| \+Inf| -1|.{0,4}"#) {
        let damaged = String::from_iter(requests("GET", "secrets", 200, 7).chars().take(cut)) + &tail;
        let rates = rates(&[damaged, requests("LIST", "pods", 200, 100)]);
        prop_assert_eq!(rates[&route(ApiVerb::List, "", "pods")].total(), 10.0);
        prop_assert!(rates.values().all(|it| it.total().is_finite() && it.total() > 0.0));
    }
}
