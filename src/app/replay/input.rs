//! One file of a replay, and what was wrong with it.

use std::{io, path::Path};

use crate::{
    model::{
        observation::Observation,
        text::counted,
        time::{Time, roughly},
    },
    output::{console::complain, gaps::Gap, report::Report},
    source::log::{Cue, Damage, Flaw, Flawed, Log, Order, Player, Timeline},
};

/// The damaged records of one file that are named before the rest are only counted.
const MAX_WARNINGS: usize = 10;

pub(super) struct Input<'a> {
    pub(super) path: &'a Path,
    pub(super) is_recording: bool,
    timeline: Timeline,
    next: Option<Cue>,
    records: usize,
    damaged: usize,
    of_other_logs: usize,
    /// Why the query that it is the result of has left out events.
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
        self.next.as_ref()?.turn()
    }

    pub(super) fn play_next(
        &mut self,
        player: &mut Player,
        observe: impl FnMut(Time, Observation<'_>),
    ) {
        if let Some(cue) = self.next.take() {
            let line = cue.line;
            player
                .play(cue, &mut self.timeline, observe)
                .unwrap_or_else(|damage| self.warn(line, &damage));
        }
        self.advance();
    }

    fn advance(&mut self) {
        while self.next.is_none()
            && let Some(read) = self.timeline.next()
        {
            if let Err((_, damage)) = &read
                && damage.is_about_query()
            {
                complain("warning", format!("{}: {damage}", self.path.display()));
                self.incomplete = Some(damage.to_string());
                continue;
            }
            self.records += 1;
            self.of_other_logs += usize::from(read.as_ref().is_ok_and(Cue::is_of_other_log));
            self.next = read.map_err(|(line, damage)| self.warn(line, &damage)).ok();
        }
        self.is_recording |= self.next.as_ref().is_some_and(Cue::is_watch_event);
    }

    fn warn(&mut self, line: usize, damage: &Damage) {
        self.damaged += 1;
        if self.damaged <= MAX_WARNINGS {
            complain("warning", format!("{}:{line}: {damage}", self.path.display()));
        }
    }

    pub(super) fn finish(&self) {
        let path = self.path.display();
        // A sound log can have a hole too, so that is only a note in the report.
        for flawed in self.timeline.flaws.iter().filter(|it| it.flaw != Flaw::Hole) {
            complain("warning", format!("{path}:{}: {}", flawed.line, self.describe(flawed)));
        }
        if self.is_empty() {
            complain("warning", format!("{path} holds no events"));
        } else if self.damaged > MAX_WARNINGS {
            complain("warning", format!("{path}: {} records were skipped in all", self.damaged));
        }
    }

    /// What is wrong, what was done about it, and what may be missing.
    fn describe(&self, Flawed { flaw, by, count, .. }: Flawed) -> String {
        let by = roughly(by);
        let more = match count - 1 {
            0 => String::new(),
            more => format!(" (and likewise at {})", counted(more, "other line")),
        };
        let sort = match self.timeline.is_untimed() {
            true => "If logs were joined, give each as a file of its own",
            false => "If logs were joined or are out of order, run it again with --sort",
        };
        match flaw {
            Flaw::Stray => format!(
                "the time is {by} away from those around it{more}. It is dated between them, so a loop may be proven late"
            ),
            Flaw::StepBack => format!(
                "time goes back by {by}{more}. The rest is shifted to follow on, and each object's next version \
                 is not counted as a write, so later times are off and findings may be wrong or missing. {sort}"
            ),
            Flaw::Disorder => {
                format!("time goes back by {by}{more}, so findings may be wrong or missing. {sort}")
            }
            Flaw::Hole => format!(
                "nothing was logged for {by} before it{more}. That is taken as a quiet time. If the clock jumped or the log was cut, findings may be wrong or missing"
            ),
        }
    }
}

/// Whoever is sent a report has not seen the warnings about its input.
pub(super) fn add_flaws(inputs: &[Input<'_>], report: &mut Report) {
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
        for flawed in input.timeline.flaws.iter() {
            let sentence =
                format!("At line {} of {file}, {}.", flawed.line, input.describe(flawed));
            if flawed.flaw == Flaw::Hole { &mut report.notes } else { &mut faults }.push(sentence);
        }
    }
    report.gaps.splice(..0, faults.into_iter().map(|sentence| Gap::fault(sentence, None)));
}
