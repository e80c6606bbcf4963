//! Creates Kubernetes Events for `--emit-events`. loopwatch stores nothing else in a cluster.

use std::time::Duration;

use k8s_openapi::api::events::v1::Event;
use kube::api::PostParams;
use tokio::sync::mpsc;

use super::Cluster;
use crate::model::failure::Failure;

/// The pause after each Event keeps a storm of findings from flooding the API server.
const PAUSE: Duration = Duration::from_millis(200);
const TIMEOUT: Duration = Duration::from_secs(10);

/// Sends an Event for each item in the queue.
pub(crate) async fn send_events<T>(
    cluster: Cluster,
    mut queue: mpsc::Receiver<T>,
    event_for: fn(&T) -> Event,
) {
    let mut last_failure = None;
    while let Some(item) = queue.recv().await {
        let failure = Failure::within(TIMEOUT, create(&cluster, event_for(&item))).await.err();
        if let Some(failure) = failure.as_ref().filter(|_| failure != last_failure) {
            tracing::warn!(
                "cannot create an Event: {failure}. --emit-events needs permission to create \
                     events in the group events.k8s.io"
            );
        }
        last_failure = failure;
        tokio::time::sleep(PAUSE).await;
    }
}

async fn create(cluster: &Cluster, event: Event) -> kube::Result<()> {
    let namespace = event.regarding.as_ref().and_then(|object| object.namespace.clone());
    // The two versions have the same fields, but Kubernetes 1.18 serves only the older one.
    let version =
        if cluster.minor_version().is_some_and(|minor| minor < 19) { "v1beta1" } else { "v1" };
    let mut body = serde_json::to_value(event).map_err(kube::Error::SerdeError)?;
    body["apiVersion"] = format!("events.k8s.io/{version}").into();
    let url = format!(
        "/apis/events.k8s.io/{version}/namespaces/{}/events",
        namespace.as_deref().unwrap_or("default")
    );
    let request =
        kube::core::Request::new(url).create(&PostParams::default(), body.to_string().into());
    cluster.client.request_text(request.map_err(kube::Error::BuildRequest)?).await.map(drop)
}
