//! The objects at hand in one namespace, from a cluster or from a file, and what they say about
//! each HPA there.

use std::collections::BTreeMap;

use kube::core::{Selector, SelectorExt};
use serde_json::Value;

use super::{
    Hpa, HpaEvent, TargetRef, count_of,
    pods::{Pod, Sample},
    sort_events, text_of,
};
use crate::model::{
    object::{Document, Path},
    selector::selector_of,
    time::Time,
    tool::{Conflict, Fix, Setup, Source},
    writer::Role,
};

/// The workload that an HPA scales.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub(crate) wanted: Option<i64>,
    /// Its pods, old and new.
    pub(crate) running: Option<i64>,
    pub(crate) is_rolling_out: bool,
    pub(crate) selector: Option<Selector>,
    /// A manager other than an autoscaler that owns `spec.replicas`, and when it last wrote.
    pub(crate) declarer: Option<(String, Time)>,
    /// The setting with which the tool that declares it leaves `spec.replicas` alone.
    pub(crate) release: Option<Fix>,
}

impl Target {
    fn read(object: &Value) -> Self {
        let status = &object["status"];
        let running = count_of(&status["replicas"]);
        let mut target = Self {
            wanted: count_of(&object["spec"]["replicas"]),
            running,
            // A Scale does not say, and neither does a workload before its first pod is updated.
            is_rolling_out: count_of(&status["updatedReplicas"])
                .is_none_or(|updated| Some(updated) < running),
            selector: selector_of(object),
            declarer: None,
            release: None,
        };
        let (text, replicas) = (object.to_string(), Path::of(&["spec", "replicas"]));
        if let Ok(object) = Document::parse(&text, None) {
            let declarer = object.entries.iter().find(|entry| {
                entry.subresource.is_empty()
                    && entry.is_writer()
                    && !matches!(
                        Role::of(&entry.manager, &object),
                        Role::BuiltIn | Role::Autoscaler
                    )
                    && entry.fields().claim(&replicas).is_some()
            });
            target.declarer =
                declarer.and_then(|entry| Some((entry.manager.to_string(), entry.time()?)));
            target.release = Source::first_of(&object).and_then(|source| {
                source.release(&object, &replicas, Conflict::default(), Setup::default())
            });
        }
        target
    }
}

/// What is known around one HPA. `None` is unknown, which is not the same as empty.
#[derive(Debug, Default)]
pub(crate) struct Surroundings {
    pub(crate) target: Option<Target>,
    pub(crate) target_is_missing: bool,
    pub(crate) pods: Option<Vec<Pod>>,
    /// Oldest first.
    pub(crate) events: Option<Vec<HpaEvent>>,
    /// The other HPAs of the same target.
    pub(crate) other_hpas: Vec<String>,
}

#[derive(Debug, Default)]
pub(crate) struct Inventory {
    pub(crate) hpas: Vec<Hpa>,
    /// By kind and name. `None` for one that the server says does not exist.
    targets: BTreeMap<(String, String), Option<Target>>,
    pods: Option<Vec<Pod>>,
    samples: Option<BTreeMap<String, Sample>>,
    events: Option<Vec<HpaEvent>>,
}

impl Inventory {
    /// Takes the objects of one kind. Even an empty list is knowledge.
    pub(crate) fn add(&mut self, kind: &str, objects: &[Value]) {
        let name = |object: &Value| text_of(&object["metadata"]["name"]);
        let objects = objects.iter();
        match kind {
            "HorizontalPodAutoscaler" => {
                self.hpas.extend(objects.filter_map(Hpa::read_with_source))
            }
            "Pod" => self.pods.get_or_insert_default().extend(objects.map(Pod::read)),
            "PodMetrics" => self
                .samples
                .get_or_insert_default()
                .extend(objects.map(|o| (name(o), Sample::read(o)))),
            "Event" => {
                self.events.get_or_insert_default().extend(objects.filter_map(HpaEvent::read))
            }
            _ => self
                .targets
                .extend(objects.map(|o| ((kind.to_owned(), name(o)), Some(Target::read(o))))),
        }
    }

    pub(crate) fn note_missing(&mut self, target: &TargetRef) {
        self.targets.insert((target.kind.clone(), target.name.clone()), None);
    }

    fn target(&self, target: &TargetRef) -> Option<&Option<Target>> {
        self.targets.get(&(target.kind.clone(), target.name.clone()))
    }

    pub(crate) fn selector(&self, target: &TargetRef) -> Option<&Selector> {
        self.target(target)?.as_ref()?.selector.as_ref()
    }

    pub(crate) fn around(&self, hpa: &Hpa) -> Surroundings {
        let sampled = |pod: &Pod| {
            let sample = self
                .samples
                .as_ref()
                .map(|samples| samples.get(&pod.name).copied().unwrap_or(Sample::Absent));
            pod.clone().with_sample(sample.unwrap_or(Sample::Unknown))
        };
        let pods = self.selector(&hpa.target).zip(self.pods.as_ref()).map(|(selector, pods)| {
            pods.iter().filter(|pod| selector.matches(&pod.labels)).map(sampled).collect::<Vec<_>>()
        });
        let events = self.events.as_ref().map(|events| {
            // An earlier HPA of the same name may have left Events behind.
            let own = events.iter().filter(|event| {
                event.hpa.name == hpa.id.name && Some(event.last_at) >= hpa.created_at
            });
            let mut own: Vec<_> = own.cloned().collect();
            sort_events(&mut own);
            own
        });
        let is_rival = |other: &&Hpa| {
            other.id != hpa.id
                && other.target.kind == hpa.target.kind
                && other.target.name == hpa.target.name
        };
        Surroundings {
            target: self.target(&hpa.target).cloned().flatten(),
            target_is_missing: self.target(&hpa.target).is_some_and(Option::is_none),
            // A file may hold the pods of other workloads only.
            pods: pods
                .filter(|pods| !pods.is_empty() || hpa.failure().is_some() || hpa.current == 0),
            events,
            other_hpas: self.hpas.iter().filter(is_rival).map(Hpa::place).collect(),
        }
    }
}
