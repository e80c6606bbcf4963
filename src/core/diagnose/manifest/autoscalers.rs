//! Checks HPAs and ScaledObjects against each other, and against the workloads that they scale.

use foldhash::HashMap;

use super::{Flaw, Setting};
use crate::{
    core::{
        diagnose::{metric_order, scaling},
        store::ScaledObject,
    },
    model::{
        cause::Code,
        limits,
        manifest::Manifest,
        object::{Document, Operation, Path, whole_number},
        pattern::Pattern,
        text::and_list,
        tool::{Declared, Fix, Patch, Source},
    },
};

#[derive(Clone)]
struct Autoscaler<'a> {
    manifest: &'a Manifest,
    /// It is among the manifests, and not only in the cluster.
    is_given: bool,
    /// The name of its HPA.
    hpa: String,
    /// The one size that it allows, if it allows no other.
    fixed_size: Option<i64>,
}

/// The kind and the name of what an HPA or a ScaledObject scales.
pub(crate) fn target_of(manifest: &Manifest) -> Option<(&str, &str)> {
    let (kind, target) = (&manifest.id.kind, &manifest.content["spec"]["scaleTargetRef"]);
    let default_kind = kind.is_scaled_object().then_some("Deployment");
    (kind.is_hpa() || kind.is_scaled_object()).then_some(())?;
    Some((target["kind"].as_str().or(default_kind)?, target["name"].as_str()?))
}

impl<'a> Autoscaler<'a> {
    fn of(manifest: &'a Manifest, is_given: bool) -> Self {
        let (spec, name) = (&manifest.content["spec"], &manifest.id.name);
        let (hpa, [min, max]) = if manifest.id.kind.is_hpa() {
            (
                name.to_string(),
                [
                    whole_number(&spec["minReplicas"]).or(Some(1)),
                    whole_number(&spec["maxReplicas"]),
                ],
            )
        } else {
            let own = spec["advanced"]["horizontalPodAutoscalerConfig"]["name"].as_str();
            let min =
                whole_number(&spec["idleReplicaCount"]).or(whole_number(&spec["minReplicaCount"]));
            (
                own.map_or_else(|| format!("keda-hpa-{name}"), Into::into),
                [min, whole_number(&spec["maxReplicaCount"])],
            )
        };
        Self { manifest, is_given, hpa, fixed_size: min.filter(|_| min == max) }
    }

    fn describe(&self) -> String {
        Patch::of(self.manifest.id.clone(), None).place()
    }

    /// An HPA leaves a workload with no pods alone, and KEDA does not.
    fn changes(&self, replicas: i64) -> bool {
        self.fixed_size != Some(replicas) && (replicas > 0 || !self.manifest.id.kind.is_hpa())
    }
}

