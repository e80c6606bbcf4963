//! The rules about an HPA's size, which tell `stuck` and `runaway` from what is by design.

use crate::{core::description::HpaSize, model::verdict::Reason};

type Rule = (Reason, fn(&HpaSize) -> bool);

const fn reason(rule: &'static str, says: &'static str) -> Reason {
    Reason { rule, says }
}

/// Each reason speaks of the HPA's `status.desiredReplicas`.
pub(super) const SIZES: &[Rule] = &[
    (reason("fixed-size", "cannot move, as the minimum equals the maximum"), |it| it.is_fixed),
    (reason("over-target", "is called for by a metric over its target"), |it| it.is_over_target),
    (reason("no-reading", "has no readings to be compared with, as at zero pods"), |it| {
        !it.has_readings
    }),
    (reason("fits-metrics", "is about what the metrics call for"), |it| !it.has_spare_pods),
    (reason("held-back", "is held back by a stabilisation window or a policy"), |it| {
        it.is_held_back
    }),
];

pub(super) const STEPS: &[Rule] = &[
    (reason("over-target", "last grew with a metric over its target"), |it| it.is_over_target),
    (reason("raised-minimum", "last grew to reach its minimum"), |it| {
        it.is_fixed || it.was_below_minimum
    }),
];

/// Why the HPA is not oversized, if it is not.
pub(crate) fn clears_size(size: &HpaSize) -> Option<Reason> {
    first(SIZES, size)
}

/// Why a step up is no part of a runaway, if it is none.
pub(crate) fn clears_step(size: &HpaSize) -> Option<Reason> {
    first(STEPS, size)
}

fn first(rules: &[Rule], size: &HpaSize) -> Option<Reason> {
    rules.iter().find(|(_, when)| when(size)).map(|(reason, _)| *reason)
}
