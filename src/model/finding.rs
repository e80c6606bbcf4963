//! A loop that was found: which object, which writer, which field, why, and what to change.

use std::{fmt, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{
    cause::{Cause, Code},
    config::{Config, Subject},
    feed::Feed,
    harm::{Harm, Load},
    history::History,
    hpa::Course,
    identity::Identity,
    object::{Kind, ObjectId, Path},
    pattern::Pattern,
    prior_change::PriorChange,
    route::Route,
    shown::Shown,
    text::and_list,
    time::{Time, roughly},
    tool::{Source, Stopgap},
    traffic::Estimate,
    writer::Writer,
};

/// What is known about a loop when its finding opens. It does not change afterwards.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Diagnosis {
    pub(crate) pattern: Pattern,
    pub(crate) object: ObjectId,
    /// For a `spawn`, the kind that keeps being created.
    pub(crate) members: Option<Arc<Kind>>,
    /// For a finding about a client's requests as a whole. The object has no name if there are many.
    #[serde(default)]
    pub(crate) route: Option<Route>,
    pub(crate) api_version: String,
    pub(crate) uid: String,
    /// Writers that the evidence proves, sorted.
    pub(crate) managers: Vec<Arc<str>>,
    /// Writers that are only inferred, sorted.
    pub(crate) suspects: Vec<Arc<str>>,
    /// The users behind the managers, which only requests show.
    pub(crate) users: Vec<Arc<str>>,
    pub(crate) sources: Vec<Source>,
    /// The field that matters most comes first.
    pub(crate) fields: Vec<Path>,
    /// Each repeat replaces the pods of the object.
    #[serde(default)]
    pub(crate) restarts_pods: bool,
    /// Who does what, as part of a sentence.
    pub(crate) story: String,
    /// The same in short, where the story has values or is long.
    #[serde(default)]
    pub(crate) brief: Option<String>,
    /// The likeliest comes first. There is always one.
    pub(crate) causes: Vec<Cause>,
    #[serde(default)]
    pub(crate) stopgap: Option<Stopgap>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Finding {
    /// Unique among the findings of one run.
    pub(crate) id: u64,
    pub(crate) incident: IncidentId,
    #[serde(flatten)]
    pub(crate) diagnosis: Arc<Diagnosis>,
    pub(crate) repeats: usize,
    #[serde(default)]
    pub(crate) estimate: Option<Estimate>,
    /// For a `spawn`, the members that are of no use and still exist.
    pub(crate) left_lying: usize,
    pub(crate) period: Duration,
    pub(crate) marks: Arc<[Mark]>,
    pub(crate) history: Arc<History>,
    #[serde(rename = "toll")]
    pub(crate) load: Load,
    /// Other workloads whose pod templates change with each repeat, as by a checksum.
    pub(crate) restarts: Arc<[ObjectId]>,
    /// Who is behind the writers whose names say little.
    pub(crate) identities: Arc<[Identity]>,
    /// Of the HPA that it is about, or that takes part in it. An open finding has it only in a report.
    pub(crate) course: Option<Arc<Course>>,
    /// The loop's first write was seen. Otherwise it may have run for longer.
    #[serde(default)]
    pub(crate) has_known_start: bool,
    #[serde(default)]
    pub(crate) changes_before: Arc<[PriorChange]>,
    #[serde(default)]
    pub(crate) team: Option<Arc<str>>,
    pub(crate) opened_at: Time,
    pub(crate) last_repeat_at: Time,
    pub(crate) closed: Option<(Time, Ending)>,
}

/// It comes from what the findings have in common, so every run and every replica has the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct IncidentId(pub(crate) u64);

impl fmt::Display for IncidentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// Ids are made with this, so it must never change.
pub(crate) fn digest<'a>(words: impl IntoIterator<Item = &'a str>) -> u64 {
    words.into_iter().fold(0, |seed, word| xxh3_64_with_seed(word.as_bytes(), seed))
}

/// One write on a finding's timeline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mark {
    pub(crate) at: Time,
    pub(crate) writer: Writer,
    pub(crate) value: Option<Shown>,
}

