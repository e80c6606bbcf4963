//! Reads the namespaces that the user has named. A Role can allow that, but not a watch of them.

use std::{sync::Arc, time::Duration};

use kube::{Client, api::GetParams, core::Request};
use tokio::{sync::mpsc, time::sleep};

use super::backoff::Backoff;
use crate::model::watch::{Event, Failure, News, ObjectText, Resource};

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

    /// Reads it again after each `pause`, until its task is dropped.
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
        let event =
            answer.map_or_else(Event::Failed, |text| Event::Listed(ObjectText(text.into())));
        // The receiver goes away only at shutdown.
        self.news.send(News::OfNamespaces(self.resource.clone(), event)).await.ok();
        if self.presence.replace(presence.clone()).as_ref() != Some(&presence) {
            self.news.send(News::Presence(self.name.clone(), presence)).await.ok();
        }
    }
}

pub(super) async fn get_namespace(client: &Client, name: &str) -> Result<String, Failure> {
    let request = Request::new("/api/v1/namespaces").get(name, &GetParams::default());
    Failure::within(TIMEOUT, client.request_text(request.map_err(kube::Error::BuildRequest)?)).await
}
