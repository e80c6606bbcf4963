//! Remembers the latest verdicts, so that a user can ask why something has no finding.

use std::{cmp::Reverse, hash::BuildHasher, time::Duration};

use foldhash::{HashMap, fast::FixedState};

use super::{
    rule::{self, Judgement, ONE_OFF},
    signal::Beat,
};
use crate::model::{
    config::Timing,
    finding::{Ending, Finding},
    limits,
    object::Path,
    pattern::Pattern,
    scope::Scope,
    time::Time,
    verdict::{Candidate, FieldVerdict, IgnoredBy, Verdict},
};

/// For the object that the user asks about, [`limits::FIELDS`].
const FIELDS_PER_SCOPE: usize = 6;
const MAX_FIELD_BYTES: usize = 200;
const RECENT_WRITES: usize = 4;

#[derive(Debug, Default)]
pub(crate) struct Verdicts {
    notes: HashMap<Scope, Vec<Note>>,
    /// The latest of each scope. They last as long as its signals, and are saved with them.
    candidates: HashMap<Scope, Candidate>,
}

/// The verdict on one field, or on the whole object.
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
    OneOff,
    OnAChange,
    OnASeries,
}

impl Weight {
    fn of(judgement: &Judgement) -> Self {
        match judgement.repeat {
            _ if judgement.verdict == Verdict::Healthy(ONE_OFF) => Self::OneOff,
            None => Self::OnAChange,
            Some(_) => Self::OnASeries,
        }
    }
}

/// The graver, the higher.
fn gravity(verdict: Verdict) -> u8 {
    match verdict {
        Verdict::Loop(_) => 5,
        Verdict::Ignored(..) => 4,
        Verdict::Candidate(..) => 3,
        Verdict::Unknown(_) => 2,
        Verdict::Healthy(reason) => u8::from(reason != ONE_OFF),
    }
}

fn place_of(field: Option<&Path>) -> u64 {
    FixedState::default().hash_one(field)
}

fn shortened(field: String) -> String {
    match field.floor_char_boundary(MAX_FIELD_BYTES) {
        end if end < field.len() => format!("{}…", &field[..end]),
        _ => field,
    }
}

fn verdict_on(candidate: &Candidate, now: Time, timing: &Timing) -> Verdict {
    let verdict = Verdict::Candidate(candidate.pattern, candidate.lack);
    rule::lapse(&candidate.object, verdict, candidate.last_at, now, timing)
}

impl Verdicts {
    pub(crate) fn restored(candidates: Vec<Candidate>) -> Self {
        let by_scope =
            candidates.into_iter().map(|candidate| (Scope::of(&candidate.object), candidate));
        Self { notes: HashMap::default(), candidates: by_scope.collect() }
    }

    /// Takes the judgements on one fact. A pattern that is `silenced` is no candidate.
    pub(crate) fn take(
        &mut self,
        scope: &Scope,
        judgements: &[Judgement],
        silenced: &[Pattern],
        is_asked_about: bool,
        now: Time,
        timing: &Timing,
    ) {
        self.update_candidate(scope, judgements, silenced, now);

        // Each pattern judges a field. A first step of a series, which may be of the map around
        // the field, says nothing yet.
        let mut best: Vec<(u64, &Judgement)> = Vec::new();
        let rank = |judgement: &Judgement| (gravity(judgement.verdict), Weight::of(judgement));
        for judgement in judgements.iter().filter(|judgement| {
            judgement.series.is_none() || Weight::of(judgement) > Weight::OneOff
        }) {
            let place = place_of(judgement.field.as_ref());
            match best.iter_mut().find(|(known, _)| *known == place) {
                Some((_, known)) if rank(known) < rank(judgement) => *known = judgement,
                Some(_) => {}
                None => best.push((place, judgement)),
            }
        }
        best.sort_by_key(|(_, judgement)| Reverse(rank(judgement)));
        let room = if is_asked_about { limits::FIELDS } else { FIELDS_PER_SCOPE };
        for (place, judgement) in best.into_iter().take(room) {
            let notes = self.notes.entry(scope.clone()).or_default();
            Note::find_or_add(notes, place, judgement, room, now).update(judgement, now, timing);
        }
    }

    fn update_candidate(
        &mut self,
        scope: &Scope,
        judgements: &[Judgement],
        silenced: &[Pattern],
        now: Time,
    ) {
        let is_judged_anew = |known: &Candidate| {
            judgements.iter().any(|judgement| {
                judgement.series == Some(known.pattern) && judgement.field == known.field
            })
        };
        if self.candidates.get(scope).is_some_and(is_judged_anew) {
            self.candidates.remove(scope);
        }
        let unproven = judgements.iter().filter_map(|judgement| match judgement.verdict {
            Verdict::Candidate(pattern, lack) if !silenced.contains(&pattern) => {
                Some((judgement.repeat.as_ref()?, lack))
            }
            _ => None,
        });
        if let Some((repeat, lack)) = unproven.min_by_key(|(repeat, _)| rule::rank(repeat.pattern))
        {
            self.candidates.insert(scope.clone(), repeat.as_candidate(scope, lack, now));
        }
    }

