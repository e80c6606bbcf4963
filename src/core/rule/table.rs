//! What a rule is. A table of them is read from the top: the first that applies gives the verdict,
//! and a repeat that none objects to is a loop.

use std::{sync::Arc, time::Duration};

use super::pace::Pace;
use crate::{
    core::signal::{Beat, Edit, Lens, Trace},
    model::{
        config::{Matcher, Timing},
        object::{ObjectId, Path},
        pattern::Pattern,
        scope::Scope,
        time::Time,
        verdict::{Candidate, Lack, Reason, Verdict},
        writer::Writer,
    },
};

/// What clears a write about which no other rule has anything to say.
pub(crate) const ONE_OFF: Reason =
    Reason { rule: "one-off", says: "changes without repeating itself" };

/// A rule about an `S`: a change, or a signal with what else its rules ask.
pub(super) enum Rule<S> {
    Clears(Reason, Sequel, Test<S>),
    Needs(fn(&S, &Context<'_>) -> Option<Lack>),
}

type Test<S> = fn(&S, &Context<'_>) -> bool;

/// What becomes of a write that a rule has cleared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sequel {
    /// It is a repeat all the same, and keeps a finding open that earlier ones have proven.
    Repeats,
    /// It is no repeat.
    StandsAside,
    /// It is no repeat, and the series starts over.
    Restarts,
}

impl<S> Rule<S> {
    pub(super) const fn healthy(rule: &'static str, says: &'static str, when: Test<S>) -> Self {
        Self::Clears(Reason { rule, says }, Sequel::Repeats, when)
    }

    pub(super) const fn aside(rule: &'static str, says: &'static str, when: Test<S>) -> Self {
        Self::Clears(Reason { rule, says }, Sequel::StandsAside, when)
    }

    pub(super) const fn restart(rule: &'static str, says: &'static str, when: Test<S>) -> Self {
        Self::Clears(Reason { rule, says }, Sequel::Restarts, when)
    }

    pub(super) const fn one_off(when: Test<S>) -> Self {
        Self::Clears(ONE_OFF, Sequel::Repeats, when)
    }
}

pub(super) fn repeats(seen: usize, needed: usize, of: &'static str) -> Option<Lack> {
    (seen < needed).then_some(Lack::Repeats { seen, needed, of })
}

/// Anything may repeat for a while as it starts.
pub(super) fn outlasts(trace: &Trace, burst: Duration) -> Option<Lack> {
    (trace.lasted <= burst).then_some(Lack::Time { lasted: trace.lasted, needed: burst })
}

/// What every rule may ask beside its signal.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub(super) at: Time,
    pub(super) object: &'a ObjectId,
    pub(super) timing: &'a Timing,
    pub(super) writer: &'a Writer,
    /// All that the write changed, but for what was set aside.
    pub(super) edits: &'a [Edit],
    /// Those that can match something about the object.
    pub(super) heartbeats: &'a [&'a Matcher],
}

impl<'a> Context<'a> {
    /// Without a write.
    pub(super) fn of(object: &'a ObjectId, at: Time, timing: &'a Timing) -> Self {
        Self { at, object, timing, writer: &Writer::Unknown, edits: &[], heartbeats: &[] }
    }

