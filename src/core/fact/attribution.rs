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
#[derive(Debug, Default)]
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
    /// The new version answers a patch that was not sent to the status. A log may have left out
    /// writes since the last version, and with `true` it is known to leave some out.
    pub(crate) patch_after_gap: Option<bool>,
}

/// What is remembered of one managedFields entry.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stamp {
    identity: u32,
    fields: u32,
    fields_len: u32,
    /// The low bits of its time, which tell whether that has moved. 0 if it has none.
    time: u32,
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
            fields_len: entry.fields_text().len() as u32,
            time: entry.time().map_or(0, |time| time.millis() as u32 | 1),
            wrote_at: Time::default(),
        }
    }
}

/// The entries that are new, or whose time has moved.
fn moved_entries<'a>(
    before: &'a [Stamp],
    after: &'a [Stamp],
    object: &'a Document<'a>,
) -> impl Iterator<Item = &'a Entry<'a>> {
    let is_known =
        |new: &Stamp| before.iter().any(|old| (old.identity, old.time) == (new.identity, new.time));
    object.entries.iter().zip(after).filter(move |(_, new)| !is_known(new)).map(|(entry, _)| entry)
}

/// Whether an entry for the status has moved, and whether any other has.
pub(super) fn moved(before: &[Stamp], after: &[Stamp], object: &Document<'_>) -> [bool; 2] {
    [true, false].map(|of_status| {
        moved_entries(before, after, object).any(|it| (it.subresource == "status") == of_status)
    })
}

