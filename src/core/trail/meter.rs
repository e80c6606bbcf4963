//! Measures a loop's load from one repeat to a later one, so that a cycle is never cut in two.

use std::time::Duration;

use crate::model::{harm::Load, time::Time};

/// The rates are those of one to two of these, or of one to two repeats of a slower loop.
const WINDOW: Duration = Duration::from_secs(150);
/// What a repeat sets off comes within this time.
const AFTERMATH: Duration = Duration::from_mins(1);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Counts {
    writes: u64,
    bytes: u64,
    pods: u64,
    /// The other writes in the aftermath of a repeat, and the length of those aftermaths.
    soon_after: u64,
    bytes_soon_after: u64,
    aftermath: Duration,
    /// The other writes at other times, which show how many would have come anyway.
    later: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Reading {
    at: Time,
    counts: Counts,
    all_writes: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Meter {
    counts: Counts,
    repeats: usize,
    /// Where the window begins, where it is going to begin next, and the latest repeat.
    readings: Option<[Reading; 3]>,
}

impl Meter {
    pub(crate) fn count_write(&mut self, stored_bytes: usize) {
        self.counts.writes += 1;
        self.counts.bytes += stored_bytes as u64;
    }

    /// A write near the loop that is no part of it, and may be its side effect.
    pub(crate) fn count_other(&mut self, stored_bytes: usize, at: Time) {
        if self.readings.is_some_and(|[.., last]| at.since(last.at) <= AFTERMATH) {
            self.counts.soon_after += 1;
            self.counts.bytes_soon_after += stored_bytes as u64;
        } else {
            self.counts.later += 1;
        }
    }

    pub(crate) fn count_pod(&mut self) {
        self.counts.pods += 1;
    }

    /// Takes a reading if `repeats` has moved. `all_writes` counts those to any object.
    pub(crate) fn read(&mut self, repeats: usize, at: Time, all_writes: u64) {
        if std::mem::replace(&mut self.repeats, repeats) == repeats {
            return;
        }
        if let Some([.., last]) = self.readings {
            self.counts.aftermath += at.since(last.at).min(AFTERMATH);
        }
        let now = Reading { at, counts: self.counts, all_writes };
        self.readings = Some(match self.readings {
            None => [now; 3],
            Some([_, next, _]) if at.since(next.at) >= WINDOW => [next, now, now],
            Some([start, next, _]) => [start, next, now],
        });
    }

    /// Its rates, once it has two readings.
    pub(crate) fn load(&self) -> Option<Load> {
        let [start, _, end] = self.readings?;
        let seconds = Some(end.at.since(start.at).as_secs_f64()).filter(|span| *span > 0.0)?;
        let gain = |of: fn(&Reading) -> u64| of(&end).saturating_sub(of(&start)) as f64;
        let writes = gain(|reading| reading.counts.writes);
        let aftermath = end.counts.aftermath.saturating_sub(start.counts.aftermath).as_secs_f64();
        let anyway = gain(|it| it.counts.later) * aftermath / (seconds - aftermath).max(1.0);
        let soon_after = gain(|it| it.counts.soon_after);
        // Less than twice the usual is chance.
        let side_writes = if soon_after > 2.0 * anyway { soon_after - anyway } else { 0.0 };
        let side_bytes = gain(|it| it.counts.bytes_soon_after) * side_writes / soon_after.max(1.0);
        Some(Load {
            writes: writes / seconds,
            side_writes: side_writes / seconds,
            bytes: (gain(|reading| reading.counts.bytes) + side_bytes) / seconds,
            pods: gain(|reading| reading.counts.pods) / seconds,
            share: (writes / gain(|reading| reading.all_writes).max(1.0)).min(1.0),
            ..Load::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::at;

    #[test]
    fn the_rates_are_those_of_whole_cycles_and_follow_a_change_of_pace() {
        let (mut meter, mut all_writes) = (Meter::default(), 0);
        let mut repeat = |meter: &mut Meter, second: i64| {
            (0..2).for_each(|_| meter.count_write(1_000));
            meter.count_pod();
            all_writes += 8;
            meter.read(all_writes as usize, at(second), all_writes);
        };
        repeat(&mut meter, 0);
        assert_eq!(meter.load(), None);
        (1..=500).for_each(|n| repeat(&mut meter, 2 * n));
        meter.count_write(1_000);
        let fast = Load { writes: 1.0, bytes: 1_000.0, pods: 0.5, share: 0.25, ..Load::default() };
        assert_eq!(meter.load(), Some(fast));
        (1..=3).for_each(|n| repeat(&mut meter, 1_000 + 600 * n));
        assert_eq!(meter.load().unwrap().writes_per_minute(), 0.2);
    }

    #[test]
    fn side_effects_are_the_writes_that_come_after_a_repeat_and_not_otherwise() {
        let side_writes_per_cycle = |seconds: &[i64]| {
            let mut meter = Meter::default();
            for n in 0..4 {
                meter.read(n as usize + 1, at(300 * n), 0);
                seconds.iter().for_each(|second| meter.count_other(100, at(300 * n + second)));
            }
            (300.0 * meter.load().unwrap().side_writes).round()
        };
        assert_eq!(side_writes_per_cycle(&[1, 2, 15]), 3.0);
        assert_eq!(side_writes_per_cycle(&Vec::from_iter((5..300).step_by(10))), 0.0);
    }
}
