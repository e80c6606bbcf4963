//! One open finding: which repeats continue it, and how long it may go without one.

use std::{mem, time::Duration};

use super::ActiveWriters;
use crate::{
    core::{
        describe::Repeat,
        description::MANY,
        signal::{Beat, Detail, Trace},
        trail::Meter,
    },
    model::{
        config::Timing,
        feed::Feed,
        finding::Finding,
        object::Kind,
        pattern::Pattern,
        time::{BATCH_INTERVAL, Time},
        verdict::{Lack, Verdict},
    },
};

/// How many of a loop's latest repeats say what its period is.
pub(super) const RECENT_BEATS: usize = 6;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Open {
    pub(crate) finding: Finding,
    pub(crate) beat: Beat,
    /// The last repeat, moved forward by the time since then in which repeats could go unseen.
    pub(crate) quiet_from: Time,
    /// The same for the last repeat that was a loop by itself.
    pub(crate) proven_at: Time,
    /// The count of the last trace of its first field. It is not saved.
    pub(crate) last_trace_count: usize,
    /// It is not saved.
    pub(crate) active_writers: ActiveWriters,
    /// What showed its last repeat, if no watch can.
    pub(crate) feed: Option<Feed>,
    /// It is not saved, so the finding's load stands until two repeats have been seen again.
    pub(crate) meter: Meter,
    /// For a polled object, its writes a second according to the samples. It is not saved.
    pub(crate) polled_rate: Option<f64>,
}

/// What has to work for a finding's repeats to be seen.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SeenBy<'a> {
    /// Of a kind, in a namespace.
    Watch(&'a Kind, &'a str),
    Feed(Feed),
}

impl Open {
    pub(crate) fn new(finding: Finding, beat: Beat, quiet_from: Time, feed: Option<Feed>) -> Self {
        let (last_trace_count, active_writers, meter) = Default::default();
        Self {
            finding,
            beat,
            quiet_from,
            proven_at: quiet_from,
            last_trace_count,
            active_writers,
            feed,
            meter,
            polled_rate: None,
        }
    }

    pub(super) fn is_continued_by(&self, repeat: &Repeat) -> bool {
        let diagnosis = &self.finding.diagnosis;
        let volume = repeat.trace.volume.as_ref();
        diagnosis.pattern == repeat.pattern
            && diagnosis.route.as_ref() == volume.map(|it| &it.route)
            && diagnosis.members.as_ref() == repeat.trace.spawn().map(|spawn| &spawn.family.kind)
            && repeat.field.as_ref().is_none_or(|field| diagnosis.fields.contains(field))
            && (!repeat.pattern.is_unstored()
                || repeat.trace.marks.last().is_some_and(|mark| diagnosis.names(&mark.writer)))
            && match &repeat.trace.detail {
                Detail::Refused { refusal, .. } => {
                    diagnosis.cause_code() == refusal.ground.cause().name()
                }
                _ => true,
            }
    }

    pub(super) fn is_led_by(&self, repeat: &Repeat) -> bool {
        repeat.field.is_none() || repeat.field.as_ref() == self.finding.diagnosis.fields.first()
    }

