//! Format 1 of the state file, which is one CBOR map, and its migration to records.
//!
//! It shares with format 2 the parts that have kept their shape. What is not named here is either
//! derived again, or comes back with the list of an HPA.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use serde::{Deserialize, de::IgnoredAny};

use super::schema::{
    self, Fix, FreshValue, Gain, HpaEvent, Lives, Mark, ObjectId, Path, PerField, Record,
    ScaleDowns, Scope, Series, Shuffle, Source, Turn, Writer,
};

#[derive(Deserialize)]
pub(super) struct Memory {
    now: i64,
    evidence: BTreeMap<ObjectId, Evidence>,
    autoscalers: BTreeMap<ObjectId, Watched>,
    findings: Findings,
}

#[derive(Deserialize)]
struct Evidence {
    activity: Activity,
    rivals: Vec<(Source, i64)>,
    hunch: Option<Hunch>,
}

#[derive(Deserialize)]
struct Activity {
    last_seen: i64,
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

#[derive(Deserialize)]
struct Hunch {
    object: ObjectId,
    pattern: String,
    field: Option<Path>,
    managers: Vec<Arc<str>>,
    repeats: usize,
}

#[derive(Deserialize)]
struct Watched {
    vigil: Vigil,
    uid: String,
}

#[derive(Deserialize)]
struct Vigil {
    hpa: Hpa,
    events: Vec<HpaEvent>,
    blind_since: Option<i64>,
    oversized_since: Option<i64>,
    climb: Vec<i64>,
    climbed_at: i64,
    last_rise: Option<String>,
}

#[derive(Deserialize)]
struct Hpa {
    max: i64,
    current: i64,
    desired: i64,
    last_scaled_at: Option<i64>,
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
    beats: Vec<i64>,
    quiet_from: i64,
}

#[derive(Deserialize)]
struct Finding {
    id: u64,
    diagnosis: Diagnosis,
    repeats: usize,
    period: Duration,
    marks: Vec<Mark>,
    opened_at: i64,
    last_repeat_at: i64,
}

#[derive(Deserialize)]
struct Diagnosis {
    pattern: String,
    object: ObjectId,
    api_version: String,
    uid: String,
    managers: Vec<Arc<str>>,
    suspects: Vec<Arc<str>>,
    users: Vec<Arc<str>>,
    sources: Vec<Source>,
    fields: Vec<Path>,
    story: String,
    causes: Vec<Cause>,
}

#[derive(Deserialize)]
struct Cause {
    code: Code,
    certain: bool,
    evidence: String,
    fix: Fix,
}

#[derive(Deserialize)]
enum Code {
    Loop(String),
    Hpa(String),
}

impl Memory {
    pub(super) fn migrate(self) -> Vec<Record> {
        let mut records = vec![Record::Saved {
            at: self.now,
            findings_opened: self.findings.opened,
            closed: Vec::new(),
        }];
        records.extend(self.findings.open.into_values().flatten().map(finding));
        records.extend(self.evidence.into_iter().flat_map(evidence).flatten());
        records.extend(self.autoscalers.into_iter().map(sizing));
        records
    }
}

/// `HpaMetricOrder` becomes `hpa-metric-order`.
fn public_name(variant: &str) -> String {
    let dashed =
        variant.chars().flat_map(|c| c.is_ascii_uppercase().then_some('-').into_iter().chain([c]));
    dashed.skip(1).collect::<String>().to_ascii_lowercase()
}

fn finding(Open { finding, beats, quiet_from }: Open) -> Record {
    let Finding { id, diagnosis, repeats, period, marks, opened_at, last_repeat_at } = finding;
    let cause = |Cause { code: Code::Loop(code) | Code::Hpa(code), certain, evidence, fix }| {
        schema::Cause { code: public_name(&code), certain, evidence, fix }
    };
    Record::Finding(Box::new(schema::Finding {
        advice_revision: 0,
        is_screened: false,
        id,
        pattern: public_name(&diagnosis.pattern),
        object: diagnosis.object,
        api_version: diagnosis.api_version,
        uid: diagnosis.uid,
        managers: diagnosis.managers,
        suspects: diagnosis.suspects,
        users: diagnosis.users,
        sources: diagnosis.sources,
        fields: diagnosis.fields,
        story: diagnosis.story,
        causes: diagnosis.causes.into_iter().map(cause).collect(),
        repeats,
        period,
        marks,
        opened_at,
        last_repeat_at,
        beat: beats,
        quiet_from,
        incident: None,
        members: None,
        left_lying: 0,
        feed: None,
        history: schema::History::default(),
        load: None,
        identities: Vec::new(),
        restarts: Vec::new(),
        course: None,
        closed: None,
    }))
}

fn evidence(
    (id, Evidence { activity, rivals, hunch }): (ObjectId, Evidence),
) -> [Option<Record>; 2] {
    let candidate = hunch.map(|Hunch { object, pattern, field, managers, repeats }| {
        let (pattern, last_at) = (public_name(&pattern), activity.last_seen);
        Record::Candidate(Box::new(schema::Candidate {
            object,
            pattern,
            field,
            managers,
            repeats,
            period: Duration::ZERO,
            last_at,
        }))
    });
    let signals = schema::Signals {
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
        families: Vec::new(),
        others_unstored: Vec::new(),
        among_unstored: Series::default(),
        refusals: Vec::new(),
    };
    [Some(Record::Signals(Scope::Object(id), Box::new(signals))), candidate]
}

fn sizing((id, Watched { vigil, uid }): (ObjectId, Watched)) -> Record {
    let Vigil { hpa, events, blind_since, oversized_since, climb, climbed_at, last_rise } = vigil;
    let has_run = !hpa.conditions.is_empty() || hpa.current > 0;
    let sizing = schema::Sizing {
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
        course: schema::Course::default(),
    };
    Record::Sizing(Scope::Object(id), Box::new(sizing))
}
