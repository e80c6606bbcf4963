//! Notices when two GitOps sources keep putting their own marks on one object.

use serde::{Deserialize, Serialize};

use crate::{
    core::fact::Write,
    model::{object::Document, time::Time, tool::Source, writer::Role},
};

const MAX_SOURCES: usize = 4;

/// The sources that lately wrote to the object, each with the time it last did.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Rivals(Vec<(Source, Time)>);

impl Rivals {
    pub(super) fn note(&mut self, object: &Document<'_>, write: &Write) {
        let Some(manager) = write.writer.name().filter(|_| write.writer.is(Role::GitOps)) else {
            return;
        };
        if let Some(source) =
            Source::marked_on(object).find(|source| source.writes_as(manager, object))
        {
            self.0.retain(|(known, _)| *known != source);
            self.0.insert(0, (source, write.at));
            self.0.truncate(MAX_SOURCES);
        }
    }

    /// The sources that wrote since `start`, if there are several.
    pub(super) fn since(&self, start: Time) -> Vec<Source> {
        let recent = self.0.iter().filter(|(_, at)| *at >= start);
        let mut sources: Vec<_> = recent.map(|(source, _)| source.clone()).collect();
        sources.sort_by_key(Source::to_string);
        if sources.len() > 1 { sources } else { Vec::new() }
    }
}
