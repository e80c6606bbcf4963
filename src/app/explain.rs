//! `loopwatch explain`: compares manifests with what the cluster stores.

use std::{io, path::PathBuf};

use serde_json::Value;

use super::runtime::block_on;
use crate::{
    core::{diagnose::compare_manifest, store::Index},
    model::{object::Document, text::counted, watch::Failure},
    output::{console::complain, report::Report},
    source::{
        cluster::{Cluster, ConnectError, Login, Survey, SurveyError},
        saved::{self, SavedError},
    },
};

pub(crate) struct Explain {
    pub(crate) files: Vec<PathBuf>,
    /// Of the manifests that name none.
    pub(crate) namespace: Option<String>,
    pub(crate) login: Login,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ExplainError {
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error(transparent)]
    Survey(#[from] SurveyError),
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

impl Explain {
    /// Also returns whether some object could not be read.
    pub(crate) fn execute(self) -> Result<(Report, bool), ExplainError> {
        block_on(self.compare(&self.read()?))?
    }

    fn read(&self) -> Result<Vec<Manifest>, ExplainError> {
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
                        complain("warning", error);
                        continue;
                    }
                    objects => objects?,
                };
                let is_manifest = |object: &Value| {
                    [&object["apiVersion"], &object["kind"], &object["metadata"]["name"]]
                        .iter()
                        .all(|key| key.is_string())
                        && !object["apiVersion"]
                            .as_str()
                            .is_some_and(|version| version.starts_with("kustomize.config.k8s.io/"))
                };
                manifests.extend(
                    objects
                        .into_iter()
                        .filter(is_manifest)
                        .map(|content| Manifest { origin: origin.clone(), content }),
                );
            }
        }
        if manifests.is_empty() { Err(ExplainError::NoManifests) } else { Ok(manifests) }
    }

    async fn compare(&self, manifests: &[Manifest]) -> Result<(Report, bool), ExplainError> {
        let cluster = Cluster::connect(&self.login).await?;
        let default_namespace =
            self.namespace.clone().unwrap_or_else(|| cluster.default_namespace().into());
        let mut survey = Survey::new(cluster);
        let mut index = Index::default();
        index.server = survey.discover().await?;
        let (mut diagnoses, mut searched, mut compared, mut unreadable) =
            (Vec::new(), Vec::new(), 0, false);
        for Manifest { origin, content } in manifests {
            let namespace = content["metadata"]["namespace"].as_str().unwrap_or(&default_namespace);
            let stored = match survey.stored(content, namespace).await {
                Ok(stored) => stored.to_string(),
                Err(failure) => {
                    let [kind, name] = [&content["kind"], &content["metadata"]["name"]]
                        .map(|text| text.as_str().unwrap_or_default());
                    let why = if failure == Failure::NotFound {
                        format!(
                            "the cluster has none in namespace {namespace} under that apiVersion"
                        )
                    } else {
                        failure.to_string()
                    };
                    unreadable |= failure != Failure::NotFound;
                    complain("warning", format!("{origin}: {kind} {name} is not compared: {why}"));
                    continue;
                }
            };
            if content["spec"].get("replicas").is_some() && !searched.contains(&namespace) {
                searched.push(namespace);
                for hpa in survey.hpa_objects(Some(namespace)).await.unwrap_or_default() {
                    Document::parse(&hpa.to_string(), None)
                        .iter()
                        .for_each(|hpa| index.update(hpa));
                }
            }
            if let Ok(object) = Document::parse(&stored, None) {
                diagnoses.extend(compare_manifest(content, origin, &object, &index));
                compared += 1;
            }
        }
        if compared == 0 {
            return Err(ExplainError::NothingCompared);
        }
        let mut report = Report::of(diagnoses);
        report.notes.push(format!(
            "{} in {} of {}.",
            report.headline(),
            compared,
            counted(manifests.len(), "manifest")
        ));
        Ok((report, unreadable))
    }
}
