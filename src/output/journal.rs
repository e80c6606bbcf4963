//! Decides what the log says about findings: a line to open, a line to close, a rare reminder,
//! and summaries in place of a storm's hundreds.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use super::wording::{self, why_closed};
use crate::{
    core::incident::{Incident, IncidentKey, Incidents},
    model::{finding::Finding, time::Time},
};

const REMINDER: Duration = Duration::from_hours(6);
/// A storm's summaries come at intervals that double from the first to the last of these.
const FIRST_SUMMARY: Duration = Duration::from_secs(10);
const LAST_SUMMARY: Duration = Duration::from_hours(1);

#[derive(Debug)]
pub(crate) enum Line {
    Opened(Finding),
    Reminder(Finding),
    Closed(Finding),
    Storm(Incident),
    StormOver(Incident),
}

/// What the log has said about one incident.
struct Told {
    /// The findings that had a line of their own.
    findings: BTreeSet<u64>,
    storm: Option<Storm>,
    reminded_at: Time,
}

struct Storm {
    reported: usize,
    interval: Duration,
    next_summary: Time,
}

#[derive(Default)]
pub(crate) struct Journal(BTreeMap<Arc<IncidentKey>, Told>);

impl Journal {
    pub(crate) fn opened(
        &mut self,
        finding: Finding,
        incident: &Incident,
        now: Time,
    ) -> Option<Line> {
        let new = || Told { findings: BTreeSet::new(), storm: None, reminded_at: now };
        let told = self.0.entry(incident.key.clone()).or_insert_with(new);
        if !incident.is_storm() {
            told.findings.insert(finding.id);
            return Some(Line::Opened(finding));
        }
        let next_summary = now.plus(FIRST_SUMMARY);
        told.storm.get_or_insert(Storm { reported: 0, interval: FIRST_SUMMARY, next_summary });
        None
    }

    pub(crate) fn closed(&mut self, finding: Finding, incident: Incident) -> Option<Line> {
        let was_told = self.0.get_mut(&incident.key)?.findings.remove(&finding.id);
        if incident.size == 0 {
            self.0.remove(&incident.key);
            if incident.is_storm() {
                return Some(Line::StormOver(incident));
            }
        }
        was_told.then_some(Line::Closed(finding))
    }

    /// The summaries and reminders that are due.
    pub(crate) fn due<'a>(
        &mut self,
        now: Time,
        incidents: &Incidents,
        open: impl Iterator<Item = &'a Finding>,
    ) -> Vec<Line> {
        let mut lines = Vec::new();
        let mut to_remind = BTreeSet::new();
        for incident in incidents.iter() {
            let Some(told) = self.0.get_mut(&incident.key) else { continue };
            let remind = now.since(told.reminded_at) >= REMINDER;
            match &mut told.storm {
                Some(storm)
                    if remind || (storm.reported != incident.size && now >= storm.next_summary) =>
                {
                    storm.reported = incident.size;
                    storm.interval = LAST_SUMMARY.min(2 * storm.interval);
                    storm.next_summary = now.plus(storm.interval);
                    lines.push(Line::Storm(incident.clone()));
                }
                None if remind => to_remind.extend(told.findings.iter().copied()),
                _ => continue,
            }
            told.reminded_at = now;
        }
        if !to_remind.is_empty() {
            lines.extend(
                open.filter(|finding| to_remind.contains(&finding.id)).cloned().map(Line::Reminder),
            );
        }
        lines
    }
}

/// Logs a line about one finding, with its details as fields.
macro_rules! log_finding {
    ($level:ident, $event:literal, $finding:expr, $message:expr) => {{
        let (finding, diagnosis) = ($finding, &$finding.diagnosis);
        tracing::$level!(
            event = $event,
            pattern = diagnosis.pattern.name(),
            group = &*diagnosis.object.kind.group,
            kind = &*diagnosis.object.kind.name,
            namespace = &*diagnosis.object.namespace,
            name = &*diagnosis.object.name,
            managers = diagnosis.managers.join(","),
            suspects = diagnosis.suspects.join(","),
            field = diagnosis.fields.first().map(ToString::to_string).unwrap_or_default(),
            cause = diagnosis.cause_code(),
            repeats = finding.repeats,
            period_seconds = finding.period.as_secs_f64(),
            "{}",
            $message,
        )
    }};
}

