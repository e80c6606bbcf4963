//! The thresholds that set a loop apart from real work.

use std::time::Duration;

use serde::{Deserialize, Deserializer, de::Error};

const LONGEST_SETTING: Duration = Duration::from_hours(30 * 24);

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Timing {
    /// A beat is steady when every gap is within this share of the period.
    #[serde(deserialize_with = "share")]
    pub(crate) steady_within: f64,
    /// A change that is undone within this time is undone promptly.
    #[serde(deserialize_with = "duration")]
    pub(crate) prompt: Duration,
    /// Writes at this interval or faster are hot.
    #[serde(deserialize_with = "duration")]
    pub(crate) hot: Duration,
    /// Anything may repeat for this long while it starts.
    #[serde(deserialize_with = "duration")]
    pub(crate) burst: Duration,
    /// The same, for one writer within a status.
    #[serde(deserialize_with = "duration")]
    pub(crate) status_burst: Duration,
    #[serde(deserialize_with = "duration")]
    pub(crate) longest_period: Duration,
    #[serde(deserialize_with = "periods")]
    pub(crate) close_after_periods: u32,
    /// The least time without a repeat before a finding closes.
    #[serde(deserialize_with = "duration")]
    pub(crate) close_after: Duration,
    /// How long an HPA may stay oversized once stabilisation is over.
    #[serde(deserialize_with = "duration")]
    pub(crate) stuck_after: Duration,
    /// How long an HPA may be unable to compute its size.
    #[serde(deserialize_with = "duration")]
    pub(crate) blind_after: Duration,
    /// How often the API server's metrics are read.
    #[serde(deserialize_with = "interval")]
    pub(crate) scrape_every: Duration,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            steady_within: 0.25,
            prompt: Duration::from_secs(90),
            hot: Duration::from_secs(5),
            burst: Duration::from_secs(20),
            status_burst: Duration::from_mins(2),
            longest_period: Duration::from_hours(1),
            close_after_periods: 4,
            close_after: Duration::from_mins(2),
            stuck_after: Duration::from_mins(5),
            blind_after: Duration::from_mins(3),
            scrape_every: Duration::from_secs(20),
        }
    }
}

impl Timing {
    /// How long something with this period must stay away to be over.
    pub(crate) fn quiet_time_to_close(&self, period: Duration) -> Duration {
        period.saturating_mul(self.close_after_periods).max(self.close_after)
    }

    /// The longest gap between two repeats of one loop. Anything older is forgotten.
    pub(crate) fn horizon(&self) -> Duration {
        self.longest_period.mul_f64(1.0 + self.steady_within)
    }
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let text = String::deserialize(deserializer)?;
    humantime::parse_duration(&text).ok().filter(|span| *span <= LONGEST_SETTING).ok_or_else(|| {
        D::Error::custom(format!(
            "\"{text}\" is not a duration of up to 30 days, such as 90s or 5m"
        ))
    })
}

fn interval<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let interval = duration(deserializer)?;
    let problem = || D::Error::custom("scrapeEvery is from 1s to 50s");
    (1..=50).contains(&interval.as_secs()).then_some(interval).ok_or_else(problem)
}

fn share<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let share = f64::deserialize(deserializer)?;
    let problem = || D::Error::custom("steadyWithin is a share between 0 and 1, such as 0.25");
    (share > 0.0 && share < 1.0).then_some(share).ok_or_else(problem)
}

fn periods<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    let periods = u32::deserialize(deserializer)?;
    let problem = || D::Error::custom("closeAfterPeriods is a count from 2 to 100");
    (2..=100).contains(&periods).then_some(periods).ok_or_else(problem)
}
