//! `loopwatch replay`: runs recordings and audit logs through the engine, and reports.

use std::{
    io,
    path::{Path, PathBuf},
    time::Duration,
};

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
    output::{console::complain, gaps::Gap, omissions, report::Report, silences::Warnings},
    source::log::{Damage, Log, Order, Played, Player, Record},
};

/// The damaged records of one file that are named before the rest are only counted.
const MAX_WARNINGS: usize = 10;
/// Requests that overlap can be logged in either order, but not this far apart.
const LONGEST_STEP_BACK: Duration = Duration::from_secs(5);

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
    let mut inputs: Vec<_> =
        files.iter().map(|path| Input::open(path, order)).collect::<Result<_, _>>()?;
    while let Some(input) =
        inputs.iter_mut().filter(|input| input.next.is_some()).min_by_key(|input| input.next_time())
    {
        if let Some((line, Err(damage))) = input.next.take().map(|(line, record)| {
            (line, player.play(record, |at, observation| replay.observe(at, observation)))
        }) {
            input.warn(line, &damage);
        }
        input.advance();
        player.is_recording_over =
            !inputs.iter().any(|input| input.is_recording && input.next.is_some());
    }
    // One of several rotated files may well be empty.
    if let Some(input) =
        inputs.first().filter(|_| inputs.iter().all(|input| input.damaged == input.records))
    {
        return Err(ReplayError::NoEvents(input.path.into()));
    }
    inputs.iter().for_each(Input::finish);
    let mut report = finish(replay, &player.played)?;
    report.gaps.splice(..0, flaws(&inputs).map(|sentence| Gap::fault(sentence, None)));
    Ok(report)
}

/// Whoever is sent a report has not seen the warnings about its input.
fn flaws(inputs: &[Input<'_>]) -> impl Iterator<Item = String> {
    let (damaged, records) =
        inputs.iter().fold((0, 0), |sums, input| (sums.0 + input.damaged, sums.1 + input.records));
    let skipped = (damaged > 0)
        .then(|| format!("{damaged} of {} could not be read.", counted(records, "record")));
    let step_back = inputs.iter().filter_map(|input| input.step_back).map(|(_, back)| back).max();
    let disorder = step_back.map(|back| {
        format!(
            "Time goes back by {} in the input, so findings may be wrong or missing.",
            roughly(back)
        )
    });
    skipped.into_iter().chain(disorder)
}

struct Replay {
    driver: Driver,
    warnings: Warnings,
    /// The values that it is to show are from `loopwatch record`, which alone names the server.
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
                complain("warning", warning);
            }
        }
    }
}

/// Reports, and warns of what the log lacks.
fn finish(mut replay: Replay, played: &Played) -> Result<Report, ReplayError> {
    let (first, last) =
        played.span.or((played.untimed == 0).then(Default::default)).ok_or(ReplayError::NoTimes)?;
    // An HPA's state is judged as time passes, so the last event needs a moment too.
    replay.observe(last, Observation::Tick);
    let basis = format!("{} over {}", counted(played.events, "event"), roughly(last.since(first)));
    let mut report = replay.driver.report(basis).ranked();
    report.gaps = gaps(played).into_iter().map(Gap::by_design).collect();
    omissions::add_all(&mut report, replay.driver.view());
    report.notes.splice(..0, remarks(played));
    if replay.shows_stand_ins {
        complain(
            "warning",
            "`loopwatch record` has replaced the hidden values, so those shown are random text",
        );
    }
    if played.untimed > 0 {
        complain(
            "warning",
            "events have no times, so they are dated by their managedFields, to the second. \
             Removals and writes to /scale get the time of the write before",
        );
    }
    if played.watch_events > 0 && played.with_managed_fields == 0 {
        let gap = "The objects have no managedFields, so no writer can be named.";
        report.gaps.push(Gap::by_design(gap.into()));
        complain(
            "warning",
            "the objects have no managedFields, so no writer can be named. Give kubectl --show-managed-fields",
        );
    }
    Ok(report)
}

