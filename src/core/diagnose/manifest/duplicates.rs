//! Checks for an object that is declared twice for one cluster.

use foldhash::HashMap;

use super::{Flaw, Setting};
use crate::{
    core::diagnose::{cause::Fit, contested},
    model::{
        cause::Code,
        manifest::{Bundle, Manifest},
        object::ObjectId,
        pattern::Pattern,
    },
};

fn twice(manifest: &Manifest, fit: Fit, story: String, evidence: &str) -> Option<Flaw> {
    let grounds = fit.because(evidence, contested::declare_once())?;
    Some(Flaw::new(manifest, (Pattern::Fight, Vec::new()), story, (Code::DeclaredTwice, grounds)))
}

pub(super) fn within(manifests: &[&Manifest]) -> Vec<Flaw> {
    let mut firsts = HashMap::<&ObjectId, &Manifest>::default();
    let again = manifests.iter().filter_map(|manifest| {
        let first = *firsts.entry(&manifest.id).or_insert(manifest);
        let is_alike = first.content == manifest.content;
        // Many files begin with their namespace, so that each can be applied alone.
        let is_harmless =
            is_alike && (first.file == manifest.file || manifest.id.kind.is_namespace());
        (!is_harmless).then_some(())?;
        let story = match first.file == manifest.file {
            true => format!("{} declares it twice", first.file),
            false => format!("{} declares it, and so does {}", manifest.file, first.file),
        };
        let evidence = match is_alike {
            true => {
                "The two are alike, but two applications that apply them fight over their marks."
            }
            false => "The two differ, so each undoes the other whenever both are applied.",
        };
        twice(manifest, Fit::certain_if(first.file == manifest.file), story, evidence)
    });
    again.collect()
}

/// Those that two applications or Kustomizations among the manifests apply to one cluster.
pub(super) fn among_appliers(bundles: &[Bundle], setting: &Setting<'_>) -> Vec<Flaw> {
    let (mut firsts, mut flaws) = (HashMap::default(), Vec::new());
    let manifests = bundles.iter().filter(|it| !it.is_renamed).flat_map(|it| &it.manifests);
    for manifest in manifests.filter(|it| it.is_kept_in_sync()) {
        for applier in setting.appliers_of(manifest).filter(|it| it.patches.is_empty()) {
            let ObjectId { kind, namespace, name, .. } = &manifest.id;
            let lacks_one = namespace.is_empty() && !kind.has_no_namespace();
            let namespace = applier.namespace.as_deref().filter(|_| lacks_one).unwrap_or(namespace);
            // Flux substitutes variables, each Kustomization its own.
            if name.contains("${") || namespace.contains("${") {
                continue;
            }
            let key = (&applier.destination, kind, namespace, name);
            let first = *firsts.entry(key).or_insert(&applier.settings);
            if first.id != applier.settings.id {
                let story = format!(
                    "{} applies it, and so does {}",
                    applier.settings.source(),
                    first.source()
                );
                let evidence = "Each puts its own mark on the object, so they fight even if their manifests are alike.";
                flaws.extend(twice(manifest, Fit::Certain, story, evidence));
            }
        }
    }
    flaws
}
