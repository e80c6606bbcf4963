//! What a live run has dropped or missed although its watches work now, and when that is worth telling.

use std::time::Duration;

use crate::model::{
    feed::{Feed, Loss},
    limits::Limit,
    time::Time,
};

/// One outage ends in many lists, which are told together.
const GATHER: Duration = Duration::from_secs(5);
const REMINDER: Duration = Duration::from_mins(10);
/// An object that is beyond a limit tends to stay so.
const RARE_REMINDER: Duration = Duration::from_hours(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Omission {
    Limit(Limit),
    Unreadable,
    Dropped(Feed, Loss),
    MissedChanges,
    /// Of the dumps of the requests in flight.
    Rows,
    /// Admission reviews that were taken for the server's second try of a write.
    Retries,
    /// Its total is in milliseconds.
    Pause,
}

#[derive(Debug)]
pub(crate) struct Omitted {
    pub(crate) omission: Omission,
    pub(crate) total: u64,
    pub(crate) first_at: Time,
    pub(crate) last_at: Time,
    /// When the log is to tell of what it has not yet.
    due_at: Option<Time>,
    quiet_until: Time,
}

#[derive(Debug, Default)]
pub(crate) struct Omissions(Vec<Omitted>);

impl Omissions {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Omitted> {
        self.0.iter()
    }

    pub(crate) fn total(&self, omission: Omission) -> u64 {
        self.iter().find(|it| it.omission == omission).map_or(0, |it| it.total)
    }

    pub(crate) fn add(&mut self, omission: Omission, more: u64, now: Time) {
        self.update(omission, self.total(omission).saturating_add(more), now);
    }

    pub(crate) fn update(&mut self, omission: Omission, total: u64, now: Time) {
        if total <= self.total(omission) {
            return;
        }
        let omitted = match self.0.iter().position(|it| it.omission == omission) {
            Some(place) => &mut self.0[place],
            None => self.0.push_mut(Omitted {
                omission,
                total,
                first_at: now,
                last_at: now,
                due_at: None,
                quiet_until: now,
            }),
        };
        (omitted.total, omitted.last_at) = (total, now);
        let gathered = if omission == Omission::MissedChanges { now.plus(GATHER) } else { now };
        omitted.due_at.get_or_insert(gathered.max(omitted.quiet_until));
    }

    /// Those that have grown since they were last told, with their totals. A feed tells its own.
    pub(crate) fn due(&mut self, now: Time) -> Vec<(Omission, u64)> {
        let tell = |omitted: &mut Omitted| {
            omitted.due_at.take_if(|at| *at <= now)?;
            omitted.quiet_until = now.plus(match omitted.omission {
                Omission::Dropped(..) => return None,
                Omission::Limit(_) | Omission::Unreadable | Omission::Retries | Omission::Rows => {
                    RARE_REMINDER
                }
                Omission::MissedChanges | Omission::Pause => REMINDER,
            });
            Some((omitted.omission, omitted.total))
        };
        self.0.iter_mut().filter_map(tell).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::at;

    /// When the log tells which total, if that is the number of seconds up to `grows_until`.
    fn told(omission: Omission, grows_until: i64) -> Vec<(i64, u64)> {
        let mut omissions = Omissions::default();
        let tick = |second: i64| {
            omissions.update(omission, second.min(grows_until) as u64, at(second));
            omissions.due(at(second)).pop().map(|(_, total)| (second, total))
        };
        (0..20_000).filter_map(tick).collect()
    }

    #[test]
    fn a_limit_is_told_at_once_and_then_hourly_while_it_drops_more() {
        assert_eq!(
            told(Omission::Limit(Limit::Size), 4_000),
            [(1, 1), (3_601, 3_601), (7_201, 4_000)]
        );
    }

    #[test]
    fn the_lists_after_one_outage_are_told_together() {
        assert_eq!(told(Omission::MissedChanges, 4), [(6, 4)]);
    }
}
