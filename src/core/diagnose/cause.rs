//! The causes of loops. To add one, give it a code, add a line to the table and write its test.

use super::{
    Case, by_product, contested, correction, fresh, metric_order, reads, refused, restless, resync,
    scaling, spawned, unchanged, unstored,
};
use crate::core::description::Repetition;
use crate::model::{
    cause::{Cause, Code},
    pattern::Pattern::{
        self, Churn, Fight, Flapping, Growth, Noop, Reads, Recreate, Rejected, Reorder, Silent,
        Spawn,
    },
    tool::Fix,
};

type Test = fn(&Case<'_>) -> Option<Grounds>;

/// Where several fit equally well, the earlier one is named first.
const CAUSES: &[(Code, &[Pattern], Test)] = &[
    (Code::FailingCondition, &[Silent], unstored::failing_condition),
    (Code::HpaMetricOrder, &[Noop, Silent], metric_order::metric_order),
    (Code::HpaDryRunDrift, &[Noop, Silent], unchanged::dry_run_drift),
    (Code::EmptyValue, &[Noop, Silent], unchanged::empty_value),
    (Code::StringData, &[Noop, Silent], unchanged::string_data),
    (Code::HpaTargetType, &[Noop, Silent], unchanged::target_type),
    (Code::StatusInManifest, &[Noop, Silent], unchanged::status_in_manifest),
    (Code::QuantityForm, &[Noop, Silent], unchanged::quantity_form),
    (Code::DiscardedField, &[Silent], unstored::discarded_field),
    (Code::ServerDefault, &[Silent], unstored::server_default),
    (Code::NeverInSync, &[Silent], resync::never_in_sync),
    (Code::NeedlessWrite, &[Noop, Silent], unchanged::needless_write),
    (Code::DeclaredTwice, &[Fight], contested::declared_twice),
    (Code::ReplicasInManifest, &[Fight, Flapping], scaling::replicas_in_manifest),
    (Code::SeveralAutoscalers, &[Fight], scaling::several_autoscalers),
    (Code::AggregatedRules, &[Fight], contested::aggregated_rules),
    (Code::InjectedField, &[Fight], contested::injected_field),
    (Code::ErasedAnnotation, &[Fight], contested::erased_annotation),
    (Code::ErasedFinalizer, &[Fight], contested::erased_finalizer),
    (Code::StatusStamp, &[Fight], contested::wakes_itself),
    (Code::ContestedField, &[Fight], contested::contested_field),
    (Code::TwoInstances, &[Fight], contested::two_instances),
    (Code::SelfUndo, &[Fight], contested::self_undo),
    (Code::KedaIdleReplicas, &[Flapping], scaling::keda_idle_replicas),
    (Code::EarlyScaleDown, &[Flapping], scaling::early_scale_down),
    (Code::UnstableOrder, &[Reorder], restless::unstable_order),
    (Code::DiscardedField, &[Churn], unstored::dropped_beside_a_change),
    (Code::StatusStamp, &[Churn], fresh::status_stamp),
    (Code::FrequentRestart, &[Churn], fresh::frequent_restart),
    (Code::RetryRecord, &[Churn], fresh::retry_record),
    (Code::OwnRecord, &[Churn], fresh::own_record),
    (Code::GeneratedValue, &[Churn], fresh::generated_value),
    (Code::Unexplained, &[Churn], fresh::unexplained),
    (Code::EndlessAppend, &[Growth], restless::endless_append),
    (Code::PrunedChild, &[Recreate], restless::pruned_child),
    (Code::ExpiringJob, &[Recreate], restless::expiring_job),
    (Code::RetriedHook, &[Recreate], restless::retried_hook),
    (Code::RepeatedDeletion, &[Recreate], restless::repeated_deletion),
    (Code::EvictedPods, &[Spawn], spawned::evicted_pods),
    (Code::RejectedPods, &[Spawn], spawned::rejected_pods),
    (Code::FailedMembers, &[Spawn], spawned::failed_members),
    (Code::OrphanedMembers, &[Spawn], spawned::orphaned_members),
    (Code::DeletedMembers, &[Spawn], spawned::deleted_members),
    (Code::UnusedMembers, &[Spawn], spawned::unused_members),
];

/// Only these apply where the object's content is not at hand, or is not what repeats.
const OF_OTHERS: &[(Code, &[Pattern], Test)] = &[
    (Code::EventFlood, &[Spawn], by_product::event_flood),
    (Code::RepeatedUpgrade, &[Spawn, Churn], by_product::repeated_upgrade),
    (Code::NeverInSync, &[Churn], resync::never_in_sync),
    (Code::NeedlessWrite, &[Silent], unchanged::needless_write),
    (Code::UncachedGet, &[Reads], reads::uncached_get),
    (Code::RepeatedList, &[Reads], reads::repeated_list),
    (Code::RestartedWatch, &[Reads], reads::restarted_watch),
    (Code::ExpiredList, &[Reads], reads::expired_list),
    (Code::RepeatedDiscovery, &[Reads], reads::repeated_discovery),
    (Code::MissingPermission, &[Reads], reads::missing_permission),
    (Code::MissingObject, &[Reads], reads::missing_object),
];

/// How well a cause fits, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Certain,
    /// The evidence allows it.
    Possible,
    /// It only restates the pattern, for when nothing else fits.
    Fallback,
}

