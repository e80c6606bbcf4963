//! Watches that hang, break or expire.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use crate::{
    proxy::Treatment,
    stage::{CONTESTED, Cluster, Setup, assert_backs_off},
    support::wait_until,
};

pub(crate) fn a_hung_watch_shows_as_blind_also_when_the_retry_hangs(cluster: &Cluster) {
    // Longer than a hang can go unnoticed, as the default is.
    let close_after = Duration::from_secs(80);
    let mut setup = Setup::new(cluster, "hang");
    setup.close_after = close_after;
    let mut stage = setup.with_finding();
    stage.proxy.treat(|_| Treatment::Hang);
    stage.proxy.hang_watches();
    let hung_at = Instant::now();
    stage.end_fight();
    stage.widgets.write("unseen", "new", "1");

    stage.wait_until_blind();
    wait_until("the retry", || stage.proxy.lists() == 2);
    sleep((close_after + Duration::from_secs(2)).saturating_sub(hung_at.elapsed()));
    stage.assert_blind("the connection hangs");

    stage.proxy.heal();
    stage.expect_recovery();
    assert_eq!(stage.logged("hang.example.com failed: no answer within"), 1);
    assert_eq!(stage.writes_by("unseen"), 0);
}

pub(crate) fn a_quiet_watch_is_renewed_without_a_list_or_a_gap(cluster: &Cluster) {
    let mut stage = Setup::new(cluster, "quiet").spawn();
    stage.loopwatch.wait_until_ready();
    stage.expect_sight();
    wait_until("the renewal", || stage.proxy.requests().len() == 3);
    stage.expect_sight();

    // A load balancer that cuts idle connections is no fault either.
    sleep(Duration::from_secs(2));
    stage.proxy.close_watches();
    stage.expect_sight();
    assert_eq!((stage.proxy.lists(), stage.watch_failures()), (1, 0));
    assert_eq!(stage.total("loopwatch_writes_total"), 3);
}

pub(crate) fn a_short_gap_is_resumed_and_each_write_counts_once(cluster: &Cluster) {
    let mut stage = Setup::new(cluster, "gap").spawn();
    stage.loopwatch.wait_until_ready();
    let write = |value| stage.widgets.write("deployer", "app", value);
    ["1", "2"].into_iter().for_each(write);
    stage.expect_sight();

    stage.proxy.treat(|_| Treatment::Answer(503));
    stage.proxy.close_watches();
    stage.wait_until_blind();
    ["3", "4", "5"].into_iter().for_each(write);
    stage.proxy.heal();
    stage.expect_recovery();
    assert_eq!((stage.writes_by("deployer"), stage.proxy.lists()), (5, 1));
    assert_eq!(stage.total("loopwatch_objects"), 2);
}

pub(crate) fn a_watch_that_ends_at_once_is_retried_with_backoff(cluster: &Cluster) {
    let stage = Setup::new(cluster, "empty").with_finding();
    let before = stage.proxy.requests().len();
    stage.proxy.treat(|r| if r.is_watch() { Treatment::Answer(200) } else { Treatment::Pass });
    stage.proxy.close_watches();
    wait_until("four attempts", || {
        stage.logged("failed: the watch ends as soon as it starts") >= 4
    });
    let attempts = stage.proxy.requests().into_iter().skip(before).filter(|r| r.is_watch());
    assert_backs_off(&Vec::from_iter(attempts));

    stage.proxy.heal();
    stage.expect_recovery();
}

/// The API server says so within the stream. Something in front of it may use the HTTP status.
pub(crate) fn an_expired_version_leads_to_a_list_that_counts_no_writes(cluster: &Cluster) {
    let too_old = Treatment::EditRequest(r"resourceVersion=\d+", "resourceVersion=1");
    for (name, expiry) in [("expired", too_old), ("gone", Treatment::Answer(410))] {
        let setup = Setup::new(cluster, name);
        for name in ["changed", "deleted", "kept"] {
            setup.widgets.write("helm", name, "1");
        }
        let mut stage = setup.with_finding();
        stage.proxy.treat(move |r| if r.is_watch() { expiry } else { Treatment::Answer(503) });
        stage.proxy.close_watches();
        wait_until("the expiry", || stage.logged("fell too far behind") > 0);
        let writes = stage.total("loopwatch_writes_total");
        stage.widgets.write("unseen", "changed", "2");
        stage.widgets.write("unseen", "created", "1");
        stage.expect_blindness("status 503");
        stage.widgets.delete("deleted");
        stage.widgets.delete(CONTESTED);

        stage.proxy.heal();
        wait_until("the watch to recover", || stage.total("loopwatch_watch_up") == 1);
        assert_eq!(stage.total("loopwatch_objects"), 3);
        assert_eq!((stage.total("loopwatch_finding"), stage.closings()), (0, 1));
        stage.expect_sight();
        assert_eq!(stage.total("loopwatch_writes_total"), writes + 1);
        assert_eq!(stage.total("loopwatch_missed_changes_total"), 4);
        wait_until("the log", || stage.logged("Writes were missed") == 1);
    }
}

pub(crate) fn a_list_that_fails_halfway_sweeps_nothing(cluster: &Cluster) {
    let setup = Setup::new(cluster, "halfway");
    for name in ["a", "b", "c", "d"] {
        setup.widgets.write("helm", name, "1");
    }
    let mut stage = setup.with_finding();
    let before = stage.proxy.requests().len();
    let small_pages = Treatment::EditRequest(r"limit=\d+", "limit=2");
    let mut endings =
        [Treatment::CutOff, Treatment::Answer(410), Treatment::Answer(500)].into_iter().cycle();
    stage.proxy.treat(move |request| match request {
        _ if request.is_watch() => Treatment::Answer(410),
        _ if request.target.contains("continue=") => endings.next().unwrap(),
        _ => small_pages,
    });
    stage.proxy.close_watches();
    stage.wait_until_blind();
    stage.widgets.write("unseen", "a", "2");
    let writes = stage.total("loopwatch_writes_total");
    wait_until("each kind of failure", || stage.logged("status 500") > 0);
    let failures = stage.loopwatch.log_lines("the watch of");
    let reasons = ["not what a Kubernetes API server sends", "too far behind", "status 500"];
    let in_turn =
        |lines: &[String]| lines.iter().zip(reasons).all(|(line, why)| line.contains(why));
    assert!(failures.windows(reasons.len()).any(in_turn), "{failures:#?}");
    stage.expect_blindness("cannot watch widgets");
    assert_eq!(stage.total("loopwatch_objects"), 5);
    let attempts = stage.proxy.requests().into_iter().skip(before);
    assert_backs_off(&Vec::from_iter(attempts.filter(|r| !r.target.contains("continue="))));

    stage.proxy.treat(move |_| small_pages);
    stage.expect_recovery();
    assert_eq!(stage.total("loopwatch_writes_total"), writes + 1);
    assert_eq!(stage.total("loopwatch_objects"), 6);
}
