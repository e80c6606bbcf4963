//! Who made a write, and how sure that is.

use std::{mem::discriminant, sync::Arc};

use serde::{Deserialize, Serialize};

pub(crate) const API_SERVER: &str = "kube-apiserver";
/// The manager name of Kubernetes' own controllers, the HPA's among them.
pub(crate) const CONTROLLER_MANAGER: &str = "kube-controller-manager";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Role {
    BuiltIn,
    Autoscaler,
    /// Applies declared manifests by itself, again and again.
    GitOps,
    /// A command that a person or a pipeline runs.
    Command,
    Controller,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) enum Writer {
    /// managedFields or a request prove that this manager wrote. Only a request has the account.
    Proven { name: Arc<str>, role: Role, through_scale: bool, account: Option<Arc<str>> },
    /// A request names its account, and nothing proves its manager.
    Account { account: Arc<str>, role: Role },
    /// The replicas changed without a trace, on a workload that an autoscaler targets.
    PresumedAutoscaler,
    #[default]
    Unknown,
}

/// A manager is the same whether its account is known or not. [`Writer::is_namesake_of`] tells two apart.
impl PartialEq for Writer {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Proven { .. }, Self::Proven { .. }) => {
                let [this, that] = [self, other]
                    .map(|writer| (writer.name(), writer.role(), writer.used_scale_subresource()));
                this == that
            }
            _ => discriminant(self) == discriminant(other) && self.account() == other.account(),
        }
    }
}

impl Eq for Writer {}

impl Writer {
    pub(crate) fn named(name: impl Into<Arc<str>>, role: Role) -> Self {
        Self::Proven { name: name.into(), role, through_scale: false, account: None }
    }

    pub(crate) fn name(&self) -> Option<&Arc<str>> {
        match self {
            Self::Proven { name, .. } => Some(name),
            _ => None,
        }
    }

    pub(crate) fn account(&self) -> Option<&Arc<str>> {
        match self {
            Self::Proven { account, .. } => account.as_ref(),
            Self::Account { account, .. } => Some(account),
            _ => None,
        }
    }

    /// Kubernetes' own controllers, and people who run a command, do so by design.
    pub(crate) fn shares_its_name(&self) -> bool {
        self.is(Role::BuiltIn) || self.is(Role::Command)
    }

    /// Whether they are two programs that have one manager name.
    pub(crate) fn is_namesake_of(&self, other: &Self) -> bool {
        self == other
            && !self.shares_its_name()
            && self.account().zip(other.account()).is_some_and(|(this, that)| this != that)
    }

    /// Whether they are one client, going by the names and accounts that both have.
    pub(crate) fn is_same_client(&self, other: &Self) -> bool {
        match (self.name(), other.name()) {
            (Some(_), Some(_)) => self == other && !self.is_namesake_of(other),
            _ => self.account() == other.account() && (self.account().is_some() || self == other),
        }
    }

    /// The same, or nothing rules it out: one is known by its account alone, the other by its name.
    pub(crate) fn may_be(&self, other: &Self) -> bool {
        let is_open = matches!(self, Self::Account { .. })
            && other.account().is_none()
            && other.is(Role::BuiltIn) == self.is(Role::BuiltIn);
        is_open || self.is_same_client(other)
    }

    pub(crate) fn suspected_name(&self) -> Option<&str> {
        (*self == Self::PresumedAutoscaler).then_some(CONTROLLER_MANAGER)
    }

    pub(crate) fn role(&self) -> Option<Role> {
        match self {
            Self::Proven { role, .. } | Self::Account { role, .. } => Some(*role),
            _ => None,
        }
    }

    pub(crate) fn is(&self, wanted: Role) -> bool {
        self.role() == Some(wanted)
    }

    /// Commands do, but for `kubectl replace`, which sends the whole object.
    pub(crate) fn edits_by_patch(&self) -> bool {
        self.is(Role::Command) && self.name().is_some_and(|name| &**name != "kubectl-replace")
    }

    pub(crate) fn used_scale_subresource(&self) -> bool {
        matches!(self, Self::Proven { through_scale: true, .. })
    }

    /// Whether a change of `spec.replicas` by this writer is autoscaling.
    /// An unknown one counts, because `/scale` is the write that can leave no trace.
    pub(crate) fn autoscales(&self) -> bool {
        self.name().is_none() || self.is(Role::BuiltIn) || self.is(Role::Autoscaler)
    }
}
