//! Says which manifests will loop or stay out of sync. `lint` and `explain` share these checks, and
//! those that need the stored object use it where there is one.

mod autoscalers;
mod duplicates;
mod forms;
mod renders;
mod rivals;

use std::sync::Arc;

pub(crate) use autoscalers::target_of;
use foldhash::{HashMap, HashSet};
pub(crate) use renders::compare_renders;
use serde_json::Value;

use super::cause::{Fit, Grounds};
use crate::{
    core::store::Index,
    model::{
        cause::{Cause, Code},
        finding::Diagnosis,
        manifest::{Applier, Bundle, Manifest},
        object::{HOOKS, Kind, Path},
        pattern::Pattern,
        tool::{Conflict, Declared, Fix, Patch, Source, SyncSettings, Tool},
    },
};

/// With one of these, Flux does not correct the object.
const LEFT_ALONE: &[(&str, &str)] = &[
    ("kustomize.toolkit.fluxcd.io/ssa", "Ignore"),
    ("kustomize.toolkit.fluxcd.io/reconcile", "disabled"),
    ("helm.toolkit.fluxcd.io/driftDetection", "disabled"),
    ("pipecd.dev/ignore-drift-detection", "true"),
];

/// What is known beside the manifests.
pub(crate) struct Setting<'a> {
    pub(crate) index: &'a Index,
    pub(crate) appliers: &'a [Applier],
    pub(crate) cluster: &'a InCluster,
}

/// What the cluster has beside the manifests' own objects.
#[derive(Default)]
pub(crate) struct InCluster {
    /// Its autoscalers, and the workloads that the manifests' autoscalers scale.
    pub(crate) others: Vec<Manifest>,
    /// Of the custom resources that Argo CD applies on the server, by kind and API version.
    pub(crate) schemas: HashMap<(Arc<Kind>, String), Value>,
    /// The applications that list a CRD, by its name. Argo CD leaves no mark on those.
    pub(crate) crd_sources: HashMap<String, Source>,
}

pub(crate) struct Flaw {
    pub(crate) diagnosis: Diagnosis,
    /// The [`Manifest::number`] and the field at which to show it.
    pub(crate) place: (usize, Path),
}

/// Returns the flaws, and the number of others that a patch may take away.
pub(crate) fn check_manifests(bundles: &[Bundle], setting: &Setting<'_>) -> (Vec<Flaw>, usize) {
    let (mut flaws, mut patched) =
        (duplicates::among_appliers(bundles, setting), HashSet::default());
    let mut uses = HashMap::<_, usize>::default();
    for bundle in bundles {
        let kept = Vec::from_iter(bundle.manifests.iter().filter(|it| it.is_kept_in_sync()));
        let mut found = autoscalers::check(&kept, setting);
        if !bundle.is_kustomized {
            found.extend(duplicates::within(&kept));
        }
        for manifest in &kept {
            let rival = rivals::check(manifest, setting);
            let forms = forms::check(manifest, setting, rival.is_some());
            found.extend(rival.into_iter().chain(forms));
        }
        let by_number = HashMap::from_iter(kept.iter().map(|it| (it.number, *it)));
        by_number.keys().for_each(|number| *uses.entry(*number).or_default() += 1);
        for flaw in found {
            let appliers =
                by_number.get(&flaw.place.0).into_iter().flat_map(|it| setting.appliers_of(it));
            let mut patches = bundle.patches.iter().chain(appliers.flat_map(|it| &it.patches));
            match patches.any(|patch| flaw.may_be_removed_by(patch)) {
                true => drop(patched.insert(flaw.key())),
                false => flaws.push(flaw),
            }
        }
    }
    let mut times = HashMap::<_, usize>::default();
    flaws.retain(|flaw| *times.entry(flaw.key()).and_modify(|it| *it += 1).or_insert(1) == 1);
    for flaw in flaws.iter_mut().filter(|it| it.place.1.is_replicas()) {
        if uses.get(&flaw.place.0).is_some_and(|uses| *uses > times[&flaw.key()]) {
            flaw.diagnosis.causes[0].fix = autoscalers::in_overlay();
        }
    }
    patched.retain(|key| !times.contains_key(key));
    (flaws, patched.len())
}

impl Flaw {
    fn new(
        manifest: &Manifest,
        (pattern, fields): (Pattern, Vec<Path>),
        story: String,
        (code, Grounds { fit, evidence, fix }): (Code, Grounds),
    ) -> Self {
        let stored = manifest.stored_document();
        let diagnosis = Diagnosis {
            pattern,
            object: manifest.id.clone(),
            members: None,
            route: None,
            api_version: manifest.content["apiVersion"].as_str().unwrap_or_default().into(),
            uid: String::new(),
            managers: Vec::new(),
            suspects: Vec::new(),
            users: Vec::new(),
            sources: stored.map(|it| Source::all_of(&it, &[])).unwrap_or_default(),
            restarts_pods: fields.iter().any(Path::is_in_template),
            fields,
            brief: None,
            story,
            causes: vec![Cause { code, certain: fit == Fit::Certain, evidence, fix }],
            stopgap: None,
        };
        Self::of(manifest, diagnosis)
    }

