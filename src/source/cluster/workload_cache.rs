//! Lists and caches roles, bindings and workloads for `writer_lookup`, each at most once.

use std::{
    collections::{BTreeSet, HashMap, hash_map::Entry},
    time::Duration,
};

use kube::api::ListParams;
use serde::{Deserialize, de::DeserializeOwned};
use tokio::time::sleep;

use super::{
    Cluster,
    object_reader::{ObjectReader, is_path_step, path},
};
use crate::model::{
    harmless::is_image,
    identity::{Account, Binding, Permissions, Role, Workload},
    limits, writer,
};

const RBAC: &str = "rbac.authorization.k8s.io/v1";
const WORKLOADS: [(&str, &str); 3] =
    [("Deployment", "deployments"), ("StatefulSet", "statefulsets"), ("DaemonSet", "daemonsets")];
/// The pause after each list keeps a storm across namespaces from flooding the API server.
const PAUSE: Duration = Duration::from_millis(50);
const MAX_IMAGES: usize = 4;

/// A workload, with the facts that show whether it can be the writer.
#[derive(Clone, PartialEq)]
pub(super) struct FoundWorkload {
    pub(super) workload: Workload,
    account: String,
    /// The workload is scaled to zero.
    pub(super) is_idle: bool,
}

impl FoundWorkload {
    pub(super) fn runs_as(&self, account: &Account) -> bool {
        account.namespace == self.workload.namespace
            && (account.name == "*" || account.name == self.account)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PodOrWorkload {
    metadata: Metadata,
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    owner_references: Vec<Owner>,
}

#[derive(Deserialize)]
struct Owner {
    uid: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    replicas: Option<u32>,
    template: Option<Box<PodOrWorkload>>,
    service_account_name: Option<String>,
    containers: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Container {
    image: String,
}

impl PodOrWorkload {
    fn found(&self, kind: &str, namespace: &str) -> FoundWorkload {
        let pod = self.spec.template.as_ref().map_or(&self.spec, |template| &template.spec);
        let images = pod
            .containers
            .iter()
            .filter(|it| is_image(&it.image))
            .take(MAX_IMAGES)
            .map(|it| limits::name(&it.image).into());
        FoundWorkload {
            workload: Workload {
                kind: kind.into(),
                namespace: namespace.into(),
                name: self.metadata.name.clone(),
                images: images.collect(),
            },
            account: pod.service_account_name.clone().unwrap_or_else(|| "default".into()),
            is_idle: self.spec.replicas == Some(0),
        }
    }
}

/// Cached lists by path and selector. A failed list is `None`.
struct Lists<T>(HashMap<String, Option<Vec<T>>>);

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

#[derive(Default)]
pub(super) struct WorkloadCache {
    roles: Lists<Role>,
    bindings: Lists<Binding>,
    workloads: Lists<PodOrWorkload>,
    /// The lists that have failed since this set was last cleared.
    pub(super) unread: BTreeSet<String>,
}

/// Finds the workloads of accounts, for a command that ends soon. It never lists anything twice.
pub(crate) struct WorkloadFinder(ObjectReader, WorkloadCache);

impl WorkloadFinder {
    pub(crate) fn new(cluster: &Cluster) -> Self {
        Self(ObjectReader::new(cluster.clone()), WorkloadCache::default())
    }

    pub(crate) async fn workloads_of(&mut self, account: &str) -> Vec<Workload> {
        let is_built_in = writer::Role::of_account(account) == writer::Role::BuiltIn;
        let Some(account) = Account::named(account).filter(|_| !is_built_in) else {
            return Vec::new();
        };
        self.1.workloads_of(&self.0, &account).await.into_iter().map(|it| it.workload).collect()
    }
}

/// A list to fetch. The namespace is empty for a cluster-scoped kind.
struct ListRequest<'a> {
    api_version: &'a str,
    plural: &'a str,
    namespace: &'a str,
    fields: &'a str,
}

impl ListRequest<'_> {
    fn path(&self) -> String {
        path(self.api_version, Some(self.namespace).filter(|it| !it.is_empty()), self.plural)
    }

    fn key(&self) -> String {
        format!("{}?{}", self.path(), self.fields)
    }
}

impl<T: DeserializeOwned> Lists<T> {
    async fn fetch(
        &mut self,
        reader: &ObjectReader,
        wanted: &ListRequest<'_>,
        unread: &mut BTreeSet<String>,
    ) {
        if let Entry::Vacant(place) = self.0.entry(wanted.key()) {
            let params = ListParams::default();
            let params =
                if wanted.fields.is_empty() { params } else { params.fields(wanted.fields) };
            place.insert(reader.list(&wanted.path(), params).await.ok());
            sleep(PAUSE).await;
        }
        if self.0[&wanted.key()].is_none() {
            let within = if wanted.namespace.is_empty() { "" } else { " in " };
            unread.insert(format!("{}{within}{}", wanted.plural, wanted.namespace));
        }
    }

    fn get(&self, wanted: &ListRequest<'_>) -> &[T] {
        self.0.get(&wanted.key()).and_then(Option::as_deref).unwrap_or_default()
    }
}

impl WorkloadCache {
    /// Returns the roles and bindings that apply in a namespace, or to cluster-scoped objects.
    pub(super) async fn permissions(
        &mut self,
        reader: &ObjectReader,
        namespace: &str,
    ) -> Permissions<'_> {
        let of =
            |plural, namespace| ListRequest { api_version: RBAC, plural, namespace, fields: "" };
        let [cluster_roles, roles] = [of("clusterroles", ""), of("roles", namespace)];
        let bindings = [of("clusterrolebindings", ""), of("rolebindings", namespace)];
        let levels = [&cluster_roles, &roles].into_iter().zip(&bindings);
        for (roles, bindings) in levels.take(if is_path_step(namespace) { 2 } else { 1 }) {
            self.roles.fetch(reader, roles, &mut self.unread).await;
            self.bindings.fetch(reader, bindings, &mut self.unread).await;
        }
        Permissions {
            cluster_roles: self.roles.get(&cluster_roles),
            roles: self.roles.get(&roles),
            bindings: bindings.each_ref().map(|wanted| self.bindings.get(wanted)),
        }
    }

    /// Returns the workloads that run as the account or, without any, one pod for each owner.
    pub(super) async fn workloads_of(
        &mut self,
        reader: &ObjectReader,
        account: &Account,
    ) -> Vec<FoundWorkload> {
        let (namespace, mut all) = (&*account.namespace, Vec::new());
        if !is_path_step(namespace) {
            return all;
        }
        for (kind, plural) in WORKLOADS {
            let wanted = ListRequest { api_version: "apps/v1", plural, namespace, fields: "" };
            self.workloads.fetch(reader, &wanted, &mut self.unread).await;
            let found = self.workloads.get(&wanted).iter().map(|it| it.found(kind, namespace));
            all.extend(found.filter(|found| found.runs_as(account)));
        }
        if all.is_empty() && is_path_step(&account.name) {
            let fields = &format!(
                "spec.serviceAccountName={},status.phase!=Succeeded,status.phase!=Failed",
                account.name
            );
            let wanted = ListRequest { api_version: "v1", plural: "pods", namespace, fields };
            self.workloads.fetch(reader, &wanted, &mut self.unread).await;
            let mut owners = BTreeSet::new();
            let pods = self.workloads.get(&wanted).iter().filter(|pod| {
                pod.metadata.owner_references.first().is_none_or(|owner| owners.insert(&owner.uid))
            });
            all.extend(pods.map(|pod| pod.found("Pod", namespace)));
        }
        all
    }
}
