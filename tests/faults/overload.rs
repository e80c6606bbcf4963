//! An API server that has too much to do.

use std::{collections::HashSet, thread::sleep, time::Duration};

use crate::{
    proxy::Treatment,
    stage::{Cluster, Setup, assert_backs_off},
    support::wait_until,
};

pub(crate) fn throttled_requests_back_off_and_honour_retry_after(cluster: &Cluster) {
    const RETRY_AFTER: u64 = 3;
    let mut stage = Setup::new(cluster, "throttled").with_finding();
    let before = stage.proxy.requests().len();
    let before_for_namespaces = stage.proxy.requests_for_namespaces().len();
    stage.proxy.treat(|_| Treatment::Throttle { retry_after: RETRY_AFTER });
    stage.proxy.close_watches();
    stage.expect_blindness("overloaded");
    wait_until("six attempts", || stage.proxy.requests().len() >= before + 6);
    let attempts = &stage.proxy.requests()[before..];
    assert_backs_off(attempts);
    assert_backs_off(&stage.proxy.requests_for_namespaces()[before_for_namespaces..]);
    assert!((attempts[1].at - attempts[0].at).as_secs() >= RETRY_AFTER);
    stage.widgets.write("unseen", "new", "1");

    // The gap has become too long to resume.
    stage.proxy.heal();
    stage.expect_recovery();
    assert_eq!(stage.writes_by("unseen"), 0);
}

pub(crate) fn a_throttled_start_waits(cluster: &Cluster) {
    let mut setup = Setup::new(cluster, "start");
    // A bare name is an error unless its group has answered.
    setup.resources = "daemonsets".into();
    let mut refused = HashSet::new();
    setup.proxy.treat(move |request| match refused.insert(request.target.clone()) {
        true => Treatment::Throttle { retry_after: 1 },
        false => Treatment::Pass,
    });
    let mut stage = setup.spawn();
    stage.loopwatch.wait_until_ready();
    assert_eq!((stage.total("loopwatch_watch_up"), stage.logged("does not answer")), (1, 0));
}

pub(crate) fn start_up_lists_a_few_kinds_at_a_time(cluster: &Cluster) {
    let mut setup = Setup::new(cluster, "few");
    setup.resources = "*".into();
    setup.proxy.treat(|r| if r.is_list() { Treatment::Hang } else { Treatment::Pass });
    let stage = setup.spawn();
    let lists = || stage.proxy.lists() + stage.proxy.requests_for_namespaces().len();
    wait_until("the first lists", || lists() >= 4);
    sleep(Duration::from_secs(3));
    assert_eq!(lists(), 4);
    assert!(stage.loopwatch.series("loopwatch_watch_up", &[]).len() > 20);
    assert!(stage.loopwatch.get("/livez").is_some() && stage.loopwatch.get("/readyz").is_none());
}
