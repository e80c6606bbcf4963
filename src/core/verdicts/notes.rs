//! The verdict on each field of the busiest objects. They are kept only if someone can ask for them.

use std::{cmp::Reverse, hash::BuildHasher};

use foldhash::{HashSet, fast::FixedState};

use super::candidates::{ending, has_stopped};
use crate::{
    core::{
        describe::Judgement,
        description::rhythm,
        rule::{ONE_OFF, STOPPED},
        signal::Beat,
    },
    model::{
        config::Timing,
        dense_map::DenseMap,
        finding::{Diagnosis, Ending, Finding},
        limits,
        object::Path,
        pattern::Pattern,
        scope::Scope,
        text::shortened,
        time::Time,
        verdict::{Candidate, FieldVerdict, Gap, IgnoredBy, Lack, Lately, Verdict},
    },
};

/// The object that the user has named gets [`limits::FIELDS`].
const FIELDS_PER_SCOPE: usize = 12;
const MAX_FIELD_BYTES: usize = 200;
const RECENT_WRITES: usize = 4;
const UNCOMPARED: Verdict = Verdict::Unknown(Gap::NothingEarlier);

#[derive(Debug, Default)]
pub(crate) struct Notes(DenseMap<Scope, Fields>);

#[derive(Debug, Default)]
struct Fields {
    judged: Vec<Note>,
    /// Every field's first change is one of these, so they have room of their own.
    uncompared: Vec<Note>,
}

/// About one field, or the whole object.
#[derive(Debug)]
struct Note {
    place: u64,
    field: Option<Box<str>>,
    verdict: Verdict,
    weight: Weight,
    given_at: Time,
    writes: u64,
    beat: Beat,
}

/// How much a verdict says, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    Nothing,
    HealthyChange,
    HealthyRepeat,
    Unknown,
    Candidate,
    Ignored,
    Loop,
}

impl Weight {
    fn of(verdict: Verdict, is_repeat: bool) -> Self {
        match verdict {
            Verdict::Healthy(ONE_OFF) => Self::Nothing,
            Verdict::Healthy(_) if is_repeat => Self::HealthyRepeat,
            Verdict::Healthy(_) => Self::HealthyChange,
            Verdict::Unknown(_) => Self::Unknown,
            Verdict::Candidate(..) => Self::Candidate,
            Verdict::Ignored(..) => Self::Ignored,
            Verdict::Loop(_) => Self::Loop,
        }
    }
}

fn place_of(field: Option<&Path>) -> u64 {
    FixedState::default().hash_one(field)
}

impl Notes {
    /// Takes the judgements on one fact.
    pub(crate) fn take(
        &mut self,
        scope: &Scope,
        judgements: &[Judgement],
        is_named: bool,
        now: Time,
        timing: &Timing,
    ) {
        for Judgement { field, verdict, series, .. } in judgements
            .iter()
            .filter(|judgement| judgement.series.is_some() && judgement.verdict.pattern().is_none())
        {
            // Another pattern may have more to say about this write, and the candidate has ended all the same.
            self.revise(scope, |note| {
                let is_ended = matches!(note.verdict, Verdict::Candidate(pattern, _) if Some(pattern) == *series);
                (is_ended && note.place == place_of(field.as_ref())).then_some(*verdict)
            });
        }
        let weighed = judgements.iter().map(|judgement| {
            (Weight::of(judgement.verdict, judgement.repeat.is_some()), judgement)
        });
        // The start or end of a series, which may be that of the map around a field, says nothing.
        let mut telling = Vec::from_iter(weighed.filter(|(weight, judgement)| {
            *weight > Weight::Nothing || judgement.series.is_none() || judgement.field.is_none()
        }));
        telling.sort_by_key(|(weight, _)| Reverse(*weight));
        let room = if is_named { limits::FIELDS } else { FIELDS_PER_SCOPE };
        let mut judged = HashSet::default();
        // Each pattern has judged a field, and the one that says the most counts.
        for (weight, judgement) in telling {
            let place = place_of(judgement.field.as_ref());
            if !judged.insert(place) {
                continue;
            }
            let fields = self.0.entry(scope.clone()).or_default();
            if judgement.verdict == UNCOMPARED {
                fields.count_uncompared(place, judgement, room, now, timing);
            } else {
                fields.judge(place, judgement, weight, room, now, timing);
            }
        }
    }

