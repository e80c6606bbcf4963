//! The causes of loops. To add one, add a line to the table and write its rule.

use serde::{Deserialize, Serialize};

use super::{Case, contested, restless, scaling, unchanged};
use crate::{
    core::hpa,
    model::{pattern::Pattern, tool::Fix},
};

macro_rules! causes {
    ($($variant:ident = $name:literal for $($pattern:ident)|+ by $rule:path,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub(crate) enum LoopCode {
            $($variant,)*
        }

        impl LoopCode {
            pub(crate) fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }

        const RULES: &[(LoopCode, &[Pattern], fn(&Case<'_>) -> Option<Verdict>)] =
            &[$((LoopCode::$variant, &[$(Pattern::$pattern),+], $rule),)*];
    };
}

// Where several fit equally well, the earlier one is named first.
causes! {
    HpaMetricOrder = "hpa-metric-order" for Noop | Silent by unchanged::metric_order,
    HpaDryRunDrift = "hpa-dry-run-drift" for Noop | Silent by unchanged::dry_run_drift,
    EmptyValue = "empty-value" for Noop | Silent by unchanged::empty_value,
    StringData = "string-data" for Noop | Silent by unchanged::string_data,
    HpaTargetType = "hpa-target-type" for Noop | Silent by unchanged::target_type,
    StatusInManifest = "status-in-manifest" for Noop | Silent by unchanged::status_in_manifest,
    QuantityForm = "quantity-form" for Noop | Silent by unchanged::quantity_form,
    NeedlessWrite = "needless-write" for Noop | Silent by unchanged::needless_write,
    DeclaredTwice = "declared-twice" for Fight by contested::declared_twice,
    ReplicasInManifest = "replicas-in-manifest" for Fight | Flapping by scaling::replicas_in_manifest,
    SeveralAutoscalers = "several-autoscalers" for Fight by scaling::several_autoscalers,
    AggregatedRules = "aggregated-rules" for Fight by contested::aggregated_rules,
    InjectedField = "injected-field" for Fight by contested::injected_field,
    ErasedAnnotation = "erased-annotation" for Fight by contested::erased_annotation,
    ErasedFinalizer = "erased-finalizer" for Fight by contested::erased_finalizer,
    TwoInstances = "two-instances" for Fight by contested::two_instances,
    ContestedField = "contested-field" for Fight by contested::contested_field,
    KedaIdleReplicas = "keda-idle-replicas" for Flapping by scaling::keda_idle_replicas,
    EarlyScaleDown = "early-scale-down" for Flapping by scaling::early_scale_down,
    UnstableOrder = "unstable-order" for Reorder by restless::unstable_order,
    StatusStamp = "status-stamp" for Churn by restless::status_stamp,
    GeneratedValue = "generated-value" for Churn by restless::generated_value,
    EndlessAppend = "endless-append" for Growth by restless::endless_append,
    PrunedChild = "pruned-child" for Recreate by restless::pruned_child,
    ExpiringJob = "expiring-job" for Recreate by restless::expiring_job,
    RepeatedDeletion = "repeated-deletion" for Recreate by restless::repeated_deletion,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Code {
    Loop(LoopCode),
    Hpa(hpa::Code),
}

impl Code {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Loop(code) => code.name(),
            Self::Hpa(code) => code.name(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cause {
    pub(crate) code: Code,
    pub(crate) certain: bool,
    /// A sentence.
    pub(crate) evidence: String,
    pub(crate) fix: Fix,
}

impl Cause {
    pub(crate) fn heading(&self) -> &'static str {
        if self.certain { "Cause" } else { "Possible cause" }
    }
}

impl From<&hpa::Reason> for Cause {
    fn from(hpa::Reason { code, grounds }: &hpa::Reason) -> Self {
        Self {
            code: Code::Hpa(*code),
            certain: grounds.certain,
            evidence: grounds.evidence.clone(),
            fix: grounds.fix.clone(),
        }
    }
}

/// How well a cause fits, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Certain,
    /// The evidence allows it.
    Possible,
    /// It only restates the pattern, for when nothing else fits.
    Fallback,
}

pub(super) struct Verdict {
    pub(super) fit: Fit,
    pub(super) evidence: String,
    pub(super) fix: Fix,
}

impl Fit {
    pub(super) fn certain_if(certain: bool) -> Self {
        if certain { Self::Certain } else { Self::Possible }
    }

    pub(super) fn because(self, evidence: impl Into<String>, fix: Fix) -> Option<Verdict> {
        Some(Verdict { fit: self, evidence: evidence.into(), fix })
    }
}

/// The causes that fit best. A certain one makes the guesses needless.
pub(super) fn find(case: &Case<'_>) -> Vec<Cause> {
    let mut verdicts = verdicts(case);
    let best = verdicts.iter().map(|(fit, _)| *fit).min();
    verdicts.retain(|(fit, _)| Some(*fit) == best);
    verdicts.into_iter().map(|(_, cause)| cause).collect()
}

/// With the manifest at hand there is nothing to guess, except what a dry run would return.
pub(super) fn of_manifest(case: &Case<'_>) -> Vec<Cause> {
    let causes = verdicts(case).into_iter().map(|(_, cause)| cause);
    let mut causes: Vec<_> = causes
        .filter(|cause| cause.certain || cause.code == Code::Loop(LoopCode::HpaDryRunDrift))
        .collect();
    causes.sort_by_key(|cause| !cause.certain);
    causes
}

fn verdicts(case: &Case<'_>) -> Vec<(Fit, Cause)> {
    let is_guesswork = case.context.intent.is_some_and(|intent| !intent.stored_is_known);
    let rules = RULES.iter().filter(|(_, patterns, _)| patterns.contains(&case.repeat.pattern));
    let verdict = |(code, _, rule): &(LoopCode, _, fn(&Case<'_>) -> Option<Verdict>)| {
        let Verdict { fit, evidence, fix } = rule(case)?;
        let certain = fit == Fit::Certain && !is_guesswork;
        Some((fit, Cause { code: Code::Loop(*code), certain, evidence, fix }))
    };
    rules.filter_map(verdict).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cause_is_in_the_manual() {
        let manual = include_str!("../../../docs/patterns.md");
        for (code, ..) in RULES {
            assert!(manual.contains(&format!("| `{}` |", code.name())), "{}", code.name());
        }
    }
}
