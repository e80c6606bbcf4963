//! Reads objects on demand: single ones, and HPAs with their targets, pods, metrics and Events.
//!
//! Only a failure to read the HPAs is an error. Anything else that fails is left unknown.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use kube::{
    api::{GetParams, ListParams},
    core::Request,
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::sync::mpsc;

use super::{Cluster, ConnectError, connect, discovery::Catalog};
use crate::model::{
    failure::Failure,
    hpa::{Hpa, Inventory, TargetRef},
    object::{Kind, ObjectId, ObjectText},
    tool::{Source, Tool},
    watch::{News, Resource, Server},
};

pub(super) const ABOUT_HPAS: &str = "involvedObject.kind=HorizontalPodAutoscaler";

const TIMEOUT: Duration = Duration::from_secs(20);
const PAGE_SIZE: u32 = 500;
/// The watchdog's pause between two look-ups, each of which takes three or four requests.
const PAUSE: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
pub(crate) enum ReadError {
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error(
        "this login may not list horizontalpodautoscalers {0}. Choose another namespace with -n, or \
         have a role with that permission bound to it"
    )]
    Forbidden(String),
    #[error("cannot list horizontalpodautoscalers: {0}. Check that `kubectl get hpa` works")]
    List(Failure),
}

pub(crate) struct ObjectReader {
    cluster: Cluster,
    catalog: Catalog,
}

impl ObjectReader {
    pub(crate) fn new(cluster: Cluster) -> Self {
        Self { cluster, catalog: Catalog::default() }
    }

    pub(crate) async fn discover(&mut self) -> Result<Server, ReadError> {
        let refreshed = self.catalog.refresh(&self.cluster.client, |_| false).await;
        refreshed.map_err(|failure| connect::explain(&self.cluster.address, failure))?;
        Ok(Server {
            minor_version: self.cluster.minor_version(),
            stores_hpas_as_v1: self.catalog.stores_hpas_as_v1(),
        })
    }

    /// Lists the HPAs of one namespace or of all.
    pub(crate) async fn hpa_objects(
        &self,
        namespace: Option<&str>,
    ) -> Result<Vec<Value>, ReadError> {
        let resources = self.catalog.resources();
        let hpas = resources
            .iter()
            .find(|resource| resource.kind.is_hpa())
            .ok_or(ReadError::List(Failure::NotFound))?;
        match (
            self.list(&path(&hpas.api_version, namespace, &hpas.plural), ListParams::default())
                .await,
            namespace,
        ) {
            (Ok(objects), _) => Ok(objects.into_iter().map(|object| hpas.typed(object)).collect()),
            (Err(Failure::Forbidden), Some(name)) => {
                Err(ReadError::Forbidden(format!("in namespace {name}")))
            }
            (Err(Failure::Forbidden), None) => {
                Err(ReadError::Forbidden("in all namespaces".into()))
            }
            (Err(failure), _) => Err(ReadError::List(failure)),
        }
    }

    /// Lists and parses the HPAs, grouped by namespace.
    pub(crate) async fn hpas(
        &self,
        namespace: Option<&str>,
    ) -> Result<BTreeMap<String, Inventory>, ReadError> {
        let mut inventories: BTreeMap<String, Inventory> = BTreeMap::new();
        for hpa in self.hpa_objects(namespace).await?.iter().filter_map(Hpa::read_with_source) {
            inventories.entry(hpa.id.namespace.to_string()).or_default().hpas.push(hpa);
        }
        Ok(inventories)
    }

    /// Gets the object that a manifest describes, in the manifest's API version.
    pub(crate) async fn stored(&self, manifest: &Value, namespace: &str) -> Result<Value, Failure> {
        let [api_version, kind, name] =
            [&manifest["apiVersion"], &manifest["kind"], &manifest["metadata"]["name"]]
                .map(|text| text.as_str().unwrap_or_default());
        let kind = Kind::from_api_version(api_version, kind);
        let resource = self.catalog.resources().into_iter().find(|resource| resource.kind == kind);
        let is_safe = api_version.splitn(2, '/').chain([namespace]).all(is_path_step);
        let resource = resource.filter(|_| is_safe).ok_or(Failure::NotFound)?;
        self.get(
            &path(api_version, resource.namespaced.then_some(namespace), &resource.plural),
            name,
            None,
        )
        .await
    }

