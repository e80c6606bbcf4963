//! Sets aside the changes that are meant to repeat.

use std::{slice, sync::LazyLock};

use crate::{
    core::fact::Change,
    model::{
        config::{Config, Rule, Subject},
        object::ObjectId,
        writer::Writer,
    },
};

static BUILT_IN: LazyLock<Config> = LazyLock::new(|| {
    Config::parse(include_str!("heartbeats.yaml")).expect("the built-in heartbeats are valid")
});

/// The heartbeats that can apply to one write.
pub(super) struct Filter<'a> {
    rules: Vec<&'a Rule>,
    subject: Subject<'a>,
}

impl<'a> Filter<'a> {
    pub(super) fn new(config: &'a Config, object: &'a ObjectId, writer: &'a Writer) -> Self {
        let rules = BUILT_IN.heartbeats.iter().chain(&config.heartbeats);
        let managers = writer.name().map(slice::from_ref).unwrap_or_default();
        Self {
            rules: rules.filter(|rule| rule.covers(object)).collect(),
            subject: Subject { object, managers, field: None, pattern: None },
        }
    }

    /// Whether a rule that names no field covers the whole write.
    pub(super) fn covers_object(&self) -> bool {
        self.rules.iter().any(|rule| rule.matches(self.subject))
    }

    /// Whether the change is a heartbeat, whoever makes it.
    pub(super) fn covers(&self, change: &Change) -> bool {
        is_leader_lock(change) || self.matches(change, false)
    }

    /// Whether the change is a heartbeat of this manager. Another writer can still fight it.
    pub(super) fn excuses(&self, change: &Change) -> bool {
        self.matches(change, true)
    }

    fn matches(&self, change: &Change, by_manager: bool) -> bool {
        let subject = Subject { field: Some(&change.path), ..self.subject };
        self.rules.iter().any(|rule| rule.names_managers() == by_manager && rule.matches(subject))
    }
}

/// A leader election record, under whatever key its controller chose.
fn is_leader_lock(change: &Change) -> bool {
    let is_record = |text: &str| text.starts_with('{') && text.contains("\"renewTime\"");
    change.path.is_metadata() && change.after.as_str().is_some_and(is_record)
}
