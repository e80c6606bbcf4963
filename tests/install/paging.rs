//! When alerts begin and end for loops that come and go, under promtool. Times are in seconds.

use serde_json::{Value, json};

use crate::rules::{assert_passes, rules_for};

/// Between two scrapes, and between two evaluations.
const STEP: usize = 30;
const MINUTE: usize = 60;
const HOUR: usize = 60 * MINUTE;
const END: usize = 3 * HOUR;

/// A loop in the one incident that there is, as one replica shows it.
#[derive(Clone)]
struct Loop {
    name: String,
    kind: &'static str,
    pattern: &'static str,
    harm: usize,
    period: usize,
    opens: usize,
    stops: usize,
    instance: &'static str,
    team: &'static str,
    /// From when to when the replica is not scraped.
    down: (usize, usize),
}

fn fight(name: &str, period: usize, opens: usize, stops: usize) -> Loop {
    let (name, kind, pattern) = (name.into(), "Widget", "fight");
    Loop {
        name,
        kind,
        pattern,
        harm: 2,
        period,
        opens,
        stops,
        instance: "a",
        team: "",
        down: (0, 0),
    }
}

/// Alike loops on `count` objects.
fn storm(count: usize, each: impl Fn(usize) -> Loop) -> Vec<Loop> {
    (0..count).map(|n| Loop { name: format!("member-{n}"), kind: "Gadget", ..each(n) }).collect()
}

impl Loop {
    /// `None` while the replica shows no finding.
    fn last_repeat(&self, now: usize) -> Option<usize> {
        let last =
            self.opens + now.min(self.stops).checked_sub(self.opens)? / self.period * self.period;
        let is_open = now < last + (4 * self.period).max(2 * MINUTE);
        (is_open && !(self.down.0..self.down.1).contains(&now)).then_some(last)
    }
}

/// `loops` are the oldest first, which is how loopwatch ranks equals.
fn scrapes(loops: &[Loop]) -> Vec<Value> {
    let mut input = Vec::new();
    for it in loops {
        let Loop { name, kind, pattern, instance, .. } = it;
        let mut add = |metric: &str, more: &str, value: &dyn Fn(usize) -> Option<usize>| {
            let series = format!(
                r#"{metric}{{instance="{instance}", kind="{kind}", name="{name}", pattern="{pattern}", {more}}}"#
            );
            let at = |now| value(now).map_or("stale".into(), |value| value.to_string());
            let values = Vec::from_iter((0..=END).step_by(STEP).map(at)).join(" ");
            input.push(json!({"series": series, "values": values}));
        };
        let leads = |now| {
            let open = loops
                .iter()
                .filter(|other| other.instance == *instance && other.last_repeat(now).is_some());
            open.rev().max_by_key(|other| other.harm).is_some_and(|lead| lead.name == *name)
        };
        add("loopwatch_finding", r#"managers="op""#, &|now| it.last_repeat(now).and(Some(1)));
        add("loopwatch_finding_harm", &format!(r#"incident="i", team="{}""#, it.team), &|now| {
            it.last_repeat(now).and(Some(it.harm))
        });
        add("loopwatch_incident_rank", r#"incident="i", managers="op""#, &|now| {
            leads(now).then_some(1)
        });
        // No replica's clock is Prometheus's.
        let clock = if *instance == "a" { 1_800_000_000 } else { 1_800_000_007 };
        add("loopwatch_finding_last_repeat_timestamp_seconds", "", &|now| {
            Some(clock + it.last_repeat(now)?)
        });
    }
    input
}