    fn of(manifest: &Manifest, diagnosis: Diagnosis) -> Self {
        let field = diagnosis.fields.first().cloned();
        let field = field.unwrap_or_else(|| Path::of(&["metadata", "name"]));
        Self { diagnosis, place: (manifest.number, field) }
    }

    fn key(&self) -> ((usize, Path), &'static str) {
        (self.place.clone(), self.diagnosis.cause_code())
    }

    /// Another number of replicas is as bad as the first.
    fn may_be_removed_by(&self, patch: &str) -> bool {
        let (field, code) = (&self.place.1, self.diagnosis.cause_code());
        let removes = ["remove", "null", "~"].iter().any(|word| patch.contains(word));
        let is_of_scalers =
            [Code::ReplicasInManifest, Code::SeveralAutoscalers].map(Code::name).contains(&code);
        (patch.contains(field.last_name()) && (removes || !field.is_replicas()))
            || (is_of_scalers && patch.contains("scaleTargetRef"))
    }
}

impl Manifest {
    fn is_kept_in_sync(&self) -> bool {
        let is_left = |(key, value): &(&str, &str)| {
            self.annotation(key).is_some_and(|found| found.eq_ignore_ascii_case(value))
        };
        !(LEFT_ALONE.iter().any(is_left) || HOOKS.iter().any(|key| self.annotation(key).is_some()))
    }

    /// One without edits.
    fn patch(&self) -> Patch {
        let mut patch = Patch::of(self.id.clone(), None);
        patch.file = Some(self.file.to_string());
        patch
    }

    fn removal_of(&self, fields: &[Path]) -> Option<Patch> {
        let remove = |patch: Patch, field| patch.set_in(&self.content, field, Value::Null);
        fields.iter().try_fold(self.patch(), remove)
    }
}

impl Setting<'_> {
    fn appliers_of<'a>(&'a self, manifest: &'a Manifest) -> impl Iterator<Item = &'a Applier> {
        manifest.appliers.iter().map(|place| &self.appliers[*place])
    }

    /// The settings of what is known to apply it. One among the manifests comes before the cluster's.
    fn settings_of<'a>(&'a self, manifest: &'a Manifest) -> Vec<&'a SyncSettings> {
        let mut known = Vec::from_iter(self.appliers_of(manifest).map(|it| &it.settings));
        let listing =
            self.cluster.crd_sources.get(&*manifest.id.name).filter(|_| manifest.id.kind.is_crd());
        let stored = manifest.stored_document();
        for source in stored.iter().flat_map(Source::marked_on).chain(listing.cloned()) {
            let given = self.appliers.iter().map(|it| &it.settings).find(|it| source.is(&it.id));
            known.extend(given.or(self.index.settings_of(&source, &manifest.id)));
        }
        known
    }

    /// Whether whatever applies it leaves the field to other writers. In doubt, it does.
    fn ignores(&self, manifest: &Manifest, field: &Path) -> bool {
        // A HelmRelease applies only what its chart renders.
        let may_apply = |it: &&Applier| {
            (!it.is_placed || manifest.appliers.is_empty())
                && (it.settings.tool != Tool::FLUX_HELM_RELEASE
                    || manifest.folder.as_os_str().is_empty())
        };
        let unplaced = self.appliers.iter().filter(may_apply).map(|it| &it.settings);
        let is_made_once = manifest
            .annotation("kustomize.toolkit.fluxcd.io/ssa")
            .is_some_and(|policy| policy.eq_ignore_ascii_case("IfNotPresent"));
        is_made_once
            || unplaced.chain(self.settings_of(manifest)).any(|it| it.ignores(&manifest.id, field))
    }

    /// The same, or it takes the manifest's empty value for none, as Argo CD's server-side apply does.
    fn overlooks(&self, manifest: &Manifest, field: &Path) -> bool {
        let is_empty = field.value_in(&manifest.content).is_none_or(|value| value == "");
        (is_empty && self.settings_of(manifest).iter().any(|it| it.applies_server_side))
            || self.ignores(manifest, field)
    }

    /// The setting of the tool that has applied it, or else the removal of the fields.
    fn give_up(
        &self,
        manifest: &Manifest,
        fields: &[Path],
        declared: Declared,
        risk: &str,
    ) -> Option<Fix> {
        let of_tool = manifest.stored_document().zip(fields.first().filter(|_| fields.len() == 1));
        let of_tool = of_tool.and_then(|(stored, field)| {
            let source = Source::marked_on(&stored).next()?;
            let conflict = Conflict { declared, ..Conflict::default() };
            source.release(&stored, field, conflict, self.index.setup_of(&source, &stored.id))
        });
        let is_a_setting =
            |fix: &Fix| fix.patch.as_ref().is_some_and(|it| it.target.kind != manifest.id.kind);
        match of_tool.filter(is_a_setting) {
            Some(fix) => Some(fix.risking(risk)),
            None => Some(Fix::patching("", manifest.removal_of(fields)?, risk)),
        }
    }
}
