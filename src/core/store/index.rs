//! What the core knows beyond the object at hand: the server, who scales what, and how GitOps tools sync.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde::Deserialize;
use serde_json::Value;

use crate::model::{
    identity::Account,
    limits,
    object::{Document, ObjectId},
    tool::{Setup, Source, SyncSettings, Tool},
    watch::Server,
};

const MAX_APPLICATIONS: usize = 20_000;
const KUSTOMIZATIONS: &str = "kustomizations.kustomize.toolkit.fluxcd.io";
const IGNORE_IN_SCHEMA: &str = "/schema/openAPIV3Schema/properties/spec/properties/ignore";

/// An HPA, as seen from the workload that it scales.
#[derive(Debug)]
pub(crate) struct Scaler {
    pub(crate) id: ObjectId,
    pub(crate) owner: Option<ObjectId>,
    pub(crate) source: Option<Source>,
    pub(crate) scale_down_window: Option<u64>,
    /// It has other policies for scaling down than the default one.
    pub(crate) limits_scale_down: bool,
    target_kind: String,
}

impl Scaler {
    /// The HPA, or the ScaledObject from which KEDA makes it.
    pub(crate) fn describe(&self) -> String {
        match self.source.as_ref().filter(|source| source.tool == Tool::KEDA) {
            Some(scaled_object) => scaled_object.to_string(),
            None => format!("HPA \"{}\"", self.id.name),
        }
    }
}

/// The settings of a KEDA ScaledObject that can cause a loop. Its triggers' metadata is secret.
#[derive(Debug)]
pub(crate) struct ScaledObject {
    pub(crate) triggers: Vec<Trigger>,
    /// It combines its external metrics into one, with `scalingModifiers`.
    pub(crate) has_modifiers: bool,
    pub(crate) idle_replicas: Option<i64>,
    pub(crate) declared_in: Option<Source>,
}

impl ScaledObject {
    pub(crate) fn of(object: &Document<'_>) -> Self {
        let triggers: Vec<Value> = object.get("spec", "triggers").unwrap_or_default();
        let advanced: Value = object.get("spec", "advanced").unwrap_or_default();
        Self {
            triggers: triggers.iter().take(limits::FIELDS).map(Trigger::of).collect(),
            has_modifiers: is_set(&advanced["scalingModifiers"]["target"]),
            idle_replicas: object.get("spec", "idleReplicaCount"),
            declared_in: Source::first_of(object),
        }
    }
}

/// By the metric that KEDA makes of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trigger {
    CpuUtilization,
    /// Any other of the type `Resource`.
    Resource,
    /// `External`, or `ContainerResource`.
    Other,
}

/// A cluster, a namespace and a name. A `scaleTargetRef` need not give its target's group.
type TargetName = (Option<Arc<str>>, Arc<str>, Arc<str>);

fn target_name(near: &ObjectId, name: Arc<str>) -> TargetName {
    (near.cluster.clone(), near.namespace.clone(), name)
}

#[derive(Debug, Default)]
pub(crate) struct Index {
    pub(crate) server: Server,
    hpas: HashMap<TargetName, Vec<Scaler>>,
    targets: HashMap<ObjectId, TargetName>,
    scaled_objects: HashMap<ObjectId, ScaledObject>,
    /// For each DaemonSet, its account and how many pods it has.
    daemon_sets: HashMap<ObjectId, (String, usize)>,
    /// The Argo CD applications that are seen to track objects by `app.kubernetes.io/instance`.
    tracked_by_label: HashSet<Source>,
    /// The applications, Kustomizations and HelmReleases, by their name.
    syncs: HashMap<Arc<str>, Vec<SyncSettings>>,
    flux_can_ignore: bool,
}

impl Index {
    pub(crate) fn update(&mut self, object: &Document<'_>) {
        if self.tracked_by_label.len() < MAX_APPLICATIONS {
            self.tracked_by_label.extend(Source::tracking_by_label(object));
        }
        self.update_status(object);
        if object.id.kind.is_hpa() {
            self.remove(&object.id);
            self.add_hpa(object);
        } else if object.id.kind.is_scaled_object() {
            self.scaled_objects.insert(object.id.clone(), ScaledObject::of(object));
        } else if &*object.id.name == KUSTOMIZATIONS && object.id.kind.is_crd() {
            let versions: Vec<Value> = object.get("spec", "versions").unwrap_or_default();
            let has_it = |version: &Value| version.pointer(IGNORE_IN_SCHEMA).is_some();
            self.flux_can_ignore = versions.iter().any(has_it);
        }
    }

    /// Reads what a write to the status alone can change.
    pub(crate) fn update_status(&mut self, object: &Document<'_>) {
        self.count_daemons(object);
        if let Some(settings) = SyncSettings::of(object) {
            let namesakes = self.syncs.entry(object.id.name.clone()).or_default();
            namesakes.retain(|other| other.id != object.id);
            namesakes.reserve_exact(1);
            namesakes.push(settings);
        }
    }