/// Takes all that fire, each with its object, and its first and last evaluation. None may pause.
#[track_caller]
fn assert_fires_with(alerts: &Value, loops: &[Loop], expected: &[(&str, &str, usize, usize)]) {
    let check = |over_time: &str, value: fn(usize, usize) -> usize| {
        let firing = r#"max by (alertname, name) (ALERTS{alertstate="firing", kind!=""})"#;
        let samples = expected.iter().map(|(alert, name, from, to)| {
            let name = if name.is_empty() { String::new() } else { format!(r#"name="{name}""#) };
            json!({"labels": format!(r#"{{alertname="Loopwatch{alert}", {name}}}"#), "value": value(*from, *to)})
        });
        json!({
            "expr": format!("{over_time}_over_time(timestamp({firing})[{END}s:{STEP}s])"),
            "eval_time": format!("{END}s"), "exp_samples": Vec::from_iter(samples),
        })
    };
    let checks = [
        check("min", |from, _| from),
        check("max", |_, to| to),
        check("count", |from, to| (to - from) / STEP + 1),
    ];
    let test = json!({"interval": format!("{STEP}s"), "input_series": scrapes(loops), "promql_expr_test": checks});
    // Prometheus 2 and 3 differ on a sample at the very start of a range.
    let mut alerts = alerts.clone();
    alerts["hold"] = "10m1s".into();
    assert_passes(&test, &rules_for(json!({"alerts": alerts})));
}

#[track_caller]
fn assert_fires(loops: &[Loop], expected: &[(&str, &str, usize, usize)]) {
    assert_fires_with(&json!({}), loops, expected);
}

/// The last evaluation that has the alert of a fast loop: 2 minutes to close, and the hold.
fn held_until(stops: usize) -> usize {
    stops + 12 * MINUTE - STEP
}

#[test]
fn a_loop_that_has_ended_does_not_page() {
    for (period, lasts) in [(1, 25), (1, 90), (20, 80), (3 * MINUTE, 0), (HOUR, 0)] {
        let burst = fight("a", period, 0, lasts);
        assert_fires(&storm(8, |_| burst.clone()), &[]);
        assert_fires(&[Loop { pattern: "spawn", harm: 6, ..burst.clone() }], &[]);
        assert_fires_with(&json!({"perObject": true}), &[burst], &[]);
    }
}

#[test]
fn a_loop_that_goes_on_pages_with_its_first_repeat_after_two_minutes() {
    for (period, from) in [(1, 120), (45, 150), (11 * MINUTE, 11 * MINUTE), (HOUR, HOUR)] {
        let endless = fight("a", period, 0, END);
        assert_fires(&storm(6, |_| endless.clone()), &[("Storm", "", from, END)]);
        let spawn = Loop { pattern: "spawn", harm: 6, ..endless.clone() };
        assert_fires(&[spawn], &[("Spawn", "a", from, END)]);
        assert_fires(&[endless], &[("Loop", "a", from, END)]);
    }
}

#[test]
fn a_restart_neither_resolves_an_alert_nor_counts_as_a_repeat() {
    let restarted = |stops, down| Loop { down, ..fight("a", 11 * MINUTE, 0, stops) };
    let endless = restarted(END, (20 * MINUTE, 28 * MINUTE));
    assert_fires(&storm(6, |_| endless.clone()), &[("Storm", "", 11 * MINUTE, END)]);
    assert_fires(&[endless], &[("Loop", "a", 11 * MINUTE, END)]);
    assert_fires(&[restarted(0, (3 * MINUTE, 4 * MINUTE))], &[]);
}

#[test]
fn replicas_that_come_and_go_give_one_alert_and_no_false_repeat() {
    let replicas = |stops| {
        let slow = fight("a", 11 * MINUTE, 0, stops);
        [
            Loop { instance: "b", down: (3 * MINUTE, 8 * MINUTE), ..slow.clone() },
            Loop { down: (HOUR, END), ..slow },
        ]
    };
    assert_fires(&replicas(END), &[("Loop", "a", 11 * MINUTE, END)]);
    assert_fires(&replicas(0), &[]);
}

#[test]
fn a_graver_burst_leaves_a_firing_alert_alone() {
    let (endless, burst) = (fight("a", 1, 0, END), fight("b", 1, HOUR, HOUR + 25));
    let with_storm = [vec![endless.clone()], storm(8, |_| burst.clone())].concat();
    assert_fires(&with_storm, &[("Loop", "a", 120, END)]);
    assert_fires(&[endless, Loop { harm: 5, ..burst }], &[("Loop", "a", 120, END)]);
}

#[test]
fn a_graver_loop_that_opens_a_little_later_is_the_only_page() {
    let loops = [fight("a", 1, 0, END), Loop { harm: 5, ..fight("b", 1, MINUTE, END) }];
    assert_fires(&loops, &[("Loop", "b", 3 * MINUTE, END)]);
}

#[test]
fn one_loop_that_outlasts_a_burst_of_many_is_no_storm() {
    let loops = storm(8, |n| fight("", 1, 0, if n == 3 { END } else { 25 }));
    assert_fires(&loops, &[("Loop", "member-3", 150, END)]);
}

#[test]
fn a_storm_pages_once_though_its_objects_take_turns() {
    let slow = storm(8, |n| fight("", 11 * MINUTE, n * MINUTE, if n == 0 { HOUR } else { END }));
    assert_fires(&slow, &[("Storm", "", 15 * MINUTE, END)]);
    let brief = storm(40, |n| fight("", 1, n * 15, n * 15 + MINUTE));
    // It is a storm from the scrape at 90, and until the sixth from the last is gone.
    assert_fires(&brief, &[("Storm", "", 210, held_until(34 * 15 + MINUTE))]);
}

#[test]
fn a_finding_that_was_held_back_pages_only_if_it_outlasts_the_fix() {
    let fixed = 33 * MINUTE;
    let leader = Loop { harm: 5, ..fight("a", 1, 0, fixed) };
    let first = ("Loop", "a", 120, held_until(fixed));
    let slow = |stops| fight("b", 11 * MINUTE, 0, stops);
    assert_fires(&[leader.clone(), slow(fixed)], &[first]);
    assert_fires(&[leader.clone(), slow(END)], &[first, ("Loop", "b", 55 * MINUTE, END)]);

    let critical = json!({"severity": {"podRestarts": "critical"}});
    assert_fires_with(&critical, &[vec![leader], storm(6, |_| slow(fixed))].concat(), &[first]);
}

#[test]
fn the_slowest_objects_of_a_fixed_storm_do_not_page() {
    let fixed = 33 * MINUTE;
    let loops = storm(8, |n| fight("", if n < 2 { 11 * MINUTE } else { 1 }, 0, fixed));
    for alerts in [json!({}), json!({"perObject": true})] {
        assert_fires_with(&alerts, &loops, &[("Storm", "", 120, held_until(fixed))]);
    }
}

#[test]
fn a_slower_finding_on_the_same_object_does_not_page_after_the_fix() {
    let fixed = 33 * MINUTE;
    let slow = Loop { harm: 1, instance: "b", ..fight("a", 11 * MINUTE, 0, fixed) };
    assert_fires(&[fight("a", 1, 0, fixed), slow], &[("Loop", "a", 120, held_until(fixed))]);
}

#[test]
fn among_equals_the_alert_names_the_finding_that_loopwatch_ranks_first() {
    for names in [["a", "b", "c"], ["b", "c", "a"], ["c", "a", "b"]] {
        assert_fires(&names.map(|name| fight(name, 1, 0, END)), &[("Loop", names[0], 120, END)]);
    }
    let loops = [fight("b", 5 * MINUTE, 0, END), fight("a", 1, 0, END)];
    assert_fires(&loops, &[("Loop", "b", 5 * MINUTE, END)]);
}

#[test]
fn an_alert_stays_on_its_object_when_another_replica_ranks_otherwise() {
    let old = |name| Loop { down: (HOUR, END + 1), ..fight(name, 1, 0, END) };
    let new = |name| Loop { instance: "b", ..fight(name, 1, HOUR + 5 * MINUTE, END) };
    assert_fires(&[old("b"), old("a"), new("a"), new("b")], &[("Loop", "b", 120, END)]);
}

#[test]
fn per_object_each_loop_of_an_incident_pages() {
    let loops = [fight("a", 1, 0, END), Loop { harm: 5, ..fight("b", 1, 0, END) }];
    let both = [("Loop", "a", 120, END), ("Loop", "b", 120, END)];
    assert_fires_with(&json!({"perObject": true}), &loops, &both);
}

#[test]
fn without_the_alert_for_a_storm_its_loops_speak_for_themselves() {
    let loops = storm(6, |_| fight("", 1, 0, END));
    let alerts = json!({"disabled": ["LoopwatchStorm"]});
    assert_fires_with(&alerts, &loops, &[("Loop", "member-0", 120, END)]);
}

#[test]
fn a_storm_goes_to_no_team_and_each_team_keeps_one_alert_for_its_own_objects() {
    let teams = ["shop", "blog", "", "", "", ""];
    let loops =
        storm(6, |n| Loop { team: teams[n], ..fight("", 1, if n > 2 { HOUR } else { 0 }, END) });
    let lasting = HOUR + 2 * MINUTE;
    assert_fires(
        &loops,
        &[
            ("Loop", "member-0", 120, END),
            ("Loop", "member-1", 120, END),
            ("Loop", "member-2", 120, lasting - STEP),
            ("Storm", "", lasting, END),
        ],
    );
    let of_shop = storm(6, |_| Loop { team: "shop", ..fight("", 1, 0, END) });
    assert_fires(&of_shop, &[("Loop", "member-0", 120, END), ("Storm", "", 120, END)]);
}
