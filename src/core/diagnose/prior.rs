//! Finds what changed just before a loop began: the writer's workload, or the object's declaration.

use std::{sync::Arc, time::Duration};

use crate::{
    core::store::{Change, Edit, Store},
    model::{
        finding::Finding,
        object::{ObjectId, Path},
        pattern::Pattern,
        prior_change::PriorChange,
        time::Time,
        tool::is_named_after,
    },
};

/// A change counts for this long, and for two of the loop's periods more.
const SHORTLY: Duration = Duration::from_mins(10);
/// A GitOps tool notes a revision when its sync is over, by when the loop may have begun.
const SYNC: Duration = Duration::from_secs(30);
const MAX_CHANGES: usize = 3;

/// The latest first. Nothing came just before a loop that may be older than what was seen of it.
pub(crate) fn changes_before(finding: &Finding, store: &Store) -> Arc<[PriorChange]> {
    let Some((began, _)) = finding.load.span.filter(|_| finding.has_known_start) else {
        return [].into();
    };
    let earliest = began.minus(SHORTLY + 2 * finding.period);
    let is_shortly_before = |Edit { change, at, .. }: &&Edit| {
        let latest = if *change == Change::Revision { began.plus(SYNC) } else { began };
        (earliest..=latest).contains(at)
    };
    let told = |id: &ObjectId, at: Time, story| PriorChange {
        at,
        object: id.clone(),
        story,
        is_writers_rollout: false,
    };
    // Each finding of a storm goes through every workload, so the times are compared before the names.
    let of_writers = store.edits.iter().filter_map(|(id, edits)| {
        let mut edits = edits.iter().rev().filter(is_shortly_before);
        let edit = edits.find(|it| matches!(it.change, Change::Created | Change::Rollout))?;
        let link = id.kind.is_workload().then(|| link_to_writer(id, finding))??;
        let is_writers_rollout = edit.change == Change::Rollout;
        let deed = if is_writers_rollout { "rolled out" } else { "was created" };
        let change = told(id, edit.at, format!("{id}, {link}, {deed}"));
        Some(PriorChange { is_writers_rollout, ..change })
    });
    let of_declaration = declaring(finding, store).filter_map(|id| {
        let mut edits = store.edits.of(&id).iter().rev().filter(is_shortly_before);
        let edit = edits.find(|edit| !is_part_of_loop(&id, edit, finding))?;
        Some(told(&id, edit.at, declared(&id, edit)))
    });
    let mut changes = Vec::from_iter(of_writers.chain(of_declaration));
    changes.sort_by(|a, b| (b.at, &a.object).cmp(&(a.at, &b.object)));
    changes.dedup_by(|a, b| a.object == b.object);
    changes.into_iter().take(MAX_CHANGES).collect()
}

/// Why the workload is taken to be one of the writers.
fn link_to_writer(id: &ObjectId, finding: &Finding) -> Option<&'static str> {
    let traced = finding.identities.iter().find(|it| it.workloads.iter().any(|it| it.is(id)));
    let has_name = finding.diagnosis.managers.iter().any(|name| is_named_after(&id.name, name));
    match traced {
        Some(identity) if identity.is_certain() => Some("which runs the writer"),
        _ if has_name => Some("which has the writer's name"),
        _ => traced.and(Some("which may run the writer")),
    }
}

/// The object, and those that say how it should be.
fn declaring<'a>(finding: &'a Finding, store: &'a Store) -> impl Iterator<Item = ObjectId> {
    let (object, sources) = (&finding.diagnosis.object, &finding.diagnosis.sources);
    let scalers = store.index.hpas_of(object).flat_map(|it| it.owner.iter().chain([&it.id]));
    let appliers = sources.iter().filter_map(|it| Some(&store.index.settings_of(it, object)?.id));
    scalers.chain(appliers).cloned().chain(store.objects.with_owners(object))
}

fn is_part_of_loop(id: &ObjectId, edit: &Edit, finding: &Finding) -> bool {
    let diagnosis = &finding.diagnosis;
    let touches = |edited: &Path| {
        diagnosis.fields.iter().any(|field| field.is_within(edited) || edited.is_within(field))
    };
    let takes_part = |name| diagnosis.managers.contains(name) || diagnosis.suspects.contains(name);
    *id == diagnosis.object
        && match &edit.change {
            _ if diagnosis.pattern == Pattern::Recreate => true,
            _ if !edit.writer.iter().all(takes_part) => false,
            Change::Rollout => touches(&Path::of(&["spec", "template"])),
            Change::Field(path) => touches(path),
            Change::Created | Change::Revision => false,
        }
}

fn declared(id: &ObjectId, Edit { change, writer, .. }: &Edit) -> String {
    let who = writer.as_deref().unwrap_or("an unrecorded writer");
    match change {
        Change::Created => format!("{who} created {id}"),
        Change::Rollout => format!("{who} changed the pod template of {id}"),
        Change::Revision => format!("{id} took up a new revision"),
        Change::Field(path) => format!("{who} changed {path} of {id}"),
    }
}
