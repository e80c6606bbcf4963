//! The workload behind a manager name that many programs have.

mod permissions;

use std::{fmt, sync::Arc};

pub(crate) use permissions::{Binding, Grant, Permissions, Reach, Role};

use serde::{Deserialize, Serialize};

use super::{
    object::ObjectId,
    text::{and_list, shell_word},
};

const WOULD_SETTLE_IT: &str = "The account in an audit log would settle it.";

/// A service account.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Account {
    pub(crate) namespace: String,
    pub(crate) name: String,
}

impl Account {
    pub(crate) fn named(user: &str) -> Option<Self> {
        let (namespace, name) = user.strip_prefix("system:serviceaccount:")?.split_once(':')?;
        Some(Self { namespace: namespace.into(), name: name.into() })
    }

    pub(crate) fn pods_command(&self) -> String {
        let selector = shell_word(&format!("spec.serviceAccountName={}", self.name));
        format!("kubectl get pods -n {} --field-selector {selector}", shell_word(&self.namespace))
    }
}

impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "system:serviceaccount:{}:{}", self.namespace, self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Workload {
    pub(crate) kind: String,
    pub(crate) namespace: String,
    pub(crate) name: String,
    pub(crate) images: Vec<String>,
}

impl Workload {
    pub(crate) fn is(&self, id: &ObjectId) -> bool {
        self.name == *id.name && self.namespace == *id.namespace && self.kind == *id.kind.name
    }

    pub(crate) fn logs_command(&self) -> String {
        let target = shell_word(&format!("{}/{}", self.kind.to_lowercase(), self.name));
        let containers = if self.images.len() > 1 { " --all-containers" } else { "" };
        format!("kubectl logs -n {} {target}{containers} --tail=100", shell_word(&self.namespace))
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, namespace, name, images } = self;
        write!(f, "{kind} {namespace}/{name} ({})", images.join(", "))
    }
}

/// Who is behind one account, or behind the names for which no account is known.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Identity {
    /// Empty if only the account is known.
    pub(crate) managers: Vec<Arc<str>>,
    /// Only if a request has shown it.
    pub(crate) account: Option<Arc<str>>,
    pub(crate) workloads: Vec<Workload>,
    /// Sentences that say what points to the workloads, or why there are none.
    pub(crate) evidence: String,
}

impl Identity {
    pub(crate) fn of_account(managers: Vec<Arc<str>>, account: &Arc<str>) -> Self {
        let evidence = match Account::named(account) {
            Some(account) => format!("`{}` lists the pods of its account.", account.pods_command()),
            None => format!("{account} is no service account, so no pod can be traced from it."),
        };
        Self { managers, account: Some(account.clone()), workloads: Vec::new(), evidence }
    }

    pub(crate) fn unproven(managers: Vec<Arc<str>>) -> Self {
        let evidence = format!("Many programs write under such a name. {WOULD_SETTLE_IT}");
        Self { managers, account: None, workloads: Vec::new(), evidence }
    }

    /// For one without an account, whose workloads are only suspects.
    pub(crate) fn suspect(&mut self, workloads: Vec<Workload>, grounds: &str) {
        (self.workloads, self.evidence) = (workloads, format!("{grounds} {WOULD_SETTLE_IT}"));
    }

    /// A request has shown the account, and one workload alone runs as it.
    pub(crate) fn is_certain(&self) -> bool {
        self.account.is_some() && self.workloads.len() == 1
    }

    /// "OpenAPI-Generator is probably Deployment ops/widgets (example/widgets:1.2)"
    pub(crate) fn verdict(&self) -> String {
        let account = self.account.as_ref().map(|account| format!("the account {account}"));
        let subject = match (and_list(&self.managers), account) {
            (names, Some(account)) if names.is_empty() => account,
            (names, Some(account)) => format!("{names}, with {account},"),
            (names, None) => names,
        };
        let is = if self.managers.len() > 1 { "are" } else { "is" };
        let workloads = Vec::from_iter(self.workloads.iter().map(ToString::to_string)).join(" or ");
        match (self.workloads.len(), &self.account) {
            (0, _) => format!("{subject} {is} not traced to a workload"),
            (_, Some(_)) => format!("{subject} {is} {workloads}"),
            (_, None) => format!("{subject} {is} perhaps {workloads}"),
        }
    }
}

/// What the core wants to know about a finding's writers. It comes back with `identities` filled in.
#[derive(Clone, Debug)]
pub(crate) struct Inquiry {
    pub(crate) finding: u64,
    pub(crate) object: ObjectId,
    /// The object itself or, for a `spawn`, a member.
    pub(crate) written: ObjectId,
    /// The writers create it, as opposed to updating it.
    pub(crate) creates: bool,
    /// Through which its field can be written too.
    pub(crate) subresource: Option<&'static str>,
    pub(crate) owner: Option<ObjectId>,
    /// The object's managers that have a name of their own. A workload of such a name is no suspect.
    pub(crate) known_by_name: Vec<Arc<str>>,
    pub(crate) identities: Vec<Identity>,
    /// The writers with a telling name, each with its account if that is known. One gets an identity
    /// only if its workload is found, for the image.
    pub(crate) telling: Vec<(Arc<str>, Option<Arc<str>>)>,
}
