use fastrand::Rng;

use super::*;
use crate::{
    model::route::ApiVerb::{Get, List},
    testing::{
        at,
        traffic::{Ends::Answered, PERIOD, Sender, period, sender},
    },
};

/// The rate of each account after these periods, of which the last three count.
fn rates(seed: u64, periods: &[&[Sender]]) -> BTreeMap<String, f64> {
    let (mut estimator, mut chance) = (Estimator::default(), Rng::with_seed(seed));
    for (senders, n) in periods.iter().zip(1..) {
        estimator.add(at(20 * n), &period(senders, Some(&mut chance)), 3 * PERIOD);
    }
    let rate = |it: ClientRate| Some((it.account?.to_string(), it.per_second?));
    estimator.rows().into_iter().filter_map(rate).collect()
}

#[track_caller]
fn assert_within_a_factor_of_two(senders: &[Sender]) {
    for seed in 0..50 {
        let rates = rates(seed, &[senders; 6]);
        for Sender { account, per_second, .. } in senders {
            assert!((0.5..2.0).contains(&(rates[&**account] / per_second)), "{seed}: {rates:?}");
        }
    }
}

#[test]
fn clients_on_one_route_get_their_shares() {
    let senders = [("a", 30.0), ("b", 10.0), ("c", 8.0)];
    assert_within_a_factor_of_two(&senders.map(|(name, rate)| sender(name, Get, rate, Answered)));
}

#[test]
fn a_slow_lister_is_not_taken_for_a_fast_one() {
    let slow = Sender { takes: 0.2, ..sender("slow", List, 2.0, Answered) };
    assert_within_a_factor_of_two(&[slow, sender("quick", List, 8.0, Answered)]);
}

#[test]
fn a_slow_lister_does_not_get_the_rate_of_clients_that_are_too_quick_to_see() {
    let slow = Sender { takes: 0.5, ..sender("slow", List, 0.1, Answered) };
    let unseen = Sender { takes: 1e-9, ..sender("unseen", List, 20.0, Answered) };
    for seed in 0..50 {
        let rates = rates(seed, &[&[slow.clone(), unseen.clone()][..]; 6]);
        assert!(rates["slow"] < 1.0, "{seed}: {rates:?}");
    }
}

#[test]
fn a_client_that_has_stopped_leaves_the_table() {
    let both = [sender("stays", Get, 30.0, Answered), sender("stops", Get, 30.0, Answered)];
    let rates = rates(1, &[&both, &both, &both, &both[..1], &both[..1]]);
    assert_eq!(Vec::from_iter(rates.keys()), ["stays"]);
}

#[test]
fn a_few_sightings_that_meet_by_luck_show_no_repeat() {
    let chance = |counts: &[u32]| chance_of_same(counts.iter().copied());
    assert_eq!(
        [chance(&[2]), chance(&[2, 1, 1]), chance(&[1; 50]), chance(&[5])],
        [0.0, 0.0, 0.0, 1.0]
    );
    assert!((0.4..0.5).contains(&chance(&[50, 50])));
}

#[test]
fn an_account_that_was_seen_once_is_not_given_the_rate_of_the_unseen() {
    let senders = [
        sender("rare", Get, 0.3, Answered),
        Sender { takes: 1e-9, ..sender("unseen", Get, 50.0, Answered) },
    ];
    let mut period = period(&senders, Some(&mut Rng::with_seed(1)));
    let (account, route, address) = ("rare".into(), senders[0].route.clone(), Address::default());
    let once = Sighting { account, route, address, requests: 1, rows: 1, log_ages: -7.0 };
    period.sample.as_mut().unwrap().sightings = vec![once];
    let mut estimator = Estimator::default();
    estimator.add(at(20), &period, PERIOD);
    let rows = Vec::from_iter(estimator.rows().into_iter().map(|it| (it.account, it.per_second)));
    assert_eq!(rows, [(None, Some(50.3))]);
}
