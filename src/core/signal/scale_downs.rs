//! Scale-downs that are undone, one after the other.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    Side, Trace,
    series::{Series, SeriesLimits},
};
use crate::model::{finding::Mark, shown::Shown, time::Time, writer::Writer};

/// A change of `spec.replicas`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rescaling {
    pub(crate) at: Time,
    pub(crate) writer: Writer,
    pub(crate) from: i64,
    pub(crate) to: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ScaleDowns {
    /// The latest scale-down, while it may yet be undone. Several in a row count as one.
    pub(crate) pending: Option<Box<Rescaling>>,
    /// Each with the write that undid it.
    pub(crate) undone: Series<[Mark; 2]>,
}

impl ScaleDowns {
    /// Returns the scale-down that `now` undoes, by bringing back `percent` of its pods. One that
    /// has stood for longer than `patience` ends the series.
    pub(crate) fn undone_by(
        &mut self,
        now: &Rescaling,
        percent: i128,
        patience: Duration,
    ) -> Option<Box<Rescaling>> {
        if self.pending.take_if(|down| now.at.since(down.at) > patience).is_some() {
            self.undone.clear();
        }
        if now.to < now.from {
            let from = self.pending.as_ref().map_or(now.from, |down| down.from.max(now.from));
            self.pending = Some(Box::new(Rescaling { from, ..now.clone() }));
            return None;
        }
        self.pending.take_if(|down| {
            let [from, low, back] = [down.from, down.to, now.to].map(i128::from);
            100 * (back - low) >= percent * (from - low)
        })
    }

    pub(crate) fn measure(
        &mut self,
        down: &Rescaling,
        up: &Rescaling,
        limits: SeriesLimits,
    ) -> Trace {
        let turns = [down, up].map(|turn| {
            Mark::new(turn.at, &turn.writer, Some(Shown::Plain(turn.to.to_string().into())))
        });
        self.undone.push(up.at, turns.clone(), limits);
        Trace {
            marks: self.undone.marks(|_, turns| turns.clone()),
            sides: turns.map(|Mark { writer, value, .. }| Side { writer, value }).into(),
            ..self.undone.trace(limits, |[_, up]| (&up.writer, None))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    /// After each size, how many scale-downs in a row it has undone.
    fn counts<const N: usize>(sizes: [(i64, i64); N]) -> [usize; N] {
        let (mut scale_downs, mut size) = (ScaleDowns::default(), 10);
        sizes.map(|(second, to)| {
            let from = std::mem::replace(&mut size, to);
            let now = Rescaling { at: at(second), writer: by("scaler"), from, to };
            let down = scale_downs.undone_by(&now, 50, seconds(90));
            down.map_or(0, |down| scale_downs.measure(&down, &now, limits(5)).count)
        })
    }

    #[test]
    fn steps_down_count_as_one_and_are_undone_once_enough_pods_are_back() {
        assert_eq!(counts([(0, 6), (10, 2), (20, 5), (30, 6)]), [0, 0, 0, 1]);
    }

    #[test]
    fn a_scale_down_that_stands_ends_the_series() {
        let sizes = [(0, 2), (9, 10), (20, 2), (29, 10), (40, 2), (140, 10), (150, 2), (159, 10)];
        assert_eq!(counts(sizes), [0, 1, 0, 2, 0, 0, 0, 1]);
    }
}
