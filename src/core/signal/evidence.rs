//! The signals of every scope. They are shared with a state file that is being saved.

use std::sync::Arc;

use foldhash::HashMap;

use super::{
    Signals, clients::Clients, events::Events, outages::Outages, resyncs::Resyncs, sizing::Sizing,
};
use crate::model::{hpa::Hpa, scope::Scope};

#[derive(Debug, Default)]
pub(crate) struct Evidence {
    /// Only for the scopes in which something may repeat.
    signals: HashMap<Scope, Arc<Signals>>,
    /// For every HPA, as long as it exists.
    pub(crate) sizings: HashMap<Scope, Arc<Sizing>>,
    pub(crate) clients: Clients,
    pub(crate) events: Events,
    pub(crate) resyncs: Resyncs,
    pub(crate) outages: Outages,
    /// What the signals have gained since they were last weighed.
    pub(crate) unweighed_bytes: usize,
}

impl Evidence {
    pub(crate) fn restored(
        signals: Vec<(Scope, Arc<Signals>)>,
        sizings: Vec<(Scope, Arc<Sizing>)>,
    ) -> Self {
        Self {
            unweighed_bytes: signals.iter().map(|(_, signals)| signals.weight()).sum(),
            signals: signals.into_iter().collect(),
            sizings: sizings.into_iter().collect(),
            ..Self::default()
        }
    }

    /// The only way to add to the signals, so that nothing escapes the budget.
    pub(crate) fn update<T>(&mut self, scope: &Scope, update: impl FnOnce(&mut Signals) -> T) -> T {
        let before = self.get(scope).map_or(0, Signals::weight);
        let signals = Arc::make_mut(self.signals.entry(scope.clone()).or_default());
        let result = update(signals);
        self.unweighed_bytes += signals.weight().saturating_sub(before);
        result
    }

    /// That of an earlier HPA with this name does not carry over.
    pub(crate) fn sizing_of(&mut self, hpa: &Hpa, uid: &str) -> &mut Sizing {
        let new = || Arc::new(Sizing::of(hpa, uid));
        let sizing = self.sizings.entry(Scope::of(&hpa.id)).or_insert_with(new);
        if sizing.uid != uid {
            *sizing = new();
        }
        Arc::make_mut(sizing)
    }

    pub(crate) fn get(&self, scope: &Scope) -> Option<&Signals> {
        self.signals.get(scope).map(Arc::as_ref)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&Scope, &Arc<Signals>)> {
        self.signals.iter()
    }

    pub(crate) fn remove(&mut self, scope: &Scope) {
        self.signals.remove(scope);
    }

    pub(crate) fn retain(&mut self, is_needed: impl Fn(&Scope, &Signals) -> bool) {
        self.signals.retain(|scope, signals| is_needed(scope, signals));
    }
}
