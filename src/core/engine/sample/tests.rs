//! Loops and healthy traffic as the server's counters and samples show them, under many seeds.

use fastrand::Rng;

use super::*;
use crate::{
    model::{
        cause::Code,
        config::Config,
        finding::Diagnosis,
        object::Kind,
        observation::Observation,
        query::Wishes,
        route::ApiVerb::{Create, Get, List, Patch, Update},
        traffic::{Examined, Rates},
    },
    testing::{
        at,
        traffic::{Ends::*, Sender, period, sender},
    },
};

const SEEDS: u64 = 15;

struct Cluster {
    engine: Engine,
    chance: Rng,
    seconds: i64,
    sight: Sight,
    has_samples: bool,
    sampled: u32,
}

impl Cluster {
    fn new(seed: u64) -> Self {
        let (engine, chance) =
            (Engine::new(Config::default(), Wishes::default()).live(), Rng::with_seed(seed));
        let sight = Sight::Unwatched;
        Self { engine, chance, seconds: 1_800_000_000, sight, has_samples: true, sampled: 0 }
    }

    fn run(&mut self, minutes: u32, senders: &[Sender]) -> &mut Self {
        self.scrape(3 * minutes, senders)
    }

    fn scrape(&mut self, periods: u32, senders: &[Sender]) -> &mut Self {
        let examined = |Sender { route: Route { resource, .. }, .. }: &Sender| {
            let kind = Kind::guess(&resource.group, &resource.plural, std::iter::empty());
            (resource.clone(), Examined { kind, api_version: "v1".into(), sight: self.sight })
        };
        let (resources, has_samples) = (senders.iter().map(examined).collect(), self.has_samples);
        let interest = Interest { resources, has_samples, ..Interest::default() };
        for _ in 0..periods {
            let samples = has_samples && self.engine.view().wants_samples();
            self.sampled += u32::from(samples);
            for _ in 0..10 {
                self.seconds += 2;
                self.engine.observe(at(self.seconds), Observation::Tick);
            }
            let period = period(senders, samples.then_some(&mut self.chance));
            self.engine.observe(at(self.seconds), Observation::Scraped(&period, &interest));
        }
        self
    }

    /// Each open finding as "pattern object accounts suspects".
    fn found(&self) -> Vec<String> {
        let gist = |it: &Diagnosis| {
            let [users, suspects] = [&it.users, &it.suspects].map(|names| names.join(","));
            format!("{} {} [{users}] [{suspects}]", it.pattern.name(), it.object.address())
        };
        let mut found = Vec::from_iter(self.engine.view().findings().map(|it| gist(&it.diagnosis)));
        found.sort();
        found
    }
}

#[track_caller]
fn after(minutes: u32, senders: &[Sender], expected: &[&str]) {
    for seed in 0..SEEDS {
        assert_eq!(Cluster::new(seed).run(minutes, senders).found(), expected, "seed {seed}");
    }
}

/// Nothing opens at any time in half an hour.
#[track_caller]
fn healthy(senders: &[Sender]) {
    for seed in 0..3 {
        let mut cluster = Cluster::new(seed);
        for minute in 0..30 {
            assert_eq!(cluster.run(1, senders).found(), [""; 0], "seed {seed}, minute {minute}");
        }
    }
}

#[test]
fn each_kind_of_waste_is_named_within_four_minutes() {
    after(4, &[sender("a", Update, 10.0, Unstored)], &["silent shop/a [a] []"]);
    after(4, &[sender("a", Update, 10.0, Refused(409))], &["rejected shop/a [a] []"]);
    after(4, &[sender("a", Create, 10.0, Refused(422))], &["rejected shop/* [a] []"]);
    after(4, &[sender("a", Patch, 20.0, Forbidden)], &["rejected shop/a [a] []"]);
    after(4, &[sender("a", Get, 30.0, Answered)], &["reads shop/a [a] []"]);
    let lister = Sender { takes: 0.017, ..sender("a", List, 5.0, Answered) };
    after(4, &[lister], &["reads shop/* [a] []"]);
}

#[test]
fn a_sampled_loops_start_is_known_only_if_its_route_was_calm_before() {
    let lister = |name, rate| Sender { takes: 0.017, ..sender(name, List, rate, Answered) };
    for (calm_minutes, rate_before, is_known) in [(0, 0.0, false), (5, 0.1, true), (5, 1.5, false)]
    {
        for seed in 0..SEEDS {
            let mut cluster = Cluster::new(seed);
            cluster.run(calm_minutes, &[lister("a", rate_before)]).run(4, &[lister("a", 5.0)]);
            let starts =
                Vec::from_iter(cluster.engine.view().findings().map(|it| it.has_known_start));
            assert_eq!(starts, [is_known], "{rate_before} a second before, seed {seed}");
        }
    }
}

