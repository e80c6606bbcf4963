//! `loopwatch hpa`: explains the size of HPAs in a cluster or in saved files.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    path::PathBuf,
    slice,
};

use super::runtime::block_on;
use crate::{
    core::hpa::{Explanation, explain},
    model::{
        hpa::{Hpa, Inventory},
        text::nearest,
        time::Time,
    },
    output::{
        console::{print, print_stderr},
        hpas, json,
    },
    source::{
        cluster::{Cluster, ConnectError, Login, ObjectReader, ReadError},
        saved::{self, SavedError},
    },
};

pub(crate) struct ExplainHpas {
    pub(crate) name: Option<String>,
    pub(crate) namespace: Option<String>,
    pub(crate) all_namespaces: bool,
    /// Files of saved objects to read in place of a cluster.
    pub(crate) files: Vec<PathBuf>,
    pub(crate) as_json: bool,
    pub(crate) login: Login,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum HpaError {
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Saved(#[from] SavedError),
    #[error(
        "{0} holds no Kubernetes object. Save some with `kubectl get hpa,deploy,pods,events -o yaml`"
    )]
    NoObjects(PathBuf),
    #[error(
        "{0} holds an HPA without a name, a scaleTargetRef or maxReplicas. Is the file cut off?"
    )]
    Incomplete(PathBuf),
    #[error("the files hold no HPA. Add them with `kubectl get hpa -o yaml`")]
    NoHpas,
    #[error("there is no HPA \"{name}\" {scope}. {hint}")]
    NotFound { name: String, scope: String, hint: String },
    #[error(transparent)]
    System(#[from] io::Error),
}

/// The explanations, and where and when they were looked for.
struct Answer {
    explanations: Vec<Explanation>,
    /// The names of the HPAs that were not asked for.
    others: Vec<String>,
    namespace: Option<String>,
    now: Option<Time>,
}

impl ExplainHpas {
    /// Prints the explanations, and returns whether one has a reason.
    pub(crate) fn execute(&self) -> Result<bool, HpaError> {
        let found =
            if self.files.is_empty() { block_on(self.ask_cluster())?? } else { self.read_files()? };
        let Answer { explanations, others, namespace, now } = found;
        let scope = namespace
            .as_ref()
            .map_or_else(|| "in any namespace".into(), |name| format!("in namespace {name}"));
        match self.wanted_name() {
            Some(name) if explanations.is_empty() => {
                let meant = nearest(name, others.iter().map(String::as_str));
                let hint = meant.map_or_else(
                    || "Choose a namespace with -n".into(),
                    |meant| format!("Did you mean \"{meant}\"?"),
                );
                return Err(HpaError::NotFound { name: name.into(), scope, hint });
            }
            None if explanations.is_empty() => {
                print_stderr("note", format!("there is no HPA {scope}"))
            }
            _ => {}
        }
        let in_full = self.name.is_some() || (!self.files.is_empty() && explanations.len() == 1);
        print(|out| {
            if self.as_json {
                writeln!(out, "{}", json::to_text(&hpas::to_json(&explanations)))
            } else if in_full || explanations.is_empty() {
                explanations.iter().try_for_each(|one| hpas::write_in_full(out, one))
            } else {
                hpas::write_table(out, &explanations, namespace.is_none(), now)
            }
        })?;
        Ok(explanations.iter().any(|one| !one.reasons.is_empty()))
    }

    /// `kubectl get -o name` prints `horizontalpodautoscaler.autoscaling/web`.
    fn wanted_name(&self) -> Option<&str> {
        self.name.as_deref()?.rsplit('/').next()
    }

    /// Returns the HPAs that were asked for. The names of the rest go to `others`.
    fn choose(&self, inventory: &Inventory, others: &mut Vec<String>) -> Vec<Hpa> {
        let is_wanted = |hpa: &&Hpa| self.wanted_name().is_none_or(|name| *hpa.id.name == *name);
        let (wanted, rest): (Vec<_>, Vec<_>) = inventory.hpas.iter().partition(is_wanted);
        others.extend(rest.iter().map(|hpa| hpa.id.name.to_string()));
        wanted.into_iter().cloned().collect()
    }

    async fn ask_cluster(&self) -> Result<Answer, HpaError> {
        let cluster = Cluster::connect(&self.login).await?;
        let namespace = self
            .namespace
            .clone()
            .or_else(|| (!self.all_namespaces).then(|| cluster.default_namespace().into()));
        let mut reader = ObjectReader::new(cluster);
        reader.discover().await?;
        let now = Some(jiff::Timestamp::now().into());
        let (mut explanations, mut others) = (Vec::new(), Vec::new());
        for (name, mut inventory) in reader.hpas(namespace.as_deref()).await? {
            let wanted = self.choose(&inventory, &mut others);
            if !wanted.is_empty() {
                reader.add_related(&mut inventory, &wanted).await;
                reader.add_events(&mut inventory, &name).await;
            }
            explanations.extend(
                wanted.into_iter().map(|hpa| explain(hpa.clone(), inventory.around(&hpa), now)),
            );
        }
        Ok(Answer { explanations, others, namespace, now })
    }

    fn read_files(&self) -> Result<Answer, HpaError> {
        // An object that was saved twice counts once, in its later version.
        let mut objects = BTreeMap::new();
        for path in &self.files {
            let mut saved = saved::read(path)?;
            saved.retain(|object| object["kind"].is_string());
            if saved.is_empty() {
                return Err(HpaError::NoObjects(path.clone()));
            }
            for object in saved {
                if object["kind"] == "HorizontalPodAutoscaler" && Hpa::read(&object).is_none() {
                    return Err(HpaError::Incomplete(path.clone()));
                }
                let key = ["/metadata/namespace", "/kind", "/metadata/name"].map(|pointer| {
                    object
                        .pointer(pointer)
                        .and_then(|value| value.as_str())
                        .unwrap_or_default()
                        .to_owned()
                });
                objects.insert(key, object);
            }
        }
        let mut inventories: BTreeMap<&str, Inventory> = BTreeMap::new();
        for ([namespace, kind, _], object) in &objects {
            inventories.entry(namespace).or_default().add(kind, slice::from_ref(object));
        }
        if inventories.values().all(|inventory| inventory.hpas.is_empty()) {
            return Err(HpaError::NoHpas);
        }
        inventories
            .retain(|name, _| self.namespace.as_deref().is_none_or(|wanted| wanted == *name));
        let (mut explanations, mut others) = (Vec::new(), Vec::new());
        for inventory in inventories.values() {
            let wanted = self.choose(inventory, &mut others);
            explanations.extend(
                wanted.into_iter().map(|hpa| explain(hpa.clone(), inventory.around(&hpa), None)),
            );
        }
        Ok(Answer { explanations, others, namespace: self.namespace.clone(), now: None })
    }
}
