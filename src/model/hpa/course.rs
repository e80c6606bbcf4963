//! An HPA's size and its metric over the last hours, for a chart.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Hpa, Metric};
use crate::model::{text::shortened, time::Time};

const MAX_POINTS: usize = 60;
/// Only the point that was current at its start is older.
const WINDOW: Duration = Duration::from_hours(3);
const MAX_READINGS_BYTES: usize = 300;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Course {
    pub(crate) hpa: Arc<str>,
    /// The latest, in words.
    pub(crate) readings: String,
    /// Oldest first. Each holds until the next.
    pub(crate) points: Vec<Point>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Point {
    pub(crate) at: Time,
    pub(crate) size: i64,
    /// Reading over target, of the metric that is highest. `None` while it cannot compute a size.
    pub(crate) ratio: Option<f64>,
}

impl Course {
    pub(crate) fn follow(&mut self, hpa: &Hpa, at: Time) {
        if !hpa.has_run() {
            return;
        }
        self.hpa = hpa.id.name.clone();
        self.readings = shortened(hpa.readings(), MAX_READINGS_BYTES);
        let highest = hpa.metrics.iter().filter_map(Metric::ratio).reduce(f64::max);
        // After a failure, the status keeps its last readings and may ask for no replicas.
        self.push(match hpa.failure() {
            Some(_) => Point { at, size: hpa.current, ratio: None },
            None => Point { at, size: hpa.desired, ratio: highest },
        });
    }

    fn push(&mut self, point: Point) {
        let points = &mut self.points;
        if points.last().is_some_and(|last| (last.size, last.ratio) == (point.size, point.ratio)) {
            return;
        }
        let past = points.partition_point(|it| point.at.since(it.at) > WINDOW);
        points.drain(..past.saturating_sub(1));
        if points.len() == MAX_POINTS {
            points.remove(least_telling(points));
        }
        points.reserve_exact(1);
        points.push(point);
    }
}

/// Where the readings at one size lie closest together. Failing that, the oldest.
fn least_telling(points: &[Point]) -> usize {
    let state = |point: &Point| (point.size, point.ratio.is_some());
    let runs = points.windows(3).zip(1..);
    let level = runs.filter(|(three, _)| three.iter().all(|it| state(it) == state(&three[0])));
    level.min_by_key(|(three, _)| three[2].at.since(three[0].at)).map_or(0, |(_, middle)| middle)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{at, scene};

    /// A reading every 15 seconds, each with the size for its number.
    fn course(readings: i64, size: impl Fn(i64) -> i64) -> Vec<Point> {
        let mut course = Course::default();
        for n in 0..readings {
            course.push(Point { at: at(15 * n), size: size(n), ratio: Some(n as f64) });
        }
        course.points
    }

    #[test]
    fn readings_are_thinned_out_and_each_change_of_size_stays() {
        let points = course(480, |n| 4 + n / 40 % 2);
        let steps = points.windows(2).filter(|pair| pair[0].size != pair[1].size);
        let times = Vec::from_iter(steps.map(|pair| (pair[0].at, pair[1].at)));
        assert_eq!(times, Vec::from_iter((1..12).map(|n| (at(600 * n - 15), at(600 * n)))));
        assert_eq!((points.len(), points[0].at), (MAX_POINTS, at(0)));
    }

    #[test]
    fn the_oldest_go_when_they_are_past_or_all_are_changes() {
        let day = course(5_760, |_| 4);
        assert!(at(86_400).since(day[1].at) <= WINDOW + Duration::from_secs(15));
        assert!(at(86_400).since(day[0].at) > WINDOW);
        assert_eq!(course(100, |n| n)[0].at, at(15 * 40));
    }

    #[test]
    fn a_failing_hpa_has_its_size_and_no_reading() {
        let mut course = Course::default();
        for (second, hpa) in
            [scene::hpa(80, 3, 6), scene::hpa(80, 6, 6), scene::failing()].iter().enumerate()
        {
            course.follow(&Hpa::read(hpa).unwrap(), at(second as i64));
        }
        let points = Vec::from_iter(course.points.iter().map(|it| (it.at, it.size, it.ratio)));
        assert_eq!(points, [(at(0), 6, Some(2.0)), (at(2), 3, None)]);
    }
}
