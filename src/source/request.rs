//! Holds an API request from an audit log or an admission review, with its objects still as JSON text.

use std::{collections::VecDeque, hash::BuildHasher, sync::Arc};

use foldhash::{HashSet, quality::FixedState};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::{
    feed::Feed,
    object::{Document, Kind, ObjectText, Unreadable, tree_of, whole_number},
    request::{Answer, Known, Manager, Others, Request, Target, UNNAMED, Verb},
    time::Time,
};

/// The length of what the server adds to a `generateName`.
const GENERATED_LETTERS: usize = 5;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ObjectRef {
    pub(crate) api_group: String,
    pub(super) api_version: String,
    pub(crate) resource: String,
    pub(super) subresource: String,
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) resource_version: String,
}

impl ObjectRef {
    /// Returns the namespace, or "" for a Namespace, whose requests give its own name there.
    pub(crate) fn namespace(&self) -> &str {
        if self.api_group.is_empty() && self.resource == "namespaces" {
            ""
        } else {
            &self.namespace
        }
    }

    pub(super) fn is_content(&self) -> bool {
        Target::named(&self.subresource).is_some()
    }
}

#[derive(Debug)]
pub(crate) struct RequestRecord {
    pub(super) feed: Feed,
    pub(crate) at: Time,
    /// The audit ID, or empty.
    pub(super) id: String,
    pub(super) cluster: Option<Arc<str>>,
    pub(super) verb: Verb,
    pub(super) user: String,
    pub(super) manager: Manager,
    pub(crate) object: ObjectRef,
    pub(super) answer: Answer,
    /// The name in the server's refusal, which may be one that it has generated.
    pub(super) refused_name: String,
    pub(super) body: Option<ObjectText>,
    pub(super) response: Option<ObjectText>,
    /// The request is from a log that leaves out status writes.
    pub(super) has_gaps: bool,
}

/// Parses the value at `keys`. Returns null if there is none, as in a JSON patch.
fn tree(body: Option<&ObjectText>, keys: &[&str]) -> Value {
    body.and_then(|body| body.json_at(keys)).map(tree_of).unwrap_or_default()
}

impl RequestRecord {
    pub(crate) fn is_refused(&self) -> bool {
        matches!(self.answer, Answer::Refused(_))
    }

    /// Whether the body asks for a dry run. A deletion says so in its options, and not in its URL.
    pub(super) fn is_dry_run(&self) -> bool {
        let option = self.body.as_ref().and_then(|sent| sent.json_at(&["dryRun"]));
        option.is_some_and(|it| it != "[]")
    }

    /// Calls `observe` with the request, unless it is a dry run or its object has no name.
    pub(crate) fn with_request(
        &self,
        kind: &Arc<Kind>,
        is_watched: bool,
        observe: impl FnOnce(&Request<'_>),
    ) -> Result<(), Unreadable> {
        let (sent, mut shell) = (self.body.as_ref(), None);
        let Some((known, text)) = self.version(&mut shell).filter(|_| !self.is_dry_run()) else {
            return Ok(());
        };
        let sent_version = sent.and_then(|sent| sent.in_metadata("resourceVersion"));
        let api_version = match &*self.object.api_group {
            "" => self.object.api_version.clone(),
            group => format!("{group}/{}", self.object.api_version),
        };
        let mut object = Document::of(text, Some((kind, &api_version)))?;
        object.id.cluster.clone_from(&self.cluster);
        if self.verb == Verb::Create && self.is_refused() {
            // Each try has a name of its own.
            object.id.name = object.name_prefix().map_or(object.id.name, Into::into);
        }
        observe(&Request {
            feed: self.feed,
            at: self.at,
            verb: self.verb,
            manager: &self.manager,
            user: &self.user,
            target: Target::named(&self.object.subresource).unwrap_or(Target::Object),
            sent_version: sent_version.as_deref().unwrap_or(&self.object.resource_version),
            body: sent.map(ObjectText::as_str),
            answer: &self.answer,
            object: &object,
            known,
            others: match (is_watched, self.has_gaps) {
                (true, _) => Others::Watched,
                (false, true) => Others::PartlyLogged,
                (false, false) => Others::Logged,
            },
        });
        Ok(())
    }

    /// Returns as much of the object as is known: the response, or a stub that is stored in `shell`.
    fn version<'a>(&'a self, shell: &'a mut Option<ObjectText>) -> Option<(Known, &'a ObjectText)> {
        let ObjectRef { name, subresource, .. } = &self.object;
        let stored = self.response.as_ref().filter(|answer| {
            answer.in_metadata("resourceVersion").is_some()
                && answer.string_at(&["kind"]).is_none_or(|kind| kind != "Status")
        });
        let (known, mut object) = match (&self.answer, stored) {
            (Answer::Refused(_), _) => {
                let sent = ["labels", "annotations", "ownerReferences"]
                    .map(|key| (key, tree(self.body.as_ref(), &["metadata", key])));
                let metadata = sent.into_iter().chain([("name", self.refused_name().into())]);
                (Known::Name, json!({"metadata": Value::from_iter(metadata)}))
            }
            (_, None) if name.is_empty() => return None,
            (_, None) => (Known::Name, json!({"metadata": {"name": name}})),
            (_, Some(scale)) if subresource == "scale" => {
                let [uid, version] = ["uid", "resourceVersion"].map(|key| scale.in_metadata(key));
                let replicas = whole_number(&tree(stored, &["spec", "replicas"])).unwrap_or(0);
                let metadata = json!({"name": name, "uid": uid, "resourceVersion": version});
                (Known::Replicas, json!({"metadata": metadata, "spec": {"replicas": replicas}}))
            }
            (_, Some(stored)) => return Some((Known::Everything, stored)),
        };
        object["metadata"]["namespace"] = self.object.namespace().into();
        Some((known, shell.insert(ObjectText::new(&object.to_string())?)))
    }

    /// The object's name, or the prefix from which the server was to make one.
    fn refused_name(&self) -> String {
        let [name, prefix] =
            ["name", "generateName"].map(|key| self.body.as_ref()?.in_metadata(key));
        let generated = match &*self.refused_name {
            prefix if prefix.ends_with('-') => prefix,
            name => &name[..name.floor_char_boundary(name.len().saturating_sub(GENERATED_LETTERS))],
        };
        let names = [Some(&*self.object.name), name.as_deref(), prefix.as_deref(), Some(generated)];
        names.into_iter().flatten().find(|name| !name.is_empty()).unwrap_or(UNNAMED).into()
    }
}

/// Detects duplicate audit events. An event can be in two files, or come from both backends.
#[derive(Default)]
pub(crate) struct RecentAuditIds {
    all: HashSet<u64>,
    in_order: VecDeque<u64>,
}

impl RecentAuditIds {
    /// This many events are about a minute of a busy cluster's writes.
    const MOST: usize = 100_000;

    pub(crate) fn is_copy(
        &mut self,
        RequestRecord { id, at, cluster, .. }: &RequestRecord,
    ) -> bool {
        self.has_seen(id, *at, cluster.as_deref())
    }

    pub(crate) fn has_seen(&mut self, id: &str, at: Time, cluster: Option<&str>) -> bool {
        if id.is_empty() {
            return false;
        }
        // A client may choose its requests' ID.
        let key = FixedState::default().hash_one((id, at.millis(), cluster));
        let is_new = self.all.insert(key);
        if is_new {
            self.in_order.push_back(key);
            let excess = self.in_order.len().saturating_sub(Self::MOST);
            self.in_order.drain(..excess).for_each(|old| _ = self.all.remove(&old));
        }
        !is_new
    }
}
