//! Reads the manifests in files, folders and a command's output, and works out which of them are
//! applied together.

mod appliers;
mod folders;
mod kustomize;
mod lines;
mod render;

use std::{
    collections::BTreeMap,
    io::ErrorKind::InvalidData,
    ops::Range,
    path::{Component, Path, PathBuf},
    sync::Arc,
};

pub(crate) use render::{RenderError, render_twice};
use serde_json::Value;

use super::saved::{self, SavedError};
use crate::model::{
    manifest::{Applier, Bundle, Manifest},
    object::{Kind, ObjectId},
    text::{counted, shell_word},
};

const STANDARD_INPUT: &str = "(standard input)";

/// A text with manifests in it.
struct File {
    name: Arc<str>,
    folder: Arc<Path>,
    text: String,
    /// The numbers of its manifests.
    manifests: Range<usize>,
}

/// Where a manifest is in its file.
struct Address {
    file: usize,
    document: usize,
    /// The way to it from the document's top, if that is a list.
    steps: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Input {
    /// Each of those that were read, by its number.
    pub(crate) manifests: Vec<Manifest>,
    pub(crate) bundles: Vec<Bundle>,
    pub(crate) appliers: Vec<Applier>,
    /// Sentences without their full stop, on what was left out and may matter.
    pub(crate) warnings: Vec<String>,
    pub(crate) notes: Vec<String>,
    files: Vec<File>,
    addresses: Vec<Address>,
    by_path: BTreeMap<PathBuf, usize>,
    /// The folders among a command's arguments, in one of which Helm's templates are.
    charts: Vec<PathBuf>,
    /// For the manifests that name none.
    namespace: String,
    /// The documents in folders that are no manifests.
    others: usize,
}

/// Without `.` and `..`, so that one file has one name.
fn tidy(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut tidy, step| {
        match step {
            Component::CurDir => {}
            Component::ParentDir if tidy.file_name().is_some() => drop(tidy.pop()),
            step => tidy.push(step),
        }
        tidy
    })
}

/// Returns why a document cannot be checked, if it cannot.
fn lack(object: &Value) -> Option<&'static str> {
    if kustomize::is_kustomization(object) {
        Some("it is a kustomization, so pipe in what `kustomize build` makes of it")
    } else if !object["apiVersion"].is_string() || !object["kind"].is_string() {
        Some("it has no apiVersion and kind")
    } else if object["metadata"]["name"].is_null() {
        Some("it has no metadata.name")
    } else {
        (!object["metadata"]["name"].is_string())
            .then_some("its name is no text, so put it in quotes")
    }
}

impl Input {
    /// `namespace` is for the manifests that name none, and may be empty.
    pub(crate) fn read(paths: &[PathBuf], namespace: &str) -> Result<Self, SavedError> {
        let mut input = Self { namespace: namespace.into(), ..Self::default() };
        let mut found = BTreeMap::new();
        for given in paths {
            let files = saved::files_under(given)?;
            found.extend(files.iter().map(|path| (tidy(path), path == given)));
        }
        input.leave_out_charts(&mut found);
        let mut bundles = kustomize::bundles(&mut input, &mut found)?;
        let mut plain = Vec::new();
        for (path, is_named) in found {
            plain.extend(input.file(&path, is_named)?);
        }
        bundles.extend(folders::bundles(&mut input, &plain).into_iter().map(|it| (None, it)));
        appliers::place(&mut input, bundles);
        if input.others > 0 {
            let others = counted(input.others, "other document");
            input.notes.push(format!(
                "It leaves out {others} in the folders, for lack of a kind or a name"
            ));
        }
        Ok(input)
    }

    fn of_text(name: &str, text: String, namespace: &str) -> Result<Self, SavedError> {
        let mut input = Self { namespace: namespace.into(), ..Self::default() };
        input.add(Path::new(name), PathBuf::new(), text, true)?;
        let bundle = Bundle { manifests: input.manifests.clone(), ..Bundle::default() };
        appliers::place(&mut input, vec![(None, bundle)]);
        Ok(input)
    }

