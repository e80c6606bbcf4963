//! The tools that declare objects: how to recognise each, and how to say a fix in its terms.

mod fix;
mod role;
mod table;

use std::fmt;

pub(crate) use fix::{Field, Fix};
use serde::{Deserialize, Serialize};
use table::TOOLS;

use super::{
    limits,
    object::{Document, ObjectId, Path},
    writer::Role,
};

pub(crate) struct Tool {
    /// The `tool` of a finding's sources.
    id: &'static str,
    /// What the tool calls the thing that declares an object.
    noun: &'static str,
    managers: &'static [&'static str],
    /// The tool runs kubectl, so only its marks on an object tell it from a person.
    runs_kubectl: bool,
    pub(crate) role: Role,
    /// Reads the tool's marks on an object.
    declares: fn(&Document<'_>) -> Option<Name>,
    /// Makes the tool leave a field to another writer.
    release: Option<fn(&Field<'_>) -> Option<Fix>>,
}

struct Name {
    namespace: Option<String>,
    name: String,
}

/// Where an object is declared, and so where to make a fix.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Source {
    pub(crate) tool: String,
    /// "Argo CD application", or the kind of an owner.
    pub(crate) noun: String,
    pub(crate) namespace: Option<String>,
    pub(crate) name: String,
}

/// The tool that writes to `object` under this manager name.
pub(crate) fn behind(manager: &str, object: &Document<'_>) -> Option<&'static Tool> {
    TOOLS.iter().find(|tool| {
        let by_kubectl =
            tool.runs_kubectl && matches!(manager, "kubectl" | "kubectl-client-side-apply");
        tool.managers.contains(&manager) || (by_kubectl && (tool.declares)(object).is_some())
    })
}

impl Tool {
    /// The product's name, where its manager name would hide it.
    pub(crate) fn disguised_as(&self, manager: &str) -> Option<&'static str> {
        (!self.managers.contains(&manager)).then(|| self.noun.split(' ').next()).flatten()
    }

    fn source(&self, object: &Document<'_>) -> Option<Source> {
        let Name { namespace, name } = (self.declares)(object)?;
        let short = |text: String| limits::name(&text).to_owned();
        Some(Source {
            tool: self.id.into(),
            noun: self.noun.into(),
            namespace: namespace.map(short),
            name: short(name),
        })
    }
}

impl Source {
    /// Where `object` is declared, the likeliest place first.
    ///
    /// Operators copy labels and annotations to their children, so on an object with a
    /// controlling owner a tool's marks count only if that tool is among `writers`.
    pub(crate) fn all_of(object: &Document<'_>, writers: &[&str]) -> Vec<Self> {
        let owner = object.controller();
        let writes = |tool: &Tool| {
            writers.iter().any(|name| behind(name, object).is_some_and(|by| by.noun == tool.noun))
        };
        let mut tools: Vec<_> =
            TOOLS.iter().filter(|tool| owner.is_none() || writes(tool)).collect();
        tools.sort_by_key(|tool| !writes(tool));
        let mut sources: Vec<_> = tools.iter().filter_map(|tool| tool.source(object)).collect();
        // Flux installs a HelmRelease through Helm, which adds its own marks.
        if sources.iter().any(|source| source.noun == table::HELM_RELEASE) {
            sources.retain(|source| source.tool != "helm");
        }
        if let Some(owner) = owner.as_ref().map(Self::owner) {
            sources.retain(|source| source.tool != owner.tool);
            sources.insert(0, owner);
        }
        sources
    }

    /// The GitOps tools whose marks `object` carries, whoever put them there.
    pub(crate) fn marked_on(object: &Document<'_>) -> impl Iterator<Item = Self> {
        TOOLS.iter().filter(|tool| tool.role == Role::GitOps).filter_map(|tool| tool.source(object))
    }

    fn owner(owner: &ObjectId) -> Self {
        let tool = if owner.kind.is_scaled_object() { "keda" } else { "owner" };
        Self {
            tool: tool.into(),
            noun: owner.kind.name.to_string(),
            namespace: None,
            name: owner.name.to_string(),
        }
    }

    fn tool(&self) -> Option<&'static Tool> {
        TOOLS.iter().find(|tool| tool.id == self.tool && tool.noun == self.noun)
    }

    pub(crate) fn is_gitops(&self) -> bool {
        self.tool().is_some_and(|tool| tool.role == Role::GitOps)
    }

    /// Whether `manager` is this source's tool at work.
    pub(crate) fn writes_as(&self, manager: &str, object: &Document<'_>) -> bool {
        behind(manager, object).is_some_and(|tool| tool.id == self.tool && tool.noun == self.noun)
    }

    /// The manager name under which the tool usually writes.
    pub(crate) fn manager(&self) -> Option<&str> {
        self.tool()?.managers.first().copied()
    }

    /// The setting that makes this source's tool leave a field alone, if it has one.
    pub(crate) fn release(&self, object: &Document<'_>, path: &Path) -> Option<Fix> {
        (self.tool()?.release?)(&Field { source: self, object, path })
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} \"{namespace}/{}\"", self.noun, self.name),
            None => write!(f, "{} \"{}\"", self.noun, self.name),
        }
    }
}
