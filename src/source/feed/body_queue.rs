//! Queues request bodies between a webhook's listener and the engine, and parses them on a thread.

use std::{io, mem::take, sync::Arc, thread};

use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::{Delivery, FeedSink, LossCounters, review};
use crate::{
    model::{
        feed::{Feed, Loss},
        time::Time,
    },
    source::{
        call::CallRecord,
        log::{Record, audit},
        request::RequestRecord,
    },
};

/// The memory limit for one listener's bodies, both arriving and queued.
const HELD_BYTES: usize = 48 << 20;
const WAITING_BODIES: usize = 4_096;
/// An audit event's ID and two times alone are longer than this.
const SHORTEST_EVENT: usize = 64;
/// Deliveries are kept small, as the engine does nothing else while it handles one.
const DELIVERY_BYTES: usize = 128 << 10;

/// A request's body, and its share of [`HELD_BYTES`].
#[derive(Default)]
pub(super) struct Body {
    pub(super) bytes: Vec<u8>,
    share: Option<OwnedSemaphorePermit>,
}

#[derive(Clone)]
pub(super) struct BodyQueue {
    pub(super) feed: Feed,
    sender: mpsc::Sender<(Time, Body)>,
    room: Arc<Semaphore>,
    loss_counters: Arc<LossCounters>,
}

impl BodyQueue {
    pub(super) fn count(&self, loss: Loss) {
        self.loss_counters.count(self.feed, loss);
    }

    pub(super) fn append(&self, body: &mut Body, more: &[u8]) -> Result<(), Loss> {
        // A review has an object twice, and the server takes none over 3 MiB.
        let most = if self.feed == Feed::Admission { 8 << 20 } else { 32 << 20 };
        if body.bytes.len() + more.len() > most {
            return Err(Loss::TooLarge);
        }
        let share = self.room.clone().try_acquire_many_owned(more.len() as u32);
        let share = share.map_err(|_| Loss::Overload)?;
        match &mut body.share {
            Some(held) => held.merge(share),
            None => body.share = Some(share),
        }
        body.bytes.extend_from_slice(more);
        Ok(())
    }

    pub(super) fn submit(&self, body: Body) {
        if self.sender.try_send((jiff::Timestamp::now().into(), body)).is_err() {
            self.count(Loss::Overload);
        }
    }
}

pub(super) fn start(feed: Feed, sink: FeedSink) -> io::Result<BodyQueue> {
    let (sender, mut waiting) = mpsc::channel(WAITING_BODIES);
    let queue = BodyQueue {
        feed,
        sender,
        room: Semaphore::new(HELD_BYTES).into(),
        loss_counters: sink.loss_counters.clone(),
    };
    thread::Builder::new().name(feed.label().into()).spawn(move || {
        let mut batch = Batch::new(feed, &sink);
        while let Some((at, body)) = waiting.blocking_recv() {
            read(at, &body, &mut batch);
            if waiting.is_empty() {
                batch.deliver();
            }
        }
    })?;
    Ok(queue)
}

/// A list item long enough to be an audit event. Tiny items would take many times their size in memory.
#[derive(Deserialize)]
#[serde(try_from = "&'a RawValue", bound = "'de: 'a")]
struct Item<'a>(&'a [u8]);

impl<'a> TryFrom<&'a RawValue> for Item<'a> {
    type Error = &'static str;

    fn try_from(raw: &'a RawValue) -> Result<Self, Self::Error> {
        let text = raw.get().as_bytes();
        if text.len() < SHORTEST_EVENT { Err("too short") } else { Ok(Self(text)) }
    }
}

fn read(at: Time, Body { bytes, .. }: &Body, batch: &mut Batch<'_>) {
    #[derive(Deserialize)]
    struct EventList<'a> {
        #[serde(borrow)]
        items: Vec<Item<'a>>,
    }

    if batch.feed == Feed::Admission {
        let as_record =
            |request: Option<_>| request.map(Box::new).map_or(Record::Other, Record::Audit);
        return batch.add(review::parse(bytes, at).map(as_record), bytes.len());
    }
    let Ok(EventList { items }) = serde_json::from_slice(bytes) else {
        return batch.add(Err(Loss::Unreadable), 0);
    };
    for Item(event) in items {
        batch.add(audit::parse(event).map_err(|_| Loss::Unreadable), event.len());
    }
}

/// Gathers requests into deliveries.
pub(super) struct Batch<'a> {
    feed: Feed,
    sink: &'a FeedSink,
    requests: Vec<RequestRecord>,
    reads: Vec<CallRecord>,
    bytes: usize,
}

impl<'a> Batch<'a> {
    pub(super) fn new(feed: Feed, sink: &'a FeedSink) -> Self {
        Self { feed, sink, requests: Vec::new(), reads: Vec::new(), bytes: 0 }
    }

    /// Adds the result of parsing `bytes` bytes. Any readable message shows that the feed works.
    pub(super) fn add(&mut self, read: Result<Record, Loss>, bytes: usize) {
        match read {
            Ok(Record::Audit(request)) => self.requests.push(*request),
            Ok(Record::Call(read, None)) => self.reads.push(*read),
            Ok(_) => {}
            Err(loss) => return self.sink.loss_counters.count(self.feed, loss),
        }
        self.bytes += bytes;
        if self.bytes >= DELIVERY_BYTES {
            self.deliver();
        }
    }

    pub(super) fn deliver(&mut self) {
        if take(&mut self.bytes) > 0 {
            let (requests, reads) = (take(&mut self.requests), take(&mut self.reads));
            (self.sink.deliver)(Delivery { feed: self.feed, requests, reads });
        }
    }
}
