//! Keeps an open finding's latest writes and its load current.

use std::{sync::Arc, time::Duration};

use super::Open;
use crate::{
    core::{signal::Volume, trail::Step},
    model::{
        config::Timing,
        finding::{Diagnosis, Finding},
        harm::Load,
        pattern::Pattern,
        time::Time,
    },
};

/// A loop that stores this many bytes a second, a gigabyte a day, counts as hot however slow it is.
const HEAVY: f64 = 1e9 / 86_400.0;

impl Open {
    /// Takes the write if it is one of this loop's. One that `is_counted` by another finding adds no load.
    pub(crate) fn follow(&mut self, step: &Step<'_>, is_counted: bool) -> bool {
        let finding = &mut self.finding;
        let diagnosis = &finding.diagnosis;
        let is_its = step.is_part_of(diagnosis.pattern, &diagnosis.fields)
            && diagnosis.route.is_none()
            && diagnosis.members.as_ref().is_none_or(|kind| *kind == step.object().id.kind)
            && (!diagnosis.pattern.is_unstored() || diagnosis.names(step.writer()));
        if is_its {
            let history = Arc::make_mut(&mut finding.history);
            history.push(step.written());
            history.relabel();
            finding.load.span = finding.load.span.map(|(first, last)| (first, last.max(step.at())));
            if !is_counted {
                self.meter.count_write(step.stored_bytes());
            }
        }
        is_its
    }

    /// A loop that paused until its finding closed begins anew, though its evidence goes back further.
    pub(crate) fn begin_after(&mut self, closed_at: Time, timing: &Timing) {
        let Finding { marks, period, load, .. } = &mut self.finding;
        let (before, after) = marks.split_at(marks.partition_point(|mark| mark.at < closed_at));
        if let Some((paused, resumed)) = before.last().zip(after.first())
            && resumed.at.since(paused.at) > timing.close_after.max(2 * *period)
        {
            load.span = load.span.map(|(first, last)| (first.max(resumed.at), last));
        }
    }

    /// `all_writes` counts those to any object.
    pub(crate) fn measure(&mut self, at: Time, all_writes: u64, timing: &Timing) {
        let finding = &mut self.finding;
        self.meter.read(finding.repeats, at, all_writes);
        let Load { span, is_hot, reads, read_bytes, .. } = finding.load;
        let mut load = self.meter.load().unwrap_or(finding.load);
        // A poll sees only some of the writes, and none to other objects of the kind.
        load.share = if self.polled_rate.is_some() { 0.0 } else { load.share };
        if let Some(rate) = self.polled_rate.filter(|rate| *rate > load.writes && load.writes > 0.0)
        {
            (load.writes, load.bytes) = (rate, load.bytes * rate / load.writes);
            finding.period = Duration::from_secs_f64(rate.recip());
        }
        // Samples show few of a release's revisions, but their numbers give the pace.
        // So does a GitOps tool's count of the syncs whose requests no feed shows.
        let Diagnosis { pattern, fields, .. } = &*finding.diagnosis;
        let is_reported = self.feed.is_none()
            && (*pattern == Pattern::Silent || (*pattern == Pattern::Churn && fields.is_empty()));
        if finding.is_sampled_release() || (is_reported && load.writes == 0.0) {
            let writes = 1.0 / finding.period.as_secs_f64().max(0.001);
            load = Load { writes, ..Load::default() };
        }
        let makes_pods = finding.diagnosis.makes_pods() || !finding.restarts.is_empty();
        let is_hot = is_hot || load.writes * timing.hot.as_secs_f64() >= 1.0 || load.bytes >= HEAVY;
        let pods = if makes_pods { load.pods } else { 0.0 };
        finding.load = Load { span, pods, is_hot, reads, read_bytes, ..load };
    }

    /// Takes the rate of a client's requests, which are not seen one by one.
    pub(super) fn take_volume(&mut self, volume: &Volume, now: Time) {
        let finding = &mut self.finding;
        let passed = now.since(std::mem::replace(&mut finding.last_repeat_at, now));
        finding.repeats += (volume.per_second * passed.as_secs_f64()).round() as usize;
        (finding.period, finding.estimate) = (volume.period(), volume.estimate);
        let span = finding.load.span.map(|(first, _)| (first, now));
        let (rate, load) = (volume.per_second, Load { span, is_hot: true, ..Load::default() });
        finding.load = match volume.route.verb.is_read() {
            true => Load { reads: rate, read_bytes: volume.bytes_per_second, ..load },
            false => Load { writes: rate, ..load },
        };
    }

    /// Whether it is a loop of stored writes, which wake others.
    pub(crate) fn is_rewriting(&self) -> bool {
        let pattern = self.finding.diagnosis.pattern;
        pattern.is_loop() && !pattern.is_unstored()
    }
}
