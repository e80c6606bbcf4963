//! What the engine carries over a restart: the open findings and the evidence so far.
//!
//! The objects are left out, since a list brings them back. No value that may be secret is in it.

use std::{io, sync::Arc};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Autoscalers, Engine, Evidence, Findings};
use crate::model::{
    config::Subject,
    finding::{Diagnosis, Ending, Finding},
    object::ObjectId,
    time::Time,
};

/// It shares its content with the engine, so it is quick to take, and another thread can encode it.
/// A change to any type inside it is a change to the state file's format.
#[derive(Serialize, Deserialize)]
pub(crate) struct Memory {
    now: Time,
    evidence: HashMap<ObjectId, Arc<Evidence>>,
    autoscalers: Autoscalers,
    findings: Findings,
}

impl Memory {
    pub(crate) fn write_to(&self, out: impl io::Write) -> io::Result<()> {
        ciborium::into_writer(self, out).map_err(|error| match error {
            ciborium::ser::Error::Io(error) => error,
            other => io::Error::other(other),
        })
    }
}

impl Engine {
    pub(crate) fn remember(&self) -> Memory {
        let state = &self.state;
        Memory {
            now: state.now,
            evidence: state.evidence.clone(),
            autoscalers: state.autoscalers.ailing(),
            findings: state.findings.clone(),
        }
    }

    /// Returns the time of the memory. Each kind in it counts as blind until it has been listed.
    pub(crate) fn recall(&mut self, bytes: &[u8]) -> io::Result<Time> {
        let memory: Memory = ciborium::from_reader(bytes)
            .map_err(|_| io::Error::other("its content is not loopwatch's state"))?;
        let state = &mut self.state;
        (state.now, state.evidence, state.autoscalers, state.findings) =
            (memory.now, memory.evidence, memory.autoscalers, memory.findings);
        state.closed_at = memory.now;
        state.unweighed_bytes = state.weights().map(|(_, bytes)| bytes).sum();
        state.findings.recount();
        Ok(memory.now)
    }

    /// Drops the recalled findings that today's settings would not open, and returns their number.
    pub(crate) fn drop_unwanted_findings(&mut self, namespace: Option<&str>) -> usize {
        let is_unwanted = |finding: &Finding| {
            let Diagnosis { object, managers, pattern, fields, .. } = &*finding.diagnosis;
            let ignores = |field| {
                self.config.ignores(Subject { object, managers, field, pattern: Some(*pattern) })
            };
            let is_elsewhere = !object.namespace.is_empty()
                && namespace.is_some_and(|name| *name != *object.namespace);
            is_elsewhere || (ignores(fields.first()) && fields.iter().map(Some).all(ignores))
        };
        self.state.findings.close_all(self.state.now, Ending::Silenced, is_unwanted).len()
    }
}
