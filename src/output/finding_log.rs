//! Logs findings: a line when one opens or closes, a rare reminder, and summaries in place of a
//! storm's hundreds of lines.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use super::{
    impact,
    show_command::ShowCommand,
    wording::{self, why_closed},
};
use crate::{
    core::incident::{Alike, Likeness, Storms},
    model::{
        config::Severities,
        finding::Finding,
        identity::Identity,
        text::shortened,
        time::{Time, roughly},
    },
};

/// With its time and level, a line fills two rows of 120 columns.
pub(super) const MAX_MESSAGE: usize = 206;
/// Beside a long name or command, the line gets longer rather than lose its point.
const LEAST_SENTENCE: usize = 120;
const REMINDER: Duration = Duration::from_hours(6);
/// A storm's summaries come at intervals that double from the first to the last of these.
const FIRST_SUMMARY: Duration = Duration::from_secs(10);
const LAST_SUMMARY: Duration = Duration::from_hours(1);

#[derive(Debug)]
pub(crate) enum Line {
    Opened(Finding),
    Reminder(Finding),
    Closed(Finding),
    /// The look-up of the workloads behind the finding's writers has finished.
    Identified(Finding),
    Storm(Alike),
    /// A storm has ended. The count is that of its peak.
    StormOver(Alike),
}

/// What the log has said about findings that are alike.
struct Logged {
    /// The findings that had a line of their own.
    findings: BTreeSet<u64>,
    storm: Option<Storm>,
    /// A storm has ended, and may have left findings that had no line.
    has_unlogged: bool,
    reminded_at: Time,
}

struct Storm {
    reported: usize,
    peak: usize,
    interval: Duration,
    next_summary: Time,
}

#[derive(Default)]
pub(crate) struct FindingLog(BTreeMap<Arc<Likeness>, Logged>);

impl FindingLog {
    pub(crate) fn opened(&mut self, finding: Finding, alike: &Alike, now: Time) -> Option<Line> {
        let new = || Logged {
            findings: BTreeSet::new(),
            storm: None,
            has_unlogged: false,
            reminded_at: now,
        };
        let logged = self.0.entry(alike.key.clone()).or_insert_with(new);
        if !alike.is_storm() {
            logged.findings.insert(finding.id);
            return Some(Line::Opened(finding));
        }
        let next_summary = now.plus(FIRST_SUMMARY);
        let storm = logged.storm.get_or_insert(Storm {
            reported: 0,
            peak: 0,
            interval: FIRST_SUMMARY,
            next_summary,
        });
        storm.peak = storm.peak.max(alike.objects);
        None
    }

    /// Returns the line about a finding's workloads, unless a storm kept the finding out of the log.
    pub(crate) fn identified(&self, finding: Finding) -> Option<Line> {
        let logged = self.0.get(&Likeness::of(&finding.diagnosis))?;
        logged.findings.contains(&finding.id).then_some(Line::Identified(finding))
    }

    pub(crate) fn closed(&mut self, finding: Finding, alike: Alike) -> Vec<Line> {
        let Some(logged) = self.0.get_mut(&alike.key) else { return Vec::new() };
        let closed = logged.findings.remove(&finding.id).then_some(Line::Closed(finding));
        let over = logged.storm.take_if(|_| !alike.is_storm());
        logged.has_unlogged |= over.is_some();
        if alike.objects == 0 {
            self.0.remove(&alike.key);
        }
        closed
            .into_iter()
            .chain(over.map(|storm| Line::StormOver(Alike { objects: storm.peak, ..alike })))
            .collect()
    }

    /// Returns the summaries and reminders that are due.
    pub(crate) fn due<'a>(
        &mut self,
        now: Time,
        storms: &Storms,
        open: impl Iterator<Item = &'a Finding>,
    ) -> Vec<Line> {
        let mut lines = Vec::new();
        let (mut to_remind, mut has_unlogged) = (BTreeSet::new(), false);
        for alike in storms.iter() {
            let Some(logged) = self.0.get_mut(&alike.key) else { continue };
            has_unlogged |= std::mem::take(&mut logged.has_unlogged);
            let remind = now.since(logged.reminded_at) >= REMINDER;
            match &mut logged.storm {
                Some(storm)
                    if remind || (storm.reported != alike.objects && now >= storm.next_summary) =>
                {
                    storm.reported = alike.objects;
                    storm.interval = LAST_SUMMARY.min(2 * storm.interval);
                    storm.next_summary = now.plus(storm.interval);
                    lines.push(Line::Storm(alike));
                }
                None if remind => to_remind.extend(logged.findings.iter().copied()),
                _ => continue,
            }
            logged.reminded_at = now;
        }
        if has_unlogged || !to_remind.is_empty() {
            let is_due = |finding: &&Finding| {
                let calm = self
                    .0
                    .get_mut(&Likeness::of(&finding.diagnosis))
                    .filter(|logged| logged.storm.is_none());
                calm.is_some_and(|logged| {
                    logged.findings.insert(finding.id) || to_remind.contains(&finding.id)
                })
            };
            lines.extend(open.filter(is_due).cloned().map(Line::Reminder));
        }
        lines
    }
}

