//! Format 2 of the state file: a sequence of CBOR [`Record`]s.
//!
//! Nothing here is a type of the core, so the core can change while the format stays. Add a field
//! with a default, or raise the version and migrate. Patterns, causes and tools go by the names
//! that they have in a report. Times are milliseconds since the Unix epoch.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize, Deserialize)]
pub(super) enum Record {
    Saved { at: i64, findings_opened: u64, closed: Vec<Finding> },
    Finding(Box<Finding>),
    Signals(Scope, Box<Signals>),
    Sizing(Scope, Box<Sizing>),
    Candidate(Box<Candidate>),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Finding {
    pub(super) id: u64,
    pub(super) pattern: String,
    pub(super) object: ObjectId,
    pub(super) api_version: String,
    pub(super) uid: String,
    pub(super) managers: Vec<Arc<str>>,
    pub(super) suspects: Vec<Arc<str>>,
    pub(super) users: Vec<Arc<str>>,
    pub(super) sources: Vec<Source>,
    pub(super) fields: Vec<Path>,
    pub(super) story: String,
    pub(super) causes: Vec<Cause>,
    /// Of the rules that made its fixes.
    #[serde(default)]
    pub(super) advice_revision: u32,
    /// It holds only values that were proven harmless.
    #[serde(default)]
    pub(super) is_screened: bool,
    pub(super) repeats: usize,
    pub(super) period: Duration,
    pub(super) marks: Vec<Mark>,
    pub(super) opened_at: i64,
    pub(super) last_repeat_at: i64,
    pub(super) beat: Vec<i64>,
    pub(super) quiet_from: i64,
    /// Format 1 has none, and the finding is then in that of its writers and its cause.
    pub(super) incident: Option<u64>,
    pub(super) members: Option<Kind>,
    pub(super) left_lying: usize,
    pub(super) feed: Option<Feed>,
    pub(super) history: History,
    /// Format 1 has none, and the load is then assumed from the period.
    #[serde(rename = "toll")]
    pub(super) load: Option<Load>,
    pub(super) identities: Vec<Identity>,
    pub(super) restarts: Vec<ObjectId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) course: Option<Course>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) closed: Option<(i64, Ending)>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Ending {
    Stopped,
    Deleted,
    Silenced,
    WriterLeft,
    Unwatched,
    Unfed(Feed),
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Course {
    pub(super) hpa: Arc<str>,
    pub(super) readings: String,
    pub(super) points: Vec<Point>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Point {
    pub(super) at: i64,
    pub(super) size: i64,
    pub(super) ratio: Option<f64>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct History {
    pub(super) writes: Vec<Written>,
    pub(super) labels: Labels,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Labels {
    pub(super) known: Vec<(u32, usize)>,
    pub(super) given: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Written {
    pub(super) at: i64,
    pub(super) writer: Writer,
    pub(super) action: Action,
    pub(super) member: Option<Arc<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) fate: Option<Fate>,
    pub(super) changes: Vec<FieldChange>,
    pub(super) changes_left_out: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Fate {
    Completed,
    Failed(Option<Arc<str>>),
    Orphaned,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Action {
    Created,
    Updated,
    Deleted,
    Unstored,
    Rejected,
}

#[derive(Serialize, Deserialize)]
pub(super) struct FieldChange {
    pub(super) field: Arc<str>,
    pub(super) values: Option<(Shown, Shown)>,
    pub(super) is_reordering: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Load {
    pub(super) span: Option<(i64, i64)>,
    pub(super) writes: f64,
    pub(super) bytes: f64,
    pub(super) pods: f64,
    pub(super) share: f64,
    pub(super) is_hot: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Identity {
    pub(super) managers: Vec<Arc<str>>,
    pub(super) account: Option<Arc<str>>,
    pub(super) workloads: Vec<Workload>,
    pub(super) evidence: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Workload {
    pub(super) kind: String,
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) images: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Feed {
    Admission,
    Audit,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Source {
    pub(super) tool: String,
    pub(super) noun: String,
    pub(super) namespace: Option<String>,
    pub(super) name: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Cause {
    pub(super) code: String,
    pub(super) certain: bool,
    pub(super) evidence: String,
    pub(super) fix: Fix,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Fix {
    pub(super) action: String,
    pub(super) setting: Option<Value>,
    #[serde(default)]
    pub(super) command: Option<String>,
    pub(super) risk: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Candidate {
    pub(super) object: ObjectId,
    pub(super) pattern: String,
    pub(super) field: Option<Path>,
    pub(super) managers: Vec<Arc<str>>,
    pub(super) repeats: usize,
    /// Zero if it is not known.
    pub(super) period: Duration,
    pub(super) last_at: i64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Signals {
    pub(super) last_seen: i64,
    pub(super) revisions: Series<Writer>,
    pub(super) idle: Series<Writer>,
    pub(super) unstored: Series<Writer>,
    pub(super) turns: PerField<Turn>,
    pub(super) scale_downs: ScaleDowns,
    pub(super) shuffles: PerField<Shuffle>,
    pub(super) gains: PerField<Gain>,
    pub(super) fresh_values: PerField<FreshValue>,
    pub(super) lives: Lives,
    pub(super) declarers: Vec<(Source, i64)>,
    #[serde(rename = "broods")]
    pub(super) families: Vec<FamilyHistory>,
    pub(super) others_unstored: Vec<Series<Writer>>,
    pub(super) among_unstored: Series<Writer>,
    pub(super) refusals: Vec<Streak>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Streak {
    pub(super) writer: Writer,
    pub(super) attempt: Attempt,
    pub(super) refusal: Refusal,
    pub(super) rounds: Vec<i64>,
    pub(super) began_at: i64,
    pub(super) refusals: usize,
    pub(super) round_sizes: (usize, usize),
    pub(super) longest_gaps: (Duration, Duration),
    pub(super) successes: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Attempt {
    pub(super) verb: String,
    pub(super) subresource: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Refusal {
    pub(super) code: u16,
    pub(super) reason: String,
    pub(super) ground: Ground,
    pub(super) phrase: String,
    pub(super) fields: Vec<Path>,
    pub(super) event: String,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Ground {
    Stale,
    OwnedField,
    Exists,
    Missing,
    Immutable,
    Invalid,
    Quota,
    Denied,
    WebhookDown,
    Permission,
    Terminating,
    TooLarge,
    Unavailable,
    Other,
}

#[derive(Serialize, Deserialize)]
pub(super) struct FamilyHistory {
    pub(super) kind: Kind,
    pub(super) creator: Writer,
    pub(super) content: u32,
    pub(super) alike: usize,
    pub(super) births: Series<Round>,
    pub(super) born: usize,
    pub(super) born_at: i64,
    pub(super) losses: Series<Round>,
    pub(super) lost: usize,
    pub(super) replacements: usize,
    pub(super) alive: usize,
    pub(super) end: u32,
    pub(super) same_ends: usize,
    pub(super) served: u32,
    pub(super) noticed_at: i64,
    pub(super) asked_at: i64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Round {
    pub(super) writer: Writer,
    pub(super) members: usize,
}

pub(super) type PerField<T> = Vec<(Path, Series<T>)>;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Series<T> {
    pub(super) events: VecDeque<(i64, T)>,
    pub(super) dropped_since: i64,
    pub(super) dropped: usize,
    pub(super) dropped_pause: Duration,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Turn {
    pub(super) writer: Writer,
    pub(super) value: u32,
    pub(super) shown: Shown,
    #[serde(default)]
    pub(super) is_number: bool,
    pub(super) is_report: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ScaleDowns {
    pub(super) pending: Option<Rescaling>,
    pub(super) undone: Series<(Mark, Mark)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Rescaling {
    pub(super) at: i64,
    pub(super) writer: Writer,
    pub(super) from: i64,
    pub(super) to: i64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Shuffle {
    pub(super) writer: Writer,
    pub(super) alone: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Gain {
    pub(super) writer: Writer,
    pub(super) bytes: Option<usize>,
    pub(super) is_copy: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct FreshValue {
    pub(super) writer: Writer,
    pub(super) value: u32,
    pub(super) shown: Shown,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Lives {
    pub(super) deletion: Option<Mark>,
    /// Format 1 lacks it.
    #[serde(default)]
    pub(super) was_done: bool,
    pub(super) creations: Series<Creation>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Creation {
    pub(super) writer: Writer,
    pub(super) content: u32,
    pub(super) deletion: Mark,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Sizing {
    pub(super) uid: String,
    pub(super) size: Option<i64>,
    pub(super) max: i64,
    pub(super) last_scaled_at: Option<i64>,
    pub(super) failing_since: Option<i64>,
    pub(super) oversized_since: Option<i64>,
    pub(super) climb: Vec<i64>,
    pub(super) climbed_at: i64,
    pub(super) last_rise: Option<String>,
    pub(super) events: Vec<HpaEvent>,
    pub(super) course: Course,
}

#[derive(Serialize, Deserialize)]
pub(super) struct HpaEvent {
    pub(super) hpa: ObjectId,
    pub(super) name: String,
    pub(super) reason: String,
    pub(super) message: String,
    pub(super) count: i64,
    pub(super) first_at: i64,
    pub(super) last_at: i64,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Scope {
    Object(ObjectId),
    Family(ObjectId),
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct ObjectId {
    pub(super) kind: Kind,
    pub(super) namespace: Arc<str>,
    pub(super) name: Arc<str>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Kind {
    pub(super) group: Box<str>,
    pub(super) name: Box<str>,
}

pub(super) type Path = Vec<Segment>;

#[derive(Serialize, Deserialize)]
pub(super) enum Segment {
    Field(String),
    Item { key: String, value: Value },
    Member(String),
    Index(usize),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Mark {
    pub(super) at: i64,
    pub(super) writer: Writer,
    pub(super) value: Option<Shown>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) enum Writer {
    Proven {
        name: Arc<str>,
        role: Role,
        through_scale: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        account: Option<Arc<str>>,
    },
    Account {
        account: Arc<str>,
        role: Role,
    },
    PresumedAutoscaler,
    #[default]
    Unknown,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Role {
    BuiltIn,
    Autoscaler,
    GitOps,
    Command,
    Controller,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Shown {
    Absent,
    Plain(Arc<str>),
    Hidden {
        bytes: usize,
        #[serde(skip_serializing_if = "Option::is_none")]
        print: Option<u32>,
    },
}
