//! Names the writer by comparing the managedFields of two consecutive versions.

use std::time::Duration;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{Change, Effect};
use crate::model::{
    limits,
    object::{Claim, Document, Entry, Operation},
    time::Time,
    writer::Writer,
};

/// An entry's time counts whole seconds; this allows for that and for a watch that lags.
const SAME_SECOND: Duration = Duration::from_secs(3);

/// What attribution needs to know beyond the object.
#[derive(Debug)]
pub(crate) struct Circumstances {
    pub(crate) now: Time,
    /// An autoscaler targets the object.
    pub(crate) autoscaled: bool,
    /// The server is known to record writes to subresources, as it does from 1.22 on.
    pub(crate) tracks_subresources: bool,
    /// An audit log names the writer.
    pub(crate) writer: Option<Writer>,
    /// The new version is a Scale, which says nothing about the object's other parts.
    pub(crate) replicas_only: bool,
}

/// What is remembered of one managedFields entry.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stamp {
    identity: u32,
    fields: u32,
    fields_len: usize,
    time: Option<Time>,
    /// When its manager was last seen to write, by our clock, which may differ from the server's.
    wrote_at: Time,
}

impl Stamp {
    pub(super) fn of(entry: &Entry<'_>) -> Self {
        // The server keeps one Apply entry for a manager, and one Update entry per API version.
        let version =
            if entry.operation == Operation::Apply { "apply" } else { &entry.api_version };
        let identity = [&entry.manager, version, &entry.subresource]
            .iter()
            .fold(0, |seed, text| xxh3_64_with_seed(text.as_bytes(), seed));
        Self {
            identity: identity as u32,
            fields: xxh3_64(entry.fields_text().as_bytes()) as u32,
            fields_len: entry.fields_text().len(),
            time: entry.time(),
            wrote_at: Time::default(),
        }
    }
}

/// One entry of the new version, and how it differs from the old one.
struct Witness<'a> {
    index: usize,
    entry: &'a Entry<'a>,
    /// It appeared, or its time moved.
    stamped: bool,
    gained_fields: bool,
    /// Its manager wrote so recently that another write need not have moved the time.
    fresh: bool,
}

/// Finds the writer, and notes in `after` that it wrote.
pub(super) fn attribute(
    before: &[Stamp],
    after: &mut [Stamp],
    object: &Document<'_>,
    changes: &[Change],
    circumstances: &Circumstances,
) -> Writer {
    if let Some(writer) = &circumstances.writer {
        return writer.clone();
    }
    let now = circumstances.now;
    let mut witnesses = Vec::new();
    for (index, (entry, stamp)) in object.entries.iter().zip(after.iter_mut()).enumerate() {
        let old = before.iter().find(|old| old.identity == stamp.identity);
        stamp.wrote_at = old.map_or(Time::default(), |old| old.wrote_at);
        let is_recent = |time: Time| time.distance(now) <= SAME_SECOND;
        witnesses.extend(entry.is_writer().then(|| Witness {
            index,
            entry,
            stamped: old.is_none_or(|old| stamp.time.is_some() && stamp.time != old.time),
            gained_fields: old.is_some_and(|old| {
                old.fields != stamp.fields && old.fields_len <= stamp.fields_len
            }),
            fresh: is_recent(stamp.wrote_at) || stamp.time.is_some_and(is_recent),
        }));
    }
    let lost_fields = before.iter().any(|old| {
        let new = after.iter().find(|new| new.identity == old.identity);
        new.is_none_or(|new| new.fields_len < old.fields_len)
    });
    let evidence = Evidence { witnesses, changes, lost_fields, circumstances };

    match evidence.by_stamp().or_else(|| evidence.by_ownership()) {
        Some(witness) => {
            after[witness.index].wrote_at = now;
            Writer::proven(witness.entry, object)
        }
        None if circumstances.autoscaled && evidence.is_rescale() => Writer::PresumedAutoscaler,
        None => Writer::Unknown,
    }
}

struct Evidence<'a> {
    witnesses: Vec<Witness<'a>>,
    changes: &'a [Change],
    /// Some entry shrank or vanished.
    lost_fields: bool,
    circumstances: &'a Circumstances,
}

impl<'a> Evidence<'a> {
    /// A write marks only its own entry. Several are marked when a client edits managedFields.
    fn by_stamp(&self) -> Option<&Witness<'a>> {
        let stamped: Vec<_> = self.witnesses.iter().filter(|witness| witness.stamped).collect();
        if stamped.is_empty() {
            let gainers: Vec<_> = self.witnesses.iter().filter(|w| w.gained_fields).collect();
            return sole(&gainers).filter(|w| self.changes.is_empty() || self.claim(w).is_some());
        }
        sole(&stamped).or_else(|| sole(&best_by(stamped, |w| (self.claim(w), w.entry.time()))))
    }

    /// Whoever changes a field takes it from all others, so its owner afterwards is the writer.
    fn by_ownership(&self) -> Option<&Witness<'a>> {
        // The removal of one item leaves the owners of the others in place. They did not write.
        let needed = Some(if self.lost_fields { Claim::Around } else { Claim::Partly });
        let owners = self.witnesses.iter().filter(|w| self.could_write_unmarked(w));
        let owners = owners.map(|w| (w, self.claim(w))).filter(|(_, claim)| *claim >= needed);
        let best = best_by(owners.collect(), |(w, claim)| {
            // An old server leaves an applier as co-owner of a field that an update changed.
            let updated = *claim > Some(Claim::Partly) && w.entry.operation == Operation::Update;
            (*claim, updated, w.fresh)
        });
        sole(&best.into_iter().map(|(witness, _)| witness).collect::<Vec<_>>())
    }

    /// Whether this manager can have written though its entry's time stands still.
    fn could_write_unmarked(&self, witness: &Witness<'_>) -> bool {
        let entry = witness.entry;
        let tracks_all = self.circumstances.tracks_subresources
            || self.witnesses.iter().any(|w| !w.entry.subresource.is_empty());
        if entry.subresource == "scale" {
            true
        } else if self.is_rescale() && !tracks_all {
            witness.fresh && !self.circumstances.autoscaled
        } else if entry.operation == Operation::Apply {
            let only_status = self.changes.iter().all(|change| change.path.is_status());
            let exact = self.changes.iter().any(|change| change.effect == Effect::Replaced);
            (tracks_all && exact) || (witness.fresh && (tracks_all || !only_status))
        } else {
            true
        }
    }

    fn is_rescale(&self) -> bool {
        matches!(self.changes, [change] if change.path.is_replicas())
    }

    /// The entry's firmest claim on a field that the write set.
    fn claim(&self, witness: &Witness<'_>) -> Option<Claim> {
        let fields = witness.entry.fields();
        let set = self.changes.iter().filter(|change| change.effect != Effect::Removed);
        set.take(limits::FIELDS).filter_map(|change| fields.claim(&change.path)).max()
    }
}

/// The witness, if all of these are entries of one manager.
fn sole<'w, 'a>(witnesses: &[&'w Witness<'a>]) -> Option<&'w Witness<'a>> {
    let (first, rest) = witnesses.split_first()?;
    rest.iter().all(|other| other.entry.manager == first.entry.manager).then_some(*first)
}

/// All the items that share the highest rank.
fn best_by<T, R: Ord>(items: Vec<T>, rank: impl Fn(&T) -> R) -> Vec<T> {
    let best = items.iter().map(&rank).max();
    items.into_iter().filter(|item| Some(rank(item)) == best).collect()
}