    /// Gives another verdict to each field for which `revised` has one.
    fn revise(&mut self, scope: &Scope, revised: impl Fn(&Note) -> Option<Verdict>) {
        for note in self.0.get_mut(scope).into_iter().flat_map(|fields| &mut fields.judged) {
            if let Some(verdict) = revised(note) {
                (note.verdict, note.weight) = (verdict, Weight::of(verdict, false));
                note.beat = note.beat.latest(1).iter().copied().collect();
            }
        }
    }

    /// The finding has closed, so the verdicts behind it no longer hold.
    pub(crate) fn close(&mut self, finding: &Finding) {
        let Diagnosis { object, pattern, fields, .. } = &*finding.diagnosis;
        let places = Vec::from_iter(fields.iter().map(Some).chain([None]).map(place_of));
        let verdict = match finding.closed {
            Some((_, Ending::Silenced)) => Verdict::Ignored(*pattern, IgnoredBy::Annotation),
            _ => Verdict::Healthy(STOPPED),
        };
        self.revise(&Scope::of(object), |note| {
            (note.verdict == Verdict::Loop(*pattern) && places.contains(&note.place))
                .then_some(verdict)
        });
    }

    /// The object's annotation now silences these patterns and no others.
    pub(crate) fn silence_only(&mut self, scope: &Scope, silenced: &[Pattern]) {
        self.revise(scope, |note| match note.verdict {
            Verdict::Ignored(pattern, IgnoredBy::Annotation) if !silenced.contains(&pattern) => {
                Some(Verdict::Candidate(pattern, Lack::NextRepeat))
            }
            Verdict::Candidate(pattern, _) if silenced.contains(&pattern) => {
                Some(Verdict::Ignored(pattern, IgnoredBy::Annotation))
            }
            _ => None,
        });
    }

    /// The object is gone, and only what is about its name can go on.
    pub(crate) fn end(&mut self, scope: &Scope) {
        self.revise(scope, |note| {
            let ends = note.verdict.pattern().is_some_and(|pattern| !pattern.outlives_object());
            ends.then_some(Verdict::Healthy(STOPPED))
        });
    }

    pub(crate) fn scopes(&self) -> impl Iterator<Item = &Scope> {
        self.0.keys()
    }

    pub(crate) fn forget(&mut self, scope: &Scope) {
        self.0.swap_remove(scope);
    }

    pub(crate) fn keep(&mut self, is_needed: impl Fn(&Scope) -> bool) {
        self.0.retain(|scope, _| is_needed(scope));
    }

    /// The verdicts on a scope with the `others` that are known, the gravest and busiest first.
    pub(crate) fn on(
        &self,
        scope: &Scope,
        candidates: &[Candidate],
        others: Vec<FieldVerdict>,
        now: Time,
        timing: &Timing,
    ) -> Vec<FieldVerdict> {
        let none = Fields::default();
        let Fields { judged, uncompared } = self.0.get(scope).unwrap_or(&none);
        let (first_changes, far_apart): (Vec<_>, Vec<_>) =
            uncompared.iter().partition(|note| note.writes == 1);
        let mut verdicts = Vec::from_iter(
            judged.iter().chain(far_apart).map(|note| note.read(candidates, now, timing)),
        );

        // Notes are not saved, and a field has only one.
        let open = candidates.iter().filter(|candidate| ending(candidate, now, timing).is_none());
        let open = open.map(|one| {
            FieldVerdict::uncounted(one.field.as_ref(), Verdict::Candidate(one.pattern, one.lack))
        });
        for mut other in others.into_iter().chain(open) {
            other.field = other.field.map(|field| shortened(field, MAX_FIELD_BYTES));
            let covers = |known: &FieldVerdict| {
                known.field == other.field
                    && (known.verdict == other.verdict
                        || matches!(
                            (known.verdict, other.verdict),
                            (Verdict::Loop(_), Verdict::Candidate(..))
                        ))
            };
            if !verdicts.iter().any(covers) {
                verdicts.push(other);
            }
        }
        if verdicts.is_empty() {
            let changed_once = first_changes.iter().filter(|note| note.field.is_some());
            verdicts.extend(changed_once.map(|note| FieldVerdict {
                verdict: Verdict::Healthy(ONE_OFF),
                ..note.read(&[], now, timing)
            }));
        }
        verdicts.sort_by_key(|field| Reverse((Weight::of(field.verdict, false), field.writes)));
        verdicts
    }
}

