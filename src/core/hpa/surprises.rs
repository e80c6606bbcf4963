//! Reasons why an HPA grows, or stays large, though no metric is over its target.

use serde_json::json;

use super::reason::{Case, Grounds, name_pods};
use crate::model::{
    hpa::{Pod, Readiness, Sample, with_behavior},
    text::{counted, shell_word},
    tool::Fix,
};

const SHRINKS: &str = "the HPA then shrinks to what its readings ask for";

impl Case<'_> {
    /// Whether it has, or is going to, more pods than the readings call for, and says nothing of waiting.
    fn is_oversized(&self) -> bool {
        let hpa = self.hpa;
        !hpa.is_held_back()
            && hpa.desired >= hpa.current
            && !self.working.is_over_target()
            && self.working.plain_size(hpa).is_some_and(|size| size < hpa.desired)
    }

    /// The last rescale, if it went up without a metric over its target, as two sizes.
    fn rise_without_cause(&self) -> Option<(i64, i64)> {
        let hpa = self.hpa;
        if self.working.is_over_target()
            || self.working.plain_size(hpa).is_none()
            || hpa.desired <= hpa.min
        {
            return None;
        }
        if hpa.desired > hpa.current && hpa.current >= hpa.min {
            return Some((hpa.current, hpa.desired));
        }
        let rescales = self.rescales();
        let [.., before, last] = &rescales[..] else { return None };
        let no_cause = !last.why.contains("above target") && !last.why.contains("Spec.");
        (no_cause && last.size > before.size && last.size == hpa.desired)
            .then_some((before.size, last.size))
    }

    fn list_pods_command(&self) -> String {
        let selector = self.around.target.as_ref().and_then(|target| target.selector.as_ref());
        let selector = selector
            .map_or_else(|| "SELECTOR".into(), |selector| shell_word(&selector.to_string()));
        format!("kubectl get pods -n {} -l {selector}", shell_word(&self.hpa.id.namespace))
    }
}

pub(super) fn selector_overlap(case: &Case<'_>) -> Option<Grounds> {
    let proposal = case
        .working
        .proposals
        .iter()
        .filter(|p| !p.metric.is_shared_total())
        .max_by_key(|p| p.size)?;
    let fix = Fix::new(
        format!(
            "Change the labels of the other pods so that the selector of {} no longer matches them",
            case.target()
        ),
        format!("a Service that selects them by these labels loses them, and {SHRINKS}"),
    );
    if case.around.pods.is_none() {
        // Extra pods raise the proposal, which the controller reports as "above target".
        let other_cause =
            case.rescales().last().is_some_and(|last| !last.why.contains("above target"))
                && case.rise_without_cause().is_some();
        return (case.is_oversized() && !other_cause).then(|| Grounds {
            certain: false,
            brief: "may count another workload's pods".into(),
            evidence: format!(
                "With {}, it acts as if it had more pods than its target's. Pods are selected by label, not by owner; `{}` shows them.",
                proposal.metric.in_words(),
                case.list_pods_command(),
            ),
            fix: fix.with_check(case.list_pods_command()),
        });
    }
    let counts = |pod: &&Pod| pod.readiness(&proposal.metric, case.now) == Readiness::Ready;
    let (foreign, own): (Vec<_>, Vec<_>) =
        case.pods().filter(counts).partition(|pod| pod.is_foreign_to(&case.hpa.target));
    let in_the_way = proposal.ready > case.hpa.current || !own.is_empty();
    (!foreign.is_empty() && in_the_way).then(|| Grounds {
        certain: true,
        brief: format!("counts {} of other workloads", counted(foreign.len(), "pod")),
        evidence: format!(
            "The selector of {} also matches {}, so the controller multiplies by {} pods, not by {}.",
            case.target(),
            name_pods(&foreign),
            proposal.ready,
            own.len(),
        ),
        fix,
    })
}

