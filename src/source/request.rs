//! A request as an audit log or an admission review has it, with its objects still as JSON text.

use std::{borrow::Cow, collections::VecDeque, hash::BuildHasher, sync::Arc};

use foldhash::{HashSet, quality::FixedState};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use crate::model::{
    feed::Feed,
    object::{Document, Kind, Unreadable, tree_of, whole_number},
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
    /// A namespace's own requests give it as their namespace.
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
    /// Its audit ID, or nothing.
    pub(super) id: String,
    pub(super) cluster: Option<Arc<str>>,
    pub(super) verb: Verb,
    pub(super) user: String,
    pub(super) manager: Manager,
    pub(crate) object: ObjectRef,
    pub(super) answer: Answer,
    /// The name in the server's refusal, which may be one that it has generated.
    pub(super) refused_name: String,
    pub(super) body: Option<Box<RawValue>>,
    pub(super) response: Option<Box<RawValue>>,
    /// Its log leaves out the writes to a status.
    pub(super) has_gaps: bool,
}

/// The top of a request's or a response's body. Anything else, such as a JSON patch, has none.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Top<'a> {
    pub(super) kind: String,
    #[serde(borrow)]
    metadata: Option<Metadata<'a>>,
    #[serde(borrow)]
    spec: Option<&'a RawValue>,
    /// A deletion's options.
    #[serde(borrow)]
    dry_run: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata<'a> {
    name: Option<String>,
    generate_name: Option<String>,
    uid: Option<String>,
    resource_version: Option<String>,
    #[serde(borrow)]
    labels: Option<&'a RawValue>,
    #[serde(borrow)]
    annotations: Option<&'a RawValue>,
    #[serde(borrow)]
    owner_references: Option<&'a RawValue>,
}

impl<'a> Top<'a> {
    pub(super) fn of(body: Option<&'a RawValue>) -> Self {
        let text = body.map(RawValue::get).filter(|text| text.starts_with('{'));
        text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }
}

fn tree(part: Option<&RawValue>) -> Value {
    part.map(|part| tree_of(part.get())).unwrap_or_default()
}

impl RequestRecord {
    pub(crate) fn is_refused(&self) -> bool {
        matches!(self.answer, Answer::Refused(_))
    }

    /// Calls `observe` with the request, unless it is a dry run or its object has no name.
    pub(crate) fn with_request(
        &self,
        kind: &Arc<Kind>,
        is_watched: bool,
        observe: impl FnOnce(&Request<'_>),
    ) -> Result<(), Unreadable> {
        let (sent, answered) = (Top::of(self.body.as_deref()), Top::of(self.response.as_deref()));
        let is_dry_run = sent.dry_run.is_some_and(|modes| modes.get() != "[]");
        let sent = sent.metadata.unwrap_or_default();
        let Some((known, text)) = self.version(&sent, answered).filter(|_| !is_dry_run) else {
            return Ok(());
        };
        let api_version = match &*self.object.api_group {
            "" => self.object.api_version.clone(),
            group => format!("{group}/{}", self.object.api_version),
        };
        let mut object = Document::parse(&text, Some((kind, &api_version)))?;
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
            sent_version: sent.resource_version.as_ref().unwrap_or(&self.object.resource_version),
            body: self.body.as_deref().map(RawValue::get),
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

    /// As much of the object as is known.
    fn version(&self, sent: &Metadata<'_>, answered: Top<'_>) -> Option<(Known, Cow<'_, str>)> {
        let ObjectRef { name, subresource, .. } = &self.object;
        let mut shell = json!({"metadata": {"name": name, "namespace": self.object.namespace()}});
        let metadata = &mut shell["metadata"];
        let stored = answered.metadata.filter(|stored| stored.resource_version.is_some());
        let known = match (&self.answer, stored.filter(|_| answered.kind != "Status")) {
            (Answer::Refused(_), _) => {
                metadata["name"] = self.refused_name(sent).into();
                metadata["labels"] = tree(sent.labels);
                metadata["annotations"] = tree(sent.annotations);
                metadata["ownerReferences"] = tree(sent.owner_references);
                Known::Name
            }
            (_, None) if name.is_empty() => return None,
            (_, None) => Known::Name,
            (_, Some(stored)) if subresource == "scale" => {
                (metadata["uid"], metadata["resourceVersion"]) =
                    (stored.uid.into(), stored.resource_version.into());
                let replicas = whole_number(&tree(answered.spec)["replicas"]);
                shell["spec"] = json!({"replicas": replicas.unwrap_or(0)});
                Known::Replicas
            }
            (_, Some(_)) => return Some((Known::Everything, self.response.as_ref()?.get().into())),
        };
        Some((known, shell.to_string().into()))
    }

    /// The object's name, or the prefix from which the server was to make one.
    fn refused_name<'a>(&'a self, sent: &'a Metadata<'_>) -> &'a str {
        let generated = match &*self.refused_name {
            prefix if prefix.ends_with('-') => prefix,
            name => &name[..name.floor_char_boundary(name.len().saturating_sub(GENERATED_LETTERS))],
        };
        let names = [
            Some(&*self.object.name),
            sent.name.as_deref(),
            sent.generate_name.as_deref(),
            Some(generated),
        ];
        names.into_iter().flatten().find(|name| !name.is_empty()).unwrap_or(UNNAMED)
    }
}

/// The latest audit events. One can be in two files, or come from both of a server's backends.
#[derive(Default)]
pub(crate) struct Seen {
    all: HashSet<u64>,
    in_order: VecDeque<u64>,
}

impl Seen {
    /// A minute of a busy cluster's writes.
    const MOST: usize = 100_000;

    pub(crate) fn is_copy(&mut self, record: &RequestRecord) -> bool {
        if record.id.is_empty() {
            return false;
        }
        // A client may choose its requests' ID.
        let key = FixedState::default().hash_one((&record.id, record.at.millis(), &record.cluster));
        let is_new = self.all.insert(key);
        if is_new {
            self.in_order.push_back(key);
            let excess = self.in_order.len().saturating_sub(Self::MOST);
            self.in_order.drain(..excess).for_each(|old| _ = self.all.remove(&old));
        }
        !is_new
    }
}