/// What an audit log could not show, in sentences.
fn gaps(played: &Played) -> Vec<String> {
    let Played { without_bodies, without_versions, .. } = played;
    let bare = (*without_bodies > 0).then(|| {
        let unstored = match (*without_versions, played.has_gaps) {
            (_, true) => String::new(),
            (0, _) => "updates that were not stored, ".into(),
            (some, _) => format!("updates that were not stored (but for the {some} without a resourceVersion), "),
        };
        format!(
            "{} had no response body. Of those, only {unstored}refusals, and objects that are deleted \
             and created again, can show. {}",
            counted(*without_bodies, "write"),
            match played.has_gaps {
                true => "Google logs no resourceVersion for them, so one that was not stored looks like any other.",
                false => "The audit level RequestResponse shows the rest, and causes.",
            }
        )
    });
    let status =
        "Google's log leaves out writes to a status by default, so a loop there may not show.";
    bare.into_iter().chain(played.has_gaps.then(|| status.into())).collect()
}

/// What else it held, and what was assumed about it.
fn remarks(played @ Played { refused, clusters, .. }: &Played) -> Vec<String> {
    let notes = [
        (*refused > 0).then(|| format!("The server refused {}.", counted(*refused, "write"))),
        (clusters.len() > 1).then(|| format!("The log is of {} clusters, whose objects are judged apart.", clusters.len())),
        played.recorded_cluster.as_ref().filter(|_| clusters.len() > 1).map(|cluster| {
            format!("The recording is taken to be of {cluster}, the first of them. If it is not, export its cluster alone.")
        }),
    ];
    notes.into_iter().flatten().collect()
}

/// One file, read one record ahead.
struct Input<'a> {
    path: &'a Path,
    log: Log,
    next: Option<(usize, Record)>,
    is_recording: bool,
    records: usize,
    damaged: usize,
    latest: Time,
    /// The first line that is well before an earlier one in time, and by how much.
    step_back: Option<(usize, Duration)>,
}

impl<'a> Input<'a> {
    fn open(path: &'a Path, order: Order) -> Result<Self, ReplayError> {
        let log = Log::open(path, order)
            .map_err(|source| ReplayError::Open { path: path.into(), source })?;
        let mut input = Self {
            path,
            log,
            next: None,
            is_recording: false,
            records: 0,
            damaged: 0,
            latest: Time::default(),
            step_back: None,
        };
        input.advance();
        Ok(input)
    }

    fn next_time(&self) -> Option<Time> {
        self.next.as_ref().and_then(|(_, record)| record.turn())
    }

    fn advance(&mut self) {
        while self.next.is_none()
            && let Some((line, record)) = self.log.next()
        {
            self.records += 1;
            self.next = record
                .inspect_err(|damage| self.warn(line, damage))
                .ok()
                .map(|record| (line, record));
        }
        self.is_recording |= matches!(self.next, Some((_, Record::Watch(_))));
        if let Some(((line, _), at)) = self.next.as_ref().zip(self.next_time()) {
            let back = self.latest.since(at);
            self.step_back = self.step_back.or((back > LONGEST_STEP_BACK).then_some((*line, back)));
            self.latest = self.latest.max(at);
        }
    }

    fn warn(&mut self, line: usize, damage: &Damage) {
        self.damaged += 1;
        if self.damaged <= MAX_WARNINGS {
            complain("warning", format!("{}:{line}: {damage}", self.path.display()));
        }
    }

    fn finish(&self) {
        let path = self.path.display();
        if let Some((line, back)) = self.step_back {
            let back = roughly(back);
            complain(
                "warning",
                format!(
                    "{path}:{line}: time goes back by {back}, as it does where logs were joined, so \
                     findings may be wrong or missing. Run it again with --sort"
                ),
            );
        }
        if self.damaged == self.records {
            complain("warning", format!("{path} holds no events"));
        } else if self.damaged > MAX_WARNINGS {
            complain("warning", format!("{path}: {} records were skipped in all", self.damaged));
        }
    }
}
