//! The way of a finding into its incident, and out of it.

use super::{Engine, Outcome, State};
use crate::{
    core::{
        describe::Repeat,
        diagnose::{changes_before, inquire},
        incident::Newcomer,
        signal::{Detail, Difference},
    },
    model::{
        feed::Feed,
        finding::{Diagnosis, Ending, Finding},
        identity::Inquiry,
        object::{Document, Path},
        scope::Scope,
        time::Time,
        traffic::Estimate,
    },
};

impl Engine {
    /// `written` is the version that proved it.
    pub(super) fn open(
        &mut self,
        mut diagnosis: Diagnosis,
        repeat: &Repeat,
        written: Option<&Document<'_>>,
        feed: Option<Feed>,
    ) {
        let polled = self.state.traffic.polls.get(&diagnosis.object).cloned();
        let polled = polled.filter(|_| !diagnosis.pattern.is_unstored());
        let estimate = match (&repeat.trace.volume, &polled) {
            (Some(volume), _) => volume.estimate,
            (None, Some(_)) => Some(Estimate::Polled),
            (None, None) => (feed == Some(Feed::Metrics)).then_some(Estimate::Sampled),
        };
        if let Some(polled) = polled.as_ref().filter(|it| it.accounts.len() == 1) {
            diagnosis.users.clone_from(&polled.accounts);
        }
        let refined = self.close_rougher(&diagnosis, estimate);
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
        open.finding.opened_at = refined.unwrap_or(open.finding.opened_at);
        (open.finding.estimate, open.polled_rate) = (estimate, polled.map(|it| it.rate));
        self.estimated.extend(estimate.map(|_| open.finding.diagnosis.object.clone()));
        open.measure(open.finding.last_repeat_at, state.counts.total(), &self.config.timing);
        let (finding, store) = (&mut open.finding, &state.store);
        let alike = state.incidents.add(finding);
        let inquiry = written.and_then(|it| inquire(finding, repeat, it, store, alike.is_storm()));
        finding.identities = inquiry.iter().flat_map(|it| it.identities.clone()).collect();
        finding.team = store.teams.of(&finding.diagnosis.object, &store.objects);
        finding.has_known_start =
            self.sight.covers_start_of(finding, written, feed, &state.traffic);
        finding.changes_before = changes_before(finding, store);
        self.outcomes.push(Outcome::Opened(finding.clone(), alike));
        self.outcomes.extend(inquiry.filter(|_| self.is_live).map(Box::new).map(Outcome::Inquiry));
    }

    pub(super) fn identified(&mut self, Inquiry { object, finding, identities, .. }: &Inquiry) {
        let State { findings, store, .. } = &mut self.state;
        let Some(finding) = findings.get_mut(object, *finding) else { return };
        // The workload of a writer with a telling name is no news.
        let is_news = !finding.identities.is_empty();
        finding.identities = identities[..].into();
        finding.changes_before = changes_before(finding, store);
        self.outcomes.extend(is_news.then(|| Outcome::Identified(finding.clone())));
    }

    /// Closes the estimates of the same loop that know less. Returns when the first of them opened.
    fn close_rougher(&mut self, new: &Diagnosis, estimate: Option<Estimate>) -> Option<Time> {
        let State { now, findings, .. } = &mut self.state;
        self.estimated.retain(|id| findings.on(id).any(|it| it.estimate.is_some()));
        let is_rougher = |old: &Finding| {
            let Diagnosis { pattern, object, users, suspects, route, .. } = &*old.diagnosis;
            let may_be_it = |account| new.is_part_of(*pattern, object, account);
            let mut accounts = users.iter().chain(suspects).peekable();
            old.estimate > estimate
                && route.is_some()
                && if accounts.peek().is_some() {
                    accounts.map(Some).any(may_be_it)
                } else {
                    may_be_it(None)
                }
        };
        let scopes = self.estimated.iter().filter(|id| id.kind == new.object.kind).map(Scope::of);
        let rougher =
            scopes.flat_map(|it| findings.close_on(&it, *now, Ending::Refined, is_rougher));
        let rougher = Vec::from_iter(rougher);
        let opened_at = rougher.iter().map(|it| it.opened_at).min();
        self.closed(rougher);
        opened_at
    }

    pub(super) fn closed(&mut self, findings: Vec<Finding>) {
        for finding in findings {
            self.state.notes.close(&finding);
            let alike = self.state.incidents.remove(&finding);
            if let Some(alike) = alike {
                // It lives on in the finding that has taken its place.
                if finding.closed.is_none_or(|(_, ending)| ending != Ending::Refined) {
                    self.state.closed.push(self.state.charted(finding.clone()));
                }
                self.outcomes.push(Outcome::Closed(finding, alike));
            }
        }
    }
}
