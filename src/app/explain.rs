//! `loopwatch explain`: checks manifests as `lint` does, and against what the cluster stores.

use std::{io, path::PathBuf, sync::Arc};

use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};

use super::{
    lint::{self, LintError},
    runtime::block_on,
};
use crate::{
    core::{
        diagnose::{InCluster, Setting, check_manifests, target_of},
        store::Index,
    },
    model::{
        config::Config,
        failure::Failure,
        manifest::Manifest,
        object::{Document, Entry, ObjectId, Operation},
        tool::{Source, Tool},
    },
    output::{console::print_stderr, report::Report},
    source::{
        cluster::{Cluster, ConnectError, Login, ObjectReader, ReadError},
        manifests::Input,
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
    Input(#[from] LintError),
    #[error(
        "no manifest could be compared with a stored object. Check the context, and the namespace with -n"
    )]
    NothingCompared,
    #[error(transparent)]
    System(#[from] io::Error),
}

/// What the cluster has of the manifests, and around them.
struct Survey {
    reader: ObjectReader,
    index: Index,
    /// `None` for an object that is missing or could not be read.
    stored: HashMap<ObjectId, Option<(ObjectId, Arc<str>)>>,
    cluster: InCluster,
    has_listed_applications: bool,
    namespaces: HashSet<Arc<str>>,
    sources: HashSet<Source>,
    warnings: Vec<String>,
    /// Sentences on objects that may exist but could not be read.
    unseen: Vec<String>,
}

impl Explain {
    pub(crate) fn execute(self, config: &Config) -> Result<Report, ExplainError> {
        let input = Input::read(&self.files, self.namespace.as_deref().unwrap_or_default());
        let mut input = lint::filled(input.map_err(LintError::from)?)?;
        let Survey { index, cluster, mut warnings, unseen, .. } =
            block_on(self.survey(&mut input))??;
        input.warnings.append(&mut warnings);
        let setting = Setting { index: &index, appliers: &input.appliers, cluster: &cluster };
        let (flaws, patched) = check_manifests(&input.bundles, &setting);
        let manifests = input.bundles.iter().flat_map(|it| &it.manifests);
        let compared =
            HashSet::from_iter(manifests.filter(|it| it.stored.is_some()).map(|it| it.number));
        if compared.is_empty() && flaws.is_empty() {
            input.warnings.iter().chain(&unseen).for_each(|it| print_stderr("warning", it));
            return Err(ExplainError::NothingCompared);
        }
        let mut report = lint::report(&input, flaws, patched, config);
        report.basis = format!("{}, of which the cluster has {}", report.basis, compared.len());
        report.unseen = unseen;
        Ok(report)
    }

    /// Gives the manifests their stored objects.
    async fn survey(&self, input: &mut Input) -> Result<Survey, ExplainError> {
        let cluster = Cluster::connect(&self.login).await?;
        let default_namespace = cluster.default_namespace().to_owned();
        let mut survey = Survey::new(ObjectReader::new(cluster));
        survey.index.server = survey.reader.discover().await?;
        for manifest in input.bundles.iter_mut().flat_map(|it| &mut it.manifests) {
            if manifest.id.namespace.is_empty() {
                let namespace = self.namespace.as_deref().unwrap_or(&default_namespace);
                manifest.id.namespace = namespace.into();
            }
            survey.add_stored(manifest).await;
            survey.add_for_argo_cd(manifest).await;
        }
        let given = Vec::from_iter(input.bundles.iter().flat_map(|it| &it.manifests));
        let names = HashSet::from_iter(
            given.iter().map(|it| (&*it.id.kind.name, &it.id.namespace, &*it.id.name)),
        );
        for manifest in &given {
            let target = target_of(manifest);
            if target.is_some() || manifest.content["spec"].get("replicas").is_some() {
                survey.add_autoscalers(&manifest.id).await;
            }
            if let Some(target) =
                target.filter(|it| !names.contains(&(it.0, &manifest.id.namespace, it.1)))
            {
                survey.add_target(manifest, target).await;
            }
        }
        // A manifest takes the place of its stored object.
        let is_given = |id: &ObjectId| names.contains(&(&*id.kind.name, &id.namespace, &*id.name));
        survey.cluster.others.retain(|other| {
            let owner = other.stored_document().and_then(|it| it.controller());
            !is_given(&other.id)
                && !owner.is_some_and(|it| it.kind.is_scaled_object() && is_given(&it))
        });
        Ok(survey)
    }
}

impl Survey {
    fn new(reader: ObjectReader) -> Self {
        let (index, stored, cluster, namespaces, sources, warnings, unseen) = Default::default();
        let has_listed_applications = false;
        Self {
            reader,
            index,
            stored,
            cluster,
            has_listed_applications,
            namespaces,
            sources,
            warnings,
            unseen,
        }
    }

    async fn add_stored(&mut self, manifest: &mut Manifest) {
        let wanted = manifest.id.clone();
        if !self.stored.contains_key(&wanted) {
            let skip =
                format!("{}: {} {} is not compared", manifest.file, wanted.kind.name, wanted.name);
            let found = match self.reader.stored(&manifest.content, &wanted.namespace).await {
                Ok(object) => self.keep(&object).await,
                Err(Failure::NotFound) => {
                    let place = format!("in namespace {} under that apiVersion", wanted.namespace);
                    self.warnings.push(format!("{skip}: the cluster has none {place}"));
                    None
                }
                Err(failure) => {
                    self.unseen.push(format!("{skip}: {failure}."));
                    None
                }
            };
            self.stored.insert(wanted.clone(), found.and_then(|it| Some((it.id, it.stored?))));
        }
        if let Some((id, stored)) = self.stored[&wanted].clone() {
            (manifest.id, manifest.stored) = (id, Some(stored));
        }
    }

    /// Argo CD compares without a CRD's defaults, and does not mark the CRDs that it applies.
    async fn add_for_argo_cd(&mut self, manifest: &Manifest) -> Option<()> {
        let (kind, stored) = (&manifest.id.kind, manifest.stored_document()?);
        let is_by_argo_cd = |entry: &&Entry<'_>| Tool::ARGO_CD.writes_as(&entry.manager, &stored);
        let mut entries = stored.entries.iter().filter(is_by_argo_cd);
        let version = (kind.clone(), stored.api_version.clone());
        if kind.is_crd() {
            entries.next().filter(|_| !self.has_listed_applications)?;
            self.has_listed_applications = true;
            let applications = self.reader.applications().await.inspect_err(|failure| {
                self.warnings.push(format!("It is not known what applies the CRDs: {failure}"))
            });
            for application in applications.ok()? {
                self.add_crds_of(&application);
            }
        } else if kind.is_custom() && !self.cluster.schemas.contains_key(&version) {
            entries.find(|entry| entry.operation == Operation::Apply)?;
            let schema =
                self.reader.schema(kind, &stored.api_version).await.inspect_err(|failure| {
                    self.warnings
                        .push(format!("The defaults of {} are not known: {failure}", kind.name))
                });
            self.cluster.schemas.insert(version, schema.unwrap_or_default());
        }
        Some(())
    }

    fn add_crds_of(&mut self, application: &Value) -> Option<()> {
        let resources = application["status"]["resources"].as_array()?.iter();
        let mut crds = resources.filter(|it| it["kind"] == "CustomResourceDefinition").peekable();
        let text = crds.peek().map(|_| application.to_string())?;
        let document = Document::parse(&text, None).ok()?;
        self.index.update(&document);
        let source = Source::with_id(&document.id)?;
        let names = crds.filter_map(|it| it["name"].as_str());
        self.cluster.crd_sources.extend(names.map(|name| (name.into(), source.clone())));
        Some(())
    }

    /// Also reads the settings of the tool that applies it.
    async fn keep(&mut self, object: &Value) -> Option<Manifest> {
        let text = object.to_string();
        let document = Document::parse(&text, None).inspect_err(|problem| {
            self.unseen
                .push(format!("The cluster has sent an object that cannot be read: {problem}."))
        });
        let document = document.ok()?;
        for source in Source::marked_on(&document).filter(|it| self.sources.insert(it.clone())) {
            match self.reader.settings_of(&source).await {
                Ok(found) => {
                    let texts = found.iter().map(Value::to_string);
                    texts.for_each(|it| {
                        Document::parse(&it, None).iter().for_each(|it| self.index.update(it))
                    });
                }
                Err(failure) => {
                    self.warnings.push(format!("It is not known what {source} ignores: {failure}"))
                }
            }
        }
        Some(Manifest {
            number: usize::MAX,
            id: document.id,
            content: object.clone().into(),
            file: "the cluster".into(),
            folder: PathBuf::new().into(),
            appliers: Vec::new(),
            stored: Some(text.as_str().into()),
        })
    }

    async fn add_autoscalers(&mut self, near: &ObjectId) {
        if !self.namespaces.insert(near.namespace.clone()) {
            return;
        }
        match self.reader.hpa_objects(Some(&near.namespace)).await {
            Ok(hpas) => {
                for hpa in hpas {
                    let hpa = self.keep(&hpa).await;
                    self.cluster.others.extend(hpa);
                }
            }
            Err(error) => {
                self.warnings.push(format!("replicas are not compared with HPAs: {error}"))
            }
        }
    }

    async fn add_target(&mut self, autoscaler: &Manifest, (kind, name): (&str, &str)) {
        let version = autoscaler.content["spec"]["scaleTargetRef"]["apiVersion"].as_str();
        let wanted = json!({"apiVersion": version.unwrap_or("apps/v1"), "kind": kind, "metadata": {"name": name}});
        match self.reader.stored(&wanted, &autoscaler.id.namespace).await {
            Ok(target) => {
                let target = self.keep(&target).await;
                self.cluster.others.extend(target);
            }
            Err(Failure::NotFound) => {}
            Err(failure) => self
                .warnings
                .push(format!("The replicas of {kind} {name} are not known: {failure}")),
        }
    }
}
