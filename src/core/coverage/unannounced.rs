//! The kinds that restored findings are about, until their watches are announced.
//!
//! A server that is starting, or an API group that is down, leaves kinds out of discovery for a
//! while. So their findings wait before they close.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use crate::model::{
    config::Timing,
    object::Kind,
    time::Time,
    watch::{Event, News},
};

#[derive(Default)]
pub(crate) struct Unannounced {
    kinds: BTreeMap<Arc<Kind>, Wait>,
    wait_for_group: Duration,
}

struct Wait {
    deadline: Time,
    namespaces: BTreeSet<Arc<str>>,
}

impl Unannounced {
    /// Takes each finding's watched kind and namespace.
    pub(crate) fn new(
        findings: impl Iterator<Item = (Arc<Kind>, Arc<str>)>,
        now: Time,
        timing: &Timing,
    ) -> Self {
        let mut new = Self { wait_for_group: timing.horizon(), ..Self::default() };
        for (kind, namespace) in findings {
            let wait = Wait { deadline: now.plus(timing.close_after), namespaces: BTreeSet::new() };
            new.kinds.entry(kind).or_insert(wait).namespaces.insert(namespace);
        }
        new
    }

    pub(crate) fn hear(&mut self, news: &mut News, now: Time) {
        match news {
            // It was watched before the restart, so a refusal now is a fault.
            News::Of(resource, Event::Announced { was_watched_in, .. }) => {
                if let Some(wait) = self.kinds.remove(&resource.kind) {
                    was_watched_in.extend(wait.namespaces);
                }
            }
            News::OfEvents(resource, _) => drop(self.kinds.remove(&resource.kind)),
            News::GroupDown(group, _) => {
                for (_, wait) in self.kinds.iter_mut().filter(|(kind, _)| *kind.group == **group) {
                    wait.deadline = now.plus(self.wait_for_group).max(wait.deadline);
                }
            }
            _ => {}
        }
    }

    pub(crate) fn give_up(&mut self, now: Time) -> Vec<Arc<Kind>> {
        self.kinds.extract_if(.., |_, wait| wait.deadline <= now).map(|(kind, _)| kind).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::failure::Failure;

    #[test]
    fn a_kind_is_waited_for_longer_if_its_group_is_down() {
        let at = |minutes: i64| Time::from_millis(minutes * 60_000);
        let kinds =
            ["gone.example.com", "down.example.com"].map(|group| Kind::new(group, "Widget"));
        let mut unannounced = Unannounced::new(
            kinds.iter().map(|kind| (kind.clone(), "shop".into())),
            at(0),
            &Timing::default(),
        );
        unannounced
            .hear(&mut News::GroupDown("down.example.com".into(), Failure::Refused(503)), at(0));
        let given_up = [1, 2, 74, 75].map(|minutes| unannounced.give_up(at(minutes)));
        assert_eq!(given_up, [&[], &kinds[..1], &[], &kinds[1..]]);
    }
}
