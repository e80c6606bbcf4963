//! Keeps track of which resources are being watched, and tells the log when that changes.
//!
//! An outage hits every watch at once, so changes are gathered and told in one line.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use serde_json::{Value, json};

use crate::model::{
    object::Kind,
    text::{and_list, counted},
    time::Time,
    watch::{Failure, Resource},
};

/// How long a change waits for others. A CRD that is deleted fails first and is dropped within it.
const GATHER: Duration = Duration::from_secs(5);
/// How long start-up waits for a kind that neither lists nor fails.
const SLOW_START: Duration = Duration::from_secs(30);
const MAX_NAMED: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Health {
    Starting,
    Up,
    /// It should be watched and cannot be.
    Down(Failure),
    /// The account has never been allowed to watch it, which is no fault.
    NotPermitted,
}

pub(super) struct Watched {
    pub(super) resource: Arc<Resource>,
    pub(super) health: Health,
    pub(super) unreadable: u64,
    /// The user named it, or it has been up, if only before a restart.
    expected: bool,
    /// What the log last said about it.
    told: Health,
}

#[derive(Debug, thiserror::Error)]
#[error("this login may not list and watch anything {scope}. {advice}")]
pub(crate) struct NothingPermitted {
    scope: String,
    advice: String,
}

pub(crate) struct Coverage {
    watched: BTreeMap<Arc<Kind>, Watched>,
    /// Names that the user gave and the cluster does not serve.
    pub(super) missing: Vec<String>,
    namespace: Option<String>,
    discovered_at: Option<Time>,
    started: bool,
    changed_at: Option<Time>,
}

impl Coverage {
    pub(crate) fn new(namespace: Option<String>) -> Self {
        Self {
            watched: BTreeMap::new(),
            missing: Vec::new(),
            namespace,
            discovered_at: None,
            started: false,
            changed_at: None,
        }
    }

    pub(super) fn watched(&self) -> impl Iterator<Item = &Watched> {
        self.watched.values()
    }

    /// Start-up is over and something is being watched.
    pub(crate) fn is_ready(&self) -> bool {
        self.started && self.watched().any(|watched| watched.health == Health::Up)
    }

    pub(crate) fn discovered(&mut self, now: Time) {
        self.discovered_at = Some(now);
    }

    pub(crate) fn set_missing(&mut self, names: Vec<String>) {
        for name in names.iter().filter(|name| !self.missing.contains(name)) {
            tracing::warn!(
                "the cluster does not serve {name}; it will be watched when it appears. Check the name with `kubectl api-resources`"
            );
        }
        self.missing = names;
    }

    pub(crate) fn announced(&mut self, resource: &Arc<Resource>, expected: bool) {
        let (health, told) = (Health::Starting, Health::Starting);
        let new = Watched { resource: resource.clone(), health, unreadable: 0, expected, told };
        self.watched.entry(resource.kind.clone()).or_insert(new);
    }

    pub(crate) fn dropped(&mut self, resource: &Resource) {
        if self.watched.remove(&resource.kind).is_some_and(|watched| watched.expected) {
            tracing::info!("the cluster no longer serves {}", resource.name());
        }
    }

    pub(crate) fn synced(&mut self, kind: &Kind, now: Time) {
        if let Some(watched) = self.watched.get_mut(kind) {
            (watched.health, watched.expected) = (Health::Up, true);
            self.changed_at.get_or_insert(now);
        }
    }

    pub(crate) fn failed(&mut self, kind: &Kind, failure: Failure, now: Time) {
        if let Some(watched) = self.watched.get_mut(kind) {
            watched.health = match failure {
                Failure::Forbidden if !watched.expected => Health::NotPermitted,
                // An outage says nothing new about a kind that is off limits.
                _ if watched.health == Health::NotPermitted => Health::NotPermitted,
                failure => Health::Down(failure),
            };
            self.changed_at.get_or_insert(now);
        }
    }

    pub(crate) fn unreadable(&mut self, kind: &Kind) {
        if let Some(watched) = self.watched.get_mut(kind) {
            watched.unreadable += 1;
        }
    }

