//! The recent facts of each object, family and client, and measurements over them. They hold no
//! opinion: whatever depends on a threshold is passed in.

mod beat;
mod clients;
mod declarers;
mod edit;
mod events;
mod evidence;
mod family;
mod fresh;
mod growth;
mod idle;
mod lives;
mod outages;
mod refusals;
mod resyncs;
mod returns;
mod scale_downs;
mod series;
mod shuffles;
mod sizing;
mod upgrades;

use std::{sync::Arc, time::Duration};

pub(crate) use beat::Beat;
pub(crate) use clients::ClientId;
pub(crate) use declarers::Declarers;
pub(crate) use edit::{Difference, Edit, shown_values};
pub(crate) use evidence::Evidence;
pub(crate) use family::{FamilyHistories, FamilyHistory, Spawn, likeness};
pub(crate) use fresh::{FreshValue, FreshValues};
pub(crate) use growth::{Gain, Growth, Resize, resizes};
pub(crate) use idle::Idling;
pub(crate) use lives::{Lives, content_of};
pub(crate) use outages::Outage;
pub(crate) use refusals::{Refusals, Streak};
pub(crate) use resyncs::{Drift, Resync};
pub(crate) use returns::{Cycle, Returns, Turn};
pub(crate) use scale_downs::{Rescaling, ScaleDowns};
pub(crate) use series::{PerField, Series, SeriesLimits};
pub(crate) use shuffles::{Shuffle, Shuffles};
pub(crate) use sizing::{Reading, Sizing};

use serde::{Deserialize, Serialize};

use self::upgrades::Upgrades;
use super::fact::Attempt;
use crate::model::{
    finding::Mark,
    history::Labels,
    refusal::Refusal,
    request::Target,
    route::{Address, Route},
    shown::Shown,
    time::Time,
    traffic::Estimate,
    writer::Writer,
};

/// The recent facts of one scope, in a series for each thing that is measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Signals {
    pub(crate) last_seen: Time,
    /// Writes that changed what the object asks for, as opposed to its metadata or status.
    pub(crate) revisions: Series<Writer>,
    /// Writes that were stored and changed nothing.
    pub(crate) idle: Series<Writer>,
    /// The unstored writes of the client that sent the last, and those of each other one.
    pub(crate) unstored: Series<Writer>,
    pub(crate) others_unstored: Vec<Series<Writer>>,
    /// The writes that changed anything, while there are `unstored` ones.
    pub(crate) among_unstored: Series<Writer>,
    pub(crate) refusals: Refusals,
    pub(crate) turns: PerField<Turn>,
    pub(crate) scale_downs: ScaleDowns,
    pub(crate) shuffles: PerField<Shuffle>,
    pub(crate) gains: PerField<Gain>,
    pub(crate) fresh_values: PerField<FreshValue>,
    pub(crate) lives: Lives,
    pub(crate) declarers: Declarers,
    /// When one of its pods was last made again, just after one of its fields was switched.
    pub(crate) pod_replaced_at: Time,
    /// Of the Helm release that it stands for, or reports on.
    pub(crate) upgrades: Option<Box<Upgrades>>,
    /// All that a family has.
    #[serde(rename = "broods")]
    pub(crate) families: FamilyHistories,
}

impl Signals {
    /// Only what is about the name outlives the object.
    pub(crate) fn deleted(&mut self, at: Time, by: &Writer, was_done: bool) {
        let Self { revisions, refusals, lives, declarers, .. } = std::mem::take(self);
        *self = Self { last_seen: at, revisions, refusals, lives, declarers, ..Self::default() };
        self.lives.deleted(at, by, was_done);
    }

    /// A request has shown the account behind the write that a watch showed at that time.
    pub(crate) fn name_account(&mut self, at: Time, sender: &Writer) {
        for (_, series) in &mut self.turns.0 {
            let mut turns = series.events.iter_mut().filter(|(when, _)| *when == at);
            let is_open = |turn: &Turn| turn.writer == *sender && turn.writer.account().is_none();
            if let Some((_, turn)) = turns.find(|(_, turn)| is_open(turn)) {
                turn.writer = sender.clone();
            }
        }
    }

    /// An estimate of the memory that it takes.
    pub(crate) fn weight(&self) -> usize {
        let series = [
            self.revisions.weight(),
            self.idle.weight(),
            self.unstored.weight(),
            self.others_unstored.iter().map(Series::weight).sum(),
            self.among_unstored.weight(),
            self.refusals.weight(),
            self.turns.weight(),
            self.scale_downs.undone.weight(),
            self.shuffles.weight(),
            self.gains.weight(),
            self.fresh_values.weight(),
            self.lives.creations.weight(),
            self.families.weight(),
            self.upgrades.as_ref().map_or(0, |it| it.series.weight()),
        ];
        size_of::<Self>() + series.iter().sum::<usize>()
    }
}

