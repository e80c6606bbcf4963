//! The kinds that restored findings are about, until their watches are announced.
//!
//! A server that is starting, or an API group that is down, leaves kinds out of discovery for a
//! while. So their findings wait before they close.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use crate::model::{
    config::Timing,
    object::Kind,
    time::Time,
    watch::{Event, News},
};

#[derive(Default)]
pub(crate) struct Unannounced {
    deadlines: BTreeMap<Arc<Kind>, Time>,
    wait_for_group: Duration,
}

impl Unannounced {
    pub(crate) fn new(kinds: impl Iterator<Item = Arc<Kind>>, now: Time, timing: &Timing) -> Self {
        let deadlines = kinds.map(|kind| (kind, now.plus(timing.close_after))).collect();
        Self { deadlines, wait_for_group: timing.horizon() }
    }

    pub(crate) fn hear(&mut self, news: &mut News, now: Time) {
        match news {
            // It was watched before the restart, so a refusal now is a fault.
            News::Of(resource, Event::Announced { was_watched, .. }) => {
                *was_watched = self.deadlines.remove(&resource.kind).is_some();
            }
            News::GroupDown(group, _) => {
                for (_, deadline) in self.deadlines.iter_mut().filter(|(k, _)| *k.group == **group)
                {
                    *deadline = now.plus(self.wait_for_group).max(*deadline);
                }
            }
            _ => {}
        }
    }

    pub(crate) fn give_up(&mut self, now: Time) -> Vec<Arc<Kind>> {
        self.deadlines
            .extract_if(.., |_, deadline| *deadline <= now)
            .map(|(kind, _)| kind)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::watch::Failure;

    #[test]
    fn a_kind_is_waited_for_longer_if_its_group_is_down() {
        let at = |minutes: i64| Time::from_millis(minutes * 60_000);
        let kinds =
            ["gone.example.com", "down.example.com"].map(|group| Kind::new(group, "Widget"));
        let mut unannounced = Unannounced::new(kinds.iter().cloned(), at(0), &Timing::default());
        unannounced
            .hear(&mut News::GroupDown("down.example.com".into(), Failure::Refused(503)), at(0));
        let given_up = [1, 2, 74, 75].map(|minutes| unannounced.give_up(at(minutes)));
        assert_eq!(given_up, [&[], &kinds[..1], &[], &kinds[1..]]);
    }
}
