//! When a field comes back to an earlier value, and how long each value stays.

use std::time::Duration;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::{
    Side, Trace,
    beat::Beat,
    edit::{Edit, fingerprint},
    regulars,
    series::{PerField, Series, SeriesLimits},
};
use crate::model::{finding::Mark, shown::Shown, time::Time, writer::Writer};

/// One value of a field, and who put it there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Turn {
    pub(crate) writer: Writer,
    pub(crate) value: u32,
    pub(crate) shown: Shown,
    #[serde(default)]
    pub(crate) is_number: bool,
    #[serde(rename = "is_report")]
    pub(crate) is_excused: bool,
}

impl Turn {
    pub(crate) fn of(edit: &Edit, writer: &Writer) -> Self {
        let after = &edit.change.after;
        Self {
            writer: writer.clone(),
            value: fingerprint(after),
            shown: edit.new_value(),
            is_number: after.is_number(),
            is_excused: edit.is_excused,
        }
    }

    fn printed(&self) -> Shown {
        self.shown.clone().with_print(|| self.value)
    }

    pub(crate) fn is_removal(&self) -> bool {
        self.shown == Shown::Absent
    }
}

impl Series<Turn> {
    /// Whether the latest value is one that the field has not had lately.
    pub(crate) fn ends_with_news(&self) -> bool {
        let mut values = self.events.iter().rev().map(|(_, turn)| turn.value);
        values.next().is_some_and(|latest| values.all(|earlier| earlier != latest))
    }

    /// How many values the field has had lately.
    pub(crate) fn values(&self) -> usize {
        self.events.iter().map(|(_, turn)| turn.value).collect::<HashSet<_>>().len()
    }
}

impl PerField<Turn> {
    /// The most values that a number in the status has had, of those that `writer` has set since then.
    pub(crate) fn widest_number(&self, writer: &Writer, since: Time) -> usize {
        let moved = self.0.iter().filter(|(field, series)| {
            field.is_status()
                && series.events.back().is_some_and(|(at, turn)| {
                    *at >= since && turn.writer == *writer && turn.is_number
                })
        });
        moved.map(|(_, series)| series.values()).max().unwrap_or(0)
    }
}

/// From one return of a value to the next: that value's turn, then the turns away from it, each
/// with how long it stayed.
pub(crate) struct Cycle(pub(crate) Vec<(Turn, Duration)>);

impl Cycle {
    pub(crate) fn turns(&self) -> impl Iterator<Item = &Turn> {
        self.0.iter().map(|(turn, _)| turn)
    }

    pub(crate) fn period(&self) -> Duration {
        self.0.iter().map(|(_, stay)| *stay).sum()
    }

    /// How soon one side undid the other: the value's stay or its absence, whichever was shorter.
    pub(crate) fn undo_delay(&self) -> Duration {
        let mut stays = self.0.iter().map(|(_, stay)| *stay);
        stays.next().unwrap_or_default().min(stays.sum())
    }
}

/// The returns of a field to its latest value.
pub(crate) struct Returns {
    pub(crate) trace: Trace,
    /// The latest ones, oldest first. There is always one.
    pub(crate) cycles: Vec<Cycle>,
    /// How many values the latest writer has set in this run, which goes further back than the cycles.
    pub(crate) own_values: usize,
}

impl Returns {
    /// `None` unless the latest value has returned. Only a turn that `counts` is a return.
    pub(crate) fn measure(
        series: &Series<Turn>,
        limits: SeriesLimits,
        counts: impl Fn(&Turn) -> bool,
    ) -> Option<Self> {
        let (_, latest) = series.events.back().filter(|(_, latest)| counts(latest))?;
        Self::to(series, limits, |turn| turn.value == latest.value && counts(turn))
    }

    /// The same for the field's returns to its latest writer, whatever the value.
    pub(crate) fn to_writer(series: &Series<Turn>, limits: SeriesLimits) -> Option<Self> {
        let (_, latest) = series.events.back()?;
        Self::to(series, limits, |turn| turn.writer.is_same_client(&latest.writer))
    }

    fn to(
        series: &Series<Turn>,
        limits: SeriesLimits,
        is_return: impl Fn(&Turn) -> bool,
    ) -> Option<Self> {
        let turns = &series.events;
        let (_, latest) = turns.back()?;
        let returns = Vec::from_iter((0..turns.len()).filter(|n| is_return(&turns[*n].1)));
        let with_stay = |n: usize| (turns[n].1.clone(), turns[n + 1].0.since(turns[n].0));
        let pairs = returns[returns.len().saturating_sub(limits.count)..].windows(2);
        let cycles =
            Vec::from_iter(pairs.map(|pair| Cycle((pair[0]..pair[1]).map(with_stay).collect())));
        cycles.first()?;

        let beat: Beat = returns.iter().map(|n| turns[*n].0).collect();
        let run = series.run(beat.start(limits.count), limits);
        let own_turns = series
            .latest(run.events.max(3 * limits.count))
            .filter(|turn| turn.writer == latest.writer);
        let turns_per_cycle = cycles.iter().flat_map(Cycle::turns).count().div_ceil(cycles.len());
        let trace = Trace {
            count: beat.len().max(run.events / turns_per_cycle),
            beat,
            began_at: run.began_at,
            lasted: run.lasted,
            marks: series.marks(|at, turn| [Mark::new(at, &turn.writer, Some(turn.printed()))]),
            sides: sides(&cycles),
            ..Trace::default()
        };
        let own_values = own_turns.map(|turn| turn.value).collect::<HashSet<_>>().len();
        Some(Self { trace, cycles, own_values })
    }

