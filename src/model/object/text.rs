//! Objects as an API server sends them, in a watch event or in a page of a list.

use std::{borrow::Cow, fmt};

use serde_json::json;

use super::{
    cursor::Cursor,
    members::{Member, Split},
};

/// An object that is still JSON text, and has been scanned. Any JSON will do, so that one odd object
/// never spoils a list.
#[derive(Clone)]
pub(crate) struct ObjectText {
    text: Box<str>,
    split: Split,
}

impl ObjectText {
    /// `None` unless it is JSON.
    pub(crate) fn new(text: &str) -> Option<Self> {
        Some(Self { split: Split::of(text)?, text: text.into() })
    }

    /// An object of which only the name is known.
    pub(crate) fn named(namespace: &str, name: &str) -> Option<Self> {
        Self::new(&json!({"metadata": {"namespace": namespace, "name": name}}).to_string())
    }

    pub(crate) fn read(cursor: &mut Cursor<'_>) -> Option<Self> {
        let (place, split) = cursor.split()?;
        Some(Self { text: cursor.text[place].into(), split })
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
    use super::*;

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
}
