use proptest::prelude::*;

use super::*;
use crate::testing::seeded;

/// As Kubernetes 1.34 prints it, but for the padding.
const HEADER: &str = "PriorityLevelName, FlowSchemaName,   QueueIndex, RequestIndexInQueue, FlowDistingsher, ArriveTime, InitialSeats, FinalSeats, AdditionalLatency, StartTime, UserName, Verb, APIPath, Namespace, Name, APIVersion, Resource, SubResource";

/// `request` is the verb, path, namespace, name, version, resource and subresource.
fn row(millis: u32, account: &str, request: &str) -> String {
    let at = format!("2027-01-04T09:00:00.{millis:03}Z");
    format!(
        "low, service-accounts,  9, -1, {account}, {at}, 1, 0, 0s, {at}, {account},   {request}"
    )
}

fn dump(millis: u32, rows: &[String]) -> String {
    let own = row(millis, "own", &format!("get, {DUMP_PATH}, , , , , "));
    [&[HEADER.into()], rows, &[own]].concat().join("\n")
}

fn status_patch(millis: u32, account: &str, name: &str) -> String {
    let path = format!("/apis/apps/v1/namespaces/shop/deployments/{name}/status");
    row(millis, account, &format!("patch, {path}, shop, {name}, v1, deployments, status"))
}

#[test]
fn a_request_in_two_dumps_counts_once_with_both_of_its_ages() {
    let mut tally = Tally::default();
    tally.add(&dump(110, &[status_patch(100, "a", "web")])).unwrap();
    tally.add(&dump(140, &[status_patch(100, "a", "web")])).unwrap();
    let sample = tally.into_sample(2).unwrap();
    let [seen] = &sample.sightings[..] else { panic!("{sample:?}") };
    assert_eq!(seen.route, Route::new(ApiVerb::Patch, "apps", "deployments", "status"));
    assert_eq!((&*seen.account, &*seen.address.to_string()), ("a", "shop/web"));
    assert_eq!((seen.requests, seen.rows, sample.dumps, &*sample.own_account), (1, 2, 1.0, "own"));
    assert!(((seen.log_ages / 2.0).exp() - 0.02).abs() < 1e-9);
}

#[test]
fn another_samplers_request_is_not_taken_for_its_own() {
    let (mut tally, other) =
        (Tally::default(), row(9, "other", &format!("get, {DUMP_PATH}, , , , , ")));
    for dump in [dump(1, &[]), dump(8, &[other])] {
        tally.add(&dump).unwrap();
    }
    let Sample { own_account, sightings, .. } = tally.into_sample(1).unwrap();
    assert_eq!((&*own_account, &*sightings[0].account), ("own", "other"));
}

#[test]
fn a_dump_without_its_own_request_is_from_an_old_server() {
    let mut tally = Tally::default();
    assert_eq!(
        tally.add(&format!("{HEADER}\n{}", status_patch(1, "a", "web"))),
        Err(NoSamples::OnlyQueued)
    );
    assert_eq!(tally.add("<html>Sign in</html>"), Err(Failure::Garbled.into()));
    assert!(tally.into_sample(1).is_none());
}

#[test]
fn rows_beyond_the_limit_are_counted_as_dropped() {
    let rows = (0..2 * MAX_SIGHTINGS + 7).map(|n| status_patch(1, "a", &n.to_string()));
    let mut tally = Tally::default();
    tally.add(&dump(5, &Vec::from_iter(rows))).unwrap();
    assert_eq!((tally.is_full(), tally.dropped_rows), (true, 7));
}

proptest! {
    #![proptest_config(seeded())]

    /// A client chooses the name in its request, and nothing in a dump is quoted.
    #[test]
    fn an_odd_name_is_read_or_dropped_and_never_shifts_the_account(name in r"([a-z]{1,3}|, |,|\t|\n|.){1,8}") {
        let mut tally = Tally::default();
        tally.add(&dump(9, &[status_patch(1, "odd", &name), status_patch(2, "plain", "web")])).unwrap();
        let accounts = Vec::from_iter(tally.sightings.keys().map(|key| &*key.0));
        prop_assert!(accounts.contains(&"plain") && accounts.iter().all(|it| ["odd", "plain"].contains(it)));
        prop_assert!(accounts.contains(&"odd") || tally.dropped_rows > 0);
    }
}
