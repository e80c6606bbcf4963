//! The known tools. To add one, add a [`Tool`] and its entry in [`PROFILES`].

use super::{Name, Profile, Tool, argo_cd, flux, pipecd};
use crate::model::{object::Document, writer::Role};

const ARGO_CD: &[&str] = &["argocd-controller", "argocd-application-controller"];

pub(super) const PROFILES: &[Profile] = &[
    Profile {
        tool: Tool::FluxKustomization,
        managers: &["kustomize-controller"],
        runs_kubectl: false,
        role: Role::GitOps,
        declares: |object| flux_labels(object, "kustomize"),
        release: Some(flux::release_from_kustomization),
    },
    Profile {
        tool: Tool::FluxHelmRelease,
        managers: &["helm-controller"],
        runs_kubectl: false,
        role: Role::GitOps,
        declares: |object| flux_labels(object, "helm"),
        release: Some(flux::release_from_helm_release),
    },
    Profile {
        tool: Tool::ArgoCd,
        managers: ARGO_CD,
        runs_kubectl: false,
        role: Role::GitOps,
        declares: argo_application,
        release: Some(argo_cd::release),
    },
    Profile {
        tool: Tool::PipeCd,
        managers: &["piped"],
        runs_kubectl: true,
        role: Role::GitOps,
        declares: |object| {
            object.annotation("pipecd.dev/managed-by").filter(|by| by == "piped")?;
            Some(Name { namespace: None, name: object.annotation("pipecd.dev/application")? })
        },
        release: Some(pipecd::release),
    },
    Profile {
        tool: Tool::Keda,
        managers: &["keda", "keda-operator"],
        runs_kubectl: false,
        role: Role::Autoscaler,
        declares: |object| {
            let name =
                object.label("scaledobject.keda.sh/name").filter(|_| object.id.kind.is_hpa())?;
            Some(Name { namespace: None, name })
        },
        release: None,
    },
    Profile {
        tool: Tool::Helm,
        managers: &["helm"],
        runs_kubectl: false,
        role: Role::Command,
        declares: helm_release,
        release: None,
    },
    // Flux 1 and the Operator SDK both upgrade releases under this name.
    Profile {
        tool: Tool::Helm,
        managers: &["helm-operator"],
        runs_kubectl: false,
        role: Role::GitOps,
        declares: |_| None,
        release: None,
    },
];

fn flux_labels(object: &Document<'_>, controller: &str) -> Option<Name> {
    let label = |key| object.label(&format!("{controller}.toolkit.fluxcd.io/{key}"));
    Some(Name { namespace: label("namespace"), name: label("name")? })
}

fn argo_application(object: &Document<'_>) -> Option<Name> {
    let application = match object.annotation("argocd.argoproj.io/tracking-id") {
        Some(tracking_id) => tracked_application(&tracking_id, object)?,
        None => object.label("argocd.argoproj.io/instance").or_else(|| {
            // The default before Argo CD 3, which charts set too.
            object.entries.iter().find(|entry| ARGO_CD.contains(&&*entry.manager))?;
            object.label("app.kubernetes.io/instance")
        })?,
    };
    // An application outside Argo CD's own namespace is written `namespace_name`.
    Some(match application.split_once('_') {
        Some((namespace, name)) => Name { namespace: Some(namespace.into()), name: name.into() },
        None => Name { namespace: None, name: application },
    })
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
