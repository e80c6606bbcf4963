//! `metadata.managedFields`: which manager owns which fields.

use std::borrow::Cow;

use serde::Deserialize;

use super::{
    field_set::FieldSet,
    members::{Member, Members, Text},
};
use crate::model::time::Time;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub(crate) enum Operation {
    Apply,
    #[default]
    #[serde(other)]
    Update,
}

#[derive(Debug)]
pub(crate) struct Entry<'a> {
    pub(crate) manager: Cow<'a, str>,
    pub(crate) operation: Operation,
    pub(crate) api_version: Cow<'a, str>,
    pub(crate) subresource: Cow<'a, str>,
    time: Option<jiff::Timestamp>,
    fields_v1: Option<&'a str>,
}

/// `None` if the member is there and has another shape.
fn read<'a, T: Deserialize<'a> + Default>(entry: &Members<'a>, key: &str) -> Option<T> {
    entry
        .get(key)
        .map_or_else(|| Some(T::default()), |member| serde_json::from_str(member.text).ok())
}

impl<'a> Entry<'a> {
    pub(super) fn all_of(managed_fields: Member<'a>) -> Option<Vec<Self>> {
        managed_fields
            .into_items()?
            .into_iter()
            .map(|item| Self::of(&item.into_members()?))
            .collect()
    }

    fn of(entry: &Members<'a>) -> Option<Self> {
        let text = |key| read(entry, key).map(|Text(text)| text);
        Some(Self {
            manager: text("manager")?,
            operation: read(entry, "operation")?,
            api_version: text("apiVersion")?,
            subresource: text("subresource")?,
            time: read(entry, "time")?,
            fields_v1: entry
                .get("fieldsV1")
                .map(|fields| fields.text)
                .filter(|text| *text != "null"),
        })
    }

    pub(crate) fn time(&self) -> Option<Time> {
        self.time.map(Time::from)
    }

    /// Whether a client wrote under this name. The server also makes up entries of its own.
    pub(crate) fn is_writer(&self) -> bool {
        !matches!(
            &*self.manager,
            "" | "before-first-apply" | "ancient-changes" | "kubectl-last-applied"
        )
    }

    pub(crate) fn fields_text(&self) -> &'a str {
        self.fields_v1.unwrap_or("{}")
    }

    pub(crate) fn fields(&self) -> FieldSet {
        FieldSet::of(serde_json::from_str(self.fields_text()).unwrap_or_default())
    }
}
