//! `loopwatch replay`: runs recordings and audit logs through the engine, and reports.

mod input;
mod skipped;

use std::{io, path::PathBuf};

use self::input::Input;
use super::driver::Driver;
use crate::{
    core::engine::Outcome,
    model::{
        config::Config,
        observation::Observation,
        query::Wishes,
        text::counted,
        time::{Time, roughly},
    },
    output::{console::print_stderr, gaps::Gap, omissions, report::Report, silences::Warnings},
    source::log::{Order, Player, ReplayStats},
};

#[derive(Debug, thiserror::Error)]
pub(crate) enum ReplayError {
    #[error("cannot read {path}: {source}")]
    Open { path: PathBuf, source: io::Error },
    #[error("{0} holds no watch events and no audit events. `loopwatch record` makes a recording")]
    NoEvents(PathBuf),
    #[error(
        "the events have neither times nor managedFields, so nothing shows how often they repeat. \
         Use `loopwatch record`, or give kubectl --show-managed-fields"
    )]
    NoTimes,
}

pub(crate) fn replay(
    files: &[PathBuf],
    order: Order,
    wishes: Wishes,
    config: Config,
) -> Result<Report, ReplayError> {
    let (mut player, shows_values) = (Player::default(), wishes.shows_values);
    let mut replay = Replay {
        driver: Driver::for_replay(config, wishes),
        warnings: Warnings::default(),
        shows_values,
        shows_stand_ins: false,
    };
    let open = |path| {
        Input::open(path, order).map_err(|source| ReplayError::Open { path: path.into(), source })
    };
    let mut inputs: Vec<_> =
        files.iter().map(|path| open(path.as_path())).collect::<Result<_, _>>()?;
    while let Some(input) =
        inputs.iter_mut().filter(|input| input.has_more()).min_by_key(|input| input.next_time())
    {
        input.play_next(&mut player, |at, observation| replay.observe(at, observation));
        player.is_recording_over =
            !inputs.iter().any(|input| input.is_recording && input.has_more());
    }
    // One of several rotated files may well be empty.
    if let Some(input) = inputs.first().filter(|_| inputs.iter().all(Input::is_empty)) {
        return Err(ReplayError::NoEvents(input.path.into()));
    }
    inputs.iter().for_each(Input::finish);
    let mut report = finish(replay, &player.stats)?;
    skipped::add_to(&mut report, &player.stats);
    input::add_problems(&inputs, &mut report);
    Ok(report)
}

struct Replay {
    driver: Driver,
    warnings: Warnings,
    /// Values are to be shown, but come from `loopwatch record`, which alone names the server.
    shows_stand_ins: bool,
    shows_values: bool,
}

impl Replay {
    fn observe(&mut self, at: Time, observation: Observation<'_>) {
        self.shows_stand_ins |= self.shows_values && matches!(observation, Observation::Server(_));
        for outcome in self.driver.observe(at, observation) {
            if let Outcome::Warning(silenced) = outcome
                && let Some(warning) = self.warnings.about(&silenced, at)
            {
                print_stderr("warning", warning);
            }
        }
    }
}

/// Builds the report, and warns about what the log lacks.
fn finish(mut replay: Replay, stats: &ReplayStats) -> Result<Report, ReplayError> {
    let (_, last) =
        stats.span.or((stats.untimed == 0).then(Default::default)).ok_or(ReplayError::NoTimes)?;
    // An HPA's state is judged as time passes, so the last event needs a moment too.
    replay.observe(last, Observation::Tick);
    let basis = format!("{} over {}", counted(stats.events, "event"), roughly(stats.duration()));
    let mut draft = replay.driver.report(basis);
    // The dates in managedFields do not say when the watch began.
    for finding in draft.findings.iter_mut().filter(|_| stats.untimed > 0) {
        (finding.has_known_start, finding.changes_before) = (false, [].into());
    }
    let mut report = draft.ranked();
    report.gaps = gaps(stats).into_iter().map(Gap::by_design).collect();
    omissions::add_all(&mut report, replay.driver.view());
    report.notes.splice(..0, remarks(stats));
    if replay.shows_stand_ins {
        print_stderr(
            "warning",
            "`loopwatch record` has replaced the hidden values, so those shown are random text",
        );
    }
    if stats.untimed > 0 {
        print_stderr(
            "warning",
            "events have no times, so they are dated by their managedFields, to the second. \
             Removals and writes to /scale get the time of the write before",
        );
    }
    if stats.watch_events > 0 && stats.with_managed_fields == 0 {
        let gap = "The objects have no managedFields, so no writer can be named.";
        report.gaps.push(Gap::by_design(gap.into()));
        print_stderr(
            "warning",
            "the objects have no managedFields, so no writer can be named. Give kubectl --show-managed-fields",
        );
    }
    Ok(report)
}

/// Describes what an audit log could not show.
fn gaps(stats: &ReplayStats) -> Vec<String> {
    let ReplayStats { without_bodies, without_versions, .. } = stats;
    let bare = (*without_bodies > 0).then(|| {
        let unstored = match (*without_versions, stats.has_gaps) {
            (_, true) => String::new(),
            (0, _) => "updates that were not stored, ".into(),
            (some, _) => format!("updates that were not stored (but for the {some} without a resourceVersion), "),
        };
        format!(
            "{} had no response body. Of those, only {unstored}refusals, and objects that are deleted \
             and created again, can show. {}",
            counted(*without_bodies, "write"),
            match stats.has_gaps {
                true => "Google logs no resourceVersion for them, so one that was not stored looks like any other.",
                false => "The audit level RequestResponse shows the rest, and causes.",
            }
        )
    });
    let status =
        "Google's log leaves out writes to a status by default, so a loop there may not show.";
    bare.into_iter().chain(stats.has_gaps.then(|| status.into())).collect()
}

/// Describes the log's refusals and clusters, and what was assumed about them.
fn remarks(stats @ ReplayStats { refused, clusters, .. }: &ReplayStats) -> Vec<String> {
    let notes = [
        (*refused > 0).then(|| format!("The server refused {}.", counted(*refused, "write"))),
        (clusters.len() > 1).then(|| format!("The log is of {} clusters, whose objects are judged apart.", clusters.len())),
        stats.recorded_cluster.as_ref().filter(|_| clusters.len() > 1).map(|cluster| {
            format!("The recording is taken to be of {cluster}, the first of them. If it is not, export its cluster alone.")
        }),
    ];
    notes.into_iter().flatten().collect()
}
