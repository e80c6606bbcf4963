//! What the passing of time brings: HPAs are judged, stopped loops close, old evidence is forgotten.

use std::time::Duration;

use super::{Engine, Outcome, State, TICK};
use crate::{
    core::{finding::SeenBy, signal::Outage, store::Store},
    model::{
        feed::{Feed, SILENCE},
        object::ObjectId,
        time::Time,
    },
};

/// A live engine that hears nothing for this long, not even a tick, was frozen or not running.
const STALL: Duration = Duration::from_secs(3);
const TIDYING_INTERVAL: Duration = Duration::from_mins(1);
const FORGETTING_INTERVAL: Duration = Duration::from_mins(10);

impl Engine {
    pub(super) fn pass_time(&mut self, at: Time, is_tick: bool) {
        let now = at.max(self.state.now);
        // A sync that was judged only after a gap would pass for a repeat at the gap's end.
        if now.since(self.state.now) >= STALL {
            while let Some(due) = self.state.evidence.resyncs.next_due().filter(|due| *due < now) {
                self.state.now = due.max(self.state.now);
                self.judge_resyncs();
            }
        }
        self.state.now = now;
        self.sight.begin(now);
        if is_tick || now.since(self.ticked_at) >= TICK {
            let passed = now.since(std::mem::replace(&mut self.ticked_at, now));
            let was_stalled = self.is_live && passed >= STALL;
            if was_stalled {
                self.state.evidence.outages.ended(Outage::Process, now);
                self.sight.resume(now);
            }
            let mut ailing = Vec::from_iter(self.state.ailing_hpas().cloned());
            ailing.sort_unstable();
            for scope in ailing {
                // While its kind is blind, what is known of an HPA may be long out of date.
                let ObjectId { kind, namespace, .. } = scope.object();
                if was_stalled || !self.state.store.objects.is_watched(kind, namespace) {
                    self.discount_symptom(&scope, passed, now);
                } else {
                    self.judge_hpa(&scope, None);
                }
            }
            self.judge_resyncs();
            self.close_stopped(passed, was_stalled);
            self.outcomes
                .extend(self.state.store.silences.due(now).into_iter().map(Outcome::Warning));
        }
        self.state.keep_to_limits(self.is_live);
        if now.since(self.tidied_at) >= TIDYING_INTERVAL {
            self.tidied_at = now;
            self.state.forget_idle();
            if !self.config.team_from.is_empty() {
                self.state.update_teams();
            }
        }
        if now.since(self.forgot_at) >= FORGETTING_INTERVAL {
            self.forgot_at = now;
            self.state.forget_older_than(self.config.timing.horizon());
        }
    }

    fn close_stopped(&mut self, passed: Duration, was_stalled: bool) {
        let State { now, findings, heard_at, store: Store { objects, .. }, .. } = &mut self.state;
        let is_blind = |source: SeenBy<'_>| matches!(source, SeenBy::Watch(kind, namespace) if !objects.is_watched(kind, namespace));
        findings.discount(passed, *now, |source| was_stalled || is_blind(source));
        let stopped = findings.close_stopped(*now, &self.config.timing, |source| match source {
            // Nothing tells a dead feed from a quiet one, but that it is heard again.
            SeenBy::Feed(feed) if self.is_live => heard_at[feed as usize],
            source => (!is_blind(source)).then_some(*now),
        });
        self.closed(stopped);
    }

    pub(super) fn heard(&mut self, feed: Feed) {
        let State { now, findings, heard_at, evidence, .. } = &mut self.state;
        let silence = now.since(heard_at[feed as usize].replace(*now).unwrap_or_default());
        if silence > SILENCE {
            self.sight.feeds[feed as usize] = *now;
            // The outage lies before the requests that arrive now, which have times of their own.
            if feed != Feed::Metrics {
                evidence.outages.ended(Outage::Feed, now.minus(SILENCE));
            }
            findings.discount(silence, *now, |source| source == SeenBy::Feed(feed));
        }
    }
}
