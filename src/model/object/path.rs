//! Paths to fields, such as `spec.template.spec.containers[name=app].env`.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::words::has_word;

/// Fields that hold a user's free-form data, as Helm values do too, where even a `name` may be a secret.
const OPAQUE: &[&str] = &["set", "helm", "data", "stringData", "binaryData"];

/// A field whose name ends like this is where programs are handed their secrets.
const PRIVATE: &[&str] =
    &["env", "envvars", "environment", "args", "command", "parameters", "params", "headers"];

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Segment {
    Field(String),
    /// The list item whose `key` has this value.
    Item {
        key: String,
        value: Value,
    },
    /// One string of a set, such as a finalizer.
    Member(String),
    Index(usize),
}

impl Segment {
    fn position(&self, items: &[Value]) -> Option<usize> {
        match self {
            Self::Field(_) => None,
            Self::Item { key, value } => items.iter().position(|item| item.get(key) == Some(value)),
            Self::Member(member) => items.iter().position(|item| item == member),
            Self::Index(index) => (*index < items.len()).then_some(*index),
        }
    }
}

/// Segments are shared, or one long key would be copied for every field below it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Path(Vec<Arc<Segment>>);

impl FromIterator<Segment> for Path {
    fn from_iter<I: IntoIterator<Item = Segment>>(segments: I) -> Self {
        Self(segments.into_iter().map(Arc::new).collect())
    }
}

impl Path {
    pub(crate) fn of(fields: &[&str]) -> Self {
        Self(fields.iter().map(|name| Segment::Field((*name).to_owned()).into()).collect())
    }

    pub(crate) fn segments(
        &self,
    ) -> impl DoubleEndedIterator<Item = &Segment> + ExactSizeIterator + Clone {
        self.0.iter().map(Arc::as_ref)
    }

    /// Whether it goes through no list.
    pub(crate) fn is_plain(&self) -> bool {
        self.segments().all(|segment| matches!(segment, Segment::Field(_)))
    }

    pub(crate) fn is_within(&self, outer: &Self) -> bool {
        self.0.starts_with(&outer.0)
    }

