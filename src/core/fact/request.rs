//! Who sent each request about one object, and what became of it.

mod answers;
mod retries;

use std::{collections::VecDeque, ops::Range, sync::Arc, time::Duration};

use self::{
    answers::{Answers, just_wrote},
    retries::LastReview,
};
use serde::{Deserialize, Serialize};

use crate::model::{
    feed::{Feed, SILENCE},
    limits,
    object::Operation,
    request::{Answer, Known, Manager, Request, Target, Verb},
    time::Time,
    writer::{Role, Writer},
};

const MAX_SENDERS: usize = 8;
/// As many as a series holds.
const MAX_WATCHED: usize = 32;
/// The two feeds show one write at most this far apart.
const LONGEST_LAG: Duration = SILENCE.saturating_mul(2);

/// A request that left the object as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub(crate) verb: Verb,
    #[serde(rename = "subresource")]
    pub(crate) target: Target,
}

impl Attempt {
    pub(crate) fn of(request: &Request<'_>) -> Self {
        Self { verb: request.verb, target: request.target }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Requests {
    pub(crate) last_at: Time,
    /// A watch has the object, so it is not forgotten with its requests.
    pub(crate) is_watched: bool,
    answers: Answers,
    /// The version that the last update set out to replace, and its sender.
    last_update: Option<(String, Writer, Attempt)>,
    /// The one that was heard last comes last.
    senders: Vec<Sender>,
    /// When the watch showed each write that no request has claimed, and the versions around it.
    unclaimed: VecDeque<(Time, Range<u64>)>,
}

/// One account's requests to the object, or to one of its subresources.
#[derive(Debug)]
struct Sender {
    account: Arc<str>,
    target: Target,
    /// How an audit log last showed it editing the object. An admission review says less.
    habit: Option<Habit>,
    /// The feed that has shown more of its unstored writes than the other, how many more, and when.
    lead: Option<(Feed, u32, Time)>,
    last_review: Option<Box<LastReview>>,
}

#[derive(Debug)]
struct Habit {
    manager: Arc<str>,
    is_stated: bool,
    verb: Verb,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Stored,
    /// Its answer has a new version, which the managedFields give to another writer.
    StoredByAnother,
    /// With the request that was not. It may be an earlier one.
    NotStored(Writer, Attempt),
    /// It was not stored, and the other feed has shown it already.
    Copy,
    /// The server's second try of a write that the webhook has shown already.
    Retry,
    /// It was refused, or nothing shows what it did.
    Unknown,
}

impl Sender {
    fn is_retry(&mut self, review: &Request<'_>, writer: &Writer) -> bool {
        let version = review.object.resource_version.parse().ok();
        // If only its own write has moved the object on, the last request was over by then.
        let last =
            self.last_review.as_deref().filter(|_| just_wrote(review, writer) != (true, None));
        let this = LastReview::new(last, writer, review.at, version);
        self.last_review.insert(this.into()).is_retry()
    }

    /// Notes an unstored write. Both feeds keep the order, so counting pairs them up.
    fn has_seen(&mut self, feed: Feed, at: Time) -> bool {
        let lead = self.lead.filter(|(_, _, last_at)| at.distance(*last_at) <= LONGEST_LAG);
        let is_copy = lead.is_some_and(|(leader, ..)| leader != feed);
        self.lead = match lead {
            Some((leader, by, last_at)) if is_copy => (by > 1).then(|| (leader, by - 1, last_at)),
            _ => Some((feed, lead.map_or(1, |(_, by, _)| by.saturating_add(1)), at)),
        };
        is_copy
    }
}

impl Requests {
    pub(crate) fn senders(&self) -> usize {
        self.senders.len()
    }

    /// The accounts that an audit log has shown editing the object under this name.
    pub(crate) fn accounts_of<'a>(&'a self, manager: &str) -> impl Iterator<Item = &'a Arc<str>> {
        let is_its = move |habit: &Habit| *habit.manager == *manager;
        let senders = self.senders.iter().filter(move |by| by.habit.as_ref().is_some_and(is_its));
        senders.map(|sender| &sender.account)
    }

    /// Returns the request's sender and fate. `elsewhere` is the one name under which its account
    /// has written to other objects.
    pub(crate) fn take(
        &mut self,
        request: &Request<'_>,
        elsewhere: Option<&Arc<str>>,
    ) -> (Writer, Fate) {
        self.last_at = self.last_at.max(request.at);
        let (writer, attempt) = self.identify(request, elsewhere);
        let fate = match self.fate_of(request, &writer, attempt) {
            Fate::NotStored(by, attempt) => {
                let sender = self.sender(by.account().map_or("", |account| account), attempt);
                if request.feed == Feed::Admission && sender.is_retry(request, &by) {
                    Fate::Retry
                } else if sender.has_seen(request.feed, request.at) {
                    Fate::Copy
                } else {
                    Fate::NotStored(by, attempt)
                }
            }
            fate => fate,
        };
        (writer, fate)
    }

