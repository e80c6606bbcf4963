//! The findings that have closed, for a report to show.

use std::collections::VecDeque;

use foldhash::HashMap;

use crate::model::{
    finding::{Finding, IncidentId},
    object::ObjectId,
    time::Time,
};

#[derive(Debug, Default)]
pub(crate) struct Closed {
    /// Oldest first.
    findings: VecDeque<Finding>,
    /// For each of their objects.
    last_closings: HashMap<ObjectId, Time>,
    room: usize,
    pub(crate) left_out: usize,
}

impl Closed {
    pub(crate) fn with_room_for(room: usize) -> Self {
        Self { room, ..Self::default() }
    }

    pub(crate) fn push(&mut self, finding: Finding) {
        self.last_closings
            .extend(finding.closed.map(|(at, _)| (finding.diagnosis.object.clone(), at)));
        self.findings.push_back(finding);
        let excess = self.findings.len().saturating_sub(self.room);
        for Finding { diagnosis, closed, .. } in self.findings.drain(..excess) {
            if self.last_closings.get(&diagnosis.object).copied() == closed.map(|(at, _)| at) {
                self.last_closings.remove(&diagnosis.object);
            }
            self.left_out += 1;
        }
    }

    pub(crate) fn retain(&mut self, is_wanted: impl Fn(&Finding) -> bool) {
        self.last_closings.clear();
        let all = std::mem::take(&mut self.findings);
        all.into_iter().filter(is_wanted).for_each(|finding| self.push(finding));
    }

    /// When incidents merge, their closed findings move too, or the old incident would look resolved.
    pub(crate) fn move_to(&mut self, incident: IncidentId, from: &[IncidentId]) {
        let merged = self.findings.iter_mut().filter(|finding| from.contains(&finding.incident));
        merged.for_each(|finding| finding.incident = incident);
    }

    pub(crate) fn last_on(&self, object: &ObjectId) -> Option<Time> {
        self.last_closings.get(object).copied()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        model::finding::Ending,
        testing::{at, finding},
    };

    #[test]
    fn an_object_is_forgotten_with_the_last_of_its_findings() {
        let (mut closed, object) =
            (Closed::with_room_for(2), finding(1, "a").diagnosis.object.clone());
        let known = [(1, 10), (1, 20), (2, 30), (3, 40)].map(|(id, second)| {
            closed
                .push(Finding { closed: Some((at(second), Ending::Stopped)), ..finding(id, "a") });
            closed.last_on(&object)
        });
        assert_eq!(known, [Some(at(10)), Some(at(20)), Some(at(20)), None]);
        assert_eq!((closed.iter().count(), closed.left_out), (2, 2));
    }
}
