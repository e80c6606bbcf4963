//! Finds the applications, Kustomizations and HelmReleases among the manifests, and what each applies.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use serde_json::{Value, json};

use super::{Input, kustomize::Rooted, tidy};
use crate::model::{
    manifest::{Applier, Manifest},
    object::Document,
    tool::{Source, SyncSettings, Tool},
};

const IGNORED_EVERYWHERE: &str = "resource.customizations.ignoreDifferences.";

/// The manifest, or an application that stands for an ApplicationSet or for Argo CD's own settings.
fn as_applier(manifest: &Manifest) -> Option<Value> {
    let (kind, content) = (&manifest.id.kind, &*manifest.content);
    let application = |metadata: &Value, spec: &Value| {
        let metadata = json!({"name": manifest.id.name, "annotations": metadata["annotations"]});
        json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec})
    };
    if kind.is("argoproj.io", "ApplicationSet") {
        let template = &content["spec"]["template"];
        Some(application(&template["metadata"], &template["spec"]))
    } else if kind.is("", "ConfigMap") && &*manifest.id.name == "argocd-cm" {
        let rules = content["data"]
            .as_object()?
            .iter()
            .filter_map(|(key, text)| rule_in(key, text.as_str()?));
        Some(application(&Value::Null, &json!({"ignoreDifferences": Value::from_iter(rules)})))
    } else {
        Source::with_id(&manifest.id).map(|_| content.clone())
    }
}

/// One of `argocd-cm`'s settings as an entry of `ignoreDifferences`.
fn rule_in(key: &str, text: &str) -> Option<Value> {
    let setting = || serde_saphyr::from_str::<Value>(text).ok().filter(Value::is_object);
    let (mut rule, (group, kind)) = match key.strip_prefix(IGNORED_EVERYWHERE) {
        Some("all") => (setting()?, ("*", "*")),
        Some(kind) => (setting()?, kind.split_once('_').unwrap_or(("", kind))),
        None if key == "resource.compareoptions" && setting()?["ignoreAggregatedRoles"] == true => {
            (json!({"jsonPointers": ["/rules"]}), ("rbac.authorization.k8s.io", "ClusterRole"))
        }
        None => return None,
    };
    (rule["group"], rule["kind"]) = (group.into(), kind.into());
    Some(rule)
}

/// Returns it with each of its paths, and whether that includes the folders below.
fn read(manifest: &Manifest, folder: &Path) -> Option<(Applier, Vec<(PathBuf, bool)>)> {
    let content = as_applier(manifest)?;
    let text = content.to_string();
    let mut settings = SyncSettings::of(&Document::parse(&text, None).ok()?)?;
    settings.id.namespace = manifest.id.namespace.clone();
    let spec = &content["spec"];
    let sources = spec["sources"].as_array().into_iter().flatten().chain([&spec["source"], spec]);
    let path = |source: &Value| {
        let recurses = settings.tool != Tool::ARGO_CD || source["directory"]["recurse"] == true;
        Some((tidy(Path::new(source["path"].as_str()?.trim_start_matches('/'))), recurses))
    };
    let paths = sources.clone().filter_map(path).collect();
    // Anything that picks or renames objects counts as a patch.
    let edits = ["patches", "kustomize", "namePrefix", "nameSuffix", "components"];
    let patches = sources.clone().flat_map(|it| edits.map(|key| &it[key]));
    let filters = sources.flat_map(|it| ["include", "exclude"].map(|key| &it["directory"][key]));
    let patches = patches.chain(filters).chain([&spec["postRenderers"]]).filter(|it| !it.is_null());
    let to = &spec["destination"];
    // Each cluster's folder tends to call its own cluster by the same address.
    let destination = json!([
        folder.to_string_lossy(),
        to["server"],
        to["name"],
        spec["kubeConfig"],
        spec["source"]["repoURL"],
        spec["sourceRef"],
        spec["targetNamespace"],
    ]);
    let applier = Applier {
        is_placed: false,
        destination: destination.to_string(),
        namespace: to["namespace"].as_str().map(Into::into),
        patches: patches.map(Value::to_string).collect(),
        settings,
    };
    Some((applier, paths))
}

/// A path starts at the top of a repository, which is not known, so a folder need only end in it.
pub(super) fn place(input: &mut Input, bundles: Vec<Rooted>) {
    let found = input.manifests.iter().filter_map(|it| read(it, input.folder_of(it)));
    let (mut appliers, paths): (Vec<_>, Vec<_>) = found.unzip();
    let mut by_path = HashMap::<&Path, Vec<(usize, bool)>>::default();
    for (place, paths) in paths.iter().enumerate() {
        paths
            .iter()
            .for_each(|(path, recurses)| by_path.entry(path).or_default().push((place, *recurses)));
    }
    let mut by_folder = HashMap::<PathBuf, Vec<usize>>::default();
    let mut appliers_of = |folder: &Path| {
        let find = || {
            let whole = tidy(&std::path::absolute(folder).unwrap_or_default());
            let mut found = Vec::new();
            for (height, folder) in whole.ancestors().enumerate() {
                // Nothing goes into the folders below a kustomization that it does not list.
                if height > 0 && folder.join("kustomization.yaml").is_file() {
                    break;
                }
                let endings = (0..folder.iter().count())
                    .map(|skip| PathBuf::from_iter(folder.iter().skip(skip)));
                let nearby =
                    endings.flat_map(|ending| by_path.get(&*ending).cloned().unwrap_or_default());
                found
                    .extend(nearby.filter(|(_, recurses)| height == 0 || *recurses).map(|it| it.0));
            }
            found
        };
        by_folder.entry(folder.into()).or_insert_with(find).clone()
    };
    for (root, mut bundle) in bundles {
        for manifest in &mut bundle.manifests {
            manifest.appliers = appliers_of(root.as_deref().unwrap_or(input.folder_of(manifest)));
            manifest.appliers.iter().for_each(|place| appliers[*place].is_placed = true);
        }
        input.bundles.push(bundle);
    }
    input.appliers = appliers;
}
