//! The only place that groups findings.
//!
//! An incident is one loop, or one fault, however many objects show it. A storm is many findings
//! of one incident that are alike but for their objects.

mod drive;
mod ranking;
mod storm;

use std::{collections::BTreeSet, sync::Arc};

pub(crate) use drive::Newcomer;
use foldhash::HashMap;
pub(crate) use ranking::{Entry, Incident, Ranking};
pub(crate) use storm::{Alike, Likeness, Storms};

use crate::model::{
    cause::Code,
    finding::{Diagnosis, Finding, IncidentId, digest},
    object::{Kind, ObjectId},
    pattern::Pattern,
    tool::{is_built_in, is_default_name},
};

/// The objects of a namespace that a new finding is compared with.
const NEIGHBOURS: usize = 64;

/// One for each of its writers, with its cause. Kubernetes' own take part in all sorts of faults, so
/// they count only where there is no other. Without writers, its accounts stand in. A name that many
/// programs have is one writer only with one account or, where that is not known, within a namespace,
/// among the kinds of one maker, or in the very same loop.
///
/// An incident has one alert, so joining two faults would hide one of them.
pub(crate) fn keys(diagnosis: &Diagnosis) -> Vec<IncidentId> {
    let Diagnosis { managers, users, pattern, object, causes, .. } = diagnosis;
    // One pass that never rests makes all sorts of reads.
    let cause = if *pattern == Pattern::Reads { "reads" } else { diagnosis.cause_code() };
    let key = |words: &[&str]| IncidentId(digest(words.iter().copied().chain([cause])));
    let field = diagnosis.main_field();
    let same_loop =
        |by: &str| key(&[by, pattern.name(), &object.kind.group, &object.kind.name, &field]);
    let has_others = !managers.iter().all(|name| is_built_in(name));
    let writers = managers.iter().filter(|name| !(has_others && is_built_in(name)));
    let of_users = || Vec::from_iter(users.iter().map(|user| key(&["account", user])));
    let of_writer = |name: &Arc<str>| match (is_default_name(name), users.is_empty()) {
        (true, true) => vec![
            maker_of(&object.kind).map_or_else(|| same_loop(name), |maker| key(&[name, maker])),
            key(&[name, "in", &object.namespace]),
        ],
        (true, false) => of_users(),
        (false, _) => vec![key(&[name])],
    };
    let is_outage = causes.first().is_some_and(|cause| cause.code == Code::MetricUnavailable);
    match (managers.is_empty(), users.is_empty()) {
        (_, false) if diagnosis.route.is_some() => of_users(),
        (true, true) if is_outage => {
            vec![key(&[pattern.name(), &object.kind.group, &object.kind.name])]
        }
        (true, true) => vec![same_loop(&object.namespace)],
        (true, false) => of_users(),
        (false, _) => writers.flat_map(of_writer).collect(),
    }
}

/// The domain under which a custom kind is defined.
fn maker_of(kind: &Kind) -> Option<&str> {
    let start = kind.group.rmatch_indices('.').nth(1).map_or(0, |(dot, _)| dot + 1);
    kind.is_custom().then(|| &kind.group[start..])
}

/// The incident of a finding that has nothing in common with another.
pub(crate) fn own_incident(diagnosis: &Diagnosis) -> IncidentId {
    keys(diagnosis)[0]
}

/// Of the open findings.
#[derive(Debug, Default)]
pub(crate) struct Incidents {
    pub(crate) storms: Storms,
    /// For each of the [`keys`], the incident that its findings are in, and how many are open.
    joined: HashMap<IncidentId, (IncidentId, usize)>,
    by_namespace: HashMap<Arc<str>, BTreeSet<(ObjectId, u64)>>,
}

impl Incidents {
    /// Some of the objects that have a finding in this one's namespace.
    pub(crate) fn neighbours(&self, object: &ObjectId) -> impl Iterator<Item = &ObjectId> {
        self.by_namespace
            .get(&object.namespace)
            .into_iter()
            .flatten()
            .map(|(id, _)| id)
            .take(NEIGHBOURS)
    }

    /// The incident for a new finding that drives findings of the `partners`, and the others that
    /// become part of it.
    pub(crate) fn join(
        &mut self,
        diagnosis: &Diagnosis,
        mut partners: Vec<IncidentId>,
    ) -> (IncidentId, Vec<IncidentId>) {
        let keys = keys(diagnosis);
        partners.splice(..0, keys.iter().filter_map(|key| Some(self.joined.get(key)?.0)));
        let incident = partners.first().copied().unwrap_or(keys[0]);
        partners.retain(|other| *other != incident);
        if !partners.is_empty() {
            let merged = self.joined.values_mut().filter(|(id, _)| partners.contains(id));
            merged.for_each(|(id, _)| *id = incident);
        }
        (incident, partners)
    }

    /// Returns the findings that are like it, with it.
    pub(crate) fn add(&mut self, finding: &Finding) -> Alike {
        let object = &finding.diagnosis.object;
        for key in keys(&finding.diagnosis) {
            self.joined.entry(key).or_insert((finding.incident, 0)).1 += 1;
        }
        self.by_namespace
            .entry(object.namespace.clone())
            .or_default()
            .insert((object.clone(), finding.id));
        self.storms.add(&finding.diagnosis)
    }

    /// Returns the findings that were like it, and are left.
    pub(crate) fn remove(&mut self, finding: &Finding) -> Option<Alike> {
        let object = &finding.diagnosis.object;
        let neighbours = self.by_namespace.get_mut(&object.namespace)?;
        neighbours.take(&(object.clone(), finding.id))?;
        if neighbours.is_empty() {
            self.by_namespace.remove(&object.namespace);
        }
        for key in keys(&finding.diagnosis) {
            self.joined.entry(key).and_modify(|(_, open)| *open -= 1);
        }
        self.storms.remove(&finding.diagnosis)
    }

    /// Until then, a finding that takes the place of one that has closed stays in its incident.
    pub(crate) fn forget_closed(&mut self) {
        self.joined.retain(|_, (_, open)| *open > 0);
    }
}
