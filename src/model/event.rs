//! What a Kubernetes Event says, in either of its two APIs.

use serde::Deserialize;
use serde_json::Value;

use super::{
    finding::digest,
    limits,
    noise::{Noise, split_noise},
    object::{Document, Kind, ObjectId},
    writer::Writer,
};

/// Longer than any reason that follows Kubernetes' conventions.
const LONGEST_REASON: usize = 64;

pub(crate) struct Recorded {
    pub(crate) about: ObjectId,
    pub(crate) api_version: String,
    pub(crate) uid: String,
    pub(crate) by: Writer,
    /// One word, or nothing. The message can quote anything, so it is never shown.
    pub(crate) reason: String,
    pub(crate) is_warning: bool,
    /// The same for two Events from one node or replica.
    pub(crate) instance: u64,
    /// The same for two Events that say the same.
    pub(crate) content: u64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reference {
    api_version: String,
    kind: String,
    namespace: String,
    name: String,
    uid: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    #[serde(rename = "involvedObject", alias = "regarding")]
    about: Reference,
    reason: String,
    #[serde(alias = "note")]
    message: String,
    r#type: String,
    #[serde(alias = "deprecatedSource")]
    source: Value,
    #[serde(rename = "reportingInstance")]
    instance: Value,
}

impl Recorded {
    /// Whoever wrote it last.
    pub(crate) fn writer_of(event: &Document<'_>) -> Writer {
        let entries = event.entries.iter().filter(|entry| entry.is_writer());
        entries.max_by_key(|it| it.time()).map(|it| Writer::proven(it, event)).unwrap_or_default()
    }

    pub(crate) fn read(event: &Document<'_>, by: Writer) -> Option<Self> {
        let Fields { about, reason, message, r#type, source, instance } =
            Fields::deserialize(event.tree()).ok()?;
        let [api_version, kind, namespace, name, uid] =
            [&about.api_version, &about.kind, &about.namespace, &about.name, &about.uid]
                .map(|text| limits::name(text));
        let is_warning = r#type == "Warning";
        // An error quotes ports and request ids. Elsewhere, a new number is progress. One that ends a
        // name is another object's.
        let mut said = String::new();
        for (noise, text) in split_noise(&message) {
            let is_noise = noise == Some(Noise::Time)
                || (noise.is_some() && is_warning && !said.ends_with('-'));
            said.push_str(if is_noise { "#" } else { text });
        }
        let is_word =
            reason.len() <= LONGEST_REASON && reason.chars().all(|c| c.is_ascii_alphabetic());
        (!name.is_empty()).then(|| Self {
            about: ObjectId {
                namespace: namespace.into(),
                ..event.id.neighbour(Kind::from_api_version(api_version, kind), name)
            },
            api_version: api_version.into(),
            uid: uid.into(),
            by,
            instance: digest(
                [&source["host"], &instance].map(|it| it.as_str().unwrap_or_default()),
            ),
            content: digest([&*reason, &said]),
            reason: if is_word { reason } else { String::new() },
            is_warning,
        })
    }
}
