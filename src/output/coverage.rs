//! Says what is being watched and what is not, in the log and in a scan's errors.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde_json::{Value, json};

use super::{clients, impact::rounded};
use crate::{
    core::coverage::{AllForbidden, Coverage, FeedNotice, Health, Notice},
    model::{
        failure::Failure,
        feed::{Feed, Loss, SILENCE},
        namespaces::Namespaces,
        text::{and_list, counted},
        time::{Time, roughly},
        watch::Resource,
    },
};

pub(super) const MAX_NAMED: usize = 5;

#[derive(Debug, thiserror::Error)]
#[error("this login may not list and watch anything {scope}. {advice}")]
pub(crate) struct NothingPermitted {
    scope: String,
    advice: String,
}

/// Logs the changes that are due.
pub(crate) fn log_due(coverage: &mut Coverage, now: Time) -> Result<(), NothingPermitted> {
    match coverage.due(now) {
        Ok(notices) => {
            log(&notices, coverage);
            Ok(())
        }
        Err(AllForbidden(resources)) => Err(nothing_permitted(resources, coverage)),
    }
}

pub(crate) fn log(notices: &[Notice], coverage: &Coverage) {
    for notice in notices {
        match notice {
            Notice::NotServed(name) => tracing::warn!(
                "the cluster does not serve {name}; it will be watched when it appears. Check the name with `kubectl api-resources`"
            ),
            Notice::NoNamespace(name) => tracing::warn!(
                "there is no namespace {name}; it will be watched when it appears. Check the name with `kubectl get namespaces`"
            ),
            Notice::NothingIn(name) => tracing::warn!(
                "nothing may be watched in namespace {name}. `loopwatch check -n {name}` gives the Role for it"
            ),
            Notice::NoLongerServed(resource) => {
                tracing::info!("the cluster no longer serves {}", resource.name())
            }
            Notice::GroupDown(group, failure) => tracing::warn!(
                "the API group {group} does not answer: {failure}. Other groups are not affected; \
                 `kubectl get apiservices` shows its state"
            ),
            Notice::WatchFailed(resource, failure) => {
                tracing::debug!("the watch of {} failed: {failure}", resource.name())
            }
            Notice::Traffic(access, servers) => match clients::lost(access) {
                Some(lost) if access.counters.as_ref().is_err_and(|it| !it.is_lasting()) => {
                    // In an outage, the watches say so.
                    coverage.is_ready().then(|| tracing::warn!("{lost}"));
                }
                Some(lost) => tracing::info!("{lost}"),
                None => tracing::info!(
                    "reading the metrics of {}, and sampling the requests in flight when one is high",
                    counted(*servers, "API server")
                ),
            },
            Notice::Busy(resource, rate) => tracing::info!(
                "{} To watch them, {}",
                busy(resource, *rate),
                grant(std::slice::from_ref(resource), coverage)
            ),
            Notice::Became(health, resources) => log_health(health, resources, coverage),
        }
    }
}

pub(super) fn busy(resource: &Resource, rate: f64) -> String {
    format!(
        "{} get {} writes a second, and this login may not watch them. A loop there is found only if samples name the object, and it has a status subresource to poll.",
        resource.name(),
        rounded(rate)
    )
}

pub(crate) fn log_feed(feed: Feed, notice: &FeedNotice) {
    let noun = feed.noun();
    match (notice, feed) {
        (FeedNotice::Heard, _) => tracing::info!("hearing from {noun}"),
        (FeedNotice::Silent, Feed::Admission) => tracing::warn!(
            "{} Check its ValidatingWebhookConfiguration and certificate. Without --admission-probe, it may only be quiet",
            silence(feed)
        ),
        (FeedNotice::Silent, _) => {
            tracing::warn!("{} Check the API server's audit flags and policy", silence(feed))
        }
        (FeedNotice::Lost(loss, count), _) => {
            let why = why_lost(feed, *loss);
            tracing::warn!("dropped {} from {noun}: {why}", counted(*count as usize, "message"));
        }
    }
}

pub(super) fn why_lost(feed: Feed, loss: Loss) -> &'static str {
    match loss {
        Loss::Overload => "they came faster than they could be examined",
        Loss::TooLarge if feed == Feed::Audit => {
            "they were over the size limit. Lower --audit-webhook-batch-max-size"
        }
        Loss::TooLarge => "they were over the size limit",
        Loss::Unreadable => "they were not what an API server sends, or were cut off",
        Loss::Unfiltered => {
            "they were real writes or dry runs. The webhook needs its matchConditions, and Kubernetes 1.28"
        }
        Loss::Handshake => {
            "the TLS handshake failed, or the caller gave up on it. If it lasts, check the caBundle, the certificate's name and --client-ca-file"
        }
    }
}

