//! What requests have shown of each object and each account.

use std::{collections::VecDeque, sync::Arc};

use foldhash::HashMap;

use crate::{
    core::fact::{Attempt, Fate, Requests},
    model::{
        feed::Feed,
        limits,
        object::ObjectId,
        request::{Manager, Request},
        time::Time,
        writer::Writer,
    },
};

const MAX_PROGRAMS: usize = 10_000;
const MAX_BODIES: usize = 256;
const MAX_BODY_BYTES: usize = 64 << 10;

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    /// The time of the latest request from an audit log.
    pub(crate) audited_at: Option<Time>,
    by_object: HashMap<ObjectId, Requests>,
    senders: usize,
    /// The reviews that were taken for the server's second tries.
    pub(crate) retries: u64,
    /// The one manager name of each service account, or `None` if it has several. Any other account
    /// may be a person's, with many tools.
    programs: HashMap<Box<str>, Option<Arc<str>>>,
    /// What an audit log had of writes that a watch or the webhook showed first.
    bodies: VecDeque<Sent>,
}

#[derive(Debug)]
pub(crate) struct Sent {
    object: ObjectId,
    pub(crate) writer: Writer,
    pub(crate) attempt: Attempt,
    /// It may hold secrets.
    pub(crate) body: Arc<str>,
}

impl Ledger {
    /// Returns the request's sender and fate.
    pub(crate) fn take(&mut self, request: &Request<'_>, is_watched: bool) -> (Writer, Fate) {
        if request.feed == Feed::Audit {
            self.audited_at = self.audited_at.max(Some(request.at));
        }
        let account = limits::name(request.user);
        if let Manager::Stated(name) | Manager::OfClient(name) = request.manager
            && account.starts_with("system:serviceaccount:")
        {
            let name = limits::name(name);
            if let Some(known) = self.programs.get_mut(account) {
                known.take_if(|known| **known != *name);
            } else if self.programs.len() < MAX_PROGRAMS {
                self.programs.insert(account.into(), Some(name.into()));
            }
        }
        let requests = self.by_object.entry(request.object.id.clone()).or_default();
        requests.is_watched |= is_watched;
        let before = requests.senders();
        let taken = requests.take(request, self.programs.get(account).and_then(Option::as_ref));
        self.senders += requests.senders() - before;
        self.retries += u64::from(taken.1 == Fate::Retry);
        taken
    }

    pub(crate) fn of(&self, object: &ObjectId) -> Option<&Requests> {
        self.by_object.get(object)
    }

    pub(crate) fn of_mut(&mut self, object: &ObjectId) -> Option<&mut Requests> {
        self.by_object.get_mut(object)
    }

    pub(crate) fn keep_body(&mut self, request: &Request<'_>, writer: &Writer) {
        let (object, attempt) = (request.object.id.clone(), Attempt::of(request));
        self.bodies.retain(|sent| sent.object != object);
        if let Some(body) = request.body.filter(|body| body.len() <= MAX_BODY_BYTES) {
            self.bodies.push_front(Sent {
                object,
                writer: writer.clone(),
                attempt,
                body: body.into(),
            });
            self.bodies.truncate(MAX_BODIES);
        }
    }

    pub(crate) fn last_sent(&self, object: &ObjectId) -> Option<&Sent> {
        self.bodies.iter().find(|sent| sent.object == *object)
    }

    /// Forgets each object that `is_quiet` after a last request at that time. Returns those that no
    /// watch has.
    pub(crate) fn forget(&mut self, is_quiet: impl Fn(&ObjectId, Time) -> bool) -> Vec<ObjectId> {
        let quiet = self.by_object.extract_if(|id, requests| is_quiet(id, requests.last_at));
        let quiet = quiet.inspect(|(_, requests)| self.senders -= requests.senders());
        let unwatched =
            quiet.filter(|(_, requests)| !requests.is_watched).map(|(id, _)| id).collect();
        self.bodies.retain(|sent| self.by_object.contains_key(&sent.object));
        unwatched
    }

    /// At the limit, forgets the quieter half of the objects. Returns whether it did.
    pub(crate) fn keep_to_limit(&mut self) -> bool {
        let is_full = self.senders > limits::SENDERS;
        if is_full {
            let mut times =
                Vec::from_iter(self.by_object.values().map(|requests| requests.last_at));
            let middle = times.len() / 2;
            let median = *times.select_nth_unstable(middle).1;
            self.forget(|_, last_at| last_at <= median);
        }
        is_full
    }
}
