//! Holds a request from an audit log that is not judged as a write: a read, a dry run or an action.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::request::{ObjectRef, RequestRecord};
use crate::model::{
    limits,
    request::Manager,
    route::{Address, ApiVerb, Route},
    time::Time,
    traffic::Call,
};

#[derive(Debug)]
pub(crate) struct CallRecord {
    /// The audit ID, or empty.
    pub(crate) id: String,
    pub(crate) call: Call,
}

/// What every form of an audit log says about a request.
pub(super) struct Logged<'a> {
    pub(super) id: &'a str,
    pub(super) at: Time,
    pub(super) verb: ApiVerb,
    pub(super) user: &'a str,
    pub(super) manager: &'a Manager,
    /// `None` for a path that is about no resource.
    pub(super) object: Option<&'a ObjectRef>,
    /// With its query, if the log has that.
    pub(super) path: &'a str,
    /// Where it came from, which tells the replicas of one account apart.
    pub(super) host: &'a str,
    pub(super) code: u16,
    pub(super) bytes: usize,
}

impl Logged<'_> {
    pub(super) fn into_call(self) -> CallRecord {
        let (path, query) = self.path.split_once('?').unwrap_or((self.path, ""));
        let (route, address) = match self.object.filter(|it| !it.resource.is_empty()) {
            Some(ObjectRef { api_group, resource, subresource, namespace, name, .. }) => {
                let [group, plural, subresource, namespace, name] =
                    [api_group, resource, subresource, namespace, name].map(|it| limits::name(it));
                let route = Route::new(self.verb, group, plural, subresource);
                let address = Address::new(&route, namespace, name);
                (route, address)
            }
            None => Route::of_path(limits::name(path)),
        };
        // A timeout or a resourceVersion does not make it another question. A further page does.
        let narrows = |it: &&str| {
            ["labelSelector=", "fieldSelector=", "continue="].iter().any(|key| it.starts_with(key))
        };
        let selectors = Vec::from_iter(query.split('&').filter(narrows));
        let program = match self.manager {
            Manager::Stated(name) | Manager::OfClient(name) => limits::name(name),
            Manager::Unknown => "unknown",
        };
        let call = Call {
            at: self.at,
            account: limits::name(self.user).into(),
            program: program.into(),
            sameness: FixedState::default().hash_one((&address, selectors, self.host)),
            route,
            address,
            code: self.code,
            bytes: self.bytes,
            cluster: None,
        };
        CallRecord { id: self.id.into(), call }
    }
}

impl RequestRecord {
    /// For a write that is not judged after all.
    pub(crate) fn as_call(&self) -> Call {
        let logged = Logged {
            id: "",
            at: self.at,
            verb: self.verb.into(),
            user: &self.user,
            manager: &self.manager,
            object: Some(&self.object),
            path: "",
            host: "",
            code: self.answer.code(),
            bytes: 0,
        };
        Call { cluster: self.cluster.clone(), ..logged.into_call().call }
    }
}
