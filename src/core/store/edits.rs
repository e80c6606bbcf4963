//! Remembers recent rollouts, new revisions and edits by people and GitOps tools, so that a finding
//! can say what changed just before its loop.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;

use crate::{
    core::fact::{Deed, Fact},
    model::{
        object::{Document, ObjectId, Path},
        time::Time,
        tool::Source,
        writer::Role,
    },
};

const MAX_PER_OBJECT: usize = 6;
/// A recording begins by adding objects that are much older.
const FRESH: Duration = Duration::from_mins(1);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Change {
    Created,
    /// Of a workload's pod template, whoever made it.
    Rollout,
    /// An application, a Kustomization or a HelmRelease has taken up another revision.
    Revision,
    /// Two steps of the field's path.
    Field(Path),
}

#[derive(Debug)]
pub(crate) struct Edit {
    pub(crate) change: Change,
    pub(crate) at: Time,
    pub(crate) writer: Option<Arc<str>>,
}

/// Each writer's change is kept for its last two times. So one that repeats with a loop is no longer there,
/// from before the loop, by the time that the loop is proven.
#[derive(Debug, Default)]
pub(crate) struct Edits(HashMap<ObjectId, Vec<Edit>>);

fn changes_in(fact: &Fact, object: &Document<'_>) -> Vec<Change> {
    let is_workload = object.id.kind.is_workload();
    let is_declared = fact.writer.is(Role::GitOps) || fact.writer.is(Role::Command);
    let is_fresh = || object.created_at().is_some_and(|at| at.distance(fact.at) <= FRESH);
    let change_of = |path: &Path| match path {
        _ if is_workload && path.starts_with(&["spec", "template"]) => Some(Change::Rollout),
        _ if Source::takes_a_revision(&object.id.kind, path) => Some(Change::Revision),
        _ if !is_declared || path.is_status() || path.is_metadata() => None,
        _ => Some(Change::Field(path.segments().take(2).cloned().collect())),
    };
    let mut changes = match &fact.deed {
        Deed::Created if (is_workload || is_declared) && is_fresh() => vec![Change::Created],
        Deed::Changed(write) => write.changes.iter().filter_map(|it| change_of(&it.path)).collect(),
        _ => Vec::new(),
    };
    changes.dedup();
    changes
}

impl Edits {
    /// `id` is the object's, as the store shares it.
    pub(crate) fn note(&mut self, id: &ObjectId, fact: &Fact, object: &Document<'_>) {
        for change in changes_in(fact, object).into_iter().take(MAX_PER_OBJECT) {
            let edits = self.0.entry(id.clone()).or_default();
            let is_alike =
                |it: &Edit| it.change == change && it.writer.as_ref() == fact.writer.name();
            let mut alike = edits.iter().enumerate().filter(|(_, it)| is_alike(it));
            let outdated = alike.next().filter(|_| alike.next().is_some()).map(|(place, _)| place);
            if let Some(place) = outdated.or((edits.len() == MAX_PER_OBJECT).then_some(0)) {
                edits.remove(place);
            }
            edits.reserve_exact(1);
            edits.push(Edit { change, at: fact.at, writer: fact.writer.name().cloned() });
        }
    }

    /// Oldest first.
    pub(crate) fn of(&self, id: &ObjectId) -> &[Edit] {
        self.0.get(id).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&ObjectId, &Vec<Edit>)> {
        self.0.iter()
    }

    pub(crate) fn remove(&mut self, id: &ObjectId) {
        self.0.remove(id);
    }

    pub(crate) fn forget_before(&mut self, time: Time) {
        self.0.retain(|_, edits| edits.last().is_some_and(|last| last.at >= time));
    }
}
