//! Reads what was logged earlier: recordings, the output of `kubectl get -w`, and audit logs.
//!
//! A log is streamed, so only a few records are in memory at a time.

pub(super) mod audit;
mod azure;
mod clock_jump;
mod cloudwatch;
mod disk_sort;
mod format;
mod gke;
mod kinds;
mod managed_fields_time;
mod player;
mod skipped;
mod splitter;
mod time_problems;
mod timeline;
mod watch_event;

use std::{
    io::{self, BufRead, BufReader},
    path::Path,
    time::Duration,
};

use serde::Deserialize;
use serde_json::error::Category;

pub(super) use self::format::parse;
use self::{
    disk_sort::DiskSort,
    format::Format,
    splitter::{RawRecord, Splitter},
};
pub(crate) use self::{
    kinds::guess_kind,
    player::{Player, ReplayStats},
    skipped::{Skip, Skipped},
    time_problems::{TimeNote, TimeProblem},
    timeline::{TimedRecord, Timeline},
    watch_event::WatchEvent,
};
use super::{call::CallRecord, request::RequestRecord};
use crate::model::{object::Unreadable, time::Time};

/// This limit is well above the largest object that an API server accepts.
pub(super) const MAX_RECORD_BYTES: usize = 16 << 20;
/// A line that crosses the end of the buffer takes the slower path.
const BUFFER_BYTES: usize = 256 << 10;
/// A watch shows a write at most this long after the server has answered it.
const WATCH_LAG: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(crate) enum Record {
    Watch(WatchEvent),
    Audit(Box<RequestRecord>),
    /// A read, or with the reason a request that only counts toward its client's total.
    Call(Box<CallRecord>, Option<Skip>),
    /// A record that is not judged, with the time of the response if it is a request.
    Skipped(Skip, Option<Time>),
    /// A valid record that holds nothing, such as a bookmark.
    Other,
}

impl Record {
    fn in_cluster(mut self, cluster: Option<String>) -> Self {
        match &mut self {
            Self::Audit(request) => request.cluster = cluster.map(Into::into),
            Self::Call(record, _) => record.call.cluster = cluster.map(Into::into),
            _ => {}
        }
        self
    }

    /// When the server answered, if it is a request.
    fn answered_at(&self) -> Option<Time> {
        match self {
            Self::Audit(request) => Some(request.at),
            Self::Call(record, _) => Some(record.call.at),
            _ => None,
        }
    }

    /// Returns when to play the record. As in a live run, a request follows its watch event.
    pub(crate) fn play_time(&self) -> Option<Time> {
        match self {
            Self::Watch(event) => event.at,
            _ => Some(self.answered_at()?.plus(WATCH_LAG)),
        }
    }
}

/// Why a record cannot be read. The message never quotes the record, which may hold secrets.
#[derive(Debug, thiserror::Error)]
pub(crate) enum RecordError {
    #[error("the line is cut off")]
    CutOff,
    #[error("the line is not JSON")]
    NotJson,
    #[error("the document is not valid YAML")]
    NotYaml,
    #[error("this is neither a watch event nor an audit event")]
    NotAnEvent,
    #[error(r#"the event's time is not RFC 3339 with a zone, such as "2026-12-01T09:11:00Z""#)]
    BadTime,
    #[error("the audit event has no responseStatus.code")]
    NoStatus,
    #[error("the row has no {0}. Have the query keep it")]
    NoColumn(&'static str),
    #[error("the query had not completed, so events are missing. Get its results again")]
    QueryUnfinished,
    #[error(
        "the query matched {matched} events and gave only {rows}. Raise its limit, or query a shorter time"
    )]
    QueryLimited { rows: usize, matched: usize },
    #[error(r#"the event's "type" is not ADDED, MODIFIED or DELETED"#)]
    UnknownType,
    #[error(transparent)]
    Object(#[from] Unreadable),
    #[error("a record is longer than the limit of 16 MiB, so the rest of the file is not read")]
    TooLong,
    #[error("the rest of the file cannot be read: {0}")]
    Io(#[from] io::Error),
}

impl RecordError {
    /// Whether the error is about events that a query left out, and not about one record.
    pub(crate) fn is_about_query(&self) -> bool {
        matches!(self, Self::QueryUnfinished | Self::QueryLimited { .. })
    }
}

/// What is known about the order of a log's records.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    /// The first record decides: a cloud export may be in any order, and other logs are in time order.
    Unknown,
    ByTime,
    Any,
}

pub(crate) struct Log {
    splitter: Splitter<Box<dyn BufRead>>,
    order: Order,
    /// The rest of a log that may be in any order, sorted.
    disk_sort: Option<DiskSort>,
    /// The last record was no watch event, so the next may be an audit event as a server writes it.
    is_in_audit_log: bool,
}

impl Log {
    pub(crate) fn open(path: &Path, order: Order) -> io::Result<Self> {
        let input: Box<dyn BufRead> =
            Box::new(BufReader::with_capacity(BUFFER_BYTES, super::open(path)?));
        Ok(Self { splitter: Splitter::new(input), order, disk_sort: None, is_in_audit_log: false })
    }

    fn next_raw_record(&mut self) -> Option<RawRecord> {
        if let Some(disk_sort) = &mut self.disk_sort {
            return disk_sort.next();
        }
        let raw = self.splitter.next()?;
        if self.order == Order::Unknown
            && let Ok(text) = &raw.text
            && let Ok(format) = Format::of(text)
        {
            let is_exported = format.is_exported(self.splitter.is_wrapped());
            self.order = if is_exported { Order::Any } else { Order::ByTime };
        }
        if self.order != Order::Any {
            return Some(raw);
        }
        let line = raw.line;
        let raw_records = [raw].into_iter().chain(&mut self.splitter).flat_map(cloudwatch::unpack);
        match DiskSort::in_order(raw_records, play_time_of) {
            Ok(disk_sort) => self.disk_sort.insert(disk_sort).next(),
            Err(error) => Some(RawRecord { line, text: Err(error.into()) }),
        }
    }
}

impl Iterator for Log {
    /// A record and the line on which it begins.
    type Item = (usize, Result<Record, RecordError>);

    fn next(&mut self) -> Option<Self::Item> {
        if self.is_in_audit_log
            && self.order == Order::ByTime
            && let Some((line, record)) = self.splitter.whole_line(audit::parse_if_plain)
        {
            return Some((line, Ok(record)));
        }
        let RawRecord { line, text } = self.next_raw_record()?;
        let record = text.and_then(|text| parse(&text));
        self.is_in_audit_log = !matches!(record, Ok(Record::Watch(_)));
        Some((line, record))
    }
}

fn play_time_of(text: &[u8]) -> Option<Time> {
    parse(text).ok()?.play_time()
}

pub(super) fn from_json<'a, T: Deserialize<'a>>(text: &'a [u8]) -> Result<T, RecordError> {
    serde_json::from_slice(text).map_err(|error| match error.classify() {
        Category::Eof => RecordError::CutOff,
        Category::Data => RecordError::NotAnEvent,
        Category::Syntax | Category::Io => RecordError::NotJson,
    })
}
