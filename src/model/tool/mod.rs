//! The tools that declare objects: how to recognise each, and how to say a fix in its terms.

mod argo_cd;
mod field;
mod fix;
mod flux;
mod ignore;
mod patch;
mod pipecd;
mod reapplied;
mod role;
mod settings;
mod table;

use std::{borrow::Cow, fmt};

pub(crate) use argo_cd::{argo_cd_knows, frozen_by_respect};
use field::Field;
pub(crate) use field::{Conflict, Declared};
pub(crate) use fix::{Fix, Stopgap};
pub(crate) use ignore::IgnoreRule;
pub(crate) use patch::Patch;
pub(crate) use reapplied::{Named, Reapplied};
pub(crate) use role::{
    is_built_in, is_default_name, is_named_after, may_run_in_a_pod, says_little,
};
pub(crate) use settings::{Setup, SyncSettings};
use table::PROFILES;

use serde::{Deserialize, Serialize};

use super::{
    limits,
    object::{Document, Kind, ObjectId, Path},
    writer::Role,
};

/// A known tool, or the kind of a controlling owner.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Tool {
    /// The `tool` of a finding's sources.
    #[serde(rename = "tool")]
    pub(crate) id: Cow<'static, str>,
    /// What the tool calls the thing that declares an object.
    pub(crate) noun: Cow<'static, str>,
}

impl Tool {
    const fn new(id: &'static str, noun: &'static str) -> Self {
        Self { id: Cow::Borrowed(id), noun: Cow::Borrowed(noun) }
    }

    pub(crate) fn writes_as(&self, manager: &str, object: &Document<'_>) -> bool {
        behind(manager, object).is_some_and(|profile| profile.tool == *self)
    }
}

/// How to recognise a tool at work.
pub(crate) struct Profile {
    tool: Tool,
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
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Source {
    #[serde(flatten)]
    pub(crate) tool: Tool,
    pub(crate) namespace: Option<String>,
    pub(crate) name: String,
}

/// The tool that writes to `object` under this manager name.
pub(crate) fn behind(manager: &str, object: &Document<'_>) -> Option<&'static Profile> {
    PROFILES.iter().find(|profile| {
        let by_kubectl =
            profile.runs_kubectl && matches!(manager, "kubectl" | "kubectl-client-side-apply");
        profile.managers.contains(&manager) || (by_kubectl && (profile.declares)(object).is_some())
    })
}

/// Whether a well-known tool writes under this name.
pub(crate) fn is_known_manager(name: &str) -> bool {
    PROFILES.iter().any(|profile| profile.managers.contains(&name))
}

/// What the tool that writes under this name calls its objects, such as "Flux Kustomization".
pub(crate) fn noun_behind(manager: &str) -> Option<&'static str> {
    PROFILES.iter().find(|profile| profile.managers.contains(&manager)).map(|it| &*it.tool.noun)
}

impl Profile {
    /// The product's name, where its manager name would hide it.
    pub(crate) fn disguised_as(&self, manager: &str) -> Option<&str> {
        (!self.managers.contains(&manager)).then(|| self.tool.noun.split(' ').next()).flatten()
    }

    fn source(&self, object: &Document<'_>) -> Option<Source> {
        let Name { namespace, name } = (self.declares)(object)?;
        let short = |text: String| limits::name(&text).to_owned();
        Some(Source { tool: self.tool.clone(), namespace: namespace.map(short), name: short(name) })
    }
}

impl Source {
    /// Where `object` is declared, the likeliest place first.
    ///
    /// Operators copy labels and annotations to their children, so on an object with a
    /// controlling owner a tool's marks count only if that tool is among `writers`.
    pub(crate) fn all_of(object: &Document<'_>, writers: &[&str]) -> Vec<Self> {
        let owner = object.controller();
        let writes = |profile: &Profile| {
            writers
                .iter()
                .any(|name| behind(name, object).is_some_and(|by| by.tool == profile.tool))
        };
        let mut profiles: Vec<_> =
            PROFILES.iter().filter(|profile| owner.is_none() || writes(profile)).collect();
        profiles.sort_by_key(|profile| !writes(profile));
        let mut sources: Vec<_> =
            profiles.iter().filter_map(|profile| profile.source(object)).collect();
        // Flux installs a HelmRelease through Helm, which adds its own marks.
        if sources.iter().any(|source| source.tool == Tool::FLUX_HELM_RELEASE) {
            sources.retain(|source| source.tool != Tool::HELM);
        }
        if let Some(owner) = owner.as_ref().map(Self::owner) {
            sources.retain(|source| source.tool != owner.tool);
            sources.insert(0, owner);
        }
        sources
    }

