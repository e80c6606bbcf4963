//! The causes of a `reads` loop.

use super::{
    Case,
    cause::{Fit, Grounds},
};
use crate::{
    core::signal::{Detail, Volume},
    model::{route::ApiVerb, text::shell_word, tool::Fix},
};

const STALE: &str = "a cache is a moment behind the server, and holds each object that it watches";

impl Case<'_> {
    /// Its reads, if most get this status code, or with `None` if most are answered.
    fn reads(&self, code: Option<u16>) -> Option<&Volume> {
        let Detail::Read(answer) = *self.detail() else { return None };
        let known = answer.filter(|code| matches!(code, 403 | 404 | 410));
        self.repeat.trace.volume.as_deref().filter(|_| known == code)
    }

    fn answered(&self, verb: ApiVerb) -> Option<&Volume> {
        self.reads(None).filter(|it| it.route.verb == verb && !it.route.is_discovery())
    }

    /// The counters give the status codes of all clients together.
    fn fit_of_answer(&self, volume: &Volume) -> Fit {
        Fit::certain_if(volume.estimate.is_none())
    }
}

pub(super) fn uncached_get(case: &Case<'_>) -> Option<Grounds> {
    let (resource, who) = (case.answered(ApiVerb::Get)?.route.resource_name(), case.who());
    Fit::Possible.because(
        format!("{who} asks the server for {resource} that have not changed since it last asked, as when a pass reads past its cache, or a wait never ends."),
        Fix::new(
            format!("Make {who} read them from a cache that a watch keeps current, such as an informer, or once at its start. If its passes never rest, find what wakes them in its log"),
            format!("{STALE}; watching also takes the verbs list and watch"),
        ),
    )
}

pub(super) fn repeated_list(case: &Case<'_>) -> Option<Grounds> {
    let (volume, who) = (case.answered(ApiVerb::List)?, case.who());
    let is_everywhere = volume.addresses.iter().all(|it| it.namespace.is_empty());
    let narrow = if is_everywhere { "a namespace or a selector" } else { "a selector" };
    Fit::Possible.because(
        format!("{who} lists {} far more often than they change, and each list makes the server go through all of them.", volume.route.resource),
        Fix::new(
            format!("Make {who} list once and then watch, as an informer does. Until then, lengthen its interval, and narrow the list with {narrow}"),
            format!("{STALE}; a narrower list no longer shows the other objects"),
        ),
    )
}

pub(super) fn restarted_watch(case: &Case<'_>) -> Option<Grounds> {
    let (resource, who) = (&case.answered(ApiVerb::Watch)?.route.resource, case.who());
    Fit::Possible.because(
        format!("The watches of {resource} end as soon as they begin, as when {who} asks for a resourceVersion that has expired, or a proxy cuts them off."),
        Fix::new(
            format!("Make {who} resume from the last resourceVersion that it got, list again after a 410, and back off between tries. Restarting it gives it a current version"),
            "after a new list, it must look for what was deleted in between",
        ),
    )
}

pub(super) fn expired_list(case: &Case<'_>) -> Option<Grounds> {
    let (volume, who) = (case.reads(Some(410))?, case.who());
    case.fit_of_answer(volume).because(
        format!("The server answers 410: the continue token or the resourceVersion that {who} sends has expired, and it sends it again."),
        Fix::new(
            format!("Make {who} start over without them after a 410, and then resume with a watch. Restarting it does that once. If the list takes over five minutes, narrow it or use larger pages"),
            "it then lists everything once more",
        ),
    )
}

pub(super) fn repeated_discovery(case: &Case<'_>) -> Option<Grounds> {
    case.reads(None).filter(|it| it.route.is_discovery())?;
    let who = case.who();
    Fit::Possible.because(
        format!("{who} asks again which APIs the server has, as when it makes a new client for each pass, or looks for a kind that is not installed."),
        Fix::new(
            format!("Make {who} keep one client and cache discovery, or ask only for the group that it needs. If it waits for a CRD, install that or turn the feature off"),
            "it notices a new CRD only when the cache is refreshed",
        ),
    )
}

pub(super) fn missing_permission(case: &Case<'_>) -> Option<Grounds> {
    let (volume, who) = (case.reads(Some(403))?, case.who());
    let account = shell_word(case.writers().find_map(|writer| writer.account())?);
    let command = format!("kubectl auth can-i --list{} --as={account}", case.namespace_flag());
    let (verb, resource) = (volume.route.verb.name(), volume.route.resource_name());
    case.fit_of_answer(volume).because(
        format!("The server answers 403, and {who} tries again without backing off."),
        Fix::new(
            format!("If {who} is meant to {verb} {resource}, bind a role that allows it; `{command}` shows what it has. Otherwise turn that off in {who}"),
            "the account can then read every object that the rule covers",
        )
        .with_command(command),
    )
}

pub(super) fn missing_object(case: &Case<'_>) -> Option<Grounds> {
    let (volume, who) = (case.reads(Some(404))?, case.who());
    case.fit_of_answer(volume).because(
        format!("The server answers 404, and {who} asks again without backing off."),
        Fix::new(
            format!("Create what is missing, or its CRD, or remove whatever makes {who} expect it. To wait for an object, it should watch"),
            format!("{who} then goes ahead with what it could not do"),
        ),
    )
}