/// Logs a line about one finding, with its details as fields.
macro_rules! log_finding {
    ($level:ident, $event:literal, $finding:expr, $severities:expr, $message:expr) => {{
        let (finding, diagnosis) = ($finding, &$finding.diagnosis);
        let (cause, stopgap) = (diagnosis.causes.first(), diagnosis.stopgap.as_ref());
        tracing::$level!(
            event = $event,
            id = diagnosis.public_id(),
            incident = finding.incident.to_string(),
            pattern = diagnosis.pattern.name(),
            group = &*diagnosis.object.kind.group,
            kind = &*diagnosis.object.kind.name,
            namespace = &*diagnosis.object.namespace,
            name = &*diagnosis.object.name,
            managers = diagnosis.managers.join(","),
            suspects = diagnosis.suspects.join(","),
            users = diagnosis.users.join(","),
            field = diagnosis.main_field(),
            cause = diagnosis.cause_code(),
            repeats = finding.repeats,
            period_seconds = finding.period.as_secs_f64(),
            severity = $severities.word(finding.harm()),
            writes_per_minute = impact::rounded(finding.load.writes_per_minute()),
            team = finding.team.as_deref(),
            summary = finding.summary(),
            harm = wording::harm(finding),
            declared_in = wording::declared_in(diagnosis),
            changed_before = wording::changed_before(finding),
            evidence = cause.map(|it| &it.evidence),
            fix = cause.map(|it| it.fix.in_brief()),
            risk = cause.map(|it| format!("{}.", it.fix.risk)),
            stopgap = stopgap.map(|it| &it.command),
            stopgap_risk = stopgap.map(|it| format!("{}.", it.risk)),
            stopgap_undo = stopgap.map(|it| &it.undo),
            "{}",
            $message,
        )
    }};
}

macro_rules! log_storm {
    ($level:ident, $event:literal, $storm:expr, $message:expr) => {
        tracing::$level!(
            event = $event,
            pattern = $storm.key.pattern,
            group = &*$storm.key.kind.group,
            kind = &*$storm.key.kind.name,
            managers = $storm.key.managers.join(","),
            cause = $storm.key.cause,
            count = $storm.objects,
            "{}",
            $message,
        )
    };
}

impl Line {
    pub(crate) fn log(&self, severities: &Severities, show: &ShowCommand) {
        let message = self.message(show);
        match self {
            Self::Opened(finding) => log_finding!(warn, "opened", finding, severities, message),
            Self::Reminder(finding) => log_finding!(warn, "reminder", finding, severities, message),
            Self::Closed(finding) => log_finding!(info, "closed", finding, severities, message),
            Self::Identified(finding) => log_finding!(info, "writer", finding, severities, message),
            Self::Storm(storm) => log_storm!(warn, "storm", storm, message),
            Self::StormOver(storm) => log_storm!(info, "storm-over", storm, message),
        }
    }

    fn message(&self, show: &ShowCommand) -> String {
        match self {
            Self::Opened(finding) => opening("", finding, show),
            Self::Reminder(finding) => opening("still open: ", finding, show),
            Self::Identified(Finding { diagnosis, identities, .. }) => {
                let (request, object) = (diagnosis.pattern.request(), &diagnosis.object);
                let verdicts = Vec::from_iter(identities.iter().map(Identity::verdict)).join("; ");
                fitted(&format!("who {request}s {object}: "), &verdicts, "", "")
            }
            Self::Closed(finding) => {
                let (state, title) = (wording::state(finding), finding.diagnosis.title());
                format!("{state} {title}: {}.", why_closed(finding))
            }
            Self::Storm(storm) => {
                let (storm, more) =
                    (wording::storm(&storm.key, storm.objects), format!(" All: {show}"));
                fitted("storm: ", &storm, "", &more)
            }
            Self::StormOver(storm) => {
                format!("storm over: at its peak, {}.", wording::storm(&storm.key, storm.objects))
            }
        }
    }
}

