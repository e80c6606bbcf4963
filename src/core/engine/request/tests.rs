//! What only a live run has: reviews, late batches, and feeds that fall silent.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{
    core::{
        coverage::Omission,
        engine::{Engine, Outcome},
    },
    model::{
        config::Config,
        feed::Feed,
        finding::{Ending, Finding},
        limits::{self, Limit},
        observation::Observation,
        request::{Answer, Known, Manager, Others, Request, Target, Verb},
        time::Time,
    },
    testing::*,
};

struct Live {
    engine: Engine,
    now: i64,
    closed: Vec<Finding>,
}

#[derive(Clone)]
struct Client {
    account: &'static str,
    manager: Manager,
    feed: Feed,
    object: Value,
}

fn client(account: &'static str, manager: Manager) -> Client {
    let entries = json!([{"manager": "syncer", "operation": "Apply"}]);
    let object =
        json!({"metadata": {"name": "web", "resourceVersion": "7", "managedFields": entries}});
    Client { account, manager, feed: Feed::Admission, object }
}

impl Live {
    fn new(config: &str) -> Self {
        Self {
            engine: Engine::new(Config::parse(config).unwrap(), Default::default()).live(),
            now: 0,
            closed: Vec::new(),
        }
    }

    fn observe(&mut self, observation: Observation<'_>) {
        for outcome in self.engine.observe(at(self.now), observation) {
            if let Outcome::Closed(finding, _) = outcome {
                self.closed.push(finding);
            }
        }
    }

    /// Time passes, and the feed is heard every so many seconds.
    fn wait(&mut self, seconds: i64, heard: Option<(Feed, i64)>) {
        for _ in 0..seconds {
            self.now += 1;
            self.observe(Observation::Tick);
            if let Some((feed, _)) = heard.filter(|(_, every)| self.now % every == 0) {
                self.observe(Observation::Heard(feed));
            }
        }
    }

    /// An unstored write that was answered at that second arrives.
    fn send(&mut self, client: &Client, second: i64) {
        self.send_at(client, at(second));
    }

    fn send_at(&mut self, client: &Client, at: Time) {
        let text = client.object.to_string();
        self.observe(Observation::Requested(&Request {
            feed: client.feed,
            at,
            verb: if client.feed == Feed::Audit { Verb::Patch } else { Verb::UpdateOrPatch },
            manager: &client.manager,
            user: client.account,
            target: Target::Object,
            sent_version: "",
            body: None,
            answer: &Answer::Unstored,
            object: &document(&text),
            known: Known::Everything,
            others: Others::Watched,
        }));
        self.observe(Observation::Heard(client.feed));
    }

    fn resend(&mut self, client: &Client, period: i64) -> usize {
        for _ in 0..12 {
            self.wait(period, None);
            self.send(client, self.now);
        }
        self.open()
    }

    fn open(&self) -> usize {
        self.engine.view().findings().count()
    }
}

#[test]
fn a_review_is_routine_if_it_may_be_a_timers_patch() {
    let stated = |name: &str| Manager::Stated(name.into());
    for (account, manager, period, findings) in [
        ("operator", Manager::Unknown, 30, 1),
        ("operator", Manager::Unknown, 60, 0),
        ("gitops", stated("syncer"), 180, 0),
        ("gitops", stated("syncer"), 30, 0),
        ("gitops", stated("syncer"), 3, 1),
        ("admin", stated("kubectl-client-side-apply"), 30, 0),
        ("admin", stated("kubectl-replace"), 30, 1),
        ("admin", stated("kubectl-replace"), 300, 0),
        ("system:serviceaccount:kube-system:endpoint-controller", Manager::Unknown, 3, 0),
        ("system:node:worker-1", Manager::Unknown, 3, 0),
        ("system:serviceaccount:kube-system:add-on-controller", Manager::Unknown, 3, 1),
    ] {
        assert_eq!(
            Live::new("{}").resend(&client(account, manager), period),
            findings,
            "{account} every {period}s"
        );
    }
}

/// The findings, the writes and the second tries, after 12 rounds of reviews. Each review of a
/// round has its milliseconds since the round began, and whether the object has moved on.
fn after_reviews(period: u64, round: &[(u64, bool)]) -> (usize, u64, u64) {
    let (mut live, mut syncer) =
        (Live::new("{}"), client("gitops", Manager::Stated("syncer".into())));
    let mut version = 0;
    for start in (1..=12).map(|n| n * period) {
        for (after, has_moved) in round {
            live.wait((start + after).div_ceil(1_000) as i64 - live.now, None);
            version += u64::from(*has_moved);
            syncer.object["metadata"]["resourceVersion"] = version.to_string().into();
            live.send_at(&syncer, at(0).plus(Duration::from_millis(start + after)));
        }
    }
    let view = live.engine.view();
    let retries = view.omissions().find(|(omission, _)| *omission == Omission::Retries);
    let writes = view.counts().writes_by_object().map(|(_, writes)| writes).sum();
    (live.open(), writes, retries.map_or(0, |(_, total)| total))
}

