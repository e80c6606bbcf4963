//! What a source tells the core.

use std::sync::Arc;

use super::{
    feed::Feed,
    hpa::Surroundings,
    identity::Inquiry,
    object::{Document, Kind, ObjectId},
    request::Request,
    watch::{Resource, Server},
};

#[derive(Debug)]
pub(crate) enum Observation<'a> {
    Server(Server),
    /// The cluster serves a resource, and it is going to be watched.
    Served(&'a Resource),
    /// All kinds that the cluster serves, whenever they change.
    Catalog(&'a [Arc<Kind>]),
    /// A Namespace that is only read for its annotation, and not watched for loops.
    Namespace(&'a Document<'a>),
    NamespaceGone(&'a ObjectId),
    /// A list of all objects of a kind begins. Until it is done, the kind counts as blind.
    Listing(&'a Arc<Kind>),
    /// An object as it already was. Whatever happened to it meanwhile is not counted as a write.
    Listed(&'a Document<'a>),
    /// The list is done: the objects that it left out are gone. Only in these namespaces, which are
    /// forbidden, does the kind stay blind.
    Synced(&'a Arc<Kind>, &'a [String]),
    /// Writes to a kind may go unseen from now on.
    Blind(&'a Arc<Kind>),
    /// The cluster no longer serves a kind.
    Dropped(&'a Arc<Kind>),
    /// A kind that restored findings are about is not going to be watched.
    Unwatched(&'a Arc<Kind>),
    /// A recording adds an object, which is new unless its watch has started over.
    Added(&'a Document<'a>),
    /// An object's first version after a seam. It is no write, unless the object is new.
    FirstAfterClockJump(&'a Document<'a>),
    /// A log goes over writes that it has had before, which must not add up to a proof.
    WritesRepeat,
    Written(&'a Document<'a>),
    Deleted(&'a Document<'a>),
    Requested(&'a Request<'a>),
    /// Something has come through a live feed, so it works.
    Heard(Feed),
    /// Some of what a live feed sent was dropped.
    Missed(Feed),
    /// This process does not have a feed that restored findings may have come from.
    Unfed(Feed),
    /// An Event about an HPA. It is evidence, not an object that is watched.
    HpaEvent(&'a Document<'a>),
    /// What lies around an HPA, after the core asked for it.
    LookedUp(&'a ObjectId, Box<Surroundings>),
    /// An inquiry of the core's, with what has been found out.
    Identified(&'a Inquiry),
    /// Only time has passed.
    Tick,
}
