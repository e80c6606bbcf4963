//! What a user wants of one report: which findings, which values, and the verdicts on what.

use std::{fmt, str::FromStr, sync::Arc};

use kube::core::{Selector, SelectorExt};
use wildmatch::WildMatch;

use super::{
    config::{kind_and_group, kind_matches},
    finding::Finding,
    object::{Document, Kind, ObjectId},
    watch::Resource,
};

#[derive(Clone, Debug, Default)]
pub(crate) struct Wishes {
    pub(crate) question: Option<Question>,
    pub(crate) shows_values: bool,
    pub(crate) filter: Filter,
}

/// Which findings a report has. Each part that is given must match, by any of its values.
#[derive(Clone, Debug, Default)]
pub(crate) struct Filter {
    pub(crate) labels: Option<Selector>,
    pub(crate) names: Vec<WildMatch>,
    pub(crate) managers: Vec<WildMatch>,
}

impl Filter {
    pub(crate) fn is_by_object(&self) -> bool {
        self.labels.is_some() || !self.names.is_empty()
    }

    /// Whether it is by object, and matches that name and the labels of `labelled`.
    pub(crate) fn picks(&self, id: &ObjectId, labelled: &Document<'_>) -> bool {
        let label = |(key, _): (&str, &str)| Some((key.into(), labelled.label(key)?));
        self.is_by_object()
            && (self.names.is_empty() || self.names.iter().any(|glob| glob.matches(&id.name)))
            && self
                .labels
                .iter()
                .all(|it| it.matches(&labelled.labels().filter_map(label).collect()))
    }

    pub(crate) fn has_writer<'a>(&self, mut writers: impl Iterator<Item = &'a Arc<str>>) -> bool {
        self.managers.is_empty()
            || writers.any(|name| self.managers.iter().any(|glob| glob.matches(name)))
    }
}

/// What `--why` asks.
#[derive(Clone, Debug)]
pub(crate) enum Question {
    Busiest,
    About(ObjectQuery),
}

impl Question {
    pub(crate) fn query(&self) -> Option<&ObjectQuery> {
        if let Self::About(query) = self { Some(query) } else { None }
    }
}

/// `deploy/web`, `deployments.apps/shop/web`, or `Deployment shop/web` as a report prints it.
#[derive(Clone, Debug)]
pub(crate) struct ObjectQuery {
    typed: String,
    kind: String,
    /// The kinds that the cluster says go by that name.
    served_kinds: Vec<Arc<Kind>>,
    namespace: Option<String>,
    name: String,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("name an object as KIND/NAME or KIND/NAMESPACE/NAME, such as deploy/web")]
pub(crate) struct NotAnObject;

impl FromStr for ObjectQuery {
    type Err = NotAnObject;

    fn from_str(text: &str) -> Result<Self, NotAnObject> {
        let typed = text.trim();
        let (kind, rest) =
            typed.split_once(|c: char| c == '/' || c.is_whitespace()).ok_or(NotAnObject)?;
        let (namespace, name) = match Vec::from_iter(rest.split('/').map(str::trim))[..] {
            [name] => (None, name),
            [namespace, name] if !namespace.is_empty() => (Some(namespace.into()), name),
            _ => return Err(NotAnObject),
        };
        if !kind.starts_with(|c: char| c.is_ascii_alphabetic()) || name.is_empty() {
            return Err(NotAnObject);
        }
        Ok(Self {
            typed: typed.into(),
            kind: kind_and_group(kind.into()),
            served_kinds: Vec::new(),
            namespace,
            name: name.into(),
        })
    }
}

impl ObjectQuery {
    /// Only the cluster knows the short names of custom resources.
    pub(crate) fn learn_names_of(&mut self, resource: &Resource) {
        if resource.plural == self.kind || resource.aliases.contains(&self.kind) {
            self.served_kinds.push(resource.kind.clone());
        }
    }

    pub(crate) fn matches(&self, object: &ObjectId) -> bool {
        object.shown_name() == self.name
            && self.namespace.as_deref().is_none_or(|namespace| *namespace == *object.namespace)
            && (self.served_kinds.contains(&object.kind)
                || kind_matches(&WildMatch::new(&self.kind), &object.kind))
    }
}

/// What `show` asks for.
#[derive(Clone, Debug)]
pub(crate) enum FindingQuery {
    /// The start of a finding's id, or of an incident's.
    Id(String),
    Object(ObjectQuery),
}

#[derive(Debug, thiserror::Error)]
#[error("give the id of a finding or an incident, or an object such as deploy/web")]
pub(crate) struct NotAFinding;

impl FromStr for FindingQuery {
    type Err = NotAFinding;

    fn from_str(text: &str) -> Result<Self, NotAFinding> {
        // It may be pasted from a sentence, or from JSON, where a loop that came back has a suffix.
        let text = text.trim().trim_end_matches(['.', ',', ')']);
        let id = text.split('-').next().unwrap_or_default().to_lowercase();
        match text.parse() {
            Ok(object) => Ok(Self::Object(object)),
            _ if id.len() >= 4 && id.chars().all(|c| c.is_ascii_hexdigit()) => Ok(Self::Id(id)),
            _ => Err(NotAFinding),
        }
    }
}

impl FindingQuery {
    pub(crate) fn matches(&self, Finding { diagnosis, incident, .. }: &Finding) -> bool {
        match self {
            Self::Object(query) => query.matches(&diagnosis.object),
            Self::Id(id) => {
                diagnosis.public_id().starts_with(id) || incident.to_string().starts_with(id)
            }
        }
    }
}

impl fmt::Display for ObjectQuery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.typed)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn deployment(namespace: &str, name: &str) -> ObjectId {
        ObjectId::new(Kind::new("apps", "Deployment"), namespace, name)
    }

    fn finds_web(typed: &str) -> bool {
        typed.parse::<ObjectQuery>().unwrap().matches(&deployment("shop", "web"))
    }

    #[test]
    fn an_object_is_found_as_users_would_name_it() {
        for typed in [
            "deploy/web",
            "Deployment/web",
            "deployment.apps/web",
            "deployments.v1.apps/shop/web",
            " Deployment\u{a0} shop/web\r\n",
        ] {
            assert!(finds_web(typed), "{typed}");
        }
        for typed in ["sts/web", "deploy/we", "deploy/bank/web", "deployments.example.com/web"] {
            assert!(!finds_web(typed), "{typed}");
        }
    }

    #[test]
    fn other_text_is_refused() {
        for typed in
            ["", "web", "deploy/", "/web", "./web", "deploy//web", "apps/v1/Deployment/web"]
        {
            assert_eq!(typed.parse::<ObjectQuery>().err(), Some(NotAnObject), "{typed}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn an_object_is_found_as_a_report_prints_it(namespace in "[a-z-]{0,5}", name in "[a-zé:.*0-9-]{1,9}") {
            let object = deployment(&namespace, &name);
            prop_assert!(object.to_string().parse::<ObjectQuery>().unwrap().matches(&object));
        }
    }
}