macro_rules! log_storm {
    ($level:ident, $event:literal, $incident:expr, $count:expr, $message:expr) => {
        tracing::$level!(
            event = $event,
            pattern = $incident.key.pattern,
            group = &*$incident.key.kind.group,
            kind = &*$incident.key.kind.name,
            managers = $incident.key.managers.join(","),
            cause = $incident.key.cause,
            count = $count,
            "{}",
            $message,
        )
    };
}

impl Line {
    pub(crate) fn log(&self) {
        let message = self.message();
        match self {
            Self::Opened(finding) => log_finding!(warn, "opened", finding, message),
            Self::Reminder(finding) => log_finding!(warn, "reminder", finding, message),
            Self::Closed(finding) => log_finding!(info, "closed", finding, message),
            Self::Storm(storm) => log_storm!(warn, "storm", storm, storm.size, message),
            Self::StormOver(storm) => log_storm!(info, "storm-over", storm, storm.peak, message),
        }
    }

    pub(crate) fn message(&self) -> String {
        match self {
            Self::Opened(finding) => finding.in_full(),
            Self::Reminder(finding) => {
                format!("still open since {}: {}", finding.opened_at, finding.in_full())
            }
            Self::Closed(finding) => {
                format!("closed {}: {}.", finding.diagnosis.title(), why_closed(finding))
            }
            Self::Storm(storm) => format!(
                "storm: {}. The first few are logged with their fix; the metric loopwatch_finding has all.",
                wording::incident(&storm.key, storm.size),
            ),
            Self::StormOver(storm) => {
                format!("storm over: at its peak, {}.", wording::incident(&storm.key, storm.peak))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_storm_that_builds_and_ebbs_slowly_takes_few_lines() {
        let (mut journal, mut incidents, mut lines) =
            (Journal::default(), Incidents::default(), Vec::new());
        for second in 0..20_000 {
            let finding = finding(second as u64 / 2 % 9_000, "keda");
            match (second / 2, second % 2) {
                (0..300, 0) => {
                    let incident = incidents.add(&finding.diagnosis);
                    lines.extend(journal.opened(finding, &incident, at(second)));
                }
                (9_000..9_300, 0) => {
                    let incident = incidents.remove(&finding.diagnosis).unwrap();
                    lines.extend(journal.closed(finding, incident));
                }
                _ => lines.extend(journal.due(at(second), &incidents, [].into_iter())),
            }
        }
        let messages: Vec<_> = lines.iter().map(Line::message).collect();
        assert!(messages.len() < 30, "{messages:#?}");
        assert!(
            messages
                .iter()
                .any(|line| line.starts_with("storm: noop on 300 Node objects, written by keda"))
        );
        assert!(messages.last().unwrap().starts_with("storm over: at its peak, noop on 300"));
    }

    #[test]
    fn a_lone_finding_gets_four_reminders_a_day() {
        let (mut journal, mut incidents, finding) =
            (Journal::default(), Incidents::default(), finding(1, "keda"));
        let incident = incidents.add(&finding.diagnosis);
        assert!(matches!(journal.opened(finding.clone(), &incident, at(0)), Some(Line::Opened(_))));
        let day = (1..=24 * 60)
            .flat_map(|minute| journal.due(at(minute * 60), &incidents, [&finding].into_iter()));
        assert_eq!(day.filter(|line| matches!(line, Line::Reminder(_))).count(), 4);
        let incident = incidents.remove(&finding.diagnosis).unwrap();
        assert!(matches!(journal.closed(finding, incident), Some(Line::Closed(_))));
    }
}
