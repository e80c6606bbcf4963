//! An HPA's metrics, each paired with its reading, in any API version.
//!
//! autoscaling/v2 and v2beta2 share one shape, and v2beta1 and v1's annotations another. No field
//! means two things, so one reader takes both.

use std::fmt;

use serde_json::Value;

use super::{count_of, text_of};
use crate::model::{limits, object::Quantity};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Resource,
    ContainerResource,
    Pods,
    Object,
    External,
}

const ORIGINS: [(&str, Origin); 5] = [
    ("resource", Origin::Resource),
    ("containerResource", Origin::ContainerResource),
    ("pods", Origin::Pods),
    ("object", Origin::Object),
    ("external", Origin::External),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Measure {
    /// A percentage of the pods' requests.
    Utilization,
    AverageValue,
    Value,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Amount {
    text: String,
    /// Percent, or thousandths, as the controller counts.
    pub(crate) units: i64,
}

impl Amount {
    pub(crate) fn percent(units: i64) -> Self {
        Self { text: format!("{units}%"), units }
    }

    fn quantity(value: &Value) -> Option<Self> {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        Some(Self { units: Quantity::from_json(value)?.millis(), text })
    }

    /// The largest amount up to `units` that reads well beside this one.
    pub(crate) fn like(&self, units: i64) -> String {
        const MEBIBYTE: i64 = 1000 << 20;
        match units {
            _ if self.text.ends_with('%') => format!("{units}%"),
            _ if self.text.ends_with('i') && units >= 10 * MEBIBYTE => {
                format!("{}Mi", units / MEBIBYTE)
            }
            _ if units % 1000 == 0 || units >= 100_000 => (units / 1000).to_string(),
            _ => format!("{units}m"),
        }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Metric {
    pub(crate) origin: Origin,
    pub(crate) name: String,
    pub(crate) container: Option<String>,
    pub(crate) measure: Measure,
    pub(crate) target: Amount,
    pub(crate) reading: Option<Amount>,
    /// The mean use of a pod behind a utilization, in thousandths.
    pub(crate) mean_use: Option<i64>,
}

/// One entry of `spec.metrics` or `status.currentMetrics`.
struct Entry<'a> {
    origin: Origin,
    body: &'a Value,
}

impl<'a> Entry<'a> {
    fn of(entry: &'a Value) -> Option<Self> {
        ORIGINS.iter().find_map(|(key, origin)| {
            Some(Self { origin: *origin, body: entry.get(key).filter(|body| body.is_object())? })
        })
    }

    fn first_of(&self, pointers: &[&str]) -> &'a Value {
        let is_set = |value: &&Value| {
            !value.is_null() && value.as_object().is_none_or(|map| !map.is_empty())
        };
        pointers
            .iter()
            .filter_map(|pointer| self.body.pointer(pointer))
            .find(is_set)
            .unwrap_or(&Value::Null)
    }

    fn name(&self) -> &'a Value {
        self.first_of(&["/metric/name", "/metricName", "/name"])
    }

    fn is_reading_of(&self, spec: &Self) -> bool {
        let same = |pointers: &[&str]| self.first_of(pointers) == spec.first_of(pointers);
        // Some controllers leave the described object blank in the status.
        let same_or_blank =
            |pointers: &[&str]| same(pointers) || text_of(self.first_of(pointers)).is_empty();
        self.origin == spec.origin
            && self.name() == spec.name()
            && same(&["/container"])
            && same(&["/metric/selector", "/metricSelector", "/selector"])
            && same_or_blank(&["/describedObject/kind", "/target/kind"])
            && same_or_blank(&["/describedObject/name", "/target/name"])
    }

    fn amount(&self, measure: Measure) -> Option<Amount> {
        match measure {
            Measure::Utilization => count_of(self.first_of(&[
                "/target/averageUtilization",
                "/targetAverageUtilization",
                "/current/averageUtilization",
                "/currentAverageUtilization",
            ]))
            .map(Amount::percent),
            Measure::AverageValue => Amount::quantity(self.first_of(&[
                "/target/averageValue",
                "/targetAverageValue",
                "/current/averageValue",
                "/currentAverageValue",
                "/averageValue",
            ])),
            Measure::Value => Amount::quantity(self.first_of(&[
                "/target/value",
                "/targetValue",
                "/current/value",
                "/currentValue",
            ])),
        }
    }

    /// The controller goes by the field that is set. Only for an Object does `type` count.
    fn target(&self) -> Option<(Measure, Amount)> {
        let by_value = self.origin == Origin::Object && self.body["target"]["type"] == "Value";
        let order = [Measure::AverageValue, Measure::Utilization, Measure::Value];
        let measures = by_value.then_some(Measure::Value).into_iter().chain(order);
        measures.into_iter().find_map(|measure| Some((measure, self.amount(measure)?)))
    }
}

/// Pairs by identity. The server may have reordered the spec since the readings were taken.
pub(super) fn pair(specs: &[Value], readings: &[Value]) -> Vec<Metric> {
    let mut readings: Vec<_> = readings.iter().take(limits::FIELDS).filter_map(Entry::of).collect();
    let metric = |spec: Entry<'_>| {
        let (measure, target) = spec.target()?;
        let fits =
            |entry: &Entry<'_>| entry.is_reading_of(&spec) && entry.amount(measure).is_some();
        // One resource can be listed twice, and the reading of a utilization has an average too.
        let has_extra = |entry: &Entry<'_>| {
            measure != Measure::Utilization && entry.amount(Measure::Utilization).is_some()
        };
        let index = (0..readings.len())
            .filter(|n| fits(&readings[*n]))
            .min_by_key(|n| has_extra(&readings[*n]));
        let reading = index.map(|index| readings.remove(index));
        Some(Metric {
            origin: spec.origin,
            name: text_of(spec.name()),
            container: spec.body["container"].as_str().map(|name| limits::name(name).into()),
            measure,
            target,
            mean_use: reading
                .as_ref()
                .and_then(|entry| entry.amount(Measure::AverageValue))
                .map(|mean| mean.units),
            reading: reading.and_then(|entry| entry.amount(measure)),
        })
    };
    specs.iter().take(limits::FIELDS).filter_map(Entry::of).filter_map(metric).collect()
}

