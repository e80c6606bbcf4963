//! Keeps the evidence within its memory budget, at the cost of the namespace that uses the most.

use std::{cmp::Reverse, sync::Arc};

use foldhash::HashMap;

use super::{Evidence, State};
use crate::model::{
    limits::{self, Limit},
    object::ObjectId,
};

/// Weighing takes a pass over all objects, so it waits until this much has been added.
const WEIGHING_STEP: usize = limits::EVIDENCE_BYTES / 8;

impl State {
    /// The only way to add evidence, so that none escapes the budget.
    pub(super) fn add_evidence<T>(
        &mut self,
        id: &ObjectId,
        add: impl FnOnce(&mut Evidence) -> T,
    ) -> T {
        let before = self.evidence.get(id).map_or(0, |known| known.activity.weight());
        let evidence = Arc::make_mut(self.evidence.entry(id.clone()).or_default());
        let result = add(evidence);
        self.unweighed_bytes += evidence.activity.weight().saturating_sub(before);
        result
    }

    pub(super) fn keep_to_budget(&mut self) {
        if self.unweighed_bytes + self.objects.unweighed_bytes >= WEIGHING_STEP {
            (self.unweighed_bytes, self.objects.unweighed_bytes) = (0, 0);
            self.limits_reached[Limit::Memory as usize] +=
                self.shed_evidence(limits::EVIDENCE_BYTES);
        }
    }

    pub(super) fn weights(&self) -> impl Iterator<Item = (&ObjectId, usize)> {
        self.objects
            .kept_bytes()
            .chain(self.evidence.iter().map(|(id, evidence)| (id, evidence.activity.weight())))
    }

    /// Drops evidence until a quarter of `budget` is free again. Returns how many objects lost theirs.
    pub(super) fn shed_evidence(&mut self, budget: usize) -> u64 {
        let mut total: usize = self.weights().map(|(_, bytes)| bytes).sum();
        if total <= budget {
            return 0;
        }
        let mut by_object: HashMap<&ObjectId, usize> = HashMap::default();
        self.weights().for_each(|(id, bytes)| *by_object.entry(id).or_default() += bytes);
        let mut by_namespace: HashMap<&str, Vec<_>> = HashMap::default();
        for (id, bytes) in by_object {
            by_namespace.entry(&id.namespace).or_default().push((id, bytes));
        }
        // Each object is ranked by what its namespace still holds when its turn comes.
        let mut ranked = Vec::new();
        for mut objects in by_namespace.into_values() {
            let mut sum: usize = objects.iter().map(|(_, bytes)| bytes).sum();
            objects.sort_unstable_by_key(|(id, bytes)| {
                (!self.findings.on(id).is_empty(), Reverse(*bytes), *id)
            });
            for (id, bytes) in objects {
                ranked.push((Reverse(sum), id.clone(), bytes));
                sum -= bytes;
            }
        }
        ranked.sort_unstable();

        let mut shed = 0;
        for (_, id, bytes) in ranked {
            if total <= budget / 4 * 3 {
                break;
            }
            self.evidence.remove(&id);
            self.objects.drop_text(&id);
            total -= bytes;
            shed += 1;
        }
        shed
    }
}
