//! Says what a changed value is, and where it lies.
//!
//! A name counts only as a whole word of the field's own key, and only from `model/words.rs`.

use std::sync::LazyLock;

use regex::Regex;

use super::Context;
use crate::{
    core::{
        description::{
            Place,
            ValueClass::{self, *},
        },
        signal::{Difference, Edit},
    },
    model::{
        harmless::is_state,
        noise::{is_random_pair, number_under},
        object::{Path, Quantity},
        words::{self, has_word, is_made_of},
        writer::Role,
    },
};

type Fits = fn(&Field<'_>) -> bool;

/// The first entry that fits gives the class.
const CLASSES: &[(ValueClass, Fits)] = &[
    (OwnVersion, |it| it.is_fresh && it.cx.edits.iter().all(|edit| edit.is_own_version)),
    (Restart, |it| {
        it.may_trigger_a_rollout()
            && (it.says(words::RESTART) || (it.is_added_by_another() && !it.is_text()))
    }),
    (Digest, |it| {
        it.may_trigger_a_rollout() && (it.says(words::CHECKSUM) || it.is_added_by_another())
    }),
    // A generator names a ConfigMap or a Secret after its content.
    (Digest, |it| it.is_in_template() && it.path().names_pod_configuration() && it.is_declared()),
    (Version, |it| it.is_fresh && it.edit.difference == Difference::Version),
    (Transition, |it| it.is_fresh && it.claims_a_transition()),
    (Time, |it| it.edit.difference == Difference::Time),
    (Counter, |it| it.is_fresh && it.counts_writes()),
    (Reading, |it| it.edit.is_reading()),
    (Id, |it| it.is_fresh && is_id(it.edit)),
    (State, |it| it.place == Place::Status && it.is_state()),
    (Size, |it| it.is_amount() && it.says(words::SIZE)),
    (Amount, |it| !it.is_fresh && (it.is_amount() || it.edit.is_tally())),
    (Window, |it| it.is_fresh && it.edit.slides()),
    (Counter, |it| it.is_fresh && it.edit.difference == Difference::Number),
    (Release, |it| names_a_release(it.path())),
    (Finalizer, |it| it.path().starts_with(&["metadata", "finalizers"])),
    (Address, |it| it.edit.is_address() && !it.edit.only_resizes()),
];

struct Field<'a> {
    edit: &'a Edit,
    place: Place,
    /// The field has not had this value before.
    is_fresh: bool,
    cx: &'a Context<'a>,
}

pub(super) fn class_of(edit: &Edit, is_fresh: bool, cx: &Context<'_>) -> ValueClass {
    let field = Field { edit, place: place_of(edit.path(), cx), is_fresh, cx };
    CLASSES.iter().find(|(_, fits)| fits(&field)).map_or(Other, |(class, _)| *class)
}

pub(super) fn place_of(path: &Path, cx: &Context<'_>) -> Place {
    match path {
        _ if path.is_status() => Place::Status,
        _ if path.is_metadata() => Place::Metadata,
        _ if path.is_replicas() => Place::Scale,
        _ if cx.object.id.kind.is_endpoints() => Place::Endpoints,
        _ if path.is_in_template() && cx.object.rolls_out_its_template() => Place::Template,
        _ => Place::Elsewhere,
    }
}

/// Whether the change says nothing new: it is only another time, id or resourceVersion.
pub(super) fn is_noise(edit: &Edit) -> bool {
    matches!(edit.difference, Difference::Time | Difference::Version) || is_id(edit)
}

/// A new image, tag or version is news, however regular the releases are.
pub(super) fn names_a_release(field: &Path) -> bool {
    is_made_of(field.last_name().rsplit('/').next().unwrap_or_default(), words::RELEASE)
}

fn is_id(edit: &Edit) -> bool {
    let texts = || edit.change.before.as_str().zip(edit.change.after.as_str());
    let is_one = |(before, after): (&str, &str)| {
        is_random_pair(before, after)
            || (before.len() == after.len() && has_word(edit.path().own_key(), words::ID))
    };
    edit.difference == Difference::Token
        || (edit.difference == Difference::News
            && edit.path().is_status()
            && texts().is_some_and(is_one))
}

impl Field<'_> {
    fn path(&self) -> &Path {
        self.edit.path()
    }

    fn says(&self, words: &[&str]) -> bool {
        has_word(self.path().own_key(), words)
    }

    fn is_amount(&self) -> bool {
        Quantity::from_json(&self.edit.change.after).is_some()
    }

    fn is_text(&self) -> bool {
        self.edit.difference == Difference::News
    }

    fn is_in_template(&self) -> bool {
        self.is_fresh && self.place == Place::Template
    }

    fn is_declared(&self) -> bool {
        self.cx.writer.is(Role::GitOps)
    }

    /// Whether it may be in the template only to replace the pods. A GitOps tool only applies what is declared.
    fn may_trigger_a_rollout(&self) -> bool {
        self.is_in_template() && !self.is_declared()
    }

    /// Whether another manager owns the images, so that this writer only adds to the template.
    fn is_added_by_another(&self) -> bool {
        let entries = self.cx.object.entries.iter();
        let mut renderers =
            entries.filter(|it| it.fields_text().contains("\"f:image\"")).peekable();
        let name = self.cx.writer.name().filter(|_| renderers.peek().is_some());
        name.is_some_and(|name| renderers.all(|entry| *entry.manager != **name))
    }

    fn is_state(&self) -> bool {
        let after = &self.edit.change.after;
        after.is_boolean()
            || self.says(words::STATE)
            || self.path().names().any(|name| name == "conditions")
            || after.as_str().is_some_and(is_state)
    }

    /// Whether a condition is dated anew, in a write that shows neither a transition nor progress.
    fn claims_a_transition(&self) -> bool {
        self.path().last_name() == "lastTransitionTime" && {
            let status = self.path().parent().field("status");
            !self.cx.edits.iter().any(|other| *other.path() == status || other.is_reading())
        }
    }

    /// Whether a number in a status goes up by one, with no other news and no total to count toward.
    fn counts_writes(&self) -> bool {
        static TOTAL: LazyLock<Regex> = LazyLock::new(|| number_under("total\\w*"));
        let is_below_total =
            |count| count <= self.cx.object.largest_number("status", &TOTAL).into();
        self.edit.is_reading()
            && self.edit.counts_up()
            && self.cx.edits.iter().all(|other| is_noise(other) || other.counts_up())
            && !self.edit.change.after.as_u64().is_some_and(is_below_total)
    }
}
