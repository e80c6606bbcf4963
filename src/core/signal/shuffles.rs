//! The beat at which a field's items change places.

use serde::{Deserialize, Serialize};

use super::{
    Trace,
    series::{Series, SeriesLimits},
};
use crate::model::{time::Time, writer::Writer};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shuffle {
    pub(crate) writer: Writer,
    /// The write carried no news besides.
    #[serde(rename = "alone")]
    pub(crate) is_alone: bool,
}

pub(crate) struct Shuffles {
    pub(crate) trace: Trace,
    pub(crate) latest: Vec<Shuffle>,
}

impl Shuffles {
    pub(crate) fn measure(
        series: &mut Series<Shuffle>,
        at: Time,
        shuffle: Shuffle,
        limits: SeriesLimits,
    ) -> Self {
        series.push(at, shuffle, limits);
        Self {
            trace: series.trace(limits, |shuffle| (&shuffle.writer, None)),
            latest: series.latest(limits.count).cloned().collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn all_shuffles_are_counted_and_the_latest_name_the_sides() {
        let mut series = Series::default();
        let [.., last] =
            [(0, "old"), (10, "old"), (20, "new"), (30, "new")].map(|(second, name)| {
                Shuffles::measure(
                    &mut series,
                    at(second),
                    Shuffle { writer: by(name), is_alone: true },
                    limits(2),
                )
            });
        assert_eq!((last.trace.count, last.trace.lasted, last.latest.len()), (4, seconds(30), 2));
        assert_eq!(writers_of(&last.trace), ["new"]);
    }
}
