//! Scripts writes by named managers, and keeps managedFields as a current API server does.
//!
//! The unit tests replay a scene in their own process, and `tests/replay` through the binary.

mod autoscaler;
mod expectations;
mod family;
mod requests;
mod variations;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use autoscaler::*;
pub(crate) use expectations::*;
pub(crate) use family::*;
pub(crate) use requests::*;
use serde_json::{Value, json};
pub(crate) use variations::*;

/// 2026-12-01T09:00:00Z
const START: i64 = 1_796_115_600;

pub(crate) fn timestamp(seconds: f64) -> String {
    let millis = START * 1000 + (seconds * 1000.0) as i64;
    jiff::Timestamp::from_millisecond(millis).unwrap().to_string()
}

pub(crate) fn seconds(time: &Value) -> f64 {
    (time.as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_second() - START) as f64
}

/// Unlike any other `n`, and not only in its digits.
pub(crate) fn random_text(n: usize) -> String {
    let hash = xxhash_rust::xxh3::xxh3_64(&n.to_le_bytes());
    hash.to_le_bytes().iter().map(|byte| char::from(b'g' + byte % 20)).collect()
}

/// Times that keep no beat, minutes apart, as releases and load do.
pub(crate) fn irregular_times(count: usize) -> Vec<f64> {
    let gaps = [420.0, 1900.0, 260.0, 1100.0, 3100.0, 640.0, 2300.0].into_iter().cycle();
    gaps.scan(0.0, |now, gap| {
        *now += gap;
        Some(*now)
    })
    .take(count)
    .collect()
}

/// Ten minutes apart on a steady beat, or else irregular.
pub(crate) fn times(count: usize, is_steady: bool) -> Vec<f64> {
    if is_steady { beats(count, 600.0).map(|(_, at)| at).collect() } else { irregular_times(count) }
}

type Field = Vec<String>;

#[derive(Default)]
struct Entry {
    time: Option<String>,
    fields: BTreeSet<Field>,
}

/// One object and the events about it.
pub(crate) struct Object {
    body: Value,
    /// By manager, operation and subresource.
    entries: BTreeMap<(String, &'static str, &'static str), Entry>,
    tracked: bool,
    lives: usize,
    events: Vec<(f64, &'static str, Value)>,
}

impl Object {
    /// Created at time zero by `manager`.
    pub(crate) fn new(
        api_version: &str,
        kind: &str,
        name: &str,
        manager: &str,
        content: Value,
    ) -> Self {
        Self::made(0.0, api_version, kind, name, manager, content)
    }

