//! Reads format 1 of the state file, which is one CBOR map.
//!
//! What is not named here is either derived again, or comes back with the list of an HPA.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use ciborium::Value;
use serde::{Deserialize, de::IgnoredAny};

use super::records::{self, LeftOut, Record, SavedFinding};
use crate::{
    core::{
        incident::own_incident,
        signal::{
            Beat, Declarers, FreshValue, Gain, Lives, PerField, ScaleDowns, Series, Shuffle,
            Signals, Sizing, Turn,
        },
        state::Memory,
    },
    model::{
        finding::{self, Diagnosis, Mark},
        harm::Load,
        hpa::HpaEvent,
        object::{ObjectId, Path},
        pattern::Pattern,
        scope::Scope,
        time::Time,
        verdict::{Candidate, Lack},
        writer::Writer,
    },
};

#[derive(Deserialize)]
struct File {
    now: Time,
    evidence: BTreeMap<ObjectId, Evidence>,
    autoscalers: BTreeMap<ObjectId, Watched>,
    findings: Findings,
}

#[derive(Deserialize)]
struct Evidence {
    activity: Activity,
    rivals: Declarers,
    hunch: Option<Hunch>,
}

#[derive(Deserialize)]
struct Activity {
    last_seen: Time,
    revisions: Series<Writer>,
    noop: Series<Writer>,
    silent: Series<Writer>,
    fight: PerField<Turn>,
    flapping: ScaleDowns,
    reorder: PerField<Shuffle>,
    growth: PerField<Gain>,
    churn: PerField<FreshValue>,
    recreate: Lives,
}

/// A candidate.
#[derive(Deserialize)]
struct Hunch {
    object: ObjectId,
    pattern: Pattern,
    field: Option<Path>,
    managers: Vec<Arc<str>>,
    repeats: usize,
}

#[derive(Deserialize)]
struct Watched {
    vigil: Vigil,
    uid: String,
}

/// An HPA over time.
#[derive(Deserialize)]
struct Vigil {
    hpa: Hpa,
    events: Vec<HpaEvent>,
    blind_since: Option<Time>,
    oversized_since: Option<Time>,
    climb: Vec<i64>,
    climbed_at: Time,
    last_rise: Option<String>,
}

#[derive(Deserialize)]
struct Hpa {
    max: i64,
    current: i64,
    desired: i64,
    last_scaled_at: Option<Time>,
    conditions: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
struct Findings {
    open: BTreeMap<ObjectId, Vec<Open>>,
    opened: u64,
}

#[derive(Deserialize)]
struct Open {
    finding: Finding,
    beats: Beat,
    quiet_from: Time,
}

#[derive(Deserialize)]
struct Finding {
    id: u64,
    diagnosis: Diagnosis,
    repeats: usize,
    period: Duration,
    marks: Arc<[Mark]>,
    opened_at: Time,
    last_repeat_at: Time,
}

/// `None` unless the bytes are a state in format 1.
pub(super) fn decode(bytes: &[u8]) -> Option<(Memory, LeftOut)> {
    let mut value: Value = ciborium::from_reader(bytes).ok()?;
    rename_causes(&mut value);
    let File { now, evidence, autoscalers, findings } = value.deserialized().ok()?;
    let mut memory = Memory { now, findings_opened: findings.opened, ..Memory::default() };
    (findings.open.into_values().flatten().map(finding))
        .chain(evidence.into_iter().flat_map(signals).flatten())
        .chain(autoscalers.into_iter().map(sizing))
        .for_each(|record| records::add(record, &mut memory));
    Some((memory, LeftOut::default()))
}

/// `{"Loop": "HpaMetricOrder"}` becomes `"hpa-metric-order"`.
fn rename_causes(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(rename_causes),
        Value::Map(pairs) => match &pairs[..] {
            [(Value::Text(group), Value::Text(code))] if group == "Loop" || group == "Hpa" => {
                let dashed = code
                    .chars()
                    .flat_map(|c| c.is_ascii_uppercase().then_some('-').into_iter().chain([c]));
                *value = String::from_iter(dashed.skip(1)).to_ascii_lowercase().into();
            }
            _ => pairs.iter_mut().for_each(|(_, value)| rename_causes(value)),
        },
        _ => {}
    }
}

fn finding(Open { finding, beats, quiet_from }: Open) -> Record {
    let Finding { id, diagnosis, repeats, period, marks, opened_at, last_repeat_at } = finding;
    let load =
        diagnosis.pattern.is_loop().then(|| Load::assumed(opened_at, last_repeat_at, period));
    let finding = finding::Finding {
        repeats,
        period,
        marks,
        last_repeat_at,
        load: load.unwrap_or_default(),
        ..finding::Finding::new(id, own_incident(&diagnosis), diagnosis, opened_at)
    };
    Record::Finding(
        SavedFinding { finding, beat: beats, quiet_from, feed: None, revision: 0 }.into(),
    )
}

fn signals(
    (id, Evidence { activity, rivals, hunch }): (ObjectId, Evidence),
) -> [Option<Record>; 2] {
    let candidate = hunch.map(|Hunch { object, pattern, field, managers, repeats }| {
        let (period, lack, last_at) = (Duration::ZERO, Lack::NextRepeat, activity.last_seen);
        let candidate =
            Candidate { object, pattern, field, managers, repeats, period, lack, last_at };
        Record::Candidate(candidate.into())
    });
    let signals = Signals {
        last_seen: activity.last_seen,
        revisions: activity.revisions,
        idle: activity.noop,
        unstored: activity.silent,
        turns: activity.fight,
        scale_downs: activity.flapping,
        shuffles: activity.reorder,
        gains: activity.growth,
        fresh_values: activity.churn,
        lives: activity.recreate,
        declarers: rivals,
        ..Signals::default()
    };
    [Some(Record::Signals(Scope::Object(id), signals.into())), candidate]
}

fn sizing((id, Watched { vigil, uid }): (ObjectId, Watched)) -> Record {
    let Vigil { hpa, events, blind_since, oversized_since, climb, climbed_at, last_rise } = vigil;
    let has_run = !hpa.conditions.is_empty() || hpa.current > 0;
    let sizing = Sizing {
        uid,
        size: has_run.then_some(hpa.desired),
        max: hpa.max,
        last_scaled_at: hpa.last_scaled_at,
        failing_since: blind_since,
        oversized_since,
        climb,
        climbed_at,
        last_rise,
        events,
        course: Arc::default(),
    };
    Record::Sizing(Scope::Object(id), sizing.into())
}
