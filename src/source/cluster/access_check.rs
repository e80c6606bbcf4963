//! Finds out which resources a login can list and watch, by trying each once.

use std::time::Duration;

use futures::{StreamExt, stream};
use tokio::time::timeout;

use super::{
    Cluster, Selection, StartError, collection::Collection, connect, discovery::Catalog,
    namespaces::get_namespace, traffic::check_paths,
};
use crate::model::{
    failure::Failure,
    namespaces::Namespaces,
    watch::{AccessReport, Resource},
};

const PARALLEL_PROBES: usize = 8;
const TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) async fn check_access(
    cluster: &Cluster,
    selection: &Selection,
) -> Result<AccessReport, StartError> {
    let mut catalog = Catalog::default();
    let groups_down = catalog.refresh(&cluster.client, |_| true).await;
    let groups_down = groups_down.map_err(|failure| connect::explain(&cluster.address, failure))?;
    let (served, namespaces) = (catalog.resources(), selection.namespaces());
    selection.check(&served)?;
    let probes = selection.choose(&served).into_iter().map(|choice| async {
        let collections = Collection::all_of(&cluster.client, &choice.resource, &namespaces);
        (choice.resource, try_each(&collections).await)
    });
    let (mut tried, mut partly_forbidden) = (Vec::new(), Vec::new());
    let mut probes = stream::iter(probes).buffered(PARALLEL_PROBES);
    while let Some((resource, outcome)) = probes.next().await {
        tried.push((
            resource.clone(),
            match outcome {
                Ok(Some(namespaces)) => {
                    partly_forbidden.push((resource, namespaces));
                    Err(Failure::Forbidden)
                }
                outcome => outcome.map(drop),
            },
        ));
    }
    drop(probes);
    let mut absent_namespaces = Vec::new();
    for name in namespaces.named() {
        if get_namespace(&cluster.client, name).await.is_err_and(|it| it == Failure::NotFound) {
            absent_namespaces.push(name.clone());
        }
    }
    let mut left_out = served.clone();
    left_out.retain(|resource| tried.iter().all(|(chosen, _)| chosen != resource));
    Ok(AccessReport {
        user: cluster.acts_as.clone(),
        tried,
        partly_forbidden,
        left_out,
        missing: selection.missing(&served),
        groups_down,
        absent_namespaces,
        namespaces,
        traffic: check_paths(cluster).await,
    })
}

/// Returns the namespaces that are forbidden, if some are and others are not.
async fn try_each(collections: &[Collection]) -> Result<Option<Namespaces>, Failure> {
    let mut forbidden = Vec::new();
    for collection in collections {
        match timeout(TIMEOUT, collection.probe()).await.map_err(|_| Failure::TimedOut(TIMEOUT))? {
            Err(Failure::Forbidden) if forbidden.len() + 1 < collections.len() => {
                forbidden.extend(collection.namespace.clone());
            }
            outcome => outcome?,
        }
    }
    Ok((!forbidden.is_empty()).then(|| Namespaces::of(&forbidden)))
}

/// Whether the login is refused this resource cluster-wide. If it can still watch the resource in a
/// namespace, that namespace has a RoleBinding, and so it exists.
pub(crate) async fn is_refused_cluster_wide(cluster: &Cluster, resource: &Resource) -> bool {
    let collections = Collection::all_of(&cluster.client, resource, &Namespaces::default());
    try_each(&collections).await == Err(Failure::Forbidden)
}
