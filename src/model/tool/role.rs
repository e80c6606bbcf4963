//! What a manager's name says about the part that it plays.

use super::{PROFILES, behind};
use crate::model::{
    object::{Document, Entry},
    words::has_word,
    writer::{Role, Writer},
};

/// The service accounts in `kube-system` under which Kubernetes' controllers run, without the ending
/// `-controller`. Add-ons have accounts there too.
const CONTROLLERS: &str = "attachdetach certificate cloud-node cloud-provider \
    clusterrole-aggregation cronjob daemon-set deployment disruption endpoint endpointslice \
    endpointslicemirroring ephemeral-volume expand generic-garbage-collector \
    horizontal-pod-autoscaler job namespace node persistent-volume-binder pod-garbage-collector \
    pv-protection pvc-protection replicaset replication resource-claim resourcequota \
    root-ca-cert-publisher route service service-account service-cidrs statefulset ttl \
    ttl-after-finished validatingadmissionpolicy-status";

pub(crate) fn is_built_in(manager: &str) -> bool {
    PROFILES.iter().any(|it| it.role == Role::BuiltIn && it.managers.contains(&manager))
}

/// Whether it is what a library or a project template calls any program that does not name itself.
pub(crate) fn is_default_name(manager: &str) -> bool {
    matches!(
        manager,
        "manager"
            | "main"
            | "Go-http-client"
            | "OpenAPI-Generator"
            | "kopf"
            | "fabric8-kubernetes-client"
            | "unknown"
    )
}

/// Whether the name does not tell which program it is: a default one, that of an HTTP library, or
/// what anyone might call an operator's binary.
pub(crate) fn says_little(manager: &str) -> bool {
    const NAMES: &[&str] = &[
        "Kubernetes Java Client",
        "Python",
        "Swagger-Codegen",
        "app",
        "controller",
        "controller-manager",
        "curl",
        "node",
        "node-fetch",
        "okhttp",
        "operator",
        "python-requests",
        "undici",
    ];
    is_default_name(manager) || NAMES.contains(&manager)
}

/// Whether it is a program's own name, and not that of Kubernetes or of a command that people run.
pub(crate) fn may_run_in_a_pod(manager: &str) -> bool {
    let mut profiles = PROFILES.iter().filter(|it| it.managers.contains(&manager));
    !says_little(manager)
        && !manager.starts_with("kubectl-")
        && profiles.all(|it| !matches!(it.role, Role::BuiltIn | Role::Command))
}

/// Whether a workload has the writer's name. A chart puts its release in front, and a project
/// template a word behind.
pub(crate) fn is_named_after(workload: &str, manager: &str) -> bool {
    let is_called = |name: &&str| {
        let mut stems = ["", "-controller-manager", "-controller", "-manager", "-operator"]
            .into_iter()
            .filter_map(|ending| workload.strip_suffix(ending)?.strip_suffix(name));
        stems.any(|front| front.is_empty() || front.ends_with('-'))
    };
    let aliases = PROFILES.iter().filter(|it| it.managers.contains(&manager));
    aliases.flat_map(|it| it.managers).chain([&manager]).any(is_called) && may_run_in_a_pod(manager)
}

impl Role {
    pub(crate) fn of_account(account: &str) -> Self {
        let is_built_in = match account.strip_prefix("system:") {
            Some("apiserver" | "aggregator") => true,
            Some(rest) => match rest.strip_prefix("serviceaccount:kube-system:") {
                Some(name) => CONTROLLERS
                    .split(' ')
                    .any(|known| known == name.trim_end_matches("-controller")),
                None => rest.starts_with("node:") || is_built_in(rest),
            },
            None => false,
        };
        if is_built_in { Self::BuiltIn } else { Self::Controller }
    }

    pub(crate) fn of(manager: &str, object: &Document<'_>) -> Self {
        if let Some(profile) = behind(manager, object) {
            profile.role
        } else if manager.starts_with("kubectl-") {
            // kubectl adds its subcommand to its name.
            Self::Command
        } else if has_word(manager, &["autoscaler"]) {
            Self::Autoscaler
        } else {
            Self::Controller
        }
    }
}

impl Writer {
    pub(crate) fn proven(entry: &Entry<'_>, object: &Document<'_>) -> Self {
        Self::Proven {
            name: entry.manager.as_ref().into(),
            role: Role::of(&entry.manager, object),
            through_scale: entry.subresource == "scale",
            account: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workload_has_a_writers_name_only_as_whole_words() {
        for (workload, manager, expected) in [
            ("kustomize-controller", "kustomize-controller", true),
            ("gitops-argocd-application-controller", "argocd-controller", true),
            ("keda-operator", "keda", true),
            ("widgets-controller-manager", "widgets", true),
            ("keda-admission-webhooks", "keda", false),
            ("mongodb-operator", "db-operator", false),
            ("helm-controller", "helm", false),
            ("widgets-manager", "manager", false),
            ("kubelet", "kubelet", false),
        ] {
            assert_eq!(is_named_after(workload, manager), expected, "{workload}");
        }
    }
}
