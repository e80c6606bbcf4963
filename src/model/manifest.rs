//! Manifests as `lint` and `explain` have read them, and what applies them.

use std::sync::Arc;

use serde_json::Value;

use super::{
    object::{Document, ObjectId, Path},
    tool::SyncSettings,
};

#[derive(Clone, Debug)]
pub(crate) struct Manifest {
    /// Its place among all that were read. A base has one number, however many overlays use it.
    pub(crate) number: usize,
    /// With the namespace that it is applied to, if that is known.
    pub(crate) id: ObjectId,
    pub(crate) content: Arc<Value>,
    pub(crate) file: Arc<str>,
    /// Empty for standard input and a command's output.
    pub(crate) folder: Arc<std::path::Path>,
    /// The places of the [`Applier`]s whose path has it.
    pub(crate) appliers: Vec<usize>,
    /// The object in the cluster, as JSON.
    pub(crate) stored: Option<Arc<str>>,
}

impl Manifest {
    pub(crate) fn annotation(&self, key: &str) -> Option<&str> {
        self.content["metadata"]["annotations"][key].as_str()
    }

    pub(crate) fn stored_document(&self) -> Option<Document<'_>> {
        Document::parse(self.stored.as_ref()?, None).ok()
    }

    pub(crate) fn put_into(&mut self, namespace: &str) {
        if !self.id.kind.has_no_namespace() {
            self.id.namespace = namespace.into();
        }
    }

    pub(crate) fn has(&self, field: &Path) -> bool {
        field.value_in(&self.content).is_some()
    }
}

/// Manifests that are applied together, to one cluster.
#[derive(Clone, Debug, Default)]
pub(crate) struct Bundle {
    pub(crate) manifests: Vec<Manifest>,
    /// The text of each of a kustomization's patches. They are not applied.
    pub(crate) patches: Arc<[String]>,
    /// Kustomize builds it, and itself refuses an object that is there twice.
    pub(crate) is_kustomized: bool,
    /// A kustomization gives its objects other names.
    pub(crate) is_renamed: bool,
}

/// An application, a Kustomization or a HelmRelease among the manifests, or Argo CD's own settings.
#[derive(Debug)]
pub(crate) struct Applier {
    pub(crate) settings: SyncSettings,
    /// Its path has some of the manifests, so it does not apply the others.
    pub(crate) is_placed: bool,
    /// The same for two that apply one repository to one cluster.
    pub(crate) destination: String,
    /// For the manifests that name none.
    pub(crate) namespace: Option<String>,
    pub(crate) patches: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Location {
    pub(crate) file: String,
    pub(crate) line: u64,
}
