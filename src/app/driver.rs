//! Drives the engine for `run`, `scan` and `replay` alike, and makes their report.

use std::cmp::Reverse;

use foldhash::HashSet;

use crate::{
    core::{
        engine::{Engine, Outcome},
        state::Memory,
        view::View,
    },
    model::{
        config::Config, finding::Finding, namespaces::Namespaces, object::ObjectId,
        observation::Observation, query::Wishes, text::counted, time::Time,
    },
    output::{
        gaps,
        report::{Draft, Report, Why},
        silences,
    },
};

const MAX_BUSIEST: usize = 8;
const MAX_CLIENTS: usize = 10;
const MAX_EXPLAINED: usize = 20;

pub(super) struct Driver {
    engine: Engine,
}

impl Driver {
    /// Makes a driver whose reports include every closed finding.
    pub(super) fn for_replay(config: Config, wishes: Wishes) -> Self {
        Self { engine: Engine::new(config, wishes).keeping_closed(usize::MAX) }
    }

    /// Makes a driver whose reports include the last `max_closed` closed findings.
    pub(super) fn live(config: Config, wishes: Wishes, max_closed: usize) -> Self {
        Self { engine: Engine::new(config, wishes).keeping_closed(max_closed).live() }
    }

    pub(super) fn view(&self) -> View<'_> {
        self.engine.view()
    }

    pub(super) fn restore(
        &mut self,
        memory: Memory,
        namespaces: &Namespaces,
    ) -> (Vec<Outcome>, usize) {
        self.engine.restore(memory, namespaces)
    }

    pub(super) fn observe(&mut self, at: Time, observation: Observation<'_>) -> Vec<Outcome> {
        self.engine.observe(at, observation)
    }

    pub(super) fn report(&self, basis: String) -> Draft {
        let view = self.view();
        let (findings, others): (Vec<_>, Vec<_>) =
            view.reported().partition(|Finding { diagnosis: it, .. }| {
                view.is_wanted(&it.object, it.managers.iter().chain(&it.suspects).chain(&it.users))
            });
        let mut report = Report::default();
        (report.basis, report.now) = (basis, Some(view.now()));
        report.origin.cluster = view.cluster_name().map(Into::into);
        report.origin.version = view.minor_version().map(|minor| format!("1.{minor}"));
        if !others.is_empty() {
            report
                .notes
                .push(format!("The filters leave out {}.", counted(others.len(), "finding")));
        }
        if view.selects_nothing() {
            report
                .warnings
                .push("No object that was seen has the labels and the name asked for.".into());
        }
        report.busiest_writers =
            busiest(view.counts().writes_by_manager().into_iter(), MAX_BUSIEST);
        let existing = view
            .counts()
            .writes_by_object()
            .filter(|(object, _)| !view.counts().is_retired(object) && view.selects(object));
        let objects = busiest(existing, MAX_BUSIEST).into_iter();
        report.busiest_objects = objects.map(|(object, writes)| (object.clone(), writes)).collect();
        report.clients = view.clients();
        report.clients.retain(|client| view.has_client(client));
        report.clients.truncate(MAX_CLIENTS);
        report.candidates = view.candidates();
        if view.closed_left_out() > 0 {
            report.notes.push(format!(
                "It leaves out {} that closed earlier.",
                counted(view.closed_left_out(), "finding")
            ));
        }
        if view.counts().has_dropped_objects() {
            report.notes.push("Too many objects were written to follow them all, so the counts by object cover those that were busy lately.".into());
        }
        if view.has_relisted() && view.missed_changes() == 0 {
            report.notes.push("A watch had to list again. It found no change, but would not show an object that came and went.".into());
        }
        report.notes.extend(report.warnings.iter().cloned());
        report.silences = silences::sorted(view.silences());
        let found = findings.iter().chain(&others).map(|finding| &finding.diagnosis.object);
        report.why = view.is_asked_why().then(|| self.why(&found.collect(), &mut report.notes));
        if report.why.is_some() {
            report.blind_spots = gaps::blind_spots(view);
        }
        Draft { findings, severities: view.severities().clone(), rest: report }
    }

    /// Collects the verdicts for `--why`. `found` holds the objects that have a finding, which
    /// stands for what they own too.
    fn why(&self, found: &HashSet<&ObjectId>, notes: &mut Vec<String>) -> Why {
        let view = self.view();
        let explained =
            |objects: Vec<&ObjectId>| objects.into_iter().map(|id| view.verdicts_on(id)).collect();
        if let Some((query, objects)) = view.asked_about() {
            if objects.is_empty() {
                notes.push(format!(
                    "No object {query} was seen. Name one as KIND/NAME or KIND/NAMESPACE/NAME, or give --why alone for the busiest."
                ));
            }
            return Why { is_named: true, objects: explained(Vec::from_iter(objects)) };
        }

        let is_in_a_loop = |object| view.with_owners(object).any(|it| found.contains(&it));
        let others = view.counts().writes_by_object();
        let others = Vec::from_iter(others.filter(|(it, _)| view.selects(it) && !is_in_a_loop(it)));
        if others.len() > MAX_EXPLAINED {
            notes.push(format!(
                "{} had writes and no finding. `loopwatch scan` and `loopwatch replay` give the verdicts on any one with --why KIND/NAME.",
                counted(others.len(), "object")
            ));
        } else if others.is_empty() {
            notes.push("No object was written, apart from those in a loop.".into());
        }
        let busiest =
            busiest(others.into_iter(), MAX_EXPLAINED).into_iter().map(|(object, _)| object);
        Why { is_named: false, objects: explained(busiest.collect()) }
    }
}

fn busiest<T: Ord>(counts: impl Iterator<Item = (T, u64)>, most: usize) -> Vec<(T, u64)> {
    let mut ranked: Vec<_> = counts.map(|(item, count)| (Reverse(count), item)).collect();
    ranked.sort_unstable();
    ranked.into_iter().take(most).map(|(Reverse(count), item)| (item, count)).collect()
}