fn opening(lead: &str, finding: &Finding, show: &ShowCommand) -> String {
    let diagnosis = &finding.diagnosis;
    let pace = finding.steady_period().map(|period| format!(", about every {}", roughly(period)));
    let (lead, more) = (format!("{lead}{}: ", diagnosis.title()), show.about(diagnosis));
    fitted(&lead, diagnosis.in_brief(), &pace.unwrap_or_default(), &format!(" More: {more}"))
}

/// Makes a line fit, by leaving out `extra` and then the end of the sentence. The `lead` and the
/// `command` stay whole, for `grep` and for pasting.
fn fitted(lead: &str, sentence: &str, extra: &str, command: &str) -> String {
    let room = MAX_MESSAGE.saturating_sub(lead.len() + command.len() + 1).max(LEAST_SENTENCE);
    match sentence.len() {
        length if length + extra.len() <= room => format!("{lead}{sentence}{extra}.{command}"),
        length if length <= room => format!("{lead}{sentence}.{command}"),
        _ => format!("{lead}{}{command}", shortened(sentence.into(), room)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_storm_that_builds_and_ebbs_slowly_takes_few_lines() {
        let (mut finding_log, mut storms, mut lines) =
            (FindingLog::default(), Storms::default(), Vec::new());
        for second in 0..20_000 {
            let finding = finding(second as u64 / 2 % 9_000, "keda");
            match (second / 2, second % 2) {
                (0..300, 0) => {
                    let alike = storms.add(&finding.diagnosis);
                    lines.extend(finding_log.opened(finding, &alike, at(second)));
                }
                (9_000..9_300, 0) => {
                    let alike = storms.remove(&finding.diagnosis).unwrap();
                    lines.extend(finding_log.closed(finding, alike));
                }
                _ => lines.extend(finding_log.due(at(second), &storms, [].into_iter())),
            }
        }
        let messages: Vec<_> =
            lines.iter().map(|line| line.message(&ShowCommand::default())).collect();
        assert!(messages.len() < 30, "{messages:#?}");
        assert!(
            messages
                .iter()
                .any(|line| line.starts_with("storm: noop on 300 Node objects, written by keda"))
        );
        assert!(
            messages.iter().any(|line| line.starts_with("storm over: at its peak, noop on 300"))
        );
    }

    #[test]
    fn a_straggler_does_not_keep_a_storm_alive_and_gets_lines_of_its_own() {
        let (mut finding_log, mut storms) = (FindingLog::default(), Storms::default());
        let mut findings = Vec::from_iter((0..9).map(|id| finding(id, "keda")));
        for finding in &findings {
            finding_log.opened(finding.clone(), &storms.add(&finding.diagnosis), at(0));
        }
        let straggler = findings.pop().unwrap();
        let mut close = |finding: Finding| {
            finding_log.closed(finding.clone(), storms.remove(&finding.diagnosis).unwrap())
        };
        let ebb = Vec::from_iter(findings.into_iter().flat_map(&mut close));
        assert_eq!(
            ebb.iter()
                .filter(|line| matches!(line, Line::StormOver(Alike { objects: 9, .. })))
                .count(),
            1
        );
        let due =
            [1, 2].map(|second| finding_log.due(at(second), &storms, [&straggler].into_iter()));
        assert!(matches!((&due[0][..], &due[1][..]), ([Line::Reminder(_)], [])), "{due:?}");
        let alike = storms.remove(&straggler.diagnosis).unwrap();
        assert!(matches!(finding_log.closed(straggler, alike)[..], [Line::Closed(_)]));
    }

    #[test]
    fn a_lone_finding_gets_four_reminders_a_day() {
        let (mut finding_log, mut storms, finding) =
            (FindingLog::default(), Storms::default(), finding(1, "keda"));
        let alike = storms.add(&finding.diagnosis);
        assert!(matches!(
            finding_log.opened(finding.clone(), &alike, at(0)),
            Some(Line::Opened(_))
        ));
        let day = (1..=24 * 60)
            .flat_map(|minute| finding_log.due(at(minute * 60), &storms, [&finding].into_iter()));
        assert_eq!(day.filter(|line| matches!(line, Line::Reminder(_))).count(), 4);
        let alike = storms.remove(&finding.diagnosis).unwrap();
        assert!(matches!(finding_log.closed(finding, alike)[..], [Line::Closed(_)]));
    }
}
