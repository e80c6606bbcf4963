//! An owner, and members that it gets under fresh names.

use serde_json::{Value, json};

use super::{Object, beats, owned_by, random_text, recording};

#[derive(Clone)]
pub(crate) struct Children {
    /// Its API version and kind. Its name is `thing`.
    pub(crate) owner: Option<(&'static str, &'static str)>,
    pub(crate) owner_spec: Value,
    pub(crate) member: (&'static str, &'static str),
    pub(crate) creator: &'static str,
    pub(crate) times: Vec<f64>,
    /// Each member has a spec of its own.
    pub(crate) differ: bool,
}

impl Children {
    /// Pods that an operator makes for a Widget.
    pub(crate) fn every(period: f64, count: usize) -> Self {
        Self {
            owner: Some(("example.com/v1", "Widget")),
            owner_spec: json!({"size": 2}),
            member: ("v1", "Pod"),
            creator: "operator",
            times: beats(count, period).map(|(_, at)| 10.0 + at).collect(),
            differ: false,
        }
    }

    /// The same from one of Kubernetes' own controllers.
    pub(crate) fn of_a(self, api_version: &'static str, kind: &'static str) -> Self {
        Self { owner: Some((api_version, kind)), creator: "kube-controller-manager", ..self }
    }

    /// The members, each after the `life` that its number and its time of birth give it, and the owner last.
    pub(crate) fn objects(&self, life: impl Fn(&mut Object, usize, f64)) -> Vec<Object> {
        let member = |(n, at): (usize, &f64)| {
            let mut content =
                self.owner.map_or(json!({}), |(version, kind)| owned_by(version, kind, "thing"));
            content["metadata"]["generateName"] = "thing-".into();
            content["metadata"]["labels"] = json!({"app": "thing", "role": "new"});
            content["spec"] =
                json!({"task": random_text(if self.differ { n + 1_000 } else { 1_000 })});
            let name = format!("thing-{}", random_text(n));
            let mut member =
                Object::made(*at, self.member.0, self.member.1, &name, self.creator, content);
            life(&mut member, n, *at);
            member
        };
        let (version, kind) = self.owner.unwrap_or(("v1", "ConfigMap"));
        let mut owner =
            Object::new(version, kind, "thing", "helm", json!({"spec": self.owner_spec}));
        // Enough writes to be among the busiest.
        beats(8, 0.1)
            .for_each(|(n, at)| owner.update(at, self.creator, json!({"status": {"step": 3 * n}})));
        self.times.iter().enumerate().map(member).chain([owner]).collect()
    }

    pub(crate) fn play(&self, life: impl Fn(&mut Object, usize, f64)) -> String {
        recording(&Vec::from_iter(&self.objects(life)))
    }
}

impl Object {
    pub(crate) fn enter(&mut self, at: f64, phase: &str) {
        self.update(at, "kubelet", json!({"status": {"phase": phase}}));
    }

    pub(crate) fn fail(&mut self, at: f64, reason: &str) {
        self.update(at, "kubelet", json!({"status": {"phase": "Failed", "reason": reason}}));
    }
}
