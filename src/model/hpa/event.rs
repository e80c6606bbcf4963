//! The Events in which the HPA controller reports its rescales and failures.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{count_of, text_of, time_of};
use crate::model::{
    harmless::known_part,
    object::{Kind, ObjectId},
    time::Time,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct HpaEvent {
    pub(crate) hpa: ObjectId,
    /// The Event's own name. The controller updates an Event when its message repeats.
    pub(crate) name: String,
    pub(crate) reason: String,
    pub(crate) message: String,
    pub(crate) count: i64,
    pub(crate) first_at: Time,
    pub(crate) last_at: Time,
}

/// A change of size, as its Event tells it.
pub(crate) struct Rescale<'a> {
    pub(crate) event: &'a HpaEvent,
    pub(crate) size: i64,
    /// It is chosen before stabilisation and limits, so it says nothing about the direction.
    pub(crate) why: &'a str,
}

impl HpaEvent {
    /// Reads an Event of either API group. `None` unless it is about an HPA.
    pub(crate) fn read(event: &Value) -> Option<Self> {
        let field = |pointers: &[&str]| {
            pointers
                .iter()
                .filter_map(|pointer| event.pointer(pointer))
                .find(|value| !value.is_null())
                .unwrap_or(&Value::Null)
        };
        let about = field(&["/involvedObject", "/regarding"]);
        // loopwatch's own Events are no evidence.
        let is_own = field(&["/reportingComponent", "/reportingController"]) == "loopwatch";
        if about["kind"] != "HorizontalPodAutoscaler" || is_own {
            return None;
        }
        let message = field(&["/message", "/note"]).as_str()?;
        let last = [
            "/lastTimestamp",
            "/deprecatedLastTimestamp",
            "/series/lastObservedTime",
            "/eventTime",
        ];
        let last_at = time_of(field(&last)).unwrap_or_default();
        Some(Self {
            hpa: ObjectId::new(
                Kind::new("autoscaling", "HorizontalPodAutoscaler"),
                &text_of(field(&["/metadata/namespace"])),
                about["name"].as_str()?,
            ),
            name: text_of(&event["metadata"]["name"]),
            reason: text_of(&event["reason"]),
            message: known_part(message.trim_start_matches("(combined from similar events): ")),
            count: count_of(field(&["/count", "/deprecatedCount", "/series/count"])).unwrap_or(1),
            first_at: time_of(field(&["/firstTimestamp", "/deprecatedFirstTimestamp"]))
                .unwrap_or(last_at),
            last_at,
        })
    }

    pub(crate) fn rescale(&self) -> Option<Rescale<'_>> {
        let rest = self
            .message
            .strip_prefix("New size: ")
            .filter(|_| self.reason == "SuccessfulRescale")?;
        let (size, why) = rest.split_once("; reason:")?;
        Some(Rescale { event: self, size: size.parse().ok()?, why: why.trim() })
    }
}

/// Times count whole seconds, but a name ends in the nanosecond of its first occurrence.
pub(crate) fn sort_events(events: &mut [HpaEvent]) {
    events.sort_by(|a, b| (a.last_at, &a.name).cmp(&(b.last_at, &b.name)));
}
