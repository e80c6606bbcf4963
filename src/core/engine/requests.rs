//! Takes the requests of an audit log. They name their sender, and include writes that were not stored.

use std::sync::Arc;

use super::{Engine, Outcome, Provenance};
use crate::{
    core::{
        diagnose::Intent,
        fact::{Extent, Write},
    },
    model::{
        observation::{Known, Request, Verb},
        time::Time,
        writer::{Role, Writer},
    },
};

const MAX_USERS: usize = 8;

/// What the requests about one object have shown.
#[derive(Debug, Default)]
pub(super) struct Audited {
    pub(super) last_at: Time,
    stored_version: Option<u64>,
    /// The version that the last update set out to replace, and its sender.
    last_update: Option<(String, Writer)>,
    /// The user behind each manager name.
    pub(super) users: Vec<(Arc<str>, Arc<str>)>,
}

enum Fate {
    Stored,
    NotStored(Writer),
    Unknown,
}

impl Audited {
    fn fate_of(&mut self, request: &Request<'_>, writer: &Writer) -> Fate {
        if request.known == Known::Name {
            // An update that was stored makes its version stale, so the next cannot succeed with it.
            let this = (!request.sent_version.is_empty())
                .then(|| (request.sent_version.to_owned(), writer.clone()));
            let last = this.and_then(|this| self.last_update.replace(this));
            return last
                .filter(|(version, _)| version == request.sent_version)
                .map_or(Fate::Unknown, |(_, by)| Fate::NotStored(by));
        }
        let version = request.object.resource_version.parse().ok();
        let before = self.stored_version;
        self.stored_version = before.max(version);
        if request.sent_version == request.object.resource_version
            || (version.is_some() && version == before)
        {
            Fate::NotStored(writer.clone())
        } else if version.is_some() && version < before {
            // Requests that overlap can be logged in either order.
            Fate::Unknown
        } else {
            Fate::Stored
        }
    }
}

impl Engine {
    pub(super) fn requested(&mut self, request: &Request<'_>, outcomes: &mut Vec<Outcome>) {
        let Request { object, verb, known, .. } = *request;
        let state = &mut self.state;
        let name: Arc<str> = request.manager.into();
        let role = Role::of(&name, object);
        let writer = Writer::Proven {
            name: name.clone(),
            role,
            through_scale: request.subresource == "scale",
        };
        let audited = state.audited.entry(object.id.clone()).or_default();
        audited.last_at = state.now;
        let user = (name, request.user.into());
        if !audited.users.contains(&user) && audited.users.len() < MAX_USERS {
            audited.users.push(user);
        }
        let fate = audited.fate_of(request, &writer);
        let is_known = state.objects.knows(object);
        // The server logs an update as it decoded it, and a patch as it was sent.
        let intent = request
            .body
            .map(|body| Intent::of_request(body, verb == Verb::Patch, known == Known::Everything));
        let provenance = Provenance {
            writer: Some(writer.clone()),
            replicas_only: known == Known::Replicas,
            intent: intent.as_ref(),
        };

        let is_batch = object.id.kind.is("", "Pod") || object.id.kind.is("batch", "Job");
        match (verb, fate) {
            (Verb::Delete, _) => {
                state.objects.list(object, None);
                self.deleted(object, writer, outcomes);
            }
            // Without its spec, one that is replaced by another looks like one that is recreated.
            (Verb::Create, _) if known == Known::Name && is_batch => {}
            (Verb::Create, _) => self.written(object, &provenance, outcomes),
            (_, Fate::Stored) if is_known => self.written(object, &provenance, outcomes),
            (_, Fate::Stored) if known == Known::Everything => self.listed(object, outcomes),
            (_, Fate::NotStored(sender)) => {
                if !is_known {
                    self.listed(object, outcomes);
                }
                // Applying or reporting again on a timer is how many tools are meant to work.
                let is_routine = verb == Verb::Patch
                    || !request.subresource.is_empty()
                    || sender.is(Role::GitOps);
                let state = &mut self.state;
                let write = Write {
                    at: state.now,
                    writer: sender,
                    extent: Extent::None,
                    changes: Vec::new(),
                    beyond: None,
                };
                let repeats = Vec::from_iter(state.add_evidence(&object.id, |evidence| {
                    evidence.activity.not_stored(&write, object, is_routine, &self.config)
                }));
                outcomes
                    .extend(self.review(object, repeats, provenance.intent).map(Outcome::Opened));
            }
            _ => {}
        }
    }
}