    /// Adds the targets, pods and metrics of `hpas`, which share a namespace. Several HPAs share
    /// each list.
    pub(crate) async fn add_related(&self, inventory: &mut Inventory, hpas: &[Hpa]) {
        let Some(first) = hpas.first() else { return };
        let namespace = Some(&*first.id.namespace);
        let mut listed: Vec<Arc<Resource>> = Vec::new();
        for target in hpas.iter().map(|hpa| &hpa.target) {
            let Some(resource) = self.resource_of(target) else { continue };
            let path = path(&resource.api_version, namespace, &resource.plural);
            if hpas.len() > 1 && !listed.contains(&resource) {
                let objects = self.list(&path, ListParams::default()).await.unwrap_or_default();
                let objects: Vec<_> =
                    objects.into_iter().map(|object| resource.typed(object)).collect();
                inventory.add(&target.kind, &objects);
                listed.push(resource);
            }
            // A custom resource may give its selector only in its Scale.
            for subresource in [None, Some("scale")] {
                if inventory.selector(target).is_none() {
                    match self.get(&path, &target.name, subresource).await {
                        Ok(object) => inventory.add(&target.kind, &[object]),
                        Err(Failure::NotFound) if subresource.is_none() => {
                            inventory.note_missing(target);
                            break;
                        }
                        Err(_) => {}
                    }
                }
            }
        }

        let params = match hpas {
            [only] => inventory
                .selector(&only.target)
                .map(|selector| ListParams::default().labels_from(selector)),
            _ => Some(ListParams::default()),
        };
        let Some(params) = params else { return };
        for (api_version, kind) in [("v1", "Pod"), ("metrics.k8s.io/v1beta1", "PodMetrics")] {
            // Version 0 is served from the API server's cache, and spares etcd.
            let params = ListParams {
                resource_version: (kind == "Pod").then(|| "0".into()),
                ..params.clone()
            };
            let Ok(objects) = self.list(&path(api_version, namespace, "pods"), params).await else {
                return;
            };
            inventory.add(kind, &objects);
        }
    }

    pub(crate) async fn add_events(&self, inventory: &mut Inventory, namespace: &str) {
        if let Ok(events) = self
            .list(&path("v1", Some(namespace), "events"), ListParams::default().fields(ABOUT_HPAS))
            .await
        {
            inventory.add("Event", &events);
        }
    }

