//! Describes the lasting states of an HPA: `blind`, `runaway` and `stuck`.

use std::time::Duration;

use super::{Judgement, Repeat};
use crate::{
    core::{
        description::HpaSize,
        rule::hpa::{clears_size, clears_step},
        signal::{Reading, Sizing, Trace},
    },
    model::{
        config::Timing,
        hpa::{Hpa, Select},
        object::Path,
        pattern::Pattern,
        time::Time,
        verdict::{Lack, Reason, Verdict},
    },
};

/// The steps up without cause that make a runaway. One less is enough if they reach the maximum.
const RUNAWAY_STEPS: usize = 3;
/// An HPA is oversized when it could do without this many of its pods,
const SPARE_PODS: i64 = 2;
/// and this percentage of them.
const SPARE_PERCENT: i64 = 25;
/// The longest stabilisation window that an HPA can have.
const LONGEST_WINDOW: Duration = Duration::from_hours(1);

/// A rise in an HPA's size.
pub(crate) struct Step {
    pub(crate) cleared_by: Option<Reason>,
}

fn describe(hpa: &Hpa, reading: &Reading) -> HpaSize {
    let is_at_maximum = hpa.has_reason("ScalingLimited", true, "TooManyReplicas");
    let spare = reading.size - reading.plain_size.unwrap_or(reading.size);
    HpaSize {
        is_fixed: hpa.min >= hpa.max,
        is_over_target: reading.is_over_target,
        has_readings: reading.plain_size.is_some(),
        // At its maximum under target is what users ask about most, however small the excess.
        has_spare_pods: (spare >= SPARE_PODS && 100 * spare >= SPARE_PERCENT * reading.size)
            || (is_at_maximum && spare > 0),
        is_held_back: hpa.down.select == Select::Disabled || (hpa.is_held_back() && !is_at_maximum),
        was_below_minimum: reading.size_before < hpa.min,
    }
}

/// Adds a version to the HPA's signal. If it has grown, returns that step.
pub(crate) fn follow_hpa(
    sizing: &mut Sizing,
    hpa: &Hpa,
    now: Time,
    timing: &Timing,
) -> Option<Step> {
    let is_stale = !is_running_away(sizing) && now.since(sizing.climbed_at) > timing.horizon();
    let reading = sizing.advance(hpa, now);
    let size = describe(hpa, &reading);
    sizing.hold(hpa.failure().is_some() && !size.is_fixed, clears_size(&size).is_none(), now);
    let cleared_by = reading.is_step_up().then(|| clears_step(&size))?;
    if cleared_by.is_none() {
        if is_stale {
            sizing.climb.clear();
        }
        sizing.step_up(&reading, now);
    }
    Some(Step { cleared_by })
}

fn is_running_away(sizing: &Sizing) -> bool {
    let is_at_maximum = sizing.climb.last() == Some(&sizing.max);
    sizing.steps() + usize::from(is_at_maximum) >= RUNAWAY_STEPS
}

/// What is wrong now, however briefly.
pub(crate) fn symptom(sizing: &Sizing) -> Option<Pattern> {
    let blind = sizing.failing_since.map(|_| Pattern::Blind);
    let runaway = is_running_away(sizing).then_some(Pattern::Runaway);
    blind.or(runaway).or(sizing.oversized_since.map(|_| Pattern::Stuck))
}

/// `None` unless the HPA has a symptom. For as long as it has, each moment is a repeat.
pub(crate) fn judge_hpa(
    sizing: &Sizing,
    hpa: &Hpa,
    now: Time,
    timing: &Timing,
) -> Option<Judgement> {
    let pattern = symptom(sizing)?;
    let (since, needed) = match pattern {
        Pattern::Blind => (sizing.failing_since?, timing.blind_after),
        Pattern::Stuck => (sizing.oversized_since?, timing.stuck_after + stabilisation_left(hpa)),
        _ => (now, Duration::ZERO),
    };
    let verdict = match now.since(since) {
        lasted if lasted < needed => Verdict::Candidate(pattern, Lack::Time { lasted, needed }),
        _ => Verdict::Loop(pattern),
    };
    let repeat = Some(Repeat::unmeasured(pattern, None, Trace::default()));
    Some(Judgement { series: Some(pattern), repeat, ..Judgement::alone(None, verdict) })
}

/// The conditions say when a window is over. Without them, wait it out.
fn stabilisation_left(hpa: &Hpa) -> Duration {
    match (hpa.has_conditions(), hpa.is_held_back()) {
        (false, _) => Duration::from_secs(hpa.down.window_seconds.unsigned_abs()),
        // Proposals that waver above the maximum are reported as stabilising for ever.
        (true, true) => LONGEST_WINDOW,
        (true, false) => Duration::ZERO,
    }
}

/// The verdict on an HPA's size, with a symptom or without.
pub(crate) fn explain_size(
    sizing: &Sizing,
    hpa: &Hpa,
    now: Time,
    timing: &Timing,
) -> Option<Judgement> {
    judge_hpa(sizing, hpa, now, timing).or_else(|| {
        let reason = clears_size(&describe(hpa, &sizing.read(hpa, now)))?;
        let field = Path::of(&["status", "desiredReplicas"]);
        Some(Judgement::alone(Some(&field), Verdict::Healthy(reason)))
    })
}
