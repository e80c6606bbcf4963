//! Tells from the answers in an audit log which of the requests about one object were stored.
//!
//! A request that changes nothing is answered with the version that another has stored. Requests
//! that overlap are logged in either order, so the first with a version need not be its writer.

use std::{collections::VecDeque, hash::BuildHasher, time::Duration};

use foldhash::quality::FixedState;

use super::{Attempt, Fate};
use crate::model::{
    object::{Document, Entry, Operation},
    request::{Request, Target, Verb},
    time::Time,
    writer::Writer,
};

/// Requests overlap for about a second at most, and managedFields round their times down to one.
const OVERLAP: Duration = Duration::from_secs(2);
const MAX_RECENT: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Answers {
    newest: Option<u64>,
    /// The versions of the last [`OVERLAP`].
    recent: VecDeque<Version>,
    /// The answer to the last request that was not sent to the status, if that was a patch.
    last_patched: Option<u64>,
}

#[derive(Debug)]
struct Version {
    number: u64,
    at: Time,
    /// The request that first had it, if the managedFields speak for another writer.
    doubted: Option<Box<(Writer, Attempt)>>,
}

impl Answers {
    pub(super) fn fate_of(
        &mut self,
        request: &Request<'_>,
        writer: &Writer,
        attempt: Attempt,
    ) -> Fate {
        let Request { at, object, sent_version, .. } = *request;
        let version = object.resource_version.parse::<u64>().ok();
        // The server refuses a version that is not the stored one, so it has replaced this one.
        let has_replaced = sent_version.parse().is_ok_and(|sent| sent > 0 && Some(sent) < version);
        let (own, others) = just_wrote(request, writer);
        let may_be_anothers = attempt.verb.edits() && !has_replaced && !own && others.is_some();
        let is_as_last_patched = self.is_as_last_patched(request);
        if may_be_anothers && is_as_last_patched && others == Some(Target::Status) {
            // Only the status is new, which a patch of the object itself cannot change.
            return Fate::NotStored(writer.clone(), attempt);
        }

        let newest = self.newest;
        self.newest = newest.max(version);
        self.recent.retain(|known| at.distance(known.at) <= OVERLAP);
        let known = self.recent.iter_mut().find(|known| Some(known.number) == version);
        let is_the_same = sent_version == object.resource_version
            || known.is_some()
            || (version.is_some() && version == newest);
        if is_the_same && object.is_let_go() {
            // Removing the last finalizer deletes the object, and is answered with the old version.
            return Fate::Unknown;
        }
        if is_the_same && attempt.verb.edits() {
            let is_its_writer = has_replaced || (own && sent_version.is_empty());
            let first = known.filter(|_| is_its_writer).and_then(|known| known.doubted.take());
            let (writer, attempt) = first.map_or_else(|| (writer.clone(), attempt), |first| *first);
            return Fate::NotStored(writer, attempt);
        }
        if let Some(number) = version {
            let doubted = may_be_anothers.then(|| Box::new((writer.clone(), attempt)));
            self.recent.drain(..(self.recent.len() + 1).saturating_sub(MAX_RECENT));
            self.recent.push_back(Version { number, at, doubted });
        }
        if version.is_some() && version < newest {
            Fate::Unknown
        } else if may_be_anothers && applies(object, writer) {
            Fate::StoredByAnother
        } else {
            Fate::Stored
        }
    }

    fn is_as_last_patched(&mut self, request: &Request<'_>) -> bool {
        if request.target == Target::Status {
            // On some kinds such a request changes annotations too.
            self.last_patched.take_if(|known| *known != hash_without_status(request.object));
            return false;
        }
        let is_patch = request.verb == Verb::Patch && request.target == Target::Object;
        let answer = is_patch.then(|| hash_without_status(request.object));
        std::mem::replace(&mut self.last_patched, answer) == answer && is_patch
    }
}

/// Of the newest managedFields entries, if they are as new as the request: whether one is the
/// sender's, and where another writer's went.
pub(super) fn just_wrote(request: &Request<'_>, sender: &Writer) -> (bool, Option<Target>) {
    let entries = &request.object.entries;
    let newest = entries.iter().filter_map(Entry::time).max();
    let newest = newest.filter(|newest| request.at.distance(*newest) <= OVERLAP);
    let fresh = || entries.iter().filter(|entry| newest.is_some() && entry.time() == newest);
    let others = fresh().filter(|entry| !is_of(entry, sender));
    let targets = others.filter_map(|entry| Target::named(&entry.subresource));
    (
        fresh().any(|entry| is_of(entry, sender)),
        targets.max_by_key(|target| *target == Target::Status),
    )
}

/// An apply that changes anything moves its entry's time. A patch that removes a field does not.
fn applies(object: &Document<'_>, sender: &Writer) -> bool {
    object.entries.iter().any(|entry| is_of(entry, sender) && entry.operation == Operation::Apply)
}

fn is_of(entry: &Entry<'_>, writer: &Writer) -> bool {
    writer.name().is_some_and(|name| **name == *entry.manager)
}

fn hash_without_status(object: &Document<'_>) -> u64 {
    let parts = object.parts.iter().filter(|part| part.place()[0] != "status");
    let entries = object.entries.iter().filter(|entry| entry.subresource != "status");
    let state = FixedState::default();
    let hash = parts.fold(0, |hash: u64, part| state.hash_one((hash, part.place(), part.text)));
    entries.fold(hash, |hash, entry| {
        state.hash_one((hash, &entry.manager, entry.time().map(Time::millis)))
    })
}
