//! Counts each client's writes that carry no news, over all its objects.
//!
//! A worker that goes through many objects in turn comes back to each only slowly. That it never
//! rests shows only here. The counts cover half a minute, so they are not saved.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;

use crate::{
    core::{
        description::{Rhythm, rhythm},
        fact::Deed,
    },
    model::{
        config::Timing,
        limits::{self, Limit},
        object::Kind,
        time::Time,
        writer::Writer,
    },
};

/// Half a minute, and the slot that is still being filled.
const SLOTS: usize = 61;
/// One slow answer from the server makes the counts uneven until it has left them.
const HICCUP: Duration = Duration::from_secs(40);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ClientId {
    /// The manager, or else the account.
    name: Arc<str>,
    /// Many programs share a name, and each has a queue for each kind. Refusals count together.
    kind: Option<Arc<Kind>>,
}

impl ClientId {
    pub(crate) fn of(writer: &Writer, kind: &Arc<Kind>, deed: &Deed) -> Option<Self> {
        let name = writer.name().or(writer.account())?.clone();
        Some(Self { name, kind: (!matches!(deed, Deed::Refused(..))).then(|| kind.clone()) })
    }
}

#[derive(Clone, Copy, Debug)]
struct Counts {
    /// The newest comes first.
    by_slot: [u16; SLOTS],
    newest_slot: i64,
    never_rested_at: Time,
}

#[derive(Debug, Default)]
pub(crate) struct Clients(HashMap<ClientId, Counts>);

fn slot_of(at: Time) -> i64 {
    at.millis() / rhythm::SLOT.as_millis() as i64
}

impl Counts {
    fn advance_to(&mut self, slot: i64) {
        let passed = slot.saturating_sub(self.newest_slot).clamp(0, SLOTS as i64) as usize;
        self.by_slot.rotate_right(passed);
        self.by_slot[..passed].fill(0);
        self.newest_slot = self.newest_slot.max(slot);
    }
}

impl Clients {
    pub(crate) fn count(&mut self, client: ClientId, at: Time) -> Result<(), Limit> {
        let slot = slot_of(at);
        if self.0.len() >= limits::BUSY_CLIENTS && !self.0.contains_key(&client) {
            return Err(Limit::Senders);
        }
        let counts = self.0.entry(client).or_insert(Counts {
            by_slot: [0; SLOTS],
            newest_slot: slot,
            never_rested_at: Time::default(),
        });
        counts.advance_to(slot);
        // An audit log delivers requests out of order.
        let age = usize::try_from(counts.newest_slot - slot).unwrap_or(SLOTS);
        counts.by_slot.get_mut(age).into_iter().for_each(|it| *it = it.saturating_add(1));
        Ok(())
    }

    pub(crate) fn rhythm_of(
        &mut self,
        client: Option<&ClientId>,
        at: Time,
        timing: &Timing,
    ) -> Rhythm {
        let Some(counts) = client.and_then(|it| self.0.get_mut(it)) else {
            return Rhythm::Irregular;
        };
        counts.advance_to(slot_of(at));
        match rhythm::of_client(&counts.by_slot[1..], timing) {
            Rhythm::NeverResting => counts.never_rested_at = at,
            Rhythm::Hot if at.since(counts.never_rested_at) <= HICCUP => {}
            rhythm => return rhythm,
        }
        Rhythm::NeverResting
    }

    pub(crate) fn forget_idle(&mut self, now: Time) {
        self.0.retain(|_, counts| slot_of(now) - counts.newest_slot < SLOTS as i64);
    }
}
