//! A `kube::Resource` of any kind that stays JSON text on its way through kube-runtime's watcher.
//!
//! Any JSON is accepted, so that one malformed object never fails a whole list.

use std::borrow::Cow;

use kube::{
    api::{ApiResource, ObjectMeta},
    core::DynamicResourceScope,
};
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::value::RawValue;

use crate::model::object::ObjectText;

/// This placeholder replaces a missing resourceVersion, which would make the watcher list again.
pub(super) const NO_VERSION: &str = "none";

#[derive(Clone, Debug)]
pub(super) struct RawObject {
    pub(super) text: ObjectText,
    /// The metadata holds only the resourceVersion, which the watcher resumes from.
    meta: Box<ObjectMeta>,
}

impl<'de> Deserialize<'de> for RawObject {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = <&RawValue>::deserialize(deserializer)?;
        let text = ObjectText::new(json.get()).ok_or_else(|| D::Error::custom("not JSON"))?;
        let version = text.in_metadata("resourceVersion").filter(|version| !version.is_empty());
        let resource_version = Some(version.unwrap_or(NO_VERSION.into()).into());
        Ok(Self { text, meta: Box::new(ObjectMeta { resource_version, ..ObjectMeta::default() }) })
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