    /// A finding has closed, so the verdicts behind it no longer hold.
    pub(crate) fn close(&mut self, finding: &Finding) {
        let pattern = finding.diagnosis.pattern;
        let notes = self.notes.get_mut(&Scope::of(&finding.diagnosis.object)).into_iter().flatten();
        let places =
            Vec::from_iter(finding.diagnosis.fields.iter().map(Some).chain([None]).map(place_of));
        for note in notes
            .filter(|note| note.verdict == Verdict::Loop(pattern) && places.contains(&note.place))
        {
            note.verdict = match finding.closed {
                Some((_, Ending::Silenced)) => Verdict::Ignored(pattern, IgnoredBy::Annotation),
                _ => Verdict::Healthy(rule::STOPPED),
            };
        }
    }

    pub(crate) fn keep_notes(&mut self, is_needed: impl Fn(&Scope) -> bool) {
        self.notes.retain(|scope, _| is_needed(scope));
    }

    pub(crate) fn keep_candidates(&mut self, is_needed: impl Fn(&Scope) -> bool) {
        self.candidates.retain(|scope, _| is_needed(scope));
    }

    pub(crate) fn forget(&mut self, scope: &Scope) {
        self.notes.remove(scope);
        self.candidates.remove(scope);
    }

    /// Those that have not lapsed.
    pub(crate) fn candidates(
        &self,
        now: Time,
        timing: &Timing,
    ) -> impl Iterator<Item = &Candidate> {
        self.candidates.values().filter(move |candidate| {
            matches!(verdict_on(candidate, now, timing), Verdict::Candidate(..))
        })
    }

    /// The verdicts on a scope, with `others` that are known from elsewhere.
    pub(crate) fn on(
        &self,
        scope: &Scope,
        others: Vec<FieldVerdict>,
        now: Time,
        timing: &Timing,
    ) -> Vec<FieldVerdict> {
        let notes = self.notes.get(scope).into_iter().flatten();
        let mut verdicts = Vec::from_iter(notes.map(|note| FieldVerdict {
            field: note.field.as_deref().map(Into::into),
            verdict: rule::lapse(scope.object(), note.verdict, note.given_at, now, timing),
            writes: note.writes,
            period: note.period(timing),
        }));
        // Notes are not saved, and the busiest objects push out those of the others.
        let candidate = self.candidates.get(scope).map(|candidate| {
            FieldVerdict::uncounted(candidate.field.as_ref(), verdict_on(candidate, now, timing))
        });
        let candidate = candidate
            .filter(|candidate| candidate.verdict.pattern().is_some() || verdicts.is_empty());
        for mut other in others.into_iter().chain(candidate) {
            other.field = other.field.map(shortened);
            let is_same =
                |known: &FieldVerdict| known.field == other.field && known.verdict == other.verdict;
            if !verdicts.iter().any(is_same) {
                verdicts.push(other);
            }
        }
        verdicts.sort_by_key(|field| Reverse((gravity(field.verdict), field.writes)));
        verdicts
    }
}

impl Note {
    /// A new field takes the place of the one that has been still for the longest.
    fn find_or_add<'a>(
        notes: &'a mut Vec<Self>,
        place: u64,
        judgement: &Judgement,
        room: usize,
        now: Time,
    ) -> &'a mut Self {
        let index = notes.iter().position(|note| note.place == place).unwrap_or_else(|| {
            let worth = |n: &usize| (notes[*n].writes > 1, notes[*n].beat.times().last());
            if let Some(least) = (0..notes.len()).min_by_key(worth).filter(|_| notes.len() >= room)
            {
                notes.remove(least);
            }
            notes.reserve_exact(1);
            notes.push(Self {
                place,
                field: judgement.field.as_ref().map(|field| shortened(field.to_string()).into()),
                verdict: judgement.verdict,
                weight: Weight::OneOff,
                given_at: now,
                writes: 0,
                beat: Beat::default(),
            });
            notes.len() - 1
        });
        &mut notes[index]
    }

    /// A loop's turns differ: the autoscaler's is healthy, and the reset is not. So a verdict
    /// stands against those that say less, until its series has ended.
    fn update(&mut self, judgement: &Judgement, now: Time, timing: &Timing) {
        let weight = Weight::of(judgement);
        let has_ended = now.since(self.given_at) > timing.horizon()
            || (judgement.series.is_some() && judgement.series == self.verdict.pattern());
        let is_outranked = weight < self.weight
            || (weight == self.weight
                && self.verdict.pattern().is_some()
                && gravity(judgement.verdict) < gravity(self.verdict));
        if has_ended || !is_outranked {
            (self.verdict, self.weight, self.given_at) = (judgement.verdict, weight, now);
        }
        self.writes += 1;
        self.beat.push(now, RECENT_WRITES);
    }

    fn period(&self, timing: &Timing) -> Option<Duration> {
        rule::is_even(&self.beat, RECENT_WRITES, timing).then(|| self.beat.period())
    }
}