    fn sender(&mut self, account: &str, Attempt { target, .. }: Attempt) -> &mut Sender {
        let is_it = |by: &Sender| *by.account == *account && by.target == target;
        let sender = match self.senders.iter().position(is_it) {
            Some(place) => self.senders.remove(place),
            None => Sender {
                account: account.into(),
                target,
                habit: None,
                lead: None,
                last_review: None,
            },
        };
        self.senders.drain(..(self.senders.len() + 1).saturating_sub(MAX_SENDERS));
        self.senders.reserve_exact(1);
        self.senders.push_mut(sender)
    }

    fn identify(
        &mut self,
        request: &Request<'_>,
        elsewhere: Option<&Arc<str>>,
    ) -> (Writer, Attempt) {
        let (object, mut attempt) = (request.object, Attempt::of(request));
        let sender = self.sender(limits::name(request.user), attempt);
        let is_stated = matches!(request.manager, Manager::Stated(_));
        // Tools that share an account, as people's do, differ in the name that they state.
        let habit = sender.habit.as_ref().filter(|habit| habit.is_stated == is_stated);
        let has_entry = |name: &&Arc<str>| object.entries.iter().any(|e| *e.manager == ***name);
        let name = match request.manager {
            Manager::Stated(name) | Manager::OfClient(name) => Some(limits::name(name).into()),
            Manager::Unknown => {
                habit.map(|habit| &habit.manager).or(elsewhere.filter(has_entry)).cloned()
            }
        };
        let account = sender.account.clone();
        let Some(name) = name else {
            return (Writer::Account { role: Role::of_account(&account), account }, attempt);
        };
        if attempt.verb == Verb::UpdateOrPatch {
            let mut entries = object.entries.iter().filter(|entry| *entry.manager == *name);
            let applies = is_stated && entries.any(|entry| entry.operation == Operation::Apply);
            let usual = habit.filter(|habit| habit.manager == name).map(|habit| habit.verb);
            attempt.verb = usual.or(applies.then_some(Verb::Patch)).unwrap_or(attempt.verb);
        } else if attempt.verb.edits() {
            sender.habit = Some(Habit { manager: name.clone(), is_stated, verb: attempt.verb });
        }
        let writer = Writer::Proven {
            role: Role::of(&name, object),
            name,
            through_scale: request.target == Target::Scale,
            account: (!account.is_empty()).then_some(account),
        };
        (writer, attempt)
    }

    fn fate_of(&mut self, request: &Request<'_>, writer: &Writer, attempt: Attempt) -> Fate {
        match request.answer {
            Answer::Refused(_) => return Fate::Unknown,
            Answer::Unstored => return Fate::NotStored(writer.clone(), attempt),
            Answer::Accepted => {}
        }
        if request.known == Known::Name {
            // An update that was stored makes its version stale, so the next cannot succeed with it.
            let this = (attempt.verb.edits() && !request.sent_version.is_empty())
                .then(|| (limits::name(request.sent_version).to_owned(), writer.clone(), attempt));
            let last = this.and_then(|this| self.last_update.replace(this));
            return last
                .filter(|(version, ..)| version == request.sent_version)
                .map_or(Fate::Unknown, |(_, by, attempt)| Fate::NotStored(by, attempt));
        }
        self.answers.fate_of(request, writer, attempt)
    }

    pub(crate) fn watched(&mut self, at: Time, versions: Range<u64>) {
        self.unclaimed.drain(..(self.unclaimed.len() + 1).saturating_sub(MAX_WATCHED));
        self.unclaimed.push_back((at, versions));
    }

    /// When the watch showed the write that this request made. A patch without its answer does not tell.
    pub(crate) fn claim(&mut self, request: &Request<'_>) -> Option<Time> {
        let [sent, answered] = [request.sent_version, &request.object.resource_version]
            .map(|version| version.parse::<u64>().ok());
        let is_it = |(_, versions): &(Time, Range<u64>)| match answered {
            Some(answered) => answered == versions.end,
            None => sent == Some(versions.start),
        };
        let place = self.unclaimed.iter().position(is_it)?;
        self.unclaimed.remove(place).map(|(at, _)| at)
    }
}

#[cfg(test)]
mod tests;
