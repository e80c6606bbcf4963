//! Describes a report's gaps: what could not be watched, and since when.

use std::{mem::discriminant, sync::Arc};

use super::{
    clients,
    coverage::{MAX_NAMED, busy, names, silence},
};
use crate::{
    core::{
        coverage::{Coverage, Health, TrafficCoverage, Watched},
        view::View,
    },
    model::{
        failure::Failure,
        feed::Feed,
        text::{and_list, counted},
        time::Time,
        watch::Resource,
    },
};

#[derive(Debug, PartialEq)]
pub(crate) struct Gap {
    pub(crate) sentence: String,
    pub(super) since: Option<Time>,
    /// For what has happened at times, and does not last, the latest of them.
    pub(super) last: Option<Time>,
    /// The names of the resources that the sentence only counts.
    pub(super) resources: Vec<String>,
    /// The gap is a failure, and not an expected limit of the login or the log.
    pub(super) is_fault: bool,
}

impl Gap {
    pub(crate) fn by_design(sentence: String) -> Self {
        Self { is_fault: false, ..Self::fault(sentence, None) }
    }

    pub(crate) fn fault(sentence: String, since: Option<Time>) -> Self {
        Self { sentence, since, last: None, resources: Vec::new(), is_fault: true }
    }

    pub(super) fn with_times(&self) -> String {
        let times = match self.since.zip(self.last) {
            Some((first, last)) if last.since(first).as_secs() > 0 => {
                format!(" That happened first at {first}, and last at {last}.")
            }
            Some((_, last)) => format!(" That happened at {last}."),
            None => String::new(),
        };
        format!("{}{times}", self.sentence)
    }
}

/// Lists the gaps in the coverage, faults first.
pub(crate) fn of(coverage: &Coverage) -> Vec<Gap> {
    let Coverage { missing, missing_since, silent_groups, discovered_at, feeds, .. } = coverage;
    let mut gaps = Vec::from_iter(by_health(coverage).iter().filter_map(|alike| unwatched(alike)));
    if discovered_at.is_none() {
        gaps.push(Gap::fault("Nothing is watched yet.".into(), None));
    }
    if !missing.is_empty() {
        let sentence = unseen(&and_list(missing), "the cluster does not serve them");
        gaps.push(Gap::fault(sentence, Some(*missing_since)));
    }
    if !silent_groups.is_empty() {
        let groups = and_list(silent_groups);
        let sentence = format!("No kind of {groups} is known, as its API does not answer.");
        gaps.push(Gap::fault(sentence, *discovered_at));
    }
    let silent = feeds.iter().filter(|fed| !fed.is_up);
    gaps.extend(silent.map(|fed| Gap::fault(silence(fed.feed), Some(fed.silent_since))));
    if let Some(TrafficCoverage { access, since, busy: kinds, .. }) = &coverage.traffic {
        let is_fault = access.counters.as_ref().is_err_and(|it| !it.is_lasting());
        // In an outage, the watches say so.
        let lost = clients::lost(access).filter(|_| !is_fault || coverage.is_ready());
        gaps.extend(lost.map(|it| Gap { is_fault, ..Gap::fault(it, Some(*since)) }));
        gaps.extend(kinds.iter().map(|(resource, rate)| Gap::by_design(busy(resource, *rate))));
    }
    gaps.sort_by_key(|gap| !gap.is_fault);
    gaps
}

/// Describes the loops that cannot be seen even though nothing has failed.
pub(crate) fn blind_spots(view: View<'_>) -> Vec<String> {
    // Without any kind, as in a log of reads, another note says why.
    if view.has_audit_log() || view.kinds_seen().next().is_none() {
        return Vec::new();
    }
    let requests = match view.hears(Feed::Admission) {
        _ if view.hears(Feed::Metrics) => {
            "Of reads, and of writes that the server refuses or does not store, only fast loops show; slower ones take an audit log."
        }
        true => "Writes that the server refuses were not seen; that takes an audit log.",
        false => {
            "Writes that the server refuses or does not store were not seen; that takes an audit log."
        }
    };
    let secrets = "Secrets were not watched; --resources '*,secrets' adds them.";
    let has_secrets = view.kinds_seen().any(|kind| kind.is_secret());
    [requests].into_iter().chain((!has_secrets).then_some(secrets)).map(Into::into).collect()
}

/// Groups the watches by type of failure, though the messages may differ.
fn by_health(coverage: &Coverage) -> Vec<Vec<&Watched>> {
    let is_alike = |one: &Health, other: &Health| match (one, other) {
        (Health::Down(one), Health::Down(other)) => {
            discriminant(one) == discriminant(other) || (is_silence(one) && is_silence(other))
        }
        _ => one == other,
    };
    let mut groups: Vec<Vec<&Watched>> = Vec::new();
    for watched in coverage.watched() {
        match groups.iter_mut().find(|group| is_alike(&group[0].health, &watched.health)) {
            Some(group) => group.push(watched),
            None => groups.push(vec![watched]),
        }
    }
    groups
}

/// Whether the server is unreachable. One outage shows as any of these, depending on the watch.
fn is_silence(failure: &Failure) -> bool {
    matches!(failure, Failure::Connection(_) | Failure::Hung | Failure::TimedOut(_))
}

