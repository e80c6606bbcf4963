//! Describes a sync that never converges, from what the tool says and what its objects show.

use std::time::Duration;

use super::{Around, Context, Judgement};
use crate::{
    core::{
        description::{FEW, Place, Repetition, Sign},
        signal::{Beat, Detail, Drift, Resync, Side},
    },
    model::{config::Timing, object::Document, time::Time, tool::Tool},
};

/// So many syncs that are seen to change nothing show that those before them were no other.
const SEEN: usize = 3;

/// `object` is the drift's own or, if that is not seen, the application, Kustomization or HelmRelease.
pub(crate) fn judge_resync(
    Resync { last, drifts, .. }: &Resync,
    drift: &Drift,
    object: &Document<'_>,
    now: Time,
    timing: &Timing,
) -> Option<Judgement> {
    let (_, writer) = drift.series.events.back()?;
    let writer = drift.copy.as_ref().map_or(writer, |copy| &copy.writer);
    let cx = Context::new(object, writer, now, &Around::NOTHING, timing);
    let (is_seen, is_argo_cd) = (drift.copy.is_some(), last.source.tool == Tool::ARGO_CD);
    let stays = is_seen || (is_argo_cd && !drift.was_synced);

    let mut trace = drift.series.trace(cx.limits(FEW), |writer| (writer, None));
    let seen = trace.count;
    let others = object.entries.iter().filter(|entry| entry.subresource.is_empty());
    let is_untouched = is_seen
        && !drift.was_stored
        && others.map(|entry| entry.time()).max().flatten().is_some_and(|time| time < last.since);
    // Argo CD compares again a moment after a sync, and starts the next within its longest back-off.
    let is_current =
        (timing.burst..=3 * last.period.max(timing.burst)).contains(&now.since(last.at));
    let is_counted = match is_argo_cd {
        true => {
            (stays && seen >= SEEN) || (is_untouched && is_current && drift.named.is_out_of_sync())
        }
        false => is_untouched,
    };
    if is_counted && last.count > seen {
        let gap = Some(trace.beat.period()).filter(|_| seen > 1).unwrap_or(last.period);
        trace.count = last.count;
        trace.lasted += gap.saturating_mul((last.count - seen) as u32);
        // The gate takes a loop only with a beat, so that of the earlier syncs is filled in.
        let (first, gap) = (trace.beat.start(FEW), gap.max(Duration::from_secs(1)));
        let earlier = (1..=FEW.min(last.count).saturating_sub(seen)).rev();
        let earlier = earlier.map(|n| first.minus(gap.saturating_mul(n as u32)));
        trace.beat = Beat::from_iter(earlier.chain(trace.beat.times().iter().copied()));
    }
    (trace.count > 1).then_some(())?;
    trace.sides = vec![Side { writer: writer.clone(), value: None }];
    let unseen =
        drifts.iter().filter(|it| !is_seen && it.copy.is_none() && it.series.events.len() > 1);
    trace.detail = Detail::Resynced(unseen.map(|it| it.named.describe()).collect());

    let mut it = cx.measure(cx.describe(Repetition::Resynced), &trace, &trace.beat);
    it.rounds = it.total;
    it.place = if is_seen { Place::Elsewhere } else { Place::Status };
    Some(cx.judge(it.with(Sign::StaysOutOfSync, stays), None, trace))
}
