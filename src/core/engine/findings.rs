//! The open findings: keeping them current, and closing them.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::{
    core::detect::{self, Repeat},
    model::{
        config::Timing,
        finding::{Diagnosis, Ending, Finding},
        limits,
        object::{Kind, ObjectId},
        pattern::Pattern,
        time::Time,
    },
};

/// How many of a loop's latest repeats say what its period is.
const RECENT_BEATS: usize = 6;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Open {
    pub(super) finding: Finding,
    beats: Vec<Time>,
    /// The last repeat, moved forward by the time since then in which repeats could go unseen.
    #[serde(default)]
    quiet_from: Time,
}

impl Open {
    pub(super) fn is_continued_by(&self, repeat: &Repeat) -> bool {
        let diagnosis = &self.finding.diagnosis;
        diagnosis.pattern == repeat.pattern
            && repeat.field.as_ref().is_none_or(|field| diagnosis.fields.contains(field))
    }

    fn count(&mut self, repeat: &Repeat) {
        if repeat.field.as_ref() == self.finding.diagnosis.fields.first() {
            self.finding.marks = repeat.marks.clone();
        }
        // Both values of a fight return, and so does each of its fields; that is one cycle.
        let [.., began, now] = repeat.beats[..] else { return };
        if began >= self.finding.last_repeat_at {
            self.beats.push(now);
            self.beats.drain(..self.beats.len().saturating_sub(RECENT_BEATS));
            self.finding.repeats += 1;
            self.finding.last_repeat_at = now;
            self.finding.period = detect::period(&self.beats);
        }
    }

    /// How long the loop must stay away for its finding to close.
    fn patience(&self, timing: &Timing) -> Duration {
        let longest =
            self.beats.windows(2).map(|pair| pair[1].since(pair[0])).max().unwrap_or_default();
        longest.saturating_mul(timing.close_after_periods).max(timing.close_after)
    }

    fn quiet_from(&self) -> Time {
        self.quiet_from.max(self.finding.last_repeat_at)
    }
}

/// How many places the open findings take, in all and in each namespace.
#[derive(Clone, Debug, Default)]
struct Census {
    total: usize,
    by_namespace: HashMap<Arc<str>, usize>,
}

fn places_for(finding: &Finding) -> usize {
    1 + finding.diagnosis.weight() / limits::FINDING_BYTES
}

impl Census {
    fn add(&mut self, finding: &Finding) {
        let places = places_for(finding);
        self.total += places;
        *self.by_namespace.entry(finding.diagnosis.object.namespace.clone()).or_default() += places;
    }

