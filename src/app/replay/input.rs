//! Reads one file of a replay, and reports its unreadable records and wrong times.

use std::{io, path::Path};

use crate::{
    model::{
        observation::Observation,
        text::counted,
        time::{Time, roughly},
    },
    output::{console::print_stderr, gaps::Gap, report::Report},
    source::log::{Log, Order, Player, RecordError, TimeNote, TimeProblem, TimedRecord, Timeline},
};

/// Only this many damaged records of a file get a warning. The rest are counted.
const MAX_WARNINGS: usize = 10;

pub(super) struct Input<'a> {
    pub(super) path: &'a Path,
    pub(super) is_recording: bool,
    timeline: Timeline,
    next: Option<TimedRecord>,
    records: usize,
    damaged: usize,
    of_other_logs: usize,
    /// Why the query that produced the file left out events.
    incomplete: Option<String>,
}

impl<'a> Input<'a> {
    pub(super) fn open(path: &'a Path, order: Order) -> io::Result<Self> {
        let timeline = Timeline::of(Log::open(path, order)?);
        let mut input = Self {
            path,
            is_recording: false,
            timeline,
            next: None,
            records: 0,
            damaged: 0,
            of_other_logs: 0,
            incomplete: None,
        };
        input.advance();
        Ok(input)
    }

    pub(super) fn has_more(&self) -> bool {
        self.next.is_some()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.damaged + self.of_other_logs == self.records
    }

    pub(super) fn next_time(&self) -> Option<Time> {
        self.next.as_ref()?.play_time()
    }

    pub(super) fn play_next(
        &mut self,
        player: &mut Player,
        observe: impl FnMut(Time, Observation<'_>),
    ) {
        if let Some(timed) = self.next.take() {
            let line = timed.line;
            player
                .play(timed, &mut self.timeline, observe)
                .unwrap_or_else(|error| self.warn(line, &error));
        }
        self.advance();
    }

    fn advance(&mut self) {
        while self.next.is_none()
            && let Some(read) = self.timeline.next()
        {
            if let Err((_, error)) = &read
                && error.is_about_query()
            {
                print_stderr("warning", format!("{}: {error}", self.path.display()));
                self.incomplete = Some(error.to_string());
                continue;
            }
            self.records += 1;
            self.of_other_logs +=
                usize::from(read.as_ref().is_ok_and(TimedRecord::is_of_other_log));
            self.next = read.map_err(|(line, error)| self.warn(line, &error)).ok();
        }
        self.is_recording |= self.next.as_ref().is_some_and(TimedRecord::is_watch_event);
    }

    fn warn(&mut self, line: usize, error: &RecordError) {
        self.damaged += 1;
        if self.damaged <= MAX_WARNINGS {
            print_stderr("warning", format!("{}:{line}: {error}", self.path.display()));
        }
    }

    pub(super) fn finish(&self) {
        let path = self.path.display();
        // A sound log can have a hole too, so that is only a note in the report.
        for note in self.timeline.time_problems.iter().filter(|it| it.problem != TimeProblem::Hole)
        {
            print_stderr("warning", format!("{path}:{}: {}", note.line, self.describe(note)));
        }
        if self.is_empty() {
            print_stderr("warning", format!("{path} holds no events"));
        } else if self.damaged > MAX_WARNINGS {
            print_stderr(
                "warning",
                format!("{path}: {} records were skipped in all", self.damaged),
            );
        }
    }

    /// Says what is wrong, what was done about it, and what may be missing.
    fn describe(&self, TimeNote { problem, by, count, .. }: TimeNote) -> String {
        let by = roughly(by);
        let more = match count - 1 {
            0 => String::new(),
            more => format!(" (and likewise at {})", counted(more, "other line")),
        };
        let sort = match self.timeline.is_untimed() {
            true => "If logs were joined, give each as a file of its own",
            false => "If logs were joined or are out of order, run it again with --sort",
        };
        match problem {
            TimeProblem::Stray => format!(
                "the time is {by} away from those around it{more}. It is dated between them, so a loop may be proven late"
            ),
            TimeProblem::StepBack => format!(
                "time goes back by {by}{more}. The rest is shifted to follow on, and each object's next version \
                 is not counted as a write, so later times are off and findings may be wrong or missing. {sort}"
            ),
            TimeProblem::OutOfOrder => {
                format!("time goes back by {by}{more}, so findings may be wrong or missing. {sort}")
            }
            TimeProblem::Hole => format!(
                "nothing was logged for {by} before it{more}. That is taken as a quiet time. If the clock jumped or the log was cut, findings may be wrong or missing"
            ),
        }
    }
}

/// Repeats the warnings about the input in the report, whose reader may not have seen them.
pub(super) fn add_problems(inputs: &[Input<'_>], report: &mut Report) {
    let (damaged, records) =
        inputs.iter().fold((0, 0), |sums, input| (sums.0 + input.damaged, sums.1 + input.records));
    let mut faults = Vec::from_iter(
        (damaged > 0)
            .then(|| format!("{damaged} of {} could not be read.", counted(records, "record"))),
    );
    for input in inputs {
        let file = match input.path.file_name().filter(|_| inputs.len() > 1) {
            Some(name) => name.to_string_lossy(),
            None => "the input".into(),
        };
        faults.extend(input.incomplete.iter().map(|problem| format!("In {file}, {problem}.")));
        for note in input.timeline.time_problems.iter() {
            let sentence = format!("At line {} of {file}, {}.", note.line, input.describe(note));
            if note.problem == TimeProblem::Hole { &mut report.notes } else { &mut faults }
                .push(sentence);
        }
    }
    report.gaps.splice(..0, faults.into_iter().map(|sentence| Gap::fault(sentence, None)));
}
