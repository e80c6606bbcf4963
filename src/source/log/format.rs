//! Detects a record's format from its keys, and passes the record to that format's parser.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Record, RecordError, Skip, audit, azure, cloudwatch, from_json, gke, watch_event};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Audit,
    EmptyEventList,
    Gke,
    CloudWatchEvent,
    CloudWatchBatch,
    InsightsRow,
    Azure,
    /// An entry of another log in the same export.
    OtherLog,
    Watch,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Keys<'a> {
    stage: Option<&'a RawValue>,
    kind: Option<String>,
    proto_payload: Option<&'a RawValue>,
    insert_id: Option<&'a RawValue>,
    message: Option<&'a RawValue>,
    timestamp: Option<&'a RawValue>,
    log_stream_name: Option<&'a RawValue>,
    log_events: Option<&'a RawValue>,
    properties: Option<&'a RawValue>,
    #[serde(rename = "log_s")]
    log_column: Option<&'a RawValue>,
    #[serde(rename = "Verb")]
    verb_column: Option<&'a RawValue>,
    #[serde(rename = "AuditId")]
    id_column: Option<&'a RawValue>,
}

impl Format {
    /// Detects the format. An empty text is the splitter's mark for a line of another log.
    pub(super) fn of(text: &[u8]) -> Result<Self, RecordError> {
        let keys: Keys<'_> = match text.first() {
            None => return Ok(Self::OtherLog),
            Some(b'[') => return Ok(Self::InsightsRow),
            Some(_) => from_json(text)?,
        };
        let of_azure = [keys.properties, keys.log_column, keys.verb_column, keys.id_column];
        Ok(if keys.stage.is_some() {
            Self::Audit
        } else if keys.proto_payload.is_some() {
            Self::Gke
        } else if keys.log_stream_name.or(keys.message.and(keys.timestamp)).is_some() {
            Self::CloudWatchEvent
        } else if keys.log_events.is_some() {
            Self::CloudWatchBatch
        } else if of_azure.iter().any(Option::is_some) {
            Self::Azure
        } else if keys.insert_id.is_some() {
            Self::OtherLog
        } else if keys.kind.as_deref() == Some("EventList") {
            Self::EmptyEventList
        } else {
            Self::Watch
        })
    }

    /// Whether a log whose first record has this format may be in any order.
    pub(super) fn is_exported(self, is_wrapped: bool) -> bool {
        match self {
            Self::Watch | Self::EmptyEventList => false,
            Self::Audit => is_wrapped,
            _ => true,
        }
    }
}

pub(in crate::source) fn parse(text: &[u8]) -> Result<Record, RecordError> {
    match Format::of(text)? {
        Format::Audit => audit::parse(text),
        Format::EmptyEventList => Ok(Record::Other),
        Format::Gke => gke::parse(text),
        Format::CloudWatchEvent => cloudwatch::parse_event(text),
        // A valid batch has been unpacked by now, unless it is inside another kind of log.
        Format::CloudWatchBatch => Err(RecordError::NotAnEvent),
        Format::InsightsRow => cloudwatch::parse_row(text),
        Format::Azure => azure::parse(text),
        Format::OtherLog => Ok(Record::Skipped(Skip::OtherLog, None)),
        Format::Watch => Ok(watch_event::parse(text)?.map_or(Record::Other, Record::Watch)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::{
        source::log::splitter::RawRecord,
        testing::{any_json, scene::request, seeded},
    };

    /// One write in each wrapper, with a body that no message may quote.
    fn wrapped(data: &Value) -> [Value; 6] {
        let mut event = request(1.0, "operator", "update", 7, 1);
        (event["apiVersion"], event["requestObject"]) =
            ("audit.k8s.io/v1".into(), json!({"data": data, "password": "s3cret"}));
        let line = event.to_string();
        let columns = |cell: fn(&Value) -> Value| {
            json!({
                "Stage": event["stage"], "Verb": event["verb"], "RequestUri": "None",
                "StageReceivedTime": event["stageTimestamp"], "ObjectRef": cell(&event["objectRef"]),
                "ResponseStatus": cell(&event["responseStatus"]), "RequestObject": cell(&event["requestObject"]),
            })
        };
        [
            json!({"logEvents": [{"timestamp": 1, "message": line}], "logGroup": "a"}),
            json!([{"field": "@message", "value": line}]),
            json!({"properties": {"log": line}}),
            json!({"log_s": line, "ResourceId": "/a", "_ResourceId": "/a"}),
            columns(Value::clone),
            columns(|tree| tree.to_string().into()),
        ]
    }

    fn read(record: &Value) -> Vec<Result<Record, RecordError>> {
        let raw_records =
            cloudwatch::unpack(RawRecord { line: 1, text: Ok(record.to_string().into()) });
        raw_records.into_iter().map(|raw| parse(&raw.text?)).collect()
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn every_wrapper_gives_back_the_body(data in any_json()) {
            for record in wrapped(&data) {
                let [Ok(Record::Audit(request))] = &read(&record)[..] else { panic!("{record}") };
                let body: Value = serde_json::from_str(request.body.as_ref().unwrap().as_str()).unwrap();
                prop_assert_eq!(&body["data"], &data);
            }
        }

        #[test]
        fn any_value_in_any_place_is_read_or_reported_without_the_content(
            junk in any_json(),
            place in any::<prop::sample::Index>(),
        ) {
            for mut record in wrapped(&Value::Null) {
                let fields = if record.is_array() { &mut record[0] } else { &mut record };
                let mut values = Vec::from_iter(fields.as_object_mut().unwrap().values_mut());
                **place.get_mut(&mut values) = junk.clone();
                for error in read(&record).into_iter().filter_map(Result::err) {
                    prop_assert!(!error.to_string().contains("s3cret"));
                }
            }
        }
    }
}
