//! What only a live watch brings: lists, blindness, and state that is carried over.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::core::describe::Repeat;
use crate::model::finding::Diagnosis;
use crate::{
    core::budget,
    model::{
        limits::{self, Limit},
        object::{Document, Kind},
        pattern::Pattern,
        verdict::{Gap, Verdict},
    },
    testing::{any_json, at, seeded},
};

struct Bench {
    engine: Engine,
    kind: Arc<Kind>,
    writes: Vec<Option<String>>,
    opened: usize,
    closed: Vec<(Time, Ending)>,
}

/// A ConfigMap that `manager` last wrote at this time.
fn version(seconds: i64, manager: &str, password: &str) -> String {
    let entry = json!({"manager": manager, "time": at(seconds).to_string(), "fieldsV1": {"f:data": {"f:password": {}}}});
    let metadata = json!({"name": "a", "uid": "1", "resourceVersion": seconds.to_string(), "managedFields": [entry]});
    json!({"metadata": metadata, "data": {"password": password}}).to_string()
}

impl Bench {
    fn new() -> Self {
        let engine = Engine::new(Config::default(), Wishes::default());
        Self {
            engine,
            kind: Kind::new("", "ConfigMap"),
            writes: Vec::new(),
            opened: 0,
            closed: Vec::new(),
        }
    }

    fn observe(&mut self, seconds: i64, observation: Observation<'_>) {
        for outcome in self.engine.observe(at(seconds), observation) {
            match outcome {
                Outcome::Counted { writer, .. } => {
                    self.writes.push(writer.name().map(ToString::to_string))
                }
                Outcome::Opened(..) => self.opened += 1,
                Outcome::Closed(finding, _) => self.closed.extend(finding.closed),
                other => unreachable!("nothing here leads to {other:?}"),
            }
        }
    }

    fn parse<'a>(&self, text: &'a str) -> Document<'a> {
        Document::parse(text, Some((&self.kind, "v1"))).unwrap()
    }

    fn write(&mut self, seconds: i64, text: &str) {
        self.observe(seconds, Observation::Written(&self.parse(text)));
    }

    fn list(&mut self, seconds: i64, texts: &[String]) {
        let kind = self.kind.clone();
        self.observe(seconds, Observation::Listing(&kind));
        texts.iter().for_each(|text| self.observe(seconds, Observation::Listed(&self.parse(text))));
        self.observe(seconds, Observation::Synced(&kind, &[]));
    }

    /// Six idle writes a minute apart, the last at 360 seconds.
    fn looping() -> Self {
        let mut bench = Self::new();
        bench.list(0, &[version(0, "syncer", "x")]);
        (1..=6).for_each(|n| bench.write(n * 60, &version(n * 60, "syncer", "x")));
        assert_eq!(bench.opened, 1);
        bench
    }
}

#[test]
fn a_list_is_never_counted_as_writes() {
    let mut bench = Bench::new();
    (0..10).for_each(|n| bench.list(n * 60, &[version(n * 60, "syncer", "x")]));
    assert_eq!((bench.writes.len(), bench.opened), (0, 0));
}

#[test]
fn the_first_write_to_a_listed_object_is_counted_under_its_writer() {
    let mut bench = Bench::new();
    bench.list(0, &[version(0, "creator", "x")]);
    bench.write(60, &version(60, "editor", "y"));
    assert_eq!(bench.writes, [Some("editor".into())]);
}