impl Metric {
    pub(crate) fn is_resource(&self) -> bool {
        matches!(self.origin, Origin::Resource | Origin::ContainerResource)
    }

    /// Whether the reading is a mean over samples of the pods.
    pub(crate) fn samples_pods(&self) -> bool {
        self.is_resource() || self.origin == Origin::Pods
    }

    /// Whether the reading is one total, divided by the replicas.
    pub(crate) fn is_shared_total(&self) -> bool {
        !self.samples_pods() && self.measure == Measure::AverageValue
    }

    /// The reading over the target, in floating point as in the controller.
    pub(crate) fn ratio(&self) -> Option<f64> {
        let reading = self.reading.as_ref().filter(|_| self.target.units > 0)?;
        Some(reading.units as f64 / self.target.units as f64)
    }

    pub(crate) fn title(&self) -> String {
        match &self.container {
            Some(container) => format!("{} of {container}", self.name),
            None => self.name.clone(),
        }
    }

    /// "queue at 5/10"
    pub(crate) fn in_words(&self) -> String {
        format!("{} at {}/{}", self.title(), self.reading_text(), self.target)
    }

    fn reading_text(&self) -> &str {
        self.reading.as_ref().map_or("<unknown>", |reading| &reading.text)
    }
}

/// As in the TARGETS column of `kubectl get hpa`.
impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_resource() {
            write!(f, "{}: ", self.name)?;
        }
        write!(
            f,
            "{}/{}{}",
            self.reading_text(),
            self.target,
            if self.is_shared_total() { " (avg)" } else { "" }
        )
    }
}
