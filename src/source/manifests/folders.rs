//! Bundles the files that no kustomization lists.
//!
//! A repository often has a folder for each cluster, with the same objects in each. So folders go
//! together only as long as no object is in two of them.

use std::{collections::BTreeMap, path::Path};

use foldhash::{HashMap, HashSet};

use super::Input;
use crate::model::{manifest::Bundle, object::ObjectId};

/// Files of one folder with so many objects in common are alternatives, as `install.yaml` and `ha.yaml` are.
const ALTERNATIVES: usize = 3;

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
            "It takes {folders} folders or files for different clusters, since they have objects in common. To check them as one, pipe them in"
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
    let ids = |files: &[usize]| -> HashSet<&ObjectId> {
        let manifests = files.iter().flat_map(|file| input.manifests_in(*file));
        manifests.map(|it| &it.id).filter(|id| !id.kind.is_namespace()).collect()
    };
    let join = |mut parts: Vec<Vec<usize>>, least_shared: usize, apart: &mut Vec<_>| {
        let mut counts = HashMap::<_, usize>::default();
        parts.iter().flat_map(|part| ids(part)).for_each(|id| *counts.entry(id).or_default() += 1);
        let shared = |part: &[usize]| ids(part).iter().filter(|id| counts[*id] > 1).count();
        apart.extend(parts.extract_if(.., |part| shared(part) >= least_shared));
        parts.concat()
    };
    let mut parts = Vec::new();
    for (step, files) in by_step {
        parts.push(match step {
            Some(_) => together(input, files, depth + 1, apart),
            None => join(files.into_iter().map(|file| vec![file]).collect(), ALTERNATIVES, apart),
        });
    }
    if parts.len() == 1 { parts.concat() } else { join(parts, 1, apart) }
}
