//! Indexes the members of an object's JSON text in one pass, as scanning text is most of what a
//! write costs. serde_json's `RawValue` would scan each value again at every level.

use std::{borrow::Cow, ops::Range};

use super::cursor::{Cursor, string_of};

/// This capacity is enough for most objects.
const USUAL_MEMBERS: usize = 48;

/// The positions of an object's sections, labels, annotations and managedFields entries, and of
/// their members. Each node is followed by the nodes inside it.
#[derive(Clone)]
pub(super) struct Split(Vec<Node>);

#[derive(Clone)]
struct Node {
    key: Range<u32>,
    value: Range<u32>,
    /// How many of the next nodes are inside this one, at any depth.
    inside: u32,
    is_split: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Member<'a, 's> {
    whole: &'a str,
    node: &'s Node,
    inside: &'s [Node],
}

impl Split {
    /// Indexes `text`. Returns `None` unless it is exactly one JSON value.
    pub(super) fn of(text: &str) -> Option<Self> {
        let mut cursor = Cursor::new(text);
        cursor.split().map(|(_, split)| split).filter(|_| cursor.is_done())
    }

    /// Returns the top value. `text` must be the text that was indexed.
    pub(super) fn root<'a>(&self, text: &'a str) -> Member<'a, '_> {
        Member { whole: text.trim_ascii_start(), node: &self.0[0], inside: &self.0[1..] }
    }
}

impl<'a, 's> Member<'a, 's> {
    fn slice(self, span: &Range<u32>) -> &'a str {
        &self.whole[span.start as usize..span.end as usize]
    }

    pub(super) fn text(self) -> &'a str {
        self.slice(&self.node.value)
    }

    pub(super) fn string(self) -> Option<Cow<'a, str>> {
        string_of(self.text())
    }

    fn key(self) -> Cow<'a, str> {
        let key = self.slice(&self.node.key);
        string_of(key).unwrap_or(key.into())
    }

    fn children(self, opening: char) -> Option<impl Iterator<Item = Self>> {
        let mut rest = self.inside;
        let next = move || {
            let (node, others) = rest.split_first()?;
            let inside;
            (inside, rest) = others.split_at(node.inside as usize);
            Some(Self { whole: self.whole, node, inside })
        };
        (self.node.is_split && self.text().starts_with(opening)).then(|| std::iter::from_fn(next))
    }

    pub(super) fn items(self) -> Option<impl Iterator<Item = Self>> {
        self.children('[')
    }

    /// Yields an object's members in the order of the text.
    pub(super) fn members(self) -> Option<impl Iterator<Item = (Cow<'a, str>, Self)>> {
        Some(self.children('{')?.map(|member| (member.key(), member)))
    }

    /// Returns the members sorted by key, as sources differ in order. Of duplicate keys, the last wins.
    pub(super) fn sorted_members(self) -> Option<Vec<(Cow<'a, str>, Self)>> {
        let mut members = Vec::with_capacity(self.inside.len().min(USUAL_MEMBERS / 4));
        members.extend(self.members()?);
        // Keys are short and mostly differ at once, so a call to `memcmp` would be most of the work.
        members.sort_by(|(a, _), (b, _)| a.bytes().cmp(b.bytes()));
        members.dedup_by(|later, kept| (later.0 == kept.0).then(|| kept.1 = later.1).is_some());
        Some(members)
    }

    pub(super) fn get(self, key: &str) -> Option<Self> {
        self.members()?.filter(|(known, _)| known == key).last().map(|(_, member)| member)
    }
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
        match self {
            Self::Top | Self::Metadata => match (self, &*string_of(key).unwrap_or_default()) {
                (Self::Top, "metadata") => Self::Metadata,
                (Self::Metadata, "managedFields") => Self::ManagedFields,
                (Self::Top, _) | (_, "labels" | "annotations") => Self::Section,
                _ => Self::Leaf,
            },
            _ => Self::Leaf,
        }
    }
}

impl Cursor<'_> {
    /// Reads a Kubernetes object, or any other JSON value, and returns its range and index.
    pub(super) fn split(&mut self) -> Option<(Range<usize>, Split)> {
        self.peek()?;
        let rest = &self.text[self.at..];
        let mut inner = Cursor::new(&rest[..rest.floor_char_boundary(u32::MAX as usize)]);
        let mut nodes = Vec::with_capacity(USUAL_MEMBERS);
        inner.node(0..0, Place::Top, &mut nodes)?;
        self.at += inner.at;
        Some((self.at - inner.at..self.at, Split(nodes)))
    }

    fn node(&mut self, key: Range<usize>, place: Place, nodes: &mut Vec<Node>) -> Option<()> {
        let span = |range: Range<usize>| range.start as u32..range.end as u32;
        let (first, start, index) = (self.peek()?, self.at, nodes.len());
        nodes.push(Node { key: span(key), value: 0..0, inside: 0, is_split: true });
        match first {
            b'[' if place == Place::ManagedFields => {
                self.items(|item| item.node(0..0, Place::Section, nodes))?
            }
            b'{' if place != Place::Leaf => self.pairs(|value, key| {
                value.node(key.clone(), place.of_member(&value.text[key]), nodes)
            })?,
            _ => nodes[index].is_split = self.value().map(|_| false)?,
        }
        (nodes[index].value, nodes[index].inside) =
            (span(start..self.at), (nodes.len() - index - 1) as u32);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde::de::IgnoredAny;
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::{any_json, seeded};

    fn rebuilt(member: Member<'_, '_>) -> Value {
        let value: Value = serde_json::from_str(member.text()).unwrap();
        if let Some(members) = member.sorted_members() {
            assert_eq!(Value::from_iter(members.into_iter().map(|(k, v)| (k, rebuilt(v)))), value);
        } else if let Some(items) = member.items() {
            assert_eq!(Value::from_iter(items.map(rebuilt)), value);
        }
        assert_eq!(member.string().as_deref(), value.as_str());
        value
    }

    #[test]
    fn of_two_members_with_one_key_the_last_counts() {
        let text = r#" {"b": 1, "a": 2, "\u0062": 3}"#;
        let split = Split::of(text).unwrap();
        assert_eq!(rebuilt(split.root(text)), json!({"a": 2, "b": 3}));
        assert_eq!(split.root(text).get("b").map(Member::text), Some("3"));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn splitting_loses_nothing_and_refuses_a_cut_text(value in any_json(), cut: usize) {
            let object = json!({"metadata": {"managedFields": value, "a": 1}, "spec": value});
            for text in [format!("{object}"), format!("{object:#}")] {
                prop_assert_eq!(&rebuilt(Split::of(&text).unwrap().root(&text)), &object);
                prop_assert!(Split::of(&text[..text.floor_char_boundary(cut % text.len())]).is_none());
            }
        }

        #[test]
        fn it_takes_what_a_parser_takes(value in any_json(), at: usize, stray in r#"[\[\]{}",:\\ 0a\n]"#) {
            let mut text = json!({"metadata": {"managedFields": [value]}, "spec": value}).to_string();
            text.insert_str(text.floor_char_boundary(at % text.len()), &stray);
            prop_assert_eq!(Split::of(&text).is_some(), serde_json::from_str::<IgnoredAny>(&text).is_ok());
        }
    }
}
