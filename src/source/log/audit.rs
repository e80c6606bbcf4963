//! An event of a Kubernetes audit log.

use std::sync::Arc;

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::{Damage, Record, from_json};
use crate::model::{
    object::{Document, Kind, Unreadable, whole_number},
    observation::{Known, Request, Verb},
    time::Time,
};

/// The kinds that cannot be spelled from their plural, for logs without bodies.
const COMPOUND_KINDS: &[&str] = &[
    "APIService",
    "ClusterRole",
    "ClusterRoleBinding",
    "ConfigMap",
    "CronJob",
    "CustomResourceDefinition",
    "DaemonSet",
    "EndpointSlice",
    "Endpoints",
    "HelmRelease",
    "HorizontalPodAutoscaler",
    "MutatingWebhookConfiguration",
    "NetworkPolicy",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "PodDisruptionBudget",
    "ReplicaSet",
    "ResourceQuota",
    "RoleBinding",
    "ScaledJob",
    "ScaledObject",
    "ServiceAccount",
    "StatefulSet",
    "StorageClass",
    "ValidatingWebhookConfiguration",
];

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ObjectRef {
    pub(super) api_group: String,
    pub(super) api_version: String,
    pub(super) resource: String,
    pub(super) subresource: String,
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) resource_version: String,
}

/// A write that the API server accepted.
#[derive(Debug)]
pub(crate) struct AuditRecord {
    pub(crate) at: Time,
    /// The same request can be in two overlapping files.
    pub(crate) id: String,
    pub(super) verb: Verb,
    pub(super) user: String,
    pub(super) manager: String,
    pub(super) object: ObjectRef,
    pub(super) request: Value,
    pub(super) response: Value,
}

pub(super) fn verb_named(name: &str) -> Option<Verb> {
    [
        ("create", Verb::Create),
        ("update", Verb::Update),
        ("patch", Verb::Patch),
        ("delete", Verb::Delete),
    ]
    .into_iter()
    .find_map(|(known, verb)| (known == name).then_some(verb))
}

/// Without a `fieldManager`, the server names a manager after the client.
pub(super) fn manager_of(user_agent: &str) -> String {
    user_agent.split('/').next().filter(|name| !name.is_empty()).unwrap_or("unknown").into()
}

/// A dry run is no write.
pub(super) fn parse(text: &[u8]) -> Result<Record, Damage> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Event {
        #[serde(rename = "auditID")]
        audit_id: String,
        stage: String,
        verb: String,
        #[serde(rename = "requestURI")]
        request_uri: String,
        user: Value,
        impersonated_user: Value,
        user_agent: String,
        object_ref: Option<ObjectRef>,
        response_status: Value,
        request_object: Option<Box<RawValue>>,
        response_object: Option<Box<RawValue>>,
        request_received_timestamp: String,
        stage_timestamp: String,
    }

    let event: Event = from_json(text)?;
    let query = event.request_uri.split_once('?').map_or("", |(_, query)| query);
    let parameter = |name| {
        form_urlencoded::parse(query.as_bytes())
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.into_owned())
    };
    let succeeded =
        whole_number(&event.response_status["code"]).is_some_and(|code| (200..300).contains(&code));
    let is_write = event.stage == "ResponseComplete" && parameter("dryRun").is_none();
    let Some((verb, object)) = verb_named(&event.verb).filter(|_| is_write).zip(event.object_ref)
    else {
        return Ok(Record::Other);
    };
    let at = Time::parse(&event.stage_timestamp).or(Time::parse(&event.request_received_timestamp));
    if !succeeded {
        return Ok(Record::Refused { at, id: event.audit_id });
    }
    let user = [&event.impersonated_user, &event.user]
        .into_iter()
        .find_map(|user| user["username"].as_str());
    // A body that is nested too deeply to parse counts as not logged.
    let [request, response] = [event.request_object, event.response_object].map(|body| {
        body.and_then(|body| serde_json::from_str(body.get()).ok()).unwrap_or_default()
    });
    Ok(Record::Audit(Box::new(AuditRecord {
        at: at.ok_or(Damage::BadTime)?,
        id: event.audit_id,
        verb,
        user: user.unwrap_or_default().into(),
        manager: parameter("fieldManager").unwrap_or_else(|| manager_of(&event.user_agent)),
        object,
        request,
        response,
    })))
}

/// The kind of each resource. It keeps its first answer, so an object has one name at every level.
#[derive(Default)]
pub(super) struct KindNames(HashMap<(String, String), Arc<Kind>>);

impl KindNames {
    fn of(&mut self, record: &AuditRecord) -> Arc<Kind> {
        let ObjectRef { api_group, resource, .. } = &record.object;
        let name = || {
            let stated = [&record.response, &record.request]
                .map(|body| body["kind"].as_str().unwrap_or_default());
            let fits = |kind: &&str| {
                Kind::new("", kind).plural() == *resource || kind.eq_ignore_ascii_case(resource)
            };
            stated
                .into_iter()
                .chain(COMPOUND_KINDS.iter().copied())
                .find(fits)
                .map_or_else(|| singular(resource), Into::into)
        };
        self.0
            .entry((api_group.clone(), resource.clone()))
            .or_insert_with(|| Kind::new(api_group, &name()))
            .clone()
    }
}

fn singular(plural: &str) -> String {
    let endings = [("ies", "y"), ("sses", "ss"), ("s", ""), ("", "")];
    let word =
        endings.iter().find_map(|(many, one)| Some(format!("{}{one}", plural.strip_suffix(many)?)));
    word.unwrap_or_default()
        .chars()
        .enumerate()
        .map(|(n, c)| if n == 0 { c.to_ascii_uppercase() } else { c })
        .collect()
}

impl AuditRecord {
    /// Calls `observe` with the request, unless it is about something else than an object's content.
    pub(super) fn with_request(
        mut self,
        kinds: &mut KindNames,
        observe: impl FnOnce(&Request<'_>),
    ) -> Result<(), Unreadable> {
        let kind = kinds.of(&self);
        let object = &self.object;
        let is_dry_run = self.request["dryRun"].is_array();
        let name = self.response["metadata"]["name"].as_str().unwrap_or(&object.name).to_owned();
        if !matches!(&*object.subresource, "" | "status" | "scale") || name.is_empty() || is_dry_run
        {
            return Ok(());
        }
        // A namespace's own requests give it as their namespace.
        let namespace = if kind.is("", "Namespace") { "" } else { &object.namespace };
        let mut shell = json!({"metadata": {"name": name, "namespace": namespace}});
        let is_answered = self.response["metadata"]["resourceVersion"].is_string()
            && self.response["kind"] != "Status";
        let (known, tree) = if !is_answered {
            (Known::Name, shell)
        } else if object.subresource == "scale" {
            shell["metadata"] = self.response["metadata"].take();
            shell["spec"] =
                json!({"replicas": whole_number(&self.response["spec"]["replicas"]).unwrap_or(0)});
            (Known::Replicas, shell)
        } else {
            (Known::Everything, self.response)
        };
        let api_version = match &*object.api_group {
            "" => object.api_version.clone(),
            group => format!("{group}/{}", object.api_version),
        };
        let text = tree.to_string();
        let sent_version = self.request["metadata"]["resourceVersion"]
            .as_str()
            .unwrap_or(&object.resource_version);
        observe(&Request {
            verb: self.verb,
            manager: &self.manager,
            user: &self.user,
            subresource: &object.subresource,
            sent_version,
            body: self.request.is_object().then_some(&self.request),
            object: &Document::parse(&text, Some((&kind, &api_version)))?,
            known,
        });
        Ok(())
    }
}
