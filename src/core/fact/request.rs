//! What became of the requests in an audit log. They name their sender, and include writes that
//! were not stored.

use std::sync::Arc;

use crate::model::{
    observation::{Known, Request},
    time::Time,
    writer::{Role, Writer},
};

const MAX_USERS: usize = 8;

/// What the requests about one object have shown.
#[derive(Debug, Default)]
pub(crate) struct Requests {
    pub(crate) last_at: Time,
    stored_version: Option<u64>,
    /// The version that the last update set out to replace, and its sender.
    last_update: Option<(String, Writer)>,
    /// The user behind each manager name.
    pub(crate) users: Vec<(Arc<str>, Arc<str>)>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Stored,
    /// With the sender of the request that was not. It may be the one before.
    NotStored(Writer),
    Unknown,
}

impl Requests {
    /// Returns the request's sender and fate.
    pub(crate) fn take(&mut self, request: &Request<'_>, now: Time) -> (Writer, Fate) {
        let name: Arc<str> = request.manager.into();
        let user = (name.clone(), request.user.into());
        if !self.users.contains(&user) && self.users.len() < MAX_USERS {
            self.users.push(user);
        }
        self.last_at = now;
        let role = Role::of(&name, request.object);
        let writer = Writer::Proven { name, role, through_scale: request.subresource == "scale" };
        let fate = self.fate_of(request, &writer);
        (writer, fate)
    }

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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{model::observation::Verb, testing::*};

    /// Each request is its sender, the version that it sent, and the one in the answer.
    fn fates<const N: usize>(known: Known, requests: [(&str, &str, &str); N]) -> [Fate; N] {
        let mut log = Requests::default();
        requests.map(|(manager, sent_version, answered)| {
            let text =
                json!({"metadata": {"name": "web", "resourceVersion": answered}}).to_string();
            let object = &document(&text);
            let request = Request {
                verb: Verb::Update,
                manager,
                user: "",
                subresource: "",
                sent_version,
                body: None,
                object,
                known,
            };
            log.take(&request, at(0)).1
        })
    }

    #[test]
    fn an_answer_with_the_same_version_was_not_stored_and_an_older_one_is_out_of_order() {
        let requests = [("a", "6", "7"), ("b", "", "7"), ("a", "7", "9"), ("b", "", "8")];
        assert_eq!(
            fates(Known::Everything, requests),
            [Fate::Stored, Fate::NotStored(by("b")), Fate::Stored, Fate::Unknown]
        );
    }

    #[test]
    fn without_answers_a_version_that_is_sent_twice_shows_that_the_first_was_not_stored() {
        let requests = [("a", "7", ""), ("b", "7", ""), ("a", "8", ""), ("a", "", "")];
        assert_eq!(
            fates(Known::Name, requests),
            [Fate::Unknown, Fate::NotStored(by("a")), Fate::Unknown, Fate::Unknown]
        );
    }
}
