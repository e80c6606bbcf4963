//! What is known while a fact is described, and the judgement that comes out.

use std::{ops::RangeInclusive, sync::Arc, time::Duration};

use crate::{
    core::{
        description::{
            Description, Repetition, Undone, ValueClass,
            rhythm::{self, ClientActivity},
        },
        fact::End,
        rule::{self, Effect, ONE_OFF},
        signal::{Beat, Edit, SeriesLimits, Trace},
    },
    model::{
        config::{Matcher, Timing},
        object::{Document, Path},
        pattern::Pattern,
        scope::Scope,
        time::Time,
        verdict::{Candidate, Lack, Verdict},
        writer::{Role, Writer},
    },
};

/// What the engine knows beyond the object.
pub(crate) struct Around<'a> {
    /// How many autoscalers target the object.
    pub(crate) autoscalers: usize,
    /// The latest times in which such facts may have been missed.
    pub(crate) outages: &'a [RangeInclusive<Time>],
    /// The watch has delivered the write late.
    pub(crate) is_late: bool,
    /// Whether a GitOps tool would prune the object.
    pub(crate) is_prunable: &'a dyn Fn() -> bool,
    /// Whether the writer is in a candidate loop on one of the object's owners.
    pub(crate) rewrites_owner: &'a dyn Fn() -> bool,
    /// Whether the request's body is known to differ from the stored object.
    pub(crate) body_differs: &'a dyn Fn() -> bool,
}

impl Around<'_> {
    pub(crate) const NOTHING: Self = Self {
        autoscalers: 0,
        outages: &[],
        is_late: false,
        is_prunable: &|| false,
        rewrites_owner: &|| false,
        body_differs: &|| false,
    };
}

#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub(super) at: Time,
    pub(super) object: &'a Document<'a>,
    pub(super) writer: &'a Writer,
    pub(super) around: &'a Around<'a>,
    pub(super) timing: &'a Timing,
    pub(super) client: ClientActivity,
    /// All that the write changed, but for what the rules ignore.
    pub(super) edits: &'a [Edit],
    /// The heartbeats that can match something about the object.
    pub(super) heartbeats: &'a [&'a Matcher],
}

impl<'a> Context<'a> {
    pub(super) fn new(
        object: &'a Document<'a>,
        writer: &'a Writer,
        at: Time,
        around: &'a Around<'a>,
        timing: &'a Timing,
    ) -> Self {
        let client = ClientActivity::default();
        Self { at, object, writer, around, timing, client, edits: &[], heartbeats: &[] }
    }

    pub(super) fn limits(&self, count: usize) -> SeriesLimits {
        SeriesLimits::of(count, self.timing)
    }

    pub(super) fn describe(&self, repeat: Repetition) -> Description {
        Description::of(repeat, self.writer.role().unwrap_or(Role::Controller))
    }

    /// Adds what a series shows. `beat` is the trace's, or that of one of its writers.
    pub(super) fn measure(&self, it: Description, trace: &Trace, beat: &Beat) -> Description {
        self.measure_with_rests(it, trace, beat, false)
    }

    /// `never_rests` says that the object itself shows each pass starting as the last one ends.
    pub(super) fn measure_with_rests(
        &self,
        it: Description,
        trace: &Trace,
        beat: &Beat,
        never_rests: bool,
    ) -> Description {
        let gaps = beat.without(self.around.outages).gaps();
        let (period, restamps) = (rhythm::period(&gaps), it.value == ValueClass::Transition);
        // Only a stored write wakes its writer again.
        let client_never_rests =
            !it.pattern().is_unstored() && rhythm::is_always_queued(period, restamps, &self.client);
        let (rhythm, pace) =
            rhythm::of(&gaps, it.repeat.proof(), never_rests || client_never_rests, self.timing);
        let mut it = it;
        (it.rhythm, it.pace) = (rhythm, pace);
        (it.rounds, it.total, it.lasted) = (beat.len(), trace.count.max(beat.len()), trace.lasted);
        it
    }

    pub(super) fn undone_after(&self, delay: Duration) -> Undone {
        match delay {
            delay if delay <= self.timing.hot => Undone::AtOnce,
            delay if delay <= self.timing.prompt => Undone::Promptly,
            _ => Undone::Late,
        }
    }

