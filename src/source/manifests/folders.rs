//! Bundles the files that no kustomization lists.
//!
//! A repository often has a folder for each cluster, with the same objects in each. So folders go
//! together only as long as no object is in two of them.

use std::{collections::BTreeMap, path::Path};

use foldhash::{HashMap, HashSet};

use super::Input;
use crate::model::{manifest::Bundle, object::ObjectId, text::counted};

pub(super) fn bundles(input: &mut Input, files: &[usize]) -> Vec<Bundle> {
    let mut apart = Vec::new();
    let rest = together(input, files.into(), 0, &mut apart);
    let folders = apart.len();
    let bundle = |files: Vec<usize>| Bundle {
        manifests: files.iter().flat_map(|file| input.manifests_in(*file)).cloned().collect(),
        ..Bundle::default()
    };
    let bundles = apart.into_iter().chain([rest]).map(bundle).collect();
    input.notes.extend((folders > 0).then(|| {
        format!(
            "It takes {} for different clusters, since they have objects in common. To check them as one, pipe them in",
            counted(folders, "folder")
        )
    }));
    bundles
}

/// Returns those of the files that go together. All of them share `depth` steps of their folders.
fn together(
    input: &Input,
    files: Vec<usize>,
    depth: usize,
    apart: &mut Vec<Vec<usize>>,
) -> Vec<usize> {
    let mut by_step = BTreeMap::<Option<&Path>, Vec<usize>>::new();
    for file in files {
        let step = input.files[file].folder.iter().nth(depth).map(Path::new);
        by_step.entry(step).or_default().push(file);
    }
    let part = |(step, files): (Option<&Path>, Vec<usize>)| match step {
        Some(_) => together(input, files, depth + 1, apart),
        None => files,
    };
    let mut parts = Vec::from_iter(by_step.into_iter().map(part));
    if parts.len() > 1 {
        let ids = |files: &[usize]| -> HashSet<&ObjectId> {
            let manifests = files.iter().flat_map(|file| input.manifests_in(*file));
            manifests.map(|it| &it.id).filter(|id| !id.kind.is_namespace()).collect()
        };
        let mut counts = HashMap::<_, usize>::default();
        parts.iter().flat_map(|part| ids(part)).for_each(|id| *counts.entry(id).or_default() += 1);
        apart.extend(parts.extract_if(.., |part| ids(part).iter().any(|id| counts[id] > 1)));
    }
    parts.concat()
}