    fn remove(&mut self, finding: &Finding) {
        let places = places_for(finding);
        self.total -= places;
        let namespace = &finding.diagnosis.object.namespace;
        match self.by_namespace.get_mut(namespace) {
            Some(taken) if *taken > places => *taken -= places,
            _ => drop(self.by_namespace.remove(namespace)),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Findings {
    open: BTreeMap<ObjectId, Vec<Open>>,
    opened: u64,
    #[serde(skip)]
    census: Census,
}

impl Findings {
    pub(super) fn iter(&self) -> impl Iterator<Item = &Finding> {
        self.open.values().flatten().map(|open| &open.finding)
    }

    pub(super) fn on(&self, id: &ObjectId) -> &[Open] {
        self.open.get(id).map_or(&[], Vec::as_slice)
    }

    pub(super) fn recount(&mut self) {
        self.census = Census::default();
        self.open.values().flatten().for_each(|open| self.census.add(&open.finding));
    }

    /// A namespace with many findings stops at three quarters of the limit, to leave room for others.
    pub(super) fn has_room_for(&self, id: &ObjectId) -> bool {
        let is_modest = self
            .census
            .by_namespace
            .get(&id.namespace)
            .is_none_or(|count| *count < limits::FINDINGS_ASSURED);
        let limit = if is_modest { limits::FINDINGS } else { limits::FINDINGS / 4 * 3 };
        self.census.total < limit && self.on(id).len() < limits::FINDINGS_PER_OBJECT
    }

    /// Counts the repeat toward the finding that it belongs to, if there is one.
    pub(super) fn continue_with(&mut self, id: &ObjectId, repeat: &Repeat) -> bool {
        let open =
            self.open.get_mut(id).into_iter().flatten().find(|open| open.is_continued_by(repeat));
        open.map(|open| open.count(repeat)).is_some()
    }

    /// Notes that the state which a finding reports still holds. Returns whether there is one.
    pub(super) fn sustain(&mut self, id: &ObjectId, pattern: Pattern, now: Time) -> bool {
        let mut on_object =
            self.open.get_mut(id).into_iter().flatten().map(|open| &mut open.finding);
        let finding = on_object.find(|finding| finding.diagnosis.pattern == pattern);
        finding.map(|finding| finding.last_repeat_at = now).is_some()
    }

    pub(super) fn open(
        &mut self,
        diagnosis: Diagnosis,
        repeat: Option<&Repeat>,
        now: Time,
    ) -> Finding {
        let beats = repeat.map_or(&[][..], |repeat| &repeat.beats);
        self.opened += 1;
        let beats = beats[beats.len().saturating_sub(RECENT_BEATS)..].to_vec();
        let finding = Finding {
            id: self.opened,
            diagnosis: Arc::new(diagnosis),
            repeats: repeat.map_or(0, |repeat| repeat.count),
            marks: repeat.map(|repeat| repeat.marks.clone()).unwrap_or_default(),
            period: detect::period(&beats),
            opened_at: now,
            last_repeat_at: now,
            closed: None,
        };
        self.census.add(&finding);
        let on_object = self.open.entry(finding.diagnosis.object.clone()).or_default();
        on_object.push(Open { finding: finding.clone(), beats, quiet_from: now });
        finding
    }

    pub(super) fn close_on(
        &mut self,
        id: &ObjectId,
        now: Time,
        ending: Ending,
        ends: impl Fn(&Finding) -> bool,
    ) -> Vec<Finding> {
        let Some(on_object) = self.open.get_mut(id) else { return Vec::new() };
        let closed = on_object
            .extract_if(.., |open| ends(&open.finding))
            .map(|open| Finding { closed: Some((now, ending)), ..open.finding })
            .inspect(|finding| self.census.remove(finding))
            .collect();
        if on_object.is_empty() {
            self.open.remove(id);
        }
        closed
    }

    pub(super) fn close_all(
        &mut self,
        now: Time,
        ending: Ending,
        ends: impl Fn(&Finding) -> bool,
    ) -> Vec<Finding> {
        self.close_each(|open| ends(&open.finding).then_some((now, ending)))
    }

    /// Closes the findings whose loops have stopped.
    pub(super) fn close_stopped(
        &mut self,
        now: Time,
        timing: &Timing,
        is_sighted: impl Fn(&Kind) -> bool,
    ) -> Vec<Finding> {
        self.close_each(|open| {
            let due = open.quiet_from().plus(open.patience(timing));
            (due <= now && is_sighted(&open.finding.diagnosis.object.kind))
                .then_some((due, Ending::Stopped))
        })
    }

    fn close_each(&mut self, end_of: impl Fn(&Open) -> Option<(Time, Ending)>) -> Vec<Finding> {
        let mut closed = Vec::new();
        self.open.retain(|_, on_object| {
            for open in on_object.extract_if(.., |open| end_of(open).is_some()) {
                self.census.remove(&open.finding);
                closed.push(Finding { closed: end_of(&open), ..open.finding });
            }
            !on_object.is_empty()
        });
        closed
    }

    /// The time before `now` in which writes to some kinds could go unseen does not count as quiet.
    pub(super) fn discount(
        &mut self,
        unseen: Duration,
        now: Time,
        is_affected: impl Fn(&Kind) -> bool,
    ) {
        let affected = self.open.iter_mut().filter(|(id, _)| is_affected(&id.kind));
        for open in affected.flat_map(|(_, on_object)| on_object) {
            open.quiet_from = open.quiet_from().plus(unseen).min(now);
        }
    }
}
