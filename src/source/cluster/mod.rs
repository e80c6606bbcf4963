//! A live cluster: logging in, finding out what it serves, and watching it.

mod backoff;
mod collection;
mod connect;
mod credentials;
mod discovery;
mod failure;
mod guard;
mod raw;
mod selection;
mod supervisor;
mod survey;
mod watch;

use std::sync::Arc;

pub(crate) use connect::{Cluster, ConnectError, Login};
pub(crate) use discovery::Resource;
pub(crate) use failure::Failure;
pub(crate) use raw::RawObject;
pub(crate) use selection::{Selection, namespace_name};
pub(crate) use supervisor::{StartError, Supervisor};
pub(crate) use survey::{Survey, SurveyError};

use crate::{hpa::Surroundings, index::Server, object::ObjectId};

/// What the watches have to tell, in order for each resource.
#[derive(Debug)]
pub(crate) enum News {
    Server(Server),
    /// Every resource that discovery found at start-up has been announced.
    Discovered,
    /// The names that the user gave and the cluster does not serve, whenever they change.
    Missing(Vec<String>),
    /// An API group does not answer, so its kinds are unknown.
    GroupDown(String, Failure),
    Of(Arc<Resource>, Event),
    /// From the watch of the Events about HPAs, which only adds evidence.
    OfHpaEvents(Arc<Resource>, Event),
    LookedUp(ObjectId, Box<Surroundings>),
}

#[derive(Debug)]
pub(crate) enum Event {
    /// A watch is about to start. `expected` says that it is a fault if it is not permitted.
    Announced {
        expected: bool,
    },
    Listing,
    Listed(RawObject),
    /// Every change is being passed on: after a list, or after a short gap without one.
    Synced,
    Written(RawObject),
    Deleted(RawObject),
    Failed(Failure),
    /// The cluster no longer serves the resource.
    Dropped,
}
