//! One fact as a part of a loop: which loops it belongs to, and what may be shown of it.

use std::{cell::OnceCell, sync::Arc};

use serde_json::Value;

use crate::{
    core::{
        fact::{Change, Deed, Effect, Extent, Fact},
        signal::shown_values,
    },
    model::{
        history::{Action, Fate, FieldChange, Written},
        object::{Document, Path},
        pattern::Pattern,
        text::shortened,
        time::Time,
        writer::Writer,
    },
};

const MAX_CHANGES: usize = 8;
const MAX_FIELD_BYTES: usize = 200;
/// Once the changes of a write take this much, the rest are left out.
const MAX_BYTES: usize = 1 << 10;
/// A longer value is revealed from a little before the first difference on.
const MAX_REVEALED_BYTES: usize = 400;
const CONTEXT_BYTES: usize = 40;

pub(crate) struct Step<'a> {
    fact: &'a Fact,
    object: &'a Document<'a>,
    /// It is judged as a member of a family, and not by itself.
    is_member: bool,
    fate: Option<Fate>,
    reveals: bool,
    /// The fields that loop, or may.
    foremost: Vec<Path>,
    written: OnceCell<Arc<Written>>,
    bytes: OnceCell<usize>,
}

impl<'a> Step<'a> {
    pub(crate) fn new(fact: &'a Fact, object: &'a Document<'a>, foremost: Vec<Path>) -> Self {
        Self {
            fact,
            object,
            is_member: false,
            fate: None,
            reveals: false,
            foremost,
            written: OnceCell::new(),
            bytes: OnceCell::new(),
        }
    }

    pub(crate) fn of_member(self, fate: Option<Fate>) -> Self {
        Self { is_member: true, fate, ..self }
    }

    /// Nothing of a Secret is revealed, as its annotations can hold its data too.
    pub(crate) fn revealing(self, reveals: bool) -> Self {
        Self { reveals: reveals && !self.object.id.kind.is_secret(), ..self }
    }

    pub(crate) fn at(&self) -> Time {
        self.fact.at
    }

    pub(crate) fn object(&self) -> &Document<'a> {
        self.object
    }

    pub(crate) fn is_part_of(&self, pattern: Pattern, fields: &[Path]) -> bool {
        match (pattern, &self.fact.deed) {
            (Pattern::Spawn, _) => self.is_member,
            _ if self.is_member => false,
            (Pattern::Recreate, deed) => matches!(deed, Deed::Created | Deed::Deleted),
            (Pattern::Silent, deed) => matches!(deed, Deed::NotStored(_)),
            (Pattern::Rejected, deed) => matches!(deed, Deed::Refused(..)),
            (Pattern::Noop, _) => self.fact.extent() == Extent::None,
            _ => pattern.is_loop() && self.changes().iter().any(|change| touches(change, fields)),
        }
    }

    pub(crate) fn writer(&self) -> &Writer {
        &self.fact.writer
    }

    pub(crate) fn stored_bytes(&self) -> usize {
        match self.fact.deed {
            Deed::Created | Deed::Changed(_) => *self.bytes.get_or_init(|| self.object.bytes()),
            _ => 0,
        }
    }

    pub(crate) fn written(&self) -> Arc<Written> {
        self.written.get_or_init(|| Arc::new(self.describe())).clone()
    }

    fn changes(&self) -> &[Change] {
        if let Deed::Changed(write) = &self.fact.deed { &write.changes } else { &[] }
    }

    fn describe(&self) -> Written {
        let mut ordered = Vec::from_iter(self.changes());
        ordered.sort_by_key(|it| {
            (!touches(it, &self.foremost), it.path.is_status(), it.path.is_metadata())
        });
        let (mut changes, mut bytes) = (Vec::new(), 0);
        for change in ordered.iter().take(MAX_CHANGES) {
            let change = self.describe_change(change);
            bytes += change.weight();
            changes.push(change);
            if bytes >= MAX_BYTES {
                break;
            }
        }
        changes.shrink_to_fit();
        Written {
            at: self.fact.at,
            writer: self.fact.writer.clone(),
            action: match self.fact.deed {
                Deed::Created => Action::Created,
                Deed::Changed(_) | Deed::Accepted(_) => Action::Updated,
                Deed::Deleted => Action::Deleted,
                Deed::NotStored(_) => Action::Unstored,
                Deed::Refused(..) => Action::Rejected,
            },
            member: self.is_member.then(|| self.object.id.name.clone()),
            fate: self.fate.clone(),
            changes_left_out: ordered.len() - changes.len(),
            changes,
        }
    }

    fn describe_change(&self, change: &Change) -> FieldChange {
        let values = (change.effect != Effect::Unspecified)
            .then(|| shown_values(&self.object.id.kind, change));
        let hides = values.iter().flatten().any(|value| value.hidden_bytes().is_some());
        FieldChange {
            field: shortened(change.path.to_string(), MAX_FIELD_BYTES).into(),
            values: values.map(Into::into),
            is_reordering: change.effect == Effect::Reordered,
            revealed: (self.reveals && hides)
                .then(|| excerpts(&change.before, &change.after).into()),
        }
    }
}

/// A list can grow by an item, and a map that is removed takes its fields along.
fn touches(change: &Change, fields: &[Path]) -> bool {
    fields.iter().any(|field| change.path.is_within(field) || field.is_within(&change.path))
}

/// Both as JSON. Of long ones, the part in which they begin to differ.
fn excerpts(before: &Value, after: &Value) -> [String; 2] {
    let texts = [before, after].map(Value::to_string);
    if texts.iter().all(|text| text.len() <= MAX_REVEALED_BYTES) {
        return texts;
    }
    let shared = texts[0].bytes().zip(texts[1].bytes()).take_while(|(old, new)| old == new).count();
    texts.map(|text| {
        let start = text.floor_char_boundary(shared.saturating_sub(CONTEXT_BYTES));
        let excerpt = shortened(text[start..].into(), MAX_REVEALED_BYTES);
        if start > 0 { format!("…{excerpt}") } else { excerpt }
    })
}
