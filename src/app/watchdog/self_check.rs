//! Detects loopwatch's own trouble: dropped or missed input, pauses, and a changed system clock.

use std::time::Duration;

use super::Watchdog;
use crate::{
    core::coverage::Omission,
    model::{
        feed::Loss,
        time::{Time, roughly},
    },
    output::{omissions, report::Report},
};

/// A pause is at least ten ticks long. A busy machine delays them by less.
const SHORTEST_PAUSE: Duration = Duration::from_secs(5);
/// Time synchronisation moves a clock by less.
const NOTABLE_OFFSET: Duration = Duration::from_mins(1);

#[derive(Default)]
pub(super) struct SelfCheck {
    ticked_at: Option<Time>,
    /// The process's time and the system clock's, when their offset last changed.
    last_offset: Option<(Time, Time)>,
}

impl Watchdog {
    /// Keeps the time until the next tick from counting as a pause.
    pub(in crate::app) fn ignore_next_pause(&mut self) {
        self.self_check.ticked_at = None;
    }

    pub(super) fn check_self(&mut self) {
        let (now, view, coverage) = (self.clock.now(), self.driver.view(), &mut self.coverage);
        let waited = now.since(self.self_check.ticked_at.replace(now).unwrap_or(now));
        if waited >= SHORTEST_PAUSE {
            coverage.omissions.add(Omission::Pause, waited.as_millis() as u64, now);
        }
        let dropped = coverage.feeds.iter().flat_map(|fed| {
            Loss::ALL.map(|loss| (Omission::Dropped(fed.feed, loss), fed.losses[loss as usize]))
        });
        let unreadable = (Omission::Unreadable, coverage.unreadable_in_all);
        for (omission, total) in view.omissions().chain(dropped).chain([unreadable]) {
            coverage.omissions.update(omission, total, now);
        }
        // A scan has no log of findings, and puts these in its report.
        if self.outputs.finding_log.is_some() {
            for (omission, total) in coverage.omissions.due(now) {
                omissions::log(omission, total, view);
            }
        }
        self.check_wall_clock(now, self.clock.wall());
    }

    fn check_wall_clock(&mut self, now: Time, wall: Time) {
        let expected =
            self.self_check.last_offset.map_or(now, |(then, wall)| wall.plus(now.since(then)));
        if wall.distance(expected) >= NOTABLE_OFFSET {
            self.self_check.last_offset = Some((now, wall));
            match self.clock_offset() {
                Some(sentence) => tracing::warn!("{sentence}"),
                None => tracing::info!("the system clock agrees with loopwatch's own again"),
            }
        }
    }

    fn clock_offset(&self) -> Option<String> {
        let (own, wall) = self
            .self_check
            .last_offset
            .filter(|(own, wall)| own.distance(*wall) >= NOTABLE_OFFSET)?;
        let (side, cause) = match wall > own {
            true => ("ahead of", "it was set or the machine slept"),
            false => ("behind", "it was set"),
        };
        Some(format!(
            "The system clock is {} {side} loopwatch's own, as {cause}. Findings are dated, and silences end, by loopwatch's until it restarts.",
            roughly(own.distance(wall))
        ))
    }

    pub(super) fn add_omissions_to(&self, report: &mut Report) {
        omissions::add_live(report, &self.coverage.omissions, self.driver.view());
        report.notes.extend(self.resumption.clone().into_iter().chain(self.clock_offset()));
    }
}
