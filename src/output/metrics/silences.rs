//! The series that say what is silenced, and until when.

use std::sync::Arc;

use super::{Family, catalog::*};
use crate::{
    model::silence::{Force, Silenced, Silencer},
    output::silences::{patterns, sorted},
};

const MAX_SILENCES: usize = 1_000;

/// Also returns how many silences have no series of their own.
pub(super) fn families(all: &[Silenced]) -> ([Family; 2], usize) {
    let count = |force: Force| all.iter().filter(|it| it.force == force).count() as u64;
    let end = |Silenced { by, silence, force }: Silenced| {
        let [rule, group, kind, namespace, name] = match &by {
            Silencer::Rule { number, .. } => [&*number.to_string(), "", "", "", ""].map(Arc::from),
            Silencer::Annotation(id) => {
                ["", &id.kind.group, &id.kind.name, &id.namespace, &id.name].map(Arc::from)
            }
        };
        let labels = vec![
            force.name().into(),
            rule,
            group,
            kind,
            namespace,
            name,
            patterns(&silence).into(),
        ];
        (labels, silence.until.map_or(f64::INFINITY, |end| end.millis() as f64 / 1e3))
    };
    let families = [
        SILENCES.with(Force::ALL.map(|force| (vec![force.name().into()], count(force)))),
        SILENCE_END.with_measures(sorted(all.to_vec()).into_iter().take(MAX_SILENCES).map(end)),
    ];
    (families, all.len().saturating_sub(MAX_SILENCES))
}