    pub(crate) fn join(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment.into()]).collect())
    }

    pub(crate) fn field(&self, name: &str) -> Self {
        self.join(Segment::Field(name.to_owned()))
    }

    pub(crate) fn parent(&self) -> Self {
        Self(self.0.split_last().map_or(Vec::new(), |(_, rest)| rest.to_vec()))
    }

    /// The field names along the path, without the list items.
    pub(crate) fn names(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.segments().filter_map(|segment| match segment {
            Segment::Field(name) => Some(name.as_str()),
            _ => None,
        })
    }

    /// The length of the names in it.
    pub(crate) fn bytes(&self) -> usize {
        let length = |segment: &Segment| match segment {
            Segment::Field(name) | Segment::Member(name) => name.len(),
            Segment::Item { key, value } => key.len() + value.as_str().map_or(0, str::len),
            Segment::Index(_) => 1,
        };
        self.segments().map(length).sum()
    }

    /// An estimate of the memory that it takes.
    pub(crate) fn weight(&self) -> usize {
        const SEGMENT_OVERHEAD: usize = 120;
        self.0.len() * SEGMENT_OVERHEAD + self.bytes()
    }

    pub(crate) fn last_name(&self) -> &str {
        self.names().next_back().unwrap_or_default()
    }

    /// The field's own name. For the value of a variable, that is the variable's name.
    pub(crate) fn own_key(&self) -> &str {
        match (self.last_name(), self.segments().nth_back(1)) {
            ("value", Some(Segment::Item { value: Value::String(name), .. })) => name,
            (name, _) => name,
        }
    }

    pub(crate) fn starts_with(&self, fields: &[&str]) -> bool {
        self.names().take(fields.len()).eq(fields.iter().copied())
    }

    pub(crate) fn is_replicas(&self) -> bool {
        self.0.len() == 2 && self.starts_with(&["spec", "replicas"])
    }

    /// Whether its name says that it holds a generation. One in a status is the object's own.
    pub(crate) fn is_copied_generation(&self) -> bool {
        !self.is_status() && has_word(self.last_name(), &["generation"])
    }

    pub(crate) fn is_metadata(&self) -> bool {
        self.starts_with(&["metadata"]) && !self.is_status()
    }

    pub(crate) fn is_status(&self) -> bool {
        // autoscaling/v1 has no fields for these parts of an HPA's status.
        let hpa_status = self.starts_with(&["metadata", "annotations"])
            && matches!(
                self.last_name().strip_prefix("autoscaling.alpha.kubernetes.io/"),
                Some("current-metrics" | "conditions")
            );
        hpa_status || self.starts_with(&["status"])
    }

    pub(crate) fn is_opaque(&self) -> bool {
        self.names().any(|name| {
            OPAQUE.contains(&name) || name.starts_with("values") || name.ends_with("Values")
        })
    }

    pub(crate) fn is_private(&self) -> bool {
        self.names()
            .map(str::to_lowercase)
            .any(|name| PRIVATE.iter().any(|ending| name.ends_with(ending)))
    }

    /// Whether it lies where a workload has its pod template. The kind decides whether it is one.
    pub(crate) fn is_in_template(&self) -> bool {
        self.starts_with(&["spec", "template", "metadata"])
            || self.starts_with(&["spec", "template", "spec"])
    }

    /// The name of a ConfigMap or a Secret in a pod template.
    pub(crate) fn names_pod_configuration(&self) -> bool {
        let holder = self.parent().last_name().to_lowercase();
        self.is_in_template()
            && matches!(self.last_name(), "name" | "secretName")
            && ["configmap", "secret"].iter().any(|kind| holder.starts_with(kind))
    }

    /// The keys and list positions that lead to this field in `object`.
    /// `None` when the path goes through a list item that the object lacks.
    pub(crate) fn steps_in(&self, object: &Value) -> Option<Vec<String>> {
        let mut node = object;
        let mut steps = Vec::new();
        for segment in self.segments() {
            if let Segment::Field(name) = segment {
                node = &node[name];
                steps.push(name.clone());
            } else {
                let index = segment.position(node.as_array()?)?;
                node = &node[index];
                steps.push(index.to_string());
            }
        }
        Some(steps)
    }

    /// The RFC 6901 pointer to this field in `object`.
    pub(crate) fn pointer_in(&self, object: &Value) -> Option<String> {
        let escape = |step: &String| format!("/{}", step.replace('~', "~0").replace('/', "~1"));
        Some(self.steps_in(object)?.iter().map(escape).collect())
    }

    /// What `object` has in this field.
    pub(crate) fn value_in<'a>(&self, object: &'a Value) -> Option<&'a Value> {
        object.pointer(&self.pointer_in(object)?).filter(|value| !value.is_null())
    }

    /// A jq path expression, which unlike a pointer survives a change in a list's order.
    pub(crate) fn jq(&self) -> String {
        let mut stages = Vec::new();
        let mut stage = String::new();
        for segment in self.segments() {
            let dot = if stage.is_empty() { "." } else { "" };
            let test = match segment {
                Segment::Field(name) if is_identifier(name) => {
                    stage += &format!(".{name}");
                    continue;
                }
                Segment::Field(name) => {
                    stage += &format!("{dot}[{}]", Value::from(name.as_str()));
                    continue;
                }
                Segment::Index(index) => {
                    stage += &format!("{dot}[{index}]");
                    continue;
                }
                Segment::Item { key, value } => format!(".{key} == {value}"),
                Segment::Member(member) => format!(". == {}", Value::from(member.as_str())),
            };
            stages.push(format!("{}{dot}[]? | select({test})", std::mem::take(&mut stage)));
        }
        stages.extend((!stage.is_empty()).then_some(stage));
        stages.join(" | ")
    }
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn is_plain(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'))
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, segment) in self.segments().enumerate() {
            match segment {
                Segment::Field(name) if is_plain(name) && position == 0 => f.write_str(name)?,
                Segment::Field(name) if is_plain(name) => write!(f, ".{name}")?,
                Segment::Field(name) | Segment::Member(name) => {
                    write!(f, "[{}]", Value::from(name.as_str()))?;
                }
                Segment::Item { key, value: Value::String(text) } if !text.contains(']') => {
                    write!(f, "[{key}={text}]")?;
                }
                Segment::Item { key, value } => write!(f, "[{key}={value}]")?,
                Segment::Index(index) => write!(f, "[{index}]")?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_list_item_reads_in_each_notation() {
        let item = Segment::Item { key: "name".into(), value: "b".into() };
        let path = Path::of(&["webhooks"]).join(item).field("caBundle");
        let object = json!({"webhooks": [{"name": "a"}, {"name": "b"}]});
        assert_eq!(path.to_string(), "webhooks[name=b].caBundle");
        assert_eq!(path.pointer_in(&object).unwrap(), "/webhooks/1/caBundle");
        assert_eq!(path.pointer_in(&json!({"webhooks": []})), None);
        assert_eq!(path.jq(), r#".webhooks[]? | select(.name == "b") | .caBundle"#);
    }

    #[test]
    fn an_odd_key_is_quoted_in_each_notation() {
        let path = Path::of(&["metadata", "annotations", "example.com/a~\""]);
        assert_eq!(path.to_string(), r#"metadata.annotations["example.com/a~\""]"#);
        assert_eq!(
            path.pointer_in(&json!({})).unwrap(),
            "/metadata/annotations/example.com~1a~0\""
        );
        assert_eq!(path.jq(), r#".metadata.annotations["example.com/a~\""]"#);
    }
}
