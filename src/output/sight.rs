//! Feeds a cluster's news to the coverage, and sums up what a scan could and could not see.

use super::coverage::{Coverage, Health};
use crate::model::{
    text::{and_list, counted},
    time::Time,
    watch::{Event, News},
};

impl Coverage {
    pub(crate) fn hear(&mut self, news: &News, now: Time) {
        match news {
            News::Discovered => self.discovered(now),
            News::Missing(names) => self.set_missing(names.clone()),
            News::GroupDown(group, failure) => tracing::warn!(
                "the API group {group} does not answer: {failure}. Other groups are not affected; \
                 `kubectl get apiservices` shows its state"
            ),
            News::Of(resource, Event::Announced { expected }) => {
                self.announced(resource, *expected)
            }
            News::Of(resource, Event::Synced) => self.synced(&resource.kind, now),
            News::Of(resource, Event::Dropped) => self.dropped(resource),
            News::Of(resource, Event::Failed(failure)) => {
                tracing::debug!("the watch of {} failed: {failure}", resource.name());
                self.failed(&resource.kind, failure.clone(), now);
            }
            _ => {}
        }
    }

    /// Every watch has failed.
    pub(crate) fn is_blind(&self) -> bool {
        let has_failed = |health: &Health| matches!(health, Health::Down(_) | Health::NotPermitted);
        (self.watched().next().is_some() || !self.missing.is_empty())
            && self.watched().all(|watched| has_failed(&watched.health))
    }

    pub(crate) fn resources_up(&self) -> usize {
        self.watched().filter(|watched| watched.health == Health::Up).count()
    }

    /// What is not being watched, in sentences.
    pub(crate) fn gaps(&self) -> Vec<String> {
        let forbidden =
            self.watched().filter(|watched| watched.health == Health::NotPermitted).count();
        let down = self
            .watched()
            .filter(|watched| matches!(watched.health, Health::Down(_) | Health::Starting));
        let down: Vec<_> = down
            .map(|watched| watched.resource.name())
            .chain(self.missing.iter().cloned())
            .collect();
        let gaps = [
            (forbidden > 0).then(|| {
                format!("This login may not watch {}.", counted(forbidden, "other resource"))
            }),
            (!down.is_empty()).then(|| format!("Loops in {} cannot be seen now.", and_list(down))),
        ];
        gaps.into_iter().flatten().collect()
    }
}