    pub(super) fn seen_by(&self) -> SeenBy<'_> {
        let diagnosis = &self.finding.diagnosis;
        self.feed.map_or(
            SeenBy::Watch(diagnosis.watched_kind(), &diagnosis.object.namespace),
            SeenBy::Feed,
        )
    }

    /// Whether a repeat with this verdict keeps the finding open. What would not count toward opening
    /// one does not. A series that has started over counts for as long as a new proof would take.
    pub(super) fn is_prolonged_by(
        &self,
        repeat: &Repeat,
        verdict: Verdict,
        now: Time,
        timing: &Timing,
    ) -> bool {
        let period = self.finding.period.max(repeat.beat.period());
        let proof = timing.burst + timing.status_burst + period.saturating_mul(MANY as u32);
        match verdict {
            Verdict::Loop(_) => true,
            Verdict::Candidate(_, Lack::Repeats { .. } | Lack::Time { .. }) => {
                now.since(self.proven_at) <= proof
            }
            _ => false,
        }
    }

    pub(super) fn count(&mut self, repeat: &Repeat, is_proof: bool, now: Time, feed: Option<Feed>) {
        if is_proof {
            self.proven_at = now;
        }
        if repeat.pattern.is_unstored() || self.feed.is_some() {
            self.feed = feed;
            self.finding.estimate.take_if(|_| feed != Some(Feed::Metrics));
        }
        if let Some(volume) = &repeat.trace.volume {
            self.beat.push(now, RECENT_BEATS);
            return self.take_volume(volume, now);
        }
        let mut count_has_risen = false;
        if self.is_led_by(repeat) && repeat.pattern.is_loop() {
            self.finding.marks = repeat.trace.marks.clone();
            count_has_risen = mem::replace(&mut self.last_trace_count, repeat.trace.count)
                < self.last_trace_count;
        }
        // A write's own time can lie well before its arrival.
        if repeat.pattern.is_unstored() || repeat.trace.beat.last() < now {
            self.quiet_from = now;
        }
        let finding = &mut self.finding;
        if !repeat.pattern.is_loop() {
            finding.last_repeat_at = now;
            return;
        }
        if let Detail::Spawn(_) | Detail::Refused { .. } = repeat.trace.detail {
            // Each repeat is a member or a refusal, and several of them may share a beat.
            (finding.repeats, finding.last_repeat_at) = (finding.repeats + 1, now);
            finding.left_lying = repeat.trace.spawn().map_or(0, |spawn| spawn.left_lying);
            return self.keep_beat(repeat, is_proof);
        }
        // Both values of a fight return, and so does each of its fields; that is one cycle.
        // Within one batch of writes, their times do not tell the cycles apart.
        if let [began, ended] = *repeat.trace.beat.latest(2)
            && began >= finding.last_repeat_at
            && (began < ended || count_has_risen)
        {
            finding.repeats += 1;
            finding.last_repeat_at = ended;
            if let Detail::Resynced(_) = repeat.trace.detail {
                finding.load.span = finding.load.span.map(|(first, last)| (first, last.max(ended)));
            }
            self.keep_beat(repeat, is_proof);
        }
    }

    /// Only a proven rhythm says how long to wait for the next repeat, and an outage is no part of it.
    fn keep_beat(&mut self, repeat: &Repeat, is_proof: bool) {
        let (last, at) = (self.beat.last(), repeat.beat.last());
        let recent = Beat::from_iter(repeat.beat.latest(RECENT_BEATS).iter().copied());
        let had_outage = repeat.beat.len() < repeat.trace.beat.len();
        if !is_proof {
            return;
        } else if had_outage || recent.gaps().iter().all(|gap| 2 * *gap < at.since(last)) {
            self.beat = recent;
        } else if at > last || !matches!(repeat.pattern, Pattern::Spawn | Pattern::Rejected) {
            self.beat.push(at, RECENT_BEATS);
        }
        self.finding.period = period_of(&self.beat, &repeat.trace);
    }

    /// How long the loop must stay away for its finding to close.
    pub(super) fn quiet_time_to_close(&self, timing: &Timing) -> Duration {
        let longest_gap = self.beat.gaps().into_iter().max().unwrap_or_default();
        // Samples can miss a release's upgrades for minutes.
        let patience = if self.finding.is_sampled_release() { 5 } else { 1 };
        timing.quiet_time_to_close(longest_gap).saturating_mul(patience)
    }

    pub(super) fn quiet_from(&self) -> Time {
        self.quiet_from.max(self.finding.last_repeat_at)
    }
}

/// In the last cycle, such as the two turns of a fight.
pub(super) fn writes_per_repeat(Trace { beat, marks, detail, .. }: &Trace) -> u32 {
    let in_cycle = marks.iter().filter(|mark| mark.at > beat.start(2)).count();
    if matches!(detail, Detail::Refused { .. }) { 1 } else { in_cycle.max(1) as u32 }
}

pub(super) fn period_of(beat: &Beat, trace: &Trace) -> Duration {
    match trace.detail {
        Detail::Refused { per_round, .. } => beat.period().div_f64(per_round as f64),
        Detail::Spawn(_) => beat.period(),
        _ if beat.period() <= 2 * BATCH_INTERVAL => {
            period_across_batches(trace).unwrap_or(beat.period())
        }
        _ => beat.period(),
    }
}

/// A fast loop's gaps are mostly those between batches. The mean of its whole run is the most exact,
/// as far as its latest repeats, whose times can each be off by a batch, agree with that.
fn period_across_batches(Trace { beat, count, began_at, .. }: &Trace) -> Option<Duration> {
    const PAUSE: Duration = Duration::from_secs(1);
    let gaps =
        beat.times().windows(2).rev().take_while(|pair| pair[1].since(pair[0]) <= PAUSE).count();
    let (last, gaps_in_run) = (beat.last(), count.checked_sub(1)?);
    let mean = last.since(*began_at).checked_div(gaps_in_run.try_into().ok()?)?;
    let span = last.since(beat.start(gaps + 1));
    let [least, most] = [span.saturating_sub(BATCH_INTERVAL), span + BATCH_INTERVAL]
        .map(|span| span.checked_div(gaps as u32));
    Some(Duration::from_millis(mean.clamp(least?, most?).as_millis() as u64))
}

/// A run is measured from its first repeat, and the writes that led up to that are a part of it.
pub(super) fn first_write(trace: &Trace, period: Duration) -> Time {
    trace.marks.iter().rev().fold(trace.began_at, |first, mark| {
        if first.since(mark.at) <= 2 * period { first.min(mark.at) } else { first }
    })
}
