//! A loop that was found: which object, which writer, which field, why, and what to change.

use std::{sync::Arc, time::Duration};

use super::{
    cause::Cause,
    object::{ObjectId, Path},
    pattern::Pattern,
    shown::Shown,
    text::and_list,
    time::{Time, roughly},
    tool::Source,
    writer::Writer,
};

/// What is known about a loop when its finding opens. It does not change afterwards.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Diagnosis {
    pub(crate) pattern: Pattern,
    pub(crate) object: ObjectId,
    pub(crate) api_version: String,
    pub(crate) uid: String,
    /// Writers that the evidence proves, sorted.
    pub(crate) managers: Vec<Arc<str>>,
    /// Writers that are only inferred, sorted.
    pub(crate) suspects: Vec<Arc<str>>,
    /// The users behind the managers, which only an audit log has.
    pub(crate) users: Vec<Arc<str>>,
    pub(crate) sources: Vec<Source>,
    /// The field that matters most comes first.
    pub(crate) fields: Vec<Path>,
    /// Who does what, as part of a sentence.
    pub(crate) story: String,
    /// The likeliest comes first. There is always one.
    pub(crate) causes: Vec<Cause>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Finding {
    /// Unique among the findings of one run.
    pub(crate) id: u64,
    pub(crate) diagnosis: Arc<Diagnosis>,
    pub(crate) repeats: usize,
    pub(crate) period: Duration,
    pub(crate) marks: Arc<[Mark]>,
    pub(crate) opened_at: Time,
    pub(crate) last_repeat_at: Time,
    pub(crate) closed: Option<(Time, Ending)>,
}

/// One write on a finding's timeline.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Mark {
    pub(crate) at: Time,
    pub(crate) writer: Writer,
    pub(crate) value: Option<Shown>,
}

impl Mark {
    pub(crate) fn new(at: Time, writer: &Writer, value: Option<Shown>) -> Self {
        Self { at, writer: writer.clone(), value }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Stopped,
    Deleted,
    Silenced,
    /// After a restart, its kind is no longer watched.
    Unwatched,
}

impl Diagnosis {
    /// "fight on Deployment shop/search"
    pub(crate) fn title(&self) -> String {
        format!("{} on {}", self.pattern.name(), self.object)
    }

    /// An estimate of the memory that its fields and wording take.
    pub(crate) fn weight(&self) -> usize {
        let causes = self.causes.iter().map(|cause| cause.evidence.len() + cause.fix.action.len());
        self.story.len() + self.fields.iter().map(Path::weight).chain(causes).sum::<usize>()
    }

    pub(crate) fn cause_code(&self) -> &'static str {
        self.causes.first().map_or("", |cause| cause.code.name())
    }
}

impl Finding {
    /// What is happening and how often, as a sentence.
    pub(crate) fn summary(&self) -> String {
        if !self.diagnosis.pattern.is_loop() {
            return format!("{}.", self.diagnosis.story);
        }
        format!(
            "{}, {} times, about every {}.",
            self.diagnosis.story,
            self.repeats,
            roughly(self.period)
        )
    }

    /// All that a reader needs in order to act, on one line.
    pub(crate) fn in_full(&self) -> String {
        let diagnosis = &self.diagnosis;
        let mut line = format!("{}: {}", diagnosis.title(), self.summary());
        if let Some((cause, others)) = diagnosis.causes.split_first() {
            line += &format!(
                " {} ({}): {} Fix: {}",
                cause.heading(),
                cause.code.name(),
                cause.evidence,
                cause.fix
            );
            if !others.is_empty() {
                line += &format!(
                    " Also possible: {}.",
                    and_list(others.iter().map(|cause| cause.code.name()))
                );
            }
        }
        let source = diagnosis.sources.first().map(ToString::to_string);
        if let Some(source) = source.filter(|source| !line.contains(source)) {
            line += &format!(" Declared in {source}.");
        }
        line
    }
}
