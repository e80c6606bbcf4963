//! The input of the core: everything that a source can report to it.

use std::sync::Arc;

use super::{
    feed::Feed,
    hpa::Surroundings,
    identity::Inquiry,
    object::{Document, Kind, ObjectId},
    request::Request,
    traffic::{Call, Examined, Interest, Period},
    watch::{Resource, Server},
};

#[derive(Debug)]
pub(crate) enum Observation<'a> {
    Server(Server),
    /// The cluster serves a resource, and it is going to be watched.
    Served(&'a Resource),
    /// All kinds that the cluster serves. It is sent again whenever they change.
    Catalog(&'a [Arc<Kind>]),
    /// A Namespace that is only read for its annotation, and not watched for loops.
    Namespace(&'a Document<'a>),
    NamespaceGone(&'a ObjectId),
    /// A list of all objects of a kind begins. Until it is done, the kind counts as blind.
    Listing(&'a Arc<Kind>),
    /// An object from a list. Changes since it was last seen are not counted as writes.
    Listed(&'a Document<'a>),
    /// The list is done, and objects that it left out are gone. The kind stays blind only in these
    /// forbidden namespaces.
    Synced(&'a Arc<Kind>, &'a [String]),
    /// Writes to a kind may go unseen from now on.
    Blind(&'a Arc<Kind>),
    /// The cluster no longer serves a kind.
    Dropped(&'a Arc<Kind>),
    /// A kind that restored findings are about is not going to be watched.
    Unwatched(&'a Arc<Kind>),
    /// A recording adds an object, which is new unless its watch has started over.
    Added(&'a Document<'a>),
    /// An object's first version after a recording's clock jumped back. It is a write only if new.
    FirstAfterClockJump(&'a Document<'a>),
    /// A log repeats earlier writes, which must not count twice toward a proof.
    WritesRepeat,
    Written(&'a Document<'a>),
    Deleted(&'a Document<'a>),
    Requested(&'a Request<'a>),
    Called(&'a Call, &'a Examined),
    Scraped(&'a Period, &'a Interest),
    /// The answer to a poll that the core asked for, or `None` if the object cannot be read.
    Polled(&'a ObjectId, Option<&'a Document<'a>>),
    /// A message came through a live feed, so the feed works.
    Heard(Feed),
    /// Some messages of a live feed were dropped.
    Missed(Feed),
    /// A feed is turned off, though restored findings may have come from it.
    Unfed(Feed),
    /// An Event about an HPA. It is evidence, not an object that is watched.
    HpaEvent(&'a Document<'a>),
    /// Any Event was made or updated. It only counts toward a flood.
    EventRecorded(&'a Document<'a>),
    /// An HPA's target, pods and metrics, which the core asked for.
    LookedUp(&'a ObjectId, Box<Surroundings>),
    /// An object that the core asked for. It is no write.
    Fetched(&'a Document<'a>),
    /// The answer to the core's inquiry about the workloads behind a finding's writers.
    Identified(&'a Inquiry),
    /// Only time has passed.
    Tick,
}
