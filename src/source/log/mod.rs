//! Reads what was logged earlier: recordings, the output of `kubectl get -w`, and audit logs.
//!
//! It streams, so it holds a few records at a time.

pub(super) mod audit;
mod flaws;
mod gke;
mod kinds;
mod player;
mod seam;
mod splitter;
mod spool;
mod stamps;
mod timeline;
mod watch_event;

use std::{
    io::{self, BufRead, BufReader},
    path::Path,
    time::Duration,
};

use serde::Deserialize;
use serde_json::{error::Category, value::RawValue};

pub(crate) use self::{
    flaws::{Flaw, Flawed},
    kinds::guess_kind,
    player::{Played, Player},
    timeline::{Cue, Timeline},
    watch_event::WatchEvent,
};
use self::{
    splitter::{Piece, Splitter},
    spool::Spool,
};
use super::request::RequestRecord;
use crate::model::{object::Unreadable, time::Time};

/// Well above the largest object that an API server accepts.
pub(super) const MAX_RECORD_BYTES: usize = 16 << 20;
/// A line that lies across its end takes the slow way.
const BUFFER_BYTES: usize = 256 << 10;
/// A watch shows a write at most this long after the server has answered it.
const WATCH_LAG: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(crate) enum Record {
    Watch(WatchEvent),
    Audit(Box<RequestRecord>),
    /// A valid record that says nothing about a write, such as a bookmark or a read.
    Other,
}

impl From<Option<RequestRecord>> for Record {
    fn from(request: Option<RequestRecord>) -> Self {
        request.map_or(Self::Other, |request| Self::Audit(request.into()))
    }
}

impl Record {
    /// When to play it. A request comes after what a watch shows of it, as in a live run.
    pub(crate) fn turn(&self) -> Option<Time> {
        match self {
            Self::Watch(event) => event.at,
            Self::Audit(record) => Some(record.at.plus(WATCH_LAG)),
            Self::Other => None,
        }
    }
}

/// What is wrong with a record. It never quotes the record, which may hold secrets.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Damage {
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
    #[error(r#"the event's "type" is not ADDED, MODIFIED or DELETED"#)]
    UnknownType,
    #[error(transparent)]
    Object(#[from] Unreadable),
    #[error("a record is longer than the limit of 16 MiB, so the rest of the file is not read")]
    TooLong,
    #[error("the rest of the file cannot be read: {0}")]
    Io(#[from] io::Error),
}

/// What is known about the order of a log's records.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    /// The first record will tell: an export may be in any order, and the rest is written in time.
    Unknown,
    ByTime,
    Any,
}

pub(crate) struct Log {
    splitter: Splitter<Box<dyn BufRead>>,
    order: Order,
    /// The rest of a log that may be in any order, sorted.
    spool: Option<Spool>,
    /// The last record was no watch event, so the next may be an audit event as a server writes it.
    is_in_audit_log: bool,
}

impl Log {
    pub(crate) fn open(path: &Path, order: Order) -> io::Result<Self> {
        let input: Box<dyn BufRead> =
            Box::new(BufReader::with_capacity(BUFFER_BYTES, super::open(path)?));
        Ok(Self { splitter: Splitter::new(input), order, spool: None, is_in_audit_log: false })
    }

    fn next_piece(&mut self) -> Option<Piece> {
        if let Some(spool) = &mut self.spool {
            return spool.next();
        }
        let piece = self.splitter.next()?;
        if self.order == Order::Unknown
            && let Ok(text) = &piece.text
            && let Ok(shape) = from_json::<Shape<'_>>(text)
        {
            let is_exported = shape.is_exported(self.splitter.is_wrapped());
            self.order = if is_exported { Order::Any } else { Order::ByTime };
        }
        if self.order != Order::Any {
            return Some(piece);
        }
        let line = piece.line;
        match Spool::in_order([piece].into_iter().chain(&mut self.splitter), turn_of) {
            Ok(spool) => self.spool.insert(spool).next(),
            Err(error) => Some(Piece { line, text: Err(error.into()) }),
        }
    }
}