    /// `near` is an object of the same cluster. `None` unless exactly one fits the source.
    pub(crate) fn settings_of(&self, source: &Source, near: &ObjectId) -> Option<&SyncSettings> {
        let namesakes = self.syncs.get(&*source.name)?.iter();
        let mut fitting = namesakes.filter(|it| source.is(&it.id) && it.id.cluster == near.cluster);
        fitting.next().filter(|_| fitting.next().is_none())
    }

    pub(crate) fn settings_with(&self, id: &ObjectId) -> Option<&SyncSettings> {
        self.syncs.get(&id.name)?.iter().find(|it| it.id == *id)
    }

    pub(crate) fn setup_of(&self, source: &Source, near: &ObjectId) -> Setup<'_> {
        Setup { settings: self.settings_of(source, near), flux_can_ignore: self.flux_can_ignore }
    }

    fn count_daemons(&mut self, object: &Document<'_>) {
        if object.id.kind.is("apps", "DaemonSet") {
            let template: Value = object.get("spec", "template").unwrap_or_default();
            let name = template["spec"]["serviceAccountName"].as_str().unwrap_or("default");
            let account = Account {
                namespace: object.id.namespace.to_string(),
                name: limits::name(name).into(),
            };
            let pods = object.get("status", "currentNumberScheduled").unwrap_or(0);
            self.daemon_sets.insert(object.id.clone(), (account.to_string(), pods));
        }
    }

    /// The pods of DaemonSets that run as this account.
    pub(crate) fn daemons_of(&self, account: &str) -> usize {
        let own = self.daemon_sets.values().filter(|(it, _)| it == account);
        own.fold(0, |sum, (_, pods)| pods.saturating_add(sum))
    }

    fn add_hpa(&mut self, object: &Document<'_>) {
        #[derive(Deserialize)]
        struct Target {
            kind: String,
            name: Arc<str>,
        }
        let Some(target) = object.get::<Target>("spec", "scaleTargetRef") else { return };
        let behavior: Value = object.get("spec", "behavior").unwrap_or_default();
        let name = target_name(&object.id, limits::name(&target.name).into());
        self.targets.insert(object.id.clone(), name.clone());
        let hpas = self.hpas.entry(name).or_default();
        hpas.reserve_exact(1);
        hpas.push(Scaler {
            id: object.id.clone(),
            owner: object.controller(),
            source: Source::first_of(object),
            scale_down_window: behavior["scaleDown"]["stabilizationWindowSeconds"].as_u64(),
            limits_scale_down: behavior["scaleDown"]["policies"].as_array().is_some_and(
                |policies| policies.iter().any(|it| it["type"] != "Percent" || it["value"] != 100),
            ),
            target_kind: limits::name(&target.kind).into(),
        });
        hpas.sort_by(|a, b| a.id.cmp(&b.id));
    }

    pub(crate) fn remove(&mut self, id: &ObjectId) {
        self.scaled_objects.remove(id);
        self.daemon_sets.remove(id);
        if let Some(namesakes) = self.syncs.get_mut(&id.name) {
            namesakes.retain(|other| other.id != *id);
            if namesakes.is_empty() {
                self.syncs.remove(&id.name);
            }
        }
        if let Some(name) = self.targets.remove(id)
            && let Some(hpas) = self.hpas.get_mut(&name)
        {
            hpas.retain(|hpa| hpa.id != *id);
            if hpas.is_empty() {
                self.hpas.remove(&name);
            }
        }
    }

    pub(crate) fn hpas_of<'a>(&'a self, target: &'a ObjectId) -> impl Iterator<Item = &'a Scaler> {
        let named = self.hpas.get(&target_name(target, target.name.clone()));
        named.into_iter().flatten().filter(|hpa| *hpa.target_kind == *target.kind.name)
    }

    /// Only Argo CD prunes by a mark, and never what has an owner. Flux and Helm keep lists.
    pub(crate) fn pruner_of(&self, object: &Document<'_>) -> Option<Source> {
        let by_label =
            || Source::by_instance_label(object).filter(|it| self.tracked_by_label.contains(it));
        let marked = Source::marked_on(object).find(|source| source.tool == Tool::ARGO_CD);
        marked.or_else(by_label).filter(|_| object.owner().is_none())
    }

    pub(crate) fn scaled_object(&self, id: &ObjectId) -> Option<&ScaledObject> {
        self.scaled_objects.get(id)
    }
}

impl Trigger {
    fn of(trigger: &Value) -> Self {
        let by_value = [&trigger["metricType"], &trigger["metadata"]["type"]]
            .contains(&&"AverageValue".into());
        match trigger["type"].as_str() {
            _ if is_set(&trigger["metadata"]["containerName"]) => Self::Other,
            Some("cpu") if !by_value => Self::CpuUtilization,
            Some("cpu" | "memory") => Self::Resource,
            _ => Self::Other,
        }
    }
}

fn is_set(setting: &Value) -> bool {
    setting.as_str().is_some_and(|text| !text.is_empty())
}