fn unwatched(alike: &[&Watched]) -> Option<Gap> {
    let resources: Vec<Arc<Resource>> = alike.iter().map(|it| it.resource.clone()).collect();
    let (sentence, is_fault) = match &alike.first()?.health {
        Health::Up => return None,
        Health::Starting => (unseen(&names(&resources), "the list has not finished"), true),
        Health::Down(failure) if is_silence(failure) => {
            let reason = format!("the API server cannot be reached ({failure})");
            (unseen(&names(&resources), &reason), true)
        }
        Health::Down(failure) => (unseen(&names(&resources), &failure.to_string()), true),
        Health::ForbiddenIn { namespaces, is_fault } => {
            let there = format!("{} {namespaces}", names(&resources));
            (unseen(&there, &Failure::Forbidden.to_string()), *is_fault)
        }
        Health::NotPermitted => {
            let others = counted(resources.len(), "other resource");
            (format!("This login may not watch {others}; `loopwatch check` names them."), false)
        }
    };
    let is_counted = alike[0].health == Health::NotPermitted || resources.len() > MAX_NAMED;
    let unnamed = resources.iter().filter(|_| is_counted);
    Some(Gap {
        sentence,
        since: alike.iter().map(|watched| watched.unseen_since).min(),
        last: None,
        resources: unnamed.map(|resource| resource.name()).collect(),
        is_fault,
    })
}

pub(crate) fn no_namespace(name: &str) -> String {
    format!("There is no namespace {name}.")
}

fn unseen(resources: &str, reason: &str) -> String {
    format!("Loops in {resources} cannot be seen now: {reason}.")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        core::coverage::Fed,
        model::{
            object::Kind,
            watch::{Event, News},
        },
        testing::at,
    };

    fn tell(coverage: &mut Coverage, second: i64, name: &str, event: Event) {
        let resource = Resource {
            kind: Kind::new("", name),
            plural: name.into(),
            api_version: "v1".into(),
            namespaced: true,
            aliases: Vec::new(),
            storage_hash: None,
        };
        coverage.hear(&News::Of(resource.into(), event), at(second));
    }

    fn told(coverage: &Coverage) -> Vec<(String, Option<Time>)> {
        of(coverage).into_iter().map(|gap| (gap.sentence, gap.since)).collect()
    }

    #[test]
    fn an_outage_dates_from_its_first_failure_and_stands_before_what_was_never_permitted() {
        let coverage = &mut Coverage::default();
        assert_eq!(told(coverage), [("Nothing is watched yet.".into(), None)]);
        for name in ["a", "b", "c"] {
            tell(coverage, 0, name, Event::Announced { named: false, was_watched_in: Vec::new() });
            let outcome = if name == "a" {
                Event::Failed(Failure::Forbidden)
            } else {
                Event::Synced { forbidden_in: Vec::new() }
            };
            tell(coverage, 1, name, outcome);
        }
        coverage.hear(&News::Discovered, at(1));
        let refused = || Failure::Connection("refused".into());
        for (second, name, failure) in
            [(50, "c", refused()), (52, "b", refused()), (90, "c", Failure::Hung)]
        {
            tell(coverage, second, name, Event::Failed(failure));
        }
        let gaps = told(coverage);
        let outage =
            "Loops in b and c cannot be seen now: the API server cannot be reached (refused).";
        assert_eq!(gaps[0], (outage.into(), Some(at(50))));
        assert_eq!((gaps.len(), &of(coverage)[1].resources), (2, &vec!["a".to_owned()]));

        ["b", "c"]
            .into_iter()
            .for_each(|name| tell(coverage, 100, name, Event::Synced { forbidden_in: Vec::new() }));
        tell(coverage, 200, "c", Event::Failed(Failure::Forbidden));
        let refused = "Loops in c cannot be seen now: permission denied.";
        assert_eq!(told(coverage)[0], (refused.into(), Some(at(200))));
    }

    #[test]
    fn a_forbidden_namespace_is_named_and_is_a_fault_once_it_has_been_watched() {
        let coverage = &mut Coverage::default();
        coverage.hear(&News::Discovered, at(0));
        let was_watched_in = vec!["c".into()];
        tell(coverage, 0, "pods", Event::Announced { named: false, was_watched_in });
        let gaps = [&["b", "c"][..], &["b"], &["a", "b"], &["b"], &[], &["b"]].map(|names| {
            let forbidden_in = names.iter().map(ToString::to_string).collect();
            tell(coverage, 1, "pods", Event::Synced { forbidden_in });
            of(coverage).pop()
        });
        let faults = gaps.each_ref().map(|gap| gap.as_ref().map(|gap| gap.is_fault));
        assert_eq!(faults, [Some(true), Some(false), Some(true), Some(false), None, Some(true)]);
        let sentence = "Loops in pods in namespace b cannot be seen now: permission denied.";
        assert_eq!(gaps[1].as_ref().unwrap().sentence, sentence);
    }

    #[test]
    fn a_silent_feed_dates_from_when_it_was_last_heard() {
        let mut coverage = Coverage::default();
        coverage.hear(&News::Discovered, at(0));
        coverage.feeds.push(Fed::new(Feed::Audit, at(0)));
        let since = [(10, true), (500, false), (900, false)].map(|(second, is_up)| {
            coverage.feeds[0].update(is_up, Default::default(), at(second));
            of(&coverage).first().and_then(|gap| gap.since)
        });
        assert_eq!(since, [None, Some(at(440)), Some(at(440))]);
    }
}
