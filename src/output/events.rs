//! Builds a Kubernetes Event for each object that has a finding, for `kubectl describe`.

use std::{collections::VecDeque, time::Duration};

use k8s_openapi::{
    api::{core::v1::ObjectReference, events::v1::Event},
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use kube::api::ObjectMeta;
use tokio::sync::mpsc;

use crate::model::{finding::Finding, text::printable, time::Time};

/// The server keeps an Event for an hour by default.
const RENEWAL: Duration = Duration::from_mins(50);
const MAX_NOTE_BYTES: usize = 1024;
const QUEUE: usize = 4096;

/// Queues an Event when a finding opens, and again before that one expires.
pub(crate) struct EventQueue {
    queue: mpsc::Sender<Finding>,
    /// The findings that have had an Event, with its time, oldest first.
    announced: VecDeque<(Time, u64)>,
}

pub(crate) fn channel() -> (EventQueue, mpsc::Receiver<Finding>) {
    let (queue, queued) = mpsc::channel(QUEUE);
    (EventQueue { queue, announced: VecDeque::new() }, queued)
}

impl EventQueue {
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

pub(crate) fn event_for(finding: &Finding) -> Event {
    let diagnosis = &finding.diagnosis;
    let object = &diagnosis.object;
    let namespace = (!object.namespace.is_empty()).then(|| object.namespace.to_string());
    let mut note = printable(&finding.in_full());
    note.truncate(note.floor_char_boundary(MAX_NOTE_BYTES));
    Event {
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
            namespace,
            name: Some(object.name.to_string()),
            uid: Some(diagnosis.uid.clone()),
            ..ObjectReference::default()
        }),
        ..Event::default()
    }
}
