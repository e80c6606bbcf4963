//! An object of any kind that stays JSON text on its way through kube's watcher.
//!
//! It cannot fail to parse, so one odd object never spoils a list.

use std::{borrow::Cow, fmt};

use kube::{
    api::{ApiResource, ObjectMeta},
    core::DynamicResourceScope,
};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, IgnoredAny, MapAccess, Visitor},
};
use serde_json::{Value, value::RawValue};

use crate::model::watch::ObjectText;

/// Stands in for a missing resourceVersion. The watcher would list everything again over it.
pub(super) const NO_VERSION: &str = "none";

#[derive(Clone)]
pub(super) struct RawObject {
    json: Box<str>,
    /// Only the resourceVersion, which the watcher resumes from.
    meta: Box<ObjectMeta>,
}

impl RawObject {
    pub(super) fn new(json: Box<str>) -> Self {
        let version = in_metadata(&json, "resourceVersion").filter(|version| !version.is_empty());
        let resource_version = version.or_else(|| Some(NO_VERSION.into()));
        Self { json, meta: Box::new(ObjectMeta { resource_version, ..ObjectMeta::default() }) }
    }

    pub(super) fn into_text(self) -> ObjectText {
        ObjectText(self.json)
    }

    /// A watch event that tells the watcher no more than where to resume.
    pub(super) fn placeholder_event(&self) -> String {
        let version = Value::from(self.meta.resource_version.as_deref());
        format!(r#"{{"type":"MODIFIED","object":{{"metadata":{{"resourceVersion":{version}}}}}}}"#)
            + "\n"
    }
}

/// Leaves out the content, which may hold secrets.
impl fmt::Debug for RawObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RawObject").field(&in_metadata(&self.json, "name")).finish()
    }
}

impl<'de> Deserialize<'de> for RawObject {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::<RawValue>::deserialize(deserializer).map(|json| Self::new(json.into()))
    }
}

pub(super) fn in_metadata(json: &str, key: &str) -> Option<String> {
    let mut found = None;
    // To the parser, stopping halfway is an error.
    Search { path: &["metadata", key], found: &mut found }
        .deserialize(&mut serde_json::Deserializer::from_str(json))
        .ok();
    found
}

/// Reads only as far as the string at `path`, which is usually near the start.
struct Search<'a> {
    path: &'a [&'a str],
    found: &'a mut Option<String>,
}

impl<'de> DeserializeSeed<'de> for Search<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        if self.path.is_empty() {
            *self.found = Some(String::deserialize(deserializer)?);
            return Ok(());
        }
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Search<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<(), M::Error> {
        while let Some(key) = map.next_key::<String>()? {
            if let [first, path @ ..] = self.path
                && *first == key
            {
                return map.next_value_seed(Search { path, found: self.found });
            }
            map.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }
}

impl kube::Resource for RawObject {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_version_in_the_metadata_counts() {
        let cases = [
            (r#"{"metadata":{"resourceVersion":"7","name":"a"},"spec":{}}"#, "7"),
            (r#"{"a":{"resourceVersion":"1"},"metadata":{"resourceVersion":"7"}}"#, "7"),
            (r#"{"metadata":{"labels":{"resourceVersion":"1"},"resourceVersion":"7"}}"#, "7"),
            (r#"{"metadata":{"resourceVersion":7}}"#, NO_VERSION),
            (r#"{"metadata":{"resourceVersion":""}}"#, NO_VERSION),
            ("[]", NO_VERSION),
        ];
        for (json, expected) in cases {
            let object: RawObject = serde_json::from_str(json).unwrap();
            assert_eq!(object.meta.resource_version.as_deref(), Some(expected), "{json}");
            let placeholder: Value = serde_json::from_str(&object.placeholder_event()).unwrap();
            assert_eq!(placeholder["object"]["metadata"]["resourceVersion"], expected);
        }
    }
}
