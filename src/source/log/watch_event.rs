//! Parses a watch event as `loopwatch record` or `kubectl get -w` prints it.

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{RecordError, from_json};
use crate::model::{time::Time, watch::Server};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EventType {
    Added,
    Modified,
    Deleted,
}

#[derive(Debug)]
pub(crate) struct WatchEvent {
    /// When the event arrived. kubectl prints no time.
    pub(crate) at: Option<Time>,
    pub(crate) kind: EventType,
    pub(crate) object: Box<RawValue>,
    /// A recording's first event also describes the server.
    pub(crate) server: Option<Server>,
}

/// Parses an event. Returns `None` for a bookmark or an error, which describe no object.
pub(super) fn parse(text: &[u8]) -> Result<Option<WatchEvent>, RecordError> {
    #[derive(Deserialize)]
    struct Line<'a> {
        time: Option<Value>,
        r#type: Option<String>,
        object: Option<Box<RawValue>>,
        server: Option<Server>,
        #[serde(borrow)]
        metadata: Option<&'a RawValue>,
    }

    let line: Line<'_> = from_json(text)?;
    let (kind, object) = match (line.r#type, line.object) {
        // Without --output-watch-events, kubectl prints the bare objects.
        _ if line.metadata.is_some() => ("MODIFIED".into(), from_json(text)?),
        (Some(kind), Some(object)) => (kind.to_uppercase(), object),
        _ => return Err(RecordError::NotAnEvent),
    };
    let kind = match &*kind {
        "ADDED" => EventType::Added,
        "MODIFIED" => EventType::Modified,
        "DELETED" => EventType::Deleted,
        "BOOKMARK" | "ERROR" => return Ok(None),
        _ => return Err(RecordError::UnknownType),
    };
    let at = line
        .time
        .map(|time| time.as_str().and_then(Time::parse).ok_or(RecordError::BadTime))
        .transpose()?;
    Ok(Some(WatchEvent { at, kind, object, server: line.server }))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const LINE: &str =
        r#"{"time":"2026-12-01T10:11:00+01:00","type":"ADDED","object":{"a":"s3cret"}}"#;

    #[test]
    fn a_time_is_read_with_its_zone() {
        let event = parse(LINE.as_bytes()).unwrap().unwrap();
        assert_eq!(event.at.unwrap().to_string(), "2026-12-01T09:11:00Z");
        assert!(matches!(parse(LINE.replace("+01:00", "").as_bytes()), Err(RecordError::BadTime)));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn damage_is_reported_without_the_content(cut in 1..LINE.len(), junk in any::<Vec<u8>>()) {
            prop_assert!(matches!(parse(&LINE.as_bytes()[..cut]), Err(RecordError::CutOff)));
            let spliced = [&LINE.as_bytes()[..cut], &junk, &LINE.as_bytes()[cut..]].concat();
            if let Err(error) = parse(&spliced) {
                prop_assert!(!error.to_string().contains("s3cret"));
            }
        }
    }
}