impl Fields {
    fn count_uncompared(
        &mut self,
        place: u64,
        judgement: &Judgement,
        room: usize,
        now: Time,
        timing: &Timing,
    ) {
        self.judged.retain(|note| {
            note.place != place || !has_stopped(now.since(note.written_at()), timing)
        });
        let notes = &mut self.uncompared;
        if let Some(note) = notes.iter_mut().find(|note| note.place == place) {
            return note.update(judgement, Weight::Nothing, now, timing);
        }
        let least = (0..notes.len()).min_by_key(|n| (notes[*n].writes, notes[*n].written_at()));
        if let Some(least) = least.filter(|_| notes.len() >= room) {
            notes.remove(least);
        }
        notes.reserve_exact(1);
        notes.push(Note::new(place, judgement, Weight::Nothing, now));
    }

    fn judge(
        &mut self,
        place: u64,
        judgement: &Judgement,
        weight: Weight,
        room: usize,
        now: Time,
        timing: &Timing,
    ) {
        let earlier = self.uncompared.extract_if(.., |note| note.place == place).next();
        if let Some(note) = self.judged.iter_mut().find(|note| note.place == place) {
            note.writes += earlier.map_or(0, |earlier| earlier.writes);
            note.update(judgement, weight, now, timing);
        } else if self.judged.len() < room || self.make_room(weight, now, timing) {
            let mut note = Note::new(place, judgement, weight, now);
            note.writes += earlier.map_or(0, |earlier| earlier.writes);
            self.judged.reserve_exact(1);
            self.judged.push(note);
        }
    }

    /// A field gives way to one that says more, or once it has gone quiet.
    fn make_room(&mut self, weight: Weight, now: Time, timing: &Timing) -> bool {
        let notes = &mut self.judged;
        let worth = |note: &Note| {
            (!has_stopped(now.since(note.written_at()), timing), note.weight, note.writes)
        };
        let least = (0..notes.len()).min_by_key(|n| worth(&notes[*n]));
        least.filter(|n| worth(&notes[*n]) < (true, weight, 0)).map(|n| notes.remove(n)).is_some()
    }
}

impl Note {
    fn new(place: u64, judgement: &Judgement, weight: Weight, now: Time) -> Self {
        Self {
            place,
            field: judgement
                .field
                .as_ref()
                .map(|field| shortened(field.to_string(), MAX_FIELD_BYTES).into()),
            verdict: judgement.verdict,
            weight,
            given_at: now,
            writes: 1,
            beat: Beat::from_iter([now]),
        }
    }

    fn written_at(&self) -> Time {
        self.beat.last()
    }

    /// A loop's turns differ: the autoscaler's is healthy, and the reset is not. So a verdict stands
    /// against those that say less: one about a pattern until its series ends, others for a few writes.
    fn update(&mut self, judgement: &Judgement, weight: Weight, now: Time, timing: &Timing) {
        self.writes += 1;
        self.beat.push(now, RECENT_WRITES);
        let stands = match self.verdict.pattern() {
            Some(pattern) => judgement.series != Some(pattern),
            None => self.given_at >= self.beat.start(RECENT_WRITES),
        };
        if weight >= self.weight || !stands || has_stopped(now.since(self.given_at), timing) {
            (self.verdict, self.weight, self.given_at) = (judgement.verdict, weight, now);
        }
    }

    fn read(&self, candidates: &[Candidate], now: Time, timing: &Timing) -> FieldVerdict {
        let is_its = |candidate: &&Candidate| {
            Some(candidate.pattern) == self.verdict.pattern()
                && place_of(candidate.field.as_ref()) == self.place
        };
        let stopped = has_stopped(now.since(self.given_at), timing).then_some(STOPPED);
        let ended = match self.verdict {
            Verdict::Candidate(..) => {
                candidates.iter().find(is_its).map_or(stopped, |its| ending(its, now, timing))
            }
            Verdict::Ignored(..) => stopped,
            _ => None,
        };
        let (quiet, period) = (now.since(self.written_at()), self.beat.period());
        let lately = if quiet >= timing.quiet_time_to_close(period) {
            Lately::NotFor(quiet)
        } else if ended.is_none()
            && self.beat.len() == RECENT_WRITES
            && rhythm::is_even(&self.beat.gaps(), timing)
        {
            Lately::Every(period)
        } else {
            Lately::NowAndThen
        };
        let verdict = ended.map_or(self.verdict, Verdict::Healthy);
        FieldVerdict {
            field: self.field.as_deref().map(Into::into),
            verdict,
            writes: self.writes,
            lately,
        }
    }
}

#[cfg(test)]
mod tests;
