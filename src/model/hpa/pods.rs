//! The pods that a selector matches, sorted as the controller sorts them.

use std::{collections::BTreeMap, time::Duration};

use serde::Deserialize;
use serde_json::Value;

use super::{TargetRef, items_of, metric::Metric, text_of, time_of};
use crate::model::{object::Quantity, time::Time};

/// The controller's defaults for how long after its start a pod's CPU use is not trusted.
const CPU_INITIALISATION: Duration = Duration::from_mins(5);
const READINESS_DELAY: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Readiness {
    /// Failed, or being deleted.
    Ignored,
    Unready,
    /// It has no sample.
    Missing,
    Ready,
}

/// When a pod's resource use was last sampled.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Sample {
    /// The metrics API was not read.
    Unknown,
    Absent,
    Since(Option<Time>),
}

impl Sample {
    pub(crate) fn read(pod_metrics: &Value) -> Self {
        let window = pod_metrics["window"]
            .as_str()
            .and_then(|text| text.parse::<kube::core::Duration>().ok());
        let taken_at = time_of(&pod_metrics["timestamp"]);
        Self::Since(taken_at.map(|at| at.minus(window.map(Duration::from).unwrap_or_default())))
    }
}

type Requests = BTreeMap<String, i64>;

#[derive(Clone, Debug)]
pub(crate) struct Pod {
    pub(crate) name: String,
    pub(crate) labels: BTreeMap<String, String>,
    pub(crate) sample: Sample,
    phase: String,
    deleting: bool,
    started_at: Option<Time>,
    /// The Ready condition, and when it last changed.
    ready: Option<(bool, Time)>,
    /// The kind and name of its controller.
    owner: Option<(String, String)>,
    pod_requests: Requests,
    containers: Vec<(String, Requests)>,
}

fn requests(holder: &Value) -> Requests {
    let amounts = holder["resources"]["requests"].as_object().into_iter().flatten();
    amounts
        .filter_map(|(name, amount)| Some((name.clone(), Quantity::from_json(amount)?.millis())))
        .collect()
}

impl Pod {
    pub(crate) fn read(pod: &Value) -> Self {
        let (metadata, spec, status) = (&pod["metadata"], &pod["spec"], &pod["status"]);
        let sidecars = items_of(&spec["initContainers"])
            .iter()
            .filter(|init| init["restartPolicy"] == "Always");
        let containers = items_of(&spec["containers"]).iter().chain(sidecars);
        let ready =
            items_of(&status["conditions"]).iter().find(|condition| condition["type"] == "Ready");
        let owner =
            items_of(&metadata["ownerReferences"]).iter().find(|owner| owner["controller"] == true);
        Self {
            name: text_of(&metadata["name"]),
            labels: Deserialize::deserialize(&metadata["labels"]).unwrap_or_default(),
            sample: Sample::Unknown,
            phase: text_of(&status["phase"]),
            deleting: !metadata["deletionTimestamp"].is_null(),
            started_at: time_of(&status["startTime"]),
            ready: ready.map(|ready| {
                (
                    ready["status"] == "True",
                    time_of(&ready["lastTransitionTime"]).unwrap_or_default(),
                )
            }),
            owner: owner.map(|owner| (text_of(&owner["kind"]), text_of(&owner["name"]))),
            pod_requests: requests(spec),
            containers: containers
                .map(|container| (text_of(&container["name"]), requests(container)))
                .collect(),
        }
    }

    pub(crate) fn with_sample(self, sample: Sample) -> Self {
        Self { sample, ..self }
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.phase == "Succeeded"
    }

    pub(crate) fn readiness(&self, metric: &Metric, now: Option<Time>) -> Readiness {
        let is_ready = self.ready.is_some_and(|(ready, _)| ready);
        if !metric.samples_pods() {
            return if self.phase == "Running" && is_ready {
                Readiness::Ready
            } else {
                Readiness::Ignored
            };
        }
        let sample = if metric.is_resource() { self.sample } else { Sample::Unknown };
        match sample {
            _ if self.deleting || self.phase == "Failed" => Readiness::Ignored,
            _ if self.phase == "Pending" => Readiness::Unready,
            Sample::Absent => Readiness::Missing,
            Sample::Unknown if self.is_finished() => Readiness::Missing,
            _ if metric.is_resource() && metric.name == "cpu" && self.is_warming_up(now) => {
                Readiness::Unready
            }
            _ => Readiness::Ready,
        }
    }

    fn is_warming_up(&self, now: Option<Time>) -> bool {
        let Some((started_at, (ready, changed_at))) = self.started_at.zip(self.ready) else {
            return true;
        };
        if now.is_some_and(|now| now.since(started_at) < CPU_INITIALISATION) {
            !ready || matches!(self.sample, Sample::Since(Some(since)) if since < changed_at)
        } else {
            !ready && changed_at.since(started_at) < READINESS_DELAY
        }
    }

    /// Its request for the metric's resource, or the name of a container that has none.
    pub(crate) fn request(&self, metric: &Metric) -> Result<i64, &str> {
        if let Some(request) =
            self.pod_requests.get(&metric.name).filter(|_| metric.container.is_none())
        {
            return Ok(*request);
        }
        let counted = self
            .containers
            .iter()
            .filter(|(name, _)| metric.container.as_ref().is_none_or(|only| only == name));
        counted.into_iter().try_fold(0_i64, |sum, (name, requests)| {
            requests
                .get(&metric.name)
                .map(|request| sum.saturating_add(*request))
                .ok_or(name.as_str())
        })
    }

    /// The workload that the pod is part of, as a kind and a name.
    fn workload(&self) -> Option<(&str, &str)> {
        let (kind, name) = self.owner.as_ref()?;
        let above = |label: &str| {
            name.strip_suffix(self.labels.get(label)?)?
                .strip_suffix('-')
                .filter(|_| kind == "ReplicaSet")
        };
        let deployment = above("pod-template-hash").map(|name| ("Deployment", name));
        deployment
            .or_else(|| Some(("Rollout", above("rollouts-pod-template-hash")?)))
            .or(Some((kind, name)))
    }

    /// Whether it is certainly not one of the target's own.
    pub(crate) fn is_foreign_to(&self, target: &TargetRef) -> bool {
        let names_target = |(kind, name): (&str, &str)| kind == target.kind && name == target.name;
        let direct = self.owner.as_ref().map(|(kind, name)| (kind.as_str(), name.as_str()));
        match (&*target.kind, self.workload()) {
            _ if direct.is_some_and(names_target) => false,
            // Without its hash label, a ReplicaSet is told only by its name.
            ("Deployment" | "Rollout", Some(("ReplicaSet", name))) => {
                name.rsplit_once('-').is_none_or(|(prefix, _)| prefix != target.name)
            }
            (
                "Deployment" | "Rollout" | "ReplicaSet" | "ReplicationController" | "StatefulSet",
                workload,
            ) => !workload.is_some_and(names_target),
            // A custom resource may run its pods through any other workload.
            (_, workload) => workload.is_some_and(|(kind, _)| kind == "Job"),
        }
    }

    /// "report-x7k2p (Job report)"
    pub(crate) fn introduce(&self) -> String {
        match self.workload() {
            Some((kind, name)) => format!("{} ({kind} {name})", self.name),
            None => self.name.clone(),
        }
    }
}
