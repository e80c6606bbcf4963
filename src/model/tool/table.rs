//! The known tools. Adding one is one entry in [`PROFILES`].

use std::sync::Arc;

use super::{Name, Profile, Tool, argo_cd, flux, pipecd};
use crate::model::{
    object::{Document, Kind},
    writer::{API_SERVER, CONTROLLER_MANAGER, Role},
};

const ARGO_CD: &[&str] = &["argocd-controller", "argocd-application-controller"];
const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
const ARGO_LABEL: &str = "argocd.argoproj.io/instance";
pub(super) const INSTANCE_LABEL: &str = "app.kubernetes.io/instance";

// A tool needs a constant only if other code treats it specially.
impl Tool {
    pub(crate) const ARGO_CD: Self = Self::new("argocd", "Argo CD application");
    pub(crate) const KEDA: Self = Self::new("keda", "ScaledObject");
    pub(crate) const FLUX_KUSTOMIZATION: Self = Self::new("flux", "Flux Kustomization");
    pub(crate) const FLUX_HELM_RELEASE: Self = Self::new("flux", "Flux HelmRelease");
    pub(super) const HELM: Self = Self::new("helm", "Helm release");
    pub(crate) const PIPECD: Self = Self::new("pipecd", "PipeCD application");
}

/// The group and the kind of the object in which a tool has its settings.
static KINDS: [(Tool, &str, &str); 3] = [
    (Tool::ARGO_CD, "argoproj.io", "Application"),
    (Tool::FLUX_KUSTOMIZATION, "kustomize.toolkit.fluxcd.io", "Kustomization"),
    (Tool::FLUX_HELM_RELEASE, "helm.toolkit.fluxcd.io", "HelmRelease"),
];

pub(super) fn tool_with_kind(kind: &Kind) -> Option<&'static Tool> {
    KINDS.iter().find(|(_, group, name)| kind.is(group, name)).map(|(tool, ..)| tool)
}

/// What people call an object of this kind, if not by the kind's name.
pub(super) fn noun_of(kind: &Kind) -> Option<&'static str> {
    tool_with_kind(kind).map(|tool| &*tool.noun).or(kind.is_hpa().then_some("HPA"))
}

impl Tool {
    pub(crate) fn kind(&self) -> Option<Arc<Kind>> {
        KINDS.iter().find(|(tool, ..)| tool == self).map(|(_, group, name)| Kind::new(group, name))
    }
}

/// A tool that leaves no marks on objects, and has no setting to ignore a field.
const fn unmarked(tool: Tool, role: Role, managers: &'static [&'static str]) -> Profile {
    Profile { tool, managers, role, runs_kubectl: false, declares: |_| None, release: None }
}

pub(super) static PROFILES: &[Profile] = &[
    Profile {
        tool: Tool::FLUX_KUSTOMIZATION,
        managers: &["kustomize-controller"],
        role: Role::GitOps,
        declares: |object| flux_labels(object, "kustomize"),
        release: Some(flux::release_from_kustomization),
        runs_kubectl: false,
    },
    Profile {
        tool: Tool::FLUX_HELM_RELEASE,
        managers: &["helm-controller"],
        role: Role::GitOps,
        declares: |object| flux_labels(object, "helm"),
        release: Some(flux::release_from_helm_release),
        runs_kubectl: false,
    },
    Profile {
        tool: Tool::ARGO_CD,
        managers: ARGO_CD,
        role: Role::GitOps,
        declares: argo_application,
        release: Some(argo_cd::release),
        runs_kubectl: false,
    },
    Profile {
        tool: Tool::PIPECD,
        managers: &["piped"],
        role: Role::GitOps,
        declares: |object| {
            object.annotation("pipecd.dev/managed-by").filter(|by| by == "piped")?;
            Some(Name { namespace: None, name: object.annotation("pipecd.dev/application")? })
        },
        release: Some(pipecd::release),
        runs_kubectl: true,
    },
    Profile {
        tool: Tool::KEDA,
        managers: &["keda", "keda-operator"],
        role: Role::Autoscaler,
        declares: |object| {
            let name =
                object.label("scaledobject.keda.sh/name").filter(|_| object.id.kind.is_hpa())?;
            Some(Name { namespace: None, name })
        },
        release: None,
        runs_kubectl: false,
    },
    Profile {
        tool: Tool::HELM,
        managers: &["helm"],
        role: Role::Command,
        declares: helm_release,
        release: None,
        runs_kubectl: false,
    },
    // Flux 1 and the Operator SDK both upgrade releases under this name.
    unmarked(Tool::HELM, Role::GitOps, &["helm-operator"]),
    unmarked(Tool::new("cli", "command"), Role::Command, &["kubectl", "flux", "k9s", "oc"]),
    unmarked(
        Tool::new("kubernetes", "Kubernetes"),
        Role::BuiltIn,
        &[
            API_SERVER,
            CONTROLLER_MANAGER,
            "cloud-controller-manager",
            "clusterrole-aggregation-controller",
            "kube-scheduler",
            "kubelet",
            // Distributions that ship the components as one binary.
            "hyperkube",
            "k3s",
            "kubelite",
            // On GKE, the HPA controller writes under this name too.
            "vpa-recommender",
        ],
    ),
];

fn flux_labels(object: &Document<'_>, controller: &str) -> Option<Name> {
    let label = |key| object.label(&format!("{controller}.toolkit.fluxcd.io/{key}"));
    Some(Name { namespace: label("namespace"), name: label("name")? })
}

fn argo_application(object: &Document<'_>) -> Option<Name> {
    let application = match object.annotation(TRACKING_ID) {
        Some(tracking_id) => tracked_application(&tracking_id, object),
        None if is_tracked_by_label(object) => object.label(INSTANCE_LABEL),
        None => object.label(ARGO_LABEL),
    };
    Some(argo_name(&application?))
}

/// Whether Argo CD uses [`INSTANCE_LABEL`], which was its default before version 3.
pub(super) fn is_tracked_by_label(object: &Document<'_>) -> bool {
    object.entries.iter().any(|entry| ARGO_CD.contains(&&*entry.manager))
        && object.annotation(TRACKING_ID).or_else(|| object.label(ARGO_LABEL)).is_none()
}

/// An application outside Argo CD's own namespace is written `namespace_name`.
pub(super) fn argo_name(application: &str) -> Name {
    match application.split_once('_') {
        Some((namespace, name)) => Name { namespace: Some(namespace.into()), name: name.into() },
        None => Name { namespace: None, name: application.into() },
    }
}

/// Reads `app:group/Kind:namespace/name`. A copy on another object names the original.
fn tracked_application(tracking_id: &str, object: &Document<'_>) -> Option<String> {
    let id = &object.id;
    let (application, rest) = tracking_id.split_once(':')?;
    let rest = rest.strip_prefix(&format!("{}/{}:", id.kind.group, id.kind.name))?;
    let (namespace, name) = rest.split_once('/')?;
    // A cluster-scoped object gets the application's destination namespace.
    let same_namespace = id.namespace.is_empty() || namespace == &*id.namespace;
    (same_namespace && name == &*id.name).then(|| application.to_owned())
}

fn helm_release(object: &Document<'_>) -> Option<Name> {
    Some(Name {
        namespace: object.annotation("meta.helm.sh/release-namespace"),
        name: object.annotation("meta.helm.sh/release-name")?,
    })
}