#[test]
fn a_healthy_client_on_the_same_route_is_not_named() {
    let worker =
        |verb, ends| Sender { objects: (5_000, "job"), ..sender("worker", verb, 8.0, ends) };
    after(4, &[sender("a", Get, 30.0, Answered), worker(Get, Answered)], &["reads shop/a [a] []"]);
    let senders = [sender("a", Update, 30.0, Unstored), worker(Update, Stored)];
    after(4, &senders, &["silent shop/a [a] []"]);
}

#[test]
fn two_clients_whose_writes_end_differently_are_only_suspects() {
    let senders = [sender("a", Update, 10.0, Unstored), sender("b", Update, 10.0, Refused(409))];
    after(5, &senders, &["rejected shop/* [] [a,b]", "silent shop/* [] [a,b]"]);
}

#[test]
fn a_client_that_stores_is_never_named_for_the_waste_of_another() {
    let senders = [sender("stores", Update, 20.0, Stored), sender("a", Update, 5.0, Unstored)];
    for seed in 0..SEEDS {
        let found = Cluster::new(seed).run(30, &senders).found();
        assert!(found.iter().all(|it| !it.contains("[stores] [")), "seed {seed}: {found:?}");
    }
}

#[test]
fn many_requests_over_many_objects_are_healthy() {
    for (verb, ends) in [(Get, Answered), (Patch, Unstored), (Update, Stored)] {
        healthy(&[Sender { objects: (3_000, "app"), ..sender("worker", verb, 40.0, ends) }]);
    }
}

#[test]
fn lists_that_each_return_a_small_part_may_have_different_selectors() {
    healthy(&[sender("a", List, 8.0, Listed(3))]);
    after(4, &[sender("a", List, 3.0, Listed(300))], &["reads shop/* [a] []"]);
    after(4, &[sender("a", List, 50.0, Listed(3))], &["reads shop/* [a] []"]);
}

#[test]
fn the_answers_to_other_clients_are_not_put_down_to_it() {
    let mut cluster = Cluster::new(1);
    let seeker = Sender { objects: (9_000, "gone"), ..sender("b", Get, 40.0, Refused(404)) };
    cluster.run(5, &[sender("a", Get, 20.0, Answered), seeker]);
    let causes = cluster.engine.view().findings().map(|it| it.diagnosis.causes[0].code);
    assert_eq!(Vec::from_iter(causes), [Code::UncachedGet]);
}

#[test]
fn many_slow_clients_are_healthy_however_high_their_sum() {
    let node =
        |n| Sender { account: format!("agent-{n}").into(), ..sender("a", Get, 0.1, Answered) };
    healthy(&Vec::from_iter((0..100).map(node)));
}

#[test]
fn reads_and_conflicts_that_go_with_real_writes_are_healthy() {
    let [get, store, retry] =
        [(Get, 12.0, Answered), (Update, 8.0, Stored), (Update, 4.0, Refused(409))]
            .map(|(verb, rate, ends)| sender("a", verb, rate, ends));
    healthy(&[get, store, retry]);
}

#[test]
fn an_overloaded_server_blames_no_one() {
    healthy(&[sender("a", Get, 30.0, Refused(429)), sender("b", Update, 30.0, Refused(503))]);
}

#[test]
fn a_burst_is_no_loop() {
    for seed in 0..SEEDS {
        let mut cluster = Cluster::new(seed);
        for _ in 0..5 {
            assert_eq!(cluster.run(1, &[sender("backup", List, 50.0, Answered)]).found(), [""; 0]);
            assert_eq!(cluster.run(4, &[]).found(), [""; 0]);
        }
    }
}

#[test]
fn a_quiet_server_is_not_sampled_and_an_explained_one_only_now_and_then() {
    let quiet = [sender("a", Get, 2.0, Answered), sender("a", Update, 20.0, Stored)];
    assert_eq!(Cluster::new(1).run(30, &quiet).sampled, 0);

    let (mut cluster, looping) = (Cluster::new(1), [sender("a", Get, 30.0, Answered)]);
    cluster.run(5, &looping).sampled = 0;
    assert!((1..=36).contains(&cluster.run(60, &looping).sampled), "{} of 180", cluster.sampled);
    assert_eq!(cluster.found(), ["reads shop/a [a] []"]);
    assert_eq!(cluster.run(4, &[]).found(), [""; 0]);
    assert!(!cluster.engine.view().wants_samples());
}

#[test]
fn a_client_that_takes_over_from_another_gets_its_own_finding() {
    for seed in 0..SEEDS {
        let mut cluster = Cluster::new(seed);
        cluster.run(6, &[sender("a", Get, 30.0, Answered)]);
        let found = cluster.run(12, &[sender("b", Get, 30.0, Answered)]).found();
        assert_eq!(found, ["reads shop/b [b] []"], "seed {seed}");
    }
}