    /// Answers the watchdog's look-ups, one at a time.
    pub(crate) async fn serve(
        mut self,
        mut wanted: mpsc::UnboundedReceiver<Box<Hpa>>,
        news: mpsc::Sender<News>,
    ) {
        while let Some(hpa) = wanted.recv().await {
            self.find(&Kind::new(hpa.target.group(), &hpa.target.kind)).await;
            let mut inventory = Inventory::default();
            self.add_related(&mut inventory, std::slice::from_ref(&hpa)).await;
            news.send(News::LookedUp(hpa.id.clone(), Box::new(inventory.around(&hpa)))).await.ok();
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// Reads the objects that the watchdog asks for, one at a time. One that cannot be read gets no answer.
    pub(crate) async fn fetch(
        mut self,
        mut wanted: mpsc::UnboundedReceiver<ObjectId>,
        news: mpsc::Sender<News>,
    ) {
        while let Some(id) = wanted.recv().await {
            let Some(resource) = self.find(&id.kind).await else { continue };
            let namespace = Some(&*id.namespace).filter(|it| !it.is_empty());
            let found = self.named(&resource, namespace, &id.name).await.unwrap_or_default();
            for object in found.iter().filter_map(|it| ObjectText::new(&it.to_string())) {
                news.send(News::Fetched(resource.clone(), object)).await.ok();
            }
            tokio::time::sleep(PAUSE / 10).await;
        }
    }

    /// The applications, Kustomizations or HelmReleases that the source may be. They can be in
    /// another cluster.
    pub(crate) async fn settings_of(&self, source: &Source) -> Result<Vec<Value>, Failure> {
        let Some(resource) = source.tool.kind().and_then(|kind| self.known(&kind)) else {
            return Ok(Vec::new());
        };
        let found = self.named(&resource, source.namespace.as_deref(), &source.name).await?;
        Ok(found.into_iter().map(|object| resource.typed(object)).collect())
    }

    /// Those of Argo CD, in all namespaces.
    pub(crate) async fn applications(&self) -> Result<Vec<Value>, Failure> {
        let Some(resource) = Tool::ARGO_CD.kind().and_then(|kind| self.known(&kind)) else {
            return Ok(Vec::new());
        };
        let path = path(&resource.api_version, None, &resource.plural);
        let found = self.list(&path, ListParams::default()).await?;
        Ok(found.into_iter().map(|object| resource.typed(object)).collect())
    }

    /// That of a custom resource in one API version.
    pub(crate) async fn schema(&self, kind: &Kind, api_version: &str) -> Result<Value, Failure> {
        let name = format!("{}.{}", self.known(kind).ok_or(Failure::NotFound)?.plural, kind.group);
        let crds = path("apiextensions.k8s.io/v1", None, "customresourcedefinitions");
        let crd = self.get(&crds, &name, None).await?;
        let mut versions = crd["spec"]["versions"].as_array().into_iter().flatten();
        let version = versions.find(|it| it["name"].as_str() == api_version.rsplit('/').next());
        Ok(version.ok_or(Failure::NotFound)?["schema"]["openAPIV3Schema"].clone())
    }

    /// By a list, since the watchdog's role has no `get`.
    async fn named(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Vec<Value>, Failure> {
        namespace
            .into_iter()
            .chain([name])
            .all(is_path_step)
            .then_some(())
            .ok_or(Failure::NotFound)?;
        let params = ListParams::default().fields(&format!("metadata.name={name}"));
        self.list(&path(&resource.api_version, namespace, &resource.plural), params).await
    }

    /// Finds a kind's resource, and repeats discovery if the kind is unknown.
    pub(super) async fn find(&mut self, kind: &Kind) -> Option<Arc<Resource>> {
        if let Some(resource) = self.known(kind) {
            return Some(resource);
        }
        self.catalog.refresh(&self.cluster.client, |stale| *stale == *kind.group).await.ok();
        self.known(kind)
    }

    fn known(&self, kind: &Kind) -> Option<Arc<Resource>> {
        self.catalog.resources().into_iter().find(|resource| *resource.kind == *kind)
    }

    fn resource_of(&self, target: &TargetRef) -> Option<Arc<Resource>> {
        self.known(&Kind::new(target.group(), &target.kind)).filter(|resource| resource.namespaced)
    }

    async fn get(
        &self,
        path: &str,
        name: &str,
        subresource: Option<&str>,
    ) -> Result<Value, Failure> {
        if !is_path_step(name) {
            return Err(Failure::NotFound);
        }
        let request = match subresource {
            Some(subresource) => Request::new(path).get_subresource(subresource, name),
            None => Request::new(path).get(name, &GetParams::default()),
        };
        Failure::within(
            TIMEOUT,
            self.cluster.client.request(request.map_err(kube::Error::BuildRequest)?),
        )
        .await
    }

    pub(super) async fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        mut params: ListParams,
    ) -> Result<Vec<T>, Failure> {
        #[derive(Deserialize)]
        struct Page<T> {
            #[serde(default)]
            metadata: Value,
            items: Option<Vec<T>>,
        }

        params.limit = params.resource_version.is_none().then_some(PAGE_SIZE);
        let mut objects = Vec::new();
        loop {
            let request = Request::new(path).list(&params).map_err(kube::Error::BuildRequest)?;
            let page: Page<T> =
                Failure::within(TIMEOUT, self.cluster.client.request(request)).await?;
            objects.extend(page.items.into_iter().flatten());
            match page.metadata["continue"].as_str() {
                None | Some("") => return Ok(objects),
                Some(token) => params.continue_token = Some(token.into()),
            }
        }
    }
}

pub(super) fn path(api_version: &str, namespace: Option<&str>, plural: &str) -> String {
    let root = if api_version.contains('/') { "apis" } else { "api" };
    let namespace = namespace.map(|name| format!("/namespaces/{name}")).unwrap_or_default();
    format!("/{root}/{api_version}{namespace}/{plural}")
}

/// Whether a name is safe as one segment of a URL path. Names are whatever their author typed.
pub(super) fn is_path_step(name: &str) -> bool {
    name.starts_with(|c| c != '.')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-.:_@".contains(c))
}
