//! `recreate`: the same thing is deleted and created again under one name.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{
    Repeat, Side,
    history::History,
    regulars,
    rhythm::{self, FEW, MANY},
    substance::short_hash,
};
use crate::{
    core::fact::Write,
    model::{
        config::Timing,
        finding::Mark,
        noise::without_times,
        object::Document,
        pattern::Pattern,
        shown::Shown,
        time::Time,
        tool::Source,
        writer::{Role, Writer},
    },
};

/// Fields that the server fills in anew for each object.
const ASSIGNED: &[&str] = &["clusterIP", "clusterIPs", "healthCheckNodePort"];

/// The same, deeper down: uids, node ports and the name of the token volume.
static ASSIGNED_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|"nodePort": ?[0-9]+|kube-api-access-[a-z0-9]+"#)
        .expect("the pattern is valid")
});

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Creation {
    writer: Writer,
    content: u32,
    deletion: Mark,
    /// It came promptly after the deletion.
    prompt: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Recreate {
    deletion: Option<Mark>,
    creations: History<Creation>,
}

impl Recreate {
    pub(super) fn weight(&self) -> usize {
        self.creations.weight()
    }

    pub(super) fn deleted(&mut self, at: Time, by: Writer) {
        self.deletion = Some(Mark { at, writer: by, value: Some(Shown::Absent) });
    }

    pub(super) fn created(
        &mut self,
        write: &Write,
        object: &Document<'_>,
        timing: &Timing,
    ) -> Option<Repeat> {
        let deletion = self.deletion.take()?;
        let prompt = write.at.since(deletion.at) <= timing.prompt;
        let is_prunable =
            write.writer.is(Role::Controller) && Source::marked_on(object).next().is_some();
        let content = content(object, is_prunable);
        let lived = self.creations.last_time().map(|created_at| deletion.at.since(created_at));
        if self.creations.latest(1).any(|last| last.content != content) {
            self.creations.clear();
        }
        self.creations.push(
            write.at,
            Creation { writer: write.writer.clone(), content, deletion, prompt },
            timing,
        );

        let beats = self.creations.times();
        let run = self.creations.run(rhythm::start(&beats, FEW), timing);
        let regular =
            rhythm::is_steady(&beats, FEW, timing) || rhythm::is_within(&beats, FEW, timing.prompt);
        let put_back =
            beats.len() >= FEW && self.creations.latest(FEW).all(|creation| creation.prompt);
        let kind = &object.id.kind;
        let is_loop = if kind.is("", "Pod") {
            // Pods come and go with drains and with scaling on a schedule.
            regular && put_back
        } else if write.writer.is(Role::BuiltIn) {
            // These follow a Service or a pod, though they do not name it as their owner.
            regular
                && put_back
                && !kind.is("", "Endpoints")
                && !kind.is("storage.k8s.io", "VolumeAttachment")
        } else if is_hook(object) || write.writer.is(Role::Command) {
            // Each release replaces these at once, and a few releases can look steady.
            rhythm::is_steady(&beats, MANY, timing) || rhythm::is_within(&beats, FEW, timing.prompt)
        } else if object.controller().is_some() && !is_prunable && lived > Some(timing.hot) {
            // An owner puts a lost child back at once. Otherwise it is done with it, as with a backup's.
            put_back && (regular || !kind.is("batch", "Job"))
        } else {
            // A Job that is put back at once may be a release's, unless it deleted itself.
            regular || (put_back && (!kind.is("batch", "Job") || object.expires()))
        };
        // Only an audit log names who deletes.
        let deleters = self
            .creations
            .latest(FEW)
            .map(|creation| &creation.deletion.writer)
            .filter(|writer| writer.name().is_some());
        let deleters =
            regulars(deleters).into_iter().map(|side| Side { value: Some(Shown::Absent), ..side });
        let creators = regulars(self.creations.latest(FEW).map(|creation| &creation.writer));
        Some(Repeat {
            pattern: Pattern::Recreate,
            field: None,
            marks: self.creations.marks(|at, creation| {
                [creation.deletion.clone(), Mark::new(at, &creation.writer, None)]
            }),
            count: run.events,
            sides: deleters.chain(creators).collect(),
            proven: is_loop && run.lasted > timing.burst,
            beats,
        })
    }
}

fn is_hook(object: &Document<'_>) -> bool {
    ["helm.sh/hook", "argocd.argoproj.io/hook"].iter().any(|key| object.annotation(key).is_some())
}

/// A hash of what the creator asked for. An operator makes up new credentials when its Secret is pruned.
fn content(object: &Document<'_>, is_prunable: bool) -> u32 {
    let has_fresh_data = is_prunable && object.id.kind.is("", "Secret");
    let asked = object.parts.iter().filter(|part| {
        let [parent, key] = part.place();
        parent != "status" && !(has_fresh_data && parent == "data") && !ASSIGNED.contains(&key)
    });
    let text: String = asked
        .map(|part| format!("{:?}{}", part.place(), ASSIGNED_TEXT.replace_all(part.text, "#")))
        .collect();
    short_hash(&without_times(&text))
}
