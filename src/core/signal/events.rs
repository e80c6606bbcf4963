//! The Events about each object, from each replica, that only say again what a recent one said.
//!
//! Only a fast series matters, so they are kept for a moment, and not saved.

use std::{collections::VecDeque, time::Duration};

use foldhash::HashMap;

use super::{Series, SeriesLimits, Trace};
use crate::model::{
    event::Recorded,
    limits::{self, Limit},
    object::ObjectId,
    time::Time,
    writer::Writer,
};

/// One pass of a controller may record several.
const RECENT: usize = 8;
const IDLE: Duration = Duration::from_mins(1);

#[derive(Debug, Default)]
struct About {
    last_at: Time,
    recent: VecDeque<u64>,
    repeats: Series<Writer>,
}

#[derive(Debug, Default)]
pub(crate) struct Events(HashMap<(ObjectId, u64), About>);

impl Events {
    /// Returns the series of repeats, if the Event is one.
    pub(crate) fn add(
        &mut self,
        event: &Recorded,
        at: Time,
        limits: SeriesLimits,
    ) -> Result<Option<Trace>, Limit> {
        let key = (event.about.clone(), event.instance);
        if self.0.len() >= limits::BUSY_CLIENTS && !self.0.contains_key(&key) {
            return Err(Limit::Senders);
        }
        let about = self.0.entry(key).or_default();
        if at.since(std::mem::replace(&mut about.last_at, at)) > IDLE {
            *about = About { last_at: at, ..About::default() };
        }
        if !about.recent.contains(&event.content) {
            about.recent.push_front(event.content);
            about.recent.truncate(RECENT);
            return Ok(None);
        }
        about.repeats.push(at, event.by.clone(), limits);
        Ok(Some(about.repeats.trace(limits, |writer| (writer, None))))
    }

    pub(crate) fn forget_idle(&mut self, now: Time) {
        self.0.retain(|_, about| now.since(about.last_at) <= IDLE);
    }
}