    /// Logs what has changed since it last did.
    pub(crate) fn report(&mut self, now: Time) -> Result<(), NothingPermitted> {
        let due = if self.started {
            self.changed_at.is_some_and(|at| now.since(at) >= GATHER)
        } else {
            let settled = self.watched().all(|watched| watched.health != Health::Starting);
            self.discovered_at.is_some_and(|at| settled || now.since(at) >= SLOW_START)
        };
        if !due {
            return Ok(());
        }
        if !self.started
            && self.missing.is_empty()
            && self.watched().all(|w| w.health == Health::NotPermitted)
        {
            return Err(self.nothing_permitted());
        }
        self.log_changes();
        self.watched.values_mut().for_each(|watched| watched.told = watched.health.clone());
        (self.started, self.changed_at) = (true, None);
        Ok(())
    }

    fn log_changes(&self) {
        let mut changed: Vec<(&Health, Vec<&Resource>)> = Vec::new();
        for watched in self.watched().filter(|watched| watched.is_news()) {
            match changed.iter_mut().find(|(health, _)| **health == watched.health) {
                Some((_, resources)) => resources.push(&watched.resource),
                None => changed.push((&watched.health, vec![&watched.resource])),
            }
        }
        for (health, resources) in changed {
            let names = name_some(&resources);
            match health {
                Health::Starting => {}
                Health::Up => tracing::info!("watching {names} {}", self.scope()),
                Health::NotPermitted => {
                    tracing::info!(
                        "not permitted to watch {names}. To include them, {}",
                        self.grant(&resources)
                    );
                }
                Health::Down(Failure::Forbidden) => {
                    tracing::warn!(
                        "cannot watch {names}: permission denied. To allow it, {}",
                        self.grant(&resources)
                    );
                }
                Health::Down(failure) => {
                    tracing::warn!("cannot watch {names}: {failure}. Retrying")
                }
            }
        }
    }

    fn scope(&self) -> String {
        self.namespace
            .as_ref()
            .map_or_else(|| "in all namespaces".into(), |name| format!("in namespace {name}"))
    }

    /// The RBAC rules that allow watching `resources`.
    fn grant(&self, resources: &[&Resource]) -> String {
        let mut by_group: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for resource in resources {
            by_group.entry(&resource.kind.group).or_default().insert(&resource.plural);
        }
        let rule = |(group, plurals)| json!({"apiGroups": [group], "resources": plurals, "verbs": ["list", "watch"]});
        let namespaced =
            self.namespace.is_some() && resources.iter().all(|resource| resource.namespaced);
        let role = if namespaced { "Role" } else { "ClusterRole" };
        format!(
            "bind a {role} with these rules to loopwatch's account: {}",
            by_group.into_iter().map(rule).collect::<Value>()
        )
    }

    fn nothing_permitted(&self) -> NothingPermitted {
        let resources = self.watched().map(|watched| &*watched.resource);
        let first_steps: Vec<_> =
            resources.filter(|r| r.kind.is_hpa() || &*r.kind.group == "apps").collect();
        let hint = if self.namespace.is_none() {
            "If it may read one namespace, pass -n. Otherwise"
        } else {
            "To start with"
        };
        NothingPermitted {
            scope: self.scope(),
            advice: format!("{hint}, {}", self.grant(&first_steps)),
        }
    }
}

impl Watched {
    fn is_news(&self) -> bool {
        match (&self.told, &self.health) {
            // One outage fails in many ways. Only a refusal asks for something else to be done.
            (Health::Down(told), Health::Down(failure)) => {
                told != failure && matches!(failure, Failure::Forbidden | Failure::Unauthorized)
            }
            (told, health) => told != health,
        }
    }
}

fn name_some(resources: &[&Resource]) -> String {
    if resources.len() <= MAX_NAMED {
        and_list(resources.iter().map(|resource| resource.name()))
    } else {
        counted(resources.len(), "resource")
    }
}
