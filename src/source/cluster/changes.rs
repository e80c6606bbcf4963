//! Reads the answer to a watch. kube's watcher would scan each object twice more, and it reconnects
//! without a word, so that a hung watch would look healthy.

use std::{mem, time::Duration};

use futures::FutureExt;
use http_body_util::BodyExt;
use kube::client::Body;
use tokio::time::{Instant, timeout_at};

use crate::model::{
    object::ObjectText,
    watch::{Event, Failure},
};

/// Well above the largest object that an API server accepts.
const MAX_EVENT_BYTES: usize = 16 << 20;
/// A batch ends once it has this much.
const BATCH_BYTES: usize = 128 << 10;

#[derive(Debug)]
pub(super) enum Change {
    Written(ObjectText),
    Deleted(ObjectText),
    Bookmark(ObjectText),
}

impl Change {
    fn parse(line: &[u8]) -> Result<Self, Failure> {
        // A stray byte in one value must not cost the rest. The strict check is the much faster one.
        let line = str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Into::into);
        let (change, object) = ObjectText::of_event(&line).ok_or(Failure::Garbled)?;
        match change {
            r#""ADDED""# | r#""MODIFIED""# => Ok(Self::Written(object)),
            r#""DELETED""# => Ok(Self::Deleted(object)),
            r#""BOOKMARK""# => Ok(Self::Bookmark(object)),
            r#""ERROR""# => Err(Failure::of_status_text(object.as_str())),
            _ => Err(Failure::Garbled),
        }
    }

    /// Where a watch goes on after it.
    pub(super) fn version(&self) -> Option<String> {
        let (Self::Written(object) | Self::Deleted(object) | Self::Bookmark(object)) = self;
        object.in_metadata("resourceVersion").filter(|version| !version.is_empty()).map(Into::into)
    }

    pub(super) fn into_event(self) -> Option<Event> {
        match self {
            Self::Written(object) => Some(Event::Written(object)),
            Self::Deleted(object) => Some(Event::Deleted(object)),
            Self::Bookmark(_) => None,
        }
    }
}

pub(super) struct Changes {
    answer: Body,
    /// The server ends a watch before it has been silent for this long.
    patience: Duration,
    heard_at: Instant,
    /// The start of a line whose end is still to come.
    unfinished: Vec<u8>,
    /// It is told after the changes that came before it.
    end: Option<Result<(), Failure>>,
}

impl Changes {
    pub(super) fn new(answer: Body, patience: Duration) -> Self {
        Self { answer, patience, heard_at: Instant::now(), unfinished: Vec::new(), end: None }
    }

