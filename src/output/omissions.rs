//! Says what was dropped or missed, in the same words in the log and in a report.

use std::time::Duration;

use super::{coverage::why_lost, gaps::Gap, report::Report};
use crate::{
    core::{
        coverage::{Omission, Omissions, Omitted},
        view::View,
    },
    model::{
        feed::Loss,
        limits::{self, Limit},
        text::counted,
        time::{Time, roughly},
    },
};

pub(crate) fn log(omission: Omission, total: u64, engine: View<'_>) {
    tracing::warn!("{}", sentence(omission, total, engine));
}

/// Adds everything that the engine has omitted to the report.
pub(crate) fn add_all(report: &mut Report, engine: View<'_>) {
    for (omission, total) in engine.omissions() {
        let times = engine.missed_between().filter(|_| omission == Omission::MissedChanges);
        add(report, omission, gap(omission, total, times, engine));
    }
}

/// Adds a live run's omissions. One too old to affect a proof is only a note, or it would warn for
/// months.
pub(crate) fn add_live(report: &mut Report, omissions: &Omissions, engine: View<'_>) {
    for &Omitted { omission, total, first_at, last_at, .. } in omissions.iter() {
        let gap = gap(omission, total, Some((first_at, last_at)), engine);
        let lasts = omission == Omission::Limit(Limit::Findings) && engine.crowded_out() > 0;
        if lasts || engine.now().since(last_at) <= engine.timing().horizon() {
            add(report, omission, gap);
        } else {
            report.notes.push(gap.with_times());
        }
    }
}

fn gap(omission: Omission, total: u64, times: Option<(Time, Time)>, engine: View<'_>) -> Gap {
    // These omissions can lose evidence on any object. The others affect only their own object or
    // caller.
    let is_fault = matches!(
        omission,
        Omission::Limit(Limit::Findings | Limit::Memory)
            | Omission::Dropped(_, Loss::Overload | Loss::TooLarge)
    );
    let (since, last) = times.unzip();
    Gap { is_fault, last, ..Gap::fault(sentence(omission, total, engine), since) }
}

fn add(report: &mut Report, omission: Omission, gap: Gap) {
    if gap.is_fault || omission == Omission::Pause {
        report.warnings.push(gap.sentence.clone());
    }
    report.gaps.push(gap);
}

fn sentence(omission: Omission, total: u64, engine: View<'_>) -> String {
    let count = |noun| counted(total as usize, noun);
    match omission {
        Omission::Limit(limit) => beyond(limit, total as usize, engine),
        Omission::Unreadable => {
            format!(
                "{} could not be read, so a loop there may be missing.",
                count("object version")
            )
        }
        Omission::Dropped(feed, loss) => {
            format!(
                "It dropped {} from {}: {}.",
                count("message"),
                feed.noun(),
                why_lost(feed, loss)
            )
        }
        Omission::MissedChanges => format!(
            "Writes were missed while a watch was interrupted: lists found {} changed, new or gone. A loop may be proven late or not at all.",
            count("object")
        ),
        Omission::Rows => dropped_rows(total),
        Omission::Retries => format!(
            "It took {} of the admission webhook for the server's second try of a write to a busy object. A client's own quick repeat looks the same, so unstored writes there may be undercounted by up to half. An audit log tells them apart.",
            count("call")
        ),
        Omission::Pause => format!(
            "loopwatch was paused for {} in all, so writes were seen late or missed, and a loop may be proven late or not at all.",
            roughly(Duration::from_millis(total))
        ),
    }
}

pub(super) fn dropped_rows(total: u64) -> String {
    format!(
        "It left {} of the requests in flight out of its samples, as they could not be read or were too many. A client's rate may be too low.",
        counted(total as usize, "row")
    )
}

fn beyond(limit: Limit, total: usize, engine: View<'_>) -> String {
    let count = |noun| counted(total, noun);
    let effect = match limit {
        Limit::Size | Limit::Nesting | Limit::Fields => {
            format!("kept {} from being searched in full", count("write"))
        }
        Limit::Managers => format!("left {} without a known writer", count("write")),
        Limit::Findings => format!(
            "({} in all, {} in one namespace, {} on one object) held back a finding on {}",
            limits::FINDINGS,
            limits::FINDINGS / 4 * 3,
            limits::FINDINGS_PER_OBJECT,
            count("object")
        ),
        Limit::Memory => format!("dropped the evidence on {}", count("object")),
        Limit::Senders => format!("dropped evidence on requests {}", count("time")),
        Limit::Kinds => format!("dropped evidence on an owner's members {}", count("time")),
    };
    let example = engine.example_beyond(limit).map(|object| format!(", as on {object}"));
    format!("The limit on {} {effect}{}.", limit.label(), example.unwrap_or_default())
}
