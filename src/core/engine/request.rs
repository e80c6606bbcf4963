//! The way of a request to its fact. One write that several sources show is one fact: a stored one
//! is the watch's, if there is a watch, and an unstored one is that of the feed that had it first.

use super::{Engine, State};
use crate::{
    core::{
        describe::{self, SKEW},
        fact::{Attempt, Circumstances, Deed, Fact, Fate},
    },
    model::{
        pattern::Pattern,
        request::{Answer, Known, Others, Request, Target, UNNAMED, Verb},
        scope::Scope,
        writer::Writer,
    },
};

impl Engine {
    pub(super) fn requested(&mut self, request: &Request<'_>) {
        let State { now, store, evidence, traffic, .. } = &mut self.state;
        let request = &Request { at: request.at.min(*now), ..*request };
        let Request { at, object, others, .. } = *request;
        let (writer, fate) = store.requests.take(request, others == Others::Watched);
        let attempt = Attempt::of(request);
        if !self.is_live {
            traffic.totals.count_write(request, &fate);
        }
        if let Answer::Refused(refusal) = request.answer {
            let fact = Fact::new(at, writer, Deed::Refused(attempt, refusal.clone()));
            return self.judge(fact, object, Some(request));
        }
        describe::accepted(&object.id, &writer, attempt, evidence);
        if attempt.verb == Verb::Create {
            // The names under which it may have been refused before.
            for name in object.name_prefix().as_deref().into_iter().chain([UNNAMED]) {
                let stand_in = object.id.neighbour(object.id.kind.clone(), name);
                describe::accepted(&stand_in, &writer, attempt, evidence);
            }
        }
        match fate {
            Fate::NotStored(sender, attempt) => {
                // It may be an earlier request, whose body was another.
                let body = request.body.filter(|_| sender.is_same_client(&writer));
                self.not_stored(&Request { body, ..*request }, sender, attempt)
            }
            Fate::Retry => {}
            Fate::Copy => self.keep_intent(request, &writer, Pattern::Silent),
            _ if others == Others::Watched => {
                self.keep_intent(request, &writer, Pattern::Churn);
                self.name_sender(request, &writer)
            }
            fate => self.logged(request, writer, &fate),
        }
    }

    fn not_stored(&mut self, request: &Request<'_>, writer: Writer, attempt: Attempt) {
        let Request { at, object, others, .. } = *request;
        let State { store, evidence, .. } = &self.state;
        let deletion = evidence.get(&Scope::of(&object.id)).and_then(|s| s.lives.deletion.as_ref());
        let is_late = deletion.is_some_and(|deletion| at < deletion.at);
        let kept =
            store.requests.last_sent(&object.id).filter(|it| it.writer.is_same_client(&writer));
        let kept = kept.map(|sent| sent.body.clone());
        let fact = Fact::new(at, writer, Deed::NotStored(attempt));
        if is_late {
            return self.state.count(&object.id, &fact);
        }
        if others != Others::Watched && !store.objects.knows(object) {
            self.listed(object);
        }
        let body = request.body.or(kept.as_deref());
        self.judge(fact, object, Some(&Request { body, verb: attempt.verb, ..*request }));
    }

    /// Keeps the body for a candidate of this pattern. Only an audit log has what the writer meant,
    /// and a watch or the webhook is quicker.
    fn keep_intent(&mut self, request: &Request<'_>, writer: &Writer, pattern: Pattern) {
        let State { store, candidates, .. } = &mut self.state;
        let candidates = candidates.of(&Scope::of(&request.object.id));
        if request.body.is_some() && candidates.iter().any(|it| it.pattern == pattern) {
            store.requests.keep_body(request, writer);
        }
    }

    /// Adds to a write that the watch has shown what only its request says.
    fn name_sender(&mut self, request: &Request<'_>, sender: &Writer) {
        let State { store, evidence, .. } = &mut self.state;
        let (id, scope) = (&request.object.id, Scope::of(&request.object.id));
        if evidence.get(&scope).is_none() {
            return;
        }
        if request.verb == Verb::Delete {
            evidence.update(&scope, |signals| {
                signals.lives.name_deleter(request.at.minus(SKEW), sender)
            });
        } else if let Some(at) = store.requests.of_mut(id).and_then(|known| known.claim(request)) {
            evidence.update(&scope, |signals| signals.name_account(at, sender));
        }
    }

    /// Takes the write from the log, as no watch has it.
    fn logged(&mut self, request: &Request<'_>, writer: Writer, fate: &Fate) {
        let is_stored = matches!(fate, Fate::Stored | Fate::StoredByAnother);
        let Request { object, verb, known, others, .. } = *request;
        let State { now, store, evidence, .. } = &mut self.state;
        let is_known = store.objects.knows(object);
        let circumstances = Circumstances {
            writer: (*fate != Fate::StoredByAnother).then(|| writer.clone()),
            replicas_only: known == Known::Replicas,
            patch_after_gap: (verb == Verb::Patch && request.target == Target::Object)
                .then_some(others == Others::PartlyLogged),
            ..store.circumstances(&object.id, *now)
        };
        // GKE's log does not say that an apply was answered with 201.
        let signals = evidence.get(&Scope::of(&object.id));
        let is_back = known == Known::Everything
            && signals.is_some_and(|signals| signals.lives.deletion.is_some())
            && !is_known
            && !object.is_being_deleted();
        // Without its spec, one that is replaced by another looks like one that is recreated.
        let is_bare_batch = known == Known::Name && object.id.kind.is_pod_or_job();
        let is_comparable = match verb {
            Verb::Delete => {
                store.objects.list(object, None);
                let now = *now;
                return self.deleted(object, writer, now);
            }
            Verb::Create => !is_bare_batch,
            _ => is_stored && (is_known || (is_back && others == Others::PartlyLogged)),
        };
        if is_comparable {
            return self.written(object, &circumstances, Some(request));
        }
        let fact = Fact::new(*now, writer, Deed::Accepted(known));
        if is_stored && known == Known::Everything {
            self.listed(object);
        }
        self.judge(fact, object, Some(request));
    }
}

#[cfg(test)]
mod tests;
