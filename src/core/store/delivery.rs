//! Dates a write that a watch delivers late by the time that the API server gave it.
//!
//! A stream that stalls and then catches up brings many writes at once, which would look like a hot
//! loop. managedFields has the true times, but by another clock, and not for every write.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;

use crate::model::{object::Kind, time::Time};

/// The server's times count whole seconds, and every watch lags a little.
const PRECISION: Duration = Duration::from_secs(3);
/// The writes of one backlog arrive at most this far apart.
const BACKLOG_GAP: Duration = Duration::from_secs(1);
/// A delay that stays the same for this long is a clock that was set.
const LONGEST_STEADY_DELAY: Duration = Duration::from_mins(5);

#[derive(Debug, Default)]
pub(crate) struct Delivery {
    /// By how many milliseconds our clock is ahead of the server's, going by the quickest delivery.
    skew: Option<i64>,
    streams: HashMap<Arc<Kind>, Stream>,
    /// When the last late write arrived.
    pub(crate) caught_up_at: Time,
}

#[derive(Debug, Default)]
struct Stream {
    arrived_at: Time,
    /// The time given to the last write that had one from the server.
    written_at: Time,
    delay: Duration,
    /// The delay has stayed about the same since then.
    steady: (Time, Duration),
    /// The server's time on the last late write, and when that time first came late.
    late: Option<(Time, Time)>,
}

impl Delivery {
    /// When a write that arrives `now` was made. No delay is longer than `longest`.
    pub(crate) fn date(
        &mut self,
        kind: &Arc<Kind>,
        server_time: Option<Time>,
        now: Time,
        longest: Duration,
    ) -> Time {
        let stream = self.streams.entry(kind.clone()).or_default();
        let is_same_backlog =
            now.since(std::mem::replace(&mut stream.arrived_at, now)) <= BACKLOG_GAP;
        // The writes of one second arrive together. A time that keeps coming was copied, not given.
        let is_copied = |time| {
            stream.late.is_some_and(|(late, since)| late == time && now.since(since) > PRECISION)
        };
        let Some(server_time) = server_time.filter(|time| !is_copied(*time)) else {
            stream.delay = if is_same_backlog { stream.delay } else { Duration::ZERO };
            return now.minus(stream.delay);
        };
        let lag = now.millis().saturating_sub(server_time.millis());
        let skew = self.skew.insert(self.skew.map_or(lag, |skew| skew.min(lag)));
        let mut delay = Duration::from_millis(lag.abs_diff(*skew));
        if delay.abs_diff(stream.steady.1) > PRECISION || delay <= PRECISION {
            stream.steady = (now, delay);
        }
        // A watch keeps its order, so a write cannot be older than the one before it.
        let is_out_of_order = stream.written_at.since(now.minus(delay)) > PRECISION;
        if is_out_of_order || delay > longest || now.since(stream.steady.0) > LONGEST_STEADY_DELAY {
            (*skew, delay) = (lag, Duration::ZERO);
        }
        stream.delay = if delay > PRECISION { delay } else { Duration::ZERO };
        if !stream.delay.is_zero() {
            self.caught_up_at = now;
            if stream.late.is_none_or(|(late, _)| late != server_time) {
                stream.late = Some((server_time, now));
            }
        }
        stream.written_at = now.minus(stream.delay);
        stream.written_at
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{at, seconds};

    /// Each write is its server's time, if it has one, and its arrival.
    fn dates<const N: usize>(writes: [(Option<i64>, i64); N]) -> [i64; N] {
        let (mut delivery, kind) = (Delivery::default(), Kind::new("", "ConfigMap"));
        writes.map(|(written, arrived)| {
            delivery.date(&kind, written.map(at), at(arrived), seconds(4_500)).millis() / 1_000
        })
    }

    #[test]
    fn a_backlog_gets_the_servers_times_by_our_clock() {
        let writes = [(Some(0), 500), (Some(30), 620), (None, 620), (Some(60), 620), (None, 650)];
        assert_eq!(dates(writes), [500, 530, 530, 560, 650]);
    }

    #[test]
    fn a_clock_that_is_set_or_a_forged_time_delays_nothing_for_long() {
        assert_eq!(dates([(Some(900), 900), (Some(10), 910), (Some(20), 920)]), [900, 910, 920]);
        assert_eq!(dates([(Some(0), 0), (Some(999), 10), (Some(20), 20)]), [0, 10, 20]);
        let after_a_quiet_time = [(Some(0), 0), (Some(900), 1_000), (Some(1_300), 1_400)];
        assert_eq!(dates(after_a_quiet_time), [0, 900, 1_400]);
    }

    #[test]
    fn a_time_that_stands_still_does_not_hold_later_writes_back() {
        assert_eq!(dates([0, 10, 11, 20, 30].map(|now| (Some(0), now))), [0, 0, 0, 20, 30]);
    }
}
