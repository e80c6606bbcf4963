//! Objects as an API server sends them, in a watch event or in a page of a list.

use std::{borrow::Cow, fmt, ops::Range};

use super::{
    cursor::Cursor,
    members::{Member, Split},
};

/// An object that is still JSON text, and has been scanned. Any JSON will do, so that one odd object
/// never spoils a list.
pub(crate) struct ObjectText {
    text: Box<str>,
    split: Split,
}

impl ObjectText {
    /// `None` unless it is JSON.
    pub(crate) fn new(text: &str) -> Option<Self> {
        Some(Self { split: Split::of(text)?, text: text.into() })
    }

    pub(crate) fn read(cursor: &mut Cursor<'_>) -> Option<Self> {
        Some(Self::within(cursor.text, cursor.split()?))
    }

    fn within(whole: &str, (place, split): (Range<usize>, Split)) -> Self {
        Self { text: whole[place].into(), split }
    }

    /// A watch event's object, after the JSON text of its `type`.
    pub(crate) fn of_event(line: &str) -> Option<(&str, Self)> {
        let (mut cursor, mut change, mut object) = (Cursor::new(line), None, None);
        cursor.members(|value, key| {
            match key {
                "type" => change = Some(value.value()?),
                "object" => object = Some(Self::read(value)?),
                _ => _ = value.value()?,
            }
            Some(())
        })?;
        cursor.is_done().then_some((change?, object?))
    }

    /// A page's items, after the JSON text of its `metadata`. Each is copied only when it is taken.
    pub(crate) fn of_page(page: &str) -> Option<(&str, impl Iterator<Item = Self>)> {
        let (mut cursor, mut metadata, mut items) = (Cursor::new(page), None, Vec::new());
        cursor.members(|value, key| {
            match key {
                "metadata" => metadata = Some(value.value()?),
                "items" if value.peek() != Some(b'n') => {
                    value.items(|item| item.split().map(|object| items.push(object)))?
                }
                _ => _ = value.value()?,
            }
            Some(())
        })?;
        cursor.is_done().then_some((metadata?, items.into_iter().map(|it| Self::within(page, it))))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.text
    }

    /// The JSON text of a member at the top or one level below it.
    pub(crate) fn json_at(&self, keys: &[&str]) -> Option<&str> {
        self.at(keys).map(Member::text).filter(|text| *text != "null")
    }

    pub(crate) fn string_at(&self, keys: &[&str]) -> Option<Cow<'_, str>> {
        self.at(keys)?.string()
    }

    pub(crate) fn in_metadata(&self, key: &str) -> Option<Cow<'_, str>> {
        self.string_at(&["metadata", key])
    }

    fn at(&self, keys: &[&str]) -> Option<Member<'_, '_>> {
        keys.iter().try_fold(self.root(), |member, key| member.get(key))
    }

    pub(super) fn root(&self) -> Member<'_, '_> {
        self.split.root(&self.text)
    }
}

/// Leaves out the content, which may hold secrets.
impl fmt::Debug for ObjectText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an object of {} bytes", self.text.len())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::{any_json, seeded};

    fn parsed(object: &ObjectText) -> Value {
        assert_eq!(object.root().text(), object.as_str());
        serde_json::from_str(object.as_str()).unwrap()
    }

    #[test]
    fn only_the_version_in_the_metadata_counts() {
        let cases = [
            (r#"{"metadata":{"resourceVersion":"7","name":"a"},"spec":{}}"#, Some("7")),
            (r#"{"a":{"resourceVersion":"1"},"metadata":{"resourceVersion":"7"}}"#, Some("7")),
            (r#"{"metadata":{"labels":{"resourceVersion":"1"}}}"#, None),
            (r#"{"metadata":{"resourceVersion":7}}"#, None),
            ("[]", None),
        ];
        for (json, expected) in cases {
            let object = ObjectText::new(json).unwrap();
            assert_eq!(object.in_metadata("resourceVersion").as_deref(), expected, "{json}");
        }
    }

    #[test]
    fn an_empty_page_may_have_null_for_its_items() {
        assert_eq!(ObjectText::of_page(r#"{"items":null,"metadata":{}}"#).unwrap().1.count(), 0);
        assert!(ObjectText::of_page(r#"{"items":7,"metadata":{}}"#).is_none());
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn events_and_pages_give_back_their_objects(items in prop::collection::vec(any_json(), 1..4)) {
            let event = format!("{:#}\n", json!({"type": "ADDED", "object": items[0], "x": []}));
            let (change, object) = ObjectText::of_event(&event).unwrap();
            prop_assert_eq!((change, &parsed(&object)), (r#""ADDED""#, &items[0]));
            let twice = event.repeat(2);
            prop_assert!(ObjectText::of_event(&twice).is_none());

            let page = json!({"kind": "List", "items": items, "metadata": {}}).to_string();
            let (metadata, objects) = ObjectText::of_page(&page).unwrap();
            prop_assert_eq!((metadata, Vec::from_iter(objects.map(|it| parsed(&it)))), ("{}", items));
        }
    }
}
