//! Polls the Namespace objects that `-n` names. A Role can allow a get of them, but not a watch.

use std::{sync::Arc, time::Duration};

use kube::{
    Client,
    api::{GetParams, ListParams},
    core::Request,
};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::{sync::mpsc, time::sleep};

use super::backoff::Backoff;
use crate::model::{
    failure::Failure,
    object::ObjectText,
    watch::{Event, News, Resource},
};

const TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct NamedNamespace {
    client: Client,
    resource: Arc<Resource>,
    name: String,
    news: mpsc::Sender<News>,
    presence: Option<Result<(), Failure>>,
}

impl NamedNamespace {
    pub(super) fn new(
        client: Client,
        resource: Arc<Resource>,
        name: String,
        news: mpsc::Sender<News>,
    ) -> Self {
        Self { client, resource, name, news, presence: None }
    }

    /// Reads the namespace again after each `pause`, until the task is dropped.
    pub(super) async fn follow(mut self, pause: Duration) {
        let mut backoff = Backoff::new();
        loop {
            sleep(match &self.presence {
                Some(Err(refusal @ Failure::Forbidden)) => backoff.after(refusal).max(pause),
                _ => pause,
            })
            .await;
            self.read().await;
        }
    }

    pub(super) async fn read(&mut self) {
        let answer = get_namespace(&self.client, &self.name).await;
        let presence = answer.as_ref().map(drop).map_err(Failure::clone);
        let object = answer.and_then(|text| ObjectText::new(&text).ok_or(Failure::Garbled));
        let event = object.map_or_else(Event::Failed, Event::Listed);
        // The receiver goes away only at shutdown.
        self.news.send(News::OfNamespaces(self.resource.clone(), event)).await.ok();
        if self.presence.replace(presence.clone()).as_ref() != Some(&presence) {
            self.news.send(News::Presence(self.name.clone(), presence)).await.ok();
        }
    }
}

/// Gets a namespace, or finds it by a list, as a login may be allowed only one of the two.
pub(super) async fn get_namespace(client: &Client, name: &str) -> Result<String, Failure> {
    #[derive(Deserialize)]
    struct Page {
        items: Vec<Box<RawValue>>,
    }

    let namespaces = Request::new("/api/v1/namespaces");
    let get = namespaces.get(name, &GetParams::default()).map_err(kube::Error::BuildRequest)?;
    match Failure::within(TIMEOUT, client.request_text(get)).await {
        Err(Failure::Forbidden) => {}
        answer => return answer,
    }
    let list = namespaces.list(&ListParams::default().fields(&format!("metadata.name={name}")));
    let list = client.request::<Page>(list.map_err(kube::Error::BuildRequest)?);
    let found = Failure::within(TIMEOUT, list).await?.items.pop();
    found.map(|namespace| namespace.get().into()).ok_or(Failure::NotFound)
}
