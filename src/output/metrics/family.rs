//! The series of one metric, printed so that no two have the same labels. Prometheus would drop
//! the second, or the whole scrape.

use std::{borrow::Cow, fmt, hash::BuildHasher, sync::Arc};

use foldhash::{HashSet, quality::RandomState};
use prometheus_client::{
    encoding::{DescriptorEncoder, EncodeMetric, MetricEncoder},
    metrics::{MetricType, counter::ConstCounter, gauge::ConstGauge},
};
use xxhash_rust::xxh3::xxh3_64;

use super::catalog::Metric;

pub(super) const MAX_LABEL_BYTES: usize = 512;

#[derive(Clone, Copy, Debug)]
pub(super) enum Number {
    Count(u64),
    Measure(f64),
}

#[derive(Debug)]
pub(super) struct Family {
    pub(super) metric: &'static Metric,
    series: Vec<(Vec<Arc<str>>, Number)>,
}

/// The only way to print a series.
pub(super) struct Printer<'a> {
    metric: &'static Metric,
    encoder: MetricEncoder<'a>,
    hasher: RandomState,
    printed: HashSet<u64>,
}

impl Metric {
    pub(super) fn with(
        &'static self,
        series: impl IntoIterator<Item = (Vec<Arc<str>>, u64)>,
    ) -> Family {
        let series = series.into_iter().map(|(labels, count)| (labels, Number::Count(count)));
        Family { metric: self, series: series.collect() }
    }

    pub(super) fn with_measures(
        &'static self,
        series: impl Iterator<Item = (Vec<Arc<str>>, f64)>,
    ) -> Family {
        let series = series.map(|(labels, measure)| (labels, Number::Measure(measure)));
        Family { metric: self, series: series.collect() }
    }

    pub(super) fn describe<'a>(
        &'static self,
        encoder: &'a mut DescriptorEncoder<'_>,
    ) -> Result<Printer<'a>, fmt::Error> {
        let encoder = encoder.encode_descriptor(self.name, self.help, None, self.kind)?;
        Ok(Printer {
            metric: self,
            encoder,
            hasher: RandomState::default(),
            printed: HashSet::default(),
        })
    }
}

impl Family {
    pub(super) fn print(&self, encoder: &mut DescriptorEncoder<'_>) -> fmt::Result {
        let mut printer = self.metric.describe(encoder)?;
        self.series.iter().try_for_each(|(values, number)| {
            printer.print(&Vec::from_iter(values.iter().map(|value| &**value)), *number)
        })
    }
}

impl Printer<'_> {
    /// Of several with the same labels, such as findings that differ only in their account, the
    /// first stands for all.
    pub(super) fn print(&mut self, values: &[&str], number: Number) -> fmt::Result {
        let values = values.iter().map(|value| fitted(value));
        let labels: Vec<_> = self.metric.labels.iter().copied().zip(values).collect();
        if !self.printed.insert(self.hasher.hash_one(&labels)) {
            return Ok(());
        }
        let encoder = self.encoder.encode_family(&labels)?;
        match (self.metric.kind, number) {
            (MetricType::Counter, Number::Count(count)) => ConstCounter::new(count).encode(encoder),
            (_, Number::Count(count)) => ConstGauge::new(count).encode(encoder),
            (_, Number::Measure(measure)) => ConstGauge::new(measure).encode(encoder),
        }
    }
}

/// A value that is cut ends in a hash of all of it, which is the same in every replica.
fn fitted(value: &str) -> Cow<'_, str> {
    if value.len() <= MAX_LABEL_BYTES {
        return value.into();
    }
    let mark = format!("~{:016x}", xxh3_64(value.as_bytes()));
    let kept = value.floor_char_boundary(MAX_LABEL_BYTES - mark.len());
    format!("{}{mark}", &value[..kept]).into()
}
