//! The requests for the objects of one resource, each limited in time and size.

use std::time::Duration;

use http::Request;
use http_body_util::BodyExt;
use kube::{
    Client,
    api::{ListParams, WatchParams},
    client::Body,
    core::{self, ListMeta},
};
use tokio::time::timeout;

use super::{changes::Changes, survey::path, transport::IsWatch};
use crate::model::{
    namespaces::Namespaces,
    object::ObjectText,
    watch::{Failure, Resource},
};

/// The API server gives up on a list after 60 seconds, and says so.
const PAGE_TIMEOUT: Duration = Duration::from_secs(65);
const OPENING_TIMEOUT: Duration = Duration::from_secs(20);
/// How long after its lifetime a silent watch counts as hung.
const GRACE: Duration = Duration::from_secs(5);
const SMALL_PAGE_BYTES: usize = 64 << 10;
const MAX_PAGE_BYTES: usize = 32 << 20;

/// The objects in one namespace, or in all.
#[derive(Clone)]
pub(super) struct Collection {
    client: Client,
    requests: core::Request,
    field_selector: Option<String>,
}

/// The text of one page of a list.
pub(super) struct Page(String);

impl Page {
    pub(super) fn read(&self) -> Result<(ListMeta, impl Iterator<Item = ObjectText>), Failure> {
        let (metadata, items) = ObjectText::of_page(&self.0).ok_or(Failure::Garbled)?;
        Ok((serde_json::from_str(metadata).map_err(|_| Failure::Garbled)?, items))
    }
}

/// Finds out whether they can all be listed and watched.
pub(super) async fn probe(collections: &[Collection]) -> Result<(), Failure> {
    for collection in collections {
        let (metadata, _) = collection.page(1, None).await?.read()?;
        collection.watch(&metadata.resource_version.unwrap_or_default(), GRACE).await?;
    }
    Ok(())
}

impl Collection {
    /// Each namespace that is named gets its own, as a Role allows no other.
    pub(super) fn all_of(
        client: &Client,
        resource: &Resource,
        namespaces: &Namespaces,
    ) -> Vec<Self> {
        let within = |namespace| Self {
            client: client.clone(),
            requests: core::Request::new(path(&resource.api_version, namespace, &resource.plural)),
            field_selector: None,
        };
        match resource.namespaced && !namespaces.is_all() {
            true => namespaces.named().iter().map(|name| within(Some(name))).collect(),
            false => vec![within(None)],
        }
    }

    pub(super) fn with_fields(self, selector: &str) -> Self {
        Self { field_selector: Some(selector.into()), ..self }
    }

    /// `token` is what the page before has given.
    pub(super) async fn page(&self, size: u32, token: Option<String>) -> Result<Page, Failure> {
        let request = self.requests.list(&ListParams {
            field_selector: self.field_selector.clone(),
            limit: Some(size),
            continue_token: token,
            ..ListParams::default()
        });
        let mut bytes = Vec::new();
        let read = async {
            let mut answer = self.send(request.map_err(kube::Error::BuildRequest)?).await?;
            while let Some(frame) = answer.frame().await {
                // Only the part that is filled takes memory, and the allocator gives all of it back.
                // Grown step by step, it would leave twice its size behind.
                if bytes.len() > SMALL_PAGE_BYTES {
                    bytes.reserve_exact(MAX_PAGE_BYTES - bytes.len());
                }
                bytes.extend_from_slice(&frame?.into_data().unwrap_or_default());
                if bytes.len() >= MAX_PAGE_BYTES {
                    return Err(Failure::TooLarge);
                }
            }
            Ok(())
        };
        timeout(PAGE_TIMEOUT, read).await.map_err(|_| Failure::TimedOut(PAGE_TIMEOUT))??;
        // A stray byte in one value must not cost the rest. The strict check is the much faster one.
        let lossy =
            |error: std::string::FromUtf8Error| String::from_utf8_lossy(error.as_bytes()).into();
        Ok(Page(String::from_utf8(bytes).unwrap_or_else(lossy)))
    }

    /// The server is to end the watch after `lifetime`.
    pub(super) async fn watch(
        &self,
        version: &str,
        lifetime: Duration,
    ) -> Result<Changes, Failure> {
        let params = WatchParams {
            field_selector: self.field_selector.clone(),
            timeout: lifetime.as_secs().try_into().ok(),
            ..WatchParams::default()
        };
        let mut request =
            self.requests.watch(&params, version).map_err(kube::Error::BuildRequest)?;
        request.extensions_mut().insert(IsWatch);
        let answer = timeout(OPENING_TIMEOUT, self.send(request)).await;
        Ok(Changes::new(answer.map_err(|_| Failure::TimedOut(OPENING_TIMEOUT))??, lifetime + GRACE))
    }

    async fn send(&self, request: Request<Vec<u8>>) -> Result<Body, Failure> {
        let response = self.client.send(request.map(Body::from)).await?;
        if !response.status().is_success() {
            return Err(Failure::of_response(&response));
        }
        Ok(response.into_body())
    }
}
