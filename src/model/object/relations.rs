//! What an object says about others: its owners, its family, how many it asks for and what it reads.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::{Document, Kind, ObjectId, Part};
use crate::model::{
    limits,
    noise::{made_up_part, number_under},
};

impl<'a> Document<'a> {
    /// The owner that controls this object, named as if it were in the same namespace.
    pub(crate) fn controller(&self) -> Option<ObjectId> {
        self.best_owner().filter(|(_, controls)| *controls).map(|(owner, _)| owner)
    }

    /// The same, or else its first owner.
    pub(crate) fn owner(&self) -> Option<ObjectId> {
        self.best_owner().map(|(owner, _)| owner)
    }

    fn best_owner(&self) -> Option<(ObjectId, bool)> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Owner {
            api_version: String,
            kind: String,
            name: String,
            controller: Option<bool>,
        }
        let owners: Vec<Owner> = self.get("metadata", "ownerReferences")?;
        let owner = owners.iter().find(|owner| owner.controller == Some(true)).or(owners.first())?;
        let kind =
            Kind::from_api_version(limits::name(&owner.api_version), limits::name(&owner.kind));
        Some((self.id.neighbour(kind, limits::name(&owner.name)), owner.controller == Some(true)))
    }

    /// Whether the server made up the name. A StatefulSet's pods have a prefix too, and a number.
    pub(crate) fn has_random_name(&self) -> bool {
        let prefix: Option<String> = self.get("metadata", "generateName");
        prefix
            .is_some_and(|prefix| self.id.name.trim_start_matches(&prefix).parse::<u16>().is_err())
    }

    /// What is left of a made-up name without its random part or its time.
    pub(crate) fn name_prefix(&self) -> Option<String> {
        if self.has_random_name() {
            return self
                .get::<String>("metadata", "generateName")
                .map(|prefix| limits::name(&prefix).into());
        }
        made_up_part(&self.id.name).map(|at| self.id.name[..at].into())
    }

    /// The largest number in its spec that could be a count of what it owns. Further down, and so
    /// inside templates, its key must say so.
    pub(crate) fn largest_count(&self) -> u32 {
        const NO_COUNTS: &[&str] =
            &["seconds", "millis", "timeout", "interval", "port", "id", "priority"];
        static COUNT: LazyLock<Regex> =
            LazyLock::new(|| number_under("replicas|count|size|parallelism|instances|workers"));
        let count = |part: &Part<'_>| {
            let count = part.text.parse().ok()?;
            let key = part.place()[1].to_lowercase();
            (!NO_COUNTS.iter().any(|ending| key.ends_with(ending))).then_some(count)
        };
        let nested = if self.id.kind.is_core() { 0 } else { self.largest_number("spec", &COUNT) };
        self.section("spec").filter_map(count).fold(nested, u32::max)
    }

    /// The largest anywhere in a section that a pattern from [`number_under`] finds.
    pub(crate) fn largest_number(&self, section: &str, pattern: &Regex) -> u32 {
        let largest_in = |part: &Part<'_>| {
            let text = format!("\"{}\":{}", part.place()[1], part.text);
            pattern.captures_iter(&text).filter_map(|found| found[1].parse().ok()).max()
        };
        self.section(section).filter_map(largest_in).max().unwrap_or(0)
    }

    pub(crate) fn section(&self, name: &str) -> impl Iterator<Item = &Part<'a>> {
        self.parts.iter().filter(move |part| part.place()[0] == name)
    }

    /// Whether a text in it is that name, as in a reference.
    pub(crate) fn mentions(&self, name: &str) -> bool {
        let quoted = format!("\"{name}\"");
        self.parts.iter().any(|part| part.place()[0] != ".labels" && part.text.contains(&quoted))
    }

    /// Whether `spec.template` describes pods. That of a SealedSecret, say, does not.
    pub(crate) fn has_pod_template(&self) -> bool {
        let mut templates = self.section("spec").filter(|part| part.place()[1] == "template");
        templates.any(|part| !self.id.kind.is_custom() || part.text.contains("\"containers\""))
    }

    /// Whether a change to `spec.template` replaces pods, or replicas of another kind such as machines.
    pub(crate) fn rolls_out_its_template(&self) -> bool {
        self.has_pod_template() || self.section("spec").any(|part| part.place()[1] == "replicas")
    }

    /// The ConfigMaps and Secrets that its pod template mounts or takes variables from.
    pub(crate) fn inputs(&self) -> Vec<ObjectId> {
        let template: Value = self.get("spec", "template").unwrap_or_default();
        let (mut inputs, mut values) = (Vec::new(), vec![&template]);
        while let Some(value) = values.pop().filter(|_| inputs.len() < limits::FIELDS) {
            values.extend(value.as_array().into_iter().flatten());
            for (key, inner) in value.as_object().into_iter().flatten() {
                let kind = ["ConfigMap", "Secret"]
                    .into_iter()
                    .find(|kind| key.to_lowercase().starts_with(&kind.to_lowercase()));
                match kind.zip(inner["name"].as_str().or(inner["secretName"].as_str())) {
                    Some((kind, name)) => inputs.push(self.id.neighbour(Kind::new("", kind), name)),
                    None => values.push(inner),
                }
            }
        }
        inputs
    }
}