    fn leave_out_charts(&mut self, found: &mut BTreeMap<PathBuf, bool>) {
        let charts = found.keys().filter(|path| path.ends_with("Chart.yaml"));
        let charts = Vec::from_iter(charts.filter_map(|path| Some(path.parent()?.to_owned())));
        found.retain(|path, is_named| *is_named || !charts.iter().any(|it| path.starts_with(it)));
        if let Some(first) = charts.first() {
            let folder = shell_word(&Path::new(".").join(first).to_string_lossy());
            self.warnings.push(format!(
                "It leaves out {}. Check each with a command such as `loopwatch lint -- helm template {folder}`",
                counted(charts.len(), "Helm chart")
            ));
        }
    }

    /// Reads a file once, and returns its place. One that is not YAML is an error only if it `is_named`.
    fn file(&mut self, path: &Path, is_named: bool) -> Result<Option<usize>, SavedError> {
        if let Some(known) = self.by_path.get(path) {
            return Ok(Some(*known));
        }
        let (name, folder) = match path.as_os_str() == "-" {
            true => (Path::new(STANDARD_INPUT), PathBuf::new()),
            false => (path, Path::new(".").join(path.parent().unwrap_or(path))),
        };
        match saved::read_text(path).and_then(|text| self.add(name, folder, text, is_named)) {
            // A folder may hold templates and other YAML too.
            Err(error)
                if !is_named
                    && !matches!(&error, SavedError::Read { source, .. } if source.kind() != InvalidData) =>
            {
                self.warnings.push(error.to_string())
            }
            result => {
                result?;
                self.by_path.insert(path.into(), self.files.len() - 1);
            }
        }
        Ok(self.by_path.get(path).copied())
    }

    fn add(
        &mut self,
        name: &Path,
        folder: PathBuf,
        text: String,
        is_named: bool,
    ) -> Result<(), SavedError> {
        let (documents, folder) = (saved::documents(name, &text)?, Arc::<Path>::from(folder));
        let (name, first): (Arc<str>, _) = (name.to_string_lossy().into(), self.manifests.len());
        let objects = documents.into_iter().enumerate().flat_map(|(document, content)| {
            saved::unpack(content)
                .into_iter()
                .map(move |(steps, content)| (document, steps, content))
        });
        for ((document, steps, content), place) in objects.filter(|it| !it.2.is_null()).zip(1..) {
            if let Some(lack) = lack(&content) {
                let kind = content["kind"].as_str().map(|kind| format!(", a {kind},"));
                let warning = || {
                    format!(
                        "{name}: document {place}{} is not compared: {lack}",
                        kind.unwrap_or_default()
                    )
                };
                self.warnings.extend(is_named.then(warning));
                self.others += usize::from(!is_named);
                continue;
            }
            let [version, kind, own] =
                [&content["apiVersion"], &content["kind"], &content["metadata"]["name"]]
                    .map(|text| text.as_str().unwrap_or_default());
            let namespace = content["metadata"]["namespace"].as_str().filter(|it| !it.is_empty());
            let kind = Kind::from_api_version(version, kind);
            let usual = if kind.has_no_namespace() { "" } else { &self.namespace };
            let id = ObjectId::new(kind, namespace.unwrap_or(usual), own);
            self.addresses.push(Address { file: self.files.len(), document, steps });
            self.manifests.push(Manifest {
                number: self.manifests.len(),
                id,
                content: content.into(),
                file: name.clone(),
                folder: folder.clone(),
                appliers: Vec::new(),
                stored: None,
            });
        }
        self.files.push(File { name, folder, text, manifests: first..self.manifests.len() });
        Ok(())
    }

    fn manifests_in(&self, file: usize) -> &[Manifest] {
        &self.manifests[self.files[file].manifests.clone()]
    }
}
