//! Follows kustomizations to the files that they list. It sets their namespace, and builds nothing
//! else: `lint -- kustomize build` gives the exact result.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use serde_json::Value;

use super::{Input, saved, saved::SavedError, tidy};
use crate::model::{
    manifest::{Bundle, Manifest},
    object::ObjectId,
    text::counted,
};

const NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// Kustomizations can list each other, or each list the next one twice.
const MAX_FOLLOWED: usize = 2_000;

/// With the folder of its kustomization, if it has one.
pub(super) type Rooted = (Option<PathBuf>, Bundle);

pub(super) fn is_kustomization(object: &Value) -> bool {
    object["apiVersion"].as_str().is_some_and(|it| it.starts_with("kustomize.config.k8s.io/"))
}

/// The folder's kustomization, under any of the names that Kustomize accepts.
pub(super) fn file_in(folder: &Path) -> Option<PathBuf> {
    NAMES.iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

fn list<'a>(kustomization: &'a Value, keys: &'a [&str]) -> impl Iterator<Item = &'a Value> {
    keys.iter().flat_map(|key| kustomization[key].as_array().into_iter().flatten())
}

#[derive(Default)]
struct Tree {
    /// By their folders.
    kustomizations: BTreeMap<PathBuf, Value>,
    /// The folders and files that a kustomization names.
    named: BTreeSet<PathBuf>,
    /// The resources that are URLs, or are missing.
    absent: BTreeSet<PathBuf>,
    followed: BTreeSet<PathBuf>,
}

/// Returns a bundle for each kustomization that no other lists, and takes their files out of `found`.
pub(super) fn bundles(
    input: &mut Input,
    found: &mut BTreeMap<PathBuf, bool>,
) -> Result<Vec<Rooted>, SavedError> {
    let is_one = |path: &&PathBuf| NAMES.iter().any(|name| path.ends_with(name));
    let mut waiting =
        Vec::from_iter(found.keys().filter(is_one).filter_map(|it| Some(it.parent()?.to_owned())));
    let mut tree = Tree::default();
    while let Some(folder) = waiting.pop() {
        let Some(file) = file_in(&folder).filter(|_| !tree.kustomizations.contains_key(&folder))
        else {
            continue;
        };
        let content = match saved::read(&file) {
            Ok(documents) => documents.into_iter().next().unwrap_or_default(),
            Err(error @ SavedError::Invalid { .. }) if found.get(&file) != Some(&true) => {
                input.warnings.push(error.to_string());
                Value::Null
            }
            Err(error) => return Err(error),
        };
        // Flux's own Kustomization is often saved under that name too.
        if content["apiVersion"].is_string() && !is_kustomization(&content) {
            continue;
        }
        let paths = resources(&folder, &content).chain(patch_files(&folder, &content));
        let paths = Vec::from_iter(paths);
        waiting.extend(paths.iter().filter(|path| Path::new(".").join(path).is_dir()).cloned());
        tree.named.extend(paths.into_iter().chain([file]));
        tree.kustomizations.insert(folder, content);
    }
    // What lies under a kustomization and is not listed is not applied.
    let is_under = |path: &Path| path.ancestors().any(|it| tree.kustomizations.contains_key(it));
    let unlisted = found.extract_if(.., |path, is_named| {
        tree.named.contains(path) || (is_under(path) && !*is_named)
    });
    let unlisted = unlisted.filter(|(path, _)| !tree.named.contains(path)).count();
    input.notes.extend((unlisted > 0).then(|| {
        format!(
            "It leaves out {} under a kustomization, but in no list of resources",
            counted(unlisted, "file")
        )
    }));

    let is_component = |content: &Value| content["kind"] == "Component";
    let folders = tree.kustomizations.iter().filter(|(_, content)| !is_component(content));
    let mut folders = Vec::from_iter(folders.map(|(folder, _)| folder.clone()));
    // Those that only list each other come last.
    folders.sort_by_key(|folder| tree.named.contains(folder));
    let mut bundles = Vec::new();
    for root in folders {
        if !tree.followed.contains(&root) {
            let found = tree.follow(input, &root)?.into_iter();
            bundles.extend(found.map(|bundle| (Some(Path::new(".").join(&root)), bundle)));
        }
    }
    input.notes.extend((!tree.absent.is_empty()).then(|| {
        format!(
            "It leaves out {} of kustomizations that are remote or missing",
            counted(tree.absent.len(), "resource")
        )
    }));
    Ok(bundles)
}

fn renames(kustomization: &Value) -> bool {
    ["namePrefix", "nameSuffix"].iter().any(|key| kustomization[key].is_string())
}

fn resources<'a>(folder: &'a Path, kustomization: &'a Value) -> impl Iterator<Item = PathBuf> {
    let names =
        list(kustomization, &["resources", "bases", "components"]).filter_map(Value::as_str);
    names.map(|name| tidy(&folder.join(name)))
}

