//! The reasons why an HPA is not simply following its metric. To add one, add a line to the table.

use serde::{Deserialize, Serialize};

use super::{Working, by_design, failures, surprises};
use crate::model::{
    hpa::{Hpa, Pod, Rescale, Surroundings},
    text::and_list,
    time::Time,
    tool::Fix,
};

/// The pods that are named before the rest are only counted.
const MAX_NAMED: usize = 8;

macro_rules! reasons {
    ($($variant:ident = $name:literal by $rule:path,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub(crate) enum Code {
            $($variant,)*
            /// The watchdog saw trouble, and no rule fits.
            Unexplained,
        }

        impl Code {
            pub(crate) fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Unexplained => "unexplained",
                }
            }
        }

        const RULES: &[(Code, fn(&Case<'_>) -> Option<Grounds>)] = &[$((Code::$variant, $rule),)*];
    };
}

// The gravest come first.
reasons! {
    MissingTarget = "missing-target" by failures::missing_target,
    SeveralAutoscalers = "several-autoscalers" by failures::several_autoscalers,
    MissingRequest = "missing-request" by failures::missing_request,
    MetricUnavailable = "metric-unavailable" by failures::metric_unavailable,
    ReplicasInManifest = "replicas-in-manifest" by failures::replicas_in_manifest,
    SelectorOverlap = "selector-overlap" by surprises::selector_overlap,
    MissingSamples = "missing-samples" by surprises::missing_samples,
    RememberedSpike = "remembered-spike" by surprises::remembered_spike,
    RolloutSurge = "rollout-surge" by surprises::rollout_surge,
    AtMaximum = "at-maximum" by by_design::at_maximum,
    Stabilizing = "stabilizing" by by_design::stabilizing,
    OtherMetric = "other-metric" by by_design::other_metric,
    Rounding = "rounding" by by_design::rounding,
}

impl Code {
    /// Whether the HPA works as designed, so that this explains and never alarms.
    pub(super) fn is_by_design(self) -> bool {
        matches!(self, Self::AtMaximum | Self::Stabilizing | Self::OtherMetric | Self::Rounding)
    }
}

pub(crate) struct Reason {
    pub(crate) code: Code,
    pub(crate) grounds: Grounds,
}

pub(crate) struct Grounds {
    pub(crate) certain: bool,
    /// A few words, for a table.
    pub(crate) brief: String,
    pub(crate) evidence: String,
    pub(crate) fix: Fix,
}

pub(super) struct Case<'a> {
    pub(super) hpa: &'a Hpa,
    pub(super) around: &'a Surroundings,
    pub(super) working: &'a Working,
    pub(super) now: Option<Time>,
}

impl Case<'_> {
    /// Oldest first.
    pub(super) fn rescales(&self) -> Vec<Rescale<'_>> {
        self.around.events.iter().flatten().filter_map(|event| event.rescale()).collect()
    }

    pub(super) fn pods(&self) -> impl Iterator<Item = &Pod> {
        self.around.pods.iter().flatten()
    }

    /// "Deployment \"web\""
    pub(super) fn target(&self) -> String {
        format!("{} \"{}\"", self.hpa.target.kind, self.hpa.target.name)
    }
}

pub(super) fn name_pods(pods: &[&Pod]) -> String {
    let more = (pods.len() > MAX_NAMED).then(|| format!("{} more", pods.len() - MAX_NAMED));
    and_list(pods.iter().take(MAX_NAMED).map(|pod| pod.introduce()).chain(more))
}

pub(super) fn find(case: &Case<'_>) -> Vec<Reason> {
    let mut reasons: Vec<_> = RULES
        .iter()
        .filter_map(|(code, rule)| Some(Reason { code: *code, grounds: rule(case)? }))
        .collect();
    // Both make an HPA double without a metric over its target, and its Events do not tell them apart.
    let is_growth =
        |reason: &Reason| matches!(reason.code, Code::RememberedSpike | Code::RolloutSurge);
    if reasons.iter().filter(|reason| is_growth(reason)).count() > 1 {
        reasons
            .iter_mut()
            .filter(|reason| is_growth(reason))
            .for_each(|reason| reason.grounds.certain = false);
    }
    reasons.sort_by_key(|reason| (reason.code.is_by_design(), !reason.grounds.certain));
    reasons
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_reason_is_in_the_manual() {
        let manual = include_str!("../../../docs/hpa.md");
        for code in RULES.iter().map(|(code, _)| *code).chain([Code::Unexplained]) {
            assert!(manual.contains(&format!("| `{}` |", code.name())), "{}", code.name());
        }
    }
}