    pub(crate) fn made(
        at: f64,
        api_version: &str,
        kind: &str,
        name: &str,
        manager: &str,
        content: Value,
    ) -> Self {
        let mut body = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "shop"}});
        merge(&mut body, &content, &[], &mut Vec::new());
        let mut object =
            Self { body, entries: BTreeMap::new(), tracked: true, lives: 0, events: Vec::new() };
        object.create(at, manager);
        object
    }

    pub(crate) fn named(api_version: &str, kind: &str, name: &str) -> Self {
        Self::new(api_version, kind, name, "helm", json!({}))
    }

    pub(crate) fn widget(content: Value) -> Self {
        Self::new("example.com/v1", "Widget", "thing", "helm", content)
    }

    pub(crate) fn deployment(content: Value) -> Self {
        Self::new("apps/v1", "Deployment", "web", "helm", content)
    }

    pub(crate) fn hpa(name: &str, target: &str) -> Self {
        let spec = json!({"spec": {"scaleTargetRef": {"kind": "Deployment", "name": target}}});
        Self::new("autoscaling/v2", "HorizontalPodAutoscaler", name, "helm", spec)
    }

    pub(crate) fn create(&mut self, at: f64, manager: &str) {
        let mut fields = Vec::new();
        merge(&mut json!({}), &self.body, &[], &mut fields);
        fields.retain(|field| field.len() > 1 && field[..2] != ["metadata", "name"]);
        let entry =
            Entry { time: Some(timestamp(at.floor())), fields: fields.into_iter().collect() };
        self.entries = BTreeMap::from([((manager.into(), "Update", ""), entry)]);
        self.lives += 1;
        self.emit(at, "ADDED");
    }

    pub(crate) fn delete(&mut self, at: f64) {
        self.emit(at, "DELETED");
    }

    /// Changes the object while it does not exist, for its next creation.
    pub(crate) fn redefine(&mut self, patch: Value) {
        merge(&mut self.body, &patch, &[], &mut Vec::new());
    }

    /// A merge patch. An empty one is a write that changes nothing and is stored all the same.
    pub(crate) fn update(&mut self, at: f64, manager: &str, patch: Value) {
        let subresource = if patch.get("status").is_some() { "status" } else { "" };
        self.write(at, (manager.into(), "Update", subresource), &patch);
    }

    pub(crate) fn apply(&mut self, at: f64, manager: &str, patch: Value) {
        self.write(at, (manager.into(), "Apply", ""), &patch);
    }

    pub(crate) fn scale(&mut self, at: f64, manager: &str, replicas: usize) {
        self.write(
            at,
            (manager.into(), "Update", "scale"),
            &json!({"spec": {"replicas": replicas}}),
        );
    }

    /// A write that leaves managedFields as they are, as `/scale` does before Kubernetes 1.22.
    pub(crate) fn change_without_trace(&mut self, at: f64, patch: Value) {
        self.redefine(patch);
        self.emit(at, "MODIFIED");
    }

    pub(crate) fn clear_managed_fields(&mut self) {
        self.tracked = false;
    }

    fn write(&mut self, at: f64, writer: (String, &'static str, &'static str), patch: &Value) {
        let mut changed = Vec::new();
        merge(&mut self.body, patch, &[], &mut changed);
        for entry in self.entries.values_mut() {
            entry.fields.retain(|field| !changed.iter().any(|taken| field.starts_with(taken)));
        }
        let is_set =
            |field: &Field| !field.iter().fold(&self.body, |node, key| &node[key]).is_null();
        let set: Vec<_> = changed.iter().filter(|field| is_set(field)).cloned().collect();
        // An update that only removes leaves no trace of its author.
        if !set.is_empty() || changed.is_empty() || writer.1 == "Apply" {
            let time = (writer.2 != "scale").then(|| timestamp(at.floor()));
            let entry = self.entries.entry(writer.clone()).or_default();
            entry.time = time;
            entry.fields.extend(set);
            if writer.1 == "Apply" || changed.is_empty() {
                entry.fields.insert(vec!["spec".into(), "shared".into()]);
            }
        }
        self.entries.retain(|_, entry| !entry.fields.is_empty());
        self.emit(at, "MODIFIED");
    }

    fn emit(&mut self, at: f64, kind: &'static str) {
        let mut object = self.body.clone();
        object["metadata"]["uid"] = format!("life-{}", self.lives).into();
        object["metadata"]["resourceVersion"] = self.events.len().to_string().into();
        let entries = self.entries.iter().filter(|_| self.tracked);
        let entries = entries.map(|((manager, operation, subresource), entry)| {
            let mut fields = json!({});
            for field in &entry.fields {
                *field.iter().fold(&mut fields, |node, key| &mut node[format!("f:{key}")]) = json!({});
            }
            json!({"manager": manager, "operation": operation, "subresource": subresource, "time": entry.time, "fieldsV1": fields})
        });
        object["metadata"]["managedFields"] = entries.collect();
        self.events.push((at, kind, object));
    }
}

/// Applies a merge patch, and lists the fields that it changed.
fn merge(target: &mut Value, patch: &Value, path: &[String], changed: &mut Vec<Field>) {
    for (key, value) in patch.as_object().unwrap() {
        let field = [path, std::slice::from_ref(key)].concat();
        if value.is_object() {
            if !target[key].is_object() {
                target[key] = json!({});
            }
            merge(&mut target[key], value, &field, changed);
        } else if target.get(key).unwrap_or(&Value::Null) != value {
            changed.push(field);
            target[key] = value.clone();
            target.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        }
    }
}

pub(crate) fn recording(objects: &[&Object]) -> String {
    let mut events: Vec<_> = objects.iter().flat_map(|object| &object.events).collect();
    events.sort_by(|a, b| a.0.total_cmp(&b.0));
    let line = |(at, kind, object): &(f64, &str, Value)| json!({"time": timestamp(*at), "type": kind, "object": object});
    events.into_iter().map(|event| line(event).to_string() + "\n").collect()
}

/// The recording of 150 updates by one manager, each made from its number and its time.
pub(crate) fn steadily(
    mut object: Object,
    manager: &str,
    period: f64,
    patch: impl Fn(usize, f64) -> Value,
) -> String {
    beats(150, period).for_each(|(n, at)| object.update(at, manager, patch(n, at)));
    recording(&[&object])
}

/// The numbers from 1 to `count`, each with its time on a steady beat.
pub(crate) fn beats(count: usize, period: f64) -> impl Iterator<Item = (usize, f64)> {
    (1..=count).map(move |n| (n, n as f64 * period))
}

pub(crate) fn annotation(key: &str, value: impl Into<Value>) -> Value {
    json!({"metadata": {"annotations": {key: value.into()}}})
}

pub(crate) fn replicas(count: usize) -> Value {
    json!({"spec": {"replicas": count}})
}

pub(crate) fn owned_by(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"metadata": {"ownerReferences": [{"apiVersion": api_version, "kind": kind, "name": name, "controller": true}]}})
}

pub(crate) const HPA_CONTROLLER: &str = "kube-controller-manager";
