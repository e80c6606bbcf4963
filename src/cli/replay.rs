//! `loopwatch replay`: runs recordings and audit logs through the engine, and reports.

use std::{
    io,
    path::{Path, PathBuf},
};

use super::{Exit, ReportFormat, complain, player::Player};
use crate::{
    model::{config::Config, time::Time},
    source::log::{Damage, Log, Record},
};

/// The damaged records of one file that are named before the rest are only counted.
const MAX_WARNINGS: usize = 10;

#[derive(Debug, clap::Args)]
pub(super) struct Replay {
    /// Recordings, output of `kubectl get -w`, or audit logs, gzipped or not; - is standard input.
    /// Several are merged by time
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    format: ReportFormat,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum ReplayError {
    #[error("cannot read {path}: {source}")]
    Open { path: PathBuf, source: io::Error },
    #[error("{0} holds no watch events and no audit events. `loopwatch record` makes a recording")]
    NoEvents(PathBuf),
    #[error(
        "the events have neither times nor managedFields, so nothing shows how often they repeat. \
         Use `loopwatch record`, or give kubectl --show-managed-fields"
    )]
    NoTimes,
    #[error("cannot write the report: {0}")]
    Write(#[from] io::Error),
}

impl Replay {
    pub(super) fn execute(self, config: Config) -> Result<Exit, ReplayError> {
        let mut player = Player::new(config);
        let mut inputs: Vec<_> =
            self.files.iter().map(|path| Input::open(path)).collect::<Result<_, _>>()?;
        while let Some(input) = inputs
            .iter_mut()
            .filter(|input| input.next.is_some())
            .min_by_key(|input| input.next_time())
        {
            if let Some((line, Err(damage))) =
                input.next.take().map(|(line, record)| (line, player.play(record)))
            {
                input.warn(line, &damage);
            }
            input.advance();
        }
        // One of several rotated files may well be empty.
        if let Some(input) =
            inputs.first().filter(|_| inputs.iter().all(|input| input.damaged == input.records))
        {
            return Err(ReplayError::NoEvents(input.path.into()));
        }
        inputs.iter().for_each(Input::finish);
        let (report, gaps) = player.finish().ok_or(ReplayError::NoTimes)?;
        gaps.iter().for_each(|gap| complain("warning", gap));
        Ok(self.format.print(&report)?)
    }
}

/// One file, read one record ahead.
struct Input<'a> {
    path: &'a Path,
    log: Log,
    next: Option<(usize, Record)>,
    records: usize,
    damaged: usize,
}

impl<'a> Input<'a> {
    fn open(path: &'a Path) -> Result<Self, ReplayError> {
        let log =
            Log::open(path).map_err(|source| ReplayError::Open { path: path.into(), source })?;
        let mut input = Self { path, log, next: None, records: 0, damaged: 0 };
        input.advance();
        Ok(input)
    }

    fn next_time(&self) -> Option<Time> {
        self.next.as_ref().and_then(|(_, record)| record.time())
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
    }

    fn warn(&mut self, line: usize, damage: &Damage) {
        self.damaged += 1;
        if self.damaged <= MAX_WARNINGS {
            complain("warning", format!("{}:{line}: {damage}", self.path.display()));
        }
    }

    fn finish(&self) {
        let path = self.path.display();
        if self.damaged == self.records {
            complain("warning", format!("{path} holds no events"));
        } else if self.damaged > MAX_WARNINGS {
            complain("warning", format!("{path}: {} records were skipped in all", self.damaged));
        }
    }
}
