//! For how long a field has been getting values that it never had.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::{
    Detail, Trace,
    edit::{Difference, Edit, short_hash},
    series::{Series, SeriesLimits},
};
use crate::model::{shown::Shown, time::Time, writer::Writer};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FreshValue {
    pub(crate) writer: Writer,
    pub(crate) value: u32,
    pub(crate) shown: Shown,
}

pub(crate) struct FreshValues {
    pub(crate) trace: Trace,
    /// Of each of the latest values.
    pub(crate) writers: Vec<Writer>,
    /// How many lengths the hidden values have had lately.
    pub(crate) lengths: usize,
}

impl FreshValues {
    /// A value that has been there before starts the series over. A time does not, as the stamps of
    /// several writers arrive out of order.
    pub(crate) fn measure(
        series: &mut Series<FreshValue>,
        edit: &Edit,
        at: Time,
        writer: &Writer,
        limits: SeriesLimits,
    ) -> Self {
        let after = &edit.change.after;
        let value = short_hash(&after.to_string());
        if edit.difference != Difference::Time
            && series.events.iter().any(|(_, earlier)| earlier.value == value)
        {
            series.clear();
        }
        let shown = edit.new_value();
        let bytes = shown.hidden_bytes().unwrap_or(0);
        let detail =
            Detail::Fresh { difference: edit.difference, is_dated: edit.holds_a_time(), bytes };
        series.push(at, FreshValue { writer: writer.clone(), value, shown }, limits);
        Self {
            trace: Trace {
                detail,
                ..series.trace(limits, |fresh| (&fresh.writer, Some(fresh.shown.clone())))
            },
            lengths: series
                .events
                .iter()
                .filter_map(|(_, fresh)| fresh.shown.hidden_bytes())
                .collect::<HashSet<_>>()
                .len(),
            writers: series.latest(limits.count).map(|fresh| fresh.writer.clone()).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_value_that_returns_or_a_long_gap_starts_over() {
        let mut series = Series::default();
        let values = [(0, "a"), (1, "b"), (2, "c"), (3, "a"), (4, "d"), (9_000, "e")];
        let counts = values.map(|(second, value)| {
            let edit = edit("spec.nonce", "".into(), value.into());
            FreshValues::measure(&mut series, &edit, at(second), &by("a"), limits(5)).trace.count
        });
        assert_eq!(counts, [1, 2, 3, 1, 2, 1]);
    }
}
