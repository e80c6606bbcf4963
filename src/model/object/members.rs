//! Splits an object's JSON text by key, in one pass: scanning text is most of what a write costs.
//! serde_json's `RawValue` would scan each value twice, and again at every level.

use std::{borrow::Cow, collections::BTreeMap};

use serde::{Deserialize, de::IgnoredAny};
use serde_json::Deserializer;

pub(super) type Members<'a> = BTreeMap<Cow<'a, str>, Member<'a>>;

pub(super) struct Member<'a> {
    pub(super) text: &'a str,
    inside: Inside<'a>,
}

enum Inside<'a> {
    Unsplit,
    Members(Members<'a>),
    Items(Vec<Member<'a>>),
}

/// A string that is copied only if it has escapes.
#[derive(Default, Deserialize)]
pub(super) struct Text<'a>(#[serde(borrow)] pub(super) Cow<'a, str>);

impl<'a> Member<'a> {
    pub(super) fn into_members(self) -> Option<Members<'a>> {
        if let Inside::Members(members) = self.inside { Some(members) } else { None }
    }

    pub(super) fn into_items(self) -> Option<Vec<Self>> {
        if let Inside::Items(items) = self.inside { Some(items) } else { None }
    }
}

/// Splits the sections, the labels, the annotations and each entry of managedFields.
pub(super) fn of_object(text: &str) -> Option<Members<'_>> {
    split(text, Place::Top)
}

/// The JSON text of a watch event's `type` and `object`.
pub(crate) fn split_event(line: &str) -> Option<(&str, &str)> {
    let members = split(line, Place::Section)?;
    Some((members.get("type")?.text, members.get("object")?.text))
}

fn split(text: &str, place: Place) -> Option<Members<'_>> {
    let mut cursor = Cursor(text);
    let object = cursor.member(place)?;
    object.into_members().filter(|_| cursor.0.trim_ascii().is_empty())
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Top,
    Metadata,
    ManagedFields,
    /// An object whose members stay text.
    Section,
    Leaf,
}

impl Place {
    fn of_member(self, key: &str) -> Self {
        match (self, key) {
            (Self::Top, "metadata") => Self::Metadata,
            (Self::Metadata, "managedFields") => Self::ManagedFields,
            (Self::Top, _) | (Self::Metadata, "labels" | "annotations") => Self::Section,
            _ => Self::Leaf,
        }
    }
}

/// The text that is still to be read.
struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn member(&mut self, place: Place) -> Option<Member<'a>> {
        let start = self.0.trim_ascii_start();
        let inside = if place == Place::ManagedFields && self.skip('[') {
            Inside::Items(self.until(']', |item| item.member(Place::Section))?)
        } else if place != Place::Leaf && self.skip('{') {
            Inside::Members(self.until('}', |pair| {
                let Text(key) = pair.value().filter(|_| pair.skip(':'))?;
                let member = pair.member(place.of_member(&key))?;
                Some((key, member))
            })?)
        } else {
            self.value::<IgnoredAny>()?;
            Inside::Unsplit
        };
        Some(Member { text: &start[..start.len() - self.0.len()], inside })
    }

    fn until<T, All: Default + Extend<T>>(
        &mut self,
        end: char,
        read: impl Fn(&mut Self) -> Option<T>,
    ) -> Option<All> {
        let mut all = All::default();
        if self.skip(end) {
            return Some(all);
        }
        loop {
            all.extend([read(self)?]);
            if !self.skip(',') {
                return self.skip(end).then_some(all);
            }
        }
    }

    fn value<T: Deserialize<'a>>(&mut self) -> Option<T> {
        let mut values = Deserializer::from_str(self.0).into_iter();
        let value = values.next()?.ok()?;
        self.0 = &self.0[values.byte_offset()..];
        Some(value)
    }

    fn skip(&mut self, mark: char) -> bool {
        self.0.trim_ascii_start().strip_prefix(mark).map(|rest| self.0 = rest).is_some()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::{any_json, seeded};

    fn rebuilt(member: Member<'_>) -> Value {
        let value: Value = serde_json::from_str(member.text).unwrap();
        let from_inside = match member.inside {
            Inside::Unsplit => return value,
            Inside::Members(members) => joined(members),
            Inside::Items(items) => items.into_iter().map(rebuilt).collect(),
        };
        assert_eq!(from_inside, value);
        value
    }

    fn joined(members: Members<'_>) -> Value {
        members.into_iter().map(|(key, member)| (key, rebuilt(member))).collect()
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn splitting_loses_nothing_and_refuses_a_cut_text(value in any_json(), cut: usize) {
            let object = json!({"metadata": {"managedFields": value, "a": 1}, "spec": value});
            for text in [format!("{object}"), format!("{object:#}")] {
                prop_assert_eq!(&joined(of_object(&text).unwrap()), &object);
                prop_assert!(of_object(&text[..text.floor_char_boundary(cut % text.len())]).is_none());
            }
        }
    }
}