    pub(super) fn pace(&self, beat: &'a Beat) -> Pace<'a> {
        Pace { beat, timing: self.timing }
    }

    pub(super) fn lens(&self, count: usize) -> Lens {
        Lens { count, horizon: self.timing.horizon(), finest_pace: self.timing.hot }
    }

    /// For a table without a series, in which only the reasons count.
    pub(super) fn clears<S>(&self, rules: &[Rule<S>], case: &S) -> Option<Reason> {
        rules.iter().find_map(|rule| match rule {
            Rule::Clears(reason, _, when) => when(case, self).then_some(*reason),
            Rule::Needs(_) => None,
        })
    }

    /// The verdict of the first rule that applies. With none, the case is a loop of this pattern.
    pub(super) fn decide<S>(&self, rules: &[Rule<S>], case: &S, pattern: Pattern) -> Ruling {
        let ruling = rules.iter().find_map(|rule| match rule {
            Rule::Clears(reason, sequel, when) => {
                when(case, self).then_some((Verdict::Healthy(*reason), *sequel))
            }
            Rule::Needs(lack) => {
                Some((Verdict::Candidate(pattern, lack(case, self)?), Sequel::Repeats))
            }
        });
        let (verdict, sequel) = ruling.unwrap_or((Verdict::Loop(pattern), Sequel::Repeats));
        Ruling { pattern, verdict, sequel }
    }

    /// For a table about one change. What it clears joins no series.
    pub(super) fn screen<S>(
        &self,
        rules: &[Rule<S>],
        case: &S,
        pattern: Pattern,
        field: &Path,
    ) -> Option<Judgement> {
        let ruling = self.decide(rules, case, pattern);
        let sequel =
            if ruling.sequel == Sequel::Repeats { Sequel::StandsAside } else { ruling.sequel };
        matches!(ruling.verdict, Verdict::Healthy(_))
            .then(|| Ruling { sequel, ..ruling }.on(Some(field), Trace::default()))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Ruling {
    pub(super) pattern: Pattern,
    pub(super) verdict: Verdict,
    pub(super) sequel: Sequel,
}

impl Ruling {
    pub(super) fn on(self, field: Option<&Path>, trace: Trace) -> Judgement {
        let Self { pattern, verdict, sequel } = self;
        Judgement {
            field: field.cloned(),
            verdict,
            restarts: sequel == Sequel::Restarts,
            series: (sequel != Sequel::StandsAside).then_some(pattern),
            repeat: (sequel == Sequel::Repeats).then(|| Repeat {
                pattern,
                field: field.cloned(),
                trace,
            }),
        }
    }
}

/// A verdict on one field, or on the whole object, after one fact.
#[derive(Debug)]
pub(crate) struct Judgement {
    pub(crate) field: Option<Path>,
    pub(crate) verdict: Verdict,
    /// The series whose earlier verdicts this one replaces.
    pub(crate) series: Option<Pattern>,
    /// That series starts over.
    pub(super) restarts: bool,
    pub(crate) repeat: Option<Repeat>,
}

impl Judgement {
    /// On a fact that joins no series.
    pub(super) fn alone(field: Option<&Path>, verdict: Verdict) -> Self {
        Self { field: field.cloned(), verdict, series: None, restarts: false, repeat: None }
    }
}

/// A fact that repeats a pattern, whether or not that is a loop.
#[derive(Clone, Debug)]
pub(crate) struct Repeat {
    pub(crate) pattern: Pattern,
    pub(crate) field: Option<Path>,
    pub(crate) trace: Trace,
}

impl Repeat {
    pub(crate) fn managers(&self) -> Vec<Arc<str>> {
        self.trace.managers()
    }

    /// How many are proven.
    pub(super) fn writers(&self) -> usize {
        self.managers().len() + usize::from(self.trace.has_namesakes())
    }

    pub(crate) fn as_candidate(&self, scope: &Scope, lack: Lack, now: Time) -> Candidate {
        let mut managers = self.managers();
        if managers.is_empty() {
            managers.extend(self.trace.marks.last().and_then(|mark| mark.writer.name()).cloned());
        }
        let Self { pattern, field, trace } = self;
        let (object, field) = (scope.object().clone(), field.clone());
        Candidate {
            object,
            pattern: *pattern,
            field,
            managers,
            repeats: trace.count,
            period: trace.beat.period(),
            lack,
            last_at: now,
        }
    }

    pub(crate) fn is_in_status(&self) -> bool {
        self.field.as_ref().is_some_and(Path::is_status)
    }
}
