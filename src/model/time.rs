//! The core's notion of time. It comes in with each observation; the core reads no clock.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

/// A busy watch is read this often, so the times of its writes are no finer.
pub(crate) const BATCH_INTERVAL: Duration = Duration::from_millis(50);

/// Milliseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Time(i64);

impl Time {
    pub(crate) const NEVER: Self = Self(i64::MAX);

    pub(crate) const fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    pub(crate) const fn millis(self) -> i64 {
        self.0
    }

    /// Reads RFC 3339.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        text.parse::<jiff::Timestamp>().ok().map(Self::from)
    }

    /// "09:05:06.120Z"
    pub(crate) fn of_day(self) -> String {
        format!("{self:#}").split_once('T').map(|(_, time)| time.into()).unwrap_or_default()
    }

    /// Zero when `earlier` is in fact later.
    pub(crate) fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).try_into().unwrap_or(0))
    }

    pub(crate) fn distance(self, other: Self) -> Duration {
        Duration::from_millis(self.0.abs_diff(other.0))
    }

    pub(crate) fn minus(self, span: Duration) -> Self {
        Self(self.0.saturating_sub(span.as_millis().try_into().unwrap_or(i64::MAX)))
    }

    pub(crate) fn plus(self, span: Duration) -> Self {
        Self(self.0.saturating_add(span.as_millis().try_into().unwrap_or(i64::MAX)))
    }
}

impl From<jiff::Timestamp> for Time {
    fn from(timestamp: jiff::Timestamp) -> Self {
        Self(timestamp.as_millisecond())
    }
}

/// RFC 3339, to the second, or with `{:#}` to the millisecond.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let timestamp = jiff::Timestamp::from_millisecond(self.0).unwrap_or(jiff::Timestamp::MAX);
        if f.alternate() { write!(f, "{timestamp:.3}") } else { write!(f, "{timestamp:.0}") }
    }
}

/// A duration in the one unit that a reader would use.
pub(crate) fn roughly(span: Duration) -> String {
    match span.as_secs_f64() {
        seconds if seconds < 0.95 => format!("{}ms", span.as_millis()),
        seconds if seconds < 100.0 => format!("{seconds:.0}s"),
        seconds if seconds < 6_000.0 => format!("{:.0}m", seconds / 60.0),
        seconds if seconds < 172_800.0 => format!("{:.0}h", seconds / 3_600.0),
        seconds => format!("{:.0}d", seconds / 86_400.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_are_rounded_to_one_unit() {
        let shown = [250, 15_400, 311_000, 7_200_000, 345_600_000]
            .map(|millis| roughly(Duration::from_millis(millis)));
        assert_eq!(shown, ["250ms", "15s", "5m", "2h", "4d"]);
    }
}