#[test]
fn the_servers_second_try_is_no_write_of_the_client() {
    for gap in [3, 40, 900] {
        assert_eq!(after_reviews(8_000, &[(0, true), (gap, true)]), (0, 12, 12), "{gap} ms");
        // The server tries again only if the object has moved on.
        let (_, writes, retries) = after_reviews(8_000, &[(0, true), (gap, false)]);
        assert_eq!((writes, retries), (24, 0), "{gap} ms");
    }
    assert_eq!(after_reviews(8_000, &[(0, true), (1_500, true)]), (1, 24, 0));
}

#[test]
fn a_review_after_the_senders_own_write_is_no_second_try() {
    let retries = ["syncer", "other"].map(|last_writer| {
        let (mut live, mut syncer) =
            (Live::new("{}"), client("gitops", Manager::Stated("syncer".into())));
        for version in 1..=2 {
            let metadata = &mut syncer.object["metadata"];
            metadata["resourceVersion"] = version.to_string().into();
            metadata["managedFields"] =
                json!([{"manager": last_writer, "time": at(0).to_string()}]);
            live.send_at(&syncer, at(0).plus(Duration::from_millis(version)));
        }
        live.engine.view().omissions().any(|(omission, _)| omission == Omission::Retries)
    });
    assert_eq!(retries, [false, true]);
}

#[test]
fn a_loop_on_a_busy_object_is_found_and_a_write_has_two_tries_at_most() {
    assert_eq!(after_reviews(3_000, &[(0, true), (5, true)]), (1, 12, 12));
    assert_eq!(after_reviews(8_000, &[(0, true), (5, true), (10, true), (15, true)]), (0, 24, 24));
    // Before the second review, nothing shows the client's pace.
    assert_eq!(after_reviews(200, &[(0, true)]), (0, 11, 1));
}

#[test]
fn an_account_is_ignored_as_its_manager_would_be() {
    assert_eq!(
        Live::new("ignore: [{manager: 'op*'}]").resend(&client("operator", Manager::Unknown), 3),
        0
    );
}

#[test]
fn a_late_batch_keeps_the_times_of_its_requests() {
    for (period, findings) in [(6, 0), (2, 1)] {
        let (mut live, patcher) = (Live::new("{}"), client("a", Manager::Stated("patcher".into())));
        let patcher = Client { feed: Feed::Audit, ..patcher };
        for _ in 0..20 {
            live.wait(30, None);
            (live.now - 30..live.now)
                .step_by(period)
                .for_each(|second| live.send(&patcher, second));
        }
        assert_eq!((live.open(), live.closed.len()), (findings, 0));
    }
}

#[test]
fn only_time_in_which_its_own_feed_works_closes_a_finding() {
    let mut live = Live::new("{}");
    assert_eq!(live.resend(&client("operator", Manager::Unknown), 3), 1);
    live.wait(3_600, Some((Feed::Audit, 1)));
    assert!(live.open() == 1 && !live.engine.view().hears(Feed::Admission));
    live.wait(100, Some((Feed::Admission, 15)));
    live.observe(Observation::Missed(Feed::Admission));
    live.wait(110, Some((Feed::Admission, 15)));
    assert!(live.open() == 1 && live.engine.view().hears(Feed::Admission));
    live.wait(30, Some((Feed::Admission, 15)));
    assert_eq!(live.closed[0].closed.map(|(_, ending)| ending), Some(Ending::Stopped));
}

#[test]
fn a_cured_loop_closes_though_the_tool_goes_on_applying() {
    let (mut live, syncer) = (Live::new("{}"), client("gitops", Manager::Stated("syncer".into())));
    assert_eq!((live.resend(&syncer, 3), live.resend(&syncer, 50)), (1, 0));
}

#[test]
fn a_finding_keeps_its_feed_through_a_restart_and_says_if_that_is_turned_off() {
    let mut live = Live::new("{}");
    live.resend(&client("operator", Manager::Unknown), 3);
    let mut next = Live { now: live.now + 9_000, ..Live::new("{}") };
    next.engine.restore(live.engine.view().memory(), &Default::default());
    next.observe(Observation::Unfed(Feed::Audit));
    next.wait(100, Some((Feed::Admission, 1)));
    assert_eq!(next.open(), 1);
    next.observe(Observation::Unfed(Feed::Admission));
    assert_eq!(
        next.closed[0].closed.map(|(_, ending)| ending),
        Some(Ending::Unfed(Feed::Admission))
    );
}

#[test]
fn the_senders_that_are_remembered_are_bounded() {
    let (mut live, mut caller) = (Live::new("{}"), client("system:node:a", Manager::Unknown));
    for n in 0..limits::SENDERS + 2 {
        caller.object = json!({"metadata": {"name": n.to_string()}});
        live.send(&caller, 0);
    }
    assert!(live.engine.view().limits_reached().contains(&(Limit::Senders, 1)));
}