impl Iterator for Log {
    /// A record and the line on which it begins.
    type Item = (usize, Result<Record, Damage>);

    fn next(&mut self) -> Option<Self::Item> {
        if self.is_in_audit_log
            && self.order == Order::ByTime
            && let Some((line, request)) = self.splitter.whole_line(audit::parse_if_plain)
        {
            return Some((line, Ok(request.into())));
        }
        let Piece { line, text } = self.next_piece()?;
        let record = text.and_then(|text| parse(&text));
        self.is_in_audit_log = !matches!(record, Ok(Record::Watch(_)));
        Some((line, record))
    }
}

/// The keys by which the formats are told apart.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Shape<'a> {
    #[serde(borrow)]
    proto_payload: Option<&'a RawValue>,
    #[serde(borrow)]
    insert_id: Option<&'a RawValue>,
    /// CloudWatch wraps a line of a log as text,
    #[serde(borrow)]
    message: Option<&'a RawValue>,
    #[serde(borrow)]
    timestamp: Option<&'a RawValue>,
    #[serde(borrow)]
    log_stream_name: Option<&'a RawValue>,
    /// and so does Azure.
    #[serde(borrow)]
    properties: Option<&'a RawValue>,
    #[serde(alias = "ResourceId", alias = "_ResourceId")]
    resource_id: Option<String>,
    #[serde(borrow)]
    stage: Option<&'a RawValue>,
    kind: Option<String>,
}

impl Shape<'_> {
    fn is_cloudwatch(&self) -> bool {
        self.log_stream_name.is_some() || (self.message.is_some() && self.timestamp.is_some())
    }

    fn is_exported(&self, is_wrapped: bool) -> bool {
        self.is_cloudwatch()
            || [self.insert_id, self.proto_payload, self.properties].iter().any(Option::is_some)
            || (is_wrapped && self.stage.is_some())
    }
}

fn turn_of(text: &[u8]) -> Option<Time> {
    parse(text).ok()?.turn()
}

pub(super) fn from_json<'a, T: Deserialize<'a>>(text: &'a [u8]) -> Result<T, Damage> {
    serde_json::from_slice(text).map_err(|error| match error.classify() {
        Category::Eof => Damage::CutOff,
        Category::Data => Damage::NotAnEvent,
        Category::Syntax | Category::Io => Damage::NotJson,
    })
}

pub(super) fn parse(text: &[u8]) -> Result<Record, Damage> {
    #[derive(Deserialize)]
    struct Properties {
        log: Option<String>,
    }

    let shape: Shape<'_> = from_json(text)?;
    // The cluster's other logs come in the same export.
    let unwrapped = |line: Option<String>| {
        let event = line.filter(|line| line.starts_with('{') && line.contains("audit.k8s.io"));
        event.map_or(Ok(None), |event| audit::parse(event.as_bytes()))
    };
    let request = if shape.stage.is_some() {
        audit::parse(text)?
    } else if shape.proto_payload.is_some() {
        gke::parse(text)?
    } else if shape.is_cloudwatch() {
        unwrapped(shape.message.and_then(|message| serde_json::from_str(message.get()).ok()))?
    } else if let Some(properties) = shape.properties {
        let cluster = shape.resource_id.as_deref().map(azure_cluster);
        let request = unwrapped(from_json::<Properties>(properties.get().as_bytes())?.log)?;
        request.map(|request| RequestRecord { cluster: cluster.map(Into::into), ..request })
    } else if shape.insert_id.is_some() || shape.kind.as_deref() == Some("EventList") {
        None
    } else {
        return Ok(watch_event::parse(text)?.map_or(Record::Other, Record::Watch));
    };
    Ok(request.into())
}

/// The subscription, resource group and name in `/subscriptions/S/resourceGroups/G/providers/…/NAME`.
fn azure_cluster(resource_id: &str) -> String {
    let steps = Vec::from_iter(resource_id.split('/'));
    match steps[..] {
        ["", _, subscription, _, group, .., name] => format!("{subscription}/{group}/{name}"),
        _ => resource_id.into(),
    }
    .to_lowercase()
}