/// Where an object is, as far as its manifest says.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place<'a> {
    Namespace(&'a str),
    /// With whether it names a namespace. In one folder, those that do not get that of the others.
    Folder(&'a std::path::Path, bool),
}

/// Its own places or, with `is_other`, those of the objects that may share its namespace.
fn places(manifest: &Manifest, is_other: bool) -> [Place<'_>; 2] {
    let namespace = &*manifest.id.namespace;
    [Place::Namespace(namespace), Place::Folder(&manifest.folder, namespace.is_empty() == is_other)]
}

pub(super) fn check(given: &[&Manifest], setting: &Setting<'_>) -> Vec<Flaw> {
    let all = given
        .iter()
        .map(|it| (*it, true))
        .chain(setting.cluster.others.iter().map(|it| (it, false)));
    let is_paused = |it: &Manifest| {
        it.annotation("autoscaling.keda.sh/paused") == Some("true")
            || it.annotation("autoscaling.keda.sh/paused-replicas").is_some()
    };
    let (mut by_target, mut flaws) = (HashMap::<_, Vec<Autoscaler<'_>>>::default(), Vec::new());
    for (manifest, is_given) in all.clone().filter(|(it, _)| !is_paused(it)) {
        let Some(target) = target_of(manifest) else { continue };
        let new = Autoscaler::of(manifest, is_given);
        let known = places(manifest, true).map(|place| by_target.get(&(target, place)));
        let known = Vec::from_iter(known.into_iter().flatten().flatten().take(limits::FIELDS));
        // KEDA's own HPA, or one that it takes over.
        if known.iter().any(|it| it.hpa == new.hpa) {
            continue;
        }
        // Without a namespace, two folders are more likely two environments.
        let is_near = |it: &Manifest| !it.id.namespace.is_empty() || it.folder == manifest.folder;
        let rival = known.iter().find(|it| it.is_given && is_near(it.manifest));
        flaws.extend(rival.and_then(|rival| several(rival, &new, target)));
        for place in places(manifest, false) {
            by_target.entry((target, place)).or_default().push(new.clone());
        }
    }
    for (workload, is_given) in all {
        let target = (&*workload.id.kind.name, &*workload.id.name);
        let scalers = places(workload, true).map(|place| by_target.get(&(target, place)));
        let mut scalers = scalers.into_iter().flatten().flatten().take(limits::FIELDS);
        flaws.extend(scalers.find_map(|scaler| pinned(workload, is_given, scaler, setting)));
    }
    flaws.extend(given.iter().flat_map(|it| of_scaled_object(it, setting)));
    flaws
}

fn target_field() -> Path {
    Path::of(&["spec", "scaleTargetRef"])
}

fn several(
    first: &Autoscaler<'_>,
    second: &Autoscaler<'_>,
    (kind, name): (&str, &str),
) -> Option<Flaw> {
    let scalers = and_list([first.describe(), second.describe()]);
    let manifest = if second.is_given { second.manifest } else { first.manifest };
    Some(Flaw::new(
        manifest,
        (Pattern::Fight, vec![target_field()]),
        format!("{kind} \"{name}\" has two autoscalers"),
        (Code::SeveralAutoscalers, scaling::scaled_by_all(&scalers)?),
    ))
}

/// The count that a GitOps tool has applied to a stored workload, and that tool.
fn applied_replicas(stored: &Document<'_>, replicas: &Path) -> Option<(i64, Source)> {
    let source = Source::marked_on(stored).next()?;
    let is_applied = stored.entries.iter().any(|entry| {
        entry.operation == Operation::Apply
            && source.writes_as(&entry.manager, stored)
            && entry.fields().claim(replicas).is_some()
    });
    let manifest = if is_applied { stored.tree() } else { stored.last_applied()? };
    Some((whole_number(replicas.value_in(&manifest)?)?, source))
}

fn pinned(
    workload: &Manifest,
    is_given: bool,
    scaler: &Autoscaler<'_>,
    setting: &Setting<'_>,
) -> Option<Flaw> {
    let field = Path::of(&["spec", "replicas"]);
    let (count, declarer) = if is_given {
        (whole_number(field.value_in(&workload.content)?)?, None)
    } else {
        let stored = workload.stored_document().filter(|_| scaler.is_given)?;
        applied_replicas(&stored, &field).map(|(count, source)| (count, Some(source)))?
    };
    (scaler.changes(count) && !setting.ignores(workload, &field)).then_some(())?;
    let fields = vec![field];
    let name = declarer.as_ref().map_or_else(|| workload.file.to_string(), Source::to_string);
    let mut fix = setting.give_up(workload, &fields, Declared::Value, scaling::DROP_TO_ONE)?;
    if declarer.is_some() && fix.patch.as_ref().is_some_and(|it| it.target == workload.id) {
        let removal = Patch::of(workload.id.clone(), declarer).remove(&["spec", "replicas"]);
        fix = Fix::patching("", removal, scaling::DROP_TO_ONE);
    }
    let grounds = scaling::pinned_by(&name, &scaler.describe(), fix)?;
    let story = format!("{name} sets spec.replicas, and so does {}", scaler.describe());
    let flaw =
        Flaw::new(workload, (Pattern::Fight, fields), story, (Code::ReplicasInManifest, grounds));
    Some(if is_given {
        flaw
    } else {
        Flaw { place: (scaler.manifest.number, target_field()), ..flaw }
    })
}

/// For replicas in a base that other overlays use without an autoscaler.
pub(super) fn in_overlay() -> Fix {
    Fix::new(
        "Have the kustomization that adds the autoscaler remove spec.replicas with a patch. Other overlays need the count, so leave it in this file",
        scaling::DROP_TO_ONE,
    )
}

fn of_scaled_object(manifest: &Manifest, setting: &Setting<'_>) -> Vec<Flaw> {
    let text = manifest.id.kind.is_scaled_object().then(|| manifest.content.to_string());
    let Some(object) = text.as_deref().and_then(|text| Document::parse(text, None).ok()) else {
        return Vec::new();
    };
    let scaled_object = ScaledObject::of(&object);
    let idle = scaled_object.idle_replicas.filter(|idle| *idle > 0).and_then(|idle| {
        let fields = vec![Path::of(&["spec", "idleReplicaCount"])];
        let story = "KEDA and its own HPA take turns to scale the idle workload".into();
        let grounds = scaling::idle_above_zero(manifest.patch(), idle)?;
        Some(Flaw::new(
            manifest,
            (Pattern::Flapping, fields),
            story,
            (Code::KedaIdleReplicas, grounds),
        ))
    });
    let reorders = setting.index.server.stores_hpas_as_v1 == Some(true);
    let order = metric_order::of_triggers(&scaled_object, manifest.patch()).filter(|_| reorders);
    let order = order.map(|grounds| {
        let fields = vec![Path::of(&["spec", "triggers"])];
        let story = "KEDA rewrites its HPA again and again".into();
        Flaw::new(manifest, (Pattern::Noop, fields), story, (Code::HpaMetricOrder, grounds))
    });
    idle.into_iter().chain(order).collect()
}
