//! What a request asks for, in the terms that the API server's counters and audit log share.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{
    object::ObjectId,
    request::{Target, Verb},
};

/// The verbs of RBAC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum ApiVerb {
    Get,
    List,
    Watch,
    Create,
    Update,
    Patch,
    Delete,
}

impl ApiVerb {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Get => "get",
            Self::List => "list",
            Self::Watch => "watch",
            Self::Create => "create",
            Self::Update => "update",
            Self::Patch => "patch",
            Self::Delete => "delete",
        }
    }

    /// Also reads the HTTP methods, by which the counters go.
    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "get" | "GET" | "head" | "HEAD" => Self::Get,
            "list" | "LIST" => Self::List,
            "watch" | "WATCH" => Self::Watch,
            "create" | "POST" => Self::Create,
            "update" | "PUT" => Self::Update,
            "patch" | "PATCH" | "APPLY" => Self::Patch,
            "delete" | "deletecollection" | "DELETE" => Self::Delete,
            _ => return None,
        })
    }

    pub(crate) fn as_write(self) -> Option<Verb> {
        Verb::named(self.name())
    }

    pub(crate) fn is_read(self) -> bool {
        self <= Self::Watch
    }

    pub(crate) fn edits(self) -> bool {
        matches!(self, Self::Update | Self::Patch)
    }
}

impl From<Verb> for ApiVerb {
    fn from(verb: Verb) -> Self {
        match verb {
            Verb::Create => Self::Create,
            Verb::Update | Verb::UpdateOrPatch => Self::Update,
            Verb::Patch => Self::Patch,
            Verb::Delete => Self::Delete,
        }
    }
}

/// A resource in any version, such as `deployments.apps`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct GroupResource {
    pub(crate) group: Arc<str>,
    pub(crate) plural: Arc<str>,
}

impl GroupResource {
    pub(crate) fn new(group: &str, plural: &str) -> Self {
        Self { group: group.into(), plural: plural.into() }
    }

    pub(crate) fn is(&self, group: &str, plural: &str) -> bool {
        *self.plural == *plural && *self.group == *group
    }

    /// Whether it is of one of the aggregated APIs that serve readings, which cannot be watched.
    pub(crate) fn is_metrics(&self) -> bool {
        self.group.ends_with("metrics.k8s.io")
    }

    pub(crate) fn is_events(&self) -> bool {
        self.is("", "events") || self.is("events.k8s.io", "events")
    }
}

impl fmt::Display for GroupResource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dot = if self.group.is_empty() { "" } else { "." };
        write!(f, "{}{dot}{}", self.plural, self.group)
    }
}

/// A verb on a resource.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Route {
    pub(crate) resource: GroupResource,
    pub(crate) subresource: Arc<str>,
    pub(crate) verb: ApiVerb,
}

/// Stands for the resource of `/api`, `/apis` and `/openapi`. No real one has brackets.
const DISCOVERY: &str = "(discovery)";

impl Route {
    pub(crate) fn new(verb: ApiVerb, group: &str, plural: &str, subresource: &str) -> Self {
        Self { verb, resource: GroupResource::new(group, plural), subresource: subresource.into() }
    }

    /// For a path that is about no resource. Any but discovery is known only by its first step, as
    /// the rest is whatever the client likes.
    pub(crate) fn of_path(path: &str) -> (Self, Address) {
        let (plural, name) = match path.trim_start_matches('/').split('/').next() {
            Some("api" | "apis" | "openapi") => (DISCOVERY.into(), path),
            first => (format!("/{}", first.unwrap_or_default()), ""),
        };
        let address = Address { namespace: Arc::default(), name: name.into() };
        (Self::new(ApiVerb::Get, "", &plural, ""), address)
    }

    /// Stands for requests of any verb to any resource, which the server counts together.
    pub(crate) fn catch_all(what: &str) -> Self {
        Self::new(ApiVerb::Get, "", &format!("({what})"), "")
    }

    pub(crate) fn is_catch_all(&self) -> bool {
        self.resource.plural.starts_with('(') && !self.is_discovery()
    }

    pub(crate) fn is_discovery(&self) -> bool {
        self.resource.is("", DISCOVERY)
    }

    /// Whether it is about objects, as opposed to an action such as an eviction, a log or a probe.
    pub(crate) fn is_content(&self) -> bool {
        Target::named(&self.subresource).is_some() && !self.resource.plural.starts_with(['/', '('])
    }

    /// "deployments.apps/status"
    pub(crate) fn resource_name(&self) -> String {
        let slash = if self.subresource.is_empty() { "" } else { "/" };
        format!("{}{slash}{}", self.resource, self.subresource)
    }
}

/// The object or collection that a request goes to. For discovery, the name is the path.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Address {
    pub(crate) namespace: Arc<str>,
    /// Empty for a list or a creation.
    pub(crate) name: Arc<str>,
}

impl Address {
    pub(crate) fn new(route: &Route, namespace: &str, name: &str) -> Self {
        // A request for a Namespace gives its name in both places.
        let namespace = if route.resource.is("", "namespaces") { "" } else { namespace };
        Self { namespace: namespace.into(), name: name.into() }
    }

    /// Whether they are the same, or one is a collection that has the other.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let fit = |a: &str, b: &str| a.is_empty() || b.is_empty() || a == b;
        fit(&self.namespace, &other.namespace) && fit(&self.name, &other.name)
    }
}

impl ObjectId {
    pub(crate) fn address(&self) -> Address {
        Address { namespace: self.namespace.clone(), name: self.name.clone() }
    }
}

/// "shop/web", "shop/*" or "*"
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(
            f,
            "{}{slash}{}",
            self.namespace,
            if self.name.is_empty() { "*" } else { &self.name }
        )
    }
}
