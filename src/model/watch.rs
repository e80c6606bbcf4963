//! The resources of a live cluster, and the news from their watches.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    failure::Failure,
    hpa::Surroundings,
    identity::Inquiry,
    namespaces::Namespaces,
    object::{Kind, ObjectId, ObjectText},
    route::GroupResource,
    traffic::{Access, Scraped},
};

/// What the watches have to tell, in order for each resource.
#[derive(Debug)]
pub(crate) enum News {
    Server(Server),
    /// Every resource that discovery found at start-up has been announced.
    Discovered,
    /// The names that the user gave and the cluster does not serve, whenever they change.
    Missing(Vec<String>),
    /// The served resources that the user has excluded, after each discovery. It is not sent if the
    /// user wants only the ones that are named.
    Excluded(Vec<Arc<Resource>>),
    /// All resources that the cluster serves, whenever they change.
    Catalog(Vec<Arc<Resource>>),
    /// An API group does not answer, so its kinds are unknown.
    GroupDown(String, Failure),
    Of(Arc<Resource>, Event),
    /// From the watch of the Events about HPAs, which only adds evidence.
    OfHpaEvents(Arc<Resource>, Event),
    /// From the watch of all new Events, which only looks for floods.
    OfEvents(Arc<Resource>, Event),
    /// About Namespaces where they are not watched for loops. Their annotations count all the same.
    OfNamespaces(Arc<Resource>, Event),
    /// Whether a namespace that the user named exists, whenever that changes.
    Presence(String, Result<(), Failure>),
    LookedUp(ObjectId, Box<Surroundings>),
    Fetched(Arc<Resource>, ObjectText),
    Identified(Box<Inquiry>),
    Traffic(Box<Scraped>),
    /// An object's status, or `None` if it cannot be read.
    Polled(Arc<Resource>, ObjectId, Option<ObjectText>),
}

#[derive(Debug)]
pub(crate) enum Event {
    /// A watch is about to start. A refusal is a fault if it was named or watched before.
    Announced {
        named: bool,
        /// The namespaces of the findings that a restart has brought back.
        was_watched_in: Vec<Arc<str>>,
    },
    Listing,
    Listed(ObjectText),
    /// Every change is being passed on: after a list, or after a short gap without one.
    Synced {
        /// The namespaces for which that does not hold.
        forbidden_in: Vec<String>,
    },
    Written(ObjectText),
    Deleted(ObjectText),
    Failed(Failure),
    /// The cluster no longer serves the resource.
    Dropped,
}

impl Event {
    pub(crate) fn tells_of_refusal(&self) -> bool {
        match self {
            Self::Synced { forbidden_in } => !forbidden_in.is_empty(),
            event => matches!(event, Self::Failed(Failure::Forbidden)),
        }
    }
}

/// What a login can and cannot watch at one moment.
pub(crate) struct AccessReport {
    /// Only known if the login impersonates one.
    pub(crate) user: Option<String>,
    pub(crate) namespaces: Namespaces,
    pub(crate) tried: Vec<(Arc<Resource>, Result<(), Failure>)>,
    /// Those that are forbidden only in these of the namespaces.
    pub(crate) partly_forbidden: Vec<(Arc<Resource>, Namespaces)>,
    /// By default, or by a flag.
    pub(crate) left_out: Vec<Arc<Resource>>,
    /// The names that the user gave and the cluster does not serve.
    pub(crate) missing: Vec<String>,
    pub(crate) groups_down: Vec<(String, Failure)>,
    pub(crate) absent_namespaces: Vec<String>,
    pub(crate) traffic: Access,
}

impl AccessReport {
    pub(crate) fn is_complete(&self) -> bool {
        self.tried.iter().all(|(_, outcome)| outcome.is_ok())
            && self.missing.is_empty()
            && self.groups_down.is_empty()
            && self.absent_namespaces.is_empty()
    }
}

/// What discovery says about the API server. A recording's first line has it in this form.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Server {
    /// The 25 of Kubernetes 1.25.
    pub(crate) minor_version: Option<u32>,
    pub(crate) stores_hpas_as_v1: Option<bool>,
}

impl Server {
    pub(crate) fn tracks_subresources(self) -> bool {
        self.minor_version.is_some_and(|minor| minor >= 22)
    }
}

/// A kind, and the API version in which to watch it.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Resource {
    pub(crate) kind: Arc<Kind>,
    pub(crate) plural: String,
    pub(crate) api_version: String,
    pub(crate) namespaced: bool,
    /// The singular, the short names and the categories.
    pub(crate) aliases: Vec<String>,
    pub(crate) storage_hash: Option<String>,
}

impl Resource {
    /// As kubectl writes it: `pods`, `deployments.apps`.
    pub(crate) fn name(&self) -> String {
        match &*self.kind.group {
            "" => self.plural.clone(),
            group => format!("{}.{group}", self.plural),
        }
    }

    pub(crate) fn is(&self, other: &GroupResource) -> bool {
        other.is(&self.kind.group, &self.plural)
    }

    /// Adds the kind, which the items of a list leave out.
    pub(crate) fn typed(&self, mut object: Value) -> Value {
        if let Some(fields) = object.as_object_mut() {
            fields.insert("apiVersion".into(), self.api_version.as_str().into());
            fields.insert("kind".into(), (*self.kind.name).into());
        }
        object
    }
}
