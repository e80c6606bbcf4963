//! Finds the applications, Kustomizations and HelmReleases among the manifests, and what each applies.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use serde_json::{Value, json};

use super::{
    Input,
    kustomize::{self, Rooted},
    tidy,
};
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
            .flat_map(|(key, text)| rules_in(key, text.as_str().unwrap_or_default()));
        Some(application(&Value::Null, &json!({"ignoreDifferences": Value::from_iter(rules)})))
    } else {
        Source::with_id(&manifest.id).map(|_| content.clone())
    }
}

/// One of `argocd-cm`'s settings as entries of `ignoreDifferences`.
fn rules_in(key: &str, text: &str) -> Vec<Value> {
    let parsed = |text: &str| serde_saphyr::from_str::<Value>(text).unwrap_or_default();
    let rule = |mut rule: Value, kind: &str, separator| {
        let (group, kind) = kind.split_once(separator).unwrap_or(("", kind));
        let (group, kind) = if kind == "all" { ("*", "*") } else { (group, kind) };
        rule.as_object_mut()?
            .extend([("group".into(), group.into()), ("kind".into(), kind.into())]);
        Some(rule)
    };
    match (key, key.strip_prefix(IGNORED_EVERYWHERE)) {
        (_, Some(kind)) => Vec::from_iter(rule(parsed(text), kind, '_')),
        ("resource.customizations", _) => {
            let by_kind = parsed(text);
            let of_kind = |(kind, it): (&String, &Value)| {
                rule(parsed(it["ignoreDifferences"].as_str()?), kind, '/')
            };
            by_kind.as_object().into_iter().flatten().filter_map(of_kind).collect()
        }
        ("resource.compareoptions", _) if parsed(text)["ignoreAggregatedRoles"] == true => {
            Vec::from_iter(rule(
                json!({"jsonPointers": ["/rules"]}),
                "rbac.authorization.k8s.io/ClusterRole",
                '/',
            ))
        }
        _ => Vec::new(),
    }
}

/// Returns it with each of its paths, and whether that includes the folders below.
fn read(manifest: &Manifest) -> Option<(Applier, Vec<(PathBuf, bool)>)> {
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
    let paths = sources.clone().filter(|_| spec["suspend"] != true).filter_map(path).collect();
    let repositories = Vec::from_iter(
        sources.clone().filter(|it| it["path"].is_string()).map(|it| &it["repoURL"]),
    );
    // Anything that picks or renames objects counts as a patch.
    let edits = ["patches", "kustomize", "namePrefix", "nameSuffix", "components"];
    let patches = sources.clone().flat_map(|it| edits.map(|key| &it[key]));
    let filters = sources.flat_map(|it| ["include", "exclude"].map(|key| &it["directory"][key]));
    let patches = patches.chain(filters).chain([&spec["postRenderers"]]).filter(|it| !it.is_null());
    let to = &spec["destination"];
    // Each cluster's folder tends to call its own cluster by the same address.
    let destination = json!([
        manifest.folder.to_string_lossy(),
        to["server"],
        to["name"],
        spec["kubeConfig"],
        repositories,
        spec["sourceRef"],
        spec["targetNamespace"],
    ]);
    let applier = Applier {
        is_placed: false,
        destination: destination.to_string(),
        namespace: to["namespace"].as_str().or(spec["targetNamespace"].as_str()).map(Into::into),
        patches: patches.map(Value::to_string).collect(),
        settings,
    };
    Some((applier, paths))
}

/// A path starts at the top of a repository, which is not known, so a folder need only end in it.
pub(super) fn place(input: &mut Input, bundles: Vec<Rooted>) {
    let found = input.manifests.iter().filter_map(read);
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
                if height > 0 && kustomize::file_in(folder).is_some() {
                    break;
                }
                let mut endings = (0..folder.iter().count())
                    .map(|skip| PathBuf::from_iter(folder.iter().skip(skip)));
                // `base/web` ends in `web` too, and the longest is the one that is meant.
                let nearby = endings.find_map(|ending| by_path.get(&*ending)).into_iter().flatten();
                found
                    .extend(nearby.filter(|(_, recurses)| height == 0 || *recurses).map(|it| it.0));
            }
            found
        };
        by_folder.entry(folder.into()).or_insert_with(find).clone()
    };
    for (root, mut bundle) in bundles {
        for manifest in &mut bundle.manifests {
            manifest.appliers = appliers_of(root.as_deref().unwrap_or(&manifest.folder));
            manifest.appliers.iter().for_each(|place| appliers[*place].is_placed = true);
            let mut namespaces =
                manifest.appliers.iter().map(|place| appliers[*place].namespace.as_deref());
            if let Some(Some(first)) = namespaces.next()
                && manifest.id.namespace.is_empty()
                && namespaces.all(|other| other == Some(first))
            {
                manifest.put_into(first);
            }
        }
        input.bundles.push(bundle);
    }
    input.appliers = appliers;
}
