//! The HPA controller's arithmetic, redone from the readings that it reported.
//!
//! Ratios are floating point because the controller's are: the aim is to get its result.

use crate::model::{
    hpa::{Hpa, Measure, Metric, Pod, Policy, Readiness, Rules, Select, Surroundings},
    text::counted,
    time::Time,
};

/// The size that one metric asks for.
#[derive(Debug)]
pub(super) struct Proposal {
    pub(super) metric: Metric,
    pub(super) size: i64,
    /// What it would ask for if the selector matched just the target's pods, all with a sample.
    pub(super) plain_size: i64,
    pub(super) is_under: bool,
    pub(super) is_over: bool,
    pub(super) ready: i64,
    /// The highest reading at which it asks for one pod less.
    pub(super) shrinks_at: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Working {
    /// The arithmetic in words: a line for each metric, then the conclusion.
    pub(crate) lines: Vec<String>,
    /// The size that the controller picks next, unless a stabilisation window holds it back.
    pub(crate) next_size: Option<i64>,
    /// The largest proposal, before any limit.
    pub(super) asked: Option<i64>,
    pub(super) proposals: Vec<Proposal>,
}

impl Working {
    pub(super) fn leader(&self) -> Option<&Proposal> {
        self.proposals.iter().max_by_key(|proposal| (proposal.size, !proposal.is_under))
    }

    pub(super) fn is_under_target(&self) -> bool {
        !self.proposals.is_empty() && self.proposals.iter().all(|proposal| proposal.is_under)
    }

    pub(crate) fn is_over_target(&self) -> bool {
        self.proposals.iter().any(|proposal| proposal.is_over)
    }

    /// The size that the readings alone call for, within the limits.
    pub(crate) fn plain_size(&self, hpa: &Hpa) -> Option<i64> {
        let complete = self.proposals.len() == hpa.metrics.len() && hpa.failure().is_none();
        self.proposals
            .iter()
            .map(|proposal| hpa.within_limits(proposal.plain_size))
            .max()
            .filter(|_| complete)
    }
}

pub(crate) fn work_out(hpa: &Hpa, around: &Surroundings, now: Option<Time>) -> Working {
    let (mut lines, mut proposals) = (Vec::new(), Vec::new());
    for metric in &hpa.metrics {
        let sum = metric.ratio().filter(|_| hpa.current > 0).map(|ratio| Sum {
            hpa,
            around,
            now,
            metric,
            ratio,
        });
        let (proposal, line) = sum.as_ref().map(Sum::propose).unzip();
        lines.push(format!("{}: {}", metric.title(), line.as_deref().unwrap_or("no reading")));
        proposals.extend(proposal);
    }
    let asked = proposals.iter().map(|proposal| proposal.size).max();
    let (next_size, conclusion) = conclude(hpa, asked, proposals.len() < hpa.metrics.len());
    lines.extend(conclusion);
    Working { lines, next_size, asked, proposals }
}

fn conclude(hpa: &Hpa, asked: Option<i64>, some_failed: bool) -> (Option<i64>, Option<String>) {
    let size = hpa.current;
    if !hpa.has_run() {
        return (None, None);
    } else if hpa.is_scaled_to_zero() {
        let line = if hpa.is_disabled() {
            "The target was scaled to zero, so the HPA has stopped until someone scales it up."
        } else if hpa.scaled_object.is_some() {
            "The target is scaled to zero, and KEDA wakes it when a trigger is active."
        } else {
            "The HPA has scaled the target to zero, and scales it up again when a metric calls for pods."
        };
        return (Some(0), Some(line.into()));
    } else if size > 0 && hpa.within_limits(size) != size {
        let line =
            format!("{size} is outside {} to {}, which comes before any metric.", hpa.min, hpa.max);
        return (Some(hpa.within_limits(size)), Some(line));
    }
    let Some(asked) =
        asked.filter(|asked| hpa.failure().is_none() && (!some_failed || *asked >= size))
    else {
        return (None, Some("The controller cannot compute a size, so nothing scales.".into()));
    };
    let allowed = hpa.within_limits(asked);
    let next = allowed.clamp(step_limit(hpa, false).min(size), step_limit(hpa, true).max(size));
    let mut clauses = Vec::new();
    if hpa.metrics.len() > 1 {
        clauses.push(format!("The largest counts, which is {asked}."));
    }
    if allowed != asked {
        clauses.push(format!(
            "{} is {allowed}.",
            if allowed > asked { "minReplicas" } else { "maxReplicas" }
        ));
    }
    if next != allowed {
        clauses.push(format!("One step from {size} goes no further than {next}."));
    }
    (Some(next), (!clauses.is_empty()).then(|| clauses.join(" ")))
}

/// The furthest that one step may go, if no other was taken within the policies' periods.
fn step_limit(hpa: &Hpa, up: bool) -> i64 {
    let size = hpa.current;
    if !hpa.has_behavior {
        return if up { (2 * size).max(4) } else { 0 };
    }
    let Rules { select, policies, .. } = if up { &hpa.up } else { &hpa.down };
    let limits = policies.iter().map(|policy| match (*policy, up) {
        (Policy::Pods(pods), true) => size + pods,
        (Policy::Pods(pods), false) => size - pods,
        (Policy::Percent(percent), true) => {
            (size as f64 * (1.0 + percent as f64 / 100.0)).ceil() as i64
        }
        (Policy::Percent(percent), false) => (size as f64 * (1.0 - percent as f64 / 100.0)) as i64,
    });
    let change = |limit: &i64| limit.abs_diff(size);
    match select {
        Select::LargestChange => limits.max_by_key(change),
        Select::SmallestChange => limits.min_by_key(change),
        Select::Disabled => None,
    }
    .unwrap_or(size)
}

/// The calculation for one metric that has a reading.
struct Sum<'a> {
    hpa: &'a Hpa,
    around: &'a Surroundings,
    now: Option<Time>,
    metric: &'a Metric,
    ratio: f64,
}

