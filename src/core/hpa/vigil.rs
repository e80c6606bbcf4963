//! Follows one HPA over time, to tell lasting trouble from a passing state.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Code, Reason, arithmetic, explain, reason::Grounds};
use crate::model::{
    config::Timing,
    hpa::{Hpa, HpaEvent, Select, Surroundings, sort_events},
    pattern::Pattern,
    text::{and_list, shell_word},
    time::{Time, roughly},
    tool::Fix,
};

const MAX_EVENTS: usize = 12;
const LONGEST_WINDOW: Duration = Duration::from_hours(1);
/// The steps up without cause that make a runaway. One less is enough if they reach the maximum.
const RUNAWAY_STEPS: usize = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Vigil {
    hpa: Hpa,
    events: Vec<HpaEvent>,
    blind_since: Option<Time>,
    oversized_since: Option<Time>,
    /// The size before the steps up without cause, then after each.
    climb: Vec<i64>,
    climbed_at: Time,
    /// The readings at the last scale-up that they called for.
    last_rise: Option<String>,
}

/// Lasting trouble, explained.
pub(crate) struct Trouble {
    pub(crate) story: String,
    pub(crate) reasons: Vec<Reason>,
}

fn readings(hpa: &Hpa) -> String {
    and_list(hpa.metrics.iter().map(|metric| metric.in_words()))
}

impl Vigil {
    pub(crate) fn new(hpa: Hpa, now: Time, timing: &Timing) -> Self {
        let mut vigil = Self {
            hpa: hpa.clone(),
            events: Vec::new(),
            blind_since: None,
            oversized_since: None,
            climb: Vec::new(),
            climbed_at: now,
            last_rise: None,
        };
        vigil.update(hpa, now, timing);
        vigil
    }

    pub(crate) fn hpa(&self) -> &Hpa {
        &self.hpa
    }

    pub(crate) fn last_rise(&self) -> Option<&str> {
        self.last_rise.as_deref()
    }

    pub(crate) fn note(&mut self, event: HpaEvent) {
        self.events.retain(|known| known.name != event.name);
        self.events.push(event);
        sort_events(&mut self.events);
        self.events.drain(..self.events.len().saturating_sub(MAX_EVENTS));
    }

    pub(crate) fn update(&mut self, hpa: Hpa, now: Time, timing: &Timing) {
        let working = arithmetic::work_out(&hpa, &Surroundings::default(), Some(now));
        let before = if self.hpa.has_run() { self.hpa.desired } else { hpa.current };
        let size = hpa.desired;
        let plain_size =
            working.plain_size(&hpa).filter(|_| !working.is_over_target() && hpa.min < hpa.max);
        let since = |began: Option<Time>, holds: bool| holds.then(|| began.unwrap_or(now));

        self.blind_since = since(self.blind_since, hpa.failure().is_some() && hpa.min < hpa.max);

        let at_maximum = hpa.has_reason("ScalingLimited", true, "TooManyReplicas");
        let may_shrink = hpa.down.select != Select::Disabled && (at_maximum || !hpa.is_held_back());
        let oversized = plain_size.is_some_and(|plain| {
            // At its maximum under target is what users ask about most, however small the excess.
            (size - plain >= 2 && 4 * plain <= 3 * size) || (at_maximum && plain < size)
        });
        self.oversized_since =
            since(self.oversized_since.filter(|_| size >= before), oversized && may_shrink);

        let rescaled = size > hpa.current || hpa.last_scaled_at != self.hpa.last_scaled_at;
        if working.is_over_target() && size > before {
            self.last_rise = Some(readings(&hpa));
        }
        if working.is_over_target() || size < before {
            self.climb.clear();
        } else if plain_size.is_some() && size > before && before >= hpa.min && rescaled {
            if self.climb.is_empty()
                || (!self.is_running_away() && now.since(self.climbed_at) > timing.horizon())
            {
                self.climb = vec![before];
            }
            self.climb.push(size);
            self.climbed_at = now;
            if self.climb.len() > MAX_EVENTS {
                self.climb.remove(1);
            }
        }
        self.hpa = hpa;
    }

    fn is_running_away(&self) -> bool {
        let steps = self.climb.len().saturating_sub(1);
        steps >= RUNAWAY_STEPS
            || (steps == RUNAWAY_STEPS - 1 && self.climb.last() == Some(&self.hpa.max))
    }

    /// What is wrong now, however briefly.
    pub(crate) fn symptom(&self) -> Option<Pattern> {
        let blind = self.blind_since.map(|_| Pattern::Blind);
        let runaway = self.is_running_away().then_some(Pattern::Runaway);
        blind.or(runaway).or(self.oversized_since.map(|_| Pattern::Stuck))
    }

    /// The symptom, once it has lasted long enough to be a finding.
    pub(crate) fn lasting_symptom(&self, now: Time, timing: &Timing) -> Option<Pattern> {
        let has_lasted =
            |since: Option<Time>, needed| since.is_some_and(|since| now.since(since) >= needed);
        // Its conditions say when a stabilisation window is over. Without them, wait it out.
        let window = match (self.hpa.has_conditions(), self.hpa.is_held_back()) {
            (false, _) => Duration::from_secs(self.hpa.down.window_seconds.unsigned_abs()),
            // Proposals that waver above the maximum are reported as stabilising for ever.
            (true, true) => LONGEST_WINDOW,
            (true, false) => Duration::ZERO,
        };
        self.symptom().filter(|symptom| match symptom {
            Pattern::Blind => has_lasted(self.blind_since, timing.blind_after),
            Pattern::Stuck => has_lasted(self.oversized_since, timing.stuck_after + window),
            _ => true,
        })
    }

    pub(crate) fn trouble(
        &self,
        symptom: Pattern,
        mut around: Surroundings,
        rivals: Vec<String>,
        now: Time,
    ) -> Trouble {
        let hpa = &self.hpa;
        around.events = (!self.events.is_empty()).then(|| self.events.clone());
        around.rivals = rivals;
        let explanation = explain(hpa.clone(), around, Some(now));
        let lasted = |since: Option<Time>| roughly(now.since(since.unwrap_or(now)));
        let story = match symptom {
            Pattern::Blind => {
                format!("it has been unable to compute its size for {}", lasted(self.blind_since))
            }
            Pattern::Runaway => {
                let sizes: Vec<_> = self.climb.iter().map(ToString::to_string).collect();
                format!("it keeps growing ({} pods) with {}", sizes.join(", "), readings(hpa))
            }
            _ => format!(
                "it has stayed at {} pods for {}, though {} calls for {}",
                hpa.desired,
                lasted(self.oversized_since),
                readings(hpa),
                explanation.working.plain_size(hpa).unwrap_or(hpa.min),
            ),
        };
        let mut reasons = explanation.reasons;
        reasons.retain(|reason| !reason.code.is_by_design());
        if reasons.is_empty() {
            reasons.push(unexplained(hpa));
        }
        Trouble { story, reasons }
    }
}

fn unexplained(hpa: &Hpa) -> Reason {
    let [namespace, name] = [&hpa.id.namespace, &hpa.id.name].map(|word| shell_word(word));
    let grounds = Grounds {
        certain: false,
        brief: String::new(),
        evidence: "Its pods and Events show no reason. The controller may run with another tolerance, or not at all.".into(),
        fix: Fix::new(format!("Run `loopwatch hpa -n {namespace} -- {name}`, and check kube-controller-manager's log and flags"), "none"),
    };
    Reason { code: Code::Unexplained, grounds }
}