#[test]
fn a_name_replaces_a_finding_that_had_none() {
    let mut cluster = Cluster { has_samples: false, ..Cluster::new(1) };
    let mut senders = [sender("a", Create, 10.0, Refused(422)), sender("b", Get, 30.0, Answered)];
    senders[1].route.resource.plural = "services".into();
    assert_eq!(cluster.run(4, &senders).found(), ["rejected * [] []"]);
    cluster.has_samples = true;
    assert_eq!(
        cluster.run(10, &senders).found(),
        ["reads shop/b [b] []", "rejected shop/* [a] []"]
    );
}

#[test]
fn only_the_busiest_objects_of_a_forbidden_kind_are_polled_and_only_while_they_are_busy() {
    let mut cluster = Cluster { sight: Sight::Forbidden, ..Cluster::new(1) };
    let many = Sender { objects: (100, "job"), ..sender("b", Patch, 20.0, Stored) };
    cluster.run(1, &[sender("a", Patch, 20.0, Stored), many]);
    let polled = Vec::from_iter(cluster.engine.view().polled().map(|id| &*id.name));
    assert!(polled.len() <= 8 && polled.contains(&"a"), "{polled:?}");
    assert_eq!(cluster.run(1, &[]).engine.view().polled().count(), 0);
}

#[test]
fn a_release_is_followed_by_the_names_of_its_secrets() {
    let mut cluster = Cluster::new(1);
    let on_secrets = |verb, objects| Sender {
        route: Route::new(verb, "", "secrets", ""),
        takes: 0.05,
        objects,
        ..sender("operator", verb, 0.5, Stored)
    };
    for period in 1..=12 {
        let name = format!("sh.helm.release.v1.shop.v{}", 10 * period).leak();
        cluster.scrape(1, &[on_secrets(Create, (1, "")), on_secrets(Update, (1, name))]);
    }
    assert_eq!(cluster.found(), ["spawn shop/sh.helm.release.v1.shop.v [operator] []"]);
    let finding = cluster.engine.view().findings().next().unwrap();
    assert_eq!((finding.load.writes, &*finding.diagnosis.writers()[0]), (0.5, "operator"));

    let unseen = Sender { takes: 1e-9, ..on_secrets(Update, (1, "sh.helm.release.v1.shop.v999")) };
    assert_eq!(cluster.run(5, &[on_secrets(Create, (1, "")), unseen]).found().len(), 1);
    assert_eq!(cluster.run(6, &[]).found().len(), 0);
}

#[test]
fn helm_may_wait_for_its_objects_but_excuses_nothing_faster() {
    let mut upgrade = sender("ci", Update, 0.5, Stored);
    (upgrade.route.resource.plural, upgrade.takes) = ("secrets".into(), 0.1);
    upgrade.objects.1 = "sh.helm.release.v1.shop.v2";
    for (objects, findings) in [(40, 0), (2, 1)] {
        let reader = Sender { objects: (objects, "app"), ..sender("ci", Get, 20.0, Answered) };
        assert_eq!(Cluster::new(1).run(8, &[upgrade.clone(), reader]).found().len(), findings);
    }
}

#[test]
fn requests_that_samples_often_miss_are_named_in_time_and_stay_so() {
    let quick = [Sender { takes: 0.000_5, ..sender("a", Update, 10.0, Refused(409)) }];
    for seed in 0..4 * SEEDS {
        let mut cluster = Cluster::new(seed);
        cluster.run(3, &quick);
        for minute in 4..20 {
            assert_eq!(
                cluster.run(1, &quick).found(),
                ["rejected shop/a [a] []"],
                "{seed}, {minute}"
            );
        }
    }
}

#[test]
fn two_replicas_do_not_keep_each_other_sampling() {
    let (mut replicas, interest) = ([1, 2].map(Cluster::new), Interest::default());
    // Their periods overlap by half. At first, something else is busy for a while.
    let mut was_sampling = [[false; 2]; 2];
    for n in 0..60 {
        for own in 0..2 {
            let others = was_sampling[1 - own].map(|it| 10.0 * f64::from(it)).iter().sum::<f64>();
            let Cluster { engine, chance, .. } = &mut replicas[own];
            let mut period = period(&[], was_sampling[own][1].then_some(chance));
            let accepted = others + if n < 3 + own as i64 { 50.0 } else { 0.1 };
            period.rates.insert(Counter::Other, Rates { accepted, ..Rates::default() });
            engine.observe(at(20 * n), Observation::Scraped(&period, &interest));
            was_sampling[own] = [was_sampling[own][1], engine.view().wants_samples()];
        }
        assert!(n < 25 || was_sampling == [[false; 2]; 2], "in period {n}");
    }
}
