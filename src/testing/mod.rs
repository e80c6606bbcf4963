//! Shared by the unit tests.

pub(crate) mod fault_injection;
mod reference;
#[expect(dead_code, reason = "`tests/replay` uses the rest")]
pub(crate) mod scene;
pub(crate) mod traffic;

use std::{collections::BTreeSet, fs, time::Duration};

use proptest::{
    prelude::*,
    test_runner::{self, RngSeed},
};
use serde_json::Value;

use crate::{
    app::replay::replay,
    core::{
        fact::{Change, Effect},
        signal::{Edit, SeriesLimits, Trace},
    },
    model::{
        config::Config,
        finding::{Diagnosis, Finding, IncidentId},
        object::{Document, Kind, ObjectId, Path},
        pattern::Pattern,
        query::{Question, Wishes},
        time::Time,
        writer::{Role, Writer},
    },
    output::{json, report::Report},
    source::log::Order,
};

/// Property tests see the same cases on every run.
pub(crate) fn seeded() -> test_runner::Config {
    test_runner::Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// JSON whose keys are likely to meet each other and the names that the code looks for.
pub(crate) fn any_json() -> impl Strategy<Value = Value> {
    let key = r#"name|type|spec|status|finalizers|\.|f:(spec|name|status)|k:\{"name":"a"\}|k:\{|v:"a"|.{0,3}"#;
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (0..3).prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        "[ab]|[ab,\n]{0,5}|2026-12-01T09:00:0[01]Z|.{0,6}".prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 32, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((key, inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

/// The JSON that `loopwatch replay --why` prints, with `about` as the flag's value.
pub(crate) fn report_on(recording: &str, about: Option<&str>) -> Value {
    json::report(&replayed(recording, about))
}

pub(crate) fn replayed(recording: &str, about: Option<&str>) -> Report {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, recording).unwrap();
    let why = about.map_or(Question::Busiest, |object| Question::About(object.parse().unwrap()));
    let wishes = Wishes { question: Some(why), ..Wishes::default() };
    replay(&[file.path().into()], Order::Unknown, wishes, Config::default()).unwrap()
}

pub(crate) fn at(seconds: i64) -> Time {
    Time::from_millis(seconds * 1000)
}

pub(crate) fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

pub(crate) fn by(manager: &str) -> Writer {
    Writer::named(manager, Role::Controller)
}

pub(crate) fn writers_of(trace: &Trace) -> Vec<&str> {
    let names = trace.sides.iter().filter_map(|side| side.writer.name());
    Vec::from_iter(BTreeSet::from_iter(names.map(|name| &**name)))
}

pub(crate) fn limits(count: usize) -> SeriesLimits {
    SeriesLimits::of(count, &Config::default().timing)
}

/// `path` has dots between its fields.
pub(crate) fn edit(path: &str, before: Value, after: Value) -> Edit {
    let effect = match (&before, &after) {
        (Value::Null, _) => Effect::Added,
        (_, Value::Null) => Effect::Removed,
        _ => Effect::Replaced,
    };
    let path = Path::of(&Vec::from_iter(path.split('.')));
    Edit::of(
        &Kind::new("example.com", "Widget"),
        Change { path, effect, before, after },
        at(1_800_000_000),
        &(0..0),
        false,
    )
}

/// As a Deployment.
pub(crate) fn document(text: &str) -> Document<'_> {
    Document::parse(text, Some((&Kind::new("apps", "Deployment"), "apps/v1"))).unwrap()
}

/// Of a `noop` on the Node of this name.
pub(crate) fn diagnosis(name: &str, manager: &str) -> Diagnosis {
    Diagnosis {
        stopgap: None,
        pattern: Pattern::Noop,
        object: ObjectId::new(Kind::new("", "Node"), "", name),
        members: None,
        route: None,
        api_version: "v1".into(),
        uid: String::new(),
        managers: vec![manager.into()],
        suspects: Vec::new(),
        users: Vec::new(),
        sources: Vec::new(),
        fields: Vec::new(),
        restarts_pods: false,
        brief: None,
        story: String::new(),
        causes: Vec::new(),
    }
}

/// On the Node that has its id for a name.
pub(crate) fn finding(id: u64, manager: &str) -> Finding {
    let diagnosis = diagnosis(&id.to_string(), manager);
    Finding { repeats: 5, ..Finding::new(id, IncidentId(0), diagnosis, at(0)) }
}
