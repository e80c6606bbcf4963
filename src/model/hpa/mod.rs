//! A HorizontalPodAutoscaler and what lies around it, read from any API version.

mod autoscaler;
mod course;
mod event;
mod inventory;
mod metric;
mod pods;

pub(crate) use autoscaler::{Hpa, Policy, Rules, Select, TargetRef, with_behavior};
pub(crate) use course::{Course, Point};
pub(crate) use event::{HpaEvent, Rescale, sort_events};
pub(crate) use inventory::{Inventory, Surroundings};
pub(crate) use metric::{Measure, Metric};
pub(crate) use pods::{Pod, Readiness, Sample};
use serde_json::Value;

use super::{limits, object::whole_number, time::Time};

fn time_of(value: &Value) -> Option<Time> {
    Time::parse(value.as_str()?)
}

fn text_of(value: &Value) -> String {
    limits::name(value.as_str().unwrap_or_default()).to_owned()
}

fn items_of(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A count, held to the 32 bits that the API gives it, so that arithmetic on it cannot overflow.
fn count_of(value: &Value) -> Option<i64> {
    Some(whole_number(value)?.clamp(0, i32::MAX.into()))
}
