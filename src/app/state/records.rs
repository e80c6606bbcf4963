//! Format 2 of the state file: a sequence of CBOR [`Record`]s. They are read one by one, so a record
//! that a newer release wrote costs only itself.
//!
//! The records hold the core's own types, so the names of their fields are the format. A renamed
//! field needs `#[serde(rename)]`, and a new one a default. The files in `tests/state` check that.

use std::{fmt, sync::Arc};

use ciborium::Value;
use serde::{Deserialize, Serialize};

use super::rescreen;
use crate::{
    core::{
        diagnose::withdraw_harmful_fixes,
        finding::Open,
        signal::{Beat, Signals, Sizing},
        state::Memory,
    },
    model::{
        feed::Feed,
        finding::Finding,
        object::ObjectId,
        scope::Scope,
        text::{and_list, counted},
        time::Time,
        verdict::Candidate,
    },
};

const MAX_NAMED: usize = 10;
/// Raise it when saved findings turn out to hold a secret or a harmful fix, and repair those.
const REVISION: u32 = 1;

/// `F` is a closed finding, or CBOR that has not been read yet.
#[derive(Serialize, Deserialize)]
pub(super) enum Record<F = SavedFinding> {
    Saved { at: Time, findings_opened: u64, closed: Vec<F> },
    Finding(Box<SavedFinding>),
    Signals(Scope, Arc<Signals>),
    Sizing(Scope, Arc<Sizing>),
    Candidate(Box<Candidate>),
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedFinding {
    #[serde(flatten)]
    pub(super) finding: Finding,
    pub(super) beat: Beat,
    pub(super) quiet_from: Time,
    pub(super) feed: Option<Feed>,
    #[serde(default)]
    pub(super) revision: u32,
}

impl SavedFinding {
    fn of(Open { finding, beat, quiet_from, feed, .. }: Open) -> Self {
        Self { finding, beat, quiet_from, feed, revision: REVISION }
    }

    fn open(mut self) -> Open {
        if self.revision < REVISION {
            rescreen::finding(&mut self.finding);
            let diagnosis = Arc::make_mut(&mut self.finding.diagnosis);
            withdraw_harmful_fixes(diagnosis);
            // The object is not at hand, so the finding keeps the harm that it had.
            diagnosis.restarts_pods = diagnosis.changes_a_template();
        }
        Open::new(self.finding, self.beat, self.quiet_from, self.feed)
    }
}

/// What has a pattern, a cause or a shape that this release does not know.
#[derive(Debug, Default, PartialEq)]
pub(super) struct LeftOut {
    /// The object of each open finding, where that can be read.
    open: Vec<Option<ObjectId>>,
    closed: usize,
    evidence: usize,
}

/// As much of an open finding's record as it takes to name it.
#[derive(Deserialize)]
enum Named {
    Finding { object: Option<ObjectId> },
}

pub(super) fn of(memory: &Memory) -> impl Iterator<Item = Record> {
    let closed = memory.closed.iter().cloned();
    let closed = closed.map(|it| Open::new(it, Beat::default(), Time::default(), None));
    let saved = Record::Saved {
        at: memory.now,
        findings_opened: memory.findings_opened,
        closed: closed.map(SavedFinding::of).collect(),
    };
    let findings = memory.findings.iter().cloned().map(SavedFinding::of);
    let (signals, sizings) = (memory.signals.iter().cloned(), memory.sizings.iter().cloned());
    std::iter::once(saved)
        .chain(findings.map(|finding| Record::Finding(finding.into())))
        .chain(signals.map(|(scope, signals)| Record::Signals(scope, signals)))
        .chain(sizings.map(|(scope, sizing)| Record::Sizing(scope, sizing)))
        .chain(memory.candidates.iter().map(|it| Record::Candidate(it.clone().into())))
}

pub(super) fn add(record: Record, memory: &mut Memory) {
    match rescreen::evidence(record) {
        Record::Saved { at, findings_opened, closed } => {
            (memory.now, memory.findings_opened) = (at, findings_opened);
            memory.closed = closed.into_iter().map(|saved| saved.open().finding).collect();
        }
        Record::Finding(saved) => memory.findings.push(saved.open()),
        Record::Signals(scope, signals) => memory.signals.push((scope, signals)),
        Record::Sizing(scope, sizing) => memory.sizings.push((scope, sizing)),
        Record::Candidate(candidate) => memory.candidates.push(*candidate),
    }
}

/// `None` unless the bytes are a state in format 2.
pub(super) fn decode(mut bytes: &[u8]) -> Option<(Memory, LeftOut)> {
    let (mut memory, mut left_out) = (Memory::default(), LeftOut::default());
    let first: Record<Value> = ciborium::from_reader(&mut bytes).ok()?;
    let Record::Saved { at, findings_opened, closed: all } = first else { return None };
    let closed = Vec::from_iter(all.iter().filter_map(|finding| finding.deserialized().ok()));
    left_out.closed = all.len() - closed.len();
    add(Record::Saved { at, findings_opened, closed }, &mut memory);
    while !bytes.is_empty() {
        let record: Value = ciborium::from_reader(&mut bytes).ok()?;
        match record.deserialized().map_err(|_| record.deserialized()) {
            Ok(known) => add(known, &mut memory),
            Err(Ok(Named::Finding { object })) => left_out.open.push(object),
            Err(Err(_)) => left_out.evidence += 1,
        }
    }
    Some((memory, left_out))
}

impl LeftOut {
    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// "1 open finding (on ConfigMap shop/a) and 2 records of evidence"
impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut objects =
            Vec::from_iter(self.open.iter().flatten().take(MAX_NAMED).map(ToString::to_string));
        let unnamed = self.open.len() - objects.len();
        objects.extend((unnamed > 0).then(|| counted(unnamed, "other object")));
        let parts = [
            (self.open.len(), "open finding", format!(" (on {})", and_list(objects))),
            (self.closed, "closed finding", String::new()),
            (self.evidence, "record", " of evidence".into()),
        ];
        let parts = parts.into_iter().filter(|(count, ..)| *count > 0);
        f.write_str(&and_list(parts.map(|(count, noun, rest)| counted(count, noun) + &rest)))
    }
}
