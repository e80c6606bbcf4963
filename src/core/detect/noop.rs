//! `noop`: writes that change only resourceVersion and managedFields.
//! `silent`: the same, where the server does not even store them.

use serde::{Deserialize, Serialize};

use super::{
    Repeat,
    history::History,
    regulars,
    rhythm::{self, FEW},
};
use crate::{
    core::fact::{Extent, Write},
    model::{
        config::Timing,
        finding::Mark,
        pattern::Pattern,
        time::Time,
        writer::{Role, Writer},
    },
};

/// Kubernetes' own idle writes are left out. Where HPAs are stored as autoscaling/v1, the HPA
/// controller makes one for a healthy HPA whenever an external reading stays the same.
pub(super) fn is_needless(write: &Write) -> bool {
    write.extent == Extent::None && !write.writer.is(Role::BuiltIn)
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Noop(History<Writer>);

impl Noop {
    pub(super) fn weight(&self) -> usize {
        self.0.weight()
    }

    pub(super) fn observe(
        &mut self,
        write: &Write,
        revisions: &History<Writer>,
        needs_heat: bool,
        timing: &Timing,
    ) -> Repeat {
        self.0.push(write.at, write.writer.clone(), timing);
        // Appliers that take turns each keep a beat of their own.
        let own = times_of(&write.writer, &self.0);
        let start = rhythm::start(&own, FEW);
        let run = self.0.run(start, timing);
        let regular = if needs_heat {
            rhythm::is_hot(&own, FEW, timing)
        } else {
            rhythm::is_steady(&own, FEW, timing) || rhythm::is_within(&own, FEW, timing.prompt)
        };
        // An idle write beside each real one is a side effect of whatever the real ones are.
        let incidental = rhythm::interleaves(&times_of(&write.writer, revisions), &own);

        let recent =
            self.0.events().iter().filter(|(at, _)| *at >= start).map(|(_, writer)| writer);
        Repeat {
            pattern: Pattern::Noop,
            field: None,
            beats: self.0.times(),
            marks: self.0.marks(|at, writer| [Mark::new(at, writer, None)]),
            count: run.events,
            sides: regulars(recent),
            proven: regular && !incidental && run.lasted > timing.burst,
        }
    }
}

fn times_of(writer: &Writer, history: &History<Writer>) -> Vec<Time> {
    history.events().iter().filter(|(_, by)| by == writer).map(|(at, _)| *at).collect()
}
