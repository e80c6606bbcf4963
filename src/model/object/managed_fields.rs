//! `metadata.managedFields`: which manager owns which fields.

use std::borrow::Cow;

use super::{field_set::FieldSet, members::Member};
use crate::model::time::Time;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Operation {
    Apply,
    #[default]
    Update,
}

#[derive(Debug, Default)]
pub(crate) struct Entry<'a> {
    pub(crate) manager: Cow<'a, str>,
    pub(crate) operation: Operation,
    pub(crate) api_version: Cow<'a, str>,
    pub(crate) subresource: Cow<'a, str>,
    time: Option<Time>,
    fields_v1: Option<&'a str>,
}

impl<'a> Entry<'a> {
    /// `None` if any member has another shape than it should.
    pub(super) fn all_of(managed_fields: Member<'a, '_>) -> Option<Vec<Self>> {
        managed_fields.items()?.map(Self::of).collect()
    }

    fn of(item: Member<'a, '_>) -> Option<Self> {
        let mut entry = Self::default();
        for (key, value) in item.members()? {
            match &*key {
                "time" | "fieldsV1" if value.text() == "null" => {}
                "manager" => entry.manager = value.string()?,
                "operation" if value.string()? == "Apply" => entry.operation = Operation::Apply,
                "apiVersion" => entry.api_version = value.string()?,
                "subresource" => entry.subresource = value.string()?,
                "time" => entry.time = Some(Time::parse(&value.string()?)?),
                "fieldsV1" => entry.fields_v1 = Some(value.text()),
                _ => {}
            }
        }
        Some(entry)
    }

    pub(crate) fn time(&self) -> Option<Time> {
        self.time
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
