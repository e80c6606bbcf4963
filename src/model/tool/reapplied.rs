//! What Argo CD and Flux say about the objects that they have found changed, and applied again.

use std::{sync::Arc, time::Duration};

use serde::Deserialize;
use serde_json::Value;

use super::{Source, Tool};
use crate::model::{
    limits,
    object::{Document, ObjectId},
    time::Time,
};

/// Where Argo CD's back-off ends, unless it is configured.
const LONGEST_BACKOFF: Duration = Duration::from_mins(5);

/// The last self-heal of an Argo CD application, or one Event of a Kustomization or a HelmRelease.
#[derive(Clone, Debug)]
pub(crate) struct Reapplied {
    pub(crate) by: ObjectId,
    pub(crate) source: Source,
    /// Empty for a sync that was no self-heal.
    pub(crate) objects: Vec<Named>,
    pub(crate) at: Time,
    /// How often the tool has done so, by its own count. Argo CD has none before 2.13.
    pub(crate) count: usize,
    /// The time between those, as far as the tool says.
    pub(crate) period: Duration,
    /// If an object has no write from this time on, then the tool has applied it in vain.
    pub(crate) since: Time,
}

/// An object as the tool names it. Flux leaves out the group.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Named {
    group: String,
    pub(crate) kind: String,
    pub(crate) namespace: String,
    pub(crate) name: Arc<str>,
    /// Argo CD's verdict on it now.
    status: String,
    requires_pruning: bool,
    /// The application has nothing else with this group and name.
    #[serde(skip)]
    is_sole: bool,
}

impl Named {
    pub(crate) fn is_synced(&self) -> bool {
        self.status == "Synced"
    }

    pub(crate) fn is_out_of_sync(&self) -> bool {
        self.status == "OutOfSync"
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        (&self.name, &self.kind, &self.namespace) == (&other.name, &other.kind, &other.namespace)
    }

    /// For an object that has the tool's marks.
    pub(crate) fn is(&self, id: &ObjectId) -> bool {
        self.name == id.name
            && match self.is_sole {
                true => *self.group == *id.kind.group,
                false => *self.kind == *id.kind.name && *self.namespace == *id.namespace,
            }
    }

    /// Argo CD's list can be written by anyone who may edit an application.
    pub(crate) fn describe(&self) -> String {
        let [kind, namespace, name] = [&*self.kind, &self.namespace, &self.name].map(limits::name);
        format!("{kind} {namespace}{}{name}", if namespace.is_empty() { "" } else { "/" })
    }
}

impl Reapplied {
    /// `None` unless its last sync has succeeded, and `matters` at the time of its end.
    pub(crate) fn by_application(
        application: &Document<'_>,
        matters: impl Fn(Time) -> bool,
    ) -> Option<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct State {
            phase: String,
            started_at: String,
            finished_at: String,
            operation: Value,
        }
        let state: State = application.get("status", "operationState")?;
        let (since, at) = (Time::parse(&state.started_at)?, Time::parse(&state.finished_at)?);
        (state.phase == "Succeeded" && matters(at)).then_some(())?;
        let sync = &state.operation["sync"];
        let is_automated = state.operation["initiatedBy"]["automated"] == true;
        let healed = Vec::<Named>::deserialize(&sync["resources"]).ok().filter(|_| is_automated);
        let objects = healed.map(|healed| with_verdicts(&healed, application)).unwrap_or_default();
        let count = sync["autoHealAttemptsCount"].as_u64().unwrap_or(0).min(u32::MAX.into()) as u32;
        // A self-heal adds nothing to the history, so its last entry is the commit's own sync.
        let deployed_at = || {
            let history: Vec<Value> = application.get("status", "history")?;
            Time::parse(history.last()?["deployedAt"].as_str()?)
        };
        let mean = (count > 0).then(deployed_at).flatten().map(|then| at.since(then) / count);
        // The gaps grow, so the next is longer than their mean.
        let period = mean.map_or(LONGEST_BACKOFF, |mean| (2 * mean).min(LONGEST_BACKOFF));
        let (by, count) = (application.id.clone(), count as usize);
        Some(Self { source: Source::with_id(&by)?, by, objects, at, count, period, since })
    }

    /// `about` is the Event's object. Flux lists what it has applied, as `Kind/namespace/name configured`.
    pub(crate) fn in_event(event: &Document<'_>, about: &ObjectId) -> Option<Self> {
        let source = Source::with_id(about).filter(|it| it.tool != Tool::ARGO_CD)?;
        let tree = event.tree();
        (tree["type"] == "Normal").then_some(())?;
        let first = |places: &[&str]| {
            places.iter().find_map(|it| tree.pointer(it).filter(|it| !it.is_null()))
        };
        let time = |places: &[&str]| Time::parse(first(places)?.as_str()?);
        let message = first(&["/message", "/note"])?.as_str()?;
        let objects = message.lines().filter_map(|line| {
            let line = line.trim_start_matches("(combined from similar events): ");
            let (kind, rest) = line.strip_suffix(" configured")?.split_once('/')?;
            let (namespace, name) = rest.split_once('/').unwrap_or(("", rest));
            let [kind, namespace, name] = [kind, namespace, name].map(limits::name);
            let (kind, namespace, name) = (kind.into(), namespace.into(), name.into());
            Some(Named { kind, namespace, name, ..Named::default() })
        });
        let objects = Some(Vec::from_iter(objects)).filter(|it| !it.is_empty())?;
        let began = time(&["/firstTimestamp", "/deprecatedFirstTimestamp", "/eventTime"])?;
        let at = time(&["/series/lastObservedTime", "/lastTimestamp", "/deprecatedLastTimestamp"]);
        let count = first(&["/series/count", "/count", "/deprecatedCount"]).and_then(Value::as_u64);
        // A combined Event counts other messages too.
        let is_combined = message.starts_with('(');
        let count = count.filter(|_| !is_combined).unwrap_or(1).clamp(1, u32::MAX.into()) as u32;
        let at = at.unwrap_or(began);
        Some(Self {
            by: about.clone(),
            source,
            objects,
            at,
            count: count as usize,
            period: at.since(began).checked_div(count - 1).unwrap_or_default(),
            // The first time may have been a real change.
            since: began.plus(Duration::from_secs(1)),
        })
    }
}

/// A self-heal names its objects without their namespace, which the list of all resources has.
fn with_verdicts(healed: &[Named], application: &Document<'_>) -> Vec<Named> {
    let all: Vec<Named> = application.get("status", "resources").unwrap_or_default();
    let mut namesakes = foldhash::HashMap::<_, usize>::default();
    all.iter().for_each(|it| *namesakes.entry((&it.group, &it.name)).or_default() += 1);
    let healed = foldhash::HashSet::from_iter(healed.iter().map(|it| (&it.kind, &it.name)));
    let applied =
        all.iter().filter(|it| !it.requires_pruning && healed.contains(&(&it.kind, &it.name)));
    applied
        .map(|it| Named { is_sole: namesakes[&(&it.group, &it.name)] == 1, ..it.clone() })
        .collect()
}