    /// The verdict on a write that has not joined a series, if a rule clears it as it is.
    pub(super) fn judge_alone(&self, it: Description, field: Option<&Path>) -> Option<Judgement> {
        let (verdict, effect) = rule::judge(&it, self.timing);
        (verdict != Verdict::Healthy(ONE_OFF)).then(|| match effect {
            Effect::Restarts => Judgement::restart(it.pattern(), field, verdict),
            _ => Judgement::alone(field, verdict),
        })
    }

    pub(super) fn judge(&self, it: Description, field: Option<&Path>, trace: Trace) -> Judgement {
        match rule::judge(&it, self.timing) {
            (verdict, Effect::Ignored) => Judgement::alone(field, verdict),
            (verdict, Effect::Restarts) => Judgement::restart(it.pattern(), field, verdict),
            (verdict, Effect::Joins) => {
                let (pattern, beat) = (it.pattern(), trace.beat.without(self.around.outages));
                let repeat =
                    Repeat { pattern, field: field.cloned(), description: it, trace, beat };
                let alone = Judgement::alone(field, verdict);
                Judgement { series: Some(pattern), repeat: Some(repeat), ..alone }
            }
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
    /// The verdict on a fact that joins no series.
    pub(super) fn alone(field: Option<&Path>, verdict: Verdict) -> Self {
        Self { field: field.cloned(), verdict, series: None, restarts: false, repeat: None }
    }

    pub(super) fn restart(series: Pattern, field: Option<&Path>, verdict: Verdict) -> Self {
        Self { series: Some(series), restarts: true, ..Self::alone(field, verdict) }
    }
}

/// A fact that repeats a pattern, whether or not that is a loop.
#[derive(Clone, Debug)]
pub(crate) struct Repeat {
    pub(crate) pattern: Pattern,
    pub(crate) field: Option<Path>,
    pub(crate) description: Description,
    pub(crate) trace: Trace,
    /// The trace's beat without the outages, which gives the loop's period.
    pub(crate) beat: Beat,
}

impl Repeat {
    /// A repeat that no series has measured: a state of an HPA, or a loop that a manifest would cause.
    pub(crate) fn unmeasured(pattern: Pattern, field: Option<Path>, trace: Trace) -> Self {
        let description = Description::of(Repetition::Change, Role::Controller);
        Self { pattern, field, description, trace, beat: Beat::default() }
    }

    /// The proven writers, sorted. Kubernetes is no culprit for replacing what someone else takes away.
    pub(crate) fn managers(&self) -> Vec<Arc<str>> {
        let is_taken_by_another = match self.trace.spawn().and_then(|spawn| spawn.end.as_ref()) {
            // Any other reason is Kubernetes' own.
            Some(End::Deleted(why)) => {
                why.as_deref().is_none_or(|it| it == "EvictionByEvictionAPI")
            }
            Some(End::Orphaned(_)) => true,
            _ => self.pattern == Pattern::Recreate,
        };
        let culprits = self.trace.sides.iter().filter(|side| {
            !(is_taken_by_another && side.value.is_none() && side.writer.is(Role::BuiltIn))
        });
        let mut names = Vec::from_iter(culprits.filter_map(|side| side.writer.name()).cloned());
        names.sort();
        names.dedup();
        names
    }

    /// How many writers are proven.
    pub(super) fn writers(&self) -> usize {
        self.managers().len() + usize::from(self.trace.has_two_programs_under_one_name())
    }

    pub(crate) fn as_candidate(&self, scope: &Scope, lack: Lack, now: Time) -> Candidate {
        let mut managers = self.managers();
        if self.trace.sides.iter().all(|side| side.writer.name().is_none()) {
            managers.extend(self.trace.marks.last().and_then(|mark| mark.writer.name()).cloned());
        }
        let volume = self.trace.volume.as_ref();
        if volume.is_some() && managers.is_empty() {
            managers
                .extend(self.trace.sides.iter().filter_map(|side| side.writer.account()).cloned());
        }
        Candidate {
            object: scope.object().clone(),
            pattern: self.pattern,
            field: self.field.clone(),
            managers,
            repeats: self.trace.count,
            period: volume.map_or_else(|| self.beat.period(), |it| it.period()),
            lack,
            last_at: now,
        }
    }

    pub(crate) fn is_in_status(&self) -> bool {
        self.field.as_ref().is_some_and(Path::is_status)
    }
}
