//! What a source tells the core.

use std::sync::Arc;

use serde_json::Value;

use super::{
    hpa::Surroundings,
    object::{Document, Kind, ObjectId},
    watch::{Resource, Server},
};

#[derive(Debug)]
pub(crate) enum Observation<'a> {
    Server(Server),
    /// The cluster serves a resource, and it is going to be watched.
    Served(&'a Resource),
    /// A list of all objects of a kind begins. Until it is done, the kind counts as blind.
    Listing(&'a Arc<Kind>),
    /// An object as it already was. Whatever happened to it meanwhile is not counted as a write.
    Listed(&'a Document<'a>),
    /// The list is done: the objects that it left out are gone.
    Synced(&'a Arc<Kind>),
    /// Writes to a kind may go unseen from now on.
    Blind(&'a Arc<Kind>),
    /// The cluster no longer serves a kind.
    Dropped(&'a Arc<Kind>),
    /// A kind that restored findings are about is not going to be watched.
    Unwatched(&'a Arc<Kind>),
    /// A recording adds an object, which is new unless its watch has started over.
    Added(&'a Document<'a>),
    Written(&'a Document<'a>),
    Deleted(&'a Document<'a>),
    /// A write as an audit log has it.
    Requested(&'a Request<'a>),
    /// An Event about an HPA. It is evidence, not an object that is watched.
    HpaEvent(&'a Document<'a>),
    /// What lies around an HPA, after the core asked for it.
    LookedUp(&'a ObjectId, Box<Surroundings>),
    /// Only time has passed.
    Tick,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verb {
    Create,
    Update,
    Patch,
    Delete,
}

/// How much of the stored object the log shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Known {
    Everything,
    /// The answer to a write to `/scale`.
    Replicas,
    Name,
}

/// A write that the API server accepted.
#[derive(Debug)]
pub(crate) struct Request<'a> {
    pub(crate) verb: Verb,
    pub(crate) manager: &'a str,
    pub(crate) user: &'a str,
    pub(crate) subresource: &'a str,
    /// The resourceVersion that it expected to replace, or nothing.
    pub(crate) sent_version: &'a str,
    pub(crate) body: Option<&'a Value>,
    /// The object afterwards, as far as it is `known`.
    pub(crate) object: &'a Document<'a>,
    pub(crate) known: Known,
}
