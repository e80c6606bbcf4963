//! Finds the open findings on an object's relatives.

use std::time::Duration;

use foldhash::HashMap;

use super::findings::Findings;
use crate::{
    core::{
        describe::{Relative, Relatives},
        signal::Evidence,
        store::Objects,
        verdicts::Candidates,
    },
    model::{object::ObjectId, pattern::Pattern, scope::Scope, time::Time},
};

/// Owners change, and after a restart they are known only once their kinds are listed.
const REBUILDING_INTERVAL: Duration = Duration::from_secs(5);
/// More looping descendants than this are a storm, and much alike.
const MAX_DESCENDANTS: usize = 64;

/// The objects with a finding, by each of their owners. A storm makes all findings too many to search.
#[derive(Debug, Default)]
pub(crate) struct Lineage {
    descendants: HashMap<ObjectId, Vec<ObjectId>>,
    built_at: Time,
}

impl Lineage {
    pub(crate) fn add(&mut self, id: &ObjectId, objects: &Objects) {
        for owner in objects.owners(id) {
            let descendants = self.descendants.entry(owner).or_default();
            if descendants.len() < MAX_DESCENDANTS {
                descendants.push(id.clone());
            }
        }
    }

    pub(super) fn update(&mut self, findings: &Findings, objects: &Objects, now: Time) {
        if now.since(self.built_at) >= REBUILDING_INTERVAL {
            *self = Self { built_at: now, ..Self::default() };
            findings.iter().for_each(|finding| self.add(&finding.diagnosis.object, objects));
        }
    }

    /// `namespace_leads` counts the object's namespace among its owners.
    pub(super) fn relatives(
        &self,
        id: &ObjectId,
        inputs: Vec<ObjectId>,
        namespace_leads: bool,
        findings: &Findings,
        objects: &Objects,
        (evidence, candidates): (&Evidence, &Candidates),
    ) -> Relatives {
        let on = |id: &ObjectId| findings.on(id).cloned();
        let below = |owner: &ObjectId| self.descendants.get(owner).into_iter().flatten();
        let namespace = namespace_leads.then(|| id.home()).flatten();
        let relative = |id: ObjectId| {
            let signals = evidence.get(&Scope::of(&id));
            let proven = findings
                .on(&id)
                .map(|it| (it.diagnosis.pattern, it.diagnosis.fields.first(), it.period));
            let suspected = candidates
                .of(&Scope::of(&id))
                .iter()
                .map(|it| (it.pattern, it.field.as_ref(), it.period));
            let fights = proven.chain(suspected).filter(|(pattern, ..)| *pattern == Pattern::Fight);
            let toggles = fights.filter_map(|(_, field, period)| {
                let field = field.filter(|it| !it.is_status() && !it.is_replicas())?;
                Some((period, signals?.turns.get(field)?.beat()))
            });
            Relative {
                findings: on(&id).collect(),
                revisions: signals.map(|signals| signals.revisions.beat()).unwrap_or_default(),
                toggles: toggles.collect(),
                id,
            }
        };
        let parent = objects.owners(id).next();
        let siblings =
            parent.iter().flat_map(below).filter(|other| objects.owners(other).next() == parent);
        Relatives {
            own: on(id).collect(),
            write_continues_a_loop: false,
            caught_up_at: Time::default(),
            owners: objects.owners(id).chain(namespace).map(relative).collect(),
            inputs: inputs.into_iter().map(relative).collect(),
            below: below(id).flat_map(on).collect(),
            members_moved_at: evidence
                .get(&Scope::Family(id.clone()))
                .map(|family| family.last_seen)
                .unwrap_or_default(),
            siblings: siblings.flat_map(on).collect(),
        }
    }
}