const PATCHES: &[&str] = &["patches", "patchesStrategicMerge", "patchesJson6902"];

fn patch_file(folder: &Path, entry: &Value) -> Option<PathBuf> {
    let name = entry.as_str().or(entry["path"].as_str()).filter(|name| !name.contains('\n'))?;
    Some(tidy(&folder.join(name)))
}

fn patch_files<'a>(folder: &'a Path, kustomization: &'a Value) -> impl Iterator<Item = PathBuf> {
    list(kustomization, PATCHES).filter_map(|entry| patch_file(folder, entry))
}

impl Tree {
    /// Each kustomization that gives its objects other names begins a bundle of its own.
    fn follow(&mut self, input: &mut Input, root: &Path) -> Result<Vec<Bundle>, SavedError> {
        let new = |is_renamed| Bundle { is_kustomized: true, is_renamed, ..Bundle::default() };
        let (mut bundles, mut patches) = (vec![new(false)], Vec::new());
        // The outermost namespace wins.
        let mut waiting = vec![(root.to_owned(), None, 0)];
        for _ in 0..MAX_FOLLOWED {
            let Some((folder, outer, mut bundle)) = waiting.pop() else { break };
            let kustomization = &self.kustomizations[&folder];
            let namespace = outer.or(kustomization["namespace"].as_str());
            if renames(kustomization) {
                bundle = bundles.len();
                bundles.push(new(true));
            }
            for entry in list(kustomization, PATCHES) {
                let file = patch_file(&folder, entry).filter(|it| it.is_file());
                let text = file.map(|it| saved::read_text(&it)).transpose()?;
                patches.push(format!("{entry}{}", text.unwrap_or_default()));
            }
            for path in resources(&folder, kustomization) {
                if self.kustomizations.contains_key(&path) {
                    waiting.push((path, namespace, bundle));
                } else if path.is_file() {
                    let file = input.file(&path, false)?;
                    let manifests = file.iter().flat_map(|file| input.manifests_in(*file));
                    bundles[bundle]
                        .manifests
                        .extend(manifests.map(|it| in_namespace(it, namespace)));
                } else {
                    self.absent.insert(path);
                }
            }
            self.followed.insert(folder);
        }
        input.warnings.extend((!waiting.is_empty()).then(|| {
            format!(
                "The kustomization in {} lists itself, or more than {MAX_FOLLOWED} others",
                Path::new(".").join(root).display()
            )
        }));
        let patches = Arc::<[String]>::from(patches);
        let deletions = Vec::from_iter(
            patches.iter().filter(|it| it.contains("$patch") && it.contains("delete")),
        );
        for bundle in &mut bundles {
            let deletes = |patch: &str, id: &ObjectId| {
                patch.contains(&*id.kind.name)
                    && (patch.contains(&*id.name) || patch.contains("\"target\""))
            };
            bundle.manifests.retain(|it| !deletions.iter().any(|patch| deletes(patch, &it.id)));
            bundle.patches = patches.clone();
        }
        Ok(bundles)
    }
}

fn in_namespace(manifest: &Manifest, namespace: Option<&str>) -> Manifest {
    let mut manifest = manifest.clone();
    namespace.into_iter().for_each(|namespace| manifest.put_into(namespace));
    manifest
}