pub(super) fn silence(feed: Feed) -> String {
    format!(
        "Nothing has come from {} for {}, so its findings stay open and no new ones can be seen.",
        feed.noun(),
        roughly(SILENCE)
    )
}

pub(super) fn names(resources: &[Arc<Resource>]) -> String {
    match resources.len() {
        ..=MAX_NAMED => and_list(resources.iter().map(|resource| resource.name())),
        count => counted(count, "resource"),
    }
}

fn log_health(health: &Health, resources: &[Arc<Resource>], coverage: &Coverage) {
    let names = names(resources);
    let grant = || grant(resources, coverage);
    match health {
        Health::Starting => {}
        Health::Up => tracing::info!("watching {names} {}", coverage.namespaces),
        Health::NotPermitted => {
            tracing::info!("not permitted to watch {names}. To include them, {}", grant())
        }
        Health::Down(Failure::Forbidden) => {
            tracing::warn!("cannot watch {names}: permission denied. To allow it, {}", grant())
        }
        Health::ForbiddenIn { namespaces, is_fault: false } => tracing::info!(
            "watching {names}, except {namespaces}, where that is not permitted. To allow it, {}",
            grant()
        ),
        Health::ForbiddenIn { namespaces, is_fault: true } => tracing::warn!(
            "cannot watch {names} {namespaces}: permission denied. The other namespaces are watched. To allow it, {}",
            grant()
        ),
        Health::Down(failure) => tracing::warn!("cannot watch {names}: {failure}. Retrying"),
    }
}

/// The RBAC rules that allow watching `resources`.
pub(super) fn rules_for(resources: &[Arc<Resource>]) -> Value {
    let mut by_group: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for resource in resources {
        by_group.entry(&resource.kind.group).or_default().insert(&resource.plural);
    }
    let rule = |(group, plurals)| json!({"apiGroups": [group], "resources": plurals, "verbs": ["list", "watch"]});
    by_group.into_iter().map(rule).collect()
}

/// Whether a Role in each namespace will do, in place of a ClusterRole.
pub(super) fn is_local(resources: &[Arc<Resource>], namespaces: &Namespaces) -> bool {
    !namespaces.is_all() && resources.iter().all(|resource| resource.namespaced)
}

fn grant(resources: &[Arc<Resource>], coverage: &Coverage) -> String {
    let role = if is_local(resources, &coverage.namespaces) { "Role" } else { "ClusterRole" };
    format!("bind a {role} with these rules to loopwatch's account: {}", rules_for(resources))
}

fn nothing_permitted(mut resources: Vec<Arc<Resource>>, coverage: &Coverage) -> NothingPermitted {
    resources.retain(|resource| resource.kind.is_hpa() || &*resource.kind.group == "apps");
    let hint = if coverage.namespaces.is_all() {
        "If it may read one namespace, pass -n. Otherwise"
    } else {
        "To start with"
    };
    NothingPermitted {
        scope: coverage.namespaces.to_string(),
        advice: format!("{hint}, {}", grant(&resources, coverage)),
    }
}

/// Explains in sentences why the [shortfall](Coverage::shortfall) cannot be watched.
pub(crate) fn shortfall(coverage: &Coverage, wants_custom_kinds: bool) -> Vec<String> {
    // A reason of `None` means that permission was denied.
    let mut by_reason: BTreeMap<(Option<String>, String), Vec<_>> = BTreeMap::new();
    for watched in coverage.shortfall(wants_custom_kinds) {
        let (reason, place) = match &watched.health {
            Health::ForbiddenIn { namespaces, .. } => (None, format!(" {namespaces}")),
            health if health.is_refused() => (None, String::new()),
            Health::Down(failure) => (Some(failure.to_string()), String::new()),
            _ => (Some("the list has not finished".into()), String::new()),
        };
        by_reason.entry((reason, place)).or_default().push(watched.resource.clone());
    }
    let sentence = |((reason, place), resources): (_, Vec<_>)| match reason {
        Some(reason) => format!("Could not watch {}: {reason}.", names(&resources)),
        None => format!(
            "This login may not watch {}{place}. Choose what counts with --resources or --exclude-resources, or {}",
            names(&resources),
            grant(&resources, coverage)
        ),
    };
    let closed = coverage.forbidden_namespaces().map(|name| {
        format!("This login may watch nothing in namespace {name}. `loopwatch check -n {name}` gives the Role for it.")
    });
    by_reason.into_iter().map(sentence).chain(closed).collect()
}
