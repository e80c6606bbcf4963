//! Parses an EKS cluster's audit events as CloudWatch Logs exports them.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Record, RecordError, audit, from_json, splitter::RawRecord};
use crate::model::{object::whole_number, time::Time};

/// Parses an event from `get-log-events`, `filter-log-events` or [`unpack`].
pub(super) fn parse_event(text: &[u8]) -> Result<Record, RecordError> {
    #[derive(Deserialize)]
    struct Event {
        #[serde(default)]
        message: Value,
        #[serde(rename = "@log")]
        log: Option<String>,
    }

    let Event { message, log } = from_json(text)?;
    Ok(audit::parse_line(message.as_str())?.in_cluster(log.as_deref().map(cluster)))
}

/// Parses a row of a Logs Insights query.
pub(super) fn parse_row(text: &[u8]) -> Result<Record, RecordError> {
    #[derive(Deserialize)]
    struct Cell {
        field: String,
        value: Option<String>,
    }

    let row: Vec<Cell> = from_json(text)?;
    let value = |field| row.iter().find(|cell| cell.field == field)?.value.as_deref();
    let message = value("@message").ok_or(RecordError::NoColumn("@message"))?;
    Ok(audit::parse_line(Some(message))?.in_cluster(value("@log").map(cluster)))
}

/// Checks that a query returned all that it matched. `summary` is its result without the rows.
pub(super) fn check_query(summary: &[u8], rows: usize) -> Result<(), RecordError> {
    let summary: Value = from_json(summary)?;
    let matched = whole_number(&summary["statistics"]["recordsMatched"]);
    match matched.and_then(|matched| usize::try_from(matched).ok()) {
        _ if summary["status"].as_str().is_some_and(|status| status != "Complete") => {
            Err(RecordError::QueryUnfinished)
        }
        Some(matched) if matched > rows => Err(RecordError::QueryLimited { rows, matched }),
        _ => Ok(()),
    }
}

/// Splits a Firehose subscription batch into its events. Any other record is returned as it is.
pub(super) fn unpack(raw: RawRecord) -> Vec<RawRecord> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Batch {
        #[serde(default)]
        owner: String,
        #[serde(default)]
        log_group: String,
        log_events: Vec<Event>,
    }
    #[derive(Deserialize)]
    struct Event {
        timestamp: Value,
        message: String,
    }

    let may_be_batch = |text: &&[u8]| memchr::memmem::find(text, b"\"logEvents\"").is_some();
    let batch = raw.text.as_deref().ok().filter(may_be_batch).map(from_json::<Batch>);
    let Some(Ok(Batch { owner, log_group, log_events })) = batch else { return vec![raw] };
    // One Firehose stream often serves several clusters.
    let log = format!("{owner}:{log_group}");
    let alone = |Event { timestamp, message }| {
        let event = json!({"timestamp": timestamp, "message": message, "@log": log});
        RawRecord { line: raw.line, text: Ok(event.to_string().into()) }
    };
    log_events.into_iter().map(alone).collect()
}

/// Strips the time, with or without a zone, that an S3 export or `aws logs tail` puts before a line.
pub(super) fn after_time(line: &[u8]) -> Option<&[u8]> {
    let (time, rest) = first_word(line)?;
    let time = str::from_utf8(time).ok()?;
    (Time::parse(time).is_some() || time.parse::<jiff::civil::DateTime>().is_ok()).then_some(rest)
}

/// Finds the record after the time. `aws logs tail` may put the stream's name first, or only the
/// name on this line and the record below.
pub(super) fn message(rest: &[u8]) -> Option<&[u8]> {
    match memchr::memchr(b'{', rest) {
        Some(start) if start == 0 || audit::may_be_event(&rest[start..]) => Some(&rest[start..]),
        _ => first_word(rest).map(|_| &b""[..]),
    }
}

fn first_word(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let (word, rest) = line.split_at(line.iter().position(u8::is_ascii_whitespace)?);
    Some((word, rest.trim_ascii()))
}

/// Extracts the account and name from `ACCOUNT:/aws/eks/NAME/cluster`.
fn cluster(log: &str) -> String {
    let parts = log.strip_suffix("/cluster").and_then(|log| log.split_once(":/aws/eks/"));
    parts.map_or_else(|| log.into(), |(account, name)| format!("{account}/{name}"))
}
