//! What an annotation that silences an object, or a whole namespace, does to findings and verdicts.

use super::{Engine, State};
use crate::model::{
    finding::{Ending, Finding},
    object::Document,
    scope::Scope,
};

impl Engine {
    pub(super) fn read_silence(&mut self, object: &Document<'_>) {
        let State { now, store, findings, candidates, notes, .. } = &mut self.state;
        if !store.silences.read(object) {
            return;
        }
        let mut scopes = vec![Scope::of(&object.id)];
        if object.id.kind.is_namespace() {
            let found = findings.iter().map(|finding| &finding.diagnosis.object);
            let ids = found.chain(candidates.iter().map(|candidate| &candidate.object));
            let ids = ids.chain(notes.scopes().map(Scope::object));
            scopes.extend(ids.filter(|id| id.namespace == object.id.name).map(Scope::of));
        }
        let mut closed = Vec::new();
        for scope in scopes {
            let silenced = store.silences.on(scope.object(), *now);
            candidates.end(&scope, |candidate| silenced.contains(&candidate.pattern));
            notes.silence_only(&scope, &silenced);
            let is_silenced = |finding: &Finding| silenced.contains(&finding.diagnosis.pattern);
            closed.extend(findings.close_on(&scope, *now, Ending::Silenced, is_silenced));
        }
        self.closed(closed);
    }
}