pub(super) fn missing_samples(case: &Case<'_>) -> Option<Grounds> {
    let hpa = case.hpa;
    let proposal = case
        .working
        .proposals
        .iter()
        .filter(|p| p.metric.samples_pods() && p.is_under)
        .max_by_key(|p| p.size)?;
    let missing: Vec<_> = case
        .pods()
        .filter(|pod| pod.readiness(&proposal.metric, case.now) == Readiness::Missing)
        .collect();
    let fix = Fix::new(
        "Keep finished and foreign pods out of the selector, with other labels or a Job's ttlSecondsAfterFinished, \
         and repair the scraping of running ones",
        SHRINKS,
    );
    if missing.is_empty() {
        let samples_unknown = !proposal.metric.is_resource()
            || case.pods().all(|pod| matches!(pod.sample, Sample::Unknown));
        let unexplained =
            case.around.pods.is_none() || hpa.within_limits(proposal.size) < hpa.desired;
        return (samples_unknown && unexplained && case.is_oversized() && hpa.desired == hpa.current).then(|| Grounds {
            certain: false,
            brief: "may count pods without a sample".into(),
            evidence: format!(
                "With {}, it should shrink. Pods without a sample, such as finished or crashing ones, would stop that; `{}` shows them.",
                proposal.metric.in_words(),
                case.list_pods_command(),
            ),
            fix: fix.with_check(case.list_pods_command()),
        });
    }
    let holds_it =
        case.working.plain_size(hpa).is_some_and(|plain| plain < hpa.within_limits(proposal.size));
    holds_it.then(|| Grounds {
        certain: true,
        brief: format!("{} without a sample", counted(missing.len(), "pod")),
        evidence: format!(
            "The selector matches {}, with no sample{}. A scale-down takes such pods as fully used, which holds it at {} despite {}.",
            name_pods(&missing),
            if missing.iter().all(|pod| pod.is_finished()) { " because they have finished" } else { "" },
            hpa.within_limits(proposal.size),
            proposal.metric.in_words(),
        ),
        fix,
    })
}

pub(super) fn remembered_spike(case: &Case<'_>) -> Option<Grounds> {
    let hpa = case.hpa;
    let (from, to) = case.rise_without_cause().filter(|_| !hpa.has_behavior)?;
    // If the readings themselves ask for the new size, nothing was remembered.
    let remembered =
        hpa.desired == hpa.current || case.working.asked.is_some_and(|asked| asked < to);
    let said_above = case
        .rescales()
        .last()
        .is_some_and(|last| last.size == to && last.why.contains("above target"));
    (remembered && !said_above).then(|| Grounds {
        certain: case.around.pods.is_some() && case.around.events.is_some(),
        brief: "still climbing toward an old spike".into(),
        evidence: format!(
            "It grew from {from} to {to} with no metric over its target. Without behavior, the controller \
             keeps doubling toward the highest size that any reading of the last 5 minutes asked for."
        ),
        fix: Fix::patching(
            "",
            with_behavior(hpa.patch(), json!({"scaleUp": {"stabilizationWindowSeconds": 0}})),
            "it then grows by at most 4 pods or 100% every 15 seconds",
        ),
    })
}

pub(super) fn rollout_surge(case: &Case<'_>) -> Option<Grounds> {
    let (from, to) = case.rise_without_cause()?;
    let evidence = match &case.around.target {
        Some(target) => {
            let (wanted, running) =
                target.wanted.zip(target.running).filter(|_| target.is_rolling_out)?;
            (running > wanted.min(from)).then_some(())?;
            format!(
                "It grew from {from} to {to} during a rollout, with no metric over its target. It takes the {running} old and new pods for its size."
            )
        }
        None => format!(
            "It grew from {from} to {to} with no metric over its target, as when it takes a rollout's surge pods for its size."
        ),
    };
    Some(Grounds {
        certain: case.around.target.is_some()
            && case.hpa.metrics.iter().any(|metric| metric.is_shared_total()),
        brief: "counts a rollout's surge pods".into(),
        evidence,
        fix: Fix::new(
            format!(
                "Lower maxSurge in {}. Newer Kubernetes versions no longer do this, except for Object and External averages",
                case.target()
            ),
            "rollouts take longer",
        ),
    })
}
