//! Asks the API server which resources it serves.
//!
//! Each group is queried separately, so that a dead aggregated API hides only its own kinds. That
//! also works on every server version, and gives the storage versions.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResource};
use kube::Client;

use super::backoff::retry_throttled;
use crate::model::{failure::Failure, object::Kind, watch::Resource};

const TIMEOUT: Duration = Duration::from_secs(10);
const PARALLEL_GROUPS: usize = 8;
/// The `storageVersionHash` of an HPA that is stored as autoscaling/v1.
const HPA_STORED_AS_V1: &str = "oQlkt7f5j/A=";

impl Resource {
    fn new(group: &str, api_version: &str, found: APIResource) -> Option<Self> {
        let allows = |verb: &str| found.verbs.iter().any(|allowed| allowed == verb);
        if found.name.contains('/') || !allows("list") || !allows("watch") {
            return None;
        }
        let aliases = [found.kind.to_lowercase(), found.singular_name].into_iter();
        let aliases =
            aliases.chain(found.short_names.into_iter().chain(found.categories).flatten());
        Some(Self {
            kind: Kind::new(group, &found.kind),
            plural: found.name,
            api_version: api_version.into(),
            namespaced: found.namespaced,
            aliases: aliases.filter(|alias| !alias.is_empty()).collect(),
            storage_hash: found.storage_version_hash.filter(|hash| !hash.is_empty()),
        })
    }
}

struct Group {
    /// The API versions to try for each resource, best first.
    versions: Vec<String>,
    resources: Vec<Arc<Resource>>,
    failure: Option<Failure>,
    not_found: bool,
}

impl Group {
    /// A group is announced a moment before its resources are.
    fn is_unsettled(&self) -> bool {
        self.failure.is_some() || self.not_found
    }
}

#[derive(Default)]
pub(super) struct Catalog(BTreeMap<String, Group>);

impl Catalog {
    /// Reads the groups that are new, changed, failing or `stale`, and drops those that are gone.
    /// Returns the groups that have just stopped answering; they keep the resources they had.
    pub(super) async fn refresh(
        &mut self,
        client: &Client,
        stale: impl Fn(&str) -> bool,
    ) -> Result<Vec<(String, Failure)>, Failure> {
        let groups = retry_throttled(TIMEOUT, || client.list_api_groups()).await?.groups;
        let mut served: BTreeMap<_, _> =
            groups.iter().map(|g| (g.name.clone(), api_versions(g))).collect();
        served.insert(String::new(), vec!["v1".into()]);
        self.0.retain(|name, _| served.contains_key(name));
        served.retain(|name, versions| {
            stale(name)
                || self
                    .0
                    .get(name)
                    .is_none_or(|known| known.is_unsettled() || known.versions != *versions)
        });

        let reads =
            served.into_iter().map(|(name, versions)| read_group(client.clone(), name, versions));
        let mut reads = stream::iter(reads).buffer_unordered(PARALLEL_GROUPS);
        let mut newly_down = Vec::new();
        while let Some((name, mut group)) = reads.next().await {
            let known = self.0.remove(&name);
            if let Some(failure) = &group.failure {
                if known.as_ref().is_none_or(|known| known.failure.is_none()) {
                    newly_down.push((name.clone(), failure.clone()));
                }
                group.resources = known.map_or(group.resources, |known| known.resources);
            }
            self.0.insert(name, group);
        }
        Ok(newly_down)
    }

    /// Lists the resources in the order that resolves a name: the core group first, `extensions` last.
    pub(super) fn resources(&self) -> Vec<Arc<Resource>> {
        let mut all: Vec<_> = self.0.values().flat_map(|group| &group.resources).cloned().collect();
        all.sort_by_key(|resource| {
            (&*resource.kind.group == "extensions", !resource.kind.is_core())
        });
        all
    }

    pub(super) fn stores_hpas_as_v1(&self) -> Option<bool> {
        let hpas =
            self.0.get("autoscaling")?.resources.iter().find(|resource| resource.kind.is_hpa())?;
        Some(hpas.storage_hash.as_ref()? == HPA_STORED_AS_V1)
    }
}

fn api_versions(group: &APIGroup) -> Vec<String> {
    let preferred = group.preferred_version.as_ref().map(|version| &version.group_version);
    let mut versions: Vec<_> =
        group.versions.iter().map(|version| version.group_version.clone()).collect();
    // Old servers prefer autoscaling/v1, where an HPA's metrics and readings are annotations.
    versions.sort_by_key(|version| {
        (version != "autoscaling/v2", version != "autoscaling/v2beta2", Some(version) != preferred)
    });
    versions
}

async fn read_group(client: Client, name: String, versions: Vec<String>) -> (String, Group) {
    let mut group = Group { versions, resources: Vec::new(), failure: None, not_found: false };
    for version in &group.versions {
        let list = if name.is_empty() {
            retry_throttled(TIMEOUT, || client.list_core_api_resources(version)).await
        } else {
            retry_throttled(TIMEOUT, || client.list_api_group_resources(version)).await
        };
        let found = match list {
            Ok(list) => list.resources,
            Err(Failure::NotFound) => {
                group.not_found = true;
                continue;
            }
            Err(failure) => {
                group.failure = Some(failure);
                break;
            }
        };
        for resource in found.into_iter().filter_map(|found| Resource::new(&name, version, found)) {
            if !group.resources.iter().any(|known| known.kind == resource.kind) {
                group.resources.push(Arc::new(resource));
            }
        }
    }
    (name, group)
}
