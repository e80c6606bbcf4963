//! Follows each new member of a family until it has ended, and counts those that are left lying.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::Objects;
use crate::{
    core::fact::{Deed, End, Extent, Fact, Family, MemberEvent, Stage},
    model::{
        limits,
        object::{Document, ObjectId},
        time::Time,
        work_status::WorkStatus,
        writer::Writer,
    },
};

#[derive(Debug)]
struct Member {
    family: Arc<Family>,
    state: State,
}

#[derive(Debug)]
enum State {
    Young(Box<Youth>),
    /// It failed or was orphaned, and still exists.
    Lying,
    /// It has completed, or its deletion has begun.
    Settled(Time),
}

#[derive(Debug)]
struct Youth {
    born_at: Time,
    has_worked: bool,
    /// A pod's, each with a hash of its value. Its owner selects it by these.
    labels: Vec<(Box<str>, u64)>,
    /// The last of them that changed, and who changed it. An owner lets go at once.
    relabelled: Option<(Arc<str>, Writer)>,
}

#[derive(Debug, Default)]
pub(crate) struct Members {
    members: HashMap<ObjectId, Member>,
    /// So that members share their family.
    families: HashSet<Arc<Family>>,
    lying: HashMap<Arc<Family>, usize>,
}

fn labels_of<'a>(object: &'a Document<'_>) -> impl Iterator<Item = (&'a str, u64)> {
    object.labels().map(|(key, text)| (key, xxh3_64(text.as_bytes())))
}

impl Members {
    fn family_of(&mut self, object: &Document<'_>, objects: &Objects) -> Option<Arc<Family>> {
        let kind = object.id.kind.clone();
        let family = match object.owner() {
            Some(owner) => Family { owner: objects.resolve(&owner), kind, has_owner: true },
            None => Family {
                owner: object.id.neighbour(kind.clone(), &object.name_prefix()?),
                kind,
                has_owner: false,
            },
        };
        let family = self.families.get(&family).cloned().unwrap_or_else(|| family.into());
        self.families.insert(family.clone());
        Some(family)
    }

    fn set(&mut self, id: &ObjectId, family: &Arc<Family>, state: State) {
        self.remove(id);
        if let State::Lying = state {
            *self.lying.entry(family.clone()).or_default() += 1;
        }
        self.members.insert(id.clone(), Member { family: family.clone(), state });
    }

    pub(crate) fn remove(&mut self, id: &ObjectId) {
        if let Some(Member { family, state: State::Lying }) = self.members.remove(id) {
            self.lying.entry(family).and_modify(|count| *count -= 1);
        }
    }

    pub(crate) fn lying_in(&self, family: &Family) -> usize {
        self.lying.get(family).copied().unwrap_or(0)
    }

    /// Pods that failed before the watch began are left lying too.
    pub(crate) fn list(&mut self, object: &Document<'_>, objects: &Objects) {
        if object.id.kind.is_pod()
            && matches!(object.work_status(), WorkStatus::Failed(_))
            && let Some(family) = self.family_of(object, objects)
        {
            self.set(&object.id, &family, State::Lying);
        }
    }

    /// What the fact means for the object's family, if anything.
    pub(crate) fn take(
        &mut self,
        fact: &Fact,
        object: &Document<'_>,
        objects: &Objects,
    ) -> Option<MemberEvent> {
        let (family, writer, stage) = match fact.deed {
            // An audit log without bodies does not tell what a member is.
            _ if object.parts.is_empty() => return None,
            Deed::Created => {
                self.remove(&object.id);
                let family = self.family_of(object, objects)?;
                let is_selected = family.has_owner && family.kind.is_pod();
                let labels = labels_of(object).filter(|_| is_selected).take(limits::FIELDS);
                let labels = labels.map(|(key, value)| (limits::name(key).into(), value)).collect();
                let youth = Youth { born_at: fact.at, has_worked: false, labels, relabelled: None };
                self.set(&object.id, &family, State::Young(youth.into()));
                (family, fact.writer.clone(), Stage::Born)
            }
            Deed::Changed(_) | Deed::Deleted => match self.members.get_mut(&object.id) {
                Some(Member { family, state: State::Young(youth) }) => {
                    let family = family.clone();
                    let (writer, stage) = youth.advance(fact, object, &family)?;
                    match stage {
                        Stage::Ended { end: End::Failed(_) | End::Orphaned(_), .. } => {
                            self.set(&object.id, &family, State::Lying)
                        }
                        Stage::Ended { .. } | Stage::Done => {
                            self.set(&object.id, &family, State::Settled(fact.at))
                        }
                        _ => {}
                    }
                    (family, writer, stage)
                }
                None if matches!(fact.deed, Deed::Deleted) => {
                    let stage =
                        Stage::Ended { end: End::Deleted(None), age: None, has_worked: true };
                    (self.family_of(object, objects)?, fact.writer.clone(), stage)
                }
                _ => return None,
            },
            Deed::NotStored(_) | Deed::Refused(..) | Deed::Accepted(_) => return None,
        };
        Some(MemberEvent { family, writer, stage, at: fact.at })
    }

    /// Stops following the members that were born, or settled, before this time.
    pub(crate) fn forget_before(&mut self, time: Time, objects: &Objects) {
        let is_over = |(id, member): &(&ObjectId, &Member)| match &member.state {
            State::Young(youth) => youth.born_at < time,
            State::Settled(at) => *at < time,
            State::Lying => !objects.contains(id),
        };
        for id in Vec::from_iter(self.members.iter().filter(is_over).map(|(id, _)| id.clone())) {
            self.remove(&id);
        }
        self.lying.retain(|_, count| *count > 0);
        self.families.retain(|family| Arc::strong_count(family) > 1);
    }
}

impl Youth {
    /// The stage that it has reached, and who took it there.
    fn advance(
        &mut self,
        fact: &Fact,
        object: &Document<'_>,
        family: &Family,
    ) -> Option<(Writer, Stage)> {
        let (status, mut writer) = (object.work_status(), fact.writer.clone());
        let is_gone = matches!(fact.deed, Deed::Deleted);
        let beyond_status = fact.extent() == Extent::Other;
        if beyond_status {
            let is_kept = |(key, value): &(Box<str>, u64)| {
                labels_of(object).any(|label| label == (key, *value))
            };
            let lost = Vec::from_iter(
                self.labels.extract_if(.., |label| !is_kept(label)).map(|(key, _)| key),
            );
            if !lost.is_empty() {
                self.relabelled = Some((limits::name(&lost.join(" or ")).into(), writer.clone()));
            }
        }
        let end = match status {
            WorkStatus::Done => return Some((writer, Stage::Done)),
            WorkStatus::Failed(reason) => End::Failed(reason),
            _ if is_gone || object.is_being_deleted() => {
                // Only an audit log names who deletes.
                writer = if is_gone { writer } else { Writer::Unknown };
                End::Deleted(object.trouble())
            }
            _ if beyond_status && family.has_owner && object.owner().is_none() => {
                let (label, relabeller) = self.relabelled.take().unzip();
                writer = relabeller.unwrap_or(Writer::Unknown);
                End::Orphaned(label)
            }
            WorkStatus::Working => {
                return (!std::mem::replace(&mut self.has_worked, true))
                    .then_some((writer, Stage::Working(fact.at.since(self.born_at))));
            }
            WorkStatus::Waiting => {
                return (fact.extent() == Extent::Status).then_some((writer, Stage::Noticed));
            }
        };
        Some((
            writer,
            Stage::Ended {
                end,
                age: Some(fact.at.since(self.born_at)),
                has_worked: self.has_worked,
            },
        ))
    }
}
