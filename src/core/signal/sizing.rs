//! One HPA over time: how it has grown, and since when it has been in a state.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    core::hpa::work_out,
    model::{
        hpa::{Course, Hpa, HpaEvent, Surroundings, sort_events},
        time::Time,
    },
};

const MAX_EVENTS: usize = 12;
const MAX_SIZES: usize = 12;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sizing {
    pub(crate) uid: String,
    /// What the last version asked for, once the controller had run.
    pub(crate) size: Option<i64>,
    pub(crate) max: i64,
    pub(crate) last_scaled_at: Option<Time>,
    pub(crate) failing_since: Option<Time>,
    pub(crate) oversized_since: Option<Time>,
    /// The size before the steps up that no metric called for, then after each.
    pub(crate) climb: Vec<i64>,
    pub(crate) climbed_at: Time,
    /// The readings at the last scale-up that they called for.
    pub(crate) last_rise: Option<String>,
    pub(crate) events: Vec<HpaEvent>,
    pub(crate) course: Arc<Course>,
}

/// What one version of an HPA says.
pub(crate) struct Reading {
    pub(crate) size_before: i64,
    pub(crate) size: i64,
    /// What its metrics alone call for, if all of them can be read.
    pub(crate) plain_size: Option<i64>,
    pub(crate) is_over_target: bool,
    /// The controller has changed the size, as opposed to finding it changed.
    pub(crate) has_rescaled: bool,
}

impl Reading {
    /// Whether the controller has added pods, with all its metrics at hand.
    pub(crate) fn is_step_up(&self) -> bool {
        self.has_rescaled && self.size > self.size_before && self.plain_size.is_some()
    }
}

impl Sizing {
    /// Moves the times since which it has been failing or oversized.
    pub(crate) fn move_onsets(&mut self, moved: impl Fn(Time) -> Time) {
        for since in self.failing_since.iter_mut().chain(&mut self.oversized_since) {
            *since = moved(*since);
        }
    }

    pub(crate) fn of(hpa: &Hpa, uid: &str) -> Self {
        let mut sizing = Self { uid: uid.into(), ..Self::default() };
        sizing.remember(hpa);
        sizing
    }

    fn remember(&mut self, hpa: &Hpa) {
        self.size = hpa.has_run().then_some(hpa.desired);
        (self.max, self.last_scaled_at) = (hpa.max, hpa.last_scaled_at);
    }

    pub(crate) fn read(&self, hpa: &Hpa, now: Time) -> Reading {
        let working = work_out(hpa, &Surroundings::default(), Some(now));
        Reading {
            size_before: self.size.unwrap_or(hpa.current),
            size: hpa.desired,
            plain_size: working.plain_size(hpa),
            is_over_target: working.is_over_target(),
            has_rescaled: hpa.desired > hpa.current || hpa.last_scaled_at != self.last_scaled_at,
        }
    }

    /// Moves on to the next version. A smaller size ends both the climb and the time oversized.
    pub(crate) fn advance(&mut self, hpa: &Hpa, now: Time) -> Reading {
        let reading = self.read(hpa, now);
        if reading.size < reading.size_before {
            (self.climb, self.oversized_since) = Default::default();
        }
        if reading.is_over_target {
            self.climb.clear();
            if reading.size > reading.size_before {
                self.last_rise = Some(hpa.readings());
            }
        }
        self.remember(hpa);
        Arc::make_mut(&mut self.course).follow(hpa, now);
        reading
    }

    pub(crate) fn hold(&mut self, is_failing: bool, is_oversized: bool, now: Time) {
        self.failing_since = is_failing.then(|| self.failing_since.unwrap_or(now));
        self.oversized_since = is_oversized.then(|| self.oversized_since.unwrap_or(now));
    }

    pub(crate) fn step_up(&mut self, reading: &Reading, now: Time) {
        self.climb.extend(self.climb.is_empty().then_some(reading.size_before));
        self.climb.push(reading.size);
        self.climbed_at = now;
        if self.climb.len() > MAX_SIZES {
            self.climb.remove(1);
        }
    }

    pub(crate) fn steps(&self) -> usize {
        self.climb.len().saturating_sub(1)
    }

    pub(crate) fn note(&mut self, event: HpaEvent) {
        self.events.retain(|known| known.name != event.name);
        self.events.push(event);
        sort_events(&mut self.events);
        self.events.drain(..self.events.len().saturating_sub(MAX_EVENTS));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::*;

    /// At this percentage of CPU, against a target of 40.
    fn hpa(percent: i64, from: i64, to: i64) -> Hpa {
        let cpu = |key: &str, percent: i64| json!([{"resource": {"name": "cpu", key: {"averageUtilization": percent}}}]);
        let target = json!({"kind": "Deployment", "name": "web"});
        let object = json!({
            "metadata": {"name": "web"},
            "spec": {"scaleTargetRef": target, "maxReplicas": 99, "metrics": cpu("target", 40)},
            "status": {"currentReplicas": from, "desiredReplicas": to, "currentMetrics": cpu("current", percent)},
        });
        Hpa::read(&object).unwrap()
    }

    #[test]
    fn a_climb_ends_when_a_metric_calls_for_more() {
        let mut sizing = Sizing::of(&hpa(20, 2, 2), "1");
        for (from, to) in [(2, 4), (4, 8)] {
            let reading = sizing.advance(&hpa(20, from, to), at(0));
            assert_eq!((reading.size_before, reading.plain_size), (from, Some(from / 2)));
            sizing.step_up(&reading, at(0));
        }
        assert_eq!((&*sizing.climb, sizing.steps()), (&[2, 4, 8][..], 2));
        sizing.advance(&hpa(80, 8, 16), at(0));
        assert_eq!((sizing.steps(), sizing.last_rise.as_deref()), (0, Some("cpu at 80%/40%")));
    }

    #[test]
    fn a_state_dates_from_its_start_until_the_size_falls() {
        let mut sizing = Sizing::of(&hpa(0, 9, 9), "1");
        let since = [(0, 9), (10, 9), (20, 8)].map(|(second, size)| {
            sizing.advance(&hpa(0, 9, size), at(second));
            sizing.hold(false, true, at(second));
            sizing.oversized_since
        });
        assert_eq!(since, [0, 0, 20].map(|second| Some(at(second))));
    }
}
