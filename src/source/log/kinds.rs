//! Maps the resource names in an audit log to kinds, such as `configmaps` to `ConfigMap`.

use std::sync::Arc;

use foldhash::HashMap;

use crate::{
    model::object::Kind,
    source::request::{ObjectRef, RequestRecord},
};

/// The kinds that cannot be spelled from their plural, for logs without bodies.
const COMPOUND_KINDS: &[&str] = &[
    "APIService",
    "ClusterRole",
    "ClusterRoleBinding",
    "ConfigMap",
    "CronJob",
    "CustomResourceDefinition",
    "DaemonSet",
    "EndpointSlice",
    "Endpoints",
    "HelmRelease",
    "HorizontalPodAutoscaler",
    "MutatingWebhookConfiguration",
    "NetworkPolicy",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "PodDisruptionBudget",
    "ReplicaSet",
    "ResourceQuota",
    "RoleBinding",
    "ScaledJob",
    "ScaledObject",
    "ServiceAccount",
    "StatefulSet",
    "StorageClass",
    "ValidatingWebhookConfiguration",
];

/// Caches the first kind found for each resource, so an object has one name at every audit level.
#[derive(Default)]
pub(super) struct KindNames(HashMap<(String, String), Arc<Kind>>);

impl KindNames {
    /// Learns a kind from a recording, which overrides any guess.
    pub(super) fn learn(&mut self, kind: &Arc<Kind>) {
        for resource in [kind.plural(), kind.name.to_lowercase()] {
            self.0.insert((kind.group.to_string(), resource), kind.clone());
        }
    }

    pub(super) fn of(&mut self, record: &RequestRecord) -> Arc<Kind> {
        let ObjectRef { api_group, resource, .. } = &record.object;
        let known = self.0.entry((api_group.clone(), resource.clone()));
        known.or_insert_with(|| guess_kind(record)).clone()
    }
}

pub(crate) fn guess_kind(record: &RequestRecord) -> Arc<Kind> {
    let ObjectRef { api_group, resource, .. } = &record.object;
    let stated = [&record.response, &record.body].map(|body| body.as_ref()?.string_at(&["kind"]));
    let fits = |kind: &&str| {
        Kind::new("", kind).plural() == *resource || kind.eq_ignore_ascii_case(resource)
    };
    let mut kinds =
        stated.iter().flatten().map(AsRef::as_ref).chain(COMPOUND_KINDS.iter().copied());
    Kind::new(api_group, &kinds.find(fits).map_or_else(|| singular(resource), Into::into))
}

fn singular(plural: &str) -> String {
    let endings = [("ies", "y"), ("sses", "ss"), ("statuses", "status"), ("s", ""), ("", "")];
    let word =
        endings.iter().find_map(|(many, one)| Some(format!("{}{one}", plural.strip_suffix(many)?)));
    word.unwrap_or_default()
        .chars()
        .enumerate()
        .map(|(n, c)| if n == 0 { c.to_ascii_uppercase() } else { c })
        .collect()
}