    /// Waits for a change, and returns it with those that have come too. `None` once the server, or
    /// something on the way, has closed the watch. Reopening shows whether that is a fault.
    pub(super) async fn next(&mut self) -> Result<Option<Vec<Change>>, Failure> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while self.end.is_none() && (batch.is_empty() || bytes < BATCH_BYTES) {
            let frame = match self.answer.frame().now_or_never() {
                Some(frame) => frame,
                None if !batch.is_empty() => break,
                None => timeout_at(self.heard_at + self.patience, self.answer.frame())
                    .await
                    .map_err(|_| Failure::Hung)?,
            };
            // The process was frozen. All at once, the slow changes since could look like a loop.
            if batch.is_empty()
                && mem::replace(&mut self.heard_at, Instant::now()).elapsed() > self.patience
            {
                return Err(Failure::Expired);
            }
            match frame.and_then(|frame| frame.ok()?.into_data().ok()) {
                Some(data) => {
                    bytes += data.len();
                    self.end = self.read(&data, &mut batch).err().map(Err);
                }
                None => self.end = Some(Ok(())),
            }
        }
        match &self.end {
            Some(end) if batch.is_empty() => end.clone().map(|()| None),
            _ => Ok(Some(batch)),
        }
    }

    fn read(&mut self, mut data: &[u8], batch: &mut Vec<Change>) -> Result<(), Failure> {
        while let Some(end) = memchr::memchr(b'\n', data) {
            let (mut joined, mut line) = (mem::take(&mut self.unfinished), &data[..end]);
            if !joined.is_empty() {
                joined.extend_from_slice(line);
                line = &joined;
            }
            if !line.trim_ascii().is_empty() {
                batch.push(Change::parse(line)?);
            }
            data = &data[end + 1..];
        }
        self.unfinished.extend_from_slice(data);
        if self.unfinished.len() > MAX_EVENT_BYTES { Err(Failure::TooLarge) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use futures::{StreamExt, stream};
    use http::{Request, Response};
    use kube::Client;
    use proptest::prelude::*;
    use tokio::{runtime::Builder, time::advance};

    use super::*;

    const PATIENCE: Duration = Duration::from_secs(60);

    fn event(change: &str, version: usize) -> String {
        format!(
            r#"{{"type":"{change}","object":{{"metadata":{{"resourceVersion":"{version}"}}}}}}"#
        ) + "\n"
    }

    /// The versions that these pieces give, and how the watch ends after a `pause`, or hangs.
    fn watch(pieces: Vec<Vec<u8>>, hangs: bool, pause: Duration) -> (Vec<String>, Option<Failure>) {
        let server = tower::service_fn(move |_| {
            let pieces = stream::iter(pieces.clone()).chain(stream::pending().take(hangs.into()));
            let body = axum::body::Body::from_stream(pieces.map(Ok::<_, Infallible>));
            async { Ok::<_, Infallible>(Response::new(body)) }
        });
        Builder::new_current_thread().enable_time().start_paused(true).build().unwrap().block_on(
            async {
                let answer =
                    Client::new(server, "").send(Request::new(Body::empty())).await.unwrap();
                let (mut changes, mut versions) =
                    (Changes::new(answer.into_body(), PATIENCE), Vec::new());
                advance(pause).await;
                loop {
                    match changes.next().await {
                        Ok(Some(batch)) => {
                            versions.extend(batch.iter().filter_map(Change::version))
                        }
                        end => return (versions, end.err()),
                    }
                }
            },
        )
    }

    #[test]
    fn each_way_in_which_a_watch_ends_comes_after_the_changes_before_it() {
        let expired = r#"{"type":"ERROR","object":{"code":410}}"#.to_owned() + "\n";
        for (rest, hangs, expected) in [
            (String::new(), false, None),
            (event("ADDED", 2)[..20].into(), false, None),
            (String::new(), true, Some(Failure::Hung)),
            (expired + &event("ADDED", 2), false, Some(Failure::Expired)),
            (event("PATCHED", 2), false, Some(Failure::Garbled)),
            ("<html>\n".into(), false, Some(Failure::Garbled)),
            ("x".repeat(MAX_EVENT_BYTES + 1), true, Some(Failure::TooLarge)),
        ] {
            let pieces = vec![(event("ADDED", 1) + &rest).into()];
            assert_eq!(watch(pieces, hangs, Duration::ZERO), (vec!["1".into()], expected));
        }
    }

    #[test]
    fn the_backlog_of_a_long_pause_is_not_taken_for_news() {
        let after = |pause| watch(vec![event("MODIFIED", 1).into()], false, pause);
        assert_eq!(after(PATIENCE / 2), (vec!["1".into()], None));
        assert_eq!(after(PATIENCE * 2), (Vec::new(), Some(Failure::Expired)));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_stream_may_be_cut_into_pieces_anywhere(length in 1..200_usize) {
            let text = [event("ADDED", 1), event("BOOKMARK", 2), "\r\n".into(), event("DELETED", 3)].concat();
            let pieces = text.as_bytes().chunks(length).map(Vec::from).collect();
            prop_assert_eq!(watch(pieces, false, Duration::ZERO), (["1", "2", "3"].map(String::from).into(), None));
        }
    }
}
