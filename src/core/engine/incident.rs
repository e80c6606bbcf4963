//! The way of a finding into its incident, and out of it.

use super::{Engine, Outcome};
use crate::{
    core::{
        describe::Repeat,
        diagnose::inquire,
        incident::Newcomer,
        signal::{Detail, Difference},
    },
    model::{
        feed::Feed,
        finding::{Diagnosis, Finding},
        object::{Document, Path},
        scope::Scope,
    },
};

impl Engine {
    /// `written` is the version that proved it.
    pub(super) fn open(
        &mut self,
        diagnosis: Diagnosis,
        repeat: &Repeat,
        written: Option<&Document<'_>>,
        feed: Option<Feed>,
    ) {
        let state = &mut self.state;
        self.lineage.add(&diagnosis.object, &state.store.objects);
        let newcomer = Newcomer {
            diagnosis: &diagnosis,
            marks: &repeat.trace.marks,
            period: repeat.beat.period(),
            copies_a_version: match repeat.trace.detail {
                Detail::Fresh { difference: Difference::Version, .. } => true,
                Detail::Fresh { .. } => {
                    repeat.field.as_ref().is_some_and(Path::is_copied_generation)
                }
                _ => false,
            },
            is_kin: &|other| {
                state.store.objects.are_kin(&diagnosis.object, other)
                    || written.is_some_and(|written| written.mentions(&other.name))
            },
        };
        let neighbours =
            state.incidents.neighbours(&diagnosis.object).flat_map(|id| state.findings.on(id));
        let partners = neighbours.filter(|other| newcomer.drives(other, &self.config.timing));
        let partners = Vec::from_iter(partners.map(|other| other.incident));
        let (incident, merged) = state.incidents.join(&diagnosis, partners);
        if !merged.is_empty() {
            state.findings.move_to(incident, &merged);
            state.closed.move_to(incident, &merged);
        }
        let trail =
            state.trails.take(&Scope::of(&diagnosis.object), repeat.pattern, repeat.field.as_ref());
        let open = state.findings.open(diagnosis, incident, repeat, trail, state.now, feed);
        if let Some(closed_at) = state.closed.last_on(&open.finding.diagnosis.object) {
            open.begin_after(closed_at, &self.config.timing);
        }
        open.measure(open.finding.last_repeat_at, state.counts.total(), &self.config.timing);
        let inquiry = written.and_then(|it| inquire(&open.finding, repeat, it, &state.store));
        open.finding.identities = inquiry.iter().flat_map(|it| it.identities.clone()).collect();
        let alike = state.incidents.add(&open.finding);
        self.outcomes.push(Outcome::Opened(open.finding.clone(), alike));
        self.outcomes.extend(inquiry.filter(|_| self.is_live).map(Box::new).map(Outcome::Inquiry));
    }

    pub(super) fn closed(&mut self, findings: Vec<Finding>) {
        for finding in findings {
            self.state.notes.close(&finding);
            let alike = self.state.incidents.remove(&finding);
            if let Some(alike) = alike {
                self.state.closed.push(self.state.charted(finding.clone()));
                self.outcomes.push(Outcome::Closed(finding, alike));
            }
        }
    }
}
