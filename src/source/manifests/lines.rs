//! Finds the line of a field. Few files have a flaw, so only those are parsed again, with positions.

use std::{collections::BTreeMap, fmt, fs, path::Path as FilePath};

use serde::{
    Deserialize, Deserializer,
    de::{Error, MapAccess, SeqAccess, Visitor},
};
use serde_json::value::RawValue;
use serde_saphyr::Spanned;

use super::{Input, tidy};
use crate::{
    model::{manifest::Location, object::Path},
    source::saved::lenient_yaml,
};

/// The keys or positions of a map or a list, each with its line.
#[derive(Default)]
struct Node(Vec<(String, u64, Self)>);

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

macro_rules! scalars {
    ($($visit:ident($($value:ty)?)),*) => {
        $(fn $visit<E: Error>(self $(, _: $value)?) -> Result<Self, E> {
            Ok(self)
        })*
    };
}

impl<'de> Visitor<'de> for Node {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any YAML")
    }

    scalars!(visit_unit(), visit_none(), visit_bool(bool), visit_i64(i64), visit_u64(u64));
    scalars!(visit_f64(f64), visit_str(&str), visit_bytes(&[u8]));

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element::<Spanned<Self>>()? {
            self.0.push((self.0.len().to_string(), item.referenced.line(), item.value));
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some((key, node)) = fields.next_entry::<Spanned<String>, Self>()? {
            self.0.push((key.value, key.referenced.line(), node));
        }
        Ok(self)
    }
}

impl Node {
    /// That of the last step which it has.
    fn line_of<'a>(&self, steps: impl Iterator<Item = &'a String>) -> Option<u64> {
        let lines = steps.scan(self, |node, step| {
            let (_, line, inner) = node.0.iter().find(|(key, ..)| key == step)?;
            *node = inner;
            Some(*line)
        });
        lines.last().or(self.0.first().map(|(_, line, _)| *line))
    }
}

/// Each document, with the number of lines before the text that its own lines count from.
fn documents(text: &str) -> Vec<(u64, Node)> {
    let yaml = |text: &str| serde_saphyr::from_multiple_with_options::<Node>(text, lenient_yaml());
    let json: Result<Vec<&RawValue>, _> =
        serde_json::Deserializer::from_str(text).into_iter().collect();
    let Ok(json) = json else {
        return yaml(text).into_iter().flatten().map(|node| (0, node)).collect();
    };
    let (mut lines, mut counted) = (0, 0);
    let document = |document: &'_ RawValue| {
        let start = document.get().as_ptr().addr() - text.as_ptr().addr();
        lines += text[std::mem::replace(&mut counted, start)..start].matches('\n').count() as u64;
        // JSON allows a few control characters that YAML does not.
        let as_yaml = document.get().replace(|c: char| c.is_control() && c > ' ', "?");
        (lines, yaml(&as_yaml).into_iter().flatten().next().unwrap_or_default())
    };
    json.into_iter().map(document).collect()
}

impl Input {
    /// The location of each field, which is given with the number of its manifest.
    pub(crate) fn locate<'a>(
        &self,
        places: impl Iterator<Item = &'a (usize, Path)>,
    ) -> Vec<Location> {
        let mut parsed = BTreeMap::new();
        let locate = |(number, field): &(usize, Path)| {
            let address = &self.addresses[*number];
            let file = &self.files[address.file];
            let (documents, sources) = parsed.entry(address.file).or_insert_with(|| {
                let lines = (1..).zip(file.text.lines());
                let sources = lines.filter_map(|(n, it)| Some((n, it.strip_prefix("# Source: ")?)));
                (documents(&file.text), Vec::<(u64, &str)>::from_iter(sources))
            });
            let steps = field.steps_in(&self.manifests[*number].content).unwrap_or_default();
            let line = documents.get(address.document).map_or(1, |(before, node)| {
                before + node.line_of(address.steps.iter().chain(&steps)).unwrap_or(1)
            });
            let source = sources[..sources.partition_point(|(at, _)| *at < line)].last();
            let template = source.and_then(|(_, name)| self.in_template(name, field));
            template.unwrap_or_else(|| Location { file: file.name.to_string(), line })
        };
        places.map(locate).collect()
    }

    /// Helm names a template as `CHART/templates/NAME`. The line is the first there with that key.
    fn in_template(&self, name: &str, field: &Path) -> Option<Location> {
        let inside = FilePath::new(name.split_once('/')?.1);
        let path =
            self.charts.iter().map(|chart| tidy(&chart.join(inside))).find(|it| it.is_file())?;
        let text = fs::read_to_string(&path).ok()?;
        let line_with = |key: &str| {
            let is_it =
                |line: &str| line.trim_start_matches([' ', '-']).starts_with(&format!("{key}:"));
            (1..).zip(text.lines()).find(|(_, line)| is_it(line)).map(|(number, _)| number)
        };
        let line = field.names().rev().find_map(line_with).unwrap_or(1);
        Some(Location { file: path.to_string_lossy().into(), line })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::{any_json, seeded};

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_field_is_found_in_any_form_after_any_documents(before in any_json(), form in 0..4) {
            let object = json!({"apiVersion": "v1", "kind": "A", "metadata": {"name": "a"}, "a": before, "spec": {"wanted": 1}});
            let yaml = |value| serde_saphyr::to_string(value).unwrap();
            let text = match form {
                0 => format!("---\n# nothing\n---\n{}---\n{}", yaml(&json!({"b": before})), yaml(&object)),
                1 => format!("{:#}\n\n{object:#}", json!({"b": before})),
                2 => yaml(&json!({"apiVersion": "v1", "kind": "List", "items": [{"b": before}, object]})),
                _ => format!("{:#}", json!([object])).replace('\n', "\r\n"),
            };
            let wanted = text.lines().position(|line| line.contains("wanted")).unwrap() as u64 + 1;
            let input = Input::of_text("a", text, "").unwrap();
            let place = (input.manifests.len() - 1, Path::of(&["spec", "wanted"]));
            prop_assert_eq!(input.locate([place].iter())[0].line, wanted);
        }
    }
}