impl Sum<'_> {
    fn is_tolerated(&self, ratio: f64) -> bool {
        (1.0 - self.hpa.down.tolerance..=1.0 + self.hpa.up.tolerance).contains(&ratio)
    }

    fn pods(&self, readiness: Readiness) -> Vec<&Pod> {
        self.around
            .pods
            .iter()
            .flatten()
            .filter(|pod| pod.readiness(self.metric, self.now) == readiness)
            .collect()
    }

    fn reading(&self) -> i64 {
        self.metric.reading.as_ref().map_or(0, |reading| reading.units)
    }

    /// The size for `count` pods at the reading.
    fn scaled(&self, count: i64) -> i64 {
        if self.metric.is_shared_total() {
            // The reported average is rounded up, so take the least total that gives it.
            let total = (self.reading() as f64 - 1.0) * count as f64 + 1.0;
            (total / self.metric.target.units as f64).ceil().max(0.0) as i64
        } else {
            (self.ratio * count as f64).ceil() as i64
        }
    }

    fn propose(&self) -> (Proposal, String) {
        let (metric, current) = (self.metric, self.hpa.current);
        let ready = if metric.is_shared_total() {
            self.around.target.as_ref().and_then(|target| target.running)
        } else {
            Some(self.pods(Readiness::Ready).len() as i64)
        };
        // There is a reading, so there were pods, whether or not they are known.
        let ready = ready.filter(|ready| *ready > 0).unwrap_or(current);
        let tolerated = self.is_tolerated(self.ratio);
        let reading = metric.reading.as_ref().map(ToString::to_string).unwrap_or_default();
        let mut line = format!(
            "{} at {reading} of a {} target",
            counted(ready as usize, "pod"),
            metric.target
        );

        let second_pass = self.second_pass(ready);
        let size = match &second_pass {
            Some((size, words)) => {
                line += words;
                *size
            }
            None if tolerated => {
                let size = if metric.is_shared_total() { ready } else { current };
                line += &format!(": within the tolerance, so it asks for {size}");
                size
            }
            None => {
                let (size, fraction) =
                    (self.scaled(ready), format!("{reading}/{}", metric.target).replace('%', ""));
                let is_whole = (self.ratio * ready as f64).fract() == 0.0;
                line += &format!(
                    ": {ready} × {fraction} {} {size}",
                    if is_whole { "is" } else { "rounds up to" }
                );
                size
            }
        };
        let shrinks_at =
            (second_pass.is_none() && size == current && current > self.hpa.min.max(1))
                .then(|| self.shrinks_at(ready));
        if let Some(reading) = &shrinks_at {
            line += &format!("; it shrinks at {reading}");
        }
        let proposal = Proposal {
            metric: metric.clone(),
            size,
            plain_size: if tolerated { current } else { self.scaled(current) },
            is_under: !tolerated && self.ratio < 1.0,
            is_over: !tolerated && self.ratio > 1.0,
            ready,
            shrinks_at,
        };
        (proposal, line)
    }

    fn shrinks_at(&self, ready: i64) -> String {
        let target = &self.metric.target;
        let by_rounding =
            i128::from(self.hpa.current - 1) * i128::from(target.units) / i128::from(ready);
        let by_tolerance =
            ((1.0 - self.hpa.down.tolerance) * target.units as f64).ceil() as i128 - 1;
        target.like(by_rounding.min(by_tolerance).max(0) as i64)
    }

    /// With pods that have no usable sample, the controller assumes whatever damps the change.
    fn second_pass(&self, ready: i64) -> Option<(i64, String)> {
        let metric = self.metric;
        let mut assumed = self.pods(Readiness::Missing);
        if self.ratio > 1.0 {
            assumed.extend(self.pods(Readiness::Unready));
        }
        if assumed.is_empty() || self.ratio == 1.0 {
            return None;
        }
        let (target, count) = (metric.target.units as f64, ready as f64 + assumed.len() as f64);
        let (stand_in, mean) = if metric.measure == Measure::Utilization {
            let requested = |pods: &[&Pod]| {
                pods.iter()
                    .map(|pod| pod.request(metric).ok().map(|r| r as f64))
                    .sum::<Option<f64>>()
            };
            let (sampled, unsampled) =
                (requested(&self.pods(Readiness::Ready))?, requested(&assumed)?);
            let used = metric
                .mean_use
                .map_or(self.reading() as f64 / 100.0 * sampled, |mean| mean as f64 * ready as f64);
            let stand_in = if self.ratio < 1.0 { target.max(100.0) } else { 0.0 };
            (stand_in, ((100.0 * used + stand_in * unsampled) / (sampled + unsampled)).floor())
        } else {
            let stand_in = if self.ratio < 1.0 { target } else { 0.0 };
            (
                stand_in,
                ((self.reading() as f64 * ready as f64 + stand_in * assumed.len() as f64) / count)
                    .floor(),
            )
        };

        let (ratio, current) = (mean / target, self.hpa.current);
        let size = (ratio * count).ceil() as i64;
        let turned = (ratio < 1.0) != (self.ratio < 1.0)
            || (ratio < 1.0 && size > current)
            || (ratio > 1.0 && size < current);
        let [stand_in, mean] = [stand_in, mean].map(|units| metric.target.like(units as i64));
        let assumption = format!(
            ", and {} more without a usable sample, taken as {stand_in}; together {mean}",
            assumed.len()
        );
        Some(if turned || self.is_tolerated(ratio) {
            (current, format!("{assumption}, so it stays at {current}"))
        } else {
            (size, format!("{assumption}, which over {count} pods asks for {size}"))
        })
    }
}