impl Mark {
    pub(crate) fn new(at: Time, writer: &Writer, value: Option<Shown>) -> Self {
        Self { at, writer: writer.clone(), value }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Ending {
    Stopped,
    Deleted,
    Silenced,
    /// A writer that it names has stopped, though others go on.
    WriterLeft,
    /// It was estimated, and a finding that knows more has taken its place.
    Refined,
    /// After a restart, its kind is no longer watched.
    Unwatched,
    /// After a restart, the feed that showed it is turned off.
    Unfed(Feed),
}

impl Diagnosis {
    /// Whether it is about this client, going by the names and accounts that both have.
    pub(crate) fn names(&self, client: &Writer) -> bool {
        let has_account = client.account().map(|account| self.users.contains(account));
        match client.name().filter(|_| !self.managers.is_empty()) {
            Some(name) => {
                let may_differ = self.users.is_empty() || client.shares_its_name();
                self.managers.contains(name) && (may_differ || has_account != Some(false))
            }
            None => has_account.unwrap_or(self.users.is_empty()),
        }
    }

    /// Whether it is a loop of this pattern by this account, or by any, on or within that object.
    pub(crate) fn is_part_of(
        &self,
        pattern: Pattern,
        object: &ObjectId,
        account: Option<&Arc<str>>,
    ) -> bool {
        self.pattern == pattern
            && (&self.object.kind, &self.object.cluster) == (&object.kind, &object.cluster)
            && self.object.address().overlaps(&object.address())
            && account.is_none_or(|account| self.users.contains(account))
    }

    pub(crate) fn is_ignored_by(&self, config: &Config, now: Time) -> bool {
        let Self { object, managers, users, pattern, fields, .. } = self;
        let managers = if managers.is_empty() { users } else { managers };
        let fields = if pattern.is_unstored() { &[][..] } else { fields };
        let ignores = |field| {
            config.ignores(Subject { object, managers, field, pattern: Some(*pattern) }, now)
        };
        ignores(fields.first()) && fields.iter().map(Some).all(ignores)
    }

    /// Its managers. Where the requests of an account are all that is known, that stands in.
    pub(crate) fn writers(&self) -> &[Arc<str>] {
        // Secrets are not watched, so the revisions of a Helm release show no manager.
        let is_release = self.members.is_some() && self.object.kind.is_secret();
        let is_by_account = self.route.is_some() || is_release;
        if self.managers.is_empty() && is_by_account { &self.users } else { &self.managers }
    }

    /// "fight on Deployment shop/search"
    pub(crate) fn title(&self) -> String {
        format!("{} on {}", self.pattern.name(), self.object)
    }

    /// Who does what, without values, for an alert or a log line.
    pub(crate) fn in_brief(&self) -> &str {
        self.brief.as_deref().unwrap_or(&self.story)
    }

    /// The same for the same loop in every run and every replica.
    pub(crate) fn public_id(&self) -> String {
        let ObjectId { kind, namespace, name, cluster } = &self.object;
        // What is known of a request's field depends on the feed, and the loop does not.
        let field = match self.pattern {
            Pattern::Silent => String::new(),
            Pattern::Rejected | Pattern::Reads => self.cause_code().into(),
            _ => self.main_field(),
        };
        let what = self.members.as_ref().map_or(&*field, |members| &members.name);
        let place = [self.pattern.name(), &kind.group, &kind.name, namespace, name, what];
        let names = self.writers().iter().chain(cluster).map(|name| &**name);
        format!("{:016x}", digest(place.into_iter().chain(names)))
    }

    /// The kind whose watch shows the loop's writes.
    pub(crate) fn watched_kind(&self) -> &Arc<Kind> {
        self.members.as_ref().unwrap_or(&self.object.kind)
    }

    /// An estimate of the memory that its fields and wording take.
    pub(crate) fn weight(&self) -> usize {
        let causes = self.causes.iter().map(|cause| cause.evidence.len() + cause.fix.action.len());
        let stopgap = self.stopgap.as_ref().map_or(0, |it| it.command.len());
        self.story.len()
            + stopgap
            + self.fields.iter().map(Path::weight).chain(causes).sum::<usize>()
    }

    /// Whether the loop changes what would be the pod template of a workload.
    pub(crate) fn changes_a_template(&self) -> bool {
        let is_whole = self.fields.first().is_some_and(|it| it.starts_with(&["spec", "template"]));
        self.pattern.changes_content() && (is_whole || self.fields.iter().any(Path::is_in_template))
    }

    pub(crate) fn harm(&self) -> Harm {
        let Self { pattern, fields, .. } = self;
        match pattern {
            Pattern::Spawn => Harm::Spawn,
            Pattern::Reads => Harm::Reads,
            Pattern::Runaway => Harm::AutoscalerRunaway,
            Pattern::Blind => Harm::AutoscalerBlind,
            Pattern::Stuck => Harm::AutoscalerStuck,
            _ if self.restarts_pods => Harm::PodRestarts,
            Pattern::Flapping => Harm::ReplicaFight,
            Pattern::Fight if fields.iter().any(Path::is_replicas) => Harm::ReplicaFight,
            Pattern::Recreate | Pattern::Growth => Harm::RecreateOrGrowth,
            _ => Harm::SlowLoop,
        }
    }

    /// Whether the pods that are created under its object are its doing.
    pub(crate) fn makes_pods(&self) -> bool {
        match self.pattern {
            Pattern::Spawn | Pattern::Recreate => true,
            _ => matches!(self.harm(), Harm::PodRestarts | Harm::ReplicaFight),
        }
    }

    /// Empty if it has none.
    pub(crate) fn main_field(&self) -> String {
        self.fields.first().map(ToString::to_string).unwrap_or_default()
    }

    pub(crate) fn cause_code(&self) -> &'static str {
        self.causes.first().map_or("", |cause| cause.code.name())
    }
}

impl Finding {
    /// Whether it is about a Helm release of which samples show only some revisions.
    pub(crate) fn is_sampled_release(&self) -> bool {
        self.estimate == Some(Estimate::Sampled) && self.diagnosis.route.is_none()
    }

