//! The members that a family gains and loses. It keeps rounds and counts, and nothing by member.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{
    Detail, Side, Trace,
    edit::short_hash,
    lives::without_assigned,
    series::{Series, SeriesLimits},
};
use crate::{
    core::fact::{End, Family},
    model::{
        limits,
        noise::{Noise, without_times},
        object::{Document, Kind, Part},
        shown::Shown,
        time::Time,
        writer::Writer,
    },
};

const MAX_KINDS: usize = limits::MEMBER_KINDS;
/// Members that come or go within this time are one round.
const ROUND: Duration = Duration::from_secs(1);

/// Members that came, or ended, together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Round {
    pub(crate) writer: Writer,
    pub(crate) members: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct FamilyHistory {
    pub(crate) kind: Arc<Kind>,
    pub(crate) creator: Writer,
    /// The latest member's content, and how many in a row have had it.
    pub(crate) content: u32,
    pub(crate) alike: usize,
    /// Since the last sign that members are wanted.
    pub(crate) births: Series<Round>,
    pub(crate) born: usize,
    pub(crate) born_at: Time,
    /// Of members that came to nothing.
    pub(crate) losses: Series<Round>,
    pub(crate) lost: usize,
    /// The members that were made since the first of the losses.
    pub(crate) replacements: usize,
    /// The members that were seen to be made, and have not ended.
    pub(crate) alive: usize,
    /// How the latest was lost, and how many in a row.
    pub(crate) end: u32,
    pub(crate) same_ends: usize,
    /// A bit for each of the latest ends, the newest lowest, set if that member had served.
    pub(crate) served: u32,
    /// When something last wrote a member's status.
    pub(crate) noticed_at: Time,
    /// When the owner's spec last changed.
    pub(crate) asked_at: Time,
}

/// What a family's finding says about it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Spawn {
    pub(crate) family: Arc<Family>,
    /// `None` if the members pile up.
    pub(crate) end: Option<End>,
    pub(crate) has_worked: bool,
    /// How many in a row have ended so.
    pub(crate) same_ends: usize,
    pub(crate) left_lying: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct FamilyHistories(pub(crate) Vec<FamilyHistory>);

impl FamilyHistories {
    pub(crate) fn get_mut(&mut self, kind: &Kind) -> Option<&mut FamilyHistory> {
        self.0.iter_mut().find(|history| *history.kind == *kind)
    }

    /// The history of this kind, with a member more.
    pub(crate) fn born(
        &mut self,
        kind: &Arc<Kind>,
        at: Time,
        creator: &Writer,
        content: u32,
    ) -> &mut FamilyHistory {
        let known = self.0.iter().position(|history| history.kind == *kind);
        let mut history = known.map_or_else(
            || FamilyHistory { kind: kind.clone(), ..FamilyHistory::default() },
            |index| self.0.remove(index),
        );
        history.alike = if history.content == content { history.alike + 1 } else { 1 };
        (history.creator, history.content, history.born_at) = (creator.clone(), content, at);
        (history.replacements, history.alive) = (history.replacements + 1, history.alive + 1);
        self.0.truncate(MAX_KINDS - 1);
        self.0.reserve_exact(1);
        self.0.insert_mut(0, history)
    }

    pub(crate) fn asked(&mut self, at: Time) {
        self.0.iter_mut().for_each(|history| history.asked_at = at);
        self.forget_births();
    }

    pub(crate) fn forget_births(&mut self) {
        self.0.iter_mut().for_each(|history| history.births.clear());
    }

    pub(super) fn weight(&self) -> usize {
        self.0
            .iter()
            .map(|history| {
                size_of::<FamilyHistory>() + history.births.weight() + history.losses.weight()
            })
            .sum()
    }
}

/// Adds a member to the series and to its `total`, which starts over with the series.
fn count(
    series: &mut Series<Round>,
    total: &mut usize,
    at: Time,
    writer: &Writer,
    limits: SeriesLimits,
) {
    match series.events.back_mut().filter(|(began, _)| at.since(*began) < ROUND) {
        Some((_, round)) => round.members += 1,
        None => series.push(at, Round { writer: writer.clone(), members: 1 }, limits),
    }
    *total = if series.events.len() == 1 { series.events[0].1.members } else { *total + 1 };
}

impl FamilyHistory {
    /// Adds the latest member to those that pile up.
    pub(crate) fn pile(&mut self, family: &Arc<Family>, limits: SeriesLimits) -> Trace {
        if self.alike == 1 {
            self.births.clear();
        }
        count(&mut self.births, &mut self.born, self.born_at, &self.creator, limits);
        let spawn = Spawn {
            family: family.clone(),
            end: None,
            has_worked: false,
            same_ends: 0,
            left_lying: self.alive,
        };
        Trace {
            count: self.born,
            detail: Detail::Spawn(spawn),
            ..self.births.trace(limits, |round| (&round.writer, None))
        }
    }

    /// Returns how many of the last 32 that ended have served.
    pub(crate) fn serve(&mut self) -> u32 {
        self.served = self.served << 1 | 1;
        self.served.count_ones()
    }

    pub(crate) fn lose(
        &mut self,
        at: Time,
        ender: &Writer,
        mut spawn: Spawn,
        limits: SeriesLimits,
    ) -> Trace {
        self.served <<= 1;
        let end = short_hash(&format!("{:?}", spawn.end));
        self.same_ends =
            if std::mem::replace(&mut self.end, end) == end { self.same_ends + 1 } else { 1 };
        spawn.same_ends = self.same_ends;
        count(&mut self.losses, &mut self.lost, at, ender, limits);
        if self.lost == 1 {
            self.replacements = 0;
        }
        let mut trace = self.losses.trace(limits, |round| (&round.writer, Some(Shown::Absent)));
        trace.sides.iter_mut().for_each(|side| side.value = Some(Shown::Absent));
        trace.sides.insert(0, Side { writer: self.creator.clone(), value: None });
        Trace { count: self.lost, detail: Detail::Spawn(spawn), ..trace }
    }
}

/// A hash of what a member is for. It leaves out what differs from one attempt at the same thing to
/// the next: the name, the size, times, keys and certificates, and the numbers in annotations.
pub(crate) fn likeness(member: &Document<'_>) -> u32 {
    static BLOB: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("[A-Za-z0-9+/=]{72,}").expect("the pattern is valid"));
    let own = member
        .id
        .name
        .rsplit('-')
        .next()
        .filter(|ending| ending.len() > 4)
        .unwrap_or(&member.id.name);
    let is_secret = member.id.kind.is_secret();
    let text = |part: &Part<'_>| {
        let text = match part.place() {
            ["status" | "metadata", _] | ["spec", "replicas"] => return String::new(),
            ["data", _] if is_secret => "".into(),
            [".annotations", _] => Noise::Number.mask(&without_assigned(part.text)).into_owned(),
            _ => without_assigned(part.text).replace(own, "#"),
        };
        format!("{:?}{text}", part.place())
    };
    short_hash(
        &BLOB.replace_all(&without_times(&member.parts.iter().map(text).collect::<String>()), "#"),
    )
}
