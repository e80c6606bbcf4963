//! `loopwatch explain`: compares manifests with what the cluster stores.

use std::{io, path::PathBuf};

use serde_json::Value;

use super::runtime::block_on;
use crate::{
    core::{diagnose::compare_manifest, store::Index},
    model::{
        config::Config, failure::Failure, finding::Diagnosis, object::Document, text::counted,
    },
    output::{console::print_stderr, report::Report},
    source::{
        cluster::{Cluster, ConnectError, Login, ObjectReader, ReadError},
        saved::{self, SavedError},
    },
};

pub(crate) struct Explain {
    pub(crate) files: Vec<PathBuf>,
    /// The namespace for manifests that name none.
    pub(crate) namespace: Option<String>,
    pub(crate) login: Login,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ExplainError {
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Saved(#[from] SavedError),
    #[error(
        "there is no manifest with an apiVersion, a kind and a name. Render a chart or a kustomization first"
    )]
    NoManifests,
    #[error(
        "no manifest could be compared with a stored object. Check the context, and the namespace with -n"
    )]
    NothingCompared,
    #[error(transparent)]
    System(#[from] io::Error),
}

struct Manifest {
    origin: String,
    content: Value,
}

/// The inputs that were not compared. Each gets a warning at once, and a note in the report.
#[derive(Default)]
struct Skipped {
    notes: Vec<String>,
    /// Notes on objects that may exist but could not be read.
    unseen: Vec<String>,
}

impl Skipped {
    fn add(&mut self, sentence: String) {
        print_stderr("warning", &sentence);
        self.notes.push(sentence + ".");
    }
}

/// Returns why a document cannot be compared, if it cannot.
fn lack(object: &Value) -> Option<&'static str> {
    let api_version = object["apiVersion"].as_str();
    if api_version.is_some_and(|it| it.starts_with("kustomize.config.k8s.io/")) {
        Some("it is a kustomization, so pipe in what `kustomize build` makes of it")
    } else if api_version.is_none() || !object["kind"].is_string() {
        Some("it has no apiVersion and kind")
    } else if object["metadata"]["name"].is_null() {
        Some("it has no metadata.name")
    } else {
        (!object["metadata"]["name"].is_string())
            .then_some("its name is no text, so put it in quotes")
    }
}

impl Explain {
    pub(crate) fn execute(self, config: &Config) -> Result<Report, ExplainError> {
        let mut skipped = Skipped::default();
        let manifests = self.read(&mut skipped)?;
        let (diagnoses, compared) = block_on(self.compare(&manifests, &mut skipped))??;
        let mut report = Report::of(diagnoses, &config.severity);
        let given = counted(manifests.len(), "manifest");
        report.basis = format!("{compared} of {given}");
        report.notes.extend(skipped.notes);
        report.unseen = skipped.unseen;
        Ok(report)
    }

    fn read(&self, skipped: &mut Skipped) -> Result<Vec<Manifest>, ExplainError> {
        let mut manifests = Vec::new();
        for given in &self.files {
            for path in saved::files_under(given)? {
                let origin = if path.as_os_str() == "-" {
                    "the manifest".into()
                } else {
                    path.display().to_string()
                };
                let objects = match saved::read(&path) {
                    // A folder may hold templates and other YAML too.
                    Err(error @ SavedError::Invalid { .. }) if path != *given => {
                        skipped.add(error.to_string());
                        continue;
                    }
                    objects => objects?,
                };
                for (content, place) in objects.into_iter().filter(|it| !it.is_null()).zip(1..) {
                    match lack(&content) {
                        Some(lack) => {
                            let kind = content["kind"].as_str().map(|kind| format!(", a {kind},"));
                            let kind = kind.unwrap_or_default();
                            skipped.add(format!(
                                "{origin}: document {place}{kind} is not compared: {lack}"
                            ));
                        }
                        None => manifests.push(Manifest { origin: origin.clone(), content }),
                    }
                }
            }
        }
        if manifests.is_empty() { Err(ExplainError::NoManifests) } else { Ok(manifests) }
    }

    /// Returns the diagnoses, and how many manifests were compared.
    async fn compare(
        &self,
        manifests: &[Manifest],
        skipped: &mut Skipped,
    ) -> Result<(Vec<Diagnosis>, usize), ExplainError> {
        let cluster = Cluster::connect(&self.login).await?;
        let default_namespace =
            self.namespace.clone().unwrap_or_else(|| cluster.default_namespace().into());
        let mut reader = ObjectReader::new(cluster);
        let mut index = Index::default();
        index.server = reader.discover().await?;
        let (mut diagnoses, mut searched, mut compared) = (Vec::new(), Vec::new(), 0);
        for Manifest { origin, content } in manifests {
            let namespace = content["metadata"]["namespace"].as_str().unwrap_or(&default_namespace);
            let [kind, name] = [&content["kind"], &content["metadata"]["name"]]
                .map(|text| text.as_str().unwrap_or_default());
            let skip = format!("{origin}: {kind} {name} is not compared");
            let stored = reader.stored(content, namespace).await.map(|stored| stored.to_string());
            let object = match stored.as_deref().map(|text| Document::parse(text, None)) {
                Ok(Ok(object)) => object,
                Ok(Err(problem)) => {
                    skipped.unseen.push(format!("{skip}: {problem}."));
                    continue;
                }
                Err(Failure::NotFound) => {
                    skipped.add(format!(
                        "{skip}: the cluster has none in namespace {namespace} under that apiVersion"
                    ));
                    continue;
                }
                Err(failure) => {
                    skipped.unseen.push(format!("{skip}: {failure}."));
                    continue;
                }
            };
            if content["spec"].get("replicas").is_some() && !searched.contains(&namespace) {
                searched.push(namespace);
                let hpas = reader.hpa_objects(Some(namespace)).await.inspect_err(|error| {
                    skipped.add(format!("replicas are not compared with HPAs: {error}"))
                });
                for hpa in hpas.unwrap_or_default() {
                    Document::parse(&hpa.to_string(), None)
                        .iter()
                        .for_each(|hpa| index.update(hpa));
                }
            }
            diagnoses.extend(compare_manifest(content, origin, &object, &index));
            compared += 1;
        }
        if compared == 0 {
            skipped.unseen.iter().for_each(|sentence| print_stderr("warning", sentence));
            return Err(ExplainError::NothingCompared);
        }
        Ok((diagnoses, compared))
    }
}