    pub(crate) fn turns(&self) -> impl Iterator<Item = &Turn> {
        self.cycles.iter().flat_map(Cycle::turns)
    }

    /// Whether each cycle has two proven writers.
    pub(crate) fn has_two_managers(&self) -> bool {
        self.cycles.iter().all(|cycle| {
            let mut names = cycle.turns().filter_map(|turn| turn.writer.name());
            names.next().is_some_and(|first| names.any(|name| name != first))
        }) || self.trace.has_two_programs_under_one_name()
    }

    /// Whether the same few values go round, as opposed to new ones that are each rolled back.
    pub(crate) fn values_recur(&self) -> bool {
        self.turns().all(|turn| self.turns().filter(|other| other.value == turn.value).count() > 1)
    }

    pub(crate) fn values_differ(&self) -> bool {
        let mut seen = HashSet::default();
        self.turns().all(|turn| seen.insert(turn.value))
    }

    /// The turns of the shortest cycle.
    pub(crate) fn round(&self) -> usize {
        self.cycles.iter().map(|cycle| cycle.0.len()).min().unwrap_or_default()
    }

    pub(crate) fn comes_and_goes(&self) -> bool {
        self.turns().any(Turn::is_removal)
    }
}

/// The turns of the last cycle. Someone who joined in only once is a bystander.
fn sides(cycles: &[Cycle]) -> Vec<Side> {
    let takes_part = |writer: &Writer| {
        let joined = cycles.iter().filter(|cycle| cycle.turns().any(|turn| turn.writer == *writer));
        2 * joined.count() >= cycles.len()
    };
    // An audit log lags behind a watch, so the last turn of each value may have no account yet.
    let with_account = |turn: &Turn| {
        let turns = cycles.iter().flat_map(|cycle| &cycle.0).map(|(other, _)| other);
        let alike = turns.filter(|other| other.value == turn.value && other.writer == turn.writer);
        let senders = alike.map(|other| &other.writer).filter(|by| by.account().is_some());
        regulars(senders).pop().map_or_else(|| turn.writer.clone(), |side| side.writer)
    };
    let mut sides: Vec<Side> = Vec::new();
    for (position, turn) in cycles.iter().rev().take(2).flat_map(|cycle| cycle.turns().enumerate())
    {
        // The same manager may stand on both sides.
        let others = if position == 0 { &sides[..] } else { sides.get(1..).unwrap_or_default() };
        if takes_part(&turn.writer) && !others.iter().any(|side| side.writer == turn.writer) {
            sides.push(Side { writer: with_account(turn), value: Some(turn.printed()) });
        }
    }
    // A removal has an author only when it comes with another change.
    let removes = |side: &Side| side.value == Some(Shown::Absent);
    if sides.iter().any(|side| removes(side) && side.writer.name().is_some()) {
        sides.retain(|side| !(removes(side) && side.writer == Writer::Unknown));
    }
    sides
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    fn returns(turns: &[(i64, &str, &str)]) -> Option<Returns> {
        let mut series = Series::default();
        for (second, name, value) in turns {
            let edit = edit("spec.mode", "".into(), (*value).into());
            series.push(at(*second), Turn::of(&edit, &by(name)), limits(5));
        }
        Returns::measure(&series, limits(5), |turn| turn.writer != by("uncounted"))
    }

    #[test]
    fn each_cycle_has_its_undo_delay() {
        let turns =
            [(0, "l", "a"), (3, "r", "b"), (60, "l", "a"), (110, "r", "b"), (120, "l", "a")];
        let returns = returns(&turns).unwrap();
        assert_eq!(returns.trace.beat.times(), [at(0), at(60), at(120)]);
        assert_eq!(
            Vec::from_iter(returns.cycles.iter().map(Cycle::undo_delay)),
            [seconds(3), seconds(10)]
        );
        assert!(returns.has_two_managers() && returns.values_recur());
    }

    #[test]
    fn a_new_value_or_an_uncounted_turn_is_no_return() {
        assert!(returns(&[(0, "l", "a"), (1, "r", "b"), (2, "l", "c")]).is_none());
        assert!(returns(&[(0, "uncounted", "a"), (1, "r", "b"), (2, "l", "a")]).is_none());
        assert!(returns(&[(0, "l", "a"), (1, "r", "b"), (2, "uncounted", "a")]).is_none());
    }

    #[test]
    fn values_that_are_each_rolled_back_do_not_recur_and_a_passer_by_is_no_side() {
        let values = ["a", "x", "a", "y", "a", "z", "a"];
        let writers = ["l", "r", "l", "r", "l", "passer-by", "l"];
        let turns = Vec::from_iter((0..7).map(|n| (n as i64, writers[n], values[n])));
        let returns = returns(&turns).unwrap();
        assert!(!returns.values_recur());
        assert_eq!(writers_of(&returns.trace), ["l", "r"]);
    }
}
