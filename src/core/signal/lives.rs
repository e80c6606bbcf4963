//! The deletions and creations under one name.

use std::{borrow::Cow, sync::LazyLock, time::Duration};

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{
    Side, Trace,
    edit::short_hash,
    regulars,
    series::{Series, SeriesLimits},
};
use crate::model::{
    finding::Mark, noise::without_times, object::Document, shown::Shown, time::Time, writer::Writer,
};

/// Fields that the server fills in anew for each object.
const ASSIGNED: &[&str] = &["clusterIP", "clusterIPs", "healthCheckNodePort"];

/// The same, deeper down: uids, node ports and the name of the token volume.
static ASSIGNED_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|"nodePort": ?[0-9]+|kube-api-access-[a-z0-9]+"#)
        .expect("the pattern is valid")
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Creation {
    pub(crate) writer: Writer,
    pub(crate) content: u32,
    /// The one before it.
    pub(crate) deletion: Mark,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lives {
    /// While the object is absent.
    pub(crate) deletion: Option<Mark>,
    /// The one that was deleted last had completed.
    #[serde(default)]
    pub(crate) was_done: bool,
    /// Those in a row that had the same content.
    pub(crate) creations: Series<Creation>,
}

pub(crate) struct Recreation {
    pub(crate) trace: Trace,
    pub(crate) has_new_content: bool,
    /// How long the object before it existed.
    pub(crate) lived: Option<Duration>,
    /// The longest that it was away before one of the latest creations.
    pub(crate) longest_absence: Duration,
    /// Over the latest cycles, it was away for longer than it was there.
    pub(crate) is_mostly_absent: bool,
}

impl Lives {
    pub(super) fn deleted(&mut self, at: Time, by: &Writer, was_done: bool) {
        self.was_done = was_done;
        self.deletion = Some(Mark::new(at, by, Some(Shown::Absent)));
    }

    /// A request has shown who made a deletion that a watch showed from then on.
    pub(crate) fn name_deleter(&mut self, from: Time, deleter: &Writer) {
        let earlier = self.creations.events.iter_mut().map(|(_, creation)| &mut creation.deletion);
        let mut deletions = earlier.chain(&mut self.deletion).filter(|mark| mark.at >= from);
        if let Some(deletion) = deletions.next().filter(|mark| mark.writer == Writer::Unknown) {
            deletion.writer = deleter.clone();
        }
    }

    /// A deletion leaves no time, so one in a backlog is put as far before its creation as the last.
    /// If there was none, it is not counted.
    pub(crate) fn assume_usual_absence(&mut self, created_at: Time) {
        let usual = self.creations.events.back().map(|(at, last)| at.since(last.deletion.at));
        self.deletion = self.deletion.take().zip(usual).map(|(mut deletion, usual)| {
            deletion.at = created_at.minus(usual);
            deletion
        });
    }

    /// `None` unless a deletion came before.
    pub(crate) fn created(
        &mut self,
        at: Time,
        writer: &Writer,
        content: u32,
        limits: SeriesLimits,
    ) -> Option<Recreation> {
        let (deletion, creations) = (self.deletion.take()?, &mut self.creations);
        let lived = creations.last_time().map(|created_at| deletion.at.since(created_at));
        let has_new_content = creations.latest(1).any(|last| last.content != content);
        if has_new_content {
            creations.clear();
        }
        creations.push(at, Creation { writer: writer.clone(), content, deletion }, limits);

        let mut trace = creations.trace(limits, |creation| (&creation.writer, None));
        trace.marks = creations.marks(|at, creation| {
            [creation.deletion.clone(), Mark::new(at, &creation.writer, None)]
        });
        // Only an audit log names who deletes.
        let deleters = creations.latest(limits.count).map(|creation| &creation.deletion.writer);
        let deleters = regulars(deleters.filter(|writer| writer.name().is_some())).into_iter();
        trace.sides.splice(..0, deleters.map(|side| Side { value: Some(Shown::Absent), ..side }));
        let latest = creations.events.iter().rev().take(limits.count);
        let absences = latest.map(|(at, creation)| at.since(creation.deletion.at));
        let longest_absence = absences.clone().max()?;
        let cycles = trace.beat.latest(limits.count).len() - 1;
        let is_mostly_absent =
            2 * absences.take(cycles).sum::<Duration>() > at.since(trace.beat.start(limits.count));
        Some(Recreation { trace, has_new_content, lived, longest_absence, is_mostly_absent })
    }
}

pub(super) fn without_assigned(text: &str) -> Cow<'_, str> {
    ASSIGNED_TEXT.replace_all(text, "#")
}

/// A hash of what the creator asked for, outside these top-level sections.
pub(crate) fn content_of(object: &Document<'_>, without: &[&str]) -> u32 {
    let asked = object.parts.iter().filter(|part| {
        let [parent, key] = part.place();
        !without.contains(&parent) && !ASSIGNED.contains(&key)
    });
    let text: String =
        asked.map(|part| format!("{:?}{}", part.place(), without_assigned(part.text))).collect();
    short_hash(&without_times(&text))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::*;

    #[test]
    fn lives_and_absences_are_timed_and_new_content_starts_over() {
        let mut lives = Lives::default();
        assert!(lives.created(at(0), &by("operator"), 1, limits(5)).is_none());
        let [_, same, other] =
            [(10, 40, 1), (100, 102, 1), (200, 201, 2)].map(|(gone, back, content)| {
                lives.deleted(at(gone), &by("janitor"), false);
                lives.created(at(back), &by("operator"), content, limits(5)).unwrap()
            });
        assert_eq!((same.lived, same.longest_absence), (Some(seconds(60)), seconds(30)));
        assert_eq!(same.trace.sides[0], Side { writer: by("janitor"), value: Some(Shown::Absent) });
        assert_eq!((same.trace.count, other.trace.count, other.has_new_content), (2, 1, true));
    }

    #[test]
    fn what_the_server_assigns_is_no_content() {
        let content = |port: u16, address: &str, node_port: u16| {
            let spec =
                json!({"clusterIP": address, "ports": [{"port": port, "nodePort": node_port}]});
            content_of(
                &document(&json!({"metadata": {"name": "a"}, "spec": spec}).to_string()),
                &[],
            )
        };
        assert_eq!(content(80, "10.0.0.1", 30_001), content(80, "10.0.0.2", 30_002));
        assert_ne!(content(80, "10.0.0.1", 30_001), content(81, "10.0.0.1", 30_001));
    }
}