    /// A finding about which nothing has been measured yet.
    pub(crate) fn new(id: u64, incident: IncidentId, diagnosis: Diagnosis, at: Time) -> Self {
        Self {
            id,
            incident,
            diagnosis: diagnosis.into(),
            repeats: 0,
            estimate: None,
            left_lying: 0,
            period: Duration::ZERO,
            marks: [].into(),
            history: Arc::default(),
            load: Load::default(),
            restarts: [].into(),
            identities: [].into(),
            course: None,
            has_known_start: false,
            changes_before: [].into(),
            team: None,
            opened_at: at,
            last_repeat_at: at,
            closed: None,
        }
    }

    pub(crate) fn harm(&self) -> Harm {
        match self.diagnosis.harm() {
            _ if !self.restarts.is_empty() => self.diagnosis.harm().max(Harm::PodRestarts),
            Harm::SlowLoop if self.load.is_hot => Harm::HotLoop,
            harm => harm,
        }
    }

    /// What is happening and how often, as a sentence.
    pub(crate) fn summary(&self) -> String {
        if !self.diagnosis.pattern.is_loop() {
            return format!("{}.", self.diagnosis.story);
        }
        let is_by_product =
            |it: &Cause| matches!(it.code, Code::EventFlood | Code::RepeatedUpgrade);
        let lying = match (self.diagnosis.pattern, self.left_lying) {
            _ if self.diagnosis.causes.iter().any(is_by_product) => String::new(),
            (Pattern::Spawn, 0) => "; none is left over".into(),
            (Pattern::Spawn, 1) => "; 1 is left over".into(),
            (Pattern::Spawn, many) => format!("; {many} are left over"),
            _ => String::new(),
        };
        format!(
            "{}, {}{} times{}{lying}.",
            self.diagnosis.story,
            match self.estimate {
                Some(Estimate::Polled) => "at least ",
                Some(_) => "an estimated ",
                None => "",
            },
            self.repeats,
            self.pace()
        )
    }

    /// Whether the first write of the earliest of these loops was seen.
    pub(crate) fn have_known_start<'a>(findings: impl IntoIterator<Item = &'a Self>) -> bool {
        let starts =
            findings.into_iter().filter_map(|it| Some((it.load.span?.0, it.has_known_start)));
        starts.min().is_some_and(|(_, is_known)| is_known)
    }

    fn lasted(&self) -> Duration {
        self.load.span.map(|(first, last)| last.since(first)).unwrap_or_default()
    }

    /// Whether its count, its period and the time that it has lasted agree.
    fn is_even(&self) -> bool {
        let (repeats, period) = (self.repeats as f64, self.period.as_secs_f64());
        let expected = 0.75 * (repeats - 1.0) * period..=1.25 * (repeats + 1.0) * period;
        let lasted = self.lasted();
        self.estimate.is_some() || lasted.is_zero() || expected.contains(&lasted.as_secs_f64())
    }

    /// The period, as far as the count or the load bears it out. A loop that comes in bursts has none.
    pub(crate) fn steady_period(&self) -> Option<Duration> {
        // A repeat is at least one request, and mostly no more than one and its undoing.
        let per_repeat = self.period.as_secs_f64() * (self.load.writes + self.load.reads);
        let is_measured = per_repeat > 0.0 && self.estimate.is_none();
        let is_steady =
            (!is_measured || per_repeat >= 0.75) && (self.is_even() || per_repeat <= 2.5);
        (is_steady && self.diagnosis.pattern.is_loop()).then_some(self.period)
    }

    /// What follows the count.
    fn pace(&self) -> String {
        let lasted = roughly(self.lasted());
        match self.steady_period().map(roughly) {
            Some(period) if self.is_even() => format!(", about every {period}"),
            Some(period) => format!(" in {lasted}, lately about every {period}"),
            None => format!(" in {lasted}, at an uneven pace"),
        }
    }

    /// All that a reader needs in order to act, on one line.
    pub(crate) fn in_full(&self) -> String {
        let diagnosis = &self.diagnosis;
        let mut line = format!("{}: {}", diagnosis.title(), self.summary());
        if let Some((cause, others)) = diagnosis.causes.split_first() {
            line += &format!(
                " {} ({}): {} Fix: {}",
                cause.heading(),
                cause.code.name(),
                cause.evidence,
                cause.fix
            );
            if !others.is_empty() {
                line += &format!(
                    " Also possible: {}.",
                    and_list(others.iter().map(|cause| cause.code.name()))
                );
            }
        }
        let users = Vec::from_iter(diagnosis.users.iter().filter(|user| !line.contains(&***user)));
        if !users.is_empty() {
            line += &format!(" Sent by the account {}.", and_list(users));
        }
        let source = diagnosis.sources.first().map(ToString::to_string);
        if let Some(source) = source.filter(|source| !line.contains(source)) {
            line += &format!(" Declared in {source}.");
        }
        if let Some(estimate) = self.estimate {
            line += &format!(" {}", estimate.sentence());
        }
        line
    }
}
