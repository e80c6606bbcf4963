//! Decides what the log says about findings: a line to open, a line to close, a rare reminder,
//! and summaries in place of a storm's hundreds.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::{Likeness, STORM_SIZE};
use crate::model::{
    finding::{Ending, Finding},
    time::{Time, roughly},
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
    Storm(Summary),
    StormOver(Summary),
}

#[derive(Debug)]
pub(crate) struct Summary {
    likeness: Likeness,
    count: usize,
}

/// The open findings that are alike.
#[derive(Default)]
struct Incident {
    open: usize,
    /// The findings that had a line of their own.
    told: BTreeSet<u64>,
    storm: Option<Storm>,
    reminded_at: Time,
}

struct Storm {
    peak: usize,
    reported: usize,
    interval: Duration,
    next_summary: Time,
}

#[derive(Default)]
pub(crate) struct Journal(BTreeMap<Likeness, Incident>);

impl Journal {
    pub(crate) fn opened(&mut self, finding: Finding, now: Time) -> Option<Line> {
        let new = || Incident { reminded_at: now, ..Incident::default() };
        let incident = self.0.entry(Likeness::of(&finding.diagnosis)).or_insert_with(new);
        incident.open += 1;
        if incident.storm.is_none() && incident.open < STORM_SIZE {
            incident.told.insert(finding.id);
            return Some(Line::Opened(finding));
        }
        let next_summary = now.plus(FIRST_SUMMARY);
        let storm = incident.storm.get_or_insert(Storm {
            peak: 0,
            reported: 0,
            interval: FIRST_SUMMARY,
            next_summary,
        });
        storm.peak = storm.peak.max(incident.open);
        None
    }

    pub(crate) fn closed(&mut self, finding: Finding) -> Option<Line> {
        let likeness = Likeness::of(&finding.diagnosis);
        let incident = self.0.get_mut(&likeness)?;
        incident.open -= 1;
        let was_told = incident.told.remove(&finding.id);
        if incident.open == 0
            && let Some(storm) = self.0.remove(&likeness)?.storm
        {
            return Some(Line::StormOver(Summary { likeness, count: storm.peak }));
        }
        was_told.then_some(Line::Closed(finding))
    }

    /// The summaries and reminders that are due.
    pub(crate) fn due<'a>(
        &mut self,
        now: Time,
        open: impl Iterator<Item = &'a Finding>,
    ) -> Vec<Line> {
        let mut lines = Vec::new();
        let mut to_remind = BTreeSet::new();
        for (likeness, incident) in &mut self.0 {
            let remind = now.since(incident.reminded_at) >= REMINDER;
            match &mut incident.storm {
                Some(storm)
                    if remind || (storm.reported != incident.open && now >= storm.next_summary) =>
                {
                    storm.reported = incident.open;
                    storm.interval = LAST_SUMMARY.min(2 * storm.interval);
                    storm.next_summary = now.plus(storm.interval);
                    lines.push(Line::Storm(Summary {
                        likeness: likeness.clone(),
                        count: incident.open,
                    }));
                }
                None if remind => to_remind.extend(incident.told.iter().copied()),
                _ => continue,
            }
            incident.reminded_at = now;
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
    ($level:ident, $event:literal, $summary:expr, $message:expr) => {
        tracing::$level!(
            event = $event,
            pattern = $summary.likeness.pattern.name(),
            group = &*$summary.likeness.kind.group,
            kind = &*$summary.likeness.kind.name,
            managers = $summary.likeness.managers.join(","),
            cause = $summary.likeness.cause,
            count = $summary.count,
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
            Self::Storm(summary) => log_storm!(warn, "storm", summary, message),
            Self::StormOver(summary) => log_storm!(info, "storm-over", summary, message),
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
            Self::Storm(Summary { likeness, count }) => format!(
                "storm: {}. The first few are logged with their fix; the metric loopwatch_finding has all.",
                likeness.describe(*count),
            ),
            Self::StormOver(Summary { likeness, count }) => {
                format!("storm over: at its peak, {}.", likeness.describe(*count))
            }
        }
    }
}

pub(super) fn why_closed(finding: &Finding) -> String {
    let repeats = finding.repeats;
    let is_loop = finding.diagnosis.pattern.is_loop();
    match finding.closed {
        Some((_, Ending::Stopped)) if !is_loop => "it is no longer in that state".into(),
        Some((_, Ending::Deleted)) if !is_loop => "the object is gone".into(),
        Some((at, Ending::Stopped)) => {
            format!(
                "no repeat for {}, after {repeats} in all",
                roughly(at.since(finding.last_repeat_at))
            )
        }
        Some((_, Ending::Deleted)) => format!("the object is gone, after {repeats} repeats"),
        Some((_, Ending::Silenced)) => "an annotation on the object silences it".into(),
        Some((_, Ending::Unwatched)) => "its kind is no longer watched".into(),
        None => "it is still open".into(),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::model::{
        finding::Diagnosis,
        object::{Kind, ObjectId},
        pattern::Pattern,
    };

    fn at(seconds: u64) -> Time {
        Time::default().plus(Duration::from_secs(seconds))
    }

    fn finding(id: u64, opened_at: Time) -> Finding {
        let diagnosis = Diagnosis {
            pattern: Pattern::Noop,
            object: ObjectId::cluster_scoped(Kind::new("", "Node"), &id.to_string()),
            managers: vec!["keda".into()],
            suspects: Vec::new(),
            users: Vec::new(),
            sources: Vec::new(),
            fields: Vec::new(),
            story: String::new(),
            api_version: "v1".into(),
            uid: String::new(),
            causes: Vec::new(),
        };
        let (diagnosis, period) = (Arc::new(diagnosis), Duration::ZERO);
        Finding {
            id,
            diagnosis,
            repeats: 5,
            marks: [].into(),
            period,
            opened_at,
            last_repeat_at: opened_at,
            closed: None,
        }
    }

    #[test]
    fn a_storm_that_builds_and_ebbs_slowly_takes_few_lines() {
        let (mut journal, mut lines) = (Journal::default(), Vec::new());
        for second in 0..20_000 {
            match (second / 2, second % 2) {
                (id @ 0..300, 0) => {
                    lines.extend(journal.opened(finding(id, at(second)), at(second)))
                }
                (id @ 9_000..9_300, 0) => lines.extend(journal.closed(finding(id - 9_000, at(0)))),
                _ => lines.extend(journal.due(at(second), [].into_iter())),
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
        let (mut journal, finding) = (Journal::default(), finding(1, at(0)));
        assert!(matches!(journal.opened(finding.clone(), at(0)), Some(Line::Opened(_))));
        let day =
            (1..=24 * 60).flat_map(|minute| journal.due(at(minute * 60), [&finding].into_iter()));
        assert_eq!(day.filter(|line| matches!(line, Line::Reminder(_))).count(), 4);
        assert!(matches!(journal.closed(finding), Some(Line::Closed(_))));
    }
}
