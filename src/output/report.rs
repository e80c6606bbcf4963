//! What `scan`, `replay`, `explain` and the live page show, before it takes a form.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use super::{Likeness, STORM_SIZE};
use crate::{
    core::engine::Hunch,
    model::{
        finding::{Diagnosis, Finding},
        object::ObjectId,
        pattern::Pattern,
        text::counted,
    },
};

/// A diagnosis, and the loop behind it unless it comes from a manifest.
pub(crate) struct Entry {
    pub(super) diagnosis: Arc<Diagnosis>,
    pub(super) finding: Option<Finding>,
}

impl Entry {
    pub(super) fn summary(&self) -> String {
        self.finding.as_ref().map_or_else(|| format!("{}.", self.diagnosis.story), Finding::summary)
    }

    /// Sorts the worst first: open before closed, then by harm, then by speed.
    fn rank(&self) -> impl Ord + use<> {
        let Diagnosis { pattern, fields, object, .. } = &*self.diagnosis;
        let harm = match pattern {
            _ if fields.iter().any(|field| field.restarts_pods()) => 4,
            _ if fields.iter().any(|field| field.is_replicas()) => 3,
            Pattern::Runaway | Pattern::Blind | Pattern::Recreate => 3,
            Pattern::Fight | Pattern::Growth => 2,
            Pattern::Noop | Pattern::Silent | Pattern::Stuck => 0,
            _ => 1,
        };
        let finding = self.finding.as_ref();
        (
            finding.is_some_and(|f| f.closed.is_some()),
            Reverse(harm),
            finding.map(|f| f.period),
            object.clone(),
        )
    }
}

impl From<Finding> for Entry {
    fn from(finding: Finding) -> Self {
        Self { diagnosis: finding.diagnosis.clone(), finding: Some(finding) }
    }
}

impl From<Diagnosis> for Entry {
    fn from(diagnosis: Diagnosis) -> Self {
        Self { diagnosis: Arc::new(diagnosis), finding: None }
    }
}

/// One finding, or a storm of them.
pub(super) struct Incident<'a> {
    pub(super) example: &'a Entry,
    /// The storm in words, and its objects.
    pub(super) storm: Option<(String, Vec<String>)>,
}

#[derive(Default)]
pub(crate) struct Report {
    pub(super) entries: Vec<Entry>,
    /// Things that repeat but are not proven.
    pub(crate) hunches: Vec<Hunch>,
    pub(crate) busiest_writers: Vec<(Arc<str>, u64)>,
    pub(crate) busiest_objects: Vec<(ObjectId, u64)>,
    /// What was looked at, and what may have been missed, in sentences.
    pub(crate) notes: Vec<String>,
}

impl Report {
    pub(crate) fn of(entries: impl IntoIterator<Item = impl Into<Entry>>) -> Self {
        let mut entries: Vec<Entry> = entries.into_iter().map(Into::into).collect();
        entries.sort_by_cached_key(Entry::rank);
        Self { entries, ..Self::default() }
    }

    pub(crate) fn is_clean(&self) -> bool {
        self.entries.is_empty()
    }

    /// "2 findings"
    pub(crate) fn headline(&self) -> String {
        if self.is_clean() { "No findings".into() } else { counted(self.entries.len(), "finding") }
    }

    pub(super) fn incidents<'a>(&'a self) -> Vec<Incident<'a>> {
        let mut alike: BTreeMap<Likeness, Vec<String>> = BTreeMap::new();
        // Each manifest needs its own fix.
        for entry in self.entries.iter().filter(|entry| entry.finding.is_some()) {
            alike
                .entry(Likeness::of(&entry.diagnosis))
                .or_default()
                .push(entry.diagnosis.object.qualified_name());
        }
        alike.retain(|_, names| names.len() >= STORM_SIZE);
        let incident = |example: &'a Entry| {
            let likeness = Likeness::of(&example.diagnosis);
            let storm = match alike.get_mut(&likeness).map(std::mem::take) {
                Some(names) if names.is_empty() => return None,
                names => names.map(|names| (likeness.describe(names.len()), names)),
            };
            Some(Incident { example, storm })
        };
        self.entries.iter().filter_map(incident).collect()
    }
}
