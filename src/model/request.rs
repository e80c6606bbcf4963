//! A write as its sender asked for it, which an audit log or the admission webhook shows.

use super::{feed::Feed, object::Document, refusal::Refusal, time::Time};

/// Stands for the name of an object that was never created, where nothing tells what it would have been.
pub(crate) const UNNAMED: &str = "(unnamed)";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verb {
    Create,
    Update,
    Patch,
    /// An admission review does not say which.
    UpdateOrPatch,
    Delete,
}

impl Verb {
    pub(crate) fn named(name: &str) -> Option<Self> {
        [Self::Create, Self::Update, Self::Patch, Self::Delete]
            .into_iter()
            .find(|verb| verb.name() == name)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update | Self::UpdateOrPatch => "update",
            Self::Patch => "patch",
            Self::Delete => "delete",
        }
    }

    /// Whether it is sent to an object that exists, and leaves it there.
    pub(crate) fn edits(self) -> bool {
        !matches!(self, Self::Create | Self::Delete)
    }
}

/// What a request is sent to. The other subresources are actions, such as an eviction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Object,
    Status,
    Scale,
}

impl Target {
    pub(crate) fn named(subresource: &str) -> Option<Self> {
        [Self::Object, Self::Status, Self::Scale]
            .into_iter()
            .find(|it| it.subresource() == subresource)
    }

    pub(crate) fn subresource(self) -> &'static str {
        match self {
            Self::Object => "",
            Self::Status => "status",
            Self::Scale => "scale",
        }
    }
}

/// How much of the stored object a request shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Known {
    Everything,
    /// The answer to a write to `/scale`.
    Replicas,
    Name,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Manager {
    /// The request has a `fieldManager`.
    Stated(String),
    /// Without one, the server names the manager after the client's user agent.
    OfClient(String),
    /// An admission review has no user agent.
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Answer {
    Accepted,
    /// It is known to change nothing.
    Unstored,
    Refused(Box<Refusal>),
}

impl Answer {
    pub(crate) fn code(&self) -> u16 {
        if let Self::Refused(refusal) = self { refusal.code } else { 200 }
    }
}

/// Where the other writes to a request's object show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Others {
    /// A watch has every stored write, this one included.
    Watched,
    Logged,
    /// The log is known to leave some out, as GKE's does with those to a status.
    PartlyLogged,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Request<'a> {
    pub(crate) feed: Feed,
    /// When the server answered. A feed can deliver it much later, together with others.
    pub(crate) at: Time,
    pub(crate) verb: Verb,
    pub(crate) manager: &'a Manager,
    pub(crate) user: &'a str,
    pub(crate) target: Target,
    /// The resourceVersion that it expected to replace, or nothing.
    pub(crate) sent_version: &'a str,
    /// As JSON.
    pub(crate) body: Option<&'a str>,
    pub(crate) answer: &'a Answer,
    /// The object afterwards, as far as it is `known`. After a refusal, the metadata that was sent.
    pub(crate) object: &'a Document<'a>,
    pub(crate) known: Known,
    pub(crate) others: Others,
}
