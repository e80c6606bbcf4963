//! Puts a Kubernetes Event beside each object that has a finding, for `kubectl describe`.
//!
//! It is the only thing that loopwatch ever writes, and only with `--emit-events`.

use std::{collections::VecDeque, time::Duration};

use k8s_openapi::{
    api::{core::v1::ObjectReference, events::v1::Event},
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use kube::api::{ObjectMeta, PostParams};
use tokio::sync::mpsc;

use crate::{
    model::{finding::Finding, text::printable, time::Time, watch::Failure},
    source::cluster::Cluster,
};

/// The server keeps an Event for an hour by default.
const RENEWAL: Duration = Duration::from_mins(50);
/// A storm must not become a second one.
const PAUSE: Duration = Duration::from_millis(200);
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_NOTE_BYTES: usize = 1024;
const QUEUE: usize = 4096;

/// Queues an Event when a finding opens, and again before that one expires.
pub(crate) struct Announcer {
    queue: mpsc::Sender<Finding>,
    /// The findings that have had an Event, with its time, oldest first.
    announced: VecDeque<(Time, u64)>,
}

/// Sends the queued Events.
pub(crate) struct Courier(mpsc::Receiver<Finding>);

pub(crate) fn channel() -> (Announcer, Courier) {
    let (queue, queued) = mpsc::channel(QUEUE);
    (Announcer { queue, announced: VecDeque::new() }, Courier(queued))
}

impl Announcer {
    pub(crate) fn announce(&mut self, finding: &Finding, now: Time) {
        // With the queue full, the finding gets its Event at the renewal.
        self.queue.try_send(finding.clone()).ok();
        self.announced.push_back((now, finding.id));
    }

    pub(crate) fn renew<'a>(&mut self, now: Time, open: impl Iterator<Item = &'a Finding>) {
        let count = self.announced.partition_point(|(at, _)| now.since(*at) >= RENEWAL);
        let due: foldhash::HashSet<_> = self.announced.drain(..count).map(|(_, id)| id).collect();
        if !due.is_empty() {
            open.filter(|finding| due.contains(&finding.id))
                .for_each(|finding| self.announce(finding, now));
        }
    }
}

impl Courier {
    pub(crate) async fn run(mut self, cluster: Cluster) {
        let mut last_failure = None;
        while let Some(finding) = self.0.recv().await {
            let failure = Failure::within(TIMEOUT, create(&cluster, &finding)).await.err();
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
}

async fn create(cluster: &Cluster, finding: &Finding) -> kube::Result<()> {
    let diagnosis = &finding.diagnosis;
    let object = &diagnosis.object;
    let namespace = (!object.namespace.is_empty()).then(|| object.namespace.to_string());
    let mut note = printable(&finding.in_full());
    note.truncate(note.floor_char_boundary(MAX_NOTE_BYTES));
    let event = Event {
        metadata: ObjectMeta { generate_name: Some("loopwatch-".into()), ..ObjectMeta::default() },
        event_time: Some(MicroTime(jiff::Timestamp::now())),
        type_: Some("Warning".into()),
        reason: Some(
            if diagnosis.pattern.is_loop() { "UpdateLoop" } else { "AutoscalerTrouble" }.into(),
        ),
        action: Some("Watch".into()),
        reporting_controller: Some("loopwatch".into()),
        reporting_instance: Some(std::env::var("HOSTNAME").unwrap_or_else(|_| "loopwatch".into())),
        note: Some(note),
        regarding: Some(ObjectReference {
            api_version: Some(diagnosis.api_version.clone()),
            kind: Some(object.kind.name.to_string()),
            namespace: namespace.clone(),
            name: Some(object.name.to_string()),
            uid: Some(diagnosis.uid.clone()),
            ..ObjectReference::default()
        }),
        ..Event::default()
    };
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