    /// The likeliest to declare `object`, where no writer is in question.
    pub(crate) fn first_of(object: &Document<'_>) -> Option<Self> {
        Self::all_of(object, &[]).into_iter().next()
    }

    /// The GitOps tools whose marks `object` carries, whoever put them there.
    pub(crate) fn marked_on(object: &Document<'_>) -> impl Iterator<Item = Self> {
        PROFILES
            .iter()
            .filter(|profile| profile.role == Role::GitOps)
            .filter_map(|profile| profile.source(object))
    }

    /// The Argo CD application that `app.kubernetes.io/instance` would name. Charts set that label too.
    pub(crate) fn by_instance_label(object: &Document<'_>) -> Option<Self> {
        let Name { namespace, name } =
            table::argo_name(limits::name(&object.label(table::INSTANCE_LABEL)?));
        Some(Self { tool: Tool::ARGO_CD, namespace, name })
    }

    /// The same, if Argo CD has written the object and has left no other mark on it.
    pub(crate) fn tracking_by_label(object: &Document<'_>) -> Option<Self> {
        table::is_tracked_by_label(object).then(|| Self::by_instance_label(object))?
    }

    fn owner(owner: &ObjectId) -> Self {
        let tool = if owner.kind.is_scaled_object() {
            Tool::KEDA
        } else {
            Tool { id: "owner".into(), noun: owner.kind.name.to_string().into() }
        };
        Self { tool, namespace: None, name: owner.name.to_string() }
    }

    /// Argo CD's marks leave out its own namespace, so its applications go by their name alone.
    fn named_by(id: &ObjectId, tool: Tool) -> Self {
        let namespace = (tool != Tool::ARGO_CD).then(|| id.namespace.to_string());
        Self { tool, namespace, name: id.name.to_string() }
    }

    /// The source that an application, a Kustomization or a HelmRelease is to its objects.
    pub(crate) fn with_id(id: &ObjectId) -> Option<Self> {
        Some(Self::named_by(id, table::tool_with_kind(&id.kind)?.clone()))
    }

    /// Whether a change to this field shows that a source of this kind has a new revision. A
    /// self-heal adds nothing to an application's history.
    pub(crate) fn takes_a_revision(kind: &Kind, field: &Path) -> bool {
        table::tool_with_kind(kind).is_some_and(|tool| {
            let key = if *tool == Tool::ARGO_CD { "history" } else { "lastAttemptedRevision" };
            field.starts_with(&["status", key])
        })
    }

    /// Whether it may be that application, Kustomization or HelmRelease.
    pub(crate) fn is(&self, id: &ObjectId) -> bool {
        *self.name == *id.name
            && self.namespace.as_ref().is_none_or(|namespace| **namespace == *id.namespace)
            && table::tool_with_kind(&id.kind) == Some(&self.tool)
    }

    /// `namespace/name`, or the name alone.
    pub(crate) fn qualified_name(&self) -> String {
        let prefix = self.namespace.as_ref().map(|namespace| format!("{namespace}/"));
        prefix.unwrap_or_default() + &self.name
    }

    fn profile(&self) -> Option<&'static Profile> {
        PROFILES.iter().find(|profile| profile.tool == self.tool)
    }

    pub(crate) fn is_gitops(&self) -> bool {
        self.profile().is_some_and(|profile| profile.role == Role::GitOps)
    }

    /// Whether `manager` is this source's tool at work.
    pub(crate) fn writes_as(&self, manager: &str, object: &Document<'_>) -> bool {
        self.tool.writes_as(manager, object)
    }

    /// The manager name under which the tool usually writes.
    pub(crate) fn manager(&self) -> Option<&str> {
        self.profile()?.managers.first().copied()
    }

    /// What makes this source's tool leave a field alone, if anything does.
    pub(crate) fn release(
        &self,
        object: &Document<'_>,
        path: &Path,
        conflict: Conflict,
        setup: Setup<'_>,
    ) -> Option<Fix> {
        let release = self.profile()?.release?;
        release(&Field { source: self, object, tree: object.tree(), path, conflict, setup })
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.tool == Tool::PIPECD {
            true => write!(f, "the {} with ID \"{}\"", self.tool.noun, self.name),
            false => write!(f, "{} \"{}\"", self.tool.noun, self.qualified_name()),
        }
    }
}
