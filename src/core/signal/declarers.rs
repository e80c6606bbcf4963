//! Which GitOps sources take turns at putting their own marks on an object.

use serde::{Deserialize, Serialize};

use crate::model::{
    object::Document,
    time::Time,
    tool::Source,
    writer::{Role, Writer},
};

const MAX_SOURCES: usize = 4;

/// The sources that lately wrote to the object, each with the time it last did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Declarers(pub(crate) Vec<(Source, Time)>);

impl Declarers {
    pub(crate) fn note(&mut self, object: &Document<'_>, writer: &Writer, at: Time) {
        let Some(manager) = writer.name().filter(|_| writer.is(Role::GitOps)) else {
            return;
        };
        if let Some(source) =
            Source::marked_on(object).find(|source| source.writes_as(manager, object))
        {
            self.0.retain(|(known, _)| *known != source);
            self.0.insert(0, (source, at));
            self.0.truncate(MAX_SOURCES);
        }
    }

    /// The sources that wrote since `start`, if there are several.
    pub(crate) fn since(&self, start: Time) -> Vec<Source> {
        let recent = self.0.iter().filter(|(_, at)| *at >= start);
        let mut sources: Vec<_> = recent.map(|(source, _)| source.clone()).collect();
        sources.sort_by_key(Source::to_string);
        if sources.len() > 1 { sources } else { Vec::new() }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::*;

    #[test]
    fn sources_count_only_if_several_wrote_lately_under_their_own_marks() {
        let mut declarers = Declarers::default();
        let flux = Writer::named("kustomize-controller", Role::GitOps);
        for (second, writer, name) in [(0, &flux, "a"), (10, &flux, "b"), (20, &by("copier"), "c")]
        {
            let labels = json!({"kustomize.toolkit.fluxcd.io/name": name});
            let text = json!({"metadata": {"name": "x", "labels": labels}}).to_string();
            declarers.note(&document(&text), writer, at(second));
        }
        let names = |start| {
            Vec::from_iter(declarers.since(at(start)).into_iter().map(|source| source.name))
        };
        assert_eq!(names(0), ["a", "b"]);
        assert!(names(5).is_empty());
    }
}
