//! Measures how often the objects that a busy client asks for are written, and how often by itself.
//!
//! A kind is only followed from the first question about it, so most writes cost one look-up.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;

use crate::model::{
    limits,
    object::{Kind, ObjectId},
    route::Address,
    time::Time,
    writer::Role,
};

/// A write counts for less as it gets older, and for a third after this many seconds.
const MEMORY: f64 = 60.0;
/// A kind is followed for this long after the last question.
const INTEREST: Duration = Duration::from_mins(5);
/// Beyond so many objects of a kind, the writes to others count toward their namespace alone.
const MAX_OBJECTS: usize = 2_000;

#[derive(Debug, Default)]
struct Fading(f64, Time);

impl Fading {
    fn at(&self, now: Time) -> f64 {
        self.0 * (-now.since(self.1).as_secs_f64() / MEMORY).exp()
    }

    fn count(&mut self, now: Time) {
        *self = Self(self.at(now) + 1.0, now);
    }
}

#[derive(Debug, Default)]
struct OfKind {
    since: Time,
    asked_at: Time,
    stored: HashMap<Address, Fading>,
    /// Stored or not.
    by_account: HashMap<Arc<str>, Fading>,
}

impl OfKind {
    fn per_second(&self, count: f64, now: Time) -> f64 {
        let seconds = now.since(self.since).as_secs_f64().max(1.0);
        count / (MEMORY * (1.0 - (-seconds / MEMORY).exp()))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Changes(HashMap<Arc<Kind>, OfKind>);

impl Changes {
    pub(crate) fn note(
        &mut self,
        id: &ObjectId,
        by: Option<&Arc<str>>,
        is_stored: bool,
        now: Time,
    ) {
        let Some(of_kind) = self.0.get_mut(&id.kind) else { return };
        if is_stored {
            let mut address = Address { namespace: id.namespace.clone(), name: id.name.clone() };
            if of_kind.stored.len() >= MAX_OBJECTS && !of_kind.stored.contains_key(&address) {
                address.name = Arc::default();
            }
            of_kind.stored.entry(address).or_default().count(now);
        }
        // The kubelets of a large cluster would take all the room, and their reads are not judged.
        let has_room = |account: &&Arc<str>| {
            of_kind.by_account.contains_key(*account)
                || (of_kind.by_account.len() < limits::BUSY_CLIENTS
                    && Role::of_account(account) != Role::BuiltIn)
        };
        if let Some(account) = by.filter(has_room) {
            of_kind.by_account.entry(account.clone()).or_default().count(now);
        }
    }

    fn of(&mut self, kind: &Arc<Kind>, now: Time) -> &OfKind {
        let new = || OfKind { since: now, ..OfKind::default() };
        let of_kind = self.0.entry(kind.clone()).or_insert_with(new);
        if std::mem::replace(&mut of_kind.asked_at, now) < now {
            of_kind.stored.retain(|_, count| count.at(now) > 0.1);
            of_kind.by_account.retain(|_, count| count.at(now) > 0.1);
        }
        of_kind
    }

    /// Per second. The addresses come with their shares of a flow, and stand for the rest of it too.
    pub(crate) fn of_addresses(
        &mut self,
        kind: &Arc<Kind>,
        addresses: &[(Address, f64)],
        now: Time,
    ) -> f64 {
        let of_kind = self.of(kind, now);
        let is_asked_for = |it: &Address| {
            addresses.is_empty() || addresses.iter().any(|(own, _)| own.overlaps(it))
        };
        let counts = of_kind.stored.iter().filter(|(address, _)| is_asked_for(address));
        let count = counts.fold(0.0, |sum, (_, count)| sum + count.at(now));
        let shown = addresses.iter().map(|(_, share)| *share).reduce(|a, b| a + b).unwrap_or(1.0);
        of_kind.per_second(count / shown, now)
    }

    /// Per second.
    pub(crate) fn of_account(&mut self, kind: &Arc<Kind>, account: &str, now: Time) -> f64 {
        let of_kind = self.of(kind, now);
        of_kind.per_second(of_kind.by_account.get(account).map_or(0.0, |it| it.at(now)), now)
    }

    pub(crate) fn forget_idle(&mut self, now: Time) {
        self.0.retain(|_, of_kind| now.since(of_kind.asked_at) <= INTEREST);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::at;

    #[test]
    fn an_operators_writes_count_beside_any_number_of_kubelets() {
        let (mut changes, pod) =
            (Changes::default(), ObjectId::new(Kind::new("", "Pod"), "a", "b"));
        changes.of_account(&pod.kind, "operator", at(0));
        let nodes = (0..limits::BUSY_CLIENTS).map(|n| format!("system:node:{n}"));
        for account in nodes.chain(["operator".into()]) {
            changes.note(&pod, Some(&account.into()), false, at(1));
        }
        assert!(changes.of_account(&pod.kind, "operator", at(1)) > 0.9);
    }
}