/// What every signal says about the thing that repeats.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trace {
    /// The times of the latest repeats.
    pub(crate) beat: Beat,
    /// How often it has repeated at today's pace, which may go further back than the beat.
    pub(crate) count: usize,
    /// The first of those repeats.
    pub(crate) began_at: Time,
    /// For how long it has kept that pace, less a gap that is unlike all others.
    pub(crate) lasted: Duration,
    /// The latest writes of all sides.
    pub(crate) marks: Arc<[Mark]>,
    pub(crate) sides: Vec<Side>,
    pub(crate) detail: Detail,
    /// For a client's requests as a whole. The beat is then that of the measurements.
    pub(crate) volume: Option<Arc<Volume>>,
}

#[derive(Debug)]
pub(crate) struct Volume {
    pub(crate) route: Route,
    /// The busiest first.
    pub(crate) addresses: Vec<Address>,
    pub(crate) per_second: f64,
    /// Of the answers. Zero if that is unknown.
    pub(crate) bytes_per_second: f64,
    pub(crate) suspects: Vec<Arc<str>>,
    pub(crate) estimate: Option<Estimate>,
}

impl Volume {
    pub(crate) fn period(&self) -> Duration {
        Duration::try_from_secs_f64(self.per_second.recip()).unwrap_or_default()
    }
}

/// What else was measured that bears on the cause.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Detail {
    #[default]
    Plain,
    /// Fresh values, and in what the last two differ.
    Fresh {
        difference: Difference,
        is_dated: bool,
        bytes: usize,
    },
    Spawn(Spawn),
    Unstored(Attempt),
    /// With the objects in words, if they are not seen.
    Resynced(Vec<String>),
    /// With the status code of most, if that is an error.
    Read(Option<u16>),
    /// The beat is that of rounds, which have had so many refusals each.
    Refused {
        attempt: Attempt,
        refusal: Arc<Refusal>,
        per_round: usize,
    },
}

impl Trace {
    pub(crate) fn spawn(&self) -> Option<&Spawn> {
        if let Detail::Spawn(spawn) = &self.detail { Some(spawn) } else { None }
    }

    /// Leaves out the writes up to `end`, since which it has repeated so many times.
    pub(crate) fn begin_after(&mut self, end: Time, repeats: usize) {
        let (earlier, later) = self.marks.split_at(self.marks.partition_point(|it| it.at <= end));
        if self.began_at <= end {
            // The marks of a hot loop do not reach back that far.
            self.began_at = earlier.last().and(later.first()).map_or(end, |first| first.at);
            self.count = self.count.min(repeats);
        }
        self.marks = later.into();
    }

    /// What its unstored writes were sent to.
    pub(crate) fn target(&self) -> Target {
        if let Detail::Unstored(attempt) = self.detail { attempt.target } else { Target::Object }
    }

    /// Whether two of its sides are programs that have one manager name.
    pub(crate) fn has_two_programs_under_one_name(&self) -> bool {
        let writers = || self.sides.iter().map(|side| &side.writer);
        writers().any(|writer| writers().any(|other| writer.is_namesake_of(other)))
    }

    /// Names its sides' hidden values, the first side's A.
    pub(crate) fn labels(&self) -> Labels {
        let mut labels = Labels::default();
        labels.learn(self.sides.iter().filter_map(|side| side.value.as_ref()));
        labels
    }
}

/// One party to a loop, and the value that it last left.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Side {
    pub(crate) writer: Writer,
    pub(crate) value: Option<Shown>,
}

/// The writers that took part more than once. One that joined in just once is a bystander.
fn regulars<'a>(writers: impl Iterator<Item = &'a Writer> + Clone) -> Vec<Side> {
    let mut sides: Vec<Side> = Vec::new();
    // Of one client's writes, those that prove its manager stand for it.
    let named = writers.clone().filter(|writer| writer.name().is_some());
    for writer in writers.clone() {
        let writer = named.clone().find(|named| named.is_same_client(writer)).unwrap_or(writer);
        let is_regular = writers.clone().filter(|other| other.is_same_client(writer)).count() > 1;
        if is_regular && !sides.iter().any(|side| side.writer.is_same_client(writer)) {
            sides.push(Side { writer: writer.clone(), value: None });
        }
    }
    sides
}
