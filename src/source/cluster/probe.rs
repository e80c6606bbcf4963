//! Checks that the admission webhook is being called, by sending the API server empty patches.

use std::time::Duration;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api,
    api::{Patch, PatchParams},
};
use serde_json::json;

use super::{Cluster, namespace_name};
use crate::model::{failure::Failure, feed::SILENCE, object::ObjectId};

const TIMEOUT: Duration = Duration::from_secs(10);

/// The ConfigMap that receives the empty patches. The server does not store them.
#[derive(Clone, Debug)]
pub(crate) struct Probe {
    namespace: String,
    name: String,
}

impl Probe {
    pub(crate) fn parse(text: &str) -> Result<Self, &'static str> {
        const FORM: &str =
            "give a ConfigMap as NAMESPACE/NAME, in lower-case letters, digits, dots and dashes";
        let (namespace, name) = text.split_once('/').ok_or(FORM)?;
        let is_name = name.split('.').all(|part| namespace_name(part).is_ok());
        let namespace = namespace_name(namespace).ok().filter(|_| is_name).ok_or(FORM)?;
        Ok(Self { namespace, name: name.into() })
    }

    pub(crate) fn is(&self, object: &ObjectId) -> bool {
        object.kind.is("", "ConfigMap")
            && *object.namespace == self.namespace
            && *object.name == self.name
    }

    pub(crate) async fn run(self, cluster: Cluster) {
        let Self { namespace, name } = &self;
        let api: Api<ConfigMap> = Api::namespaced(cluster.client, namespace);
        let params =
            PatchParams { field_manager: Some("loopwatch".into()), ..PatchParams::default() };
        let (patch, mut last_failure) = (Patch::Merge(json!({})), None);
        loop {
            let failure =
                Failure::within(TIMEOUT, api.patch_metadata(name, &params, &patch)).await.err();
            if let Some(failure) = failure.as_ref().filter(|_| failure != last_failure) {
                tracing::warn!(
                    "cannot probe the admission webhook: {failure}. --admission-probe needs the ConfigMap \
                     {namespace}/{name}, and permission to patch it"
                );
            }
            last_failure = failure;
            tokio::time::sleep(SILENCE / 4).await;
        }
    }
}
