//! What shows that a Helm release was upgraded, short of the release's own data, which is a secret.

use serde_json::Value;

use super::{
    finding::digest,
    limits,
    object::{Document, Kind, ObjectId, Path},
};

/// Helm keeps each revision in a Secret, or on request a ConfigMap, named `PREFIX.NAME.v7`.
const PREFIX: &str = "sh.helm.release.v1.";

/// Stands for a release: the start that the names of its Secrets share.
fn release(near: &ObjectId, namespace: &str, name: &str) -> ObjectId {
    let name = format!("{PREFIX}{}.v", limits::name(name));
    ObjectId {
        namespace: limits::name(namespace).into(),
        ..near.neighbour(Kind::new("", "Secret"), &name)
    }
}

pub(crate) fn name_of(release: &ObjectId) -> &str {
    release.name.strip_prefix(PREFIX).and_then(|it| it.strip_suffix(".v")).unwrap_or_default()
}

/// The release and the revision that an object of this name stores.
pub(crate) fn revision_in(id: &ObjectId) -> Option<(ObjectId, u64)> {
    let (name, revision) = id.name.strip_prefix(PREFIX)?.rsplit_once(".v")?;
    let is_storage = id.kind.is_secret() || id.kind.is("", "ConfigMap");
    Some((release(id, &id.namespace, name), revision.parse().ok().filter(|_| is_storage)?))
}

/// The release that an object is a part of.
pub(crate) fn release_of(object: &Document<'_>) -> Option<ObjectId> {
    let name = object.annotation("meta.helm.sh/release-name")?;
    Some(release(&object.id, &object.annotation("meta.helm.sh/release-namespace")?, &name))
}

/// A kind whose status reports on a release. All places are JSON pointers into the object.
struct Reporter {
    group: &'static str,
    kind: &'static str,
    /// The first that is there counts. The last resort is the object's own.
    name: &'static [&'static str],
    namespace: &'static [&'static str],
    /// The release's revision, or else a phase that is `Upgrading` during each upgrade.
    progress: &'static [&'static str],
    /// What changes with the chart or the values, beside the spec.
    inputs: &'static [&'static str],
    /// Whether that covers values from ConfigMaps and Secrets.
    has_all_inputs: bool,
}

const REPORTERS: &[Reporter] = &[
    Reporter {
        group: "helm.toolkit.fluxcd.io",
        kind: "HelmRelease",
        name: &["/status/history/0/name", "/spec/releaseName"],
        namespace: &["/status/storageNamespace", "/spec/storageNamespace"],
        progress: &["/status/history/0/version", "/status/lastReleaseRevision"],
        inputs: &[
            "/status/lastAttemptedRevision",
            "/status/lastAttemptedRevisionDigest",
            "/status/lastAttemptedConfigDigest",
            "/status/lastAttemptedValuesChecksum",
            "/status/lastHandledForceAt",
        ],
        has_all_inputs: true,
    },
    Reporter {
        group: "helm.fluxcd.io",
        kind: "HelmRelease",
        name: &["/status/releaseName"],
        namespace: &["/spec/targetNamespace"],
        progress: &["/status/phase"],
        inputs: &["/status/revision", "/status/lastAttemptedRevision"],
        has_all_inputs: false,
    },
    Reporter {
        group: "helm.crossplane.io",
        kind: "Release",
        name: &["/metadata/annotations/crossplane.io~1external-name"],
        namespace: &["/spec/forProvider/namespace"],
        progress: &["/status/atProvider/revision"],
        inputs: &["/status/patchesSha"],
        has_all_inputs: false,
    },
];

/// What an operator's object says about its release.
pub(crate) struct Reported {
    pub(crate) release: ObjectId,
    pub(crate) progress: Progress,
    /// The field of the status that has the progress.
    pub(crate) field: Path,
    /// A hash of the chart and the values, as far as they show.
    pub(crate) inputs: u64,
    pub(crate) has_all_inputs: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Progress {
    Revision(u64),
    IsUpgrading(bool),
}

impl Reported {
    pub(crate) fn by(object: &Document<'_>) -> Option<Self> {
        let id = &object.id;
        let reporter = REPORTERS.iter().find(|it| id.kind.is(it.group, it.kind))?;
        let tree = object.tree();
        let text = |places: &[&str]| places.iter().find_map(|it| tree.pointer(it)?.as_str());
        let (place, progress) =
            reporter.progress.iter().find_map(|it| Some((it, tree.pointer(it)?)))?;
        let inputs = reporter.inputs.iter().chain(&["/spec"]).filter_map(|it| tree.pointer(it));
        Some(Self {
            release: release(
                id,
                text(reporter.namespace).unwrap_or(&id.namespace),
                text(reporter.name).unwrap_or(&id.name),
            ),
            progress: progress
                .as_u64()
                .map_or(Progress::IsUpgrading(progress == "Upgrading"), Progress::Revision),
            field: Path::of(&Vec::from_iter(place.split('/').skip(1).take(2))),
            inputs: digest(Vec::from_iter(inputs.map(Value::to_string)).iter().map(|it| &**it)),
            has_all_inputs: reporter.has_all_inputs,
        })
    }
}
