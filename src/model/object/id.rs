//! The identity of kinds and objects.

use std::{
    fmt,
    sync::{Arc, LazyLock},
};

use serde::{Deserialize, Serialize};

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

/// A kind of object, whatever API version it is read in.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Kind {
    pub(crate) group: Box<str>,
    pub(crate) name: Box<str>,
}

impl Kind {
    pub(crate) fn new(group: &str, name: &str) -> Arc<Self> {
        Arc::new(Self { group: group.into(), name: name.into() })
    }

    pub(crate) fn from_api_version(api_version: &str, name: &str) -> Arc<Self> {
        Self::new(api_version.split_once('/').map_or("", |(group, _)| group), name)
    }

    /// The kind of a resource that the cluster has not described. `stated` are likely names.
    pub(crate) fn guess<'a>(
        group: &str,
        plural: &str,
        stated: impl Iterator<Item = &'a str>,
    ) -> Arc<Self> {
        let fits = |kind: &&str| {
            Self::new("", kind).plural() == plural || kind.eq_ignore_ascii_case(plural)
        };
        let known = stated.chain(COMPOUND_KINDS.iter().copied()).find(fits);
        Self::new(
            group,
            &known.map_or_else(|| singular(plural.trim_matches(['(', ')'])), Into::into),
        )
    }

    pub(crate) fn is(&self, group: &str, name: &str) -> bool {
        &*self.name == name && &*self.group == group
    }

    /// The resource name that the kind has by convention.
    pub(crate) fn plural(&self) -> String {
        let singular = self.name.to_lowercase();
        match singular.strip_suffix('y') {
            Some(stem) if !stem.ends_with(['a', 'e', 'o']) => format!("{stem}ies"),
            _ if singular.ends_with('s') => format!("{singular}es"),
            _ => format!("{singular}s"),
        }
    }

    pub(crate) fn is_pod(&self) -> bool {
        self.is("", "Pod")
    }

    pub(crate) fn is_pod_or_job(&self) -> bool {
        self.is_pod() || self.is("batch", "Job")
    }

    /// Whether it is one of the kinds that controllers run as.
    pub(crate) fn is_workload(&self) -> bool {
        &*self.group == "apps" && matches!(&*self.name, "Deployment" | "StatefulSet" | "DaemonSet")
    }

    pub(crate) fn is_namespace(&self) -> bool {
        self.is("", "Namespace")
    }

    pub(crate) fn is_secret(&self) -> bool {
        self.is("", "Secret")
    }

    pub(crate) fn is_event(&self) -> bool {
        self.is("", "Event") || self.is("events.k8s.io", "Event")
    }

    pub(crate) fn is_endpoints(&self) -> bool {
        self.is("", "Endpoints") || self.is("discovery.k8s.io", "EndpointSlice")
    }

    pub(crate) fn is_hpa(&self) -> bool {
        self.is("autoscaling", "HorizontalPodAutoscaler")
    }

    pub(crate) fn scaled_object() -> Arc<Self> {
        Self::new("keda.sh", "ScaledObject")
    }

    pub(crate) fn is_scaled_object(&self) -> bool {
        self.is("keda.sh", "ScaledObject")
    }

    /// For a manifest, where no server says so. A custom kind is told by the convention for its name.
    pub(crate) fn has_no_namespace(&self) -> bool {
        const GROUPS: [&str; 6] = [
            "admissionregistration",
            "apiextensions",
            "apiregistration",
            "flowcontrol.apiserver",
            "node",
            "scheduling",
        ];
        self.group.strip_suffix(".k8s.io").is_some_and(|group| GROUPS.contains(&group))
            || self.name.strip_prefix("Cluster").is_some_and(|rest| !rest.is_empty())
            || matches!(
                &*self.name,
                "Namespace" | "PersistentVolume" | "StorageClass" | "IngressClass"
            )
    }

    /// Whether the group is one of Kubernetes' oldest. A custom group must have a dot in it.
    pub(crate) fn is_core(&self) -> bool {
        !self.group.contains('.')
    }

    pub(crate) fn is_crd(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    /// Whether a CRD defines it. Some CRDs have a group under `k8s.io` too.
    pub(crate) fn is_custom(&self) -> bool {
        const BUILT_IN: &[&str] = &[
            "admissionregistration",
            "apiextensions",
            "apiregistration",
            "certificates",
            "coordination",
            "discovery",
            "events",
            "flowcontrol.apiserver",
            "networking",
            "node",
            "rbac.authorization",
            "resource",
            "scheduling",
            "storage",
        ];
        !self.is_core()
            && !self.group.strip_suffix(".k8s.io").is_some_and(|group| BUILT_IN.contains(&group))
    }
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

/// An object's name. It outlives the object: one that is deleted and created again keeps it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct ObjectId {
    pub(crate) kind: Arc<Kind>,
    /// Empty for a cluster-scoped object.
    pub(crate) namespace: Arc<str>,
    pub(crate) name: Arc<str>,
    /// Only a cloud's export, which can hold several, names it.
    #[serde(skip)]
    pub(crate) cluster: Option<Arc<str>>,
}

impl ObjectId {
    pub(crate) fn new(kind: Arc<Kind>, namespace: &str, name: &str) -> Self {
        Self { kind, namespace: namespace.into(), name: name.into(), cluster: None }
    }

    /// The object that a reference from this one points to.
    pub(crate) fn neighbour(&self, kind: Arc<Kind>, name: &str) -> Self {
        let Self { namespace, cluster, .. } = self;
        Self { kind, namespace: namespace.clone(), name: name.into(), cluster: cluster.clone() }
    }

    /// The Namespace that it is in, if it is in one. A write can ask, so it allocates nothing.
    pub(crate) fn home(&self) -> Option<Self> {
        static NAMESPACE: LazyLock<Arc<Kind>> = LazyLock::new(|| Kind::new("", "Namespace"));
        (!self.namespace.is_empty()).then(|| Self {
            kind: NAMESPACE.clone(),
            namespace: Arc::default(),
            name: self.namespace.clone(),
            cluster: self.cluster.clone(),
        })
    }

    pub(crate) fn without_namespace(&self) -> Self {
        Self { namespace: "".into(), ..self.clone() }
    }

    /// `namespace/name`, or the name alone, and then its cluster if that is named.
    pub(crate) fn qualified_name(&self) -> String {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        let cluster = self.cluster.as_ref().map(|cluster| format!(" in cluster {cluster}"));
        format!("{}{slash}{}{}", self.namespace, self.shown_name(), cluster.unwrap_or_default())
    }

    /// A finding about many objects has no name. In a label or a title, that is `*`.
    pub(crate) fn shown_name(&self) -> &str {
        if self.name.is_empty() { "*" } else { &self.name }
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind.name, self.qualified_name())
    }
}