/// The time that the server has given the write.
pub(super) fn new_time(before: &[Stamp], after: &[Stamp], object: &Document<'_>) -> Option<Time> {
    moved_entries(before, after, object).filter_map(Entry::time).max()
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
            stamped: old.is_none_or(|old| stamp.time != 0 && stamp.time != old.time),
            gained_fields: old.is_some_and(|old| {
                old.fields != stamp.fields && old.fields_len <= stamp.fields_len
            }),
            fresh: is_recent(stamp.wrote_at) || entry.time().is_some_and(is_recent),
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
            return sole(&gainers).filter(|w| {
                self.changes.is_empty()
                    || self.claim(w).is_some()
                    || self.took_what_held_a_removal(w)
            });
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

    /// An atomic value, such as a selector, has one owner, and goes to whoever removes a field in it.
    fn took_what_held_a_removal(&self, witness: &Witness<'_>) -> bool {
        let fields = witness.entry.fields();
        let removed = self.changes.iter().filter(|change| change.effect == Effect::Removed);
        removed.take(limits::FIELDS).any(|change| fields.claim(&change.path) == Some(Claim::Around))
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

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{core::fact::Outline, testing::*};

    const NOW: i64 = 1_000;

    /// `how` is `Update`, `Apply` or `Update/scale`. The entry owns these fields of the spec.
    fn entry(manager: &str, how: &str, second: Option<i64>, fields: &[&str]) -> Value {
        let (operation, subresource) = how.split_once('/').unwrap_or((how, ""));
        let fields = Value::from_iter(fields.iter().map(|field| (format!("f:{field}"), json!({}))));
        let time = second.map(|second| at(second).to_string());
        json!({"manager": manager, "operation": operation, "subresource": subresource, "time": time, "fieldsV1": {"f:spec": fields}})
    }

    fn modern() -> Circumstances {
        Circumstances {
            now: at(NOW),
            autoscaled: false,
            tracks_subresources: true,
            ..Circumstances::default()
        }
    }

    /// Who turned a spec of one replica in mode `a` into `spec`.
    fn writer(
        before: &[Value],
        after: &[Value],
        spec: Value,
        circumstances: &Circumstances,
    ) -> Writer {
        let version = |entries, spec| {
            json!({"metadata": {"name": "web", "managedFields": entries}, "spec": spec}).to_string()
        };
        let [old, new] =
            [version(before, json!({"replicas": 1, "mode": "a"})), version(after, spec)];
        Outline::with_text(&document(&old), at(0))
            .advance(&document(&new), circumstances, |_, _| true)
            .writer
    }

    fn changer_of_mode(before: &[Value], after: &[Value]) -> Writer {
        writer(before, after, json!({"replicas": 1, "mode": "b"}), &modern())
    }

    #[test]
    fn the_entry_whose_time_moved_wrote_wherever_it_stands_and_whoever_is_newer() {
        let bystander = entry("bystander", "Update", Some(NOW + 9), &["replicas"]);
        let [old, new] = [0, NOW].map(|second| entry("editor", "Update", Some(second), &["mode"]));
        assert_eq!(changer_of_mode(&[old, bystander.clone()], &[bystander, new]), by("editor"));
    }

    #[test]
    fn a_second_write_within_one_second_is_known_by_who_owns_the_field() {
        let entries = [
            entry("other", "Update", Some(NOW), &["replicas"]),
            entry("editor", "Update", Some(NOW), &["mode"]),
        ];
        assert_eq!(changer_of_mode(&entries, &entries), by("editor"));
    }

    #[test]
    fn of_several_new_entries_the_one_that_owns_the_change_wrote() {
        let after = [
            entry("other", "Update", Some(NOW + 1), &["replicas"]),
            entry("editor", "Update", Some(NOW), &["mode"]),
        ];
        assert_eq!(changer_of_mode(&[], &after), by("editor"));
    }

    #[test]
    fn an_applier_that_an_old_server_leaves_as_co_owner_did_not_write() {
        let entries = [
            entry("applier", "Apply", Some(0), &["mode"]),
            entry("editor", "Update", Some(0), &["mode"]),
        ];
        assert_eq!(changer_of_mode(&entries, &entries), by("editor"));
    }

    #[test]
    fn an_update_that_only_removes_is_not_blamed_on_the_former_owner() {
        let [before, after] = [&["mode", "replicas"][..], &["replicas"]]
            .map(|fields| [entry("owner", "Update", Some(0), fields)]);
        assert_eq!(writer(&before, &after, json!({"replicas": 1}), &modern()), Writer::Unknown);
    }

    #[test]
    fn a_removal_inside_an_atomic_field_is_known_by_who_took_that_field() {
        let version = |entries: Value, selector: Value| {
            json!({"metadata": {"name": "web", "managedFields": entries}, "spec": {"selector": selector}}).to_string()
        };
        let [before, after] = [&["mode"][..], &["mode", "selector"]]
            .map(|fields| entry("syncer", "Update", Some(NOW), fields));
        let old = version(
            json!([before, entry("enforcer", "Update", Some(NOW), &["selector"])]),
            json!({"matchExpressions": [1]}),
        );
        let new = version(json!([after]), json!({}));
        let fact = Outline::with_text(&document(&old), at(0)).advance(
            &document(&new),
            &modern(),
            |_, _| true,
        );
        assert_eq!(fact.writer, by("syncer"));
    }

    #[test]
    fn cleared_managed_fields_and_the_servers_own_entries_name_no_one() {
        let owner = [entry("owner", "Update", Some(0), &["mode"])];
        assert_eq!(changer_of_mode(&owner, &[]), Writer::Unknown);
        assert_eq!(
            changer_of_mode(&owner, &[entry("ancient-changes", "Update", Some(NOW), &["mode"])]),
            Writer::Unknown
        );
    }

    #[test]
    fn a_write_to_scale_has_no_time_and_is_known_by_its_entry() {
        let entries = [
            entry("helm", "Update", Some(NOW), &["mode"]),
            entry("scaler", "Update/scale", None, &["replicas"]),
        ];
        let scaler = writer(&entries, &entries, json!({"replicas": 2, "mode": "a"}), &modern());
        assert!(scaler.used_scale_subresource() && scaler.name() == by("scaler").name());
    }

    #[test]
    fn a_traceless_rescale_on_an_old_server_only_makes_the_autoscaler_a_suspect() {
        let entries = [entry("helm", "Update", Some(0), &["mode", "replicas"])];
        let writers = [true, false].map(|autoscaled| {
            let old_server = Circumstances { autoscaled, tracks_subresources: false, ..modern() };
            writer(&entries, &entries, json!({"replicas": 2, "mode": "a"}), &old_server)
        });
        assert_eq!(writers, [Writer::PresumedAutoscaler, Writer::Unknown]);
    }

    #[test]
    fn an_audit_logs_word_outranks_managed_fields() {
        let audited = Circumstances { writer: Some(by("sender")), ..modern() };
        let after = [entry("forged", "Update", Some(NOW), &["mode"])];
        assert_eq!(writer(&[], &after, json!({"mode": "b"}), &audited), by("sender"));
    }
}
