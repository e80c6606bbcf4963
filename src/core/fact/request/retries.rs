//! Tells the API server's second try of a write from the client's next write.
//!
//! The server first tries a write on its cached object. If that changes nothing and the object has
//! moved on since, it tries once more on the stored one. It calls the webhook for both tries, and
//! nothing in the two reviews says that they are one request.

use std::time::Duration;

use crate::model::{time::Time, writer::Writer};

/// One read from etcd lies between two tries,
const USUAL_GAP: Duration = Duration::from_millis(50);
/// and on a loaded server, or one with mutating webhooks, up to this much.
const LONGEST_GAP: Duration = Duration::from_secs(1);
/// A gap that is longer than usual must be this many times shorter than the client's own pause.
const PAUSE_RATIO: u32 = 4;

/// One account's last review of one object.
#[derive(Debug)]
pub(super) struct LastReview {
    writer: Writer,
    at: Time,
    version: Option<u64>,
    /// The time since the review before it, unless it was a second try itself.
    pause: Option<Duration>,
}

impl LastReview {
    pub(super) fn new(
        last: Option<&Self>,
        writer: &Writer,
        at: Time,
        version: Option<u64>,
    ) -> Self {
        let pause = match last {
            Some(last) if last.is_retried_by(writer, at, version) => None,
            Some(last) => Some(at.since(last.at)),
            None => Some(Duration::MAX),
        };
        Self { writer: writer.clone(), at, version, pause }
    }

    pub(super) fn is_retry(&self) -> bool {
        self.pause.is_none()
    }

    fn is_retried_by(&self, writer: &Writer, at: Time, version: Option<u64>) -> bool {
        let allowed = self.pause.map(|pause| (pause / PAUSE_RATIO).clamp(USUAL_GAP, LONGEST_GAP));
        self.writer == *writer
            && self.version.zip(version).is_some_and(|(first, second)| first < second)
            && allowed.is_some_and(|allowed| at.since(self.at) <= allowed)
    }
}
