//! Adds to a scan's report what it could not watch, and which loops it may have missed.

use std::{sync::Arc, time::Duration};

use crate::{
    app::watchdog::Watchdog,
    core::{coverage::Health, description},
    model::{config::Timing, failure::Failure, time::roughly, watch::Resource},
    output::{coverage, gaps, report::Report},
};

/// A gap as long as a burst can hide a loop. A watch that is back within the first bound has
/// resumed and missed nothing; after the second it cannot resume.
const HARMLESS_GAP: (Duration, Duration) = (Duration::from_secs(5), Duration::from_secs(20));

pub(super) struct ScanCoverage {
    pub(super) has_command: bool,
    pub(super) watched: Duration,
    /// How long a needed watch was down.
    pub(super) blind_for: Duration,
    /// The login has its permissions from bindings in the namespaces, so they exist.
    pub(super) has_local_role: bool,
    pub(super) timing: Timing,
    /// The scan was extended until all hot candidates were judged.
    pub(super) awaited_proofs: bool,
}

/// If a namespace may not exist, returns a resource that is watched in it.
pub(super) fn resource_to_probe(watchdog: &Watchdog) -> Option<Arc<Resource>> {
    watchdog.empty_namespaces().find(|(_, failure)| **failure == Failure::Forbidden)?;
    let mut watched = watchdog.coverage.watched();
    Some(watched.find(|it| it.health == Health::Up && it.resource.namespaced)?.resource.clone())
}

impl ScanCoverage {
    pub(super) fn report(&self, watchdog: &Watchdog) -> Report {
        let mut report = watchdog.report(&format!("over {}", roughly(self.watched))).ranked();
        report.unseen = self.unseen(watchdog);
        if self.has_command && !watchdog.coverage.namespaces.is_all() {
            report
                .notes
                .push("Cluster-scoped kinds are watched only with -A, or when named.".into());
        }
        if report.why.is_none() {
            report.notes.extend(gaps::blind_spots(watchdog.view()));
        }
        report.notes.push(self.slowest_loop());
        report
    }

    fn unseen(&self, watchdog: &Watchdog) -> Vec<String> {
        // An object that was asked for and not found may be of a kind that is forbidden.
        let wants_custom_kinds = self.has_command || watchdog.view().selects_nothing();
        let mut unseen = coverage::shortfall(&watchdog.coverage, wants_custom_kinds);
        if unseen.is_empty()
            && self.blind_for > self.timing.burst.clamp(HARMLESS_GAP.0, HARMLESS_GAP.1)
        {
            let (blind_for, watched) = (roughly(self.blind_for), roughly(self.watched));
            unseen.push(format!("Some kinds could not be watched for {blind_for} of {watched}."));
        }
        let unserved = watchdog.coverage.never_served.iter();
        unseen.extend(unserved.map(|name| format!("The cluster does not serve {name}.")));
        unseen.extend(watchdog.empty_namespaces().filter_map(|(name, failure)| match failure {
            Failure::NotFound => Some(gaps::no_namespace(name)),
            Failure::Forbidden if self.has_local_role => None,
            failure => Some(format!(
                "Nothing was seen in namespace {name}, and getting it to see whether it exists failed: {failure}."
            )),
        }));
        unseen
    }

    fn slowest_loop(&self) -> String {
        let Self { watched, timing, .. } = *self;
        if watched <= timing.burst {
            return format!(
                "That is too short to prove any loop, which takes more than {}.",
                roughly(timing.burst)
            );
        }
        let misses_status = !self.awaited_proofs && watched <= timing.status_burst + timing.hot;
        format!(
            "It may have missed a loop that repeats less often than every {}, or every {} for churn, growth, flapping and spawn{}.",
            roughly(watched / description::FEW as u32),
            // A field's first change is not seen in detail.
            roughly(watched / (description::MANY as u32 + 1)),
            if misses_status { ", and one writer's loop inside a status" } else { "" },
        )
    }
}