#[test]
fn a_later_list_counts_each_object_that_is_changed_new_or_gone() {
    let mut bench = Bench::new();
    let missed =
        [&[(1, 0), (2, 0)][..], &[(1, 0), (2, 0)], &[(1, 1), (2, 0)], &[(1, 1)], &[(1, 1), (3, 0)]]
            .map(|objects| {
                let text = |(name, n): &(usize, i64)| {
                    version(*n, "syncer", "x").replace(r#""a""#, &format!(r#""{name}""#))
                };
                bench.list(60, &Vec::from_iter(objects.iter().map(text)));
                bench.engine.view().missed_changes()
            });
    assert_eq!(missed, [0, 0, 1, 2, 3]);
}

#[test]
fn time_spent_blind_closes_nothing() {
    let mut bench = Bench::looping();
    bench.observe(370, Observation::Blind(&bench.kind.clone()));
    bench.observe(9_000, Observation::Tick);
    bench.list(10_000, &[version(9_960, "syncer", "x")]);
    bench.observe(10_239, Observation::Tick);
    assert_eq!(bench.closed, []);
    bench.observe(10_240, Observation::Tick);
    assert_eq!(bench.closed, [(at(10_240), Ending::Stopped)]);
}

#[test]
fn a_gap_pauses_the_quiet_time_and_takes_back_what_a_hang_may_have_hidden() {
    let mut bench = Bench::looping();
    bench.observe(560, Observation::Blind(&bench.kind.clone()));
    bench.observe(600, Observation::Blind(&bench.kind.clone()));
    bench.list(1_000, &[version(360, "syncer", "x")]);
    bench.observe(2_000, Observation::Tick);
    assert_eq!(bench.closed, [(at(1_000 + 240 - (200 - 70)), Ending::Stopped)]);
}

#[test]
fn a_finding_in_a_forbidden_namespace_waits_and_the_others_go_on() {
    let mut bench = Bench::new();
    let kind = bench.kind.clone();
    let within = |namespace: &str, seconds| {
        let place = format!(r#""namespace":"{namespace}","uid""#);
        version(seconds, "syncer", "x").replace(r#""uid""#, &place)
    };
    bench.list(0, &[within("a", 0), within("b", 0)]);
    for seconds in (1..=6).map(|n| n * 60) {
        ["a", "b"].into_iter().for_each(|name| bench.write(seconds, &within(name, seconds)));
    }
    bench.observe(361, Observation::Listing(&kind));
    bench.observe(361, Observation::Listed(&bench.parse(&within("a", 360))));
    bench.observe(361, Observation::Synced(&kind, &["b".into()]));
    bench.observe(5_000, Observation::Tick);
    let endings = |bench: &Bench| Vec::from_iter(bench.closed.iter().map(|(_, ending)| *ending));
    assert_eq!((bench.opened, endings(&bench)), (2, vec![Ending::Stopped]));

    bench.list(5_001, &[within("a", 360)]);
    assert_eq!(endings(&bench), [Ending::Stopped, Ending::Deleted]);
}

#[test]
fn time_in_which_a_live_engine_was_frozen_is_not_quiet() {
    let mut bench = Bench::looping();
    bench.engine.is_live = true;
    (361..=400).chain(5_000..6_000).for_each(|now| bench.observe(now, Observation::Tick));
    assert_eq!(bench.closed, [(at(5_200), Ending::Stopped)]);
}

#[test]
fn a_burst_that_a_lagging_watch_delivers_late_is_no_loop() {
    let mut bench = Bench::new();
    for n in 0..30 {
        let (manager, password) = [("left", "x"), ("right", "y")][n as usize % 2];
        let mut text = version(n / 10, manager, password);
        text = text.replace(r#""resourceVersion":""#, &format!(r#""resourceVersion":"{n}"#));
        bench.write(if n < 5 { 0 } else { 45 }, &text);
    }
    assert_eq!((bench.writes.len(), bench.opened), (30, 0));
}

#[test]
fn a_finding_does_not_pass_to_another_object_of_the_same_name() {
    let mut bench = Bench::looping();
    bench.list(370, &[version(365, "syncer", "x").replace(r#""uid":"1""#, r#""uid":"2""#)]);
    assert_eq!(bench.closed, [(at(370), Ending::Deleted)]);
}

#[test]
fn a_restored_finding_obeys_the_new_settings() {
    let mut bench = Bench::new();
    (0..6).for_each(|n| bench.write(n * 60, &idle_version("shop", 0, n)));
    for (config, namespace, left) in [
        ("ignore: [{manager: other}]", Some("shop"), 1),
        ("ignore: [{manager: syncer}]", None, 0),
        ("ignore: []", Some("bank"), 0),
    ] {
        let mut engine = Engine::new(Config::parse(config).unwrap(), Wishes::default());
        let namespaces = Namespaces::of(namespace.map(String::from).as_slice());
        let (reopened, unwanted) = engine.restore(bench.engine.view().memory(), &namespaces);
        assert_eq!((reopened.len(), unwanted), (left, 1 - left));
        assert_eq!(engine.view().findings().count(), left);
    }
}

#[test]
fn an_object_that_vanished_in_a_gap_is_swept_after_a_list_that_had_to_start_over() {
    let mut bench = Bench::looping();
    bench.observe(370, Observation::Listing(&bench.kind.clone()));
    bench.observe(370, Observation::Listed(&bench.parse(&version(360, "syncer", "x"))));
    bench.list(380, &[]);
    assert_eq!(bench.closed, [(at(380), Ending::Deleted)]);
    assert_eq!(bench.engine.view().object_count(&bench.kind), 0);
}

#[test]
fn evidence_about_a_quiet_object_is_forgotten() {
    let mut bench = Bench::looping();
    bench.observe(6_000, Observation::Tick);
    assert_eq!(bench.engine.state.evidence.iter().count(), 0);
}

#[test]
fn the_state_can_be_stored_and_holds_no_value() {
    let mut bench = Bench::new();
    let turn = |bench: &mut Bench, n: i64| {
        let (manager, password) =
            if n % 2 == 0 { ("left", "hunter2") } else { ("right", "hunter3") };
        bench.write(n * 60, &version(n * 60, manager, password));
    };
    (0..12).for_each(|n| turn(&mut bench, n));
    let memory = bench.engine.view().memory();
    assert!(!format!("{memory:?}").contains("hunter"));

    bench.engine = Engine::new(Config::default(), Wishes::default());
    bench.engine.restore(memory, &Namespaces::default());
    bench.list(700, &[version(660, "right", "hunter3")]);
    (12..40).for_each(|n| turn(&mut bench, n));
    assert_eq!((bench.opened, bench.closed.len(), bench.writes.len()), (1, 0, 40));
}

/// A ConfigMap of this namespace, in its `n`th idle version.
fn idle_version(namespace: &str, name: usize, n: i64) -> String {
    let entry = format!(r#"{{"manager":"syncer","time":"{}"}}"#, at(n * 60));
    format!(
        r#"{{"metadata":{{"namespace":"{namespace}","name":"{name}","managedFields":[{entry}]}}}}"#
    )
}

#[test]
fn one_noisy_namespace_cannot_push_out_the_findings_of_others() {
    let mut bench = Bench::new();
    let most = limits::FINDINGS / 4 * 3;
    for n in 0..6 {
        (0..most + 10).for_each(|name| bench.write(n * 60, &idle_version("noisy", name, n)));
        bench.write(n * 60, &idle_version("quiet", 0, n));
    }
    assert_eq!((bench.opened, bench.engine.view().crowded_out()), (most + 1, 10));
    assert!(
        bench
            .engine
            .view()
            .findings()
            .any(|finding| &*finding.diagnosis.object.namespace == "quiet")
    );
    assert!(bench.engine.view().limits_reached().contains(&(Limit::Findings, 10)));
}

#[test]
fn a_finding_with_many_long_fields_takes_the_room_of_many() {
    let mut bench = Bench::new();
    let keys =
        |n: i64| Value::from_iter((0..limits::FIELDS).map(|key| (format!("{key:900}"), n % 2)));
    for n in 0..12 {
        bench.write(n * 30, &json!({"metadata": {"name": "a"}, "data": keys(n)}).to_string());
    }
    let finding = bench.engine.view().findings().next().unwrap().clone();
    let (findings, id) = (&mut bench.engine.state.findings, &finding.diagnosis.object);
    let mut admitted = 1;
    while findings.has_room_for(&id.neighbour(id.kind.clone(), "next")) {
        findings.open(
            Diagnosis::clone(&finding.diagnosis),
            finding.incident,
            &Repeat::unmeasured(Pattern::Noop, None, Default::default()),
            Default::default(),
            at(360),
            None,
        );
        admitted += 1;
    }
    assert_eq!(finding.diagnosis.fields.len(), limits::FIELDS);
    assert!(admitted * limits::FIELDS * 900 < limits::FINDINGS * limits::FINDING_BYTES);
}

#[test]
fn whatever_is_kept_counts_toward_the_next_weighing() {
    let mut bench = Bench::new();
    let keys = |n: i64| Value::from_iter((0..50).map(|key| (key.to_string(), n % 2)));
    let versions = (0..12).map(|n| json!({"metadata": {"name": "a"}, "data": keys(n)}).to_string());
    (0..).zip(versions).for_each(|(n, text)| bench.write(n * 30, &text));
    bench.write(400, &idle_version("shop", 1, 0));
    bench.observe(400, Observation::Deleted(&bench.parse(&idle_version("shop", 1, 0))));

    let state = &bench.engine.state;
    let held: usize =
        budget::weights(&state.evidence, &state.store.objects).map(|(_, bytes)| bytes).sum();
    assert_eq!(state.evidence.iter().count(), 2);
    assert!(state.evidence.unweighed_bytes + state.store.objects.unweighed_bytes >= held);
}

#[test]
fn the_namespace_that_holds_the_most_evidence_loses_it_first() {
    let mut bench = Bench::new();
    for n in 0..3 {
        for (namespace, count) in [("noisy", 100), ("quiet", 10)] {
            (0..count).for_each(|name| bench.write(n * 60, &idle_version(namespace, name, n)));
        }
    }
    let State { evidence, store, findings, .. } = &mut bench.engine.state;
    let each = evidence.iter().next().unwrap().1.weight();
    assert_eq!(budget::shed(evidence, &mut store.objects, findings, 110 * each), 0);
    assert_eq!(budget::shed(evidence, &mut store.objects, findings, 40 * each), 80);
    assert_eq!(
        evidence.iter().filter(|(scope, _)| &*scope.object().namespace == "quiet").count(),
        10
    );
}

#[test]
fn the_object_that_is_asked_about_keeps_its_verdicts_among_any_number_of_busier_ones() {
    let mut bench = Bench::new();
    let question = "cm/asked/0".parse().ok().map(Question::About);
    bench.engine = Engine::new(Config::default(), Wishes { question, ..Wishes::default() });
    for namespace in ["asked", "other"] {
        (0..2).for_each(|n| bench.write(n, &idle_version(namespace, 0, n)));
    }
    for name in 0..12_000 {
        (0..3).for_each(|n| bench.write(9, &idle_version("busy", name, n)));
    }
    let writes_in = |namespace: &str| {
        let id = ObjectId::new(bench.kind.clone(), namespace, "0");
        let verdicts = bench.engine.view().verdicts_on(&id);
        (verdicts.writes, verdicts.verdicts[0].writes)
    };
    assert_eq!([writes_in("asked"), writes_in("other")], [(2, 2), (0, 0)]);
}

#[test]
fn an_object_whose_writes_may_be_out_of_sight_is_not_called_healthy() {
    let mut bench = Bench::new();
    let text = version(0, "creator", "x");
    let id = bench.parse(&text).id;
    bench.list(0, &[text]);
    let verdict = |bench: &Bench| bench.engine.view().verdicts_on(&id).verdicts[0].verdict;
    assert_eq!(verdict(&bench), Verdict::Unknown(Gap::NoAuditLog));
    bench.observe(1, Observation::Blind(&bench.kind.clone()));
    assert_eq!(verdict(&bench), Verdict::Unknown(Gap::Blind));
}

#[test]
fn each_limit_on_an_object_is_counted() {
    let keys = |count: usize, n: i64| Value::from_iter((0..count).map(|key| (key.to_string(), n)));
    let cases: [(Limit, &dyn Fn(i64) -> String); 5] = [
        (Limit::Size, &|n| {
            format!(r#""data":{},"metadata":{{"#, json!(vec![json!({"a": n}); 40_000]))
        }),
        (Limit::Size, &|n| {
            format!(r#""data":{{"a":"{}"}},"metadata":{{"#, n.to_string().repeat(3 << 20))
        }),
        (Limit::Nesting, &|n| {
            format!(r#""data":{}{n}{},"metadata":{{"#, "[".repeat(200), "]".repeat(200))
        }),
        (Limit::Fields, &|n| format!(r#""data":{},"metadata":{{"#, keys(100, n))),
        (Limit::Managers, &|_| {
            format!(
                r#""metadata":{{"managedFields":{},"#,
                json!(vec![json!({"manager": "m"}); 101])
            )
        }),
    ];
    for (limit, content) in cases {
        let mut bench = Bench::new();
        (0..4).for_each(|n| bench.write(n, &format!(r#"{{{}"name":"a"}}}}"#, content(n))));
        let reached =
            bench.engine.view().limits_reached().into_iter().filter(|(_, count)| *count > 0);
        assert_eq!(reached.map(|(limit, _)| limit).collect::<Vec<_>>(), [limit]);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_content_and_any_managed_fields_are_counted_once(
        versions in prop::collection::vec((any_json(), any_json(), any_json()), 2..4),
    ) {
        let mut bench = Bench::new();
        for (n, (spec, fields, entries)) in (0..14).zip(versions.iter().cycle()) {
            let entry = json!([{"manager": "m", "operation": "Apply", "fieldsV1": fields}]);
            let managed: &Value = if n % 5 == 4 { entries } else { &entry };
            let metadata = json!({"name": "a", "labels": entries, "managedFields": managed});
            bench.write(n * 30, &json!({"metadata": metadata, "spec": spec, "status": fields}).to_string());
        }
        prop_assert_eq!(bench.writes.len(), 14);
    }
}
