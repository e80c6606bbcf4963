//! Counts each client's writes that carry no news, over all its objects.
//!
//! A worker that goes through many objects in turn comes back to each only slowly. That it never
//! rests shows only here. The counts cover about a minute, so they are not saved.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use foldhash::HashMap;

use crate::{
    core::{
        description::rhythm::{self, ClientActivity},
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

/// A slot ends with the first write after this time, so a slow client has one write in each.
const SHORTEST_SLOT: Duration = Duration::from_millis(500);
const SLOTS: usize = 60;
/// A client is hot if it has been for this long, and idle after this long without a write.
const LATELY: Duration = Duration::from_secs(30);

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

#[derive(Debug)]
struct Slot {
    from: Time,
    writes: u32,
    /// How often the object of its last write is written.
    period_seconds: f32,
}

#[derive(Debug, Default)]
struct Counts {
    /// Oldest first. The last is still being filled.
    slots: VecDeque<Slot>,
    /// The start and the end of the latest time in which it wrote at an even pace.
    even: (Time, Time),
    /// As it was at the end of that time.
    activity: ClientActivity,
}

#[derive(Debug, Default)]
pub(crate) struct Clients(HashMap<ClientId, Counts>);

impl Counts {
    fn count(&mut self, at: Time, period: Duration) {
        let period_seconds = period.as_secs_f32();
        if let Some(slot) = self.slots.back_mut() {
            (slot.writes, slot.period_seconds) = (slot.writes.saturating_add(1), period_seconds);
            if at.since(slot.from) < SHORTEST_SLOT {
                return;
            }
        }
        if self.slots.len() == SLOTS {
            self.measure(at);
            self.slots.pop_front();
        }
        self.slots.push_back(Slot { from: at, writes: 0, period_seconds });
    }

    fn measure(&mut self, now: Time) {
        let ends = self.slots.iter().skip(1).map(|slot| slot.from).chain([now]);
        let counts = self.slots.iter().zip(ends).map(|(it, end)| (it.writes, end.since(it.from)));
        let Some(per_write) = rhythm::even_pace(&Vec::from_iter(counts)) else { return };
        let goes_on = self.even.1 == self.slots[SLOTS - 1].from;
        self.even = (if goes_on { self.even.0 } else { self.slots[0].from }, now);
        let periods = self.slots.iter().map(|slot| Duration::from_secs_f32(slot.period_seconds));
        self.activity = ClientActivity {
            busy_for: now.since(self.even.0),
            per_write,
            round: rhythm::median(&Vec::from_iter(periods)),
            is_hot: false,
        };
    }

    fn activity(&self, now: Time, timing: &Timing) -> ClientActivity {
        // One slow answer from the server makes the slots uneven until it has left them.
        let grace = (self.activity.per_write.max(SHORTEST_SLOT) * SLOTS as u32).mul_f64(1.5);
        let is_busy = now.since(self.even.1) <= grace && self.activity.per_write <= timing.hot;
        let activity = if is_busy { self.activity } else { ClientActivity::default() };
        let recent = self.slots.iter().rev().take_while(|slot| now.since(slot.from) <= LATELY);
        let writes = recent.fold(0, |sum, slot| slot.writes.saturating_add(sum));
        let is_hot = timing.hot.saturating_mul(writes) >= LATELY;
        ClientActivity { is_hot, ..activity }
    }
}

impl Clients {
    /// `period` says how often the client writes this object.
    pub(crate) fn count(&mut self, id: ClientId, at: Time, period: Duration) -> Result<(), Limit> {
        if self.0.len() >= limits::BUSY_CLIENTS && !self.0.contains_key(&id) {
            return Err(Limit::Senders);
        }
        self.0.entry(id).or_default().count(at, period);
        Ok(())
    }

    pub(crate) fn activity_of(&self, id: &ClientId, at: Time, timing: &Timing) -> ClientActivity {
        self.0.get(id).map(|client| client.activity(at, timing)).unwrap_or_default()
    }

    pub(crate) fn forget_idle(&mut self, now: Time) {
        self.0.retain(|_, it| it.slots.back().is_some_and(|slot| now.since(slot.from) <= LATELY));
    }
}
