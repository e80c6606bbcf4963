//! Logs a line that ranks the open incidents, if there is more than one finding.

use std::{thread, time::Duration};

use super::{finding_log::MAX_MESSAGE, impact, show_command::ShowCommand};
use crate::{
    core::{incident::Ranking, view::View},
    model::{text::counted, time::Time},
};

/// While findings keep opening and closing, the pause doubles from the first to the last of these.
const FIRST_PAUSE: Duration = Duration::from_secs(10);
const LAST_PAUSE: Duration = Duration::from_hours(1);

#[derive(Default)]
pub(crate) struct IncidentLog {
    due_at: Option<Time>,
    logged_at: Time,
    pause: Duration,
}

impl IncidentLog {
    /// Schedules the line after a finding opens or closes. It waits, as related findings come together.
    pub(crate) fn changed(&mut self, now: Time) {
        if now.since(self.logged_at) > 2 * self.pause {
            self.pause = Duration::ZERO;
        }
        self.due_at.get_or_insert(now.plus(FIRST_PAUSE).max(self.logged_at.plus(self.pause)));
    }

    fn is_due(&mut self, now: Time) -> bool {
        let is_due = self.due_at.take_if(|at| *at <= now).is_some();
        if is_due {
            (self.logged_at, self.pause) = (now, (2 * self.pause.max(FIRST_PAUSE)).min(LAST_PAUSE));
        }
        is_due
    }

    pub(crate) fn log_when_due(&mut self, view: View<'_>, now: Time, show: &ShowCommand) {
        if !self.is_due(now) || view.findings().nth(1).is_none() {
            return;
        }
        let findings = Vec::from_iter(view.findings().cloned());
        let (severities, show) = (view.severities().clone(), show.clone());
        // Ranking a storm takes longer than the engine may pause.
        thread::spawn(move || log(&Ranking::of(findings, &severities), &show));
    }
}

/// It names the worst, and as many more as fit.
fn log(ranking: &Ranking, show: &ShowCommand) {
    let (count, all) = (ranking.incidents.len(), format!(" All: {show}"));
    let mut line = format!("{} open, the worst first:", counted(count, "incident"));
    for (incident, place) in ranking.incidents.iter().zip(1..) {
        let named = format!(" {place}. {}.", impact::subject(ranking, incident));
        if place > 1 && line.len() + named.len() + all.len() > MAX_MESSAGE {
            break;
        }
        line += &named;
    }
    tracing::info!(event = "incidents", count, "{line}{all}");
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::at;

    #[test]
    fn a_restless_day_takes_few_lines_and_a_change_after_a_calm_is_told_soon() {
        let mut incident_log = IncidentLog::default();
        let mut is_told = |second: &i64| {
            if *second < 86_400 || *second == 100_000 {
                incident_log.changed(at(*second));
            }
            incident_log.is_due(at(*second))
        };
        let told = Vec::from_iter((1..101_000).filter(&mut is_told));
        assert_eq!((&told[..3], told.len(), told.last()), (&[11, 31, 71][..], 33, Some(&100_010)));
    }
}