pub(super) struct Grounds {
    pub(super) fit: Fit,
    pub(super) evidence: String,
    pub(super) fix: Fix,
}

impl Fit {
    pub(super) fn certain_if(certain: bool) -> Self {
        if certain { Self::Certain } else { Self::Possible }
    }

    pub(super) fn because(self, evidence: impl Into<String>, fix: Fix) -> Option<Grounds> {
        Some(Grounds { fit: self, evidence: evidence.into(), fix })
    }
}

/// The causes that fit best. A certain one makes the guesses needless.
pub(super) fn find(case: &Case<'_>) -> Vec<Cause> {
    let mut fitting = fitting(case);
    let best = fitting.iter().map(|(fit, _)| *fit).min();
    fitting.retain(|(fit, _)| Some(*fit) == best);
    fitting.into_iter().map(|(_, cause)| cause).collect()
}

/// With the manifest at hand there is nothing to guess, except what a dry run would return.
pub(super) fn of_manifest(case: &Case<'_>) -> Vec<Cause> {
    let causes = fitting(case).into_iter().map(|(_, cause)| cause);
    let mut causes: Vec<_> =
        causes.filter(|cause| cause.certain || cause.code == Code::HpaDryRunDrift).collect();
    causes.sort_by_key(|cause| !cause.certain);
    causes
}

fn fitting(case: &Case<'_>) -> Vec<(Fit, Cause)> {
    let is_guesswork = case.context.intent.is_some_and(|intent| !intent.stored_is_known);
    let is_other = case.repeat.trace.volume.is_some()
        || matches!(case.repeat.description.repeat, Repetition::Recorded | Repetition::Upgraded)
        || (case.is_resync() && case.repeat.pattern == Churn);
    let table = if is_other { OF_OTHERS } else { CAUSES };
    let rules = table.iter().filter(|(code, patterns, _)| {
        patterns.contains(&case.repeat.pattern) && !case.overlooks(*code)
    });
    let assess = |(code, _, rule): &(Code, _, Test)| {
        let Grounds { fit, evidence, fix } = rule(case)?;
        let mut fix = if fix.patch.is_some() { fix } else { fix.with(correction::of(*code, case)) };
        let is_named = |command: &String| {
            let is_in = |text: &String| text.contains(&format!("`{command}`"));
            fix.command.as_ref() != Some(command) && (is_in(&evidence) || is_in(&fix.action))
        };
        let checks =
            [case.kubectl("describe", ""), case.kubectl("get", " -o yaml"), case.explain()];
        fix.check = checks.into_iter().find(is_named).or(fix.check);
        let certain = fit == Fit::Certain && !is_guesswork;
        Some((fit, Cause { code: *code, certain, evidence, fix }))
    };
    // The server has said why, and that gives the code.
    let refused = matches!(case.repeat.pattern, Rejected | Recreate).then(|| refused::cause(case));
    refused.flatten().into_iter().chain(rules.filter_map(assess)).collect()
}

/// The patterns that can have this cause. Any other is the server's answer to a `rejected` write.
#[cfg(test)]
pub(crate) fn patterns_of(code: Code) -> Vec<Pattern> {
    let entries = CAUSES.iter().chain(OF_OTHERS).filter(|(known, ..)| *known == code);
    let mut patterns =
        Vec::from_iter(entries.flat_map(|(_, patterns, _)| patterns.iter().copied()));
    patterns.dedup();
    let is_an_answer =
        matches!(code, Code::Unexplained | Code::MissingPermission | Code::MissingObject);
    patterns.extend((patterns.is_empty() || is_an_answer).then_some(Rejected));
    patterns.extend(
        refused::LEAD_TO_A_RECREATE.iter().any(|it| it.cause() == code).then_some(Recreate),
    );
    patterns
}
