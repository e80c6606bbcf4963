//! Reads a state file's records one by one, so that one which a newer release wrote costs only itself.

use std::fmt;

use ciborium::Value;
use serde::Deserialize;

use super::{
    form, rescreen,
    schema::{self, Record},
    version_1,
};
use crate::{
    core::state::Memory,
    model::{
        object::{Kind, ObjectId},
        text::{and_list, counted},
    },
};

const MAX_NAMED: usize = 10;

/// What has a pattern, a cause or a shape that this release does not know.
#[derive(Debug, Default, PartialEq)]
pub(super) struct LeftOut {
    /// The object of each, where that can be read.
    open: Vec<Option<ObjectId>>,
    closed: usize,
    evidence: usize,
}

/// The first record, with its closed findings still unread.
#[derive(Deserialize)]
enum Head {
    Saved { at: i64, findings_opened: u64, closed: Vec<Value> },
}

/// As much of an open finding's record as it takes to name it.
#[derive(Deserialize)]
enum Named {
    Finding { object: Option<schema::ObjectId> },
}

/// `None` unless it is a state in format 2.
pub(super) fn decode(mut bytes: &[u8]) -> Option<(Memory, LeftOut)> {
    let (mut memory, mut left_out) = (Memory::default(), LeftOut::default());
    let Head::Saved { at, findings_opened, closed } = ciborium::from_reader(&mut bytes).ok()?;
    form::add_to(&mut memory, Record::Saved { at, findings_opened, closed: Vec::new() })?;
    for finding in closed {
        let mut finding = finding.deserialized().ok();
        finding.iter_mut().for_each(rescreen::finding);
        match finding.and_then(form::closed_finding) {
            Some(finding) => memory.closed.push(finding),
            None => left_out.closed += 1,
        }
    }
    while !bytes.is_empty() {
        let record = ciborium::from_reader(&mut bytes).ok()?;
        add(&record, &mut memory, &mut left_out);
    }
    Some((memory, left_out))
}

/// `None` unless it is a state in format 1.
pub(super) fn decode_version_1(bytes: &[u8]) -> Option<(Memory, LeftOut)> {
    let (mut memory, mut left_out) = (Memory::default(), LeftOut::default());
    for record in ciborium::from_reader::<version_1::Memory, _>(bytes).ok()?.migrate() {
        add(&Value::serialized(&record).ok()?, &mut memory, &mut left_out);
    }
    Some((memory, left_out))
}

fn add(record: &Value, memory: &mut Memory, left_out: &mut LeftOut) {
    if record
        .deserialized()
        .ok()
        .and_then(|known| form::add_to(memory, rescreen::record(known)))
        .is_some()
    {
        return;
    }
    match record.deserialized() {
        Ok(Named::Finding { object }) => left_out.open.push(object.map(|id| {
            ObjectId::new(Kind::new(&id.kind.group, &id.kind.name), &id.namespace, &id.name)
        })),
        Err(_) => left_out.evidence += 1,
    }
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
