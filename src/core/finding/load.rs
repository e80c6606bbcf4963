//! Keeps an open finding's latest writes and its load current.

use std::sync::Arc;

use super::Open;
use crate::{
    core::trail::Step,
    model::{config::Timing, finding::Finding, harm::Load, time::Time},
};

impl Open {
    /// Takes the write if it is one of this loop's. One that `is_counted` by another finding adds no load.
    pub(crate) fn follow(&mut self, step: &Step<'_>, is_counted: bool) -> bool {
        let finding = &mut self.finding;
        let diagnosis = &finding.diagnosis;
        let is_its = step.is_part_of(diagnosis.pattern, &diagnosis.fields)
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
        let Load { span, is_hot, .. } = finding.load;
        let load = self.meter.load().unwrap_or(finding.load);
        finding.load = Load {
            span,
            pods: if finding.diagnosis.makes_pods() || !finding.restarts.is_empty() {
                load.pods
            } else {
                0.0
            },
            is_hot: is_hot || load.writes * timing.hot.as_secs_f64() >= 1.0,
            ..load
        };
    }
}
