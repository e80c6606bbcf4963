//! Parses an AKS cluster's audit events as Azure Monitor exports them.

use serde_json::{Map, Value};

use super::{Record, RecordError, Skip, audit, from_json};

/// The text columns of `AKSAudit` and `AKSAuditAdmin`, with their keys in an audit event.
const TEXT_COLUMNS: [(&str, &str); 7] = [
    ("AuditId", "auditID"),
    ("Stage", "stage"),
    ("Verb", "verb"),
    ("RequestUri", "requestURI"),
    ("UserAgent", "userAgent"),
    ("RequestReceivedTime", "requestReceivedTimestamp"),
    ("StageReceivedTime", "stageTimestamp"),
];
/// The JSON columns of those tables, with their keys.
const JSON_COLUMNS: [(&str, &str); 5] = [
    ("User", "user"),
    ("ObjectRef", "objectRef"),
    ("ResponseStatus", "responseStatus"),
    ("RequestObject", "requestObject"),
    ("ResponseObject", "responseObject"),
];
/// Without one of these, a row would be misread: a dry run as a write, or a write as none.
const NEEDED_COLUMNS: [&str; 4] = ["Stage", "Verb", "RequestUri", "ObjectRef"];

/// Parses a record of a diagnostic setting, or a row of a Log Analytics table.
pub(super) fn parse(text: &[u8]) -> Result<Record, RecordError> {
    let mut row: Map<String, Value> = from_json(text)?;
    // `az` prints a null as `None`.
    row.values_mut().filter(|value| *value == "None").for_each(|value| *value = Value::Null);
    let resource_id = ["resourceId", "_ResourceId", "ResourceId"]
        .into_iter()
        .find_map(|key| row.get(key)?.as_str().filter(|id| !id.is_empty()));
    let cluster = resource_id.map(cluster);
    let line = row.get("log_s").or_else(|| Some(&row.get("properties")?["log"]));
    let record = match line {
        Some(line) => audit::parse_line(line.as_str())?,
        None => parse_columns(row)?,
    };
    Ok(record.in_cluster(cluster))
}

fn parse_columns(mut row: Map<String, Value>) -> Result<Record, RecordError> {
    if let Some(column) = NEEDED_COLUMNS.into_iter().find(|column| !row.contains_key(*column)) {
        return Err(RecordError::NoColumn(column));
    }
    // A union gives the rows of other tables the same columns.
    if row["Stage"].as_str().is_none_or(str::is_empty) {
        return Ok(Record::Skipped(Skip::OtherLog, None));
    }
    let mut event = Map::new();
    for (column, key) in TEXT_COLUMNS {
        event.extend(row.remove(column).filter(Value::is_string).map(|text| (key.into(), text)));
    }
    for (column, key) in JSON_COLUMNS {
        // Log Analytics does not keep the order of keys, and a tree sorts them.
        let tree = match row.remove(column) {
            Some(Value::String(text)) if text.starts_with(['{', '[']) => {
                from_json(text.as_bytes())?
            }
            Some(tree @ (Value::Object(_) | Value::Array(_))) => tree,
            _ => Value::Null,
        };
        event.insert(key.into(), tree);
    }
    audit::parse(Value::Object(event).to_string().as_bytes())
}

/// Extracts subscription, group and name from `/subscriptions/S/resourceGroups/G/providers/…/NAME`.
fn cluster(resource_id: &str) -> String {
    let steps = Vec::from_iter(resource_id.split('/'));
    match steps[..] {
        ["", _, subscription, _, group, .., name] => format!("{subscription}/{group}/{name}"),
        _ => resource_id.into(),
    }
    .to_lowercase()
}
