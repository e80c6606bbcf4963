//! Reads what was logged earlier: recordings, the output of `kubectl get -w`, and audit logs.
//!
//! It streams, so memory does not grow with a log's size.

mod audit;
mod gke;
mod player;
mod splitter;
mod spool;
mod watch_event;

use std::{
    io::{self, BufRead, BufReader},
    path::Path,
};

use serde::Deserialize;
use serde_json::{Value, error::Category, value::RawValue};

pub(crate) use self::{
    audit::AuditRecord,
    player::{Played, Player},
    watch_event::WatchEvent,
};
use self::{
    splitter::{Piece, Splitter},
    spool::Spool,
};
use crate::model::{object::Unreadable, time::Time};

#[derive(Debug)]
pub(crate) enum Record {
    Watch(WatchEvent),
    Audit(Box<AuditRecord>),
    /// A write that the API server did not accept.
    Refused {
        at: Option<Time>,
        id: String,
    },
    /// A valid record that says nothing about a write, such as a bookmark or a read.
    Other,
}

impl Record {
    pub(crate) fn time(&self) -> Option<Time> {
        match self {
            Self::Watch(event) => event.at,
            Self::Audit(record) => Some(record.at),
            Self::Refused { at, .. } => *at,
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
    #[error(r#"the event's "type" is not ADDED, MODIFIED or DELETED"#)]
    UnknownType,
    #[error(transparent)]
    Object(#[from] Unreadable),
    #[error("a record is longer than the limit of 16 MiB, so the rest of the file is not read")]
    TooLong,
    #[error("the rest of the file cannot be read: {0}")]
    Io(#[from] io::Error),
}

pub(crate) struct Log {
    splitter: Splitter<Box<dyn BufRead>>,
    /// The rest of the log, once it has turned out to be a cloud's, which may run backwards.
    spool: Option<Spool>,
}

impl Log {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let input: Box<dyn BufRead> = Box::new(BufReader::new(super::open(path)?));
        Ok(Self { splitter: Splitter::new(input), spool: None })
    }

    fn next_piece(&mut self) -> Option<Piece> {
        if let Some(spool) = &mut self.spool {
            return spool.next();
        }
        let piece = self.splitter.next()?;
        let is_exported = piece
            .text
            .as_ref()
            .is_ok_and(|text| self.splitter.is_in_list() && export_time(text).is_some());
        if !is_exported {
            return Some(piece);
        }
        let line = piece.line;
        match Spool::in_order([piece].into_iter().chain(&mut self.splitter), export_time) {
            Ok(spool) => self.spool.insert(spool).next(),
            Err(error) => Some(Piece { line, text: Err(error.into()) }),
        }
    }
}

impl Iterator for Log {
    /// A record and the line on which it begins.
    type Item = (usize, Result<Record, Damage>);

    fn next(&mut self) -> Option<Self::Item> {
        let Piece { line, text } = self.next_piece()?;
        Some((line, text.and_then(|text| parse(&text))))
    }
}

/// The keys by which the formats are told apart.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Shape<'a> {
    #[serde(borrow)]
    proto_payload: Option<&'a RawValue>,
    /// CloudWatch wraps an audit event as text.
    message: Value,
    #[serde(borrow)]
    log_stream_name: Option<&'a RawValue>,
    #[serde(borrow)]
    insert_id: Option<&'a RawValue>,
    #[serde(borrow)]
    stage: Option<&'a RawValue>,
    timestamp: Value,
}

/// The time that a cloud's logging service gave the record.
fn export_time(text: &[u8]) -> Option<Time> {
    match serde_json::from_slice::<Shape<'_>>(text).ok()?.timestamp {
        Value::String(time) => Time::parse(&time),
        millis => millis.as_i64().map(Time::from_millis),
    }
}

fn from_json<'a, T: Deserialize<'a>>(text: &'a [u8]) -> Result<T, Damage> {
    serde_json::from_slice(text).map_err(|error| match error.classify() {
        Category::Eof => Damage::CutOff,
        Category::Data => Damage::NotAnEvent,
        Category::Syntax | Category::Io => Damage::NotJson,
    })
}

fn parse(text: &[u8]) -> Result<Record, Damage> {
    let shape: Shape<'_> = from_json(text)?;
    if shape.stage.is_some() {
        audit::parse(text)
    } else if shape.proto_payload.is_some() {
        gke::parse(text)
    } else if shape.log_stream_name.is_some() {
        // The cluster's other logs share the log group.
        let event = shape
            .message
            .as_str()
            .filter(|message| message.starts_with('{') && message.contains("audit.k8s.io"));
        event.map_or(Ok(Record::Other), |event| audit::parse(event.as_bytes()))
    } else if shape.insert_id.is_some() {
        Ok(Record::Other)
    } else {
        Ok(watch_event::parse(text)?.map_or(Record::Other, Record::Watch))
    }
}
