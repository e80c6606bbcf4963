//! Tells a loop of its own from the echo of another, on the object or on its relatives.

use std::time::Duration;

use foldhash::HashMap;

use super::{Objects, State};
use crate::{
    core::detect::{self, Repeat},
    model::{
        finding::Finding,
        object::{Kind, ObjectId, Path},
        pattern::Pattern,
        time::Time,
        writer::{Role, Writer},
    },
};

/// Owners change, and after a restart they are known only once their kinds are listed.
const REBUILDING_INTERVAL: Duration = Duration::from_secs(5);
/// More looping descendants than this are a storm, and much alike.
const MAX_DESCENDANTS: usize = 64;

/// The objects with a finding, by each of their owners. A storm makes all findings too many to search.
#[derive(Debug, Default)]
pub(super) struct Families {
    descendants: HashMap<ObjectId, Vec<ObjectId>>,
    built_at: Time,
}

impl Families {
    pub(super) fn add(&mut self, id: &ObjectId, objects: &Objects) {
        for owner in objects.owners(id) {
            let descendants = self.descendants.entry(owner).or_default();
            if descendants.len() < MAX_DESCENDANTS {
                descendants.push(id.clone());
            }
        }
    }
}

impl State {
    pub(super) fn update_families(&mut self) {
        if self.now.since(self.families.built_at) >= REBUILDING_INTERVAL {
            self.families = Families { built_at: self.now, ..Families::default() };
            for finding in self.findings.iter() {
                self.families.add(&finding.diagnosis.object, &self.objects);
            }
        }
    }

    fn findings_below(&self, owner: &ObjectId) -> impl Iterator<Item = &Finding> {
        let descendants = self.families.descendants.get(owner).into_iter().flatten();
        descendants.flat_map(|id| self.findings.on(id)).map(|open| &open.finding)
    }

    pub(super) fn is_side_effect(
        &self,
        id: &ObjectId,
        repeat: &Repeat,
        continues_a_loop: bool,
    ) -> bool {
        let on_itself = self.findings.on(id).iter().any(|open| {
            let finding = &open.finding;
            let no_better = finding.diagnosis.pattern.min(Pattern::Noop) <= repeat.pattern
                && finding.diagnosis.pattern.is_loop();
            let minor = repeat.pattern > Pattern::Flapping || repeat.is_in_status();
            (no_better && (continues_a_loop && minor || adds_no_writer(repeat, finding)))
                || (minor
                    && (no_better || repeat.is_in_status())
                    && keeps_step(&repeat.beats, finding))
        });
        on_itself
            || self.follows_an_owner(id, repeat)
            || self.reports_on_a_child(id, repeat)
            || self.follows_a_sibling(id, repeat)
    }

    /// A checksum in a pod template changes with the looping object that it is taken of.
    fn follows_a_sibling(&self, id: &ObjectId, repeat: &Repeat) -> bool {
        // With few items to shuffle, it also returns to earlier values.
        let is_checksum = (repeat.pattern == Pattern::Churn
            || (repeat.pattern == Pattern::Fight && repeat.managers().len() == 1))
            && repeat.field.as_ref().is_some_and(Path::restarts_pods);
        let Some(owner) = self.objects.owners(id).next().filter(|_| is_checksum) else {
            return false;
        };
        let writes = Vec::from_iter(repeat.marks.iter().map(|mark| mark.at));
        self.findings_below(&owner).any(|finding| {
            let sibling = &finding.diagnosis.object;
            sibling.kind != id.kind
                && finding.diagnosis.pattern < Pattern::Noop
                && keeps_step(&writes, finding)
                && self.objects.owners(sibling).next().is_some_and(|other| other == owner)
        })
    }

    /// An operator passes each change to its resource on to the objects that it owns.
    fn follows_an_owner(&self, id: &ObjectId, repeat: &Repeat) -> bool {
        let namespace = (repeat.pattern == Pattern::Recreate && !id.namespace.is_empty())
            .then(|| ObjectId::cluster_scoped(Kind::new("", "Namespace"), &id.namespace));
        self.objects.owners(id).chain(namespace).any(|owner| {
            let loops = self.findings.on(&owner).iter().any(|open| {
                open.finding.diagnosis.pattern < Pattern::Noop
                    && keeps_step(&repeat.beats, &open.finding)
            });
            // A fight with a third party is the child's own, however busy the owner is.
            let own_fight = repeat.pattern == Pattern::Fight && repeat.managers().len() > 1;
            let driven =
                self.evidence.get(&owner).is_some_and(|known| known.activity.drives(&repeat.beats));
            !own_fight && (loops || driven)
        })
    }

    /// A looping workload keeps its owner's status moving.
    fn reports_on_a_child(&self, id: &ObjectId, repeat: &Repeat) -> bool {
        repeat.is_in_status()
            && self.findings_below(id).any(|finding| keeps_step(&repeat.beats, finding))
    }
}

/// Whether the beats come about as often as the finding's loop, or once for each of its turns.
fn keeps_step(beats: &[Time], finding: &Finding) -> bool {
    let period = detect::period(beats);
    period <= finding.period.mul_f64(1.5) && finding.period <= period.mul_f64(4.0)
}

fn adds_no_writer(repeat: &Repeat, finding: &Finding) -> bool {
    let writers = repeat.sides.iter().map(|side| &side.writer);
    let known = &finding.diagnosis.managers;
    let bystander = |writer: &&Writer| writer.is(Role::BuiltIn) && !writer.used_scale_subresource();
    writers
        .filter(|writer| !bystander(writer))
        .filter_map(|writer| writer.name())
        .all(|name| known.contains(name))
}
