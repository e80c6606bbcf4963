//! Follows the writes of a loop, for its finding to show what they changed and what they cost.
//!
//! A trail begins while the loop is a candidate, so that a finding has both from the start.

mod meter;
mod step;

use foldhash::HashMap;
pub(crate) use meter::Meter;
pub(crate) use step::Step;

use crate::model::{
    history::History, object::Path, pattern::Pattern, scope::Scope, time::Time, verdict::Candidate,
};

/// Most candidates end with their first repeat.
const FIRST_FOLLOWED_REPEAT: usize = 2;
/// At twice this many, the less promising are dropped. Their findings begin with fewer writes.
const MAX_TRAILS: usize = 5_000;

#[derive(Debug, Default)]
pub(crate) struct Trail {
    pub(crate) history: History,
    pub(crate) meter: Meter,
}

#[derive(Debug)]
struct Lead {
    pattern: Pattern,
    field: Option<Path>,
    trail: Trail,
}

impl Lead {
    fn is(&self, pattern: Pattern, field: Option<&Path>) -> bool {
        self.pattern == pattern && self.field.as_ref() == field
    }
}

/// Those of the candidates.
#[derive(Debug, Default)]
pub(crate) struct Trails {
    by_scope: HashMap<Scope, Vec<Lead>>,
    /// Those that have begun since they were last counted, and those that were left then.
    count: usize,
}

impl Trails {
    /// Adds a write to the trail of each candidate that it belongs to.
    pub(crate) fn follow(&mut self, scope: &Scope, candidates: &[Candidate], step: &Step<'_>) {
        let followed = candidates.iter().filter(|it| it.repeats >= FIRST_FOLLOWED_REPEAT);
        let mut leads = self.by_scope.remove(scope).unwrap_or_default();
        leads.retain(|lead| followed.clone().any(|it| lead.is(it.pattern, it.field.as_ref())));
        for Candidate { pattern, field, .. } in followed {
            if !step.is_part_of(*pattern, field.as_slice()) {
                continue;
            }
            let place = leads.iter().position(|lead| lead.is(*pattern, field.as_ref()));
            let place = place.unwrap_or_else(|| {
                self.count += 1;
                leads.reserve_exact(1);
                leads.push(Lead {
                    pattern: *pattern,
                    field: field.clone(),
                    trail: Trail::default(),
                });
                leads.len() - 1
            });
            leads[place].trail.history.push(step.written());
            leads[place].trail.meter.count_write(step.stored_bytes());
        }
        if !leads.is_empty() {
            self.by_scope.insert(scope.clone(), leads);
        }
        if self.count > 2 * MAX_TRAILS {
            self.thin_out();
        }
    }

    pub(crate) fn meter_of(
        &mut self,
        scope: &Scope,
        pattern: Pattern,
        field: Option<&Path>,
    ) -> Option<&mut Meter> {
        let mut leads = self.by_scope.get_mut(scope)?.iter_mut();
        Some(&mut leads.find(|lead| lead.is(pattern, field))?.trail.meter)
    }

    pub(crate) fn count_pod(&mut self, scope: &Scope) {
        let leads = self.by_scope.get_mut(scope).into_iter().flatten();
        leads.for_each(|lead| lead.trail.meter.count_pod());
    }

    /// Hands a candidate's trail over to its finding.
    pub(crate) fn take(&mut self, scope: &Scope, pattern: Pattern, field: Option<&Path>) -> Trail {
        let leads = self.by_scope.get_mut(scope);
        let lead = leads.and_then(|it| it.extract_if(.., |lead| lead.is(pattern, field)).next());
        lead.map(|lead| lead.trail).unwrap_or_default()
    }

    pub(crate) fn keep(&mut self, is_needed: impl Fn(&Scope) -> bool) {
        self.by_scope.retain(|scope, leads| !leads.is_empty() && is_needed(scope));
    }

    fn thin_out(&mut self) {
        let promise = |lead: &Lead| -> (usize, Option<Time>) {
            let writes = &lead.trail.history.writes;
            (writes.len(), writes.last().map(|written| written.at))
        };
        let mut promises = Vec::from_iter(self.by_scope.values().flatten().map(promise));
        if let Some(excess) = promises.len().checked_sub(MAX_TRAILS + 1) {
            let least = *promises.select_nth_unstable(excess).1;
            self.by_scope.values_mut().for_each(|leads| leads.retain(|it| promise(it) > least));
        }
        self.keep(|_| true);
        self.count = self.by_scope.values().map(Vec::len).sum();
    }
}
